//! The saved form of a profile: JSON that begins with the format's name and version.
//!
//! It is read as a stream in one pass, so a large profile is never in memory twice and a pipe
//! serves as well as a file. `doc/profile-format.md` describes it.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use serde::de::value::MapAccessDeserializer;
use serde::de::{self, DeserializeSeed, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::Profile;
use super::meaning::{Action, row_of};
use super::nesting::{MOST_LEVELS, Shallow};

const FORMAT: &str = "mpiprof-profile";
const VERSION: u64 = 1;
const MAX_FILE_BYTES: u64 = 4_000_000_000;
const BUFFER_BYTES: usize = 1 << 16;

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
    #[error("it was saved as UTF-16; save it as UTF-8")]
    Utf16,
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

impl Profile {
    /// Writes the saved form, through a buffer of its own.
    pub fn write_json(&self, out: impl Write) -> io::Result<()> {
        #[derive(Serialize)]
        struct Saved<'a> {
            format: &'static str,
            version: u64,
            #[serde(flatten)]
            profile: &'a Profile,
        }
        let mut out = BufWriter::with_capacity(BUFFER_BYTES, out);
        serde_json::to_writer(&mut out, &Saved { format: FORMAT, version: VERSION, profile: self })?;
        out.write_all(b"\n")?;
        out.flush()
    }

    /// Reads the saved form. What it returns has passed [`Profile::validate`].
    pub fn load(path: &Path) -> Result<Self, LoadError> {
        let mut profile = read(path).map_err(|cause| LoadError { path: path.to_owned(), cause })?;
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

fn read(path: &Path) -> Result<Profile, LoadCause> {
    let file = File::open(path)?;
    if file.metadata()?.len() > MAX_FILE_BYTES {
        return Err(LoadCause::TooLarge);
    }
    // A pipe has no length to check beforehand.
    let mut limited = file.take(MAX_FILE_BYTES);
    let mut shallow = Shallow::new(&mut limited);
    let mut input = BufReader::with_capacity(BUFFER_BYTES, &mut shallow);
    match input.fill_buf()? {
        [] => return Err(LoadCause::Empty),
        [b'=', b'=', b'>', ..] => return Err(LoadCause::TextReport(saved_beside(path))),
        [b'<', ..] => return Err(LoadCause::Markup),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => return Err(LoadCause::Utf16),
        [0x1f, 0x8b, ..] => return Err(LoadCause::Compressed),
        // The byte order mark that Windows editors add.
        [0xef, 0xbb, 0xbf, ..] => input.consume(3),
        _ => {}
    }
    match parse(input) {
        Err(LoadCause::Truncated) if shallow.is_too_deep() => Err(LoadCause::TooDeep),
        Err(LoadCause::Truncated) if limited.limit() == 0 => Err(LoadCause::TooLarge),
        parsed => parsed,
    }
}

fn saved_beside(report: &Path) -> PathBuf {
    let own = report.with_added_extension("json");
    if own.is_file() { own } else { report.with_extension("json") }
}

fn parse(input: impl Read) -> Result<Profile, LoadCause> {
    let mut header = Header::default();
    let mut json = serde_json::Deserializer::from_reader(input);
    let parsed = json.deserialize_map(&mut header).and_then(|profile| json.end().map(|()| profile));
    match (parsed, header.version) {
        (Err(error), _) if error.is_io() => Err(LoadCause::Io(error.into())),
        (Err(error), _) if error.is_eof() => Err(LoadCause::Truncated),
        _ if header.format.as_deref() != Some(FORMAT) => Err(LoadCause::Foreign),
        (_, Some(version)) if version > VERSION => Err(LoadCause::Newer(version)),
        (Err(error), _) => Err(LoadCause::Damaged(describe(&error))),
        (Ok(profile), Some(VERSION)) => profile.validate().map(|()| profile).map_err(LoadCause::Damaged),
        (Ok(_), _) => Err(LoadCause::Damaged("it names no known format version".into())),
    }
}

/// serde quotes the value at fault, which may be long or hold control characters.
fn describe(error: &serde_json::Error) -> String {
    let place = format!(" at line {} column {}", error.line(), error.column());
    let message = error.to_string();
    let cause = message.trim_end_matches(&place).chars().take(120);
    cause.map(|c| if c.is_control() { '?' } else { c }).chain(place.chars()).collect()
}

#[derive(Default)]
struct Header {
    format: Option<String>,
    version: Option<u64>,
}

impl<'de> Visitor<'de> for &mut Header {
    type Value = Profile;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a profile")
    }

    fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<Profile, A::Error> {
        Profile::deserialize(MapAccessDeserializer::new(WithoutHeader { header: self, members }))
    }
}

/// The top-level members, less those of the header, which it sets aside wherever they stand.
struct WithoutHeader<'a, A> {
    header: &'a mut Header,
    members: A,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for WithoutHeader<'_, A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, A::Error> {
        while let Some(key) = self.members.next_key::<String>()? {
            match key.as_str() {
                "format" => self.header.format = self.members.next_value()?,
                "version" => self.header.version = self.members.next_value()?,
                _ if self.header.version > Some(VERSION) => return Err(de::Error::custom("a newer version")),
                _ => return seed.deserialize(key.into_deserializer()).map(Some),
            }
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.members.next_value_seed(seed)
    }
}
