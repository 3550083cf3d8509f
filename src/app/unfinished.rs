//! Reviews and runs that did not finish at the current head.

use super::OpenChange;
use super::slots::UNFINISHED;
use crate::error::Result;

/// Records that a reviewer's or a run's work at this head did not finish, or with `None`, that it did.
pub(super) fn set_unfinished(open: &OpenChange, who: &str, why: Option<&str>) -> Result<()> {
    match why {
        Some(why) => open.store.set(
            &UNFINISHED,
            open.key(),
            who,
            &(open.change.head.clone(), why.into()),
        ),
        None => open.store.remove(&UNFINISHED, open.key(), who),
    }
}

/// A sentence for each review or run that did not finish at this head.
pub fn unfinished_work(open: &OpenChange) -> Result<Vec<String>> {
    let current = open
        .store
        .all(&UNFINISHED, open.key())?
        .into_iter()
        .filter(|stored| stored.value.0 == open.change.head);
    Ok(current
        .map(|stored| format!("{} did not finish: {}", stored.name, stored.value.1))
        .collect())
}
