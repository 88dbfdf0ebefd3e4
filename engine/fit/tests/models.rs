//! Models against plain loops, and against themselves on other devices.

use isofold::{Device, Expr, Real};
use isofold_fit::{Block, Linked, Model, Objective, Order, Point, Statistic, Term};

const ARGUMENTS: [f64; 5] = [40.0, 0.7, 9.0, 0.3, 0.01];
const STEP: f64 = 0.0007;

fn traced(point: &Point) -> Expr {
    let [norm, rate, omega, phase, shift] = point.arguments[..] else { panic!("five arguments") };
    let x = point.x.minus(shift);
    let (sin, cos) = x.sin_cos(omega, phase);
    norm * x.exp(-rate) * (1.0 + 0.2 * cos + 0.1 * sin) + x.value() * point.table.take_clipped(0)
}

/// The model, and its derivatives.
fn plain(x: f64, [norm, rate, omega, phase, shift]: [f64; 5], ramp: f64) -> (f64, [f64; 5]) {
    let x = x - shift;
    let (decay, sin, cos) =
        (Real::exp(-rate * x), Real::sin(omega * x + phase), Real::cos(omega * x + phase));
    let (wave, turn) = (decay * (1.0 + 0.2 * cos + 0.1 * sin), norm * decay * (0.1 * cos - 0.2 * sin));
    (
        norm * wave + x * ramp,
        [wave, -x * norm * wave, x * turn, turn, rate * norm * wave - omega * turn - ramp],
    )
}

fn counts(len: usize) -> (Vec<f64>, Vec<f64>) {
    let mut random = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| (f64::from(random.u8(..40)), 0.5 + random.f64())).unzip()
}

fn model(device: &Device, statistic: Statistic, lengths: &[usize], listed: bool) -> Model {
    let block = |&len: &usize| match counts(len) {
        (y, weight) if listed => Block::listed((0..len).map(|i| 0.1 + i as f64 * STEP).collect(), y, weight),
        (y, weight) => Block::uniform(0.1, STEP, y, weight),
    };
    Model::new(device, statistic, &lengths.iter().map(block).collect::<Vec<_>>(), &[true; 5], traced).unwrap()
}

fn arguments(block: usize) -> [f64; 5] {
    ARGUMENTS.map(|argument| argument * (1.0 + block as f64 / 8.0))
}

fn all_arguments(blocks: usize) -> Vec<f64> {
    (0..blocks).flat_map(arguments).collect()
}

fn expected(statistic: Statistic, block: usize, len: usize) -> Term {
    let mut term = Term { value: 0.0, gradient: vec![0.0; 5], matrix: vec![0.0; 15] };
    let (ys, weights) = counts(len);
    for (i, (y, w)) in ys.into_iter().zip(weights).enumerate() {
        let (m, slopes) = plain(0.1 + i as f64 * STEP, arguments(block), 2.0);
        let [value, slope, curvature] = match statistic {
            Statistic::ChiSquare => [(m - y) * (m - y), 2.0 * (m - y), 2.0],
            _ => [m - y + if y > 0.0 { y * Real::log(y / m) } else { 0.0 }, 1.0 - y / m, 1.0 / m],
        };
        term.value += w * value;
        for a in 0..5 {
            term.gradient[a] += w * slope * slopes[a];
            (0..=a).for_each(|b| term.matrix[a * (a + 1) / 2 + b] += w * curvature * slopes[a] * slopes[b]);
        }
    }
    term
}

fn close(got: &[f64], want: &[f64]) -> bool {
    let scale = want.iter().fold(0.0, |most, want| want.abs().max(most));
    got.len() == want.len() && got.iter().zip(want).all(|(got, want)| (got - want).abs() <= 1e-12 * scale)
}

#[test]
fn sums_and_columns_are_those_of_plain_loops() {
    let cpu = Device::open("cpu").unwrap();
    let shapes: [&[usize]; 6] =
        [&[1], &[300, 0, 299], &[5000], &[4097, 3, 9000, 256], &[20_000, 900, 700, 255], &[1, 1]];
    for (number, lengths) in shapes.into_iter().enumerate() {
        for statistic in [Statistic::ChiSquare, Statistic::Poisson] {
            let model = model(&cpu, statistic, lengths, number == 2);
            let all = all_arguments(lengths.len());
            let [values, gradients, terms] = [Order::Value, Order::Gradient, Order::Matrix]
                .map(|order| model.sums(&all, &[2.0], order).unwrap());
            let [curves, each, slopes] =
                [model.curves(&all, &[2.0]), model.terms(&all, &[2.0]), model.slopes(&all, &[2.0], 2)]
                    .map(Result::unwrap);
            let totals = model.totals(&all, &[2.0], |m, y| m + y).unwrap();
            for (block, (got, &len)) in terms.iter().zip(lengths).enumerate() {
                let (want, case) =
                    (expected(statistic, block, len), format!("{statistic:?} {lengths:?} {block}"));
                assert!(close(&[got.value, each[block].iter().sum()], &[want.value; 2]), "{case}");
                assert!(close(&got.gradient, &want.gradient) && close(&got.matrix, &want.matrix), "{case}");
                assert_eq!(values[block], Term { value: got.value, ..Term::default() }, "{case}");
                assert_eq!(gradients[block], Term { matrix: vec![], ..got.clone() }, "{case}");
                let points = (0..len).map(|i| plain(0.1 + i as f64 * STEP, arguments(block), 2.0));
                let (curve, slope): (Vec<f64>, Vec<f64>) = points.map(|(m, slopes)| (m, slopes[2])).unzip();
                assert!(close(&[totals[block]], &[curve.iter().chain(&counts(len).0).sum()]), "{case}");
                assert!(close(&curves[block], &curve) && close(&slopes[block], &slope), "{case}");
            }
        }
    }
}

#[test]
fn the_data_is_read_once_for_all_the_sums() {
    let model = model(&Device::open("cpu").unwrap(), Statistic::ChiSquare, &[5000, 5000], false);
    let text = model.explain(Order::Matrix).unwrap();
    assert!(text.contains("pass 3 of 3"), "tables for rows, tables for lanes, and the sums:\n{text}");
}

#[test]
fn a_count_that_the_model_rules_out_is_infinite_unless_it_is_lenient() {
    let blocks = [Block::listed(vec![-1.0, 2.0], vec![0.0, 2.0], vec![2.0; 2])];
    let line = |point: &Point| point.arguments[0] * point.x.value();
    let mut model =
        Model::new(&Device::open("auto").unwrap(), Statistic::Poisson, &blocks, &[true], line).unwrap();
    let value = |model: &Model, slope: f64| model.sums(&[slope], &[], Order::Value).unwrap()[0].value;
    assert_eq!([value(&model, 1.0), value(&model, -1.0)], [0.0, f64::INFINITY]);
    assert!(value(&model, f64::NAN).is_nan());
    model.set_lenient(true);
    assert_eq!((value(&model, -1.0), model.device()), (2.0, "cpu".into()));
}

#[test]
fn linked_arguments_add_their_derivatives() {
    let blocks = [Block::uniform(1.0, 1.0, vec![0.0], vec![1.0])];
    let function = |point: &Point| point.arguments[0] * point.arguments[1] + point.arguments[2];
    let model = Model::new(
        &Device::open("cpu").unwrap(),
        Statistic::ChiSquare,
        &blocks,
        &[true, true, false],
        function,
    );
    let mut linked = Linked::new(model.unwrap(), vec![vec![2, 2, 0]]).unwrap();
    assert_eq!(linked.blocks(), [[0, 2]]);
    let want = Term { value: 100.0, gradient: vec![0.0, 120.0], matrix: vec![0.0, 0.0, 72.0] };
    assert_eq!(linked.evaluate(&[1.0, 7.0, 3.0], Order::Matrix).unwrap(), [want]);
    assert!(linked.evaluate(&[1.0], Order::Value).unwrap_err().to_string().contains("parameter 2"));
}

#[test]
fn bad_data_is_refused() {
    let cpu = Device::open("cpu").unwrap();
    let new = |blocks: &[Block]| Model::new(&cpu, Statistic::ChiSquare, blocks, &[], |point| point.x.value());
    for (block, cause) in [
        (Block::uniform(0.0, 1.0, vec![], vec![]), "no points"),
        (Block::uniform(0.0, 1.0, vec![1.0], vec![]), "1 values and 0 weights"),
        (Block::listed(vec![0.0, 1.0], vec![1.0, f64::NAN], vec![1.0; 2]), "value 1 is NaN"),
    ] {
        assert!(new(&[block]).unwrap_err().to_string().contains(cause), "{cause}");
    }
    let model = new(&[Block::uniform(1.0, 1.0, vec![0.0; 2], vec![1.0; 2])]).unwrap();
    assert_eq!(model.sums(&[], &[], Order::Matrix).unwrap()[0].value, 5.0);
    assert!(model.sums(&[1.0], &[], Order::Value).is_err());
}

fn has_the_bits_of_the_cpu(device: &Device, cases: &[(Statistic, &[usize])]) {
    for &(statistic, lengths) in cases {
        let sums = |device: &Device| {
            model(device, statistic, lengths, false)
                .sums(&all_arguments(lengths.len()), &[2.0], Order::Matrix)
                .unwrap()
        };
        assert_eq!(
            sums(device),
            sums(&Device::open("cpu").unwrap().with_threads(1)),
            "{statistic:?} {lengths:?}"
        );
    }
}

const CASES: [(Statistic, &[usize]); 4] = [
    (Statistic::Poisson, &[30_000, 9000, 100]),
    (Statistic::ChiSquare, &[400, 350]),
    (Statistic::ChiSquare, &[300_000]),
    (Statistic::Poisson, &[17; 300]),
];

#[test]
fn every_cpu_has_the_same_bits() {
    for (name, tuning) in [("cpu:scalar", 0), ("cpu", 0), ("cpu", 1), ("cpu", 2), ("cpu*2,cpu:scalar", 0)] {
        has_the_bits_of_the_cpu(&Device::open(name).unwrap().with_threads(3).with_tuning(tuning), &CASES);
    }
}

#[test]
#[ignore = "needs an OpenCL device"]
fn opencl_has_the_same_bits() {
    has_the_bits_of_the_cpu(&Device::open("opencl").unwrap(), &CASES[..2]);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn cuda_has_the_same_bits() {
    has_the_bits_of_the_cpu(&Device::open("cuda").unwrap(), &CASES);
}
