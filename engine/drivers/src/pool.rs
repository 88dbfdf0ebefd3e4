//! Dropped blocks of memory go in; requests of about the same size take them out again.

use std::collections::VecDeque;

/// The most blocks that a pool keeps, so that a search stays short.
const MAX_BLOCKS: usize = 256;

/// Spare blocks with their sizes, oldest first.
pub(crate) struct Pool<B> {
    blocks: VecDeque<(usize, B)>,
    bytes: usize,
    max_bytes: usize,
}

impl<B> Pool<B> {
    pub fn new(max_bytes: usize) -> Self {
        Self { blocks: VecDeque::new(), bytes: 0, max_bytes }
    }

    /// Takes the tightest block that wastes at most a quarter or `slack` bytes, preferring one that is idle.
    pub fn take(&mut self, bytes: usize, slack: usize, is_idle: impl Fn(&B) -> bool) -> Option<B> {
        let fits = bytes..=bytes.saturating_add(slack.max(bytes / 4));
        let candidates = self.blocks.iter().enumerate().filter(|(_, (size, _))| fits.contains(size));
        let (index, _) = candidates.min_by_key(|(_, (size, block))| (!is_idle(block), *size))?;
        self.remove(index)
    }

    /// Keeps a block, and returns those that do not fit, for the caller to release outside its lock.
    pub fn put(&mut self, bytes: usize, block: B) -> Vec<B> {
        if bytes > self.max_bytes {
            return vec![block];
        }
        self.blocks.push_back((bytes, block));
        self.bytes += bytes;
        let mut evicted = Vec::new();
        while self.bytes > self.max_bytes || self.blocks.len() > MAX_BLOCKS {
            evicted.extend(self.remove(0));
        }
        evicted
    }

    pub fn take_all(&mut self) -> Vec<B> {
        std::iter::from_fn(|| self.remove(0)).collect()
    }

    fn remove(&mut self, index: usize) -> Option<B> {
        let (size, block) = self.blocks.remove(index)?;
        self.bytes -= size;
        Some(block)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_an_idle_block_first_then_the_tightest() {
        let mut pool = Pool::new(1000);
        for (size, name) in [(99, "small"), (126, "large"), (100, "busy"), (125, "loose"), (110, "tight")] {
            assert!(pool.put(size, name).is_empty());
        }
        let taken: Vec<_> = std::iter::from_fn(|| pool.take(100, 0, |name| *name != "busy")).collect();
        assert_eq!(taken, ["tight", "loose", "busy"]);
        assert_eq!(pool.take(100, 26, |_| true), Some("large"));
        assert_eq!(pool.take_all(), ["small"]);
        assert_eq!(pool.bytes, 0);
    }

    #[test]
    fn evicts_the_oldest_past_either_limit() {
        let mut pool = Pool::new(1000);
        assert!(pool.put(400, 0).is_empty() && pool.put(400, 1).is_empty());
        assert_eq!(pool.put(1001, 2), [2]);
        assert_eq!(pool.put(400, 3), [0]);

        let mut pool = Pool::new(1000);
        let evicted: Vec<_> = (0..MAX_BLOCKS + 2).flat_map(|block| pool.put(1, block)).collect();
        assert_eq!(evicted, [0, 1]);
    }
}
