//! Traces whose answers are known by arithmetic, and traces that are damaged.

pub mod analysis;
mod made_up;
mod reading;
