//! Reads `/proc` and `/sys`.

use alloc::string::String;
use alloc::vec::Vec;

use rustix::fs::{self, Mode, OFlags};

use crate::counters::text_of;
use crate::preload::ground::Folder;

/// Trimmed. Empty if it cannot be read.
pub fn read(path: &str) -> String {
    let (mut bytes, mut piece) = (Vec::new(), [0; 1024]);
    if let Ok(file) = fs::open(path, OFlags::CLOEXEC, Mode::empty()) {
        while let Ok(length @ 1..) = rustix::io::read(&file, &mut piece) {
            bytes.extend_from_slice(&piece[..length]);
        }
    }
    text_of(bytes.trim_ascii())
}

/// In no order. There are none if the folder cannot be read.
pub fn for_each_name(folder: &str, visit: &mut dyn FnMut(&str)) {
    if let Some(folder) = Folder::open(folder) {
        folder.for_each_name(&mut |name| visit(name.to_str().unwrap_or_default()));
    }
}

/// The number after `key` at the start of a line.
pub fn field(text: &str, key: &str) -> Option<u64> {
    text.split('\n').find_map(|line| line.strip_prefix(key)?.split_ascii_whitespace().next()?.parse().ok())
}
