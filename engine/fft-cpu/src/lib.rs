//! Fourier transforms with SIMD and threads.
