//! The Markdown and HTML that bots share, read leniently.

use std::ops::Range;

use regex::{Captures, Regex};

use crate::domain::anchor::Anchor;
use crate::domain::claim::{RawFinding, Severity};
use crate::domain::text::one_line;
use crate::ingest::title_and_body;

pub(super) use crate::domain::pattern::pattern;

/// Folds nest three or four deep in practice.
const DEPTH_LIMIT: usize = 12;

/// The fenced blocks of `text`, each with its language. Bots put fences where strict Markdown would not see them.
fn fences(text: &str) -> Vec<(Range<usize>, &str)> {
    let mut found = Vec::new();
    let mut open: Option<(usize, usize, &str)> = None;
    for fence in pattern!(r"(?m)^[> \t]*(`{3,})([^`\n]*)$").captures_iter(text) {
        let (line, length, language) = (
            fence.get_match(),
            fence[1].len(),
            fence.get(2).map_or("", |m| m.as_str().trim()),
        );
        match open {
            None => open = Some((line.start(), length, language)),
            Some((start, opened_with, of)) if length >= opened_with && language.is_empty() => {
                found.push((start..line.end(), of));
                open = None;
            }
            Some(_) => {}
        }
    }
    found
}

/// `text` with its code blanked out and every offset kept, so that code is never taken for structure.
fn masked(text: &str, spans_too: bool) -> String {
    let mut masked = text.to_owned();
    for (block, _) in fences(text) {
        masked.replace_range(block.clone(), &"x".repeat(block.len()));
    }
    if !spans_too {
        return masked;
    }
    pattern!(r"`[^`\n]+`")
        .replace_all(&masked, |span: &Captures<'_>| "x".repeat(span[0].len()))
        .into_owned()
}

/// `text` with each match outside code replaced.
fn replace(text: &str, pattern: &Regex, with: impl Fn(&Captures<'_>) -> String) -> String {
    let (mut result, mut done) = (String::new(), 0);
    for found in pattern.captures_iter(&masked(text, true)) {
        result.extend([&text[done..found.get_match().start()], &with(&found)]);
        done = found.get_match().end();
    }
    result + &text[done..]
}

/// Each match of `start` outside fenced code, with the text from its end to the next one.
pub fn entries<'a>(text: &'a str, start: &Regex) -> Vec<(Captures<'a>, &'a str)> {
    let masked = masked(text, false);
    let starts: Vec<Range<usize>> = start
        .find_iter(&masked)
        .map(|found| found.range())
        .collect();
    let ends = starts
        .iter()
        .skip(1)
        .map(|next| next.start)
        .chain([text.len()]);
    starts
        .iter()
        .zip(ends)
        .filter_map(|(at, end)| Some((start.captures_at(text, at.start)?, &text[at.end..end])))
        .collect()
}

/// A `<details>` element.
pub struct Fold<'a> {
    pub summary: &'a str,
    pub body: &'a str,
    pub at: Range<usize>,
}

/// The outermost folds of `text`. One that is never closed runs to the end.
pub fn folds(text: &str) -> Vec<Fold<'_>> {
    let masked = masked(text, true);
    let (mut found, mut depth, mut opening) = (Vec::new(), 0_usize, 0..0);
    let mut close = |opening: &Range<usize>, inner_end: usize, end: usize| {
        let summary = pattern!(r"(?s)\A[>\s]*<summary>(.*?)</summary>")
            .captures(&masked[opening.end..inner_end]);
        let (summary, body_start) = summary
            .and_then(|s| Some((s.get(1)?.range(), s.get_match().end())))
            .unwrap_or_default();
        let inner = &text[opening.end..inner_end];
        found.push(Fold {
            summary: &inner[summary],
            body: &inner[body_start..],
            at: opening.start..end,
        });
    };
    for tag in pattern!(r"<details[^>]*>|</details>").find_iter(&masked) {
        match (tag.as_str() == "</details>", depth) {
            (false, 0) => (opening, depth) = (tag.range(), 1),
            (false, _) => depth += 1,
            (true, 1) => {
                close(&opening, tag.start(), tag.end());
                depth = 0;
            }
            (true, _) => depth = depth.saturating_sub(1),
        }
    }
    if depth > 0 {
        close(&opening, text.len(), text.len());
    }
    found
}

/// Takes one level of `>` off a text that is quoted throughout.
pub fn unquoted(text: &str) -> String {
    let is_quoted = text
        .lines()
        .skip(1)
        .filter(|line| !line.trim().is_empty())
        .all(|line| line.starts_with('>'));
    if is_quoted {
        pattern!(r"(?m)^> ?").replace_all(text, "").into_owned()
    } else {
        text.into()
    }
}

/// A bot's text without its furniture: prompts for agents, hidden comments, badges, footers and HTML.
pub fn readable(text: &str) -> String {
    let text = replace(
        &unfolded(text, DEPTH_LIMIT),
        pattern!(r"(?s)<!--.*?-->"),
        |_| String::new(),
    );
    let furniture = pattern!(
        r"(?s)<picture>.*?</picture>|<sup>.*?</sup>|<sub>[^<]{12,}</sub>|<img [^>]*>|!\[[^\]]*\]\([^)]*\)|Useful\? React with .{1,12}\."
    );
    let text = replace(&text, furniture, |_| String::new());
    let tags = pattern!(
        r"</?(a|b|i|s|p|em|br|hr|h\d|ul|li|td|tr|div|pre|sub|code|strong|table|tbody|thead|details|summary|blockquote)(\s[^>]*)?/?>"
    );
    let text = replace(&text, tags, |tag| match &tag[1] {
        "code" => "`".into(),
        "br" => " ".into(),
        "li" | "tr" | "p" => "\n".into(),
        _ => String::new(),
    });
    let text = replace(&text, pattern!(r"\n([ \t]*\n){2,}"), |_| "\n\n".into());
    pattern!(r"\A(\s|-{3,}|_{3,})+|(\s|-{3,}|_{3,})+\z")
        .replace_all(&text, "")
        .into_owned()
}

fn unfolded(text: &str, depth: usize) -> String {
    let noise = pattern!(
        r"(?i)prompt|analysis chain|committable suggestion|\btools\b|learnings|about codex|relevance|suggestion importance"
    );
    let (mut result, mut done) = (String::new(), 0);
    for fold in folds(text).into_iter().filter(|_| depth > 0) {
        result.push_str(&text[done..fold.at.start]);
        if !noise.is_match(fold.summary) {
            result.push_str(&format!(
                "\n\n**{}**\n\n{}\n\n",
                fold.summary.trim(),
                unfolded(fold.body, depth - 1)
            ));
        }
        done = fold.at.end;
    }
    result + &text[done..]
}

/// A title as plain words.
pub fn words(text: &str) -> String {
    let text = readable(text);
    one_line(&html_escape::decode_html_entities(
        text.trim_start_matches(['#', ' ']).trim_matches(['*', ' ']),
    ))
}

/// `text` less its first suggestion block, and that block's code.
pub fn without_suggestion(text: &str) -> (String, Option<String>) {
    let Some((block, _)) = fences(text)
        .into_iter()
        .find(|(_, language)| language.starts_with("suggestion"))
    else {
        return (text.into(), None);
    };
    let lines: Vec<&str> = text[block.clone()].lines().collect();
    (
        format!("{}{}", &text[..block.start], &text[block.end..]),
        Some(lines[1..lines.len() - 1].join("\n")),
    )
}

/// A remark from a title and the text under it.
pub fn titled(title: &str, text: &str, severity: Severity) -> RawFinding {
    let (text, suggestion) = without_suggestion(text);
    let body = readable(&text);
    let (title, body) = match words(title) {
        title if title.is_empty() => headline(&body),
        title => (title, body),
    };
    let title = if title.is_empty() {
        "Suggested change".into()
    } else {
        title
    };
    RawFinding {
        title,
        body,
        severity,
        suggestion,
        ..RawFinding::default()
    }
}

/// The title that a text opens with, as a heading, a bold line or its first sentence, and the rest.
fn headline(text: &str) -> (String, String) {
    match pattern!(r"\A(?:#{1,6} +(.+)|\*\*(.+?)\*\*[ \t]*)(?:\n|\z)").captures(text) {
        Some(heading) => (words(&heading[0]), text[heading[0].len()..].trim().into()),
        None if text.starts_with("```") => (String::new(), text.into()),
        None => {
            let (title, body) = title_and_body(text);
            (replace(&title, pattern!(r"\*\*"), |_| String::new()), body)
        }
    }
}

/// An inline comment with no markup to go by.
pub fn plain(text: &str) -> Option<RawFinding> {
    let raw_finding = titled("", text, badge(text).unwrap_or_default());
    (raw_finding.suggestion.is_some() || !readable(text).is_empty()).then_some(raw_finding)
}

/// The severity in a leading badge's alt text.
pub fn badge(text: &str) -> Option<Severity> {
    let first_line = text.trim_start().lines().next()?;
    let alts = pattern!(r#"!\[([^\]]+)\]\(|<img [^>]*?alt="([^"]+)""#).captures_iter(first_line);
    alts.filter_map(|alt| alt.get(1).or(alt.get(2)))
        .flat_map(|alt| alt.as_str().split([' ', '-']))
        .find_map(Severity::from_word)
}

/// The places in a text's permalinks, each with its commit.
pub fn permalinks(text: &str) -> Vec<(Anchor, String)> {
    let links = pattern!(
        r"/blob/([0-9a-f]{7,40})/([^\s#?)]+?)/?(?:\?[^\s#]*)?#L(\d+)(?:C\d+)?(?:-L(\d+))?"
    )
    .captures_iter(text);
    links
        .map(|link| {
            (
                place(
                    &percent_encoding::percent_decode_str(&link[2]).decode_utf8_lossy(),
                    &link,
                    3,
                ),
                link[1].into(),
            )
        })
        .collect()
}

/// A place whose first and last line are the groups `first` and `first + 1`.
pub fn place(path: &str, found: &Captures<'_>, first: usize) -> Anchor {
    let line = |group| {
        found
            .get(group)
            .and_then(|number| number.as_str().parse().ok())
    };
    Anchor::new(Some(path.trim().into()), line(first), line(first + 1))
}

/// Why a bot says that it did not review.
pub fn excuse(text: &str) -> Option<&'static str> {
    if pattern!(r"(?i)skip review by|## review skipped|wasn't able to review|unable to review")
        .is_match(text)
    {
        return Some("it skipped this change");
    }
    let limited = pattern!(
        r"(?i)rate limited by|rate limit exceeded|reached (your|their|the) .{0,60}(limit|quota)"
    );
    limited.is_match(text).then_some("it was rate limited")
}
