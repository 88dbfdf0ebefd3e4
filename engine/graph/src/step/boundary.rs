//! What happens at the sides of a grid, and how that is spelled.

use crate::error::{Error, suggestion};
use crate::stencil::Edge;
use std::fmt;
use std::str::FromStr;

/// What happens at one side of an axis. The names of those that extend the grid are SciPy's.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Mode {
    /// Cells whose neighbours would lie outside keep their values.
    #[default]
    Fixed,
    /// Those cells get this value.
    Fill(f64),
    /// Those cells are cut off, so the grid shrinks with each sweep.
    Valid,
    /// `k k | a b c d | k k`
    Constant(f64),
    /// `a a | a b c d | d d`
    Nearest,
    /// `c d | a b c d | a b`
    Wrap,
    /// `b a | a b c d | d c`
    Reflect,
    /// `c b | a b c d | c b`
    Mirror,
}

const NAMED: [(&str, Mode); 8] = [
    ("fixed", Mode::Fixed),
    ("fill", Mode::Fill(0.0)),
    ("valid", Mode::Valid),
    ("constant", Mode::Constant(0.0)),
    ("nearest", Mode::Nearest),
    ("wrap", Mode::Wrap),
    ("reflect", Mode::Reflect),
    ("mirror", Mode::Mirror),
];

impl Mode {
    pub(crate) fn edge(self) -> Edge {
        match self {
            Mode::Fixed | Mode::Fill(_) | Mode::Valid | Mode::Constant(_) => Edge::Unused,
            Mode::Nearest => Edge::Nearest,
            Mode::Wrap => Edge::Wrap,
            Mode::Reflect => Edge::Reflect,
            Mode::Mirror => Edge::Mirror,
        }
    }

    /// Whether a neighbour beyond this side has no value.
    pub(crate) fn is_closed(self) -> bool {
        matches!(self, Mode::Fixed | Mode::Fill(_) | Mode::Valid)
    }
}

impl FromStr for Mode {
    type Err = Error;

    fn from_str(text: &str) -> Result<Mode, Error> {
        let lower = text.to_lowercase();
        let (name, value) =
            lower.split_once(':').map_or((&*lower, None), |(name, value)| (name, Some(value)));
        let name = name.trim();
        let Some(&(_, mode)) = NAMED.iter().find(|(known, _)| *known == name) else {
            let hint = match name {
                "edge" | "clamp" => "; NumPy's `edge` is `nearest`".into(),
                "symmetric" => "; NumPy's `symmetric` is `reflect`".into(),
                "periodic" => "; a periodic grid is `wrap`".into(),
                _ => suggestion(name, NAMED.map(|(known, _)| known)),
            };
            return Err(Error::new(format!(
                "unknown boundary mode {text:?}{hint}\n  the modes are fixed, fill[:V], valid, constant[:V], \
                 nearest, wrap, reflect and mirror"
            )));
        };
        // The greatest integers are rounded up, and saturate back to themselves.
        let is_rounded = |whole: i128| {
            whole as f64 as i128 != whole && ![i64::MAX.into(), u64::MAX.into()].contains(&whole)
        };
        match (mode, value.map(|value| value.trim().parse())) {
            _ if value.is_some_and(|value| value.trim().parse().is_ok_and(is_rounded)) => Err(Error::new(
                format!("the number in the boundary mode {text:?} has more digits than a float64 holds"),
            )),
            (_, None) => Ok(mode),
            (Mode::Fill(_), Some(Ok(value))) => Ok(Mode::Fill(value)),
            (Mode::Constant(_), Some(Ok(value))) => Ok(Mode::Constant(value)),
            (Mode::Fill(_) | Mode::Constant(_), _) => {
                Err(Error::new(format!("the boundary mode {text:?} needs a number after its colon")))
            }
            _ => Err(Error::new(format!("the boundary mode `{name}` takes no value, but got {text:?}"))),
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Mode::Fill(value) => write!(f, "fill:{value}"),
            Mode::Constant(value) => write!(f, "constant:{value}"),
            _ => f.write_str(NAMED.iter().find(|(_, mode)| mode == self).map_or("", |(name, _)| name)),
        }
    }
}

/// The modes at the two sides of an axis. As text it is one mode, or two as in `fixed/reflect`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Boundary {
    pub(crate) sides: [Mode; 2],
}

impl Boundary {
    /// One mode before the first cell, and another after the last. `Wrap` goes only with itself.
    pub fn new(low: Mode, high: Mode) -> Result<Boundary, Error> {
        if (low == Mode::Wrap) != (high == Mode::Wrap) {
            return Err(Error::new(format!("an axis wraps at both sides or at neither, not {low}/{high}")));
        }
        Ok(Boundary { sides: [low, high] })
    }
}

impl From<Mode> for Boundary {
    fn from(mode: Mode) -> Boundary {
        Boundary { sides: [mode; 2] }
    }
}

impl FromStr for Boundary {
    type Err = Error;

    fn from_str(text: &str) -> Result<Boundary, Error> {
        match text.split_once('/') {
            Some((low, high)) => Boundary::new(low.parse()?, high.parse()?),
            None => text.parse::<Mode>().map(Boundary::from),
        }
    }
}

impl fmt::Display for Boundary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.sides {
            [low, high] if low == high => write!(f, "{low}"),
            [low, high] => write!(f, "{low}/{high}"),
        }
    }
}
