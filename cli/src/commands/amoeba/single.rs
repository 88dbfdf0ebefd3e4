//! One frame goes in; a summary, and all its results, come out.

use super::job::{Job, Scores, Setback};
use super::outputs::Entry;
use super::picking::Numbered;
use crate::failure::{Failure, Result};
use crate::report::{Report, counted, table};
use crate::values::real;
use isofold::DType;
use isofold_amoeba::Polarization;
use isofold_files::{Cell, Delimiter};
use serde_json::{Value, json};

/// The summary lists the potential at up to so many points.
const SHOWN_POINTS: usize = 20;

pub fn run(mut job: Job, numbered: &Numbered) -> Result<Report> {
    job.monitor.begin("evaluating", None);
    let scores = job.score(numbered).map_err(|setback| match setback {
        Setback::Clash(cause) => Failure::Input(cause),
        Setback::Other(failure) => failure,
    })?;
    job.check_distances(numbered);
    let permanent =
        job.scorer.context.permanent_dipoles(&numbered.frame.positions, numbered.frame.cell.as_ref())?;

    let Scores { evaluation: e, moments, potential, trouble } = &scores;
    let scalars = [
        ("energy", e.energy),
        ("permanent_energy", e.permanent_energy),
        ("polarization_energy", e.polarization_energy),
        ("dipole_error", e.dipole_error),
    ];
    let vectors =
        [("forces", &e.forces), ("induced_dipoles", &e.induced_dipoles), ("permanent_dipoles", &permanent)];
    let lists = [("system_moments", &moments[..])]
        .into_iter()
        .chain(potential.as_deref().map(|all| ("potential", all)));
    let (iterations, converged) = ((e.iterations as i64).to_le_bytes(), [u8::from(trouble.is_none())]);

    let (mut json, mut arrays) = (json!({}), Vec::new());
    for (key, value) in &scalars {
        json[key] = real(*value);
        arrays.push(Entry::floats(key, &[], std::slice::from_ref(value)));
    }
    (json["iterations"], json["converged"]) = (e.iterations.into(), trouble.is_none().into());
    arrays.push(Entry::new("iterations", DType::I64, &[], &iterations));
    arrays.push(Entry::new("converged", DType::Bool, &[], &converged));
    for (key, values) in vectors {
        json[key] = values.iter().map(|vector| Value::from_iter(vector.map(real))).collect();
        arrays.push(Entry::floats(key, &[values.len(), 3], values.as_flattened()));
    }
    for (key, values) in lists {
        json[key] = values.iter().copied().map(real).collect();
        arrays.push(Entry::floats(key, &[values.len()], values));
    }
    json["frame"] = numbered.number.into();

    let report = job.report(&summary(&job, &scores), json);
    let rows = |delimiter| atom_table(&job, vectors.map(|(_, values)| &values[..]), delimiter);
    let failure = trouble.clone().map(Failure::Unconverged);
    Ok(job.conclude(report, failure, |outputs, json| outputs.write(json, &arrays, rows)))
}

fn summary(job: &Job, scores: &Scores) -> String {
    let (e, (atom, largest, rms)) = (&scores.evaluation, scores.force_sizes());
    let [charge, x, y, z, ..] = scores.moments;
    let row = |name: &str, value: f64, unit: &str| [name.into(), format!("{value:.6}"), unit.into()];
    let mut rows = vec![
        row("energy", e.energy, "kJ/mol"),
        row("  permanent", e.permanent_energy, "kJ/mol"),
        row("  polarization", e.polarization_energy, "kJ/mol"),
        row("largest force", largest, &format!("kJ/(mol nm), on atom {}", job.atom(atom))),
        row("RMS force", rms, "kJ/(mol nm)"),
        row("charge", if charge.abs() < 5e-7 { 0.0 } else { charge }, "e"),
        row("dipole", (x * x + y * y + z * z).sqrt(), &format!("debye, ({x:.4}, {y:.4}, {z:.4})")),
    ];
    if job.file.system.polarization == Polarization::Mutual {
        let verdict = if scores.trouble.is_some() { "NOT CONVERGED: " } else { "" };
        let note =
            format!("{verdict}error {:.1e} debye, target {:e}", e.dipole_error, job.file.system.epsilon);
        rows.push(["iterations".into(), e.iterations.to_string(), note]);
    }
    let mut text = table(["result", ">value", "unit"], rows);
    if let Some((points, potential)) = job.points.as_ref().zip(scores.potential.as_ref()) {
        let row =
            |(&[x, y, z], &value): (&[f64; 3], &f64)| [x, y, z, value].map(|number| format!("{number:.6}"));
        let rows = points.iter().zip(potential).take(SHOWN_POINTS).map(row);
        text += &format!("\n{}", table([">x, nm", ">y, nm", ">z, nm", ">potential, kJ/(mol e)"], rows));
        if points.len() > SHOWN_POINTS {
            let more = counted((points.len() - SHOWN_POINTS) as u64, "more point");
            text += &format!("and {more}, in --json and in a JSON or npz file\n");
        }
    }
    text
}

/// A row for each atom, with its force, induced dipole and permanent dipole.
fn atom_table(job: &Job, vectors: [&[[f64; 3]]; 3], delimiter: Delimiter) -> String {
    let named = job.frames.file.atom_name(0).is_some();
    let axes = ["force", "induced_dipole", "permanent_dipole"]
        .map(|name| ["x", "y", "z"].map(|axis| format!("{name}_{axis}")));
    let header: Vec<String> = ["atom".into()]
        .into_iter()
        .chain(named.then(|| "name".into()))
        .chain(axes.into_iter().flatten())
        .collect();
    let row = |atom: usize| {
        let name = named.then(|| job.frames.file.atom_name(atom).map_or(Cell::Empty, Cell::Text));
        let numbers = vectors.iter().flat_map(|vectors| vectors[atom]).map(Cell::Number);
        [Cell::Whole(atom as i64)].into_iter().chain(name).chain(numbers).collect()
    };
    isofold_files::table(&header, &(0..vectors[0].len()).map(row).collect::<Vec<_>>(), delimiter)
}
