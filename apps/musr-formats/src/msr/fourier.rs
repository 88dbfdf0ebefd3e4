//! FOURIER: lines go in; what its plot needs comes out. A bad line is only noted, since no fit needs it.

use super::line::{Line, Notes, Scope, numbered, quoted, split};
use super::viewer::{each, only, ranges, unit};
use super::{Phase, Unit};
use crate::Result;

const KEYWORDS: [&str; 8] = [
    "units",
    "fourier_power",
    "dc-corrected",
    "apodization",
    "plot",
    "phase",
    "range_for_phase_correction",
    "range",
];

/// The FOURIER block.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fourier {
    /// The unit of the axis.
    pub unit: Option<Unit>,
    /// The data are padded with zeros to 2 to this power.
    pub power: Option<u32>,
    /// The mean is subtracted first.
    pub dc_corrected: bool,
    /// 0 for none, then weak, medium and strong.
    pub apodization: u8,
    /// What is drawn.
    pub shown: Shown,
    /// The phase to take out: none, one for all runs, or one for each.
    pub phases: Vec<Phase>,
    /// The one among them that the others are counted from.
    pub reference: Option<usize>,
    /// The part of the axis from which the phase is to be found. It may have no ends.
    pub phase_range: Option<(f64, f64)>,
    /// The part of the axis to show.
    pub range: Option<(f64, f64)>,
}

/// What is drawn of a Fourier transform.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shown {
    /// The real part.
    Real,
    /// The imaginary part.
    Imaginary,
    /// Both.
    RealAndImaginary,
    /// The magnitude, which musrfit calls the power.
    #[default]
    Power,
    /// The angle.
    Phase,
    /// The real part, with a phase that is found from the data.
    PhasedReal,
}

pub(super) fn read(block: &[Line], scope: Scope, notes: &mut Notes) -> Option<Fourier> {
    block.first()?;
    let mut fourier = Fourier::default();
    each(block, notes, |line, keyword, words| {
        let among = |options: &[&str]| {
            let word = only(line, words)?;
            let cause = || format!("{} is none of {}", quoted(word), options.join(", "));
            options
                .iter()
                .position(|option| option.eq_ignore_ascii_case(word))
                .ok_or_else(|| line.error(cause()))
        };
        match keyword {
            "units" => fourier.unit = Some(unit(line, only(line, words)?)?),
            "fourier_power" => {
                fourier.power = Some(line.whole(only(line, words)?, "the power", 0..=24)? as u32)
            }
            "dc-corrected" => fourier.dc_corrected = among(&["false", "true", "0", "1"])? % 2 == 1,
            "apodization" => fourier.apodization = among(&["NONE", "WEAK", "MEDIUM", "STRONG"])? as u8,
            "plot" => {
                use Shown::*;
                fourier.shown = [Real, Imaginary, RealAndImaginary, Power, Phase, PhasedReal]
                    [among(&["REAL", "IMAG", "REAL_AND_IMAG", "POWER", "PHASE", "PHASE_OPT_REAL"])?];
            }
            "phase" => (fourier.phases, fourier.reference) = phases(line, words, scope.parameters)?,
            "range_for_phase_correction" if among(&["all"]).is_ok() => {
                fourier.phase_range = Some((f64::NEG_INFINITY, f64::INFINITY));
            }
            "range_for_phase_correction" => fourier.phase_range = Some(ranges(line, words, 1)?.0[0]),
            "range" => fourier.range = Some(ranges(line, words, 1)?.0[0]),
            _ => return Err(line.unknown("a keyword of FOURIER", KEYWORDS)),
        }
        Ok(())
    });
    Some(fourier)
}

/// A list of degrees, `parN` and at most one `parRN`; or `par(first, step, count)`, or the same with `parR`.
fn phases(line: Line, words: &[&str], parameters: usize) -> Result<(Vec<Phase>, Option<usize>)> {
    fn items(text: &str) -> impl Iterator<Item = &str> {
        text.split([',', ';', ' ', '\t']).filter(|item| !item.is_empty())
    }
    let parameter = |number| line.parameter(number, parameters).map(Phase::Parameter);
    if let [word] = words
        && let Some(form) = ["par", "parR"].iter().position(|form| form.eq_ignore_ascii_case(word))
    {
        let inside = split(line.text, 0).1.strip_prefix('(').and_then(|rest| rest.split_once(')'));
        let [first, step, count] = Vec::from_iter(items(inside.unwrap_or_default().0))[..] else {
            return Err(line.error(format!("it needs {word}(first, step, count)")));
        };
        let whole = |word, what| line.whole(word, what, 1..=parameters);
        let (first, step) = (whole(first, "the first parameter")?, whole(step, "the step")?);
        let phases = (0..whole(count, "the count")?).map(|at| parameter(first + at * step));
        return Ok((phases.collect::<Result<_>>()?, (form == 1).then_some(0)));
    }
    let (mut phases, mut reference) = (Vec::new(), None);
    for item in words.iter().flat_map(|word| items(word)) {
        let relative_to = numbered(item, "parR");
        if relative_to.is_some() && reference.replace(phases.len()).is_some() {
            return Err(line.error("only one phase can be the reference"));
        }
        let number = relative_to.or(numbered(item, "par"));
        phases.push(number.map_or_else(|| line.real(item).map(Phase::Degrees), parameter)?);
    }
    if phases.is_empty() { Err(line.error("it needs a value")) } else { Ok((phases, reference)) }
}
