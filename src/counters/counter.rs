//! A word that one thread counts in while others read it.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use zerocopy::FromBytes;

#[derive(Debug, Default, FromBytes)]
#[repr(transparent)]
pub struct Counter(AtomicU64);

impl Counter {
    pub const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    #[inline(always)]
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    pub fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    /// As `set`, for a value that tells another thread or process that earlier stores are complete. On
    /// Arm, plain stores may be seen in any order.
    #[inline(always)]
    pub fn publish(&self, value: u64) {
        self.0.store(value, Release);
    }

    /// As `get`, for a published value.
    #[inline(always)]
    pub fn observe(&self) -> u64 {
        self.0.load(Acquire)
    }

    /// For the owning thread: one plain instruction.
    #[inline(always)]
    pub fn add(&self, amount: u64) {
        self.set(self.get().wrapping_add(amount));
    }

    /// For any thread. Gives the earlier value.
    pub fn add_atomically(&self, amount: u64) -> u64 {
        self.0.fetch_add(amount, Relaxed)
    }

    /// For any thread: publishes `value` unless the counter is past it.
    pub fn raise_to(&self, value: u64) {
        self.0.fetch_max(value, Release);
    }

    /// For any thread. False if it was not `expected`.
    pub fn replace(&self, expected: u64, value: u64) -> bool {
        self.0.compare_exchange(expected, value, Relaxed, Relaxed).is_ok()
    }
}
