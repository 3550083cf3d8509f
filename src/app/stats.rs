//! The maintainer's record with each source and rule, so that the floor can be set from evidence.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Serialize;

use super::App;
use crate::domain::confidence::Tally;
use crate::domain::text::{clip, fraction, visible_line};
use crate::error::Result;

const BAR: usize = 16;
const RULES_SHOWN: usize = 8;

#[derive(Clone, Debug, Default, Serialize)]
pub struct StatsRow {
    pub name: String,
    #[serde(flatten)]
    pub all: Tally,
    /// Those of them that a machine had put below the floor.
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
    let mut sources: BTreeMap<String, (StatsRow, BTreeMap<String, StatsRow>)> = BTreeMap::new();
    let mut tenths: BTreeMap<String, StatsRow> = BTreeMap::new();
    for outcome in app.store()?.outcomes()? {
        let (source, rules) = sources.entry(outcome.source).or_default();
        let band = |tenth: u8| {
            format!(
                "{}-{}",
                fraction(f64::from(tenth) / 10.0),
                fraction(f64::from(tenth + 1) / 10.0)
            )
        };
        let lines = [
            Some(source),
            outcome.rule.map(|rule| rules.entry(rule).or_default()),
            outcome
                .tenth
                .map(|tenth| tenths.entry(band(tenth)).or_default()),
        ];
        for line in lines.into_iter().flatten() {
            line.all.add(outcome.tally);
            line.below_floor.add(if outcome.below_floor {
                outcome.tally
            } else {
                Tally::default()
            });
        }
    }
    let named = |lines: BTreeMap<String, StatsRow>| {
        lines
            .into_iter()
            .map(|(name, line)| StatsRow { name, ..line })
            .collect::<Vec<_>>()
    };
    let busiest_first = |mut lines: Vec<StatsRow>| {
        lines.sort_by_key(|line| std::cmp::Reverse(line.all.decided));
        lines
    };
    let sources = sources.into_iter().map(|(name, (line, rules))| {
        (
            name,
            StatsRow {
                rules: busiest_first(named(rules)),
                ..line
            },
        )
    });
    Ok(Stats {
        sources: busiest_first(named(sources.collect())),
        confidence: named(tenths),
    })
}

impl Stats {
    /// A bar chart in plain text.
    pub fn chart(&self) -> String {
        if self.sources.is_empty() {
            return "No finding has been decided yet. Confirm or drop some, and their sources' records appear here.\n"
                .into();
        }
        let mut chart = format!(
            "{:24} {:BAR$} {:>14}  below floor\n",
            "By source and rule", "", "confirmed"
        );
        for source in &self.sources {
            source.draw("", &mut chart);
            source
                .rules
                .iter()
                .take(RULES_SHOWN)
                .for_each(|rule| rule.draw("  ", &mut chart));
        }
        if !self.confidence.is_empty() {
            chart.push_str("\nBy stated confidence\n");
            self.confidence
                .iter()
                .for_each(|band| band.draw("", &mut chart));
        }
        chart
    }
}

impl StatsRow {
    fn draw(&self, indent: &str, chart: &mut String) {
        let Tally { confirmed, decided } = self.all;
        let filled = (confirmed * BAR).div_ceil(decided.max(1));
        let real = match self.below_floor {
            Tally { decided: 0, .. } => String::new(),
            Tally { confirmed, decided } => format!("  {confirmed}/{decided} real"),
        };
        let (name, share) = (
            format!("{indent}{}", visible_line(&self.name)),
            format!("{confirmed}/{decided}"),
        );
        let bar = "█".repeat(filled) + &"░".repeat(BAR - filled);
        let _ = writeln!(
            chart,
            "{:24} {bar} {:>3}% {share:>9}{real}",
            clip(&name, 24),
            confirmed * 100 / decided.max(1)
        );
    }
}
