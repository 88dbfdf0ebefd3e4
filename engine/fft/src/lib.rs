//! Fourier transforms with the same bits on every device.
