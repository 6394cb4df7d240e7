//! Steps from a frame to its caller's. The rule for each return address is read once from the
//! object's unwind tables, after which a step costs an addition and a load.

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, NativeEndian, Register, RegisterRule, UnwindContext,
    UnwindContextStorage, UnwindSection, UnwindTableRow,
};

use super::Object;
use crate::preload::call::Caller;
use crate::preload::cpu::{FRAME_REGISTER, RETURN_REGISTER, STACK_REGISTER};

const WORD: i64 = size_of::<usize>() as i64;

pub enum Unwinding {
    Rule(Rule),
    /// The first frame of a thread.
    Outermost,
    Unknown,
}

/// Where the next return address lies, and the frame pointer that goes with it.
#[derive(Clone, Copy)]
pub struct Rule {
    offset: i32,
    /// From the next return address. 0 if the register is unchanged.
    saved_frame_pointer: i16,
    from_frame_pointer: bool,
}

impl Rule {
    pub fn to_word(self) -> u64 {
        u64::from(self.offset as u32)
            | u64::from(self.saved_frame_pointer as u16) << 32
            | u64::from(self.from_frame_pointer) << 48
    }

    #[inline(always)]
    pub fn from_word(word: u64) -> Self {
        Self {
            offset: word as i32,
            saved_frame_pointer: (word >> 32) as i16,
            from_frame_pointer: word >> 48 != 0,
        }
    }

    /// `caller` must be at the return address that this rule is for.
    #[inline(always)]
    pub fn step(self, caller: Caller) -> Caller {
        let base = if self.from_frame_pointer { caller.frame } else { caller.stack + WORD as usize };
        let stack = base.wrapping_add_signed(self.offset as isize);
        let frame = match self.saved_frame_pointer {
            0 => caller.frame,
            // SAFETY: the unwind table says that the register was saved there, in an active frame.
            saved => unsafe { (stack.wrapping_add_signed(saved as isize) as *const usize).read() },
        };
        Caller { stack, frame }
    }
}

/// On the stack, because the heap is not ours to use.
struct Storage;

impl UnwindContextStorage<usize> for Storage {
    type Rules = [(Register, RegisterRule<usize>); 18];
    type Stack = [UnwindTableRow<usize, Self>; 3];
}

pub fn at(object: &Object, return_address: usize) -> Unwinding {
    read_row(object, return_address as u64 - 1).unwrap_or(Unwinding::Unknown)
}

fn read_row(object: &Object, address: u64) -> Option<Unwinding> {
    let index = object.unwind_index()?;
    let bases = BaseAddresses::default().set_eh_frame_hdr(index.as_ptr() as u64);
    let index = EhFrameHdr::new(index, NativeEndian).parse(&bases, WORD as u8).ok()?;
    let frames_start = index.eh_frame_ptr().direct().ok()?;
    let frames = EhFrame::new(object.bytes_from(frames_start as usize)?, NativeEndian);
    let bases = bases.set_eh_frame(frames_start);
    let mut context = UnwindContext::<usize, Storage>::new_in();
    let table = index.table()?;
    let row = table
        .unwind_info_for_address(&frames, &bases, &mut context, address, EhFrame::cie_from_offset)
        .ok()?;

    match row.register(RETURN_REGISTER) {
        Some(RegisterRule::Offset(offset)) if offset == -WORD => {}
        None | Some(RegisterRule::Undefined) => return Some(Unwinding::Outermost),
        _ => return None,
    }
    let CfaRule::RegisterAndOffset { register: base @ (STACK_REGISTER | FRAME_REGISTER), offset } =
        *row.cfa()
    else {
        return None;
    };
    let saved_frame_pointer = match row.register(FRAME_REGISTER) {
        None | Some(RegisterRule::SameValue) => 0,
        Some(RegisterRule::Offset(offset)) => offset + WORD,
        _ => return None,
    };
    Some(Unwinding::Rule(Rule {
        from_frame_pointer: base == FRAME_REGISTER,
        offset: (offset - WORD).try_into().ok()?,
        saved_frame_pointer: saved_frame_pointer.try_into().ok()?,
    }))
}
