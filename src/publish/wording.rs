//! Paths and errors, as messages give them.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::profile::text_of;
use crate::report;

/// A path as one line of plain text.
pub fn shown(path: impl AsRef<Path>) -> String {
    report::format::visible(&text_of(path.as_ref().as_os_str().as_bytes())).into()
}

/// `path: cause`
pub fn described(path: &Path, error: &io::Error) -> String {
    format!("{}: {}", shown(path), cause(error))
}

/// The system's words for an error, without its number.
pub fn cause(error: &io::Error) -> String {
    error.to_string().split(" (os error").next().unwrap_or_default().into()
}

/// At most `most` bytes of `text`, so that a name made of it fits the file system.
pub fn shortened(text: &str, most: usize) -> &str {
    (0..=most).rev().find_map(|end| text.get(..end)).unwrap_or_default()
}
