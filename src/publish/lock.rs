//! Makes jobs that end together take turns at renaming files in one folder.
//!
//! `flock` is missing on some cluster file systems and only node-wide on others, so the lock is a
//! file that is created exclusively. It is held for a few renames, never while writing.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// A lock that stays this long belongs to a job that was killed.
const ABANDONED: Duration = Duration::from_secs(3);

pub struct Lock(PathBuf);

impl Lock {
    /// Waits for its turn. `None` if the folder takes no lock, or keeps another user's.
    pub fn take(folder: &Path) -> Option<Self> {
        let path = folder.join(".mpiprof.lock");
        let (mut holder, mut since) = (None, Instant::now());
        loop {
            match File::create_new(&path) {
                Ok(_) => return Some(Self(path)),
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(_) => return None,
            }
            // Clocks differ between nodes, so a lock's age is measured by watching it.
            let seen = path.symlink_metadata().ok().map(|it| (it.ino(), it.ctime(), it.ctime_nsec()));
            if seen != holder {
                (holder, since) = (seen, Instant::now());
            } else if since.elapsed() > ABANDONED {
                fs::remove_file(&path).ok()?;
            }
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    /// Shows those who wait that the holder is alive.
    fn renew(&self) {
        let _ = File::open(&self.0).and_then(|file| file.set_modified(std::time::SystemTime::now()));
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

/// Runs `work` while no other process does so for `folder`, on any node and for however long.
pub fn in_turn<T>(folder: &Path, work: impl FnOnce() -> T) -> T {
    use std::sync::mpsc::{self, RecvTimeoutError};
    const HEARTBEAT: Duration = Duration::from_millis(250);
    let lock = Lock::take(folder);
    let (working, done) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        let lock = &lock;
        scope.spawn(move || {
            while done.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                lock.iter().for_each(Lock::renew);
            }
        });
        let _working = working;
        work()
    })
}
