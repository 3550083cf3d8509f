//! The files that the maintainer has marked as viewed. A mark holds until the file's content changes.

use std::collections::HashMap;

use crate::app::open_change::OpenChange;
use crate::app::slots::VIEWED;
use crate::domain::diff::FileChange;
use crate::domain::path::RepoPath;
use crate::error::Result;

/// For each marked file, its [`FileChange::version`] when it was marked.
pub type ViewedFiles = HashMap<RepoPath, String>;

pub fn viewed(open: &OpenChange) -> Result<ViewedFiles> {
    let marks = open.store.all(&VIEWED, open.key())?;
    Ok(marks
        .into_iter()
        .map(|mark| (mark.name.into(), mark.value))
        .collect())
}

pub fn set_viewed(open: &OpenChange, file: &FileChange, is_viewed: bool) -> Result<()> {
    if is_viewed {
        open.store
            .put(&VIEWED, open.key(), &file.path, &file.version())
    } else {
        open.store.remove(&VIEWED, open.key(), &file.path)
    }
}
