//! A hash table whose entries are never freed. Looking up takes no lock, and is safe at any moment, even from a
//! signal handler that interrupts an insertion.

use core::alloc::Layout;
use core::marker::PhantomData;
use core::sync::atomic::{AtomicPtr, AtomicUsize, Ordering, fence};

use siphasher::sip128::SipHasher13;

use super::guard::{Guard, Mutex};
use super::memory::{self, Link};

pub type Key = (u64, u64);

/// A key for a name of any length. Two names share one with a chance of 2^-128.
pub fn key_of(name: &[u8]) -> Key {
    SipHasher13::new().hash(name).as_u64()
}

struct Node<T> {
    key: Key,
    value: T,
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
    values: PhantomData<&'static T>,
}

impl<T> Table<T> {
    pub const fn new() -> Self {
        Self {
            slots: AtomicPtr::new(NO_SLOTS.0.as_ptr().cast::<u8>().cast_mut().wrapping_add(63)),
            len: AtomicUsize::new(0),
            inserting: Mutex::new(()),
            values: PhantomData,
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

    /// `make` runs under the table's lock.
    pub fn get_or_insert_with(&self, guard: &Guard, key: Key, make: impl FnOnce() -> T) -> &'static T {
        if let Some(known) = self.get(key) {
            return known;
        }
        let _inserting = self.inserting.lock(guard);
        self.grow_for(guard, self.len() + 1);
        let (slot, known) = Slots::of(self).probe(key);
        let node = known.unwrap_or_else(|| {
            let node = memory::keep(guard, Node { key, value: make() });
            slot.set(Some(node));
            self.len.fetch_add(1, Ordering::Relaxed);
            node
        });
        &node.value
    }

    /// Takes the lock only to grow, so a table must not be given to `get_or_insert_with` too. Of two values for one
    /// key, the first stays. While the table grows, `get` may for a moment give the other.
    pub fn get_or_insert_unlocked(&self, guard: &Guard, key: Key, value: T) -> &'static T {
        let node = memory::keep(guard, Node { key, value });
        // Counted first, so that however many insert at once, slots stay free.
        let len = self.len.fetch_add(1, Ordering::Relaxed) + 1;
        if slots_for(len) > Slots::of(self).all().len() {
            let _inserting = self.inserting.lock(guard);
            self.grow_for(guard, len);
        }
        loop {
            let slots = Slots::of(self);
            let placed = slots.probe(key).0.get_or_set(node);
            // With the fence in `grow_for`: either that finds the node, or we find its lock or its new slots.
            fence(Ordering::SeqCst);
            if self.inserting.is_locked() {
                drop(self.inserting.lock(guard));
            }
            if placed.key == key && Slots::of(self).0 == slots.0 {
                if !core::ptr::eq(placed, node) {
                    self.len.fetch_sub(1, Ordering::Relaxed);
                }
                return &placed.value;
            }
        }
    }

    /// Whether `key` is in the table, or can be added without passing `limit` entries.
    pub fn has_room_for(&self, key: Key, limit: usize) -> bool {
        self.len() < limit || self.get(key).is_some()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Key, &'static T)> + use<T> {
        Slots::of(self).all().iter().filter_map(Link::get).map(|node| (node.key, &node.value))
    }

    /// Under the lock.
    fn grow_for(&self, guard: &Guard, len: usize) {
        if slots_for(len) <= Slots::of(self).all().len() {
            return;
        }
        fence(Ordering::SeqCst);
        let count = slots_for(len).next_power_of_two().max(64);
        let layout = Layout::array::<Link<Node<T>>>(count).and_then(|layout| layout.align_to(SHIFT_BITS + 1));
        let address = memory::zeroed(guard, layout.expect("a table is far smaller than the address space"));
        let packed = address.wrapping_add((u64::BITS - count.ilog2()) as usize);
        let grown = Slots::<T>(packed, PhantomData);
        for node in Slots::of(self).all().iter().filter_map(Link::get) {
            grown.probe(node.key).0.set(Some(node));
        }
        self.slots.store(packed, Ordering::Release);
    }
}

/// Small tables are the hot ones: kept emptier, they nearly always answer at the first probe.
fn slots_for(len: usize) -> usize {
    len * if len <= 2048 { 8 } else { 2 }
}

struct Slots<T: 'static>(*mut u8, PhantomData<&'static T>);

impl<T> Slots<T> {
    #[inline(always)]
    fn of(table: &Table<T>) -> Self {
        Self(table.slots.load(Ordering::Acquire), PhantomData)
    }

    #[inline(always)]
    fn all(&self) -> &'static [Link<Node<T>>] {
        let shift = self.0.addr() & SHIFT_BITS;
        let first = self.0.map_addr(|address| address & !SHIFT_BITS).cast();
        // SAFETY: `new` and `grow` pack the address of this many slots, which are never freed. Those
        // of `NO_SLOTS` are only read, because a table grows before its first insertion.
        unsafe { core::slice::from_raw_parts(first, (usize::MAX >> shift).wrapping_add(1)) }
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
