//! Measures what each device costs beside its kernels: opening, compiling, launching and copying.
#![allow(unsafe_code)]

use std::time::Instant;

use isofold_drivers::{Api, Arg, Gpu, Info, Result, list};

const COPY_BYTES: usize = 64 << 20;

fn main() -> Result<()> {
    for api in Api::ALL {
        let start = Instant::now();
        match list(api) {
            Ok(devices) => {
                println!("{api}: listed in {:.1?}", start.elapsed());
                devices.iter().try_for_each(measure)?;
            }
            Err(missing) => println!("{missing}"),
        }
    }
    Ok(())
}

fn measure(info: &Info) -> Result<()> {
    println!("{} {}", info.id(), info.name);
    let start = Instant::now();
    let gpu = Gpu::open(info.api, info.index)?;
    let queue = gpu.queue()?;
    report("open", start.elapsed().as_secs_f64() * 1e3, "ms");

    let start = Instant::now();
    let source = match info.api {
        Api::Cuda => "extern \"C\" __global__ void store(long long* out, long long x) { *out = x; }",
        Api::OpenCl => "kernel void store(global long* out, long x) { *out = x; }",
    };
    let store = gpu.compile(source)?.function("store")?;
    let step = if gpu.counters().disk_hits > 0 { "load from the disk cache" } else { "compile" };
    report(step, start.elapsed().as_secs_f64() * 1e3, "ms");

    let (buffer, result) = (gpu.buffer(COPY_BYTES)?, gpu.result_buffer(8)?);
    // SAFETY: the kernel takes a buffer and a word, and writes 8 bytes.
    let launch = |out| unsafe { queue.launch(&store, 1, 1, &[Arg::Buffer(out), Arg::Word(1)]) };
    let latency =
        |name, work: &dyn Fn() -> Result<()>| median(1000, work).map(|time| report(name, time * 1e6, "us"));
    latency("launch, finish", &|| launch(&buffer).and_then(|()| queue.finish()))?;
    latency("launch, read", &|| launch(&buffer).and_then(|()| queue.read(&buffer, 0, &mut [0; 8])))?;
    latency("launch, read a result buffer", &|| {
        launch(&result).and_then(|()| queue.read(&result, 0, &mut [0; 8]))
    })?;
    let chain = median(10, || (0..100).try_for_each(|_| launch(&buffer)).and_then(|()| queue.finish()))?;
    report("launch, one of 100", chain * 1e4, "us");

    let (pinned, mut plain) = (gpu.pinned(COPY_BYTES)?, vec![1; COPY_BYTES]);
    let rate = |name, work: &mut dyn FnMut() -> Result<()>| {
        let time = median(7, || work().and_then(|()| queue.finish()));
        time.map(|time| report(name, COPY_BYTES as f64 / time / 1e9, "GB/s"))
    };
    // SAFETY: the host never uses `pinned`.
    rate("upload, pinned", &mut || unsafe { queue.upload(&pinned, 0..COPY_BYTES, &buffer, 0) })?;
    // SAFETY: as above.
    rate("download, pinned", &mut || unsafe { queue.download(&buffer, 0..COPY_BYTES, &pinned, 0) })?;
    rate("write", &mut || queue.write(&buffer, 0, &plain))?;
    rate("read", &mut || queue.read(&buffer, 0, &mut plain))
}

/// In seconds.
fn median(runs: usize, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..runs {
        let start = Instant::now();
        work()?;
        times.push(start.elapsed());
    }
    times.sort();
    Ok(times[runs / 2].as_secs_f64())
}

fn report(name: &str, value: f64, unit: &str) {
    println!("  {name:<30}{value:>8.1} {unit}");
}
