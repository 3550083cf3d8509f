//! Fetching a pull request's commits, and describing the change that they make.

use super::locate::{LocalCopy, local_branch_ref, local_pull_ref};
use crate::config::redact;
use crate::domain::change::{Change, pull_key};
use crate::domain::ids::CommitId;
use crate::error::{Error, Result};
use crate::forge::{Forge, PullFacts};
use crate::store::Store;

/// When to fetch a pull request's base branch.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum BaseFetch {
    /// Only if a commit that the forge names is missing here.
    IfMissing,
    /// Always, since the branch may have moved beyond the commit that the forge names.
    Always,
}

/// Brings one pull request's commits into a local repository.
pub(super) struct PullFetcher<'a> {
    pub forge: &'a dyn Forge,
    pub store: &'a Store,
    pub copy: LocalCopy,
    pub facts: PullFacts,
}

impl PullFetcher<'_> {
    /// Each of `refs` is a name on the forge and a name here.
    fn fetch(&self, refs: &[(&str, &str)]) -> Result<()> {
        let LocalCopy { repo, source } = &self.copy;
        let _lock = self.store.lock(&repo.common_dir().to_string_lossy())?;
        let credential = self.forge.credential(&self.facts.clone_url);
        repo.fetch(source, refs, credential.as_ref())
    }

    fn base_ref(&self) -> String {
        local_branch_ref(&self.facts.pull.repo, &self.facts.base_name)
    }

    pub fn fetch_commits(&mut self, base_fetch: BaseFetch) -> Result<()> {
        let repo = &self.copy.repo;
        let has_both = repo.has_commit(&self.facts.head) && repo.has_commit(&self.facts.base);
        if has_both && base_fetch == BaseFetch::IfMissing {
            return Ok(());
        }
        self.fetch_head_and_base()?;
        if !repo.has_commit(&self.facts.head) {
            // Someone pushed between the read and the fetch.
            self.facts = self
                .forge
                .pull(&self.facts.pull.repo, self.facts.pull.number)?;
        }
        if !repo.has_commit(&self.facts.head) {
            return Err(Error::unfinished(format!(
                "the pull request's head {} is not in the repository yet",
                self.facts.head.short()
            ))
            .hint("Try again shortly."));
        }
        Ok(())
    }

    fn fetch_head_and_base(&self) -> Result<()> {
        let pull = &self.facts.pull;
        let forge_head = self.forge.head_ref(pull.number);
        let local_head = local_pull_ref(&pull.repo, pull.number);
        let head = (forge_head.as_str(), local_head.as_str());
        let forge_base = format!("refs/heads/{}", self.facts.base_name);
        let local_base = self.base_ref();
        let Err(first_error) = self.fetch(&[head, (&forge_base, &local_base)]) else {
            return Ok(());
        };
        // The base branch of an old pull request may be gone, while its commit is not.
        self.fetch(&[head, (self.facts.base.as_str(), &local_base)])
            .map_err(|_| first_error)
    }

    /// The newer of the fetched base branch and the commit that the forge recorded for it.
    fn base_tip(&self, base_fetch: BaseFetch) -> Result<CommitId> {
        let repo = &self.copy.repo;
        let recorded = &self.facts.base;
        let has_recorded = repo.has_commit(recorded);
        match repo.fetched(&self.base_ref()) {
            Some(tip) if base_fetch == BaseFetch::Always || !has_recorded => Ok(tip),
            Some(tip) if repo.is_ancestor(recorded, &tip) => Ok(tip),
            _ if has_recorded => Ok(recorded.clone()),
            _ => Err(Error::unfinished("the base branch could not be fetched")),
        }
    }

    fn fetch_default_tip(&self) -> Result<CommitId> {
        let branch = &self.facts.default_branch;
        let local_ref = local_branch_ref(&self.facts.pull.repo, branch);
        self.fetch(&[(&format!("refs/heads/{branch}"), &local_ref)])?;
        let tip = self.copy.repo.fetched(&local_ref);
        tip.ok_or_else(|| Error::unfinished("the default branch could not be fetched"))
    }

    /// A base that is not known to be protected counts as unprotected.
    fn is_base_protected(&self) -> bool {
        let answer = self
            .forge
            .is_protected(&self.facts.pull.repo, &self.facts.base_name);
        answer.unwrap_or_else(|error| {
            tracing::debug!(%error, "the forge did not say whether the base is protected");
            false
        })
    }

    pub fn change(&self, base_fetch: BaseFetch) -> Result<Change> {
        let repo = &self.copy.repo;
        let facts = &self.facts;
        let base_tip = self.base_tip(base_fetch)?;
        // A base branch that has merged the change would leave no diff, so then the recorded base counts.
        let is_merged = repo.is_ancestor(&facts.head, &base_tip);
        let compared_with = if is_merged && repo.has_commit(&facts.base) {
            &facts.base
        } else {
            &base_tip
        };
        let is_on_default_branch = facts.base_name == facts.default_branch;
        let default_branch_tip = if is_on_default_branch {
            base_tip.clone()
        } else {
            self.fetch_default_tip()?
        };
        Ok(Change {
            key: pull_key(&facts.pull.host, &facts.pull.repo, facts.pull.number),
            title: facts.title.clone(),
            description: redact(&facts.description).into(),
            author: facts.author.clone(),
            base_name: facts.base_name.clone(),
            head_name: facts.head_name.clone(),
            base: repo.merge_base(compared_with, &facts.head)?,
            base_tip,
            base_is_protected: !is_on_default_branch && self.is_base_protected(),
            default_branch_tip: Some(default_branch_tip),
            head: facts.head.clone(),
            pull: Some(facts.pull.clone()),
            uncommitted: None,
        })
    }
}
