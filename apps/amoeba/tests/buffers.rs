//! The buffer operations against a plain oracle, bit for bit.

use isofold::{Device, ErrorKind};
use isofold_amoeba::buffers::{Buffers, Floats, Shape};

const NAN: u32 = 0x7FC0_0000;

fn sum(stacks: &[&[f32]], shape: Shape, c: usize) -> f32 {
    let (mut t, mut b) = (0.0, 0);
    while b < shape.buffers {
        let step = [4, 2, 1].into_iter().find(|step| b + step <= shape.buffers).unwrap();
        for stack in stacks {
            t += (b..b + step).map(|b| stack[b * shape.len + c]).reduce(|x, y| x + y).unwrap();
        }
        b += step;
    }
    t
}

fn plain(value: f32) -> f32 {
    if value.is_nan() { f32::from_bits(NAN) } else { value }
}

#[track_caller]
fn assert_bits(got: &Floats, want: &[f32], what: impl std::fmt::Debug) {
    let got = got.to_vec().unwrap();
    let wrong = got.iter().zip(want).position(|(got, want)| got.to_bits() != want.to_bits());
    assert_eq!((got.len(), wrong.map(|at| (at, got[at], want[at]))), (want.len(), None), "{what:?}");
}

/// Values whose sum depends on the order, subnormals, negative zeros, or any bits with some that are not finite.
fn values(random: &mut fastrand::Rng, kind: usize, count: usize) -> Vec<f32> {
    let mut value = || match kind {
        0 => (random.f32() - 0.5) * (1 << random.u32(..20)) as f32,
        1 => f32::from_bits(random.u32(..) & 0x807F_FFFF),
        2 => -0.0,
        _ => f32::from_bits(
            [0x7F80_0000, 0xFF80_0000, 0xFFC1_2345, 0x7F7F_FFFF]
                .get(random.usize(..30))
                .map_or(random.u32(..), |&bits| bits),
        ),
    };
    (0..count).map(|_| value()).collect()
}

fn check_sums(buffers: &Buffers, random: &mut fastrand::Rng, shape: Shape, kind: usize) {
    let [a, b] = [1, 2].map(|spare| values(random, kind, shape.buffers * shape.len + spare));
    let before = values(random, kind, 4 * shape.len.div_ceil(3) + 5);
    let [first, second, mut out] = [&a, &b, &before].map(|values| buffers.upload(values).unwrap());
    for operation in ["one", "two", "float4"] {
        out.write(&before).unwrap();
        let mut want = before.clone();
        for c in 0..shape.len {
            match operation {
                "one" => want[c] = plain(sum(&[&a], shape, c)),
                "two" => want[c] = plain(sum(&[&a, &b], shape, c)),
                _ => want[4 * (c / 3) + c % 3] = plain(before[4 * (c / 3) + c % 3] + sum(&[&a], shape, c)),
            }
        }
        match operation {
            "one" => buffers.reduce(&first, shape, &mut out).unwrap(),
            "two" => buffers.reduce_two([&first, &second], shape, &mut out).unwrap(),
            _ => buffers.reduce_into_float4(&first, shape, &mut out).unwrap(),
        }
        assert_bits(&out, &want, (operation, shape, kind));
    }
    assert_bits(&first, &a, "the first input");
    assert_bits(&second, &b, "the second input");
}

fn check_clearing(buffers: &Buffers) {
    let cleared = |count: usize| (0..13).map(|at| if at < count { 0.0 } else { -1.0 }).collect::<Vec<f32>>();
    let fresh = || buffers.upload(&cleared(0)).unwrap();
    assert_bits(&buffers.zeros(13).unwrap(), &cleared(13), "zeros");
    assert_bits(&buffers.zeros(0).unwrap(), &[], "nothing");
    for count in 0..4 {
        let (mut floats, mut float4s) = (fresh(), fresh());
        buffers.clear(&mut floats, count).unwrap();
        buffers.clear4(&mut float4s, count).unwrap();
        assert_bits(&floats, &cleared(count), "clear");
        assert_bits(&float4s, &cleared(4 * count), "clear4");
    }
    for (count, want) in [2, 2, 2, 3, 4, 6, 6, 6].into_iter().enumerate() {
        let mut stacks = [(); 7].map(|()| fresh());
        buffers.clear_first_stacks(&mut stacks.each_mut(), count, Shape { buffers: 2, len: 6 }).unwrap();
        for (at, stack) in stacks.iter().enumerate() {
            assert_bits(stack, &cleared(if at < want { 12 } else { 0 }), (count, at));
        }
    }
}

fn check_refusals(buffers: &Buffers) {
    let [stack, mut out, mut short] = [12, 6, 5].map(|len| buffers.upload(&vec![1.0; len]).unwrap());
    let (shape, huge) = (Shape { buffers: 2, len: 6 }, Shape { buffers: usize::MAX / 2 + 1, len: 2 });
    let results = [
        buffers.reduce(&stack, Shape { buffers: 3, len: 6 }, &mut out),
        buffers.reduce(&stack, huge, &mut out),
        buffers.reduce(&stack, shape, &mut short),
        buffers.reduce_two([&stack, &short], shape, &mut out),
        buffers.reduce_into_float4(&stack, shape, &mut out),
        buffers.clear(&mut out, 7),
        buffers.clear4(&mut out, 2),
        buffers.clear_stacks(&mut [&mut out, &mut short], Shape { buffers: 1, len: 6 }),
        buffers.clear_first_stacks(&mut [&mut out], 1, Shape { buffers: 1, len: 6 }),
        out.write(&[0.0; 7]),
    ];
    assert_eq!(results.map(|result| result.map_err(|error| error.kind())), [Err(ErrorKind::Input); 10]);
    assert_bits(&out, &[1.0; 6], "after refusals");
    assert!(buffers.zeros(usize::MAX / 2).is_err());
}

fn check(device: &Device) -> Buffers {
    let (buffers, mut random) = (Buffers::new(device).unwrap(), fastrand::Rng::with_seed(7));
    for count in (0..12).chain([16, 37]) {
        for len in [0, 1, 2, 3, 31, 129, 3073] {
            (0..4).for_each(|kind| check_sums(&buffers, &mut random, Shape { buffers: count, len }, kind));
        }
    }
    check_sums(&buffers, &mut random, Shape { buffers: 3, len: (1 << 20) + 131 }, 0);
    check_clearing(&buffers);
    check_refusals(&buffers);
    buffers
}

fn check_gpu(name: &str) {
    let buffers = check(&Device::open(name).unwrap());
    for other in ["cpu", name] {
        let mut floats = Buffers::new(&Device::open(other).unwrap()).unwrap().zeros(1).unwrap();
        assert!(buffers.clear(&mut floats, 1).unwrap_err().to_string().contains("other Buffers"));
    }
}

#[test]
fn the_processor_adds_buffers_as_the_oracle_does() {
    for threads in [1, 3] {
        check(&Device::open("cpu").unwrap().with_threads(threads));
    }
}

#[test]
fn two_stacks_are_interleaved_and_not_summed_apart() {
    let buffers = Buffers::new(&Device::open("cpu").unwrap()).unwrap();
    let [first, second, mut out] =
        [&[1e8, 0.0, 1.0][..], &[-1e8, 0.0, 1.0], &[9.0]].map(|values| buffers.upload(values).unwrap());
    buffers.reduce_two([&first, &second], Shape { buffers: 3, len: 1 }, &mut out).unwrap();
    assert_bits(&out, &[2.0], "sums taken apart would lose both ones");
}

#[test]
#[ignore = "needs OpenCL"]
fn opencl_adds_buffers_as_the_oracle_does() {
    check_gpu("opencl");
}

#[test]
#[ignore = "needs a CUDA GPU"]
fn cuda_adds_buffers_as_the_oracle_does() {
    check_gpu("cuda");
}
