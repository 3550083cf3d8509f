//! The hidden line with which a posted review tells CI what the maintainer decided about Tribunal's findings.

use super::marker::Marker;
use crate::domain::claim::RawFinding;
use crate::domain::finding::Finding;
use crate::domain::unattended::fingerprint;

/// More would not fit in the room that a review's body leaves for its markers.
const MOST_DECISIONS: usize = 40;
const UPHELD: char = '+';
const DROPPED: char = '_';

/// `None` if there is no decision that CI needs to know.
pub fn decisions_marker(findings: &[Finding]) -> Option<String> {
    let mut entries = Vec::new();
    for finding in findings.iter().filter(|finding| finding.state.is_decided()) {
        let sign = if finding.state.is_upheld() {
            UPHELD
        } else {
            DROPPED
        };
        for raw_finding in finding.raw_findings() {
            if entries.len() < MOST_DECISIONS && is_known_to_ci(raw_finding) {
                entries.push(format!("{sign}{}", fingerprint(raw_finding)));
            }
        }
    }
    if entries.is_empty() {
        return None;
    }
    Some(Marker::Decided.line(&entries.join(",")))
}

fn is_known_to_ci(finding: &RawFinding) -> bool {
    finding.source.starts_with("tribunal ") || finding.is_from_ci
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
