//! Puts the embedded library where the loader can map it and no other user can change it.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::StatVfsMountFlags;

use crate::process::{HarmlessWrites, user_id};
use crate::publish::described;
use crate::publish::draft::Draft;

pub static LIBRARY: &[u8] = include_bytes!(env!("EMBEDDED_LIBRARY"));

const OTHERS_MAY_WRITE: u32 = 0o022;

/// The owner that root's folders show inside an unprivileged container.
const UNMAPPED_USER: u32 = 65534;

/// The library's path on this node. The first rank of the first job writes it.
pub fn unpacked_library() -> Result<PathBuf, String> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    // Node-local places come first: thousands of ranks should not all turn to one file server.
    let places = [
        variable("TMPDIR"),
        Some("/tmp".into()),
        Some("/var/tmp".into()),
        Some("/dev/shm".into()),
        variable("XDG_RUNTIME_DIR"),
        variable("XDG_CACHE_HOME"),
        variable("HOME").map(|home| home.join(".cache")),
        variable("HOME"),
    ];
    let mut faults = Vec::new();
    for place in places.into_iter().flatten() {
        match unpack_in(&place) {
            Ok(library) => return Ok(library),
            Err(error) => faults.push(described(&place, &error)),
        }
    }
    Err(format!("nowhere to unpack the library; set TMPDIR to a folder of your own ({})", faults.join("; ")))
}

fn unpack_in(place: &Path) -> io::Result<PathBuf> {
    let place = place.canonicalize()?;
    // The loader splits its list at spaces and colons, and expands words such as `$LIB`.
    if place.as_os_str().as_bytes().iter().any(|byte| b" :$".contains(byte)) {
        return Err(io::Error::other("LD_PRELOAD cannot name such a path"));
    }
    if is_mounted_with(&place, StatVfsMountFlags::NOEXEC) {
        return Err(io::Error::other("mounted noexec"));
    }
    if !place.ancestors().all(protects_its_entries) {
        return Err(io::Error::other("other users can replace what is there"));
    }
    let folder = place.join(format!("mpiprof-lib-{}", user_id()));
    match DirBuilder::new().mode(0o700).create(&folder) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
        _ => {}
    }
    if !folder.symlink_metadata().is_ok_and(|it| it.is_dir() && is_only_ours(&it)) {
        return Err(io::Error::other("mpiprof's folder there is not yours alone"));
    }
    let library = folder.join(concat!("libmpiprof-", env!("EMBEDDED_LIBRARY_HASH"), ".so"));
    let is_whole = || {
        let file = library.symlink_metadata();
        file.is_ok_and(|it| it.is_file() && is_only_ours(&it) && it.len() == LIBRARY.len() as u64)
    };
    if !is_whole() {
        // The first rank's copy stays, so that all the ranks on the node share its pages.
        let mut draft = library_draft(&folder, 0o500)?;
        if draft.add(&library).is_err() && !is_whole() {
            draft.replace(&library)?;
        }
    }
    Ok(library)
}

/// It has no name until it is whole, so a rank that starts meanwhile never maps half a library.
pub fn library_draft(folder: &Path, mode: u32) -> io::Result<Draft> {
    let _harmless = HarmlessWrites::begin();
    // One large write would be cached in large pieces, which each rank would then map whole.
    let in_pieces = |to: &mut dyn Write| {
        LIBRARY.chunks(16 << 10).try_for_each(|piece| to.write_all(piece).and_then(|()| to.flush()))
    };
    let draft = Draft::write(folder, mode, &in_pieces)?;
    draft.set_permissions(Permissions::from_mode(mode))?;
    Ok(draft)
}

fn is_only_ours(file: &fs::Metadata) -> bool {
    file.uid() == user_id() && file.mode() & OTHERS_MAY_WRITE == 0
}

fn protects_its_entries(folder: &Path) -> bool {
    folder.metadata().is_ok_and(|it| {
        [0, UNMAPPED_USER, user_id()].contains(&it.uid())
            && (it.mode() & OTHERS_MAY_WRITE == 0 || it.mode() & libc::S_ISVTX != 0)
    })
}

pub fn is_mounted_with(path: &Path, flag: StatVfsMountFlags) -> bool {
    rustix::fs::statvfs(path).is_ok_and(|mount| mount.f_flag.contains(flag))
}
