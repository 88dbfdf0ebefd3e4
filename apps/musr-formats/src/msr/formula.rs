//! An operand and a RUN block go in; a function of the parameters alone comes out, with its derivatives.

use std::f64::consts::LN_10;

use isofold_maths::Real;

use super::expression::{Binary, Node, Unary, Unbound};
use super::{Msr, Operand};
use crate::data::Header;
use crate::{Error, Result};

/// An operand of one RUN block. Its maps are resolved, and what depends on no parameter is worked out.
#[derive(Clone, Debug)]
pub struct Formula {
    root: Node,
    parameters: Vec<usize>,
}

impl Formula {
    /// A number that depends on nothing.
    pub fn constant(value: f64) -> Formula {
        Formula::new(Node::Number(value))
    }

    fn new(root: Node) -> Formula {
        let mut parameters = Vec::new();
        root.operands(false, &mut |operand, _| {
            if let Operand::Parameter(index) = operand {
                parameters.push(index);
            }
        });
        parameters.sort_unstable();
        parameters.dedup();
        Formula { root, parameters }
    }

    /// The parameters that it depends on, in rising order.
    pub fn parameters(&self) -> &[usize] {
        &self.parameters
    }

    /// Its value, given those of all parameters.
    pub fn eval(&self, values: &[f64]) -> f64 {
        self.root.eval(values, None).0
    }

    /// The same value. `slopes` gets the derivative by each of [`Formula::parameters`].
    pub fn eval_with_slopes(&self, values: &[f64], slopes: &mut [f64]) -> f64 {
        let mut value = None;
        for (&parameter, slope) in self.parameters.iter().zip(slopes) {
            let both = self.root.eval(values, Some(parameter));
            (value, *slope) = (Some(both.0), both.1);
        }
        value.unwrap_or_else(|| self.eval(values))
    }
}

impl Msr {
    /// What `operand` means in RUN block `run`, whose data have this header. `gamma_mu` is γ/2π in MHz/G.
    ///
    /// The operand must be one of the theory or of that block.
    pub fn formula(&self, run: usize, operand: Operand, header: &Header, gamma_mu: f64) -> Result<Formula> {
        let block = &self.runs[run];
        let mapped = |entry: usize| block.map[entry].map_or(Node::Number(0.0), Node::Parameter);
        let index = match operand {
            Operand::Parameter(index) => return Ok(Formula::new(Node::Parameter(index))),
            Operand::Map(entry) => return Ok(Formula::new(mapped(entry))),
            Operand::Function(index) => index,
        };
        let function = &self.functions[&index];
        let from_header = |value: Option<f64>, what: &str| {
            value.map(Node::Number).ok_or_else(|| {
                let (number, name) = (index + 1, &block.sources[0].name);
                let cause = format!("fun{number} uses {what}, which the header of {name} does not give");
                Error::at(&self.path, function.line, cause)
            })
        };
        let root = function.value.bind(&|unbound| match unbound {
            Unbound::Map(entry) => Ok(mapped(entry)),
            Unbound::GammaMu => Ok(Node::Number(gamma_mu)),
            Unbound::Field => from_header(header.field, "the field B"),
            Unbound::Energy => from_header(header.energy, "the energy En"),
            Unbound::Temperature(i) => {
                from_header(header.temperatures.get(i).copied(), &format!("the temperature T{i}"))
            }
        })?;
        Ok(Formula::new(root))
    }
}

impl Node {
    /// The tree with each unbound name replaced, and constants folded.
    fn bind(&self, resolve: &impl Fn(Unbound) -> Result<Node>) -> Result<Node> {
        Ok(match self {
            Node::Number(_) | Node::Parameter(_) => self.clone(),
            Node::Unbound(unbound) => resolve(*unbound)?,
            Node::Unary(op, x) => match x.bind(resolve)? {
                Node::Number(x) => Node::Number(op.value(x)),
                x => Node::Unary(*op, Box::new(x)),
            },
            Node::Binary(op, pair) => match [pair[0].bind(resolve)?, pair[1].bind(resolve)?] {
                [Node::Number(x), Node::Number(y)] => Node::Number(op.value(x, y)),
                pair => Node::Binary(*op, Box::new(pair)),
            },
        })
    }

    /// The value, and the derivative by one parameter. A part that does not vary adds exactly 0 to the latter,
    /// even where its own slope is infinite.
    fn eval(&self, values: &[f64], by: Option<usize>) -> (f64, f64) {
        match self {
            Node::Number(x) => (*x, 0.0),
            Node::Parameter(index) => (values[*index], if by == Some(*index) { 1.0 } else { 0.0 }),
            Node::Unbound(_) => unreachable!("a formula is bound"),
            Node::Unary(op, x) => {
                let (x, dx) = x.eval(values, by);
                let value = op.value(x);
                (value, if dx == 0.0 { 0.0 } else { dx * op.slope(x, value) })
            }
            Node::Binary(op, pair) => {
                let ((x, dx), (y, dy)) = (pair[0].eval(values, by), pair[1].eval(values, by));
                let value = op.value(x, y);
                let left = if dx == 0.0 { 0.0 } else { dx * op.slope_by_left(x, y, value) };
                let right = if dy == 0.0 { 0.0 } else { dy * op.slope_by_right(x, y, value) };
                (value, left + right)
            }
        }
    }
}

impl Unary {
    fn value(self, x: f64) -> f64 {
        match self {
            Unary::Negate => -x,
            Unary::Cos => Real::cos(x),
            Unary::Sin => Real::sin(x),
            Unary::Tan => Real::tan(x),
            Unary::Cosh => Real::cosh(x),
            Unary::Sinh => Real::sinh(x),
            Unary::Tanh => Real::tanh(x),
            Unary::Acos => Real::acos(x),
            Unary::Asin => Real::asin(x),
            Unary::Atan => Real::atan(x),
            Unary::Acosh => Real::acosh(x),
            Unary::Asinh => Real::asinh(x),
            Unary::Atanh => Real::atanh(x),
            Unary::Exp => Real::exp(x),
            Unary::Log => Real::log10(x.abs()),
            Unary::Ln => Real::log(x.abs()),
            Unary::Sqrt => x.abs().sqrt(),
        }
    }

    fn slope(self, x: f64, value: f64) -> f64 {
        match self {
            Unary::Negate => -1.0,
            Unary::Cos => -Real::sin(x),
            Unary::Sin => Real::cos(x),
            Unary::Tan => 1.0 + value * value,
            Unary::Cosh => Real::sinh(x),
            Unary::Sinh => Real::cosh(x),
            Unary::Tanh => Real::powi(1.0 / Real::cosh(x), 2),
            Unary::Acos => -1.0 / ((1.0 - x) * (1.0 + x)).sqrt(),
            Unary::Asin => 1.0 / ((1.0 - x) * (1.0 + x)).sqrt(),
            Unary::Atan => 1.0 / (1.0 + x * x),
            Unary::Acosh => 1.0 / ((x - 1.0) * (x + 1.0)).sqrt(),
            Unary::Asinh => 1.0 / Real::hypot(x, 1.0),
            Unary::Atanh => 1.0 / ((1.0 - x) * (1.0 + x)),
            Unary::Exp => value,
            Unary::Log => 1.0 / (x * LN_10),
            Unary::Ln => 1.0 / x,
            // The root of |x| is even, so at its cusp the mean of the two sides is 0.
            Unary::Sqrt if x == 0.0 => 0.0,
            Unary::Sqrt => 0.5 * value / x,
        }
    }
}

impl Binary {
    fn value(self, x: f64, y: f64) -> f64 {
        match self {
            Binary::Add => x + y,
            Binary::Subtract => x - y,
            Binary::Multiply => x * y,
            Binary::Divide => x / y,
            Binary::Power => Real::pow(if y.fract() == 0.0 { x } else { x.abs() }, y),
        }
    }

    fn slope_by_left(self, x: f64, y: f64, value: f64) -> f64 {
        match self {
            Binary::Add | Binary::Subtract => 1.0,
            Binary::Multiply => y,
            Binary::Divide => 1.0 / y,
            Binary::Power if x == 0.0 => f64::from(y == 1.0),
            Binary::Power => y * value / x,
        }
    }

    fn slope_by_right(self, x: f64, y: f64, value: f64) -> f64 {
        match self {
            Binary::Add => 1.0,
            Binary::Subtract => -1.0,
            Binary::Multiply => x,
            Binary::Divide => -value / y,
            Binary::Power if x == 0.0 => 0.0,
            Binary::Power => value * Real::log(x.abs()),
        }
    }
}
