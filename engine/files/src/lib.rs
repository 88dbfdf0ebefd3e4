//! Arrays to and from npy, npz and CSV files.
