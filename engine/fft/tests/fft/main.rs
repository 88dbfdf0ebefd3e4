//! The public transforms: their accuracy, their bits on every device, and what they refuse.

mod accuracy;
mod case;
mod interface;
mod oracle;
mod same_bits;
