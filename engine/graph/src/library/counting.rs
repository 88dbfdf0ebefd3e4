//! Integer scatter-add, and the histograms built on it.

use super::creation::{linspace, stretch};
use super::floats::is_finite;
use super::indexing::in_range;
use super::reductions::Lines;
use super::value::{check_size, common_dtype};
use super::{Call, Table, Val};
use crate::error::{Outcome, refuse};
use crate::plan::Fold;
use crate::tape::Binary;
use crate::typed::{Axis, Cause, Tensor};
use isofold_types::{DType, Shape};

pub(super) fn define(table: &mut Table) {
    table.add("scatter_add", "indices weights length * mode?", |call| {
        let len = call.length("length", call.get("length"))?;
        add_up(call, in_range(call, call.whole("indices")?, len)?, len)
    });
    table.add("bincount", "x weights? minlength? * length?", bincount);
    table.add("histogram", "x bins? range? density? weights?", histogram);
    table.add("searchsorted", "sorted x side?", |call| {
        let right = match call.get("side") {
            Val::None | Val::Text("left") => false,
            Val::Text("right") => true,
            other => refuse!("the side must be 'left' or 'right', not {}", other.describe()),
        };
        let (sorted, x) = (list(call, "sorted")?, call.tensor("x")?);
        let dtype = x.dtype().promote(sorted.dtype()).promote(DType::U8);
        Ok(search(sorted.cast(dtype), x.cast(dtype), right).into())
    });
}

fn list<'g>(call: &Call<'_, 'g>, name: &str) -> Outcome<Tensor<'g>> {
    match call.whole(name)? {
        list if list.ndim() == 1 => Ok(list),
        other => refuse!("`{name}` must have one axis, not the shape {}", Shape(&other.shape())),
    }
}

/// The sums of the argument `weights`, or else the counts, in each of `bins` bins.
fn add_up<'g>(call: &Call<'_, 'g>, bin: Tensor<'g>, bins: usize) -> Outcome<Val<'g>> {
    let weights = if call.given("weights").is_some() { call.whole("weights")? } else { bin.lit(1.0) };
    if weights.dtype().is_float() {
        refuse!(
            "the weights of `{}` must be integers, whose sum does not depend on their order; scale them, as in \
             int64(rint(w * 2**20))",
            call.name()
        );
    }
    let own = if call.given("indices").is_some() { "indices" } else { "x" };
    let bin = call.defined(own)?.map_or(bin, |defined| defined.select(bin, bin.lit(-1.0)));
    let sums = bin.scatter(stretch(weights.cast(DType::I64), &bin.shape())?, bins);
    Ok(sums.cast(if weights.dtype() == DType::U64 { DType::U64 } else { DType::I64 }).into())
}

fn bincount<'g>(call: &Call<'_, 'g>) -> Outcome<Val<'g>> {
    let x = call.whole("x")?;
    if x.dtype().is_float() {
        refuse!("`bincount` counts integers, not {}; use `histogram`, or cast as in int64(x)", x.dtype());
    }
    let x = if x.dtype() == DType::Bool { x.cast(DType::U8) } else { x };
    let x = x.unless(
        x.is_negative(),
        x,
        call.site(Cause::Value("`bincount` cannot count the negative number {}")),
    )?;
    let least = call.given("minlength").map_or(Ok(0), |len| call.length("minlength", len))?;
    let len = match call.given("length") {
        Some(len) => call.length("length", len)?,
        None if x.size() == 0 => 0,
        None => {
            let most = (call.typer.measure)(x.fold(Fold::Simple(Binary::Max), &vec![true; x.ndim()]))?;
            usize::try_from(most.to_integer().unwrap_or(0).max(0) + 1).unwrap_or(usize::MAX)
        }
    };
    check_size(&[len])?;
    add_up(call, in_range(call, x.binary(Binary::Max, x.lit(0.0)), len.max(least))?, len.max(least))
}

/// How many members of `sorted` are below each `x`, or also equal to it if `right`. NaN sorts last.
fn search<'g>(sorted: Tensor<'g>, x: Tensor<'g>, right: bool) -> Tensor<'g> {
    let graph = x.graph;
    let (len, mut below) = (graph.size(sorted.size() as i64), graph.size(0).broadcast(&x.shape()));
    let before = |a: Tensor<'g>, b: Tensor<'g>| a.less(b) | (b.differs(b) & a.equal(a));
    for bit in (0..usize::BITS - sorted.size().leading_zeros()).rev() {
        let further = (below + len.lit((1u64 << bit) as f64)).binary(Binary::Min, len);
        let member = sorted.take(0, &[further - len.lit(1.0)]);
        below = if right { !before(x, member) } else { before(member, x) }.select(further, below);
    }
    below
}

/// The counts and the edges. A bin holds its lower edge, and the last holds its upper edge too.
fn histogram<'g>(call: &Call<'_, 'g>) -> Outcome<Val<'g>> {
    let own = call.whole("x")?;
    let x = if own.dtype().is_float() { own } else { own.cast(DType::F64) };
    let (bin, edges) = match call.given("bins").unwrap_or(&Val::Int(10)) {
        bins if bins.tensor(call.graph)?.ndim() == 0 => even_bins(call, x, call.length("bins", bins)?)?,
        _ => given_bins(call, own, list(call, "bins")?)?,
    };
    let mut counts = add_up(call, bin, edges.size() - 1)?.tensor(call.graph)?;
    if call.flag("density")? {
        let (total, [lower, upper]) = (Lines::along(counts, vec![true]).sum(counts), sides(edges));
        counts = counts.cast(DType::F64) / (upper - lower).cast(DType::F64) / total.cast(DType::F64);
    }
    Ok(Val::Tuple([counts.into(), edges.into()].into()))
}

/// The lower edge of each bin, and the upper.
fn sides(edges: Tensor) -> [Tensor; 2] {
    [0, 1].map(|start| edges.view(vec![Axis { start, step: 1, along: Some(0) }], &[edges.size() - 1]))
}

/// Each element's bin, or -1, and the edges.
fn given_bins<'g>(
    call: &Call<'_, 'g>,
    x: Tensor<'g>,
    edges: Tensor<'g>,
) -> Outcome<(Tensor<'g>, Tensor<'g>)> {
    if edges.size() < 2 || edges.dtype() == DType::Bool {
        refuse!("`histogram` needs two edges or more, which are numbers");
    }
    let dtype = x.dtype().promote(edges.dtype()).promote(DType::U8);
    let (x, sorted, last) = (x.cast(dtype), edges.cast(dtype), call.graph.size(edges.size() as i64 - 1));
    let (one, [lower, upper]) = (last.lit(1.0), sides(sorted));
    let falls = (!lower.at_most(upper)).fold(Fold::Simple(Binary::Or), &[true]);
    let bin = search(sorted, x, true).binary(Binary::Min, last) - one;
    let bin = x.at_most(sorted.take(0, &[last])).select(bin, -one);
    Ok((bin.unless(falls, one, call.site(Cause::Value("the edges of `histogram` must rise")))?, edges))
}

fn even_bins<'g>(call: &Call<'_, 'g>, x: Tensor<'g>, bins: usize) -> Outcome<(Tensor<'g>, Tensor<'g>)> {
    if bins == 0 {
        refuse!("`histogram` needs one bin or more");
    }
    check_size(&[bins + 1])?;
    let own = Val::Array(x);
    let x = x.cast(common_dtype(
        call.graph,
        &call.given("range").map_or(&[][..], Val::members).iter().chain([&own]).collect::<Vec<_>>(),
    )?);
    let [low, high] = match call.given("range").map(Val::members) {
        Some([low, high]) => {
            call.unify([low, high], |dtype| Ok(if dtype.is_float() { dtype } else { DType::F64 }))?
        }
        Some(_) => refuse!("the range of `histogram` is a pair, as in range=(0, 1)"),
        None if x.size() == 0 => [x.lit(0.0), x.lit(1.0)],
        None => {
            let all = Lines { mask: call.defined("x")?, ..Lines::along(x, vec![true; x.ndim()]) };
            [all.extreme(call, x, Binary::Min)?, all.extreme(call, x, Binary::Max)?]
        }
    };
    if call.settled(low + high)?.ndim() > 0 {
        refuse!("the range of `histogram` must be two scalars");
    }
    let [low, high] =
        [(low, -0.5), (high, 0.5)].map(|(end, margin)| low.equal(high).select(end + end.lit(margin), end));
    let edges = linspace(low, high, bins + 1, true).cast(x.dtype());
    let [low, high] = [low, high].map(|end| end.cast(x.dtype()));
    let (count, [lower, upper]) = (call.graph.size(bins as i64), sides(edges));
    let backwards = !(low.at_most(high) & is_finite(high - low));
    let crowded = (!lower.less(upper)).fold(Fold::Simple(Binary::Or), &[true]);

    // The guess may be one bin out either way, so the edges themselves have the last word.
    let (zero, one) = (count.lit(0.0), count.lit(1.0));
    let [offset, span] = [x, high]
        .map(|end| if bins > 1 << 20 { end.cast(DType::F64) - low.cast(DType::F64) } else { end - low });
    let guess = (offset / span * count.cast(span.dtype()))
        .cast(DType::I64)
        .binary(Binary::Max, zero)
        .binary(Binary::Min, count - one);
    let below = x.less(edges.take(0, &[guess]));
    let above = edges.take(0, &[guess + one]).at_most(x) & (guess + one).less(count);
    let bin = below.select(guess - one, above.select(guess + one, guess));
    let bin = (low.at_most(x) & x.at_most(high)).select(bin, -one);
    let range = "the range of `histogram` must be finite and rise; give range=(low, high) if the data hold NaN or inf";
    let narrow = "the range of `histogram` is too narrow for its bins, whose edges coincide in this type";
    let bin = bin.unless(backwards, one, call.site(Cause::Value(range)))?;
    Ok((bin.unless(crowded & !backwards, one, call.site(Cause::Value(narrow)))?, edges))
}
