//! Getting evidence about a finding or a line: proofs, runs in CI, and related code.

use super::excerpts::show_excerpts;
use super::running;
use super::selection::require_finding;
use crate::app::verify::{self, Proof, VerifyRequest};
use crate::app::{ci, review};
use crate::domain::claim::ProofFile;
use crate::domain::ids::FindingId;
use crate::domain::run::RunKind;
use crate::forge::VerifyInputs;
use crate::tui::action::Action;
use crate::tui::console::Ui;
use crate::tui::overlay::{Editor, Pager, Picker};
use crate::tui::review::ReviewScreen;
use crate::tui::runs::RunJob;

type GetProof = fn(&ReviewScreen, &mut Ui, FindingId);

const PROOF_SOURCES: [(&str, GetProof); 3] = [
    ("write one", write_proof),
    ("use a file", ask_for_proof_file),
    ("use an existing test", choose_test),
];

pub fn look_up(review: &mut ReviewScreen, ui: &mut Ui) {
    if let Some(finding) = require_finding(review, ui) {
        let job = RunJob::LookUp(finding.id.clone());
        running::start(review, ui, job);
    }
}

/// Lists the unchanged code that the current line affects.
pub fn list_affected(review: &ReviewScreen, ui: &mut Ui) {
    // The search needs the line numbers of the whole change.
    if !review.has_numbers_of_change(review.diff.selection().side()) {
        let key = ui.window.key(Action::Parts);
        ui.say(format!(
            "this needs the whole change; {key} goes back to it"
        ));
        return;
    }
    let anchor = review.diff.selection();
    ui.say("searching…");
    ui.with_keys_queued().task(move |open, outbox| {
        let excerpts = review::affected(open, &anchor)?;
        outbox.reply_to_review(move |_, ui| {
            show_excerpts(ui, &format!("Unchanged code tied to {anchor}"), excerpts)
        });
        Ok(())
    });
}

/// Previews the workflow's inputs, and starts it on a yes.
pub fn run_in_ci(review: &ReviewScreen, ui: &mut Ui) {
    let selected = review.findings.selected.clone();
    ui.store_job(move |open, outbox| {
        let inputs = ci::ci_inputs(open, selected.as_ref())?;
        outbox.reply_to_review(|_, ui| {
            let pager = Pager::plain(
                "Start the verify workflow with these inputs?",
                format!("{inputs:#}"),
            );
            ui.show(pager.on_yes("start it", |console| send_to_ci(&mut console.ui, inputs)));
        });
        Ok(())
    });
}

fn send_to_ci(ui: &mut Ui, inputs: VerifyInputs) {
    ui.task(move |open, outbox| {
        ci::send_to_ci(open, &inputs)?;
        outbox.reply_to_review(|_, ui| {
            ui.say(format!(
                "started; {} picks the result up",
                ui.window.key(Action::Refresh)
            ))
        });
        Ok(())
    });
}

pub fn choose_proof(review: &ReviewScreen, ui: &mut Ui) {
    let Some(finding) = require_finding(review, ui) else {
        return;
    };
    let id = finding.id.clone();
    let picker = Picker::of_words(
        "A proof passes on the base and fails on the head",
        &PROOF_SOURCES.map(|(name, _)| name),
    );
    ui.show(picker.on_review_choice(move |review, ui, choice| {
        let (_, get_proof) = PROOF_SOURCES[choice.index];
        get_proof(review, ui, id.clone());
    }));
}

pub fn run_proof(review: &mut ReviewScreen, ui: &mut Ui, id: FindingId, proof: Proof) {
    running::start(
        review,
        ui,
        RunJob::verify(VerifyRequest::Finding(id, Some(proof))),
    );
}

fn write_proof(_review: &ReviewScreen, ui: &mut Ui, id: FindingId) {
    ui.with_keys_queued().task(move |open, outbox| {
        let (file, runner) = verify::proof_to_edit(open, &id)?;
        outbox.reply_to_review(move |review, ui| show_proof_editor(review, ui, id, file, &runner));
        Ok(())
    });
}

fn show_proof_editor(
    review: &ReviewScreen,
    ui: &mut Ui,
    id: FindingId,
    file: ProofFile,
    runner: &str,
) {
    let ProofFile { path, content } = file;
    let draft_name = format!("proof of {id}");
    let editor = Editor::text(&format!("A proof for {runner}, laid at {path}"), &content)
        .with_file_name(&path)
        .with_draft(&draft_name, review);
    ui.show(editor.on_review_save(move |review, ui, saved| {
        let file = ProofFile {
            path,
            content: saved.text + "\n",
        };
        let proof = Proof::File {
            file,
            is_placed: true,
        };
        running::start(
            review,
            ui,
            RunJob::WrittenProof {
                id,
                proof,
                draft_name,
            },
        );
    }));
}

fn ask_for_proof_file(_review: &ReviewScreen, ui: &mut Ui, id: FindingId) {
    let prompt = Editor::line("The proof's path", "");
    ui.show(prompt.on_review_save(move |_, ui, saved| {
        ui.store_job(move |open, outbox| {
            let proof = verify::proof_from(open, saved.text.trim().as_ref())?;
            outbox.reply_to_review(|review, ui| run_proof(review, ui, id, proof));
            Ok(())
        });
    }));
}

fn choose_test(review: &ReviewScreen, ui: &mut Ui, id: FindingId) {
    let mut names: Vec<&str> = Vec::new();
    for run in review.findings.runs() {
        if run.kind == RunKind::Tests {
            names.extend(run.tests.iter().map(|test| test.name.as_str()));
        }
    }
    let picker = if names.is_empty() {
        Picker::new(
            "The test, as file::name (after a run, they are listed)",
            Vec::new(),
        )
        .taking_any_text()
    } else {
        Picker::of_words("Which test?", &names)
    };
    ui.show(picker.on_review_choice(move |review, ui, choice| {
        run_proof(review, ui, id.clone(), Proof::Existing(choice.text))
    }));
}
