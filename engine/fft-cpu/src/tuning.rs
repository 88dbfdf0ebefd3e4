//! Sizes that change the speed alone.

/// The bytes of the tiles that are filled or emptied together. They stay in the second-level cache.
pub(crate) const PANEL: usize = 1 << 17;

/// The bytes of a transform beyond which its passes prefetch.
pub(crate) const CACHED: usize = 1 << 18;

/// The fewest complex numbers that are worth a task.
pub(crate) const TASK: usize = 1 << 14;

/// The bytes of a transform beyond which threads always share it, rather than each taking its own.
pub(crate) const PRIVATE: usize = 1 << 21;

/// The bytes of the largest buffer that a thread keeps for its next task.
pub(crate) const KEPT: usize = 1 << 22;

/// The bytes that a caller's hook fills at once.
pub(crate) const HOOK: usize = 1 << 13;

/// The longest lines that go side by side in the lanes whenever there are enough of them.
pub(crate) const ABREAST: usize = 256;

/// The most tiles that are filled or emptied one after another, and not a row of each at a time.
pub(crate) const NARROW: usize = 4;
