//! A seed goes in, and a random step with its data comes out.

use super::{Binding, Case};
use crate::Argument;
use crate::tape::{Unary, cast, philox};
use isofold_types::{DType, Layout, Scalar};

struct Dice {
    seed: u64,
    throws: u64,
    axes: usize,
    radius: i64,
}

impl Dice {
    fn below(&mut self, count: usize) -> usize {
        self.throws += 1;
        (philox(self.throws, self.seed) % count as u64) as usize
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn shape(&mut self) -> Vec<usize> {
        let lengths: &[usize] = match self.axes {
            1 => &[2, 3, 129, 1000, 1025, 4096, 4097, 12_288, 19_001],
            2 => &[1, 2, 3, 7, 33, 64, 100, 128, 131, 256, 1030],
            _ => &[1, 2, 5, 9, 16, 21, 32, 67],
        };
        loop {
            let shape: Vec<usize> = (0..self.axes).map(|_| self.pick(lengths)).collect();
            if shape.iter().product::<usize>() <= 20_000 {
                return shape;
            }
        }
    }

    fn boundary(&mut self) -> String {
        const SIDES: [&str; 7] = ["fixed", "fixed", "fill:2", "constant:1", "nearest", "reflect", "mirror"];
        match self.below(6) {
            0 => "wrap".into(),
            1 => format!("{}/{}", self.pick(&SIDES), self.pick(&SIDES)),
            _ => self.pick(&SIDES).into(),
        }
    }

    fn neighbour(&mut self, name: &str) -> String {
        let mut along =
            || (self.below(2 * self.radius as usize + 1) as i64 - self.radius) * self.pick(&[0, 1, 1]);
        let offset = [along(), along(), along()].map(|at| at.to_string());
        format!("{name}[{}]", offset[..self.axes].join(","))
    }

    /// A value of the grid's type, from neighbours of these names.
    fn value(&mut self, names: &[&str], float: bool) -> String {
        let count = 2 + self.below(4);
        let mut term = || {
            let name = self.pick(names);
            self.neighbour(name)
        };
        let terms: Vec<String> = (0..count).map(|_| term()).collect();
        let (sum, other) = (terms.join(self.pick(&[" + ", " + ", " - "])), self.neighbour(names[0]));
        match (self.below(14), float) {
            (0, _) => format!("where(mask, {sum}, {other})"),
            (1, _) => format!("maximum({sum}, {other}) - row"),
            (2, _) => format!("{sum} + astype(position(u) % 5 + position(u, 0), u.dtype)"),
            (3, _) => format!("{sum} + take(table, int32({other}), mode='wrap')"),
            (4, _) => format!("loop(3, lambda i, s: s * take(table, i) + {other}, {sum})"),
            (5, _) => format!("{sum} + astype(max(f), u.dtype)"),
            (6, true) => format!("sin({sum}) * {other}"),
            (_, true) => format!("({sum}) / {count} + k * {other}"),
            (_, false) => format!("({sum}) * k ^ {other}"),
        }
    }

    fn array(&mut self, name: &'static str, dtype: DType, shape: &[usize], spoilt: bool) -> Binding {
        let layout = Layout::dense(dtype, shape);
        let mut element = |_| {
            let value = match self.below(if spoilt { 500 } else { 1 }) {
                7 => self.pick(&[f64::NAN, f64::INFINITY, -0.0, 1e-42, 3e38]),
                _ if dtype.is_float() => self.below(1 << 30) as f64 / f64::from(1 << 29) - 1.0,
                _ => self.below(if dtype == DType::Bool { 3 } else { 120 }) as f64,
            };
            let value = cast(Scalar::new(value), dtype);
            let value = if dtype.is_float() { Unary::Canonical.eval(value) } else { value };
            value.word().to_le_bytes().into_iter().take(dtype.size())
        };
        let bytes = (0..layout.size()).flat_map(&mut element).collect();
        (name, Argument::Array(layout), bytes)
    }
}

impl Case {
    /// A step of random shape, types, offsets, boundaries and folds. Most are stencils.
    pub fn random(seed: u64) -> Case {
        let mut dice = Dice { seed, throws: 0, axes: 0, radius: 0 };
        (dice.axes, dice.radius) = (dice.pick(&[1, 2, 2, 2, 3, 3]), dice.pick(&[1, 1, 1, 2, 4, 9]));
        let dtype =
            dice.pick(&[DType::F32, DType::F32, DType::F32, DType::F64, DType::U8, DType::I16, DType::I64]);
        let (shape, float) = (dice.shape(), dtype.is_float());
        let first = format!("r = {}", dice.value(&["u", "u", "f"], float));
        let step = match dice.below(14) {
            0 | 1 => format!("{first}; u, p = r - p, u"),
            2 => format!("{first}; u, p = r, {}", dice.value(&["p", "u"], float)),
            3 => format!("{first}; p = r; u = u - {}", dice.neighbour("p")),
            4 => format!("{first}; u = {} + {}", dice.neighbour("r"), dice.neighbour("r")),
            5 => format!("{first}; t = t + 1; u = r + t"),
            6 => format!("{first}; u = r - t; t = max(r)"),
            7 => format!("{first}; t = t + 1; u = r + take(table, int32(t) + (position(u) == 1))"),
            8 => format!("{first}; p = r"),
            9 => format!("{first}; u, mask = r, {} ^ (r > u)", dice.neighbour("mask")),
            _ => format!("{first}; u = u - r"),
        };
        let values = dice.pick(&[
            "",
            "",
            "",
            "; sum(u), min(r)",
            "; reduce(lambda a, b: (a[0] - b[0], a[1] + b[1]), (u, r), (0, 0))",
        ]);
        let tests = [
            "sum(r * r) < 0",
            "sum(r * r) < 0",
            "mean(abs(u - old(u))) < 0.3",
            "max(abs(r)) / max(abs(f)) > 3",
            "all(u == old(u)) or sum(r, dtype=float64) > 100",
        ];
        let until = (dice.below(4) > 0).then(|| dice.pick(&tests).to_string());
        let boundaries: Vec<String> = (0..dice.pick(&[1, dice.axes])).map(|_| dice.boundary()).collect();
        let spoilt = dice.below(8) == 0;
        let k = if float { Scalar::new(0.3) } else { Scalar::new(3i64) };
        let bindings = vec![
            dice.array("u", dtype, &shape, spoilt),
            dice.array("p", dtype, &shape, false),
            dice.array("f", dtype, &shape, false),
            dice.array("mask", DType::Bool, &shape, false),
            dice.array("row", dtype, &shape[dice.axes - 1..], false),
            dice.array("table", dtype, &[7], false),
            ("k", Argument::Number(k), vec![]),
            ("t", Argument::Scalar(cast(Scalar::new(1.0), dtype)), vec![]),
        ];
        let schedule = dice.pick(&[(1, 1), (2, 1), (5, 1), (7, 3), (12, 6), (19, 16)]);
        Case { step: step + values, until, boundaries: boundaries.join(","), bindings, schedule }
    }
}
