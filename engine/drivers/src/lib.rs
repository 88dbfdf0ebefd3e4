//! CUDA and OpenCL behind one interface, opened at run time.
