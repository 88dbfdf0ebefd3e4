//! An expression with its inputs, and the check of a device against the reference interpreter.

use isofold::{Arg, Array, DType, Device, Kernel, Layout, Scalar, View};
use isofold_graph::plan::reference;
use isofold_graph::tape::{cast, integer_range};
use isofold_graph::{Argument, Program};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

pub struct Input {
    pub name: &'static str,
    pub layout: Layout,
    words: Vec<u64>,
}

impl Input {
    /// `value` gives the element at each place of the buffer, which holds `len` of them.
    pub fn new(
        name: &'static str,
        layout: Layout,
        len: usize,
        mut value: impl FnMut(usize) -> Scalar,
    ) -> Input {
        let size = layout.dtype.size();
        let mut words = vec![0u64; (len * size).div_ceil(8)];
        for (at, bytes) in
            bytemuck::cast_slice_mut::<u64, u8>(&mut words).chunks_mut(size).take(len).enumerate()
        {
            bytes.copy_from_slice(&value(at).word().to_le_bytes()[..size]);
            if layout.swapped {
                bytes.reverse();
            }
        }
        Input { name, layout, words }
    }

    /// Seeded values of either sign and many sizes, whose sum depends on its order.
    pub fn ordinary(name: &'static str, dtype: DType, shape: &[usize]) -> Input {
        let (layout, seed) = (Layout::dense(dtype, shape), name.bytes().map(u64::from).sum::<u64>() << 32);
        Input::new(name, layout, shape.iter().product(), |at| ordinary(dtype, seed + at as u64))
    }

    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.words)
    }

    pub fn view(&self) -> View<'_> {
        View::from_bytes(self.bytes(), self.layout.clone()).unwrap()
    }
}

/// A value that depends on `seed` alone, through SplitMix64's mixing, so that no crate's release can change it.
pub fn ordinary(dtype: DType, seed: u64) -> Scalar {
    let mut word = seed.wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    for (shift, factor) in [(30, 0xBF58_476D_1CE4_E5B9), (27, 0x94D0_49BB_1331_11EB), (31, 1)] {
        word = (word ^ word >> shift).wrapping_mul(factor);
    }
    match dtype {
        DType::Bool => Scalar::new(word & 1 == 1),
        DType::F32 | DType::F64 => {
            cast(Scalar::new((word as i64 >> 11) as f64 / (1u64 << (48 + word % 8)) as f64), dtype)
        }
        _ => Scalar::from_word(dtype, (word as i64 >> (word % 64)) as u64),
    }
}

/// The values at which operations go wrong.
pub fn specials(dtype: DType) -> Vec<Scalar> {
    if !dtype.is_float() {
        let ((low, high), bits) = (integer_range(dtype), 8 * dtype.size() as i128);
        let values = [
            0,
            1,
            2,
            3,
            7,
            -1,
            -2,
            -7,
            bits - 1,
            bits,
            bits + 1,
            100,
            low,
            low + 1,
            high,
            high - 1,
            high / 2 + 1,
            (1 << 24) + 1,
        ];
        return values
            .into_iter()
            .chain([(1 << 53) + 1, (1 << 62) + (1 << 38) + 1])
            .map(|value| Scalar::from_word(dtype, value as u64))
            .collect();
    }
    let whole = [
        0.0,
        0.1,
        0.5,
        1.0,
        1.5,
        2.5,
        3.0,
        88.7,
        127.5,
        128.0,
        255.9,
        709.7,
        65536.0,
        2147483648.0,
        4294967296.0,
    ];
    let large = [9.223372036854776e18, 1.8446744073709552e19, 1e30, 1e300, f64::INFINITY];
    let (fraction, sign) = (if dtype == DType::F32 { 23 } else { 52 }, 1u64 << (8 * dtype.size() - 1));
    let infinity = (sign - 1) >> fraction << fraction;
    let edges = [1, (1 << fraction) - 1, 1 << fraction, infinity - 1, infinity + 1, sign - 1];
    let words =
        whole.into_iter().chain(large).map(|value| cast(Scalar::new(value), dtype).word()).chain(edges);
    words.flat_map(|word| [word, word | sign]).map(|word| Scalar::from_word(dtype, word)).collect()
}

pub struct Case {
    pub text: String,
    pub inputs: Vec<Input>,
    /// The bytes of each result, or nothing if an element is at fault.
    expected: OnceLock<Option<Vec<Vec<u8>>>>,
}

impl Case {
    pub fn new(text: impl Into<String>, inputs: Vec<Input>) -> Case {
        Case { text: text.into(), inputs, expected: OnceLock::new() }
    }

    fn names(&self) -> Vec<&str> {
        self.inputs.iter().map(|input| input.name).collect()
    }

    fn arguments(&self) -> Vec<Argument> {
        self.inputs.iter().map(|input| Argument::Array(input.layout.clone())).collect()
    }

    pub fn plan(&self) -> Result<isofold_graph::Planned, isofold_graph::Error> {
        Program::parse_with(&self.text, &self.names())?.plan(&self.arguments())
    }

    fn expected(&self) -> Option<&Vec<Vec<u8>>> {
        let compute = || {
            let planned = self.plan().unwrap_or_else(|error| panic!("{error}"));
            let sizes = planned.results.iter().map(|layout| layout.size() * layout.dtype.size());
            let mut outputs: Vec<Vec<u8>> = sizes.chain([1]).map(|size| vec![0; size]).collect();
            let inputs: Vec<&[u8]> = self.inputs.iter().map(Input::bytes).collect();
            let mut room: Vec<&mut [u8]> = outputs.iter_mut().map(Vec::as_mut_slice).collect();
            reference::run(
                &planned.plan,
                &planned.parameters(&self.arguments()).unwrap(),
                &inputs,
                &mut room,
            );
            (outputs.pop().unwrap() == [0]).then_some(outputs)
        };
        self.expected.get_or_init(compute).as_ref()
    }

    /// The results on the host, with the inputs uploaded first if `resident`.
    pub fn run(&self, device: &Device, resident: bool) -> isofold::Result<Vec<Array>> {
        let upload = |input: &Input| {
            (resident && input.layout.is_dense() && !input.layout.swapped)
                .then(|| device.upload(input.view()).unwrap())
        };
        let arrays: Vec<Option<Array>> = self.inputs.iter().map(upload).collect();
        let args = self
            .inputs
            .iter()
            .zip(&arrays)
            .map(|(input, array)| array.as_ref().map_or(input.view().into(), Arg::from));
        let results: Vec<Array> =
            Kernel::parse(&self.text, &self.names())?.run(device, args.collect::<Vec<_>>())?;
        results.iter().map(Array::to_host).collect()
    }

    fn difference(&self, device: &Device, resident: bool) -> Option<String> {
        let (got, want) = match (self.run(device, resident), self.expected()) {
            (Ok(got), Some(want)) => (got, want),
            (Err(error), None) if error.kind() == isofold::ErrorKind::Input => return None,
            (Err(error), _) => return Some(error.to_string()),
            (Ok(_), None) => return Some("a fault was missed".into()),
        };
        got.iter().zip(want).zip(self.plan().unwrap().labels).find_map(|((got, want), label)| {
            let (dtype, got) = (got.dtype(), got.as_bytes().unwrap());
            let (at, pair) = got
                .chunks(dtype.size())
                .zip(want.chunks(dtype.size()))
                .enumerate()
                .find(|(_, pair)| pair.0 != pair.1)?;
            let [got, want] = [pair.0, pair.1].map(|bytes| Scalar::read(dtype, bytes));
            Some(format!(
                "element {at} of `{label}` is {got:?} {:#x}, not {want:?} {:#x}",
                got.word(),
                want.word()
            ))
        })
    }
}

/// Runs each case with the default tuning and with awkward ones, on several numbers of threads, from the host and resident.
pub fn check(device: &Device, cases: &[Case]) {
    let tunings = if device.counters().is_some() { 1 } else { 3 };
    let (next, failures) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let work = || {
        for number in std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
            .take_while(|&number| number < cases.len())
        {
            let case = &cases[number];
            for (round, tuning) in
                [0].into_iter().chain((0..tunings).map(|i| 1 + (number + 5 * i) % 12)).enumerate()
            {
                let (threads, resident) = (1 + (tuning + round) % 4, (number / 3 + round) % 2 == 0);
                if let Some(difference) = case
                    .difference(&device.clone().with_threads(threads).with_tuning(tuning as u64), resident)
                {
                    let layouts: Vec<String> = case
                        .inputs
                        .iter()
                        .map(|input| format!("{}: {:?}", input.name, input.layout))
                        .collect();
                    let setting =
                        format!("case {number}, tuning {tuning}, {threads} threads, resident {resident}");
                    failures.lock().unwrap().push(format!(
                        "{setting}: {difference}\n  {}\n  {}",
                        case.text,
                        layouts.join("\n  ")
                    ));
                    break;
                }
            }
        }
    };
    std::thread::scope(|scope| (0..device.threads().min(8)).for_each(|_| drop(scope.spawn(work))));
    let failures = failures.into_inner().unwrap();
    assert!(
        failures.is_empty(),
        "{} of {} cases differ:\n{}",
        failures.len(),
        cases.len(),
        failures[..failures.len().min(6)].join("\n")
    );
}
