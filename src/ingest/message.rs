//! Makes a title and a body from a tool's single message.

use crate::domain::text::clip;

/// A first line up to this length is always the title.
const SHORT_TITLE: usize = 100;
const LONGEST_TITLE: usize = 200;
/// A full stop before this offset is unlikely to end a sentence.
const SHORTEST_SENTENCE: usize = 20;

/// The title is the first line, or the first sentence of a long line. No text is lost.
pub fn title_and_body(message: &str) -> (String, String) {
    let message = message.trim();
    let (first_line, other_lines) = message.split_once('\n').unwrap_or((message, ""));
    let length = first_line.chars().count();
    if length > SHORT_TITLE
        && let Some(stop) = first_sentence_end(first_line)
    {
        return (first_line[..stop].into(), message[stop + 1..].trim().into());
    }
    if length > LONGEST_TITLE {
        return (clip(first_line, SHORT_TITLE).into(), message.into());
    }
    (first_line.trim().into(), other_lines.trim().into())
}

/// The offset of the full stop that ends the first sentence, if that sentence is short enough for a title.
fn first_sentence_end(line: &str) -> Option<usize> {
    line.match_indices(". ")
        .map(|(stop, _)| stop)
        .take_while(|stop| *stop <= LONGEST_TITLE)
        .find(|stop| is_whole_sentence(&line[..*stop]))
}

fn is_whole_sentence(text: &str) -> bool {
    let ends_inside_code = text.matches('`').count() % 2 == 1;
    let ends_with_abbreviation = text.ends_with(".g") || text.ends_with("i.e");
    text.len() >= SHORTEST_SENTENCE && !ends_inside_code && !ends_with_abbreviation
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_title_is_the_first_line_or_sentence() {
        let long = "x".repeat(120);
        let sentence = "A wrong value is given, e.g. to `a. b`";
        let cases = [
            (" Short. Line\nBody ".to_owned(), "Short. Line", "Body"),
            (format!("{sentence}. {long}"), sentence, long.as_str()),
            (long.clone(), long.as_str(), ""),
        ];
        for (message, title, body) in cases {
            assert_eq!(title_and_body(&message), (title.into(), body.into()));
        }
    }

    #[test]
    fn a_clipped_title_keeps_the_whole_message_as_its_body() {
        let message = "x".repeat(300);
        assert_eq!(
            title_and_body(&message),
            (format!("{}…", "x".repeat(99)), message)
        );
    }
}
