//! Checked points on a device, and the jobs on them.

use crate::backend::Backend;
use crate::data::UNSIGNED;
use crate::point::layout;
use crate::{Check, Data, Encoding, Error, Group, Point, Result, Selection};
use isofold::Device;
use isofold_curves_core::{Layout, MAX_POINTS};
use std::fmt;
use std::ops::Range;

/// What a core spends on checking a point of BLS12-381 G1, in the operations that `Device::suited_to` counts.
const OPERATIONS_TO_CHECK: f64 = 300e3;
/// The same for its share of one multi-scalar multiplication.
const OPERATIONS_TO_USE: f64 = 30e3;
/// The points that one thread encodes at a time, and that all do.
const ENCODED_POINTS: [usize; 2] = [1 << 10, 1 << 16];

/// Points of one group, decoded and checked once, and kept in the form that their device works on.
///
/// On a GPU they stay in its memory. A table that would take more than half of that stays on the host, and passes
/// through in slices for each call. Any number of threads may use a table at once.
pub struct Table {
    backend: Backend,
    device: Device,
    group: Group,
    len: usize,
}

/// The encoding's layout, if the bytes are whole points of it.
fn whole_points(group: Group, encoding: Encoding, bytes: &[u8]) -> Result<Layout> {
    let layout = layout(group, encoding)?;
    let (given, size) = (bytes.len(), layout.size());
    if !given.is_multiple_of(size) {
        return Err(Error::input(format!(
            "{given} bytes are not a whole number of points of {group}, which have {size} each as {encoding}"
        )));
    }
    Ok(layout)
}

impl Table {
    /// The most points in a table, and the most indices in a list.
    pub const MAX_POINTS: usize = MAX_POINTS;

    /// Reads points that follow each other, and checks that each is in the subgroup.
    ///
    /// `auto` takes a GPU if checking the points and one multi-scalar multiplication would repay opening it.
    pub fn decode(device: &Device, group: Group, encoding: Encoding, bytes: &[u8]) -> Result<Table> {
        Table::decode_with(device, group, encoding, bytes, Check::default())
    }

    /// The same, with another level of checking.
    pub fn decode_with(
        device: &Device,
        group: Group,
        encoding: Encoding,
        bytes: &[u8],
        check: Check,
    ) -> Result<Table> {
        Table::from_layout(device, group, &whole_points(group, encoding, bytes)?, bytes, check)
    }

    pub(crate) fn from_layout(
        device: &Device,
        group: Group,
        layout: &Layout,
        bytes: &[u8],
        check: Check,
    ) -> Result<Table> {
        if bytes.is_empty() && check >= Check::Keys {
            return Err(Error::input("there are no keys, and an aggregate needs at least one"));
        }
        let mut table = Table::empty(device, group, bytes.len() / layout.size(), check)?;
        table.extend(layout, bytes, check)?;
        Ok(table)
    }

    /// A table of these points, which must all be in `group`. They are not checked again.
    pub fn from_points(device: &Device, group: Group, points: &[Point]) -> Result<Table> {
        let words: Vec<_> = points.iter().map(|point| point.words_in(group)).collect::<Result<_>>()?;
        Table::decode_with(device, group, Encoding::Blst, bytemuck::cast_slice(&words.concat()), Check::None)
    }

    /// The device that [`decode_with`](Self::decode_with) would take for so many points.
    #[doc(hidden)]
    pub fn device_for(device: &Device, group: Group, points: usize, check: Check) -> Device {
        let checked = check >= Check::Subgroup && group.constants().membership.is_some();
        let each = OPERATIONS_TO_USE + if checked { OPERATIONS_TO_CHECK } else { 0.0 };
        let size = group.point_words() as f64 / 12.0;
        device.suited_to(points as f64 * each * size, (points * 8 * group.point_words()) as f64)
    }

    pub(crate) fn empty(device: &Device, group: Group, expected: usize, check: Check) -> Result<Table> {
        let device = Table::device_for(device, group, expected, check);
        Ok(Table { backend: Backend::new(&device, group)?, device, group, len: 0 })
    }

    /// Adds further points at the end, as a registry of validators grows. If one is refused, none is added.
    pub fn append(&mut self, encoding: Encoding, bytes: &[u8], check: Check) -> Result<()> {
        self.extend(&whole_points(self.group, encoding, bytes)?, bytes, check)
    }

    fn extend(&mut self, layout: &Layout, bytes: &[u8], check: Check) -> Result<()> {
        let len = self.len + bytes.len() / layout.size();
        if len > MAX_POINTS {
            return Err(Error::input(format!("the table would have {len} points; the limit is 2^31")));
        }
        self.backend.extend(layout, check, bytes)?;
        self.len = len;
        Ok(())
    }

    /// The group of its points.
    pub fn group(&self) -> Group {
        self.group
    }

    /// Where its work runs. This is never `auto`.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// How many points it has.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// For a person: the CPU's arithmetic, or whether a GPU's points are `resident` or come `in slices`.
    #[doc(hidden)]
    pub fn method(&self) -> &'static str {
        self.backend.method()
    }

    /// Some of its points.
    pub fn points(&self, range: Range<usize>) -> Result<Vec<Point>> {
        if range.start > range.end || range.end > self.len {
            return Err(Error::input(format!("there are no points {range:?} in a table of {}", self.len)));
        }
        Ok(self.to_points(&self.backend.words(range)?))
    }

    /// All its points, one after the other.
    pub fn encode(&self, encoding: Encoding) -> Result<Vec<u8>> {
        let (layout, [task, round]) = (layout(self.group, encoding)?, ENCODED_POINTS);
        let mut bytes = Vec::with_capacity(self.len * layout.size());
        for start in (0..self.len).step_by(round) {
            let end = self.len.min(start + round);
            let tasks: Vec<_> =
                (start..end).step_by(task).map(|start| start..end.min(start + task)).collect();
            let encode = |points: &Range<usize>| {
                let mut bytes = Vec::new();
                layout.write(&mut self.backend.words(points.clone())?, &mut bytes);
                Ok::<_, Error>(bytes)
            };
            for part in self.device.each(&tasks, encode) {
                bytes.extend(part?);
            }
        }
        Ok(bytes)
    }

    /// The sum of the selected points. That of none is infinity.
    pub fn sum(&self, selection: Selection) -> Result<Point> {
        Ok(self.sums(&[selection])?[0])
    }

    /// A sum for each selection. Small ones share their batches, threads and launches, so this is far quicker than
    /// a call for each. A table that comes in slices passes through the GPU once for them all.
    pub fn sums(&self, selections: &[Selection]) -> Result<Vec<Point>> {
        for earlier in selections.iter().filter_map(|selection| selection.onto) {
            earlier.words_in(self.group)?;
        }
        let sums = self.to_points(&self.backend.sums(selections, self.len)?);
        let onto = |(sum, selection): (Point, &Selection)| match selection.onto {
            Some(&earlier) => Point::combine(self.group, &[sum, earlier]),
            None => Ok(sum),
        };
        sums.into_iter().zip(selections).map(onto).collect()
    }

    /// The sum of each point times its scalar.
    ///
    /// The scalars are [`Scalar`](crate::Scalar)s, or 32 bytes each, least significant first. They are not reduced, so
    /// the result is right for points outside the subgroup too. Short scalars take less time.
    pub fn msm<'a>(&self, scalars: impl Into<Data<'a>>) -> Result<Point> {
        self.multiply(scalars.into(), false)
    }

    /// The same for scalars in Montgomery form, times 2^256 modulo the group's order, as provers often hold them.
    pub fn msm_montgomery<'a>(&self, scalars: impl Into<Data<'a>>) -> Result<Point> {
        self.multiply(scalars.into(), true)
    }

    fn multiply(&self, scalars: Data, montgomery: bool) -> Result<Point> {
        match scalars.size(UNSIGNED, || "the scalars".into())? {
            size if size == 32 * self.len => {}
            size if size.is_multiple_of(32) => {
                return Err(Error::input(format!("there are {} points and {} scalars", self.len, size / 32)));
            }
            size => {
                return Err(Error::input(format!(
                    "{size} bytes are not a whole number of scalars, which have 32 each"
                )));
            }
        }
        Ok(Point::from_words(self.group, &self.backend.msm(&self.device, self.group, scalars, montgomery)?))
    }

    fn to_points(&self, words: &[u64]) -> Vec<Point> {
        words.chunks(self.group.point_words()).map(|words| Point::from_words(self.group, words)).collect()
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} points of {} on {} ({})", self.len, self.group, self.device.id(), self.method())
    }
}
