//! musrfit's `.msr` file. Its bytes go in; a checked [`Msr`] comes out, and an [`Edit`] writes it again.
//!
//! What would change a fit and cannot be understood is an error that names its line. What has no effect on
//! the fit is a note.

mod blocks;
mod commands;
mod edit;
mod expression;
mod formula;
mod fourier;
mod function;
mod keywords;
mod line;
mod parameters;
mod runs;
mod statistic;
pub(crate) mod text;
mod theory;
mod types;
mod usage;
mod viewer;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

pub use edit::{Edit, Found};
pub use formula::Formula;
pub use fourier::{Fourier, Shown};
pub use function::Function;
pub use statistic::{Score, Statistic, Summary, timestamp};
pub use types::{
    BackEnd, Command, Factor, FitRange, FitType, Given, Operand, Parameter, Phase, Plot, RunBlock, Settings,
    Source, Unit,
};

use crate::{Error, Result};
use blocks::Blocks;
use expression::Node;
use line::Notes;
use text::Encoding;

const MAX_BYTES: usize = 16 << 20;

/// The id of a group, which is the first section of every MUD file.
const MUD_GROUP: [u8; 4] = 0x0101_0003_u32.to_le_bytes();

/// The lines of FUNCTIONS, by their number from 0.
type Functions = BTreeMap<usize, Given<Node>>;

/// A `.msr` file, in which every reference to a parameter, a map entry or a function is valid.
#[derive(Clone, Debug)]
pub struct Msr {
    /// The file, for messages.
    pub path: PathBuf,
    /// The first line.
    pub title: String,
    /// FITPARAMETER.
    pub parameters: Vec<Parameter>,
    /// THEORY: a sum of products. Neither is empty.
    pub theory: Vec<Vec<Factor>>,
    /// The RUN blocks: at least one.
    pub runs: Vec<RunBlock>,
    /// What COMMANDS does, in order.
    pub commands: Vec<Given<Command>>,
    /// What COMMANDS sets.
    pub settings: Settings,
    /// The PLOT blocks.
    pub plots: Vec<Plot>,
    /// FOURIER.
    pub fourier: Option<Fourier>,
    /// What was ignored or assumed, in the order of the lines. The user should see these.
    pub notes: Vec<Error>,
    functions: Functions,
    usage: Vec<usage::Use>,
    text: String,
    encoding: Encoding,
    /// For each RUN block.
    places: Vec<keywords::Places>,
    /// The STATISTIC line, and then the lines of results below it.
    statistic: Vec<usize>,
}

impl Msr {
    /// Reads and checks a file.
    pub fn read(path: &Path) -> Result<Msr> {
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| Error::new(path, format!("cannot be read: {error}")))?;
        Msr::parse(&bytes, path)
    }

    /// Checks a file's contents. `path` is only for messages.
    pub fn parse(bytes: &[u8], path: &Path) -> Result<Msr> {
        let refuse = |cause: &str| Error::new(path, cause);
        if bytes.get(4..8) == Some(&MUD_GROUP) {
            return Err(refuse(
                "this is a MUD data file, not a description of a fit; name it in the RUN line of one",
            ));
        }
        if bytes.len() > MAX_BYTES {
            return Err(refuse(&format!("a .msr file may have at most {} MiB", MAX_BYTES >> 20)));
        }
        let (text, encoding) =
            text::decode(bytes).ok_or_else(|| refuse("this is not text, so it is not a .msr file"))?;

        let mut notes = Notes::default();
        let blocks = Blocks::split(&text, path, &mut notes)?;
        let parameters = parameters::parse(&blocks.parameters, &mut notes)?;
        let functions = expression::parse(&blocks.functions, parameters.len())?;
        let scope = line::Scope { parameters: parameters.len(), functions: &functions };
        let (runs, places) = runs::parse(&blocks.global, &blocks.runs, scope, &mut notes)?;
        let theory = theory::parse(&blocks.theory, scope)?;
        let usage = usage::trace(path, scope, &theory, &runs, &places)?;
        let (commands, settings) = commands::parse(&blocks.commands, &parameters, &runs, &mut notes)?;
        if blocks.commands.is_empty() {
            notes.add(refuse("there is no COMMANDS block, so nothing is fitted"));
        }
        Ok(Msr {
            path: path.into(),
            title: blocks.title.into(),
            plots: blocks.plots.iter().map(|lines| viewer::plot(lines, &runs, scope, &mut notes)).collect(),
            fourier: fourier::read(&blocks.fourier, scope, &mut notes),
            statistic: statistic::lines(&blocks.statistic, &mut notes),
            notes: notes.finish(),
            parameters,
            theory,
            runs,
            commands,
            settings,
            functions,
            usage,
            text,
            encoding,
            places,
        })
    }

    /// The file as it was read.
    pub fn bytes(&self) -> Vec<u8> {
        self.encoding.encode(&self.text)
    }
}
