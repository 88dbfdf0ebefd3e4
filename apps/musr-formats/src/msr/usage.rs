//! The theory and the RUN blocks go in; how each parameter is used comes out, once every map is checked.

use std::collections::BTreeMap;
use std::path::Path;

use super::keywords::Places;
use super::line::Scope;
use super::{Factor, Function, Msr, Operand, RunBlock};
use crate::{Error, Result};

/// How the model depends on a parameter. Of several uses, the greatest holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Use {
    Never,
    /// Only as a term of phases, so that adding 360 changes nothing.
    Phase,
    Otherwise,
}

/// What some operands come down to.
#[derive(Default)]
struct Needs {
    parameters: BTreeMap<usize, Use>,
    /// For each map entry, also whether it may be 0, as it may inside a function.
    entries: BTreeMap<usize, (Use, bool)>,
}

impl Needs {
    fn add(&mut self, operand: Operand, how: Use, in_function: bool, scope: Scope) {
        match operand {
            Operand::Parameter(index) => {
                let known = self.parameters.entry(index).or_insert(how);
                *known = how.max(*known);
            }
            Operand::Map(entry) => {
                let known = self.entries.entry(entry).or_insert((how, in_function));
                *known = (how.max(known.0), in_function && known.1);
            }
            Operand::Function(index) => {
                scope.functions[&index].value.operands(how == Use::Phase, &mut |operand, is_phase| {
                    self.add(operand, if is_phase { Use::Phase } else { Use::Otherwise }, true, scope);
                });
            }
        }
    }

    fn mark_parameters(&self, usage: &mut [Use]) {
        for (&index, &how) in &self.parameters {
            usage[index] = how.max(usage[index]);
        }
    }

    fn mark_map(&self, map: &[Option<usize>], usage: &mut [Use]) -> std::result::Result<(), String> {
        for (&entry, &(how, may_be_zero)) in &self.entries {
            let number = entry + 1;
            match map.get(entry) {
                Some(&Some(index)) => usage[index] = how.max(usage[index]),
                Some(None) if may_be_zero => {}
                Some(None) => return Err(format!("map{number} is used, but that entry of this map is 0")),
                None if map.is_empty() => {
                    return Err(format!("map{number} is used, but this block has no map"));
                }
                None => return Err(format!("map{number} is used, but this map ends at entry {}", map.len())),
            }
        }
        Ok(())
    }
}

pub(super) fn trace(
    path: &Path,
    scope: Scope,
    theory: &[Vec<Factor>],
    runs: &[RunBlock],
    places: &[Places],
) -> Result<Vec<Use>> {
    let mut shared = Needs::default();
    for factor in theory.iter().flatten() {
        // J0 takes a phase, but is not periodic in it.
        let is_periodic = !matches!(factor.function, Function::Bessel | Function::InternBsl);
        for (at, &operand) in factor.arguments.iter().chain(&factor.shift).enumerate() {
            let is_phase = is_periodic && factor.function.phase() == Some(at);
            shared.add(operand, if is_phase { Use::Phase } else { Use::Otherwise }, false, scope);
        }
    }
    let mut usage = vec![Use::Never; scope.parameters];
    shared.mark_parameters(&mut usage);
    for (run, places) in runs.iter().zip(places) {
        let mut own = Needs::default();
        run.operands().for_each(|operand| own.add(operand, Use::Otherwise, false, scope));
        own.mark_parameters(&mut usage);
        for needs in [&shared, &own] {
            let line = places.map.unwrap_or(run.line());
            needs.mark_map(&run.map, &mut usage).map_err(|cause| Error::at(path, line, cause))?;
        }
    }
    Ok(usage)
}

impl Msr {
    /// For each parameter, whether the theory or a RUN block depends on it.
    pub fn used(&self) -> Vec<bool> {
        self.usage.iter().map(|&how| how != Use::Never).collect()
    }

    /// For each parameter, whether it is only added to phases, so that whole turns make no difference.
    pub fn phases(&self) -> Vec<bool> {
        self.usage.iter().map(|&how| how == Use::Phase).collect()
    }

    /// A value of parameter `index`, less its whole turns if it is a phase and its limits allow that.
    pub fn reduced(&self, index: usize, value: f64) -> f64 {
        let within_a_turn = value % 360.0;
        let may_turn = self.usage[index] == Use::Phase && self.parameters[index].allows(within_a_turn);
        if may_turn { within_a_turn } else { value }
    }
}
