//! Reduces a bot's comment to the text that a person needs.

use html_escape::decode_html_entities;

use super::structure::{code_fences, details_in, remove_outside_code, replace_outside_code};
use crate::domain::pattern::pattern;
use crate::domain::text::one_line;

/// Real comments nest `<details>` three or four deep.
const DEPTH_LIMIT: usize = 12;

/// `text` without prompts for agents, hidden comments, badges, footers and HTML tags.
pub fn readable(text: &str) -> String {
    let images_and_footers = pattern!(
        r"(?xs) <picture>.*?</picture> | <sup>.*?</sup> | <sub>[^<]{12,}</sub>
        | <img\x20[^>]*> | !\[[^\]]*\]\([^)]*\)
        | Useful\?\x20React\x20with\x20.{1,12}\."
    );
    let text = expand_details(text, DEPTH_LIMIT);
    let text = remove_outside_code(&text, pattern!(r"(?s)<!--.*?-->"));
    let text = remove_outside_code(&text, images_and_footers);
    let text = without_tags(&text);
    let text = replace_outside_code(&text, pattern!(r"\n([ \t]*\n){2,}"), |_| "\n\n");
    let space_and_rules_at_ends = pattern!(r"\A(\s|-{3,}|_{3,})+|(\s|-{3,}|_{3,})+\z");
    space_and_rules_at_ends.replace_all(&text, "").into_owned()
}

fn without_tags(text: &str) -> String {
    let tag = pattern!(
        r"(?x) </? (
            a | b | i | s | p | em | br | hr | h\d | ul | li | td | tr | div | pre | sub | code
            | strong | table | tbody | thead | details | summary | blockquote
        ) (\s[^>]*)? /?>"
    );
    replace_outside_code(text, tag, |tag| match &tag[1] {
        "code" => "`",
        "br" => " ",
        "li" | "tr" | "p" => "\n",
        _ => "",
    })
}

/// Turns each `<details>` element into a bold heading and its text, or removes it if it is not about the finding.
fn expand_details(text: &str, depth_left: usize) -> String {
    if depth_left == 0 {
        return text.into();
    }
    let is_noise = pattern!(
        r"(?xi) prompt | analysis\x20chain | committable\x20suggestion | \btools\b | learnings
        | about\x20codex | relevance | suggestion\x20importance"
    );
    let mut result = String::new();
    let mut copied_until = 0;
    for details in details_in(text) {
        result.push_str(&text[copied_until..details.range.start]);
        if !is_noise.is_match(details.summary) {
            let body = expand_details(details.body, depth_left - 1);
            result.push_str(&format!("\n\n**{}**\n\n{body}\n\n", details.summary.trim()));
        }
        copied_until = details.range.end;
    }
    result + &text[copied_until..]
}

/// A heading as one line with no markup.
pub fn plain_title(heading: &str) -> String {
    let text = readable(heading);
    let text = text.trim_start_matches(['#', ' ']).trim_matches(['*', ' ']);
    one_line(&decode_html_entities(text))
}

/// `text` without its first suggestion block, and the code in that block.
pub fn without_suggestion(text: &str) -> (String, Option<String>) {
    let mut fences = code_fences(text).into_iter();
    let Some(fence) = fences.find(|fence| fence.language.starts_with("suggestion")) else {
        return (text.into(), None);
    };
    let rest = format!("{}{}", &text[..fence.range.start], &text[fence.range.end..]);
    let lines: Vec<&str> = text[fence.range].lines().collect();
    let code = lines[1..lines.len() - 1].join("\n");
    (rest, Some(code))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_goes_and_code_stays() {
        let cases = [
            ("![P1](x) Text<!-- hidden -->\n\n---\n", "Text"),
            ("<p>Call <code>f</code></p>", "Call `f`"),
            ("Keep `<b>` and Vec<T>", "Keep `<b>` and Vec<T>"),
            (
                "<details><summary>Why</summary>Because</details>",
                "**Why**\n\nBecause",
            ),
            (
                "Text<details><summary>Analysis chain</summary>x</details>",
                "Text",
            ),
            ("Text\n\nUseful? React with 👍 / 👎.", "Text"),
        ];
        for (text, expected) in cases {
            assert_eq!(readable(text), expected);
        }
    }

    #[test]
    fn a_suggestion_is_split_from_its_text() {
        let (text, code) = without_suggestion("Try:\n```suggestion\na\nb\n```");
        assert_eq!(text, "Try:\n");
        assert_eq!(code.as_deref(), Some("a\nb"));
    }
}
