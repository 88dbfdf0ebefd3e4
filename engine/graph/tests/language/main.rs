//! The meaning of the expression language, on the reference interpreter.

mod derivatives;
mod errors;
mod meaning;
mod passes;
mod steps;

use isofold_graph::plan::reference;
use isofold_graph::{Argument, Error, Planned, Program};
use isofold_types::{Element, Layout, Scalar, Shape};

type Binding = (&'static str, Argument, Vec<u8>);

fn array<T: Element>(name: &'static str, shape: &[usize], values: &[T]) -> Binding {
    (name, Argument::Array(Layout::dense(T::DTYPE, shape)), bytemuck::cast_slice(values).to_vec())
}

fn bindings() -> Vec<Binding> {
    vec![
        array("x", &[4], &[1.5f32, -2.0, 0.25, 4.0]),
        array("y", &[4], &[1.0, f64::NAN, 3.0, -1.0]),
        array("i", &[3], &[2i32, -1, 0]),
        array("u", &[3], &[200u8, 100, 7]),
        array("m", &[2, 3], &[1i64, 2, 3, 4, 5, 6]),
        ("k", Argument::Number(Scalar::new(2i64)), vec![]),
        ("t", Argument::Number(Scalar::new(0.5)), vec![]),
    ]
}

fn program(text: &str) -> Result<(Program, Vec<Argument>), Error> {
    let (names, arguments): (Vec<_>, Vec<_>) =
        bindings().into_iter().map(|(name, argument, _)| (name, argument)).unzip();
    Ok((Program::parse_with(text, &names)?, arguments))
}

/// The elements of each output, the fault flag included.
fn execute(planned: &Planned, arguments: &[Argument]) -> Vec<Vec<Scalar>> {
    let bindings = bindings();
    let inputs: Vec<&[u8]> = bindings.iter().map(|binding| binding.2.as_slice()).collect();
    let flag = planned.checked.then(|| Layout::dense(bool::DTYPE, &[]));
    let layouts: Vec<&Layout> = planned.results.iter().chain(&flag).collect();
    let mut outputs: Vec<Vec<u8>> =
        layouts.iter().map(|layout| vec![0; layout.size() * layout.dtype.size()]).collect();
    let mut slices: Vec<&mut [u8]> = outputs.iter_mut().map(Vec::as_mut_slice).collect();
    reference::run(&planned.plan, &planned.parameters(arguments).unwrap(), &inputs, &mut slices);
    let read = |(layout, bytes): (&&Layout, &Vec<u8>)| {
        bytes.chunks(layout.dtype.size()).map(|bytes| Scalar::read(layout.dtype, bytes)).collect()
    };
    layouts.iter().zip(&outputs).map(read).collect()
}

/// Each result as `dtype shape values`, the shape left out for a scalar.
fn evaluate(text: &str) -> Result<String, Error> {
    let (program, arguments) = program(text)?;
    let runner = |planned: &Planned| Ok::<_, Error>(execute(planned, &arguments).concat());
    let planned = program.plan_with(&arguments, &runner)?;
    let outputs = execute(&planned, &arguments);
    if planned.checked && outputs.last().unwrap()[0] == Scalar::new(true) {
        return Err(program.diagnose(&arguments, &runner));
    }
    let show = |(layout, values): (&Layout, &Vec<Scalar>)| {
        let shape = (!layout.shape.is_empty()).then(|| Shape(&layout.shape).to_string());
        let words =
            [layout.dtype.to_string()].into_iter().chain(shape).chain(values.iter().map(Scalar::to_string));
        words.collect::<Vec<_>>().join(" ")
    };
    Ok(planned.results.iter().zip(&outputs).map(show).collect::<Vec<_>>().join("; "))
}
