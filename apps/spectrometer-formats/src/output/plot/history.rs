//! Any number of records go in; a bounded number of rows come out, each the sum of equally many.

/// Rows that merge in pairs whenever there would be too many.
pub(super) struct History<Row> {
    pub rows: Vec<Row>,
    /// The records of each row but perhaps the last.
    pub stride: u64,
    pub records: u64,
    most: usize,
}

impl<Row> History<Row> {
    /// `most` is even.
    pub(super) fn new(most: usize) -> History<Row> {
        History { rows: Vec::new(), stride: 1, records: 0, most }
    }

    /// The row of the next record.
    pub(super) fn next(&mut self, empty: impl FnOnce() -> Row, merge: impl Fn(&mut Row, &Row)) -> &mut Row {
        if self.records == self.stride * self.most as u64 {
            let mut rows = std::mem::take(&mut self.rows).into_iter();
            while let Some((mut first, second)) = rows.next().zip(rows.next()) {
                merge(&mut first, &second);
                self.rows.push(first);
            }
            self.stride *= 2;
        }
        if self.records.is_multiple_of(self.stride) {
            self.rows.push(empty());
        }
        self.records += 1;
        self.rows.last_mut().expect("the first record made a row")
    }
}
