//! Rust's usual entry point ignores SIGPIPE and reopens closed standard descriptors. The launched
//! program would inherit both, so the C library calls us directly.
#![no_main]

#[unsafe(no_mangle)]
extern "C" fn main() -> std::ffi::c_int {
    std::process::exit(mpiprof::cli::main().into())
}
