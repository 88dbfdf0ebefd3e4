//! Keys, values and a table's columns go in; the cards of a FITS header come out.

use crate::output::printable;

/// Headers and data fill whole blocks of this size.
pub(super) const BLOCK: usize = 2880;
const CARD: usize = 80;
/// Where a table's header has its count of rows: in its fifth card, after the key.
pub(super) const ROWS_AT: usize = 4 * CARD + 10;

/// A column of a binary table.
pub(super) struct Column {
    name: &'static str,
    /// FITS's letter for its type.
    kind: char,
    /// The fastest axis first.
    shape: Vec<usize>,
    unit: &'static str,
    comment: &'static str,
}

pub(super) fn column(
    name: &'static str,
    kind: char,
    shape: &[usize],
    unit: &'static str,
    comment: &'static str,
) -> Column {
    Column { name, kind, shape: shape.into(), unit, comment }
}

pub(super) fn row_bytes(columns: &[Column]) -> usize {
    let size = |kind| match kind {
        'A' => 1,
        'E' | 'J' => 4,
        _ => 8,
    };
    columns.iter().map(|column| size(column.kind) * column.shape.iter().product::<usize>()).sum()
}

#[derive(Default)]
pub(super) struct Cards(String);

impl Cards {
    /// The header of a file whose data is all in tables.
    pub(super) fn primary() -> Cards {
        let mut cards = Cards::default();
        [("SIMPLE", "T"), ("BITPIX", "8"), ("NAXIS", "0"), ("EXTEND", "T")]
            .iter()
            .for_each(|(key, value)| cards.card(key, &format!("{value:>20}"), ""));
        cards
    }

    pub(super) fn table(name: &str, columns: &[Column], rows: usize) -> Cards {
        let mut cards = Cards::default();
        cards.text("XTENSION", "BINTABLE", "");
        let sizes = [("BITPIX", 8), ("NAXIS", 2), ("NAXIS1", row_bytes(columns)), ("NAXIS2", rows)];
        for (key, value) in
            sizes.into_iter().chain([("PCOUNT", 0), ("GCOUNT", 1), ("TFIELDS", columns.len())])
        {
            cards.integer(key, value as i128, "");
        }
        for (Column { name, kind, shape, unit, comment }, number) in columns.iter().zip(1..) {
            cards.text(&format!("TTYPE{number}"), name, comment);
            cards.text(&format!("TFORM{number}"), &format!("{}{kind}", shape.iter().product::<usize>()), "");
            if !unit.is_empty() {
                cards.text(&format!("TUNIT{number}"), unit, "");
            }
            if let [inner, outer] = shape[..] {
                cards.text(&format!("TDIM{number}"), &format!("({inner},{outer})"), "");
            }
        }
        cards.text("EXTNAME", name, "");
        cards
    }

    /// A comment that does not fit is left out.
    fn card(&mut self, key: &str, value: &str, comment: &str) {
        let bare = format!("{key:<8}= {value:<20}");
        let fits = !comment.is_empty() && bare.len() + 3 + comment.len() <= CARD;
        self.0 += &format!("{:<CARD$}", if fits { format!("{bare} / {comment}") } else { bare });
    }

    pub(super) fn integer(&mut self, key: &str, value: i128, comment: &str) {
        self.card(key, &format!("{value:>20}"), comment);
    }

    /// `value` is finite.
    pub(super) fn real(&mut self, key: &str, value: f64, comment: &str) {
        self.card(key, &format!("{value:>20.13E}"), comment);
    }

    /// The text is cut to what a card holds.
    pub(super) fn text(&mut self, key: &str, text: &str, comment: &str) {
        let mut value = String::new();
        for character in printable(text) {
            let copies = if character == '\'' { 2 } else { 1 };
            if value.len() + copies > CARD - 12 {
                break;
            }
            value.extend(std::iter::repeat_n(character, copies));
        }
        self.card(key, &format!("'{value:<8}'"), comment);
    }

    pub(super) fn end(self) -> Vec<u8> {
        let mut bytes = (self.0 + "END").into_bytes();
        bytes.resize(bytes.len().next_multiple_of(BLOCK), b' ');
        bytes
    }
}
