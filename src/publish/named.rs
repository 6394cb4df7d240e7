//! The report that `-o` names: a file to replace, or a stream to write to.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, OFlags, access, fcntl_setfl};

use super::document::{Document, DocumentKind, Saved, USUAL_MODE, drafts, names_of_trace};
use super::draft::{Contents, Draft, folder_of};
use super::lock::Lock;
use super::system;
use crate::profile::names_beside;

pub enum Named {
    /// `/dev/null`: the user wants no files.
    Nowhere,
    Stream(Stream),
    File(NamedFile),
}

pub enum Stream {
    /// Such as `/dev/stdout`. Opening it again would lose its offset, and fails for a socket.
    Descriptor(i32),
    /// A FIFO, a terminal or another device.
    Special(PathBuf),
}

pub struct NamedFile(PathBuf);

impl Named {
    pub fn at(path: &Path) -> Self {
        let target = link_target(path);
        if target == Path::new("/dev/null") {
            Self::Nowhere
        } else if let Some(descriptor) = own_descriptor(&target) {
            Self::Stream(Stream::Descriptor(descriptor))
        } else if target.metadata().is_ok_and(|file| !file.is_file() && !file.is_dir()) {
            Self::Stream(Stream::Special(target))
        } else {
            Self::File(NamedFile(path.into()))
        }
    }

    pub fn check(&self) -> io::Result<()> {
        match self {
            Self::Nowhere => Ok(()),
            Self::Stream(Stream::Descriptor(descriptor)) => system::duplicate(*descriptor).map(drop),
            // To open and close a FIFO would end its reader.
            Self::Stream(Stream::Special(path)) => Ok(access(path, Access::WRITE_OK)?),
            Self::File(file) => file.check(),
        }
    }
}

impl Stream {
    pub fn write(&self, contents: Contents) -> io::Result<()> {
        let file = match self {
            Self::Descriptor(descriptor) => system::duplicate(*descriptor)?,
            Self::Special(path) => {
                // A FIFO that nobody reads must fail rather than hold the job up for ever.
                let flags = libc::O_NONBLOCK | libc::O_NOCTTY;
                let file = OpenOptions::new().write(true).custom_flags(flags).open(path)?;
                // Writes are to wait again.
                fcntl_setfl(&file, OFlags::APPEND)?;
                file
            }
        };
        contents(&mut &file)
    }
}

impl NamedFile {
    fn check(&self) -> io::Result<()> {
        check_file(&self.0).and_then(|()| check_file(&self.path(DocumentKind::Profile)))
    }

    pub fn save(&self, documents: &[Document]) -> io::Result<Saved> {
        self.check()?;
        let paths = || documents.iter().map(|it| (it.kind, self.path(it.kind))).collect::<Saved>();
        loop {
            let saved = paths();
            let mut drafts =
                drafts(documents, |document| draft_for(&self.path(document.kind), document.contents))?;
            let _turn = Lock::take(folder_of(&self.0));
            // A job that ended meanwhile may have taken the profile's name.
            if saved == paths() {
                let is_drafted = |kind| drafts.iter().any(|draft| draft.0 == kind);
                let saved = saved.into_iter().filter(|saved| is_drafted(saved.0)).collect();
                drafts.iter_mut().try_for_each(|(_, (draft, target))| draft.replace(target))?;
                return Ok(saved);
            }
        }
    }

    /// For a run that has none: an earlier run's would lie beside its profile.
    pub fn remove_trace(&self) {
        let path = self.path(DocumentKind::Trace);
        if holds(DocumentKind::Trace, &path) {
            let _ = fs::remove_file(path);
        }
    }

    /// Whether the user named a page, or an earlier one would be left showing another run.
    pub fn needs_page(&self) -> bool {
        let page = self.path(DocumentKind::Page);
        page == self.0 || holds(DocumentKind::Page, &page)
    }

    /// The user's name goes to the document whose extension it has, and otherwise to the report.
    /// The others lie beside it, but never in place of a file that the user did not name, such as
    /// the input `case.json` under `-o case.out`.
    fn path(&self, kind: DocumentKind) -> PathBuf {
        if kind == DocumentKind::Trace {
            let [usual, aside] = names_of_trace(&self.path(DocumentKind::Profile));
            return if usual != self.0 && is_free_for(kind, &usual) && !aside.exists() {
                usual
            } else {
                aside
            };
        }
        let has_extension = |kind: &DocumentKind| self.0.extension().is_some_and(|it| it == kind.extension());
        if kind
            == [DocumentKind::Profile, DocumentKind::Page]
                .into_iter()
                .find(has_extension)
                .unwrap_or(DocumentKind::Report)
        {
            return self.0.clone();
        }
        let [replaced, _, aside] = names_beside(&self.0, kind.extension());
        let beside = if self.shares_stem() { unshared_name(&self.0, kind) } else { replaced };
        if kind != DocumentKind::Report && is_free_for(kind, &beside) { beside } else { aside }
    }

    /// Whether `run.json` is, or once was, the profile of another report, as of `run.1` for `run.2`.
    fn shares_stem(&self) -> bool {
        let has_own_profile =
            |report: &Path| holds(DocumentKind::Profile, &unshared_name(report, DocumentKind::Profile));
        if has_own_profile(&self.0) {
            return true;
        }
        let is_owner = |other: PathBuf| {
            other.file_stem() == self.0.file_stem()
                && other.file_name() != self.0.file_name()
                && holds(DocumentKind::Report, &other)
                && !has_own_profile(&other)
        };
        holds(DocumentKind::Profile, &self.0.with_extension(DocumentKind::Profile.extension()))
            && paths_in(folder_of(&self.0)).any(is_owner)
    }
}

fn unshared_name(report: &Path, kind: DocumentKind) -> PathBuf {
    let [_, added, aside] = names_beside(report, kind.extension());
    if report.extension().is_some() { added } else { aside }
}

pub fn paths_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Writes one file whole, in place of what is there, or writes to the stream that `path` names.
pub fn write_file(path: &Path, contents: Contents) -> io::Result<()> {
    match Named::at(path) {
        Named::Nowhere => Ok(()),
        Named::Stream(stream) => stream.write(contents),
        Named::File(_) => {
            check_file(path)?;
            draft_for(path, contents).and_then(|(mut draft, target)| draft.replace(&target))
        }
    }
}

fn check_file(path: &Path) -> io::Result<()> {
    if path.as_os_str().as_bytes().ends_with(b"/") || path.is_dir() {
        return Err(io::Error::from_raw_os_error(libc::EISDIR));
    }
    match access(path, Access::WRITE_OK).map_err(io::Error::from) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => Draft::empty(folder_of(&link_target(path)), USUAL_MODE).map(drop),
    }
}

/// A draft with the permissions of the file at `path`, and the place that it is to take.
fn draft_for(path: &Path, contents: Contents) -> io::Result<(Draft, PathBuf)> {
    let target = link_target(path);
    let draft = Draft::write(folder_of(&target), USUAL_MODE, contents)?;
    if let Ok(earlier) = target.metadata() {
        // Some file systems have no permissions to keep.
        let _ = draft.set_permissions(earlier.permissions());
    }
    Ok((draft, target))
}

/// Whether `path` holds nothing, or an earlier page.
pub fn is_free_for_page(path: &Path) -> bool {
    is_free_for(DocumentKind::Page, path)
}

/// Whether `path` holds nothing, or an earlier run's document.
fn is_free_for(kind: DocumentKind, path: &Path) -> bool {
    path.metadata().map_or(true, |file| file.is_file() && file.len() == 0) || holds(kind, path)
}

/// Whether `path` is a file with that kind's mark near its start.
fn holds(kind: DocumentKind, path: &Path) -> bool {
    let mut start = Vec::new();
    path.is_file()
        && File::open(path).and_then(|file| file.take(256).read_to_end(&mut start)).is_ok()
        && String::from_utf8_lossy(&start).contains(kind.mark())
}

/// Follows links, dangling ones too, but not those that stand for descriptors.
fn link_target(path: &Path) -> PathBuf {
    const MOST_LINKS: usize = 40;
    let next = |link: &PathBuf| match own_descriptor(link) {
        Some(_) => None,
        None => Some(folder_of(link).join(fs::read_link(link).ok()?)),
    };
    std::iter::successors(Some(path.to_owned()), next).take(MOST_LINKS).last().unwrap_or_default()
}

fn own_descriptor(path: &Path) -> Option<i32> {
    let number = path.file_name()?.to_str()?.parse().ok()?;
    (folder_of(path).canonicalize().ok()? == fs::canonicalize("/proc/self/fd").ok()?).then_some(number)
}
