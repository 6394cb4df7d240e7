//! A hash table whose entries are never freed. Looking up takes no lock, and is safe at any moment, even from a
//! signal handler that interrupts an insertion.

use std::alloc::Layout;
use std::hash::{DefaultHasher, Hasher};
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

use super::memory::{self, Link, lock};

pub type Key = (u64, u64);

/// A key for a name of any length. Two names share one with a chance of 2^-128.
pub fn key_of(name: &[u8]) -> Key {
    (hash_of(0, name), hash_of(1, name))
}

pub fn hash_of(seed: u64, name: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write_u64(seed);
    hasher.write(name);
    hasher.finish()
}

struct Node<T> {
    key: Key,
    value: T,
}

/// Holds an entry that is out of its table for a while.
pub struct Shelf<T: 'static>(Link<Node<T>>);

impl<T> Shelf<T> {
    pub fn empty() -> Self {
        Self(Link::new())
    }
}

/// The slots' address leaves its low bits free for the shift that turns a hash into an index.
/// So one load gives a reader both, and they always agree.
const SHIFT_BITS: usize = 63;

#[repr(align(64))]
struct NoSlots([usize; 2]);
static NO_SLOTS: NoSlots = NoSlots([0; 2]);

pub struct Table<T: 'static> {
    slots: AtomicPtr<u8>,
    len: AtomicUsize,
    inserting: Mutex<()>,
    values: std::marker::PhantomData<&'static T>,
}

impl<T> Table<T> {
    pub const fn new() -> Self {
        Self {
            slots: AtomicPtr::new(NO_SLOTS.0.as_ptr().cast::<u8>().cast_mut().wrapping_add(63)),
            len: AtomicUsize::new(0),
            inserting: Mutex::new(()),
            values: std::marker::PhantomData,
        }
    }

    pub fn len(&self) -> usize {
        self.len.load(Ordering::Relaxed)
    }

    #[inline(always)]
    pub fn get(&self, key: Key) -> Option<&'static T> {
        let slots = Slots::<T>::of(self);
        // SAFETY: the shift keeps the index under the length.
        let node = unsafe { slots.all().get_unchecked(slots.first_index(key)) }.get()?;
        if node.key.0 == key.0 && node.key.1 == key.1 { Some(&node.value) } else { self.get_displaced(key) }
    }

    #[cold]
    fn get_displaced(&self, key: Key) -> Option<&'static T> {
        Slots::<T>::of(self).probe(key).1.map(|node| &node.value)
    }

    /// Takes the table's lock on a miss, so it is for [`guarded`](super::thread::guarded) work.
    pub fn get_or_insert_with(&self, key: Key, make: impl FnOnce() -> T) -> &'static T {
        self.get(key).unwrap_or_else(|| self.insert(key, || memory::keep(Node { key, value: make() })))
    }

    fn insert(&self, key: Key, node: impl FnOnce() -> &'static Node<T>) -> &'static T {
        let _inserting = lock(&self.inserting);
        // Small tables are the hot ones: kept emptier, they nearly always answer at the first probe.
        let slots_wanted = (self.len() + 1) * if self.len() < 2048 { 8 } else { 2 };
        if slots_wanted > Slots::of(self).all().len() {
            self.grow(slots_wanted.next_power_of_two().max(64));
        }
        let (slot, known) = Slots::of(self).probe(key);
        let node = known.unwrap_or_else(|| {
            let node = node();
            slot.set(Some(node));
            self.len.fetch_add(1, Ordering::Relaxed);
            node
        });
        &node.value
    }

    /// Moves out each entry that is given a shelf. A look-up meanwhile may miss any key, so this is
    /// only for a table whose misses lead to an insertion.
    pub fn shelve(&self, mut shelf_for: impl FnMut(Key) -> Option<&'static Shelf<T>>) {
        let _inserting = lock(&self.inserting);
        let (slots, all) = (Slots::of(self), Slots::of(self).all());
        // From an empty slot on, each entry that stays can only move towards its own place.
        let (before, after) = all.split_at(all.iter().position(|slot| slot.get().is_none()).unwrap_or(0));
        for node in after.iter().chain(before).filter(|slot| slot.get().is_some()).filter_map(Link::take) {
            match shelf_for(node.key) {
                Some(shelf) => {
                    shelf.0.set(Some(node));
                    self.len.fetch_sub(1, Ordering::Relaxed);
                }
                None => slots.probe(node.key).0.set(Some(node)),
            }
        }
    }

    pub fn put_back(&self, shelf: &Shelf<T>) -> Option<&'static T> {
        shelf.0.take().map(|node| self.insert(node.key, || node))
    }

    pub fn iter(&self) -> impl Iterator<Item = (Key, &'static T)> + use<T> {
        Slots::of(self).all().iter().filter_map(Link::get).map(|node| (node.key, &node.value))
    }

    fn grow(&self, count: usize) {
        let layout = Layout::array::<Link<Node<T>>>(count).and_then(|layout| layout.align_to(SHIFT_BITS + 1));
        let address = memory::zeroed(layout.expect("a table is far smaller than the address space"));
        let packed = address.wrapping_add((u64::BITS - count.ilog2()) as usize);
        let grown = Slots::<T>(packed, std::marker::PhantomData);
        for node in Slots::of(self).all().iter().filter_map(Link::get) {
            grown.probe(node.key).0.set(Some(node));
        }
        self.slots.store(packed, Ordering::Release);
    }
}

struct Slots<T: 'static>(*mut u8, std::marker::PhantomData<&'static T>);

impl<T> Slots<T> {
    #[inline(always)]
    fn of(table: &Table<T>) -> Self {
        Self(table.slots.load(Ordering::Acquire), std::marker::PhantomData)
    }

    #[inline(always)]
    fn all(&self) -> &'static [Link<Node<T>>] {
        let shift = self.0.addr() & SHIFT_BITS;
        let first = self.0.map_addr(|address| address & !SHIFT_BITS).cast();
        // SAFETY: `new` and `grow` pack the address of this many slots, which are never freed. Those
        // of `NO_SLOTS` are only read, because a table grows before its first insertion.
        unsafe { std::slice::from_raw_parts(first, (usize::MAX >> shift).wrapping_add(1)) }
    }

    #[inline(always)]
    fn first_index(&self, key: Key) -> usize {
        const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
        (key.0 ^ key.1.rotate_left(29)).wrapping_mul(GOLDEN).wrapping_shr(self.0.addr() as u32) as usize
    }

    /// The key's slot, or the empty one where it belongs.
    fn probe(&self, key: Key) -> (&'static Link<Node<T>>, Option<&'static Node<T>>) {
        let (slots, mut index) = (self.all(), self.first_index(key));
        loop {
            match slots[index].get() {
                Some(node) if node.key != key => index = (index + 1) & (slots.len() - 1),
                found => return (&slots[index], found),
            }
        }
    }
}
