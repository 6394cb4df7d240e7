//! Compares a profile's calls and bytes with the known answers.

use std::collections::BTreeMap;

use mpiprof::profile::{Mode, Profile, Tally};

/// A profile's tallies. A claim about them is a line `RANK FUNCTION TAG CALLS BYTES_OUT BYTES_IN`.
///
/// A rank of `*` stands for each rank, and a number of `*` for any. Lines about one row add up. A claim
/// about calls that the profile's mode does not record, such as `p` under `-ios`, means that they are absent.
pub struct Table {
    rows: BTreeMap<Key, Tally>,
    ranks: Vec<u32>,
    mode: Mode,
}

/// Rank, function and tag.
type Key = (u32, String, char);

/// Calls, bytes out and bytes in.
type Numbers = [Option<u64>; 3];

/// These only look at or change local state, so a profile may list them or not.
const OPTIONAL: [&str; 6] = [
    "MPI_Finalize",
    "MPI_Cancel",
    "MPI_Request_free",
    "MPI_Buffer_detach",
    "MPI_Pcontrol",
    "MPI_File_get_size",
];

impl Table {
    pub fn of(profile: &Profile) -> Self {
        let mut rows = BTreeMap::new();
        for rank in &profile.ranks {
            for &(id, tally) in &rank.functions {
                let function = profile.function(id);
                let key = (rank.rank.0, function.name.clone(), function.tag.letter());
                assert!(rows.insert(key, tally).is_none(), "{} is listed twice", function.name);
            }
        }
        Self { rows, ranks: profile.ranks.iter().map(|rank| rank.rank.0).collect(), mode: profile.run.mode }
    }

    /// One row; all zero if it is absent.
    pub fn get(&self, rank: u32, function: &str, tag: char) -> Tally {
        self.rows.get(&(rank, function.to_owned(), tag)).copied().unwrap_or_default()
    }

    /// The sum over all ranks of the functions that have one of these tags.
    pub fn total(&self, tags: &str) -> Tally {
        self.sum(|_, _, tag| tags.contains(tag))
    }

    /// The sum of the rows chosen by rank, function and tag.
    pub fn sum(&self, chosen: impl Fn(u32, &str, char) -> bool) -> Tally {
        let mut sum = Tally::default();
        for (_, tally) in self.rows.iter().filter(|((rank, function, tag), _)| chosen(*rank, function, *tag))
        {
            sum += *tally;
        }
        sum
    }

    #[track_caller]
    pub fn assert_includes(&self, claims: &str) {
        self.assert_none(self.contradictions(&self.parse(claims)));
    }

    /// No other row may be there, but for `MPI_Init` and the calls beneath MPI-IO, which the library chooses.
    #[track_caller]
    pub fn assert_exactly(&self, claims: &str) {
        let claims = self.parse(claims);
        let mut faults = self.contradictions(&claims);
        for (key @ (_, function, tag), tally) in &self.rows {
            let optional = OPTIONAL.contains(&function.as_str()) && numbers(tally)[1..] == [Some(0); 2];
            let beneath = "<:".contains(*tag) && self.mode.records_beneath();
            if !(claims.contains_key(key) || function == "MPI_Init" || optional || beneath) {
                faults.push(fault(key, [Some(0); 3], numbers(tally)));
            }
        }
        self.assert_none(faults);
    }

    #[track_caller]
    fn assert_none(&self, faults: Vec<String>) {
        assert!(
            faults.is_empty(),
            "calls, bytes out and in, in mode {:?}:\n{}",
            self.mode,
            faults.join("\n")
        );
    }

    fn contradictions(&self, claims: &BTreeMap<Key, Numbers>) -> Vec<String> {
        let check = |(key, &claimed): (&Key, &Numbers)| {
            let (rank, function, tag) = key;
            let found = numbers(&self.get(*rank, function, *tag));
            let expected = if self.records(function, *tag) { claimed } else { [Some(0); 3] };
            let agree =
                expected.iter().zip(found).all(|(&expected, found)| expected.is_none() || expected == found);
            (!agree).then(|| fault(key, expected, found))
        };
        claims.iter().filter_map(check).collect()
    }

    fn records(&self, function: &str, tag: char) -> bool {
        match tag {
            _ if ["MPI_Init", "MPI_Session_init"].contains(&function) => true,
            'c' | 'p' | 'w' | 'm' => self.mode.records_communication(),
            '<' | ':' => self.mode.records_beneath(),
            _ => true,
        }
    }

    fn parse(&self, text: &str) -> BTreeMap<Key, Numbers> {
        let number = |word: &str| (word != "*").then(|| word.parse::<u64>().expect("a number or *"));
        let mut claims = BTreeMap::new();
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            let [rank, function, tag, calls, out, into] = line.split_whitespace().collect::<Vec<_>>()[..]
            else {
                panic!("not a claim: {line}");
            };
            for rank in number(rank).map_or_else(|| self.ranks.clone(), |rank| vec![rank as u32]) {
                let key = (rank, function.to_owned(), tag.parse().expect("a tag is one letter"));
                let sums: &mut Numbers = claims.entry(key).or_insert([Some(0); 3]);
                for (sum, word) in sums.iter_mut().zip([calls, out, into]) {
                    *sum = sum.zip(number(word)).map(|(sum, more)| sum + more);
                }
            }
        }
        assert!(!claims.is_empty(), "nothing is claimed");
        claims
    }
}

/// How far the calibration of our clock may be out, as a share of the time.
pub const CLOCK_ERROR: f64 = 0.01;

/// For bounds that hold on a busy machine too.
#[track_caller]
pub fn assert_between(least: f64, seconds: f64, most: f64) {
    let range = least * (1.0 - CLOCK_ERROR)..=most * (1.0 + CLOCK_ERROR);
    assert!(range.contains(&seconds), "{seconds} s is not from {least} to {most} s");
}

fn numbers(tally: &Tally) -> Numbers {
    [tally.calls, tally.bytes_out.0, tally.bytes_in.0].map(Some)
}

fn fault((rank, function, tag): &Key, expected: Numbers, found: Numbers) -> String {
    let show = |numbers: Numbers| numbers.map(|n| n.map_or("*".to_owned(), |n| n.to_string())).join(" ");
    format!("rank {rank} {function} ({tag}): expected {}, found {}", show(expected), show(found))
}
