//! Opening the composer, and doing what it asks: saving its draft, editing its texts, and posting.

use super::{loading, opening};
use crate::app::post::{self, Draft, ForgeWrite, PostContext, PostPlan, Posted};
use crate::app::viewing;
use crate::error::{Error, Result};
use crate::tui::console::{Console, Ui};
use crate::tui::message::Effect;
use crate::tui::overlay::{Composer, ComposerRequest, ComposerText, Editor};

pub fn open_composer(ui: &mut Ui) {
    ui.show(Composer::new(handle_request));
    // Store jobs run in order, so once this one runs, every earlier decision is in the store.
    ui.store_job(|open, outbox| {
        let floor = open.rules.floor;
        outbox.reply_to_review(move |_, ui| load_composer(ui, floor));
        Ok(())
    });
}

fn load_composer(ui: &mut Ui, floor: f64) {
    ui.task(move |open, outbox| {
        open.rules.floor = floor;
        let (draft, context) = match post::draft(open) {
            Ok(draft) => (draft, post::gather(open)),
            Err(error) => (Draft::default(), Err(error)),
        };
        outbox.reply_to_review(|review, ui| {
            Composer::update(ui, |composer| {
                composer.draft = draft;
                composer.set_context(context);
            });
            loading::reload(review, ui);
        });
        Ok(())
    });
}

fn handle_request(console: &mut Console, request: ComposerRequest) {
    match request {
        ComposerRequest::SaveDraft(draft) => console
            .ui
            .store_job(move |open, _| post::keep_draft(open, &draft)),
        ComposerRequest::Edit(which, text) => edit_text(console, which, &text),
        ComposerRequest::Send {
            draft,
            writes,
            body,
        } => send(&mut console.ui, draft, writes, body),
    }
}

fn edit_text(console: &mut Console, which: ComposerText, text: &str) {
    let Some(review) = &console.review else {
        return;
    };
    let (draft_name, title) = match which {
        ComposerText::Summary => (
            "summary",
            "Summary: what the change does, and whether it does it",
        ),
        ComposerText::Guidance => (
            "guidance",
            "Durable guidance: what should hold beyond this change",
        ),
    };
    let editor = Editor::text(title, text).with_draft(draft_name, review);
    console.ui.show(editor.on_save(move |console, saved| {
        let updated = Composer::update(&mut console.ui, |composer| {
            set_text(&mut composer.draft, which, saved.text);
            composer.draft.clone()
        });
        let Some(draft) = updated else { return };
        console.ui.store_job(move |open, _| {
            post::keep_draft(open, &draft)?;
            viewing::store_draft(open, draft_name, None)
        });
    }));
}

/// An empty summary brings the default one back, while empty guidance stays empty.
fn set_text(draft: &mut Draft, which: ComposerText, text: String) {
    match which {
        ComposerText::Summary if text.trim().is_empty() => draft.summary = None,
        ComposerText::Summary => draft.summary = Some(text),
        ComposerText::Guidance => draft.guidance = Some(text),
    }
}

fn send(ui: &mut Ui, draft: Draft, previewed_writes: Vec<ForgeWrite>, previewed_body: String) {
    ui.task(move |open, outbox| {
        let posted = post::post(open, &draft, |_, plan| {
            Ok(plan.writes == previewed_writes && plan.review.body == previewed_body)
        });
        outbox.reply(|console| after_sending(console, posted));
        Ok(())
    });
}

fn after_sending(console: &mut Console, result: Result<Posted>) {
    match result {
        Ok(Posted {
            post_context,
            plan,
            receipts: Some(receipts),
        }) => {
            let links: String = receipts
                .iter()
                .map(|receipt| format!("{}: {}\n", receipt.kind, receipt.link_and_omissions()))
                .collect();
            finish_review(console, &post_context, &plan, &links);
        }
        Ok(Posted {
            post_context,
            receipts: None,
            ..
        }) => {
            let failure =
                Error::unfinished("something changed since the preview, so nothing was sent")
                    .hint("This is the review as it now stands.");
            Composer::update(&mut console.ui, |composer| {
                composer.set_context(Ok(post_context));
                composer.sending_failed(failure);
            });
        }
        Err(error) => {
            Composer::update(&mut console.ui, |composer| composer.sending_failed(error));
        }
    }
}

fn finish_review(console: &mut Console, context: &PostContext, plan: &PostPlan, links: &str) {
    let subject = format!("{} on {}", plan.verdict, context.change.target());
    let (printed, outcome) = match context.change.pull {
        Some(_) => (format!("posted {subject}\n{links}"), "is posted"),
        None => (
            plan.review.body.clone(),
            "is printed when the console closes",
        ),
    };
    console.ui.effect(Effect::Print(printed));
    opening::go_to_next_change(console);
    console.ui.say(format!("✓ {subject} {outcome}"));
}
