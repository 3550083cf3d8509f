//! Deciding, filtering and regrouping findings.

use strum::VariantArray;

use super::saving::save_entry;
use super::selection::require_finding;
use crate::app::triage::{self, FindingEdit};
use crate::domain::filter::{self, SortOrder};
use crate::domain::finding::{Finding, FindingState};
use crate::domain::ids::FindingId;
use crate::domain::log::{Decision, LogEntry};
use crate::domain::text::{count, fraction, one_line};
use crate::render::finding::agent_brief;
use crate::tui::action::Action;
use crate::tui::console::Ui;
use crate::tui::findings::{FindingIndex, state_mark};
use crate::tui::overlay::{Editor, Picker, PickerItem};
use crate::tui::review::ReviewScreen;

pub const FLOOR_STEP: f64 = 0.05;
const FILTER_TITLE: &str = "Filter the findings";
const DROP_REASONS: [&str; 5] = [
    "not a bug",
    "intended",
    "was there before",
    "not worth changing",
    "duplicate",
];
const BULK_DECISIONS: [(&str, Decision); 3] = [
    ("drop", Decision::Drop),
    ("confirm", Decision::Confirm),
    ("escalate", Decision::Escalate),
];

pub fn decide(review: &mut ReviewScreen, ui: &mut Ui, decision: Decision) {
    decide_with_detail(review, ui, decision, &FindingEdit::default());
}

/// Selects the next finding at once, so that the next key need not wait for the store.
fn decide_with_detail(
    review: &mut ReviewScreen,
    ui: &mut Ui,
    decision: Decision,
    detail: &FindingEdit,
) {
    let Some(finding) = require_finding(review, ui) else {
        return;
    };
    let entry = triage::step([finding], decision, detail);
    let was_below_floor = finding.state == FindingState::BelowFloor;
    let id = finding.id.clone();
    review.findings.saving.push(id);
    if decision != Decision::Reopen {
        let mut next = review.findings.next_undecided(FindingState::Open);
        if next.is_none() && was_below_floor {
            next = review.findings.next_undecided(FindingState::BelowFloor);
        }
        if let Some(next) = next {
            review.select(next.id.clone());
        }
    }
    save_entry(review, ui, entry, |review, ui, _| {
        say_if_nothing_is_open(review, ui)
    });
}

fn say_if_nothing_is_open(review: &ReviewScreen, ui: &mut Ui) {
    let findings = &review.findings;
    let is_done =
        findings.saving.is_empty() && findings.next_undecided(FindingState::Open).is_none();
    if !is_done || !findings.filter.text.is_empty() {
        return;
    }
    let post = ui.window.key(Action::Post);
    let below = findings.index.count(FindingState::BelowFloor);
    if below > 0 {
        let step = ui.window.key(Action::BelowFloor);
        ui.say(format!(
            "nothing is left open: {step} steps through the {below} below the floor, {post} posts"
        ));
    } else {
        ui.say(format!("nothing is left open: {post} posts"));
    }
}

pub fn drop_with_reason(review: &ReviewScreen, ui: &mut Ui) {
    if require_finding(review, ui).is_none() {
        return;
    }
    let picker =
        Picker::of_words("Why drop it? Choose, or type your own", &DROP_REASONS).taking_any_text();
    ui.show(picker.on_review_choice(|review, ui, choice| {
        let detail = FindingEdit {
            drop_reason: Some(choice.text),
            ..FindingEdit::default()
        };
        decide_with_detail(review, ui, Decision::Drop, &detail);
    }));
}

pub fn decide_all(review: &ReviewScreen, ui: &mut Ui) {
    let undecided = review
        .findings
        .listed()
        .filter(|finding| !finding.state.is_decided());
    let ids: Vec<FindingId> = undecided.map(|finding| finding.id.clone()).collect();
    if ids.is_empty() {
        ui.say("every listed finding is decided");
        return;
    }
    let title = format!(
        "Decide {} in the list, as one step",
        count(ids.len(), "undecided finding")
    );
    let picker = Picker::of_words(&title, &BULK_DECISIONS.map(|(name, _)| name));
    ui.show(picker.on_review_choice(move |review, ui, choice| {
        let (_, decision) = BULK_DECISIONS[choice.index];
        let findings = ids.iter().filter_map(|id| review.findings.get(id));
        let entry = triage::step(findings, decision, &FindingEdit::default());
        save_entry(review, ui.with_keys_queued(), entry, |_, ui, touched| {
            let undo = ui.window.key(Action::Undo);
            ui.say(format!(
                "decided {}; {undo} undoes it",
                count(touched.len(), "finding")
            ));
        });
    }));
}

pub fn undo(review: &ReviewScreen, ui: &mut Ui) {
    move_in_history(review, ui, LogEntry::Undo, "undone");
}

pub fn redo(review: &ReviewScreen, ui: &mut Ui) {
    move_in_history(review, ui, LogEntry::Redo, "redone");
}

fn move_in_history(review: &ReviewScreen, ui: &mut Ui, entry: LogEntry, verb: &'static str) {
    save_entry(
        review,
        ui.with_keys_queued(),
        entry,
        move |review, ui, touched| {
            if let Some(first) = touched.first()
                && review.findings.listed().any(|finding| finding.id == *first)
            {
                review.select(first.clone());
            }
            ui.say(format!("{verb}: {}", count(touched.len(), "finding")));
        },
    );
}

pub fn select_below_floor(review: &mut ReviewScreen, ui: &mut Ui) {
    match review.findings.next_undecided(FindingState::BelowFloor) {
        Some(next) => review.select(next.id.clone()),
        None => ui.say("no listed finding is below the floor"),
    }
}

pub fn move_floor(review: &mut ReviewScreen, ui: &mut Ui, step: f64) {
    let percent = ((review.resolved.rules.floor + step) * 100.0).round();
    let floor = (percent / 100.0).clamp(0.0, 1.0);
    review.resolved.rules.floor = floor;
    ui.say(format!(
        "floor {}, until you close this change",
        fraction(floor)
    ));
    let part = review.shown_part();
    ui.with_keys_queued().store_job(move |open, outbox| {
        open.rules.floor = floor;
        let index = FindingIndex::read(open, part.as_ref())?;
        outbox.reply_to_review(|review, _| review.set_findings(index));
        Ok(())
    });
}

pub fn filter(review: &ReviewScreen, ui: &mut Ui) {
    let editor = Editor::line(FILTER_TITLE, &review.findings.filter.text).with_help(filter::SYNTAX);
    ui.show(
        editor.on_review_save(|review, ui, saved| match saved.text.parse() {
            Ok(filter) => {
                review.findings.filter = filter;
                review.rearrange_findings();
            }
            Err(error) => {
                // The prompt opens with this text next time, so that the user can correct it.
                ui.prompt_texts.insert(FILTER_TITLE.into(), saved.text);
                ui.fail(&error);
            }
        }),
    );
}

pub fn sort(ui: &mut Ui) {
    let picker = Picker::of_words("Sort by", SortOrder::VARIANTS);
    ui.show(picker.on_review_choice(|review, _, choice| {
        review.findings.order = SortOrder::VARIANTS[choice.index];
        review.rearrange_findings();
    }));
}

pub fn split(review: &ReviewScreen, ui: &mut Ui) {
    let Some(finding) = require_finding(review, ui) else {
        return;
    };
    match triage::split(finding) {
        Ok(entry) => save_entry(review, ui.with_keys_queued(), entry, |_, ui, touched| {
            ui.say(format!("split into {}", count(touched.len(), "finding")));
        }),
        Err(error) => ui.fail(&error),
    }
}

pub fn join(review: &ReviewScreen, ui: &mut Ui) {
    let Some(kept) = require_finding(review, ui) else {
        return;
    };
    let mut items = Vec::new();
    let mut ids = Vec::new();
    for other in others_nearest_first(review.findings.all(), kept) {
        let text = format!("{} {}", other.anchor.brief(), one_line(other.title()));
        items.push(PickerItem::new(state_mark(other, &ui.window.theme), text));
        ids.push(other.id.clone());
    }
    let kept_id = kept.id.clone();
    let picker = Picker::new("Join which finding to this one?", items);
    ui.show(picker.on_review_choice(move |review, ui, choice| {
        if let Some(kept) = review.findings.get(&kept_id) {
            let entry = triage::join(kept, review.findings.get(&ids[choice.index]));
            save_entry(review, ui.with_keys_queued(), entry, |_, ui, _| {
                ui.say("joined")
            });
        }
    }));
}

fn others_nearest_first<'a>(all: &'a [Finding], kept: &Finding) -> Vec<&'a Finding> {
    let mut others: Vec<&Finding> = all.iter().filter(|other| other.id != kept.id).collect();
    others.sort_by_key(|other| {
        let is_in_another_file = other.anchor.path() != kept.anchor.path();
        let both_lines = other.anchor.lines().zip(kept.anchor.lines());
        (is_in_another_file, both_lines.map(|(a, b)| a.distance(b)))
    });
    others
}

pub fn copy_brief(review: &ReviewScreen, ui: &mut Ui) {
    let upheld: Vec<&Finding> = review
        .findings
        .all()
        .iter()
        .filter(|finding| finding.state.is_upheld())
        .collect();
    if upheld.is_empty() {
        ui.say("no finding is confirmed yet");
        return;
    }
    let brief = agent_brief(&review.resolved.change.target().to_string(), &upheld);
    ui.copy(
        &format!("a brief of {}", count(upheld.len(), "finding")),
        brief,
    );
}
