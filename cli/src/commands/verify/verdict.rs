//! A check and a device go in; what became of the check there comes out.

use super::checks::{Check, Results};
use crate::compare::first_difference;
use isofold::{Device, Error, ErrorKind, Result};
use sha2::{Digest, Sha256};
use std::panic::{AssertUnwindSafe, catch_unwind};

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Same,
    /// `detail` compares the results with those of the reference device.
    Differs {
        hash: String,
        detail: String,
    },
    /// The device says that it cannot run the check, which breaks no promise.
    Refused(String),
    Failed(String),
    /// The time was up before it could start.
    Skipped,
}

impl Verdict {
    pub fn new(check: &Check, device: &Device, reference: &Device) -> Verdict {
        if !check.is_shared && device.is_list() {
            return Verdict::Refused(format!("this check runs on one device, and {} is a list", device.id()));
        }
        let got = match attempt(check, device) {
            Ok(got) => got,
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                return Verdict::Refused(error.to_string());
            }
            Err(error) => return Verdict::Failed(error.to_string()),
        };
        match hash(&got) {
            hash if hash == check.pin => Verdict::Same,
            hash if device.id() == reference.id() => {
                Verdict::Differs { hash, detail: "this is the reference, so no element can be named".into() }
            }
            hash => Verdict::Differs { hash, detail: locate(check, &got, reference) },
        }
    }

    pub fn word(&self) -> &'static str {
        match self {
            Verdict::Same => "ok",
            Verdict::Differs { .. } => "differs",
            Verdict::Refused(_) => "refused",
            Verdict::Failed(_) => "failed",
            Verdict::Skipped => "skipped",
        }
    }

    pub fn is_bad(&self) -> bool {
        matches!(self, Verdict::Differs { .. } | Verdict::Failed(_))
    }
}

/// Wrong numbers from a device can break the host's assumptions, and that must not cost the whole report.
fn attempt(check: &Check, device: &Device) -> Result<Results> {
    catch_unwind(AssertUnwindSafe(|| (check.work)(device))).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Err(Error::device(format!("panicked: {}", message.unwrap_or("no message"))))
    })
}

/// The start of the SHA-256 of all the results' bytes.
fn hash(results: &Results) -> String {
    let mut hasher = Sha256::new();
    results.iter().for_each(|(_, array)| hasher.update(array.as_bytes().expect("results are on the host")));
    hasher.finalize()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

fn locate(check: &Check, got: &Results, reference: &Device) -> String {
    let id = reference.id();
    let want = match attempt(check, reference) {
        Ok(want) => want,
        Err(error) => return format!("{id} fails, so no element can be named: {error}"),
    };
    let counts =
        || (got.len() != want.len()).then(|| format!("there are {} results, not {}", got.len(), want.len()));
    match first_difference(&want, got).or_else(counts) {
        Some(difference) if hash(&want) == check.pin => format!("against {id}, {difference}"),
        Some(difference) => format!("against {id}, which misses the pin too, {difference}"),
        None => format!("{id} has the same bits, and misses the pin too"),
    }
}
