//! A plan goes in, with the shapes of its arguments that lie in parts; what each result is made from comes out.

use super::rows::{Walk, finish_of, loads, reads, span, unit};
use crate::plan::rewrite::all_axes;
use isofold_graph::plan::{Plan, Role, Sink, Stage};
use isofold_types::Layout;

/// What a plan shows of a result's first axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    /// It runs along the rows of an array in parts, or is a single one of them.
    Rows,
    /// The result is made from arrays in some other way.
    Arrays,
    /// It is made from single elements, such as totals.
    Elements,
    /// It reads no memory.
    #[default]
    Nothing,
}

impl Origin {
    /// That of each result. `parts` has the whole shape of each argument that lies in parts.
    pub fn of_results(plan: &Plan, results: &[Layout], parts: &[Option<&[usize]>]) -> Vec<Origin> {
        let shape = |buffer: usize| match plan.buffers[buffer].role {
            Role::Input(argument) => parts[argument],
            _ => None,
        };
        let mut row_lengths: Vec<Option<usize>> =
            (0..plan.buffers.len()).map(|buffer| Some(shape(buffer)?[1..].iter().product())).collect();
        let mut origins = vec![Origin::Nothing; results.len()];
        for pass in &plan.passes {
            let (axes, mut next) = (all_axes(pass), 0);
            for &sink in &pass.sinks {
                let operand = next;
                next += sink.width();
                let Sink::Store(stored) = sink else { continue };
                let (finish, body) = finish_of(pass, operand);
                let stages = || [Some(&finish), body].into_iter().flatten();
                let walked = stages().flat_map(loads).find_map(|(buffer, affine)| {
                    let row = row_lengths[buffer].filter(|_| !pass.kept.is_empty())?;
                    let walk = Walk::new(&axes, 0, affine).filter(|walk| walk.crosses(row))?;
                    Some(unit(pass, 0) * row.div_ceil(walk.stride.unsigned_abs() as usize))
                });
                row_lengths[stored] = walked;
                let Role::Output(output) = plan.buffers[stored].role else { continue };
                let Some(result) = results.get(output).filter(|it| !it.shape.is_empty()) else { continue };
                // In an array of one column, `x[4]` has the plan of `x[4:5, 0]`.
                let has_lost_axis =
                    |buffer| shape(buffer).is_some_and(|own| own.len() > result.shape.len() && own[1] == 1);
                let keeps_to_a_row = |stage: &Stage| {
                    let each = loads(stage).filter_map(|(buffer, affine)| {
                        let (row, [low, high]) = (row_lengths[buffer]?, span(&axes, affine));
                        Some(low / row == high / row && !has_lost_axis(buffer))
                    });
                    each.reduce(|a, b| a && b)
                };
                let has_rows = match result.shape[0] {
                    1 => stages().find_map(keeps_to_a_row) == Some(true),
                    _ => walked.is_some(),
                };
                origins[output] = match stages().flat_map(reads).map(|it| plan.buffers[it].len).max() {
                    _ if has_rows => Origin::Rows,
                    None => Origin::Nothing,
                    Some(1) => Origin::Elements,
                    Some(_) => Origin::Arrays,
                };
            }
        }
        origins
    }
}
