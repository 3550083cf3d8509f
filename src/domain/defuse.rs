//! Making other people's Markdown safe to post.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag};
use regex::Captures;

use super::pattern::pattern;
use super::text::visible;

/// Breaks a word for GitHub's filters without changing how it reads.
pub const BREAK: &str = "\u{200b}";

/// The maintainer's own text: mentions and links work, but it cannot forge a marker or a verdict line.
pub fn own(text: &str) -> String {
    let text = text
        .split(BREAK)
        .map(visible)
        .collect::<Vec<_>>()
        .join(BREAK);
    let reserved = pattern!(r"(?i)(<!--\s*trib)(unal)|(VERDICT)(\s*:)");
    close_fence(
        reserved
            .replace_all(&text, format!("${{1}}${{3}}{BREAK}${{2}}${{4}}"))
            .into_owned(),
    )
}

/// Anyone else's text: it also notifies nobody, links back to nothing, and carries no HTML. Code stays as written.
pub fn foreign(text: &str) -> String {
    let text = own(&pattern!(r"(?i)(```|~~~)[ \t]*suggestion").replace_all(text, "$1"));
    let mut safe = String::with_capacity(text.len());
    let mut done = 0;
    for code in code_ranges(&text) {
        safe.push_str(&prose(&text[done..code.start]));
        safe.push_str(&text[code.clone()]);
        done = code.end;
    }
    safe.push_str(&prose(&text[done..]));
    // Escaping HTML can change what counts as code, so code is trusted only if it is still code.
    let code_of = |text: &str| {
        code_ranges(text)
            .into_iter()
            .map(|range| text[range].to_owned())
            .collect::<Vec<_>>()
    };
    close_fence(if code_of(&safe) == code_of(&text) {
        safe
    } else {
        prose(&text)
    })
}

/// Anyone else's text, for a field that is not Markdown, such as a title.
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

fn prose(text: &str) -> String {
    let replace = |found: &Captures<'_>| match (found.name("site"), &found[0]) {
        // GitHub documents this host for links that leave no backlink.
        (Some(site), _) if site.as_str().to_lowercase().ends_with("/github.com") => {
            format!("https://redirect.github.com{}", &found["thread"])
        }
        (Some(site), _) if site.as_str().ends_with("/redirect.github.com") => found[0].to_owned(),
        (Some(site), _) => format!("{}{BREAK}{}", site.as_str(), &found["thread"]),
        (_, "`") => "\\`".into(),
        (_, "<") => "&lt;".into(),
        (_, kept @ ("&lt;" | "&gt;" | "&amp;" | "&quot;")) => kept.into(),
        (_, escaped) if escaped.starts_with('\\') => escaped.into(),
        (_, active) => format!(
            "{}{BREAK}{}",
            &active[..1],
            active[1..].replacen('#', &format!("#{BREAK}"), 1)
        ),
    };
    let active = pattern!(
        r"(?x)
            (?i)(?<site>https?://[\w.:-]+)(?<thread>/[\w.-]+/[\w.-]+/(?:issues|pull|discussions)/\d)
            |\\[\\`<&]|&\#?\w+;|[@`<]|\#\d|GH-\d|!\["
    );
    active.replace_all(text, replace).into_owned()
}

fn code_ranges(text: &str) -> Vec<Range<usize>> {
    let events = Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter();
    events
        .filter(|(event, _)| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))))
        .map(|(_, at)| at)
        .collect()
}

/// Closes a fence left open, which would swallow whatever is posted after it.
fn close_fence(text: String) -> String {
    if !text.contains("```") && !text.contains("~~~") {
        return text;
    }
    let followed = format!("{text}\n\nx");
    match code_ranges(&followed)
        .pop()
        .filter(|code| code.end == followed.len())
    {
        Some(code) => {
            let mark = if followed[code].trim_start().starts_with('~') {
                '~'
            } else {
                '`'
            };
            format!(
                "{text}\n{}",
                mark.to_string().repeat(longest_run(&text, mark))
            )
        }
        None => text,
    }
}

fn longest_run(text: &str, mark: char) -> usize {
    text.split(|c| c != mark).map(str::len).max().unwrap_or(0)
}
