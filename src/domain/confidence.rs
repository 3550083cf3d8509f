//! How likely a finding is to be real: a number that a source stated, or else an estimate.
//!
//! An estimate starts from a *prior*, which is a guess from the severity alone. It then moves towards the *record*,
//! which is how often the maintainer confirmed findings from the same source.

use super::origin::Origin;
use std::collections::HashMap;

use super::claim::{RawFinding, Severity};
use super::text::{count, fraction};

pub const DEFAULT_FLOOR: f64 = 0.6;

/// How many decisions it takes for the maintainer's record to weigh as much as the prior.
const PRIOR_WEIGHT: f64 = 5.0;

/// How many findings the maintainer decided, and how many of those were confirmed.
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

    /// The share that was confirmed, pulled towards `prior` while there are few decisions.
    fn rate(self, prior: f64) -> f64 {
        (prior * PRIOR_WEIGHT + self.confirmed as f64) / (PRIOR_WEIGHT + self.decided as f64)
    }
}

#[derive(Clone, Debug, Default)]
struct SourceRecord {
    overall: Tally,
    by_rule: HashMap<String, Tally>,
}

/// How often the maintainer confirmed each source, and each of its rules.
#[derive(Clone, Debug, Default)]
pub struct SourceHistory(HashMap<String, SourceRecord>);

impl SourceHistory {
    pub fn add(&mut self, source: &str, rule: Option<&str>, tally: Tally) {
        let record = self.0.entry(source.into()).or_default();
        record.overall.add(tally);
        if let Some(rule) = rule {
            record.by_rule.entry(rule.into()).or_default().add(tally);
        }
    }

    /// The record of the raw finding's rule if there is one, and otherwise the record of its source.
    fn record_for(&self, raw_finding: &RawFinding) -> Tally {
        let Some(record) = self.0.get(&raw_finding.source) else {
            return Tally::default();
        };
        if let Some(rule) = &raw_finding.rule
            && let Some(tally) = record.by_rule.get(rule)
        {
            return *tally;
        }
        record.overall
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Confidence {
    Stated(f64),
    Estimated {
        value: f64,
        severity: Severity,
        /// How many different sources reported the finding.
        sources: usize,
        record: Tally,
        /// Only lint rules reported it, on lines that the change left alone. So it was there before the change.
        is_old_lint: bool,
    },
}

fn prior(severity: Severity) -> f64 {
    match severity {
        Severity::Error => 0.5,
        Severity::Warning => 0.4,
        Severity::Note | Severity::Question => 0.3,
    }
}

/// The share of doubt that remains when several sources agree.
///
/// Public measurements show that a second source adds a little, and that a third adds far more.
fn remaining_doubt(sources: usize) -> f64 {
    match sources {
        0 | 1 => 1.0,
        2 => 0.75,
        _ => 0.35,
    }
}

/// A run compares both sides, so what it reports outside the diff is new.
fn is_lint(raw_finding: &RawFinding) -> bool {
    raw_finding.rule.is_some()
        && raw_finding.scenario.is_none()
        && !matches!(raw_finding.origin, Origin::Run(_))
}

impl Confidence {
    /// The highest number that a source states, or else an estimate.
    pub fn of<'a>(
        raw_findings: impl Iterator<Item = &'a RawFinding> + Clone,
        severity: Severity,
        sources: usize,
        history: &SourceHistory,
        is_outside: bool,
    ) -> Self {
        let stated = raw_findings.clone().filter_map(|raw| raw.confidence);
        if let Some(highest) = stated.reduce(f64::max) {
            return Self::Stated(highest);
        }
        let prior = prior(severity);
        let is_old_lint = is_outside && raw_findings.clone().all(is_lint);
        let best_record = raw_findings
            .map(|raw_finding| history.record_for(raw_finding))
            .max_by(|a, b| a.rate(prior).total_cmp(&b.rate(prior)))
            .unwrap_or_default();
        let doubt = (1.0 - best_record.rate(prior)) * remaining_doubt(sources);
        let mut value = 1.0 - doubt;
        if is_old_lint {
            value /= 2.0;
        }
        Self::Estimated {
            value: (value.clamp(0.01, 0.99) * 100.0).round() / 100.0,
            severity,
            sources,
            record: best_record,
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
        match self {
            Self::Stated(value) => fraction(value),
            Self::Estimated { value, .. } => format!("~{}", fraction(value)),
        }
    }

    /// Where the number came from, in words.
    pub fn basis(self) -> String {
        let Self::Estimated {
            severity,
            sources,
            record,
            is_old_lint,
            ..
        } = self
        else {
            return "stated by its source".into();
        };
        let place = if is_old_lint {
            ", outside the diff"
        } else {
            ""
        };
        let sources = count(sources, "source");
        let record = match record.decided {
            0 => "no record yet".into(),
            decided => format!("you confirmed {} of {decided} like it", record.confirmed),
        };
        format!("estimated: {severity}{place}, {sources}, {record}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lint(source: &str, rule: &str) -> RawFinding {
        RawFinding {
            source: source.into(),
            rule: Some(rule.into()),
            ..RawFinding::default()
        }
    }

    #[test]
    fn an_estimate_follows_the_sources_and_the_record() {
        let mut history = SourceHistory::default();
        history.add(
            "known",
            Some("good"),
            Tally {
                confirmed: 5,
                decided: 5,
            },
        );
        history.add(
            "known",
            Some("bad"),
            Tally {
                confirmed: 0,
                decided: 15,
            },
        );
        let cases = [
            (lint("new", "any"), 1, false, "~.40"),
            (lint("new", "any"), 2, false, "~.55"),
            (lint("new", "any"), 3, false, "~.79"),
            (lint("new", "any"), 1, true, "~.20"),
            (lint("known", "good"), 1, false, "~.70"),
            (lint("known", "bad"), 1, false, "~.10"),
            (lint("known", "other"), 1, false, "~.28"),
        ];
        for (raw_finding, sources, is_outside, expected) in cases {
            let raw_findings = std::iter::once(&raw_finding);
            let confidence = Confidence::of(
                raw_findings,
                Severity::Warning,
                sources,
                &history,
                is_outside,
            );
            assert_eq!(confidence.label(), expected, "{}", confidence.basis());
        }
    }

    #[test]
    fn the_highest_stated_number_wins() {
        let raw_findings = [Some(0.2), None, Some(0.3)].map(|confidence| RawFinding {
            confidence,
            ..RawFinding::default()
        });
        let history = SourceHistory::default();
        let confidence = Confidence::of(raw_findings.iter(), Severity::Error, 3, &history, false);
        assert_eq!(confidence, Confidence::Stated(0.3));
    }
}
