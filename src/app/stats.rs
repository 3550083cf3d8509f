//! How often the maintainer confirmed each source and rule, which helps them to choose a floor.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::App;
use crate::domain::confidence::Tally;
use crate::domain::text::{clip, fraction, visible_line};
use crate::error::Result;
use crate::store::DecisionTally;

const NAME_WIDTH: usize = 24;
const BAR_WIDTH: usize = 16;
const RULES_SHOWN: usize = 8;

#[derive(Clone, Debug, Default, Serialize)]
pub struct StatsRow {
    pub name: String,
    #[serde(flatten)]
    pub all: Tally,
    /// The part of `all` that a machine had put below the floor.
    pub below_floor: Tally,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<StatsRow>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Stats {
    pub sources: Vec<StatsRow>,
    /// By stated confidence, in tenths.
    pub confidence: Vec<StatsRow>,
}

pub fn collect(app: &App) -> Result<Stats> {
    Ok(Stats::of(&app.store()?.outcomes()?))
}

type RowsByName = BTreeMap<String, StatsRow>;

fn add_to_row(rows: &mut RowsByName, name: &str, outcome: &DecisionTally) {
    let row = rows.entry(name.into()).or_insert_with(|| StatsRow {
        name: name.into(),
        ..StatsRow::default()
    });
    row.all.add(outcome.tally);
    if outcome.below_floor {
        row.below_floor.add(outcome.tally);
    }
}

fn most_decided_first(rows: RowsByName) -> Vec<StatsRow> {
    let mut rows: Vec<StatsRow> = rows.into_values().collect();
    rows.sort_by_key(|row| Reverse(row.all.decided));
    rows
}

/// `.60-.70` for 6.
fn confidence_range(tenth: u8) -> String {
    let from = fraction(f64::from(tenth) / 10.0);
    let to = fraction(f64::from(tenth + 1) / 10.0);
    format!("{from}-{to}")
}

impl Stats {
    fn of(outcomes: &[DecisionTally]) -> Self {
        let mut sources = RowsByName::new();
        let mut rules_by_source: BTreeMap<&str, RowsByName> = BTreeMap::new();
        let mut ranges = RowsByName::new();
        for outcome in outcomes {
            add_to_row(&mut sources, &outcome.source, outcome);
            if let Some(rule) = &outcome.rule {
                let rules = rules_by_source.entry(&outcome.source).or_default();
                add_to_row(rules, rule, outcome);
            }
            if let Some(tenth) = outcome.tenth {
                add_to_row(&mut ranges, &confidence_range(tenth), outcome);
            }
        }
        for (name, source) in &mut sources {
            if let Some(rules) = rules_by_source.remove(name.as_str()) {
                source.rules = most_decided_first(rules);
            }
        }
        Self {
            sources: most_decided_first(sources),
            confidence: ranges.into_values().collect(),
        }
    }

    /// A bar chart in plain text.
    pub fn chart(&self) -> String {
        if self.sources.is_empty() {
            return "No finding has been decided yet. Confirm or drop some, and their sources' records appear here.\n"
                .into();
        }
        let mut chart = format!(
            "{:NAME_WIDTH$} {:BAR_WIDTH$} {:>14}  below floor\n",
            "By source and rule", "", "confirmed"
        );
        for source in &self.sources {
            chart += &source.chart_line("");
            for rule in source.rules.iter().take(RULES_SHOWN) {
                chart += &rule.chart_line("  ");
            }
        }
        if !self.confidence.is_empty() {
            chart += "\nBy stated confidence\n";
            for range in &self.confidence {
                chart += &range.chart_line("");
            }
        }
        chart
    }
}

impl StatsRow {
    fn chart_line(&self, indent: &str) -> String {
        let Tally { confirmed, decided } = self.all;
        let name = format!("{indent}{}", visible_line(&self.name));
        let name = clip(&name, NAME_WIDTH);
        let filled = (confirmed * BAR_WIDTH).div_ceil(decided.max(1));
        let bar = "█".repeat(filled) + &"░".repeat(BAR_WIDTH - filled);
        let percent = confirmed * 100 / decided.max(1);
        let share = format!("{confirmed}/{decided}");
        let below_floor = match self.below_floor {
            Tally { decided: 0, .. } => String::new(),
            Tally { confirmed, decided } => format!("  {confirmed}/{decided} real"),
        };
        format!("{name:NAME_WIDTH$} {bar} {percent:>3}% {share:>9}{below_floor}\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::text::one_line;

    #[test]
    fn decisions_add_up_by_source_rule_and_confidence() {
        let outcomes = [
            ("bot", None, Some(4), true, 1, 2),
            ("lint", Some("A1"), None, false, 1, 1),
            ("lint", Some("B2"), None, false, 0, 3),
        ];
        let outcomes =
            outcomes.map(
                |(source, rule, tenth, below_floor, confirmed, decided)| DecisionTally {
                    source: source.into(),
                    rule: rule.map(String::from),
                    tenth,
                    below_floor,
                    tally: Tally { confirmed, decided },
                },
            );
        let chart = Stats::of(&outcomes).chart();
        let lines: Vec<String> = chart.lines().skip(1).map(one_line).collect();
        let expected = [
            "lint ████░░░░░░░░░░░░ 25% 1/4",
            "B2 ░░░░░░░░░░░░░░░░ 0% 0/3",
            "A1 ████████████████ 100% 1/1",
            "bot ████████░░░░░░░░ 50% 1/2 1/2 real",
            "",
            "By stated confidence",
            ".40-.50 ████████░░░░░░░░ 50% 1/2 1/2 real",
        ];
        assert_eq!(lines, expected);
    }
}
