//! Each rank's arguments go in; the arrays that their parts make up come out, or what the ranks disagree on.

use super::{Inner, Team};
use crate::error::{Error, ErrorKind, Result};
use crate::{Arg, Array, Device, Kernel};
use isofold_gpu::Source;
use isofold_graph::Argument;
use isofold_split::{Bounds, Delivery, Parts, Placement, digest};
use isofold_types::{Layout, Shape, checked_size};
use std::borrow::Cow;
use std::sync::{Arc, Weak};

/// The elements at each end of a whole array that the ranks compare. Any more would have each read others' shares.
const SAMPLE: usize = 32;

/// Where the arguments lie. A compiled plan serves while this is the same.
#[derive(Clone)]
pub(crate) struct Sharing {
    /// A plan that is remembered must not keep MPI running.
    pub(super) ranks: Weak<Inner>,
    pub placement: Placement,
    /// Which results come in parts. It follows from the rest and the program.
    pub(super) in_parts: Vec<bool>,
}

impl PartialEq for Sharing {
    fn eq(&self, other: &Sharing) -> bool {
        self.ranks.ptr_eq(&other.ranks) && self.placement == other.placement
    }
}

impl Sharing {
    /// Adds the likely cause to an error about shapes.
    pub fn hint(&self, error: Error, names: &[String]) -> Error {
        let Placement { parts, delivery, ranks, .. } = &self.placement;
        let joined = names.iter().zip(parts).filter(|(_, parts)| parts.is_some());
        let joined: Vec<String> = joined.map(|(name, _)| format!("`{name}`")).collect();
        let is_about_shapes = error.kind() == ErrorKind::Input
            && error.to_string().lines().next().is_some_and(|cause| cause.contains("shape"));
        // With any other delivery, it is not the user who has cut the arrays.
        let is_users = matches!(delivery, Delivery::Natural | Delivery::Whole);
        if !is_about_shapes || !is_users || joined.is_empty() || *ranks == 1 {
            return error;
        }
        Error::input(format!(
            "{error}\n  the ranks' parts of {} are joined; if each rank has all of an array, mark it `whole`",
            joined.join(", ")
        ))
    }
}

impl Arg<'_> {
    /// Its layout, if it is one rank's part of an array.
    pub(crate) fn part(&self) -> Option<&Layout> {
        let Argument::Array(layout) = &self.argument else { return None };
        (!self.is_whole && !layout.shape.is_empty()).then_some(layout)
    }

    /// Whether it is a part that must be copied before the ranks can use it.
    pub(crate) fn is_scattered(&self) -> bool {
        self.part().is_some_and(|layout| {
            layout.size() > 0 && (!layout.is_dense() || layout.offset > 0 || layout.swapped)
        })
    }
}

impl Team {
    /// Checks that the ranks have like arguments, and gives each part the layout of the whole.
    pub fn share(
        &self,
        args: &mut [Arg],
        names: &[String],
        is_used: &dyn Fn(usize) -> bool,
    ) -> Result<Sharing> {
        let is_used = |number: usize| number >= names.len() || is_used(number);
        let name = |number: usize| {
            names.get(number).map_or(format!("argument {number}"), |name| format!("`{name}`"))
        };
        let line = |(number, arg)| {
            format!("{} {}", name(number), if is_used(number) { describe(arg) } else { "unused".into() })
        };
        let lines: Vec<String> = args.iter().enumerate().map(line).collect();
        let is_array =
            |number: &usize| is_used(*number) && matches!(args[*number].argument, Argument::Array(_));
        let numbers: Vec<usize> = (0..args.len()).filter(is_array).collect();
        let own = [digest(&lines)].into_iter().chain(numbers.iter().map(|&number| mark(&args[number])));
        let all = self.group().gather("arguments", &own.collect::<Vec<_>>())?;
        if all.iter().any(|other| other[0] != all[0][0]) {
            self.group().compare("arguments", &lines)?;
        }
        let mut parts = vec![None; args.len()];
        for (column, &number) in (1..).zip(&numbers) {
            let marks = all.iter().map(|words| words[column]);
            let Some(own) = args[number].part() else {
                let mut known = marks.enumerate().filter(|&(_, mark)| mark != 0);
                if let Some((first, mark)) = known.next()
                    && let Some((second, _)) = known.find(|other| other.1 != mark)
                {
                    return Err(Error::input(format!(
                        "the ranks disagree: each should have the whole of {}, but rank {first} and rank {second} \
                         have different elements",
                        name(number)
                    )));
                }
                continue;
            };
            let rows = Bounds::of_lengths(marks.map(|rows| rows as usize));
            let shape = [&[rows.total()], &own.shape[1..]].concat();
            if checked_size(&shape).is_none() {
                return Err(Error::input(format!(
                    "the parts of {} make up {}, which is too large",
                    name(number),
                    Shape(&shape)
                )));
            }
            args[number].argument = Argument::Array(Layout::dense(own.dtype, &shape));
            parts[number] = Some(Parts { shape, rows });
        }
        let (rank, ranks, delivery) = (self.ranks.rank(), self.ranks.size(), self.delivery.clone());
        let resident = args.iter().map(|arg| arg.unit().is_some()).collect();
        Ok(Sharing {
            ranks: Arc::downgrade(&self.ranks.0),
            placement: Placement { rank, ranks, parts, resident, delivery },
            in_parts: vec![],
        })
    }
}

/// All of an argument that must be the same on every rank.
fn describe(arg: &Arg) -> String {
    let layout = match &arg.argument {
        Argument::Array(layout) => layout,
        Argument::Scalar(value) => return format!("= {}({value})", value.dtype()),
        Argument::Number(value) => return format!("= {value}, a plain {}", value.dtype()),
    };
    let Layout { dtype, shape, strides, offset, swapped } = layout;
    if arg.part().is_some() {
        let rest: String = shape[1..].iter().map(|len| format!(" {len},")).collect();
        return format!("as a part of {dtype} (any,{})", rest.trim_end_matches(','));
    }
    let mut text = format!("as the whole of {dtype} {}", Shape(shape));
    if *layout != Layout::dense(*dtype, shape) {
        let order = if *swapped { ", big-endian" } else { "" };
        text += &format!(" with the strides {strides:?} from element {offset}{order}");
    }
    text
}

/// The rows of a part; or a hash of a whole array's ends, which is 0 only if it lies on a GPU.
fn mark(arg: &Arg) -> u64 {
    match (arg.part(), &arg.argument, arg.source()) {
        (Some(part), ..) => part.shape[0] as u64,
        (None, Argument::Array(layout), Source::Host(bytes)) => ends(layout, bytes) | 1,
        _ => 0,
    }
}

fn ends(layout: &Layout, bytes: &[u8]) -> u64 {
    let (count, size) = (layout.size(), layout.dtype.size());
    // The ends in memory are a few pages, whatever the order of the axes.
    let mut axes: Vec<(usize, isize)> =
        layout.shape.iter().copied().zip(layout.strides.iter().copied()).collect();
    axes.sort_by_key(|(_, stride)| stride.unsigned_abs());
    let element = |mut number: usize| {
        let place = axes.iter().fold(layout.offset as isize, |place, &(len, stride)| {
            let step = number % len;
            number /= len;
            place + step as isize * stride
        });
        &bytes[place as usize * size..][..size]
    };
    digest(
        &(0..count.min(SAMPLE)).chain(count.saturating_sub(SAMPLE)..count).map(element).collect::<Vec<_>>(),
    )
}

/// Dense copies of the parts that are not dense, with their arguments' numbers.
#[derive(Default)]
pub(crate) struct Copies(Vec<(usize, Array)>);

impl Copies {
    pub fn of(args: &[Arg], device: &Device, is_used: impl Fn(usize) -> bool) -> Result<Copies> {
        let scattered =
            args.iter().enumerate().filter(|(number, arg)| arg.is_scattered() && is_used(*number));
        let copy = |(number, arg): (usize, &Arg)| {
            let place = if arg.unit().is_some() {
                device.alone()
            } else {
                Device::open("cpu")?.with_threads(device.threads())
            };
            Ok((number, Kernel::trace(|[x]| x).run(&place, arg.clone())?))
        };
        scattered.map(copy).collect::<Result<_>>().map(Copies)
    }

    /// The arguments' sources, with these in their places.
    #[inline]
    pub fn over<'a>(&'a self, sources: &'a [Source<'a>]) -> Cow<'a, [Source<'a>]> {
        let mut sources = Cow::Borrowed(sources);
        self.0.iter().for_each(|(number, copy)| sources.to_mut()[*number] = copy.source());
        sources
    }
}
