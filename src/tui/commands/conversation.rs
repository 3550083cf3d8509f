//! Browsing a change's description, issues, commits, checks, comments and threads, and replying to threads.

use crate::domain::marker::without_markers;
use std::rc::Rc;

use ratatui::text::Span;

use super::loading;
use crate::app::conversation;
use crate::app::post::{self, ForgeWrite};
use crate::app::viewing::{self, ChangePart};
use crate::domain::change::{Change, Commit};
use crate::domain::conversation::ReviewState;
use crate::domain::conversation::{Check, Comment, Conversation, Thread};
use crate::domain::text::{clip, count, one_line};
use crate::ingest::bots::readable;
use crate::tui::action::Action;
use crate::tui::console::{Console, Ui};
use crate::tui::markdown;
use crate::tui::marks::check_mark;
use crate::tui::overlay::{Editor, Pager, Picker, PickerItem};
use crate::tui::review::ReviewScreen;
use crate::tui::theme::{StyleRole, Theme};

/// The most characters of one text that the preview shows.
const PREVIEW_LIMIT: usize = 6_000;
/// A thread's preview has one comment for each this many characters of its limit.
const CHARACTERS_PER_COMMENT: usize = 1_000;
const FIRST_WORDS_LIMIT: usize = 120;

enum ConversationEntry {
    Markdown(String),
    Commit(Commit),
    Check(Check),
    Comment(Box<Comment>),
    Thread(Thread),
}

impl ConversationEntry {
    /// No comment in the result is longer than `limit`.
    fn markdown(&self, limit: usize) -> String {
        match self {
            Self::Markdown(text) => clip(text, limit).into(),
            Self::Commit(commit) => format!(
                "### {}\n\n{}\n\n{}, {}",
                commit.subject, commit.body, commit.id, commit.author
            ),
            Self::Check(check) => {
                let hint = if check.job.is_some() {
                    "[Enter] shows its log."
                } else {
                    ""
                };
                format!(
                    "### {}: {}\n\n{}\n\n{hint}",
                    check.name, check.state, check.summary
                )
            }
            Self::Comment(comment) => comment_markdown(comment, limit),
            Self::Thread(thread) => thread_markdown(thread, limit),
        }
    }
}

fn thread_markdown(thread: &Thread, limit: usize) -> String {
    let comments = thread.comments.iter().take(limit / CHARACTERS_PER_COMMENT);
    comments
        .map(|comment| comment_markdown(comment, limit))
        .collect()
}

fn comment_markdown(comment: &Comment, limit: usize) -> String {
    let state = match &comment.state {
        Some(state) => format!(" · {}", state.to_string().to_lowercase().replace('_', " ")),
        None => String::new(),
    };
    let text = without_markers(comment.text());
    let text = clip(&text, limit);
    let text = if comment.is_by_bot() {
        readable(&text)
    } else {
        text.into()
    };
    format!("### {}{state}\n\n{text}\n\n", comment.author())
}

fn first_words(comment: &Comment) -> String {
    format!(
        "{}: {}",
        comment.author(),
        one_line(&clip(&without_markers(comment.text()), FIRST_WORDS_LIMIT))
    )
}

/// The picker's items, and at the same indices what each stands for.
struct ConversationList<'a> {
    theme: &'a Theme,
    items: Vec<PickerItem>,
    entries: Vec<ConversationEntry>,
}

impl ConversationList<'_> {
    fn add(&mut self, kind: &str, text: String, entry: ConversationEntry) {
        let note = match &entry {
            ConversationEntry::Thread(thread) if thread.is_resolved => {
                self.theme.span(StyleRole::Good, "✓ resolved")
            }
            ConversationEntry::Thread(thread) => self
                .theme
                .span(StyleRole::Dim, count(thread.comments.len(), "comment")),
            ConversationEntry::Check(check) => check_mark(check.state, self.theme),
            _ => Span::default(),
        };
        let kind = self.theme.span(StyleRole::Dim, format!("{kind:8}"));
        self.items.push(PickerItem::new(kind, text).with_note(note));
        self.entries.push(entry);
    }

    fn add_all(&mut self, change: &Change, conversation: &Conversation) {
        let description = format!(
            "## {}\n\n{}, {} into {}\n\n{}",
            change.title, change.author, change.head_name, change.base_name, change.description
        );
        self.add(
            "about",
            one_line(&change.title),
            ConversationEntry::Markdown(description),
        );
        for gap in &conversation.gaps {
            self.add(
                "unknown",
                gap.clone(),
                ConversationEntry::Markdown(gap.clone()),
            );
        }
        for issue in &conversation.issues {
            let page = format!(
                "## {} ({})\n\n{}",
                issue.title,
                issue.state.to_lowercase(),
                issue.body
            );
            self.add(
                "issue",
                format!("#{} {}", issue.number, issue.title),
                ConversationEntry::Markdown(page),
            );
        }
        for thread in conversation
            .threads
            .iter()
            .filter(|thread| thread.has_people())
        {
            let text = format!(
                "{} {}",
                thread.anchor.brief(),
                first_words(&thread.comments[0])
            );
            self.add("thread", text, ConversationEntry::Thread(thread.clone()));
        }
        for comment in &conversation.comments {
            // The forge makes an empty review to hold comments on lines.
            if comment.text().is_empty() && comment.state == Some(ReviewState::Commented) {
                continue;
            }
            let kind = if comment.state.is_some() {
                "review"
            } else {
                "comment"
            };
            self.add(
                kind,
                first_words(comment),
                ConversationEntry::Comment(Box::new(comment.clone())),
            );
        }
        for commit in &conversation.commits {
            let text = format!("{} {}", commit.id.short(), commit.subject);
            self.add("commit", text, ConversationEntry::Commit(commit.clone()));
        }
        for check in &conversation.checks {
            let text = format!("{} {}", check.name, check.state);
            self.add("check", text, ConversationEntry::Check(check.clone()));
        }
    }
}

pub fn show(review: &ReviewScreen, ui: &mut Ui) {
    let mut list = ConversationList {
        theme: &ui.window.theme,
        items: Vec::new(),
        entries: Vec::new(),
    };
    list.add_all(&review.resolved.change, &review.conversation);
    let entries = Rc::new(list.entries);
    let previewed = entries.clone();
    let picker = Picker::new("Conversation", list.items)
        .staying_open()
        .with_preview(move |index, theme, room| {
            markdown::render(&previewed[index].markdown(PREVIEW_LIMIT), theme, room)
        })
        .on_review_choice(move |_, ui, choice| open_entry(ui, &entries[choice.index]));
    ui.show(picker);
}

fn open_entry(ui: &mut Ui, entry: &ConversationEntry) {
    if let ConversationEntry::Thread(thread) = entry {
        show_thread(ui, thread.clone());
    } else if let ConversationEntry::Commit(commit) = entry
        && let Some(part) = ChangePart::of_commit(commit)
    {
        loading::show_part(ui, part);
        // Store jobs run in order, so the list closes once the commit is on screen.
        ui.store_job(|_, outbox| {
            outbox.reply(|console| console.ui.overlays.clear());
            Ok(())
        });
    } else if let ConversationEntry::Check(check) = entry
        && let Some(job) = check.job
    {
        let name = check.name.clone();
        ui.say("fetching the log…");
        ui.task(move |open, outbox| {
            let log = conversation::job_log(open, job)?;
            outbox
                .reply_to_review(move |_, ui| ui.show(Pager::plain(&name, log).scrolled_to_end()));
            Ok(())
        });
    } else {
        ui.show(Pager::markdown("Conversation", entry.markdown(usize::MAX)));
    }
}

pub fn show_thread(ui: &mut Ui, thread: Thread) {
    let state = if thread.is_resolved { ", resolved" } else { "" };
    let mut pager = Pager::markdown(
        &format!("{}{state}", thread.anchor),
        thread_markdown(&thread, usize::MAX),
    );
    if let Some(write) = ForgeWrite::resolve(&thread) {
        pager = pager.on_action(Action::Resolve, |console| {
            preview_and_send(&mut console.ui, write, None)
        });
    }
    ui.show(pager.on_action(Action::Reply, move |console| write_reply(console, thread)));
}

fn write_reply(console: &mut Console, thread: Thread) {
    let Some(review) = &console.review else {
        return;
    };
    let draft_name = format!("reply at {} ({})", thread.anchor, thread.id());
    let editor =
        Editor::text(&format!("Reply at {}", thread.anchor), "").with_draft(&draft_name, review);
    console.ui.show(editor.on_save(move |console, saved| {
        if !saved.text.trim().is_empty() {
            preview_and_send(
                &mut console.ui,
                ForgeWrite::reply(&thread, &saved.text),
                Some(draft_name),
            );
        }
    }));
}

fn preview_and_send(ui: &mut Ui, write: ForgeWrite, draft_name: Option<String>) {
    let (heading, mut text) = write.preview().remove(0);
    if text.is_empty() {
        text = format!("{heading}?");
    }
    let pager = Pager::plain(&heading, text);
    ui.show(pager.on_yes("send it", move |console| {
        send(&mut console.ui, write, draft_name)
    }));
}

/// The draft is deleted only once the forge has taken the write.
fn send(ui: &mut Ui, write: ForgeWrite, draft_name: Option<String>) {
    ui.overlays.clear();
    ui.say("sending…");
    ui.task(move |open, outbox| {
        post::send(open, &[write])?;
        if let Some(name) = &draft_name {
            viewing::store_draft(open, name, None)?;
        }
        let conversation = conversation::refresh(open)?;
        outbox.reply_to_review(|review, ui| {
            review.set_conversation(conversation);
            Editor::reload_drafts(ui);
            ui.say("✓ sent");
        });
        Ok(())
    });
}
