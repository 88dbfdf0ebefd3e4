//! The `.msr` file and its points, as their callers see them.

mod reference;
