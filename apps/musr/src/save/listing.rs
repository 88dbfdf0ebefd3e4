//! The state at each SAVE goes in; the text of `MINUIT2.OUTPUT` comes out, in musrfit's sections and columns.

use super::number::{general, push};
use crate::{Covariance, Report, Share};
use isofold_musr_formats::msr::{Msr, timestamp};
use std::fmt;
use std::io::{self, Write};
use std::time::SystemTime;

const RULE: usize = 73;
const ABSENT: &str = "---";

pub(super) fn write(out: &mut dyn Write, msr: &Msr, saves: &[Report]) -> io::Result<()> {
    let time = SystemTime::now();
    saves.iter().try_for_each(|report| write!(out, "{}", Listing { msr, report, time }))
}

struct Listing<'a> {
    msr: &'a Msr,
    report: &'a Report,
    time: SystemTime,
}

impl fmt::Display for Listing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Listing { msr, report, time }, stars, dashes) = (self, "*".repeat(RULE), "-".repeat(RULE));
        let file = msr.path.display().to_string().replace(char::is_control, " ");
        writeln!(f, "\n{stars}\n isofold MINUIT2 output file from {file} - {}\n{stars}", timestamp(*time))?;
        let (value, edm) =
            (general(report.value, 6), report.record.edm.map_or(ABSENT.into(), |edm| general(edm, 6)));
        writeln!(f, "\n Fval() = {value}, Edm() = {edm}, NFcn() = {}\n\n{stars}", report.evaluations)?;

        writeln!(f, "\n PARAMETERS\n{dashes}")?;
        self.parameters(f)?;
        writeln!(f, "\n{stars}\n COVARIANCE MATRIX\n{dashes}")?;
        match &report.covariance {
            Some(matrix) => covariances(f, matrix)?,
            None => writeln!(f, " no covariance matrix available")?,
        }
        writeln!(f, "\n{stars}\n CORRELATION COEFFICIENTS\n{dashes}")?;
        match &report.covariance {
            Some(matrix) => correlations(f, matrix)?,
            None => writeln!(f, " no correlation coefficients available")?,
        }

        let (name, (start, end)) = (report.objective.name(), report.record.span);
        writeln!(f, "\n{stars}\n chisq/maxLH RESULT \n{stars}")?;
        writeln!(f, " Time Range: {}, {}\n", general(start, 6), general(end, 6))?;
        score(f, &format!("{name}  "), &format!("{name}/NDF  "), Some(report.value), report.ndf)?;
        score(f, &format!("{name}_e"), &format!("{name}_e/NDF"), report.expected, report.ndf)?;
        if !report.sectors.is_empty() {
            writeln!(f, "\n{stars}\n SECTOR RESULTS\n{stars}")?;
        }
        for (number, sector) in (1..).zip(&report.sectors) {
            writeln!(f, " Sector {number}: FitRange: {start:.6}, {:.6}", sector.end)?;
            score(f, name, &format!("{name}/NDF"), Some(sector.value), sector.ndf)?;
            score(
                f,
                &format!("expected {name}"),
                &format!("expected {name}/NDF"),
                sector.expected,
                sector.ndf,
            )?;
            for (number, &Share { value, expected, ndf, .. }) in (1..).zip(&sector.blocks) {
                let (label, more) = match expected {
                    Some(expected) => (format!("/red.{name}_e"), format!("/{:.6}", expected / ndf as f64)),
                    None => Default::default(),
                };
                writeln!(
                    f,
                    " run block {number} (NDF/red.{name}{label}) = ({ndf}/{:.6}{more})",
                    value / ndf as f64
                )?;
            }
            writeln!(f, "++++")?;
        }
        writeln!(f, "\n{stars}\n DONE \n{stars}\n")
    }
}

impl Listing<'_> {
    fn parameters(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.report.parameters.iter().map(|own| own.name.chars().count()).fold(10, usize::max);
        writeln!(f, "{:indent$}Parabolic           Minos", "", indent = width + 22)?;
        writeln!(f, " No   {:width$} Value      Error      Negative    Positive    Limits", "Name")?;
        for (number, (found, given)) in (1..).zip(self.report.parameters.iter().zip(&self.msr.parameters)) {
            let [low, high] = [0, 1].map(|side| found.minos.map(|errors| errors[side]));
            let [value, error, low, high, lower, upper] =
                [Some(found.value), found.error, low, high, given.lower, given.upper]
                    .map(|number| number.map_or(ABSENT.into(), |number| general(number, 6)));
            let name = &found.name;
            writeln!(
                f,
                "{number:>3}   {name:width$} {value:10} {error:10} {low:11} {high:11} {lower:6} {upper}"
            )?;
        }
        Ok(())
    }
}

fn score(f: &mut fmt::Formatter<'_>, name: &str, ratio: &str, value: Option<f64>, ndf: i64) -> fmt::Result {
    value.map_or(Ok(()), |value| {
        writeln!(f, " {name} = {value:.4}, NDF = {ndf}, {ratio} = {:.6}", value / ndf as f64)
    })
}

/// As in musrfit, only what lies below the diagonal.
fn covariances(f: &mut fmt::Formatter<'_>, matrix: &Covariance) -> fmt::Result {
    writeln!(f, "from {} free parameters", matrix.free.len())?;
    for (number, row) in matrix.rows.iter().enumerate() {
        let mut line = String::new();
        row[..number].iter().for_each(|&entry| cell(&mut line, entry, 6, 14));
        writeln!(f, "{line}")?;
    }
    Ok(())
}

fn correlations(f: &mut fmt::Formatter<'_>, matrix: &Covariance) -> fmt::Result {
    write!(f, " No   Global       ")?;
    matrix.free.iter().try_for_each(|number| write!(f, "{:<9}", number + 1))?;
    for (row, (number, &global)) in matrix.free.iter().zip(&matrix.global).enumerate() {
        let mut line = String::new();
        for column in 0..matrix.free.len() {
            match matrix.correlation_at(row, column) {
                _ if row == column => line += " 1.0     ",
                entry => cell(&mut line, entry, if entry.abs() < 0.01 { 2 } else { 4 }, 9),
            }
        }
        write!(f, "\n {:<5}{:11} {line}", number + 1, general(global, 6))?;
    }
    writeln!(f)
}

/// Appends a number, with a blank in place of a plus sign, and at least one after it.
fn cell(line: &mut String, entry: f64, digits: usize, width: usize) {
    let end = line.len() + width;
    line.extend((entry >= 0.0).then_some(' '));
    push(line, entry + 0.0, digits);
    line.push_str(&"              "[..end.saturating_sub(line.len()).max(1)]);
}
