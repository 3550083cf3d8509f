//! A list to choose from, narrowed by typing.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::{Layer, Overlay, centred, open_box};
use crate::tui::action::Action;
use crate::tui::console::{Console, Ui, moved};
use crate::tui::paint::{divider, put, put_all, put_apart, window};
use crate::tui::review::ReviewScreen;
use crate::tui::theme::{StyleRole, Theme};

const PAGE: usize = 20;

pub struct Item {
    mark: Span<'static>,
    text: String,
    note: Span<'static>,
}

impl Item {
    pub fn new(mark: Span<'static>, text: String) -> Self {
        Self {
            mark,
            text,
            note: Span::default(),
        }
    }

    /// Adds something at the right edge.
    pub fn noting(self, note: Option<Span<'static>>) -> Self {
        Self {
            note: note.unwrap_or_default(),
            ..self
        }
    }
}

pub struct Choice {
    /// Meaningless if the text is the user's own.
    pub index: usize,
    pub text: String,
}

type Preview = Box<dyn Fn(usize, &Theme, usize) -> Vec<Line<'static>>>;
type Chosen = Box<dyn Fn(&mut Console, Choice)>;

pub struct Picker {
    title: String,
    items: Vec<Item>,
    query: String,
    /// Positions in `items`, the best match first.
    matches: Vec<usize>,
    selected: usize,
    takes_any_text: bool,
    preview: Option<Preview>,
    stays_open: bool,
    chosen: Chosen,
}

impl Picker {
    pub fn new(title: &str, items: Vec<Item>) -> Self {
        let matches = (0..items.len()).collect();
        Self {
            title: title.into(),
            items,
            query: String::new(),
            matches,
            selected: 0,
            takes_any_text: false,
            preview: None,
            stays_open: false,
            chosen: Box::new(|_, _| {}),
        }
    }

    pub fn of_words(title: &str, words: &[impl AsRef<str>]) -> Self {
        Self::new(
            title,
            words
                .iter()
                .map(|word| Item::new(Span::default(), word.as_ref().into()))
                .collect(),
        )
    }

    /// What is typed is the choice, unless it is the start of an item.
    pub fn taking_any_text(self) -> Self {
        Self {
            takes_any_text: true,
            ..self
        }
    }

    pub fn starting_at(self, selected: usize) -> Self {
        Self { selected, ..self }
    }

    pub fn staying_open(self) -> Self {
        Self {
            stays_open: true,
            ..self
        }
    }

    pub fn previewing(
        self,
        preview: impl Fn(usize, &Theme, usize) -> Vec<Line<'static>> + 'static,
    ) -> Self {
        Self {
            preview: Some(Box::new(preview)),
            ..self
        }
    }

    pub fn then_console(self, chosen: impl Fn(&mut Console, Choice) + 'static) -> Self {
        Self {
            chosen: Box::new(chosen),
            ..self
        }
    }

    pub fn then(self, chosen: impl Fn(&mut ReviewScreen, &mut Ui, Choice) + 'static) -> Self {
        self.then_console(move |console, choice| {
            console.with_review(|review, ui| chosen(review, ui, choice))
        })
    }

    fn narrow(&mut self) {
        let (pattern, mut matcher, mut buffer) = (
            Pattern::parse(&self.query, CaseMatching::Smart, Normalization::Smart),
            Matcher::new(Config::DEFAULT.match_paths()),
            Vec::new(),
        );
        let mut score = |item: &Item| match self.takes_any_text {
            true => item.text.starts_with(&self.query).then_some(0),
            false => pattern.score(Utf32Str::new(&item.text, &mut buffer), &mut matcher),
        };
        let mut scored: Vec<_> = self
            .items
            .iter()
            .enumerate()
            .filter_map(|(at, item)| Some((std::cmp::Reverse(score(item)?), at)))
            .collect();
        scored.sort_unstable();
        (self.matches, self.selected) = (scored.into_iter().map(|(_, at)| at).collect(), 0);
    }

    fn choice(&self) -> Option<Choice> {
        let listed = self.matches.get(self.selected).map(|index| Choice {
            index: *index,
            text: self.items[*index].text.clone(),
        });
        listed.or_else(|| {
            self.takes_any_text.then(|| Choice {
                index: 0,
                text: self.query.trim().into(),
            })
        })
    }
}

impl Layer for Picker {
    fn fit(&mut self, ui: &Ui) {
        if let Some(typed) = ui
            .typed
            .get(&self.title)
            .filter(|_| self.query.is_empty() && self.takes_any_text)
        {
            self.query.clone_from(typed);
            self.narrow();
        }
    }

    fn press(mut self: Box<Self>, key: KeyEvent, console: &mut Console) -> Option<Overlay> {
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Esc, _) => {
                console.ui.typed.insert(self.title, self.query);
                return None;
            }
            (KeyCode::Enter, _) => {
                let Some(choice) = self.choice() else {
                    return Some(self);
                };
                console.ui.typed.remove(&self.title);
                (self.chosen)(console, choice);
                return self.stays_open.then_some(self);
            }
            (KeyCode::Down | KeyCode::Tab, _) | (KeyCode::Char('n' | 'j'), true) => {
                self.scroll(Action::Down)
            }
            (KeyCode::Up | KeyCode::BackTab, _) | (KeyCode::Char('p' | 'k'), true) => {
                self.scroll(Action::Up)
            }
            (KeyCode::PageDown, _) | (KeyCode::Char('d'), true) => self.scroll(Action::PageDown),
            (KeyCode::PageUp, _) | (KeyCode::Char('u'), true) => self.scroll(Action::PageUp),
            (KeyCode::Backspace, _) => {
                self.query.pop();
                self.narrow();
            }
            (KeyCode::Char(typed), false) => self.paste(&typed.to_string(), console),
            _ => {}
        }
        Some(self)
    }

    fn paste(&mut self, text: &str, _console: &mut Console) {
        self.query.push_str(&text.replace('\n', " "));
        self.narrow();
    }

    fn scroll(&mut self, action: Action) {
        self.selected = moved(self.selected, action, self.matches.len(), PAGE);
    }

    fn draw(&self, buffer: &mut Buffer, ui: &Ui, is_on_top: bool) {
        let theme = &ui.theme;
        let listed = self.items.len().clamp(1, PAGE) as u16;
        let area = if self.preview.is_some() {
            centred(ui, 130, 60)
        } else {
            centred(ui, 86, listed + 4)
        };
        let inner = open_box(
            buffer,
            area,
            ui,
            &self.title,
            &format!("{}/{}", self.matches.len(), self.items.len()),
        );
        put(
            buffer,
            inner,
            &Line::from(vec![
                theme.span(StyleRole::Accent, "› "),
                self.query.clone().into(),
                theme.span(StyleRole::Accent, "▏"),
            ]),
        );
        let across = |y| Rect {
            y,
            height: 1,
            ..crate::tui::paint::inside(area)
        };
        divider(buffer, across(inner.y + 1), theme, true, "");
        let room = inner.height.saturating_sub(2);
        let list = Rect {
            y: inner.y + 2,
            height: if self.preview.is_some() {
                listed.min(room * 2 / 5)
            } else {
                room
            },
            ..inner
        };
        if self.matches.is_empty() {
            let text = if self.takes_any_text {
                "Enter takes what you typed."
            } else if self.items.is_empty() {
                "There is nothing here."
            } else {
                "Nothing matches."
            };
            put(buffer, list, &theme.span(StyleRole::Dim, text).into());
        }
        for (row, (at, index)) in list.rows().zip(self.matches.iter().enumerate().skip(window(
            self.selected,
            self.matches.len(),
            list.height.into(),
        ))) {
            if at == self.selected {
                buffer.set_style(across(row.y), theme[StyleRole::Selection]);
            }
            let Item { mark, text, note } = &self.items[*index];
            let gap = if mark.content.is_empty()
                || mark.content.ends_with(' ') && mark.content.len() > 1
            {
                ""
            } else {
                " "
            };
            put_apart(
                buffer,
                row,
                &Line::from(vec![mark.clone(), gap.into(), text.as_str().into()]),
                &note.clone().into(),
            );
        }
        if let Some((preview, index)) = self
            .preview
            .as_ref()
            .zip(self.matches.get(self.selected))
            .filter(|_| room > list.height + 1)
        {
            divider(buffer, across(list.bottom()), theme, true, "");
            put_all(
                buffer,
                Rect {
                    y: list.bottom() + 1,
                    height: room - list.height - 1,
                    ..inner
                },
                &preview(*index, theme, inner.width.into()),
            );
        }
        if is_on_top {
            ui.draw_hints(
                buffer,
                [("↑↓", "move"), ("Enter", "choose"), ("Esc", "close")]
                    .map(|(key, label)| (key.into(), label))
                    .into(),
            );
        }
    }
}
