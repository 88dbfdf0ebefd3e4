//! FITPARAMETER: lines to [`Parameter`]s, and a result back to a line in musrfit's layout.

use std::collections::BTreeMap;

use super::Parameter;
use super::line::{Line, Notes, digits, quoted};
use crate::Result;

/// Past this, a result is written with an exponent.
const MOST_DECIMALS: usize = 14;

pub(super) fn parse(block: &[Line], notes: &mut Notes) -> Result<Vec<Parameter>> {
    let mut parameters = Vec::new();
    let mut names = BTreeMap::new();
    for (expected, &line) in (1..).zip(&block[1..]) {
        match digits(line.keyword()) {
            None => return Err(line.unknown("a parameter's number", [])),
            Some(number) if number != expected => {
                return Err(line.error(format!(
                    "parameter {number} stands where {expected} should: they count from 1, without gaps"
                )));
            }
            Some(_) => {}
        }
        let parameter = parameter(line)?;
        let name = quoted(&parameter.name);
        if let Some(other) = names.insert(parameter.name.clone(), expected) {
            return Err(line.error(format!("parameter {other} is called {name} too")));
        }
        if parameter.step != 0.0 && !parameter.allows(parameter.value) {
            notes.add(line.error(format!("{name} starts outside its limits")));
        }
        parameters.push(parameter);
    }
    if parameters.is_empty() {
        return Err(block[0].error("FITPARAMETER has no parameters"));
    }
    Ok(parameters)
}

fn parameter(line: Line) -> Result<Parameter> {
    let words = line.values(1)?;
    if !matches!(words.len(), 3 | 4 | 6) {
        let hint = if words.len() == 5 { "; before limits, write `none` for the positive error" } else { "" };
        return Err(line.error(format!(
            "a parameter is `number name value step [positive_error [lower upper]]`, so 4, 5 or 7 words, not {}{hint}",
            words.len() + 1
        )));
    }
    let optional = |at: usize| {
        words
            .get(at)
            .filter(|word| !word.eq_ignore_ascii_case("none"))
            .map(|word| line.real(word))
            .transpose()
    };
    let parameter = Parameter {
        name: words[0].into(),
        value: line.real(words[1])?,
        step: line.real(words[2])?,
        positive_error: optional(3)?,
        lower: optional(4)?,
        upper: optional(5)?,
        line: line.number,
    };
    match (parameter.lower, parameter.upper) {
        (Some(lower), Some(upper)) if lower > upper => {
            Err(line.error(format!("the lower limit {lower} is above the upper limit {upper}")))
        }
        (Some(lower), Some(upper)) if lower == upper && parameter.step != 0.0 => {
            Err(line.error(format!("both limits are {lower}; to fix a parameter, give it a step of 0")))
        }
        _ => Ok(parameter),
    }
}

impl Parameter {
    /// Whether `value` is within the limits.
    pub fn allows(&self, value: f64) -> bool {
        self.lower.is_none_or(|lower| lower <= value) && self.upper.is_none_or(|upper| value <= upper)
    }

    /// The line of parameter `index` with these words for its value, step and positive error.
    pub(super) fn line(&self, index: usize, [value, step, positive]: [String; 3]) -> String {
        let width = value.split_once('.').map_or(0, |(_, decimals)| decimals.len() + 3).max(9);
        let mut line =
            format!("{:>9} {:<11} {value:<width$} {step:<11} {positive:<11} ", index + 1, self.name);
        if self.lower.or(self.upper).is_some() {
            for limit in [self.lower, self.upper] {
                line += &format!("{:<7} ", limit.map_or_else(|| "none".into(), exact));
            }
        }
        line
    }

    /// The words for a result, with as many decimals as its errors deserve, or as keep the value within `slack`.
    /// All are finite.
    pub(super) fn rounded(&self, value: f64, error: f64, positive: Option<f64>, slack: f64) -> [String; 3] {
        if error == 0.0 {
            return [exact(value), "0".into(), "none".into()];
        }
        let decimals = first_decimal(error).max(positive.map_or(0, first_decimal)) + 1;
        let is_plain =
            decimals <= MOST_DECIMALS && value.abs().max(error.abs()).max(positive.unwrap_or(0.0)) < 1e15;
        let show = |x: f64| if is_plain { fixed(x, decimals) } else { format!("{:.1e}", x + 0.0) };
        // Rounding must not carry the value over a limit, where the next fit could not start.
        let stays_inside = |text: &String| text.parse().is_ok_and(|x| self.allows(x) || !self.allows(value));
        let is_near = |text: &String| text.parse().is_ok_and(|x: f64| (x - value).abs() <= slack);
        let short = (decimals..=MOST_DECIMALS).map(|decimals| fixed(value, decimals)).find(is_near);
        let value = short.filter(|text| is_plain && stays_inside(text)).unwrap_or_else(|| exact(value));
        [value, show(error), positive.map_or_else(|| "none".into(), show)]
    }
}

/// With so many decimals, and no sign if all its digits are 0.
pub(super) fn fixed(x: f64, decimals: usize) -> String {
    let size = format!("{:.decimals$}", x.abs());
    if x < 0.0 && size.contains(|c| !matches!(c, '0' | '.')) { format!("-{size}") } else { size }
}

/// The place after the point of the first digit that is not 0, or 0 if one stands before it.
fn first_decimal(x: f64) -> usize {
    format!("{x:e}").split_once("e-").and_then(|(_, exponent)| exponent.parse().ok()).unwrap_or(0)
}

/// The shortest text that reads back as `x`. A zero has no sign.
pub(super) fn exact(x: f64) -> String {
    if x == 0.0 || (1e-7..1e15).contains(&x.abs()) { (x + 0.0).to_string() } else { format!("{x:e}") }
}
