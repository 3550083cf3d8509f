//! The hidden line with which a posted review tells CI what the maintainer decided about Tribunal's findings.

use crate::domain::change::Pull;
use crate::domain::claim::RawFinding;
use crate::domain::finding::Finding;
use crate::domain::finding::FindingState;
use crate::domain::marker::Marker;
use crate::domain::unattended::fingerprint;
use crate::domain::withheld::{must_withhold, placeholder, seal};

/// More would not fit in the room that a review's body leaves for its markers.
const MOST_DECISIONS: usize = 40;
const UPHELD: char = '+';
const DROPPED: char = '_';

/// `None` if there is no decision that CI needs to know. This can be slow, because it computes seals.
pub fn decisions_marker(pull: &Pull, findings: &[Finding]) -> Option<String> {
    let mut entries = Vec::new();
    // CI must be free to report an addressed finding again.
    for finding in findings
        .iter()
        .filter(|finding| finding.state.is_decided() && finding.state != FindingState::Addressed)
    {
        let sign = if finding.state.is_upheld() {
            UPHELD
        } else {
            DROPPED
        };
        for claim in finding.raw_findings() {
            if entries.len() < MOST_DECISIONS
                && let Some(fingerprint) = fingerprint_in_ci(pull, finding, claim)
            {
                entries.push(format!("{sign}{fingerprint}"));
            }
        }
    }
    if entries.is_empty() {
        return None;
    }
    Some(Marker::Decided.line(&entries.join(",")))
}

/// The fingerprint that one claim of `finding` has in CI's result. `None` if CI would not report the claim.
fn fingerprint_in_ci(pull: &Pull, finding: &Finding, claim: &RawFinding) -> Option<String> {
    if claim.is_from_ci {
        Some(fingerprint(claim))
    } else if pull.is_public && must_withhold(finding) && !finding.is_own() {
        // The claim's own fingerprint is a fast hash of its title, so it must not be posted.
        let seal = seal(pull, finding.anchor.path(), claim);
        Some(fingerprint(&placeholder(&seal)))
    } else if claim.source.starts_with("tribunal ") {
        Some(fingerprint(claim))
    } else {
        None
    }
}

/// The fingerprints in a review's body, each with whether its finding was upheld.
pub fn decisions_in(review: &str) -> Vec<(String, bool)> {
    // The review's own marker comes after this one.
    let mut last_lines = review.lines().rev().take(2);
    let Some(list) = last_lines.find_map(|line| Marker::Decided.key_in(line)) else {
        return Vec::new();
    };
    list.split(',')
        .filter_map(|entry| Some((entry.get(1..)?.to_owned(), entry.starts_with(UPHELD))))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decisions_count_only_at_the_end_of_a_review() {
        let marker = "<!-- tribunal:decided:+aa,_bb -->";
        let both = vec![("aa".to_owned(), true), ("bb".to_owned(), false)];
        let cases = [
            (format!("text\n{marker}\n<!-- tribunal:review:x -->"), both),
            (format!("{marker}\nquoted\nabove"), Vec::new()),
        ];
        for (review, expected) in cases {
            assert_eq!(decisions_in(&review), expected);
        }
    }
}
