//! What the tests leave for the evidence to start from.

use std::sync::Arc;
use std::time::Duration;

use crate::domain::run::Run;
use crate::verify::project::{Project, Suite};
use crate::verify::report::Report;

pub struct TestedChange {
    /// Those of tests come first.
    pub runs: Vec<Run>,
    /// Each project's suites are together, with its main one first.
    pub(in crate::verify) suites: Vec<TestedSuite>,
    /// What blame has left of the time for evidence.
    pub(in crate::verify) evidence_time: Duration,
}

/// A suite with tests that pass on the head.
pub struct TestedSuite {
    pub project: Arc<dyn Project>,
    pub suite: Suite,
    pub head: Report,
}
