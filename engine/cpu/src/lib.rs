//! Runs isofold plans with SIMD and threads.
