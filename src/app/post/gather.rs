//! Reading again everything that a post depends on.

use super::pending::PendingWithComments;
use crate::app::pull_forge::require_resolver;
use crate::app::stack;
use crate::domain::verdict::Verdict;
use std::collections::BTreeSet;
use std::collections::HashMap;

use super::context::{FiledIssue, ForgeState, Involvement, PostContext, has_verdict};
use super::journal::WriteJournal;
use super::overlap::overlap;
use super::supersession::superseding_commit;
use crate::app::conversation::{self, ReviewComments};
use crate::app::open::{self, BaseFetch};
use crate::app::open_change::OpenChange;
use crate::app::pull_forge::{forge_and_pull, wait_for};
use crate::app::slots::Seen;
use crate::app::{review, seen, unfinished, verify, viewing};
use crate::domain::change::Pull;
use crate::domain::conversation::{CheckState, Comment};
use crate::domain::finding::{Finding, FindingState};
use crate::domain::finding_set::FindingSet;
use crate::domain::ids::{CommitId, FindingId};
use crate::domain::marker::{Marker, last_line};
use crate::error::{Error, Result};
use crate::forge::{Forge, Issue};
use crate::render::decisions::decisions_marker;
use crate::render::issue::{evidence_marker, issue_marker};

/// Fails unless `head` is the one that the maintainer last viewed or decided on. Returns what they saw then.
pub(in crate::app) fn require_seen_head(open: &OpenChange, head: &CommitId) -> Result<Seen> {
    let seen = match seen::last_seen(open)? {
        Some(seen) => seen,
        None => seen::current_view(open)?,
    };
    if seen.head == *head {
        return Ok(seen);
    }
    let old = seen.head.short();
    let new = head.short();
    let message =
        format!("the head moved from {old} to {new} since you last looked, so nothing was sent");
    Err(Error::unfinished(message).hint(format!(
        "Your decisions are kept. Look at the new head in the console, or accept it for a post with `--head {new}`."
    )))
}

/// Brings `open` up to date, and reads the context for a post. Fails if the head has moved.
pub fn gather(open: &mut OpenChange) -> Result<PostContext> {
    let target = open.change.target();
    let (fresh, facts) = if open.change.pull.is_some() {
        let (fresh, facts) = open::resolve_pull(&open.app, &target, BaseFetch::Always)?;
        (fresh, Some(facts))
    } else {
        (open::resolve_fresh(&open.app, &target)?, None)
    };
    // Another console may have looked at a newer head than this one shows.
    require_seen_head(open, &open.change.head)?;
    let seen = require_seen_head(open, &fresh.change.head)?;
    open.change = fresh.change;
    open.rules.always_comment = fresh.rules.always_comment;

    let (mut on_forge, involvement) = if facts.is_some() {
        read_forge_state(open)?
    } else {
        (ForgeState::default(), local_involvement(open)?)
    };
    // Reading the forge can import findings, so they are read after it.
    let finding_set = open.finding_set()?;
    if let Some(pull) = &open.change.pull {
        on_forge.issues = filed_issues(open, &finding_set)?;
        on_forge.decisions_marker = decisions_marker(pull, &finding_set.findings);
    }
    let current = seen::current_view(open)?;
    Ok(PostContext {
        change: open.change.clone(),
        finding_set,
        always_comment: open.rules.always_comment,
        full_form: fresh.rules.full_form,
        requested: requested_findings(open, &on_forge),
        risks: verify::risks(open)?,
        unfinished: unfinished::unfinished_work(open)?,
        drafted: review::drafted(open)?,
        involvement,
        changed: differences(&seen, &current),
        checks_fail: matches!(current.context, Some((CheckState::Failing, _))),
        superseded_by: superseding_commit(&open.repo, &open.change)?,
        contains: stack::contained_change(open)?,
        overlap: overlap(open, facts.as_ref()),
        on_forge,
    })
}

/// The findings that the maintainer's standing request for changes names, if there is such a request.
fn requested_findings(open: &OpenChange, on_forge: &ForgeState) -> Option<BTreeSet<FindingId>> {
    // The request may have been posted from another machine.
    let last = on_forge
        .earlier_reviews
        .iter()
        .rfind(|review| !has_verdict(review, Verdict::Comment));
    let stands_on_forge = last.is_some_and(|review| has_verdict(review, Verdict::RequestChanges));
    let inline = stands_on_forge.then(|| on_forge.already_inline.iter().cloned().collect());
    open.rounds.posted.requested.clone().or(inline)
}

fn local_involvement(open: &OpenChange) -> Result<Option<Involvement>> {
    if open.change.uncommitted.is_some() {
        return Ok(Some(Involvement::HasWorkTree));
    }
    let Some(own_email) = open.repo.setting("user.email") else {
        return Ok(None);
    };
    let commits = viewing::commits(open)?;
    let wrote_any = commits.iter().any(|commit| commit.email == own_email);
    Ok(wrote_any.then_some(Involvement::WroteCommits))
}

/// `commit_authors` are logins or email addresses.
fn pull_involvement(
    open: &OpenChange,
    viewer: &str,
    commit_authors: &[String],
) -> Option<Involvement> {
    if open.change.author.eq_ignore_ascii_case(viewer) {
        return Some(Involvement::Opened);
    }
    let own_email = open.repo.setting("user.email");
    let wrote_any = commit_authors.iter().any(|author| {
        author.eq_ignore_ascii_case(viewer)
            || own_email
                .as_ref()
                .is_some_and(|email| author.eq_ignore_ascii_case(email))
    });
    wrote_any.then_some(Involvement::WroteCommits)
}

/// All but the parts that depend on the findings.
fn read_forge_state(open: &mut OpenChange) -> Result<(ForgeState, Option<Involvement>)> {
    let (forge, pull) = forge_and_pull(open)?;
    if !forge.has_token() {
        let message = format!("posting needs a {} token", forge.name());
        return Err(Error::input(message).hint(forge.sign_in_hint()));
    }
    let (comments, commentable, commit_authors) = std::thread::scope(|scope| {
        let commentable = scope.spawn(|| forge.commentable(&pull));
        let commit_authors = scope.spawn(|| forge.commit_authors(&pull));
        let comments = conversation::refresh_pull(open);
        (comments, wait_for(commentable), wait_for(commit_authors))
    });
    let ReviewComments {
        mut inline,
        reviews,
    } = comments?;
    let viewer = forge.viewer()?;
    let mut state = ForgeState {
        viewer: viewer.into(),
        cannot_resolve: require_resolver(&*forge).err().map(|error| error.message),
        replies_need_their_code: forge.replies_by_review(),
        commentable: commentable?,
        threads: conversation::stored_conversation(open)?.threads,
        ..ForgeState::default()
    };
    // What a stopped post has left is thrown away when the review is sent, and so is planned again.
    if let Some(pending) = PendingWithComments::among(&reviews, &*forge, &pull)?
        && !pending.is_left_over()
    {
        state.pending = Some(pending.review);
        inline.extend(pending.comments);
    }
    let is_from_tribunal = |review: &Comment| {
        review.is_by(viewer)
            && !review.is_pending()
            && Marker::Review.key_in(&review.body).is_some()
    };
    state.earlier_reviews = reviews.into_iter().filter(is_from_tribunal).collect();
    for comment in inline.iter().filter(|comment| comment.is_by(viewer)) {
        if let Some(id) = Marker::Finding.key_in(&comment.body) {
            state.already_inline.insert(FindingId::new(id));
        }
    }
    Ok((state, pull_involvement(open, viewer, &commit_authors?)))
}

/// The issues that the escalated findings have already.
fn filed_issues(
    open: &OpenChange,
    finding_set: &FindingSet,
) -> Result<HashMap<FindingId, FiledIssue>> {
    let mut filed = HashMap::new();
    let escalated: Vec<&Finding> = finding_set
        .findings
        .iter()
        .filter(|finding| finding.state == FindingState::Escalated)
        .collect();
    if escalated.is_empty() {
        return Ok(filed);
    }
    let (forge, pull) = forge_and_pull(open)?;
    // With issues switched off, the list fails. The review can still be posted, and filing an issue looks again first.
    let listed = forge.own_issues_since(&pull).unwrap_or_else(|error| {
        tracing::debug!(%error, "the maintainer's issues could not be listed");
        Vec::new()
    });
    let journal = WriteJournal::of(open);
    for finding in escalated {
        let marker = issue_marker(&open.change, finding);
        let issue =
            if let Some(issue) = listed.iter().find(|issue| last_line(&issue.body) == marker) {
                issue.clone()
            } else if let Some(number) = journal.issue_number(&marker)? {
                forge.issue(&pull.repo, number)?
            } else {
                continue;
            };
        let filed_issue = FiledIssue {
            number: issue.number,
            lacks_evidence: lacks_evidence(&*forge, &pull, &issue, finding)?,
        };
        filed.insert(finding.id.clone(), filed_issue);
    }
    Ok(filed)
}

fn lacks_evidence(
    forge: &dyn Forge,
    pull: &Pull,
    issue: &Issue,
    finding: &Finding,
) -> Result<bool> {
    let Some(marker) = evidence_marker(finding) else {
        return Ok(false);
    };
    if issue.body.contains(&marker) {
        return Ok(false);
    }
    let viewer = forge.viewer()?;
    let comments = forge.issue_comments(&pull.repo, issue.number)?;
    let is_in_comment = comments
        .iter()
        .any(|comment| comment.is_by(viewer) && last_line(&comment.body) == marker);
    Ok(!is_in_comment)
}

/// A phrase for each way in which the change differs from when the maintainer saw it.
fn differences(then: &Seen, now: &Seen) -> Vec<String> {
    let mut found = Vec::new();
    if then.base_name != now.base_name {
        found.push(format!(
            "the base branch is now {}, not {}",
            now.base_name, then.base_name
        ));
    }
    if then.base_tip != now.base_tip {
        found.push(format!(
            "the base moved from {} to {}",
            then.base_tip.short(),
            now.base_tip.short()
        ));
    }
    if let Some(state) = now.state
        && (then.state != now.state || state.has_ended())
    {
        found.push(format!("its state is now {state}"));
    }
    if then.description != now.description {
        found.push("its title or description was edited".into());
    }
    if let Some((checks_then, issues_then)) = &then.context
        && let Some((checks_now, issues_now)) = &now.context
    {
        if checks_then != checks_now {
            found.push(format!(
                "its checks went from {checks_then} to {checks_now}"
            ));
        }
        if issues_then != issues_now {
            found.push("its linked issues changed".into());
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::change::PullState;

    #[test]
    fn each_difference_is_named() {
        let then = Seen {
            head: CommitId::new("head"),
            base_name: "main".into(),
            base_tip: CommitId::new("one"),
            state: Some(PullState::Open),
            description: String::new(),
            context: Some((CheckState::Passing, String::new())),
        };
        type Edit = fn(&mut Seen);
        let cases: [(Edit, &[&str]); 5] = [
            (|_| {}, &[]),
            (|now| now.context = None, &[]),
            (
                |now| now.base_tip = CommitId::new("two"),
                &["the base moved from one to two"],
            ),
            (
                |now| now.state = Some(PullState::Merged),
                &["its state is now merged"],
            ),
            (
                |now| now.context = Some((CheckState::Failing, String::new())),
                &["its checks went from passing to failing"],
            ),
        ];
        for (edit, expected) in cases {
            let mut now = then.clone();
            edit(&mut now);
            assert_eq!(differences(&then, &now), expected);
        }
    }
}
