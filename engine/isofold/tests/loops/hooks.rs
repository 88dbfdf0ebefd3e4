//! What the host does between legs, and where the results lie.

use crate::{bits, noise, parse};
use isofold::{Arg, Device, Error, ErrorKind, Hooks, Iteration, Mode, Result, Stop};
use std::ops::ControlFlow;

/// Hooks that run a closure after every leg of so many sweeps.
struct After<F>(u64, F);

impl<F: FnMut(&mut Iteration) -> Result<()>> Hooks for After<F> {
    fn interval(&mut self, _: u64) -> u64 {
        self.0
    }
    fn after(&mut self, iteration: &mut Iteration) -> Result<ControlFlow<()>> {
        self.1(iteration).map(ControlFlow::Continue)
    }
}

fn after<F: FnMut(&mut Iteration) -> Result<()>>(sweeps: u64, hook: F) -> After<F> {
    After(sweeps, hook)
}

pub fn hooks_may_change_any_argument(device: &Device) {
    let stencil = parse("t += 1; u += k * f + sum(f * m)", None, "u f k m t").with_max_iter(6);
    let mut hooks = after(1, |iteration| match iteration.count() {
        1 => iteration.set("k", 10),
        2 => iteration.set("m", 100),
        3 => iteration.set("f", &[0, 2]),
        4 => iteration.set(2, 0.5),
        5 => iteration.set("t", 40),
        _ => Ok(()),
    });
    let solution = stencil.iterate_with(device, (&[0.0; 2], &[1, 0], 1, 0, 0), &mut hooks).unwrap();
    assert_eq!(solution.get("u").unwrap().to_vec::<f64>().unwrap(), [721.0, 722.0]);
    assert_eq!(solution.get("t").unwrap().item().unwrap().get(), Some(41i64));
}

pub fn a_resumed_loop_has_the_bits_of_an_unbroken_one(device: &Device) {
    struct Resume(u64);
    impl Hooks for Resume {
        fn start(&mut self, iteration: &mut Iteration) -> Result<()> {
            iteration.resume_at(self.0);
            Ok(())
        }
    }
    let step = "t += 0.5; u, p = (u[0,1] + u[1,0] + p) / (3 + t), u";
    let stencil =
        || parse(step, Some("max(abs(u)) < 1e-9"), "u p t").with_boundary(Mode::Reflect).with_check_every(4);
    let u = noise(&[40, 50]);
    let whole = stencil().iterate(device, (&u, &u, 0)).unwrap();
    let first = stencil().with_max_iter(7).iterate(device, (&u, &u, 0)).unwrap();
    let [u, p, t] = ["u", "p", "t"].map(|name| first.get(name).unwrap());
    let t = t.item().unwrap().to_f64();
    let second = stencil().iterate_with(device, (u, p, t), &mut Resume(7)).unwrap();
    assert_eq!(whole.stop, Stop::Converged);
    assert!(whole.iterations > 8 && bits(&second) == bits(&whole));
}

pub fn results_stay_where_the_arguments_lie(device: &Device) {
    let resident = device.upload(&[1, 2, 3]).unwrap();
    for (step, sweeps, wanted) in
        [("u += u[1]", 2, [8, 8, 3]), ("u += sum(u)", 1, [7, 8, 9]), ("u += 1", 0, [1, 2, 3])]
    {
        let solution = parse(step, None, "u").with_max_iter(sweeps).iterate(device, &resident).unwrap();
        let u = solution.get("u").unwrap();
        assert_eq!(
            (u.to_vec::<i32>().unwrap(), u.as_bytes().is_some()),
            (wanted.into(), resident.as_bytes().is_some())
        );
    }
    assert_eq!(resident.to_vec::<i32>().unwrap(), [1, 2, 3]);
}

fn cpu() -> Device {
    Device::open("cpu").unwrap()
}

#[test]
fn each_test_is_reported_once_with_its_count() {
    let stencil = parse("u += 1; min(u)", Some("max(u) > k"), "u k").with_check_every(3);
    let mut seen = Vec::new();
    let mut hooks = after(7, |iteration| {
        assert_eq!(
            (iteration.labels(), iteration.threshold()),
            (&["min(u)".into(), "residual".into()][..], Some(14.0))
        );
        seen.extend(iteration.tests().map(|(count, values)| (count, values[1].to_f64())));
        Ok(())
    });
    stencil.iterate_with(&cpu(), (&[0, 1], 14), &mut hooks).unwrap();
    assert_eq!(seen, [(3, 4.0), (6, 7.0), (9, 10.0), (12, 13.0), (15, 16.0)]);
}

#[test]
fn a_hooks_error_ends_the_loop() {
    let stencil = parse("u += 1", None, "u").with_max_iter(5);
    let error =
        stencil.iterate_with(&cpu(), &[0, 1], &mut after(1, |_| Err(Error::stopped("enough")))).unwrap_err();
    assert_eq!((error.kind(), error.to_string()), (ErrorKind::Stopped, "enough".into()));
    let error =
        stencil.iterate_with(&cpu(), &[0, 1], &mut after(1, |iteration| iteration.set("v", 1))).unwrap_err();
    assert_eq!(error.to_string(), "`v` is no argument of the stencil");
    assert!(stencil.with_check_every(0).iterate(&cpu(), &[0, 1]).is_err());
}

#[test]
fn arguments_of_any_layout_and_type_are_brought_into_form() {
    let swapped = [1u16, 4, 2, 5, 3, 6].map(u16::to_be);
    let layout = isofold::Layout { swapped: true, ..isofold::Layout::fortran(isofold::DType::U16, &[2, 3]) };
    let view = isofold::View::from_bytes(bytemuck::cast_slice(&swapped), layout).unwrap();
    let stencil = parse("g = f[0,1] - f; u, p = u / 2 + g, u", None, "u f p").keep("g").unwrap();
    let solution = stencil.iterate(&cpu(), vec![Arg::from(&view), (&view).into(), 0.into()]).unwrap();
    assert_eq!(solution.names().collect::<Vec<_>>(), ["u", "p", "g"]);
    assert_eq!(solution.get("u").unwrap().to_vec::<f64>().unwrap(), [1.5, 2.0, 3.0, 3.0, 3.5, 6.0]);
    assert_eq!(solution.get("p").unwrap().to_vec::<f64>().unwrap(), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    assert_eq!(solution.get("g").unwrap().to_vec::<u16>().unwrap(), [1, 1, 0, 1, 1, 0]);
}

#[test]
fn a_field_that_is_taken_over_shows_the_canonical_nan() {
    let u = [f32::from_bits(0xFFC0_1234), 1.0];
    let solution = parse("u, p = p, u", None, "u p").iterate(&cpu(), (&u, &u)).unwrap();
    assert_eq!(solution.get("p").unwrap().to_vec::<f32>().unwrap()[0].to_bits(), 0x7FC0_0000);
}

#[test]
fn a_first_value_must_fit_the_type_that_it_takes() {
    let error = parse("s = max(u)", None, "u s").iterate(&cpu(), (&[1u8, 2], -1)).unwrap_err();
    assert_eq!(error.to_string(), "the step assigns uint8 to `s`, whose first value does not fit that");
}

#[test]
fn valid_shrinks_the_grid() {
    let stencil =
        |sweeps| parse("u = u[-1] + u[2]", None, "u").with_boundary(Mode::Valid).with_max_iter(sweeps);
    let u = [1, 2, 3, 4, 5, 6, 7, 8];
    assert_eq!(stencil(2).iterate(&cpu(), &u).unwrap().get("u").unwrap().to_vec::<i32>().unwrap(), [16, 20]);
    assert!(stencil(3).iterate(&cpu(), &u).unwrap_err().to_string().contains("leaves nothing"));
}

pub fn a_result_is_read_into_the_callers_memory(device: &Device) {
    struct Compare;

    impl Hooks for Compare {
        fn before(&mut self, iteration: &mut Iteration) -> Result<()> {
            for name in ["u", "k"] {
                let want = iteration.get(name)?;
                let mut got = vec![7u64; want.shape().iter().product()];
                iteration.get_into(name, bytemuck::cast_slice_mut(&mut got))?;
                assert_eq!(Some(bytemuck::cast_slice(&got)), want.as_bytes());
                assert!(iteration.get_into(name, &mut [0; 3]).is_err());
            }
            Ok(())
        }
    }

    let u = Vec::from_iter((0..9).map(f64::from));
    for (step, mode) in [
        ("u = u[1] / u[-1]; k += 1", Mode::Wrap),
        ("u = u[1] / u[-1]; k += 1", Mode::Valid),
        ("u = u / sum(u); k += 1", Mode::Fixed),
    ] {
        let stencil = parse(step, None, "u k").with_boundary(mode).with_max_iter(3);
        assert_eq!(stencil.iterate_with(device, (&u, 0.5), &mut Compare).unwrap().iterations, 3);
    }
}
