//! A long text to scroll through, which may offer actions or ask for a yes.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::frame::{centred, draw_box};
use crate::domain::text::visible;
use crate::tui::action::{Action, PAGER};
use crate::tui::console::{AfterKey, Console, Overlay};
use crate::tui::markdown;
use crate::tui::paint::{inside, padded, put_all};
use crate::tui::scroll::scroll_text;
use crate::tui::text::{paragraph, wrap};
use crate::tui::theme::{StyleRole, Theme};
use crate::tui::window::{Hint, Window};

const MAX_WIDTH: u16 = 124;
const WIDE_WIDTH: u16 = 160;
const MAX_TEXT_ROWS: usize = 200;

/// Lays a text out for a theme and a width.
type RenderText = Box<dyn Fn(&str, &Theme, usize) -> Vec<Line<'static>>>;
type Handler = Box<dyn FnOnce(&mut Console)>;

struct YesOrNo {
    /// What a yes does, for the footer.
    label: &'static str,
    on_yes: Handler,
    /// While this is set, `y` is ignored.
    needs_enter_first: bool,
}

pub struct Pager {
    title: String,
    /// The text as it is copied.
    text: String,
    render: RenderText,
    lines: Vec<Line<'static>>,
    max_width: u16,
    area: Rect,
    /// The first visible line.
    top: usize,
    /// Each has its label for the footer, and also closes the pager.
    actions: Vec<(Action, &'static str, Handler)>,
    question: Option<YesOrNo>,
}

impl Pager {
    pub fn new(
        title: &str,
        text: String,
        render: impl Fn(&str, &Theme, usize) -> Vec<Line<'static>> + 'static,
    ) -> Self {
        Self {
            title: title.into(),
            text,
            render: Box::new(render),
            lines: Vec::new(),
            max_width: MAX_WIDTH,
            area: Rect::default(),
            top: 0,
            actions: Vec::new(),
            question: None,
        }
    }

    pub fn plain(title: &str, text: String) -> Self {
        Self::new(title, text, |text, theme, room| {
            paragraph(text, theme[StyleRole::Text], room)
        })
    }

    pub fn markdown(title: &str, text: String) -> Self {
        Self::new(title, text, markdown::render)
    }

    /// A patch, with its added and removed lines coloured.
    pub fn patch(title: &str, text: String) -> Self {
        Self::new(title, text, render_patch)
    }

    pub fn with_max_width(self, max_width: u16) -> Self {
        Self { max_width, ..self }
    }

    pub fn scrolled_to_end(self) -> Self {
        Self {
            top: usize::MAX,
            ..self
        }
    }

    pub fn on_action(self, action: Action, handler: impl FnOnce(&mut Console) + 'static) -> Self {
        self.on_labelled_action(action, action.definition().label, handler)
    }

    pub fn on_labelled_action(
        mut self,
        action: Action,
        label: &'static str,
        handler: impl FnOnce(&mut Console) + 'static,
    ) -> Self {
        self.actions.push((action, label, Box::new(handler)));
        self
    }

    /// Lets Enter go on to a second text.
    pub fn followed_by(self, label: &'static str, next: Self) -> Self {
        self.on_labelled_action(Action::Enter, label, |console| console.ui.show(next))
    }

    /// For tracebacks and logs, whose lines are long.
    pub fn wide(self) -> Self {
        self.with_max_width(WIDE_WIDTH)
    }

    /// Makes the pager a question, which `y` answers.
    pub fn on_yes(
        mut self,
        label: &'static str,
        on_yes: impl FnOnce(&mut Console) + 'static,
    ) -> Self {
        self.question = Some(YesOrNo {
            label,
            on_yes: Box::new(on_yes),
            needs_enter_first: false,
        });
        self
    }

    /// For a question that opens by itself, where a lone `y` may have been meant for the screen below.
    pub fn on_enter_then_yes(
        mut self,
        label: &'static str,
        on_yes: impl FnOnce(&mut Console) + 'static,
    ) -> Self {
        self.question = Some(YesOrNo {
            label,
            on_yes: Box::new(on_yes),
            needs_enter_first: true,
        });
        self
    }

    fn visible_rows(&self) -> usize {
        inside(self.area).height.into()
    }

    fn is_longer_than_box(&self) -> bool {
        self.lines.len() > self.visible_rows()
    }

    /// Takes out the handler that a key triggers, if there is one.
    fn take_handler(&mut self, key: KeyEvent, action: Option<Action>) -> Option<Handler> {
        if let Some(question) = &mut self.question {
            if key.code == KeyCode::Enter {
                question.needs_enter_first = false;
            } else if key.code == KeyCode::Char('y') && !question.needs_enter_first {
                return self.question.take().map(|question| question.on_yes);
            }
        }
        let index = self
            .actions
            .iter()
            .position(|(offered, ..)| Some(*offered) == action)?;
        let (.., handler) = self.actions.remove(index);
        Some(handler)
    }

    fn hints(&self, window: &Window) -> Vec<Hint> {
        let mut hints = Vec::new();
        if let Some(question) = &self.question {
            let keys = if question.needs_enter_first {
                "Enter, then y"
            } else {
                "y"
            };
            hints.push(Hint::new(keys, question.label));
        }
        for (action, label, _) in &self.actions {
            hints.extend(window.hint_if_bound(*action, label));
        }
        if self.is_longer_than_box() {
            hints.push(window.hint(Action::PageDown));
        }
        if self.question.is_none() {
            hints.push(window.hint(Action::Copy));
        }
        hints.push(window.hint(Action::Escape));
        hints
    }
}

fn render_patch(text: &str, theme: &Theme, room: usize) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    for line in text.lines() {
        let role = match line.chars().next() {
            Some('+') => StyleRole::Added,
            Some('-') => StyleRole::Removed,
            Some('@') => StyleRole::Accent,
            _ => StyleRole::Text,
        };
        lines.extend(wrap(&theme.line(role, line), room, &"  ".into()));
    }
    lines
}

impl Overlay for Pager {
    fn fit(&mut self, window: &Window) {
        let room = padded(inside(centred(window, self.max_width, 3))).width;
        self.lines = (self.render)(&self.text, &window.theme, room.into());
        let text_rows = self.lines.len().clamp(1, MAX_TEXT_ROWS) as u16;
        self.area = centred(window, self.max_width, text_rows + 2);
        self.top = self
            .top
            .min(self.lines.len().saturating_sub(self.visible_rows()));
    }

    fn press(&mut self, key: KeyEvent, console: &mut Console) -> AfterKey {
        let action = console.ui.window.keymap.action(&key, PAGER);
        if let Some(handler) = self.take_handler(key, action) {
            handler(console);
            return AfterKey::Close;
        }
        let is_question = self.question.is_some();
        match action {
            Some(Action::Escape | Action::Back | Action::Help) => return AfterKey::Close,
            None if is_question && key.code == KeyCode::Char('n') => return AfterKey::Close,
            Some(Action::Copy) if !is_question => console
                .ui
                .copy("the text", visible(&self.text).into_owned()),
            Some(action) => self.scroll(action),
            None => {}
        }
        AfterKey::StayOpen
    }

    fn scroll(&mut self, action: Action) {
        self.top = scroll_text(self.top, action, self.lines.len(), self.visible_rows());
    }

    fn draw(&self, buffer: &mut Buffer, window: &Window, is_on_top: bool) {
        let progress = if self.is_longer_than_box() {
            format!(
                "{}%",
                (self.top + self.visible_rows()) * 100 / self.lines.len()
            )
        } else {
            String::new()
        };
        let inner = draw_box(buffer, self.area, &window.theme, &self.title, &progress);
        put_all(buffer, inner, &self.lines[self.top..]);
        if is_on_top {
            window.draw_footer(buffer, self.hints(window));
        }
    }
}
