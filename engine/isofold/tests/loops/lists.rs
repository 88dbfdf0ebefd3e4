//! Lists of devices against one CPU, and the bytes that a GPU among them moves.

use crate::{alone, bits, noise, parse};
use isofold::{Device, Kernel, Mode};

/// A fused step whose buffers rotate and whose rows straddle the slices, and a step of several passes.
fn loops_keep_their_bits(list: &Device) {
    let wave = "u, p = u - p + (u[-2,0] + u[1,1] + u[0,-1]) / 4 + f[1,0], u";
    let steps = [(wave, Mode::Wrap), (wave, Mode::Mirror), ("u = u[1,0] - mean(u * f)", Mode::Wrap)];
    let (u, cpu) = (noise(&[150, 131]), Device::open("cpu").unwrap());
    for (step, mode) in steps {
        let stencil = parse(step, Some("sum(u * u) < 0"), "u p f")
            .with_boundary(mode)
            .with_max_iter(9)
            .with_check_every(4);
        let [one, several] =
            [&cpu, &list.clone().with_tuning(1)].map(|device| stencil.iterate(device, (&u, &u, &u)).unwrap());
        assert!(bits(&one) == bits(&several), "{step}, {mode:?}");
        assert_eq!(several.device(), list.id());
    }
}

#[test]
fn cpus_share_a_loop() {
    for list in ["cpu,cpu:scalar", "cpu,cpu*9,cpu,cpu*5,cpu"] {
        loops_keep_their_bits(&Device::open(list).unwrap());
    }
}

/// The bytes that some work sends to the GPU and fetches from it.
fn moved(device: &Device, work: impl Fn()) -> [u64; 2] {
    let before = device.counters().unwrap();
    work();
    let after = device.counters().unwrap();
    [after.uploaded_bytes - before.uploaded_bytes, after.downloaded_bytes - before.downloaded_bytes]
}

fn a_gpu_moves_only_its_share(gpu: &str) {
    let _alone = alone(gpu);
    loops_keep_their_bits(&Device::open(&format!("{gpu},cpu,{gpu}")).unwrap());

    let (list, u) = (Device::open(&format!("cpu,{gpu}*2,cpu")).unwrap(), noise(&[1024, 512]));
    for text in ["sum(u)", "sum(u.T)"] {
        let [sent, _] =
            moved(&list, || _ = Kernel::parse(text, &["u"]).unwrap().run::<f32>(&list, &u).unwrap());
        assert_eq!(sent, 512 * 512 * 4, "{text}");
    }
    let [few, more] = [2, 5].map(|sweeps| {
        let stencil = parse("u = u[-1,0] - u[1,0]", None, "u").with_max_iter(sweeps);
        moved(&list, || _ = stencil.iterate(&list, &u).unwrap())
    });
    assert_eq!([more[0] - few[0], more[1] - few[1]], [3 * 2 * 512 * 4; 2], "two rows each way in a sweep");
}

#[test]
#[ignore = "needs an OpenCL device"]
fn opencl_shares_a_loop_with_cpus() {
    a_gpu_moves_only_its_share("opencl:0");
}

#[test]
#[ignore = "needs a CUDA device"]
fn cuda_shares_a_loop_with_cpus() {
    a_gpu_moves_only_its_share("cuda:0");
}

#[test]
#[ignore = "needs a CUDA device"]
fn cuda_twice_and_a_cpu_agree_on_random_steps() {
    let _alone = alone("cuda");
    crate::solvers::random_steps_have_the_bits_of_the_reference(&Device::open("cuda:0,cpu,cuda:0").unwrap());
}
