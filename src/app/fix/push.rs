//! Pushing a fix once the maintainer agrees, and handing it back as a file if it is not pushed.

use std::path::PathBuf;

use super::handback::{Handback, make_handback};
use crate::app::locate::{local_copy, locate};
use crate::app::open_change::OpenChange;
use crate::domain::ids::CommitId;
use crate::error::{Error, Result};

/// Shows a fix to the maintainer. It returns an error that says why, if the fix may not be pushed.
pub type Consent<'a> = &'a dyn Fn(&Handback) -> Result<()>;

pub enum Delivery {
    Pushed,
    HandedBack { reason: Error, file: PathBuf },
}

/// A fix that passed the gate is never lost: whatever keeps it from being pushed, it is saved.
pub fn push_or_hand_back(
    open: &OpenChange,
    commit: &CommitId,
    consent: Consent<'_>,
) -> Result<Delivery> {
    let handback = make_handback(open, commit)?;
    let pushed = match open.change.uncommitted {
        Some(_) => Err(Error::input("uncommitted work has no branch to push to")),
        None => consent(&handback).and_then(|()| push_fix(open, commit)),
    };
    match pushed {
        Ok(()) => Ok(Delivery::Pushed),
        Err(reason) => Ok(Delivery::HandedBack {
            reason,
            file: handback.save(&open.app)?,
        }),
    }
}

/// Pushes a fix to the change's branch, unless that has moved. The error says why it was refused.
pub fn push_fix(open: &OpenChange, commit: &CommitId) -> Result<()> {
    let head = &open.change.head;

    let Some(pull) = &open.change.pull else {
        return open
            .repo
            .push("origin", open.change.head_branch(), head, commit, None);
    };
    let forge = open.app.forge(&pull.host)?;
    let facts = forge.pull(&pull.repo, pull.number)?;
    let url = facts
        .head_clone_url
        .clone()
        .ok_or_else(|| Error::unfinished("the fork that it came from is gone"))?;
    let remote = if url == facts.clone_url {
        local_copy(&open.app, locate(&open.app, &open.change.target())?, &facts)?.source
    } else {
        url.clone()
    };
    open.repo.push(
        &remote,
        &facts.head_name,
        head,
        commit,
        forge.credential(&url).as_ref(),
    )
}
