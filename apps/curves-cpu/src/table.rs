//! A table's points: how they get in and out, and how threads share work on them.

use crate::adder::{Adder, Point};
use crate::aligned::Aligned;
use crate::tuning::Tuning;
use isofold_cpu::Cpu;
use isofold_curves_core::arithmetic::{Form, Lanes};
use isofold_curves_core::{BadPoint, Check, Curve, Group, Layout, Selection, host};
use std::ops::Range;
use std::sync::{Mutex, OnceLock};

/// Why points were not added to a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// One of them is bad. Its index counts from the first of those given.
    Point(BadPoint),
    /// There is no memory for so many bytes.
    Memory(usize),
}

/// Affine points of one group. They come out as words, as `isofold_curves_core` defines them.
pub trait Table: Send + Sync {
    /// The name of its field arithmetic.
    fn arithmetic(&self) -> &'static str;
    /// Decodes whole points and appends them, or else none.
    fn extend(&mut self, layout: &Layout, check: Check, bytes: &[u8]) -> Result<(), Refusal>;
    /// Some of its points.
    fn words(&self, range: Range<usize>) -> Vec<u64>;
    /// A sum for each selection.
    fn sums(&self, selections: &[Selection]) -> Vec<u64>;
    /// The sum of each point times its scalar. There must be a scalar for each.
    fn msm(&self, scalars: &[[u64; 4]]) -> Vec<u64>;
}

pub(crate) struct Points<P: Lanes, const D: usize> {
    pub rows: Aligned<Point<P, D>>,
    pub tuning: Tuning,
    cpu: Cpu,
    group: Group,
    curve: Curve<P, D>,
    arithmetic: &'static str,
}

/// A task's share of the sums of some keys.
pub(crate) struct Partial<P: Lanes, const D: usize> {
    pub first: usize,
    pub sums: Aligned<Point<P, D>>,
}

impl<P: Lanes, const D: usize> Points<P, D> {
    const POINT_WORDS: usize = 2 * D * P::WORDS;

    pub fn new(cpu: &Cpu, group: Group, base: P, arithmetic: &'static str) -> Self {
        let (tuning, curve) = (Tuning::from_seed(cpu.seed()), Curve::new(group, base));
        Points { rows: Aligned::new(), tuning, cpu: cpu.clone(), group, curve, arithmetic }
    }

    pub fn adder<'a>(&'a self, table: &'a [Point<P, D>], keys: usize) -> Adder<'a, P, D> {
        Adder::new(&self.curve.field, &self.tuning, table, keys)
    }

    /// Cuts so many places into tasks, none empty, and adds up what `work` makes of each.
    pub fn shared(
        &self,
        places: usize,
        keys: usize,
        work: impl Fn(Range<usize>) -> Vec<Partial<P, D>> + Sync,
    ) -> Aligned<Point<P, D>> {
        let tasks = self.tuning.tasks(places, self.cpu.threads()).min(places);
        let results: Vec<OnceLock<_>> = (0..tasks).map(|_| OnceLock::new()).collect();
        self.cpu.for_each(tasks, &|task| {
            results[task].get_or_init(|| work(task * places / tasks..(task + 1) * places / tasks));
        });
        let partials: Vec<_> = results.into_iter().filter_map(OnceLock::into_inner).flatten().collect();
        let points: Vec<_> = partials.iter().flat_map(|partial| partial.sums.iter().copied()).collect();
        let mut adder = self.adder(&points, keys);
        let keys = partials.iter().flat_map(|partial| partial.first..partial.first + partial.sums.len());
        keys.enumerate().for_each(|(index, key)| adder.push(key, index as u32));
        adder.finish()
    }

    fn export(&self, points: &[Point<P, D>]) -> Vec<u64> {
        let (f, mut words) = (&self.curve.field, vec![0; points.len() * Self::POINT_WORDS]);
        for (points, words) in points.chunks(P::LANES).zip(words.chunks_mut(P::LANES * Self::POINT_WORDS)) {
            for coordinate in 0..2 {
                let value = f.gather(|lane| &points[lane.min(points.len() - 1)][coordinate]);
                f.write(Form::Montgomery, &value, &mut words[coordinate * D * P::WORDS..], Self::POINT_WORDS);
            }
        }
        words
    }
}

fn decode<P: Lanes, const D: usize>(
    curve: &Curve<P, D>,
    layout: &Layout,
    check: Check,
    bytes: &[u8],
    rows: &mut [Point<P, D>],
) -> Result<(), BadPoint> {
    let parsed = layout.parse(bytes, check);
    let vectors = parsed.tags.chunks(P::LANES).zip(parsed.words.chunks(P::LANES * 2 * D * P::WORDS));
    for (start, (tags, words)) in (0..).step_by(P::LANES).zip(vectors) {
        let point = curve.admit(layout, check, words, tags).map_err(|bad| bad.after(start))?;
        let mut lanes: [Point<P, D>; 8] = bytemuck::Zeroable::zeroed();
        for (coordinate, value) in point.iter().enumerate() {
            curve.field.scatter(value, lanes.as_flattened_mut(), |lane| 2 * lane + coordinate);
        }
        rows[start..][..tags.len()].copy_from_slice(&lanes[..tags.len()]);
    }
    parsed.refused.map_or(Ok(()), Err)
}

impl<P: Lanes, const D: usize> Table for Points<P, D> {
    fn arithmetic(&self) -> &'static str {
        self.arithmetic
    }

    fn extend(&mut self, layout: &Layout, check: Check, bytes: &[u8]) -> Result<(), Refusal> {
        let (old, new) = (self.rows.len(), self.rows.len() + bytes.len() / layout.size());
        self.rows.resize(new).ok_or(Refusal::Memory(new * size_of::<Point<P, D>>()))?;
        let light = !layout.is_compressed()
            && (check < Check::Subgroup || self.group.constants().membership.is_none());
        let each = self.tuning.decode_task[usize::from(light)];
        let shares =
            Mutex::new(self.rows[old..].chunks_mut(each).zip(bytes.chunks(each * layout.size())).enumerate());
        // Shares start in order. So once one is refused, no share that has yet to start can have the first bad point.
        let refused = Mutex::new(Vec::new());
        self.cpu.for_each((new - old).div_ceil(each), &|_| {
            if refused.lock().is_ok_and(|refused| refused.is_empty()) {
                let (share, (rows, bytes)) =
                    shares.lock().ok().and_then(|mut left| left.next()).expect("one for each task");
                if let Err(bad) = decode(&self.curve, layout, check, bytes, rows) {
                    refused.lock().expect("no task panics with it").push(bad.after(share * each));
                }
            }
        });
        let refused = refused.into_inner().expect("no task panics with it");
        let Some(first) = refused.into_iter().min_by_key(|bad| bad.index) else { return Ok(()) };
        self.rows.resize(old);
        Err(Refusal::Point(first))
    }

    fn words(&self, range: Range<usize>) -> Vec<u64> {
        self.export(&self.rows[range])
    }

    fn sums(&self, selections: &[Selection]) -> Vec<u64> {
        self.export(&self.selected_sums(selections))
    }

    fn msm(&self, scalars: &[[u64; 4]]) -> Vec<u64> {
        assert_eq!(scalars.len(), self.rows.len());
        let by_bit = self.export(&self.sums_by_bit(scalars));
        host::weighted_sum(self.group, &by_bit.chunks(Self::POINT_WORDS).enumerate().collect::<Vec<_>>())
    }
}
