//! What happens at a signal.

use core::sync::atomic::{AtomicU64, Ordering::Relaxed, Ordering::SeqCst};

use libc::{c_int, siginfo_t, ucontext_t};

use super::sampled::{PERIOD, Sampled};
use super::timer::{self, SIGNAL_BIT};
use super::walk::{Extent, Stack};
use super::{action, threads, tree};
use crate::counters::stacks::{MAIN_THREAD, OTHER_THREADS};
use crate::counters::{Nanos, Obstacle, SampledThreadRecord, SamplingRecord};
use crate::preload::ground::cpu::Interrupted;
use crate::preload::ground::guard::guarded_in_handler;
use crate::preload::ground::signal::{handled_by, mask_in, queue_again};
use crate::preload::ground::{ARENA, Guard, Inside, Link, Thread, clock, state};
use crate::preload::recorder;

/// The main thread's wait for a core is read again when it has run this much longer, or an eighth.
const LEAST_BETWEEN_READINGS: u64 = 100_000_000;

pub(super) static SAMPLING: Link<SamplingRecord> = Link::new();
/// The main thread's wait for a core before the run, plus one. 0 if the kernel does not tell.
pub(super) static EARLIER_CORE_WAIT: AtomicU64 = AtomicU64::new(0);

pub(super) fn our_action() -> libc::sigaction {
    handled_by(on_signal as *const () as usize)
}

extern "C" fn on_signal(_: c_int, info: &siginfo_t, context: &mut ucontext_t) {
    if let Some(own) = Sampled::current() {
        own.stack().run(&mut || {
            if timer::is_ours(info) { _ = tick(own, context) } else { pass_on(own, info, context) }
        });
    }
}

fn tick(own: &Sampled, context: &ucontext_t) -> Option<()> {
    let (start, record) = (clock::now(), own.record.get().filter(|_| own.timer.is_running())?);
    let (weight, inside) = (own.take_owed(), Thread::current().busy_with());
    record.alive_at.set(start.0);
    match inside {
        _ if ARENA.header().paused_since.get() != 0 => record.in_pauses.add(weight.0),
        _ if is_counted(inside) => record.in_calls.add(weight.0),
        _ => {
            let extent = if inside == Inside::Profiler { Extent::Nothing } else { Extent::Whole };
            add_stack(own, record, context, extent, weight);
            record.samples.add(1);
        }
    }
    let read_at = SAMPLING.get()?.core_wait_read_at.get();
    if record.is_main.get() != 0 && record.running.get() > read_at + LEAST_BETWEEN_READINGS.max(read_at / 8) {
        // A rank that is killed cannot do these at its end.
        guarded_in_handler(|_| clock::calibrate(ARENA.header()));
        read_core_wait(own);
    }
    record.signals.add(1);
    record.handling.add(clock::now().since(start).0);
    Some(())
}

/// Whether the time of a thread that is there is a call's, and so no part of the computation.
fn is_counted(inside: Inside) -> bool {
    match inside {
        Inside::Program | Inside::Profiler => false,
        Inside::Mpi => recorder::mode().records_communication(),
        Inside::FileCall | Inside::CollectiveIo | Inside::IndependentIo => true,
    }
}

fn add_stack(
    own: &Sampled,
    record: &SampledThreadRecord,
    context: &ucontext_t,
    extent: Extent,
    weight: Nanos,
) {
    guarded_in_handler(|guard| {
        // SAFETY: this is the thread's own handler, and the kernel has filled the context in.
        let ((latest, walker), interrupted) = unsafe {
            let read = |address| Some((address as *const usize).read());
            (&mut *own.room.get(), Interrupted::read(core::ptr::from_ref(context) as usize, read)?)
        };
        let stack = walker.walk(guard, interrupted, extent);
        let root = if record.is_main.get() != 0 { MAIN_THREAD } else { OTHER_THREADS };
        let node = tree::add(guard, root, &stack, weight, latest);
        if stack.places != Stack::PROFILER.places {
            record.last_stack.set(node.into());
            record.last_stack_at.set(clock::now().0);
        }
        Some(())
    });
}

pub(super) fn read_core_wait(main: &Sampled) -> Option<()> {
    let sampling = SAMPLING.get()?;
    sampling.core_wait_read_at.set(main.record.get()?.running.get());
    let earlier = EARLIER_CORE_WAIT.load(Relaxed).checked_sub(1)?;
    sampling.core_wait.set(main.thread()?.core_wait()?.0.saturating_sub(earlier) + 1);
    Some(())
}

/// For the handler of a signal that ends the process: notes where the thread was.
pub fn note_last_place(context: &ucontext_t) {
    if let Some(own) = Sampled::current().filter(|own| own.timer.is_running() && state::is_own_process())
        && let Some(record) = own.record.get()
        && Thread::current().busy_with() == Inside::Program
    {
        own.stack().run(&mut || add_stack(own, record, context, Extent::BeneathHandlers, Nanos(0)));
    }
}

/// A signal that is not ours is ignored, as by default. But if the program has blocked it, it is to
/// stay pending. Each thread that it reaches then blocks it for real, and sends it on.
fn pass_on(own: &Sampled, info: &siginfo_t, context: &mut ucontext_t) {
    if own.blocks_signal.load(SeqCst) && state::is_own_process() && own.is_kept_open.swap(false, SeqCst) {
        guarded_in_handler(|guard| stop_timers(guard, Some(Obstacle::SignalInUse)));
        *mask_in(&mut context.uc_sigmask) |= SIGNAL_BIT;
        queue_again(info, info.si_code == libc::SI_TKILL);
    }
}

/// With an obstacle, they are not started again.
pub(super) fn stop_timers(guard: &Guard, obstacle: Option<Obstacle>) {
    obstacle.into_iter().for_each(note_obstacle);
    threads::with_list_locked(guard, || {
        if PERIOD.swap(0, SeqCst) != 0 {
            threads::all().for_each(|sampled| sampled.timer.stop());
            action::discard_pending();
        }
    });
}

pub(super) fn note_obstacle(obstacle: Obstacle) {
    if let Some(sampling) = SAMPLING.get() {
        sampling.obstacle.set(obstacle as u64 + 1);
    }
}
