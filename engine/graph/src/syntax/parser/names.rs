//! What a name stands for, and what to say if it stands for nothing.

use super::Parser;
use crate::error::{Error, Outcome, suggestion};
use crate::library;
use crate::syntax::{Literal, Syntax};
use isofold_types::{DType, Scalar};

const MODULES: [&str; 5] = ["np", "numpy", "linalg", "math", "isofold"];

pub(super) fn constant(name: &str) -> Option<Literal> {
    let number = |value: f64| Literal::Number(Scalar::new(value));
    Some(match name {
        "None" | "newaxis" => Literal::None,
        "True" | "False" => Literal::Number(Scalar::new(name == "True")),
        "pi" => number(std::f64::consts::PI),
        "e" => number(std::f64::consts::E),
        "inf" => number(f64::INFINITY),
        "nan" => number(f64::NAN),
        _ => Literal::DType(library::dtype_named(name)?),
    })
}

impl Parser<'_> {
    /// A call, a variable, an argument or a constant.
    pub(super) fn named(&mut self) -> Outcome<usize> {
        let (mut span, mut name) = (self.here(), self.name()?);
        let mut qualified = false;
        while MODULES.contains(&name)
            && !self.scope.contains_key(name)
            && !self.arguments.contains_key(name)
            && self.takes(".")
        {
            (span, name, qualified) = (self.here(), self.name()?, true);
        }
        if name == "old" && self.sees("(") {
            return self.old(span);
        } else if self.sees("(") && self.scope.contains_key(name) && library::find(name).is_err() {
            let message =
                format!("`{name}` is no function; a lambda can only be given to `reduce` or `loop`");
            return Err(Error::new(message).at(span));
        } else if self.sees("(") {
            return self.arguments(name, Vec::new(), span);
        }
        if let Some(&node) = self.scope.get(name).filter(|_| !qualified) {
            return Ok(node);
        }
        let number = match (self.arguments.get(name).filter(|_| !qualified), constant(name)) {
            (Some(&number), _) => number,
            (None, Some(literal)) => return Ok(self.literal(literal, span)),
            (None, None) if self.open && !qualified => {
                self.arguments.insert(name, self.program.names.len());
                self.program.names.push(name.into());
                self.program.names.len() - 1
            }
            (None, None) => return Err(self.unknown(name).at(span)),
        };
        Ok(self.program.push(Syntax::Argument(number), span))
    }

    fn unknown(&self, name: &str) -> Error {
        const SHOWN: usize = 12;
        let names = &self.program.names;
        let own = names.iter().map(String::as_str).chain(self.scope.keys().copied());
        let builtin = ["True", "False", "None"].into_iter().chain(DType::ALL.map(DType::name));
        let hint = match suggestion(name, own.chain(builtin)) {
            hint if !hint.is_empty() => hint,
            _ if library::find(name).is_ok() => format!("; to call the function, write {name}(...)"),
            _ if names.is_empty() => "; nothing is bound to any name".into(),
            _ if names.len() <= SHOWN => format!("; the names are {}", names.join(", ")),
            _ => format!("; the names are {} and {} more", names[..SHOWN].join(", "), names.len() - SHOWN),
        };
        Error::new(format!("unknown name `{name}`{hint}"))
    }
}
