//! The generator of the shims, run by `build.rs`.

mod emit;
mod functions;
#[cfg(feature = "site-mpi")]
mod site;
mod table;

use std::fs;
use std::path::Path;

/// Writes the list of counted functions, from which a profile takes their meanings.
pub fn list_functions(out: &Path) {
    let mut source = String::new();
    functions::list(&table::rows(), &mut source).expect("writing to a string cannot fail");
    fs::write(out.join("functions.rs"), source).expect("the build folder is writable");
}

pub fn generate(out: &Path) {
    let mut source = String::new();
    let rows = table::rows();
    let names: Vec<_> = functions::counted(&rows).into_iter().map(functions::name).collect();
    fs::write(out.join("function_names.rs"), format!("&{names:?}")).expect("the build folder is writable");
    emit::shims(&rows, &mut source).expect("writing to a string cannot fail");
    fs::write(out.join("shims.rs"), source).expect("the build folder is writable");
    #[cfg(feature = "site-mpi")]
    site::generate(out);
    cc::Build::new()
        .file("wrappers/variadic.c")
        .flag("-fno-builtin")
        .flag("-fasynchronous-unwind-tables")
        .compile("variadic");
}
