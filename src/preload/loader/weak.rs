//! Keeps our exports from looking like functions that the real libraries lack.
//!
//! Programs test for `MPI_Send_c` or `H5Fopen` through a weak reference, which would find our shim.

use super::{Object, PAGE, find_later_object, find_object, next_definition, own_object};
use crate::preload::cpu::ADDRESS_RELOCATIONS;

const STB_WEAK: u8 = 2;

/// Sets to null each weak reference that found only our shim, as the loader would have left it.
pub fn clear_references() {
    let ours = own_object();
    let our_addresses = ours.addresses();
    find_object(|object| {
        let symbols = object.symbols().filter(|_| object.base != ours.base)?;
        for relocation in object.relocations().iter().filter(|it| ADDRESS_RELOCATIONS.contains(&it.kind)) {
            let place = object.base + relocation.offset;
            // SAFETY: the loader has stored an address there.
            if our_addresses.contains(&unsafe { (place as *const usize).read_unaligned() }) {
                let (symbol, name) = symbols.get(relocation.symbol);
                if symbol.st_info >> 4 == STB_WEAK && next_definition(name).is_none() {
                    clear_word(&object, place);
                }
            }
        }
        None::<()>
    });
}

/// Takes the MPI functions that the loaded MPI lacks out of our symbol table, for the sake of
/// `dlsym` and of libraries that are loaded later.
pub fn withdraw_missing_mpi_functions() {
    let ours = own_object();
    let Some(symbols) = ours.symbols() else { return };
    let mut missing = Vec::new();
    symbols.for_each_definition(|index| {
        let (symbol, name) = symbols.get(index);
        let is_mpi = [&b"MPI_"[..], b"PMPI_"].iter().any(|prefix| name.to_bytes().starts_with(prefix));
        missing.extend((is_mpi && symbol.st_value != 0).then_some(index));
    });
    find_later_object(|object| {
        let theirs = object.symbols()?;
        missing.retain(|&index| theirs.definition(symbols.get(index).1).is_none());
        missing.is_empty().then_some(())
    });
    for index in missing {
        // The loader passes over a symbol whose value is 0.
        clear_word(&ours, &raw const symbols.get(index).0.st_value as usize);
    }
}

fn clear_word(object: &Object, place: usize) {
    let Some(segment) = object.segment_at(libc::PT_LOAD, place).filter(|_| place.is_multiple_of(8)) else {
        return;
    };
    let page = place & !(PAGE - 1);
    // The loader protects only those pages that the read-only part fills to their end.
    let is_sealed = object.segment_at(libc::PT_GNU_RELRO, page + PAGE - 1).is_some();
    let allows = |flag: u32, access: i32| if segment.p_flags & flag != 0 { access } else { 0 };
    let writing = if is_sealed { 0 } else { allows(libc::PF_W, libc::PROT_WRITE) };
    let access = libc::PROT_READ | writing | allows(libc::PF_X, libc::PROT_EXEC);
    // SAFETY: the word is the object's, the page only gains access meanwhile, and it gets its own back.
    unsafe {
        if libc::mprotect(page as _, PAGE, access | libc::PROT_WRITE) == 0 {
            (place as *mut usize).write_volatile(0);
            libc::mprotect(page as _, PAGE, access);
        }
    }
}
