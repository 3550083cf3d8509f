//! How a row's result, or its place in the verification, is written.

use super::screen::BacklogScreen;
use super::verification::RowActivity;
use crate::domain::backlog::{BacklogRow, RowStatus};
use crate::tui::theme::StyleRole;

pub struct ResultText {
    pub role: StyleRole,
    mark: char,
    word: String,
    /// A sentence on why. It may be empty.
    detail: String,
}

impl ResultText {
    pub fn of(row: &BacklogRow, screen: &BacklogScreen) -> Self {
        let result = screen.results.of(row);
        match screen.verification.activity(&row.key) {
            Some(RowActivity::Running(stage)) => {
                Self::new(StyleRole::Accent, '◐', "running", stage)
            }
            Some(RowActivity::Failed(error)) => {
                Self::new(StyleRole::Error, '!', "error", &error.to_string())
            }
            // A change that has a result keeps showing it while it waits.
            Some(RowActivity::Queued) if result.status == RowStatus::NotRun => {
                Self::new(StyleRole::Dim, '…', "queued", "")
            }
            Some(RowActivity::Queued) | None => {
                let (role, mark) = status_mark(result.status);
                Self::new(role, mark, &result.status.to_string(), &result.reason)
            }
        }
    }

    fn new(role: StyleRole, mark: char, word: &str, detail: &str) -> Self {
        Self {
            role,
            mark,
            word: word.into(),
            detail: detail.into(),
        }
    }

    /// For the table. A narrow table has only the mark, which the preview explains.
    pub fn label(&self, with_word: bool) -> String {
        if with_word {
            format!("{} {}", self.mark, self.word)
        } else {
            self.mark.into()
        }
    }

    /// For the preview.
    pub fn sentence(&self) -> String {
        if self.detail.is_empty() {
            self.label(true)
        } else {
            format!("{}: {}", self.label(true), self.detail)
        }
    }
}

fn status_mark(status: RowStatus) -> (StyleRole, char) {
    match status {
        RowStatus::Pass => (StyleRole::Good, '✓'),
        RowStatus::Regression => (StyleRole::Error, '✗'),
        RowStatus::Untested => (StyleRole::Warning, '○'),
        RowStatus::Inconclusive => (StyleRole::Warning, '?'),
        RowStatus::NotRun => (StyleRole::Dim, '·'),
    }
}
