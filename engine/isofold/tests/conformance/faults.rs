//! The mistakes that GPU reductions are known for.

use isofold::{Array, DType, Device, ErrorKind, Expr, Kernel};

pub fn padding_never_counts(device: &Device) {
    let sum = Kernel::trace(|[x]| x.cast(DType::F64).sum());
    for len in [1, 3, 1000, 600, 1025, 0, (1 << 24) + 1, 600] {
        let ones = vec![1f32; len];
        assert_eq!(sum.run::<f64>(device, &ones).unwrap(), len as f64);
        assert_eq!(sum.run::<f64>(device, &device.upload(&ones).unwrap()).unwrap(), len as f64);
    }
    // Each result stays on the device, and becomes the next input.
    let step = Kernel::trace(|[x]| (x + 1, x.sum()));
    let mut x = device.upload(&vec![0i32; 1025]).unwrap();
    for round in 0..4 {
        let total: i64;
        (x, total) = step.run::<(Array, i64)>(device, &x).unwrap();
        assert_eq!(total, 1025 * round);
    }
}

pub fn the_identity_counts_for_nothing(device: &Device) {
    let negatives: Vec<f64> = (0..10_000).map(|i| if i % 5000 == 4321 { -2.0 } else { -4.0 }).collect();
    let text =
        "max(x), prod(x / -4), sum(x, initial=7), reduce(lambda a, b: a + b, x, 1e9), argmax(x), argmin(x)";
    let results =
        Kernel::parse(text, &["x"]).unwrap().run::<(f64, f64, f64, f64, i64, i64)>(device, &negatives);
    assert_eq!(results.unwrap(), (-2.0, 0.25, -39_989.0, -39_996.0, 4321, 0));

    let empty = Kernel::trace(|[x]| (x.sum(), x.prod(), x.reduce(9, |a, b| a.minimum(b))));
    assert_eq!(
        empty.run::<[f64; 3]>(device, &negatives[..0]).unwrap().map(f64::to_bits),
        [0.0, 1.0, 9.0].map(f64::to_bits)
    );
}

pub fn the_sum_has_its_own_type(device: &Device) {
    let kernel = Kernel::parse("sum(bytes), sum(floats, dtype=float64)", &["bytes", "floats"]).unwrap();
    let sums: (u64, f64) =
        kernel.run(device, (&vec![255u8; 20_000_000], &[16_777_216f32, 1.0, 0.5])).unwrap();
    assert_eq!(sums, (5_100_000_000, 16_777_217.5));
}

pub fn the_lowest_bad_index_is_an_error(device: &Device) {
    let mut indices = vec![-3i64; 50_000];
    (indices[41_000], indices[9000]) = (1 << 40, -4);
    for kernel in [Kernel::trace(|[x, i]| x.take(i)), Kernel::trace(|[x, i]| x.take(i).sum())] {
        let error = kernel.run::<Array>(device, (&[1.0, 2.0, 3.0], &indices)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Input);
        assert_eq!(error.to_string(), "index -4 is out of bounds for an axis of length 3 (at element 9000)");
    }
    let guarded = Kernel::trace(|[x, i]| i.abs().less(4).select(x.take(i), 0).sum());
    assert_eq!(guarded.run::<f64>(device, (&[1.0, 2.0, 3.0], &indices)).unwrap(), 49_998.0);
}

pub fn more_than_2_to_the_32_elements(device: &Device) {
    // Pages of zeros that are only read take no memory.
    let (len, marked) = ((1usize << 32) + 4099, (1usize << 32) + 77);
    let mut bytes = vec![0u8; len];
    (bytes[5], bytes[marked], bytes[len - 1]) = (1, 9, 2);
    let stored = Kernel::trace(|[x]| (x.reduce(0, |a, b| a + b), x.argmax()));
    assert_eq!(stored.run::<(u8, i64)>(device, &bytes).unwrap(), (12, marked as i64));

    let computed = Kernel::trace(|[n]| Expr::arange(n).sum());
    assert_eq!(computed.run::<i64>(device, len).unwrap(), (len as i128 * (len as i128 - 1) / 2) as i64);
}
