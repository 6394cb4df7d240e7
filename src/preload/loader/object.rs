//! A loaded executable or library, read in place through its program headers.

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;

use libc::{Elf64_Phdr, Elf64_Sym, dl_phdr_info};

const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_PLTRELSZ: u64 = 2;
const DT_JMPREL: u64 = 23;
const DT_HASH: u64 = 4;
const DT_RELA: u64 = 7;
const DT_RELASZ: u64 = 8;
const DT_GNU_HASH: u64 = 0x6fff_fef5;
const DT_VERSYM: u64 = 0x6fff_fff0;
const DT_RELACOUNT: u64 = 0x6fff_fff9;
const STT_GNU_IFUNC: u8 = 10;
const HIDDEN_VERSION: u16 = 0x8000;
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
    fn table<T>(&self, tag: u64) -> Option<*const T> {
        self.dynamic(tag)
            .map(|address| (if address < self.base { self.base + address } else { address }) as _)
    }

    /// Up to the last defined symbol.
    pub fn symbol_table_range(&self) -> Option<Range<usize>> {
        let (entries, mut last) = (self.symbols()?.entries, None);
        self.for_each_definition(|index| last = last.max(Some(index as usize)));
        Some(entries as usize..entries.wrapping_add(last? + 1) as usize)
    }

    pub fn read_only_segments(&self) -> impl Iterator<Item = Range<usize>> {
        let read_only = self.segments_of(libc::PT_LOAD).filter(|segment| segment.p_flags & libc::PF_W == 0);
        read_only.map(|it| self.base + it.p_vaddr as usize..self.base + (it.p_vaddr + it.p_memsz) as usize)
    }

    pub fn symbols(&self) -> Option<SymbolTable> {
        Some(SymbolTable { entries: self.table(DT_SYMTAB)?, names: self.table(DT_STRTAB)? })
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

    /// The address of `name`, in its default version if it has one.
    pub fn definition(&self, name: &CStr) -> Option<usize> {
        let (symbols, versions) = (self.symbols()?, self.table::<u16>(DT_VERSYM));
        let mut found = None;
        self.for_candidates(name, |index| {
            let (symbol, symbol_name) = symbols.get(index);
            // SAFETY: the version table has an entry for each symbol.
            let is_hidden =
                versions.is_some_and(|table| unsafe { *table.add(index as usize) } & HIDDEN_VERSION != 0);
            if symbol.st_shndx != 0
                && symbol.st_value != 0
                && symbol_name == name
                && (found.is_none() || !is_hidden)
            {
                found = Some(symbol);
            }
        });
        let address = self.base + found?.st_value as usize;
        // SAFETY: the value of an indirect function is a resolver that takes no arguments.
        let resolved = || unsafe { super::super::call::invoke(address, []) };
        Some(if found?.st_info & 15 == STT_GNU_IFUNC { resolved() } else { address })
    }

    /// Visits every symbol in the GNU hash table.
    pub fn for_each_definition(&self, mut visit: impl FnMut(u32)) {
        if let Some(table) = self.gnu_hash() {
            (0..table.bucket_count).for_each(|bucket| table.walk(bucket, |index, _| visit(index)));
        }
    }

    fn gnu_hash(&self) -> Option<GnuHash> {
        let words = self.table::<u32>(DT_GNU_HASH)?;
        // SAFETY: the table starts with these counts, and its filter, buckets and chains follow.
        unsafe {
            let [bucket_count, first_symbol, filter_words] = words.cast::<[u32; 3]>().read();
            let buckets = words.add(4 + 2 * filter_words as usize);
            (bucket_count > 0).then_some(GnuHash { bucket_count, first_symbol, buckets })
        }
    }

    /// Visits the symbols that the hash table files under `name`.
    fn for_candidates(&self, name: &CStr, mut visit: impl FnMut(u32)) {
        if let Some(table) = self.gnu_hash() {
            let hash = object::elf::gnu_hash(name.to_bytes());
            table.walk(hash % table.bucket_count, |index, filed| {
                if filed | 1 == hash | 1 {
                    visit(index);
                }
            });
        } else if let Some(words) = self.table::<u32>(DT_HASH) {
            // SAFETY: the table holds its two lengths, then the buckets, then the chains.
            let word = |index: u32| unsafe { *words.add(index as usize) };
            let first =
                object::elf::hash(name.to_bytes()).checked_rem(word(0)).map(|bucket| word(2 + bucket));
            let chain = std::iter::successors(first, |index| Some(word(2 + word(0) + index)));
            chain.take_while(|&index| index != 0).for_each(visit);
        }
    }
}

struct GnuHash {
    bucket_count: u32,
    first_symbol: u32,
    buckets: *const u32,
}

impl GnuHash {
    /// Gives each symbol in a bucket, with its hash.
    fn walk(&self, bucket: u32, mut visit: impl FnMut(u32, u32)) {
        // SAFETY: the chains follow the buckets, and each ends at a hash with its low bit set.
        let word = |index: u32| unsafe { *self.buckets.add(index as usize) };
        for index in (word(bucket)..).take_while(|&index| index != 0) {
            let hash = word(self.bucket_count + index - self.first_symbol);
            visit(index, hash);
            if hash & 1 != 0 {
                break;
            }
        }
    }
}

pub struct SymbolTable {
    entries: *const Elf64_Sym,
    names: *const libc::c_char,
}

impl SymbolTable {
    /// `index` comes from the object's own hash table or relocations.
    pub fn get(&self, index: u32) -> (&'static Elf64_Sym, &'static CStr) {
        // SAFETY: the loader has used the same entries and names.
        unsafe {
            let symbol = &*self.entries.add(index as usize);
            (symbol, CStr::from_ptr(self.names.add(symbol.st_name as usize)))
        }
    }
}
