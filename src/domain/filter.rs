//! Choosing and ordering findings.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::str::FromStr;

use super::claim::Severity;
use super::finding::{Finding, FindingState};
use crate::error::{Error, Result};

pub const SYNTAX: &str = "state:open severity:error source:NAME rule:NAME file:PART confidence>0.5 is:outside, or words; a leading - negates";

/// Added to a bound to turn `>` into `>=`, and `<=` into `<`.
const JUST_ABOVE: f64 = 1e-9;

/// Any text in a criterion is in lower case.
#[derive(Clone, Debug, PartialEq)]
enum Criterion {
    State(Vec<FindingState>),
    Severity(Vec<Severity>),
    Source(String),
    Rule(String),
    File(String),
    ConfidenceAtLeast(f64),
    ConfidenceBelow(f64),
    Outside,
    Word(String),
}

/// One word of a filter.
#[derive(Clone, Debug, PartialEq)]
struct FilterTerm {
    criterion: Criterion,
    is_negated: bool,
}

/// Accepts the findings that meet all of its terms.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    /// The filter as it was typed.
    pub text: String,
    terms: Vec<FilterTerm>,
}

impl FromStr for Filter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lowercase = text.to_lowercase();
        let terms = lowercase.split_whitespace().map(parse_term);
        Ok(Self {
            text: text.trim().into(),
            terms: terms.collect::<Result<_>>()?,
        })
    }
}

impl Filter {
    pub fn accepts(&self, finding: &Finding) -> bool {
        self.terms
            .iter()
            .all(|term| term.criterion.is_met_by(finding) != term.is_negated)
    }
}

fn parse_term(word: &str) -> Result<FilterTerm> {
    let is_negated = word.len() > 1 && word.starts_with('-');
    let word = if is_negated { &word[1..] } else { word };
    let Some(criterion) = parse_criterion(word) else {
        let message = format!("`{word}` is not a filter");
        return Err(Error::input(message).hint(format!("Write {SYNTAX}.")));
    };
    Ok(FilterTerm {
        criterion,
        is_negated,
    })
}

fn parse_criterion(word: &str) -> Option<Criterion> {
    let Some(index) = word.find([':', '<', '>']) else {
        return Some(Criterion::Word(word.into()));
    };
    let field = &word[..index];
    let sign = &word[index..=index];
    let value = &word[index + 1..];
    let criterion = match (field, sign) {
        ("is", ":") if value == "outside" => Criterion::Outside,
        ("state" | "is", ":") => Criterion::State(parse_list(value, parse_state)?),
        ("severity", ":") => Criterion::Severity(parse_list(value, Severity::from_word)?),
        ("source", ":") => Criterion::Source(value.into()),
        ("rule", ":") => Criterion::Rule(value.into()),
        ("file" | "path", ":") => Criterion::File(value.replace('*', "")),
        ("confidence", "<" | ">") => parse_confidence(sign, value)?,
        (_, ":") if looks_like_a_field(field, value) => return None,
        _ => Criterion::Word(word.into()),
    };
    Some(criterion)
}

/// `sevrity:error` is a mistake, but `Vec::new` and `app.py:12` are words to search for.
fn looks_like_a_field(field: &str, value: &str) -> bool {
    field.chars().all(char::is_alphabetic) && value.starts_with(char::is_alphabetic)
}

fn parse_list<T>(list: &str, parse_item: fn(&str) -> Option<T>) -> Option<Vec<T>> {
    list.split(',').map(parse_item).collect()
}

/// Reads a state's name, or the start of it.
fn parse_state(name: &str) -> Option<FindingState> {
    if name.is_empty() {
        return None;
    }
    let name = name.replace(['_', '-'], " ");
    FindingState::ALL
        .into_iter()
        .find(|state| state.to_string().starts_with(&name))
}

fn parse_confidence(sign: &str, value: &str) -> Option<Criterion> {
    let or_equal = value.starts_with('=');
    let bound: f64 = value.trim_start_matches('=').parse().ok()?;
    Some(match sign {
        ">" if or_equal => Criterion::ConfidenceAtLeast(bound),
        ">" => Criterion::ConfidenceAtLeast(bound + JUST_ABOVE),
        _ if or_equal => Criterion::ConfidenceBelow(bound + JUST_ABOVE),
        _ => Criterion::ConfidenceBelow(bound),
    })
}

impl Criterion {
    fn is_met_by(&self, finding: &Finding) -> bool {
        match self {
            Self::State(states) => states.contains(&finding.state),
            Self::Severity(severities) => severities.contains(&finding.severity),
            Self::Source(name) => finding.raw_findings().any(|raw| has(&raw.source, name)),
            Self::Rule(name) => finding
                .raw_findings()
                .filter_map(|raw| raw.rule.as_deref())
                .any(|rule| has(rule, name)),
            Self::File(part) => finding.anchor.path().is_some_and(|path| has(path, part)),
            Self::ConfidenceAtLeast(bound) => finding.confidence.value() >= *bound,
            Self::ConfidenceBelow(bound) => finding.confidence.value() < *bound,
            Self::Outside => finding.is_outside,
            Self::Word(word) => has(finding.title(), word) || has(finding.body(), word),
        }
    }
}

fn has(text: &str, lowercase_part: &str) -> bool {
    text.to_lowercase().contains(lowercase_part)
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
    /// By severity, then confidence, with those in their second round first and those below the floor last.
    #[default]
    Severity,
    Confidence,
    File,
    Source,
    Rule,
    State,
}

impl SortOrder {
    /// Findings that compare as equal stay in rank order, which is by severity and then by confidence.
    fn compare(self, a: &Finding, b: &Finding) -> Ordering {
        match self {
            Self::Severity => {
                let group = |finding: &Finding| {
                    (
                        !finding.is_in_second_round(),
                        finding.floor_reason.is_some(),
                    )
                };
                group(a).cmp(&group(b))
            }
            Self::Confidence => b.confidence.value().total_cmp(&a.confidence.value()),
            Self::File => a.anchor.cmp(&b.anchor),
            Self::Source => a.lead().source.cmp(&b.lead().source),
            Self::Rule => a.lead().source_and_rule().cmp(&b.lead().source_and_rule()),
            Self::State => a.state.cmp(&b.state),
        }
    }
}

/// The indices of the findings that `filter` accepts, in `order`. `findings` must be in rank order.
pub fn arrange(findings: &[Finding], filter: &Filter, order: SortOrder) -> Vec<usize> {
    let mut chosen: Vec<usize> = (0..findings.len())
        .filter(|index| filter.accepts(&findings[*index]))
        .collect();
    chosen.sort_by(|a, b| order.compare(&findings[*a], &findings[*b]));
    chosen
}

/// Fewer findings of one rule than this are listed one by one.
const SMALLEST_FOLDED_GROUP: usize = 3;

/// Brings each large group together where its first finding is. `order` has indices into `findings`, and the result
/// has one list for each such group and for each other finding.
pub fn gather_groups(findings: &[Finding], order: &[usize]) -> Vec<Vec<usize>> {
    let mut groups: HashMap<_, Vec<usize>> = HashMap::new();
    for index in order {
        if let Some(group) = findings[*index].group() {
            groups.entry(group).or_default().push(*index);
        }
    }
    let mut rows = Vec::new();
    for index in order {
        match findings[*index].group().map(|group| &groups[&group]) {
            Some(members) if members.len() >= SMALLEST_FOLDED_GROUP => {
                rows.extend((members[0] == *index).then(|| members.clone()));
            }
            _ => rows.push(vec![*index]),
        }
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::Criterion::*;
    use super::{FindingState, JUST_ABOVE, parse_criterion, parse_term};
    use crate::domain::claim;

    #[test]
    fn words_are_read_as_criteria() {
        let states = vec![FindingState::Open, FindingState::BelowFloor];
        let cases = [
            ("state:open,below_f", Some(State(states))),
            (
                "severity:high",
                Some(Severity(vec![claim::Severity::Error])),
            ),
            ("is:outside", Some(Outside)),
            ("path:*.rs", Some(File(".rs".into()))),
            ("confidence>=0.5", Some(ConfidenceAtLeast(0.5))),
            ("confidence>0.5", Some(ConfidenceAtLeast(0.5 + JUST_ABOVE))),
            ("confidence<0.5", Some(ConfidenceBelow(0.5))),
            ("confidence<=0.5", Some(ConfidenceBelow(0.5 + JUST_ABOVE))),
            ("vec::new", Some(Word("vec::new".into()))),
            ("app.py:12", Some(Word("app.py:12".into()))),
            ("sevrity:error", None),
            ("state:", None),
            ("confidence>high", None),
        ];
        for (word, expected) in cases {
            assert_eq!(parse_criterion(word), expected, "{word}");
        }
    }

    #[test]
    fn a_leading_minus_negates_unless_it_stands_alone() {
        for (typed, word, is_negated) in [("-a", "a", true), ("a", "a", false), ("-", "-", false)] {
            let term = parse_term(typed).unwrap();
            assert_eq!(term.criterion, Word(word.into()));
            assert_eq!(term.is_negated, is_negated, "{typed}");
        }
    }
}
