//! Finds programs to start.

use rustix::fs::{self, Access, FileType};

use crate::counters::{PathBytes, joined};
use crate::process::variable;

pub fn is_executable(path: &[u8]) -> bool {
    fs::stat(path).is_ok_and(|found| FileType::from_raw_mode(found.st_mode).is_file())
        && fs::access(path, Access::EXEC_OK).is_ok()
}

/// The first executable of that name in a folder of `PATH`.
pub fn on_path(name: &[u8]) -> Option<PathBytes> {
    let folders = variable("PATH")?;
    let folders =
        folders.split(|&byte| byte == b':').map(|folder| if folder.is_empty() { b"." } else { folder });
    folders.map(|folder| joined(folder, name)).find(|path| is_executable(path))
}
