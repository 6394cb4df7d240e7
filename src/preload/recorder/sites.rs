//! Finds the counters of a call site from the caller's registers.
//!
//! A return address in the user's code gives its site with one look-up. One in a runtime library,
//! such as MPI's Fortran bindings, gives the rule that leads to the next return address.

use super::modules::Module;
use super::{Epoch, Recorder};
use crate::live::layout::{FrameRecord, FunctionRecord, Id, SiteRecord};
use crate::preload::arena::{self, Stored};
use crate::preload::buffer::Buffer;
use crate::preload::call::{Caller, Function};
use crate::preload::loader::unwind::{self, Rule, Unwinding};
use crate::preload::loader::{self, Object};
use crate::preload::run;
use crate::preload::shims::FUNCTIONS;
use crate::preload::table::{Key, Shelf, hash_of};
use crate::preload::thread::guarded;
use crate::profile::Tag;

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
    pub function: &'static FunctionRecord,
    pub tag: Tag,
    pub(super) owner: &'static Recorder,
    frame: Id,
    row: u16,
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

impl Recorder {
    #[inline(always)]
    pub fn site(&'static self, caller: Caller, function: Function) -> Option<&'static Site> {
        match self.steps.get((caller.return_address() as u64, function.key())) {
            Some(Step::Arrive(site)) => Some(site),
            _ => self.walk(caller, function, None),
        }
    }

    /// With an epoch, it leaves shortcuts for the steps that depend on no frame before them.
    #[inline(never)]
    pub(super) fn walk(
        &'static self,
        mut caller: Caller,
        function: Function,
        epoch: Option<Epoch>,
    ) -> Option<&'static Site> {
        let mut path = Path(function.key());
        loop {
            let address = caller.return_address();
            match self.steps.get((address as u64, path.0)).or_else(|| self.learn(address, path, function))? {
                Step::Arrive(site) => {
                    epoch
                        .filter(|_| path.depth() == 0)
                        .inspect(|&epoch| self.shortcuts.keep_site(epoch, address, function, site));
                    return Some(site);
                }
                &Step::Pass(rule, next) => {
                    epoch
                        .filter(|_| next.depth() == 0)
                        .inspect(|&epoch| self.shortcuts.keep_rule(epoch, address, function, rule));
                    (caller, path) = (rule.step(caller), next);
                }
            }
        }
    }

    #[cold]
    fn learn(&'static self, address: usize, path: Path, function: Function) -> Option<&'static Step> {
        guarded(|| {
            run::fail_if_asked("site");
            let is_full = self.steps.len() >= MOST_STEPS;
            let is_needed = !is_full || self.shelved_steps.len() > 0;
            let object = is_needed.then(|| loader::containing(address)).flatten();
            let found = object.map(|object| (object, Module::of(&object)));
            let key = (address as u64, path.0);
            let shelf = found.and_then(|(_, module)| self.shelved_steps.get(shelf_key(module, key)));
            if let Some(step) = shelf.and_then(|shelf| self.steps.put_back(shelf)) {
                return step;
            }
            if is_full {
                return self.steps.get_or_insert_with((0, function.key()), || self.arrive(0, function));
            }
            let step = match found {
                Some((object, module)) => self.step_at(address, (object, module), path, function),
                // Generated code belongs to no object, and has no tables.
                None => self.arrive(path.frame(), function),
            };
            self.steps.get_or_insert_with(key, || step)
        })
    }

    /// They come back if the module does. Only for guarded work, by any thread.
    pub(super) fn shelve_steps_in(&self, module: &Module) {
        self.steps.shelve(|key| {
            let shelf = || self.shelved_steps.get_or_insert_with(shelf_key(module, key), Shelf::empty);
            module.addresses.contains(&(key.0 as usize)).then(shelf)
        });
    }

    fn step_at(
        &'static self,
        address: usize,
        (object, module): (Object, &Module),
        path: Path,
        function: Function,
    ) -> Step {
        let is_passed = is_runtime(&object);
        let is_last = path.depth() + 1 >= run::settings().call_depth;
        let unwinding = if is_last && !is_passed && path.depth() == 0 {
            Unwinding::Unknown
        } else {
            unwind::at(&object, address)
        };
        match unwinding {
            Unwinding::Rule(rule) if is_passed => return Step::Pass(rule, path),
            Unwinding::Outermost if path.depth() > 0 => return self.arrive(path.frame(), function),
            Unwinding::Unknown if path.depth() > 0 && is_passed => {
                return self.arrive(path.frame(), function);
            }
            _ => {}
        }
        // A muted site may make a persistent request that is started once counting has resumed.
        let frame = arena::store(|frame: &FrameRecord| {
            frame.callee.set(path.frame());
            frame.module.set(module.id);
            frame.offset.set((address - object.base) as u64);
        });
        match unwinding {
            Unwinding::Rule(rule) if !is_last => Step::Pass(rule, path.with(frame.id)),
            _ => self.arrive(frame.id, function),
        }
    }

    fn arrive(&'static self, frame: Id, function: Function) -> Step {
        let stored = self.functions.get_or_insert_with((function.key(), 0), || {
            let (name, short) = FUNCTIONS[usize::from(function.index)];
            let (name, short) =
                (arena::text(name.as_bytes()), short_name(short, function.tag, name.starts_with("MPI_")));
            self.store(|record: &FunctionRecord| {
                record.name.set(name);
                record.short.set(short);
                record.tag.set(function.tag as u64);
            })
        });
        let record = self.store(|site: &SiteRecord| {
            site.function.set(stored.id);
            site.frame.set(frame);
        });
        Step::Arrive(Site {
            record,
            function: stored.record,
            tag: function.tag,
            owner: self,
            frame,
            row: function.index,
        })
    }

    /// This thread's own counters for another thread's site.
    #[cold]
    pub(super) fn twin_of(&'static self, site: &Site) -> Option<&'static Site> {
        let key = (std::ptr::from_ref(site) as u64, u64::MAX);
        let make = || self.arrive(site.frame, Function { index: site.row, tag: site.tag });
        match self.steps.get(key).or_else(|| guarded(|| self.steps.get_or_insert_with(key, make)))? {
            Step::Arrive(twin) => Some(twin),
            Step::Pass(..) => None,
        }
    }
}

fn shelf_key(module: &Module, (address, path): Key) -> Key {
    (address, hash_of(module.id, &path.to_ne_bytes()))
}

/// A function that serves under several tags has a short name for each.
fn short_name(short: &str, tag: Tag, is_mpi: bool) -> Id {
    let is_wait = is_mpi && (short.starts_with("wait") || short.starts_with("test"));
    let (prefix, suffix) = match tag {
        Tag::BeneathCollectiveIo => ("<", ""),
        Tag::BeneathIndependentIo => ("<nc", ""),
        Tag::CollectiveIo if is_wait => ("m", "c"),
        Tag::IndependentIo if is_wait => ("m", ""),
        _ => ("", ""),
    };
    arena::text(Buffer::<48>::of(format_args!("{prefix}{short}{suffix}")).as_c_str().to_bytes())
}

fn is_runtime(object: &Object) -> bool {
    let is_ours = object.contains(is_runtime as *const () as usize);
    is_ours || RUNTIMES.iter().any(|start| object.file_name().starts_with(start.as_bytes()))
}
