//! What the library in a rank writes and the executable reads: flat records in a mapped file,
//! the names of those files, and the stream that carries them to the reporter.
#![forbid(unsafe_code)]

mod counter;
mod description;
pub mod events;
mod framing;
mod hint;
mod latency;
mod layout;
mod machine;
mod origin;
pub mod places;
pub mod settings;
mod settling;
pub mod stacks;
pub mod stream;
mod terms;
mod units;

pub use counter::Counter;
pub use description::*;
pub use framing::{Id, Label};
pub use hint::cold_path;
pub use layout::*;
pub use machine::*;
pub use origin::*;
pub use settings::{PathBytes, Settings, joined};
pub use stacks::{Marker, Place};
pub use stream::Task;
pub use terms::*;
pub use units::*;
