//! The start and the end of MPI, in the world model and with sessions.
//!
//! Nothing is sent at the start. If only some ranks are profiled, a collective of ours there would
//! be matched with the program's own first one.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, Once};

use super::rescue::Rescue;
use super::{ATTACHED, PROCESS, SETTINGS, gather, job, say, signals};
use crate::live::layout::Kind;
use crate::live::{Closing, Description, Fate, leftovers};
use crate::machine::{self, Fabric, Sockets, Usage};
use crate::preload::call::{Call, Word};
use crate::preload::clock::{self, Reading, Ticks};
use crate::preload::cpu::DefaultFloats;
use crate::preload::files::descriptors::{self, Owner};
use crate::preload::files::{Fd, stdio};
use crate::preload::memory::lock;
use crate::preload::mpi::arguments::{Handle, Handles};
use crate::preload::mpi::binding::{self, Library, abi};
use crate::preload::mpi::{collectives, communicators, control, library, orphans, requests};
use crate::preload::recorder::Recorder;
use crate::preload::thread::{Context, Inside, Thread, guarded};
use crate::preload::{arena, loader};
use crate::profile::{Run, WorldRank, text_of};
use crate::publish::Destination;
use crate::settings::Settings;

/// From the start of the wall time to the report.
static RUNNING: Mutex<Option<Running>> = Mutex::new(None);
/// Whether `MPI_Finalize` will bring the report.
static HAS_WORLD: AtomicBool = AtomicBool::new(false);

struct Running {
    description: Description,
    usage: Usage,
    fabric: Fabric,
    sockets: Sockets,
    sessions: usize,
}

/// `MPI_Init` and `MPI_Init_thread`.
pub fn init<const N: usize>(call: Call<N>) -> Word {
    start_mpi(call, || {
        let (world, own) = (Handle(abi().comm_world), Handle(abi().comm_self));
        library::at_finalize(after_the_programs_callbacks)?;
        HAS_WORLD.store(true, Ordering::Release);
        requests::HAS_THREADS.fetch_or(library::is_thread_multiple(), Ordering::Relaxed);
        [world, own].into_iter().for_each(communicators::accept);
        Some((library::peer_group(world)?, library::was_spawned()))
    })
}

pub fn session_init<const N: usize>(call: Call<N>, session: Handles) -> Word {
    start_mpi(call, || {
        // Each session has a thread level of its own.
        requests::HAS_THREADS.store(true, Ordering::Relaxed);
        Some((library::world_group_of(session.get(0))?, false))
    })
}

/// Once MPI is up, `prepare` gives the group of all the job's ranks, and whether it was spawned.
fn start_mpi<const N: usize>(call: Call<N>, prepare: impl FnOnce() -> Option<(Handle, bool)>) -> Word {
    let thread = Thread::current();
    let Some(mpi) = thread.is_in_program().then(|| guarded(bind)).flatten().flatten() else {
        return call.forward();
    };
    let earlier_sockets = guarded(machine::open_sockets).unwrap_or_default();
    let start = clock::now();
    let result = thread.within(Context::PROFILER, || call.forward());
    let elapsed = clock::now().since(start);
    if result as i32 != 0 {
        return result;
    }
    guarded(|| {
        let _floats = DefaultFloats::begin();
        let had_world = HAS_WORLD.load(Ordering::Acquire);
        let (world, was_spawned) = prepare()?;
        let is_session = had_world == HAS_WORLD.load(Ordering::Acquire);
        let mut running = lock(&RUNNING);
        // The wall time starts at the first start of MPI, and there is no second run.
        if PROCESS.load(Ordering::Relaxed) == 0 {
            *running = Some(attach(mpi, world, was_spawned, &earlier_sockets)?);
        }
        let running = running.as_mut()?;
        running.sessions += usize::from(is_session);
        if is_session && communicators::world_group().is_some() {
            library::free_group(world);
        } else {
            communicators::set_world_group(Some(world));
        }
        // A session may follow the end of an earlier one.
        [&arena::header().stop, &arena::header().fate].iter().for_each(|word| word.set(0));
        count_init(call, elapsed);
        ATTACHED.store(true, Ordering::Release);
        Some(())
    });
    result
}

fn bind() -> Option<&'static Library> {
    static FIRST_TIME: Once = Once::new();
    let bound = binding::bind();
    FIRST_TIME.call_once(|| {
        std::panic::set_hook(Box::new(warn_of_bug));
        loader::weak::clear_references();
        loader::weak::withdraw_missing_mpi_functions();
        clock::start();
        if let Some(name) = bound.err().filter(|_| machine::is_first_rank()) {
            say(format_args!(
                "this job is not profiled, because its MPI is unknown: {name}. See the site-mpi feature"
            ));
        }
    });
    bound.ok()
}

fn warn_of_bug(panic: &std::panic::PanicHookInfo) {
    static FIRST_TIME: Once = Once::new();
    arena::header_if_any().inspect(|header| header.faulty.set(1));
    FIRST_TIME.call_once(|| {
        let (cause, place) = (panic.payload_as_str().unwrap_or("unknown"), panic.location());
        let (file, line) = place.map_or(("", 0), |place| (place.file(), place.line()));
        say(format_args!(
            "a bug in mpiprof ({cause}, at {file}:{line}) leaves the profile incomplete; the job goes on"
        ));
    });
}

fn attach(mpi: &Library, world: Handle, was_spawned: bool, earlier_sockets: &[i32]) -> Option<Running> {
    let (rank, size) = library::rank_and_size_in(world)?;
    let (settings, complaints) = Settings::from_environment();
    let settings = SETTINGS.get_or_init(|| settings);
    PROCESS.store(std::process::id(), Ordering::Relaxed);
    let destination = Destination::new(settings, &super::first_folder(), was_spawned);
    if rank == 0 {
        complaints.into_iter().chain(destination.check().err()).for_each(|line| say(format_args!("{line}")));
    }
    let description = Description {
        run: Run {
            partly_profiled: false,
            mpiprof_version: env!("CARGO_PKG_VERSION").into(),
            job: job::identity(size),
            command: std::env::args_os().map(|word| text_of(word.as_encoded_bytes())).collect(),
            started: chrono::Local::now().fixed_offset(),
            mpi: mpi.name.clone(),
            size: size as u32,
            mode: settings.mode,
            split_collectives: settings.split_collectives && settings.mode.records_communication(),
            complete: false,
        },
        rank: WorldRank(rank as u32),
        host: machine::host(),
        pid: std::process::id(),
        call_depth: settings.call_depth,
        destination,
    };
    let scratch = settings.scratch.clone().unwrap_or_else(|| leftovers::USUAL_SCRATCH.into());
    let scratch = description.destination.folder().join(scratch);
    leftovers::remove_expired(&scratch);
    let header = Rescue::prepare(&description, &scratch)?;
    arena::store_bytes(Kind::Description, &postcard::to_stdvec(&description).ok()?);

    collectives::SPLITS_WAITING.store(description.run.split_collectives, Ordering::Relaxed);
    control::set_paused(false);
    for &socket in earlier_sockets {
        descriptors::assign(Fd(socket), Owner::ProgramSocket, None);
    }
    signals::install();
    super::flow::watch_for_forks();
    super::fail_if_asked("start");
    let running = Running {
        description,
        fabric: Fabric::now(),
        sockets: Sockets::now(),
        usage: Usage::now(),
        sessions: 0,
    };
    loader::release_code();
    header.clock_cost.set(clock::cost().0);
    clock::calibrate(header);
    let start = Reading::now();
    header.start.set(start.ticks.0);
    header.start_nanos.set(start.nanos);
    Some(running)
}

/// Its time lies outside the wall time, and so outside the timeline.
fn count_init<const N: usize>(call: Call<N>, Ticks(elapsed): Ticks) -> Option<()> {
    let site = Recorder::of(Thread::current(), false)?.site(call.caller, call.function)?;
    site.record.calls.add(1);
    site.record.ticks.add(elapsed);
    site.function.add_latency(elapsed);
    Some(())
}

/// The program's own callbacks on `MPI_COMM_SELF` still belong to the run. Attributes are deleted
/// in reverse order (MPI 4.1, section 11.2.4), so one of ours on each side brackets them. What
/// another tool does before it passes the call on stays outside.
pub fn finalize<const N: usize>(call: Call<N>) -> Word {
    extern "C" fn before_the_programs_callbacks() -> i32 {
        Thread::current().context.set(Context::PROGRAM);
        0
    }
    let thread = Thread::current();
    if !super::is_attached() || !thread.is_in_program() || !HAS_WORLD.load(Ordering::Acquire) {
        return call.forward();
    }
    stdio::catch_up_on_all(call.caller);
    guarded(|| library::at_finalize(before_the_programs_callbacks));
    thread.within(Context::PROFILER, || call.forward())
}

extern "C" fn after_the_programs_callbacks() -> i32 {
    Thread::current().context.set(Context::PROFILER);
    let _floats = DefaultFloats::begin();
    if super::is_own_process() {
        // Each rank takes part in the gather whatever has failed, or the others would wait for ever.
        let description = guarded(|| {
            let running = lock(&RUNNING).take()?;
            guarded(|| stop(&running));
            Some(running.description)
        });
        super::with_room(|| gather::report(description.flatten()));
        ATTACHED.store(false, Ordering::Release);
        guarded(|| communicators::set_world_group(None));
        signals::uninstall();
        guarded(super::rescue::stand_down);
    }
    0
}

/// Ends the wall time.
fn stop(running: &Running) {
    orphans::release_adopted();
    ATTACHED.store(false, Ordering::Release);
    let header = arena::header();
    header.stop.set(clock::now().0);
    clock::calibrate(header);
    let is_mpis =
        |fd| descriptors::get(Fd(fd)).is_none_or(|descriptor| descriptor.owner() != Owner::ProgramSocket);
    let closing = Closing {
        resources: running.usage.since(),
        tcp: running.sockets.sent_since(is_mpis),
        node: running.fabric.node(),
    };
    if let Ok(closing) = postcard::to_stdvec(&closing) {
        arena::store_bytes(Kind::Closing, &closing);
    }
    header.fate.set(Fate::Finalized.to_word());
}

/// Sessions need not be collective over the job, and another may follow. So no gather can be made
/// here: each rank leaves its counters in the job's folder as it exits, and the last one reports.
pub fn session_finalize<const N: usize>(call: Call<N>) -> Word {
    let thread = Thread::current();
    if !thread.is_in_program() {
        return call.forward();
    }
    stdio::catch_up_on_all(call.caller);
    guarded(|| {
        let _floats = DefaultFloats::begin();
        let mut running = lock(&RUNNING);
        let running = running.as_mut()?;
        running.sessions = running.sessions.checked_sub(1)?;
        if !HAS_WORLD.load(Ordering::Acquire) && running.sessions == 0 {
            stop(running);
            communicators::set_world_group(None);
        }
        Some(())
    });
    thread.within(Context::new(Inside::Mpi, call.caller.stack), || call.forward())
}

/// The description of a run whose sessions have all ended, and that has had no report.
pub(super) fn take_finished_sessions() -> Option<Description> {
    let mut running = RUNNING.try_lock().ok()?;
    running
        .take_if(|running| running.sessions == 0 && !HAS_WORLD.load(Ordering::Acquire))
        .map(|it| it.description)
}
