//! Formatted text that needs no heap.

use core::ffi::CStr;
use core::fmt::{self, Display, Write};

use rustix::io::Errno;

/// What does not fit is left out.
pub struct Buffer<const N: usize> {
    bytes: [u8; N],
    length: usize,
}

impl<const N: usize> Buffer<N> {
    pub fn of(text: fmt::Arguments) -> Self {
        let mut buffer = Self { bytes: [0; N], length: 0 };
        let _ = buffer.write_fmt(text);
        buffer
    }

    pub fn as_c_str(&self) -> &CStr {
        CStr::from_bytes_until_nul(&self.bytes).unwrap_or_default()
    }
}

impl<const N: usize> Write for Buffer<N> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let fitting = text.len().min(N - 1 - self.length);
        self.bytes[self.length..][..fitting].copy_from_slice(&text.as_bytes()[..fitting]);
        self.length += fitting;
        Ok(())
    }
}

/// A path as one line of plain text.
pub struct Shown<'a>(pub &'a [u8]);

impl Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.utf8_chunks().try_for_each(|chunk| {
            chunk.valid().chars().try_for_each(|c| f.write_char(if c.is_control() { '?' } else { c }))?;
            chunk.invalid().escape_ascii().fmt(f)
        })
    }
}

/// The system's words for an error. `strerror` may allocate.
pub struct Cause(pub Errno);

impl Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self.0 {
            Errno::NOSPC => "No space left on device",
            Errno::DQUOT => "Disk quota exceeded",
            Errno::FBIG => "File too large",
            Errno::NOENT => "No such file or directory",
            Errno::NOTDIR => "Not a directory",
            Errno::ACCESS | Errno::PERM => "Permission denied",
            Errno::ROFS => "Read-only file system",
            Errno::NOMEM => "Cannot allocate memory",
            Errno::MFILE | Errno::NFILE => "Too many open files",
            Errno::AGAIN => "Resource temporarily unavailable",
            other => return write!(f, "error {}", other.raw_os_error()),
        })
    }
}
