//! Reading just enough of a change to draw its first frame.

use crate::app::ResolvedChange;
use crate::app::viewing::{CommitRange, FileReader, ListedFile};
use crate::domain::diff::WhiteSpace;
use crate::domain::diff::{FileChange, FileDiff};
use crate::error::Result;

/// The rows that any file takes: its header, and one more.
const ROWS_PER_FILE: usize = 2;

pub struct FirstScreen {
    pub resolved: ResolvedChange,
    pub(super) files: Vec<ListedFile>,
    /// The diffs of the first files, enough to fill the screen.
    pub(super) diffs: Vec<(FileChange, FileDiff)>,
}

impl FirstScreen {
    pub fn read(resolved: ResolvedChange, screen_rows: u16) -> Result<Self> {
        let reader = FileReader::new(&resolved)?;
        let files = reader.list_quickly(&CommitRange::of(&resolved.change))?;
        let mut diffs = Vec::new();
        let mut rows = 0;
        for ListedFile { file, fold_reason } in &files {
            if rows >= usize::from(screen_rows) {
                break;
            }
            rows += ROWS_PER_FILE;
            if fold_reason.is_some() {
                continue;
            }
            match reader.diff(file, WhiteSpace::Compared) {
                Ok(diff) => {
                    rows += estimated_rows(&diff);
                    diffs.push((file.clone(), diff));
                }
                // The diff pane will read the file again, and show the error in the file's place.
                Err(error) => {
                    tracing::debug!(path = %file.path, %error, "left out of the first frame")
                }
            }
        }
        Ok(Self {
            resolved,
            files,
            diffs,
        })
    }
}

/// A low estimate: the changed lines, and a little context.
fn estimated_rows(diff: &FileDiff) -> usize {
    let edit_rows: usize = diff
        .edits
        .iter()
        .map(|edit| edit.old.len() + edit.new.len() + 2)
        .sum();
    edit_rows + 3
}
