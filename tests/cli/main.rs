//! The executable as a user meets it, and where a run's files end up.

mod commands;
mod jobs;
mod launching;
mod log_dir;
mod options;
mod publisher;
mod publishing;
mod sandbox;
mod unpacking;
