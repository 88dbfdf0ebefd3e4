//! Compiling for CUDA with no GPU.

use isofold_drivers::{Error, compile_cuda};

const SOURCE: &str = r#"extern "C" __global__ void run(float* x, double* y) {
    x[0] = sqrtf(x[1] * x[2] + x[3]) / x[4];
    y[0] = sqrt(y[1] * y[2] + y[3]) / y[4];
}"#;

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_keeps_arithmetic_as_written() {
    let code = compile_cuda(SOURCE, 90).unwrap();
    assert!(code.cubin.starts_with(b"\x7fELF") && code.ptx.contains(".target sm_90"));
    for operation in ["mul", "add", "sqrt", "div"] {
        for width in ["f32", "f64"] {
            assert!(code.ptx.contains(&format!("{operation}.rn.{width}")), "{}", code.ptx);
        }
    }
    for inexact in ["fma.", ".approx", ".ftz", ".full"] {
        assert!(!code.ptx.contains(inexact), "{}", code.ptx);
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_gives_a_newer_card_ptx_and_refuses_an_older_one() {
    let code = compile_cuda(SOURCE, 990).unwrap();
    assert!(code.cubin.is_empty() && code.ptx.contains(".entry run"));
    let error = compile_cuda(SOURCE, 20).unwrap_err();
    assert!(matches!(&error, Error::Unavailable(why) if why.reason.contains("sm_20")), "{error}");
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_errors_carry_the_log() {
    for (source, expected) in [("\nint x = misspelt;", "kernel.cu(2)"), ("int\0x;", "NUL")] {
        let error = compile_cuda(source, 90).unwrap_err();
        assert!(matches!(&error, Error::Compile { log, .. } if log.contains(expected)), "{error}");
    }
}
