//! `ci report`: publishing the sticky comment and the commit status. Nothing here fetches or runs a change's code.

use super::trust::reason_to_distrust;
use crate::app::pull_forge::require_ci;
use crate::forge::VerifyInputs;
use std::fs::File;
use std::sync::Arc;

use super::sticky::find_sticky;
use crate::app::application::App;
use crate::app::locate::locate;
use crate::app::post::journal::{WriteJournal, WriteKind};
use crate::domain::conversation::ReviewState;
use crate::domain::marker::Marker;
use crate::domain::target::Target;
use crate::domain::unattended::{CiResult, CiStatus, Decided, StickyComment};
use crate::error::{Error, Result};
use crate::forge::{CommitStatus, Forge, PullFacts, StatusState, ci_job};
use crate::render::decisions::decisions_in;
use crate::render::sticky;
use crate::store::Store;

const STATUS_NAME: &str = "tribunal";

pub struct Published {
    pub gate: CiStatus,
    /// Why the result did not count. The default branch's workflow has then been started in its place.
    pub distrust: Option<String>,
}

/// Publishes a result. `None` if it is for a head that the pull request has left, which changes nothing.
pub fn publish(app: &App, mut result: CiResult) -> Result<Option<Published>> {
    let mut publisher = StickyPublisher::open(app, &result.target.parse()?)?;
    if result.head != publisher.facts.head {
        return Ok(None);
    }
    let distrust = reason_to_distrust(&*publisher.forge, &publisher.facts.pull)?;
    if distrust.is_some() {
        publisher.start_verify()?;
        return Ok(Some(Published {
            gate: publisher.publish()?,
            distrust,
        }));
    }
    result.withhold_security(&publisher.facts.pull);
    // After a change of base, the earlier result is about another diff.
    if let Some(earlier) = publisher
        .sticky
        .result
        .take()
        .filter(|earlier| earlier.base == result.base)
    {
        result.absorb(earlier);
    }
    publisher.sticky.result = Some(result);
    Ok(Some(Published {
        gate: publisher.publish()?,
        distrust: None,
    }))
}

/// Writes the comment and the status again, as after a maintainer's review. `None` if the viewer has no such comment.
pub fn republish(app: &App, target: &Target) -> Result<Option<Published>> {
    let publisher = StickyPublisher::open(app, target)?;
    if publisher.own_comment.is_none() {
        return Ok(None);
    }
    Ok(Some(Published {
        gate: publisher.publish()?,
        distrust: None,
    }))
}

/// A pull request, and what CI has published on it so far.
pub(super) struct StickyPublisher {
    pub forge: Arc<dyn Forge>,
    pub facts: PullFacts,
    pub sticky: StickyComment,
    /// The id and body of the viewer's sticky comment, which is the one that can be edited.
    own_comment: Option<(u64, String)>,
    store: Store,
    _lock: File,
}

impl StickyPublisher {
    pub fn open(app: &App, target: &Target) -> Result<Self> {
        let location = locate(app, target)?;
        if let Some(job_repository) = ci_job::repository()
            && !job_repository.is(&location.repo)
        {
            return Err(Error::input(format!(
                "the result is for {}, and this workflow is {job_repository}'s",
                location.repo
            )));
        }
        let forge = app.forge(&location.host)?;
        let store = app.store()?;
        let lock = store.lock(&format!("sticky {target}"))?;
        let facts = forge.pull(&location.repo, location.number)?;
        let comments = forge.pull_comments(&facts.pull)?;
        let viewer = forge.viewer()?;
        let own_comment = comments
            .iter()
            .rfind(|comment| comment.is_by(viewer) && Marker::Ci.key_in(&comment.body).is_some())
            .and_then(|comment| Some((comment.id?, comment.body.clone())));
        let sticky = match find_sticky(&*forge, &facts.pull, &comments) {
            Some((_, sticky)) => sticky,
            None => StickyComment::default(),
        };
        Ok(Self {
            forge,
            facts,
            sticky,
            own_comment,
            store,
            _lock: lock,
        })
    }

    /// Makes the comment and the status agree with `self.sticky`, and returns the gate.
    pub fn publish(&self) -> Result<CiStatus> {
        let PullFacts { pull, head, .. } = &self.facts;
        let decided = self.decided()?;
        let body = sticky::comment(&self.sticky, head, &decided)?;
        match &self.own_comment {
            Some((_, old_body)) if *old_body == body => {}
            Some((id, _)) => {
                self.forge.edit_pull_comment(pull, *id, &body)?;
            }
            None => {
                let is_sticky = |posted: &str| Marker::Ci.key_in(posted).is_some();
                self.comment_once(
                    WriteKind::Comment,
                    &format!("sticky {head}"),
                    &body,
                    is_sticky,
                )?;
            }
        }
        let gate = self.sticky.gate(head, &decided);
        self.forge.set_status(pull, head, &self.status(gate))?;
        Ok(gate)
    }

    /// Starts the default branch's verify workflow for this pull request.
    pub fn start_verify(&self) -> Result<()> {
        let pull = &self.facts.pull;
        let inputs = VerifyInputs {
            pull: pull.number.to_string(),
            request: None,
        };
        require_ci(&*self.forge)?.start_verify(&pull.repo, &inputs)
    }

    /// Replies to the command with the id `event`, unless it has a reply.
    pub fn answer(&self, event: &str, text: &str) -> Result<()> {
        let marker = Marker::Answer.line(event);
        let body = format!("{text}\n\n_Written by a machine._\n\n{marker}");
        let is_answer = |posted: &str| Marker::Answer.key_in(posted) == Some(event);
        self.comment_once(WriteKind::Answer, event, &body, is_answer)
    }

    /// The decisions in the standing reviews of people with write access. A later one replaces an earlier one.
    fn decided(&self) -> Result<Decided> {
        let pull = &self.facts.pull;
        let mut decided = Decided::new();
        for review in self.forge.reviews(pull)? {
            let decisions = decisions_in(&review.body);
            let stands = !matches!(
                review.state,
                Some(ReviewState::Pending | ReviewState::Dismissed)
            );
            if decisions.is_empty()
                || !stands
                || !self.forge.can_write(&pull.repo, &review.author)?
            {
                continue;
            }
            let is_for_head = review.commit.as_ref() == Some(&self.facts.head);
            for (fingerprint, is_upheld) in decisions {
                // A drop still counts after a push. An upheld finding may have been fixed by that push.
                if is_upheld && !is_for_head {
                    decided.remove(&fingerprint);
                } else {
                    decided.insert(fingerprint, is_upheld);
                }
            }
        }
        Ok(decided)
    }

    fn status(&self, gate: CiStatus) -> CommitStatus {
        let state = match gate {
            CiStatus::Clear | CiStatus::Untested | CiStatus::Skipped | CiStatus::Bypassed => {
                StatusState::Success
            }
            CiStatus::Blocked => StatusState::Failure,
            CiStatus::Incomplete => StatusState::Error,
            CiStatus::Waiting => StatusState::Pending,
        };
        let description = match gate {
            CiStatus::Clear => "No regression and no reproduced error".into(),
            CiStatus::Untested => "Nothing failed, but some of the changed code is untested".into(),
            CiStatus::Skipped | CiStatus::Bypassed => self.override_text(gate),
            CiStatus::Blocked => "A regression or a blocking finding".into(),
            CiStatus::Incomplete => "The review could not finish".into(),
            CiStatus::Waiting => "Waiting for a result".into(),
        };
        CommitStatus {
            name: STATUS_NAME,
            state,
            description,
        }
    }

    /// Who overrode the gate, and why.
    fn override_text(&self, gate: CiStatus) -> String {
        match self.sticky.deciding_override(&self.facts.head) {
            Some(given) => format!("{gate} by {}: {}", given.by, given.why),
            None => gate.to_string(),
        }
    }

    /// Posts `body`, unless the viewer has a comment for which `is_copy` is true.
    fn comment_once(
        &self,
        kind: WriteKind,
        name: &str,
        body: &str,
        is_copy: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let pull = &self.facts.pull;
        let viewer = self.forge.viewer()?;
        let find = || {
            let mut comments = self.forge.pull_comments(pull)?.into_iter();
            Ok(comments.find(|comment| comment.is_by(viewer) && is_copy(&comment.body)))
        };
        let journal = WriteJournal {
            store: &self.store,
            scope: &pull.url,
        };
        journal.send_once(kind, name, find, || self.forge.comment_on_pull(pull, body))?;
        Ok(())
    }
}
