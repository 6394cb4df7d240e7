//! Names the places in a program: function, file and line.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use addr2line::Loader;
use object::{Object, ObjectSymbol, ReadCache, SymbolKind};
use serde::{Deserialize, Serialize};

use crate::profile::{Frame, text_of};

const DEBUG_ROOT: &str = "/usr/lib/debug";
const RUNNING: &str = "/proc/self/exe";

/// An executable or a library, as it was loaded.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Module {
    pub path: Vec<u8>,
    pub build_id: Vec<u8>,
}

/// Return addresses, as offsets in their modules.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Addresses(BTreeMap<Module, BTreeSet<u64>>);

/// The frames at each address: more than one where the caller was inlined.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Symbols(BTreeMap<Module, BTreeMap<u64, Vec<Frame>>>);

impl Addresses {
    pub(super) fn insert(&mut self, module: Module, offset: u64) {
        self.0.entry(module).or_default().insert(offset);
    }

    pub fn absorb(&mut self, other: Self) {
        for (module, offsets) in other.0 {
            self.0.entry(module).or_default().extend(offsets);
        }
    }

    /// Reads each module once. One that is gone, or was rebuilt since, gives offsets only.
    pub fn resolve(self) -> Symbols {
        let named = self.0.into_iter().filter_map(|(module, offsets)| {
            let frames = module.name(&offsets)?;
            Some((module, frames))
        });
        Symbols(named.collect())
    }
}

impl Symbols {
    pub(super) fn frames(&self, module: &Module, offset: u64) -> Vec<Frame> {
        let known = self.0.get(module).and_then(|frames| frames.get(&offset));
        known.cloned().unwrap_or_else(|| vec![module.unnamed(offset)])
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

    fn name(&self, offsets: &BTreeSet<u64>) -> Option<BTreeMap<u64, Vec<Frame>>> {
        // A return address may already belong to the next line.
        let call_before = |offset: u64| offset.saturating_sub(1);
        let open = |path| self.open(path, offsets.iter().copied().map(call_before));
        let binary = self.places().find_map(open)?;
        let mut debug_files = binary.debug_files(self).into_iter().filter(|_| !binary.has_lines);
        // Without a build id, only the link's checksum tells a stale file.
        let fits =
            |path: &Path| !self.build_id.is_empty() || checksum(path) == binary.link.as_ref().map(|it| it.1);
        let separate = debug_files.find_map(|path| open(path).filter(|file| fits(&file.path)));
        let described = separate.as_ref().unwrap_or(&binary);
        let lines = described.has_lines.then(|| Loader::new(&described.path).ok()).flatten();

        let frames_at = |offset: u64| {
            let call = call_before(offset);
            let mut outermost = self.unnamed(offset);
            if let Some(symbol) = described.symbols.get(&call).or_else(|| binary.symbols.get(&call)) {
                outermost.symbol = demangled(symbol);
            }
            let frames = lines.as_ref().map(|lines| source_frames(lines, call, &outermost));
            frames.filter(|frames| !frames.is_empty()).unwrap_or_else(|| vec![outermost])
        };
        Some(offsets.iter().map(|&offset| (offset, frames_at(offset))).collect())
    }

    /// Where the module may be read. The running executable stays readable when its file is replaced.
    fn places(&self) -> impl Iterator<Item = PathBuf> {
        let deleted = [&self.path[..], b" (deleted)"].concat();
        let is_mapped =
            |maps: Vec<u8>| maps.split(|&byte| byte == b'\n').any(|line| line.ends_with(&deleted));
        // Without a build id, only this process's own mappings tell that the file is a newer one.
        let has_id = !self.build_id.is_empty();
        let is_at_path = has_id || !fs::read("/proc/self/maps").is_ok_and(is_mapped);
        let is_running =
            has_id || fs::read_link(RUNNING).is_ok_and(|path| path.as_os_str().as_bytes() == deleted);
        [is_at_path.then(|| self.path().into()), is_running.then(|| RUNNING.into())].into_iter().flatten()
    }

    /// The file at `path`, if it is of this module's build.
    fn open(&self, path: PathBuf, calls: impl Iterator<Item = u64>) -> Option<Binary> {
        let contents = ReadCache::new(File::open(&path).ok().filter(|_| path.is_file())?);
        let file = object::File::parse(&contents).ok()?;
        if file.build_id().ok().flatten().unwrap_or_default() != self.build_id {
            return None;
        }
        let symbols = functions_at(&file, calls);
        let link =
            file.gnu_debuglink().ok().flatten().map(|(name, sum)| (OsStr::from_bytes(name).into(), sum));
        Some(Binary { has_lines: file.has_debug_symbols(), path, link, symbols })
    }
}

struct Binary {
    path: PathBuf,
    has_lines: bool,
    /// The name and the checksum of its separate debug file.
    link: Option<(PathBuf, u32)>,
    /// The function at each address that was asked for.
    symbols: BTreeMap<u64, String>,
}

impl Binary {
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

/// Reads only these functions' names: each is a system call, and a library may have 100,000.
fn functions_at<'a>(file: &impl Object<'a>, addresses: impl Iterator<Item = u64>) -> BTreeMap<u64, String> {
    let extent = |symbol: &_| (ObjectSymbol::address(symbol), ObjectSymbol::size(symbol));
    let mut functions: Vec<_> = file
        .symbols()
        .chain(file.dynamic_symbols())
        .filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0)
        .collect();
    functions.sort_unstable_by_key(extent);
    let named = addresses.filter_map(|address| {
        let before = &functions[..functions.partition_point(|symbol| symbol.address() <= address)];
        let nearest = before.last().filter(|symbol| address - symbol.address() < symbol.size())?;
        let aliases = before.iter().rev().take_while(|symbol| extent(symbol) == extent(nearest));
        Some((address, text_of(aliases.filter_map(|symbol| symbol.name_bytes().ok()).max()?)))
    });
    named.collect()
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
