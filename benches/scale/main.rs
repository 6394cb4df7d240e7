//! The end of a large job, and each subcommand on its profile.
//!
//! `cargo bench --bench scale [-- [recover] RANKS...]`. The ranks' counters are synthetic, but they go up the
//! real tree, through the real reporters. Only MPI is left out. In a job the reporters of one level
//! run at once; here they run one after another, and the slowest of each level counts.

mod counters;
#[path = "../../tests/common/synthetic.rs"]
#[expect(dead_code, reason = "the bench needs only single ranks")]
mod synthetic;
#[path = "../timing/mod.rs"]
mod timing;

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;

use mpiprof::counters::VERSION;
use mpiprof::counters::places::{COLLECTED, RESCUE_FOLDER_PREFIX};
use mpiprof::counters::stream::{self, Task, children_of};
use timing::{Usage, show, timed, usage_in};

const PROFILE: &str = "mpiprof_stats.json";
/// Of a run on few ranks.
const SMALL_PROFILE: &str = "mpiprof_stats.1.json";
const SUBCOMMANDS: [&[&str]; 9] = [
    &["report", PROFILE],
    &["csv", "functions", PROFILE],
    &["csv", "files", PROFILE],
    &["totals", PROFILE],
    &["place", PROFILE],
    &["html", PROFILE],
    &["diff", PROFILE, PROFILE],
    &["stacks", PROFILE],
    &["scaling", PROFILE, SMALL_PROFILE],
];

fn main() {
    let only_recovers = std::env::args().any(|word| word == "recover");
    let words = std::env::args().skip(1).filter(|word| word != "--bench" && word != "recover");
    let sizes: Vec<u32> = words.map(|word| word.parse().expect("a number of ranks")).collect();
    for size in if sizes.is_empty() { vec![10_000, 100_000] } else { sizes } {
        println!("{size} ranks");
        if !only_recovers {
            finished_job(size);
        }
        show("mpiprof recover", recovery(size));
    }
}

fn finished_job(size: u32) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    Job { size: 100, folder: folder.path(), slowest: BTreeMap::new() }.sent_by(0, 0);
    let mut job = Job { size, folder: folder.path(), slowest: BTreeMap::new() };
    job.sent_by(0, 0);
    let mut whole = [0.0; 2];
    for (depth, usage) in job.slowest.iter().rev() {
        show(&format!("the slowest reporter at depth {depth}"), *usage);
        whole = [whole[0] + usage[0], usage[1].max(whole[1])];
    }
    show("the end of the job", whole);
    for arguments in SUBCOMMANDS {
        let name = arguments.iter().filter(|word| !word.ends_with(".json")).copied().collect::<Vec<_>>();
        let status = timed(arguments, folder.path()).status().expect("GNU time is installed");
        assert!(status.success(), "{name:?} failed");
        show(&format!("mpiprof {}", name.join(" ")), usage_in(folder.path()));
    }
}

/// Of a job whose nodes have all left their counters in its folder.
fn recovery(size: u32) -> Usage {
    const RANKS_A_NODE: usize = 128;
    let folder = tempfile::tempdir().expect("a temporary folder");
    let left = folder.path().join(format!("{RESCUE_FOLDER_PREFIX}job"));
    std::fs::create_dir(&left).expect("the folder is ours");
    for (node, ranks) in Vec::from_iter(0..size).chunks(RANKS_A_NODE).enumerate() {
        let all: Vec<_> =
            ranks.iter().flat_map(|&rank| counters::of_rank(rank, size, folder.path()).1).collect();
        std::fs::write(left.join(format!("node{node}{COLLECTED}")), all).expect("the disk has room");
    }
    let status = timed(&["recover"], folder.path()).status().expect("GNU time is installed");
    assert!(status.success() && folder.path().join(PROFILE).exists(), "recover failed");
    usage_in(folder.path())
}

struct Job<'a> {
    size: u32,
    folder: &'a Path,
    /// By depth in the tree.
    slowest: BTreeMap<u32, Usage>,
}

impl Job<'_> {
    fn sent_by(&mut self, rank: u32, depth: u32) -> Vec<u8> {
        let (description, own) = counters::of_rank(rank, self.size, self.folder);
        let children: Vec<_> =
            children_of(rank, self.size).map(|child| self.sent_by(child, depth + 1)).collect();
        if children.is_empty() && rank > 0 {
            return own;
        }
        let task = if rank == 0 { Task::Publish } else { Task::Merge };
        let (mut socket, theirs) = UnixStream::pair().expect("a pair of sockets");
        let mut reporter = timed(&[stream::SWITCH, &VERSION.to_string(), task.name()], self.folder)
            .stdin(OwnedFd::from(theirs))
            .spawn()
            .expect("GNU time is installed");
        let first = [stream::prefix(description.len()).to_vec(), description, own];
        for bytes in first.into_iter().chain(children).chain([stream::END.to_vec()]) {
            socket.write_all(&bytes).expect("the reporter reads it all");
        }
        let mut answer = Vec::new();
        socket.read_to_end(&mut answer).expect("the reporter answers");
        assert!(reporter.wait().is_ok_and(|status| status.success()) && answer.remove(0) == stream::READY);
        let (slowest, usage) = (self.slowest.entry(depth).or_default(), usage_in(self.folder));
        *slowest = [0, 1].map(|figure| usage[figure].max(slowest[figure]));
        answer
    }
}
