//! Frames go in, one at a time; a row for each comes out. Whatever ends the run, the rows so far are written.

use super::job::{Job, Scores, Setback};
use super::outputs::{Entry, Outputs};
use super::picking::Numbered;
use crate::failure::{Failure, Result, refuse};
use crate::interrupt;
use crate::report::{Report, counted, table};
use crate::values::real;
use isofold::DType;
use isofold_files::{Cell, Spool};
use serde_json::{Value, json};

const SCALARS: [&str; 6] =
    ["energy", "permanent_energy", "polarization_energy", "largest_force", "rms_force", "dipole_error"];

/// The results of a frame that are kept in memory. After a clash they are NaN.
struct Row {
    frame: u64,
    scalars: [f64; 6],
    moments: [f64; 13],
    iterations: usize,
    /// The clash, or why the dipoles did not converge.
    trouble: Option<String>,
}

impl Row {
    fn new(frame: u64, scores: &Scores) -> Row {
        let (e, (_, largest, rms)) = (&scores.evaluation, scores.force_sizes());
        let scalars = [e.energy, e.permanent_energy, e.polarization_energy, largest, rms, e.dipole_error];
        Row {
            frame,
            scalars,
            moments: scores.moments,
            iterations: e.iterations,
            trouble: scores.trouble.clone(),
        }
    }

    fn clashes(&self) -> bool {
        self.scalars[0].is_nan()
    }

    fn status(&self) -> &'static str {
        match self.trouble {
            None => "ok",
            Some(_) if self.clashes() => "clash",
            Some(_) => "not converged",
        }
    }

    fn text(&self) -> [String; 8] {
        let shown = |value: String| if self.clashes() { String::new() } else { value };
        let [energy, permanent, polarization, largest, rms, _] =
            self.scalars.map(|value| shown(format!("{value:.4}")));
        let steps = shown(self.iterations.to_string());
        [self.frame.to_string(), energy, permanent, polarization, largest, rms, steps, self.status().into()]
    }

    fn json(&self) -> Value {
        let mut json = json!({"frame": self.frame});
        SCALARS.iter().zip(self.scalars).for_each(|(key, value)| json[key] = real(value));
        (json["iterations"], json["converged"]) = (self.iterations.into(), self.trouble.is_none().into());
        json["system_moments"] = Value::from_iter(self.moments.map(real));
        if let Some(trouble) = &self.trouble {
            json["error"] = trouble.as_str().into();
        }
        json
    }

    fn cells(&self) -> Vec<Cell> {
        let number = |&value: &f64| if value.is_nan() { Cell::Empty } else { Cell::Number(value) };
        let numbers = self.scalars.iter().chain(&self.moments[1..4]).map(number);
        let last = [Cell::Whole(self.iterations as i64), Cell::Text(self.status().into())];
        [Cell::Whole(self.frame as i64)].into_iter().chain(numbers).chain(last).collect()
    }
}

/// An array with a large part for each frame, which waits on disk for the npz file.
struct Pile {
    key: &'static str,
    shape: Vec<usize>,
    spool: Spool,
}

fn add_frame(job: &mut Job, numbered: &Numbered, rows: &mut Vec<Row>, piles: &mut [Pile]) -> Result<()> {
    match job.score(numbered) {
        Ok(scores) => {
            if rows.is_empty() {
                job.check_distances(numbered);
            }
            let Scores { evaluation: e, potential, .. } = &scores;
            let parts = [
                e.forces.as_flattened(),
                e.induced_dipoles.as_flattened(),
                potential.as_deref().unwrap_or(&[]),
            ];
            piles
                .iter_mut()
                .zip(parts)
                .try_for_each(|(pile, part)| pile.spool.push(bytemuck::cast_slice(part)))?;
            rows.push(Row::new(numbered.number, &scores));
        }
        Err(Setback::Clash(cause)) => {
            for pile in piles {
                pile.spool.push(bytemuck::cast_slice(&vec![f64::NAN; pile.shape.iter().product()]))?;
            }
            let (frame, trouble) = (numbered.number, Some(cause));
            rows.push(Row { frame, scalars: [f64::NAN; 6], moments: [f64::NAN; 13], iterations: 0, trouble });
        }
        Err(Setback::Other(failure)) => return Err(failure),
    }
    Ok(())
}

pub fn run(mut job: Job, first: Numbered) -> Result<Report> {
    if job.points.is_some() && !job.outputs.has_npz() {
        refuse!(
            "a trajectory's potentials go to an npz file; add --out FILE.npz, or pick one frame with --frames N"
        );
    }
    let each_atom = ["forces", "induced_dipoles"].map(|key| (key, vec![job.file.system.atoms.len(), 3]));
    let arrays =
        each_atom.into_iter().chain(job.points.as_ref().map(|points| ("potential", vec![points.len()])));
    let pile = |(key, shape)| job.outputs.has_npz().then(|| Pile { key, shape, spool: Spool::default() });
    let (mut rows, mut piles) = (Vec::new(), arrays.filter_map(pile).collect::<Vec<_>>());

    job.monitor.begin("rescoring", job.frames.estimate());
    add_frame(&mut job, &first, &mut rows, &mut piles)?;
    interrupt::catch();
    let mut go_on = || {
        while let Some(numbered) = job.frames.next()?.filter(|_| job.scorer.agrees()) {
            if let Some(signal) = interrupt::caught() {
                return Err(Failure::Interrupted(signal, format!("before frame {}", numbered.number)));
            }
            job.monitor.reach(rows.len() as u64, || format!("frame {}", numbered.number));
            add_frame(&mut job, &numbered, &mut rows, &mut piles)?;
        }
        Ok(())
    };
    let (stop, kept) = (go_on().err(), counted(rows.len() as u64, "earlier frame"));
    let stop = stop.map(|failure| failure.reworded(|cause| format!("{cause}; the results cover {kept}")));

    let headings = [
        ">frame",
        ">energy",
        ">permanent",
        ">polarization",
        ">largest force",
        ">RMS force",
        ">iterations",
        "status",
    ];
    let text = table(headings, rows.iter().map(Row::text))
        + "\nEnergies are in kJ/mol, and forces in kJ/(mol nm).\n";
    let json = json!({
        "frames": Value::from_iter(rows.iter().map(Row::json)),
        "iterations": rows.iter().map(|row| row.iterations).sum::<usize>(),
        "converged": rows.iter().all(|row| row.trouble.is_none()),
        "complete": stop.is_none() && job.scorer.agrees(),
    });
    let failure =
        stop.or(verdict(&rows, true).map(Failure::Input)).or(verdict(&rows, false).map(Failure::Unconverged));
    Ok(job.conclude(job.report(&text, json), failure, |outputs, json| write(outputs, json, &rows, piles)))
}

/// The first clash, or the first solve that did not converge, and how many more there are.
fn verdict(rows: &[Row], clashes: bool) -> Option<String> {
    let mut troubles =
        rows.iter().filter(|row| row.clashes() == clashes).filter_map(|row| row.trouble.as_ref());
    Some(match (troubles.next()?, troubles.count()) {
        (first, 0) => first.clone(),
        (first, more) => format!("{first}; likewise in {}", counted(more as u64, "more frame")),
    })
}

fn write(outputs: &Outputs, json: &Value, rows: &[Row], piles: Vec<Pile>) -> Result<()> {
    let count = [rows.len()];
    let integers =
        |of: fn(&Row) -> i64| rows.iter().flat_map(|row| of(row).to_le_bytes()).collect::<Vec<u8>>();
    let (frames, iterations) = (integers(|row| row.frame as i64), integers(|row| row.iterations as i64));
    let converged: Vec<u8> = rows.iter().map(|row| u8::from(row.trouble.is_none())).collect();
    let scalars: [Vec<f64>; 6] = std::array::from_fn(|at| rows.iter().map(|row| row.scalars[at]).collect());
    let moments: Vec<f64> = rows.iter().flat_map(|row| row.moments).collect();
    let finish = |Pile { key, shape, spool }| Ok((key, [&count[..], &shape].concat(), spool.finish()?));
    let piles: Vec<_> = piles.into_iter().map(finish).collect::<Result<_>>()?;

    let mut arrays = vec![Entry::new("frame", DType::I64, &count, &frames)];
    arrays.extend(SCALARS.iter().zip(&scalars).map(|(key, values)| Entry::floats(key, &count, values)));
    arrays.push(Entry::new("iterations", DType::I64, &count, &iterations));
    arrays.push(Entry::new("converged", DType::Bool, &count, &converged));
    arrays.push(Entry::floats("system_moments", &[rows.len(), 13], &moments));
    for (key, shape, block) in &piles {
        // A failure may have left a part of one more frame.
        arrays.push(Entry::new(key, DType::F64, shape, &block[..8 * shape.iter().product::<usize>()]));
    }
    let header =
        [&["frame"][..], &SCALARS, &["dipole_x", "dipole_y", "dipole_z", "iterations", "status"]].concat();
    let header: Vec<String> = header.into_iter().map(String::from).collect();
    outputs.write(json, &arrays, |delimiter| {
        isofold_files::table(&header, &rows.iter().map(Row::cells).collect::<Vec<_>>(), delimiter)
    })
}
