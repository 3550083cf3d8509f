//! Colours Markdown files with pulldown-cmark, because syntect's grammar for them can take 80 ms for one line.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use super::request::LineRoles;
use crate::domain::diff::Text;
use crate::tui::theme::StyleRole;

/// `lines` must be in ascending order.
pub fn colour(text: &Text, lines: &[u32]) -> Vec<(u32, LineRoles)> {
    let Some(last) = lines.last() else {
        return Vec::new();
    };
    let elements = outer_elements(&text.content()[..text.offset_of(last + 1)]);
    lines
        .iter()
        .map(|&number| (number, roles_of_line(text, number, &elements)))
        .collect()
}

/// The bytes and the role of each coloured element that is not inside another one.
fn outer_elements(source: &str) -> Vec<(Range<usize>, StyleRole)> {
    let mut elements: Vec<(Range<usize>, StyleRole)> = Vec::new();
    for (event, range) in Parser::new(source).into_offset_iter() {
        let role = match event {
            Event::Start(Tag::Heading { .. }) => StyleRole::Keyword,
            Event::Start(Tag::Strong) => StyleRole::Title,
            Event::Start(Tag::Link { .. }) => StyleRole::Function,
            Event::Start(Tag::CodeBlock(_)) | Event::Code(_) => StyleRole::Code,
            Event::Start(Tag::HtmlBlock) => StyleRole::Comment,
            _ => continue,
        };
        let is_nested = elements
            .last()
            .is_some_and(|(outer, _)| range.start < outer.end);
        if !is_nested {
            elements.push((range, role));
        }
    }
    elements
}

fn roles_of_line(text: &Text, number: u32, elements: &[(Range<usize>, StyleRole)]) -> LineRoles {
    let start = text.offset_of(number);
    let end = start + text.line(number).len();
    let first = elements.partition_point(|(range, _)| range.end <= start);
    let mut roles = LineRoles::new();
    for (range, role) in elements[first..]
        .iter()
        .take_while(|(range, _)| range.start < end)
    {
        roles.push((range.start.saturating_sub(start) as u32, *role));
        roles.push(((range.end - start) as u32, StyleRole::Text));
    }
    roles
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_element_inside_another_has_no_role_of_its_own() {
        let text = Text::new("plain\n\nsee `a` **`b`**\n".into());
        let expected = vec![
            (4, StyleRole::Code),
            (7, StyleRole::Text),
            (8, StyleRole::Title),
            (15, StyleRole::Text),
        ];
        assert_eq!(colour(&text, &[1, 3]), [(1, vec![]), (3, expected)]);
    }
}
