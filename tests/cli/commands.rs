//! Help, and what all subcommands have in common.

use mpiprof::counters::settings::OPTIONS;

use crate::sandbox::{Ran, Sandbox};

#[test]
fn the_help_the_manual_and_the_man_page_have_every_option() {
    let job = Sandbox::new();
    for command in ["mpiprof -h", "mpiprof --h", "mpiprof -help", "mpiprof --help", "mpiprof generate man"] {
        let text = job.run(command).quiet().replace('\\', "");
        for option in &OPTIONS {
            let has_all = [&format!("-{}", option.name), option.variable, option.help]
                .iter()
                .all(|it| text.contains(it));
            assert!(has_all, "{command} lacks -{}", option.name);
        }
    }
    assert_eq!(job.run("mpiprof -version").quiet(), concat!("mpiprof ", env!("CARGO_PKG_VERSION"), "\n"));
}

#[test]
fn bash_completes_options_and_subcommands() {
    let job = Sandbox::new();
    let complete = |word: &str| {
        let ask = format!("COMP_WORDS=(mpiprof {word}); COMP_CWORD=1; _mpiprof mpiprof {word} mpiprof");
        job.run(&format!("source <(mpiprof generate bash); {ask}; echo ${{COMPREPLY[*]}}")).quiet()
    };
    assert_eq!([complete("--cp"), complete("inst")], ["--cpath\n", "install-library\n"]);
    for shell in ["zsh", "fish"] {
        assert!(job.run(&format!("mpiprof generate {shell}")).quiet().contains("log-dir"));
    }
}

#[test]
fn a_subcommand_takes_one_dash_or_two_and_refuses_in_one_line() {
    let job = Sandbox::new();
    for help in ["-h", "--h", "-help", "--help"] {
        assert!(job.run(&format!("mpiprof generate {help}")).quiet().contains("Usage: mpiprof generate"));
    }
    job.run("mpiprof generate").refuses(2, "<WHAT>");
    job.run("mpiprof generate tea").refuses(2, "invalid value 'tea'");
    job.run("mpiprof generate man --bogus").refuses(2, "--bogus");
}

#[test]
fn a_truncated_or_foreign_profile_gets_one_line() {
    let job = Sandbox::new();
    job.run(
        "RUN=one $PUBLISHER; head -c 999 mpiprof_stats.json > cut.json; echo '{\"a\": 1}' > foreign.json",
    );
    assert_eq!(job.run("mpiprof report mpiprof_stats.json").quiet(), job.read("mpiprof_stats.out"));
    for name in ["cut.json", "foreign.json", "mpiprof_stats.out", "absent.json"] {
        job.run(&format!("mpiprof report {name}")).refuses(1, name);
    }
}

#[test]
fn a_closed_pipe_is_no_error_but_a_full_disk_is() {
    let job = Sandbox::new();
    let (_, broken) = std::io::pipe().unwrap();
    Ran::of(job.shell("mpiprof -help").stdout(broken)).quiet();
    job.run("mpiprof -help > /dev/full").refuses(1, "No space left");
}
