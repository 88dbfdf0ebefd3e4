//! `--device all`: each device's times and results go in; a table and a verdict come out.

use crate::failure::{Failure, Result};
use crate::report::{Report, duration, table};
use crate::resident;
use crate::values::Dense;
use isofold::{Array, Layout, Scalar};
use serde_json::{Value, json};
use std::time::{Duration, Instant};

/// The shortest time of `work` in seconds. It runs once, and again while `budget` lasts, up to `most` times.
pub fn best_time(budget: Duration, most: usize, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    let (began, mut best) = (Instant::now(), Duration::MAX);
    for _ in 0..most {
        let start = Instant::now();
        work()?;
        best = best.min(start.elapsed());
        if began.elapsed() > budget {
            break;
        }
    }
    Ok(best.as_secs_f64())
}

/// Describes the first element at which two arrays of one layout have other bits.
pub fn difference(layout: &Layout, want: &[u8], got: &[u8]) -> Option<String> {
    const PIECE: usize = 4 << 20;
    let size = layout.dtype.size();
    let piece = want.chunks(PIECE).zip(got.chunks(PIECE)).position(|(want, got)| {
        resident::trim();
        want != got
    })?;
    let element = (piece * PIECE..want.len()).find(|&at| want[at] != got[at])? / size;
    let [want, got] = [want, got].map(|bytes| Scalar::read(layout.dtype, &bytes[element * size..]));
    Some(format!("element {element} is {got} ({:#x}), not {want} ({:#x})", got.word(), want.word()))
}

/// Describes the first difference between two lists of labelled results.
pub fn first_difference(want: &[(String, Array)], got: &[(String, Array)]) -> Option<String> {
    want.iter().zip(got).find_map(|((label, want), (_, got))| {
        let (want, got) = (Dense::from(want), Dense::from(got));
        let found = match want.shape == got.shape {
            true => difference(&Layout::dense(want.dtype, want.shape), want.bytes, got.bytes)?,
            false => "the size differs".into(),
        };
        Some(format!("in `{label}`, {found}"))
    })
}

/// Describes the first difference between two reports, whose numbers are written so as to keep their bits.
pub fn json_difference(want: &Value, got: &Value) -> Option<String> {
    fn below(place: &str, want: &Value, got: &Value) -> Option<String> {
        match (want, got) {
            (Value::Object(want), Value::Object(_)) => {
                want.iter().find_map(|(key, want)| below(&format!("{place}.{key}"), want, &got[key]))
            }
            (Value::Array(want), Value::Array(got)) if want.len() == got.len() => (want.iter().zip(got))
                .enumerate()
                .find_map(|(at, (want, got))| below(&format!("{place}[{at}]"), want, got)),
            (Value::Array(_), _) => Some(format!("the size of {place} differs")),
            _ => {
                let [want, got] = [want, got].map(Value::to_string);
                (want != got).then(|| format!("{place} is {got}, not {want}"))
            }
        }
    }
    below("", want, got)
}

/// How one device fared.
pub enum Trial {
    /// The times are in seconds. `difference` is from the first device that ran.
    Ran {
        compile: f64,
        run: f64,
        difference: Option<String>,
    },
    Refused(String),
}

/// Adds the trials to a report, and makes it a failure if any bits differ.
pub fn add_trials(report: &mut Report, trials: &[(String, Trial)]) {
    let (mut rows, mut objects, mut reference) = (Vec::new(), Vec::new(), None);
    for (id, trial) in trials {
        match trial {
            Trial::Refused(reason) => {
                rows.push([id.clone(), String::new(), String::new(), format!("refused: {reason}")]);
                objects.push(json!({"id": id, "refused": reason}));
            }
            Trial::Ran { compile, run, difference } => {
                let first = *reference.get_or_insert(id);
                let verdict = match difference {
                    None if first == id => "reference".into(),
                    None => "same".into(),
                    Some(difference) => format!("DIFFER: {difference}"),
                };
                rows.push([id.clone(), duration(*compile), duration(*run), verdict]);
                objects.push(json!({
                    "id": id, "compile_seconds": compile, "run_seconds": run, "same": difference.is_none(),
                }));
                if let Some(difference) = difference {
                    let message = format!("{id} and {first} give other bits: {difference}");
                    report.failure.get_or_insert(Failure::System(message));
                }
            }
        }
    }
    report.text += &format!("\n{}", table(["device", ">compile", ">run", "bits"], rows));
    report.json["devices"] = objects.into();
}

#[cfg(test)]
mod tests {
    use super::*;
    use isofold::DType;

    #[test]
    fn the_sign_of_one_zero_is_a_difference() {
        let want = vec![0f32; 3 << 20];
        let (layout, mut got) = (Layout::dense(DType::F32, &[want.len()]), want.clone());
        let compared =
            |got: &[f32]| difference(&layout, bytemuck::cast_slice(&want), bytemuck::cast_slice(got));
        assert_eq!(compared(&got), None);
        got[2_000_000] = -0.0;
        assert_eq!(compared(&got).unwrap(), "element 2000000 is -0.0 (0x80000000), not 0.0 (0x0)");
    }

    #[test]
    fn reports_differ_by_their_bits() {
        let report = |value: f64| json!({"ndf": 3, "parameters": [{"value": 1.5}, {"value": value}]});
        assert_eq!(json_difference(&report(0.0), &report(0.0)), None);
        let difference = json_difference(&report(0.0), &report(-0.0));
        assert_eq!(difference.unwrap(), ".parameters[1].value is -0.0, not 0.0");
    }

    #[test]
    fn a_difference_fails_and_a_refusal_does_not() {
        let ran = |difference| Trial::Ran { compile: 0.1, run: 0.2, difference };
        let trials =
            [("a", Trial::Refused("no float64".into())), ("b", ran(None)), ("c", ran(Some("x".into())))]
                .map(|(id, trial)| (id.to_owned(), trial));
        let mut report = Report::new(String::new(), json!({}));
        add_trials(&mut report, &trials[..2]);
        assert!(report.failure.is_none() && report.text.contains("refused: no float64"));
        add_trials(&mut report, &trials);
        assert!(
            matches!(report.failure, Some(Failure::System(cause)) if cause.starts_with("c and b give other"))
        );
        assert_eq!(report.json["devices"][2]["same"], false);
    }
}
