//! Measuring and wrapping text for a terminal.
//!
//! A *glyph* is what one cell shows, or two cells for a wide character. All text passes through [`glyphs`] on its way
//! to the screen. So no text can send the terminal a control sequence, and all terminals agree on where each cell is.

use std::borrow::Cow;
use std::iter::Peekable;
use std::str::CharIndices;

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthChar;

use crate::domain::text::stand_in;

/// The tab width for everything but code, which has the user's setting.
pub const PROSE_TAB_WIDTH: usize = 4;
/// How many combining marks one cell may carry.
const MAX_MARKS: usize = 4;
const JOINERS: [char; 2] = ['\u{200c}', '\u{200d}'];
const VARIATION_SELECTORS: [char; 2] = ['\u{fe0e}', '\u{fe0f}'];
/// Wrapping leaves at least this many cells after the indentation.
const MIN_TEXT_WIDTH: usize = 4;

pub struct Glyph<'a> {
    /// The byte at which it starts in the text.
    pub offset: usize,
    pub symbol: Cow<'a, str>,
    /// One or two cells.
    pub width: usize,
    /// It is part of the visible sign for a character that cannot be shown.
    pub is_control: bool,
}

/// The glyphs of one line. Terminals disagree on the width of a joined emoji, so it is shown as its parts.
pub fn glyphs(text: &str, tab_width: usize) -> impl Iterator<Item = Glyph<'_>> {
    Glyphs {
        text,
        chars: text.char_indices().peekable(),
        tab_width,
        column: 0,
        queued: Vec::new(),
    }
}

struct Glyphs<'a> {
    text: &'a str,
    chars: Peekable<CharIndices<'a>>,
    tab_width: usize,
    column: usize,
    /// The rest of the glyphs that replace one character, the last first.
    queued: Vec<Glyph<'a>>,
}

impl<'a> Glyphs<'a> {
    /// What is shown in place of `c`, if it cannot be shown as it is.
    fn replacement(&self, c: char) -> Option<String> {
        match c {
            ' '..='~' => None,
            '\t' => Some(" ".repeat(self.tab_width - self.column % self.tab_width)),
            _ => stand_in(c)
                .or_else(|| (c.width() == Some(0)).then(|| format!("<U+{:04X}>", c as u32))),
        }
    }

    /// The glyph of `base` and the combining marks after it. Joiners and variation selectors are left out.
    fn with_marks(&mut self, offset: usize, base: char) -> Glyph<'a> {
        let mut end = offset + base.len_utf8();
        for _ in 0..MAX_MARKS {
            let Some((start, mark)) = self.chars.next_if(|(_, mark)| combines(base, *mark)) else {
                break;
            };
            if start == end && !JOINERS.contains(&mark) && !VARIATION_SELECTORS.contains(&mark) {
                end += mark.len_utf8();
            }
        }
        let width = if base.is_ascii() {
            1
        } else {
            base.width().unwrap_or(1).min(2)
        };
        Glyph {
            offset,
            symbol: self.text[offset..end].into(),
            width,
            is_control: false,
        }
    }

    fn next_glyph(&mut self) -> Option<Glyph<'a>> {
        while self.queued.is_empty() {
            let (offset, c) = self.chars.next()?;
            let Some(replacement) = self.replacement(c) else {
                return Some(self.with_marks(offset, c));
            };
            for shown in replacement.chars().rev() {
                self.queued.push(Glyph {
                    offset,
                    symbol: shown.to_string().into(),
                    width: 1,
                    is_control: c != '\t',
                });
            }
        }
        self.queued.pop()
    }
}

impl<'a> Iterator for Glyphs<'a> {
    type Item = Glyph<'a>;

    fn next(&mut self) -> Option<Glyph<'a>> {
        let glyph = self.next_glyph()?;
        self.column += glyph.width;
        Some(glyph)
    }
}

/// Whether `mark` belongs in the cell of `base`. A joiner after ASCII does not, because it could disguise a name.
fn combines(base: char, mark: char) -> bool {
    if mark.is_ascii() || (base.is_ascii() && JOINERS.contains(&mark)) {
        return false;
    }
    mark.width() == Some(0) && stand_in(mark).is_none()
}

/// Whether each byte of `text` is one cell.
pub fn is_plain_ascii(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
}

pub fn width(text: &str) -> usize {
    if is_plain_ascii(text) {
        return text.len();
    }
    glyphs(text, PROSE_TAB_WIDTH).map(|glyph| glyph.width).sum()
}

pub fn line_width(line: &Line<'_>) -> usize {
    line.spans.iter().map(|span| width(&span.content)).sum()
}

/// Replaces the start of `text` with an ellipsis to fit `room`. For a path, the end says the most.
pub fn shorten_start(text: &str, room: usize) -> String {
    let excess = width(text).saturating_sub(room);
    if excess == 0 {
        return text.into();
    }
    let mut rest = glyphs(text, PROSE_TAB_WIDTH);
    let mut removed = 0;
    while removed < excess
        && let Some(glyph) = rest.next()
    {
        removed += glyph.width;
    }
    let mut shortened = String::from("…");
    // One more glyph makes room for the ellipsis.
    shortened.extend(rest.skip(1).map(|glyph| glyph.symbol));
    shortened
}

/// Breaks `line` between words to fit `room`. Each row after the first starts with `indent`.
pub fn wrap(line: &Line<'_>, room: usize, indent: &Span<'static>) -> Vec<Line<'static>> {
    let indent_width = width(&indent.content);
    let room = room.max(indent_width + MIN_TEXT_WIDTH);
    let mut wrapper = Wrapper {
        room,
        indent,
        indent_width,
        full_rows: Vec::new(),
        row: Line::default(),
        used: 0,
    };
    for span in &line.spans {
        let style = line.style.patch(span.style);
        for word in span.content.split_inclusive(' ') {
            let word_width = width(word.trim_end());
            if word_width <= room - indent_width {
                wrapper.add(word, word_width, style);
            } else {
                // The word fits on no row, so it may break anywhere.
                for glyph in glyphs(word, PROSE_TAB_WIDTH) {
                    wrapper.add(&glyph.symbol, glyph.width, style);
                }
            }
        }
    }
    wrapper.full_rows.push(wrapper.row);
    wrapper.full_rows
}

struct Wrapper<'a> {
    room: usize,
    indent: &'a Span<'static>,
    indent_width: usize,
    full_rows: Vec<Line<'static>>,
    row: Line<'static>,
    /// The cells of `row` that are taken.
    used: usize,
}

impl Wrapper<'_> {
    /// `needed` leaves out any space at the end of `piece`, which is dropped if it does not fit.
    fn add(&mut self, piece: &str, needed: usize, style: Style) {
        if self.used + needed > self.room && self.used > self.indent_width {
            let next_row = Line::from(self.indent.clone());
            self.full_rows
                .push(std::mem::replace(&mut self.row, next_row));
            self.used = self.indent_width;
        }
        self.used += width(piece);
        let text = if self.used > self.room {
            piece.trim_end()
        } else {
            piece
        };
        match self.row.spans.last_mut() {
            Some(last) if last.style == style => last.content.to_mut().push_str(text),
            _ => self.row.push_span(Span::styled(text.to_owned(), style)),
        }
    }
}

/// Plain text, wrapped, in one style.
pub fn paragraph(text: &str, style: Style, room: usize) -> Vec<Line<'static>> {
    text.lines()
        .flat_map(|line| wrap(&Line::styled(line, style), room, &Span::default()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_each_text_shows_and_how_wide_it_is() {
        let cases = [
            ("a\tb", "a   b", 5),
            ("日本", "日本", 4),
            ("e\u{301}", "e\u{301}", 1),
            ("👩\u{200d}💻", "👩💻", 4),
            ("a\u{200d}b", "a<U+200D>b", 10),
        ];
        for (text, shown, cells) in cases {
            let symbols: String = glyphs(text, 4).map(|glyph| glyph.symbol).collect();
            assert_eq!((symbols.as_str(), width(text)), (shown, cells), "{text:?}");
        }
    }

    #[test]
    fn an_escape_character_is_never_passed_on() {
        let first = glyphs("\x1b[2J", 4).next().unwrap();
        assert!(first.is_control);
        assert_ne!(first.symbol, "\x1b");
    }

    #[test]
    fn a_path_loses_its_start() {
        for (room, expected) in [(11, "src/main.rs"), (10, "…c/main.rs"), (3, "…rs")] {
            assert_eq!(shorten_start("src/main.rs", room), expected);
        }
    }

    #[test]
    fn lines_break_between_words_where_they_can() {
        let cases: [(&str, &[&str]); 3] = [
            ("one two three", &["one two", "  three"]),
            ("abcdefghij", &["abcdefg", "  hij"]),
            ("", &[""]),
        ];
        for (text, expected) in cases {
            let rows: Vec<String> = wrap(&text.into(), 7, &"  ".into())
                .iter()
                .map(Line::to_string)
                .collect();
            assert_eq!(rows, expected);
        }
    }
}
