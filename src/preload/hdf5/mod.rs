//! HDF5, as a layer above the others. It sets no context, so the calls beneath it count as ever.

mod calls;
mod libraries;
mod queries;

pub use calls::{close, flush, open, transfer};
