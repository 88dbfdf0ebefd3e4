//! Compiling, caching and launching.

use isofold_drivers::{Api, Arg, Error, Gpu};

use crate::{SCRAMBLE, function, scramble, words};

/// Each operation that a compiler is tempted to fuse or approximate.
pub fn arithmetic(float: &str) -> String {
    let source = "KERNEL void run(GLOBAL T* all) {
        GLOBAL T* x = all + 4 * ID;
        T a = x[0], b = x[1], c = x[2], d = x[3];
        x[0] = a * b + c; x[1] = a / b; x[2] = sqrt(c); x[3] = fma(b, c, d);
    }";
    format!("typedef {float} T;\n{source}")
}

pub fn arithmetic_has_the_hosts_bits(gpu: &Gpu) {
    const THREADS: usize = 1 << 16;
    let queue = gpu.queue().unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    macro_rules! check {
        ($float:ident, $bits:ident, $name:literal) => {
            // Ordinary values show fusing; random bits reach subnormals, overflow and NaN.
            let mut value =
                |i| if i < 2 * THREADS { random.$float() } else { $float::from_bits(random.$bits(..)) };
            let input: Vec<$float> = (0..4 * THREADS).map(&mut value).collect();
            let run = function(gpu, &arithmetic($name));
            let buffer = gpu.buffer(size_of_val(&input[..])).unwrap();
            queue.write(&buffer, 0, bytemuck::cast_slice(&input)).unwrap();
            // SAFETY: the buffer has four elements for each thread.
            unsafe { queue.launch(&run, THREADS / 64, 64, &[Arg::Buffer(&buffer)]).unwrap() };
            let output = words(&queue, &buffer);
            for (x, got) in input.chunks(4).zip(bytemuck::cast_slice::<_, $float>(&output).chunks(4)) {
                let want = [x[0] * x[1] + x[2], x[0] / x[1], x[2].sqrt(), x[1].mul_add(x[2], x[3])];
                let same =
                    |(a, b): (&$float, &$float)| a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan());
                assert!(got.iter().zip(&want).all(same), "{} {x:?} gave {got:?}, not {want:?}", $name);
            }
        };
    }
    check!(f32, u32, "float");
    check!(f64, u64, "double");
}

pub fn a_bad_source_or_name_is_explained(gpu: &Gpu) {
    for (source, expected) in [("int f() { return misspelt; }", "misspelt"), ("\0", "NUL")] {
        let error = gpu.compile(source).unwrap_err();
        assert!(matches!(&error, Error::Compile { log, .. } if log.contains(expected)), "{error}");
    }
    let prefix = if gpu.info().api == Api::Cuda { "extern \"C\" __global__" } else { "kernel" };
    let module = gpu.compile(&format!("{prefix} void idle() {{}}")).unwrap();
    for name in ["absent", "id\0le"] {
        let missing = Error::NoSuchFunction { device: gpu.info().id(), name: name.into() };
        assert_eq!(module.function(name).unwrap_err(), missing);
    }
    let queue = gpu.queue().unwrap();
    // SAFETY: the kernel has no parameters.
    unsafe { queue.launch(&module.function("idle").unwrap(), 1, 1, &[]).unwrap() };
    queue.finish().unwrap();
}

pub fn both_caches_save_compiling_and_damage_is_repaired(gpu: &Gpu) {
    let folder = tempfile::tempdir().unwrap();
    let compilations_and_hits = || {
        let gpu = Gpu::open_with_cache(gpu.info().api, 0, Some(folder.path().into())).unwrap();
        let (queue, buffer) = (gpu.queue().unwrap(), gpu.buffer(8).unwrap());
        queue.fill(&buffer, 0..8, 0).unwrap();
        for _ in 0..2 {
            let args = [Arg::Buffer(&buffer), Arg::Word(5)];
            // SAFETY: the buffer has a word for the one thread.
            unsafe { queue.launch(&function(&gpu, SCRAMBLE), 1, 1, &args).unwrap() };
        }
        assert_eq!(words(&queue, &buffer), [scramble(0, 10)]);
        (gpu.counters().compilations, gpu.counters().disk_hits)
    };
    assert_eq!(compilations_and_hits(), (1, 0));
    assert_eq!(compilations_and_hits(), (0, 1));
    let entry = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
    let whole = std::fs::read(&entry).unwrap();
    std::fs::write(&entry, &whole[..whole.len() / 2]).unwrap();
    assert_eq!(compilations_and_hits(), (1, 0));
    assert_eq!(compilations_and_hits(), (0, 1));
}

pub fn a_launch_past_a_limit_is_refused(gpu: &Gpu) {
    let (queue, run) = (gpu.queue().unwrap(), function(gpu, SCRAMBLE));
    let most = run.max_threads();
    let buffer = gpu.buffer(8 * most).unwrap();
    let args = [Arg::Buffer(&buffer), Arg::Word(1)];
    let too_many = vec![Arg::Word(0); gpu.info().max_argument_bytes / 8 + 1];
    // SAFETY: the buffer has a word for each thread of one group, and the other launches never start.
    let launch = |groups, threads, args: &[Arg]| unsafe { queue.launch(&run, groups, threads, args) };
    for refused in
        [launch(1, 0, &args), launch(1, most + 1, &args), launch(1 << 31, 1, &args), launch(1, 1, &too_many)]
    {
        assert!(matches!(refused, Err(Error::Invalid { call: "launch", .. })), "{refused:?}");
    }
    let at_once = run.groups_at_once(1).unwrap();
    assert_eq!(at_once > 0, gpu.info().api == Api::Cuda);
    // SAFETY: it never starts.
    let refused = unsafe { queue.launch_together(&run, at_once + 1, 1, &args) };
    assert!(matches!(refused, Err(Error::Invalid { call: "launch", .. })), "{refused:?}");
    queue.fill(&buffer, 0..buffer.len(), 0).unwrap();
    launch(0, 1, &args).unwrap();
    launch(1, most, &args).unwrap();
    assert_eq!(words(&queue, &buffer), vec![scramble(0, 1); most]);
    assert_eq!(gpu.counters().launches, 1);
}
