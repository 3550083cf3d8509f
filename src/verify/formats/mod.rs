//! Formats of test reports that more than one ecosystem writes.

pub mod diagnostics;
pub mod events;
pub mod junit;
pub mod line_coverage;
#[cfg(test)]
mod properties;
pub mod report_files;
pub mod tap;
