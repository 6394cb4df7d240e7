//! Names a rank's sampled stacks, and adds their time up by function and by line.

use std::collections::HashMap;

use itertools::Itertools;

use super::counters::{Counters, Damage};
use super::symbols::{Module, Symbols};
use crate::counters::stacks::{MAIN_THREAD, NodeNumber, OTHER_THREADS, SLEEPS};
use crate::counters::{Marker, ModuleRecord, Origin, Place, StackBlock, is_openmp_runtime};
use crate::profile::{
    Bytes, Computation, ComputationMerger, Frame, Line, Nanos, Routine, RoutineId, SampledTime, Sleep, Stack,
};

pub(super) struct Samples {
    pub computation: Computation,
    /// In the main thread, and in the others.
    pub computing: [Nanos; 2],
    pub spinning: [Nanos; 2],
    /// The place with most of the main thread's sleeps.
    pub sleep: Option<Sleep>,
    steps: Vec<Step>,
    nodes: Vec<Node>,
}

/// A frame as the user knows it: one address may have several, where functions were inlined.
#[derive(Clone, Copy)]
struct Named {
    routine: RoutineId,
    /// Its place among the lines.
    line: Option<usize>,
    origin: Origin,
}

/// A frame on a stack.
#[derive(Clone, Copy)]
struct Step {
    frame: Named,
    caller: Option<usize>,
    stack: u32,
    /// The innermost step up to here among those nearest to the user.
    charged: usize,
}

#[derive(Clone, Copy)]
struct Node {
    /// The OpenMP runtime's frames have no steps of their own.
    step: Option<usize>,
    root: NodeNumber,
    is_in_openmp: bool,
}

/// A module with what its path tells, which takes too long to find for each frame.
struct Classified {
    module: Module,
    origin: Origin,
    is_openmp: bool,
}

impl Classified {
    fn of(module: Module) -> Self {
        Self { origin: module.origin(), is_openmp: is_openmp_runtime(&module.path), module }
    }
}

impl Samples {
    /// The frame of a node's stack that is nearest to the user.
    pub fn users_frame(&self, node: u64) -> Option<Frame> {
        let step = self.nodes.get((node as usize).checked_sub(1)?)?.step?;
        let frame = self.steps[self.steps[step].charged].frame;
        let line = frame.line.map_or(0, |line| self.computation.lines[line].line);
        Some(Frame { line, ..self.computation.routine(frame.routine).frame() })
            .filter(|it| !it.module.is_empty())
    }
}

impl Counters {
    pub(super) fn samples(&self, symbols: Option<&Symbols>) -> Result<Samples, Damage> {
        let module =
            |(_, record): (_, ModuleRecord)| Ok((record.number.get(), Classified::of(self.module(&record)?)));
        let modules: HashMap<u64, Classified> = self.all().map(module).collect::<Result<_, _>>()?;
        let (mut builder, mut nodes, mut sleeps) = (Builder::default(), Vec::<Node>::new(), Vec::new());
        let (mut computing, mut spinning) = ([Nanos(0); 2], [Nanos(0); 2]);
        let stored = self.all::<StackBlock>().flat_map(|(_, block)| block.nodes);
        for stored in stored.take_while(|node| node.key.get() != 0) {
            let (place, caller) = Place::with_caller(stored.key.get());
            let mut node = match caller {
                MAIN_THREAD | OTHER_THREADS | SLEEPS => {
                    Node { step: None, root: caller, is_in_openmp: false }
                }
                _ => *nodes.get(usize::from(caller) - 1).ok_or(Damage::Inconsistent)?,
            };
            // A running rank may have met a module that is newer than this reading.
            let module = modules.get(&place.module());
            node.is_in_openmp =
                module.is_some_and(|it| it.is_openmp || node.is_in_openmp && it.origin == Origin::Runtime);
            if let Some(symbols) = symbols.filter(|_| !node.is_in_openmp) {
                node.step = builder.add_place(node.step, place, module, symbols);
            }
            let time = Nanos(stored.nanos.get());
            nodes.push(node);
            if node.root == SLEEPS {
                let place = node.step.map(|step| builder.steps[builder.steps[step].charged].frame);
                sleeps.extend(place.map(|frame| ((frame.routine, frame.line), time)));
                continue;
            }
            let threads = usize::from(node.root != MAIN_THREAD);
            computing[threads] += time;
            spinning[threads] += if node.is_in_openmp { time } else { Nanos(0) };
            builder.add_time(node, time);
        }
        let longest = sleeps
            .into_iter()
            .into_grouping_map()
            .sum()
            .into_iter()
            .max_by_key(|&(place, time)| (time, place));
        let sleep = longest.map(|((routine, line), time)| Sleep {
            routine,
            line: line.map_or(0, |line| builder.merger.whole.lines[line].line),
            time,
        });
        let (mut computation, steps) = (builder.merger.whole, builder.steps);
        let routines = computation.routines.iter_mut().map(|routine| &mut routine.time);
        for time in routines.chain(computation.lines.iter_mut().map(|line| &mut line.time)) {
            if time.total > Nanos(0) {
                time.spread = self.spread(time.total, Bytes(0));
            }
        }
        Ok(Samples { computation, computing, spinning, sleep, steps, nodes })
    }
}

#[derive(Default)]
struct Builder {
    merger: ComputationMerger,
    /// The outermost first.
    named: HashMap<Place, Vec<Named>>,
    steps: Vec<Step>,
}

impl Builder {
    /// Gives the innermost of its steps.
    fn add_place(
        &mut self,
        caller: Option<usize>,
        place: Place,
        module: Option<&Classified>,
        symbols: &Symbols,
    ) -> Option<usize> {
        let frames = self.named.remove(&place).unwrap_or_else(|| self.name(place, module, symbols));
        let innermost = frames.iter().fold(caller, |caller, &frame| Some(self.add_step(caller, frame)));
        self.named.insert(place, frames);
        innermost
    }

    fn name(&mut self, place: Place, module: Option<&Classified>, symbols: &Symbols) -> Vec<Named> {
        let Some(&Classified { ref module, origin, .. }) = module else {
            return vec![match place.marker().unwrap_or(Marker::OtherStacks) {
                Marker::OtherStacks => self.unplaced(Routine::OTHER, Origin::Program),
                Marker::UnknownCallers => self.unplaced(Routine::UNKNOWN_CALLERS, Origin::Runtime),
                Marker::GeneratedCode => self.unplaced(Routine::GENERATED, Origin::Package),
                Marker::Profiler => self.unplaced(Routine::PROFILER, Origin::Program),
            }];
        };
        let frames = symbols.frames_by_function(module, place.offset().into());
        let count = if place.has_line() { frames.len() } else { 1 };
        let name = |Frame { symbol, file, line, module }| {
            let routine = self.merger.routine(Routine { symbol, file, module, ..Routine::default() });
            let has_line = line > 0 && place.has_line();
            let line = has_line.then(|| self.merger.line(Line { routine, line, ..Line::default() }));
            Named { routine, line, origin }
        };
        frames.into_iter().rev().take(count).map(name).collect()
    }

    fn unplaced(&mut self, symbol: &str, origin: Origin) -> Named {
        Named {
            routine: self.merger.routine(Routine { symbol: symbol.into(), ..Routine::default() }),
            line: None,
            origin,
        }
    }

    fn add_step(&mut self, caller: Option<usize>, frame: Named) -> usize {
        let (outer, own) = (caller.map(|caller| self.steps[caller]), self.steps.len());
        let stack = match outer {
            // A parallel loop is a part of its function, and so is a part that the compiler split off.
            Some(outer) if outer.frame.routine == frame.routine => outer.stack,
            _ => self.merger.stack(Stack {
                caller: outer.map(|it| it.stack),
                routine: frame.routine,
                ..Stack::default()
            }),
        };
        let nearer = outer.map(|it| it.charged).filter(|&step| self.steps[step].frame.origin < frame.origin);
        self.steps.push(Step { frame, caller, stack, charged: nearer.unwrap_or(own) });
        own
    }

    fn add_time(&mut self, node: Node, time: Nanos) {
        let innermost = match node.step {
            _ if time == Nanos(0) => return,
            Some(step) if !node.is_in_openmp => step,
            caller => {
                let waiting = self.unplaced(Routine::OPENMP, Origin::Program);
                self.add_step(caller, waiting)
            }
        };
        let (step, is_main) = (self.steps[innermost], node.root == MAIN_THREAD);
        let stack = &mut self.merger.whole.stacks[step.stack as usize];
        *if is_main { &mut stack.main } else { &mut stack.others } += time;
        self.add_to(step.frame, |sum| sum.own += time);
        self.add_to(self.steps[step.charged].frame, |sum| {
            sum.charged += time;
            sum.charged_to_main += if is_main { time } else { Nanos(0) };
        });
        // A function that is on the stack twice has the time once.
        let frames =
            std::iter::successors(Some(step), |step| Some(self.steps[step.caller?])).map(|it| it.frame);
        let (mut routines, mut lines): (Vec<_>, Vec<_>) = frames.map(|it| (it.routine, it.line)).unzip();
        routines.sort_unstable();
        routines.dedup();
        lines.sort_unstable();
        lines.dedup();
        let whole = &mut self.merger.whole;
        routines.into_iter().for_each(|routine| whole.routines[routine.index()].time.total += time);
        lines.into_iter().flatten().for_each(|line| whole.lines[line].time.total += time);
    }

    fn add_to(&mut self, frame: Named, add: impl Fn(&mut SampledTime)) {
        add(&mut self.merger.whole.routines[frame.routine.index()].time);
        frame.line.into_iter().for_each(|line| add(&mut self.merger.whole.lines[line].time));
    }
}
