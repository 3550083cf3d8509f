//! Choosing and ordering findings.

use std::str::FromStr;

use super::claim::Severity;
use super::finding::{Finding, FindingState};
use crate::error::{Error, Result};

pub const SYNTAX: &str = "state:open severity:error source:NAME rule:NAME file:PART confidence>0.5 is:outside, or words; a leading - negates";

#[derive(Clone, Debug, PartialEq)]
enum Criterion {
    State(Vec<FindingState>),
    Severity(Vec<Severity>),
    Source(String),
    Rule(String),
    File(String),
    AtLeast(f64),
    Below(f64),
    Outside,
    Word(String),
}

/// Tests that must all give their wanted answer.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    pub text: String,
    tests: Vec<(Criterion, bool)>,
}

impl FromStr for Filter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let test = |word: &str| {
            let (word, wanted) = word
                .strip_prefix('-')
                .filter(|rest| !rest.is_empty())
                .map_or((word, true), |rest| (rest, false));
            let test = parse(word).ok_or_else(|| {
                Error::input(format!("`{word}` is not a filter")).hint(format!("Write {SYNTAX}."))
            })?;
            Ok((test, wanted))
        };
        Ok(Self {
            text: text.trim().into(),
            tests: text
                .to_lowercase()
                .split_whitespace()
                .map(test)
                .collect::<Result<_>>()?,
        })
    }
}

fn parse(word: &str) -> Option<Criterion> {
    let Some(at) = word.find([':', '<', '>']) else {
        return Some(Criterion::Word(word.into()));
    };
    let (field, sign, value) = (&word[..at], &word[at..=at], &word[at + 1..]);
    let state = |name: &str| {
        FindingState::ALL.into_iter().find(|state| {
            !name.is_empty()
                && state
                    .to_string()
                    .starts_with(&name.replace(['_', '-'], " "))
        })
    };
    let bound = || {
        value
            .trim_start_matches('=')
            .parse::<f64>()
            .ok()
            .map(|bound| {
                if value.starts_with('=') == (sign == ">") {
                    bound
                } else {
                    bound + 1e-9
                }
            })
    };
    Some(match (field, sign) {
        ("is", ":") if value == "outside" => Criterion::Outside,
        ("state" | "is", ":") => {
            Criterion::State(value.split(',').map(state).collect::<Option<_>>()?)
        }
        ("severity", ":") => Criterion::Severity(
            value
                .split(',')
                .map(Severity::from_word)
                .collect::<Option<_>>()?,
        ),
        ("source", ":") => Criterion::Source(value.into()),
        ("rule", ":") => Criterion::Rule(value.into()),
        ("file" | "path", ":") => Criterion::File(value.replace('*', "")),
        ("confidence", ">") => Criterion::AtLeast(bound()?),
        ("confidence", "<") => Criterion::Below(bound()?),
        (_, ":")
            if field.chars().all(char::is_alphabetic) && value.starts_with(char::is_alphabetic) =>
        {
            return None;
        }
        _ => Criterion::Word(word.into()),
    })
}

impl Filter {
    pub fn accepts(&self, finding: &Finding) -> bool {
        let has = |text: &str, part: &str| text.to_lowercase().contains(part);
        self.tests.iter().all(|(test, wanted)| {
            *wanted
                == match test {
                    Criterion::State(states) => states.contains(&finding.state),
                    Criterion::Severity(severities) => severities.contains(&finding.severity),
                    Criterion::Source(name) => finding
                        .raw_findings()
                        .any(|raw_finding| has(&raw_finding.source, name)),
                    Criterion::Rule(name) => finding.raw_findings().any(|raw_finding| {
                        raw_finding
                            .rule
                            .as_deref()
                            .is_some_and(|rule| has(rule, name))
                    }),
                    Criterion::File(part) => {
                        finding.anchor.path().is_some_and(|path| has(path, part))
                    }
                    Criterion::AtLeast(bound) => finding.confidence.value() >= *bound,
                    Criterion::Below(bound) => finding.confidence.value() < *bound,
                    Criterion::Outside => finding.is_outside,
                    Criterion::Word(word) => {
                        has(finding.title(), word) || has(finding.body(), word)
                    }
                }
        })
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum SortOrder {
    /// By severity, then confidence, with those below the floor last.
    #[default]
    Severity,
    Confidence,
    File,
    Source,
    State,
}

/// The positions of the findings that `filter` accepts, in `order`. `findings` are in rank order.
pub fn arrange(findings: &[Finding], filter: &Filter, order: SortOrder) -> Vec<usize> {
    let mut chosen: Vec<usize> = (0..findings.len())
        .filter(|at| filter.accepts(&findings[*at]))
        .collect();
    chosen.sort_by(|a, b| {
        let (a, b) = (&findings[*a], &findings[*b]);
        match order {
            SortOrder::Severity => a.below_floor.is_some().cmp(&b.below_floor.is_some()),
            SortOrder::Confidence => b.confidence.value().total_cmp(&a.confidence.value()),
            SortOrder::File => a.anchor.cmp(&b.anchor),
            SortOrder::Source => a.lead().source.cmp(&b.lead().source),
            SortOrder::State => a.state.cmp(&b.state),
        }
    });
    chosen
}
