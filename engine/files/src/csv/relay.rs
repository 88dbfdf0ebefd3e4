//! The readers' reports of their legs of a table go in; out comes what one reader of it all would have found, or else
//! how this reader should start again.
//!
//! A leg is the rows that start in one reader's bytes. Where the first of them starts, and how its cells are read,
//! depend on all the text above: a quoted cell may hold line ends, and a column learns its type and decimal mark as it
//! goes. So each reader guesses both, and a leg counts only if it began just as the one before it ended. Every round
//! proves at least one more leg, and mends the guesses of all the later ones, so one or two rounds are the rule.

use super::column::Column;
use super::flaw::Flaw;

/// The state of a reading between two rows.
#[derive(Clone, PartialEq)]
pub(super) struct Baton {
    /// Where the next row starts.
    pub at: usize,
    pub columns: Vec<Column>,
}

/// A reading of some consecutive rows.
pub(super) struct Leg {
    pub entry: Baton,
    /// Its place means nothing after a flaw.
    pub exit: Baton,
    pub rows: usize,
    /// Where the last row of data starts, if there are any.
    pub last: usize,
    pub flaw: Option<Flaw>,
}

pub(super) enum Verdict {
    /// All the legs as one, up to the first flaw.
    Whole(Leg),
    /// Some reader guessed wrongly. This is the best guess now for our own leg.
    Again(Baton),
}

impl Leg {
    /// A leg that has not yet left its `entry`.
    pub(super) fn new(entry: Baton) -> Leg {
        Leg { exit: entry.clone(), entry, rows: 0, last: 0, flaw: None }
    }

    /// Columns that are still as at the `top` of the table are left out, so a wide table has a short report.
    pub(super) fn report(&self, top: &Baton) -> Vec<u64> {
        let mut words = vec![self.entry.at, self.exit.at, self.rows, self.last];
        words.extend(Flaw::to_words(self.flaw));
        for (index, (entry, exit)) in self.entry.columns.iter().zip(&self.exit.columns).enumerate() {
            if [*entry, *exit] != [top.columns[index]; 2] {
                words.extend([index].into_iter().chain(entry.to_words()).chain(exit.to_words()));
            }
        }
        words.into_iter().map(|word| word as u64).collect()
    }

    fn from_report(report: &[u64], top: &Baton) -> Leg {
        let words: Vec<usize> = report.iter().map(|&word| word as usize).collect();
        let (&[start, end, rows, last, flaw @ ..], changes) =
            words.split_first_chunk::<7>().expect("every reader sends a report");
        let mut leg = Leg { rows, last, flaw: Flaw::from_words(flaw), ..Leg::new(top.clone()) };
        (leg.entry.at, leg.exit.at) = (start, end);
        for &[index, ref states @ ..] in changes.as_chunks::<{ 1 + 2 * Column::WORDS }>().0 {
            let states = states.as_chunks().0;
            leg.entry.columns[index].set_words(states[0]);
            leg.exit.columns[index].set_words(states[1]);
        }
        leg
    }
}

/// Follows the legs from the `top` of the table. That of reader `own` is ours.
pub(super) fn judge(reports: &[Vec<u64>], top: &Baton, own: usize) -> Verdict {
    let (mut whole, mut guess, mut is_proven) = (Leg::new(top.clone()), top.clone(), true);
    for (number, report) in reports.iter().enumerate() {
        let leg = Leg::from_report(report, top);
        // A leg with a flaw does not say where the next starts, so that one's guess stands.
        let at = if whole.flaw.is_some() { leg.entry.at } else { whole.exit.at };
        let due = Baton { at, columns: whole.exit.columns.iter().map(Column::rewound).collect() };
        is_proven &= leg.entry == due;
        if number == own {
            guess = due;
        }
        // What a reader took for rows, having started within one, shows nothing about the columns.
        if leg.entry.at == at {
            let states = leg.entry.columns.iter().zip(&leg.exit.columns);
            whole.exit.columns.iter_mut().zip(states).for_each(|(it, (entry, exit))| it.follow(entry, exit));
        }
        (whole.exit.at, whole.flaw) = (at.max(leg.exit.at), leg.flaw);
        (whole.rows, whole.last) = (whole.rows + leg.rows, whole.last.max(leg.last));
        if is_proven && whole.flaw.is_some() {
            break;
        }
    }
    if is_proven { Verdict::Whole(whole) } else { Verdict::Again(guess) }
}
