//! The section that opens the report.

use std::io;

use super::summary::{split, wording};
use crate::analysis::Analysis;
use crate::report::findings::{none_found, worded};
use crate::report::page::Page;

pub fn render(analysis: &Analysis, page: &mut Page) -> io::Result<()> {
    page.paragraph(&format!("{}.", split(analysis)))?;
    for remark in analysis.remarks().iter().filter(|remark| remark.limits_the_figures()) {
        page.paragraph(&wording(remark, analysis))?;
    }
    let findings = worded(analysis);
    if findings.is_empty() {
        return page.paragraph(&none_found(analysis));
    }
    for (number, worded) in (1..).zip(&findings) {
        page.gap();
        let heading = format!("{}: {}  [{}]", worded.title, worded.stake(), worded.finding.cause.rule());
        page.item(&format!("{number}. "), &heading)?;
        for (label, text) in [
            ("File", worded.file.as_ref()),
            ("Call", worded.call.as_ref()),
            ("Seen", Some(&worded.evidence)),
            ("Try", Some(&worded.next_step)),
        ] {
            text.map_or(Ok(()), |text| page.item(&format!("   {label:<6}"), text))?;
        }
    }
    Ok(())
}
