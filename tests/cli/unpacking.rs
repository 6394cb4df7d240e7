//! The library is unpacked where the loader can map it and no other user can change it.

use std::path::Path;

use crate::sandbox::{Sandbox, is_root};

/// Prints the library that the loader really mapped.
const MAPPED: &str = "mpiprof grep -o -m1 '/.*libmpiprof.*' /proc/self/maps";

#[track_caller]
fn assert_is_the_library(path: &str) {
    assert!(std::fs::read(path.trim_end()).unwrap() == std::fs::read(env!("EMBEDDED_LIBRARY")).unwrap());
}

#[test]
fn sixty_four_ranks_unpack_at_once_with_no_home() {
    let job = Sandbox::new();
    let mapped =
        job.run(&format!("umask 0; for rank in {{1..64}}; do HOME=/proc {MAPPED} & done; wait")).quiet();
    assert_eq!(mapped.lines().count(), 64);
    let library = mapped.lines().next().unwrap();
    assert!(mapped.lines().all(|line| line == library), "{mapped}");
    assert_is_the_library(library);
    let folder = Path::new(library).parent().unwrap();
    assert_eq!(folder.parent().unwrap(), job.path("../tmp"));
    assert_eq!((job.mode(folder), job.mode(library), folder.read_dir().unwrap().count()), (0o700, 0o500, 1));
}

#[test]
fn a_damaged_or_open_copy_is_replaced() {
    let job = Sandbox::new();
    for damage in
        ["chmod u+w $lib; truncate -s 100 $lib", "chmod 666 $lib; echo x 1<> $lib", "ln -sf /dev/null $lib"]
    {
        assert_is_the_library(&job.run(&format!("lib=$({MAPPED}); {damage}; {MAPPED}")).quiet());
    }
}

#[test]
fn a_folder_that_will_not_do_is_passed_over() {
    let mut setups = vec![
        "mkdir 'a b'; TMPDIR='a b'",
        "mkdir a:b; TMPDIR=a:b",
        "mkdir '$LIB'; TMPDIR='$LIB'",
        "TMPDIR=absent",
        "chmod 777 $TMPDIR",
        "mkdir -m 777 $TMPDIR/mpiprof-lib-$UID",
        "ln -s $HOME $TMPDIR/mpiprof-lib-$UID",
    ];
    // Only root can make a folder for another user.
    setups.extend(is_root().then_some("install -d -m 755 -o 12345 $TMPDIR/mpiprof-lib-$UID"));
    for setup in setups {
        let job = Sandbox::new();
        let mapped = job.run(&format!("{setup}; {MAPPED}")).quiet();
        assert!(mapped.starts_with("/tmp/mpiprof-lib-"), "{setup}: {mapped}");
    }
}

#[test]
fn noexec_full_and_read_only_places_are_passed_over() {
    let job = Sandbox::new();
    let noexec = "for place in /tmp /var/tmp; do mount --rbind $place $place; mount -o remount,bind,noexec $place; done";
    // The sandbox and the executable may lie under /tmp too, so they get mounts of their own first.
    let mounts = format!(
        "bin=$(dirname $(command -v mpiprof)); mount --bind $bin $bin; mount -t tmpfs -o mode=700 none $HOME
         mount -t tmpfs -o size=4k none $TMPDIR; mount -t tmpfs -o ro none /dev/shm; {noexec}"
    );
    let mapped = job.run_with_mounts(&format!("{mounts}; {MAPPED}")).quiet();
    assert!(Path::new(&mapped).starts_with(job.path("../home")), "{mapped}");
    let nowhere = job.run_with_mounts(&format!("{mounts}; HOME=/absent {MAPPED}"));
    nowhere
        .says("No space left")
        .says("/tmp: mounted noexec")
        .says("Read-only")
        .refuses(1, "nowhere to unpack");
}

#[test]
fn a_site_installs_the_library_where_it_likes() {
    let job = Sandbox::new();
    for (path, installed) in
        [("site/lib", "site/lib/libmpiprof.so"), ("site/libmpiprof-1.so", "site/libmpiprof-1.so")]
    {
        let printed = job.run(&format!("umask 077; mpiprof install-library {path}")).quiet();
        assert_eq!(Path::new(printed.trim_end()), job.path(installed));
        assert_is_the_library(&printed);
        assert_eq!([installed, "site", "site/lib"].map(|path| job.mode(path)), [0o755; 3]);
    }
    job.run("mpiprof install-library /dev/null/lib").refuses(1, "Not a directory");
    job.run("mpiprof install-library 'a b'").refuses(1, "space or a colon");
    job.run("touch notes; mpiprof install-library notes").refuses(1, "does not end in .so");
}
