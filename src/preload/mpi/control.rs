//! What the program tells the profiler: pauses, and named regions.

use std::sync::Mutex;

use crate::live::layout::Class;
use crate::preload::call::{Call, Text, Word};
use crate::preload::files::stdio;
use crate::preload::memory::lock;
use crate::preload::recorder::{self, Recorder};
use crate::preload::thread::{Context, Inside, Thread, guarded};
use crate::preload::{arena, clock, run};

/// Level 0 pauses and 1 resumes (MPI 4.1, section 15.2.4). The others belong to other tools.
pub fn pause_or_resume<const N: usize>(call: Call<N>, level: i32) -> Word {
    if !Thread::current().is_in_program() {
        return call.forward();
    }
    if let 0 | 1 = level {
        stdio::catch_up_on_all(call.caller);
        guarded(|| set_paused(level == 0));
    }
    call.forward()
}

pub fn set_paused(is_paused: bool) {
    static CHANGING: Mutex<()> = Mutex::new(());
    let (_changing, header, now) = (lock(&CHANGING), arena::header(), clock::now());
    match (is_paused, header.paused_since.get()) {
        (true, 0) => header.paused_since.set(now.0),
        (false, since @ 1..) => {
            header.paused.add(now.0.saturating_sub(since));
            header.paused_since.set(0);
        }
        _ => {}
    }
    recorder::mute(Class::Io, is_paused);
    recorder::mute(Class::Communication, is_paused || !run::settings().mode.records_communication());
}

/// `MPI_Info_set` carries a name in every language, and does no harm where there is no profiler.
pub fn mark_region<const N: usize>(call: Call<N>, key: Text, name: Text) -> Word {
    let thread = Thread::current();
    let mark = match key.c_str().to_bytes() {
        b"mpiprof_begin" if thread.is_in_program() => Recorder::enter_region,
        b"mpiprof_end" if thread.is_in_program() => Recorder::leave_region,
        _ => return call.forward(),
    };
    Recorder::of(thread, false).inspect(|recorder| _ = guarded(|| mark(recorder, name.c_str().to_bytes())));
    // Another tool may pass the call on under its other name.
    thread.within(Context::new(Inside::Mpi, call.caller.stack), || call.forward())
}
