//! The process that a rank starts to make the report. [`stream`] describes what is said.

use std::error::Error;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use rustix::process::{Resource, Rlimit, Signal, set_parent_process_death_signal, setrlimit};

use super::outcome::{AlreadyTold, Outcome, complain};
use super::recover::unattended;
use super::rescue_folder::{Listing, publish_in_place, remove_all};
use crate::counters::VERSION;
use crate::counters::places::RUNNING;
use crate::counters::{Description, Task, stream};
use crate::live::{Assembled, Assembly, Counters, Job, Observation, Symbols, leftovers, read_frame};
use crate::publish::{Destination, in_turn, path_of};
use crate::trace::Trace;

/// Ranks that use sessions may start at any time. Those that have not by then are taken to be unprofiled.
const WAIT_FOR_SESSIONS: Duration = Duration::from_secs(10);

pub fn run(arguments: &[OsString]) -> Outcome {
    let [version, task] = arguments else {
        return Err(format!("{} is not for users", stream::SWITCH).into());
    };
    let mut socket = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let task = Task::ALL.into_iter().find(|it| task == it.name() && *version == *VERSION.to_string());
    socket.write_all(&[if task.is_some() { stream::READY } else { !stream::READY }])?;
    let task = task.ok_or(AlreadyTold)?;
    // `recover` is to find no rival after a kill, and the job's folder is to get no core dump of ours.
    set_parent_process_death_signal(Some(Signal::KILL))?;
    setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;

    let mut input = BufReader::with_capacity(1 << 16, &socket);
    let description: Description = postcard::from_bytes(&read_frame(&mut input)?.unwrap_or_default().1)?;
    let (symbols, destination) = (Symbols::from_files(Some(description.pid)), Destination::of(&description));
    let assembly = assemble(&mut input, &symbols)?;
    let answer = match task {
        Task::Merge => {
            let part = postcard::to_stdvec(&assembly.into_part())?;
            socket.write_all(&stream::prefix(part.len()))?;
            return Ok(socket.write_all(&part)?);
        }
        Task::Publish => {
            let folder = path_of(&description.rescue_folder());
            let Assembled { profile, trace } = assembly.into_traced_job(&folder)?;
            let spools = trace.iter().flat_map(Trace::spools).cloned().collect::<Vec<_>>();
            destination.clone().with_trace(trace).publish(&profile).then_some(()).ok_or(AlreadyTold)?;
            remove_all(spools);
            stream::DONE
        }
        Task::CheckDestination => destination.check().map(|()| stream::DONE)?,
        Task::CollectDead => {
            unattended::collect_dead(&path_of(description.settings.scratch_folder()));
            stream::DONE
        }
        _ => publish_rescued(&description, task, &symbols)?,
    };
    socket.write_all(&[answer])?;
    // The job's own fate is settled, whatever becomes of this.
    if task == Task::Publish && description.settings.log_dir.is_some() {
        unattended::file_dead_jobs(&description.settings);
    }
    Ok(())
}

fn assemble<'a>(input: &mut impl Read, symbols: &'a Symbols) -> Result<Assembly<'a>, Box<dyn Error>> {
    let mut assembly = Assembly::new(symbols);
    while let Some((is_counters, bytes)) = read_frame(input)? {
        if !is_counters {
            assembly.add_part(postcard::from_bytes(&bytes)?);
        } else if let Err(damage) =
            Counters::parse(bytes).and_then(|it| assembly.add_rank(&it, Observation::default()))
        {
            complain(&format!("skipping a rank's counters: {damage}"));
        }
    }
    Ok(assembly)
}

/// Several ranks may each take themselves for the last, so their reporters take turns.
fn publish_rescued(own: &Description, task: Task, symbols: &Symbols) -> Result<u8, Box<dyn Error>> {
    let folder = path_of(&own.rescue_folder());
    let is_own = |job: &Job| {
        job.ranks.iter().any(|it| (it.description.rank, it.description.started) == (own.rank, own.started))
    };
    let read = || {
        let listing = Listing::of(&folder);
        let (own, others): (Vec<_>, Vec<_>) =
            Job::all_among(listing.read(|_, _| {})).into_iter().partition(is_own);
        own.into_iter().next().map(|job| (listing, job, others.is_empty()))
    };
    // Otherwise another reporter has cleared the folder.
    let Some((listing, job, _)) = read() else { return Ok(stream::DONE) };
    match task {
        _ if job.has_every_rank() || task == Task::Clear => {}
        Task::PublishSessions if !is_last_for_good(own, &listing) => return Ok(stream::DONE),
        _ => _ = Listing::when_quiet(&folder),
    }
    let answer = in_turn(&folder, || {
        let Some((listing, job, is_alone)) = read() else { return Ok(stream::DONE) };
        if !listing.is_reported() {
            let mut assembled = job.with_trace(symbols, &folder)?;
            assembled.profile.run.partly_profiled = !job.has_every_rank() && task != Task::PublishRescued;
            publish_in_place(&job, assembled, &Destination::of(job.description()), |_| {})
                .ok_or(AlreadyTold)?;
        }
        let is_final = job.has_every_rank() || matches!(task, Task::Clear | Task::PublishSessions);
        if is_final && is_alone {
            listing.clear()
        } else {
            listing.mark_reported()
        }
        Ok(if !is_final && task == Task::PublishPartial { stream::PARTIAL } else { stream::DONE })
    });
    let _ = fs::remove_dir(&folder);
    answer
}

/// False if a further rank shows up, which will have the report written in its turn.
fn is_last_for_good(own: &Description, listing: &Listing) -> bool {
    let (folder, scratch) = (path_of(&own.rescue_folder()), path_of(own.settings.scratch_folder()));
    let (announced, start) = (leftovers::files_ending(&[RUNNING], &folder), Instant::now());
    let is_running = |file: &std::path::PathBuf| {
        leftovers::job_named_in(file) == Some(&own.job) && leftovers::is_in_use(file)
    };
    while start.elapsed() < WAIT_FOR_SESSIONS {
        let has_news = Listing::when_quiet(&folder) != *listing
            || leftovers::files_ending(&[RUNNING], &folder) != announced;
        if has_news || leftovers::files_in(&scratch).iter().any(is_running) {
            return false;
        }
    }
    true
}
