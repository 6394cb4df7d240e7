//! The arena: what is stored can be read from its file and from a copy.

use std::cell::RefCell;
use std::ffi::CString;
use std::path::Path;

use proptest::prelude::*;
use rustix::io::Errno;

use crate::counters::{Header, Label, PeerRecord, RecordKind};
use crate::ground::arena::{Arena, Backing, Stored};
use crate::ground::guard::{abandon_work, guarded, interruptible};
use crate::seeded::seeded;

thread_local!(static LOSSES: RefCell<Vec<Errno>> = const { RefCell::new(Vec::new()) });

fn arena_at(path: &Path) -> Arena {
    let path = Box::leak(CString::new(path.as_os_str().as_encoded_bytes()).unwrap().into_boxed_c_str());
    let (arena, on_loss) = (Arena::new(), |_: &_, error| LOSSES.with_borrow_mut(|losses| losses.push(error)));
    guarded(|guard| arena.create(guard, Backing { path, on_loss })).unwrap();
    arena
}

fn store(arena: &Arena, kind: RecordKind, bytes: &[u8]) -> u64 {
    guarded(|guard| arena.store_bytes(guard, kind, bytes)).unwrap()
}

fn copy_of(arena: &Arena) -> Vec<u8> {
    let mut copy = Vec::new();
    arena.copy_out(|piece| std::io::Write::write_all(&mut copy, piece)).unwrap();
    copy
}

/// Each with its id, by following the labels from the start.
fn texts_in(counters: &[u8]) -> Vec<(u64, Vec<u8>)> {
    let (mut texts, mut id) = (Vec::new(), 0);
    while id < counters.len() {
        let label = Label(u64::from_ne_bytes(*counters[id..].first_chunk().unwrap()));
        if label.is(RecordKind::Text) {
            texts.push((id as u64, counters[id + Label::SIZE..][..label.length()].to_vec()));
        }
        id += label.stride();
    }
    assert_eq!((id, Header::of(counters).unwrap().used.get()), (counters.len(), counters.len() as u64));
    texts
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn records_of_any_size_lie_at_their_ids(lengths in prop::collection::vec(prop_oneof![0..100_usize, 0..200_000_usize], 1..30)) {
        let folder = tempfile::tempdir().unwrap();
        let arena = arena_at(&folder.path().join("counters"));
        let texts = (1..).zip(lengths).map(|(byte, length)| vec![byte; length]);
        let stored: Vec<_> = texts.map(|text| (store(&arena, RecordKind::Text, &text), text)).collect();
        let (copy, file) = (copy_of(&arena), std::fs::read(folder.path().join("counters")).unwrap());
        prop_assert!(texts_in(&copy) == stored && file.starts_with(&copy));
    }
}

#[test]
fn a_counter_is_in_the_file_at_its_offset() {
    let folder = tempfile::tempdir().unwrap();
    let arena = arena_at(&folder.path().join("counters"));
    store(&arena, RecordKind::Text, &[1; 300_000]);
    let peer = guarded(|guard| arena.store(guard, |_: &PeerRecord| {})).unwrap();
    peer.bytes.add(10_001);
    let (file, offset) =
        (std::fs::read(folder.path().join("counters")).unwrap(), arena.offset_of(&peer.bytes));
    assert_eq!(file[offset.unwrap() as usize..][..8], 10_001_u64.to_ne_bytes());
    assert_eq!(arena.offset_of(&guarded(Stored::<PeerRecord>::unseen).unwrap().bytes), None);
}

#[test]
fn equal_texts_share_a_record() {
    let folder = tempfile::tempdir().unwrap();
    let arena = arena_at(&folder.path().join("counters"));
    let [first, other, again] =
        ["a", "b", "a"].map(|text| guarded(|guard| arena.text(guard, text.as_bytes())).unwrap());
    assert_eq!(
        (again, texts_in(&copy_of(&arena))),
        (first, vec![(first, b"a".into()), (other, b"b".into())])
    );
}

#[test]
fn counting_goes_on_when_the_file_fails_and_that_is_told_once() {
    for is_lost_later in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let arena = arena_at(&folder.path().join(if is_lost_later { "counters" } else { "absent/counters" }));
        drop(folder);
        let stored: Vec<_> = (0..5)
            .map(|byte| vec![byte; 100_000])
            .map(|it| (store(&arena, RecordKind::Text, &it), it))
            .collect();
        assert!(texts_in(&copy_of(&arena)) == stored);
        assert_eq!(LOSSES.take(), [Errno::NOENT]);
    }
}

#[test]
fn the_closing_record_never_needs_a_new_chunk() {
    let folder = tempfile::tempdir().unwrap();
    for records in 100..140 {
        let path = folder.path().join(records.to_string());
        let arena = arena_at(&path);
        (0..records).for_each(|_| _ = store(&arena, RecordKind::Text, &[1; 1016]));
        let size = path.metadata().unwrap().len();
        store(&arena, RecordKind::Closing, &[2; 4096]);
        assert_eq!(path.metadata().unwrap().len(), size);
    }
}

#[test]
fn threads_that_add_records_at_once_lose_none_and_every_copy_is_whole() {
    let folder = tempfile::tempdir().unwrap();
    let arena = &arena_at(&folder.path().join("counters"));
    let first = (store(arena, RecordKind::Text, b"first"), b"first".to_vec());
    let add = |byte: u8| {
        let texts = (0..5000).map(|nth| vec![byte; nth % 300]);
        let store = |text: &[u8]| interruptible(|guard| arena.store_bytes(guard, RecordKind::Text, text));
        Vec::from_iter(texts.map(|text| (store(&text).unwrap(), text)))
    };
    let mut stored = std::thread::scope(|scope| {
        let threads = [1, 2, 3, 4].map(|byte| scope.spawn(move || add(byte)));
        while !threads.iter().all(|thread| thread.is_finished()) {
            texts_in(&copy_of(arena));
        }
        threads.map(|thread| thread.join().unwrap()).concat()
    });
    stored.push(first);
    stored.sort();
    assert!(texts_in(&copy_of(arena)) == stored);
}

#[test]
fn a_record_that_is_never_finished_leaves_a_gap() {
    let folder = tempfile::tempdir().unwrap();
    let arena = arena_at(&folder.path().join("counters"));
    // SAFETY: the frames own nothing.
    let abandoned = interruptible(|guard| arena.store(guard, |_: &PeerRecord| unsafe { abandon_work() }));
    let id = store(&arena, RecordKind::Text, b"a");
    let copy = copy_of(&arena);
    assert!(abandoned.is_none() && texts_in(&copy) == [(id, b"a".into())]);
    assert!(Label(u64::from_ne_bytes(*copy[Header::SIZE..].first_chunk().unwrap())).is(RecordKind::Gap));
}
