//! Names the places in a program: function, file and line.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use addr2line::Loader;
use object::read::elf::{ElfFile64, Sym};
use object::{Endianness, Object, ObjectSection, ReadCache, ReadRef};

use crate::profile::{Frame, text_of};

const DEBUG_ROOT: &str = "/usr/lib/debug";

/// An executable or a library, as it was loaded.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Module {
    pub path: Vec<u8>,
    pub build_id: Vec<u8>,
}

/// Reads each module once, when it is first asked about. One that is gone, or was rebuilt since,
/// gives offsets only. The default reads none.
#[derive(Default)]
pub struct Symbols {
    modules: Option<RefCell<HashMap<Module, Names>>>,
    /// The folder in `/proc` of a rank that is alive on this node.
    process: Option<PathBuf>,
}

#[derive(Default)]
struct Names {
    /// The separate debug file first, if there is one.
    binaries: Vec<Binary>,
    lines: Option<Loader>,
    /// By offset.
    known: HashMap<u64, Vec<Frame>>,
}

impl Symbols {
    /// `rank` is the process id of one that is alive on this node.
    pub fn from_files(rank: Option<u32>) -> Self {
        Self { modules: Some(RefCell::default()), process: rank.map(|pid| format!("/proc/{pid}").into()) }
    }

    /// The frames at a return address: more than one where the caller was inlined.
    pub(super) fn frames(&self, module: Module, offset: u64) -> Vec<Frame> {
        let Some(mut modules) = self.modules.as_ref().map(RefCell::borrow_mut) else {
            return vec![module.unnamed(offset)];
        };
        if !modules.contains_key(&module) {
            modules.insert(module.clone(), module.read(self.process.as_deref()).unwrap_or_default());
        }
        let Names { binaries, lines, known } = modules.get_mut(&module).expect("it was just added");
        let name = || {
            // A return address may already belong to the next line.
            let (call, mut outermost) = (offset.saturating_sub(1), module.unnamed(offset));
            if let Some(symbol) = binaries.iter().find_map(|binary| binary.function_at(call)) {
                outermost.symbol = demangled(&symbol);
            }
            let frames = lines.as_ref().map(|lines| source_frames(lines, call, &outermost));
            frames.filter(|frames| !frames.is_empty()).unwrap_or_else(|| vec![outermost])
        };
        known.entry(offset).or_insert_with(name).clone()
    }
}

impl Module {
    fn path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.path))
    }

    fn unnamed(&self, offset: u64) -> Frame {
        let module = text_of(self.path().file_name().unwrap_or_default().as_bytes());
        Frame { symbol: format!("{module}+{offset:#x}"), module, ..Frame::default() }
    }

    fn read(&self, process: Option<&Path>) -> Option<Names> {
        let open = |path| Binary::open(path, &self.build_id);
        let binary = self.places(process).find_map(open)?;
        let mut debug_files = binary.debug_files(self).into_iter().filter(|_| !binary.has_lines);
        // Without a build id, only the link's checksum tells a stale file.
        let fits =
            |path: &Path| !self.build_id.is_empty() || checksum(path) == binary.link.as_ref().map(|it| it.1);
        let separate = debug_files.find_map(|path| open(path).filter(|file| fits(&file.path)));
        let binaries: Vec<_> = separate.into_iter().chain([binary]).collect();
        let lines = binaries[0].has_lines.then(|| Loader::new(&binaries[0].path).ok()).flatten();
        Some(Names { binaries, lines, known: HashMap::new() })
    }

    /// Where the module may be read. A running executable stays readable when its file is replaced.
    fn places(&self, process: Option<&Path>) -> impl Iterator<Item = PathBuf> + use<> {
        let deleted = [&self.path[..], b" (deleted)"].concat();
        let is_mapped =
            |maps: Vec<u8>| maps.split(|&byte| byte == b'\n').any(|line| line.ends_with(&deleted));
        // Without a build id, only a rank's own mappings tell that the file is a newer one.
        let has_id = !self.build_id.is_empty();
        let is_at_path = has_id || !process.is_some_and(|it| fs::read(it.join("maps")).is_ok_and(is_mapped));
        let is_it = |running: &PathBuf| {
            has_id || fs::read_link(running).is_ok_and(|it| it.as_os_str().as_bytes() == deleted)
        };
        is_at_path
            .then(|| self.path().into())
            .into_iter()
            .chain(process.map(|it| it.join("exe")).filter(is_it))
    }
}

struct Binary {
    path: PathBuf,
    contents: ReadCache<File>,
    has_lines: bool,
    /// The name and the checksum of its separate debug file.
    link: Option<(PathBuf, u32)>,
    /// The address and size of each function, and where its name lies in the file. A library may
    /// have 100,000, so a name is read only when it is needed.
    functions: Vec<((u64, u64), std::ops::Range<u64>)>,
}

impl Binary {
    /// The file at `path`, if it is of that build.
    fn open(path: PathBuf, build_id: &[u8]) -> Option<Self> {
        let contents = ReadCache::new(File::open(Some(&path).filter(|path| path.is_file())?).ok()?);
        let file = ElfFile64::<Endianness, _>::parse(&contents).ok()?;
        if file.build_id().ok().flatten().unwrap_or_default() != build_id {
            return None;
        }
        let (mut functions, order) = (Vec::new(), file.endian());
        for table in [file.elf_symbol_table(), file.elf_dynamic_symbol_table()] {
            let names = file.section_by_index(table.string_section()).ok().and_then(|it| it.file_range());
            let Some((start, length)) = names else { continue };
            let is_code = |kind| [object::elf::STT_FUNC, object::elf::STT_GNU_IFUNC].contains(&kind);
            for symbol in table.iter().filter(|it| is_code(it.st_type()) && it.st_size(order) > 0) {
                let name = start.saturating_add(symbol.st_name(order).into())..start.saturating_add(length);
                functions.push(((symbol.st_value(order), symbol.st_size(order)), name));
            }
        }
        functions.sort_unstable_by_key(|(extent, _)| *extent);
        let link =
            file.gnu_debuglink().ok().flatten().map(|(name, sum)| (OsStr::from_bytes(name).into(), sum));
        Some(Self { has_lines: file.has_debug_symbols(), path, link, functions, contents })
    }

    fn function_at(&self, address: u64) -> Option<String> {
        let before = &self.functions[..self.functions.partition_point(|((start, _), _)| *start <= address)];
        let (nearest, _) = before.last().filter(|((start, size), _)| address - start < *size)?;
        let aliases = before.iter().rev().take_while(|(extent, _)| extent == nearest);
        aliases
            .filter_map(|(_, name)| self.contents.read_bytes_at_until(name.clone(), 0).ok())
            .max()
            .map(text_of)
    }

    /// Where debuggers look for a separate debug file: by build id, then by the linked name.
    fn debug_files(&self, module: &Module) -> Vec<PathBuf> {
        let hex: String = module.build_id.iter().map(|byte| format!("{byte:02x}")).collect();
        let by_id =
            hex.split_at_checked(2).map(|(head, tail)| format!("{DEBUG_ROOT}/.build-id/{head}/{tail}.debug"));
        let folder = module.path().parent().unwrap_or(Path::new("/"));
        let mirrored = Path::new(DEBUG_ROOT).join(folder.strip_prefix("/").unwrap_or(folder));
        let folders = [folder.to_owned(), folder.join(".debug"), mirrored];
        let by_name =
            self.link.iter().flat_map(|(name, _)| folders.iter().map(move |folder| folder.join(name)));
        by_id.map(PathBuf::from).into_iter().chain(by_name).filter(|path| *path != self.path).collect()
    }
}

fn checksum(path: &Path) -> Option<u32> {
    let (mut file, mut sum) = (BufReader::new(File::open(path).ok()?), crc32fast::Hasher::new());
    while let part @ [_, ..] = file.fill_buf().ok()? {
        sum.update(part);
        let length = part.len();
        file.consume(length);
    }
    Some(sum.finalize())
}

/// The inlined frames at `address`, innermost first, from the first that is the user's.
fn source_frames(lines: &Loader, address: u64, outermost: &Frame) -> Vec<Frame> {
    let mut frames = Vec::new();
    let Ok(mut inlined) = lines.find_frames(address) else { return frames };
    while let Ok(Some(frame)) = inlined.next() {
        let name = frame.function.as_ref().and_then(|function| function.raw_name().ok());
        let location = frame.location.as_ref();
        frames.push(Frame {
            symbol: name.map_or_else(|| outermost.symbol.clone(), |name| demangled(&name)),
            file: location.and_then(|at| at.file).unwrap_or_default().into(),
            line: location.and_then(|at| at.line).unwrap_or(0),
            module: outermost.module.clone(),
        });
    }
    // System headers inline their own wrappers, such as the fortified `fprintf`, into the caller.
    let is_system = |frame: &&Frame| {
        ["/usr/include/", "/include/c++/", "/include/bits/"].iter().any(|part| frame.file.contains(part))
    };
    let wrappers = frames.iter().take_while(is_system).count().min(frames.len().saturating_sub(1));
    frames.split_off(wrappers)
}

fn demangled(name: &str) -> String {
    match name.strip_prefix("__").and_then(|name| name.split_once("_MOD_")) {
        Some((fortran_module, procedure)) => format!("{fortran_module}::{procedure}"),
        // Any other name would be taken for a mangled type: `f` for `float`.
        None if name.starts_with("_Z") || name.starts_with("_R") => {
            addr2line::demangle_auto(Cow::from(name), None).into()
        }
        None => name.into(),
    }
}
