//! DADA files go in; their payloads come out joined.

mod describe;
