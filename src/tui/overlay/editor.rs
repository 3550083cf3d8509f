//! A text area, or a single line. What is typed is kept however it is closed.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::widgets::Widget;
use ratatui_textarea::{CursorMove, TextArea, WrapMode};

use super::{Layer, Overlay, centred, open_box};
use crate::app::viewing;
use crate::app::viewing::{CommitRange, Typing, Unsaved};
use crate::domain::anchor::Anchor;
use crate::domain::claim::Severity;
use crate::domain::text::visible;
use crate::tui::action::{Action, Group};
use crate::tui::console::{Console, Ui};
use crate::tui::desktop::Document;
use crate::tui::message::Effect;
use crate::tui::paint::{paragraph, put_all};
use crate::tui::review::ReviewScreen;
use crate::tui::theme::StyleRole;

const TEXT_ROWS: u16 = 12;

pub struct Saved {
    pub text: String,
    pub severity: Severity,
}

type Save = Box<dyn FnOnce(&mut Console, Saved)>;

pub struct Editor {
    title: String,
    hint: &'static str,
    area: TextArea<'static>,
    /// What it opened with. Text that is still this is not worth keeping.
    start: String,
    is_one_line: bool,
    severity: Option<Severity>,
    /// Its name in the store, and for a comment its place.
    kept: Option<(String, Option<(CommitRange, Anchor)>)>,
    is_restored: bool,
    follow: Option<fn(&mut Console, &str)>,
    save: Save,
}

fn text_area(text: &str, is_one_line: bool) -> TextArea<'static> {
    let mut area = TextArea::from(
        visible(&text.replace(crate::domain::defuse::BREAK, "\u{200c}")).split('\n'),
    );
    area.set_cursor_line_style(Style::new());
    area.set_wrap_mode(if is_one_line {
        WrapMode::None
    } else {
        WrapMode::WordOrGlyph
    });
    area.move_cursor(CursorMove::Bottom);
    if text.starts_with("```") {
        area.move_cursor(CursorMove::Up);
    }
    area.move_cursor(CursorMove::End);
    area
}

impl Editor {
    pub fn text(title: &str, start: &str) -> Self {
        let area = text_area(start, false);
        Self {
            title: title.into(),
            hint: "",
            start: area.lines().join("\n"),
            area,
            is_one_line: false,
            severity: None,
            kept: None,
            is_restored: false,
            follow: None,
            save: Box::new(|_, _| {}),
        }
    }

    pub fn line(title: &str, start: &str) -> Self {
        Self {
            is_one_line: true,
            area: text_area(start, true),
            ..Self::text(title, start)
        }
    }

    pub fn hinting(self, hint: &'static str) -> Self {
        Self { hint, ..self }
    }

    /// Offers a severity, starting from the one that its draft was left with.
    pub fn with_severity(self) -> Self {
        Self {
            severity: Some(self.severity.unwrap_or_default()),
            ..self
        }
    }

    /// Calls `follow` after every edit.
    pub fn followed_by(self, follow: fn(&mut Console, &str)) -> Self {
        Self {
            follow: Some(follow),
            ..self
        }
    }

    /// Saves it in the store as it is typed, and starts from what was saved there.
    pub fn kept_as(
        mut self,
        name: &str,
        place: Option<(CommitRange, Anchor)>,
        review: &ReviewScreen,
    ) -> Self {
        if let Some(draft) = review
            .findings
            .drafts
            .iter()
            .find(|draft| draft.name == name)
        {
            (self.area, self.severity) = (
                text_area(&draft.typing.text, self.is_one_line),
                draft.typing.severity,
            );
        }
        Self {
            kept: Some((name.into(), place)),
            is_restored: true,
            ..self
        }
    }

    pub fn then_console(self, save: impl FnOnce(&mut Console, Saved) + 'static) -> Self {
        Self {
            save: Box::new(save),
            ..self
        }
    }

    pub fn then(self, save: impl FnOnce(&mut ReviewScreen, &mut Ui, Saved) + 'static) -> Self {
        self.then_console(|console, saved| {
            console.with_review(|review, ui| save(review, ui, saved))
        })
    }

    fn content(&self) -> String {
        self.area.lines().join("\n")
    }

    fn edited(&self, console: &mut Console) {
        let text = self.content();
        self.follow.iter().for_each(|follow| follow(console, &text));
        let Some((name, place)) = self.kept.clone() else {
            return drop(console.ui.typed.insert(self.title.clone(), text));
        };
        let (text, severity) = (self.worth_keeping(), self.severity);
        console.ui.effect(Effect::StoreJob(
            Some(name.clone()),
            Box::new(move |open, _| {
                let pin = place
                    .map(|(span, anchor)| viewing::pin_in(open, &span, anchor))
                    .transpose()?;
                viewing::keep_typing(
                    open,
                    &name,
                    text.map(|text| Typing {
                        text,
                        pin,
                        severity,
                    }),
                )
            }),
        ));
    }

    fn next_severity(&mut self, console: &mut Console) {
        let Some(severity) = &mut self.severity else {
            return;
        };
        *severity = match severity {
            Severity::Warning => Severity::Error,
            Severity::Error => Severity::Note,
            Severity::Note => Severity::Warning,
        };
        self.edited(console);
    }

    /// Lists `text` as its draft at once: opened again before the store has answered, it would start empty.
    fn permissions(&self, text: Option<String>, console: &mut Console) {
        let (Some((name, place)), Some(review)) = (&self.kept, &mut console.review) else {
            return;
        };
        let drafts = &mut review.findings.drafts;
        drafts.retain(|draft| draft.name != *name);
        drafts.extend(text.map(|text| Unsaved {
            name: name.clone(),
            typing: Typing {
                text,
                pin: None,
                severity: self.severity,
            },
            anchor: place.as_ref().map(|(_, anchor)| anchor.clone()),
            code_changed: false,
        }));
    }

    fn worth_keeping(&self) -> Option<String> {
        Some(self.content()).filter(|text| *text != self.start && !text.trim().is_empty())
    }

    fn frame(&self, ui: &Ui) -> Rect {
        let hint_rows = paragraph(
            self.hint,
            Style::new(),
            usize::from(ui.area.width.min(100)).saturating_sub(4),
        )
        .len() as u16;
        let area = centred(
            ui,
            100,
            if self.is_one_line { 3 } else { TEXT_ROWS } + hint_rows,
        );
        // Low on the screen, so that the code it is about stays in view.
        Rect {
            y: ui.body().bottom().saturating_sub(area.height),
            ..area
        }
    }
}

impl Layer for Editor {
    fn fit(&mut self, ui: &Ui) {
        if let Some(typed) = ui
            .typed
            .get(&self.title)
            .filter(|_| !self.is_restored && self.follow.is_none())
        {
            self.area = text_area(typed, self.is_one_line);
        }
        self.is_restored = true;
    }

    fn press(mut self: Box<Self>, key: KeyEvent, console: &mut Console) -> Option<Overlay> {
        let is_enter = key.code == KeyCode::Enter && self.is_one_line;
        match if is_enter {
            Some(Action::Save)
        } else {
            console.ui.keymap.action(&key, &[Group::Typing])
        } {
            Some(Action::Save) => {
                console.ui.typed.remove(&self.title);
                // The break that keeps a mention from notifying cannot be shown in a text area, so another stood in.
                let saved = Saved {
                    text: self
                        .content()
                        .replace("@\u{200c}", "@\u{200b}")
                        .replace("#\u{200c}", "#\u{200b}"),
                    severity: self.severity.unwrap_or_default(),
                };
                self.permissions(None, console);
                (self.save)(console, saved);
                // If saving fails, the draft is still in the store, and is listed again.
                self.kept
                    .iter()
                    .for_each(|_| ReviewScreen::read_drafts(&mut console.ui));
                return None;
            }
            Some(Action::Severity) => self.next_severity(console),
            Some(Action::External) if !self.is_one_line => {
                let name = self
                    .title
                    .rsplit(' ')
                    .next()
                    .filter(|name| name.contains('/') && self.severity.is_none())
                    .unwrap_or("text.md")
                    .into();
                console.ui.effect(Effect::Edit(
                    Document {
                        name,
                        text: self.content(),
                        line: None,
                    },
                    Box::new(|console, text| super::replace_text(console, text.trim_end())),
                ));
            }
            _ if key.code == KeyCode::Esc => {
                self.permissions(self.worth_keeping(), console);
                if self.kept.is_some() && self.worth_keeping().is_some() {
                    console.ui.say(format!(
                        "your text is kept; {} goes back to it",
                        console.ui.keymap.key(Action::Drafts)
                    ));
                }
                self.kept
                    .iter()
                    .for_each(|_| ReviewScreen::read_drafts(&mut console.ui));
                return None;
            }
            _ if self.area.input(key) => self.edited(console),
            _ => {}
        }
        Some(self)
    }

    fn paste(&mut self, text: &str, console: &mut Console) {
        self.area.insert_str(visible(&if self.is_one_line {
            text.trim_end().replace('\n', " ")
        } else {
            text.into()
        }));
        self.edited(console);
    }

    fn clear(&mut self) {
        self.area = text_area("", self.is_one_line);
    }

    fn draw(&self, buffer: &mut Buffer, ui: &Ui, _is_on_top: bool) {
        let inner = open_box(
            buffer,
            self.frame(ui),
            ui,
            &self.title,
            &self
                .severity
                .map(|severity| severity.to_string())
                .unwrap_or_default(),
        );
        let hint = paragraph(self.hint, ui.theme[StyleRole::Dim], inner.width.into());
        let text = Rect {
            height: inner.height.saturating_sub(hint.len() as u16).max(1),
            ..inner
        }
        .intersection(inner);
        self.area.render(text, buffer);
        put_all(
            buffer,
            Rect {
                y: text.bottom(),
                height: inner.height - text.height,
                ..inner
            },
            &hint,
        );
        let keys = [
            (Action::Save, !self.is_one_line),
            (Action::Severity, self.severity.is_some()),
            (Action::External, !self.is_one_line),
        ];
        let keys = keys
            .into_iter()
            .filter(|(_, works)| *works)
            .map(|(action, _)| (ui.keymap.key(action), action.definition().label));
        ui.draw_hints(
            buffer,
            self.is_one_line
                .then(|| ("Enter".into(), "done"))
                .into_iter()
                .chain(keys)
                .chain([("Esc".into(), "close, keeping the text")])
                .collect(),
        );
    }
}
