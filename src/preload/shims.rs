//! The exported functions, generated from the tables in `wrappers/`, and the constructor.
#![allow(non_snake_case, non_upper_case_globals, unused_variables, clippy::too_many_arguments)]

use core::ffi::{c_char, c_int};

use super::files::paths::Subject::*;
use super::files::stream::Stream;
use super::files::{
    Fd, Position, Position::*, aio, held, libaio, listing, mappings, paths, posix, stdio, unsized_stdio,
};
use super::ground::cpu::{Answer, Carried, Word};
use super::ground::loader::Slot;
use super::ground::state::{ATTACHED, WATCHES_FILES};
use super::hdf5;
use super::lifecycle::{self, endings, finish, flow, linking, offspring, signals, start};
use super::mpi::arguments::{Counts, FileHandle, Handle, Handles};
use super::mpi::datatypes::Data;
use super::mpi::identities::Makers::*;
use super::mpi::outcomes::{All, AllIf, Any, Listed};
use super::mpi::parts::PARTITIONED;
use super::mpi::requests::When::*;
use super::mpi::routes::NO_PEER;
use super::mpi::statuses::Statuses;
use super::mpi::volume::{Blocks::*, Volume};
use super::mpi::{
    collectives, communicators, completion, control, datatypes, mpi_io, one_sided, orphans, p2p, plain,
    requests, spawn,
};
use super::recorder::{Call, Function, Pointer, Text};
use super::sampler::{disguise, sleeps};
use crate::counters::{Direction::*, Op};

slot_resolver!(Slot::resolve);

include!(concat!(env!("OUT_DIR"), "/shims.rs"));

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: unsafe extern "C" fn(c_int, *const *const c_char) = {
    unsafe extern "C" fn construct(count: c_int, arguments: *const *const c_char) {
        // SAFETY: glibc calls each constructor once, with the arguments of `main`.
        unsafe { lifecycle::at_load(core::slice::from_raw_parts(arguments, count as usize), LIBC_SLOTS) }
    }
    construct
};
