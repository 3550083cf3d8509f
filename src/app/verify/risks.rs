//! Which findings are worth a run of their own.

use std::collections::HashSet;

use crate::app::open_change::OpenChange;
use crate::config::PathPatterns;
use crate::domain::evidence::Evidence;
use crate::domain::finding::{Finding, FindingState};
use crate::domain::path::RepoPath;
use crate::domain::risk::{Risk, classify};
use crate::domain::role::FileRole;
use crate::error::Result;
use crate::verify::TestSplit;

/// Gives findings their risk classes.
#[derive(Clone, Debug, Default)]
pub struct Risks {
    by_path: Vec<(String, PathPatterns)>,
    /// The product files that changed, if no test did.
    untested: HashSet<RepoPath>,
}

impl Risks {
    /// The class as far as it needs no reading of the finding's text, which is too slow for every frame.
    pub fn known_for(&self, finding: &Finding) -> Option<Risk> {
        if finding.state == FindingState::Escalated {
            self.of(finding)
        } else {
            finding.stated_risk().cloned()
        }
    }

    pub fn of(&self, finding: &Finding) -> Option<Risk> {
        let path = finding.anchor.path().unwrap_or("");
        let by_path = self
            .by_path
            .iter()
            .find(|(_, patterns)| patterns.is_match(path));
        classify(
            finding,
            by_path.map(|(name, _)| name.as_str()),
            self.untested.contains(path),
        )
    }
}

pub fn risks(open: &OpenChange) -> Result<Risks> {
    let mut risks = Risks::default();
    for (name, paths) in &open.rules.risk {
        risks
            .by_path
            .push((name.clone(), PathPatterns::new(paths)?));
    }
    let files = open.repo.files(&open.change.base, &open.change.head)?;
    // Reading the files is only needed to find tests inside them.
    if files
        .iter()
        .any(|file| file.new.is_some() && FileRole::of(&file.path) == FileRole::Test)
    {
        return Ok(risks);
    }
    let split = TestSplit::of(&open.repo, &files)?;
    if split.tests.is_empty() {
        risks.untested.extend(
            split
                .product
                .into_iter()
                .filter(|path| FileRole::of(path) == FileRole::Source),
        );
    }
    Ok(risks)
}

/// Why a finding is not worth a run of its own. `None` if it is.
pub fn not_high_risk(finding: &Finding, risks: &Risks) -> Option<&'static str> {
    if finding.state == FindingState::Dropped {
        return Some("it is dropped");
    }
    if finding.state == FindingState::Addressed {
        return Some("it is addressed");
    }
    if matches!(
        finding.evidence,
        Evidence::Reproduced | Evidence::NotReproduced
    ) {
        return Some("a run at this head already covers it");
    }
    match risks.of(finding) {
        _ if finding.state == FindingState::Escalated => None,
        Some(Risk::Structural) => Some("it is structural, so no run can settle it"),
        None => Some("it is in no high-risk class"),
        Some(_) => None,
    }
}
