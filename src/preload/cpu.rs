//! All that depends on the processor: x86-64, with the System V calling convention.

use std::arch::x86_64::{__cpuid, _rdtsc};
use std::arch::{asm, global_asm, naked_asm};

use super::loader::Slot;
use super::thread::Thread;

#[cfg(not(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu")))]
compile_error!("the preloaded library needs x86-64 Linux with glibc");

/// The DWARF numbers of the stack pointer, the frame pointer and the return address.
pub const STACK_REGISTER: gimli::Register = gimli::X86_64::RSP;
pub const FRAME_REGISTER: gimli::Register = gimli::X86_64::RBP;
pub const RETURN_REGISTER: gimli::Register = gimli::X86_64::RA;
/// The relocations that store a symbol's address in data.
pub const ADDRESS_RELOCATIONS: [u32; 2] = [object::elf::R_X86_64_64.0, object::elf::R_X86_64_GLOB_DAT.0];

/// A word that a shim hands to its handler in a vector register. No intercepted function takes a
/// float there, so the program's own arguments stay where they are, however many.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Carried(f64);

impl Carried {
    #[inline(always)]
    pub fn word(self) -> usize {
        self.0.to_bits() as usize
    }
}

/// Defines an exported function. It leaves no frame of its own: it jumps to its handler, or to the
/// next definition of its name, which `r11` holds.
macro_rules! shim {
    (attached $name:ident, $slot:ident, $handler:ident) => {
        shim!(@gated $name, $slot, $handler, "movq xmm0, rsp; movq xmm1, rbp; movq xmm2, r11; jmp {handler}");
    };
    (variadic $name:ident, $slot:ident, $handler:ident) => {
        shim!(@gated $name, $slot, $handler, "jmp {handler}");
    };
    (before $name:ident, $slot:ident, $handler:ident) => {
        shim!(@gated $name, $slot, $handler,
            "push r11; .cfi_adjust_cfa_offset 8; call {handler}; pop r11; .cfi_adjust_cfa_offset -8; jmp r11");
    };
    (always $name:ident, $slot:ident, $handler:ident) => {
        shim!(@define $name, $slot, ["movq xmm0, rsp; movq xmm1, rbp; movq xmm2, r11; jmp {handler}"],
            handler = sym $handler);
    };
    (@gated $name:ident, $slot:ident, $handler:ident, $enter:literal) => {
        shim!(@define $name, $slot, ["cmp byte ptr [rip + {attached}], 0", "je 4f", $enter, "4: jmp r11"],
            handler = sym $handler, attached = sym $crate::preload::run::ATTACHED);
    };
    (@define $name:ident, $slot:ident, [$($body:literal),*], $($operands:tt)*) => {
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                ".cfi_startproc",
                "mov r11, [rip + {slot}]",
                "test r11, r11",
                "jz 3f",
                "2:",
                $($body,)*
                "3: lea r11, [rip + {slot}]",
                "call {resolve}",
                "jmp 2b",
                ".cfi_endproc",
                slot = sym $slot,
                resolve = sym $crate::preload::cpu::resolve_keeping_arguments,
                $($operands)*
            )
        }
    };
}

/// Turns the [`Slot`] in `r11` into its target, and leaves every argument register as it was.
#[unsafe(naked)]
pub unsafe extern "C" fn resolve_keeping_arguments() {
    extern "C" fn resolve(slot: &Slot) -> usize {
        slot.resolve()
    }
    naked_asm!(
        "push rdi; push rsi; push rdx; push rcx; push r8; push r9; push rax",
        "sub rsp, 136",
        ".irp n,0,1,2,3,4,5,6,7", r"movups [rsp + 16 * \n], xmm\n", ".endr",
        "mov rdi, r11",
        "call {resolve}",
        "mov r11, rax",
        ".irp n,0,1,2,3,4,5,6,7", r"movups xmm\n, [rsp + 16 * \n]", ".endr",
        "add rsp, 136",
        "pop rax; pop r9; pop r8; pop rcx; pop rdx; pop rsi; pop rdi",
        "ret",
        resolve = sym resolve,
    )
}

// Rust's own thread-locals in a shared library call `__tls_get_addr`, which is slower and may
// allocate. A preloaded library may use the static block instead.
global_asm!(
    ".pushsection .tbss, \"awT\", @nobits",
    ".balign 32",
    ".globl mpiprof_thread",
    ".hidden mpiprof_thread",
    ".type mpiprof_thread, @tls_object",
    "mpiprof_thread: .zero {size}",
    ".popsection",
    size = const size_of::<Thread>(),
);

/// This thread's own, zeroed at first.
#[inline(always)]
pub fn thread_local() -> *const Thread {
    let address;
    // SAFETY: this is the initial-exec sequence of the ELF TLS ABI, and reads only constants.
    unsafe {
        asm!("mov {0}, fs:0", "add {0}, [rip + mpiprof_thread@GOTTPOFF]", out(reg) address,
            options(pure, nomem, nostack));
    }
    address
}

#[inline(always)]
pub fn cycle_counter() -> u64 {
    // SAFETY: every x86-64 processor has the instruction.
    unsafe { _rdtsc() }
}

/// Gives the negated error if it fails, and leaves `errno` alone. It adds no frame: after a system
/// call, the return from each is mispredicted.
///
/// # Safety
/// `words` must be fit for the call.
#[inline(always)]
pub unsafe fn system_call(number: i64, words: [usize; 5]) -> i64 {
    let result;
    // SAFETY: the caller vouches for the words, and the kernel changes only the registers named.
    unsafe {
        asm!("syscall", inlateout("rax") number => result, in("rdi") words[0], in("rsi") words[1],
            in("rdx") words[2], in("r10") words[3], in("r8") words[4], lateout("rcx") _, lateout("r11") _,
            options(nostack));
    }
    result
}

/// Whether the counter runs at one rate in every power state.
pub fn counter_is_invariant() -> bool {
    const POWER_MANAGEMENT: u32 = 0x8000_0007;
    __cpuid(0x8000_0000).eax >= POWER_MANAGEMENT && __cpuid(POWER_MANAGEMENT).edx & (1 << 8) != 0
}

/// The stack pointer that a `longjmp` to `target` will restore. glibc keeps it scrambled.
///
/// # Safety
/// `target` must point to a `jmp_buf`.
pub unsafe fn stack_after_jump(target: *const usize) -> usize {
    const STACK_POINTER: usize = 6;
    let guard: usize;
    // SAFETY: the pointer guard has this place in glibc's thread control block, and the caller
    // vouches for `target`.
    unsafe {
        asm!("mov {}, fs:0x30", out(reg) guard, options(pure, nomem, nostack));
        target.add(STACK_POINTER).read().rotate_right(17) ^ guard
    }
}

/// While this lives, floating point has its default modes. The program may have turned traps on or
/// changed the rounding, and must not see the flags that we raise.
pub struct DefaultFloats(u32);

impl DefaultFloats {
    pub fn begin() -> Self {
        const ALL_MASKED_TO_NEAREST: u32 = 0x1f80;
        let mut earlier = 0;
        // SAFETY: both operands are valid words, and the new modes are those that Rust assumes.
        unsafe {
            asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut earlier, in(reg) &ALL_MASKED_TO_NEAREST,
                options(nostack));
        }
        Self(earlier)
    }
}

impl Drop for DefaultFloats {
    fn drop(&mut self) {
        // SAFETY: this puts back what the program had, as we return to it.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &self.0, options(nostack)) };
    }
}
