//! The results of many changes. Each result holds only for the head that was run.

use std::collections::HashMap;

use super::result::{RowResult, RowStatus};
use super::row::BacklogRow;
use crate::domain::ids::{ChangeKey, CommitId};

static NOT_RUN: RowResult = RowResult {
    status: RowStatus::NotRun,
    reason: String::new(),
};

#[derive(Clone, Debug, Default)]
pub struct RowResults(HashMap<ChangeKey, (CommitId, RowResult)>);

impl RowResults {
    pub fn insert(&mut self, key: ChangeKey, head: CommitId, result: RowResult) {
        self.0.insert(key, (head, result));
    }

    pub fn of(&self, row: &BacklogRow) -> &RowResult {
        match self.0.get(&row.key) {
            Some((head, result)) if *head == row.head => result,
            _ => &NOT_RUN,
        }
    }
}
