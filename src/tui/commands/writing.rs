//! Writing comments and suggestions, and going back to drafts.

use super::fields::{self, FindingField};
use super::saving::save;
use super::selection::require_finding;
use crate::app::OpenChange;
use crate::app::triage::{self, OwnComment};
use crate::app::viewing::{self, Unsaved};
use crate::domain::anchor::{Anchor, Side};
use crate::domain::ids::digest;
use crate::domain::text::{clip, one_line};
use crate::render::defuse::fenced;
use crate::tui::console::Ui;
use crate::tui::overlay::{DraftPlace, Editor, Picker, PickerItem};
use crate::tui::review::ReviewScreen;
use crate::tui::theme::StyleRole;

/// In the store, the name of a comment's draft starts with this.
const COMMENT_DRAFT_PREFIX: &str = "comment ";
const DRAFT_PREVIEW_LIMIT: usize = 200;

pub fn comment(review: &mut ReviewScreen, ui: &mut Ui) {
    start_comment(review, ui, "");
}

pub fn suggest(review: &mut ReviewScreen, ui: &mut Ui) {
    let anchor = review.diff.selection();
    match review.diff.text_of(&anchor) {
        Some(code) if anchor.side() == Side::New => {
            start_comment(review, ui, &fenced("suggestion", &code))
        }
        _ => ui.say("a suggestion replaces lines of the new code; move to one first"),
    }
}

/// Opens an editor on the selected lines, with their draft if they have one and otherwise with `text`.
fn start_comment(review: &mut ReviewScreen, ui: &mut Ui, text: &str) {
    let anchor = review.diff.selection();
    review.diff.range_start = None;
    if let Some(draft) = draft_at(review, &anchor) {
        resume_comment(review, ui, draft);
        return;
    }
    let draft_key = digest([review.diff.range.head.as_str(), &format!("{anchor:?}")]);
    let editor = Editor::text(&comment_title(&anchor), text);
    show_comment_editor(
        review,
        ui,
        editor,
        format!("{COMMENT_DRAFT_PREFIX}{draft_key}"),
        anchor,
    );
}

fn comment_title(anchor: &Anchor) -> String {
    let kind = match anchor {
        Anchor::File(_) => " (the whole file)",
        Anchor::Lines(_, Side::Old, _) => " (as it was before the change)",
        _ => "",
    };
    format!("Comment on {anchor}{kind}")
}

fn draft_at<'a>(review: &'a ReviewScreen, anchor: &Anchor) -> Option<&'a Unsaved> {
    // Drafts have the line numbers of the whole change, which differ from those in a diff of only some commits.
    if review.diff.part_label.is_some() {
        return None;
    }
    review.findings.drafts.iter().find(|draft| {
        draft
            .anchor
            .as_ref()
            .is_some_and(|place| overlaps(place, anchor))
    })
}

fn overlaps(one: &Anchor, other: &Anchor) -> bool {
    match (one.lines(), other.lines()) {
        (Some(lines), Some(other_lines)) => {
            one.path() == other.path()
                && one.side() == other.side()
                && lines.distance(other_lines) == 0
        }
        _ => one == other,
    }
}

fn resume_comment(review: &ReviewScreen, ui: &mut Ui, draft: &Unsaved) {
    let anchor = draft.anchor.clone().unwrap_or(Anchor::Change);
    let warning = if draft.code_changed {
        " (its code has changed since you began)"
    } else {
        ""
    };
    let editor = Editor::text(&(comment_title(&anchor) + warning), "");
    show_comment_editor(review, ui, editor, draft.name.clone(), anchor);
}

fn show_comment_editor(
    review: &ReviewScreen,
    ui: &mut Ui,
    editor: Editor,
    draft_name: String,
    anchor: Anchor,
) {
    let place = DraftPlace {
        range: review.diff.range.clone(),
        anchor,
    };
    let editor = editor.with_comment_draft(&draft_name, place.clone(), review);
    ui.show(editor.on_review_save(move |review, ui, saved| {
        let write = move |open: &mut OpenChange| {
            let pin = viewing::pin_in(open, &place.range, place.anchor)?;
            let recorded = triage::comment(
                open,
                OwnComment {
                    pin,
                    text: saved.text,
                    severity: saved.severity,
                },
            )?;
            viewing::store_draft(open, &draft_name, None)?;
            Ok(recorded)
        };
        save(
            review,
            ui.with_keys_queued(),
            write,
            |review, _, touched| {
                review.findings.selected = touched.first().cloned();
                review.findings.arrange();
            },
        );
    }));
}

/// Asks which field of the selected finding to edit.
pub fn choose_field(review: &ReviewScreen, ui: &mut Ui) {
    let Some(finding) = require_finding(review, ui) else {
        return;
    };
    let id = finding.id.clone();
    let picker = Picker::of_words(
        "Edit the finding's",
        &FindingField::ALL.map(FindingField::name),
    );
    ui.show(picker.on_review_choice(move |review, ui, choice| {
        fields::edit(review, ui, id.clone(), FindingField::ALL[choice.index]);
    }));
}

pub fn choose_draft(review: &ReviewScreen, ui: &mut Ui) {
    let drafts = review.findings.drafts.clone();
    let mut items = Vec::new();
    for draft in &drafts {
        let place = draft
            .anchor
            .as_ref()
            .map_or_else(|| draft.name.clone(), Anchor::to_string);
        let start = one_line(&clip(&draft.typing.text, DRAFT_PREVIEW_LIMIT));
        items.push(PickerItem::new(
            ui.window.theme.span(StyleRole::Accent, "✎"),
            format!("{place}: {start}"),
        ));
    }
    let picker = Picker::new("Unsaved text (empty one to discard it)", items);
    ui.show(picker.on_review_choice(move |review, ui, choice| {
        resume_draft(review, ui, &drafts[choice.index])
    }));
}

fn resume_draft(review: &ReviewScreen, ui: &mut Ui, draft: &Unsaved) {
    if draft.name.starts_with(COMMENT_DRAFT_PREFIX) {
        resume_comment(review, ui, draft);
    } else if let Some((field, id)) = FindingField::parse_draft_name(&draft.name)
        && review.findings.get(&id).is_some()
    {
        fields::edit(review, ui, id, field);
    } else {
        // Other drafts cannot be applied from here, but their text can be copied.
        let editor = Editor::text(&draft.name, "").with_draft(&draft.name, review);
        ui.show(
            editor.on_review_save(|_, ui, saved| ui.copy("the text; it is still kept", saved.text)),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_draft_belongs_to_the_lines_that_it_shares() {
        let cases = [
            ("a.py:3-5", "a.py:5", true),
            ("a.py:3-5", "a.py:9", false),
            ("a.py:3", "b.py:3", false),
            ("a.py", "a.py", true),
            ("a.py", "a.py:3", false),
        ];
        for (one, other, expected) in cases {
            assert_eq!(
                overlaps(&Anchor::parse(one), &Anchor::parse(other)),
                expected,
                "{one} and {other}"
            );
        }
    }
}
