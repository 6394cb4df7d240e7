//! The saved form of a profile: JSON that begins with the format's name, its version and the [`Head`].
//!
//! It is read as a stream in one pass, so a large profile is never in memory twice and a pipe
//! serves as well as a file. `doc/profile-format.md` describes it.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytes;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, MapAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserializer, Serializer};

use super::meaning::{Action, row_of};
use super::names::names_beside;
use super::nesting::{DepthLimited, MOST_LEVELS};
use super::{Dataset, FileSite, FileUse, FolderUse, Head, Profile, Totals, Usage};

const FORMAT: &str = "mpiprof-profile";
const VERSION: u64 = 1;
const MAX_FILE_BYTES: u64 = 4_000_000_000;
const BUFFER_BYTES: usize = 1 << 16;
/// Enough for a usual head.
const HEAD_BUFFER_BYTES: usize = 1536;

#[derive(Debug, thiserror::Error)]
#[error("cannot read the profile {path:?}: {cause}")]
pub struct LoadError {
    pub path: PathBuf,
    pub cause: LoadCause,
}

#[derive(Debug, thiserror::Error)]
pub enum LoadCause {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is empty")]
    Empty,
    #[error("it is truncated")]
    Truncated,
    #[error("it is a text report; give the profile saved beside it, {0:?}")]
    TextReport(PathBuf),
    #[error("it is a page or other markup; give the profile, whose name ends in .json")]
    Markup,
    #[error("it is compressed; unpack it first")]
    Compressed,
    #[error("it is not an mpiprof profile")]
    Foreign,
    #[error("it has format version {0}, and this mpiprof reads version {VERSION}; use a newer mpiprof")]
    Newer(u64),
    #[error("it is larger than the limit of {} GB", MAX_FILE_BYTES / 1_000_000_000)]
    TooLarge,
    #[error("it is nested deeper than the limit of {MOST_LEVELS} levels")]
    TooDeep,
    #[error("it is damaged: {0}")]
    Damaged(String),
}

/// What is saved in place of the profile's own members of these names.
pub struct FileTables {
    pub files: Vec<FileUse>,
    pub folders: Vec<FolderUse>,
    pub file_sites: Vec<FileSite>,
    pub datasets: Vec<Dataset>,
}

impl Profile {
    /// Writes the saved form, through a buffer of its own.
    pub fn write_json(&self, out: impl Write) -> io::Result<()> {
        self.write_json_with(None, None, out)
    }

    /// The same, with what only an analysis can give.
    pub fn write_json_with(
        &self,
        usage: Option<&Usage>,
        folded: Option<&FileTables>,
        out: impl Write,
    ) -> io::Result<()> {
        let Self {
            run,
            functions,
            ranks,
            nodes,
            files,
            sites,
            communicators,
            regions,
            computation,
            folders,
            file_sites,
            datasets,
            printing,
            trace,
        } = self;
        let mut out = BufWriter::with_capacity(BUFFER_BYTES, out);
        let mut json = serde_json::Serializer::new(&mut out);
        let mut members = json.serialize_map(None)?;
        members.serialize_entry("format", FORMAT)?;
        members.serialize_entry("version", &VERSION)?;
        members.serialize_entry("run", run)?;
        members.serialize_entry("totals", &Totals::of(self))?;
        members.serialize_entry("usage", &usage)?;
        members.serialize_entry("functions", functions)?;
        members.serialize_entry("ranks", ranks)?;
        members.serialize_entry("nodes", nodes)?;
        members.serialize_entry("files", folded.map_or(files, |it| &it.files))?;
        members.serialize_entry("sites", sites)?;
        members.serialize_entry("communicators", communicators)?;
        members.serialize_entry("regions", regions)?;
        members.serialize_entry("computation", computation)?;
        members.serialize_entry("folders", folded.map_or(folders, |it| &it.folders))?;
        members.serialize_entry("file_sites", folded.map_or(file_sites, |it| &it.file_sites))?;
        members.serialize_entry("datasets", folded.map_or(datasets, |it| &it.datasets))?;
        members.serialize_entry("printing", printing)?;
        if let Some(trace) = trace {
            members.serialize_entry("trace", trace)?;
        }
        members.end()?;
        out.write_all(b"\n")?;
        out.flush()
    }

    /// Reads the saved form. What it returns has passed [`Profile::validate`].
    pub fn load(path: &Path) -> Result<Self, LoadError> {
        load(path, |file| Self::read(file, path))
    }

    /// The same from a file that is open, and at its start. `path` is only for advice.
    pub fn read(file: &File, path: &Path) -> Result<Self, LoadCause> {
        let mut profile: Self = read(file, MAX_FILE_BYTES, path, Extent::Whole)?;
        profile.validate().map_err(LoadCause::Damaged)?;
        for function in &mut profile.functions {
            if function.meaning.action == Action::Unknown
                && let Some((_, meaning)) = row_of(&function.name)
            {
                function.meaning = meaning;
            }
        }
        Ok(profile)
    }
}

impl Head {
    /// Reads a saved profile up to the end of its head. Damage beyond that goes unnoticed.
    pub fn load(path: &Path) -> Result<Self, LoadError> {
        load(path, |file| read(file, MAX_FILE_BYTES, path, Extent::Head))
    }

    /// The same from a file that is open, if the head lies within its first bytes.
    pub fn read_within(file: &File, most_bytes: u64) -> Option<Self> {
        read(file, most_bytes, Path::new(""), Extent::Head).ok()
    }
}

fn load<T>(path: &Path, read: impl FnOnce(&File) -> Result<T, LoadCause>) -> Result<T, LoadError> {
    let loaded = File::open(path).map_err(LoadCause::Io).and_then(|file| read(&file));
    loaded.map_err(|cause| LoadError { path: path.to_owned(), cause })
}

/// How much of a file to read.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Head,
    Whole,
}

fn read<T: DeserializeOwned>(
    file: &File,
    most_bytes: u64,
    path: &Path,
    extent: Extent,
) -> Result<T, LoadCause> {
    if file.metadata()?.len() > MAX_FILE_BYTES {
        return Err(LoadCause::TooLarge);
    }
    // A pipe has no length to check beforehand.
    let mut limited = file.take(most_bytes);
    let mut nesting = DepthLimited::new(DecodeReaderBytes::new(&mut limited));
    let buffer_bytes = if extent == Extent::Head { HEAD_BUFFER_BYTES } else { BUFFER_BYTES };
    let mut input = BufReader::with_capacity(buffer_bytes, &mut nesting);
    match input.fill_buf()? {
        [] => return Err(LoadCause::Empty),
        [b'=', b'=', b'>', ..] => return Err(LoadCause::TextReport(saved_beside(path))),
        [b'<', ..] => return Err(LoadCause::Markup),
        [0x1f, 0x8b, ..] => return Err(LoadCause::Compressed),
        _ => {}
    }
    match parse(input, extent) {
        Err(LoadCause::Truncated) if nesting.is_too_deep() => Err(LoadCause::TooDeep),
        Err(LoadCause::Truncated) if limited.limit() == 0 => Err(LoadCause::TooLarge),
        parsed => parsed,
    }
}

/// `run.json` comes last: where one of the others exists, it is another report's or the user's.
fn saved_beside(report: &Path) -> PathBuf {
    let [replaced, added, aside] = names_beside(report, "json");
    [added, aside].into_iter().find(|path| path.is_file()).unwrap_or(replaced)
}

fn parse<T: DeserializeOwned>(input: impl Read, extent: Extent) -> Result<T, LoadCause> {
    let mut found = Found { extent, format: None, version: None, has_run: false, value: None };
    let mut json = serde_json::Deserializer::from_reader(input);
    let mut parsed = json.deserialize_map(&mut found).and_then(|()| json.end());
    if extent == Extent::Head && found.value.is_some() {
        // The parser's error is only about the members that were left unread.
        parsed = Ok(());
    }
    match (parsed, found.version, found.value) {
        (Err(error), ..) if error.is_io() => Err(LoadCause::Io(error.into())),
        (Err(error), ..) if error.is_eof() => Err(LoadCause::Truncated),
        _ if found.format.as_deref() != Some(FORMAT) => Err(LoadCause::Foreign),
        (_, Some(version), _) if version > VERSION => Err(LoadCause::Newer(version)),
        (Err(error), ..) => Err(LoadCause::Damaged(describe(&error))),
        (Ok(()), Some(VERSION), Some(value)) => Ok(value),
        (Ok(()), ..) => Err(LoadCause::Damaged("it names no known format version".into())),
    }
}

/// serde quotes the value at fault, which may be long or hold control characters.
fn describe(error: &serde_json::Error) -> String {
    let place = format!(" at line {} column {}", error.line(), error.column());
    let message = error.to_string();
    let cause = message.trim_end_matches(&place).chars().take(120);
    cause.map(|c| if c.is_control() { '?' } else { c }).chain(place.chars()).collect()
}

/// What has been read so far. It outlasts an error, so that the error's cause can be named.
struct Found<T> {
    extent: Extent,
    format: Option<String>,
    version: Option<u64>,
    has_run: bool,
    value: Option<T>,
}

impl<'de, T: DeserializeOwned> Visitor<'de> for &mut Found<T> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a profile")
    }

    fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<(), A::Error> {
        self.value = Some(T::deserialize(MapAccessDeserializer::new(Members { found: self, members }))?);
        Ok(())
    }
}

/// The top-level members, less `format` and `version`, which it sets aside wherever they stand.
struct Members<'a, T, A> {
    found: &'a mut Found<T>,
    members: A,
}

impl<'de, T, A: MapAccess<'de>> MapAccess<'de> for Members<'_, T, A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, A::Error> {
        let found = &mut *self.found;
        while let Some(key) = self.members.next_key::<String>()? {
            let may_stop = found.has_run && found.format.is_some() && found.version.is_some();
            found.has_run |= key == "run";
            match key.as_str() {
                "format" => found.format = self.members.next_value()?,
                "version" => found.version = self.members.next_value()?,
                _ if found.version > Some(VERSION) => return Err(de::Error::custom("a newer version")),
                key if found.extent == Extent::Head && may_stop && !["totals", "usage"].contains(&key) => {
                    break;
                }
                _ => return seed.deserialize(key.into_deserializer()).map(Some),
            }
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.members.next_value_seed(seed)
    }
}
