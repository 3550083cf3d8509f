//! The commit that last touched a line.

use super::CommitRange;
use crate::app::open_change::OpenChange;
use crate::domain::change::Commit;
use crate::domain::diff::FileChange;
use crate::domain::lines::Side;
use crate::error::Result;

/// The commit, and whether it is one of the change's own.
pub fn last_commit_of(
    open: &OpenChange,
    range: &CommitRange,
    file: &FileChange,
    side: Side,
    line: u32,
) -> Result<(Commit, bool)> {
    let commit = match side {
        Side::Old => open.repo.blame(&range.base, file.old_path(), line),
        Side::New => open.repo.blame(&range.head, &file.path, line),
    }?;
    let is_in_change = !open.repo.try_is_ancestor(&commit.id, &open.change.base)?;
    Ok((commit, is_in_change))
}
