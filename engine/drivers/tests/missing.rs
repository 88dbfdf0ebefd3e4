//! What a machine without devices is told. This changes the environment, so it has a process to itself.
#![cfg(target_os = "linux")]
#![allow(unsafe_code)]

use isofold_drivers::{Api, Error, Gpu, compile_cuda, list};

#[test]
fn what_is_missing_is_named_with_a_remedy() {
    let empty = tempfile::tempdir().unwrap();
    let compiler = empty.path().join("compiler.so");
    // SAFETY: this is the only test in the process, and it has started no thread.
    unsafe {
        std::env::set_var("CUDA_VISIBLE_DEVICES", "");
        std::env::set_var("OCL_ICD_VENDORS", empty.path());
        std::env::remove_var("OCL_ICD_FILENAMES");
        std::env::set_var("ISOFOLD_NVRTC", &compiler);
    }
    for (api, maker) in [(Api::Cuda, "NVIDIA"), (Api::OpenCl, "OpenCL")] {
        let missing = list(api).unwrap_err();
        assert!(
            missing.api == api && missing.reason.contains(maker) && !missing.remedy.is_empty(),
            "{missing}"
        );
        assert_eq!(Gpu::open(api, 0).unwrap_err(), Error::Unavailable(missing));
    }
    let message = compile_cuda("", 90).unwrap_err().to_string();
    assert!(message.contains(compiler.to_str().unwrap()) && message.contains("pip install"), "{message}");
}
