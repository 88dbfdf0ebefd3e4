//! The memory cache: source text goes in, and the value kept for it comes out while it is among the most recently used.

use std::collections::HashMap;
use std::sync::Arc;

pub(crate) struct Recent<V> {
    /// Each value with the time of its last use.
    entries: HashMap<Arc<str>, (V, u64)>,
    clock: u64,
    limit: usize,
}

impl<V: Clone> Recent<V> {
    pub fn new(limit: usize) -> Self {
        Self { entries: HashMap::new(), clock: 0, limit }
    }

    pub fn get(&mut self, key: &str) -> Option<V> {
        let (value, used) = self.entries.get_mut(key)?;
        self.clock += 1;
        *used = self.clock;
        Some(value.clone())
    }

    /// Keeps a value, and returns the one it displaces, for the caller to release outside its lock.
    pub fn insert(&mut self, key: &str, value: V) -> Option<V> {
        self.clock += 1;
        let mut displaced = self.entries.insert(key.into(), (value, self.clock));
        if self.entries.len() > self.limit {
            let oldest = self.entries.iter().min_by_key(|(_, (_, used))| *used)?.0.clone();
            displaced = self.entries.remove(&oldest);
        }
        displaced.map(|(value, _)| value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forgets_the_least_recently_used() {
        let mut recent = Recent::new(2);
        assert_eq!((recent.insert("a", 1), recent.insert("b", 2)), (None, None));
        assert_eq!(recent.get("a"), Some(1));
        assert_eq!(recent.insert("c", 3), Some(2));
        assert_eq!(recent.insert("c", 4), Some(3));
        assert_eq!(["a", "b", "c"].map(|key| recent.get(key)), [Some(1), None, Some(4)]);
    }
}
