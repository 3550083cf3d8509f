//! A long text to scroll through, which may offer actions or ask for a yes.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::{Layer, Overlay, centred, open_box};
use crate::tui::action::{Action, READER};
use crate::tui::console::{Console, Ui, moved};
use crate::tui::markdown;
use crate::tui::paint::{inside, padded, paragraph, put_all};
use crate::tui::theme::{StyleRole, Theme};

const WIDEST: u16 = 124;

type Render = Box<dyn Fn(&str, &Theme, usize) -> Vec<Line<'static>>>;
type Deed = Box<dyn FnOnce(&mut Console)>;

pub struct Pager {
    title: String,
    text: String,
    render: Render,
    lines: Vec<Line<'static>>,
    widest: u16,
    area: Rect,
    top: usize,
    /// Each closes the reader.
    offers: Vec<(Action, Deed)>,
    question: Option<(&'static str, Deed)>,
    /// The question waits for Enter before it takes a `y`.
    is_guarded: bool,
}

impl Pager {
    /// `text` is what gets copied, and `render` lays it out for a width.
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
            widest: WIDEST,
            area: Rect::default(),
            top: 0,
            offers: Vec::new(),
            question: None,
            is_guarded: false,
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
        Self::new(title, text, |text, theme, room| {
            let role = |line: &str| {
                [
                    ('+', StyleRole::Added),
                    ('-', StyleRole::Removed),
                    ('@', StyleRole::Accent),
                ]
                .into_iter()
                .find(|(sign, _)| line.starts_with(*sign))
                .map_or(StyleRole::Text, |(_, role)| role)
            };
            text.lines()
                .flat_map(|line| {
                    crate::tui::paint::wrap(
                        &theme.span(role(line), line).into(),
                        room,
                        &"  ".into(),
                    )
                })
                .collect()
        })
    }

    pub fn up_to(self, widest: u16) -> Self {
        Self { widest, ..self }
    }

    pub fn at_end(self) -> Self {
        Self {
            top: usize::MAX,
            ..self
        }
    }

    pub fn offering(mut self, action: Action, deed: impl FnOnce(&mut Console) + 'static) -> Self {
        self.offers.push((action, Box::new(deed)));
        self
    }

    /// `y` does `deed`.
    pub fn asking(self, label: &'static str, deed: impl FnOnce(&mut Console) + 'static) -> Self {
        Self {
            question: Some((label, Box::new(deed))),
            ..self
        }
    }

    /// The same for a question that opens by itself, where a `y` may have been meant for the screen below.
    pub fn asking_unbidden(
        self,
        label: &'static str,
        deed: impl FnOnce(&mut Console) + 'static,
    ) -> Self {
        Self {
            is_guarded: true,
            ..self.asking(label, deed)
        }
    }

    fn room(&self) -> usize {
        inside(self.area).height.into()
    }
}

impl Layer for Pager {
    fn fit(&mut self, ui: &Ui) {
        self.lines = (self.render)(
            &self.text,
            &ui.theme,
            padded(inside(centred(ui, self.widest, 3))).width.into(),
        );
        self.area = centred(ui, self.widest, self.lines.len().clamp(1, 200) as u16 + 2);
        self.top = self.top.min(self.lines.len().saturating_sub(self.room()));
    }

    fn press(mut self: Box<Self>, key: KeyEvent, console: &mut Console) -> Option<Overlay> {
        let action = console.ui.keymap.action(&key, READER);
        let offered = self
            .offers
            .iter()
            .position(|(offer, _)| Some(*offer) == action)
            .map(|at| self.offers.remove(at).1);
        let agrees = key.code == KeyCode::Char('y') && !self.is_guarded;
        self.is_guarded &= key.code != KeyCode::Enter;
        if let Some(deed) = self
            .question
            .take_if(|_| agrees)
            .map(|(_, deed)| deed)
            .or(offered)
        {
            deed(console);
            return None;
        }
        match action {
            Some(Action::Escape | Action::Back | Action::Help) => return None,
            None if key.code == KeyCode::Char('n') && self.question.is_some() => return None,
            Some(Action::Copy) if self.question.is_none() => console.ui.copy(
                "the text",
                crate::domain::text::visible(&self.text).into_owned(),
            ),
            Some(action) => self.scroll(action),
            None => {}
        }
        Some(self)
    }

    fn scroll(&mut self, action: Action) {
        self.top = moved(
            self.top,
            action,
            (self.lines.len() + 1).saturating_sub(self.room()),
            self.room(),
        );
    }

    fn draw(&self, buffer: &mut Buffer, ui: &Ui, is_on_top: bool) {
        let is_long = self.lines.len() > self.room();
        let seen = if is_long {
            format!("{}%", (self.top + self.room()) * 100 / self.lines.len())
        } else {
            String::new()
        };
        let inner = open_box(buffer, self.area, ui, &self.title, &seen);
        put_all(buffer, inner, &self.lines[self.top..]);
        if is_on_top {
            let actions = self
                .offers
                .iter()
                .map(|(action, _)| *action)
                .chain(is_long.then_some(Action::PageDown))
                .chain(self.question.is_none().then_some(Action::Copy));
            let hints = actions
                .chain([Action::Escape])
                .map(|action| (ui.keymap.key(action), action.definition().label));
            let yes = if self.is_guarded {
                "Enter, then y"
            } else {
                "y"
            };
            ui.draw_hints(
                buffer,
                self.question
                    .iter()
                    .map(|(label, _)| (yes.into(), *label))
                    .chain(hints)
                    .collect(),
            );
        }
    }
}
