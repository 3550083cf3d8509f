//! Making other people's text safe to show, and small wording helpers.

use std::borrow::Cow;

use unicode_segmentation::UnicodeSegmentation;

use crate::error::{Error, Result};

/// The names in a line of code.
pub fn identifiers(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| word.starts_with(|c: char| !c.is_numeric()))
}

/// Reads a file as people save it: UTF-8, or UTF-16 with a byte-order mark.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, _, damaged) = encoding_rs::UTF_8.decode(bytes);
    if damaged || text.contains('\0') {
        return Err(
            Error::input("this is not UTF-8 text, nor UTF-16 with a byte-order mark")
                .hint("Save it as UTF-8."),
        );
    }
    Ok(text)
}

/// Whether `c` reorders or hides the text around it.
pub fn is_deceptive(c: char) -> bool {
    matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

/// What to show in place of a character that a terminal would obey or hide.
pub fn stand_in(c: char) -> Option<String> {
    match c {
        '\0'..='\x1f' => char::from_u32(0x2400 + c as u32).map(String::from),
        '\x7f' => Some("␡".into()),
        _ if c.is_control() || is_deceptive(c) => Some(format!("<U+{:04X}>", c as u32)),
        _ => None,
    }
}

/// Text with every control shown rather than obeyed. Line breaks and tabs stay.
pub fn visible(text: &str) -> Cow<'_, str> {
    let is_harmful = |c: char| (c.is_control() && c != '\n' && c != '\t') || is_deceptive(c);
    if !text.contains(is_harmful) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        match stand_in(c).filter(|_| is_harmful(c)) {
            Some(replacement) => shown.push_str(&replacement),
            None => shown.push(c),
        }
    }
    shown.into()
}

/// A name or title that must stay on its line: line breaks and tabs are shown too.
pub fn visible_line(text: &str) -> String {
    visible(text).replace('\n', "␊").replace('\t', "␉")
}

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// At most `limit` characters, with an ellipsis where some were cut.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    match text.char_indices().nth(limit) {
        None => text.into(),
        Some((past, _)) => {
            let end = text[..past]
                .grapheme_indices(true)
                .next_back()
                .map_or(0, |(start, _)| start);
            format!("{}…", text[..end].trim_end()).into()
        }
    }
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `.95`, as confidence is shown.
pub fn fraction(value: f64) -> String {
    if value >= 0.995 {
        "1.0".into()
    } else {
        format!("{value:.2}")[1..].into()
    }
}

pub fn bytes(size: usize) -> String {
    match size {
        0..1_000 => format!("{size} B"),
        1_000..1_000_000 => format!("{:.1} kB", size as f64 / 1e3),
        _ => format!("{:.1} MB", size as f64 / 1e6),
    }
}

pub fn seconds(milliseconds: u64) -> String {
    format!("{:.1}s", milliseconds as f64 / 1e3)
}

/// `5m`, `3h`, `12d`.
pub fn age(seconds: i64) -> String {
    match seconds.max(0) {
        s @ 0..60 => format!("{s}s"),
        s @ 60..3_600 => format!("{}m", s / 60),
        s @ 3_600..86_400 => format!("{}h", s / 3_600),
        s @ 86_400..31_536_000 => format!("{}d", s / 86_400),
        s => format!("{}y", s / 31_536_000),
    }
}

/// The first few of `items`, and how many more there are.
pub fn some_of<T: AsRef<str>>(items: &[T]) -> String {
    let named = items
        .iter()
        .take(3)
        .map(AsRef::as_ref)
        .collect::<Vec<_>>()
        .join(", ");
    if items.len() > 3 {
        format!("{named} and {} more", items.len() - 3)
    } else {
        named
    }
}
