//! The generator of the shims, run by `build.rs`.

mod emit;
#[cfg(feature = "site-mpi")]
mod site;
mod table;

use std::fs;
use std::path::Path;

pub fn generate(out: &Path) {
    let mut source = String::new();
    emit::shims(&table::rows(), &mut source).expect("writing to a string cannot fail");
    fs::write(out.join("shims.rs"), source).expect("the build folder is writable");
    #[cfg(feature = "site-mpi")]
    site::generate(out);
    cc::Build::new()
        .file("wrappers/variadic.c")
        .flag("-fno-builtin")
        .flag("-fasynchronous-unwind-tables")
        .compile("variadic");
}
