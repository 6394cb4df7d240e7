//! A rank's live counters: flat records in a mapped file, which outlast a killed process.
//!
//! The rank itself reads them at `MPI_Finalize` with the same code as `recover` and `top` do from
//! outside, so a recovered report is made exactly as a usual one is.

mod counters;
mod files;
mod jobs;
mod latency;
pub mod layout;
pub mod leftovers;
mod messages;
mod rank;
mod symbols;
mod timeline;
mod unfinished;

pub use counters::{Closing, Counters, Damage, Description, Fate};
pub use jobs::{Job, Leftover};
pub use rank::Observation;
pub use symbols::{Addresses, Symbols};
