//! The fixes to try with a finding's proof: its written suggestion, and the one that a model proposed.

use crate::app::open_change::OpenChange;
use crate::app::suggestions::apply_edits;
use crate::domain::finding::Finding;
use crate::domain::ids::{CommitId, FindingId};
use crate::domain::suggestion::SuggestedEdit;
use crate::error::Result;
use crate::store::Slot;
use crate::verify::FixToTry;

/// For each finding, the last fix that a model proposed, and the head that it was written for.
const PROPOSED_FIXES: Slot<(CommitId, SuggestedEdit)> = Slot::cache("proposed-fix");

pub fn keep_proposed_fix(open: &OpenChange, id: &FindingId, edit: SuggestedEdit) -> Result<()> {
    let proposed = (open.change.head.clone(), edit);
    open.store
        .put(&PROPOSED_FIXES, open.key(), id.as_str(), &proposed)
}

pub(super) fn fixes_to_try(open: &OpenChange, finding: &Finding) -> Result<Vec<FixToTry>> {
    let mut edits = Vec::from_iter(finding.written_edit());
    if let Some((head, edit)) = open
        .store
        .get(&PROPOSED_FIXES, open.key(), finding.id.as_str())?
        && head == open.change.head
        && !edits.contains(&edit)
    {
        edits.push(edit);
    }

    let mut fixes = Vec::new();
    for edit in edits {
        let (files, applied) = apply_edits(open, &[(edit.clone(), &finding.id)])?;
        if !applied.is_empty()
            && let Some(entry) = open.repo.entry(&open.change.head, &edit.path)?
        {
            let text = open.repo.text(entry)?;
            let replaced = text.lines(edit.lines).collect::<Vec<_>>().join("\n");
            fixes.push(FixToTry {
                edit,
                replaced,
                files,
            });
        }
    }
    Ok(fixes)
}
