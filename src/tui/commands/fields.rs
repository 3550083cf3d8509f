//! Editing one field of a finding.

use super::saving::save;
use crate::app::triage::{self, FindingEdit};
use crate::app::{OpenChange, viewing};
use crate::domain::anchor::Anchor;
use crate::domain::claim::Severity;
use crate::domain::finding::Finding;
use crate::domain::ids::FindingId;
use crate::domain::risk::Risk;
use crate::tui::console::Ui;
use crate::tui::overlay::{Editor, Picker};
use crate::tui::review::ReviewScreen;

const SEVERITIES: [Severity; 4] = [
    Severity::Error,
    Severity::Warning,
    Severity::Note,
    Severity::Question,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FindingField {
    Text,
    Severity,
    Line,
    Suggestion,
    DropReason,
    Owner,
    RiskClass,
}

impl FindingField {
    pub const ALL: [Self; 7] = [
        Self::Text,
        Self::Severity,
        Self::Line,
        Self::Suggestion,
        Self::DropReason,
        Self::Owner,
        Self::RiskClass,
    ];

    /// The names of stored drafts contain this, so it must not change.
    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Severity => "severity",
            Self::Line => "line",
            Self::Suggestion => "suggestion",
            Self::DropReason => "drop reason",
            Self::Owner => "owner",
            Self::RiskClass => "risk class",
        }
    }

    fn draft_name(self, id: &FindingId) -> String {
        format!("{} of {id}", self.name())
    }

    pub fn parse_draft_name(draft_name: &str) -> Option<(Self, FindingId)> {
        let (name, id) = draft_name.rsplit_once(" of ")?;
        let field = Self::ALL.into_iter().find(|field| field.name() == name)?;
        Some((field, FindingId::new(id)))
    }

    /// The edit that sets this field to `text`. `path` is the finding's file.
    fn edit_from(self, text: String, path: &str) -> FindingEdit {
        let mut edit = FindingEdit::default();
        match self {
            Self::Text => edit.text = Some(text),
            Self::Severity => edit.severity = Severity::from_word(&text),
            Self::Line => edit.anchor = Some(parse_place(&text, path)),
            Self::Suggestion if text.trim().is_empty() => edit.suggestion = Some(None),
            Self::Suggestion => edit.suggestion = Some(Some(text)),
            Self::DropReason => edit.drop_reason = Some(text),
            Self::Owner => edit.owner = Some(text),
            Self::RiskClass => {
                edit.risk = Some(Risk::from(text)).filter(|risk| !risk.name().is_empty())
            }
        }
        edit
    }
}

/// Line numbers alone are taken to be in `path`.
fn parse_place(text: &str, path: &str) -> Anchor {
    let is_only_lines =
        text.starts_with(|c: char| c.is_ascii_digit()) && !text.contains([':', '.', '/']);
    if is_only_lines {
        Anchor::parse(&format!("{path}:{text}"))
    } else {
        Anchor::parse(text)
    }
}

pub fn edit(review: &ReviewScreen, ui: &mut Ui, id: FindingId, field: FindingField) {
    let Some(finding) = review.findings.get(&id) else {
        return;
    };
    let path = finding.anchor.path().unwrap_or_default().to_owned();
    match editor_for(field, finding, review) {
        Some(editor) => {
            let editor = editor.with_draft(&field.draft_name(&id), review);
            ui.show(editor.on_review_save(move |review, ui, saved| {
                apply(review, ui, id, field, field.edit_from(saved.text, &path));
            }));
        }
        None => {
            let picker = Picker::of_words("Severity", &SEVERITIES);
            ui.show(picker.on_review_choice(move |review, ui, choice| {
                apply(
                    review,
                    ui,
                    id.clone(),
                    field,
                    field.edit_from(choice.text, &path),
                );
            }));
        }
    }
}

/// An editor with the field's present value. The severity has none, because it is chosen from a list.
fn editor_for(field: FindingField, finding: &Finding, review: &ReviewScreen) -> Option<Editor> {
    let title = format!("The finding's {}", field.name());
    let editor = match field {
        FindingField::Severity => return None,
        FindingField::Text => {
            let text = format!("{}\n\n{}", finding.title(), finding.body());
            Editor::text(
                "The finding's text; its first line is the title",
                text.trim_end(),
            )
        }
        FindingField::Suggestion => {
            let code = match finding.suggestion() {
                Some(code) => code.to_owned(),
                None => review.diff.text_of(&finding.anchor).unwrap_or_default(),
            };
            Editor::text("The code to suggest; empty for none", &code)
        }
        FindingField::Line => {
            let place = match finding.anchor {
                Anchor::Change => String::new(),
                _ => finding.anchor.to_string(),
            };
            Editor::line(&title, &place).with_help(
                "path:12, path:12-14, a path alone, a line alone, or empty for the whole change",
            )
        }
        FindingField::DropReason => Editor::line(&title, finding.drop_reason().unwrap_or_default()),
        FindingField::Owner => Editor::line(&title, finding.owner().unwrap_or_default())
            .with_help("a login on the forge; the finding's issue is assigned to them"),
        FindingField::RiskClass => {
            Editor::line(&title, finding.stated_risk().map_or("", Risk::name)).with_help(
                "security, data_path, configuration, untested_behaviour, structural, or your own",
            )
        }
    };
    Some(editor)
}

fn apply(
    review: &ReviewScreen,
    ui: &mut Ui,
    id: FindingId,
    field: FindingField,
    edit: FindingEdit,
) {
    let write = move |open: &mut OpenChange| {
        let recorded = triage::edit(open, &id, edit)?;
        viewing::store_draft(open, &field.draft_name(&id), None)?;
        Ok(recorded)
    };
    save(
        review,
        ui.with_keys_queued(),
        write,
        |review, _, touched| {
            if let Some(first) = touched.first() {
                review.select(first.clone());
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_draft_name_gives_back_its_field_and_finding() {
        let id = FindingId::new("ab12");
        for field in FindingField::ALL {
            assert_eq!(
                FindingField::parse_draft_name(&field.draft_name(&id)),
                Some((field, id.clone()))
            );
        }
        assert_eq!(FindingField::parse_draft_name("proof of ab12"), None);
    }

    #[test]
    fn line_numbers_alone_stay_in_the_same_file() {
        for (typed, expected) in [
            ("12", "a.py:12"),
            ("12-14", "a.py:12-14"),
            ("b.py:3", "b.py:3"),
            ("404.html", "404.html"),
        ] {
            assert_eq!(
                parse_place(typed, "a.py"),
                Anchor::parse(expected),
                "{typed}"
            );
        }
    }

    #[test]
    fn an_empty_suggestion_removes_the_old_one() {
        assert_eq!(
            FindingField::Suggestion
                .edit_from(" \n".into(), "")
                .suggestion,
            Some(None)
        );
    }
}
