//! Markdown as wrapped, styled lines.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::paint::wrap;
use super::theme::{StyleRole, Theme};

/// Deeper quotes and lists are not indented further.
const INDENT_LIMIT: usize = 12;

struct Renderer<'a> {
    theme: &'a Theme,
    room: usize,
    lines: Vec<Line<'static>>,
    current: Vec<Span<'static>>,
    styles: Vec<Style>,
    /// What each open quote or list item puts before a line.
    indents: Vec<&'static str>,
    /// For each open list, its next number.
    lists: Vec<Option<u64>>,
    bullet: Option<String>,
    /// Inside a code block: whether it is a diff.
    code: Option<bool>,
}

pub fn render(text: &str, theme: &Theme, room: usize) -> Vec<Line<'static>> {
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
    };
    for event in Parser::new_ext(
        text,
        Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS,
    ) {
        renderer.take(event);
    }
    renderer.end_line();
    let mut lines = renderer.lines;
    lines.pop_if(|last| last.spans.is_empty());
    lines
}

impl Renderer<'_> {
    fn add(&mut self, text: &str, own: Style) {
        let style = self
            .styles
            .iter()
            .fold(Style::new(), |all, style| all.patch(*style))
            .patch(own);
        self.current.push(Span::styled(text.to_owned(), style));
    }

    fn end_line(&mut self) {
        if self.current.is_empty() {
            return;
        }
        let indent: String = self.indents.iter().take(INDENT_LIMIT).copied().collect();
        let first = self.bullet.take().map_or_else(
            || indent.clone(),
            |bullet| format!("{}{bullet}", indent.strip_suffix("  ").unwrap_or(&indent)),
        );
        self.current
            .insert(0, self.theme.span(StyleRole::Dim, first));
        self.lines.extend(wrap(
            &std::mem::take(&mut self.current).into(),
            self.room,
            &self.theme.span(StyleRole::Dim, indent),
        ));
    }

    fn end_block(&mut self) {
        self.end_line();
        if self.lines.last().is_some_and(|last| !last.spans.is_empty()) {
            self.lines.push(Line::default());
        }
    }

    fn take(&mut self, event: Event<'_>) {
        let theme = self.theme;
        match event {
            Event::Start(tag) => self.open(tag),
            Event::End(tag) => self.close(tag),
            Event::Text(text) if self.code.is_some() => {
                for line in text.lines() {
                    let role = match line.chars().next().filter(|_| self.code == Some(true)) {
                        Some('+') => StyleRole::Added,
                        Some('-') => StyleRole::Removed,
                        _ => StyleRole::Code,
                    };
                    self.add(line, theme[role]);
                    self.end_line();
                }
            }
            Event::Text(text) => self.add(&text, Style::new()),
            Event::Code(code) => self.add(&code, theme[StyleRole::Code]),
            // `Vec<T>` in prose parses as a tag, and must still be read.
            Event::InlineHtml(html) => self.add(&html.replace('\n', " "), Style::new()),
            Event::Html(html) => {
                self.add(html.trim_end(), theme[StyleRole::Dim]);
                self.end_line();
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
                self.code =
                    Some(matches!(kind, CodeBlockKind::Fenced(language) if &*language == "diff"));
                self.indents.push("  ");
            }
            Tag::List(first) => {
                self.end_line();
                self.lists.push(first);
            }
            Tag::Item => {
                let number = self
                    .lists
                    .last_mut()
                    .and_then(|next| next.replace(next.as_ref()?.saturating_add(1)));
                self.bullet =
                    Some(number.map_or_else(|| "• ".into(), |number| format!("{number}. ")));
                self.indents.push("  ");
            }
            _ => {}
        }
    }

    fn close(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Strong
            | TagEnd::Emphasis
            | TagEnd::Strikethrough
            | TagEnd::Link
            | TagEnd::Image
            | TagEnd::Heading(_)
            | TagEnd::TableHead => drop(self.styles.pop()),
            TagEnd::BlockQuote(_) | TagEnd::CodeBlock | TagEnd::Item => {
                self.end_line();
                self.indents.pop();
                self.code = None;
            }
            TagEnd::List(_) => drop(self.lists.pop()),
            TagEnd::TableCell => self.add(" │ ", self.theme[StyleRole::Border]),
            _ => {}
        }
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
