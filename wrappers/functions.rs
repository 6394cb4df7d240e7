//! Turns the rows into the list of counted functions that `src/profile/meaning.rs` includes.

use std::fmt::{Result, Write};

use super::table::{Library, Row};

/// Writes an array of each function's name, short name and meaning.
pub fn list(rows: &[Row], out: &mut String) -> Result {
    let mut listed: Vec<&Row> = Vec::new();
    writeln!(out, "&[")?;
    for row in rows {
        let Some(short) = &row.short else { continue };
        if let Some(first) = listed.iter().find(|first| first.short == row.short) {
            assert_eq!(first.meaning, row.meaning, "the rows of {short} differ in meaning");
            continue;
        }
        listed.push(row);
        let name = if row.library == Library::Mpi { &row.names[0] } else { short };
        writeln!(out, "({name:?}, {short:?}, {}),", meaning(&row.meaning))?;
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
