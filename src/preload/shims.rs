//! The exported functions, generated from the tables in `wrappers/`.
#![allow(non_snake_case, non_upper_case_globals, unused_variables, clippy::too_many_arguments)]

use super::call::{Call, Function, Pointer, Text, Word};
use super::cpu::Carried;
use super::files::stream::Stream;
use super::files::{Fd, Position, Position::*, aio, hdf5, paths, posix, stdio};
use super::loader::Slot;
use super::mpi::communicators::NO_PEER;
use super::mpi::datatypes::Data;
use super::mpi::outcomes::{All, AllIf, Any, Listed};
use super::mpi::requests::When::*;
use super::mpi::volume::{Blocks::*, Volume};
use super::mpi::{
    collectives, communicators, completion, control, datatypes, mpi_io, one_sided, orphans, p2p, plain,
    requests, spawn,
};
use super::recorder::modules;
use super::run::{endings, flow, lifecycle, signals};
use crate::live::layout::{Direction::*, Op};

include!(concat!(env!("OUT_DIR"), "/shims.rs"));
