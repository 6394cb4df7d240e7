//! What a folder holds.

use std::path::Path;

/// Hidden ones too, in order.
pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().unwrap();
    let mut names: Vec<String> = entries.map(|it| it.unwrap().file_name().to_string_lossy().into()).collect();
    names.sort();
    names
}
