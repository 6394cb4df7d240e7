//! The executable and the libraries that calls have come from.

use core::ops::Range;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::counters::{Id, ModuleRecord};
use crate::preload::ground::real_paths::with_real_path;
use crate::preload::ground::{ARENA, Guard, Key, Object, Table, key_of, loader};

/// By the build, its path and its address.
static LOADED: Table<Loaded> = Table::new();
/// By the ids of the real path and the build id.
static RECORDS: Table<Id> = Table::new();

struct Loaded {
    record: Id,
    addresses: Range<usize>,
    is_loaded: AtomicBool,
}

fn key_of_object(object: &Object) -> Key {
    (key_of(object.build_id()).0 ^ key_of(object.path.to_bytes()).1, object.base as u64)
}

/// The id of its record, which is the same wherever it is loaded.
pub(super) fn record_of(guard: &Guard, object: &Object) -> Id {
    let loaded = LOADED.get_or_insert_with(guard, key_of_object(object), || {
        let given = if object.is_executable() { c"/proc/self/exe" } else { object.path };
        let text = |bytes: &[u8]| ARENA.text(guard, bytes);
        let path = with_real_path(given, text).unwrap_or_else(|| text(given.to_bytes()));
        let build_id = text(object.build_id());
        let fill = |module: &ModuleRecord| {
            module.path.set(path);
            module.build_id.set(build_id);
        };
        let record = *RECORDS.get_or_insert_with(guard, (path, build_id), || ARENA.store(guard, fill).id);
        Loaded { record, addresses: object.addresses(), is_loaded: true.into() }
    });
    loaded.is_loaded.store(true, Relaxed);
    loaded.record
}

/// Gives the addresses of each module that has been unloaded since the last time.
pub(super) fn for_each_unloaded(mut visit: impl FnMut(&Range<usize>)) {
    for (key, module) in LOADED.iter().filter(|(_, module)| module.is_loaded.load(Relaxed)) {
        let is_it = |object: Object| object.base as u64 == key.1 && key_of_object(&object) == key;
        if loader::find_object(|object| is_it(object).then_some(())).is_none() {
            module.is_loaded.store(false, Relaxed);
            visit(&module.addresses);
        }
    }
}
