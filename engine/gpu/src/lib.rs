//! Runs isofold plans on CUDA and OpenCL devices.
