//! Fits muon spin spectra from musrfit's files.

#![forbid(unsafe_code)]

mod theory;
