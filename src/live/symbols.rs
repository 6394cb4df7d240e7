//! Names the places in a program: function, file and line.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use addr2line::Loader;

use super::binary::{Binary, checksum};
use crate::counters::Origin;
use crate::profile::{Frame, text_of};

/// An executable or a library, as it was loaded; or a Python function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Module {
    pub path: Vec<u8>,
    pub build_id: Vec<u8>,
    /// Present for a Python function, whose file is at `path`. Its offsets are lines.
    pub python_name: Option<String>,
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
    /// Whether it holds each of the strings that were searched for.
    texts: HashMap<&'static [u8], bool>,
}

impl Symbols {
    /// `rank` is the process id of one that is alive on this node.
    pub fn from_files(rank: Option<u32>) -> Self {
        Self { modules: Some(RefCell::default()), process: rank.map(|pid| format!("/proc/{pid}").into()) }
    }

    /// The frames at a return address: more than one where the caller was inlined.
    pub(super) fn frames(&self, module: &Module, offset: u64) -> Vec<Frame> {
        if let Some(symbol) = module.python_name.clone() {
            let (file, module) = (text_of(&module.path), Frame::PYTHON.into());
            return vec![Frame { symbol, file, line: offset as u32, module }];
        }
        self.with_names(module, |Names { binaries, lines, known, .. }| {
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
        })
    }

    /// The same, but all addresses of one function get one name: without the compiler's suffixes
    /// for its copies and parts, and by its start in the unwind tables where it has no symbol.
    pub(super) fn frames_by_function(&self, module: &Module, offset: u64) -> Vec<Frame> {
        let mut frames = self.frames(module, offset);
        for frame in frames.iter_mut().filter(|_| module.python_name.is_none()) {
            if frame.symbol.starts_with(&frame.module)
                && frame.symbol[frame.module.len()..].starts_with("+0x")
            {
                let start = self.with_names(module, |names| names.binaries.last()?.start_before(offset));
                frame.symbol =
                    start.map_or_else(|| frame.module.clone(), |start| module.unnamed(start).symbol);
            } else {
                frame.symbol.truncate(without_suffixes(&frame.symbol).len());
            }
        }
        frames
    }

    /// Whether a string among the module's constants is this one.
    pub(super) fn has_text(&self, module: &Module, text: &'static [u8]) -> bool {
        self.with_names(module, |Names { binaries, texts, .. }| {
            *texts
                .entry(text)
                .or_insert_with(|| binaries.last().and_then(|it| it.has_text(text)) == Some(true))
        })
    }

    fn with_names<T>(&self, module: &Module, work: impl FnOnce(&mut Names) -> T) -> T {
        let Some(mut modules) = self.modules.as_ref().map(RefCell::borrow_mut) else {
            return work(&mut Names::default());
        };
        if !modules.contains_key(module) {
            modules.insert(module.clone(), module.read(self.process.as_deref()).unwrap_or_default());
        }
        work(modules.get_mut(module).expect("it was just added"))
    }
}

impl Module {
    pub fn origin(&self) -> Origin {
        if self.python_name.is_some() { Origin::of_script(&self.path) } else { Origin::of_binary(&self.path) }
    }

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
        let mut debug_files =
            binary.debug_files(self.path(), &self.build_id).into_iter().filter(|_| !binary.has_lines);
        // Without a build id, only the link's checksum tells a stale file.
        let fits =
            |path: &Path| !self.build_id.is_empty() || checksum(path) == binary.link.as_ref().map(|it| it.1);
        let separate = debug_files.find_map(|path| open(path).filter(|file| fits(&file.path)));
        let binaries: Vec<_> = separate.into_iter().chain([binary]).collect();
        // The lines of libc and its kin take long to read, and tell a user nothing.
        let has_lines = binaries[0].has_lines && self.origin() != Origin::Runtime;
        let lines = has_lines.then(|| Loader::new(&binaries[0].path).ok()).flatten();
        Some(Names { binaries, lines, ..Names::default() })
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

fn without_suffixes(symbol: &str) -> &str {
    const SUFFIXES: [&str; 9] = [
        " [clone ",
        "._omp_",
        ".omp_outlined",
        ".cold",
        ".part.",
        ".isra.",
        ".constprop.",
        ".lto_priv.",
        ".llvm.",
    ];
    let mut starts = symbol.match_indices(['.', ' ']).map(|(at, _)| at);
    let end = starts.find(|&at| at > 0 && SUFFIXES.iter().any(|suffix| symbol[at..].starts_with(suffix)));
    &symbol[..end.unwrap_or(symbol.len())]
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
