//! The counters that a synthetic rank would have written. A tick is a nanosecond.

use std::path::Path;
use std::sync::LazyLock;

use mpiprof::counters::settings::Settings;
use mpiprof::counters::stacks::MAIN_THREAD;
use mpiprof::counters::*;
use mpiprof::counters::{Closing, Description, Fate, Place, checksum};
use mpiprof::profile::{FileUse, Layer, Nanos, Profile};
use object::{Object, ObjectSection};

use crate::synthetic;

/// The call sites lie in a real executable, whose symbols each reporter must read: its build id, and where its code starts.
static PROGRAM: LazyLock<(Vec<u8>, u64)> = LazyLock::new(|| {
    let bytes = std::fs::read(crate::timing::MPIPROF).expect("the executable is there");
    let file = object::File::parse(&*bytes).expect("it is an executable");
    let code = file.section_by_name(".text").expect("it has code").address();
    (file.build_id().ok().flatten().unwrap_or_default().into(), code)
});

#[derive(Default)]
struct Writer(Vec<u8>);

impl Writer {
    fn bytes(&mut self, kind: RecordKind, bytes: &[u8]) -> Id {
        let (id, label) = (self.0.len(), Label::new(kind, bytes.len()));
        self.0.extend(label.0.to_ne_bytes().iter().chain(bytes));
        self.0.resize(id + label.stride(), 0);
        id as Id
    }

    fn text(&mut self, text: impl AsRef<[u8]>) -> Id {
        self.bytes(RecordKind::Text, text.as_ref())
    }

    fn record<R: Record>(&mut self, fill: impl FnOnce(&R)) -> Id {
        let record = R::new_zeroed();
        fill(&record);
        // SAFETY: a record is words with no padding, and nothing changes it meanwhile.
        self.bytes(R::KIND, unsafe { std::slice::from_raw_parts((&raw const record).cast(), size_of::<R>()) })
    }
}

fn set_all<'a>(counters: impl IntoIterator<Item = &'a Counter>, values: impl IntoIterator<Item = u64>) {
    counters.into_iter().zip(values).for_each(|(counter, value)| counter.set(value));
}

/// Its description, and its counters.
pub fn of_rank(rank: u32, size: u32, folder: &Path) -> (Vec<u8>, Vec<u8>) {
    let part = synthetic::part(rank..rank + 1, size);
    let (run, own) = (&part.run, &part.ranks[0]);
    let description = postcard::to_stdvec(&Description {
        job: run.job.clone(),
        size,
        rank: own.rank,
        host: own.host.clone(),
        command: run.command.clone(),
        mpi: run.mpi.clone(),
        settings: Settings { mode: run.mode, ..Settings::default() }
            .anchored(folder.as_os_str().as_encoded_bytes()),
        ..Description::default()
    });
    let closing = postcard::to_stdvec(&Closing {
        resources: own.resources.clone().unwrap_or_default(),
        tcp: own.tcp.unwrap_or_default(),
        node: part.nodes[0].clone(),
    });
    let (description, mut writer) = (description.expect("it is plain data"), Writer::default());
    writer.record(|_: &Header| {});
    writer.bytes(RecordKind::Description, &description);
    writer.bytes(RecordKind::Closing, &closing.expect("it is plain data"));
    let main_thread = write_calls(&mut writer, &part);
    write_samples(&mut writer, rank);
    part.files.iter().for_each(|file| write_file(&mut writer, file));

    let mut start = Writer::default();
    start.record(|header: &Header| {
        let Header { magic, used, scale, start_nanos, stop, fate, checksum: sum, .. } = header;
        let values = [
            MAGIC,
            writer.0.len() as u64,
            1 << 32,
            1,
            own.wall.0,
            Fate::Finalized.to_word(),
            checksum(&description),
        ];
        header.main_thread.set(main_thread);
        set_all([magic, used, scale, start_nanos, stop, fate, sum], values);
    });
    writer.0[..Header::SIZE].copy_from_slice(&start.0);
    (description, writer.0)
}

/// Gives the thread's record.
fn write_calls(writer: &mut Writer, part: &Profile) -> Id {
    let own = &part.ranks[0];
    let thread = write_thread(writer, part);
    let functions: Vec<Id> = (part.functions.iter())
        .map(|function| {
            let name = writer.text(&function.name);
            writer.record(|record: &FunctionRecord| {
                set_all([&record.name, &record.tag, &record.thread], [name, function.tag as u64, thread]);
                set_all(&record.sizes[0], function.sizes_out.0.iter().copied());
                set_all(&record.sizes[1], function.sizes_in.0.iter().copied());
                for &(Nanos(time), calls) in &function.latency {
                    record.add_latency(time);
                    record.latency[record.latest_bin.get() as usize].add(calls - 1);
                }
            })
        })
        .collect();
    let names = [writer.text(crate::timing::MPIPROF), writer.text(&PROGRAM.0), 1];
    let module = writer
        .record(|module: &ModuleRecord| set_all([&module.path, &module.build_id, &module.number], names));
    for (offset, site) in (PROGRAM.1..).step_by(9973).zip(&part.sites) {
        let frame =
            writer.record(|frame: &FrameRecord| set_all([&frame.module, &frame.offset], [module, offset]));
        let (function, tally) = (functions[usize::from(site.function.0)], site.tally);
        writer.record(|it: &SiteRecord| {
            set_all(
                [&it.function, &it.frame, &it.calls, &it.ticks],
                [function, frame, tally.calls, tally.time.0],
            );
            set_all(&it.bytes, [tally.bytes_out.0, tally.bytes_in.0]);
        });
    }
    for (peer, traffic) in &own.messages {
        let values = [u64::from(peer.0) + 1, traffic.messages, traffic.bytes.0];
        writer.record(|it: &PeerRecord| set_all([&it.rank, &it.messages, &it.bytes], values));
    }
    for comm in &part.communicators {
        let values = [writer.text(&comm.name), comm.size.into(), comm.calls, comm.time.0];
        writer.record(|it: &CommunicatorRecord| set_all([&it.name, &it.size, &it.calls, &it.ticks], values));
    }
    thread
}

/// 300 stacks of 12 frames. All ranks share the callers, and each has its own choice of innermost addresses.
fn write_samples(writer: &mut Writer, rank: u32) {
    const PERIOD: u64 = 10_000_000;
    let (mut nodes, mut random) = (Vec::new(), fastrand::Rng::with_seed(rank.into()));
    let mut add = |caller, address: u64, samples: u64| {
        nodes
            .push([Place::new(1, PROGRAM.1 + address).expect("it is small").under(caller), samples * PERIOD]);
        nodes.len() as u16
    };
    let trunk = (0..5).fold(MAIN_THREAD, |caller, level| add(caller, 5003 * level, 0));
    for branch in 1..=60 {
        let twig = (0..6).fold(trunk, |caller, level| add(caller, 30_011 * branch + 4001 * level, 0));
        for leaf in 0..5 {
            add(twig, 30_011 * branch + 1009 * (8 * leaf + random.u64(0..8)), random.u64(1..40));
        }
    }
    let samples = nodes.iter().map(|node| node[1] / PERIOD).sum::<u64>();
    for block in nodes.chunks(NODES_IN_A_BLOCK) {
        let values = block.as_flattened().iter().copied();
        writer.record(|it: &StackBlock| set_all(it.nodes.iter().flat_map(|it| [&it.key, &it.nanos]), values));
    }
    writer.record(|it: &SamplingRecord| set_all([&it.rate, &it.core_wait], [100, 1]));
    writer.record(|it: &SampledThreadRecord| {
        set_all([&it.is_main, &it.samples, &it.running], [1, samples, samples * PERIOD]);
    });
}

fn write_thread(writer: &mut Writer, part: &Profile) -> Id {
    writer.record(|thread: &ThreadRecord| {
        let line = &part.ranks[0].timeline;
        set_all([&thread.call_start, &thread.call_end, &thread.bin_shift], [1, 1, 31]);
        for (at, bin) in thread.bins.iter().take(line.comm_time.len()).enumerate() {
            set_all(
                bin.each(),
                [line.comm_time[at].0, line.io_time[at].0, line.comm_bytes[at].0, line.io_bytes[at].0],
            );
        }
    })
}

fn write_file(writer: &mut Writer, file: &FileUse) {
    let layer = if file.layer == Layer::Mpiio { FileLayer::Mpiio } else { FileLayer::Posix };
    let (path, system, counts) = (writer.text(&file.path), writer.text(&file.file_system), &file.counts);
    let id = writer.record(|it: &FileRecord| {
        set_all([&it.path, &it.file_system, &it.layer], [path, system, layer as u64]);
        set_all(
            [&it.operations[Op::Open as usize], &it.metadata_ticks],
            [counts.opens, counts.metadata_time.0],
        );
    });
    for (direction, moved) in [(Direction::Write, &counts.write), (Direction::Read, &counts.read)] {
        writer.record(|it: &TransferRecord| {
            set_all(
                [&it.file, &it.direction, &it.bytes, &it.ticks],
                [id, direction as u64, moved.bytes.0, moved.time.0],
            );
            set_all(&it.sizes, moved.sizes);
        });
    }
}
