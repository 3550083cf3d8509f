//! Reading a pull request's conversation, and importing its bots' comments as findings.

use super::replies::replies_in;
use super::slots::THREAD_REPLIES;
use std::collections::{HashMap, HashSet};

use super::ci::take_up::take_up_result;
use super::open_change::OpenChange;
use super::pull_forge::{forge_and_pull, wait_for};
use super::slots::{CONVERSATION, LastReview, REVIEWED, SEEN};
use super::{import, seen, viewing};
use crate::config::redact;
use crate::domain::anchor::{Anchor, Side};
use crate::domain::change::Pull;
use crate::domain::claim::RawFinding;
use crate::domain::conversation::{Check, Comment, Conversation, Thread};
use crate::domain::floor::FloorReason;
use crate::domain::ids::CommitId;
use crate::error::Result;
use crate::forge::{Forge, PullLinks};
use crate::ingest::{ImportBatch, bots, title_and_body};
use crate::sandbox::{LogTail, plain_text};

/// The comments that a post depends on, as the forge has them now.
pub(super) struct ReviewComments {
    pub inline: Vec<Comment>,
    /// The viewer's pending review is among them.
    pub reviews: Vec<Comment>,
}

/// Everything that is read from the forge for one conversation.
struct ForgeReplies {
    inline: Vec<Comment>,
    reviews: Vec<Comment>,
    pull_comments: Vec<Comment>,
    links: PullLinks,
    checks: Vec<Check>,
    /// From check annotations and code scanning.
    tool_findings: Vec<RawFinding>,
    /// The head of the viewer's last submitted review.
    reviewed_head: Option<CommitId>,
    /// What could not be read, and why.
    gaps: Vec<String>,
}

/// The conversation as it was last read. A local change's conversation has only its commits.
pub fn stored_conversation(open: &OpenChange) -> Result<Conversation> {
    let stored = open.store.get(&CONVERSATION, open.key(), "")?;
    Ok(Conversation {
        commits: viewing::commits(open)?,
        ..stored.unwrap_or_default()
    })
}

/// Reads the conversation again, and imports what the bots, checks and scanners found.
pub fn refresh(open: &mut OpenChange) -> Result<Conversation> {
    if open.change.pull.is_some() {
        refresh_pull(open)?;
    }
    stored_conversation(open)
}

/// As [`refresh`], for a change that must be a pull request.
pub(super) fn refresh_pull(open: &mut OpenChange) -> Result<ReviewComments> {
    let (forge, pull) = forge_and_pull(open)?;
    let replies = read_all(&*forge, &pull, &open.change.head)?;

    let threads = threads(open, &replies.inline, &replies.links)?;
    let mut comments = replies.reviews.clone();
    comments.extend(replies.pull_comments);
    comments.retain(|comment| !comment.is_pending());
    sort_by_time(&mut comments);
    let mut batch = bot_findings(&replies.inline, &comments, &threads);
    batch
        .incoming
        .extend(replies.tool_findings.into_iter().map(Into::into));

    let thread_replies = replies_in(&threads, viewer_if_known(&*forge));
    let conversation = Conversation {
        issues: replies.links.issues,
        checks: replies.checks,
        comments,
        threads,
        gaps: replies.gaps,
        commits: Vec::new(),
    };
    open.write(|open| {
        import::import(open, vec![batch])?;
        open.store
            .set(&CONVERSATION, open.key(), "", &conversation)?;
        open.store
            .set(&THREAD_REPLIES, open.key(), "", &thread_replies)?;
        if let Some(head) = replies.reviewed_head {
            record_review(open, head)?;
        }
        complete_seen_view(open)
    })?;
    take_up_result(open, &conversation.comments)?;
    Ok(ReviewComments {
        inline: replies.inline,
        reviews: replies.reviews,
    })
}

/// Sends all of the requests at once. Only the comments are required: any other failure becomes a gap.
fn read_all(forge: &dyn Forge, pull: &Pull, head: &CommitId) -> Result<ForgeReplies> {
    std::thread::scope(|scope| {
        let inline = scope.spawn(|| forge.inline_comments(pull));
        let reviews = scope.spawn(|| forge.reviews(pull));
        let pull_comments = scope.spawn(|| forge.pull_comments(pull));
        let links = scope.spawn(|| forge.links(pull));
        let report = scope.spawn(|| forge.check_report(pull, head));
        let alerts = scope.spawn(|| match forge.code_scanning() {
            Some(scanning) => scanning.alerts(pull),
            None => Ok(Vec::new()),
        });
        let viewer = viewer_if_known(forge);

        let inline = without_secrets(wait_for(inline)?);
        let mut reviews = without_secrets(wait_for(reviews)?);
        sort_by_time(&mut reviews);
        let pull_comments = without_secrets(wait_for(pull_comments)?);
        let report = wait_for(report);
        let mut gaps = Vec::new();
        let links = or_gap(
            wait_for(links),
            "linked issues and resolved threads",
            &mut gaps,
        );
        let annotations = or_gap(report.annotations, "check annotations", &mut gaps);
        let alerts = or_gap(wait_for(alerts), "code-scanning alerts", &mut gaps);
        let annotations = annotations.into_iter().map(with_short_title);
        Ok(ForgeReplies {
            reviewed_head: viewer.and_then(|viewer| last_reviewed_head(&reviews, viewer)),
            inline,
            reviews,
            pull_comments,
            links,
            checks: report.checks,
            tool_findings: annotations.chain(alerts).collect(),
            gaps,
        })
    })
}

/// A conversation can be read without knowing who reads it.
fn viewer_if_known(forge: &dyn Forge) -> Option<&str> {
    if !forge.has_token() {
        return None;
    }
    forge
        .viewer()
        .inspect_err(|error| tracing::debug!(%error, "the token's owner is unknown"))
        .ok()
}

/// On a failure, adds a sentence about `what` to `gaps` and gives the empty value.
fn or_gap<T: Default>(result: Result<T>, what: &str, gaps: &mut Vec<String>) -> T {
    result.unwrap_or_else(|error| {
        gaps.push(format!("{what} could not be read: {}", error.message));
        T::default()
    })
}

fn without_secrets(mut comments: Vec<Comment>) -> Vec<Comment> {
    for comment in &mut comments {
        comment.body = redact(&comment.body).into_owned();
    }
    comments
}

fn sort_by_time(comments: &mut [Comment]) {
    comments.sort_by(|one, other| one.created_at.cmp(&other.created_at));
}

fn last_reviewed_head(reviews: &[Comment], viewer: &str) -> Option<CommitId> {
    let last = reviews
        .iter()
        .rfind(|review| review.is_by(viewer) && !review.is_pending())?;
    last.commit.clone()
}

/// Records a review that was posted from somewhere else, so its base is not known.
fn record_review(open: &OpenChange, head: CommitId) -> Result<()> {
    let known = open.store.get(&REVIEWED, open.key(), "")?;
    if known.is_some_and(|known| known.head == head) {
        return Ok(());
    }
    let review = LastReview { base: None, head };
    open.store.put(&REVIEWED, open.key(), "", &review)
}

/// If this head was marked as seen before its conversation was read, adds the checks and issues to that record.
fn complete_seen_view(open: &OpenChange) -> Result<()> {
    if let Some(mut seen) = seen::last_seen(open)?
        && seen.context.is_none()
        && seen.head == open.change.head
    {
        seen.context = seen::current_view(open)?.context;
        open.store.put(&SEEN, open.key(), "", &seen)?;
    }
    Ok(())
}

/// Groups inline comments into threads.
fn threads(open: &mut OpenChange, inline: &[Comment], links: &PullLinks) -> Result<Vec<Thread>> {
    let mut threads: Vec<Thread> = Vec::new();
    let mut thread_of_comment: HashMap<u64, usize> = HashMap::new();
    for comment in inline {
        let answered = comment.reply_to.and_then(|id| thread_of_comment.get(&id));
        let index = answered.copied().unwrap_or(threads.len());
        if index == threads.len() {
            let state = comment
                .handle
                .as_ref()
                .and_then(|handle| links.threads.get(handle));
            let (anchor, code_changed) = place_at_head(open, comment)?;
            threads.push(Thread {
                handle: state.and_then(|state| state.handle.clone()),
                is_resolved: state.is_some_and(|state| state.is_resolved),
                anchor,
                code_changed,
                comments: Vec::new(),
            });
        }
        threads[index].comments.push(comment.clone());
        if let Some(id) = comment.id {
            thread_of_comment.insert(id, index);
        }
    }
    Ok(threads)
}

/// Follows a comment's lines from the commit that it was made on to the current head, and says whether their code
/// has changed.
fn place_at_head(open: &mut OpenChange, comment: &Comment) -> Result<(Anchor, bool)> {
    let anchor = comment.anchor();
    let current_range = open.range();
    let mut commented_range = current_range.clone();
    if let Some(commit) = &comment.commit
        && open.repo.has_commit(commit)
    {
        commented_range.head = commit.clone();
        // A removed line is counted in the base that the change had then.
        if anchor.side() == Side::Old
            && let Ok(base) = open.repo.merge_base(&open.change.base_tip, commit)
        {
            commented_range.base = base;
        }
    }
    let pin = open.locator.pin(&open.repo, &commented_range, anchor)?;
    let now = open.locator.follow(&open.repo, &pin, &current_range)?;
    Ok((now.anchor, now.code != pin.code))
}

/// The bots' findings. Those in a resolved thread are set aside.
fn bot_findings(inline: &[Comment], others: &[Comment], threads: &[Thread]) -> ImportBatch {
    let mut all = [inline, others].concat();
    sort_by_time(&mut all);
    let mut batch = ImportBatch::default();
    bots::read_comments(&all, &mut batch);

    let resolved_threads = threads.iter().filter(|thread| thread.is_resolved);
    let resolved: HashSet<u64> = resolved_threads.map(Thread::id).collect();
    for incoming in &mut batch.incoming {
        let finding = &mut incoming.raw_finding;
        let is_resolved = finding.thread.is_some_and(|id| resolved.contains(&id));
        if is_resolved && finding.set_aside.is_none() {
            finding.set_aside = Some(FloorReason::ThreadResolved.into());
        }
    }
    batch
}

/// An annotation has one message of any length, which is split into a title and a body here.
fn with_short_title(annotation: RawFinding) -> RawFinding {
    let (title, body) = title_and_body(&redact(&annotation.title));
    RawFinding {
        title,
        body,
        ..annotation
    }
}

/// The end of a check's log, as plain text.
pub fn job_log(open: &OpenChange, job: u64) -> Result<String> {
    let (forge, pull) = forge_and_pull(open)?;
    let log = forge.job_log(&pull.repo, job)?;
    let mut tail = LogTail::default();
    for line in redact(&log).lines() {
        tail.push(&plain_text(line));
    }
    Ok(tail.text())
}
