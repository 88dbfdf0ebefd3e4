//! A pass and a plan's ends go in; the C text that loads and stores its elements comes out.

use crate::Float;
use crate::passes::{Form, Passes, Side, Step};
use crate::stage::{Ends, Fused};
use isofold::Arith;
use isofold_fft_gpu::{Hooks, Traced, traced};
use isofold_fft_order::{Complex, tangle};

const FORMS: [&str; 5] = ["AS_COMPLEX", "AS_PAIRS", "AS_REAL", "AS_MIRRORED", "AS_TANGLED"];

/// The hooks of one pass.
///
/// Their arguments are the two buffers, the first float in each, every table of `passes`, and then the tables of the
/// [stages](Ends::of_pass) of this pass.
pub(super) fn of<T: Float>(passes: &Passes<T>, number: usize, ends: &Ends<T>) -> Hooks {
    let (pass, [first, last]) = (&passes.list[number], ends.of_pass(passes, number));
    let mut parameters = ["GLOBAL const real* from", "GLOBAL real* to", "u64 from_start", "u64 to_start"]
        .map(String::from)
        .to_vec();
    parameters.extend((0..passes.tables.len()).map(|at| format!("GLOBAL const cx* table_{at}")));
    let mut text = format!("#define INNER {}u\n", pass.inner);
    text.extend(FORMS.iter().enumerate().map(|(number, form)| format!("#define {form} {number}\n")));
    text += &(side("FROM", "load", &pass.load) + &side("TO", "store", &pass.store));
    if let Form::Tangled(table) = pass.load.form {
        text += &(format!("#define TANGLING table_{table}\n") + &traced::<T>("tangled", 3, &Tangle));
    }
    for Fused { name, tables, text: function, .. } in [first, last].into_iter().flatten() {
        let kind = |complex| if complex { "cx" } else { "real" };
        parameters
            .extend((0..tables.len()).map(|at| format!("GLOBAL const {}* {name}_{at}", kind(tables[at].1))));
        text += function;
    }
    let mut stored = "z".to_string();
    if number + 1 == passes.list.len() {
        text += &traced::<T>("scaled_result", 1, &Scale(ends.scale.into()));
        stored = "canonical(scaled_result(z))".into();
    }
    if let Some(stage) = last {
        stored = format!("canonical({})", call(stage, &stored));
    }
    let loaded = first.map_or("z".into(), |stage| call(stage, "z"));
    for (name, value) in [("after_load", loaded), ("before_store", stored)] {
        text += &format!("INLINE cx {name}(const Args* a, u64 at, cx z) {{ return {value}; }}\n");
    }
    text += include_str!("sides.h");
    Hooks { parameters, text, real: pass.untangles, interleaved: pass.inner > 1, ..Hooks::default() }
}

/// A side's constants, and the function of its steps.
fn side(prefix: &str, verb: &str, Side { form, length, count, steps, .. }: &Side) -> String {
    let form = FORMS[match form {
        Form::Complex => 0,
        Form::Pairs => 1,
        Form::Real => 2,
        Form::Mirrored => 3,
        Form::Tangled(_) => 4,
    }];
    let statement = |step: &Step| match step {
        Step::Swap => "  z = swapped(z);\n".into(),
        Step::Times(table) => format!("  z = times(z, a->table_{table}[index]);\n"),
        Step::RealEnds(n) => format!("  if (index == 0 || 2 * index == {n}) z.y = 0;\n"),
    };
    let statements: String = steps.iter().map(statement).collect();
    format!(
        "#define {prefix}_FORM {form}\n#define {prefix}_LENGTH {length}\n#define {prefix}_COUNT {count}\n\
         INLINE cx {verb}_steps(const Args* a, int index, cx z) {{\n{statements}  return z;\n}}\n"
    )
}

/// A stage of `value`, which is element `at` of the batch.
fn call<T>(Fused { name, grid, tables, .. }: &Fused<T>, value: &str) -> String {
    let entry = |(number, &(_, complex))| {
        let entry = format!("a->{name}_{number}[at % {}UL]", grid.size());
        if complex { format!(", {entry}") } else { format!(", cx_of({entry}, 0)") }
    };
    format!("{name}({value}{})", tables.iter().enumerate().map(entry).collect::<String>())
}

struct Tangle;

impl Traced for Tangle {
    fn eval<T: Arith>(&self, arguments: &[Complex<T>]) -> Complex<T> {
        tangle(arguments[0], arguments[1], arguments[2])
    }
}

struct Scale(f64);

impl Traced for Scale {
    fn eval<T: Arith>(&self, arguments: &[Complex<T>]) -> Complex<T> {
        arguments[0].scaled(arguments[0].re.lit(self.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::problem::{Kind, Problem};
    use isofold_fft_gpu::{Limits, Plan};

    #[test]
    #[ignore = "needs NVRTC"]
    fn nvrtc_builds_every_form() {
        for (kind, n) in [(Kind::Rfft, 8), (Kind::Irfft, 8), (Kind::Rfft, 9), (Kind::Irfft, 11)] {
            let passes = Passes::<f32>::new(&Problem::new(kind, &[n]).unwrap(), &|_, x| x.to_vec());
            for (number, pass) in passes.list.iter().enumerate() {
                let hooks = of(&passes, number, &Ends { first: None, scale: 0.3, last: None });
                let plan = Plan::new::<f32>(&pass.shape, &hooks, Limits::USUAL);
                let ptx = isofold_drivers::compile_cuda(&plan.sources()[0], 90).unwrap().ptx;
                assert!(
                    [".ftz", "add.f32", "mul.f32"].iter().all(|word| !ptx.contains(word)),
                    "{kind} of {n}"
                );
            }
        }
    }
}
