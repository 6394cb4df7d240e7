//! The help texts, the man page and the completions, all from the one table of options.

use clap::{Arg, ArgAction, Command, CommandFactory, ValueHint};
use clap_complete::Shell;

use super::outcome::{Outcome, print};
use super::subcommands::{Product, Subcommand};
use crate::counters::settings::OPTIONS;

pub const MANUAL: &str = include_str!("../../doc/usage.md");

const USAGE: &str = "mpiexec -np N mpiprof [OPTIONS] PROGRAM [ARGUMENTS]";

/// The options that print something and start nothing.
const QUESTIONS: [(&str, &str); 3] =
    [("h", "List the options"), ("help", "Print the manual"), ("version", "Print the version")];

/// What `-h` prints.
pub fn options() -> String {
    let mut text = format!(
        "{}\n\nUsage: {USAGE}\n       mpiprof COMMAND [ARGUMENTS]\n\nOptions, with one dash or two:\n",
        env!("CARGO_PKG_DESCRIPTION")
    );
    for option in &OPTIONS {
        let spelling = format!("-{} {}", option.name, option.value.unwrap_or_default());
        text += &format!("  {spelling:<14}{:<57}{}\n", option.help, option.variable);
    }
    text.extend(QUESTIONS.map(|(name, help)| format!("  -{name:<13}{help}\n")));
    text += "\nCommands (mpiprof COMMAND -h tells more):\n";
    for command in Subcommand::command().get_subcommands().filter(|command| !command.is_hide_set()) {
        text += &format!("  {:<17}{}\n", command.get_name(), command.get_about().unwrap_or_default());
    }
    text
}

pub fn generate(what: Product) -> Outcome {
    let mut text = Vec::new();
    let mut complete = |shell| clap_complete::generate(shell, &mut whole_command(), "mpiprof", &mut text);
    match what {
        Product::Man => write_man_page(&mut text)?,
        Product::Bash => complete(Shell::Bash),
        Product::Zsh => complete(Shell::Zsh),
        Product::Fish => complete(Shell::Fish),
    }
    print(&String::from_utf8(text)?)
}

/// One page: the launcher, and then each subcommand.
fn write_man_page(to: &mut Vec<u8>) -> std::io::Result<()> {
    let mut command = whole_command();
    command.build();
    let page = clap_mangen::Man::new(command.clone()).date("\"\"");
    page.render_title(to)?;
    page.render_name_section(to)?;
    to.extend(
        format!(".SH SYNOPSIS\n{USAGE}\n.br\nmpiprof COMMAND [ARGUMENTS]\n").replace('-', "\\-").bytes(),
    );
    page.render_description_section(to)?;
    page.render_options_section(to)?;
    for subcommand in command.get_subcommands().filter(|command| !command.is_hide_set()) {
        let (page, mut text) = (clap_mangen::Man::new(subcommand.clone()), Vec::new());
        page.render_synopsis_section(&mut text)?;
        page.render_description_section(&mut text)?;
        page.render_options_section(&mut text)?;
        to.extend(format!(".SH \"MPIPROF {}\"\n", subcommand.get_name().to_uppercase()).bytes());
        for line in String::from_utf8_lossy(&text).lines() {
            to.extend(if line.starts_with(".SH") { ".PP" } else { line }.bytes().chain([b'\n']));
        }
    }
    Ok(())
}

/// The launcher and the subcommands in clap's terms. It describes; it parses nothing.
fn whole_command() -> Command {
    let flag = |name: &'static str| match name.parse::<char>() {
        Ok(letter) => Arg::new(name).short(letter),
        Err(_) => Arg::new(name).long(name),
    };
    let options = OPTIONS.iter().map(|option| {
        let argument = flag(option.name).help(option.help);
        let argument = argument.long_help(format!("{}. Also {}.", option.help, option.variable));
        match option.value {
            None => argument.action(ArgAction::SetTrue),
            Some(value @ "DIR") => argument.value_name(value).value_hint(ValueHint::DirPath),
            Some(value @ "FILE") => argument.value_name(value).value_hint(ValueHint::FilePath),
            Some(value) => argument.value_name(value),
        }
    });
    let program = Arg::new("PROGRAM").help("The program to profile, and its arguments").num_args(1..);
    Subcommand::command()
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .long_about(
            "Runs PROGRAM with a library preloaded that times its MPI and file calls. At the end, rank 0 writes \
             PROGRAM_mpiprof_stats.out and the profile PROGRAM_mpiprof_stats.json. Every option takes one \
             dash or two. mpiprof -help prints the whole manual.",
        )
        .subcommand_required(false)
        .disable_help_subcommand(true)
        .disable_help_flag(true)
        .disable_version_flag(true)
        .args(options)
        .args(QUESTIONS.map(|(name, help)| flag(name).help(help).action(ArgAction::SetTrue)))
        .arg(program.trailing_var_arg(true).value_hint(ValueHint::CommandWithArguments))
}
