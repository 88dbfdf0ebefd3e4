//! One column's cells go in, in order; 64-bit words come out, and in the end the column's type.

use super::cell::{self, Hint, Notation};
use super::flaw::Fault;
use super::{Decimal, Delimiter, Options};
use isofold_types::DType;

/// What the options and the first rows say about the notation of a whole table.
#[derive(Clone, Copy)]
pub(super) struct Habits {
    /// The notation that the user gave, or that a number with groups of thousands shows.
    known: Option<Notation>,
    /// The mark that can be trusted to be decimal in a number like `1,234`.
    trusted: Option<Decimal>,
    /// Whether `known` binds every column.
    given: bool,
}

impl Habits {
    pub(super) fn new<'a>(
        cells: impl Iterator<Item = &'a [u8]>,
        delimiter: Option<Delimiter>,
        options: &Options,
    ) -> Habits {
        if let Some(mark) = options.decimal {
            return Habits {
                known: Some(Notation { mark, grouped: true }),
                trusted: Some(mark),
                given: true,
            };
        }
        let (mut points, mut commas, mut known) = (false, false, None);
        for cell in cells {
            // Groups with no fraction prove nothing about other columns: they may be an IP address.
            if let Some(Hint::Proves(notation)) = cell::hint(cell)
                && cell.contains(&notation.mark.byte())
            {
                points |= notation.mark == Decimal::Point;
                commas |= notation.mark == Decimal::Comma;
                known = known.or(Some(notation).filter(|notation| notation.grouped));
            }
        }
        let trusted = match (points, commas) {
            (true, true) => None,
            (true, false) => Some(Decimal::Point),
            (false, true) => Some(Decimal::Comma),
            _ if delimiter == Some(Delimiter::Semicolon) => Some(Decimal::Comma),
            _ => Some(Decimal::Point),
        };
        Habits { known: known.filter(|_| trusted.is_some()), trusted, given: false }
    }

    pub(super) fn is_given(&self) -> bool {
        self.given
    }
}

/// The types that a column may have, from the narrowest.
const TYPES: [Option<DType>; 5] =
    [None, Some(DType::Bool), Some(DType::I64), Some(DType::U64), Some(DType::F64)];

/// The state of one column while it is read.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Column {
    /// The narrowest of `Bool`, `I64`, `U64` and `F64` that holds the cells so far.
    pub dtype: Option<DType>,
    /// Whether the type widened after words were given out, so that they must be made again.
    pub stale: bool,
    /// How many cells were missing, and the start of the first one's row.
    pub missing: (usize, usize),
    /// The row of the first number like `1,234`, until another number settles what the mark means.
    pub doubt: Option<usize>,
    notation: Option<Notation>,
    /// Whether a column of whole numbers has one below zero.
    negative: bool,
    trusted: Option<Decimal>,
}

impl Column {
    pub(super) fn new(habits: Habits) -> Column {
        let Habits { known: notation, trusted, .. } = habits;
        Column { dtype: None, stale: false, missing: (0, 0), doubt: None, notation, negative: false, trusted }
    }

    /// The same column, about to be read from its start with what has been learnt.
    pub(super) fn rewound(&self) -> Column {
        Column { stale: false, missing: (0, 0), ..*self }
    }

    /// The bits of the value of `cell`, from the row that starts at `row`, in the column's present type.
    #[inline]
    pub(super) fn word(&mut self, cell: &[u8], row: usize) -> Result<u64, Fault> {
        match (self.dtype, self.notation) {
            (Some(DType::F64), Some(notation)) if self.doubt.is_none() => {
                if let Some(value) = cell::float(cell, notation.mark) {
                    return Ok(value.to_bits());
                }
            }
            (Some(DType::I64), _) => {
                if let Some(value) = cell::integer(cell).and_then(|value| i64::try_from(value).ok()) {
                    self.negative |= value < 0;
                    return Ok(value as u64);
                }
            }
            _ => {}
        }
        self.unusual_word(cell, row)
    }

    #[inline(never)]
    fn unusual_word(&mut self, cell: &[u8], row: usize) -> Result<u64, Fault> {
        if self.dtype == Some(DType::Bool) || (self.dtype.is_none() && cell::boolean(cell).is_some()) {
            self.dtype = Some(DType::Bool);
            return cell::boolean(cell).map(u64::from).ok_or(Fault::NotBool);
        }
        if cell::integer(cell).is_some() {
            return self.plain_word(cell);
        }
        if cell::is_missing(cell) {
            self.missing = (self.missing.0 + 1, if self.missing.0 == 0 { row } else { self.missing.1 });
            self.widen(DType::F64);
            return Ok(f64::NAN.to_bits());
        }
        match (cell::hint(cell).ok_or(Fault::NotNumber)?, self.notation) {
            (Hint::Doubtful(mark), None) => {
                self.notation = Some(Notation { mark, grouped: false });
                self.doubt = (self.trusted != Some(mark)).then_some(row);
            }
            (Hint::Proves(shown), known) if known.is_none_or(|known| known.mark == shown.mark) => {
                let grouped = shown.grouped || known.is_some_and(|known| known.grouped);
                (self.notation, self.doubt) = (Some(Notation { grouped, ..shown }), None);
            }
            _ => {}
        }
        let notation = self.notation.unwrap_or(Notation { mark: Decimal::Point, grouped: false });
        if let Some(value) = cell::float(cell, notation.mark) {
            self.widen(DType::F64);
            return Ok(value.to_bits());
        }
        self.plain_word(cell::plain(cell, notation).ok_or(Fault::OtherNotation)?.as_bytes())
    }

    fn plain_word(&mut self, plain: &[u8]) -> Result<u64, Fault> {
        if let Some(value) = cell::integer(plain).filter(|_| self.dtype != Some(DType::F64)) {
            self.negative |= value < 0;
            let signed = i64::try_from(value).is_ok() && self.dtype != Some(DType::U64);
            if signed || !self.negative {
                // The words so far are not negative, so they mean the same in either type.
                self.dtype = Some(if signed { DType::I64 } else { DType::U64 });
                return Ok(value as u64);
            }
        }
        self.widen(DType::F64);
        cell::float(plain, Decimal::Point).map(f64::to_bits).ok_or(Fault::OtherNotation)
    }

    pub(super) fn widen(&mut self, dtype: DType) {
        self.stale |= self.dtype.is_some_and(|old| old != dtype);
        self.negative &= dtype != DType::F64;
        self.dtype = Some(dtype);
    }

    /// Goes on over rows that another reader took from the state `entry` to `exit`. Unless `entry` is this column's
    /// own state, the outcome is only a guess.
    pub(super) fn follow(&mut self, entry: &Column, exit: &Column) {
        let first = if self.missing.0 == 0 { exit.missing.1 } else { self.missing.1 };
        let (stale, missing) = (self.stale || exit.stale, (self.missing.0 + exit.missing.0, first));
        if self.rewound() == *entry {
            *self = *exit;
        } else if exit.rewound() != *entry {
            self.learn(exit);
        }
        (self.stale, self.missing) = (stale, missing);
    }

    /// Adds what some later rows have shown.
    fn learn(&mut self, later: &Column) {
        self.dtype = TYPES[self.type_number().max(later.type_number())];
        self.negative |= later.negative;
        if self.negative && self.dtype != Some(DType::I64) {
            self.widen(DType::F64);
        }
        match (&mut self.notation, later.notation) {
            (None, _) => (self.notation, self.doubt) = (later.notation, later.doubt),
            (Some(known), Some(shown)) => {
                known.grouped |= shown.grouped;
                self.doubt = self.doubt.filter(|_| later.doubt.is_some());
            }
            (Some(_), None) => {}
        }
    }

    fn type_number(&self) -> usize {
        TYPES.iter().position(|&dtype| dtype == self.dtype).expect("a column has one of these types")
    }

    pub(super) const WORDS: usize = 4;

    /// All that reading can change.
    pub(super) fn to_words(self) -> [usize; Column::WORDS] {
        let shows = |test: fn(Notation) -> bool| self.notation.is_some_and(test);
        let (comma, grouped) = (shows(|it| it.mark == Decimal::Comma), shows(|it| it.grouped));
        let flags = [self.stale, self.negative, self.notation.is_some(), comma, grouped];
        let word = flags.iter().rfold(self.type_number(), |word, &flag| word << 1 | usize::from(flag));
        [word, self.doubt.map_or(0, |row| row + 1), self.missing.0, self.missing.1]
    }

    pub(super) fn set_words(&mut self, [word, doubt, count, first]: [usize; Column::WORDS]) {
        let [stale, negative, is_known, comma, grouped] = std::array::from_fn(|bit| word >> bit & 1 == 1);
        let mark = if comma { Decimal::Comma } else { Decimal::Point };
        let (notation, doubt) = (is_known.then_some(Notation { mark, grouped }), doubt.checked_sub(1));
        *self = Column {
            dtype: TYPES[word >> 5],
            stale,
            missing: (count, first),
            doubt,
            notation,
            negative,
            ..*self
        };
    }
}
