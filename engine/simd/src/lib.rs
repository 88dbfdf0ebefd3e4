//! Vector loops over blocks of elements, for every CPU instruction set.
