//! Reviews and runs that did not finish at the current head.

use super::open_change::OpenChange;
use super::slots::UNFINISHED;
use crate::error::Result;

/// Records why the review or run called `name` did not finish at this head, or with `None`, that it did finish.
pub(super) fn set_unfinished(open: &OpenChange, name: &str, reason: Option<&str>) -> Result<()> {
    let Some(reason) = reason else {
        return open.store.remove(&UNFINISHED, open.key(), name);
    };
    let value = (open.change.head.clone(), reason.to_owned());
    open.store.set(&UNFINISHED, open.key(), name, &value)
}

/// A sentence for each review or run that did not finish at this head.
pub fn unfinished_work(open: &OpenChange) -> Result<Vec<String>> {
    let mut sentences = Vec::new();
    for stored in open.store.all(&UNFINISHED, open.key())? {
        let (head, reason) = stored.value;
        if head == open.change.head {
            sentences.push(format!("{} did not finish: {reason}", stored.name));
        }
    }
    Ok(sentences)
}
