//! A loaded executable or library, read in place through its program headers.

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;

use libc::{Elf64_Phdr, dl_phdr_info};

const DT_PLTRELSZ: u64 = 2;
const DT_JMPREL: u64 = 23;
const DT_RELA: u64 = 7;
const DT_RELASZ: u64 = 8;
const DT_RELACOUNT: u64 = 0x6fff_fff9;
const NT_GNU_BUILD_ID: u32 = 3;

/// Its references are good for as long as it stays loaded.
#[derive(Clone, Copy)]
pub struct Object {
    pub base: usize,
    /// Empty for the executable.
    pub path: &'static CStr,
    /// How many objects have been loaded and unloaded in all. While that stands, so do they.
    pub changes: u64,
    segments: &'static [Elf64_Phdr],
}

#[repr(C)]
pub struct Relocation {
    pub offset: usize,
    pub kind: u32,
    pub symbol: u32,
    addend: i64,
}

/// The first answer that `examine` gives, in the order of loading.
pub fn find_object<T>(mut examine: impl FnMut(Object) -> Option<T>) -> Option<T> {
    unsafe extern "C" fn visit(info: *mut dl_phdr_info, _: usize, visitor: *mut c_void) -> c_int {
        // SAFETY: the loader describes an object that it keeps loaded meanwhile, and `visitor` is
        // the reference below.
        unsafe {
            let info = &*info;
            (*visitor.cast::<&mut dyn FnMut(Object) -> bool>())(Object {
                base: info.dlpi_addr as usize,
                path: if info.dlpi_name.is_null() { c"" } else { CStr::from_ptr(info.dlpi_name) },
                changes: info.dlpi_adds + info.dlpi_subs,
                segments: std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()),
            })
            .into()
        }
    }
    let mut answer = None;
    let mut visitor: &mut dyn FnMut(Object) -> bool = &mut |object| {
        answer = examine(object);
        answer.is_some()
    };
    // SAFETY: `visit` takes the visitor as it is given here.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut visitor).cast()) };
    answer
}

impl Object {
    pub fn file_name(&self) -> &'static [u8] {
        self.path.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default()
    }

    pub fn contains(&self, address: usize) -> bool {
        self.segment_at(libc::PT_LOAD, address).is_some()
    }

    pub fn addresses(&self) -> std::ops::Range<usize> {
        let loaded = || self.segments_of(libc::PT_LOAD);
        let first = loaded().map(|segment| segment.p_vaddr).min().unwrap_or(0);
        let end = loaded().map(|segment| segment.p_vaddr + segment.p_memsz).max().unwrap_or(0);
        self.base + first as usize..self.base + end as usize
    }

    pub fn segment_at(&self, kind: u32, address: usize) -> Option<&'static Elf64_Phdr> {
        let offset = address.wrapping_sub(self.base) as u64;
        self.segments_of(kind).find(|segment| offset.wrapping_sub(segment.p_vaddr) < segment.p_memsz)
    }

    fn segments_of(&self, kind: u32) -> impl Iterator<Item = &'static Elf64_Phdr> + use<> {
        self.segments.iter().filter(move |segment| segment.p_type == kind)
    }

    /// From `address` to the end of the segment that holds it.
    pub fn bytes_from(&self, address: usize) -> Option<&'static [u8]> {
        let segment =
            self.segment_at(libc::PT_LOAD, address).filter(|segment| segment.p_flags & libc::PF_R != 0)?;
        let end = self.base + (segment.p_vaddr + segment.p_memsz) as usize;
        // SAFETY: the range lies in a readable, loaded segment.
        Some(unsafe { std::slice::from_raw_parts(address as *const u8, end - address) })
    }

    fn contents(&self, kind: u32) -> impl Iterator<Item = &'static [u8]> {
        let bytes = |segment: &Elf64_Phdr| {
            self.bytes_from(self.base + segment.p_vaddr as usize)?.get(..segment.p_memsz as usize)
        };
        self.segments_of(kind).filter_map(bytes)
    }

    pub fn unwind_index(&self) -> Option<&'static [u8]> {
        self.contents(libc::PT_GNU_EH_FRAME).next()
    }

    pub fn build_id(&self) -> &'static [u8] {
        let find = |mut notes: &'static [u8]| loop {
            let ([name, description, kind], rest) =
                <[u32; 3] as zerocopy::FromBytes>::read_from_prefix(notes).ok()?;
            let (name, rest) = rest.split_at_checked(name.next_multiple_of(4) as usize)?;
            if kind == NT_GNU_BUILD_ID && name == b"GNU\0" {
                return rest.get(..description as usize);
            }
            notes = rest.get(description.next_multiple_of(4) as usize..)?;
        };
        self.contents(libc::PT_NOTE).find_map(find).unwrap_or_default()
    }

    fn dynamic(&self, tag: u64) -> Option<usize> {
        let entries = self.contents(libc::PT_DYNAMIC).next()?.as_chunks::<8>().0.as_chunks::<2>().0;
        let entries =
            entries.iter().map(|entry| entry.map(u64::from_ne_bytes)).take_while(|[tag, _]| *tag != 0);
        entries.filter(|entry| entry[0] == tag).map(|[_, value]| value as usize).next()
    }

    /// The loader has added the base to these addresses in most objects, but not in all.
    pub(super) fn table<T>(&self, tag: u64) -> Option<*const T> {
        self.dynamic(tag)
            .map(|address| (if address < self.base { self.base + address } else { address }) as _)
    }

    pub fn read_only_segments(&self) -> impl Iterator<Item = Range<usize>> {
        let read_only = self.segments_of(libc::PT_LOAD).filter(|segment| segment.p_flags & libc::PF_W == 0);
        read_only.map(|it| self.base + it.p_vaddr as usize..self.base + (it.p_vaddr + it.p_memsz) as usize)
    }

    /// Those that name a symbol, and are made at once.
    pub fn relocations(&self) -> &'static [Relocation] {
        let all = self.relocations_in(DT_RELA, DT_RELASZ);
        all.get(self.dynamic(DT_RELACOUNT).unwrap_or(0)..).unwrap_or_default()
    }

    /// Those that may wait for the first call of their function.
    pub fn call_relocations(&self) -> &'static [Relocation] {
        self.relocations_in(DT_JMPREL, DT_PLTRELSZ)
    }

    fn relocations_in(&self, table: u64, size: u64) -> &'static [Relocation] {
        let (Some(first), Some(size)) = (self.table(table), self.dynamic(size)) else { return &[] };
        // SAFETY: the dynamic section gives the table's place and size.
        unsafe { std::slice::from_raw_parts(first, size / size_of::<Relocation>()) }
    }
}
