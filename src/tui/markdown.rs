//! Markdown as wrapped, styled lines.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::text::wrap;
use super::theme::{StyleRole, Theme};

/// Deeper quotes and lists are not indented further.
const MAX_INDENTS: usize = 12;
const LONG_OUTPUT_LINES: usize = 8;
const LAST_OUTPUT_LINES: usize = 4;

#[derive(Clone, Copy, PartialEq)]
enum CodeKind {
    Plain,
    Diff,
}

#[derive(Clone, Copy, PartialEq)]
enum RenderManner {
    AsWritten,
    ShortensCode,
    JoinsLines,
}

struct Renderer<'a> {
    theme: &'a Theme,
    room: usize,
    lines: Vec<Line<'static>>,
    /// The line that is being built, not yet wrapped.
    current: Vec<Span<'static>>,
    /// The style of each open emphasis, link or heading.
    styles: Vec<Style>,
    /// What each open quote or list item puts before a line.
    indents: Vec<&'static str>,
    /// For each open list, its next number.
    lists: Vec<Option<u64>>,
    /// Goes before the next line, which is the first of a list item.
    bullet: Option<String>,
    /// Set inside a code block.
    code: Option<CodeKind>,
    manner: RenderManner,
}

pub fn render(text: &str, theme: &Theme, room: usize) -> Vec<Line<'static>> {
    render_with(text, theme, room, RenderManner::AsWritten)
}

/// As [`render`], with only the end of each long block of code.
pub fn render_briefly(text: &str, theme: &Theme, room: usize) -> Vec<Line<'static>> {
    render_with(text, theme, room, RenderManner::ShortensCode)
}

/// As [`render`], with the lines of each paragraph joined.
pub fn render_joining_lines(text: &str, theme: &Theme, room: usize) -> Vec<Line<'static>> {
    render_with(text, theme, room, RenderManner::JoinsLines)
}

/// The last lines of a program's output, which is where a traceback says what went wrong.
pub fn end_of_output(output: &str) -> String {
    let lines: Vec<&str> = output.lines().collect();
    if lines.len() <= LONG_OUTPUT_LINES {
        return output.into();
    }
    let hidden = lines.len() - LAST_OUTPUT_LINES;
    format!("⋯ {hidden} lines\n{}", lines[hidden..].join("\n"))
}

fn render_with(text: &str, theme: &Theme, room: usize, manner: RenderManner) -> Vec<Line<'static>> {
    let mut renderer = Renderer {
        theme,
        room,
        lines: Vec::new(),
        current: Vec::new(),
        styles: Vec::new(),
        indents: Vec::new(),
        lists: Vec::new(),
        bullet: None,
        code: None,
        manner,
    };
    let options =
        Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS;
    for event in Parser::new_ext(text, options) {
        renderer.handle(event);
    }
    renderer.end_line();
    let mut lines = renderer.lines;
    lines.pop_if(|last| last.spans.is_empty());
    lines
}

impl Renderer<'_> {
    fn add(&mut self, text: &str, own_style: Style) {
        let mut style = Style::new();
        for outer in &self.styles {
            style = style.patch(*outer);
        }
        self.current
            .push(Span::styled(text.to_owned(), style.patch(own_style)));
    }

    fn add_code_lines(&mut self, text: &str) {
        let is_diff = self.code == Some(CodeKind::Diff);
        for line in text.lines() {
            let role = match line.chars().next() {
                Some('+') if is_diff => StyleRole::Added,
                Some('-') if is_diff => StyleRole::Removed,
                _ => StyleRole::Code,
            };
            self.add(line, self.theme[role]);
            self.end_line();
        }
    }

    fn end_line(&mut self) {
        if self.current.is_empty() {
            return;
        }
        let indent: String = self.indents.iter().take(MAX_INDENTS).copied().collect();
        let prefix = match self.bullet.take() {
            // The bullet takes the place of its item's own indentation.
            Some(bullet) => format!("{}{bullet}", indent.strip_suffix("  ").unwrap_or(&indent)),
            None => indent.clone(),
        };
        let mut spans = std::mem::take(&mut self.current);
        spans.insert(0, self.theme.span(StyleRole::Dim, prefix));
        let indent = self.theme.span(StyleRole::Dim, indent);
        self.lines.extend(wrap(&spans.into(), self.room, &indent));
    }

    fn next_bullet(&mut self) -> String {
        let Some(Some(number)) = self.lists.last_mut() else {
            return "• ".into();
        };
        let bullet = format!("{number}. ");
        *number = number.saturating_add(1);
        bullet
    }

    /// Ends the line, and leaves one empty line after it.
    fn end_block(&mut self) {
        self.end_line();
        if self.lines.last().is_some_and(|last| !last.spans.is_empty()) {
            self.lines.push(Line::default());
        }
    }

    fn handle(&mut self, event: Event<'_>) {
        let theme = self.theme;
        match event {
            Event::Start(tag) => self.open(tag),
            Event::End(tag) => self.close(tag),
            Event::Text(text)
                if self.code == Some(CodeKind::Plain)
                    && self.manner == RenderManner::ShortensCode =>
            {
                self.add_code_lines(&end_of_output(&text))
            }
            Event::Text(text) if self.code.is_some() => self.add_code_lines(&text),
            Event::Text(text) => self.add(&text, Style::new()),
            Event::Code(code) => self.add(&code, theme[StyleRole::Code]),
            // `Vec<T>` in prose parses as a tag, and must still be read.
            Event::InlineHtml(html) => self.add(&html.replace('\n', " "), Style::new()),
            Event::Html(html) => {
                self.add(html.trim_end(), theme[StyleRole::Dim]);
                self.end_line();
            }
            Event::SoftBreak if self.manner == RenderManner::JoinsLines => {
                self.add(" ", Style::new())
            }
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::Rule => {
                self.add("───", theme[StyleRole::Border]);
                self.end_block();
            }
            Event::TaskListMarker(is_done) => {
                self.add(if is_done { "[x] " } else { "[ ] " }, theme[StyleRole::Dim])
            }
            _ => {}
        }
    }

    fn open(&mut self, tag: Tag<'_>) {
        match tag {
            Tag::Heading { .. } | Tag::Strong | Tag::TableHead => {
                self.styles.push(self.theme[StyleRole::Title])
            }
            Tag::Emphasis => self.styles.push(Style::new().italic()),
            Tag::Strikethrough => self.styles.push(Style::new().crossed_out()),
            Tag::Link { .. } | Tag::Image { .. } => self.styles.push(Style::new().underlined()),
            Tag::BlockQuote(_) => self.indents.push("▎ "),
            Tag::CodeBlock(kind) => {
                self.end_line();
                self.code = match kind {
                    CodeBlockKind::Fenced(language) if &*language == "diff" => Some(CodeKind::Diff),
                    _ => Some(CodeKind::Plain),
                };
                self.indents.push("  ");
            }
            Tag::List(first) => {
                self.end_line();
                self.lists.push(first);
            }
            Tag::Item => {
                self.bullet = Some(self.next_bullet());
                self.indents.push("  ");
            }
            _ => {}
        }
    }

    fn close(&mut self, tag: TagEnd) {
        self.leave(tag);
        self.break_after(tag);
    }

    /// Undoes what opening the element did.
    fn leave(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Strong
            | TagEnd::Emphasis
            | TagEnd::Strikethrough
            | TagEnd::Link
            | TagEnd::Image
            | TagEnd::Heading(_)
            | TagEnd::TableHead => {
                self.styles.pop();
            }
            TagEnd::BlockQuote(_) | TagEnd::CodeBlock | TagEnd::Item => {
                self.end_line();
                self.indents.pop();
                self.code = None;
            }
            TagEnd::List(_) => {
                self.lists.pop();
            }
            TagEnd::TableCell => self.add(" │ ", self.theme[StyleRole::Border]),
            _ => {}
        }
    }

    fn break_after(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::TableHead | TagEnd::TableRow => self.end_line(),
            TagEnd::List(_) if !self.lists.is_empty() => {}
            TagEnd::Paragraph
            | TagEnd::Heading(_)
            | TagEnd::CodeBlock
            | TagEnd::List(_)
            | TagEnd::Table
            | TagEnd::HtmlBlock => self.end_block(),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markdown_as_plain_lines() {
        let cases: [(&str, &[&str]); 5] = [
            ("# Title\n\nSome *text*.", &["Title", "", "Some text."]),
            ("3. a\n4. b\n   - c", &["3. a", "4. b", "  • c"]),
            ("> quoted", &["▎ quoted"]),
            ("```\nlet a;\n```", &["  let a;"]),
            ("a Vec<T> here", &["a Vec<T> here"]),
        ];
        for (text, expected) in cases {
            let lines: Vec<String> = render(text, &Theme::unstyled(), 40)
                .iter()
                .map(Line::to_string)
                .collect();
            assert_eq!(lines, expected, "{text}");
        }
    }
}
