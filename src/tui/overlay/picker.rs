//! A list to choose from, which typing narrows.

use std::cmp::Reverse;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::frame::{centred, draw_box};
use crate::tui::action::Action;
use crate::tui::console::{AfterKey, Console, Overlay, Ui};
use crate::tui::paint::{divider, inside, put, put_all, put_apart, row_at};
use crate::tui::review::ReviewScreen;
use crate::tui::scroll::{first_visible, move_index};
use crate::tui::theme::{StyleRole, Theme};
use crate::tui::window::{Hint, Window};

const PAGE: usize = 20;
const WIDTH: u16 = 86;
const WIDTH_WITH_PREVIEW: u16 = 130;
const HEIGHT_WITH_PREVIEW: u16 = 60;

pub struct PickerItem {
    /// Shown before the text.
    mark: Span<'static>,
    /// The part that typing matches.
    text: String,
    /// Shown at the right edge.
    note: Span<'static>,
}

impl PickerItem {
    pub fn new(mark: Span<'static>, text: String) -> Self {
        Self {
            mark,
            text,
            note: Span::default(),
        }
    }

    pub fn plain(text: String) -> Self {
        Self::new(Span::default(), text)
    }

    pub fn with_note(self, note: Span<'static>) -> Self {
        Self { note, ..self }
    }

    fn draw(&self, buffer: &mut Buffer, row: Rect) {
        let mark = &self.mark.content;
        let has_own_gap = mark.len() > 1 && mark.ends_with(' ');
        let gap = if mark.is_empty() || has_own_gap {
            ""
        } else {
            " "
        };
        let left = Line::from(vec![
            self.mark.clone(),
            gap.into(),
            self.text.as_str().into(),
        ]);
        put_apart(buffer, row, &left, &self.note.clone().into());
    }
}

pub struct Choice {
    /// The item's place in the full list. It means nothing if the user typed a text of their own.
    pub index: usize,
    pub text: String,
}

/// Makes the lines that describe an item, from its index, the theme and the width.
type RenderPreview = Box<dyn Fn(usize, &Theme, usize) -> Vec<Line<'static>>>;
/// How well the item at an index fits a query, if it does at all.
type Relevance = Box<dyn Fn(usize, &str) -> Option<u32>>;
type OnChoice = Box<dyn Fn(&mut Console, Choice)>;

pub struct Picker {
    title: String,
    items: Vec<PickerItem>,
    query: String,
    /// Indices into `items`, the best match first.
    matches: Vec<usize>,
    /// An index into `matches`.
    selected: usize,
    takes_any_text: bool,
    stays_open: bool,
    preview: Option<RenderPreview>,
    relevance: Option<Relevance>,
    on_choice: OnChoice,
}

impl Picker {
    pub fn new(title: &str, items: Vec<PickerItem>) -> Self {
        Self {
            title: title.into(),
            matches: (0..items.len()).collect(),
            items,
            query: String::new(),
            selected: 0,
            takes_any_text: false,
            stays_open: false,
            preview: None,
            relevance: None,
            on_choice: Box::new(|_, _| {}),
        }
    }

    pub fn of_words(title: &str, words: &[impl ToString]) -> Self {
        let items = words.iter().map(|word| PickerItem::plain(word.to_string()));
        Self::new(title, items.collect())
    }

    /// Makes the typed text the choice, unless it is the start of an item.
    pub fn taking_any_text(self) -> Self {
        Self {
            takes_any_text: true,
            ..self
        }
    }

    pub fn starting_at(self, selected: usize) -> Self {
        Self { selected, ..self }
    }

    /// Keeps the list open after a choice.
    pub fn staying_open(self) -> Self {
        Self {
            stays_open: true,
            ..self
        }
    }

    pub fn with_preview(
        self,
        preview: impl Fn(usize, &Theme, usize) -> Vec<Line<'static>> + 'static,
    ) -> Self {
        Self {
            preview: Some(Box::new(preview)),
            ..self
        }
    }

    /// Ranks the items by `relevance`. Only if none is relevant are the typed letters matched loosely.
    pub fn ranked_by(self, relevance: impl Fn(usize, &str) -> Option<u32> + 'static) -> Self {
        Self {
            relevance: Some(Box::new(relevance)),
            ..self
        }
    }

    pub fn on_choice(self, on_choice: impl Fn(&mut Console, Choice) + 'static) -> Self {
        Self {
            on_choice: Box::new(on_choice),
            ..self
        }
    }

    /// Like `on_choice`, for a picker that is opened from the review screen.
    pub fn on_review_choice(
        self,
        on_choice: impl Fn(&mut ReviewScreen, &mut Ui, Choice) + 'static,
    ) -> Self {
        self.on_choice(move |console, choice| {
            console.with_review(|review, ui| on_choice(review, ui, choice))
        })
    }

    fn match_query(&mut self) {
        self.matches = if self.takes_any_text {
            self.prefix_matches()
        } else if let Some(relevant) = self.relevant_matches() {
            relevant
        } else {
            self.fuzzy_matches()
        };
        self.selected = 0;
    }

    fn relevant_matches(&self) -> Option<Vec<usize>> {
        let relevance = self.relevance.as_ref()?;
        let mut scored: Vec<_> = (0..self.items.len())
            .filter_map(|index| Some((Reverse(relevance(index, &self.query)?), index)))
            .collect();
        scored.sort_unstable();
        (!scored.is_empty()).then(|| scored.into_iter().map(|(_, index)| index).collect())
    }

    fn prefix_matches(&self) -> Vec<usize> {
        (0..self.items.len())
            .filter(|index| self.items[*index].text.starts_with(&self.query))
            .collect()
    }

    fn fuzzy_matches(&self) -> Vec<usize> {
        let pattern = Pattern::parse(&self.query, CaseMatching::Smart, Normalization::Smart);
        let mut matcher = Matcher::new(Config::DEFAULT.match_paths());
        let mut characters = Vec::new();
        let mut scored = Vec::new();
        for (index, item) in self.items.iter().enumerate() {
            if let Some(score) =
                pattern.score(Utf32Str::new(&item.text, &mut characters), &mut matcher)
            {
                scored.push((Reverse(score), index));
            }
        }
        scored.sort_unstable();
        scored.into_iter().map(|(_, index)| index).collect()
    }

    fn choice(&self) -> Option<Choice> {
        match self.matches.get(self.selected) {
            Some(&index) => Some(Choice {
                index,
                text: self.items[index].text.clone(),
            }),
            None if self.takes_any_text => Some(Choice {
                index: 0,
                text: self.query.trim().into(),
            }),
            None => None,
        }
    }

    fn choose(&self, console: &mut Console) -> AfterKey {
        let Some(choice) = self.choice() else {
            return AfterKey::StayOpen;
        };
        console.ui.prompt_texts.remove(&self.title);
        (self.on_choice)(console, choice);
        if self.stays_open {
            AfterKey::StayOpen
        } else {
            AfterKey::Close
        }
    }

    /// `full_width` spans the box from border to border.
    fn draw_list(&self, buffer: &mut Buffer, list: Rect, full_width: Rect, theme: &Theme) {
        if self.matches.is_empty() {
            let text = if self.takes_any_text {
                "[Enter] takes what you typed."
            } else if self.items.is_empty() {
                "There is nothing here."
            } else {
                "Nothing matches."
            };
            put(buffer, list, &theme.line(StyleRole::Dim, text));
        }
        let first = first_visible(self.selected, self.matches.len(), list.height.into());
        for (row, position) in list.rows().zip(first..self.matches.len()) {
            if position == self.selected {
                buffer.set_style(row_at(full_width, row.y), theme[StyleRole::Selection]);
            }
            self.items[self.matches[position]].draw(buffer, row);
        }
    }
}

/// Letters narrow the list, so a picker moves by fixed keys and not by the keymap.
fn movement(key: KeyEvent) -> Option<Action> {
    let has_control = key.modifiers.contains(KeyModifiers::CONTROL);
    match key.code {
        KeyCode::Down | KeyCode::Tab => Some(Action::Down),
        KeyCode::Up | KeyCode::BackTab => Some(Action::Up),
        KeyCode::PageDown => Some(Action::PageDown),
        KeyCode::PageUp => Some(Action::PageUp),
        KeyCode::Char('n' | 'j') if has_control => Some(Action::Down),
        KeyCode::Char('p' | 'k') if has_control => Some(Action::Up),
        KeyCode::Char('d') if has_control => Some(Action::PageDown),
        KeyCode::Char('u') if has_control => Some(Action::PageUp),
        _ => None,
    }
}

impl Overlay for Picker {
    fn on_open(&mut self, ui: &Ui) {
        if self.takes_any_text
            && let Some(text) = ui.prompt_texts.get(&self.title)
        {
            self.query.clone_from(text);
            self.match_query();
        }
    }

    fn press(&mut self, key: KeyEvent, console: &mut Console) -> AfterKey {
        if let Some(action) = movement(key) {
            self.scroll(action);
            return AfterKey::StayOpen;
        }
        match key.code {
            KeyCode::Esc => {
                console
                    .ui
                    .prompt_texts
                    .insert(self.title.clone(), self.query.clone());
                return AfterKey::Close;
            }
            KeyCode::Enter => return self.choose(console),
            KeyCode::Backspace => {
                self.query.pop();
                self.match_query();
            }
            KeyCode::Char(typed) if !key.modifiers.contains(KeyModifiers::CONTROL) => {
                self.query.push(typed);
                self.match_query();
            }
            _ => {}
        }
        AfterKey::StayOpen
    }

    fn paste(&mut self, text: &str, _console: &mut Console) {
        self.query.push_str(&text.replace('\n', " "));
        self.match_query();
    }

    fn scroll(&mut self, action: Action) {
        self.selected = move_index(self.selected, action, self.matches.len(), PAGE);
    }

    fn draw(&self, buffer: &mut Buffer, window: &Window, is_on_top: bool) {
        let theme = &window.theme;
        let item_rows = self.items.len().clamp(1, PAGE) as u16;
        let area = match self.preview {
            Some(_) => centred(window, WIDTH_WITH_PREVIEW, HEIGHT_WITH_PREVIEW),
            None => centred(window, WIDTH, item_rows + 4),
        };
        let tally = format!("{}/{}", self.matches.len(), self.items.len());
        let inner = draw_box(buffer, area, theme, &self.title, &tally);
        let full_width = inside(area);

        let prompt = vec![
            theme.span(StyleRole::Accent, "› "),
            self.query.as_str().into(),
            theme.span(StyleRole::Accent, "▏"),
        ];
        put(buffer, inner, &Line::from(prompt));
        divider(buffer, row_at(full_width, inner.y + 1), theme, true, "");

        let room = inner.height.saturating_sub(2);
        let height = match self.preview {
            Some(_) => item_rows.min(room * 2 / 5),
            None => room,
        };
        let list = Rect {
            y: inner.y + 2,
            height,
            ..inner
        };
        self.draw_list(buffer, list, full_width, theme);

        if let Some(preview) = &self.preview
            && let Some(&index) = self.matches.get(self.selected)
            && room > list.height + 1
        {
            divider(buffer, row_at(full_width, list.bottom()), theme, true, "");
            let below = Rect {
                y: list.bottom() + 1,
                height: room - list.height - 1,
                ..inner
            };
            put_all(buffer, below, &preview(index, theme, inner.width.into()));
        }
        if is_on_top {
            let hints = vec![
                Hint::new("↑↓", "move"),
                Hint::new("Enter", "choose"),
                Hint::new("Esc", "close"),
            ];
            window.draw_footer(buffer, hints);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_enter_chooses() {
        let cases = [
            (false, "ntd", Some("intended")),
            (false, "xyz", None),
            (true, "int", Some("intended")),
            (true, "ntd ", Some("ntd")),
        ];
        for (takes_any_text, query, expected) in cases {
            let mut picker = Picker::of_words("", &["duplicate", "intended"]);
            picker.takes_any_text = takes_any_text;
            picker.query = query.into();
            picker.match_query();
            let chosen = picker.choice().map(|choice| choice.text);
            assert_eq!(chosen.as_deref(), expected, "{query}");
        }
    }
}
