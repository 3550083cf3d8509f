//! Reaching the forge of an open change.

use std::sync::Arc;
use std::thread::ScopedJoinHandle;

use super::open_change::OpenChange;
use crate::domain::change::Pull;
use crate::error::{Error, Result};
use crate::forge::{Forge, HostedCi};

/// Fails for a local change.
pub(super) fn forge_and_pull(open: &OpenChange) -> Result<(Arc<dyn Forge>, Pull)> {
    let Some(pull) = &open.change.pull else {
        return Err(Error::input("this is a local change, with no pull request"));
    };
    Ok((open.app.forge(&pull.host)?, pull.clone()))
}

/// Fails for a forge with no CI that Tribunal can use.
pub(super) fn require_ci(forge: &dyn Forge) -> Result<&dyn HostedCi> {
    forge
        .ci()
        .ok_or_else(|| Error::input(format!("Tribunal cannot use the CI of {}", forge.name())))
}

/// Waits for a request that was sent from another thread. A panic in that thread continues in this one.
pub(super) fn wait_for<T>(request: ScopedJoinHandle<'_, T>) -> T {
    request
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
