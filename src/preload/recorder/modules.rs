//! The executable and the libraries that calls have come from.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::live::layout::{Id, ModuleRecord};
use crate::preload::arena;
use crate::preload::call::{Call, Word};
use crate::preload::files::names;
use crate::preload::loader::{self, Object};
use crate::preload::table::{Key, Table, hash_of};
use crate::preload::thread::guarded;

static MODULES: Table<Module> = Table::new();

/// One build of a file, at one address.
pub struct Module {
    pub id: Id,
    pub addresses: Range<usize>,
    is_loaded: AtomicBool,
}

fn key_of(object: &Object) -> Key {
    (hash_of(hash_of(0, object.build_id()), object.path.to_bytes()), object.base as u64)
}

impl Module {
    /// Only for guarded work.
    pub fn of(object: &Object) -> &'static Self {
        let module = MODULES.get_or_insert_with(key_of(object), || {
            let path = if object.path.is_empty() { c"/proc/self/exe" } else { object.path };
            let path =
                names::with_real_path(path, arena::text).unwrap_or_else(|| arena::text(path.to_bytes()));
            let build_id = arena::text(object.build_id());
            let fill = |module: &ModuleRecord| {
                module.path.set(path);
                module.build_id.set(build_id);
            };
            Self { id: arena::store(fill).id, addresses: object.addresses(), is_loaded: true.into() }
        });
        module.is_loaded.store(true, Relaxed);
        module
    }
}

/// The next library will take the addresses of those that `dlclose` unloads, with other lines and
/// other frames at them.
pub fn unload<const N: usize>(call: Call<N>) -> Word {
    let result = call.forward();
    guarded(|| {
        for (key, module) in MODULES.iter().filter(|(_, module)| module.is_loaded.load(Relaxed)) {
            let is_it = |object: Object| object.contains(module.addresses.start) && key_of(&object) == key;
            if loader::find_object(|object| is_it(object).then_some(())).is_none() {
                module.is_loaded.store(false, Relaxed);
                super::ALL.iter().for_each(|(_, recorder)| recorder.shelve_steps_in(module));
                super::Epoch::advance();
            }
        }
    });
    result
}
