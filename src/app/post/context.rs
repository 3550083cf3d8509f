//! Everything that a post depends on, read afresh.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::Draft;
use super::neighbours::Overlap;
use crate::app::OpenChange;
use crate::app::conversation;
use crate::app::conversation::joined;
use crate::app::open;
use crate::app::post::neighbours::overlap;
use crate::app::post::neighbours::superseding_commit;
use crate::app::review;
use crate::app::seen;
use crate::app::slots::{DRAFT, SENDING, Seen, WriteState};
use crate::app::unfinished;
use crate::app::verify;
use crate::app::verify::Risks;
use crate::app::viewing;
use crate::domain::change::{Change, Commit, PullState};
use crate::domain::conversation::{Comment, Thread};
use crate::domain::finding::{Finding, FindingState};
use crate::domain::finding_set::FindingSet;
use crate::domain::ids::FindingId;
use crate::domain::issue;
use crate::domain::review::{Commentable, marked, marker};
use crate::error::{Error, Result};
use crate::forge::{Github, remote};

/// A review that the maintainer began in the browser.
#[derive(Clone, Debug, PartialEq)]
pub struct PendingReview {
    pub id: u64,
    pub node_id: String,
    pub body: String,
    pub comments: usize,
    /// GitHub submits it for the commit that it was begun on.
    pub is_for_head: bool,
}

/// The issue that an escalated finding already has.
#[derive(Clone, Debug, PartialEq)]
pub struct FiledIssue {
    pub number: u64,
    /// Whether the finding's current evidence is on it.
    pub has_evidence: bool,
}

#[derive(Clone, Debug)]
pub struct PostContext {
    pub change: Change,
    pub finding_set: FindingSet,
    pub always_comment: bool,
    pub risks: Risks,
    pub unfinished: Vec<String>,
    /// A model's draft of the summary and the guidance.
    pub drafted: Option<(String, String)>,
    /// How the maintainer had a hand in the change, if they did.
    pub involvement: Option<&'static str>,
    /// What differs from when the maintainer last looked.
    pub changed: Vec<String>,
    pub superseded_by: Option<Commit>,
    pub overlap: Result<Vec<Overlap>>,

    pub viewer: String,
    pub commentable: Commentable,
    pub already_inline: HashSet<FindingId>,
    /// The maintainer's reviews that Tribunal posted, oldest first.
    pub earlier_reviews: Vec<Comment>,
    pub pending: Option<PendingReview>,
    pub issues: HashMap<FindingId, FiledIssue>,
    pub threads: Vec<Thread>,
}

/// One of the checks before a verdict.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PostCheck {
    pub name: &'static str,
    pub is_clear: bool,
    pub text: String,
}

impl PostContext {
    pub fn checks(&self) -> Vec<PostCheck> {
        let check = |name, found: Option<String>, clear: &str| PostCheck {
            name,
            is_clear: found.is_none(),
            text: found.unwrap_or_else(|| clear.into()),
        };
        let consequence = if self.change.pull.is_some() {
            ", so the review is a comment"
        } else {
            ""
        };
        let superseded = self.superseded_by.as_ref().map(|by| {
            format!(
                "the base already has this change, in {} ({})",
                by.id.short(),
                by.subject
            )
        });
        let overlap = match &self.overlap {
            Ok(others) => (!others.is_empty()).then(|| {
                others
                    .iter()
                    .map(|other| format!("{} {}", other.name, other.description()))
                    .collect::<Vec<_>>()
                    .join("; ")
            }),
            Err(error) => Some(format!("unknown: {}", error.message)),
        };
        let mut checks = vec![
            check(
                "independence",
                self.involvement
                    .map(|how| format!("you {how}{consequence}")),
                "you did not open it or write its commits",
            ),
            check(
                "freshness",
                (!self.changed.is_empty()).then(|| self.changed.join("; ")),
                "nothing has changed since you looked",
            ),
            check(
                "supersession",
                superseded,
                "the base has no equivalent change",
            ),
            check(
                "overlap",
                overlap,
                "no other open change touches these files",
            ),
        ];
        checks.extend(
            self.unfinished
                .iter()
                .map(|what| check("completeness", Some(what.clone()), "")),
        );
        checks
    }
}

pub fn draft(open: &OpenChange) -> Result<Draft> {
    Ok(open.store.get(&DRAFT, open.key(), "")?.unwrap_or_default())
}

pub fn keep_draft(open: &OpenChange, draft: &Draft) -> Result<()> {
    let redacted = |text: &Option<String>| {
        text.as_deref()
            .map(|text| crate::config::redact(text).into_owned())
    };
    open.store.set(
        &DRAFT,
        open.key(),
        "",
        &Draft {
            summary: redacted(&draft.summary),
            guidance: redacted(&draft.guidance),
            ..draft.clone()
        },
    )
}

/// Stops if `head` is not the one that the maintainer last viewed or decided on.
pub(in crate::app) fn require_seen_head(
    open: &OpenChange,
    head: &crate::domain::ids::CommitId,
) -> Result<Seen> {
    let seen = seen::last_seen(open)?.map_or_else(|| seen::current_view(open), Ok)?;
    if seen.head == *head {
        return Ok(seen);
    }
    Err(Error::unfinished(format!(
            "the head moved from {} to {} since you last looked, so nothing was sent",
            seen.head.short(),
            head.short()
        ))
        .hint(format!(
            "Your decisions are kept. Look at the new head in the console, or accept it for a post with `--head {}`.",
            head.short()
        )))
}

pub fn gather(open: &mut OpenChange) -> Result<PostContext> {
    let target = open.change.target();
    let (fresh, facts) = match open.change.pull {
        Some(_) => open::open_pull(&open.app, &target, true)
            .map(|(opened, facts)| (opened, Some(facts)))?,
        None => (open::resolve_fresh(&open.app, &target)?, None),
    };
    // Another console may have looked at a newer head than this one shows.
    require_seen_head(open, &open.change.head)?;
    let seen = require_seen_head(open, &fresh.change.head)?;
    (open.change, open.rules.always_comment) = (fresh.change, fresh.rules.always_comment);
    let mut post_context = PostContext {
        change: open.change.clone(),
        finding_set: FindingSet::default(),
        always_comment: open.rules.always_comment,
        risks: verify::risks(open)?,
        unfinished: Vec::new(),
        drafted: review::drafted(open)?,
        involvement: None,
        changed: Vec::new(),
        superseded_by: superseding_commit(open)?,
        overlap: overlap(open, facts.as_ref()),
        viewer: String::new(),
        commentable: Commentable::default(),
        already_inline: HashSet::new(),
        earlier_reviews: Vec::new(),
        pending: None,
        issues: HashMap::new(),
        threads: Vec::new(),
    };
    if facts.is_some() {
        gather_from_forge(open, &mut post_context)?;
    } else {
        let email = open.repo.setting("user.email");
        post_context.involvement = viewing::commits(open)?
            .iter()
            .any(|commit| Some(&commit.email) == email.as_ref())
            .then_some("wrote some of its commits");
        post_context.finding_set = open.finding_set()?;
    }
    post_context.unfinished = unfinished::unfinished_work(open)?;
    post_context.changed = differences(&seen, &seen::current_view(open)?);
    Ok(post_context)
}

fn gather_from_forge(open: &mut OpenChange, post_context: &mut PostContext) -> Result<()> {
    let (github, pull) = conversation::forge_and_pull(open)?;
    if !github.has_token() {
        return Err(
            Error::input("posting needs a GitHub token").hint(remote::sign_in_hint(&pull.host))
        );
    }
    let (channels, commentable, authors) = std::thread::scope(|scope| {
        let (commentable, authors) = (
            scope.spawn(|| github.commentable(&pull)),
            scope.spawn(|| github.commit_authors(&pull)),
        );
        (
            conversation::read_forge(open),
            joined(commentable),
            joined(authors),
        )
    });
    let (channels, viewer) = (channels?, github.viewer()?);
    let email = open.repo.setting("user.email");
    let is_me = |author: &String| {
        [viewer]
            .into_iter()
            .chain(email.as_deref())
            .any(|me| me.eq_ignore_ascii_case(author))
    };
    post_context.involvement = match () {
        () if open.change.author.eq_ignore_ascii_case(viewer) => Some("opened this pull request"),
        () if authors?.iter().any(is_me) => Some("wrote some of its commits"),
        () => None,
    };
    let (pending, submitted): (Vec<Comment>, Vec<Comment>) = channels
        .reviews
        .into_iter()
        .filter(|review| review.is_by(viewer))
        .partition(Comment::is_pending);
    let mut inline = channels.inline;
    if let Some(Comment {
        id: Some(id),
        node_id: Some(node_id),
        body,
        commit_id,
        ..
    }) = pending.into_iter().next()
    {
        let comments = github.comments_of_review(&pull, id)?;
        let is_for_head = commit_id.as_deref() == Some(open.change.head.as_str());
        post_context.pending = Some(PendingReview {
            id,
            node_id,
            body: body.unwrap_or_default(),
            comments: comments.len(),
            is_for_head,
        });
        inline.extend(comments);
    }
    let own = inline.iter().filter(|comment| comment.is_by(viewer));
    post_context.already_inline = own
        .filter_map(|comment| marked(comment.text(), "finding").map(FindingId::new))
        .collect();
    post_context.earlier_reviews = submitted
        .into_iter()
        .filter(|review| marked(review.text(), "review").is_some())
        .collect();
    (post_context.viewer, post_context.commentable) = (viewer.into(), commentable?);
    (post_context.finding_set, post_context.threads) = (
        open.finding_set()?,
        conversation::stored_conversation(open)?.threads,
    );
    let escalated: Vec<&Finding> = post_context
        .finding_set
        .findings
        .iter()
        .filter(|finding| finding.state == FindingState::Escalated)
        .collect();
    post_context.issues = filed_issues(open, &github, &escalated)?;
    Ok(())
}

fn filed_issues(
    open: &OpenChange,
    github: &Github,
    escalated: &[&Finding],
) -> Result<HashMap<FindingId, FiledIssue>> {
    let Some(pull) = open.change.pull.as_ref().filter(|_| !escalated.is_empty()) else {
        return Ok(HashMap::new());
    };
    // With issues switched off the list fails; the attempt to file one then says so.
    let listed = github
        .own_issues(&pull.repo, &pull.created_at)
        .unwrap_or_default();
    let mut filed = HashMap::new();
    for finding in escalated {
        let key = issue::key(&open.change, finding);
        let found = listed
            .iter()
            .find(|issue| marked(issue.body.as_deref().unwrap_or_default(), "issue") == Some(&key))
            .cloned();
        let found = match (
            found,
            open.store
                .get(&SENDING, open.key(), &marker("issue", &key))?,
        ) {
            (
                None,
                Some(WriteState::Landed {
                    number: Some(number),
                    ..
                }),
            ) => Some(github.issue(&pull.repo, number)?),
            (found, _) => found,
        };
        let Some(found) = found else { continue };
        let has_evidence = match issue::evidence_key(finding).map(|key| marker("evidence", &key)) {
            Some(mark) if !found.body.unwrap_or_default().contains(&mark) => github
                .issue_comments(&pull.repo, found.number)?
                .iter()
                .any(|comment| {
                    github.viewer().is_ok_and(|me| comment.is_by(me))
                        && comment.text().trim_end().ends_with(&mark)
                }),
            _ => true,
        };
        filed.insert(
            finding.id.clone(),
            FiledIssue {
                number: found.number,
                has_evidence,
            },
        );
    }
    Ok(filed)
}

fn differences(then: &Seen, now: &Seen) -> Vec<String> {
    let contexts = then.context.as_ref().zip(now.context.as_ref());
    let is_over = matches!(now.state, Some(PullState::Closed | PullState::Merged));
    let found = [
        (then.base_name != now.base_name).then(|| {
            format!(
                "the base branch is now {}, not {}",
                now.base_name, then.base_name
            )
        }),
        (then.base_tip != now.base_tip).then(|| {
            format!(
                "the base moved from {} to {}",
                then.base_tip.short(),
                now.base_tip.short()
            )
        }),
        now.state
            .filter(|_| then.state != now.state || is_over)
            .map(|state| format!("its state is now {state}")),
        (then.description != now.description).then(|| "its title or description was edited".into()),
        contexts
            .filter(|(then, now)| then.0 != now.0)
            .map(|(then, now)| format!("its checks went from {} to {}", then.0, now.0)),
        contexts
            .filter(|(then, now)| then.1 != now.1)
            .map(|_| "its linked issues changed".into()),
    ];
    found.into_iter().flatten().collect()
}
