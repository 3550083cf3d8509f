//! Guesses a nearby line from which parsing can start, because it is outside any string or comment.

use memchr::memmem;

use crate::domain::diff::Text;
use crate::domain::path::extension;

/// How far above a line a definition is looked for.
pub const MAX_LOOK_BACK: u32 = 40;
/// How far above that definition the start of an unclosed comment or string is believed.
const MAX_COMMENT_LINES: u32 = 400;
const PYTHON_DEFINITIONS: &[&str] = &["def ", "class ", "async def "];
const OTHER_DEFINITIONS: &[&str] = &[
    "def ",
    "class ",
    "fn ",
    "pub ",
    "impl",
    "func ",
    "function ",
    "export ",
    "import ",
    "static ",
    "public ",
    "private ",
];
const TRIPLE_QUOTE: &[u8] = b"\"\"\"";

pub fn find(path: &str, text: &Text, line: u32) -> u32 {
    let is_python = matches!(extension(path), "py" | "pyi");
    let prefixes = if is_python {
        PYTHON_DEFINITIONS
    } else {
        OTHER_DEFINITIONS
    };
    let start = definition_above(text, line, prefixes);
    let before = &text.content().as_bytes()[..text.offset_of(start)];
    let unclosed = if is_python {
        unclosed_string(before)
    } else {
        unclosed_comment(before)
    };
    match unclosed.map(|offset| text.line_at(offset)) {
        Some(opening) if start - opening <= MAX_COMMENT_LINES => opening,
        _ => start,
    }
}

/// If no definition is near, this is the first line if that is near, and otherwise `line` itself.
fn definition_above(text: &Text, line: u32, prefixes: &[&str]) -> u32 {
    let highest = line.saturating_sub(MAX_LOOK_BACK).max(1);
    for number in (highest..=line).rev() {
        let code = text.line(number).trim_start();
        if prefixes.iter().any(|prefix| code.starts_with(prefix)) {
            return number;
        }
    }
    if highest == 1 { 1 } else { line }
}

/// The offset of a `"""` that `code` leaves open.
fn unclosed_string(code: &[u8]) -> Option<usize> {
    let is_open = memmem::find_iter(code, TRIPLE_QUOTE).count() % 2 == 1;
    if is_open {
        memmem::rfind(code, TRIPLE_QUOTE)
    } else {
        None
    }
}

/// The offset of a `/*` that `code` leaves open.
fn unclosed_comment(code: &[u8]) -> Option<usize> {
    let opening = memmem::rfind(code, b"/*")?;
    let is_closed = memmem::rfind(code, b"*/").is_some_and(|closing| closing > opening);
    if is_closed { None } else { Some(opening) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parsing_starts_at_a_definition_or_at_what_encloses_it() {
        let cases = [
            ("a.py", "x = 1\ndef f():\n    pass\n", 2),
            ("a.py", "x = 1\ny = 2\nz = 3\n", 1),
            ("a.py", "\"\"\"\ndef f():\n    pass\n", 1),
            ("a.rs", "/*\nfn f() {\n}\n", 1),
            ("a.rs", "/* a */\nfn f() {\n}\n", 2),
        ];
        for (path, source, expected) in cases {
            assert_eq!(
                find(path, &Text::new(source.into()), 3),
                expected,
                "{source}"
            );
        }
    }
}
