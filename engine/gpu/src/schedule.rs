//! A plan, which of its buffers are resident, and a tuning go in; every decision and every kernel's source
//! come out. Nothing here needs a device.

use crate::arrange::arrange;
use crate::bundle::bundle_len;
use crate::emit::{
    Accumulator, Kernel, Slots, bundle_kernel, fold_kernel, map_kernel, merge_kernel, wide_kernel,
};
use crate::geometry::{FoldGeometry, MapGeometry, goes_across};
use crate::place::{Place, places};
use crate::slices::Slicing;
use crate::tuning::Tuning;
use isofold_drivers::Info;
use isofold_graph::plan::{Buffer, Pass, Plan, Role};
use std::fmt;

/// Threads in a group of a bundle: few, so that its work spreads over the device.
const BUNDLE_GROUP: usize = 128;

/// The source of each kernel that a large GPU would run for a plan, with its arrays `resident` or on the host.
///
/// It builds as CUDA C++ and as OpenCL C. `seed` is as for [`Engine::with_tuning`](crate::Engine::with_tuning).
pub fn sources(plan: &Plan, resident: bool, seed: u64) -> Vec<String> {
    let resident: Vec<bool> =
        plan.buffers.iter().map(|buffer| resident && buffer.role != Role::Temporary).collect();
    let steps = Schedule::new(plan, &resident, &Tuning::default().seeded(seed)).steps;
    steps.into_iter().flat_map(|step| step.kernels).map(|kernel| kernel.source).collect()
}

pub(crate) struct Schedule {
    /// The plan as it runs, perhaps with more passes and temporaries than it came with.
    pub plan: Plan,
    /// For each of its passes, the caller's pass that it serves.
    origins: Vec<usize>,
    pub places: Vec<Place>,
    /// The size of the buffer of small results.
    pub result_bytes: usize,
    /// One for each pass.
    pub steps: Vec<Step>,
}

/// How one pass runs.
pub(crate) struct Step {
    pub slicing: Slicing,
    pub strategy: Strategy,
    /// The map or the fold, and then the merge if that is another kernel.
    pub kernels: Vec<Kernel>,
    /// The most that a slice needs for each level of parts: the body's, a merge's, and those of whole slices.
    pub part_bytes: [usize; 3],
    pub digit_bytes: usize,
}

pub(crate) enum Strategy {
    Map(MapGeometry),
    /// A small map, in one launch with the `Bundled` ones that follow it.
    Bundle {
        groups: usize,
        threads: usize,
    },
    Bundled,
    /// With no merge, each group finishes its own lines.
    Fold {
        body: FoldGeometry,
        merge: Option<FoldGeometry>,
    },
}

impl Schedule {
    pub fn new(plan: &Plan, resident: &[bool], tuning: &Tuning) -> Schedule {
        let (plan, origins) = arrange(plan, tuning);
        let places = places(&plan, resident, tuning);
        let slicing = |pass| Slicing::new(&plan, pass, &places, tuning);
        let (mut slicings, mut steps): (Vec<_>, _) = (plan.passes.iter().map(slicing).collect(), Vec::new());
        while !slicings.is_empty() {
            let passes = &plan.passes[steps.len()..];
            match bundle_len(passes, &slicings, tuning) {
                0 | 1 => steps.push(Step::new(&plan, &passes[0], slicings.remove(0), tuning)),
                len => steps.extend(Step::bundle(&passes[..len], slicings.drain(..len).collect(), tuning)),
            }
        }
        let end = |(buffer, place): (&Buffer, &Place)| match place {
            Place::Result(start) => start + buffer.bytes(),
            _ => 0,
        };
        let result_bytes = plan.buffers.iter().zip(&places).map(end).max().unwrap_or(0);
        Schedule { plan, origins, places, result_bytes, steps }
    }

    /// Whether a step does the work of one of the caller's passes, and so counts as progress.
    pub fn counts(&self, step: usize) -> bool {
        self.origins.get(step + 1) != Some(&self.origins[step])
    }

    /// The steps that serve one of the caller's passes.
    pub fn explain(&self, pass: usize) -> String {
        let steps = self.steps.iter().enumerate().filter(|&(step, _)| self.origins[step] == pass);
        let text = |(number, step): (usize, &Step)| match self.counts(number) {
            true => step.to_string(),
            false => format!("first, a copy of a transposed array; {step}\n\n"),
        };
        steps.map(text).collect()
    }

    /// Why the device cannot carry this out, if it cannot.
    pub fn fault(&self, info: &Info) -> Option<String> {
        self.plan.passes.iter().zip(&self.steps).find_map(|(pass, step)| {
            let (arguments, limit) = (
                step.kernels.iter().map(|kernel| kernel.arguments.len()).max()?,
                info.max_argument_bytes / 8,
            );
            if arguments > limit {
                return Some(format!(
                    "a pass has too many arrays: it needs {arguments} arguments, and the limit is {limit}"
                ));
            }
            let Strategy::Fold { body, .. } = &step.strategy else { return None };
            let (bytes, len) = (Accumulator::new(pass).bytes(), pass.line_len());
            if bytes * body.lines * body.group > info.local_memory {
                return Some(format!(
                    "the reductions of a pass need {bytes} bytes, and the limit is {}",
                    info.local_memory
                ));
            }
            (step.digit_bytes > 0 && !body.holds_exact_sums(len))
                .then(|| format!("{len} elements are too many for these exact sums; one alone may have 2^42"))
        })
    }
}

impl Step {
    fn map(slicing: Slicing, strategy: Strategy, kernel: Option<Kernel>) -> Step {
        Step { slicing, strategy, kernels: kernel.into_iter().collect(), part_bytes: [0; 3], digit_bytes: 0 }
    }

    fn bundle(passes: &[Pass], slicings: Vec<Slicing>, tuning: &Tuning) -> impl Iterator<Item = Step> {
        let threads = tuning.group.min(BUNDLE_GROUP);
        let routes: Vec<_> = slicings.iter().map(|slicing| &slicing.routes).collect();
        let groups = passes.iter().map(|pass| pass.lines().div_ceil(threads)).sum();
        let mut first =
            Some((Strategy::Bundle { groups, threads }, bundle_kernel(passes, &routes, threads, tuning)));
        slicings.into_iter().map(move |slicing| match first.take() {
            Some((strategy, kernel)) => Step::map(slicing, strategy, Some(kernel)),
            None => Step::map(slicing, Strategy::Bundled, None),
        })
    }

    fn new(plan: &Plan, pass: &Pass, slicing: Slicing, tuning: &Tuning) -> Step {
        let routes = &slicing.routes;
        if pass.folds.is_empty() {
            let geometry = MapGeometry::new(plan, pass, slicing.width, tuning);
            let kernel = map_kernel(pass, routes, &geometry, tuning);
            return Step::map(slicing, Strategy::Map(geometry), Some(kernel));
        }
        let body = FoldGeometry::body(pass, goes_across(pass), slicing.lines, slicing.span, tuning);
        let (parts, spans) = (body.parts(slicing.span), slicing.spans());
        let merge = (parts > 1 || spans > 1)
            .then(|| if body.wide { body.wide_merge() } else { FoldGeometry::merge(pass, tuning) });
        let accumulator = Accumulator::new(pass);
        let (kernels, part_size) = match Slots::new(pass).filter(|_| body.wide) {
            Some(slots) => {
                (vec![wide_kernel(pass, routes, &body, merge.is_some(), tuning)], slots.count * slots.size)
            }
            None => {
                let mut kernels = vec![fold_kernel(pass, routes, &body, merge.is_none(), tuning)];
                kernels.extend(merge.iter().map(|merge| merge_kernel(pass, routes, merge, tuning)));
                (kernels, accumulator.bytes())
            }
        };
        let mut counts = [0; 3];
        if let Some(merge) = &merge {
            // Merges write to the first two levels in turn, and each at least halves the parts.
            let merged = parts.max(spans).div_ceil(merge.merging(usize::MAX / 4).chunk * merge.group);
            counts = [parts.max(merged), merged, if spans > 1 { spans } else { 0 }];
        }
        Step {
            part_bytes: counts.map(|count| count * slicing.lines * part_size),
            digit_bytes: slicing.lines * accumulator.line_digits * 8,
            slicing,
            strategy: Strategy::Fold { body, merge },
            kernels,
        }
    }
}

/// The strategy in words, and then the sources.
impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slicing = &self.slicing;
        match &self.strategy {
            Strategy::Map(map) => {
                write!(
                    f,
                    "map: groups of {} threads, each with {} x {} elements",
                    map.group, map.unroll, map.lines
                )?;
                if map.width.is_some() {
                    write!(f, "; in tiles")?;
                }
                if !map.tables.is_empty() {
                    write!(f, "; bins in local memory")?;
                }
            }
            Strategy::Bundle { threads, .. } => write!(
                f,
                "map: groups of {threads} threads, each with 1 element; in one launch with the next"
            )?,
            Strategy::Bundled => write!(f, "map: in one launch with the one before")?,
            Strategy::Fold { body, .. } => write!(
                f,
                "fold {} lines{}: groups of {} threads, each with {} lines x {} lanes x {} leaves, {} at a time; \
                 parts in a line: {}",
                if body.across { "across" } else { "along" },
                if body.wide { ", through local memory" } else { "" },
                body.group,
                body.lines,
                body.lanes,
                body.chunk,
                body.unroll,
                body.parts(slicing.span),
            )?,
        }
        if slicing.count() > 1 {
            write!(f, "\n{} slices of {} lines x {} elements", slicing.count(), slicing.lines, slicing.span)?;
        }
        if slicing.in_bytes + slicing.out_bytes > 0 {
            write!(f, "\neach slice stages {} bytes in and {} out", slicing.in_bytes, slicing.out_bytes)?;
        }
        self.kernels.iter().try_for_each(|kernel| write!(f, "\n\n{}", kernel.source.trim_end()))
    }
}
