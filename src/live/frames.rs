//! Takes apart a [`stream`] of frames, from a rank or from a node's file.

use std::io::{self, ErrorKind, Read};

use crate::counters::stream;
use crate::counters::stream::PREFIX_SIZE;

/// Whether the next frame holds counters, and its bytes: those with their prefix, any other without.
/// `None` at the [`stream::END`].
pub fn read_frame(input: &mut impl Read) -> io::Result<Option<(bool, Vec<u8>)>> {
    let mut prefix = [0; PREFIX_SIZE];
    input.read_exact(&mut prefix)?;
    if prefix == stream::END {
        return Ok(None);
    }
    let (is_counters, length) = stream::frame_of(prefix);
    let rest = length.checked_sub(PREFIX_SIZE as u64).ok_or(ErrorKind::InvalidData)?;
    let mut bytes = if is_counters { prefix.to_vec() } else { Vec::new() };
    if input.take(rest).read_to_end(&mut bytes)? as u64 != rest {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    Ok(Some((is_counters, bytes)))
}
