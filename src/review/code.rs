//! All the code that one review reads: the change, and the rest of the head.

use std::cell::OnceCell;
use std::rc::Rc;

use super::context::ContextFinder;
use super::corpus::Corpus;
use super::subject::Subject;
use crate::config::Rules;
use crate::domain::change::Change;
use crate::domain::ids::CommitId;
use crate::error::Result;
use crate::git::Repo;
use crate::store::Store;

pub struct CodeUnderReview {
    pub subject: Subject,
    pub(super) repo: Repo,
    pub(super) head: CommitId,
    store: Rc<Store>,
    corpus: OnceCell<Corpus>,
}

impl CodeUnderReview {
    pub fn read(repo: Repo, store: Rc<Store>, change: &Change, rules: &Rules) -> Result<Self> {
        Ok(Self {
            subject: Subject::read(&repo, change, rules)?,
            repo,
            head: change.head.clone(),
            store,
            corpus: OnceCell::new(),
        })
    }

    /// The head's source files. Reading them is slow, so it happens on the first call only.
    pub fn corpus(&self) -> Result<&Corpus> {
        if let Some(corpus) = self.corpus.get() {
            return Ok(corpus);
        }
        let corpus = Corpus::read(&self.repo, self.store.clone(), &self.head, &self.subject)?;
        Ok(self.corpus.get_or_init(|| corpus))
    }

    pub fn context_finder(&self) -> Result<ContextFinder<'_>> {
        Ok(ContextFinder {
            corpus: self.corpus()?,
            subject: &self.subject,
        })
    }
}
