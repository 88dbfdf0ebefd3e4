//! Fused map and reduce with the same bits on CPU SIMD, CUDA and OpenCL.
