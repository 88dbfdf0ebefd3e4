//! The minimiser against closed forms, published minima and the conditions that define a minimum.

mod awkward;
mod classic;
mod commands;
mod dual;
mod fits;
mod intervals;
mod linear;
mod spectra;
