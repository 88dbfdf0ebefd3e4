//! `isofold example`: a name and a folder go in; generated inputs, and the commands that use them, come out.
//!
//! Each file is the result of an expression, so it has the same bytes on every machine.

use crate::common::{Choice, Common};
use crate::failure::{Failure, Result, refuse};
use crate::outputs::Room;
use crate::report::{Report, table};
use crate::words::quoted;
use isofold::Kernel;
use serde_json::{Value, json};
use std::path::PathBuf;

struct Example {
    name: &'static str,
    about: &'static str,
    file: &'static str,
    /// The expression whose results the file holds.
    recipe: &'static str,
    /// What follows `isofold`, with `{}` for the file.
    commands: &'static [&'static [&'static str]],
}

const EXAMPLES: [Example; 3] = [
    Example {
        name: "eval",
        about: "200 measurements of a damped oscillation, with a model and error bars",
        file: "measurements.csv",
        recipe: "
            t = arange(200) / 20
            model = 2 + 5 * exp(-t / 4) * cos(3 * t)
            sigma = 0.1 + 0.02 * t
            noise = sqrt(-2 * log(1 - random(200, seed=1))) * cos(2 * pi * random(200, seed=2))
            t, y, model, sigma = t, round(model + sigma * noise, 3), round(model, 3), round(sigma, 3)",
        commands: &[
            &["eval", "sum(((y - model) / sigma)**2)", "{}"],
            &["eval", "pull = (y - model) / sigma; mean(pull), std(pull), take(t, argmax(abs(pull)))", "{}"],
        ],
    },
    Example {
        name: "cancellation",
        about: "a million values that nearly cancel, whose exact sum is 1000",
        file: "cancellation.npy",
        recipe: "
            i = arange(1001000)
            large = take(random(500000, seed=3) * 1e18, i % 500000)
            where(i < 500000, large, where(i < 1000000, -large, 1))",
        commands: &[
            &["eval", "sum(x), fsum(x)", "x={}"],
            &["eval", "sum(x), fsum(x)", "x={}", "--device", "all"],
        ],
    },
    Example {
        name: "frames",
        about: "64 noisy 16-bit camera frames of one faint spot, and a dark frame",
        file: "frames.npz",
        recipe: "
            row = reshape(arange(96), 96, 1); column = arange(128)
            bias = 500 + 40 * random((96, 128), seed=4)
            spot = 30 * exp(-((row - 40)**2 + (column - 90)**2) / 4)
            frames, dark = uint16(rint(bias + spot + 60 * (random((64, 96, 128), seed=5) - 0.5))), float32(bias)",
        commands: &[
            &["eval", "at = argmax(mean(frames, axis=0) - dark); row, column = at // 128, at % 128", "{}"],
            &["eval", "mean(frames, axis=0) - dark", "{}", "--explain"],
        ],
    },
];

#[derive(clap::Args)]
pub struct Args {
    /// The example; with none, they are listed
    name: Option<String>,
    /// The folder to write in, which is made if need be
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Replace a file that already exists
    #[arg(long)]
    force: bool,
}

pub fn run(args: &Args, common: &Common) -> Result<Report> {
    let device = match common.choice()? {
        Choice::One(device) => device,
        Choice::All => common.open("cpu")?,
    };
    let Some(name) = &args.name else { return Ok(list()) };
    let Some(example) = EXAMPLES.iter().find(|example| example.name == name) else {
        refuse!("no example is named {name:?}; they are {}", EXAMPLES.map(|example| example.name).join(", "));
    };
    let path = args.dir.join(example.file);
    if path.symlink_metadata().is_ok() && !args.force {
        refuse!("{} already exists; name another folder, or replace it with --force", path.display());
    }
    std::fs::create_dir_all(&args.dir)
        .map_err(|error| Failure::Input(format!("cannot make the folder {}: {error}", args.dir.display())))?;

    let kernel = Kernel::parse(example.recipe, &[])?;
    let job = kernel.prepare(&device, ())?;
    let mut room =
        Room::new(vec![(path.clone(), (0..job.results().len()).collect())], job.labels(), job.results())?;
    job.run_into(&mut room.buffers())?;
    room.commit()?;

    let file = path.display().to_string();
    let spelled = |words: &&[&str]| {
        let words = words.iter().map(|word| quoted(&word.replace("{}", &file)).into_owned());
        format!("isofold {}", words.collect::<Vec<_>>().join(" "))
    };
    let commands: Vec<String> = example.commands.iter().map(spelled).collect();
    let text = format!("Wrote {file}: {}. Try:\n\n  {}", example.about, commands.join("\n  "));
    Ok(Report::new(text, json!({"name": name, "files": [file], "commands": commands})))
}

fn list() -> Report {
    let rows = EXAMPLES.map(|example| [example.name, example.about].map(String::from));
    let text = table(["example", "inputs"], rows) + "\nWrite one with `isofold example NAME [DIR]`.";
    let examples = EXAMPLES.map(|example| json!({"name": example.name, "about": example.about}));
    Report::new(text, json!({"examples": Value::from_iter(examples)}))
}
