//! A gated radio spectrometer.
