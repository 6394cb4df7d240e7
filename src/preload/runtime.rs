//! What Rust's standard library would supply. Without it, this library needs only libc.

use core::panic::PanicInfo;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::ground::arena::ARENA;
use super::ground::guard;
use super::ground::heap::Heap;
use super::ground::memory::OUT_OF_MEMORY;
use super::ground::text::Buffer;
use super::lifecycle::say;

#[link(name = "c")]
unsafe extern "C" {}

#[global_allocator]
static HEAP: Heap = Heap::new();

// The precompiled `alloc` crate names these two, though no panic ever unwinds.
core::arch::global_asm!(
    ".globl rust_eh_personality, _Unwind_Resume",
    ".hidden rust_eh_personality, _Unwind_Resume",
    "rust_eh_personality: _Unwind_Resume: .long 0",
);

/// A panic ends the guarded work, marks the profile incomplete, and costs one warning.
#[panic_handler]
fn on_panic(panic: &PanicInfo) -> ! {
    static HAS_WARNED: AtomicBool = AtomicBool::new(false);
    if let Some(header) = ARENA.header_if_any() {
        header.faulty.set(1);
    }
    if !HAS_WARNED.swap(true, Relaxed) {
        warn_of(panic);
    }
    // SAFETY: guarded work holds only memory, locks and descriptors, and is written to be abandoned.
    unsafe {
        guard::abandon_work();
        libc::abort()
    }
}

fn warn_of(panic: &PanicInfo) {
    const CONSEQUENCE: &str = "leaves the profile incomplete; the job goes on";
    let cause = Buffer::<128>::of(format_args!("{}", panic.message()));
    let cause = cause.as_c_str().to_str().unwrap_or_default();
    match panic.location().filter(|_| cause != OUT_OF_MEMORY && !cause.starts_with("memory allocation")) {
        Some(place) => say(format_args!("a bug in mpiprof ({cause}, at {place}) {CONSEQUENCE}")),
        None => say(format_args!("a rank is out of memory, which {CONSEQUENCE}")),
    }
}
