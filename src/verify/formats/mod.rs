//! Formats of test reports that more than one ecosystem writes.

pub mod diagnostics;
pub mod events;
pub mod junit;
pub mod line_coverage;
pub mod report_files;
pub mod tap;
