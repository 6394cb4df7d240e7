//! Publishes a job's report, in place of an earlier one of the same job.

use super::node::is_from_here;
use super::{Progress, name_of};
use crate::analysis::RankSet;
use crate::cli::leftover_places::Places;
use crate::cli::{complain, progress::while_doing};
use crate::live::Job;
use crate::profile::{Nanos, Profile, Rank};
use crate::publish::again::Earlier;
use crate::publish::shown;

/// What a job's saved report holds.
pub struct Covered {
    pub missing: RankSet,
    pub is_complete: bool,
}

/// `None` unless the report was saved.
pub fn publish(job: &Job, places: &Places, progress: &mut Progress) -> Option<Covered> {
    let mut destination = job.description().destination.clone();
    if !is_from_here(job, places) {
        destination = destination.moved_to(&places.here);
    }
    let assembled = while_doing("merging the ranks", || job.profile(&job.addresses().resolve(), Nanos(0)))
        .map_err(|cause| {
            progress.failed = true;
            complain(&format!("cannot recover {}: {cause}", name_of(job)));
        });
    let assembled = assembled.ok()?;
    let mut earlier = destination.profiles_named_as(&assembled.run);
    earlier.retain(|earlier| is_same_job(&earlier.profile, &assembled, job));
    let fuller = earlier.iter().map(|earlier| &earlier.profile).find(|it| is_fuller(it, &assembled)).cloned();
    complain(&match &fuller {
        Some(_) => format!("{} already has a fuller report than its leftovers give", name_of(job)),
        None => format!("recovering {}", name_of(job)),
    });
    // It is written again, since a kill may have come between the profile and the report.
    let profile = fuller.unwrap_or(assembled);
    earlier.retain(|earlier| includes(&profile, &earlier.profile));
    if !destination.publish_again(&profile, &earlier) {
        progress.failed = true;
        return None;
    }
    progress.reported = true;
    if destination.is_silent() {
        let is_it = |logged: &Earlier| logged.profile.run == profile.run;
        let logged = destination.profiles_named_as(&profile.run).into_iter().find(is_it);
        logged.inspect(|logged| complain(&format!("the profile is in {}", shown(&logged.path))));
    }
    let missing =
        profile.ranks.iter().map(|rank| rank.rank).collect::<RankSet>().complement(profile.run.size);
    Some(Covered { missing, is_complete: profile.run.complete })
}

/// A start, or a rank's times to the nanosecond, tell a job from another of its name.
fn is_same_job(saved: &Profile, assembled: &Profile, job: &Job) -> bool {
    let tallies = |rank: &Rank| rank.functions.iter().map(|&(_, tally)| tally).collect::<Vec<_>>();
    let is_saved = |rank: &Rank| {
        let namesake = saved.ranks.binary_search_by_key(&rank.rank, |saved| saved.rank);
        !rank.functions.is_empty() && namesake.is_ok_and(|at| tallies(&saved.ranks[at]) == tallies(rank))
    };
    job.ranks.iter().any(|rank| rank.description.run.started == saved.run.started)
        || assembled.ranks.iter().any(is_saved)
}

fn includes(profile: &Profile, other: &Profile) -> bool {
    other.ranks.iter().all(|rank| profile.ranks.binary_search_by_key(&rank.rank, |own| own.rank).is_ok())
}

fn is_fuller(saved: &Profile, assembled: &Profile) -> bool {
    saved.run.complete || (saved.ranks.len() > assembled.ranks.len() && includes(saved, assembled))
}
