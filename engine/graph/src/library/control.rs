//! The functions that take a lambda: a user's own reducer, and a bounded loop.

use super::reductions::{Lines, without_margin};
use super::value::{common_dtype, shape_of};
use super::{Call, Table, Val};
use crate::error::{Outcome, refuse};
use crate::tape::{Binary, Unary};
use crate::typed::{Combine, Loop, Margin, Reducer, Tensor, ids};
use isofold_types::{DType, Scalar, Shape};

/// How often a loop's variables may widen before their types and shapes settle.
const MAX_WIDENINGS: usize = 12;

pub(super) fn define(table: &mut Table) {
    table.add("reduce", "function x identity axis? * keepdims?", reduce);
    table.add("loop", "rounds function start condition?", repeat);
}

/// A tuple if `model` is one, and otherwise the only value.
fn shaped_like<'g>(model: &Val<'g>, mut values: Vec<Val<'g>>) -> Val<'g> {
    if matches!(model, Val::Tuple(_)) { Val::Tuple(values.into()) } else { values.remove(0) }
}

fn members<'a, 'g>(what: &str, value: &'a Val<'g>, width: usize) -> Outcome<&'a [Val<'g>]> {
    if value.parts().len() != width || width == 0 {
        refuse!("{what} must have {} values, but has {}", width.max(1), value.parts().len());
    }
    Ok(value.parts())
}

/// The identity is the result for an empty line, and meets no element.
fn reduce<'g>(call: &Call<'_, 'g>) -> Outcome<Val<'g>> {
    let (graph, x) = (call.graph, call.get("x"));
    let operands: Vec<Tensor> =
        x.parts().iter().map(|x| call.settled(x.tensor(graph)?)).collect::<Outcome<_>>()?;
    let identity = members("the identity", call.get("identity"), operands.len())?;
    let shape = shape_of(&operands)?;
    let operands: Vec<Tensor> = operands.iter().map(|operand| operand.broadcast(&shape)).collect();
    let (binder, width) = (graph.binder(), operands.len());
    let inputs: Vec<Tensor> =
        (0..2 * width).map(|i| graph.var(binder, i, operands[i % width].dtype(), &[])).collect();
    let sides = inputs
        .chunks(width)
        .map(|side| shaped_like(x, side.iter().map(|&var| var.into()).collect()))
        .collect();
    let combined = call.typer.apply(call.get("function"), sides, "two values to combine")?;

    let own_type = |what: &str, value: &Val<'g>, operand: &Tensor<'g>| {
        let dtype = common_dtype(graph, &[value, &Val::Array(*operand)])?;
        match value.to(graph, dtype)? {
            _ if dtype != operand.dtype() => {
                refuse!("{what} gives {dtype} for elements of {}; cast the array first", operand.dtype())
            }
            value if value.ndim() > 0 => {
                refuse!("{what} must give scalars, not the shape {}", Shape(&value.shape()))
            }
            value => Ok(value),
        }
    };
    let convert = |what: &str, values: &[Val<'g>]| -> Outcome<Vec<Tensor<'g>>> {
        values.iter().zip(&operands).map(|(value, operand)| own_type(what, value, operand)).collect()
    };
    let outputs = convert("the reducer", members("the reducer's result", &combined, width)?)?;
    let identity = convert("the identity", identity)?;
    let lines = Lines::along(operands[0], call.axes(&shape)?);
    let margin = operands.iter().fold(Margin::default(), |margin, operand| margin.max(operand.margin()));
    let counted = |(&operand, &identity): (&Tensor<'g>, &Tensor<'g>)| {
        let (operand, defined) = without_margin(operand.with_margin(margin), &lines.reduced);
        defined.map_or(operand, |defined| defined.select(operand, identity))
    };
    let operands: Vec<Tensor> = operands.iter().zip(&identity).map(counted).collect();
    let results = match lines.x.size() {
        0 => identity.iter().map(|identity| identity.broadcast(&lines.kept())).collect(),
        _ => Tensor::fold_tuple(
            &operands,
            Reducer::Custom(Combine { binder, inputs: ids(&inputs), outputs: ids(&outputs) }),
            &lines.reduced,
        ),
    };
    let results = results.into_iter().map(|result| lines.result(call, call.settled(result)?));
    Ok(shaped_like(x, results.collect::<Outcome<_>>()?))
}

/// Each variable takes the type and shape that it would have after a few rounds in NumPy.
fn repeat<'g>(call: &Call<'_, 'g>) -> Outcome<Val<'g>> {
    let (graph, start) = (call.graph, call.get("start"));
    let rounds = call.tensor("rounds")?;
    if !rounds.is_known() {
        refuse!(
            "the rounds of `loop` must be a number known before the kernel runs; stop early with `condition`"
        );
    }
    if rounds.dtype().is_float() && rounds.equal(rounds.unary(Unary::Trunc)).pin() == Some(Scalar::new(false))
    {
        refuse!("the rounds of `loop` must be a whole number");
    }
    let rounds = rounds.cast(DType::I64);
    let first: Vec<Tensor> = members("the start", start, start.parts().len())?
        .iter()
        .map(|x| x.tensor(graph))
        .collect::<Outcome<_>>()?;
    let mut types: Vec<(DType, bool)> =
        first.iter().zip(start.parts()).map(|(x, own)| (x.dtype(), own.is_plain())).collect();
    let mut shape = shape_of(&first)?;
    for _ in 0..MAX_WIDENINGS {
        let binder = graph.binder();
        let vars: Vec<Tensor> =
            types.iter().enumerate().map(|(i, &(dtype, _))| graph.var(binder, i, dtype, &shape)).collect();
        let values = vars
            .iter()
            .zip(&types)
            .map(|(&var, &(_, plain))| if plain { Val::Number(var) } else { Val::Array(var) });
        let arguments: Vec<Val> = [Val::Number(graph.round(binder))].into_iter().chain(values).collect();
        let apply =
            |function| call.typer.apply(function, arguments.clone(), "the round's number and each variable");
        let condition =
            call.given("condition").map(|condition| apply(condition)?.to(graph, DType::Bool)).transpose()?;
        let next = apply(call.get("function"))?;
        let next = members("the loop's result", &next, vars.len())?;

        let widen = |(old, new): (&Val<'g>, &Val<'g>)| {
            Ok((common_dtype(graph, &[old, new])?, old.is_plain() && new.is_plain()))
        };
        let wider: Vec<(DType, bool)> = arguments[1..].iter().zip(next).map(widen).collect::<Outcome<_>>()?;
        let convert = |values: &[Val<'g>]| -> Outcome<Vec<Tensor<'g>>> {
            values.iter().zip(&wider).map(|(value, &(dtype, _))| value.to(graph, dtype)).collect()
        };
        let next = convert(next)?;
        let broader = shape_of(&[&vars[..], &next, condition.as_slice()].concat())?;
        if (&wider, &broader) == (&types, &shape) {
            let last = graph.repeat(Loop {
                binder,
                rounds: rounds.binary(Binary::Max, rounds.lit(0.0)).id,
                round: graph.round(binder).id,
                vars: ids(&vars),
                first: ids(&convert(start.parts())?),
                condition: condition.map(|condition| condition.id),
                next: ids(&next),
            });
            return Ok(shaped_like(start, last.into_iter().map(Val::Array).collect()));
        }
        (types, shape) = (wider, broader);
    }
    refuse!("the variables of `loop` change their type or shape in every round")
}
