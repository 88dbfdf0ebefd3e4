//! The Kubo-Toyabe functions in a longitudinal field. On the host, arguments go in and a table comes out, on
//! musrfit's own grid. In the kernel, the table is interpolated and joined with the closed forms.
//!
//! Derivatives by the arguments are tables too. The kernel adds `(argument - its frozen value) * slope` to the value,
//! which changes no bit of it, and gives the engine the right derivative.

mod dual;
mod dynamic;
mod fast;
mod series;
mod statics;
mod tables;
mod waves;

pub use tables::Tables;

use super::closed::gaussian_exponent;
use super::special::{frozen, magnitude};
use super::{Factor, Times};
use isofold::{DType, Expr};
use isofold_musr_formats::msr::Function;
use statics::{ClosedPart, Field};
use std::f64::consts::TAU;
use tables::{Curve, Place};

/// Where musrfit's tables end, in µs.
const END: f64 = 20.0;

/// dynGssKTLF is 1 below this width.
const LEAST_WIDTH: f64 = 1e-6;

/// The distribution of the local fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Line {
    Gauss,
    Lorentz,
}

/// One of the four functions. Its arguments are the frequency, the width and, if it is dynamic, the hopping rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Longitudinal {
    line: Line,
    dynamic: bool,
    /// Which arguments have a table of slopes.
    varying: [bool; 3],
    corrected: bool,
}

impl Longitudinal {
    /// Whether a closed form holds alone; and the table's start, last entry, entries per µs, and distance to each
    /// next table of slopes.
    pub const EXTRAS: usize = 5;

    /// The factor, if it is one of the four.
    pub fn of(factor: &Factor, varying: &[bool], corrected: bool) -> Option<Longitudinal> {
        let (line, dynamic) = match factor.function {
            Function::StatGssKtLf => (Line::Gauss, false),
            Function::StatExpKtLf => (Line::Lorentz, false),
            Function::DynGssKtLf => (Line::Gauss, true),
            Function::DynExpKtLf => (Line::Lorentz, true),
            _ => return None,
        };
        let varying = [0, 1, 2].map(|k| factor.arguments.get(k).is_some_and(|&number| varying[number]));
        Some(Longitudinal { line, dynamic, varying, corrected })
    }

    /// Chooses the branch, puts its table among the others, and gives the extras.
    pub fn prepare(
        self,
        tables: &mut Tables,
        arguments: &[f64],
        shift: f64,
        slopes: bool,
    ) -> [f64; Self::EXTRAS] {
        let (width, hopping) =
            if self.dynamic { (arguments[1].abs(), arguments[2].abs()) } else { (arguments[1], 0.0) };
        let field = Field { line: self.line, frequency: arguments[0], width, corrected: self.corrected };
        let closed = match (self.dynamic, self.line) {
            (false, _) => field.is_negligible(),
            (true, Line::Gauss) => width < LEAST_WIDTH || hopping / width > 5.0,
            (true, Line::Lorentz) => hopping > 5.0 * width || TAU * field.frequency >= 30.0 * width,
        };
        let place = if !arguments.iter().all(|argument| argument.is_finite()) {
            tables.constant(f64::NAN)
        } else if closed {
            tables.constant(0.0)
        } else {
            let wanted = self.varying.map(|varies| varies && slopes);
            let build = |reach| match wanted {
                [false, false, _] => self.tabulate::<0>(field, hopping, reach, wanted),
                _ => self.tabulate::<2>(field, hopping, reach, wanted),
            };
            tables.place(self, [field.frequency, width, hopping], shift, slopes, build)
        };
        let Place { start, entries, per_time, stride } = place;
        [f64::from(closed), start as f64, (entries - 1) as f64, per_time, stride as f64]
    }

    fn tabulate<const N: usize>(self, field: Field, hopping: f64, reach: f64, wanted: [bool; 3]) -> Curve {
        if self.dynamic {
            return dynamic::tabulate::<N>(field, hopping, reach, wanted);
        }
        let integral = field.integral::<N>(reach);
        let slopes = (0..N).filter(|&k| wanted[k]);
        Curve {
            step: integral.step,
            values: integral.entries.iter().map(|entry| entry.value).collect(),
            slopes: slopes.map(|k| integral.entries.iter().map(|entry| entry.slopes[k]).collect()).collect(),
        }
    }

    /// The function's value at each point.
    pub fn trace(self, times: Times, arguments: &[Expr], extras: [Expr; Self::EXTRAS], table: Expr) -> Expr {
        let [closed, place @ ..] = extras;
        let (closed, t) = (closed.equal(1.0), times.shifted);
        let (frequency, early) = (arguments[0], t.value().less(0.0));
        if !self.dynamic {
            let width = arguments[1];
            let envelope = match self.line {
                Line::Gauss => gaussian_exponent(t.value(), width).exp(),
                Line::Lorentz => t.exp(-width),
            };
            let part = ClosedPart::new(self.line, frequency, width, closed);
            let value = part.at(t.value(), envelope, t.sin_cos(frequency * TAU, 0.0));
            return early.select(1.0, value + self.interpolate(t.value(), arguments, place, table));
        }

        let (omega, width, hopping) = (frequency * TAU, magnitude(arguments[1]), magnitude(arguments[2]));
        let tabulated = self.interpolate(t.value(), &[frequency, width, hopping], place, table);
        match self.line {
            Line::Gauss => {
                let t = if self.corrected { t } else { times.plain };
                let value = closed.select(fast::gaussian(t, omega, width, hopping), tabulated);
                width.less(LEAST_WIDTH).select(1.0, early.select(0.0, value))
            }
            Line::Lorentz => {
                early.select(1.0, closed.select(fast::lorentzian(t, omega, width, hopping), tabulated))
            }
        }
    }

    /// The table at this time, and its last entry beyond its end.
    fn interpolate(self, time: Expr, arguments: &[Expr], place: [Expr; 4], table: Expr) -> Expr {
        let [start, last, per_time, stride] = place;
        let position = time * per_time;
        let position = position.less(0.0).select(0.0, position.greater(last).select(last, position));
        let (cell, stride) = (position.floor(), stride.cast(DType::I64));
        let read = |index: Expr| {
            let before = table.take_clipped(index);
            (table.take_clipped(index + 1) - before).fma(position - cell, before)
        };
        let mut index = (cell + start).cast(DType::I64);
        let mut value = read(index);
        for (&argument, _) in arguments.iter().zip(self.varying).filter(|(_, varies)| *varies) {
            index = index + stride;
            value = read(index).fma(argument - frozen(argument), value);
        }
        value
    }
}
