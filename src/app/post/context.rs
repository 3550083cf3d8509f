//! Everything that a post depends on, and the checks that the maintainer is shown before a verdict.

use crate::app::stack::ContainedChange;
use std::collections::BTreeSet;
use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::overlap::{self, Overlap, Relation};
use crate::app::verify::Risks;
use crate::domain::change::{Change, Commit};
use crate::domain::conversation::{Comment, Thread};
use crate::domain::finding_set::FindingSet;
use crate::domain::ids::FindingId;
use crate::domain::review::Commentable;
use crate::domain::text::count;
use crate::domain::verdict::Verdict;
use crate::error::Result;
use crate::forge::PendingReview;
use crate::render::review::verdict_line;

#[derive(Clone, Debug)]
pub struct PostContext {
    pub change: Change,
    pub finding_set: FindingSet,
    /// The setting that sends every verdict as a comment.
    pub always_comment: bool,
    pub full_form: bool,
    /// The findings of a request for changes that still stands.
    pub requested: Option<BTreeSet<FindingId>>,
    pub risks: Risks,
    /// Reviews and runs that did not finish.
    pub unfinished: Vec<String>,
    /// A model's draft of the summary and of the guidance.
    pub drafted: Option<(String, String)>,
    pub involvement: Option<Involvement>,
    /// What differs from when the maintainer last looked.
    pub changed: Vec<String>,
    /// Whether any of the forge's checks fails on the head.
    pub checks_fail: bool,
    /// The commit with which the base came to have all of this change.
    pub superseded_by: Option<Commit>,
    pub contains: Option<ContainedChange>,
    pub overlap: Result<Vec<Overlap>>,
    /// Empty for a local change.
    pub on_forge: ForgeState,
}

/// How the maintainer had a part in the change. It is displayed to follow "you" or "I".
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum Involvement {
    #[strum(to_string = "opened this pull request")]
    Opened,
    #[strum(to_string = "wrote some of its commits")]
    WroteCommits,
    #[strum(to_string = "are reviewing the work in your own clone")]
    HasWorkTree,
}

/// The part of the context that only a pull request has.
#[derive(Clone, Debug, Default)]
pub struct ForgeState {
    /// The maintainer's login.
    pub viewer: String,
    pub commentable: Commentable,
    /// The findings that have an inline comment from the maintainer.
    pub already_inline: HashSet<FindingId>,
    /// The maintainer's reviews that Tribunal posted, oldest first.
    pub earlier_reviews: Vec<Comment>,
    pub pending: Option<PendingReview>,
    pub issues: HashMap<FindingId, FiledIssue>,
    pub threads: Vec<Thread>,
    /// Says that threads cannot be resolved on this forge, if that is so.
    pub cannot_resolve: Option<String>,
    /// Whether a reply can be written only while the code of its thread is unchanged.
    pub replies_need_their_code: bool,
    /// The line that tells CI of the decisions. It is too slow to make each time that the draft changes.
    pub decisions_marker: Option<String>,
}

/// The issue that an escalated finding already has.
#[derive(Clone, Debug, PartialEq)]
pub struct FiledIssue {
    pub number: u64,
    /// Whether the finding has evidence that is not on the issue yet.
    pub lacks_evidence: bool,
}

/// One of the checks before a verdict.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PostCheck {
    pub name: &'static str,
    pub is_clear: bool,
    pub text: String,
    /// The rows of a short table that goes with the text.
    pub rows: Vec<String>,
}

impl PostCheck {
    fn clear(name: &'static str, text: &str) -> Self {
        Self {
            name,
            is_clear: true,
            text: text.into(),
            rows: Vec::new(),
        }
    }

    fn warning(name: &'static str, text: String) -> Self {
        Self {
            name,
            is_clear: false,
            text,
            rows: Vec::new(),
        }
    }
}

impl PostContext {
    pub fn checks(&self) -> Vec<PostCheck> {
        let mut checks = vec![
            self.independence_check(),
            self.freshness_check(),
            self.supersession_check(),
            self.overlap_check(),
        ];
        if self.checks_fail {
            checks.push(PostCheck::warning(
                "ci",
                "the forge's checks are failing on this head".into(),
            ));
        }
        for work in &self.unfinished {
            checks.push(PostCheck::warning("completeness", work.clone()));
        }
        checks
    }

    fn independence_check(&self) -> PostCheck {
        let name = "independence";
        match self.involvement {
            None => PostCheck::clear(name, "you did not open this change or write its commits"),
            Some(involvement) if self.change.pull.is_some() => PostCheck::warning(
                name,
                format!("you {involvement}, so the review is a comment"),
            ),
            Some(involvement) => PostCheck::warning(name, format!("you {involvement}")),
        }
    }

    fn freshness_check(&self) -> PostCheck {
        let name = "freshness";
        if self.changed.is_empty() {
            PostCheck::clear(name, "nothing has changed since you looked")
        } else {
            PostCheck::warning(name, self.changed.join("; "))
        }
    }

    fn supersession_check(&self) -> PostCheck {
        let name = "supersession";
        let Some(commit) = &self.superseded_by else {
            return PostCheck::clear(name, &format!("not already on {}", self.change.base_name));
        };
        let text = format!(
            "the base already has this change, in {} ({})",
            commit.id.short(),
            commit.subject
        );
        PostCheck::warning(name, text)
    }

    fn overlap_check(&self) -> PostCheck {
        let name = "overlap";
        let others = match &self.overlap {
            Ok(others) => others,
            Err(error) => {
                return PostCheck::warning(
                    name,
                    format!(
                        "the other open changes could not be read: {}",
                        error.message
                    ),
                );
            }
        };
        if others.is_empty() {
            return PostCheck::clear(name, "no other open change touches these files");
        }
        let doubtful = others
            .iter()
            .filter(|other| other.relation != Relation::MergesCleanly)
            .count();
        let outcome = if doubtful == 0 {
            "none conflicts".into()
        } else {
            format!("check the order of merging for {doubtful}")
        };
        PostCheck {
            name,
            is_clear: doubtful == 0,
            text: format!(
                "{} with the same files; {outcome}",
                count(others.len(), "other open change")
            ),
            rows: overlap::table(others),
        }
    }
}

/// Whether a review of Tribunal's states `verdict`, which it does on its first line.
pub(super) fn has_verdict(review: &Comment, verdict: Verdict) -> bool {
    review.body.lines().next() == Some(&verdict_line(verdict))
}
