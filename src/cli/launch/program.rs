//! Finds the user's program, and tells whether the loader will preload a library into it.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use object::elf::{self, FileHeader64};
use object::read::elf::{Dyn, FileHeader, ProgramHeader};
use object::{Endianness, ReadCache, ReadRef};
use rustix::fs::{Access, StatVfsMountFlags, access, getxattr};

use super::refusal::Refusal;
use super::unpack;
use crate::process::user_id;
use crate::publish::{described, shown};

/// The statuses that shells give.
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

/// A bare name is looked for on `PATH` and then in the current folder. The result has a slash.
pub fn find(name: &OsStr) -> Result<PathBuf, Refusal> {
    if name.as_bytes().contains(&b'/') {
        let path = Path::new(name);
        return check_executable(path).map(|()| path.into()).map_err(|error| cannot_run(path, &error));
    }
    let search = std::env::var_os("PATH").unwrap_or_else(|| "/bin:/usr/bin".into());
    let mut unusable = None;
    for folder in std::env::split_paths(&search).chain([PathBuf::new()]) {
        let path = Path::new(".").join(folder).join(name);
        match check_executable(&path) {
            Ok(()) => return Ok(path),
            Err(error) if path.is_file() => unusable = unusable.or(Some(cannot_run(&path, &error))),
            Err(_) => {}
        }
    }
    let missing = || format!("cannot run {}: not found on PATH or in the current folder", shown(name));
    Err(unusable.unwrap_or_else(|| Refusal::new(NOT_FOUND, missing())))
}

fn check_executable(path: &Path) -> io::Result<()> {
    if path.metadata()?.is_dir() {
        return Err(io::Error::from_raw_os_error(libc::EISDIR));
    }
    let why = if path.extension().is_some_and(|it| it == "json") {
        "not a program; mpiprof report FILE and mpiprof html FILE read a profile"
    } else {
        "not executable (permission denied)"
    };
    access(path, Access::EXEC_OK).map_err(|_| io::Error::other(why))
}

fn cannot_run(path: &Path, error: &io::Error) -> Refusal {
    let status = if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { CANNOT_RUN };
    Refusal::new(status, format!("cannot run {}", described(path, error)))
}

/// `exec` says "no such file" of a script that exists, when its interpreter does not.
pub fn failed_to_start(path: &Path, error: &io::Error) -> Refusal {
    if error.kind() != ErrorKind::NotFound {
        return cannot_run(path, error);
    }
    let why = match interpreter(path) {
        Some(name) if name.ends_with('\r') => "its lines end in CR LF, as on Windows".into(),
        Some(name) => format!("its interpreter {} was not found", shown(name)),
        None => "the loader that it names was not found".into(),
    };
    cannot_run(path, &io::Error::new(ErrorKind::NotFound, why))
}

fn interpreter(script: &Path) -> Option<String> {
    let mut line = String::new();
    BufReader::new(File::open(script).ok()?.take(256)).read_line(&mut line).ok()?;
    line.strip_prefix("#!")?.split([' ', '\t', '\n']).find(|word| !word.is_empty()).map(Into::into)
}

/// A script passes, since what it starts inherits the library. So does a file that cannot be read.
pub fn check_preloadable(path: &Path) -> Result<(), Refusal> {
    let mut start = [0; elf::ELFMAG.len()];
    let mut file = File::open(path).ok();
    let is_script =
        file.as_mut().is_some_and(|file| file.read_exact(&mut start).is_err() || start != elf::ELFMAG);
    if is_script {
        return Ok(());
    }
    match file.and_then(|file| linkage_fault(&ReadCache::new(file))).or_else(|| privilege_fault(path)) {
        Some(fault) => Err(Refusal::new(CANNOT_RUN, format!("cannot profile {}: {fault}", shown(path)))),
        None => Ok(()),
    }
}

fn linkage_fault<'a>(file: impl ReadRef<'a>) -> Option<&'static str> {
    // The word size and byte order, and then the processor.
    let same_as_library = |(at, size): (u64, u64)| {
        file.read_bytes_at(at, size)
            .ok()
            .zip(unpack::LIBRARY.read_bytes_at(at, size).ok())
            .is_none_or(|(a, b)| a == b)
    };
    if ![(4, 2), (18, 2)].into_iter().all(same_as_library) {
        return Some("it was built for another processor or word size than mpiprof");
    }
    let parsed = FileHeader64::<Endianness>::parse(file).and_then(|header| {
        let order = header.endian()?;
        Ok((order, header.program_headers(order, file)?))
    });
    let Some((order, segments)) = parsed.ok().filter(|(_, segments)| !segments.is_empty()) else {
        return Some("it is damaged, or not a linked program");
    };
    if let Some(loader) = segments.iter().find_map(|segment| segment.interpreter(order, file).ok()?) {
        let is_musl = String::from_utf8_lossy(loader).contains("ld-musl");
        return is_musl.then_some("it uses the musl C library, and mpiprof needs glibc");
    }
    // The loader itself names no loader, yet `ld.so ./a.out` preloads as usual.
    let mut entries = segments.iter().filter_map(|segment| segment.dynamic(order, file).ok()?).flatten();
    let is_loader = entries.any(|entry| entry.d_tag(order) == elf::DT_SONAME);
    (!is_loader)
        .then_some("it is statically linked, so no library can be preloaded into it; link it dynamically")
}

/// The loader ignores `LD_PRELOAD` in a program that gains privileges.
fn privilege_fault(path: &Path) -> Option<&'static str> {
    let file = path.metadata().ok()?;
    let has = |bits| file.mode() & bits == bits;
    let group = rustix::process::getgid().as_raw();
    let has_capabilities = getxattr(path, "security.capability", &mut [0; 0]).is_ok_and(|size| size > 0);
    let fault = if has(libc::S_ISUID) && file.uid() != user_id() {
        "it is set-uid, so the loader preloads nothing into it; profile a plain copy"
    } else if has(libc::S_ISGID | libc::S_IXGRP) && file.gid() != group {
        "it is set-gid, so the loader preloads nothing into it; profile a plain copy"
    } else if has_capabilities && user_id() != 0 {
        "it has file capabilities, so the loader preloads nothing into it; profile a plain copy"
    } else {
        return None;
    };
    (!unpack::is_mounted_with(path, StatVfsMountFlags::NOSUID)).then_some(fault)
}
