//! Text, CSV and HTML. These lay figures out and compute none.
#![forbid(unsafe_code)]
