//! Reads the ABI facts of the MPI that `mpi-sys` finds, for the `site-mpi` feature.

use std::ffi::{CStr, c_void};
use std::mem::{MaybeUninit, offset_of};
use std::path::Path;
use std::process::Command;

use mpi_sys as mpi;

/// Writes the library's version text and its `Abi`, as an expression.
pub fn generate(out: &Path) {
    println!("cargo::rerun-if-env-changed=MPICC");
    let handle_size = size_of::<mpi::MPI_Comm>();
    let sizes = [size_of::<mpi::MPI_Datatype>(), size_of::<mpi::MPI_Request>(), size_of::<mpi::MPI_Group>()];
    assert!([4, 8].contains(&handle_size) && sizes == [handle_size; 3], "this MPI's handles differ in size");
    assert_eq!(size_of::<mpi::MPI_File>(), 8, "this MPI's MPI_File is not a pointer");
    assert!(size_of::<mpi::MPI_Status>() <= 64, "this MPI's status is larger than 64 bytes");

    // SAFETY: these are constants of the C file that `mpi-sys` has compiled.
    let (numbers, constants) = unsafe {
        let numbers = [
            ("proc_null", mpi::RSMPI_PROC_NULL),
            ("thread_multiple", mpi::RSMPI_THREAD_MULTIPLE),
            ("cart", mpi::RSMPI_CART),
            ("graph", mpi::RSMPI_GRAPH),
            ("dist_graph", mpi::RSMPI_DIST_GRAPH),
        ];
        let constants = [
            ("status_ignore", constant(&mpi::RSMPI_STATUS_IGNORE)),
            ("statuses_ignore", constant(&mpi::RSMPI_STATUSES_IGNORE)),
            ("comm_world", constant(&mpi::RSMPI_COMM_WORLD)),
            ("comm_self", constant(&mpi::RSMPI_COMM_SELF)),
            ("comm_null", constant(&mpi::RSMPI_COMM_NULL)),
            ("request_null", constant(&mpi::RSMPI_REQUEST_NULL)),
            ("info_null", constant(&mpi::RSMPI_INFO_NULL)),
            ("errors_return", constant(&mpi::RSMPI_ERRORS_RETURN)),
        ];
        (numbers, constants)
    };
    let numbers = numbers.map(|(name, value)| format!("{name}: {value},")).concat();
    let constants = constants.map(|(name, value)| format!("{name}: {value},")).concat();
    let source = format!(
        "({:?}, Abi {{ handle_size: {handle_size}, status_size: {}, status_source: {}, status_error: {},
            status_payload: StatusPayload::Private, {numbers} {constants} {} }})",
        library_version(),
        size_of::<mpi::MPI_Status>(),
        offset_of!(mpi::MPI_Status, MPI_SOURCE),
        offset_of!(mpi::MPI_Status, MPI_ERROR),
        remaining_facts(out),
    );
    std::fs::write(out.join("site_abi.rs"), source).expect("the build folder is writable");
}

/// A handle that is an address differs from run to run, so it is kept as its symbol's name.
fn constant<T>(handle: &T) -> String {
    let (mut word, mut place) = (0usize, MaybeUninit::<libc::Dl_info>::zeroed());
    // SAFETY: a handle is no wider than a word, and `dladdr` takes any address.
    let symbol = unsafe {
        (&raw mut word).cast::<T>().copy_from(handle, 1);
        libc::dladdr(word as *const c_void, place.as_mut_ptr());
        let name = place.assume_init().dli_sname;
        (!name.is_null()).then(|| CStr::from_ptr(name))
    };
    symbol.map_or(format!("Constant::Value({word:#x})"), |name| format!("Constant::Symbol(c{name:?})"))
}

fn library_version() -> String {
    // SAFETY: the call is allowed before `MPI_Init`, and the buffer has the size that it needs.
    unsafe {
        let (mut text, mut length) = (vec![0; mpi::RSMPI_MAX_LIBRARY_VERSION_STRING as usize + 1], 0);
        mpi::MPI_Get_library_version(text.as_mut_ptr(), &mut length);
        CStr::from_ptr(text.as_ptr()).to_string_lossy().into()
    }
}

/// `mpi-sys` leaves out a few macros, such as `MPI_IN_PLACE`, so a C program prints those.
fn remaining_facts(out: &Path) -> String {
    let (compiler, program) = (std::env::var_os("MPICC").unwrap_or("mpicc".into()), out.join("site_facts"));
    let built = Command::new(&compiler).args(["wrappers/site_facts.c", "-ldl", "-o"]).arg(&program).status();
    assert!(
        built.is_ok_and(|status| status.success()),
        "{compiler:?} cannot build an MPI program: set MPICC"
    );
    let printed = Command::new(program).output().expect("the program was just built");
    assert!(printed.status.success(), "{}", String::from_utf8_lossy(&printed.stderr));
    String::from_utf8_lossy(&printed.stdout).into()
}
