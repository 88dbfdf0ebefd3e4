//! Runs a plan one element at a time, as plainly as possible: the oracle that back ends are tested against.

use super::{Exact, Fold, LANES, Pass, Plan, Role, Sink, Stage, TILE};
use crate::tape::{Binary, Environment, write};
use isofold_types::Scalar;

/// Fills `outputs`. Both lists are numbered as [`Role`] says.
pub fn run(plan: &Plan, parameters: &[u64], inputs: &[&[u8]], outputs: &mut [&mut [u8]]) {
    let own = |buffer: &super::Buffer| match buffer.role {
        Role::Input(argument) => inputs[argument].to_vec(),
        Role::Output(_) | Role::Temporary => vec![0; buffer.bytes()],
    };
    let mut machine = Machine { plan, parameters, memory: plan.buffers.iter().map(own).collect() };
    for pass in &plan.passes {
        (0..pass.lines()).for_each(|line| machine.line(pass, line));
    }
    for (buffer, bytes) in plan.buffers.iter().zip(&machine.memory) {
        if let Role::Output(result) = buffer.role {
            outputs[result].copy_from_slice(bytes);
        }
    }
}

/// Reduces one item or more in the promised order: within each tile rows, then lanes; then the tiles.
pub fn ordered<T: Clone>(items: &[T], combine: &impl Fn(T, T) -> T) -> T {
    let lane =
        |tile: &[T], lane: usize| pairwise(tile.iter().skip(lane).step_by(LANES).cloned().collect(), combine);
    let tile = |tile: &[T]| pairwise((0..tile.len().min(LANES)).map(|i| lane(tile, i)).collect(), combine);
    pairwise(items.chunks(TILE).map(tile).collect(), combine)
}

/// Combines neighbours until one item is left; an odd one out moves up unchanged.
pub(crate) fn pairwise<T: Clone>(mut items: Vec<T>, combine: &impl Fn(T, T) -> T) -> T {
    while items.len() > 1 {
        items = items.chunks(2).filter_map(|pair| pair.iter().cloned().reduce(combine)).collect();
    }
    items.remove(0)
}

struct Machine<'a> {
    plan: &'a Plan,
    parameters: &'a [u64],
    memory: Vec<Vec<u8>>,
}

impl Machine<'_> {
    fn line(&mut self, pass: &Pass, line: usize) {
        let axes = [pass.kept.as_slice(), &pass.reduced].concat();
        let elements: Vec<Vec<Scalar>> = (line * pass.line_len()..(line + 1) * pass.line_len())
            .map(|element| self.stage(&pass.body, &axes, element, &[]))
            .collect();
        let mut results = Vec::new();
        for fold in &pass.folds {
            let members = results.len()..results.len() + fold.width();
            results
                .extend(self.fold(fold, elements.iter().map(|all| all[members.clone()].to_vec()).collect()));
        }
        let values = self.stage(&pass.finish, &pass.kept, line, &results);
        let mut values = values.as_slice();
        for &sink in &pass.sinks {
            match (sink, values[0].word() as i64) {
                (Sink::Store(buffer), _) => self.write(buffer, line, values[0]),
                (Sink::Scatter(_), ..0) => {}
                (Sink::Scatter(buffer), at) => {
                    self.write(buffer, at as usize, Binary::Add.eval(self.read(buffer, at), values[1]));
                }
            }
            values = &values[sink.width()..];
        }
    }

    fn stage(&self, stage: &Stage, axes: &[usize], mut element: usize, inputs: &[Scalar]) -> Vec<Scalar> {
        let mut indices: Vec<i64> = stage.affines.iter().map(|affine| affine.offset).collect();
        for (axis, len) in axes.iter().enumerate().rev() {
            for (index, affine) in indices.iter_mut().zip(&stage.affines) {
                *index += (element % len) as i64 * affine.strides[axis];
            }
            element /= len;
        }
        stage.tape.eval(&Element { machine: self, indices: &indices, inputs })
    }

    fn fold(&self, fold: &Fold, items: Vec<Vec<Scalar>>) -> Vec<Scalar> {
        let first_best = |beats: &dyn Fn(Scalar, Scalar) -> Scalar| {
            let nan = items.iter().position(|item| item[0].to_f64().is_nan());
            let better =
                |best: usize, i: usize| if beats(items[i][0], items[best][0]).word() == 1 { i } else { best };
            vec![Scalar::new(nan.unwrap_or_else(|| (1..items.len()).fold(0, better)) as i64)]
        };
        match fold {
            Fold::Simple(op) => ordered(&items, &|a, b| vec![op.eval(a[0], b[0])]),
            Fold::ArgMin => first_best(&|new, best| Binary::Lt.eval(new, best)),
            Fold::ArgMax => first_best(&|new, best| Binary::Lt.eval(best, new)),
            Fold::Exact => {
                let mut sum = Exact::default();
                items.iter().for_each(|item| sum.add(item[0].to_f64()));
                vec![sum.round(items[0][0].dtype())]
            }
            Fold::Custom(combine) => ordered(&items, &|a, b| {
                combine.eval(&Element { machine: self, indices: &[], inputs: &[a, b].concat() })
            }),
        }
    }

    fn read(&self, buffer: usize, at: i64) -> Scalar {
        let dtype = self.plan.buffers[buffer].dtype;
        Scalar::read(dtype, &self.memory[buffer][at as usize * dtype.size()..])
    }

    fn write(&mut self, buffer: usize, at: usize, value: Scalar) {
        write(value, &mut self.memory[buffer][at * value.dtype().size()..]);
    }
}

/// What a tape sees at one element.
struct Element<'a> {
    machine: &'a Machine<'a>,
    indices: &'a [i64],
    inputs: &'a [Scalar],
}

impl Environment for Element<'_> {
    fn input(&self, number: usize) -> Scalar {
        self.inputs[number]
    }
    fn parameter(&self, number: usize) -> u64 {
        self.machine.parameters[number]
    }
    fn index(&self, affine: usize) -> i64 {
        self.indices[affine]
    }
    fn read(&self, buffer: usize, at: i64) -> Scalar {
        self.machine.read(buffer, at)
    }
}
