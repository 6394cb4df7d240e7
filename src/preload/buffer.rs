//! A short formatted text that needs no heap.

use std::ffi::CStr;
use std::io::Write;

/// What does not fit is left out.
pub struct Buffer<const N: usize>([u8; N]);

impl<const N: usize> Buffer<N> {
    pub fn of(text: std::fmt::Arguments) -> Self {
        let mut bytes = [0; N];
        let _ = (&mut bytes[..N - 1]).write_fmt(text);
        Self(bytes)
    }

    pub fn as_c_str(&self) -> &CStr {
        CStr::from_bytes_until_nul(&self.0).unwrap_or_default()
    }
}
