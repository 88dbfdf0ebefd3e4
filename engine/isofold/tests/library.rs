//! The library's own part: tracing, arguments, results, caches and errors.

use isofold::{
    Arg, Array, DType, Device, ErrorKind, Expr, Formula, Kernel, Layout, Observer, Real, Scalar, View,
};
use std::sync::atomic::{AtomicU64, Ordering};

fn cpu() -> Device {
    Device::open("cpu").unwrap()
}

fn floats(len: usize) -> Vec<f64> {
    let mut rng = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| rng.f64() * 4.0 - 1.0).collect()
}

#[test]
fn a_closure_means_what_the_text_does() {
    type Traced = fn([Expr; 2]) -> Vec<Expr>;
    let cases: [(&str, Traced); 7] = [
        (
            "1 - x / 2, x % 0.3, x // 0.3, (i << 2) ^ ~i, -x**3, clip(x, 0, 1), where(x > 1, i, 7), fma(x, x, 1)",
            |[x, i]| {
                let chosen = x.greater(1).select(i, 7);
                vec![
                    1 - x / 2,
                    x % 0.3,
                    x.floor_div(0.3),
                    (i << 2) ^ !i,
                    -x.powi(3),
                    x.clip(0, 1),
                    chosen,
                    x.fma(x, 1),
                ]
            },
        ),
        (
            "arctan2(x, i), x**2.5, erfc(x), int8(x * 99), view(x, int64), isnan(log(x)), bitwise_count(i)",
            |[x, i]| {
                let bits = x.bitcast(DType::I64);
                vec![
                    x.atan2(i),
                    x.pow(2.5),
                    x.erfc(),
                    (x * 99).cast(DType::I8),
                    bits,
                    x.log().is_nan(),
                    i.count_ones(),
                ]
            },
        ),
        (
            "x[:, 1:-1], x[::-2], x[-2:], x[:, :3], x.T.reshape(3, -1), x[:, None], transpose(x, (1, 0))",
            |[x, _]| {
                let slices = [x.slice(1, 1, -1), x.step_by(0, -2), x.slice(0, -2, None), x.slice(-1, 0, 3)];
                [&slices[..], &[x.t().reshape([3, -1]), x.expand_dims(1), x.permute(&[1, 0])]].concat()
            },
        ),
        (
            "position(x), position(x, 1), x.size, x.shape[-1], take(x, i), take(x, i, 1), dot(x, i), x.ravel()",
            |[x, i]| {
                vec![
                    x.position(),
                    x.coordinate(1),
                    x.size(),
                    x.len_of(-1),
                    x.take(i),
                    x.take_along(1, i),
                    x.dot(i),
                    x.ravel(),
                ]
            },
        ),
        (
            "sum(x, 0), std(x, 1, ddof=1, keepdims=True), norm(x, axis=(0, 1)), nanargmin(x), count_nonzero(i)",
            |[x, i]| {
                vec![
                    x.along(0).sum(),
                    x.along(1).keepdims().std(1),
                    x.along([0, 1]).norm(),
                    x.nanargmin(),
                    i.count_nonzero(),
                ]
            },
        ),
        ("histogram(x, 4, (0, 2)), bincount(i), scatter_add(i, i, 9), random(5, 2), arange(3)", |[x, i]| {
            let (counts, edges) = x.histogram(4, 0, 2);
            vec![
                counts,
                edges,
                i.bincount(),
                i.scatter_add(i, 9),
                Expr::random(5, 2, DType::F64),
                Expr::arange(3),
            ]
        }),
        ("reduce(lambda a, b: hypot(a, b), x, 0, 1), loop(4, lambda n, s: s * x + n, i)", |[x, i]| {
            vec![x.along(1).reduce(0, |a, b| a.hypot(b)), Expr::repeat(4, [i], |n, [s]| [s * x + n])[0]]
        }),
    ];
    let x = Array::new(floats(30), &[5, 6]).unwrap();
    for (text, closure) in cases {
        let run = |kernel: Kernel| {
            let results: Vec<Array> = kernel.run(&cpu(), (&x, &[3i32, 0, 5, 5, 1, 2])).unwrap();
            results
                .iter()
                .map(|array| (format!("{array:?}"), array.as_bytes().unwrap().to_vec()))
                .collect::<Vec<_>>()
        };
        assert_eq!(run(Kernel::trace(closure)), run(Kernel::parse(text, &["x", "i"]).unwrap()), "{text}");
    }
}

struct Voigt;

impl Formula<2> for Voigt {
    #[inline(always)]
    fn eval<T: Real>(&self, [x, width]: [T; 2]) -> T {
        let u = x / width;
        let blend = (-u.powi(2)).exp() + x.lit(0.1) / u.fma(u, x.lit(1.0)).pow(x.lit(2.0));
        T::select(x.less(x.lit(0.0)), blend, (blend * x.lit(1e30)).sin().maximum(blend))
    }
}

fn formulas_have_one_meaning(device: &Device) {
    let kernel = Kernel::trace(|[x, width]| (Expr::call(Voigt, [x, width]), Voigt.eval([x, width])));
    let x = floats(5003);
    let want: Vec<f64> = x.iter().map(|&x| Voigt.eval([x, 0.7])).collect();
    assert_eq!(kernel.run::<[Vec<f64>; 2]>(device, (&x, 0.7)).unwrap(), [want.clone(), want]);
    let x: Vec<f32> = x.iter().map(|&x| x as f32).collect();
    let want: Vec<f32> = x.iter().map(|&x| Voigt.eval([x, 0.7])).collect();
    assert_eq!(kernel.run::<[Vec<f32>; 2]>(device, (&x, 0.7)).unwrap(), [want.clone(), want]);
}

#[test]
fn formulas_on_the_cpu() {
    formulas_have_one_meaning(&cpu());
    formulas_have_one_meaning(&Device::open("cpu:scalar").unwrap());
}

/// The counters belong to the whole process, so each GPU has one test here.
fn on_a_gpu(name: &str) {
    let device = Device::open(name).unwrap();
    formulas_have_one_meaning(&device);

    let (kernel, x) = (Kernel::trace(|[x, scale]| (x * scale).sum()), floats(300_000));
    let (long, short) = (device.upload(&x).unwrap(), device.upload(&x[..290_000]).unwrap());
    kernel.run::<f64>(&device, (&long, 1.0)).unwrap();
    let before = device.counters().unwrap();
    for scale in [2.0, 3.5] {
        let want: f64 = kernel.run(&cpu(), (&x, scale)).unwrap();
        assert_eq!(kernel.run::<f64>(&Device::open("auto").unwrap(), (&long, scale)).unwrap(), want);
    }
    let after = device.counters().unwrap();
    assert_eq!((after.allocations, after.uploaded_bytes), (before.allocations, before.uploaded_bytes));
    assert!((2..=4).contains(&(after.launches - before.launches)));
    kernel.run::<f64>(&device, (&short, 1.0)).unwrap();
    let after = device.counters().unwrap();
    assert_eq!((after.compilations, after.disk_hits), (before.compilations, before.disk_hits));

    let doubled: Array = Kernel::trace(|[x]| x + x).run(&device, &long).unwrap();
    assert_eq!((doubled.as_bytes(), doubled.to_vec::<f64>().unwrap()[7]), (None, 2.0 * x[7]));
    let error = kernel.run::<f64>(&cpu(), (&long, 1.0)).unwrap_err().to_string();
    assert!(
        error.starts_with(&format!("argument 1 lies on {name}:0, but the kernel runs on cpu")),
        "{error}"
    );
    assert_eq!(cpu().upload(&long).unwrap().to_vec::<f64>().unwrap(), x);
}

#[test]
#[ignore = "needs an OpenCL device"]
fn resident_arrays_under_opencl() {
    on_a_gpu("opencl");
}

#[test]
#[ignore = "needs a CUDA device"]
fn resident_arrays_under_cuda() {
    on_a_gpu("cuda");
}

#[test]
fn a_remembered_plan_serves_only_where_it_holds() {
    let kernel = Kernel::parse("sum(x[n:] + k), len(bincount(x))", &["x", "n", "k"]).unwrap();
    let plain = Kernel::parse("sum(x[n:] + k)", &["x", "n", "k"]).unwrap();
    for (x, n, k, want) in
        [([1u8, 2, 3], 0, 1, (9, 4)), ([1, 2, 3], 2, 1, (4, 4)), ([1, 2, 8], 0, 2, (17, 9))]
    {
        assert_eq!(kernel.run::<(u64, i64)>(&cpu(), (&x, n, k)).unwrap(), want);
        assert_eq!(plain.run::<u64>(&cpu(), (&x, n, k)).unwrap(), want.0);
    }
    assert!(
        plain
            .run::<u64>(&cpu(), (&[1u8, 2, 3], 0, 256))
            .unwrap_err()
            .to_string()
            .contains("256 does not fit uint8")
    );
    assert_eq!(plain.run::<i64>(&cpu(), (&[1u8, 2, 3], 0, Scalar::new(256i16))).unwrap(), 774);
}

#[test]
fn threads_share_a_kernel() {
    let kernel = &Kernel::trace(|[n]| Expr::arange(n).sum());
    std::thread::scope(|scope| {
        for thread in 0..4i64 {
            scope.spawn(move || {
                for n in (0..100).map(|i| 3001 * i + thread) {
                    assert_eq!(kernel.run::<i64>(&cpu(), n).unwrap(), n * (n - 1) / 2);
                }
            });
        }
    });
}

#[test]
fn an_observer_follows_a_run_and_can_stop_it() {
    struct Budget(AtomicU64, u64);
    impl Observer for Budget {
        fn advance(&self, elements: u64) -> bool {
            self.0.fetch_add(elements, Ordering::Relaxed) + elements <= self.1
        }
    }
    let (kernel, host) = (Kernel::trace(|[n]| Expr::arange(n).var(0)), Budget(AtomicU64::new(0), 10_000_000));
    let job = kernel.prepare_with(&cpu(), 3_000_000, &host).unwrap();
    job.run::<f64>().unwrap();
    assert_eq!((host.0.load(Ordering::Relaxed), job.elements()), (6_000_000, 6_000_000));
    let endless = kernel.prepare_with(&cpu(), 1i64 << 46, &host).unwrap();
    assert_eq!(endless.run::<f64>().unwrap_err().kind(), ErrorKind::Stopped);
}

#[test]
fn misuse_is_an_error_that_names_the_numbers() {
    let (kernel, x) = (Kernel::trace(|[x]| x + 1), [1.0, 2.0, 3.0]);
    let job = kernel.prepare(&cpu(), &x).unwrap();
    let bytes: &[u8] = bytemuck::cast_slice(&x);
    let errors = [
        (kernel.run::<Array>(&cpu(), Vec::<Arg>::new()).err(), "takes 1 arguments (argument 1), but got 0"),
        (job.run::<f64>().err(), "shape (3,) is not one value"),
        (job.run::<Vec<f32>>().err(), "holds float64, not float32"),
        (job.run::<(Array, Array)>().err(), "has 1 results, but is asked for 2"),
        (kernel.run::<f32>(&cpu(), 1.5).err(), "is float64, which float32 cannot hold"),
        (job.run_into_slice(&mut [0.0; 4]).err(), "the shape (3,), but its room has the shape (4,)"),
        (View::new(&x, &[2, 2]).err(), "3 elements do not have the shape (2, 2)"),
        (View::from_bytes(bytes, Layout::dense(DType::F64, &[4])).err(), "does not fit in 24 bytes"),
        (View::from_bytes(&bytes[1..], Layout::dense(DType::F64, &[2])).err(), "aligned to 8 bytes"),
        (Device::open("gpu").err(), "unknown device \"gpu\""),
    ];
    for (error, cause) in errors {
        let error = error.expect(cause);
        assert!(error.kind() == ErrorKind::Input && error.to_string().contains(cause), "{error}");
    }
    let lacking = if cfg!(target_arch = "aarch64") { "cpu:avx2" } else { "cpu:neon" };
    for name in [lacking, "cuda:99", "opencl:99"] {
        assert_eq!(Device::open(name).unwrap_err().kind(), ErrorKind::Device);
    }
    let too_large = Kernel::trace(|[n]| Expr::arange(n)).run::<Array>(&cpu(), 1i64 << 48);
    assert_eq!(too_large.unwrap_err().kind(), ErrorKind::Device);
}

#[test]
#[should_panic(expected = "only inside the `Kernel::trace` closure")]
fn an_expr_cannot_leave_its_closure() {
    let mut leaked = None;
    Kernel::trace(|[x]| *leaked.insert(x));
    Kernel::trace(|[x]| x + leaked.unwrap());
}
