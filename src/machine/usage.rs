//! Processor time, memory, disk traffic and binding of this process.

use std::collections::BTreeSet;

use super::{names_in, read};
use crate::profile::{Bytes, Nanos, Resources};

/// The process's running totals at one moment.
pub struct Usage(Resources);

impl Usage {
    pub fn now() -> Self {
        // SAFETY: `rusage` is plain integers, so zero is a value of it, and it is valid to write to.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_SELF, &mut usage);
            usage
        };
        let nanos =
            |time: libc::timeval| Nanos(time.tv_sec as u64 * 1_000_000_000 + time.tv_usec as u64 * 1000);
        let io = read("/proc/self/io");
        Self(Resources {
            user_time: nanos(usage.ru_utime),
            system_time: nanos(usage.ru_stime),
            disk_read: Bytes(field(&io, "read_bytes:")),
            disk_written: Bytes(field(&io, "write_bytes:")),
            voluntary_switches: usage.ru_nvcsw as u64,
            involuntary_switches: usage.ru_nivcsw as u64,
            minor_faults: usage.ru_minflt as u64,
            major_faults: usage.ru_majflt as u64,
            ..Resources::default()
        })
    }

    /// What the process has used since `self` was taken.
    pub fn since(&self) -> Resources {
        let (then, now) = (&self.0, Self::now().0);
        Resources {
            user_time: now.user_time - then.user_time,
            system_time: now.system_time - then.system_time,
            // Unlike `ru_maxrss`, this starts afresh at `exec`, so the launcher's memory is not in it.
            peak_memory: Bytes(field(&read("/proc/self/status"), "VmHWM:").saturating_mul(1024)),
            disk_read: now.disk_read - then.disk_read,
            disk_written: now.disk_written - then.disk_written,
            voluntary_switches: now.voluntary_switches.saturating_sub(then.voluntary_switches),
            involuntary_switches: now.involuntary_switches.saturating_sub(then.involuntary_switches),
            minor_faults: now.minor_faults.saturating_sub(then.minor_faults),
            major_faults: now.major_faults.saturating_sub(then.major_faults),
            processors: ranges_of(processors()),
        }
    }
}

/// Numbers as inclusive ranges, each as long as their order allows.
fn ranges_of(numbers: impl IntoIterator<Item = u32>) -> Vec<(u32, u32)> {
    let mut ranges: Vec<(u32, u32)> = Vec::new();
    for number in numbers {
        match ranges.last_mut() {
            Some((_, last)) if last.checked_add(1) == Some(number) => *last = number,
            _ => ranges.push((number, number)),
        }
    }
    ranges
}

/// The number after `key` at the start of a line, or 0.
fn field(text: &str, key: &str) -> u64 {
    text.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next()?.parse().ok()).unwrap_or(0)
}

fn processors() -> BTreeSet<u32> {
    const MOST_THREADS: usize = 1024;
    let threads = names_in("/proc/self/task").take(MOST_THREADS).filter_map(|name| name.parse().ok());
    binding(affinity(0), threads.map(affinity))
}

/// Where a process works: on the calling thread's processors, and on those of threads that were
/// bound elsewhere, as OpenMP's are. A thread with a wider mask is a helper that the MPI started
/// before it bound the rank.
fn binding(caller: BTreeSet<u32>, threads: impl Iterator<Item = BTreeSet<u32>>) -> BTreeSet<u32> {
    threads.filter(|thread| !thread.is_superset(&caller)).flatten().chain(caller.iter().copied()).collect()
}

fn affinity(thread: libc::pid_t) -> BTreeSet<u32> {
    // Linux allows 8192 processors, more than a `cpu_set_t` holds.
    let mut mask = [0 as libc::c_ulong; 8192 / libc::c_ulong::BITS as usize];
    // SAFETY: the mask is writable for the given size. On failure it stays empty.
    unsafe { libc::sched_getaffinity(thread, size_of_val(&mask), mask.as_mut_ptr().cast()) };
    let words =
        mask.into_iter().zip((0..).step_by(libc::c_ulong::BITS as usize)).filter(|&(word, _)| word != 0);
    let set_bits = |word: libc::c_ulong| (0..libc::c_ulong::BITS).filter(move |bit| word >> bit & 1 == 1);
    words.flat_map(|(word, first)| set_bits(word).map(move |bit| first + bit)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn touched_memory_shows_as_peak_and_faults() {
        let start = Usage::now();
        drop(std::hint::black_box(vec![1u8; 64 << 20]));
        let used = start.since();
        assert!(used.peak_memory >= Bytes(64 << 20), "{used:?}");
        // One fault can bring in a huge page of 2 MiB.
        assert!(used.minor_faults >= 32, "{used:?}");
    }

    #[test]
    fn the_affinity_is_the_one_that_proc_shows() {
        let status = read("/proc/thread-self/status");
        let listed = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).unwrap();
        assert_eq!(affinity(0), super::super::node::processor_list(listed.trim()).collect());
    }

    #[test]
    fn bound_workers_count_and_unbound_helpers_do_not() {
        let threads = [BTreeSet::from([4]), BTreeSet::from([5]), (0..64).collect()];
        assert_eq!(binding(BTreeSet::from([4]), threads.into_iter()), BTreeSet::from([4, 5]));
    }
}
