//! The per-rank tables, column by column.

use super::ranks::Flow;
use super::{Analysis, Group, RankFigures};
use crate::profile::{Function, Profile, Tally};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Nanos,
    Count,
    Bytes,
    BytesPerSecond,
}

/// One figure of every rank.
#[derive(Clone, Debug, PartialEq)]
pub struct RankColumn {
    pub name: String,
    pub unit: Unit,
    /// In the order of [`Profile::ranks`].
    pub values: Vec<u64>,
    pub minimum: u64,
    pub maximum: u64,
    pub average: f64,
}

impl RankColumn {
    pub fn new(name: &str, unit: Unit, values: impl IntoIterator<Item = u64>) -> Self {
        let values: Vec<u64> = values.into_iter().collect();
        Self {
            name: name.into(),
            unit,
            minimum: values.iter().copied().min().unwrap_or(0),
            maximum: values.iter().copied().max().unwrap_or(0),
            average: values.iter().map(|&value| u128::from(value)).sum::<u128>() as f64
                / values.len().max(1) as f64,
            values,
        }
    }
}

/// One figure of a tally.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Time,
    Calls,
    BytesOut,
    BytesIn,
}

impl Measure {
    fn of(self, tally: &Tally) -> u64 {
        match self {
            Self::Time => tally.time.0,
            Self::Calls => tally.calls,
            Self::BytesOut => tally.bytes_out.0,
            Self::BytesIn => tally.bytes_in.0,
        }
    }

    fn unit(self) -> Unit {
        match self {
            Self::Time => Unit::Nanos,
            Self::Calls => Unit::Count,
            Self::BytesOut | Self::BytesIn => Unit::Bytes,
        }
    }
}

fn column(analysis: &Analysis, name: &str, unit: Unit, figure: impl Fn(&RankFigures) -> u64) -> RankColumn {
    RankColumn::new(name, unit, analysis.ranks.iter().map(figure))
}

/// A column for each I/O group. Those that the mode does not record are zero.
fn io_groups(analysis: &Analysis, measure: Measure) -> impl Iterator<Item = RankColumn> {
    let groups = Group::IO.into_iter().chain(Group::BENEATH);
    groups.map(move |group| {
        column(analysis, group.name(), measure.unit(), |rank| measure.of(&rank.groups[group]))
    })
}

pub fn timing(analysis: &Analysis) -> Vec<RankColumn> {
    let time = |name, figure: fn(&RankFigures) -> u64| column(analysis, name, Unit::Nanos, figure);
    let mut columns =
        vec![time("wall", |rank| rank.split.wall.0), time("compute", |rank| rank.split.compute.0)];
    if analysis.profile.run.mode.records_communication() {
        columns.push(time("comm", |rank| rank.split.comm.0));
    }
    columns.push(time("I/O", |rank| rank.split.io.0));
    columns.extend(io_groups(analysis, Measure::Time));
    columns
}

pub fn calls_and_memory(analysis: &Analysis) -> Vec<RankColumn> {
    let calls = |name, groups| column(analysis, name, Unit::Count, |rank| rank.groups.sum(groups).calls);
    let mut columns = Vec::new();
    if analysis.profile.run.mode.records_communication() {
        columns.push(calls("comm", &[Group::Communication]));
    }
    columns.extend(io_groups(analysis, Measure::Calls));
    let resources = analysis.profile.ranks.iter().map(|rank| rank.resources.as_ref());
    let peaks = resources.map(|used| used.map_or(0, |used| used.peak_memory.0));
    columns.push(RankColumn::new("memory", Unit::Bytes, peaks));
    columns
}

type NamedFlow = (&'static str, fn(&RankFigures) -> Flow);

/// The bytes and the rates of messages and of I/O, in the direction of `measure`.
pub fn flows(analysis: &Analysis, measure: Measure) -> Vec<RankColumn> {
    let messages_and_io: [NamedFlow; 2] = match measure {
        Measure::BytesIn => [("received", |rank| rank.received), ("read", |rank| rank.read)],
        _ => [("sent", |rank| rank.sent), ("written", |rank| rank.written)],
    };
    let recorded = &messages_and_io[usize::from(!analysis.profile.run.mode.records_communication())..];
    let bytes_and_rates = recorded.iter().flat_map(|&(name, flow)| {
        [
            column(analysis, name, Unit::Bytes, |rank| flow(rank).bytes.0),
            column(analysis, "rate", Unit::BytesPerSecond, |rank| flow(rank).rate().round() as u64),
        ]
    });
    bytes_and_rates.chain(io_groups(analysis, measure)).collect()
}

/// A column for each function, less those that moved no bytes where bytes are asked for.
pub fn by_function(profile: &Profile, measure: Measure) -> impl Iterator<Item = RankColumn> {
    // One pass over the ranks fills this many columns, and no more are in memory at once.
    const BATCH: usize = 32;
    let batch = move |(index, functions): (usize, &[Function])| {
        let mut columns = vec![vec![0; profile.ranks.len()]; functions.len()];
        for (row, rank) in profile.ranks.iter().enumerate() {
            for (id, tally) in &rank.functions {
                if let Some(values) =
                    usize::from(id.0).checked_sub(index * BATCH).and_then(|at| columns.get_mut(at))
                {
                    values[row] = measure.of(tally);
                }
            }
        }
        let named = functions.iter().zip(columns);
        named
            .map(|(function, values)| RankColumn::new(&function.short, measure.unit(), values))
            .collect::<Vec<_>>()
    };
    let columns = profile.functions.chunks(BATCH).enumerate().flat_map(batch);
    columns.filter(|column| column.unit != Unit::Bytes || column.maximum > 0)
}
