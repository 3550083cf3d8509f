//! Starting runs, proofs and reviews, and finding the code that a change affects.

use ratatui::text::Span;

use super::{Pane, ReviewScreen};
use crate::app::OpenChange;
use crate::app::ci;
use crate::app::fix;
use crate::app::fix::FixPermissions;
use crate::app::land;
use crate::app::review;
use crate::app::review::{Excerpt, ReviewDepth};
use crate::app::verify;
use crate::app::verify::{Proof, Verified, VerifyOptions, VerifyRequest, Watch};
use crate::app::viewing;
use crate::domain::claim::ProofFile;
use crate::domain::ids::FindingId;
use crate::domain::run::RunKind;
use crate::domain::text::{count, one_line};
use crate::error::{Error, Result};
use crate::tui::action::Action;
use crate::tui::console::Ui;
use crate::tui::message::Outbox;
use crate::tui::overlay::{Editor, Item, Pager, Picker, conversation, queue};
use crate::tui::theme::StyleRole;

impl ReviewScreen {
    pub(super) fn gather_evidence(&mut self, action: Action, ui: &mut Ui) {
        match action {
            Action::Run => self.run(ui),
            Action::RunHighRisk => {
                self.verify(VerifyRequest::HighRisk, VerifyOptions::default(), ui)
            }
            Action::Prove => self.choose_proof(ui),
            Action::Cancel => self.runs.cancel(),
            Action::Conversation => conversation::show(self, ui),
            Action::Review | Action::DeepReview => {
                self.runs
                    .start("reviewing".into(), ui, move |open, watch, outbox| {
                        let reviewed = review::review(
                            open,
                            ReviewDepth {
                                deep: action == Action::DeepReview,
                                verify: false,
                            },
                            watch,
                        )?;
                        outbox.review(move |_, ui| ui.say(reviewed.summary()));
                        Ok(())
                    })
            }
            Action::LookUp => {
                let Some(id) = self.selected(ui).map(|finding| finding.id.clone()) else {
                    return;
                };
                self.runs.start(
                    format!("looking up {id}"),
                    ui,
                    move |open, watch, outbox| {
                        let excerpts = review::look_up(open, &id, watch)?;
                        outbox
                            .review(|_, ui| show_excerpts("What the finding names", excerpts, ui));
                        Ok(())
                    },
                );
            }
            Action::RunInCi => self.run_in_ci(ui),
            Action::Fix => self.runs.start("fixing".into(), ui, fix),
            Action::Pick => ui.store_job(|open, outbox| {
                land::add_to_queue(open).map(|_| {
                    outbox.review(|_, ui| {
                        ui.say(format!(
                            "picked; {} shows the queue",
                            ui.keymap.key(Action::Queue)
                        ))
                    })
                })
            }),
            // The search reads lines as the whole change numbers them.
            Action::Affected if self.diff.part.is_some() => ui.say(format!(
                "this needs the whole change; {} goes back to it",
                ui.keymap.key(Action::Parts)
            )),
            Action::Affected => {
                let anchor = self.diff.selection();
                ui.say("searching…");
                ui.holding_keys().task(move |open, outbox| {
                    review::affected(open, &anchor).map(|found| {
                        outbox.review(move |_, ui| {
                            show_excerpts(&format!("Unchanged code tied to {anchor}"), found, ui)
                        })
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
            format!(
                "verifying {}",
                finding.as_ref().map_or("the change", FindingId::as_str)
            ),
            ui,
            move |open, watch, outbox| {
                // With nothing new to run, asking again can only mean running it again.
                let proof = finding
                    .map(|id| verify::proof_request(open, &id, watch))
                    .transpose()?
                    .flatten();
                let again = verify::has_run(open, &VerifyRequest::Change)?
                    && proof
                        .as_ref()
                        .map_or(Ok(true), |proof| verify::has_run(open, proof))?;
                [VerifyRequest::Change]
                    .into_iter()
                    .chain(proof)
                    .try_for_each(|request| {
                        verify(
                            open,
                            request,
                            VerifyOptions {
                                again,
                                ..VerifyOptions::default()
                            },
                            watch,
                            outbox,
                        )
                    })
            },
        );
    }

    /// What escalating queues: the finding's proof, or failing that the change's tests.
    pub(super) fn verify_finding(&mut self, id: FindingId, ui: &mut Ui) {
        self.runs
            .start(format!("verifying {id}"), ui, move |open, watch, outbox| {
                let request =
                    verify::proof_request(open, &id, watch)?.unwrap_or(VerifyRequest::Change);
                verify(open, request, VerifyOptions::default(), watch, outbox)
            });
    }

    fn verify(&mut self, request: VerifyRequest, options: VerifyOptions, ui: &mut Ui) {
        let label = match &request {
            VerifyRequest::Finding(id, _) => format!("proving {id}"),
            _ => "verifying".into(),
        };
        self.runs.start(label, ui, move |open, watch, outbox| {
            verify(open, request, options, watch, outbox)
        });
    }

    fn run_in_ci(&self, ui: &mut Ui) {
        let finding = self.findings.selected.clone();
        ui.store_job(move |open, outbox| {
            let inputs = ci::ci_inputs(open, finding.as_ref())?;
            outbox.review(|_, ui| {
                let send = Pager::plain(
                    "Start the verify workflow with these inputs?",
                    format!("{inputs:#}"),
                );
                ui.show(send.asking("start it", |console| {
                    console.ui.task(move |open, outbox| {
                        ci::send_to_ci(open, &inputs).map(|()| {
                            outbox.review(|_, ui| {
                                ui.say(format!(
                                    "started; {} picks the result up",
                                    ui.keymap.key(Action::Refresh)
                                ))
                            })
                        })
                    });
                }));
            });
            Ok(())
        });
    }

    fn choose_proof(&mut self, ui: &mut Ui) {
        let Some(id) = self.selected(ui).map(|finding| finding.id.clone()) else {
            return;
        };
        let picker = Picker::of_words(
            "A proof passes on the base and fails on the head",
            &["write one", "use a file", "use an existing test"],
        );
        ui.show(picker.then(move |review, ui, choice| {
            let id = id.clone();
            match choice.index {
                0 => ui.holding_keys().task(move |open, outbox| {
                    let (file, runner) = verify::proof_to_edit(open, &id)?;
                    outbox.review(move |review, ui| review.write_proof(id, file, &runner, ui));
                    Ok(())
                }),
                1 => ui.show(
                    Editor::line("The proof's path", "").then(move |_, ui, saved| {
                        ui.store_job(move |open, outbox| {
                            let proof = verify::proof_from(open, saved.text.trim().as_ref())?;
                            outbox.review(|review, ui| {
                                review.verify(
                                    VerifyRequest::Finding(id, Some(proof)),
                                    VerifyOptions::default(),
                                    ui,
                                )
                            });
                            Ok(())
                        });
                    }),
                ),
                _ => {
                    let runs = review
                        .findings
                        .board
                        .finding_set
                        .runs
                        .iter()
                        .filter(|run| run.kind == RunKind::Tests);
                    let names: Vec<&str> = runs
                        .flat_map(|run| &run.tests)
                        .map(|test| test.name.as_str())
                        .collect();
                    let picker = if names.is_empty() {
                        Picker::of_words(
                            "The test, as file::name (after a run, they are listed)",
                            &names,
                        )
                        .taking_any_text()
                    } else {
                        Picker::of_words("Which test?", &names)
                    };
                    ui.show(picker.then(move |review, ui, choice| {
                        review.verify(
                            VerifyRequest::Finding(id.clone(), Some(Proof::Existing(choice.text))),
                            VerifyOptions::default(),
                            ui,
                        )
                    }));
                }
            }
        }));
    }

    fn write_proof(
        &mut self,
        id: FindingId,
        ProofFile { path, content }: ProofFile,
        runner: &str,
        ui: &mut Ui,
    ) {
        let name = format!("proof of {id}");
        let editor = Editor::text(&format!("A proof for {runner}, laid at {path}"), &content)
            .kept_as(&name, None, self);
        ui.show(editor.then(move |review, ui, saved| {
            let proof = Proof::File {
                file: ProofFile {
                    path,
                    content: saved.text + "\n",
                },
                is_placed: true,
            };
            review
                .runs
                .start(format!("proving {id}"), ui, move |open, watch, outbox| {
                    let verified = verify(
                        open,
                        VerifyRequest::Finding(id, Some(proof)),
                        VerifyOptions::default(),
                        watch,
                        outbox,
                    )
                    .and_then(|()| viewing::keep_typing(open, &name, None));
                    outbox.review(|_, ui| ReviewScreen::read_drafts(ui));
                    verified
                });
        }));
    }
}

fn fix(open: &mut OpenChange, watch: Watch<'_>, outbox: &Outbox) -> Result<()> {
    let (fixed, _) = fix::fix(open, FixPermissions::default(), watch)?;
    if !fixed.passed {
        return Err(
            Error::unfinished(format!("the fix stopped: {}", fixed.reason)).hint(format!(
                "What there is of it is commit {}.",
                fixed.commit.short()
            )),
        );
    }
    let handback = fix::make_handback(open, &fixed.commit)?;
    let pushed = if queue::consent(outbox, &handback) {
        land::push_fix_and_requeue(open, &fixed.commit)
    } else {
        Err(Error::unfinished("you declined it"))
    };
    if let Err(error) = pushed {
        return Err(error.context("the fix was not pushed").hint(format!(
            "`tribunal fix apply {}` makes the commit.",
            fix::keep_handback(open, &handback)?.display()
        )));
    }
    // A local change is the user's own branch, which a push does not move.
    let first = if open.change.pull.is_some() {
        ""
    } else {
        "pull it, and "
    };
    outbox.review(move |_, ui| {
        ui.say(format!(
            "✓ pushed; {first}{} opens the new head",
            ui.keymap.key(Action::Refresh)
        ))
    });
    Ok(())
}

fn show_excerpts(title: &str, excerpts: Vec<Excerpt>, ui: &mut Ui) {
    if excerpts.is_empty() || !ui.overlays.is_empty() {
        return ui.say(format!("{title}: {} found", count(excerpts.len(), "place")));
    }
    let items = excerpts
        .iter()
        .map(|excerpt| {
            Item::new(
                Span::default(),
                format!("{}  {}", excerpt.anchor(), excerpt.reason),
            )
        })
        .collect();
    let anchors: Vec<_> = excerpts.iter().map(Excerpt::anchor).collect();
    let picker = Picker::new(title, items).previewing(move |index, theme, _| {
        let numbered = (excerpts[index].lines.start..).zip(excerpts[index].text.lines());
        numbered
            .map(|(number, line)| {
                vec![
                    theme.span(StyleRole::LineNumber, format!("{number:>4}  ")),
                    line.to_owned().into(),
                ]
                .into()
            })
            .collect()
    });
    ui.show(picker.then(move |review, _, choice| review.go_to(&anchors[choice.index])));
}

fn verify(
    open: &mut OpenChange,
    request: VerifyRequest,
    options: VerifyOptions,
    watch: Watch<'_>,
    outbox: &Outbox,
) -> Result<()> {
    let Verified { runs, skipped } = verify::verify(open, &request, options, watch)?;
    outbox.review(move |review, ui| {
        if !runs.is_empty() && review.layout.area(Pane::Runs).is_none() {
            ui.say(
                runs.iter()
                    .map(|run| format!("{}: {}", run.kind, run.outcome))
                    .collect::<Vec<_>>()
                    .join(" · "),
            );
        }
        if let Some(difference) = runs.iter().find_map(|run| run.wants_fetch.clone()) {
            let fetch = move |console: &mut crate::tui::console::Console| {
                console.with_review(|review, ui| {
                    review.verify(
                        request,
                        VerifyOptions {
                            fetch: true,
                            ..options
                        },
                        ui,
                    )
                })
            };
            ui.show_behind(
                Pager::patch(
                    "The change alters its dependencies. Fetch them?",
                    difference,
                )
                .asking_unbidden("fetch them and run", fetch),
            );
        } else if !skipped.is_empty() && ui.overlays.is_empty() {
            let reason = |(id, why): &(FindingId, String)| {
                let finding = review.findings.board.finding_set.get(id)?;
                Some(format!(
                    "{}  {}\n  {why}\n",
                    finding.anchor.brief(),
                    one_line(finding.title())
                ))
            };
            let reasons = skipped.iter().filter_map(reason).collect();
            ui.show(Pager::plain(
                &format!(
                    "{}; no proof was run for {}",
                    count(runs.len(), "run"),
                    count(skipped.len(), "finding")
                ),
                reasons,
            ));
        }
    });
    Ok(())
}
