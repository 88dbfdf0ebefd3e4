//! Compiles every kind of kernel for CUDA, with no device, and reads its PTX for arithmetic that breaks the promise.

use isofold_drivers::compile_cuda;
use isofold_graph::stencil::sample::Sample;
use isofold_graph::{Argument, Program};
use isofold_types::{DType, Layout, Scalar};

/// The PTX of each kernel of an expression whose arrays all have one layout.
fn ptx(text: &str, layout: &Layout, resident: bool, seed: u64) -> Vec<String> {
    let program = Program::parse(text).unwrap();
    let planned = program.plan(&vec![Argument::Array(layout.clone()); program.names().len()]).unwrap();
    compiled(text, &isofold_gpu::sources(&planned.plan, resident, seed))
}

/// The PTX of each source, none of which may approximate.
fn compiled(text: &str, sources: &[String]) -> Vec<String> {
    let compile =
        |source: &String| compile_cuda(source, 90).unwrap_or_else(|error| panic!("{text}: {error}")).ptx;
    let kernels: Vec<String> = sources.iter().map(compile).collect();
    assert!(!kernels.is_empty(), "{text}");
    for kernel in &kernels {
        assert!(
            !kernel.contains(".approx") && !kernel.contains(".ftz") && !kernel.contains("div.full"),
            "{text}"
        );
    }
    kernels
}

fn fuses(ptx: &str) -> bool {
    // An addition or a product with no rounding of its own may still be fused by the assembler.
    ["fma.", "mad.f", "mad.rn", "add.f", "sub.f", "mul.f"].iter().any(|instruction| ptx.contains(instruction))
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_fuses_and_approximates_nothing_in_any_kind_of_kernel() {
    let cases: [(&str, &[usize]); 10] = [
        ("a * b + sqrt(a) / (b % 3)", &[1 << 24]),
        ("sum((a - b)**2 / c), max(a), argmin(b)", &[1 << 24]),
        ("sum(a * b, axis=0)", &[64, 1 << 20]),
        ("var(a, axis=0)", &[1 << 22, 3]),
        ("sum(a * a, axis=1)", &[1 << 22, 3]),
        ("prod(a.T + 1)", &[3001, 3001]),
        ("fsum(a * b)", &[1 << 24]),
        ("fsum(a, axis=1)", &[1 << 20, 5]),
        ("histogram(a, 100, range=(0, 1))", &[1 << 24]),
        ("sum(take(a, int32(a * 9)) * a)", &[1 << 24]),
    ];
    for (number, (text, shape)) in cases.into_iter().enumerate() {
        for (dtype, resident, seed) in [(DType::F32, true, 0), (DType::F64, false, number as u64)] {
            let kernels = ptx(text, &Layout::dense(dtype, shape), resident, seed);
            assert!(!kernels.iter().any(|kernel| fuses(kernel)), "{text} in {dtype}");
        }
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_keeps_an_fma_that_is_asked_for_and_calls_no_maths_library() {
    for dtype in [DType::F32, DType::F64] {
        let layout = Layout::dense(dtype, &[1000]);
        assert!(fuses(&ptx("fma(a, b, c)", &layout, true, 0)[0]));
        let text = isofold_maths::Function::ALL
            .map(|function| format!("{}({})", function.name(), ["a", "a, b"][function.arity() - 1]));
        assert!(!ptx(&text.join(" + "), &layout, true, 0)[0].contains("__nv_"));
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_loads_16_bytes_at_once_and_keeps_a_sum_in_registers() {
    for (text, shape) in
        [("sum(a)", [1, 1 << 28]), ("sum(a, axis=0)", [64, 1 << 22]), ("a + b", [1, 1 << 28])]
    {
        let kernel = &ptx(text, &Layout::dense(DType::F32, &shape), true, 0)[0];
        assert!(kernel.contains("ld.global.nc.v4") && !kernel.contains(".local"), "{text}");
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_keeps_many_sums_out_of_memory_and_merges_them_with_the_same_kernel() {
    let sums: Vec<String> = (0..55).map(|i| format!("sum(a * (b + {i}), axis=1)")).collect();
    let [kernel] = &ptx(&sums.join(", "), &Layout::dense(DType::F64, &[16, 77_900]), true, 0)[..] else {
        panic!("another number of kernels")
    };
    assert!(!kernel.contains(".local") && !fuses(kernel));
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_computes_a_sine_and_its_cosine_together() {
    let fused = |text| {
        let kernel = ptx(text, &Layout::dense(DType::F64, &[1 << 24]), true, 0).remove(0);
        let entry = kernel.split(".entry").nth(1).unwrap().split("\n}").next().unwrap();
        entry.matches("fma.").count() as f64 / entry.matches("call").count().max(1) as f64
    };
    let (alone, both) = (fused("sin(a)"), fused("sin(a) / cos(a)"));
    assert!(both < 0.6 * alone, "{both} and {alone} for each call");
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_random_stencils() {
    for seed in 0..3 {
        let sample = Sample::random(seed);
        compiled(&sample.case.step, &isofold_gpu::stencil_sources(sample.stencil.clone(), seed));
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_keeps_a_stencil_in_registers_and_fuses_only_to_divide() {
    let step = "r = (u[0,-1] + u[0,1] + u[-1,0] + u[1,0] - 4*u) / b; u = u + r * b";
    let grid = ("u", Argument::Array(Layout::dense(DType::F32, &[256, 256])), vec![0; 1 << 18]);
    let divisor = ("b", Argument::Number(Scalar::new(5.0)), vec![]);
    let sample = Sample::new(step, Some("sum(r * r) < 1"), "fixed", &[grid, divisor]);
    let [plain, tested, together, block] =
        &compiled(step, &isofold_gpu::stencil_sources(sample.stencil, 0))[..]
    else {
        panic!("another number of kernels")
    };
    assert!([plain, tested, together].iter().all(|kernel| !fuses(kernel)));
    assert!(
        [plain, tested, block]
            .iter()
            .all(|kernel| kernel.contains("ld.global.v4") || kernel.contains("ld.global.nc.v4"))
    );
    assert!([plain, block].iter().all(|kernel| !kernel.contains(".local")));
    // What one group writes another reads, so no load may go through the cache for constants.
    assert!(!together.contains("ld.global.nc"));
    assert_eq!(block.matches("fma.").count(), 2 * 2 * 32, "two for each cell of an inner and an outer patch");
}
