//! A count and the members' weights go in; a range for each member comes out.

use crate::Member;
use std::ops::Range;

/// Consecutive ranges, one for each member and perhaps empty, that cover `0..count`.
pub(crate) struct Shares {
    /// Every range starts at a multiple of this, or at the end.
    pub grain: usize,
    pub ranges: Vec<Range<usize>>,
    /// The slowest member's time, over what it would be if the shares matched the weights exactly.
    pub slowdown: f64,
}

impl Shares {
    pub fn new(count: usize, grain: usize, members: &[Member]) -> Shares {
        let (total, grains) = (total_weight(members) as u128, count.div_ceil(grain) as u128);
        let (mut ranges, mut slowdown, mut start, mut weight) = (Vec::new(), 1f64, 0, 0);
        for member in members {
            weight += member.weight as u128;
            let end = (((2 * grains * weight + total) / (2 * total)) as usize * grain).min(count);
            slowdown =
                slowdown.max((end - start) as f64 * total as f64 / (count as f64 * member.weight as f64));
            ranges.push(start..end);
            start = end;
        }
        Shares { grain, ranges, slowdown }
    }

    /// Each member that has work, with its range.
    pub fn busy(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        self.ranges.iter().cloned().enumerate().filter(|(_, range)| !range.is_empty())
    }
}

fn total_weight(members: &[Member]) -> usize {
    members.iter().map(|member| member.weight).sum()
}

/// How many of the least share would make up the whole.
pub(crate) fn least_shares(members: &[Member]) -> usize {
    total_weight(members).div_ceil(members.iter().map(|member| member.weight).min().unwrap_or(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shares(count: usize, grain: usize, weights: &[usize]) -> Shares {
        let member = |&weight| Member { name: String::new(), weight, remote: false };
        Shares::new(count, grain, &weights.iter().map(member).collect::<Vec<_>>())
    }

    #[test]
    fn shares_follow_the_weights_to_the_nearest_grain() {
        assert_eq!(shares(2100, 10, &[20, 1]).ranges, [0..2000, 2000..2100]);
        assert_eq!(shares(25, 10, &[1, 1, 1]).ranges, [0..10, 10..20, 20..25]);
        assert_eq!(shares(1 << 48, 1, &[1, 3]).ranges, [0..1 << 46, 1 << 46..1 << 48]);
        let sparse = shares(2, 1, &[1; 4]);
        assert_eq!(sparse.busy().collect::<Vec<_>>(), [(0, 0..1), (2, 1..2)]);
        assert_eq!(sparse.slowdown, 2.0);
    }
}
