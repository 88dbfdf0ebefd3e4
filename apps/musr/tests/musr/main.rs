//! The library as a user meets it, on simulated files and on musrfit's reference cases.

mod commands;
mod dks;
mod kinds;
mod reference;
mod same_bits;
mod saving;
mod series;
mod simulation;
mod statistics;
mod support;
mod troubles;
mod views;
