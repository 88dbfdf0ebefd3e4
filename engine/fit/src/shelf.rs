//! A model's three kernels, each built only once that pays.
//!
//! A kernel of a higher order gives all that a lower one does, with the same bits. Building one can take longer than
//! a whole small fit, and on a GPU than a large one. So a higher order stands in until that has cost as much time.

use std::time::Duration;

/// What is known of one order's kernel.
#[derive(Clone, Copy)]
struct Record {
    build: Duration,
    /// The time of the last run, which is 0 after the first, since that may have gone on building.
    run: Duration,
}

/// Chooses among the kernels, which are numbered by their order.
#[derive(Default)]
pub(crate) struct Shelf {
    built: [Option<Record>; 3],
    /// For each order, the time that others have spent in its place.
    borrowed: [Duration; 3],
}

impl Shelf {
    /// The kernel that is to serve an order.
    pub fn choose(&self, order: usize) -> usize {
        let nearest = (order..self.built.len()).find_map(|other| Some((other, self.built[other]?)));
        nearest
            .filter(|(_, record)| self.borrowed[order] + record.run <= record.build)
            .map_or(order, |found| found.0)
    }

    pub fn is_new(&self, kernel: usize) -> bool {
        self.built[kernel].is_none()
    }

    /// Notes the times that a kernel took to be ready, and then to serve an order.
    pub fn note(&mut self, kernel: usize, order: usize, build: Duration, run: Duration) {
        match &mut self.built[kernel] {
            Some(record) => record.run = run,
            none => *none = Some(Record { build, run: Duration::ZERO }),
        }
        if kernel != order {
            self.borrowed[order] += run;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_higher_order_stands_in_until_that_has_cost_as_much_as_building() {
        let (mut shelf, time) = (Shelf::default(), Duration::from_millis);
        let served: Vec<usize> = [2, 1, 1, 1, 1, 1, 0, 2]
            .map(|order| {
                let kernel = shelf.choose(order);
                shelf.note(kernel, order, time(10), time(3));
                kernel
            })
            .into();
        assert_eq!(served, [2, 2, 2, 2, 1, 1, 1, 2]);
    }
}
