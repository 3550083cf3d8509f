//! A text area, or a prompt of a single line. What is typed is kept however it is closed.
//!
//! A *draft* is text that is saved in the store as it is typed. Other text is kept only until the console closes.

use std::any::Any;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::widgets::Widget;
use ratatui_textarea::{CursorMove, TextArea, WrapMode};

use super::frame::{centred, draw_box};
use crate::app::viewing::{self, CommitRange, Typing, Unsaved};
use crate::domain::anchor::Anchor;
use crate::domain::claim::Severity;
use crate::domain::text::visible;
use crate::render::defuse::BREAK;
use crate::tui::action::{Action, Group};
use crate::tui::console::{AfterKey, Console, Overlay, Ui};
use crate::tui::desktop::EditorFile;
use crate::tui::message::Effect;
use crate::tui::paint::put_all;
use crate::tui::review::ReviewScreen;
use crate::tui::text::paragraph;
use crate::tui::theme::StyleRole;
use crate::tui::window::{Hint, Window};

const MAX_WIDTH: u16 = 100;
const TEXT_AREA_HEIGHT: u16 = 12;
const PROMPT_HEIGHT: u16 = 3;
/// [`BREAK`] keeps a mention from notifying anyone, but a text area cannot show it. This replaces it while editing.
const BREAK_WHILE_EDITING: &str = "\u{200c}";

pub struct SavedText {
    pub text: String,
    pub severity: Severity,
}

/// The lines that a comment is about, in the commits that were on screen.
#[derive(Clone)]
pub struct DraftPlace {
    pub range: CommitRange,
    pub anchor: Anchor,
}

#[derive(Clone)]
struct DraftKey {
    name: String,
    place: Option<DraftPlace>,
}

type OnSave = Box<dyn FnOnce(&mut Console, SavedText)>;

pub struct Editor {
    title: String,
    /// Shown under the text.
    help: &'static str,
    text_area: TextArea<'static>,
    /// Text that still equals this is not worth keeping.
    initial_text: String,
    is_one_line: bool,
    last_key_was_enter: bool,
    severity: Option<Severity>,
    /// Tells the user's own editor the language.
    file_name: String,
    draft: Option<DraftKey>,
    on_edit: Option<fn(&mut Console, &str)>,
    on_save: Option<OnSave>,
}

fn new_text_area(text: &str, is_one_line: bool) -> TextArea<'static> {
    let editable = text.replace(BREAK, BREAK_WHILE_EDITING);
    let mut area = TextArea::from(visible(&editable).split('\n'));
    area.set_cursor_line_style(Style::new());
    area.set_wrap_mode(if is_one_line {
        WrapMode::None
    } else {
        WrapMode::WordOrGlyph
    });
    area.move_cursor(CursorMove::Bottom);
    if text.starts_with("```") {
        // Start inside the code block.
        area.move_cursor(CursorMove::Up);
    }
    area.move_cursor(CursorMove::End);
    area
}

fn restore_breaks(text: &str) -> String {
    let mut text = text.to_owned();
    for sign in ['@', '#'] {
        text = text.replace(
            &format!("{sign}{BREAK_WHILE_EDITING}"),
            &format!("{sign}{BREAK}"),
        );
    }
    text
}

impl Editor {
    fn new(title: &str, text: &str, is_one_line: bool) -> Self {
        let text_area = new_text_area(text, is_one_line);
        Self {
            title: title.into(),
            help: "",
            initial_text: text_area.lines().join("\n"),
            text_area,
            is_one_line,
            last_key_was_enter: false,
            severity: None,
            file_name: "text.md".into(),
            draft: None,
            on_edit: None,
            on_save: None,
        }
    }

    pub fn text(title: &str, text: &str) -> Self {
        Self::new(title, text, false)
    }

    pub fn line(title: &str, text: &str) -> Self {
        Self::new(title, text, true)
    }

    pub fn with_help(self, help: &'static str) -> Self {
        Self { help, ..self }
    }

    pub fn with_file_name(self, name: &str) -> Self {
        Self {
            file_name: name.into(),
            ..self
        }
    }

    /// Makes the text a draft, and starts from the draft of that name if there is one.
    pub fn with_draft(mut self, name: &str, review: &ReviewScreen) -> Self {
        if let Some(draft) = review
            .findings
            .drafts
            .iter()
            .find(|draft| draft.name == name)
        {
            self.text_area = new_text_area(&draft.typing.text, self.is_one_line);
            self.severity = draft.typing.severity;
        }
        self.draft = Some(DraftKey {
            name: name.into(),
            place: None,
        });
        self
    }

    /// Like `with_draft`, for a comment, which also has a place and a severity.
    pub fn with_comment_draft(self, name: &str, place: DraftPlace, review: &ReviewScreen) -> Self {
        let mut editor = self.with_draft(name, review);
        editor.draft = Some(DraftKey {
            name: name.into(),
            place: Some(place),
        });
        editor.severity = Some(editor.severity.unwrap_or_default());
        editor
    }

    pub fn on_edit(self, on_edit: fn(&mut Console, &str)) -> Self {
        Self {
            on_edit: Some(on_edit),
            ..self
        }
    }

    pub fn on_save(self, on_save: impl FnOnce(&mut Console, SavedText) + 'static) -> Self {
        Self {
            on_save: Some(Box::new(on_save)),
            ..self
        }
    }

    /// Like `on_save`, for an editor that is opened from the review screen.
    pub fn on_review_save(
        self,
        on_save: impl FnOnce(&mut ReviewScreen, &mut Ui, SavedText) + 'static,
    ) -> Self {
        self.on_save(|console, saved| console.with_review(|review, ui| on_save(review, ui, saved)))
    }

    /// Reads the review screen's list of drafts from the store again.
    pub fn reload_drafts(ui: &mut Ui) {
        ui.with_keys_queued().store_job(|open, outbox| {
            let drafts = viewing::unsaved(open)?;
            outbox.reply_to_review(|review, _| review.findings.drafts = drafts);
            Ok(())
        });
    }

    fn content(&self) -> String {
        self.text_area.lines().join("\n")
    }

    fn text_worth_keeping(&self) -> Option<String> {
        let text = self.content();
        if text == self.initial_text || text.trim().is_empty() {
            return None;
        }
        Some(text)
    }

    fn after_edit(&self, console: &mut Console) {
        if let Some(on_edit) = self.on_edit {
            on_edit(console, &self.content());
        }
        match &self.draft {
            Some(key) => self.store_draft(key, &mut console.ui),
            None => {
                console
                    .ui
                    .prompt_texts
                    .insert(self.title.clone(), self.content());
            }
        }
    }

    fn store_draft(&self, key: &DraftKey, ui: &mut Ui) {
        let DraftKey { name, place } = key.clone();
        let text = self.text_worth_keeping();
        let severity = self.severity;
        ui.named_store_job(&key.name, move |open, _| {
            let pin = match place {
                Some(place) => Some(viewing::pin_in(open, &place.range, place.anchor)?),
                None => None,
            };
            viewing::store_draft(
                open,
                &name,
                text.map(|text| Typing {
                    text,
                    pin,
                    severity,
                }),
            )
        });
    }

    /// Updates the list of drafts at once. Otherwise an editor that is opened again before the store has answered
    /// would start empty.
    fn update_draft_list(&self, text: Option<String>, console: &mut Console) {
        let (Some(key), Some(review)) = (&self.draft, &mut console.review) else {
            return;
        };
        let drafts = &mut review.findings.drafts;
        drafts.retain(|draft| draft.name != key.name);
        if let Some(text) = text {
            drafts.push(Unsaved {
                name: key.name.clone(),
                typing: Typing {
                    text,
                    pin: None,
                    severity: self.severity,
                },
                anchor: key.place.as_ref().map(|place| place.anchor.clone()),
                code_changed: false,
            });
        }
    }

    fn next_severity(&mut self, console: &mut Console) {
        let Some(severity) = self.severity else {
            return;
        };
        self.severity = Some(match severity {
            Severity::Warning => Severity::Error,
            Severity::Error => Severity::Note,
            Severity::Note => Severity::Question,
            Severity::Question => Severity::Warning,
        });
        self.after_edit(console);
    }

    fn save(&mut self, console: &mut Console) {
        console.ui.prompt_texts.remove(&self.title);
        self.update_draft_list(None, console);
        if let Some(on_save) = self.on_save.take() {
            let saved = SavedText {
                text: restore_breaks(&self.content()),
                severity: self.severity.unwrap_or_default(),
            };
            on_save(console, saved);
        }
        // If saving fails, the draft is still in the store, and must be listed again.
        if self.draft.is_some() {
            Self::reload_drafts(&mut console.ui);
        }
    }

    fn close_without_saving(&self, console: &mut Console) {
        if self.draft.is_none() {
            return;
        }
        let text = self.text_worth_keeping();
        if text.is_some() {
            let key = console.ui.window.key(Action::Drafts);
            console
                .ui
                .say(format!("your text is kept; {key} goes back to it"));
        }
        self.update_draft_list(text, console);
        Self::reload_drafts(&mut console.ui);
    }

    fn open_external_editor(&self, ui: &mut Ui) {
        let file = EditorFile {
            name: self.file_name.clone(),
            text: self.content(),
            line: None,
        };
        ui.effect(Effect::Edit(file, Box::new(replace_top_editor_text)));
    }

    /// The box is low on the screen, so that the code that the text is about stays in view.
    fn area(&self, window: &Window) -> Rect {
        let room = usize::from(window.area.width.min(MAX_WIDTH)).saturating_sub(4);
        let help_rows = paragraph(self.help, Style::new(), room).len() as u16;
        let height = if self.is_one_line {
            PROMPT_HEIGHT
        } else {
            TEXT_AREA_HEIGHT
        };
        let area = centred(window, MAX_WIDTH, height + help_rows);
        Rect {
            y: window.body().bottom().saturating_sub(area.height),
            ..area
        }
    }

    fn hints(&self, window: &Window) -> Vec<Hint> {
        let mut hints = Vec::new();
        if self.is_one_line {
            hints.push(Hint::new("Enter", "done"));
        } else {
            hints.push(window.hint(Action::Save));
        }
        if self.severity.is_some() {
            hints.push(window.hint(Action::Severity));
        }
        if !self.is_one_line {
            hints.push(window.hint(Action::External));
        }
        hints.push(Hint::new("Esc", "close, keeping the text"));
        hints
    }
}

fn replace_top_editor_text(console: &mut Console, text: String) {
    let Some(mut overlay) = console.ui.overlays.pop() else {
        return;
    };
    let any: &mut dyn Any = overlay.as_mut();
    if let Some(editor) = any.downcast_mut::<Editor>() {
        editor.text_area = new_text_area("", editor.is_one_line);
        editor.paste(&text.trim_end().replace('\r', "\n"), console);
    }
    console.ui.overlays.push(overlay);
}

impl Overlay for Editor {
    fn on_open(&mut self, ui: &Ui) {
        // A draft comes from the store, and text that is applied as it is typed opens as it was applied.
        if self.draft.is_none()
            && self.on_edit.is_none()
            && let Some(text) = ui.prompt_texts.get(&self.title)
        {
            self.text_area = new_text_area(text, self.is_one_line);
        }
    }

    fn press(&mut self, mut key: KeyEvent, console: &mut Console) -> AfterKey {
        // A terminal sends a line feed as Ctrl-J. A paste with no brackets can have one alone, or after each Enter.
        let follows_enter =
            std::mem::replace(&mut self.last_key_was_enter, key.code == KeyCode::Enter);
        if key.code == KeyCode::Char('j')
            && key.modifiers == KeyModifiers::CONTROL
            && console
                .ui
                .window
                .keymap
                .action(&key, &[Group::Typing])
                .is_none()
        {
            if follows_enter {
                return AfterKey::StayOpen;
            }
            key = KeyCode::Enter.into();
        }
        let action = if self.is_one_line && key.code == KeyCode::Enter {
            Some(Action::Save)
        } else {
            console.ui.window.keymap.action(&key, &[Group::Typing])
        };
        match action {
            Some(Action::Save) => {
                self.save(console);
                return AfterKey::Close;
            }
            Some(Action::Severity) => self.next_severity(console),
            Some(Action::External) if !self.is_one_line => {
                self.open_external_editor(&mut console.ui)
            }
            _ if key.code == KeyCode::Esc => {
                self.close_without_saving(console);
                return AfterKey::Close;
            }
            _ => {
                let has_changed = self.text_area.input(key);
                if has_changed {
                    self.after_edit(console);
                }
            }
        }
        AfterKey::StayOpen
    }

    fn paste(&mut self, text: &str, console: &mut Console) {
        let text = if self.is_one_line {
            text.trim_end().replace('\n', " ")
        } else {
            text.to_owned()
        };
        self.text_area.insert_str(visible(&text));
        self.after_edit(console);
    }

    fn draw(&self, buffer: &mut Buffer, window: &Window, _is_on_top: bool) {
        let theme = &window.theme;
        let severity = self
            .severity
            .map_or_else(String::new, |severity| severity.to_string());
        let inner = draw_box(buffer, self.area(window), theme, &self.title, &severity);
        let help = paragraph(self.help, theme[StyleRole::Dim], inner.width.into());
        let height = inner.height.saturating_sub(help.len() as u16).max(1);
        let text = Rect { height, ..inner }.intersection(inner);
        self.text_area.render(text, buffer);
        let below = Rect {
            y: text.bottom(),
            height: inner.height - text.height,
            ..inner
        };
        put_all(buffer, below, &help);
        window.draw_footer(buffer, self.hints(window));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mention_that_cannot_notify_survives_editing() {
        for text in [
            format!("ask @{BREAK}ann about #{BREAK}12"),
            "ask @ann".to_owned(),
        ] {
            assert_eq!(restore_breaks(&Editor::text("", &text).content()), text);
        }
    }

    #[test]
    fn only_new_text_is_worth_keeping() {
        for (typed, expected) in [("start", None), (" \n", None), ("more", Some("more"))] {
            let mut editor = Editor::text("", "start");
            editor.text_area = new_text_area(typed, false);
            assert_eq!(editor.text_worth_keeping().as_deref(), expected);
        }
    }
}
