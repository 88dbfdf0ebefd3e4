//! `--init`: code and the sources go in; the values of the names that it assigns come out.

use crate::failure::{Failure, Result, refuse};
use crate::sources::Value;
use crate::words;
use isofold::{Arg, Array, DType, Delivery, Device, Kernel};

/// What follows a name to ask which type it makes of a float32.
const PROBE: &str = " * float32(1)).dtype";

/// The code, before it is known which of its names the step needs.
pub struct Draft {
    code: String,
    pub assigned: Vec<String>,
}

pub struct Init {
    /// Gives two results for each target: its value, and a scalar of the type that it makes of a float32.
    kernel: Kernel,
    /// The numbers of the step's arguments that it gives.
    pub targets: Vec<usize>,
}

fn blame(error: isofold::Error) -> Failure {
    // The place of an error is of no use if it lies in the line that is added to the user's code.
    let placed =
        |cause: String| cause.lines().take_while(|line| !line.contains(PROBE)).collect::<Vec<_>>().join("\n");
    Failure::from(error).reworded(placed).about("--init")
}

impl Draft {
    pub fn new(argument: &str, sources: &[&str]) -> Result<Draft> {
        let code = words::code(argument)?;
        Kernel::parse(&code, sources).map_err(blame)?;
        let assigned = words::assigned(&code);
        if assigned.is_empty() {
            refuse!("--init assigns nothing; give its value a name, as in --init 'f = ...'");
        }
        Ok(Draft { code, assigned })
    }

    /// Code that computes only what is `wanted` of the step's arguments, which have these `names`.
    pub fn finish(
        self,
        sources: &[&str],
        names: &[&str],
        wanted: impl Fn(usize) -> bool,
    ) -> Result<Option<Init>> {
        let gives = |&number: &usize| wanted(number) && self.assigned.iter().any(|own| own == names[number]);
        let targets: Vec<usize> = (0..names.len()).filter(gives).collect();
        if targets.is_empty() {
            return Ok(None);
        }
        let result = |&number: &usize| format!("{0}, ones((), ({0}{PROBE})", names[number]);
        let results: Vec<String> = targets.iter().map(result).collect();
        let kernel = Kernel::parse(&format!("{}\n{}", self.code, results.join(", ")), sources);
        Ok(Some(Init { kernel: kernel.map_err(blame)?, targets }))
    }
}

impl Init {
    /// Whether it reads the source with this number.
    pub fn uses(&self, source: usize) -> bool {
        self.kernel.uses(source)
    }

    /// A value for each target. What follows from plain numbers stays one, and so takes the type of the grid.
    /// Under `--mpi`, each rank gets a part of each array.
    pub fn run(&self, device: &Device, sources: &[Value]) -> Result<Vec<Value>> {
        let arguments: Vec<Arg> = sources.iter().map(Value::arg).collect::<Result<_>>()?;
        let results: Vec<Array> =
            self.kernel.run(&device.delivering(Delivery::Rows(None)), arguments).map_err(blame)?;
        if results.len() != 2 * self.targets.len() {
            refuse!("--init assigns a tuple to a name that the step uses; make it an array, with array(...)");
        }
        let value = |pair: &[Array]| Value::computed(pair[0].clone(), pair[1].dtype() == DType::F32);
        results.chunks(2).map(value).collect()
    }
}
