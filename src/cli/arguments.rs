//! Reads the command line. Every option takes one dash or two, and the launcher's options end at
//! the program's name.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use clap::Subcommand as _;

use super::launch::{Launch, USAGE};
use super::subcommands::Subcommand;
use crate::counters::Settings;
use crate::counters::settings::{OPTIONS, SPAWNED_SWITCH};
use crate::publish::shown;

pub enum Request {
    Launch(Box<Launch>),
    Subcommand,
    Options,
    Manual,
    Version,
}

/// `-name`, `--name` or `--name=value`.
struct Flag<'a> {
    name: &'a [u8],
    value: Option<&'a OsStr>,
}

impl<'a> Flag<'a> {
    fn of(argument: &'a OsStr) -> Option<Self> {
        let text = argument.as_bytes().strip_prefix(b"-")?;
        let mut parts = text.strip_prefix(b"-").unwrap_or(text).splitn(2, |&byte| byte == b'=');
        Some(Self { name: parts.next()?, value: parts.next().map(OsStr::from_bytes) })
    }
}

impl Request {
    pub fn parse(arguments: &[OsString]) -> Result<Self, String> {
        match arguments.first().and_then(|first| first.to_str()) {
            Some("help") if arguments.len() == 1 => return Ok(Self::Manual),
            Some("help") if arguments[1].to_str().is_some_and(Subcommand::has_subcommand) => {
                return Ok(Self::Subcommand);
            }
            Some(first) if Subcommand::has_subcommand(first) => return Ok(Self::Subcommand),
            _ => {}
        }
        let (mut settings, complaints) = Settings::from_variables(crate::process::variable);
        // A mode on the command line replaces the environment's rather than conflicts with it.
        let inherited_mode = std::mem::take(&mut settings.mode);
        let (mut mode_given, mut spawned) = (false, false);
        let mut rest = arguments.iter().peekable();
        while let Some(argument) = rest.next_if(|argument| argument.as_bytes().starts_with(b"-")) {
            let Some(flag) = Flag::of(argument).filter(|_| argument != "--") else { break };
            let name = match flag.name {
                b"h" => return Ok(Self::Options),
                b"help" => return Ok(Self::Manual),
                b"version" | b"V" => return Ok(Self::Version),
                b"np" | b"n" => {
                    return Err(format!("{} is for the MPI launcher: run {USAGE}", shown(argument)));
                }
                b"output" => b"o",
                name => name,
            };
            if name == SPAWNED_SWITCH.as_bytes() {
                spawned = true;
                continue;
            }
            let option = OPTIONS.iter().find(|option| option.name.as_bytes() == name);
            let option =
                option.ok_or_else(|| format!("unknown option {}; mpiprof -h lists them", shown(argument)))?;
            let spelling = format!("-{}", option.name);
            let value = match (flag.value, option.value) {
                (Some(value), _) => value,
                (None, None) => OsStr::new("1"),
                (None, Some(kind)) => rest
                    .next_if(|value| !value.as_bytes().starts_with(b"-"))
                    .ok_or_else(|| format!("{spelling} needs a value: {spelling} {kind}"))?,
            };
            option.apply(&mut settings, &spelling, value.as_bytes())?;
            mode_given |= matches!(option.name, "mio" | "ios");
        }
        if !mode_given {
            settings.mode = inherited_mode;
        }
        if !spawned && !complaints.is_empty() {
            return Err(complaints.join("; "));
        }
        let program =
            rest.next().ok_or_else(|| format!("no program to profile: run {USAGE}, or mpiprof -h"))?;
        let (program, arguments) = (program.clone(), rest.cloned().collect());
        Ok(Self::Launch(Box::new(Launch { settings, spawned, program, arguments })))
    }
}

/// Spells a subcommand's options as clap wants them: `-format` as `--format`, and `--o` as `-o`.
pub fn with_usual_dashes(command: &clap::Command, arguments: &[OsString]) -> Vec<OsString> {
    let subcommand = arguments.first().and_then(|name| command.find_subcommand(name));
    let options = || subcommand.into_iter().flat_map(clap::Command::get_arguments);
    let respelled = |argument: &OsString| {
        let name = std::str::from_utf8(Flag::of(argument)?.name).ok()?;
        let is_long = name == "help" || options().any(|option| option.get_long() == Some(name));
        let is_short = name == "h"
            || options().any(|option| option.get_short().is_some_and(|it| name == it.to_string()));
        let dashes: &[u8] = if is_long { b"--" } else { is_short.then_some(b"-")? };
        let bare = argument.as_bytes().iter().skip_while(|&&byte| byte == b'-');
        Some(OsStr::from_bytes(&dashes.iter().chain(bare).copied().collect::<Vec<u8>>()).to_owned())
    };
    let (before, after) =
        arguments.split_at(arguments.iter().position(|it| it == "--").unwrap_or(arguments.len()));
    before.iter().map(|it| respelled(it).unwrap_or_else(|| it.clone())).chain(after.iter().cloned()).collect()
}
