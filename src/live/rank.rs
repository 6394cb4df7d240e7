//! Makes the profile of one rank from its counters.
#![forbid(unsafe_code)]

use std::collections::{BTreeMap, HashMap};

use super::counters::{Counters, Damage, Fate};
use super::layout::{
    CommunicatorRecord, Counter, FileRecord, FrameRecord, FunctionRecord, Id, ModuleRecord, Op, RegionRecord,
    SiteRecord, ThreadRecord,
};
use super::symbols::{Addresses, Module, Symbols};
use crate::profile::merge::upsert;
use crate::profile::{
    Bytes, Communicator, Frame, Function, FunctionId, Nanos, Node, Profile, Rank, RankCost, Region, Site,
    Spread, Tag, Tally,
};

/// What the reader knows of a rank that has left no last word.
#[derive(Clone, Copy, Debug, Default)]
pub struct Observation {
    pub running: bool,
    /// `CLOCK_MONOTONIC` on its node: now if it is running, or else when its job is known to have ended.
    pub at: Option<Nanos>,
}

pub(super) type FunctionIds = HashMap<Id, FunctionId>;

impl Counters<'_> {
    /// `CLOCK_MONOTONIC` at the last moment that the counters tell of.
    pub fn last_seen(&self) -> Nanos {
        let elapsed = self.end(Observation::default()).saturating_sub(self.header.start.get());
        self.start() + self.nanos(elapsed)
    }

    /// The places in the program that [`Self::profile`] needs names for.
    pub fn addresses(&self) -> Result<Addresses, Damage> {
        let mut addresses = Addresses::default();
        for (_, frame) in self.all::<FrameRecord>() {
            addresses.insert(self.module(frame.module.get())?, frame.offset.get());
        }
        Ok(addresses)
    }

    pub fn profile(&self, symbols: &Symbols, seen: Observation) -> Result<Profile, Damage> {
        let (description, closing, end) = (&self.description, self.closing(), self.end(seen));
        let finalized = self.fate() == Some(Fate::Finalized);
        let wall = self.header.wall_at(end);
        let (mut functions, ids) = self.functions()?;
        let sites = self.sites(&ids, symbols)?;
        let mut tallies = BTreeMap::<FunctionId, Tally>::new();
        sites.iter().for_each(|site| *tallies.entry(site.function).or_default() += site.tally);
        let overhead = self.count_untimed_calls(&mut functions, &tallies);
        let (messages, other_messages) = self.messages();
        let rank = Rank {
            mode: Some(description.run.mode),
            rank: description.rank,
            host: description.host.clone(),
            wall: self.nanos(wall),
            paused: self.nanos(end.saturating_sub(self.header.start.get()).saturating_sub(wall)),
            threads: self
                .all::<ThreadRecord>()
                .filter(|(_, thread)| thread.call_start.get() > 0)
                .count()
                .max(1) as u32,
            overhead,
            timeline: self
                .timeline(wall, tallies.iter().map(|(id, tally)| (&functions[usize::from(id.0)], tally))),
            functions: tallies.into_iter().collect(),
            messages,
            other_messages,
            resources: closing.as_ref().map(|closing| closing.resources.clone()),
            tcp: closing.as_ref().map(|closing| closing.tcp),
            unfinished: (!finalized).then(|| self.unfinished(&functions, &ids, symbols, seen)),
        };
        let node = closing.map(|closing| closing.node).unwrap_or_default();
        // The files come last, so that no later search brings back the pages that they let go of.
        let (communicators, regions) = (self.communicators()?, self.regions(wall)?);
        let mut profile = Profile {
            run: description.run.clone(),
            functions,
            nodes: vec![Node { host: rank.host.clone(), ..node }],
            ranks: vec![rank],
            files: self.files()?,
            sites,
            communicators,
            regions,
        };
        profile.run.complete = finalized && self.header.faulty.get() == 0;
        profile.drop_uncalled_functions();
        profile.put_in_order();
        Ok(profile)
    }

    pub(super) fn spread(&self, time: Nanos, bytes: Bytes) -> Spread {
        Spread::of_one(RankCost { rank: self.description.rank, time, bytes })
    }

    /// In ticks.
    pub(super) fn end(&self, seen: Observation) -> u64 {
        let (start, stop) = (self.header.start.get(), self.header.stop.get());
        if stop != 0 {
            return stop;
        }
        let observed = seen.at.map(|at| start.saturating_add(self.ticks(at - self.start())));
        let active =
            self.all::<ThreadRecord>().map(|(_, thread)| thread.call_start.get().max(thread.call_end.get()));
        active.chain(observed).fold(start, u64::max)
    }

    /// A function's record is made before its first call, which may never finish; so is a site's.
    fn functions(&self) -> Result<(Vec<Function>, FunctionIds), Damage> {
        let (mut functions, mut places, mut ids) = (Vec::new(), HashMap::new(), FunctionIds::new());
        for (id, record) in self.all::<FunctionRecord>() {
            let tag = *Tag::ALL.get(record.tag.get() as usize).ok_or(Damage::Inconsistent)?;
            let blank = Function::named(&self.text(record.name.get())?, tag).ok_or(Damage::Inconsistent)?;
            let place = upsert(&mut functions, &mut places, (tag, blank.name.clone()), blank, |_, _| {});
            ids.insert(id, FunctionId(place.try_into().map_err(|_| Damage::Inconsistent)?));
            let function = &mut functions[place];
            let [sizes_out, sizes_in] =
                record.sizes.each_ref().map(|sizes| sizes.each_ref().map(Counter::get));
            function.sizes_out.add(&sizes_out);
            function.sizes_in.add(&sizes_in);
            function.longest = function.longest.max(self.nanos(record.longest.get()));
            function.latency.extend(record.latencies().map(|(ticks, calls)| (self.nanos(ticks), calls)));
        }
        Ok((functions, ids))
    }

    /// Puts the calls that only touched a stream's buffer at latency 0, and estimates what all the
    /// calls cost us. The weights are fitted to the benchmark, in readings of the clock.
    fn count_untimed_calls(
        &self,
        functions: &mut [Function],
        tallies: &BTreeMap<FunctionId, Tally>,
    ) -> Nanos {
        const PER_TIMED_CALL: u64 = 2;
        const PER_UNTIMED_CALL: u64 = 1;
        const PER_OPEN: u64 = 30;
        let opens = self.all::<FileRecord>().map(|(_, file)| file.operations[Op::Open as usize].get());
        let mut readings = opens.fold(0, u64::saturating_add).saturating_mul(PER_OPEN);
        for (index, function) in functions.iter_mut().enumerate() {
            let timed = function.latency.iter().map(|bin| bin.1).fold(0, u64::saturating_add);
            let calls = tallies.get(&FunctionId(index as u16)).map_or(0, |tally| tally.calls);
            let untimed = calls.saturating_sub(timed);
            let mut bins = BTreeMap::<Nanos, u64>::new();
            for &(time, calls) in
                function.latency.iter().chain(&[(Nanos(0), untimed)]).filter(|bin| bin.1 > 0)
            {
                let sum = bins.entry(time).or_default();
                *sum = sum.saturating_add(calls);
            }
            function.latency = bins.into_iter().collect();
            let weighed =
                timed.saturating_mul(PER_TIMED_CALL).saturating_add(untimed.saturating_mul(PER_UNTIMED_CALL));
            readings = readings.saturating_add(weighed);
        }
        self.nanos(readings.saturating_mul(self.header.clock_cost.get()) / 1024)
    }

    fn sites(&self, ids: &FunctionIds, symbols: &Symbols) -> Result<Vec<Site>, Damage> {
        let (mut sites, mut places) = (Vec::new(), HashMap::new());
        for (_, record) in self.all::<SiteRecord>() {
            let tally = Tally {
                calls: record.calls.get(),
                time: self.nanos(record.ticks.get()),
                bytes_out: Bytes(record.bytes[0].get()),
                bytes_in: Bytes(record.bytes[1].get()),
                waiting: self.nanos(record.waiting.get()),
            };
            if tally != Tally::default() {
                let function = *ids.get(&record.function.get()).ok_or(Damage::Inconsistent)?;
                let frames = self.frames(record.frame.get(), symbols)?;
                let site = Site { function, frames: frames.clone(), tally, spread: Spread::default() };
                upsert(&mut sites, &mut places, (function, frames), site, |sum, other| {
                    sum.tally += other.tally
                });
            }
        }
        for Site { tally, spread, .. } in &mut sites {
            *spread = self.spread(tally.time, tally.bytes());
        }
        Ok(sites)
    }

    /// From the innermost frame to `outermost`.
    pub(super) fn frames(&self, outermost: Id, symbols: &Symbols) -> Result<Vec<Frame>, Damage> {
        let depth = usize::from(self.description.call_depth);
        let mut frames = Vec::new();
        let mut next = outermost;
        for _ in 0..depth {
            if next != 0 {
                let record: FrameRecord = self.get(next)?;
                frames.splice(0..0, symbols.frames(&self.module(record.module.get())?, record.offset.get()));
                next = record.callee.get();
            }
        }
        frames.truncate(depth);
        Ok(frames)
    }

    fn module(&self, id: Id) -> Result<Module, Damage> {
        let record: ModuleRecord = self.get(id)?;
        Ok(Module {
            path: self.bytes(record.path.get())?.into(),
            build_id: self.bytes(record.build_id.get())?.into(),
        })
    }

    fn communicators(&self) -> Result<Vec<Communicator>, Damage> {
        let mut sums = BTreeMap::<(String, u32), (u64, Nanos)>::new();
        for (_, record) in self.all::<CommunicatorRecord>().filter(|(_, record)| record.calls.get() > 0) {
            let (calls, time) =
                sums.entry((self.text(record.name.get())?, record.size.get() as u32)).or_default();
            *calls = calls.saturating_add(record.calls.get());
            *time += self.nanos(record.ticks.get());
        }
        let communicator = |((name, size), (calls, time))| Communicator {
            name,
            size,
            calls,
            time,
            spread: self.spread(time, Bytes(0)),
        };
        Ok(sums.into_iter().map(communicator).collect())
    }

    fn regions(&self, wall: u64) -> Result<Vec<Region>, Damage> {
        let (mut regions, mut places) = (Vec::new(), HashMap::new());
        for (_, record) in self.all::<RegionRecord>() {
            if record.depth.get() > 0 {
                let thread: ThreadRecord = self.get(record.thread.get())?;
                record.ticks.add(wall);
                record.amounts.each().zip(thread.totals.each()).for_each(|(sum, total)| sum.add(total.get()));
            }
            let region = Region {
                name: self.text(record.name.get())?,
                visits: record.visits.get(),
                time: self.nanos(record.ticks.get()),
                comm_time: self.nanos(record.amounts.ticks[0].get()),
                io_time: self.nanos(record.amounts.ticks[1].get()),
                comm_bytes: Bytes(record.amounts.bytes[0].get()),
                io_bytes: Bytes(record.amounts.bytes[1].get()),
                spread: Spread::default(),
            };
            upsert(&mut regions, &mut places, region.name.clone(), region, |sum, other| sum.add(&other));
        }
        for region in &mut regions {
            region.spread = self.spread(region.time, region.comm_bytes + region.io_bytes);
        }
        Ok(regions)
    }
}
