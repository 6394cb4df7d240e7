//! A finished job, as the commands and the rows of its profile show it.

use std::collections::BTreeMap;
use std::process::Command;

use mpiprof::profile::{FileUse, Layer, Transfers};

use super::{MPIPROF, Run};

impl Run {
    /// What `mpiprof WORDS PROFILE` prints.
    #[track_caller]
    pub fn printed_by(&self, words: &[&str]) -> String {
        let output = Command::new(MPIPROF).args(words).arg(self.profile_path()).output().unwrap();
        assert!(output.status.success(), "{}\n{self}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// The rows of `mpiprof csv TABLE`: the cells of these columns, joined by spaces.
    #[track_caller]
    pub fn csv(&self, table: &str, columns: &str) -> Vec<String> {
        let text = self.printed_by(&["csv", table]);
        let chosen = |row: BTreeMap<String, String>| {
            columns.split(',').map(|column| row[column].as_str()).collect::<Vec<_>>().join(" ")
        };
        csv::Reader::from_reader(text.as_bytes()).deserialize().map(|row| chosen(row.unwrap())).collect()
    }

    /// A number of `mpiprof csv summary`.
    #[track_caller]
    pub fn summary(&self, key: &str) -> f64 {
        self.cell("summary", "key,value", key)
    }

    /// A number of `mpiprof csv ranks`.
    #[track_caller]
    pub fn rank_figure(&self, rank: u32, column: &str) -> f64 {
        self.cell("ranks", &format!("rank,{column}"), &rank.to_string())
    }

    /// The second of two columns, where the first is `key`.
    #[track_caller]
    fn cell(&self, table: &str, columns: &str, key: &str) -> f64 {
        let rows = self.csv(table, columns);
        rows.iter().find_map(|row| row.strip_prefix(&format!("{key} "))).unwrap().parse().unwrap()
    }

    /// The records of one layer for the files in the job's folder, by their paths from there.
    #[track_caller]
    pub fn files(&self, layer: Layer) -> BTreeMap<String, FileUse> {
        let folder = format!("{}/", self.folder.display());
        let rows = self.profile().files.into_iter().filter(|file| file.layer == layer);
        rows.filter_map(|file| Some((file.path.strip_prefix(&folder)?.to_owned(), file))).collect()
    }

    /// The numbers that the program printed, line by line.
    pub fn printed_numbers(&self) -> Vec<Vec<f64>> {
        let numbers = |line: &str| line.split_whitespace().map(|word| word.parse().unwrap()).collect();
        self.stdout.lines().map(numbers).collect()
    }
}

/// Calls and bytes, then the calls that were consecutive, went forward past a gap, and went back.
pub fn shape(transfers: &Transfers) -> [u64; 5] {
    let Transfers { calls, bytes, sequential, consecutive, random, .. } = *transfers;
    [calls, bytes.0, consecutive, sequential - consecutive, random]
}
