//! Planning the exact writes of a post. Nothing here does I/O, so what is previewed is what is sent.

use std::collections::HashSet;

use super::context::{PostContext, has_verdict};
use super::draft::{Draft, PostOption};
use super::wording;
use super::write::ForgeWrite;
use crate::app::replies::finding_posted_in;
use crate::config::redact;
use crate::domain::change::Pull;
use crate::domain::conversation::Thread;
use crate::domain::finding::{Finding, FindingState};
use crate::domain::ids::{FindingId, digest};
use crate::domain::marker::{Marker, last_line};
use crate::domain::review::{NewReview, ReviewKind};
use crate::domain::run::Run;
use crate::domain::verdict::{Verdict, suggest};
use crate::error::{Error, Result};
use crate::forge::PendingReview;
use crate::render::review::{Placement, RenderedReview, ReviewInput};
use crate::render::{defuse, issue};

#[derive(Clone, Debug)]
pub struct PostPlan {
    pub verdict: Verdict,
    pub suggested: Verdict,
    /// Why that verdict is suggested.
    pub reason: String,
    /// The maintainer's or a model's summary, for editing. It is empty if neither has written one.
    pub written_summary: String,
    pub guidance: String,
    pub review: RenderedReview,
    /// The link to this same review, if it has been posted.
    pub already_posted: Option<String>,
    pub writes: Vec<ForgeWrite>,
    pub switches: Vec<PostOption>,
    pub resolves_addressed: bool,
    /// Why this plan may not be sent.
    pub refusal: Option<Error>,
    /// The same refusal, if its cause is the verdict.
    pub verdict_refusal: Option<Error>,
}

impl PostPlan {
    pub fn new(context: &PostContext, draft: &Draft) -> Result<Self> {
        let change = &context.change;
        let (suggested, reason) = suggestion(context);
        let wanted = draft.verdict.unwrap_or(suggested);
        let (verdict, disclosures) = verdict_and_disclosures(context, wanted);

        let all_findings = context.finding_set.findings.iter();
        let upheld: Vec<&Finding> = all_findings
            .filter(|finding| finding.state.is_upheld())
            .collect();
        let mut switches = Vec::new();
        let mut withheld = HashSet::new();
        let is_public = change.pull.as_ref().is_some_and(|pull| pull.is_public);
        for finding in upheld
            .iter()
            .filter(|finding| is_public && finding.is_security())
        {
            switches.push(PostOption::Publish(finding.id.clone()));
            if !draft.publish.contains(&finding.id) {
                withheld.insert(finding.id.clone());
            }
        }

        let (written_summary, guidance) = summary_and_guidance(context, draft, &withheld);
        let summary = match &written_summary {
            Some(summary) => summary.clone(),
            None if context.full_form => wording::plain_summary(change, &upheld),
            None => String::new(),
        };
        let runs: Vec<&Run> = context.finding_set.current_runs(change).collect();
        let input = ReviewInput {
            verdict,
            is_full_form: context.full_form,
            summary: &redact(&summary),
            guidance: &redact(&guidance),
            disclosures: &disclosures,
            overlap: &wording::overlap_lines(context),
            unfinished: &context.unfinished,
            findings: &upheld,
            runs: &runs,
            commentable: &context.on_forge.commentable,
            already_inline: &context.on_forge.already_inline,
            withheld: &withheld,
        };
        let review = input.render()?;
        let decisions = input.decisions_digest();
        let review_key = digest([change.key.as_str(), change.head.as_str(), &decisions]);

        let verdict_refusal = check_verdict(context, wanted).err();
        let mut plan = Self {
            verdict,
            suggested,
            reason,
            written_summary: written_summary.unwrap_or_default(),
            guidance,
            review,
            already_posted: None,
            writes: Vec::new(),
            switches,
            resolves_addressed: draft.resolve_addressed,
            refusal: verdict_refusal.clone(),
            verdict_refusal,
        };
        if let Some(pull) = &change.pull {
            plan.add_review(context, draft, &review_key);
            for finding in upheld {
                if finding.state == FindingState::Escalated && !withheld.contains(&finding.id) {
                    plan.add_issue(context, draft, pull, finding);
                }
            }
            plan.add_answers_to_dropped(context, draft);
            plan.add_resolutions(context, draft);
        }
        Ok(plan)
    }

    /// `review_key` is the same for every review of this head with these decisions.
    fn add_review(&mut self, context: &PostContext, draft: &Draft, review_key: &str) {
        self.already_posted = self.link_to_same_review(context, draft, review_key);
        if self.already_posted.is_some() {
            return;
        }
        let on_forge = &context.on_forge;
        let mut parts = vec![self.review.body.clone()];
        if let Some(pending) = &on_forge.pending {
            self.switches
                .push(PostOption::JoinPending(pending.comment_count));
            if let Err(refusal) = check_joining(context, draft, pending) {
                self.refusal.get_or_insert(refusal);
            } else if !pending.body.trim().is_empty() {
                parts.push(format!("{}\n", defuse::own(pending.body.trim())));
            }
        }
        parts.extend(on_forge.decisions_marker.clone());
        let round = on_forge.earlier_reviews.len() + 1;
        parts.push(Marker::Review.line(&format!("{review_key}-{round}")));

        let kind = if context.always_comment {
            ReviewKind::Comment
        } else {
            ReviewKind::from(self.verdict)
        };
        let review = NewReview {
            commit: context.change.head.clone(),
            kind,
            body: parts.join("\n"),
            comments: self.review.comments.clone(),
        };
        let joins = on_forge.pending.clone();
        self.writes.push(ForgeWrite::Review { review, joins });
    }

    /// The link to the maintainer's last review, if it has the same decisions and no other verdict was asked for.
    fn link_to_same_review(
        &self,
        context: &PostContext,
        draft: &Draft,
        review_key: &str,
    ) -> Option<String> {
        let last = context.on_forge.earlier_reviews.last()?;
        let has_same_decisions = Marker::Review.key_in(&last.body)?.starts_with(review_key);
        let has_same_verdict = has_verdict(last, self.verdict);
        let is_same = has_same_decisions && (has_same_verdict || draft.verdict.is_none());
        is_same.then(|| last.url.clone().unwrap_or_default())
    }

    /// Files an escalated finding's issue, or adds new evidence to the issue that it has.
    fn add_issue(&mut self, context: &PostContext, draft: &Draft, pull: &Pull, finding: &Finding) {
        if let Some(filed) = context.on_forge.issues.get(&finding.id) {
            if filed.lacks_evidence
                && let Some(body) = issue::evidence_comment(finding)
            {
                let issue = filed.number;
                self.writes.push(ForgeWrite::Evidence { issue, body });
            }
            return;
        }
        self.switches.push(PostOption::Issue(finding.id.clone()));
        if !draft.no_issue.contains(&finding.id) {
            let risk = context.risks.of(finding);
            let label = risk
                .as_ref()
                .map_or("high risk, unclassed", |risk| risk.label());
            let issue = issue::escalation(&context.change, &pull.url, finding, label);
            self.writes.push(ForgeWrite::Issue(issue));
        }
    }

    fn add_answers_to_dropped(&mut self, context: &PostContext, draft: &Draft) {
        let mut thread_count = 0;
        for finding in &context.finding_set.findings {
            if finding.state != FindingState::Dropped {
                continue;
            }
            let ids: Vec<u64> = finding
                .raw_findings()
                .filter_map(|raw| raw.thread)
                .collect();
            for thread in &context.on_forge.threads {
                let takes_no_reply =
                    thread.code_changed && context.on_forge.replies_need_their_code;
                if thread.is_resolved || takes_no_reply || !ids.contains(&thread.id()) {
                    continue;
                }
                let writes = answer_and_resolve(thread, finding, &context.on_forge.viewer);
                if !writes.is_empty() {
                    thread_count += 1;
                }
                if draft.answer_dropped {
                    self.writes.extend(writes);
                }
            }
        }
        if thread_count > 0 {
            self.switches.push(PostOption::AnswerDropped(thread_count));
        }
    }

    fn add_resolutions(&mut self, context: &PostContext, draft: &Draft) {
        let addressed = context
            .finding_set
            .findings
            .iter()
            .filter(|finding| finding.state == FindingState::Addressed);
        let is_addressed = |thread: &&Thread| {
            let posted = finding_posted_in(thread, &context.on_forge.viewer);
            addressed
                .clone()
                .flat_map(|finding| &finding.claims)
                .any(|claim| {
                    posted.as_ref() == Some(&claim.id)
                        || claim.raw_finding.thread == Some(thread.id())
                })
        };
        let writes: Vec<ForgeWrite> = context
            .on_forge
            .threads
            .iter()
            .filter(is_addressed)
            .filter_map(ForgeWrite::resolve)
            .collect();
        if !writes.is_empty() {
            self.switches
                .push(PostOption::ResolveAddressed(writes.len()));
        }
        if draft.resolve_addressed {
            self.writes.extend(writes);
        }
    }

    /// A sentence for each finding whose text does not simply go inline, saying where it goes, and one
    /// for threads that stay open.
    pub fn placement_notes(&self, context: &PostContext) -> Vec<String> {
        let mut notes = Vec::new();
        if context.change.pull.is_none() {
            return notes;
        }
        let has_addressed = context.finding_set.count(FindingState::Addressed) > 0;
        if has_addressed
            || self
                .writes
                .iter()
                .any(|write| matches!(write, ForgeWrite::Reply { .. }))
        {
            notes.extend(context.on_forge.cannot_resolve.clone());
        }
        for (id, placement) in &self.review.placements {
            if let Some(finding) = context.finding_set.get(id)
                && let Some(note) = placement_note(finding, placement)
            {
                notes.push(format!("{} {note}", finding.anchor));
            }
        }
        notes
    }
}

/// The suggested verdict, and the reason for it.
fn suggestion(context: &PostContext) -> (Verdict, String) {
    if let Some(pull) = &context.change.pull
        && pull.state.has_ended()
    {
        return (
            Verdict::Comment,
            format!("the pull request is {}", pull.state),
        );
    }
    if let Some(commit) = &context.superseded_by {
        let reason = format!("the base already has this change, in {}", commit.id.short());
        return (Verdict::Superseded, reason);
    }
    let unfinished = context.unfinished.first().map(String::as_str);
    let suggested = suggest(
        &context.change,
        &context.finding_set,
        context.requested.as_ref(),
        unfinished,
    );
    match &context.contains {
        Some(lower) if suggested.0 == Verdict::Approve => (
            Verdict::Comment,
            format!(
                "approving it would also approve {}, which it contains",
                lower.name
            ),
        ),
        _ => suggested,
    }
}

fn check_verdict(context: &PostContext, verdict: Verdict) -> Result<()> {
    if let Some(pull) = &context.change.pull {
        ReviewKind::from(verdict).require_allowed_in(pull.state)?;
    }
    verdict.check(&context.finding_set)
}

/// The verdict that is posted when the maintainer wants `wanted`, and what the review must say about it.
fn verdict_and_disclosures(context: &PostContext, wanted: Verdict) -> (Verdict, Vec<String>) {
    let mut verdict = wanted;
    let mut disclosures = Vec::new();
    if context.change.pull.is_some()
        && let Some(involvement) = context.involvement
    {
        verdict = Verdict::Comment;
        disclosures.push(wording::involvement_disclosure(involvement));
    }
    if wanted == Verdict::Superseded
        && let Some(commit) = &context.superseded_by
    {
        disclosures.push(wording::supersession_disclosure(commit));
    }
    (verdict, disclosures)
}

/// The maintainer's words, or else a model's. A model's are not used if they might describe a withheld finding.
fn summary_and_guidance(
    context: &PostContext,
    draft: &Draft,
    withheld: &HashSet<FindingId>,
) -> (Option<String>, String) {
    let mut summary = draft.summary.clone();
    let mut guidance = draft.guidance.clone();
    if withheld.is_empty()
        && let Some((model_summary, model_guidance)) = &context.drafted
    {
        summary.get_or_insert_with(|| defuse::foreign(model_summary));
        guidance.get_or_insert_with(|| defuse::foreign(model_guidance));
    }
    (summary, guidance.unwrap_or_default())
}

fn check_joining(context: &PostContext, draft: &Draft, pending: &PendingReview) -> Result<()> {
    if pending.commit.as_ref() != Some(&context.change.head) {
        let problem = "your pending review was begun on an earlier commit, so joining it would review that one";
        return Err(Error::input(problem).hint("Finish or cancel it in the browser first."));
    }
    if !draft.join_pending {
        let problem = "you have a pending review on this pull request, and there can be only one";
        return Err(Error::input(problem).hint(
            "Join it, which keeps both sets of comments (`--join-pending`), or finish it in the browser.",
        ));
    }
    Ok(())
}

/// The writes that are still needed to close the thread of a dropped finding.
fn answer_and_resolve(thread: &Thread, dropped: &Finding, viewer: &str) -> Vec<ForgeWrite> {
    let marker = Marker::Reply.line(&format!("dropped-{}", thread.id()));
    let is_answered = thread
        .comments
        .iter()
        .any(|comment| comment.is_by(viewer) && last_line(&comment.body) == marker);
    let mut writes = Vec::new();
    if !is_answered {
        let answer = match dropped.drop_reason() {
            Some(reason) => format!("Not acting on this: {reason}"),
            None => "Not acting on this.".into(),
        };
        writes.push(ForgeWrite::Reply {
            thread: thread.id(),
            place: thread.anchor.to_string(),
            body: format!("{}\n\n{marker}", defuse::own(&answer)),
        });
    }
    writes.extend(ForgeWrite::resolve(thread));
    writes
}

fn placement_note(finding: &Finding, placement: &Placement) -> Option<&'static str> {
    Some(match placement {
        Placement::Inline if !finding.code_changed => return None,
        Placement::Inline => "goes inline, though its code has changed since you decided",
        Placement::Body if finding.anchor.lines().is_none() => {
            "is on no line, so it goes into the body"
        }
        Placement::Body => "is outside the diff, so it goes into the body",
        Placement::AlreadyInline => "has its inline comment already, which is not repeated",
        Placement::Thread(_) => "has a bot's thread, which is linked and not repeated",
        Placement::Withheld => {
            "is a security finding on a public repository, and is kept out until you publish it"
        }
    })
}
