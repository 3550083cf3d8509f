//! The conversation: description, issues, commits, checks, comments and threads.

use std::rc::Rc;

use super::{Editor, Item, Pager, Picker};
use crate::app::conversation;
use crate::app::post;
use crate::app::post::ForgeWrite;
use crate::app::viewing;
use crate::app::viewing::{ChangePart, CommitRange};
use crate::domain::change::Commit;
use crate::domain::conversation::{Check, Comment, Thread};
use crate::domain::text::{clip, count, one_line};
use crate::ingest::bots::readable;
use crate::tui::action::Action;
use crate::tui::console::{Console, Ui};
use crate::tui::markdown;
use crate::tui::review::{ReviewScreen, check_mark};
use crate::tui::theme::StyleRole;

const PREVIEW: usize = 6_000;

enum Entry {
    Text(String),
    Commit(Commit),
    Check(Check),
    Comment(Box<Comment>),
    Thread(Thread),
}

fn said(comment: &Comment, limit: usize) -> String {
    let state = comment
        .state
        .as_deref()
        .map(|state| format!(" · {}", state.to_lowercase().replace('_', " ")))
        .unwrap_or_default();
    let text = clip(comment.text(), limit);
    format!(
        "### {}{state}\n\n{}\n\n",
        comment.author(),
        if comment.is_by_bot() {
            readable(&text)
        } else {
            text.into()
        }
    )
}

impl Entry {
    /// As Markdown, with no comment longer than `limit`.
    fn text(&self, limit: usize) -> String {
        match self {
            Self::Text(text) => clip(text, limit).into(),
            Self::Commit(commit) => {
                format!(
                    "### {}\n\n{}\n\n{}, {}",
                    commit.subject, commit.body, commit.id, commit.author
                )
            }
            Self::Check(check) => format!(
                "### {}: {}\n\n{}\n\n{}",
                check.name,
                check.state,
                check.summary,
                check.job.map_or("", |_| "Enter shows its log.")
            ),
            Self::Comment(comment) => said(comment, limit),
            Self::Thread(thread) => thread
                .comments
                .iter()
                .take(limit / 1_000)
                .map(|comment| said(comment, limit))
                .collect(),
        }
    }
}

pub fn show(review: &ReviewScreen, ui: &mut Ui) {
    let (theme, change, conversation) = (&ui.theme, &review.opened.change, &review.conversation);
    let item =
        |kind: &str, text: String| Item::new(theme.span(StyleRole::Dim, format!("{kind:8}")), text);
    let opening = |comment: &Comment| one_line(&clip(comment.text(), 120));
    let description = format!(
        "## {}\n\n{}, {} into {}\n\n{}",
        change.title, change.author, change.head_name, change.base_name, change.description
    );
    let mut entries = vec![(
        item("about", one_line(&change.title)),
        Entry::Text(description),
    )];
    entries.extend(
        conversation
            .gaps
            .iter()
            .map(|gap| (item("unknown", gap.clone()), Entry::Text(gap.clone()))),
    );
    entries.extend(conversation.issues.iter().map(|issue| {
        (
            item("issue", format!("#{} {}", issue.number, issue.title)),
            Entry::Text(format!(
                "## {} ({})\n\n{}",
                issue.title,
                issue.state.to_lowercase(),
                issue.body
            )),
        )
    }));
    entries.extend(
        conversation
            .threads
            .iter()
            .filter(|thread| thread.has_people())
            .map(|thread| {
                let note = if thread.is_resolved {
                    theme.span(StyleRole::Good, "✓ resolved")
                } else {
                    theme.span(StyleRole::Dim, count(thread.comments.len(), "comment"))
                };
                (
                    item(
                        "thread",
                        format!(
                            "{} {}: {}",
                            thread.anchor.brief(),
                            thread.comments[0].author(),
                            opening(&thread.comments[0])
                        ),
                    )
                    .noting(Some(note)),
                    Entry::Thread(thread.clone()),
                )
            }),
    );
    entries.extend(
        conversation
            .comments
            .iter()
            .filter(|comment| {
                !comment.text().is_empty() || comment.state.as_deref() != Some("COMMENTED")
            })
            .map(|comment| {
                (
                    item(
                        if comment.state.is_some() {
                            "review"
                        } else {
                            "comment"
                        },
                        format!("{}: {}", comment.author(), opening(comment)),
                    ),
                    Entry::Comment(comment.clone().into()),
                )
            }),
    );
    entries.extend(conversation.commits.iter().map(|commit| {
        (
            item(
                "commit",
                format!("{} {}", commit.id.short(), commit.subject),
            ),
            Entry::Commit(commit.clone()),
        )
    }));
    entries.extend(conversation.checks.iter().map(|check| {
        (
            item("check", format!("{} {}", check.name, check.state))
                .noting(Some(check_mark(check.state, theme))),
            Entry::Check(check.clone()),
        )
    }));

    let (items, entries): (Vec<Item>, Vec<Entry>) = entries.into_iter().unzip();
    let entries = Rc::new(entries);
    let for_preview = entries.clone();
    let picker = Picker::new("Conversation", items)
        .staying_open()
        .previewing(move |index, theme, room| {
            markdown::render(&for_preview[index].text(PREVIEW), theme, room)
        });
    ui.show(
        picker.then(move |review, ui, choice| match &entries[choice.index] {
            Entry::Thread(thread) => ui.show(thread_reader(thread.clone())),
            Entry::Commit(Commit {
                id,
                parent: Some(parent),
                subject,
                ..
            }) => {
                review.show_part(
                    ChangePart {
                        label: format!("{} {subject}", id.short()),
                        span: CommitRange {
                            base: parent.clone(),
                            head: id.clone(),
                        },
                    },
                    ui,
                );
                ui.store_job(|_, outbox| {
                    outbox.console(|console| console.ui.overlays.clear());
                    Ok(())
                });
            }
            Entry::Check(Check {
                job: Some(job),
                name,
                ..
            }) => {
                let (job, name) = (*job, name.clone());
                ui.say("fetching the log…");
                ui.task(move |open, outbox| {
                    conversation::job_log(open, job).map(|log| {
                        outbox.review(move |_, ui| ui.show(Pager::plain(&name, log).at_end()))
                    })
                });
            }
            entry => ui.show(Pager::markdown("Conversation", entry.text(usize::MAX))),
        }),
    );
}

pub fn thread_reader(thread: Thread) -> Pager {
    let title = format!(
        "{}{}",
        thread.anchor,
        if thread.is_resolved { ", resolved" } else { "" }
    );
    let mut reader = Pager::markdown(&title, Entry::Thread(thread.clone()).text(usize::MAX));
    if let Some(resolution) = ForgeWrite::resolve(&thread) {
        reader = reader.offering(Action::Resolve, |console| {
            confirm(console, resolution, None)
        });
    }
    reader.offering(Action::Reply, move |console| {
        let name = format!("reply at {} ({})", thread.anchor, thread.id());
        let Some(editor) = console.review.as_ref().map(|review| {
            Editor::text(&format!("Reply at {}", thread.anchor), "").kept_as(&name, None, review)
        }) else {
            return;
        };
        console.ui.show(editor.then_console(move |console, saved| {
            if !saved.text.trim().is_empty() {
                confirm(console, ForgeWrite::reply(&thread, &saved.text), Some(name));
            }
        }));
    })
}

/// Previews a write, and sends it on a yes. `draft` is forgotten once it has landed.
fn confirm(console: &mut Console, write: ForgeWrite, draft: Option<String>) {
    let (heading, text) = write.preview().remove(0);
    console.ui.show(
        Pager::plain(
            &heading,
            if text.is_empty() {
                format!("{heading}?")
            } else {
                text
            },
        )
        .asking("send it", move |console| {
            console.ui.overlays.clear();
            console.ui.say("sending…");
            console.ui.task(move |open, outbox| {
                post::send(open, &[write])?;
                draft
                    .iter()
                    .try_for_each(|name| viewing::keep_typing(open, name, None))?;
                let conversation = conversation::refresh(open)?;
                outbox.review(|review, ui| {
                    review.take_conversation(conversation);
                    ReviewScreen::read_drafts(ui);
                    ui.say("✓ sent");
                });
                Ok(())
            });
        }),
    );
}
