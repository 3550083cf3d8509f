//! The maintainer's comments and people's threads, as they are shown between the lines of the diff.

use std::collections::HashMap;

use ratatui::text::Line;

use super::rows::DiffRow;
use super::view::DiffView;
use crate::domain::anchor::Anchor;
use crate::domain::conversation::{Comment, Thread};
use crate::domain::finding::Finding;
use crate::domain::ids::FindingId;
use crate::domain::marker::without_markers;
use crate::domain::text::{clip, count, one_line};
use crate::ingest::bots::{readable, without_suggestion};
use crate::tui::markdown;
use crate::tui::suggestion::suggestion_lines;
use crate::tui::theme::{StyleRole, Theme};

/// The most characters of one comment that are laid out. Opening the comment shows the rest.
const TEXT_LIMIT: usize = 20_000;
const RESOLVED_TEXT_LIMIT: usize = 200;
const BAR: &str = "┃ ";

#[derive(Clone, PartialEq)]
pub enum CommentSource {
    Thread(Thread),
    Own(FindingId),
}

#[derive(PartialEq)]
struct CommentPart {
    author: String,
    /// In Markdown.
    text: String,
    suggestion: Option<String>,
    /// Whether the commented lines are still those that the suggestion would replace.
    suggestion_applies: bool,
}

#[derive(PartialEq)]
pub struct InlineComment {
    pub source: CommentSource,
    pub anchor: Anchor,
    parts: Vec<CommentPart>,
}

impl CommentPart {
    fn of(comment: &Comment, is_outdated: bool) -> Self {
        let (text, suggestion) = without_suggestion(&without_markers(comment.text()));
        let text = if comment.is_by_bot() {
            readable(&text)
        } else {
            text
        };
        Self {
            author: comment.author().into(),
            text,
            suggestion,
            suggestion_applies: !is_outdated,
        }
    }
}

impl InlineComment {
    pub fn of_thread(thread: &Thread) -> Self {
        let is_outdated = thread.comments[0]
            .place
            .as_ref()
            .is_none_or(|place| place.is_outdated);
        Self {
            source: CommentSource::Thread(thread.clone()),
            anchor: thread.anchor.clone(),
            parts: thread
                .comments
                .iter()
                .map(|comment| CommentPart::of(comment, is_outdated))
                .collect(),
        }
    }

    pub fn of_own(finding: &Finding, anchor: &Anchor) -> Self {
        let part = CommentPart {
            author: format!("you · {}", finding.severity),
            text: format!("{}\n{}", finding.title(), finding.body()),
            suggestion: finding.suggestion().map(String::from),
            suggestion_applies: finding.suggestion_applies(),
        };
        let replies = finding.replies.iter().map(|reply| CommentPart {
            author: format!("{} says", reply.author),
            text: reply.text.clone(),
            suggestion: None,
            suggestion_applies: false,
        });
        Self {
            source: CommentSource::Own(finding.id.clone()),
            anchor: anchor.clone(),
            parts: [part].into_iter().chain(replies).collect(),
        }
    }

    /// `code` is the text of the commented lines. A resolved thread takes one row.
    pub(super) fn rows(&self, code: &str, theme: &Theme, room: usize) -> Vec<Line<'static>> {
        if let CommentSource::Thread(thread) = &self.source
            && thread.is_resolved
        {
            let first = &self.parts[0];
            let text = one_line(&clip(&first.text, RESOLVED_TEXT_LIMIT));
            return vec![theme.line(
                StyleRole::Dim,
                format!(
                    "{BAR}resolved, {} · {}: {text}",
                    count(self.parts.len(), "comment"),
                    first.author
                ),
            )];
        }
        let room = room.saturating_sub(BAR.chars().count());
        let mut rows = Vec::new();
        for part in &self.parts {
            rows.push(theme.line(StyleRole::Accent, &part.author));
            rows.extend(markdown::render(&clip(&part.text, TEXT_LIMIT), theme, room));
            if part.suggestion.as_deref() == Some(code) {
                rows.push(theme.line(StyleRole::Dim, "Its suggestion is in the code now."));
            } else if let Some(suggested) = &part.suggestion {
                let replaced = if part.suggestion_applies { code } else { "" };
                rows.extend(suggestion_lines(
                    replaced,
                    &clip(suggested, TEXT_LIMIT),
                    theme,
                    room,
                ));
            }
        }
        for row in &mut rows {
            row.spans.insert(0, theme.span(StyleRole::Accent, BAR));
        }
        rows
    }
}

impl DiffView {
    pub fn set_comments(&mut self, comments: Vec<InlineComment>) {
        let mut by_file: HashMap<usize, Vec<InlineComment>> = HashMap::new();
        for comment in comments {
            if let Some(file) = self.index_of(&comment.anchor) {
                by_file.entry(file).or_default().push(comment);
            }
        }
        for index in 0..self.files.len() {
            let comments = by_file.remove(&index).unwrap_or_default();
            if comments != self.files[index].comments {
                self.update_file(index, |file| {
                    file.comments = comments;
                    file.comment_rows.clear();
                });
            }
        }
    }

    /// The comment under the cursor.
    pub fn current_comment(&self) -> Option<&InlineComment> {
        let DiffRow::Comment { comment, .. } = self.current_row()? else {
            return None;
        };
        self.current_file()?.comments.get(comment as usize)
    }

    /// Wraps the comments of the files in memory, unless that is done for this width and theme.
    pub(super) fn lay_out_comments(&mut self, theme: &Theme) {
        let is_outdated = self
            .comments_laid_out_for
            .as_ref()
            .is_none_or(|(width, known)| *width != self.area.width || known != theme);
        if is_outdated {
            self.comments_laid_out_for = Some((self.area.width, theme.clone()));
        }
        for index in self.loaded.clone() {
            let file = &self.files[index];
            if file.comments.is_empty() || (!is_outdated && !file.comment_rows.is_empty()) {
                continue;
            }
            let room = usize::from(self.area.width).saturating_sub(self.column_widths(file).gutter);
            let rows_of = |comment: &InlineComment| {
                comment.rows(
                    &self.text_of(&comment.anchor).unwrap_or_default(),
                    theme,
                    room,
                )
            };
            let rows = file.comments.iter().map(rows_of).collect();
            self.update_file(index, |file| file.comment_rows = rows);
        }
    }
}
