//! Turns the rows into the list of counted functions that `src/profile/meaning.rs` includes.

use std::fmt::{Result, Write};

use super::table::{Library, Row};

/// The first row of each counted function. Its place here is its index in the library.
pub fn counted(rows: &[Row]) -> Vec<&Row> {
    let mut listed: Vec<&Row> = Vec::new();
    for row in rows.iter().filter(|row| row.short.is_some()) {
        match listed.iter().find(|first| first.short == row.short) {
            Some(first) => {
                assert_eq!(first.meaning, row.meaning, "the rows of {} differ in meaning", name(first))
            }
            None => listed.push(row),
        }
    }
    listed
}

/// That of a counted row's function, in the counters and in the profile.
pub fn name(row: &Row) -> &str {
    row.short.as_ref().filter(|_| row.library != Library::Mpi).unwrap_or(&row.names[0])
}

/// Writes an array of each function's name, short name and meaning.
pub fn list(rows: &[Row], out: &mut String) -> Result {
    writeln!(out, "&[")?;
    for row in counted(rows) {
        writeln!(
            out,
            "({:?}, {:?}, {}),",
            name(row),
            row.short.as_deref().unwrap_or_default(),
            meaning(&row.meaning)
        )?;
    }
    writeln!(out, "]")
}

/// An action or a flag that `Meaning` lacks is a compile error in the generated list.
fn meaning(words: &str) -> String {
    let mut words = words.split_whitespace();
    let (initial, rest) = words.next().expect("%means names an action").split_at(1);
    let flags: String = words.map(|flag| format!("{flag}: true, ")).collect();
    format!("Meaning {{ action: Action::{}{rest}, {flags}..Meaning::UNKNOWN }}", initial.to_uppercase())
}
