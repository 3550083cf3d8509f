//! Comments, suggestions and edits, and the drafts that they leave while unfinished.

use super::ReviewScreen;
use crate::app::triage;
use crate::app::triage::{FindingEdit, OwnComment};
use crate::app::viewing;
use crate::app::viewing::Unsaved;
use crate::domain::anchor::{Anchor, Side};
use crate::domain::claim::Severity;
use crate::domain::ids::{FindingId, digest};
use crate::domain::risk::Risk;
use crate::domain::text::{clip, one_line};
use crate::tui::action::Action;
use crate::tui::console::Ui;
use crate::tui::overlay::{Editor, Item, Picker};
use crate::tui::theme::StyleRole;

const COMMENT: &str = "comment ";
const FIELDS: [&str; 7] = [
    "text",
    "severity",
    "line",
    "suggestion",
    "drop reason",
    "owner",
    "risk class",
];

impl ReviewScreen {
    pub(super) fn write(&mut self, action: Action, ui: &mut Ui) {
        match action {
            Action::Range if self.diff.range_from.is_some() => self.diff.range_from = None,
            Action::Range => {
                (self.diff.range_from, self.focus) = (
                    self.diff.file().map(|_| self.diff.cursor),
                    super::Pane::Diff,
                )
            }
            Action::Comment => self.comment(self.diff.selection(), String::new(), ui),
            Action::Suggest => {
                match self
                    .diff
                    .text_of(&self.diff.selection())
                    .filter(|_| self.diff.selection().side() == Side::New)
                {
                    Some(code) => self.comment(
                        self.diff.selection(),
                        crate::domain::defuse::fenced("suggestion", &code),
                        ui,
                    ),
                    None => {
                        ui.say("a suggestion replaces lines of the new code; move to one first")
                    }
                }
            }
            Action::Edit => {
                if let Some(id) = self.selected(ui).map(|finding| finding.id.clone()) {
                    ui.show(Picker::of_words("Edit the finding's", &FIELDS).then(
                        move |review, ui, choice| review.edit(id.clone(), FIELDS[choice.index], ui),
                    ));
                }
            }
            Action::Drafts => self.choose_draft(ui),
            _ => {}
        }
    }

    fn comment(&mut self, anchor: Anchor, start: String, ui: &mut Ui) {
        let is_here = |place: &Anchor| {
            place.path() == anchor.path()
                && (*place == anchor
                    || (anchor.side() == place.side()
                        && place
                            .lines()
                            .zip(anchor.lines())
                            .is_some_and(|(a, b)| a.distance(b) == 0)))
        };
        let draft = self
            .findings
            .drafts
            .iter()
            .find(|draft| self.diff.part.is_none() && draft.anchor.as_ref().is_some_and(is_here))
            .cloned();
        self.diff.range_from = None;
        match draft {
            Some(draft) => self.resume_comment(draft, ui),
            None => {
                let name = format!(
                    "{COMMENT}{}",
                    digest([self.diff.span.head.as_str(), &format!("{anchor:?}")])
                );
                self.open_comment(
                    Editor::text(&format!("Comment on {anchor}"), &start),
                    &name,
                    anchor,
                    ui,
                );
            }
        }
    }

    fn resume_comment(&mut self, draft: Unsaved, ui: &mut Ui) {
        let anchor = draft.anchor.unwrap_or_default();
        let flag = if draft.code_changed {
            " (its code has changed since you began)"
        } else {
            ""
        };
        self.open_comment(
            Editor::text(&format!("Comment on {anchor}{flag}"), ""),
            &draft.name,
            anchor,
            ui,
        );
    }

    fn open_comment(&mut self, editor: Editor, name: &str, anchor: Anchor, ui: &mut Ui) {
        let span = self.diff.span.clone();
        let editor = editor
            .kept_as(name, Some((span.clone(), anchor.clone())), self)
            .with_severity();
        let name = name.to_owned();
        ui.show(editor.then(move |review, ui, saved| {
            let work = move |open: &mut crate::app::OpenChange| {
                let pin = viewing::pin_in(open, &span, anchor)?;
                triage::comment(
                    open,
                    OwnComment {
                        pin,
                        text: saved.text,
                        severity: saved.severity,
                    },
                )
                .and_then(|recorded| viewing::keep_typing(open, &name, None).map(|()| recorded))
            };
            review.save(ui.holding_keys(), work, |review, _, touched| {
                review.findings.selected = touched.first().cloned();
                review.findings.arrange();
            });
        }));
    }

    /// Has the list of drafts read again.
    pub fn read_drafts(ui: &mut Ui) {
        ui.holding_keys().store_job(|open, outbox| {
            viewing::unsaved(open)
                .map(|drafts| outbox.review(|review, _| review.findings.drafts = drafts))
        });
    }

    fn choose_draft(&mut self, ui: &mut Ui) {
        let drafts = self.findings.drafts.clone();
        let label = |draft: &Unsaved| {
            format!(
                "{}: {}",
                draft
                    .anchor
                    .as_ref()
                    .map_or_else(|| draft.name.clone(), Anchor::to_string),
                one_line(&clip(&draft.typing.text, 200))
            )
        };
        let items = drafts
            .iter()
            .map(|draft| Item::new(ui.theme.span(StyleRole::Accent, "✎"), label(draft)))
            .collect();
        ui.show(
            Picker::new("Unsaved text (empty one to discard it)", items).then(
                move |review, ui, choice| {
                    let draft = drafts[choice.index].clone();
                    let field = draft.name.rsplit_once(" of ").and_then(|(field, id)| {
                        Some((
                            *FIELDS.iter().find(|known| **known == field)?,
                            FindingId::new(id),
                        ))
                    });
                    match field {
                        _ if draft.name.starts_with(COMMENT) => review.resume_comment(draft, ui),
                        Some((field, id))
                            if review.findings.board.finding_set.get(&id).is_some() =>
                        {
                            review.edit(id, field, ui)
                        }
                        _ => ui.show(
                            Editor::text(&draft.name, "")
                                .kept_as(&draft.name, None, review)
                                .then(|_, ui, saved| {
                                    ui.copy("the text; it is still kept", saved.text)
                                }),
                        ),
                    }
                },
            ),
        );
    }

    fn edit(&mut self, id: FindingId, field: &'static str, ui: &mut Ui) {
        let Some(finding) = self.findings.board.finding_set.get(&id) else {
            return;
        };
        let name = format!("{field} of {id}");
        let title = format!("The finding's {field}");
        let editor = match field {
            "severity" => {
                let picker = Picker::of_words("Severity", &["error", "warning", "note"]);
                return ui.show(picker.then(move |review, ui, choice| {
                    review.apply(
                        id.clone(),
                        FindingEdit {
                            severity: Severity::from_word(&choice.text),
                            ..FindingEdit::default()
                        },
                        name.clone(),
                        ui,
                    )
                }));
            }
            "text" => Editor::text(
                "The finding's text; its first line is the title",
                format!("{}\n\n{}", finding.title(), finding.body()).trim_end(),
            ),
            "suggestion" => Editor::text(
                "The code to suggest; empty for none",
                &finding
                    .suggestion()
                    .map(String::from)
                    .or_else(|| self.diff.text_of(&finding.anchor))
                    .unwrap_or_default(),
            ),
            "line" => Editor::line(
                &title,
                &finding
                    .anchor
                    .path()
                    .map(|_| finding.anchor.to_string())
                    .unwrap_or_default(),
            )
            .hinting(
                "path:12, path:12-14, a path alone, a line alone, or empty for the whole change",
            ),
            "drop reason" => Editor::line(&title, finding.drop_reason().unwrap_or_default()),
            "owner" => Editor::line(&title, finding.owner().unwrap_or_default())
                .hinting("a GitHub login; the finding's issue is assigned to them"),
            _ => Editor::line(&title, finding.stated_risk().map_or("", Risk::name)).hinting(
                "security, data_path, configuration, untested_behaviour, structural, or your own",
            ),
        };
        let path = finding.anchor.path().unwrap_or_default().to_owned();
        ui.show(
            editor
                .kept_as(&name, None, self)
                .then(move |review, ui, saved| {
                    let (text, mut edit) = (saved.text, FindingEdit::default());
                    match field {
                        "text" => edit.text = Some(text),
                        "suggestion" => {
                            edit.suggestion =
                                Some(Some(text).filter(|code| !code.trim().is_empty()))
                        }
                        "line"
                            if text.starts_with(|c: char| c.is_ascii_digit())
                                && !text.contains([':', '.', '/']) =>
                        {
                            edit.anchor = Some(Anchor::parse(&format!("{path}:{text}")))
                        }
                        "line" => edit.anchor = Some(Anchor::parse(&text)),
                        "drop reason" => edit.drop_reason = Some(text),
                        "owner" => edit.owner = Some(text),
                        _ => {
                            edit.risk =
                                Some(Risk::from(text)).filter(|risk| !risk.name().is_empty())
                        }
                    }
                    review.apply(id, edit, name, ui);
                }),
        );
    }

    fn apply(&mut self, id: FindingId, edit: FindingEdit, draft: String, ui: &mut Ui) {
        let work = move |open: &mut crate::app::OpenChange| {
            triage::edit(open, &id, edit)
                .and_then(|recorded| viewing::keep_typing(open, &draft, None).map(|()| recorded))
        };
        self.save(ui.holding_keys(), work, |review, _, touched| {
            review.select(touched.first().cloned())
        });
    }
}
