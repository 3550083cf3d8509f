//! Deciding, muting and folding the findings of one rule.

use super::saving::save_entry;
use super::selection::require_finding;
use crate::app::mute;
use crate::app::triage::{self, FindingEdit};
use crate::domain::finding::FindingState;
use crate::domain::log::Decision;
use crate::domain::rule::ToolRule;
use crate::domain::text::count;
use crate::tui::action::Action;
use crate::tui::console::Ui;
use crate::tui::findings::FindingIndex;
use crate::tui::review::ReviewScreen;

/// Decides those of the group that pass the filter.
pub fn decide(review: &ReviewScreen, ui: &mut Ui, decision: Decision) {
    let Some(selected) = require_finding(review, ui) else {
        return;
    };
    let group = selected.group();
    let members = review.findings.listed().filter(|finding| {
        finding.id == selected.id || (group.is_some() && finding.group() == group)
    });
    let entry = triage::step(members, decision, &FindingEdit::default());
    save_entry(
        review,
        ui.with_keys_queued(),
        entry,
        move |review, ui, touched| {
            select_next_open(review);
            let verb = if decision == Decision::Drop {
                "dropped"
            } else {
                "confirmed"
            };
            let undo = ui.window.key(Action::Undo);
            ui.say(format!(
                "{verb} {}; {undo} undoes it",
                count(touched.len(), "finding")
            ));
        },
    );
}

fn select_next_open(review: &mut ReviewScreen) {
    if let Some(next) = review.findings.next_undecided(FindingState::Open) {
        review.select(next.id.clone());
    }
}

pub fn toggle_muted(review: &ReviewScreen, ui: &mut Ui) {
    let Some(finding) = require_finding(review, ui) else {
        return;
    };
    let Some(rule) = ToolRule::of(finding.lead()) else {
        ui.say("this finding has no rule to mute");
        return;
    };
    let part = review.shown_part();
    ui.with_keys_queued().store_job(move |open, outbox| {
        let is_muted = mute::toggle_muted(open, &rule)?;
        let index = FindingIndex::read(open, part.as_ref())?;
        outbox.reply_to_review(move |review, ui| {
            review.set_findings(index);
            if is_muted {
                select_next_open(review);
                ui.say(format!(
                    "{rule} is muted in this repository; its findings are below the floor"
                ));
            } else {
                ui.say(format!("{rule} is no longer muted"));
            }
        });
        Ok(())
    });
}

pub fn toggle_folding(review: &mut ReviewScreen, ui: &mut Ui) {
    review.findings.lists_one_by_one = !review.findings.lists_one_by_one;
    review.rearrange_findings();
    ui.say(if review.findings.lists_one_by_one {
        "each finding has a row"
    } else {
        "each rule's findings share a row"
    });
}
