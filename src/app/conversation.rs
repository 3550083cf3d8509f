//! Reading a pull request's conversation, and taking its bots' comments in as findings.

use std::collections::HashMap;
use std::sync::Arc;

use super::OpenChange;
use super::slots::{CONVERSATION, LastReview, REVIEWED, SEEN};
use crate::app::ci;
use crate::app::import;
use crate::app::seen;
use crate::app::viewing;
use crate::config::redact;
use crate::domain::anchor::Side;
use crate::domain::change::Pull;
use crate::domain::claim::RawFinding;
use crate::domain::conversation::{Comment, Conversation, Thread};
use crate::domain::ids::CommitId;
use crate::error::{Error, Result};
use crate::forge::{Github, ThreadState};
use crate::ingest::{ImportBatch, bots, title_and_body};
use crate::sandbox::LogTail;

/// The three channels of comments, as GitHub has them now.
pub(super) struct Channels {
    pub inline: Vec<Comment>,
    pub reviews: Vec<Comment>,
}

pub(super) fn joined<T>(handle: std::thread::ScopedJoinHandle<'_, T>) -> T {
    handle
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

pub(super) fn forge_and_pull(open: &OpenChange) -> Result<(Arc<Github>, Pull)> {
    let pull = open
        .change
        .pull
        .clone()
        .ok_or_else(|| Error::input("this is a local change, with no pull request"))?;
    Ok((open.app.github(&pull.host)?, pull))
}

/// The conversation as last read. That of a local change is its commits.
pub fn stored_conversation(open: &OpenChange) -> Result<Conversation> {
    Ok(Conversation {
        commits: viewing::commits(open)?,
        ..open
            .store
            .get(&CONVERSATION, open.key(), "")?
            .unwrap_or_default()
    })
}

/// Reads the conversation again, and imports what the bots, checks and scanners found.
pub fn refresh(open: &mut OpenChange) -> Result<Conversation> {
    if open.change.pull.is_some() {
        read_forge(open)?;
    }
    stored_conversation(open)
}

pub(super) fn read_forge(open: &mut OpenChange) -> Result<Channels> {
    let (github, pull) = forge_and_pull(open)?;
    let head = &open.change.head;
    let (inline, reviews, raw_findings, states, (checks, annotations), alerts, viewer) =
        std::thread::scope(|scope| {
            let inline = scope.spawn(|| github.inline_comments(&pull));
            let reviews = scope.spawn(|| github.reviews(&pull));
            let raw_findings = scope.spawn(|| github.issue_comments(&pull.repo, pull.number));
            let states = scope.spawn(|| github.threads_and_issues(&pull));
            let checks = scope.spawn(|| github.checks_and_annotations(&pull.repo, head));
            let alerts = scope.spawn(|| github.alerts(&pull));
            let viewer = github.has_token().then(|| github.viewer().ok()).flatten();
            (
                joined(inline),
                joined(reviews),
                joined(raw_findings),
                joined(states),
                joined(checks),
                joined(alerts),
                viewer,
            )
        });
    let [mut inline, mut reviews, mut raw_findings] = [inline?, reviews?, raw_findings?];
    for body in [&mut inline, &mut reviews, &mut raw_findings]
        .into_iter()
        .flatten()
        .filter_map(|comment| comment.body.as_mut())
    {
        *body = redact(body).into_owned();
    }
    let mut gaps = Vec::new();
    let mut note_gap = |what: &str, error: Error| {
        gaps.push(format!("{what} could not be read: {}", error.message))
    };
    let (states, issues) = states
        .map_err(|error| note_gap("linked issues and resolved threads", error))
        .unwrap_or_default();
    let annotations = annotations
        .map_err(|error| note_gap("check annotations", error))
        .unwrap_or_default();
    let alerts = alerts
        .map_err(|error| note_gap("code-scanning alerts", error))
        .unwrap_or_default();

    let threads = threads(open, &inline, &states)?;
    let mut comments = [reviews.clone(), raw_findings].concat();
    comments.retain(|comment| !comment.is_pending());
    comments.sort_by(|a, b| a.created_at.cmp(&b.created_at));
    let mut reading = findings_in(&inline, &comments, &threads);
    reading.incoming.extend(
        annotations
            .into_iter()
            .map(with_short_title)
            .chain(alerts)
            .map(Into::into),
    );

    let last_review = reviews
        .iter()
        .rfind(|review| viewer.is_some_and(|me| review.is_by(me)) && !review.is_pending());
    let reviewed = last_review
        .and_then(|review| review.commit_id.as_ref())
        .map(CommitId::new);
    let conversation = Conversation {
        issues,
        checks,
        comments,
        threads,
        gaps,
        commits: Vec::new(),
    };
    open.write(|open| {
        import::import(open, vec![reading])?;
        open.store
            .set(&CONVERSATION, open.key(), "", &conversation)?;
        if let Some(head) = reviewed.filter(|head| {
            open.store
                .get(&REVIEWED, open.key(), "")
                .ok()
                .flatten()
                .is_none_or(|known| known.head != *head)
        }) {
            open.store
                .put(&REVIEWED, open.key(), "", &LastReview { base: None, head })?;
        }
        match seen::last_seen(open)?
            .filter(|seen| seen.context.is_none() && seen.head == open.change.head)
        {
            Some(seen) => open.store.put(
                &SEEN,
                open.key(),
                "",
                &super::slots::Seen {
                    context: seen::current_view(open)?.context,
                    ..seen
                },
            ),
            None => Ok(()),
        }
    })?;
    ci::take_up_result(open, &conversation.comments)?;
    Ok(Channels { inline, reviews })
}

fn threads(
    open: &mut OpenChange,
    inline: &[Comment],
    states: &HashMap<String, ThreadState>,
) -> Result<Vec<Thread>> {
    let mut threads: Vec<Thread> = Vec::new();
    let mut thread_of: HashMap<u64, usize> = HashMap::new();
    for comment in inline {
        let at = comment
            .in_reply_to_id
            .and_then(|first| thread_of.get(&first).copied())
            .unwrap_or(threads.len());
        thread_of.extend(comment.id.map(|id| (id, at)));
        if let Some(thread) = threads.get_mut(at) {
            thread.comments.push(comment.clone());
            continue;
        }
        let (anchor, commit) = comment.place();
        let now = open.span();
        let mut then = now.clone();
        then.head = commit
            .map(CommitId::new)
            .filter(|commit| anchor.side() == Side::New && open.repo.has_commit(commit))
            .unwrap_or(then.head);
        let pin = open.locator.pin(&open.repo, &then, anchor)?;
        let state = comment.node_id.as_ref().and_then(|id| states.get(id));
        threads.push(Thread {
            node_id: state.map(|state| state.node_id.clone()),
            is_resolved: state.is_some_and(|state| state.is_resolved),
            anchor: open.locator.follow(&open.repo, &pin, &now)?.anchor,
            comments: vec![comment.clone()],
        });
    }
    Ok(threads)
}

/// The end of a check's log, as plain text.
pub fn job_log(open: &OpenChange, job: u64) -> Result<String> {
    let (github, pull) = forge_and_pull(open)?;
    let mut log = LogTail::default();
    for line in redact(&github.job_log(&pull.repo, job)?)
        .trim_start_matches('\u{feff}')
        .lines()
    {
        let untimed = line
            .split_once("Z ")
            .filter(|(time, _)| time.len() == 27)
            .map_or(line, |(_, text)| text);
        log.push(&crate::sandbox::plain_text(untimed));
    }
    Ok(log.text())
}

fn findings_in(inline: &[Comment], others: &[Comment], threads: &[Thread]) -> ImportBatch {
    let mut all: Vec<Comment> = inline.iter().chain(others).cloned().collect();
    all.sort_by(|a, b| a.created_at.cmp(&b.created_at));
    let mut reading = ImportBatch::default();
    bots::read(&all, &mut reading);
    let resolved: std::collections::HashSet<u64> = threads
        .iter()
        .filter(|thread| thread.is_resolved)
        .map(Thread::id)
        .collect();
    for raw_finding in reading
        .incoming
        .iter_mut()
        .map(|incoming| &mut incoming.raw_finding)
    {
        if raw_finding
            .thread
            .is_some_and(|thread| resolved.contains(&thread))
        {
            raw_finding
                .set_aside
                .get_or_insert("its thread was resolved".into());
        }
    }
    reading
}

fn with_short_title(raw_finding: RawFinding) -> RawFinding {
    let (title, body) = title_and_body(&redact(&raw_finding.title));
    RawFinding {
        title,
        body,
        ..raw_finding
    }
}
