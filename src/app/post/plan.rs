//! The exact writes that a post makes. Nothing here does I/O, so the preview is the post.

use std::collections::HashSet;

use super::context::PendingReview;
use super::{Draft, PostContext};
use crate::config::redact;
use crate::domain::conversation::Thread;
use crate::domain::defuse;
use crate::domain::finding::{Finding, FindingState};
use crate::domain::ids::{FindingId, digest};
use crate::domain::issue::{self, NewIssue};
use crate::domain::review::{RenderedReview, ReviewInput, marked, marker};
use crate::domain::run::Run;
use crate::domain::text::{count, one_line};
use crate::domain::unattended::decisions_marker;
use crate::domain::verdict::{Verdict, suggest};
use crate::error::{Error, Result};
use crate::forge::NewReview;

/// How many overlapping changes the review names.
const OVERLAPS_NAMED: usize = 10;

#[derive(Clone, Debug, PartialEq)]
pub enum ForgeWrite {
    Review {
        review: NewReview,
        joins: Option<PendingReview>,
    },
    Issue(NewIssue),
    Evidence {
        issue: u64,
        body: String,
    },
    Reply {
        thread: u64,
        place: String,
        body: String,
    },
    Resolve {
        thread_node: String,
        place: String,
    },
}

/// A choice that the preview offers.
#[derive(Clone, Debug, PartialEq)]
pub enum PostOption {
    Issue(FindingId),
    Publish(FindingId),
    AnswerDropped(usize),
    JoinPending(usize),
}

#[derive(Clone, Debug)]
pub struct PostPlan {
    pub verdict: Verdict,
    pub suggested: Verdict,
    pub reason: String,
    /// The maintainer's or a model's. The one that stands in for it names a commit and counts, which go stale.
    pub written_summary: String,
    pub guidance: String,
    pub review: RenderedReview,
    /// The link to this same review, if it has been posted.
    pub already_posted: Option<String>,
    pub writes: Vec<ForgeWrite>,
    pub switches: Vec<PostOption>,
    /// Why this plan may not be sent.
    pub refusal: Option<Error>,
    /// The same, where the cause is the verdict itself.
    pub verdict_refusal: Option<Error>,
}

impl PostOption {
    pub fn is_on(&self, draft: &Draft) -> bool {
        match self {
            Self::Issue(id) => !draft.no_issue.contains(id),
            Self::Publish(id) => draft.publish.contains(id),
            Self::AnswerDropped(_) => draft.answer_dropped,
            Self::JoinPending(_) => draft.join_pending,
        }
    }

    pub fn flip(&self, draft: &mut Draft) {
        let (set, id) = match self {
            Self::Issue(id) => (&mut draft.no_issue, id),
            Self::Publish(id) => (&mut draft.publish, id),
            Self::AnswerDropped(_) => return draft.answer_dropped ^= true,
            Self::JoinPending(_) => return draft.join_pending ^= true,
        };
        if !set.remove(id) {
            set.insert(id.clone());
        }
    }

    pub fn label(&self, post_context: &PostContext) -> String {
        let title = |id| {
            post_context
                .finding_set
                .get(id)
                .map(|finding| one_line(finding.title()))
                .unwrap_or_default()
        };
        match self {
            Self::Issue(id) => format!("file an issue: {}", title(id)),
            Self::Publish(id) => format!(
                "publish this security finding on a public repository: {}",
                title(id)
            ),
            Self::AnswerDropped(threads) => {
                format!(
                    "answer and resolve {} of dropped findings",
                    count(*threads, "thread")
                )
            }
            Self::JoinPending(comments) => {
                format!(
                    "join your pending review, keeping its {}",
                    count(*comments, "comment")
                )
            }
        }
    }
}

impl ForgeWrite {
    /// A heading, and the text that is sent under it.
    pub fn preview(&self) -> Vec<(String, String)> {
        match self {
            Self::Review { review, .. } => {
                let heading = format!(
                    "Review of {}, as {}",
                    review.commit_id.short(),
                    review.event
                );
                let inline = review.comments.iter().map(|comment| {
                    let start = comment
                        .start_line
                        .map(|start| format!("{start}-"))
                        .unwrap_or_default();
                    let side = if comment.side == "LEFT" {
                        ", a removed line"
                    } else {
                        ""
                    };
                    (
                        format!("Inline at {}:{start}{}{side}", comment.path, comment.line),
                        comment.body.clone(),
                    )
                });
                [(heading, review.body.clone())]
                    .into_iter()
                    .chain(inline)
                    .collect()
            }
            Self::Issue(issue) => vec![(format!("Issue: {}", issue.title), issue.body.clone())],
            Self::Evidence { issue, body } => {
                vec![(format!("Comment on issue #{issue}"), body.clone())]
            }
            Self::Reply { place, body, .. } => vec![(format!("Reply at {place}"), body.clone())],
            Self::Resolve { place, .. } => {
                vec![(format!("Resolve the thread at {place}"), String::new())]
            }
        }
    }

    /// The maintainer's own reply to a thread. It is told from an earlier, equal one by the thread's length.
    pub fn reply(thread: &Thread, text: &str) -> Self {
        let said = format!("{}\n\n", defuse::own(&redact(text.trim())));
        // An earlier try that landed unseen is not counted, so that trying again has the same key.
        let others = thread
            .comments
            .iter()
            .filter(|comment| !comment.text().starts_with(&said))
            .count();
        let body = format!(
            "{said}{}",
            marker(
                "reply",
                &digest([&thread.id().to_string(), &others.to_string(), text])
            )
        );
        Self::Reply {
            thread: thread.id(),
            place: thread.anchor.to_string(),
            body,
        }
    }

    pub fn resolve(thread: &Thread) -> Option<Self> {
        Some(Self::Resolve {
            thread_node: thread.node_id.clone().filter(|_| !thread.is_resolved)?,
            place: thread.anchor.to_string(),
        })
    }
}

impl PostPlan {
    pub fn new(post_context: &PostContext, draft: &Draft) -> Result<Self> {
        let PostContext {
            change,
            finding_set,
            ..
        } = post_context;
        let (suggested, reason) = match &post_context.superseded_by {
            Some(commit) => (
                Verdict::Superseded,
                format!("the base already has this change, in {}", commit.id.short()),
            ),
            None => suggest(
                change,
                finding_set,
                post_context.unfinished.first().map(String::as_str),
            ),
        };
        let wanted = draft.verdict.unwrap_or(suggested);
        let involvement = post_context.involvement.filter(|_| change.pull.is_some());
        let verdict = if involvement.is_some() {
            Verdict::Comment
        } else {
            wanted
        };
        let mut disclosures: Vec<String> = Vec::new();
        disclosures.extend(
            involvement.map(|how| {
                format!("I {how}, so this review is not independent, and is a comment.")
            }),
        );
        let superseding = post_context
            .superseded_by
            .as_ref()
            .filter(|_| wanted == Verdict::Superseded);
        disclosures.extend(superseding.map(|commit| {
            format!(
                "The base already has an equivalent change: {} ({}).",
                commit.id,
                one_line(&commit.subject)
            )
        }));

        let findings: Vec<&Finding> = finding_set
            .findings
            .iter()
            .filter(|finding| finding.state.is_upheld())
            .collect();
        let is_public = change.pull.as_ref().is_some_and(|pull| pull.is_public);
        let sensitive: Vec<&FindingId> = findings
            .iter()
            .filter(|finding| is_public && finding.is_security())
            .map(|finding| &finding.id)
            .collect();
        let withheld: HashSet<FindingId> = sensitive
            .iter()
            .filter(|id| !draft.publish.contains(id))
            .map(|id| (*id).clone())
            .collect();
        let drafted = post_context
            .drafted
            .as_ref()
            .filter(|_| withheld.is_empty());
        let written = draft
            .summary
            .clone()
            .or(drafted.map(|(summary, _)| defuse::foreign(summary)));
        let summary = written
            .clone()
            .unwrap_or_else(|| plain_summary(post_context, &findings));
        let guidance = draft
            .guidance
            .clone()
            .or(drafted.map(|(_, guidance)| defuse::foreign(guidance)))
            .unwrap_or_default();
        let runs: Vec<&Run> = finding_set.current_runs(change).collect();
        let brief = ReviewInput {
            verdict,
            summary: &redact(&summary),
            guidance: &redact(&guidance),
            disclosures: &disclosures,
            overlap: &overlap_lines(post_context),
            unfinished: &post_context.unfinished,
            findings: &findings,
            runs: &runs,
            commentable: &post_context.commentable,
            already_inline: &post_context.already_inline,
            withheld: &withheld,
        };
        let (review, decisions) = (
            brief.write()?,
            digest([
                change.key.as_str(),
                change.head.as_str(),
                &brief.decisions(),
            ]),
        );

        let switches = sensitive
            .into_iter()
            .cloned()
            .map(PostOption::Publish)
            .collect();
        let refusal = wanted.check(finding_set).err();
        let mut plan = Self {
            verdict,
            suggested,
            reason,
            written_summary: written.unwrap_or_default(),
            guidance,
            review,
            already_posted: None,
            writes: Vec::new(),
            switches,
            verdict_refusal: refusal.clone(),
            refusal,
        };
        if change.pull.is_some() {
            plan.add_review(post_context, draft, &decisions);
            plan.add_issues(
                post_context,
                draft,
                findings
                    .into_iter()
                    .filter(|finding| !withheld.contains(&finding.id)),
            );
            plan.add_answers(post_context, draft);
        }
        Ok(plan)
    }

    fn add_review(&mut self, post_context: &PostContext, draft: &Draft, decisions: &str) {
        let last = post_context.earlier_reviews.last().filter(|last| {
            marked(last.text(), "review").is_some_and(|key| key.starts_with(decisions))
        });
        let heading = format!("VERDICT: {}", self.verdict);
        if let Some(same) = last
            .filter(|last| draft.verdict.is_none() || last.text().lines().next() == Some(&heading))
        {
            self.already_posted = Some(same.html_url.clone().unwrap_or_default());
            return;
        }
        let mut body = self.review.body.clone();
        if let Some(pending) = &post_context.pending {
            self.switches
                .push(PostOption::JoinPending(pending.comments));
            if !pending.is_for_head {
                let refusal = Error::input(
                    "your pending review was begun on an earlier commit, so joining it would review that one",
                )
                .hint("Finish or cancel it in the browser first.");
                self.refusal.get_or_insert(refusal);
            } else if !draft.join_pending {
                let refusal = Error::input(
                    "you have a pending review on this pull request, and GitHub allows only one",
                )
                .hint("Join it, which keeps both sets of comments (`--join-pending`), or finish it in the browser.");
                self.refusal.get_or_insert(refusal);
            } else if !pending.body.trim().is_empty() {
                body = format!("{body}\n{}\n", defuse::own(pending.body.trim()));
            }
        }
        let key = format!("{decisions}-{}", post_context.earlier_reviews.len() + 1);
        let review = NewReview {
            commit_id: post_context.change.head.clone(),
            event: if post_context.always_comment {
                Verdict::Comment
            } else {
                self.verdict
            }
            .event(),
            body: [
                Some(body),
                decisions_marker(post_context.finding_set.findings.iter()),
                Some(marker("review", &key)),
            ]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join("\n"),
            comments: self.review.comments.clone(),
        };
        self.writes.push(ForgeWrite::Review {
            review,
            joins: post_context.pending.clone(),
        });
    }

    fn add_issues<'a>(
        &mut self,
        post_context: &PostContext,
        draft: &Draft,
        findings: impl Iterator<Item = &'a Finding>,
    ) {
        for finding in findings.filter(|finding| finding.state == FindingState::Escalated) {
            match post_context.issues.get(&finding.id) {
                Some(filed) if filed.has_evidence => {}
                Some(filed) => self
                    .writes
                    .extend(
                        issue::evidence_comment(finding).map(|body| ForgeWrite::Evidence {
                            issue: filed.number,
                            body,
                        }),
                    ),
                None => {
                    self.switches.push(PostOption::Issue(finding.id.clone()));
                    if !draft.no_issue.contains(&finding.id) {
                        let risk = post_context.risks.of(finding);
                        self.writes.push(ForgeWrite::Issue(issue::write(
                            &post_context.change,
                            finding,
                            risk.as_ref()
                                .map_or("high risk, unclassed", |risk| risk.label()),
                        )));
                    }
                }
            }
        }
    }

    fn add_answers(&mut self, post_context: &PostContext, draft: &Draft) {
        let mut threads = 0;
        for finding in post_context
            .finding_set
            .findings
            .iter()
            .filter(|finding| finding.state == FindingState::Dropped)
        {
            let ids: Vec<u64> = finding
                .raw_findings()
                .filter_map(|raw_finding| raw_finding.thread)
                .collect();
            for thread in post_context
                .threads
                .iter()
                .filter(|thread| ids.contains(&thread.id()) && !thread.is_resolved)
            {
                let mark = marker("reply", &format!("dropped-{}", thread.id()));
                let is_answered = thread.comments.iter().any(|comment| {
                    comment.is_by(&post_context.viewer)
                        && comment.text().trim_end().ends_with(&mark)
                });
                let said = finding.drop_reason().map_or_else(
                    || "Not acting on this.".into(),
                    |reason| format!("Not acting on this: {reason}"),
                );
                let reply = ForgeWrite::Reply {
                    thread: thread.id(),
                    place: thread.anchor.to_string(),
                    body: format!("{}\n\n{mark}", defuse::own(&said)),
                };
                let writes: Vec<ForgeWrite> = (!is_answered)
                    .then_some(reply)
                    .into_iter()
                    .chain(ForgeWrite::resolve(thread))
                    .collect();
                threads += usize::from(!writes.is_empty());
                self.writes
                    .extend(writes.into_iter().filter(|_| draft.answer_dropped));
            }
        }
        self.switches
            .extend((threads > 0).then_some(PostOption::AnswerDropped(threads)));
    }

    /// A sentence for each finding whose text does not go inline, on where it goes.
    pub fn placement_notes(&self, post_context: &PostContext) -> Vec<String> {
        use crate::domain::review::Placement;
        let notes =
            self.review.placements.iter().filter(|_| post_context.change.pull.is_some()).filter_map(|(id, placement)| {
                let finding = post_context.finding_set.get(id)?;
                let fate = match placement {
                    Placement::Inline if !finding.code_changed => return None,
                    Placement::Inline => "goes inline, though its code has changed since you decided",
                    Placement::Body => "is outside the diff, so it goes into the body",
                    Placement::AlreadyInline => "has its inline comment already, which is not repeated",
                    Placement::Thread(_) => "has a bot's thread, which is linked and not repeated",
                    Placement::Withheld => {
                        "is a security finding on a public repository, and is kept out until you publish it"
                    }
                };
                Some(format!("{} {fate}", finding.anchor))
            });
        notes.collect()
    }
}

/// A summary that claims nothing which Tribunal does not know.
fn plain_summary(post_context: &PostContext, findings: &[&Finding]) -> String {
    let blockers = findings
        .iter()
        .filter(|finding| finding.is_blocker())
        .count();
    let found = match (blockers, findings.len() - blockers) {
        (0, 0) => "No finding was confirmed.".into(),
        (0, others) => format!(
            "{} confirmed, none of them blocking.",
            count(others, "finding")
        ),
        (blockers, 0) => format!("{} confirmed.", count(blockers, "blocker")),
        (blockers, others) => {
            format!(
                "{} and {} confirmed.",
                count(blockers, "blocker"),
                count(others, "other finding")
            )
        }
    };
    let title = defuse::foreign(&format!(
        "Review of “{}”",
        one_line(&post_context.change.title)
    ));
    format!("{title} at {}. {found}", post_context.change.head.short())
}

fn overlap_lines(post_context: &PostContext) -> Vec<String> {
    let Ok(others) = &post_context.overlap else {
        return vec!["unknown: the other open changes could not be read".into()];
    };
    // A pull request's number is meant as a link. A branch's name is someone's text.
    let name = |name: &str| {
        if post_context.change.pull.is_some() {
            name.into()
        } else {
            defuse::foreign(name)
        }
    };
    let mut lines: Vec<String> = others
        .iter()
        .take(OVERLAPS_NAMED)
        .map(|other| {
            format!(
                "{} {}",
                name(&other.name),
                defuse::foreign(&one_line(&other.description()))
            )
        })
        .collect();
    lines.extend(
        others
            .len()
            .checked_sub(OVERLAPS_NAMED + 1)
            .map(|more| format!("and {} more", more + 1)),
    );
    lines
}
