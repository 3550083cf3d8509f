//! Finds the parts of a comment: code fences, `<details>` elements and the entries of a list.
//!
//! Code in a comment may look like any of these, so it is masked before each search.

use std::ops::Range;

use regex::{Captures, Regex};

use crate::domain::pattern::pattern;

/// A fenced block of code.
pub struct CodeFence<'a> {
    /// From the start of its opening line to the end of its closing line.
    pub range: Range<usize>,
    pub language: &'a str,
}

/// The closed fences of `text`. Bots also put them where strict Markdown would not allow them.
pub fn code_fences(text: &str) -> Vec<CodeFence<'_>> {
    let mut fences = Vec::new();
    let mut lines = pattern!(r"(?m)^[> \t]*(`{3,})([^`\n]*)$").captures_iter(text);
    while let Some(opening) = lines.next() {
        let (_, [backticks, language]) = opening.extract();
        let Some(closing) =
            lines.find(|line| line[1].len() >= backticks.len() && line[2].trim().is_empty())
        else {
            break;
        };
        fences.push(CodeFence {
            range: opening.get_match().start()..closing.get_match().end(),
            language: language.trim(),
        });
    }
    fences
}

/// `text` with each byte of fenced code replaced by `x`. Offsets stay the same.
fn mask_fences(text: &str) -> String {
    let mut masked = text.to_owned();
    for CodeFence { range, .. } in code_fences(text) {
        let filler = "x".repeat(range.len());
        masked.replace_range(range, &filler);
    }
    masked
}

/// Like [`mask_fences`], for inline code too.
fn mask_code(text: &str) -> String {
    pattern!(r"`[^`\n]+`")
        .replace_all(&mask_fences(text), |code: &Captures<'_>| {
            "x".repeat(code[0].len())
        })
        .into_owned()
}

/// `text` with each match of `pattern` that is outside code replaced.
pub fn replace_outside_code(
    text: &str,
    pattern: &Regex,
    replacement: impl Fn(&Captures<'_>) -> &'static str,
) -> String {
    let mut result = String::new();
    let mut copied_until = 0;
    for found in pattern.captures_iter(&mask_code(text)) {
        result.push_str(&text[copied_until..found.get_match().start()]);
        result.push_str(replacement(&found));
        copied_until = found.get_match().end();
    }
    result + &text[copied_until..]
}

pub fn remove_outside_code(text: &str, pattern: &Regex) -> String {
    replace_outside_code(text, pattern, |_| "")
}

/// Splits `text` at each `heading` outside fenced code. Gives each heading, and the text from there to the next.
pub fn entries<'a>(text: &'a str, heading: &Regex) -> Vec<(Captures<'a>, &'a str)> {
    let headings: Vec<Range<usize>> = heading
        .find_iter(&mask_fences(text))
        .map(|found| found.range())
        .collect();
    let mut entries = Vec::new();
    for (index, range) in headings.iter().enumerate() {
        let end = headings
            .get(index + 1)
            .map_or(text.len(), |next| next.start);
        if let Some(captures) = heading.captures_at(text, range.start) {
            entries.push((captures, &text[range.end..end]));
        }
    }
    entries
}

/// A `<details>` element, which a forge shows as a collapsed section.
pub struct Details<'a> {
    pub summary: &'a str,
    pub body: &'a str,
    /// The whole element, with its tags.
    pub range: Range<usize>,
}

impl<'a> Details<'a> {
    /// `opening` and `closing` are the ranges of its tags, in both `text` and `masked`.
    fn between(text: &'a str, masked: &str, opening: Range<usize>, closing: Range<usize>) -> Self {
        let content = &text[opening.end..closing.start];
        let mut details = Self {
            summary: "",
            body: content,
            range: opening.start..closing.end,
        };
        let summary_element = pattern!(r"(?s)\A[>\s]*<summary>(.*?)</summary>");
        if let Some(element) = summary_element.captures(&masked[opening.end..closing.start])
            && let Some(summary) = element.get(1)
        {
            details.summary = &content[summary.range()];
            details.body = &content[element.get_match().end()..];
        }
        details
    }
}

/// The outermost `<details>` elements of `text`. One that is never closed runs to the end.
pub fn details_in(text: &str) -> Vec<Details<'_>> {
    let masked = mask_code(text);
    let mut elements = Vec::new();
    let mut open_tags = Vec::new();
    for tag in pattern!(r"<details[^>]*>|</details>").find_iter(&masked) {
        if tag.as_str() != "</details>" {
            open_tags.push(tag.range());
        } else if let Some(opening) = open_tags.pop()
            && open_tags.is_empty()
        {
            elements.push(Details::between(text, &masked, opening, tag.range()));
        }
    }
    if let Some(opening) = open_tags.first() {
        elements.push(Details::between(
            text,
            &masked,
            opening.clone(),
            text.len()..text.len(),
        ));
    }
    elements
}

/// Removes one level of `>`, if every line after the first is quoted or blank.
pub fn unquoted(text: &str) -> String {
    let is_quoted = text
        .lines()
        .skip(1)
        .all(|line| line.starts_with('>') || line.trim().is_empty());
    if is_quoted {
        pattern!(r"(?m)^> ?").replace_all(text, "").into_owned()
    } else {
        text.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_outermost_details_are_listed() {
        let cases: [(&str, &[(&str, &str)]); 4] = [
            (
                "<details><summary>A</summary>a</details><details>b</details>",
                &[("A", "a"), ("", "b")],
            ),
            (
                "<details>a<details>b</details></details>",
                &[("", "a<details>b</details>")],
            ),
            ("</details><details>never closed", &[("", "never closed")]),
            ("`<details>`\n```\n<details>\n```", &[]),
        ];
        for (text, expected) in cases {
            let found: Vec<_> = details_in(text)
                .iter()
                .map(|details| (details.summary, details.body))
                .collect();
            assert_eq!(found, expected, "{text}");
        }
    }

    #[test]
    fn a_heading_in_fenced_code_starts_no_entry() {
        let text = "* one\n````\n```\n* code\n````\n* two";
        let found: Vec<&str> = entries(text, pattern!(r"(?m)^\* "))
            .into_iter()
            .map(|(_, entry)| entry)
            .collect();
        assert_eq!(found, ["one\n````\n```\n* code\n````\n", "two"]);
    }
}
