//! I/O totals in the form of `darshan-parser --total`.

use std::io::{self, Write};

use crate::analysis::totals::{Total, totals};
use crate::profile::Profile;

pub fn write(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    totals(profile).into_iter().try_for_each(|(name, total)| match total {
        Total::Count(count) => writeln!(out, "total_{name}: {count}"),
        Total::Time(time) => writeln!(out, "total_{name}: {:.6}", time.seconds()),
    })
}
