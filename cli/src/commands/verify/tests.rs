//! Real checks with faults put into them, through to the report.

use super::checks::{self, Check, Results};
use super::machine::Machine;
use super::schedule::{self, Subject};
use super::{inputs, summary};
use crate::failure::Failure;
use crate::monitor::Monitor;
use crate::report::Report;
use isofold::{Array, Device, Error, Result};
use std::time::{Duration, Instant};

/// `fault` acts on the results of `cpu`, and leaves those of `cpu:scalar` alone.
fn with_fault(name: &str, fault: fn(&mut Results) -> Result<()>) -> Check {
    let Check { name, set, about, pin, is_shared, work } =
        checks::all().into_iter().find(|it| it.name == name).unwrap();
    let work = move |device: &Device| {
        let mut results = work(device)?;
        if device.id() == "cpu" {
            fault(&mut results)?;
        }
        Ok(results)
    };
    Check { name, set, about, pin, is_shared, work: Box::new(work) }
}

fn verify(checks: &[Check], ids: &[&str], deadline: Option<Instant>) -> Report {
    let subject = |&id: &&str| Subject { id: id.into(), device: Device::open(id).map_err(Failure::from) };
    let subjects: Vec<Subject> = ids.iter().map(subject).collect();
    let outcomes = schedule::run(checks, &subjects, &inputs::host().unwrap(), deadline, &Monitor::new(true));
    summary::report(&Machine::new(1), checks, &subjects, &outcomes, Duration::ZERO)
}

/// The status and the reason of the first check on a device.
fn first(report: &Report, device: usize) -> (&str, &str) {
    let check = &report.json["devices"][device]["checks"][0];
    (check["status"].as_str().unwrap(), check["reason"].as_str().unwrap_or_default())
}

fn flip_a_bit(results: &mut Results) -> Result<()> {
    let mut products = results[1].1.to_vec::<f32>()?;
    products[2] = f32::from_bits(products[2].to_bits() ^ 1);
    results[1].1 = Array::new(products, results[1].1.shape())?;
    Ok(())
}

fn lose_the_last(results: &mut Results) -> Result<()> {
    results.pop();
    Ok(())
}

fn through_the_tools(error: Error) -> Error {
    let error = Error::from(isofold_amoeba::Error::from(error));
    let error = Error::from(isofold_curves::Error::from(error));
    isofold_musr::Error::from(error).into()
}

#[test]
fn one_wrong_bit_is_reported_with_its_place() {
    let checks = [with_fault("operations/float32", flip_a_bit), with_fault("random", |_| Ok(()))];
    let report = verify(&checks, &["cpu:scalar", "cpu"], None);
    let place = "against cpu:scalar, in `x * y`, element 2 is 0.049999997 (0x3d4ccccc)";
    let product = 0.1f32 * 0.5;
    assert_eq!(first(&report, 0), ("ok", ""));
    assert_eq!(
        first(&report, 1),
        ("differs", &*format!("{place}, not {product} ({:#x})", product.to_bits()))
    );
    for part in ["operations/float32  ok          DIFFERS\n", place, "3 ok, 1 differs"] {
        assert!(report.text.contains(part), "{}", report.text);
    }
    assert!(matches!(report.failure, Some(Failure::System(cause)) if cause.contains("fail on cpu;")));
}

#[test]
fn devices_that_agree_still_differ_from_another_pin() {
    let check = Check { pin: "0123456789abcdef", ..with_fault("random", |_| Ok(())) };
    let report = verify(&[check], &["cpu:scalar", "cpu"], None);
    assert_eq!(first(&report, 0).0, "differs");
    assert_eq!(first(&report, 1), ("differs", "cpu:scalar has the same bits, and misses the pin too"));
    assert!(report.failure.is_some());
}

#[test]
fn only_a_refusal_is_no_failure() {
    const REFUSAL: &str = "cpu cannot run this kernel: it has no f64";
    let cases = [
        (with_fault("random", |_| Err(Error::unsupported(REFUSAL))), "refused", REFUSAL),
        (with_fault("random", |_| Err(through_the_tools(Error::unsupported(REFUSAL)))), "refused", REFUSAL),
        (with_fault("random", |_| Err(Error::device(REFUSAL))), "failed", REFUSAL),
        (with_fault("random", |_| Err(Error::input("a bad index"))), "failed", "a bad index"),
        (with_fault("random", |_| panic!("a wild index")), "failed", "panicked: a wild index"),
        (with_fault("random", lose_the_last), "differs", "there are 2 results, not 3"),
    ];
    for (check, status, reason) in cases {
        let report = verify(&[check], &["cpu"], None);
        assert_eq!((first(&report, 0).0, report.failure.is_none()), (status, status == "refused"));
        assert!(first(&report, 0).1.ends_with(reason) && report.text.contains(reason), "{}", report.text);
    }
}

#[test]
fn a_list_is_refused_only_what_it_cannot_share() {
    let list = Device::open("cpu,cpu").unwrap();
    for check in checks::all().iter().filter(|check| !check.is_shared && check.set == checks::Set::Usual) {
        let error = (check.work)(&list).expect_err(&check.name);
        assert!(error.to_string().contains("runs on one device"), "{}: {error}", check.name);
    }
}

#[test]
fn a_device_that_does_not_open_fails_and_the_others_go_on() {
    let report = verify(&[with_fault("random", |_| Ok(()))], &["cuda:999", "cpu"], None);
    assert_eq!([first(&report, 0).0, first(&report, 1).0], ["failed", "ok"]);
    assert!(report.failure.is_some());
}

#[test]
fn a_check_past_the_deadline_is_not_called_ok() {
    let report = verify(&[with_fault("random", |_| Ok(()))], &["cpu"], Some(Instant::now()));
    assert_eq!((first(&report, 0).0, report.failure.is_none()), ("skipped", true));
    assert!(report.text.contains("--timeout 0") && report.text.ends_with(": 1 skipped"), "{}", report.text);
}
