//! The data files of the muon facilities. A path goes in; a header and histograms, or columns, come out.

mod columns;
mod format;
mod header;
mod run;
mod search;
mod wkm;

pub use columns::{Column, Columns};
pub use format::Format;
pub use header::Header;
pub use run::{Histogram, Run};
pub use search::{NotFound, SearchPath};
pub use wkm::write_wkm;
