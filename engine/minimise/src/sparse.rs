//! Sparse symmetric matrices. Groups of coupled rows go in; products, solutions and the inverse's diagonal come out.

use std::ops::Range;

/// A pivot within this share of its diagonal entry is rounding error.
const FLAT: f64 = 1e-12;

pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).fold(0.0, |sum, (a, b)| sum + a * b)
}

pub(crate) fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

pub(crate) fn add_scaled(sum: &mut [f64], factor: f64, term: &[f64]) {
    sum.iter_mut().zip(term).for_each(|(sum, term)| *sum += factor * term);
}

/// Where the lower triangle of a matrix, or of its factor, may be other than zero. A matrix is a number for each
/// such place: column by column, each from its diagonal down.
#[derive(Debug)]
pub(crate) struct Pattern {
    starts: Vec<usize>,
    rows: Vec<usize>,
}

impl Pattern {
    /// The pattern in which all the rows of each group are coupled.
    pub fn new(size: usize, groups: impl Iterator<Item = Vec<usize>>) -> Self {
        let mut columns: Vec<Vec<usize>> = (0..size).map(|column| vec![column]).collect();
        for group in groups {
            if let Some(&first) = group.iter().min() {
                columns[first].extend(group);
            }
        }
        let (mut starts, mut rows) = (vec![0], Vec::new());
        for j in 0..size {
            let mut column = std::mem::take(&mut columns[j]);
            column.sort_unstable();
            column.dedup();
            // Eliminating a column couples all its other rows.
            if let Some(&next) = column.get(1) {
                columns[next].extend(&column[2..]);
            }
            rows.extend(column);
            starts.push(rows.len());
        }
        Self { starts, rows }
    }

    pub fn size(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn zeros(&self) -> Vec<f64> {
        vec![0.0; self.rows.len()]
    }

    /// The place of the entry for two rows of one group.
    pub fn place(&self, a: usize, b: usize) -> usize {
        let column = self.starts[a.min(b)]..self.starts[a.min(b) + 1];
        column.start + self.rows[column].partition_point(|&row| row < a.max(b))
    }

    /// The place of a diagonal entry.
    pub fn diagonal(&self, j: usize) -> usize {
        self.starts[j]
    }

    fn below(&self, j: usize) -> Range<usize> {
        self.starts[j] + 1..self.starts[j + 1]
    }

    /// Visits the pairs of places `a <= b` below column `j`'s diagonal, and the place where their rows meet.
    #[inline]
    fn pairs(&self, j: usize, mut visit: impl FnMut(usize, usize, usize)) {
        let below = self.below(j);
        for a in below.clone() {
            let mut meeting = self.starts[self.rows[a]];
            for b in a..below.end {
                while self.rows[meeting] != self.rows[b] {
                    meeting += 1;
                }
                visit(a, b, meeting);
                meeting += 1;
            }
        }
    }

    pub fn multiply(&self, matrix: &[f64], x: &[f64]) -> Vec<f64> {
        let mut product = vec![0.0; x.len()];
        for j in 0..x.len() {
            let mut sum = product[j] + matrix[self.diagonal(j)] * x[j];
            for place in self.below(j) {
                sum += matrix[place] * x[self.rows[place]];
                product[self.rows[place]] += matrix[place] * x[j];
            }
            product[j] = sum;
        }
        product
    }

    /// The matrix with `amount * weights` added to its diagonal.
    pub fn damped(&self, matrix: &[f64], amount: f64, weights: &[f64]) -> Vec<f64> {
        let mut damped = matrix.to_vec();
        for (j, weight) in weights.iter().enumerate() {
            damped[self.diagonal(j)] += amount * weight;
        }
        damped
    }

    /// Factors the rows that are not held as L D Lᵀ. A row with no positive pivot is left out, like a held one.
    pub fn factor(&self, matrix: Vec<f64>, held: &[bool]) -> Factor {
        self.eliminate(matrix, held, false)
    }

    /// The same, but a negative pivot changes its sign and stays in. Rows that are not coupled to it are unaffected.
    pub fn factor_forced(&self, matrix: Vec<f64>, held: &[bool]) -> Factor {
        self.eliminate(matrix, held, true)
    }

    fn eliminate(&self, mut entries: Vec<f64>, held: &[bool], forced: bool) -> Factor {
        let mut shares: Vec<f64> = (0..self.size()).map(|j| entries[self.diagonal(j)].abs()).collect();
        let mut pivots = Vec::with_capacity(self.size());
        for j in 0..self.size() {
            let pivot = entries[self.diagonal(j)];
            shares[j] = pivot / shares[j].max(f64::MIN_POSITIVE);
            pivots.push(match shares[j] {
                _ if held[j] => Pivot::Held,
                share if share > FLAT && pivot.is_normal() => Pivot::Positive,
                share if share < -FLAT => Pivot::Negative,
                _ => Pivot::Flat,
            });
            if pivots[j] == Pivot::Positive || (forced && pivots[j] == Pivot::Negative) {
                let inverse = 1.0 / pivot.abs();
                self.pairs(j, |a, b, meeting| entries[meeting] -= entries[a] * inverse * entries[b]);
                entries[self.below(j)].iter_mut().for_each(|entry| *entry *= inverse);
                entries[self.diagonal(j)] = inverse;
            } else {
                entries[self.starts[j]..self.starts[j + 1]].fill(0.0);
            }
        }
        let kept = shares.iter().zip(&pivots).filter(|(_, pivot)| **pivot == Pivot::Positive);
        Factor { least_share: kept.fold(1.0, |least, (share, _)| share.min(least)), entries, pivots }
    }

    /// The solution for this right-hand side, with 0 in the rows left out.
    pub fn solve(&self, factor: &Factor, mut x: Vec<f64>) -> Vec<f64> {
        for j in 0..x.len() {
            let known = if factor.entries[self.diagonal(j)] == 0.0 { 0.0 } else { x[j] };
            if known != 0.0 {
                self.below(j).for_each(|place| x[self.rows[place]] -= factor.entries[place] * known);
            }
            x[j] = known * factor.entries[self.diagonal(j)];
        }
        self.follow(factor, x)
    }

    /// Solves with Lᵀ. Given moves of rows that were left out, it adds those of the earlier rows that best undo them.
    pub fn follow(&self, factor: &Factor, mut x: Vec<f64>) -> Vec<f64> {
        for j in (0..x.len()).rev() {
            x[j] = self.below(j).fold(x[j], |sum, place| sum - factor.entries[place] * x[self.rows[place]]);
        }
        x
    }

    pub fn inverse_column(&self, factor: &Factor, j: usize) -> Vec<f64> {
        let mut unit = vec![0.0; self.size()];
        unit[j] = 1.0;
        self.solve(factor, unit)
    }

    /// By Takahashi's recurrence, which needs the inverse only within the pattern and so costs as much as factoring.
    pub fn inverse_diagonal(&self, factor: &Factor) -> Vec<f64> {
        let (mut inverse, entries) = (self.zeros(), &factor.entries);
        for j in (0..self.size()).rev() {
            self.pairs(j, |a, b, meeting| {
                inverse[a] -= inverse[meeting] * entries[b];
                if a != b {
                    inverse[b] -= inverse[meeting] * entries[a];
                }
            });
            let place = self.diagonal(j);
            inverse[place] = entries[place] - dot(&entries[self.below(j)], &inverse[self.below(j)]);
        }
        (0..self.size()).map(|j| inverse[self.diagonal(j)]).collect()
    }
}

/// What became of a row in factoring.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pivot {
    Positive,
    Held,
    /// The row is zero, or a combination of earlier ones.
    Flat,
    Negative,
}

/// L below the diagonal, and the inverse of D on it.
#[derive(Debug)]
pub(crate) struct Factor {
    entries: Vec<f64>,
    pub pivots: Vec<Pivot>,
    /// The least ratio of a positive pivot to its diagonal entry: small if rows are strongly correlated.
    pub least_share: f64,
}

impl Factor {
    pub fn has(&self, pivot: Pivot) -> bool {
        self.pivots.contains(&pivot)
    }
}
