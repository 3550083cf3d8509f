//! Deciding, filtering and regrouping findings.

use strum::VariantArray;

use super::ReviewScreen;
use crate::app;
use crate::app::triage::{self, FindingEdit};
use crate::domain::filter::{self, SortOrder};
use crate::domain::finding::{Finding, FindingState};
use crate::domain::ids::FindingId;
use crate::domain::log::{Decision, LogEntry};
use crate::domain::review::agent_brief;
use crate::domain::text::{count, fraction, one_line};
use crate::tui::action::Action;
use crate::tui::console::Ui;
use crate::tui::findings::{self, Board};
use crate::tui::overlay::{Composer, Editor, Item, Picker};

const FILTER: &str = "Filter the findings";
const FLOOR_STEP: f64 = 0.05;
const DROP_REASONS: [&str; 5] = [
    "not a bug",
    "intended",
    "was there before",
    "not worth changing",
    "duplicate",
];

impl ReviewScreen {
    pub(super) fn triage(&mut self, action: Action, ui: &mut Ui) {
        match action {
            Action::Confirm => self.decide(Decision::Confirm, &FindingEdit::default(), ui),
            Action::Drop => self.decide(Decision::Drop, &FindingEdit::default(), ui),
            Action::Escalate => self.decide(Decision::Escalate, &FindingEdit::default(), ui),
            Action::Reopen => self.decide(Decision::Reopen, &FindingEdit::default(), ui),
            Action::DropWithReason if self.selected(ui).is_some() => {
                let picker =
                    Picker::of_words("Why drop it? Choose, or type your own", &DROP_REASONS)
                        .taking_any_text();
                ui.show(picker.then(|review, ui, choice| {
                    review.decide(
                        Decision::Drop,
                        &FindingEdit {
                            drop_reason: Some(choice.text),
                            ..FindingEdit::default()
                        },
                        ui,
                    )
                }));
            }
            Action::DecideAll => self.decide_all(ui),
            Action::Undo | Action::Redo => {
                let (entry, word) = if action == Action::Undo {
                    (LogEntry::Undo, "undone")
                } else {
                    (LogEntry::Redo, "redone")
                };
                self.save(
                    ui.holding_keys(),
                    move |open| app::triage::record(open, &entry),
                    move |review, ui, touched| {
                        review.select(
                            touched
                                .first()
                                .filter(|id| {
                                    review.findings.listed().any(|finding| finding.id == **id)
                                })
                                .cloned(),
                        );
                        ui.say(format!("{word}: {}", count(touched.len(), "finding")));
                    },
                );
            }
            Action::Next | Action::Previous if self.diff.search.is_some() => {
                self.diff.step_match(action == Action::Next)
            }
            Action::Next | Action::Previous => {
                let next = self.id_of(if action == Action::Next {
                    self.findings.following().next()
                } else {
                    self.findings
                        .following()
                        .nth_back(1)
                        .or(self.findings.current())
                });
                self.select(next);
            }
            Action::BelowFloor => {
                match self.id_of(self.findings.next_undecided(FindingState::BelowFloor)) {
                    None => ui.say("no listed finding is below the floor"),
                    next => self.select(next),
                }
            }
            Action::RaiseFloor => self.move_floor(FLOOR_STEP, ui),
            Action::LowerFloor => self.move_floor(-FLOOR_STEP, ui),
            Action::Filter => {
                let editor =
                    Editor::line(FILTER, &self.findings.filter.text).hinting(filter::SYNTAX);
                ui.show(editor.then(|review, ui, saved| match saved.text.parse() {
                    Ok(filter) => review.rearrange(|findings| findings.filter = filter),
                    Err(error) => {
                        ui.typed.insert(FILTER.into(), saved.text);
                        ui.fail(&error);
                    }
                }));
            }
            Action::Sort => {
                let names: Vec<String> = SortOrder::VARIANTS
                    .iter()
                    .map(SortOrder::to_string)
                    .collect();
                ui.show(
                    Picker::of_words("Sort by", &names).then(|review, _, choice| {
                        review.rearrange(|findings| {
                            findings.order = SortOrder::VARIANTS[choice.index]
                        })
                    }),
                );
            }
            Action::Split => match self.selected(ui).map(triage::split) {
                Some(Ok(entry)) => self.save(
                    ui.holding_keys(),
                    move |open| app::triage::record(open, &entry),
                    |_, ui, touched| {
                        ui.say(format!("split into {}", count(touched.len(), "finding")))
                    },
                ),
                Some(Err(error)) => ui.fail(&error),
                None => {}
            },
            Action::Join => self.join(ui),
            Action::Post => Composer::open(ui),
            Action::Brief => match self
                .findings
                .board
                .finding_set
                .findings
                .iter()
                .filter(|finding| finding.state.is_upheld())
                .collect::<Vec<_>>()
            {
                upheld if upheld.is_empty() => ui.say("no finding is confirmed yet"),
                upheld => ui.copy(
                    &format!("a brief of {}", count(upheld.len(), "finding")),
                    agent_brief(&self.opened.change.target().to_string(), &upheld),
                ),
            },
            _ => self.write(action, ui),
        }
    }

    fn id_of(&self, finding: Option<&Finding>) -> Option<FindingId> {
        finding.map(|finding| finding.id.clone())
    }

    pub(super) fn selected(&self, ui: &mut Ui) -> Option<&Finding> {
        self.findings.current().or_else(|| {
            ui.say("no finding is selected");
            None
        })
    }

    fn rearrange(&mut self, change: impl FnOnce(&mut findings::Findings)) {
        change(&mut self.findings);
        self.findings.arrange();
        self.select(self.findings.selected.clone());
    }

    fn decide(&mut self, decision: Decision, detail: &FindingEdit, ui: &mut Ui) {
        let Some(finding) = self.selected(ui) else {
            return;
        };
        let (entry, id, was) = (
            triage::step([finding], decision, detail),
            finding.id.clone(),
            finding.state,
        );
        self.findings.saving.push(id.clone());
        if decision != Decision::Reopen {
            let below = || {
                self.findings
                    .next_undecided(FindingState::BelowFloor)
                    .filter(|_| was == FindingState::BelowFloor)
            };
            self.select(
                self.id_of(
                    self.findings
                        .next_undecided(FindingState::Open)
                        .or_else(below),
                ),
            );
        }
        self.save(
            ui,
            move |open| app::triage::record(open, &entry),
            move |review, ui, _| {
                if decision == Decision::Escalate {
                    review.verify_finding(id, ui);
                }
                review.say_what_is_left(ui);
            },
        );
    }

    fn say_what_is_left(&self, ui: &mut Ui) {
        if self.findings.saving.is_empty()
            && self.findings.next_undecided(FindingState::Open).is_none()
            && self.findings.filter.text.is_empty()
        {
            let below = self.findings.board.counts[FindingState::BelowFloor as usize];
            let rest = if below > 0 {
                format!(
                    "{} steps through the {below} below the floor, ",
                    ui.keymap.key(Action::BelowFloor)
                )
            } else {
                String::new()
            };
            ui.say(format!(
                "nothing is left open: {rest}{} posts",
                ui.keymap.key(Action::Post)
            ));
        }
    }

    fn decide_all(&mut self, ui: &mut Ui) {
        let ids: Vec<FindingId> = self
            .findings
            .listed()
            .filter(|finding| !finding.state.is_decided())
            .map(|finding| finding.id.clone())
            .collect();
        if ids.is_empty() {
            return ui.say("every listed finding is decided");
        }
        let picker = Picker::of_words(
            &format!(
                "Decide {} in the list, as one step",
                count(ids.len(), "undecided finding")
            ),
            &["drop", "confirm", "escalate"],
        );
        ui.show(picker.then(move |review, ui, choice| {
            let decision = [Decision::Drop, Decision::Confirm, Decision::Escalate][choice.index];
            let entry = triage::step(
                ids.iter()
                    .filter_map(|id| review.findings.board.finding_set.get(id)),
                decision,
                &FindingEdit::default(),
            );
            review.save(
                ui.holding_keys(),
                move |open| app::triage::record(open, &entry),
                |_, ui, touched| {
                    ui.say(format!(
                        "decided {}; {} undoes it",
                        count(touched.len(), "finding"),
                        ui.keymap.key(Action::Undo)
                    ))
                },
            );
        }));
    }

    fn move_floor(&mut self, by: f64, ui: &mut Ui) {
        let floor = (((self.opened.rules.floor + by) * 100.0).round() / 100.0).clamp(0.0, 1.0);
        self.opened.rules.floor = floor;
        let part = self.part();
        ui.say(format!(
            "floor {}, until you close this change",
            fraction(floor)
        ));
        ui.holding_keys().store_job(move |open, outbox| {
            open.rules.floor = floor;
            let finding_set = open.finding_set()?;
            let board = Board::new(open, finding_set, part.as_ref())?;
            outbox.review(|review, ui| review.take_board(board, ui));
            Ok(())
        });
    }

    fn join(&mut self, ui: &mut Ui) {
        let Some(kept) = self.selected(ui) else {
            return;
        };
        let mut others: Vec<&Finding> = self
            .findings
            .board
            .finding_set
            .findings
            .iter()
            .filter(|other| other.id != kept.id)
            .collect();
        others.sort_by_key(|other| {
            (
                other.anchor.path() != kept.anchor.path(),
                other
                    .anchor
                    .lines()
                    .zip(kept.anchor.lines())
                    .map(|(a, b)| a.distance(b)),
            )
        });
        let items = others
            .iter()
            .map(|other| {
                Item::new(
                    findings::glyph(other, &ui.theme),
                    format!("{} {}", other.anchor.brief(), one_line(other.title())),
                )
            })
            .collect();
        let (kept, ids): (_, Vec<FindingId>) = (
            kept.id.clone(),
            others.into_iter().map(|other| other.id.clone()).collect(),
        );
        ui.show(Picker::new("Join which finding to this one?", items).then(
            move |review, ui, choice| {
                let finding_set = &review.findings.board.finding_set;
                if let Some(entry) = finding_set
                    .get(&kept)
                    .map(|kept| triage::join(kept, finding_set.get(&ids[choice.index])))
                {
                    review.save(
                        ui.holding_keys(),
                        move |open| app::triage::record(open, &entry),
                        |_, ui, _| ui.say("joined"),
                    );
                }
            },
        ));
    }
}
