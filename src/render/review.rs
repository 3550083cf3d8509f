//! The text of a review: its body and its inline comments.

use super::evidence;
use super::finding::bullet_list;
use crate::domain::claim::Severity;
use crate::domain::suggestion::{FixOutcome, SuggestedEdit};
use std::collections::HashSet;

use serde::Serialize;

use super::defuse;
use super::finding::{defuse_for, evidence_line, full_text, plain_fix, with_trial};
use crate::domain::anchor::Side;
use crate::domain::finding::{Finding, FindingState};
use crate::domain::ids::{FindingId, digest};
use crate::domain::marker::{BODY_LIMIT, Marker};
use crate::domain::review::{Commentable, InlineComment};
use crate::domain::run::Run;
use crate::domain::text::{clip, count, one_line};
use crate::domain::verdict::Verdict;
use crate::error::{Error, Result};

const SCENARIO_LIMIT: usize = 600;
const SUGGESTION_LIMIT: usize = BODY_LIMIT / 4;
/// A comment moves this far from its finding, to stand on the lines of a tested fix.
const NEAR_FIX_LINES: u32 = 10;

/// Where a finding's full text goes.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Placement {
    Inline,
    /// Into the review's body, because its lines are outside the diff.
    Body,
    /// Nowhere, because an earlier review of the maintainer's has its comment.
    AlreadyInline,
    /// Nowhere, because a bot's thread at this link has it.
    Thread(String),
    /// Nowhere, because it is a security finding that the maintainer has not chosen to publish.
    Withheld,
}

/// What a review is written from.
pub struct ReviewInput<'a> {
    pub verdict: Verdict,
    /// Every section is written even if it is empty, and lists the inline comments too.
    pub is_full_form: bool,
    pub summary: &'a str,
    pub guidance: &'a str,
    /// Sentences that follow the summary, such as that the reviewer is an author.
    pub disclosures: &'a [String],
    /// A line for each other change to the same files, already defused.
    pub overlap: &'a [String],
    /// Reviews and runs that did not finish.
    pub unfinished: &'a [String],
    /// The confirmed and escalated findings.
    pub findings: &'a [&'a Finding],
    pub runs: &'a [&'a Run],
    pub commentable: &'a Commentable,
    pub already_inline: &'a HashSet<FindingId>,
    pub withheld: &'a HashSet<FindingId>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RenderedReview {
    pub body: String,
    pub comments: Vec<InlineComment>,
    pub placements: Vec<(FindingId, Placement)>,
}

/// How much of each finding the body has room for.
#[derive(Clone, Copy, PartialEq)]
enum DetailLevel {
    Full,
    Line,
    Title,
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
enum FindingSection {
    Blockers,
    #[strum(to_string = "Still open from the last review")]
    StillOpen,
    Questions,
    Nits,
    Escalated,
}

impl FindingSection {
    const ALL: [Self; 5] = [
        Self::Blockers,
        Self::StillOpen,
        Self::Questions,
        Self::Nits,
        Self::Escalated,
    ];

    fn is_in_full_form(self) -> bool {
        matches!(self, Self::Blockers | Self::Nits | Self::Escalated)
    }
}

/// The first line of a review's body.
pub fn verdict_line(verdict: Verdict) -> String {
    format!("VERDICT: {verdict}")
}

impl ReviewInput<'_> {
    /// A digest that changes when a decision changes what the review says.
    pub fn decisions_digest(&self) -> String {
        let mut digests = Vec::new();
        for finding in self.findings {
            let decision = format!(
                "{} {} {} {}",
                finding.id,
                finding.state,
                finding.severity,
                self.withheld.contains(&finding.id)
            );
            digests.push(digest([
                &decision,
                finding.title(),
                finding.body(),
                finding.suggestion().unwrap_or_default(),
                &finding.anchor.to_string(),
            ]));
        }
        digests.sort();
        digest(digests)
    }

    pub fn render(&self) -> Result<RenderedReview> {
        let mut review = RenderedReview {
            body: self.longest_body_that_fits()?,
            comments: Vec::new(),
            placements: Vec::new(),
        };
        for finding in self.findings {
            let placement = self.placement(finding);
            if placement == Placement::Inline {
                review
                    .comments
                    .extend(inline_comment(finding, self.commentable));
            }
            review.placements.push((finding.id.clone(), placement));
        }
        Ok(review)
    }

    fn placement(&self, finding: &Finding) -> Placement {
        let mut claims = finding.claims.iter();
        if self.withheld.contains(&finding.id) {
            Placement::Withheld
        } else if claims.any(|claim| self.already_inline.contains(&claim.id)) {
            Placement::AlreadyInline
        } else if let Some(url) = thread_with_same_text(finding) {
            Placement::Thread(url.into())
        } else if self.commentable.fit(&finding.anchor).is_some() {
            Placement::Inline
        } else {
            Placement::Body
        }
    }

    fn longest_body_that_fits(&self) -> Result<String> {
        for detail in [DetailLevel::Full, DetailLevel::Line, DetailLevel::Title] {
            let body = self.body(detail);
            if body.chars().count() <= BODY_LIMIT {
                return Ok(body);
            }
        }
        let findings = count(self.findings.len(), "finding");
        Err(Error::input(format!(
            "with {findings}, the review is longer than a forge allows"
        ))
        .hint("Confirm fewer findings, or shorten the summary."))
    }

    fn body(&self, detail: DetailLevel) -> String {
        let mut body = format!("{}\n", verdict_line(self.verdict));
        let disclosures = self
            .disclosures
            .iter()
            .map(|disclosure| defuse::foreign(disclosure));
        for paragraph in [defuse::own(self.summary.trim())]
            .into_iter()
            .chain(disclosures)
            .filter(|text| !text.is_empty())
        {
            body += &format!("\n{paragraph}\n");
        }
        for heading in FindingSection::ALL {
            let (inline, listed): (Vec<_>, Vec<_>) = self
                .findings_under(heading, detail)
                .into_iter()
                .partition(|(finding, _)| {
                    !self.is_full_form && self.placement(finding) == Placement::Inline
                });
            let mut items = self.finding_items(&listed);
            // A list must not look complete when it is not.
            if !items.is_empty() && !inline.is_empty() {
                items.push(format!("and {}", count(inline.len(), "inline comment")));
            }
            body += &self.section(&heading.to_string(), &items, heading.is_in_full_form());
        }
        let runs: Vec<&Run> = self
            .runs
            .iter()
            .copied()
            .filter(|run| self.may_show(run))
            .collect();
        let has_room = detail == DetailLevel::Full;
        if self.is_full_form {
            body += &self.section(
                "Verification",
                &evidence::full_items(&runs, self.unfinished, has_room),
                true,
            );
        }
        let guidance = defuse::own(self.guidance.trim());
        if !guidance.is_empty() {
            body += &format!("\nDurable guidance:\n{guidance}\n");
        } else if self.is_full_form {
            body += "\nDurable guidance: none\n";
        }
        body += &self.section("Overlap", self.overlap, true);
        if !self.is_full_form {
            body += &evidence::folded(&runs, self.unfinished, has_room);
        }
        body
    }

    /// An empty section is left out, unless the full form always has it.
    fn section(&self, heading: &str, items: &[String], is_in_full_form: bool) -> String {
        if !items.is_empty() {
            format!("\n{heading}:\n{}", bullet_list(items))
        } else if self.is_full_form && is_in_full_form {
            format!("\n{heading}: none\n")
        } else {
            String::new()
        }
    }

    fn findings_under(
        &self,
        heading: FindingSection,
        detail: DetailLevel,
    ) -> Vec<(&Finding, DetailLevel)> {
        let mut listed = Vec::new();
        for &finding in self.findings {
            let is_escalated = finding.state == FindingState::Escalated;
            let own_section = match self.placement(finding) {
                Placement::AlreadyInline if !self.is_full_form => FindingSection::StillOpen,
                _ if finding.is_blocker() => FindingSection::Blockers,
                _ if is_escalated => FindingSection::Escalated,
                _ if finding.severity == Severity::Question => FindingSection::Questions,
                _ => FindingSection::Nits,
            };
            if own_section == heading {
                listed.push((finding, detail));
            } else if self.is_full_form && is_escalated && heading == FindingSection::Escalated {
                listed.push((finding, DetailLevel::Title));
            }
        }
        listed
    }

    fn finding_items(&self, findings: &[(&Finding, DetailLevel)]) -> Vec<String> {
        let mut items = Vec::new();
        let mut withheld = 0;
        for (finding, detail) in findings {
            match self.placement(finding) {
                Placement::Withheld => withheld += 1,
                placement => items.push(finding_item(finding, &placement, *detail)),
            }
        }
        if withheld > 0 {
            items.push(format!("{} not shown here", count(withheld, "finding")));
        }
        items
    }

    /// A proof describes its finding, so it is shown only if the finding is.
    fn may_show(&self, run: &Run) -> bool {
        let Some(claim_id) = &run.finding else {
            return true;
        };
        self.findings.iter().any(|finding| {
            !self.withheld.contains(&finding.id)
                && finding.claims.iter().any(|claim| claim.id == *claim_id)
        })
    }
}

/// The link to the bot's thread that a finding came from, unless the maintainer has written or reworded the finding.
fn thread_with_same_text(finding: &Finding) -> Option<&str> {
    let amendment = finding.amendment.as_ref();
    let is_reworded = amendment.is_some_and(|edit| edit.title.is_some() || edit.body.is_some());
    if is_reworded || finding.is_own() {
        return None;
    }
    let in_thread = finding.raw_findings().find(|raw| raw.thread.is_some())?;
    in_thread.url.as_deref()
}

fn finding_item(finding: &Finding, placement: &Placement, detail: DetailLevel) -> String {
    let mut description = one_line(finding.title());
    if detail != DetailLevel::Title
        && let Some(scenario) = finding.scenario()
    {
        let title = description.trim_end_matches('.');
        description = format!("{title}: {}", clip(&one_line(scenario), SCENARIO_LIMIT));
    }

    let mut item = defuse::foreign(&literal_path(&finding.anchor.to_string()));
    if finding.anchor.side() == Side::Old {
        item += " (before the change)";
    }
    item += &defuse_for(finding, &format!(" — {description}"));
    if let Some(evidence) = evidence_line(finding) {
        item += &format!(" ({})", defuse::foreign(&evidence));
    }
    if let Placement::Thread(url) = placement {
        item += &format!(" ([thread]({}))", url.replace([')', ' ', '\n', '<'], ""));
    }
    if *placement == Placement::Body && detail == DetailLevel::Full {
        let body = defuse_for(finding, finding.body().trim());
        if !body.is_empty() {
            item += &format!("\n\n{body}");
        }
        if let Some(fix) = plain_fix(finding) {
            item += &format!("\n\n{fix}");
        }
    }
    item
}

/// A path as Markdown that reads as written: `__init__.py` would otherwise turn bold.
fn literal_path(path: &str) -> String {
    let path = path.replace('\n', " ");
    let looks_like_markup = path.contains(['*', '[', '~', '\\'])
        || path.contains("__")
        || path.contains("/_")
        || path.starts_with('_');
    if looks_like_markup && !path.contains('`') {
        format!("`{path}`")
    } else {
        path
    }
}

/// The finding's fix, if a comment near the finding can offer it for one click.
///
/// The forge commits a suggestion as it is over the commented lines, so both must be exact.
fn committable_edit(finding: &Finding, commentable: &Commentable) -> Option<SuggestedEdit> {
    let edit = finding.edit_to_apply()?;
    let is_near = finding.anchor.path() == Some(edit.path.as_str())
        && finding.anchor.side() == Side::New
        && finding.anchor.lines()?.distance(edit.lines) <= NEAR_FIX_LINES;
    let is_exact = commentable.takes_suggestions()
        && commentable.fit(&edit.anchor()) == Some(edit.lines)
        && edit.code.len() < SUGGESTION_LIMIT
        && defuse::fenced("suggestion", &edit.code).contains(&edit.code);
    let is_known_to_fail = finding.tested_fix().is_none()
        && finding
            .trial_of_suggestion()
            .is_some_and(|trial| trial.outcome != FixOutcome::Inconclusive);
    (is_near && is_exact && !is_known_to_fail).then_some(edit)
}

/// `None` if the finding is not on lines of the diff.
fn inline_comment(finding: &Finding, commentable: &Commentable) -> Option<InlineComment> {
    let all_lines = finding.anchor.lines()?;
    let mut commented_lines = commentable.fit(&finding.anchor)?;
    let committable = committable_edit(finding, commentable);
    if let Some(edit) = &committable {
        commented_lines = edit.lines;
    }
    let is_on_all_lines =
        commented_lines.contains(all_lines.start) && commented_lines.contains(all_lines.end);

    let mut paragraphs = vec![full_text(finding)];
    if !is_on_all_lines {
        paragraphs.push(format!("This is about lines {all_lines}."));
    }
    if let Some(evidence) = evidence_line(finding) {
        paragraphs.push(defuse::foreign(&format!("Evidence: {evidence}")));
    }
    if let Some(edit) = committable {
        let trial = finding.tested_fix().or(finding.trial_of_suggestion());
        paragraphs.push(with_trial(defuse::fenced("suggestion", &edit.code), trial));
    } else if let Some(fix) = plain_fix(finding)
        && fix.len() < SUGGESTION_LIMIT
    {
        paragraphs.push(fix);
    }
    paragraphs.push(Marker::Finding.line(finding.id.as_str()));
    Some(InlineComment {
        path: finding.anchor.path()?.into(),
        side: finding.anchor.side(),
        lines: commented_lines,
        body: paragraphs.join("\n\n"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_that_looks_like_markup_becomes_code() {
        let cases = [
            ("src/a_b.py:3", "src/a_b.py:3"),
            ("__init__.py", "`__init__.py`"),
            ("pages/[id].js", "`pages/[id].js`"),
            ("a`*", "a`*"),
        ];
        for (path, expected) in cases {
            assert_eq!(literal_path(path), expected);
        }
    }

    #[test]
    fn an_item_of_several_lines_stays_in_its_list() {
        let items = ["a\n\nb".to_owned(), "c".to_owned()];
        assert_eq!(bullet_list(&items), "- a\n\n  b\n- c\n");
    }
}
