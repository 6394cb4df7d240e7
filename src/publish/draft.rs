//! Files that appear whole or not at all.

use std::fs::{self, File, OpenOptions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use super::system;

/// Writes a file's contents, in large pieces. It is called again for each place that is tried.
pub type Contents<'a> = &'a dyn Fn(&mut dyn Write) -> io::Result<()>;

/// A file that is written but not yet in its place. Where the file system allows, it has no name
/// until then, so that even SIGKILL leaves nothing behind.
pub struct Draft {
    file: File,
    temporary: Option<PathBuf>,
}

impl Draft {
    /// `mode` is subject to the umask.
    pub fn write(folder: &Path, mode: u32, contents: Contents) -> io::Result<Self> {
        let draft = Self::empty(folder, mode)?;
        contents(&mut &draft.file)?;
        system::confirm_written(&draft.file)?;
        Ok(draft)
    }

    pub fn empty(folder: &Path, mode: u32) -> io::Result<Self> {
        let mut options = OpenOptions::new();
        options.write(true).mode(mode);
        if Path::new("/proc/self/fd").exists()
            && let Ok(file) = options.clone().custom_flags(libc::O_TMPFILE).open(folder)
        {
            return Ok(Self { file, temporary: None });
        }
        let temporary = temporary_name(folder);
        Ok(Self { file: options.create_new(true).open(&temporary)?, temporary: Some(temporary) })
    }

    pub fn set_permissions(&self, permissions: fs::Permissions) -> io::Result<()> {
        self.file.set_permissions(permissions)
    }

    /// Puts it at `path`, or fails with `AlreadyExists`.
    pub fn add(&self, path: &Path) -> io::Result<()> {
        let Some(temporary) = &self.temporary else { return system::link_open_file(&self.file, path) };
        match fs::hard_link(temporary, path) {
            Err(_) if exists(path) => Err(ErrorKind::AlreadyExists.into()),
            // Not every file system has hard links.
            Err(_) => fs::rename(temporary, path),
            Ok(()) => Ok(()),
        }
    }

    /// Puts it at `path`, in place of what is there.
    pub fn replace(&mut self, path: &Path) -> io::Result<()> {
        if self.temporary.is_none() {
            match self.add(path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                added => return added,
            }
            let temporary = temporary_name(folder_of(path));
            self.add(&temporary)?;
            self.temporary = Some(temporary);
        }
        self.temporary.iter().try_for_each(|temporary| fs::rename(temporary, path))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if let Some(temporary) = &self.temporary {
            let _ = fs::remove_file(temporary);
        }
    }
}

/// Random, because process ids repeat across the nodes that share a folder.
pub fn temporary_name(folder: &Path) -> PathBuf {
    folder.join(format!(".mpiprof-{:016x}.tmp", RandomState::new().hash_one(std::process::id())))
}

/// True of a dangling link too.
pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
