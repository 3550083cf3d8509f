//! Reading a pull request's conversation, and taking its bots' comments in as findings.

use std::collections::HashMap;
use std::sync::Arc;

use super::Case;
use super::slots::{CONVERSATION, REVIEWED, Reviewed, SEEN};
use crate::config::redact;
use crate::domain::anchor::Side;
use crate::domain::change::Pull;
use crate::domain::claim::Remark;
use crate::domain::conversation::{Comment, Conversation, Thread};
use crate::domain::ids::CommitId;
use crate::error::{Error, Result};
use crate::forge::{Github, ThreadState};
use crate::ingest::{Reading, bots, title_and_body};
use crate::sandbox::Output;

/// The three channels of comments, as GitHub has them now.
pub(super) struct Channels {
    pub inline: Vec<Comment>,
    pub reviews: Vec<Comment>,
}

pub(super) fn joined<T>(handle: std::thread::ScopedJoinHandle<'_, T>) -> T {
    handle.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

impl Case {
    pub(super) fn forge(&self) -> Result<(Arc<Github>, Pull)> {
        let pull =
            self.change.pull.clone().ok_or_else(|| Error::input("this is a local change, with no pull request"))?;
        Ok((self.app.github(&pull.host)?, pull))
    }

    /// The conversation as last read. That of a local change is its commits.
    pub fn conversation(&self) -> Result<Conversation> {
        Ok(Conversation {
            commits: self.commits()?,
            ..self.store.get(&CONVERSATION, self.key(), "")?.unwrap_or_default()
        })
    }

    /// Reads the conversation again, and imports what the bots, checks and scanners found.
    pub fn sync(&mut self) -> Result<Conversation> {
        if self.change.pull.is_some() {
            self.read_forge()?;
        }
        self.conversation()
    }

    pub(super) fn read_forge(&mut self) -> Result<Channels> {
        let (github, pull) = self.forge()?;
        let head = &self.change.head;
        let (inline, reviews, remarks, states, (checks, annotations), alerts, viewer) = std::thread::scope(|scope| {
            let inline = scope.spawn(|| github.inline_comments(&pull));
            let reviews = scope.spawn(|| github.reviews(&pull));
            let remarks = scope.spawn(|| github.issue_comments(&pull.repo, pull.number));
            let states = scope.spawn(|| github.threads_and_issues(&pull));
            let checks = scope.spawn(|| github.checks_and_annotations(&pull.repo, head));
            let alerts = scope.spawn(|| github.alerts(&pull));
            let viewer = github.has_token().then(|| github.viewer().ok()).flatten();
            (joined(inline), joined(reviews), joined(remarks), joined(states), joined(checks), joined(alerts), viewer)
        });
        let [mut inline, mut reviews, mut remarks] = [inline?, reviews?, remarks?];
        for body in
            [&mut inline, &mut reviews, &mut remarks].into_iter().flatten().filter_map(|comment| comment.body.as_mut())
        {
            *body = redact(body).into_owned();
        }
        let mut gaps = Vec::new();
        let mut note_gap = |what: &str, error: Error| gaps.push(format!("{what} could not be read: {}", error.message));
        let (states, issues) =
            states.map_err(|error| note_gap("linked issues and resolved threads", error)).unwrap_or_default();
        let annotations = annotations.map_err(|error| note_gap("check annotations", error)).unwrap_or_default();
        let alerts = alerts.map_err(|error| note_gap("code-scanning alerts", error)).unwrap_or_default();

        let threads = self.threads(&inline, &states);
        let mut comments = [reviews.clone(), remarks].concat();
        comments.retain(|comment| !comment.is_pending());
        comments.sort_by(|a, b| a.created_at.cmp(&b.created_at));
        let mut reading = findings_in(&inline, &comments, &threads);
        reading.incoming.extend(annotations.into_iter().map(with_short_title).chain(alerts).map(Into::into));

        let last_review =
            reviews.iter().rfind(|review| viewer.is_some_and(|me| review.is_by(me)) && !review.is_pending());
        let reviewed = last_review.and_then(|review| review.commit_id.as_ref()).map(CommitId::new);
        let conversation = Conversation { issues, checks, comments, threads, gaps, commits: Vec::new() };
        self.write(|case| {
            case.import(vec![reading])?;
            case.store.set(&CONVERSATION, case.key(), "", &conversation)?;
            if let Some(head) = reviewed.filter(|head| {
                case.store.get(&REVIEWED, case.key(), "").ok().flatten().is_none_or(|known| known.head != *head)
            }) {
                case.store.put(&REVIEWED, case.key(), "", &Reviewed { base: None, head })?;
            }
            match case.seen()?.filter(|seen| seen.context.is_none() && seen.head == case.change.head) {
                Some(seen) => case.store.put(
                    &SEEN,
                    case.key(),
                    "",
                    &super::slots::Seen { context: case.sight()?.context, ..seen },
                ),
                None => Ok(()),
            }
        })?;
        self.take_up_result(&conversation.comments)?;
        Ok(Channels { inline, reviews })
    }

    fn threads(&mut self, inline: &[Comment], states: &HashMap<String, ThreadState>) -> Vec<Thread> {
        let mut threads: Vec<Thread> = Vec::new();
        let mut thread_of: HashMap<u64, usize> = HashMap::new();
        for comment in inline {
            let at = comment.in_reply_to_id.and_then(|first| thread_of.get(&first).copied()).unwrap_or(threads.len());
            thread_of.extend(comment.id.map(|id| (id, at)));
            if let Some(thread) = threads.get_mut(at) {
                thread.comments.push(comment.clone());
                continue;
            }
            let (anchor, commit) = comment.place();
            let now = self.span();
            let mut then = now.clone();
            then.head = commit
                .map(CommitId::new)
                .filter(|commit| anchor.side() == Side::New && self.repo.has_commit(commit))
                .unwrap_or(then.head);
            let pin = self.locator.pin(&self.repo, &then, anchor);
            let state = comment.node_id.as_ref().and_then(|id| states.get(id));
            threads.push(Thread {
                node_id: state.map(|state| state.node_id.clone()),
                is_resolved: state.is_some_and(|state| state.is_resolved),
                anchor: self.locator.follow(&self.repo, &pin, &now).anchor,
                comments: vec![comment.clone()],
            });
        }
        threads
    }

    /// The end of a check's log, as plain text.
    pub fn job_log(&self, job: u64) -> Result<String> {
        let (github, pull) = self.forge()?;
        let mut log = Output::default();
        for line in redact(&github.job_log(&pull.repo, job)?).trim_start_matches('\u{feff}').lines() {
            let untimed = line.split_once("Z ").filter(|(time, _)| time.len() == 27).map_or(line, |(_, text)| text);
            log.push(&crate::sandbox::plain_text(untimed));
        }
        Ok(log.text())
    }
}

fn findings_in(inline: &[Comment], others: &[Comment], threads: &[Thread]) -> Reading {
    let mut all: Vec<Comment> = inline.iter().chain(others).cloned().collect();
    all.sort_by(|a, b| a.created_at.cmp(&b.created_at));
    let mut reading = Reading::default();
    bots::read(&all, &mut reading);
    let resolved: std::collections::HashSet<u64> =
        threads.iter().filter(|thread| thread.is_resolved).map(Thread::id).collect();
    for remark in reading.incoming.iter_mut().map(|incoming| &mut incoming.remark) {
        if remark.thread.is_some_and(|thread| resolved.contains(&thread)) {
            remark.set_aside.get_or_insert("its thread was resolved".into());
        }
    }
    reading
}

fn with_short_title(remark: Remark) -> Remark {
    let (title, body) = title_and_body(&redact(&remark.title));
    Remark { title, body, ..remark }
}
