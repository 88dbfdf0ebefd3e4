//! Random grids, strides, folds and tunings, which between them take every path through the kernels.

use crate::build::{Case, awkward, binary, constant, dense, index, load, push};
use fastrand::Rng;
use isofold_gpu::Engine;
use isofold_graph::plan::{Affine, Buffer, Fold, Pass, Role, Sink, Stage};
use isofold_graph::tape::{Binary, Op, Tape, Value, cast};
use isofold_types::{DType, Scalar};

/// The seeds to try: `ISOFOLD_TEST_SEEDS=first..end`, or else the first `count`.
pub fn seeds(count: u64) -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("ISOFOLD_TEST_SEEDS") else { return 0..count };
    let (first, end) = range.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}

/// Up to two axes, with up to about `most` elements, which are often near the edge of a row or a tile.
fn axes(rng: &mut Rng, most: usize) -> Vec<usize> {
    let power = 1usize << rng.u32(0..=most.max(1).ilog2());
    let size = [power, power, power + 1, power - 1, power + 4, rng.usize(power..2 * power)][rng.usize(..6)];
    let inner = if rng.u32(0..3) == 0 { [2, 3, 4, 16, 37, 128][rng.usize(..6)] } else { size.max(1) };
    [size / inner, inner].into_iter().filter(|&len| len > 1).collect()
}

fn grid(rng: &mut Rng) -> (Vec<usize>, Vec<usize>) {
    let most = [1, 8, 512, 1 << 14][rng.usize(..4)];
    let kept = axes(rng, most);
    let most = (1 << 17) / kept.iter().product::<usize>();
    let longer =
        [axes(rng, most), axes(rng, most)].into_iter().max_by_key(|axes| axes.iter().product::<usize>());
    (kept, longer.unwrap())
}

/// A view of a new array, perhaps transposed, padded, reversed or broadcast; and that array's length.
fn view(rng: &mut Rng, axes: &[usize], kept: usize) -> (Affine, usize) {
    let mut order: Vec<usize> = (0..axes.len()).collect();
    match rng.u32(0..5) {
        0 => rng.shuffle(&mut order),
        1 | 2 => order.rotate_left(kept),
        _ => {}
    }
    let tidy = rng.bool();
    let mut affine = Affine { offset: if tidy { 0 } else { rng.i64(0..5) }, strides: vec![0; axes.len()] };
    let (mut len, offset) = (1, affine.offset as usize);
    for axis in order.into_iter().rev() {
        affine.strides[axis] = match if tidy { 5 } else { rng.u32(0..6) } {
            0 => continue,
            1 => -(len as i64),
            2 => 2 * len as i64,
            _ => len as i64,
        };
        affine.offset += (-affine.strides[axis]).max(0) * (axes[axis] as i64 - 1);
        len = affine.strides[axis].unsigned_abs() as usize * axes[axis]
            + if tidy { 0 } else { rng.usize(0..2) };
    }
    (affine, len + offset)
}

/// Loads a new array. Floats are mostly near 1, so that sums and products show their order, and often tie.
pub fn operand(
    case: &mut Case,
    rng: &mut Rng,
    stage: &mut Stage,
    axes: &[usize],
    kept: usize,
    dtype: DType,
) -> Value {
    let ((affine, len), style) = (view(rng, axes, kept), rng.u32(0..4));
    let buffer = case.input(dtype, len, || match style {
        _ if !dtype.is_float() || (style == 0 && rng.usize(..len) < 2) => awkward(rng, dtype),
        1 => cast(Scalar::new(1.0 + f64::from(rng.i8(-9..10)) / 1999.0), dtype),
        _ => cast(Scalar::new(1.0 + (rng.f64() - 0.5) / 64.0), dtype),
    });
    load(stage, buffer, dtype, affine)
}

/// A reducer of pairs that neither commutes nor associates, and that gathers at a place where padding would not do.
fn reducer(case: &mut Case, rng: &mut Rng, elements: usize) -> Tape {
    let table = case.input(DType::U32, elements, || Scalar::new(rng.u32(..)));
    let mut tape = Tape::default();
    let [a, i, b, j] =
        [0, 1, 2, 3].map(|number| push(&mut tape, Op::Input(number), [DType::U32, DType::I64][number % 2]));
    case.parameters.push(rng.u64(..) | 1);
    let factor = push(&mut tape, Op::Param(case.parameters.len() - 1), DType::U32);
    let one = constant(&mut tape, Scalar::new(1i64));
    let at = binary(&mut tape, Binary::Sub, j, one);
    let gathered = push(&mut tape, Op::Gather { buffer: table, at }, DType::U32);
    let (scaled, mixed) =
        (binary(&mut tape, Binary::Mul, a, factor), binary(&mut tape, Binary::Xor, b, gathered));
    tape.outputs = vec![binary(&mut tape, Binary::Add, scaled, mixed), binary(&mut tape, Binary::Max, i, j)];
    tape
}

fn add_fold(case: &mut Case, rng: &mut Rng, pass: &mut Pass) {
    use {Binary::*, DType::*};
    let axes = [pass.kept.as_slice(), &pass.reduced].concat();
    let (float, integer) = ([F32, F64][rng.usize(..2)], [U8, I16, I32, U64][rng.usize(..4)]);
    let any = if rng.bool() { float } else { integer };
    let (fold, dtype) = match rng.u32(0..8) {
        0..3 => (Fold::Simple([Add, Add, Mul][rng.usize(..3)]), float),
        3 => (Fold::Simple([Add, Mul, And, Or, Xor][rng.usize(..5)]), integer),
        4 => (Fold::Simple([Min, Max][rng.usize(..2)]), any),
        5 => (if rng.bool() { Fold::ArgMin } else { Fold::ArgMax }, any),
        6 => (Fold::Exact, float),
        _ => (Fold::Custom(reducer(case, rng, axes.iter().product())), U32),
    };
    let mut value = operand(case, rng, &mut pass.body, &axes, pass.kept.len(), dtype);
    if rng.u32(0..6) == 0 {
        // A loop makes the tape costly.
        let tape = &mut pass.body.tape;
        let (rounds, first) = (constant(tape, Scalar::new(2i64)), value);
        value = push(tape, Op::Var(first), dtype);
        push(tape, Op::Repeat(rounds), I64);
        let next = binary(tape, Mul, value, first);
        push(tape, Op::End(vec![(value, next)]), Bool);
    }
    pass.body.tape.outputs.push(value);
    if fold.width() == 2 {
        let place = index(&mut pass.body, Affine { offset: 1, ..dense(&axes) });
        pass.body.tape.outputs.push(place);
    }
    pass.folds.push(fold);
}

/// Stores each result of each fold.
pub fn store_results(case: &mut Case, pass: &mut Pass) {
    let mut dtypes = pass.body.tape.output_dtypes().into_iter().enumerate();
    for fold in pass.folds.clone() {
        for (number, dtype) in dtypes.by_ref().take(fold.width()) {
            let dtype = if matches!(fold, Fold::ArgMin | Fold::ArgMax) { DType::I64 } else { dtype };
            let (lines, value) = (pass.lines(), push(&mut pass.finish.tape, Op::Input(number), dtype));
            pass.sinks.push(case.store(&mut pass.finish.tape, value, lines));
        }
    }
}

/// Copies a new array to a result.
pub fn add_copy(case: &mut Case, rng: &mut Rng, pass: &mut Pass) {
    let dtype = [DType::U8, DType::I16, DType::F32, DType::F64][rng.usize(..4)];
    let (lines, value) =
        (pass.lines(), operand(case, rng, &mut pass.finish, &pass.kept, pass.kept.len(), dtype));
    pass.sinks.push(case.store(&mut pass.finish.tape, value, lines));
}

fn add_scatter(case: &mut Case, rng: &mut Rng, pass: &mut Pass) {
    let (bins, lines) = ([1, 10, 256, 3000, 20_000][rng.usize(..5)], pass.lines());
    let places = case.input(DType::I64, lines, || Scalar::new(rng.i64(-2..bins)));
    let place = load(&mut pass.finish, places, DType::I64, dense(&pass.kept));
    let weight = match rng.bool() {
        true => constant(&mut pass.finish.tape, Scalar::new(1i64)),
        false => operand(case, rng, &mut pass.finish, &pass.kept, 0, DType::I64),
    };
    pass.finish.tape.outputs.extend([place, weight]);
    pass.sinks.push(Sink::Scatter(case.output(DType::I64, bins as usize)));
}

/// Makes the last result a temporary, which a second pass reverses.
fn add_second_pass(case: &mut Case) {
    let last = case.plan.buffers.iter().rposition(|buffer| matches!(buffer.role, Role::Output(_))).unwrap();
    let Buffer { dtype, len, .. } = case.plan.buffers[last];
    case.plan.buffers[last].role = Role::Temporary;
    let mut pass = Pass { kept: vec![len; usize::from(len > 1)], ..Pass::default() };
    let value = load(
        &mut pass.finish,
        last,
        dtype,
        Affine { offset: len as i64 - 1, strides: vec![-1; pass.kept.len()] },
    );
    pass.sinks.push(case.store(&mut pass.finish.tape, value, len));
    case.plan.passes.push(pass);
}

pub fn check(engine: &Engine, seed: u64, rng: &mut Rng, mut case: Case, pass: Pass) {
    case.plan.passes.push(pass);
    if rng.u32(0..5) == 0 {
        add_second_pass(&mut case);
    }
    let tuning = if seed.is_multiple_of(4) { 0 } else { seed };
    case.check(&engine.clone().with_tuning(tuning), || rng.u32(0..3) == 0, &format!("seed {seed}"));
}

pub fn random_folds_match_under_every_tuning(engine: Engine) {
    for seed in seeds(40) {
        let (mut case, mut rng) = (Case::default(), Rng::with_seed(seed));
        let (kept, reduced) = grid(&mut rng);
        let mut pass = Pass { kept, reduced, ..Pass::default() };
        (0..[1, 1, 2, 4][rng.usize(..4)]).for_each(|_| add_fold(&mut case, &mut rng, &mut pass));
        store_results(&mut case, &mut pass);
        match rng.u32(0..8) {
            0 | 1 => add_copy(&mut case, &mut rng, &mut pass),
            2 => add_scatter(&mut case, &mut rng, &mut pass),
            _ => {}
        }
        check(&engine, seed, &mut rng, case, pass);
    }
}

pub fn random_maps_and_scatters_match_under_every_tuning(engine: Engine) {
    for seed in seeds(20) {
        let (mut case, mut rng) = (Case::default(), Rng::with_seed(seed));
        let kept = [(); 3]
            .map(|()| axes(&mut rng, 1 << 16))
            .into_iter()
            .max_by_key(|axes| axes.iter().product::<usize>());
        let mut pass = Pass { kept: kept.unwrap(), ..Pass::default() };
        for _ in 0..rng.u32(1..4) {
            [add_copy, add_scatter][rng.usize(..2)](&mut case, &mut rng, &mut pass);
        }
        check(&engine, seed, &mut rng, case, pass);
    }
}

/// Each line has terms from a range of exponents of its own. Most cancel, which leaves small sums, ties and zeros.
pub fn exact_sums_match_over_every_range(engine: Engine) {
    for seed in seeds(12) {
        let (mut case, mut rng) = (Case::default(), Rng::with_seed(seed));
        let dtype = [DType::F32, DType::F64][seed as usize % 2];
        let (lines, len) = [(3000, 7), (5, 9001), (200, 300)][seed as usize / 2 % 3];
        let (fraction, exponents) = if dtype == DType::F32 { (23, 255) } else { (52, 2047) };
        let sign = 1 << (8 * dtype.size() - 1);
        let mut line = || {
            let width = [2, 30, 60, 120, exponents][rng.usize(..5)];
            let least = [0, exponents - width, rng.u64(..=exponents - width)][rng.usize(..3)];
            let (kept_bits, uncancelled) = ([0, 1, fraction][rng.usize(..3)], [1, 3, len][rng.usize(..3)]);
            let mut terms: Vec<u64> = Vec::new();
            for i in 0..len {
                let mantissa = rng.u64(..1 << kept_bits) << (fraction - kept_bits);
                let new = rng.u64(least..least + width) << fraction | mantissa | rng.u64(..) & sign;
                terms.push(if i % 2 == 1 && i + uncancelled < len { terms[i - 1] ^ sign } else { new });
            }
            rng.shuffle(&mut terms);
            terms
        };
        let terms: Vec<Vec<u64>> = (0..lines).map(|_| line()).collect();
        let by_columns = seed / 6 % 2 == 1;
        let mut order = (0..lines * len)
            .map(|i| if by_columns { terms[i % lines][i / lines] } else { terms[i / len][i % len] });
        let buffer = case.input(dtype, lines * len, || Scalar::from_word(dtype, order.next().unwrap()));
        let mut pass =
            Pass { kept: vec![lines], reduced: vec![len], folds: vec![Fold::Exact], ..Pass::default() };
        let strides = if by_columns { vec![1, lines as i64] } else { vec![len as i64, 1] };
        pass.body.tape.outputs = vec![load(&mut pass.body, buffer, dtype, Affine { offset: 0, strides })];
        store_results(&mut case, &mut pass);
        check(&engine, seed, &mut rng, case, pass);
    }
}

/// Each is large enough to be tiled, under a tuning that finds little to be large. Rows are whole packs or not.
pub fn transposed_arrays_match(engine: Engine) {
    for (rows, width, folds) in [(300, 260, true), (41, 1001, true), (300, 260, false), (41, 1001, false)] {
        let (mut case, mut rng) = (Case::default(), Rng::with_seed(1));
        let buffer = case.input(DType::F32, rows * width, || Scalar::new(rng.f32()));
        let (mut pass, transposed) = (Pass::default(), Affine { offset: 0, strides: vec![1, rows as i64] });
        if folds {
            (pass.reduced, pass.folds) = (vec![rows, width], vec![Fold::Simple(Binary::Add)]);
            pass.body.tape.outputs = vec![load(&mut pass.body, buffer, DType::F32, transposed)];
            store_results(&mut case, &mut pass);
        } else {
            pass.kept = vec![rows, width];
            let value = load(&mut pass.finish, buffer, DType::F32, transposed);
            pass.sinks.push(case.store(&mut pass.finish.tape, value, rows * width));
        }
        case.plan.passes.push(pass);
        let tiles = |engine: &Engine| {
            engine.prepare(case.plan.clone().into()).unwrap().explain(0).contains("; in tiles")
        };
        let tiling: Vec<Engine> =
            (1..100).map(|seed| engine.clone().with_tuning(seed)).filter(tiles).take(2).collect();
        assert_eq!(tiling.len(), 2);
        tiling.iter().for_each(|engine| case.check(engine, || rng.bool(), "transposed"));
    }
}
