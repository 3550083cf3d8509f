//! Making Markdown safe to post, which is called defusing it.
//!
//! Posted text can notify people, close issues, carry HTML, and imitate Tribunal's own markers. Most of that is
//! prevented by an invisible character inside the active word, so the text still reads the same.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag};
use regex::Captures;

use crate::domain::pattern::pattern;
use crate::domain::text::visible;

/// A zero-width space. It stops a forge from recognising a word, and does not change how the word reads.
pub const BREAK: &str = "\u{200b}";

/// For the maintainer's own text. Mentions and links work, but it cannot imitate a marker or a verdict line.
pub fn own(text: &str) -> String {
    // `visible` would spell out the breaks in text that is already defused.
    let parts: Vec<_> = text.split(BREAK).map(visible).collect();
    let text = parts.join(BREAK);
    let reserved = pattern!(r"(?i)(<!--\s*trib)(unal)|(VERDICT)(\s*:)");
    let broken = reserved.replace_all(&text, format!("${{1}}${{3}}{BREAK}${{2}}${{4}}"));
    close_open_fence(broken.into_owned())
}

/// For anyone else's text. It also notifies nobody, leaves no backlink and carries no HTML. Code stays as written.
pub fn foreign(text: &str) -> String {
    let suggestion_fence = pattern!(r"(?i)(```|~~~)[ \t]*suggestion");
    let text = own(&suggestion_fence.replace_all(text, "$1"));
    let mut safe = String::with_capacity(text.len());
    let mut copied_to = 0;
    for code in code_ranges(&text) {
        safe.push_str(&defuse_prose(&text[copied_to..code.start]));
        copied_to = code.end;
        safe.push_str(&text[code]);
    }
    safe.push_str(&defuse_prose(&text[copied_to..]));
    // Escaping HTML can change what counts as code. If it did, all of the text is treated as prose.
    if code_parts(&safe) != code_parts(&text) {
        safe = defuse_prose(&text);
    }
    close_open_fence(safe)
}

/// For anyone else's text in a field that is not Markdown, such as a title.
pub fn plain(text: &str) -> String {
    own(text)
        .replace('@', &format!("@{BREAK}"))
        .replace('#', &format!("#{BREAK}"))
}

/// A fenced block that `code` cannot close.
pub fn fenced(language: &str, code: &str) -> String {
    let fence = "`".repeat(longest_run(code, '`').max(2) + 1);
    let line_end = if code.is_empty() || code.ends_with('\n') {
        ""
    } else {
        "\n"
    };
    own(&format!("{fence}{language}\n{code}{line_end}{fence}"))
}

fn defuse_prose(text: &str) -> String {
    let active = pattern!(
        r"(?x)
            (?i)(?<site>https?://[\w.:-]+)(?<thread>(?:/[\w.-]+){2,}/(?:issues|pulls?|discussions|merge_requests)/\d)
            |\\[\\`<&]|&\#?\w+;|[@`<]|[\#!]\d|GH-\d|!\["
    );
    let replace = |found: &Captures<'_>| match found.name("site") {
        Some(site) => defuse_link(site.as_str(), &found["thread"]),
        None => defuse_markup(&found[0]),
    };
    active.replace_all(text, replace).into_owned()
}

/// A link to an issue or a pull request leaves a backlink there, unless it is changed.
fn defuse_link(site: &str, path: &str) -> String {
    if site.to_lowercase().ends_with("/github.com") {
        // GitHub documents this host for links that leave no backlink.
        format!("https://redirect.github.com{path}")
    } else if site.ends_with("/redirect.github.com") {
        format!("{site}{path}")
    } else {
        format!("{site}{BREAK}{path}")
    }
}

/// Defuses one mention, issue number, image, entity or other piece of markup.
fn defuse_markup(markup: &str) -> String {
    match markup {
        "`" => "\\`".into(),
        "<" => "&lt;".into(),
        "&lt;" | "&gt;" | "&amp;" | "&quot;" => markup.into(),
        _ if markup.starts_with('\\') => markup.into(),
        _ => {
            let (first, rest) = markup.split_at(1);
            let rest = rest.replacen('#', &format!("#{BREAK}"), 1);
            format!("{first}{BREAK}{rest}")
        }
    }
}

fn code_parts(text: &str) -> Vec<&str> {
    let ranges = code_ranges(text);
    ranges.into_iter().map(|range| &text[range]).collect()
}

/// Where `text` has inline code or a block of code.
fn code_ranges(text: &str) -> Vec<Range<usize>> {
    let events = Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter();
    events
        .filter(|(event, _)| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))))
        .map(|(_, range)| range)
        .collect()
}

/// Closes a fence left open, which would turn whatever is posted after it into code.
fn close_open_fence(text: String) -> String {
    if !text.contains("```") && !text.contains("~~~") {
        return text;
    }
    let followed = format!("{text}\n\nx");
    let last_code = code_ranges(&followed).pop();
    let Some(open_block) = last_code.filter(|code| code.end == followed.len()) else {
        return text;
    };
    let mark = if followed[open_block].trim_start().starts_with('~') {
        '~'
    } else {
        '`'
    };
    let fence = mark.to_string().repeat(longest_run(&text, mark));
    format!("{text}\n{fence}")
}

/// The most times that `mark` appears in a row.
fn longest_run(text: &str, mark: char) -> usize {
    text.split(|c| c != mark).map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In the expected texts, `|` stands for the invisible break.
    fn shown(text: &str) -> String {
        text.replace(BREAK, "|")
    }

    #[test]
    fn foreign_text_does_nothing() {
        let cases = [
            ("ask @ann about #12", "ask @|ann about #|12"),
            ("`@ann` <b>", "`@ann` &lt;b>"),
            ("![x](y)", "!|[x](y)"),
            (
                "https://github.com/a/b/pull/1",
                "https://redirect.github.com/a/b/pull/1",
            ),
            (
                "https://git.test/a/b/issues/1",
                "https://git.test|/a/b/issues/1",
            ),
            ("```suggestion\nx\n```", "```\nx\n```"),
            ("~~~\nopen", "~~~\nopen\n~~~"),
        ];
        for (text, expected) in cases {
            assert_eq!(shown(&foreign(text)), expected);
        }
    }

    #[test]
    fn own_text_keeps_mentions_but_cannot_imitate_tribunal() {
        let cases = [
            ("@ann, see #12", "@ann, see #12"),
            ("VERDICT: APPROVE", "VERDICT|: APPROVE"),
            ("<!-- tribunal:ci:x -->", "<!-- trib|unal:ci:x -->"),
        ];
        for (text, expected) in cases {
            assert_eq!(shown(&own(text)), expected);
        }
    }

    #[test]
    fn a_fence_is_longer_than_any_inside_it() {
        assert_eq!(fenced("text", "a ``` b"), "````text\na ``` b\n````");
    }
}
