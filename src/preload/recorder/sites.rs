//! Finds the counters of a call site from the caller's registers.
//!
//! A return address in the user's code gives its site with one look-up. One in a runtime library,
//! such as MPI's Fortran bindings, gives the rule that leads to the next return address.

use core::ops::Range;

use super::function::Function;
use super::owner::Owner;
use super::{config, corrections, modules};
use crate::counters::{
    Bytes, Class, Direction, FrameRecord, FunctionRecord, Id, SiteRecord, Tag, size_range_of,
};
use crate::preload::ground::loader::unwind::{self, Unwinding};
use crate::preload::ground::{
    ARENA, Caller, Guard, Link, Object, Rule, StackPages, Stored, Table, guarded, loader,
};

/// Past this many return addresses, a thread's further sites count as "other".
const MOST_STEPS: usize = 1 << 14;

/// Libraries that make calls on the user's behalf, by how their file names start.
const RUNTIMES: [&str; 24] = [
    "libmpi.",
    "libmpi_",
    "libmpich",
    "libmpifort",
    "libmpicxx",
    "libmpigf",
    "libfmpich",
    "libc.",
    "libc-",
    "libpthread",
    "libstdc++",
    "libc++",
    "libgfortran",
    "libifcore",
    "libifport",
    "libflang",
    "libnvf.",
    "libf.",
    "libhdf5",
    "libnetcdf",
    "libpnetcdf",
    "libmca_common",
    "mca_",
    "libopen-pal",
];

pub struct Site {
    pub record: Stored<SiteRecord>,
    pub function_record: &'static FunctionRecord,
    pub(super) owner: &'static Owner,
    frame: Id,
    function: Function,
}

impl Site {
    #[inline(always)]
    pub fn tag(&self) -> Tag {
        self.function.tag
    }

    /// For the owner's thread. The thread's totals are left to the caller.
    #[inline(always)]
    pub(super) fn add_transfers(&self, direction: Direction, bytes: Bytes, times: u64) {
        self.record.bytes[direction as usize].add(bytes.0.wrapping_mul(times));
        self.function_record.sizes[direction as usize][size_range_of(bytes)].add(times);
    }

    /// For a send that was cancelled, or failed, after it was credited. Any thread may call it.
    pub fn take_back(&self, direction: Direction, bytes: Bytes) {
        corrections::take_back(&self.record.bytes[direction as usize], bytes.0);
        corrections::take_back(&self.function_record.sizes[direction as usize][size_range_of(bytes)], 1);
        corrections::take_back(&self.owner.thread.totals.bytes[Class::Communication as usize], bytes.0);
    }
}

pub enum Step {
    Arrive(Site),
    /// Go on at the caller, which is looked up under this path.
    Pass(Rule, Path),
}

/// The function and the frames that a walk has taken so far: 16 bits, 8 for their number, and the
/// latest one's id.
#[derive(Clone, Copy)]
pub struct Path(u64);

impl Path {
    fn depth(self) -> u8 {
        (self.0 >> 16) as u8
    }

    fn frame(self) -> Id {
        self.0 >> 24
    }

    fn with(self, frame: Id) -> Self {
        Self(frame << 24 | u64::from(self.depth() + 1) << 16 | self.0 & 0xffff)
    }
}

/// One recorder's.
pub struct Sites {
    /// By return address and path. A link is emptied when its module is unloaded.
    by_address: Table<Link<Step>>,
    pub(super) stack_pages: StackPages,
    /// By module and offset, and path. A module of 0 is for sites that have no address of their own.
    steps: Table<Step>,
    functions: Table<Stored<FunctionRecord>>,
    owner: &'static Owner,
}

impl Sites {
    pub(super) fn new(owner: &'static Owner) -> Self {
        let stack_pages = StackPages::default();
        Self { by_address: Table::new(), stack_pages, steps: Table::new(), functions: Table::new(), owner }
    }

    #[inline(always)]
    pub fn find(&self, caller: Caller, function: Function) -> Option<&'static Site> {
        match self.by_address.get((caller.return_address() as u64, function.key())).and_then(Link::get) {
            Some(Step::Arrive(site)) => Some(site),
            _ => self.walk(caller, function, &|_, _| {}),
        }
    }

    /// Shows `remember` each step that depends on no frame before it, with its return address.
    #[inline(never)]
    pub(super) fn walk(
        &self,
        mut caller: Caller,
        function: Function,
        remember: &impl Fn(usize, &'static Step),
    ) -> Option<&'static Site> {
        let mut path = Path(function.key());
        loop {
            let address = caller.return_address();
            let known = self.by_address.get((address as u64, path.0)).and_then(Link::get);
            let step = known.or_else(|| self.learn(address, path, function))?;
            let (rule, next) = match step {
                Step::Arrive(site) => {
                    if path.depth() == 0 {
                        remember(address, step);
                    }
                    return Some(site);
                }
                &Step::Pass(rule, next) => (rule, next),
            };
            if next.depth() == 0 {
                remember(address, step);
            }
            // SAFETY: the kernel has found those pages readable.
            let outer = unsafe { rule.step(caller, |address| self.stack_pages.has_or_learns(address)) };
            let Some(outer) = outer else { return self.ending_at(next.frame(), function) };
            (caller, path) = (outer, next);
        }
    }

    /// The next library will take the addresses of one that is unloaded, with other lines and
    /// other frames at them. Any thread may call it.
    pub(super) fn forget_addresses(&self, addresses: &Range<usize>) {
        let stale = self.by_address.iter().filter(|(key, _)| addresses.contains(&(key.0 as usize)));
        stale.for_each(|(_, link)| link.set(None));
    }

    /// This recorder's own counters for another's site.
    pub(super) fn twin_of(&self, site: &Site) -> Option<&'static Site> {
        self.ending_at(site.frame, site.function)
    }

    /// The site whose outermost frame is that one.
    #[cold]
    fn ending_at(&self, frame: Id, function: Function) -> Option<&'static Site> {
        let step = self.steps.get((frame, function.key()));
        match step.or_else(|| guarded(|guard| self.last_step(guard, frame, function)))? {
            Step::Arrive(site) => Some(site),
            Step::Pass(..) => None,
        }
    }

    fn last_step(&self, guard: &Guard, frame: Id, function: Function) -> &'static Step {
        self.steps.get_or_insert_with(guard, (frame, function.key()), || self.arrive(guard, frame, function))
    }

    #[cold]
    fn learn(&self, address: usize, path: Path, function: Function) -> Option<&'static Step> {
        guarded(|guard| {
            let key = (address as u64, path.0);
            if !self.by_address.has_room_for(key, MOST_STEPS) {
                return self.last_step(guard, 0, function);
            }
            let step = match loader::containing(address) {
                Some(object) => self.step_in(guard, &object, address, path, function),
                // Generated code belongs to no object, and has no tables.
                None => self.last_step(guard, path.frame(), function),
            };
            self.by_address.get_or_insert_with(guard, key, Link::new).set(Some(step));
            step
        })
    }

    fn step_in(
        &self,
        guard: &Guard,
        object: &Object,
        address: usize,
        path: Path,
        function: Function,
    ) -> &'static Step {
        let (module, offset) = (modules::record_of(guard, object), (address - object.base) as u64);
        // Ids are multiples of 8, so the odd keys are free for this.
        let key = (module << 32 ^ offset << 1 | 1, path.0);
        self.steps.get_or_insert_with(guard, key, || {
            let is_passed = is_runtime(object);
            let is_last = path.depth() + 1 >= config::call_depth();
            let is_plain = is_last && !is_passed && path.depth() == 0;
            let unwinding = if is_plain { Unwinding::Unknown } else { unwind::at(object, address) };
            match (&unwinding, path.depth()) {
                (&Unwinding::Rule(rule), _) if is_passed => return Step::Pass(rule, path),
                (Unwinding::Outermost, 1..) => return self.arrive(guard, path.frame(), function),
                (Unwinding::Unknown, 1..) if is_passed => return self.arrive(guard, path.frame(), function),
                _ => {}
            }
            // A muted site may make a persistent request that is started once counting has resumed.
            let frame = ARENA.store(guard, |frame: &FrameRecord| {
                frame.callee.set(path.frame());
                frame.module.set(module);
                frame.offset.set(offset);
            });
            match unwinding {
                Unwinding::Rule(rule) if !is_last => Step::Pass(rule, path.with(frame.id)),
                _ => self.arrive(guard, frame.id, function),
            }
        })
    }

    fn arrive(&self, guard: &Guard, frame: Id, function: Function) -> Step {
        let stored = self.functions.get_or_insert_with(guard, (function.key(), 0), || {
            let name = ARENA.text(guard, function.name().as_bytes());
            self.owner.store(guard, |record: &FunctionRecord| {
                record.name.set(name);
                record.tag.set(function.tag as u64);
            })
        });
        let record = self.owner.store(guard, |site: &SiteRecord| {
            site.function.set(stored.id);
            site.frame.set(frame);
        });
        Step::Arrive(Site { record, function_record: stored.record, owner: self.owner, frame, function })
    }
}

fn is_runtime(object: &Object) -> bool {
    object.base == Object::ours().base
        || RUNTIMES.iter().any(|start| object.file_name().starts_with(start.as_bytes()))
}
