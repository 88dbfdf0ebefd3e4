//! Fourier transforms on CUDA and OpenCL devices.
