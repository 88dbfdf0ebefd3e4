//! Fit type 8: columns of x, y and error go in; the packed rows within a range come out.

use super::histogram::pack;
use super::{Axis, Context, Points, Quirk, View};
use crate::data::Columns;
use crate::msr::{FitRange, Given};
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub(super) struct Table {
    pub names: [String; 2],
    x: Vec<f64>,
    y: Vec<f64>,
    variance: Vec<f64>,
    /// Whether the rows had to be sorted. musrfit's rule for a range has no meaning for such a table.
    reordered: bool,
}

impl Table {
    pub fn new(context: &Context, columns: &Columns, notes: &mut Vec<Error>) -> Result<Table> {
        let xy = context.block.xy.as_ref();
        let selection = xy.map(|xy| (&xy.value[0], &xy.value[1]));
        let (x, y, error) =
            (columns.xy(selection)).map_err(|error| context.error(context.line(xy), error.to_string()))?;
        let (mut rows, reordered) = (Vec::from_iter(0..x.len()), !x.is_sorted());
        if reordered {
            rows.sort_by(|&a, &b| x[a].total_cmp(&x[b]));
            let cause = "x does not rise from row to row, as musrfit needs; the rows are sorted, and those inside the \
                         range are fitted";
            notes.push(context.error(context.block.line(), cause));
        }
        let variance = error.into_iter().map(|error| error * error).collect();
        let [x, y, variance] = [x, y, variance].map(|column| rows.iter().map(|&row| column[row]).collect());
        let table = Table { names: columns.xy_names(selection)?, x, y, variance, reordered };
        table.packed(context, context.packing())?;
        Ok(table)
    }

    /// Each `packing` rows added up. At least one is left.
    fn packed(&self, context: &Context, packing: usize) -> Result<Table> {
        let x: Vec<f64> = if packing == 1 || context.rules.corrected {
            pack(&self.x, packing).into_iter().map(|sum| sum / packing as f64).collect()
        } else {
            let starts = || self.x.iter().step_by(packing);
            starts().zip(starts().skip(1)).map(|(first, next)| next - (next - first) / 2.0).collect()
        };
        if x.is_empty() {
            let cause = format!("a packing of {packing} is too large for the table's {} rows", self.x.len());
            return Err(context.error(context.block.packing.line, cause));
        }
        let [y, variance] =
            [&self.y, &self.variance].map(|column| pack(&column[..x.len() * packing], packing));
        Ok(Table { names: self.names.clone(), x, y, variance, reordered: self.reordered })
    }

    pub fn span(&self, range: Option<FitRange>) -> (f64, f64) {
        match range {
            Some(FitRange::Time(start, end)) => (start, end),
            _ => self.x.iter().fold((f64::MAX, f64::MIN), |(low, high), &x| (low.min(x), high.max(x))),
        }
    }

    pub fn window(&self, context: &Context, range: Option<Given<FitRange>>) -> Result<Points> {
        let (name, corrected) = (&context.block.sources[0].name, context.rules.corrected);
        let at_range = |cause: String| context.error(context.line(range.as_ref()), cause);
        if let Some(Given { value: FitRange::Bins(..), .. }) = range {
            return Err(at_range("a table has no good bins; give its range in the unit of x".into()));
        }
        let Table { x, y, variance, .. } = self.packed(context, context.packing())?;
        let (start, end) = self.span(range.map(|range| range.value));
        let inside: Vec<usize> =
            (0..x.len()).filter(|&row| range.is_none() || (start..=end).contains(&x[row])).collect();
        if inside.is_empty() {
            let (low, high) = self.span(None);
            return Err(at_range(format!(
                "the range holds no point of {name}, whose x runs from {low} to {high}"
            )));
        }
        let last_below = |edge: f64| x.iter().rposition(|&x| x < edge);
        let rows: Vec<usize> = if corrected || self.reordered || range.is_none() {
            inside.clone()
        } else {
            (last_below(start).unwrap_or(0)..=last_below(end).unwrap_or(x.len() - 1)).collect()
        };
        if let Some(&row) = rows.iter().find(|&&row| !(variance[row].is_normal() && y[row].is_finite())) {
            let (x, error) = (x[row], variance[row].sqrt());
            let cause =
                format!("the point of {name} at x = {x} has an error of {error}, so it cannot be weighted");
            return Err(context.error(context.block.line(), cause));
        }
        let quirks =
            [(Quirk::TableRange, rows != inside), (Quirk::TableCentre, !corrected && context.packing() > 1)];
        Ok(Points {
            x: Axis::Listed(rows.iter().map(|&row| x[row]).collect()),
            y: rows.iter().map(|&row| y[row]).collect(),
            weight: rows.iter().map(|&row| 1.0 / variance[row]).collect(),
            counted: inside.len(),
            first: rows[0],
            quirks: quirks.into_iter().filter_map(|(quirk, applies)| applies.then_some(quirk)).collect(),
        })
    }

    pub fn view(&self, context: &Context, packing: Option<usize>) -> Result<View> {
        let packing = packing.unwrap_or(context.packing());
        let Table { x, y, variance, .. } = self.packed(context, packing)?;
        let to_fit = context.packing() as f64 / packing as f64;
        Ok(View {
            x: Axis::Listed(x),
            y: y.into_iter().map(|y| y * to_fit).collect(),
            error: variance.into_iter().map(|variance| variance.sqrt() * to_fit).collect(),
        })
    }
}
