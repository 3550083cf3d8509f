//! Making other people's text safe to show, and small wording helpers.

use super::pattern::pattern;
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
    matches!(
        c,
        '\u{61c}' | '\u{200e}' | '\u{200f}' // marks of writing direction
            | '\u{200b}' | '\u{feff}' // spaces with no width
            | '\u{2028}'..='\u{202e}' // line separators, and overrides of direction
            | '\u{2060}'..='\u{2069}' // invisible operators, and isolates of direction
    )
}

/// What to show in place of a character that a terminal would act on or hide.
pub fn stand_in(c: char) -> Option<String> {
    /// Unicode has a picture for each ASCII control character, in order from here.
    const FIRST_PICTURE: u32 = 0x2400;
    match c {
        '\0'..='\x1f' => char::from_u32(FIRST_PICTURE + c as u32).map(String::from),
        '\x7f' => Some("␡".into()),
        _ if c.is_control() || is_deceptive(c) => Some(format!("<U+{:04X}>", c as u32)),
        _ => None,
    }
}

fn is_unsafe_to_print(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t') || is_deceptive(c)
}

/// Text with each control character replaced by a visible one. Line breaks and tabs stay.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe_to_print) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        match stand_in(c) {
            Some(replacement) if is_unsafe_to_print(c) => shown.push_str(&replacement),
            _ => shown.push(c),
        }
    }
    shown.into()
}

/// Text without a terminal's codes for colours.
pub fn without_colours(text: &str) -> Cow<'_, str> {
    pattern!(r"\x1b\[[0-9;]*[mK]").replace_all(text, "")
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
    let Some((cut, _)) = text.char_indices().nth(limit) else {
        return text.into();
    };
    // The ellipsis replaces the last grapheme, which the cut may have split.
    let last_grapheme = text[..cut].grapheme_indices(true).next_back();
    let end = last_grapheme.map_or(0, |(start, _)| start);
    format!("{}…", text[..end].trim_end()).into()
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

/// `12 B`, `1.5 kB`, `2.0 MB`.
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
    const MINUTE: i64 = 60;
    const HOUR: i64 = 60 * MINUTE;
    const DAY: i64 = 24 * HOUR;
    const YEAR: i64 = 365 * DAY;
    match seconds {
        ..MINUTE => format!("{}s", seconds.max(0)),
        MINUTE..HOUR => format!("{}m", seconds / MINUTE),
        HOUR..DAY => format!("{}h", seconds / HOUR),
        DAY..YEAR => format!("{}d", seconds / DAY),
        YEAR.. => format!("{}y", seconds / YEAR),
    }
}

/// The first few of `items`, and how many more there are.
pub fn some_of<T: AsRef<str>>(items: &[T]) -> String {
    const MOST_NAMED: usize = 3;
    let named: Vec<&str> = items.iter().take(MOST_NAMED).map(AsRef::as_ref).collect();
    match items.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_become_visible() {
        let cases = [
            ("a\tb\n", "a\tb\n"),
            ("\x1b[2J\tb", "␛[2J\tb"),
            ("a\r\nb\r", "a\nb␍"),
            ("a\u{202e}b\x7f", "a<U+202E>b␡"),
        ];
        for (text, expected) in cases {
            assert_eq!(visible(text), expected);
        }
        assert_eq!(visible_line("a\tb\n"), "a␉b␊");
    }

    #[test]
    fn clipping_counts_characters_and_splits_no_grapheme() {
        let cases = [
            ("abcd", 4, "abcd"),
            ("äöüß", 4, "äöüß"),
            ("abcde", 4, "abc…"),
            ("ab cde", 4, "ab…"),
            ("abe\u{301}fg", 4, "ab…"),
        ];
        for (text, limit, expected) in cases {
            assert_eq!(clip(text, limit), expected);
        }
    }

    #[test]
    fn numbers_and_lists_are_worded() {
        let cases = [
            (count(1, "file"), "1 file"),
            (count(0, "file"), "0 files"),
            (fraction(0.5), ".50"),
            (fraction(0.996), "1.0"),
            (bytes(1_500), "1.5 kB"),
            (age(-5), "0s"),
            (age(3_599), "59m"),
            (age(86_400), "1d"),
            (some_of(&["a", "b", "c"]), "a, b, c"),
            (some_of(&["a", "b", "c", "d"]), "a, b, c and 1 more"),
        ];
        for (worded, expected) in cases {
            assert_eq!(worded, expected);
        }
    }

    #[test]
    fn utf_16_needs_its_byte_order_mark() {
        assert_eq!(decode(b"\xff\xfea\0").unwrap(), "a");
        assert!(decode(b"a\0b\0").is_err());
    }
}
