//! Confidence: stated by a source, or estimated.

use std::collections::HashMap;

use super::claim::{RawFinding, Severity};
use super::text::{count, fraction};

pub const DEFAULT_FLOOR: f64 = 0.6;

/// How many decisions it takes for the maintainer's record to weigh as much as the prior.
const PRIOR_WEIGHT: f64 = 5.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Tally {
    pub confirmed: usize,
    pub decided: usize,
}

impl Tally {
    pub fn add(&mut self, other: Self) {
        self.confirmed += other.confirmed;
        self.decided += other.decided;
    }

    fn update(self, prior: f64) -> f64 {
        (prior * PRIOR_WEIGHT + self.confirmed as f64) / (PRIOR_WEIGHT + self.decided as f64)
    }
}

/// How often the maintainer confirmed each source, and each of its rules.
#[derive(Clone, Debug, Default)]
pub struct SourceHistory(HashMap<String, (Tally, HashMap<String, Tally>)>);

impl SourceHistory {
    pub fn add(&mut self, source: &str, rule: Option<&str>, tally: Tally) {
        let (overall, rules) = self.0.entry(source.into()).or_default();
        overall.add(tally);
        if let Some(rule) = rule {
            rules.entry(rule.into()).or_default().add(tally);
        }
    }

    /// The record with this rule if there is one, else with its source.
    fn of(&self, raw_finding: &RawFinding) -> Tally {
        let Some((overall, rules)) = self.0.get(&raw_finding.source) else {
            return Tally::default();
        };
        *raw_finding
            .rule
            .as_ref()
            .and_then(|rule| rules.get(rule))
            .unwrap_or(overall)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Confidence {
    Stated(f64),
    Estimated {
        value: f64,
        severity: Severity,
        sources: usize,
        record: Tally,
        is_old_lint: bool,
    },
}

impl Confidence {
    /// The highest number that a source states, or else an estimate.
    pub fn of<'a>(
        raw_findings: impl Iterator<Item = &'a RawFinding> + Clone,
        severity: Severity,
        sources: usize,
        record: &SourceHistory,
        is_outside: bool,
    ) -> Self {
        if let Some(stated) = raw_findings
            .clone()
            .filter_map(|raw_finding| raw_finding.confidence)
            .reduce(f64::max)
        {
            return Self::Stated(stated);
        }
        let prior = match severity {
            Severity::Error => 0.5,
            Severity::Warning => 0.4,
            Severity::Note => 0.3,
        };
        // A rule that matches lines which the change left alone matched them before it, too.
        let is_old_lint = is_outside
            && raw_findings
                .clone()
                .all(|raw_finding| raw_finding.rule.is_some() && raw_finding.scenario.is_none());
        let tallies = raw_findings.map(|raw_finding| record.of(raw_finding));
        let record = tallies
            .max_by(|a, b| a.update(prior).total_cmp(&b.update(prior)))
            .unwrap_or_default();
        // Public measurements find a second source a little more telling than one, and a third far more.
        let doubt_left = match sources {
            0 | 1 => 1.0,
            2 => 0.75,
            _ => 0.35,
        };
        let value =
            (1.0 - (1.0 - record.update(prior)) * doubt_left) * if is_old_lint { 0.5 } else { 1.0 };
        Self::Estimated {
            value: (value.clamp(0.01, 0.99) * 100.0).round() / 100.0,
            severity,
            sources,
            record,
            is_old_lint,
        }
    }

    pub fn value(self) -> f64 {
        match self {
            Self::Stated(value) | Self::Estimated { value, .. } => value,
        }
    }

    pub fn is_estimate(self) -> bool {
        matches!(self, Self::Estimated { .. })
    }

    /// `.95`, or `~.40` for an estimate.
    pub fn label(self) -> String {
        format!(
            "{}{}",
            if self.is_estimate() { "~" } else { "" },
            fraction(self.value())
        )
    }

    pub fn basis(self) -> String {
        match self {
            Self::Stated(_) => "stated by its source".into(),
            Self::Estimated {
                severity,
                sources,
                record: Tally { confirmed, decided },
                is_old_lint,
                ..
            } => {
                let record = match decided {
                    0 => "no record yet".into(),
                    _ => format!("you confirmed {confirmed} of {decided} like it"),
                };
                let place = if is_old_lint {
                    ", outside the diff"
                } else {
                    ""
                };
                format!(
                    "estimated: {severity}{place}, {}, {record}",
                    count(sources, "source")
                )
            }
        }
    }
}
