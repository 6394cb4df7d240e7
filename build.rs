//! Builds the preloaded library, and hands it to the executable to embed.

mod wrappers;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed=wrappers");
    wrappers::list_functions(&out);
    if has_feature("PRELOAD") {
        wrappers::generate(&out);
    }
    if has_feature("CLI") {
        println!("cargo::rerun-if-env-changed=PREBUILT_LIBMPIPROF");
        let library = env::var_os("PREBUILT_LIBMPIPROF").map_or_else(|| build_library(&out), PathBuf::from);
        println!("cargo::rustc-env=EMBEDDED_LIBRARY={}", library.display());
    }
}

fn has_feature(name: &str) -> bool {
    env::var_os(format!("CARGO_FEATURE_{name}")).is_some()
}

/// `cargo install` installs no shared library, so this package builds itself a second time as one.
fn build_library(out: &Path) -> PathBuf {
    for input in ["src", "wrappers", "Cargo.toml"] {
        println!("cargo::rerun-if-changed={input}");
    }
    let release = env::var("PROFILE").is_ok_and(|profile| profile == "release");
    let profile = if release { "preload" } else { "preload-dev" };
    let features = if has_feature("SITE_MPI") { "preload,site-mpi" } else { "preload" };
    let target = env::var("TARGET").expect("cargo sets TARGET");
    // OUT_DIR is <profile>/build/<package-hash>/out. One folder for all hashes lets test, check
    // and clippy runs share the work.
    let target_dir = out.ancestors().nth(3).expect("OUT_DIR is deep in the target folder").join("preload");
    let status = Command::new(env::var_os("CARGO").expect("cargo sets CARGO"))
        .args(["rustc", "--lib", "--crate-type", "cdylib", "--no-default-features"])
        .args(["--features", features, "--profile", profile, "--target", &target])
        .arg("--target-dir")
        .arg(&target_dir)
        // The script picks code by the types in its names, and only the GNU and LLVM linkers read it.
        .args(["--", "-Csymbol-mangling-version=v0", "-Clink-arg=-fuse-ld=bfd"])
        .arg(concat!("-Clink-arg=-T", env!("CARGO_MANIFEST_DIR"), "/wrappers/cold.ld"))
        .arg(format!("-Clink-arg={}", system_unwinder()))
        .env("CARGO_BUILD_BUILD_DIR", &target_dir)
        .env_remove("CARGO_FEATURE_CLI")
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()
        .expect("cargo can be started");
    assert!(status.success(), "the preloaded library failed to build");
    let library = target_dir.join(target).join(profile).join("libmpiprof.so");
    // Hashed here, so that no rank has to read the whole library to learn its name.
    let mut hasher = std::hash::DefaultHasher::new();
    std::hash::Hash::hash(&std::fs::read(&library).expect("the library was built"), &mut hasher);
    println!("cargo::rustc-env=EMBEDDED_LIBRARY_HASH={:016x}", std::hash::Hasher::finish(&hasher));
    library
}

/// The program's exceptions pass through our frames, so both must use one unwinder. Zig, which
/// links the build for old systems, would otherwise bring its own.
fn system_unwinder() -> String {
    let printed =
        Command::new("cc").arg("-print-file-name=libgcc_s.so.1").output().expect("cc can be started");
    String::from_utf8_lossy(&printed.stdout).trim().into()
}
