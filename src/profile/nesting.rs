//! Bounds the nesting of JSON as it streams by. The parser keeps a byte for each open level of a
//! member that it skips, so without this a file of brackets would be read into memory whole.

use std::io::{self, Read};

pub const MOST_LEVELS: u32 = 32;

pub struct DepthLimited<R> {
    input: R,
    levels: u32,
    in_string: bool,
    escaped: bool,
}

impl<R> DepthLimited<R> {
    pub fn new(input: R) -> Self {
        Self { input, levels: 0, in_string: false, escaped: false }
    }

    pub fn is_too_deep(&self) -> bool {
        self.levels > MOST_LEVELS
    }

    fn follow(&mut self, byte: u8) {
        match (self.in_string, byte) {
            (true, _) if self.escaped => self.escaped = false,
            (true, b'\\') => self.escaped = true,
            (_, b'"') => self.in_string = !self.in_string,
            (false, b'[' | b'{') => self.levels += 1,
            (false, b']' | b'}') => self.levels = self.levels.saturating_sub(1),
            _ => {}
        }
    }
}

/// Reports the end of the input where the nesting passes the limit.
impl<R: Read> Read for DepthLimited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.is_too_deep() {
            return Ok(0);
        }
        let count = self.input.read(buffer)?;
        let too_deep = buffer[..count].iter().position(|&byte| {
            self.follow(byte);
            self.is_too_deep()
        });
        Ok(too_deep.unwrap_or(count))
    }
}
