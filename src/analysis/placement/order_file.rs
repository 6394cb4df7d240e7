//! Reads a `MPICH_RANK_ORDER` file.

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum OrderError {
    #[error("line {line}: {entry:?} is neither a rank nor a range such as 0-15")]
    Entry { line: usize, entry: String },
    #[error("line {line}: rank {rank} is not in this job, whose ranks are 0 to {last}")]
    Beyond { line: usize, rank: u32, last: usize },
    #[error("line {line}: rank {rank} is repeated; it is also on line {first}")]
    Repeated { line: usize, rank: u32, first: usize },
    #[error("rank {rank} is missing: the file lists {listed} of the job's {ranks} ranks")]
    Missing { rank: usize, listed: usize, ranks: usize },
}

/// The ranks in the order of `text`, which must list each of a job's `ranks` once.
pub fn parse_order(text: &str, ranks: usize) -> Result<Vec<u32>, OrderError> {
    let mut line_of = vec![None; ranks];
    let mut order = Vec::new();
    for (line, content) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
        // Spaces separate entries, except around the dash of a range.
        let ends = content.split('#').next().unwrap_or_default().split('-');
        let content = ends.map(str::trim).collect::<Vec<_>>().join("-");
        let entries = content.split(|c: char| c.is_whitespace() || matches!(c, ',' | ';' | '"'));
        for entry in entries.filter(|entry| !entry.is_empty()) {
            let (first, last) = entry.split_once('-').unwrap_or((entry, entry));
            let range =
                first.parse::<u32>().ok().zip(last.parse().ok()).filter(|(first, last)| first <= last);
            let (first, last) =
                range.ok_or_else(|| OrderError::Entry { line, entry: entry.chars().take(40).collect() })?;
            if last as usize >= ranks {
                return Err(OrderError::Beyond { line, rank: last, last: ranks.saturating_sub(1) });
            }
            for rank in first..=last {
                if let Some(first) = line_of[rank as usize].replace(line) {
                    return Err(OrderError::Repeated { line, rank, first });
                }
                order.push(rank);
            }
        }
    }
    match line_of.iter().position(Option::is_none) {
        Some(rank) => Err(OrderError::Missing { rank, listed: order.len(), ranks }),
        None => Ok(order),
    }
}
