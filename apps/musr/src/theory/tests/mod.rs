//! The theory functions against independent values, against differences, and across devices.

mod derivatives;
mod devices;
mod tables;
mod values;

use super::{Factor, Tables, Theory};
use isofold::Device;
use isofold_fit::{Block, Model, Statistic};
use isofold_musr_formats::msr::Function;

/// The number of the argument that is the shift. A factor's own arguments come before it.
const SHIFT: usize = 6;

/// One block's arguments.
type Row = [f64; SHIFT + 1];

/// A theory on some blocks.
struct Bench {
    theory: Theory,
    model: Model,
    tables: Tables,
}

impl Bench {
    fn new(device: &str, terms: Vec<Vec<Factor>>, corrected: bool, blocks: &[Block]) -> Bench {
        Bench::with(device, Theory::new(terms, &[true; SHIFT + 1], corrected), blocks)
    }

    fn with(device: &str, theory: Theory, blocks: &[Block]) -> Bench {
        let mut varying = vec![true; SHIFT + 1];
        varying.resize(SHIFT + 1 + theory.extras(), false);
        let (device, traced) = (Device::open(device).unwrap(), theory.clone());
        let model = Model::new(&device, Statistic::ChiSquare, blocks, &varying, move |point| {
            let (arguments, extras) = point.arguments.split_at(SHIFT + 1);
            traced.trace(point.x, arguments, extras, point.table)
        });
        Bench { theory, model: model.unwrap(), tables: Tables::default() }
    }

    /// One function, on so many blocks with the same times.
    fn of(function: Function, times: &[f64], blocks: usize) -> Bench {
        Bench::new("cpu", vec![vec![factor(function)]], false, &vec![listed(times); blocks])
    }

    /// The model's arguments, extras included.
    fn prepare(&mut self, rows: &[Row], slopes: bool) -> Vec<f64> {
        self.tables.begin();
        let mut all = Vec::new();
        for row in rows {
            let mut extras = vec![0.0; self.theory.extras()];
            self.theory.prepare(&mut self.tables, row, &mut extras, slopes);
            all.extend(row.iter().chain(&extras));
        }
        all
    }

    fn curves(&mut self, rows: &[Row], slopes: bool) -> Vec<Vec<f64>> {
        let arguments = self.prepare(rows, slopes);
        self.model.curves(&arguments, self.tables.values()).unwrap()
    }

    fn slopes(&mut self, rows: &[Row], argument: usize) -> Vec<Vec<f64>> {
        let arguments = self.prepare(rows, true);
        self.model.slopes(&arguments, self.tables.values(), argument).unwrap()
    }
}

/// The function of the first arguments, shifted if it can be.
fn factor(function: Function) -> Factor {
    let count = if function == Function::Polynom { SHIFT } else { function.arguments().len() };
    Factor { function, arguments: (0..count).collect(), shift: function.takes_shift().then_some(SHIFT) }
}

fn row(arguments: &[f64], shift: f64) -> Row {
    let mut row = [0.0; SHIFT + 1];
    row[..arguments.len()].copy_from_slice(arguments);
    row[SHIFT] = shift;
    row
}

fn listed(times: &[f64]) -> Block {
    Block::listed(times.to_vec(), vec![0.0; times.len()], vec![1.0; times.len()])
}

fn bits(curves: &[Vec<f64>]) -> Vec<Option<u64>> {
    curves.concat().into_iter().map(|value| (!value.is_nan()).then_some(value.to_bits())).collect()
}

/// The lines of `values.txt` with this name: the numbers before the colon, and those after it.
fn recorded(name: &str) -> Vec<(Vec<f64>, Vec<f64>)> {
    let numbers = |text: &str| text.split_whitespace().map(|word| word.parse().unwrap()).collect();
    let lines = include_str!("values.txt").lines().filter_map(|line| line.split_once(' '));
    let parts = lines.filter(|line| line.0 == name).map(|line| line.1.split_once(':').unwrap());
    parts.map(|(before, after)| (numbers(before), numbers(after))).collect()
}

fn times() -> Vec<f64> {
    recorded("times").remove(0).1
}

/// All the recorded cases of a function, with a block for each.
struct Cases {
    function: Function,
    corrected: bool,
    rows: Vec<Row>,
    values: Vec<Vec<f64>>,
}

impl Cases {
    fn all() -> impl Iterator<Item = Cases> {
        let both = Function::ALL.iter().flat_map(|&function| [(function, false), (function, true)]);
        both.filter_map(|(function, corrected)| {
            let lines = recorded(&[function.name(), if corrected { "*" } else { "" }].concat());
            assert!(corrected || !lines.is_empty(), "{function:?} has no recorded values");
            let (rows, values): (Vec<Row>, _) =
                lines.into_iter().map(|(given, values)| (row(&given[1..], given[0]), values)).unzip();
            (!rows.is_empty()).then_some(Cases { function, corrected, rows, values })
        })
    }

    fn bench(&self, block: &Block) -> Bench {
        let blocks = vec![block.clone(); self.rows.len()];
        Bench::new("cpu", vec![vec![factor(self.function)]], self.corrected, &blocks)
    }

    fn is_tabulated(&self) -> bool {
        self.function.name().ends_with("KTLF")
    }
}
