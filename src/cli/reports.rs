//! Commands about the repository and the machine rather than one change.

use serde_json::json;

use super::context::Context;
use super::output::Ending;
use crate::app::assess::{self, Assessment};
use crate::app::doctor::{self, Diagnosis};
use crate::app::stats;
use crate::domain::text::{clip, some_of, visible_line};
use crate::error::Result;
use crate::progress::while_waiting;
use crate::tui;

const LONGEST_COMMIT_SUBJECT: usize = 60;
const ITEMS_SHOWN: usize = 12;
const FOLLOW_UPS_SHOWN: usize = 10;

pub fn stats(context: &Context) -> Result<Ending> {
    let stats = stats::collect(&context.app)?;
    context.output.json_or_text(&stats, || stats.chart())
}

pub fn assess(context: &Context) -> Result<Ending> {
    let assessment = while_waiting(true, "reading the repository", || {
        assess::assess(&context.app)
    })?;
    context
        .output
        .json_or_text(&assessment, || assessment_text(&assessment))
}

fn assessment_text(assessment: &Assessment) -> String {
    let mut runners = Vec::new();
    for runner in &assessment.runners {
        let state = runner.problem.as_deref().unwrap_or("ready");
        runners.push(format!("{}: {state}", runner.name));
    }
    let ci_commands = &assessment.ci[..assessment.ci.len().min(ITEMS_SHOWN)];
    let mut untested = assessment.untested.clone();
    if untested.len() > ITEMS_SHOWN {
        let rest = untested.split_off(ITEMS_SHOWN);
        untested.push(some_of(&rest));
    }
    let mut follow_ups = Vec::new();
    for follow_up in assessment.follow_ups.iter().take(FOLLOW_UPS_SHOWN) {
        let change = clip(&follow_up.change, LONGEST_COMMIT_SUBJECT);
        let fix = clip(&follow_up.fix, LONGEST_COMMIT_SUBJECT);
        follow_ups.push(format!("{change}, then {fix}"));
    }

    let verdict = if assessment.worth_running {
        "worth"
    } else {
        "not yet worth"
    };
    let mut text = format!("The verification lane is {verdict} running here.\n");
    text += &section("Why", &assessment.reasons);
    text += &section("Runners", &runners);
    text += &section("Its CI runs", ci_commands);
    text += &section("Source with no tests", &untested);
    text += &section("Changes that needed a follow-up fix", &follow_ups);
    text
}

fn section(heading: &str, items: &[String]) -> String {
    if items.is_empty() {
        return format!("\n{heading}: none\n");
    }
    let mut text = format!("\n{heading}:\n");
    for item in items {
        text += &format!("  {}\n", visible_line(item));
    }
    text
}

pub fn doctor(context: &Context) -> Result<Ending> {
    let mut checks = while_waiting(true, "checking", || doctor::diagnose(&context.app));
    let console =
        tui::check_settings(&context.app).map(|()| "its theme and keys can be read".into());
    checks.push(Diagnosis::new("console", console));
    let json = json!({ "checks": checks });
    context
        .output
        .json_or_text(&json, || checks.iter().map(diagnosis_text).collect())
}

fn diagnosis_text(check: &Diagnosis) -> String {
    let mark = if check.ok { '✓' } else { '✗' };
    let mut text = format!("{mark} {:16}{}\n", check.name, check.detail);
    if let Some(advice) = &check.advice {
        text += &format!("  {:16}{advice}\n", "");
    }
    text
}
