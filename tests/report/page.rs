//! The page: its figures, its bounds, and what it does in headless Chromium.

use mpiprof::analysis::bands::{Bands, standouts};
use mpiprof::analysis::matrix::matrix;
use mpiprof::analysis::{Analysis, latency};
use mpiprof::profile::*;
use proptest::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::installed::{cache, installed};
use crate::jobs::*;
use crate::seeded::seeded;
use crate::synthetic;

#[derive(Debug, Deserialize)]
struct Visit {
    complaints: Vec<String>,
    requests: Vec<String>,
    /// For each step.
    seen: Vec<Vec<String>>,
}

fn visit(profile: &Profile, options: &[&str], steps: Value) -> Visit {
    let python = installed(cache().join("browser/bin/python"));
    let file = tempfile::Builder::new().suffix(".html").tempfile().unwrap();
    std::fs::write(&file, page(profile)).unwrap();
    let mut driver = assert_cmd::Command::new(python);
    driver
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/report/browser.py"))
        .arg(file.path())
        .args(options);
    serde_json::from_slice(&driver.write_stdin(steps.to_string()).assert().success().get_output().stdout)
        .unwrap()
}

/// Takes each step, which must show the texts beside it, with no complaint and no request.
fn shows(profile: &Profile, options: &[&str], steps: &[(Value, &[&str])]) {
    let visit = visit(profile, options, steps.iter().map(|step| step.0.clone()).collect());
    assert!(visit.complaints.is_empty() && visit.requests.is_empty(), "{visit:?}");
    assert_eq!(visit.seen.len(), steps.len());
    for ((step, expected), seen) in steps.iter().zip(&visit.seen) {
        assert_eq!(seen, expected, "{step}");
    }
}

/// Four ranks on two nodes, for 10 s. Rank 0 writes for 4 s at the end, while the others wait.
fn one_writer() -> Profile {
    let mut profile = job(4, 10.0);
    call(&mut profile, 0, ("write", Tag::Posix), 4.0, [2_000_000_000, 0]);
    call(&mut profile, 1, ("MPI_Send", Tag::PointToPoint), 0.0, [900, 0]);
    (1..4).for_each(|rank| call(&mut profile, rank, ("MPI_Barrier", Tag::Collective), 4.0, [0, 0]));
    for (at, rank) in profile.ranks.iter_mut().enumerate() {
        rank.host = format!("n{}", at / 2);
        let late = |time| vec![Nanos(0), seconds(time)];
        rank.timeline = Timeline {
            bin_width: seconds(5.0),
            comm_time: late(if at == 0 { 0.0 } else { 4.0 }),
            io_time: late(if at == 0 { 4.0 } else { 0.0 }),
            comm_bytes: vec![Bytes(0); 2],
            io_bytes: vec![Bytes(0), Bytes(if at == 0 { 2_000_000_000 } else { 0 })],
        };
    }
    let traffic = |messages, bytes| Traffic { messages, bytes: Bytes(bytes) };
    profile.ranks[1].messages = vec![(WorldRank(0), traffic(1, 300)), (WorldRank(3), traffic(2, 600))];
    profile.functions[1].sizes_out = SizeCounts(vec![0, 0, 0, 0, 0, 0, 0, 0, 0, 3]);
    profile.functions[2].latency = vec![(seconds(4.0), 3)];
    profile.functions[2].longest = seconds(4.0);
    profile.files.push(written("/run/a/field.dat", Layer::Posix, cost(0, 4.0, 2_000_000_000)));
    profile
}

#[test]
fn hovering_gives_values_and_headings_sort() {
    let hover = |plot: &str, x: f64, y: f64| json!(["hover", plot, x, y]);
    let sort = |heading: &str| json!(["click", format!("#functions th:has-text('{heading}')")]);
    let functions = || json!(["texts", "#functions td:first-child"]);
    let (ranks, matrix) = ("#ranks .plot", "#messages .plot");
    #[rustfmt::skip]
    let steps: &[(Value, &[&str])] = &[
        (hover(ranks, 0.5, 0.1), &["Rank 0", "Computation", "6.00 s (60.0%)", "Communication", "0 s (0.0%)", "I/O", "4.00 s (40.0%)"]),
        (hover("#timeline .plot >> nth=1", 0.7, 0.6), &["Rank 2, 5.00 s to 10.0 s", "Communication", "80.0%", "Sent and received", "0 B"]),
        (hover("#timeline .plot >> nth=2", 0.7, 0.1), &["Rank 0, 5.00 s to 10.0 s", "I/O", "80.0%", "Written and read", "2.00 GB"]),
        (hover(matrix, 0.9, 0.3), &["From rank 1, to rank 3", "Bytes", "600 B", "Messages", "2", "On-node", "0.0%"]),
        (json!(["press", matrix, "ArrowLeft"]), &["From rank 1, to rank 2", "No message recorded"]),
        (json!(["press", matrix, "ArrowLeft", "ArrowLeft", "ArrowLeft"]), &["From rank 1, to rank 0", "Bytes", "300 B", "Messages", "1", "On-node", "100.0%"]),
        (hover("#sizes .plot", 9.5 / 12.0, 0.5), &["256 B to 511 B", "Count", "3", "Share", "100.0%"]),
        (hover("#latency .plot", 0.6, 0.5), &["3.16 s to 5.62 s", "Calls", "3", "Share of the calls", "100.0%", "Share of the time", "100.0%"]),
        (functions(), &["MPI_Barrier", "write", "MPI_Send"]),
        // 2.00 GB is more than 900 B.
        (sort("Bytes out"), &[]),
        (functions(), &["write", "MPI_Send", "MPI_Barrier"]),
        (sort("Bytes out"), &[]),
        (functions(), &["MPI_Barrier", "MPI_Send", "write"]),
        (sort("Function"), &[]),
        (sort("Function"), &[]),
        (functions(), &["write", "MPI_Send", "MPI_Barrier"]),
    ];
    shows(&one_writer(), &[], steps);
}

#[test]
fn the_page_is_whole_without_script() {
    let steps: &[(Value, &[&str])] = &[
        (json!(["shown", ".shares b"]), &["60.0%", "30.0%", "10.0%"]),
        (json!(["shown", "#ranks .x-title"]), &["Time (seconds)"]),
        (json!(["shown", "#files td >> nth=0"]), &["/run/a/field.dat"]),
        // Rank 0's I/O is the last 40% of the first row; the nodes meet between ranks 1 and 2.
        (json!(["texts", "#ranks path.io[d='M0.6 0.1H1V0.9H0.6z']:visible"]), &[""]),
        (json!(["texts", "#messages path.boundary[d='M2 0L2 4M0 2L4 2']:visible"]), &[""]),
        (json!(["texts", "th button"]), &[]),
    ];
    shows(&one_writer(), &["no-script"], steps);
}

#[test]
fn users_text_stays_text_in_the_browser() {
    let name = "=<b id=user>\"'&amp;<!--<script>\u{1b}\n\u{202e}`";
    let shown = r#"=<b id=user>"'&amp;<!--<script>\u{1b}\n\u{202e}`"#;
    let mut profile = everything();
    profile.run.command = vec![name.into(), "</title></code><b id=user>".into()];
    (profile.run.mpi, profile.run.mpiprof_version) = (name.into(), name.into());
    (profile.regions[0].name, profile.communicators[0].name) = (name.into(), name.into());
    profile.nodes[0].fabric_ports[0].name = name.into();
    profile.ranks.iter_mut().for_each(|rank| rank.host = name.into());
    profile.functions.iter_mut().for_each(|function| function.name = name.into());
    profile.files.iter_mut().for_each(|file| (file.path, file.file_system) = (name.into(), name.into()));
    profile.sites.iter_mut().for_each(|site| site.frames = vec![frame(name, name, 1)]);
    let (title, site) = (format!("{shown} · mpiprof"), format!("{shown}:1 in {shown}"));
    let first = |cells: &str| json!(["texts", format!("{cells} >> nth=0")]);
    let steps: &[(Value, &[&str])] = &[
        (json!(["texts", "#user"]), &[]),
        (json!(["evaluate", "html", "document.title"]), &[&title]),
        (first("#files td"), &[shown]),
        (first("#regions td"), &[shown]),
        (first("#sites .name"), &[&site]),
        (first("#network dl.facts dd"), &[shown]),
        (first("#incomplete dd"), &["4-5: nothing of them is in this report"]),
    ];
    shows(&profile, &[], steps);
}

#[test]
fn the_policy_forbids_loading_anything_and_running_other_script() {
    let attempt = "new Promise(done => {
        const broken = [];
        addEventListener('securitypolicyviolation', event =>
            broken.push(event.effectiveDirective) == 3 && done(broken.sort().join()));
        setTimeout(done, 20000, 'allowed');
        document.body.append(Object.assign(document.createElement('script'), { text: '1' }));
        new Image().src = 'beside.png';
        fetch('data:,').catch(() => {});
    })";
    let visit = visit(&job(1, 1.0), &[], json!([["evaluate", "html", attempt]]));
    assert_eq!(visit.seen, [["connect-src,img-src,script-src-elem"]]);
    assert!(!visit.complaints.is_empty(), "the driver misses the console's errors");
}

#[test]
fn a_large_job_makes_a_small_page_that_still_names_its_straggler() {
    let mut profile = synthetic::profile(10_000);
    profile.ranks[5000].functions.clear();
    // Every block of the matrix is in use.
    for rank in profile.ranks.iter_mut().step_by(96) {
        let traffic = |to: u32| Traffic { messages: 1_000_000 + u64::from(to), bytes: Bytes(to.into()) };
        rank.messages = (0..10_000).step_by(96).map(|to| (WorldRank(to), traffic(to))).collect();
    }
    let page = page(&profile);
    assert!(page.len() < 5_000_000, "{} bytes", page.len());
    assert!(page.contains("100 s on rank 5000") && page.contains("Ranks 4992-5087"));
}

#[test]
fn latencies_fall_in_quarters_of_a_decade() {
    let mut function = synthetic::profile(1).functions.remove(0);
    function.latency = vec![(Nanos(0), 0), (Nanos(1000), 90), (Nanos(1500), 6), (Nanos(225_250), 4)];
    let bins = latency::histogram(&function);
    let bins: Vec<_> =
        bins.iter().map(|(&at, bin)| (latency::edge(at).0, bin.calls, bin.call_share)).collect();
    assert_eq!(bins, [(1000, 96, 0.96), (177_828, 4, 0.04)]);
    assert_eq!(latency::histogram(&function)[&21].time_share, 0.901);
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn bands_lose_nothing(size in 1..200u32, most in 1..40u32, lost in 0..200usize) {
        let mut profile = synthetic::profile(size);
        profile.ranks.retain(|rank| rank.rank.0 == 0 || rank.rank.0 as usize != lost);
        let (analysis, bands) = (Analysis::of(&profile), Bands::of(&profile, most));
        prop_assert!(bands.count() <= most as usize && bands.range(bands.count() - 1).1 == size - 1);

        let sent: Bytes = profile.ranks.iter().flat_map(|rank| &rank.messages).map(|to| to.1.bytes).sum();
        prop_assert_eq!(matrix(&profile, bands).values().map(|cell| cell.traffic.bytes).sum::<Bytes>(), sent);
        let timelines = &analysis.timelines().as_ref().unwrap().by_band;
        let io: Nanos = timelines.iter().flatten().map(|bin| bin.split.io).sum();
        prop_assert_eq!(io, analysis.summary.summed.io);

        let slowest = analysis.summary.slowest_io.unwrap();
        let band = bands.times(&analysis)[bands.band_of(slowest.rank).unwrap()].unwrap();
        prop_assert_eq!(band.most[2], (slowest.rank, slowest.time));
        let chosen = standouts(&analysis, 12);
        prop_assert!(chosen.len() <= 12 && chosen.iter().any(|&at| analysis.ranks[at].rank == slowest.rank));
    }
}
