//! Derivatives, and the addition theorems.

use super::{Call, Table, Val};
use crate::error::{Outcome, refuse};
use crate::typed::Tensor;
use isofold_maths::Function;

pub(super) fn define(table: &mut Table) {
    table.add("derivative", "y x", derivative);
    for (name, function) in
        [("#exp_of_sum", Function::Exp), ("#sin_of_sum", Function::Sin), ("#cos_of_sum", Function::Cos)]
    {
        table.add(name, "a b", move |call| call.floats().map(|[a, b]| Tensor::of_sum(function, a, b).into()));
    }
}

fn derivative<'g>(call: &Call<'_, 'g>) -> Outcome<Val<'g>> {
    let (x, [y]) = (call.tensor("x")?, call.floats()?);
    if x.literal().is_some() {
        refuse!("the variable of `derivative` is a constant; pass it to the kernel as an argument");
    } else if !x.dtype().is_float() {
        refuse!("the variable of `derivative` is {}; make it a float, as in 2.0 or float64(x)", x.dtype());
    }
    Ok(y.derivative(x)?.into())
}
