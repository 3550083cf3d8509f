//! Starting runs, proofs and reviews, and finding the code that a change affects.

use ratatui::text::Span;

use super::{Pane, Review};
use crate::app::Case;
use crate::app::fix::Leave;
use crate::app::review::{Depth, Excerpt};
use crate::app::verify::{Options, Proof, Request, Verified, Watch};
use crate::domain::claim::ProofFile;
use crate::domain::ids::FindingId;
use crate::domain::run::Kind;
use crate::domain::text::{count, one_line};
use crate::error::{Error, Result};
use crate::tui::action::Action;
use crate::tui::console::Ui;
use crate::tui::message::Outbox;
use crate::tui::overlay::{Editor, Item, Picker, Reader, conversation, queue};
use crate::tui::theme::Role;

impl Review {
    pub(super) fn gather_evidence(&mut self, action: Action, ui: &mut Ui) {
        match action {
            Action::Run => self.run(ui),
            Action::RunHighRisk => self.verify(Request::HighRisk, Options::default(), ui),
            Action::Prove => self.choose_proof(ui),
            Action::Cancel => self.runs.cancel(),
            Action::Conversation => conversation::show(self, ui),
            Action::Review | Action::DeepReview => {
                self.runs.start("reviewing".into(), ui, move |case, watch, outbox| {
                    let reviewed = case.review(Depth { deep: action == Action::DeepReview, verify: false }, watch)?;
                    outbox.review(move |_, ui| ui.say(reviewed.summary()));
                    Ok(())
                })
            }
            Action::LookUp => {
                let Some(id) = self.selected(ui).map(|finding| finding.id.clone()) else { return };
                self.runs.start(format!("looking up {id}"), ui, move |case, watch, outbox| {
                    let excerpts = case.look_up(&id, watch)?;
                    outbox.review(|_, ui| show_excerpts("What the finding names", excerpts, ui));
                    Ok(())
                });
            }
            Action::RunInCi => self.run_in_ci(ui),
            Action::Fix => self.runs.start("fixing".into(), ui, fix),
            Action::Pick => ui.desk(|case, outbox| {
                case.pick().map(|_| {
                    outbox.review(|_, ui| ui.say(format!("picked; {} shows the queue", ui.keymap.key(Action::Queue))))
                })
            }),
            // The search reads lines as the whole change numbers them.
            Action::Affected if self.diff.part.is_some() => {
                ui.say(format!("this needs the whole change; {} goes back to it", ui.keymap.key(Action::Parts)))
            }
            Action::Affected => {
                let anchor = self.diff.selection();
                ui.say("searching…");
                ui.holding_keys().task(move |case, outbox| {
                    case.affected(&anchor).map(|found| {
                        outbox
                            .review(move |_, ui| show_excerpts(&format!("Unchanged code tied to {anchor}"), found, ui))
                    })
                });
            }
            _ => {}
        }
    }

    /// Runs the change's tests, and then the selected finding's proof if it has one or a model can write one.
    pub(super) fn run(&mut self, ui: &mut Ui) {
        let finding = self.findings.selected.clone();
        self.runs.start(
            format!("verifying {}", finding.as_ref().map_or("the change", FindingId::as_str)),
            ui,
            move |case, watch, outbox| {
                // With nothing new to run, asking again can only mean running it again.
                let proof = finding.map(|id| case.proof_request(&id, watch)).transpose()?.flatten();
                let again =
                    case.has_run(&Request::Change)? && proof.as_ref().map_or(Ok(true), |proof| case.has_run(proof))?;
                [Request::Change].into_iter().chain(proof).try_for_each(|request| {
                    verify(case, request, Options { again, ..Options::default() }, watch, outbox)
                })
            },
        );
    }

    /// What escalating queues: the finding's proof, or failing that the change's tests.
    pub(super) fn verify_finding(&mut self, id: FindingId, ui: &mut Ui) {
        self.runs.start(format!("verifying {id}"), ui, move |case, watch, outbox| {
            let request = case.proof_request(&id, watch)?.unwrap_or(Request::Change);
            verify(case, request, Options::default(), watch, outbox)
        });
    }

    fn verify(&mut self, request: Request, options: Options, ui: &mut Ui) {
        let label = match &request {
            Request::Finding(id, _) => format!("proving {id}"),
            _ => "verifying".into(),
        };
        self.runs.start(label, ui, move |case, watch, outbox| verify(case, request, options, watch, outbox));
    }

    fn run_in_ci(&self, ui: &mut Ui) {
        let finding = self.findings.selected.clone();
        ui.desk(move |case, outbox| {
            let inputs = case.ci_inputs(finding.as_ref())?;
            outbox.review(|_, ui| {
                let send = Reader::plain("Start the verify workflow with these inputs?", format!("{inputs:#}"));
                ui.show(send.asking("start it", |console| {
                    console.ui.task(move |case, outbox| {
                        case.send_to_ci(&inputs).map(|()| {
                            outbox.review(|_, ui| {
                                ui.say(format!("started; {} picks the result up", ui.keymap.key(Action::Refresh)))
                            })
                        })
                    });
                }));
            });
            Ok(())
        });
    }

    fn choose_proof(&mut self, ui: &mut Ui) {
        let Some(id) = self.selected(ui).map(|finding| finding.id.clone()) else { return };
        let picker = Picker::of_words(
            "A proof passes on the base and fails on the head",
            &["write one", "use a file", "use an existing test"],
        );
        ui.show(picker.then(move |review, ui, choice| {
            let id = id.clone();
            match choice.index {
                0 => ui.holding_keys().task(move |case, outbox| {
                    let (file, runner) = case.proof_to_edit(&id)?;
                    outbox.review(move |review, ui| review.write_proof(id, file, &runner, ui));
                    Ok(())
                }),
                1 => ui.show(Editor::line("The proof's path", "").then(move |_, ui, saved| {
                    ui.desk(move |case, outbox| {
                        let proof = case.proof_from(saved.text.trim().as_ref())?;
                        outbox.review(|review, ui| {
                            review.verify(Request::Finding(id, Some(proof)), Options::default(), ui)
                        });
                        Ok(())
                    });
                })),
                _ => {
                    let runs = review.findings.board.docket.runs.iter().filter(|run| run.kind == Kind::Tests);
                    let names: Vec<&str> = runs.flat_map(|run| &run.tests).map(|test| test.name.as_str()).collect();
                    let picker = if names.is_empty() {
                        Picker::of_words("The test, as file::name (after a run, they are listed)", &names)
                            .taking_any_text()
                    } else {
                        Picker::of_words("Which test?", &names)
                    };
                    ui.show(picker.then(move |review, ui, choice| {
                        review.verify(
                            Request::Finding(id.clone(), Some(Proof::Existing(choice.text))),
                            Options::default(),
                            ui,
                        )
                    }));
                }
            }
        }));
    }

    fn write_proof(&mut self, id: FindingId, ProofFile { path, content }: ProofFile, runner: &str, ui: &mut Ui) {
        let name = format!("proof of {id}");
        let editor =
            Editor::text(&format!("A proof for {runner}, laid at {path}"), &content).kept_as(&name, None, self);
        ui.show(editor.then(move |review, ui, saved| {
            let proof = Proof::File { file: ProofFile { path, content: saved.text + "\n" }, is_placed: true };
            review.runs.start(format!("proving {id}"), ui, move |case, watch, outbox| {
                let verified = verify(case, Request::Finding(id, Some(proof)), Options::default(), watch, outbox)
                    .and_then(|()| case.keep_typing(&name, None));
                outbox.review(|_, ui| Review::read_drafts(ui));
                verified
            });
        }));
    }
}

fn fix(case: &mut Case, watch: Watch<'_>, outbox: &Outbox) -> Result<()> {
    let (mended, _) = case.fix(Leave::default(), watch)?;
    if !mended.passed {
        return Err(Error::unfinished(format!("the fix stopped: {}", mended.reason))
            .hint(format!("What there is of it is commit {}.", mended.commit.short())));
    }
    let handback = case.handback(&mended.commit)?;
    let pushed = if queue::consent(outbox, &handback) {
        case.push_fix_and_requeue(&mended.commit)
    } else {
        Err(Error::unfinished("you declined it"))
    };
    if let Err(error) = pushed {
        return Err(error
            .within("the fix was not pushed")
            .hint(format!("`tribunal fix apply {}` makes the commit.", case.keep_handback(&handback)?.display())));
    }
    // A local change is the user's own branch, which a push does not move.
    let first = if case.change.pull.is_some() { "" } else { "pull it, and " };
    outbox
        .review(move |_, ui| ui.say(format!("✓ pushed; {first}{} opens the new head", ui.keymap.key(Action::Refresh))));
    Ok(())
}

fn show_excerpts(title: &str, excerpts: Vec<Excerpt>, ui: &mut Ui) {
    if excerpts.is_empty() || !ui.overlays.is_empty() {
        return ui.say(format!("{title}: {} found", count(excerpts.len(), "place")));
    }
    let items = excerpts
        .iter()
        .map(|excerpt| Item::new(Span::default(), format!("{}  {}", excerpt.anchor(), excerpt.reason)))
        .collect();
    let anchors: Vec<_> = excerpts.iter().map(Excerpt::anchor).collect();
    let picker = Picker::new(title, items).previewing(move |index, theme, _| {
        let numbered = (excerpts[index].lines.start..).zip(excerpts[index].text.lines());
        numbered
            .map(|(number, line)| {
                vec![theme.span(Role::LineNumber, format!("{number:>4}  ")), line.to_owned().into()].into()
            })
            .collect()
    });
    ui.show(picker.then(move |review, _, choice| review.go_to(&anchors[choice.index])));
}

fn verify(case: &mut Case, request: Request, options: Options, watch: Watch<'_>, outbox: &Outbox) -> Result<()> {
    let Verified { runs, skipped } = case.verify(&request, options, watch)?;
    outbox.review(move |review, ui| {
        if !runs.is_empty() && review.layout.area(Pane::Runs).is_none() {
            ui.say(runs.iter().map(|run| format!("{}: {}", run.kind, run.outcome)).collect::<Vec<_>>().join(" · "));
        }
        if let Some(difference) = runs.iter().find_map(|run| run.wants_fetch.clone()) {
            let fetch = move |console: &mut crate::tui::console::Console| {
                console.with_review(|review, ui| review.verify(request, Options { fetch: true, ..options }, ui))
            };
            ui.show_behind(
                Reader::patch("The change alters its dependencies. Fetch them?", difference)
                    .asking_unbidden("fetch them and run", fetch),
            );
        } else if !skipped.is_empty() && ui.overlays.is_empty() {
            let reason = |(id, why): &(FindingId, String)| {
                let finding = review.findings.board.docket.get(id)?;
                Some(format!("{}  {}\n  {why}\n", finding.anchor.brief(), one_line(finding.title())))
            };
            let reasons = skipped.iter().filter_map(reason).collect();
            ui.show(Reader::plain(
                &format!("{}; no proof was run for {}", count(runs.len(), "run"), count(skipped.len(), "finding")),
                reasons,
            ));
        }
    });
    Ok(())
}
