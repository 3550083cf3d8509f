//! Reaching the forge of an open change.

use crate::forge::ThreadResolver;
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
    forge.ci().ok_or_else(|| {
        Error::input(format!("Tribunal has no workflows for {}", forge.name()))
            .hint("Call `tribunal ci run` and `tribunal ci report` from a job of your own.")
    })
}

/// Waits for a request that was sent from another thread. A panic in that thread continues in this one.
pub(super) fn wait_for<T>(request: ScopedJoinHandle<'_, T>) -> T {
    request
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Fails for a forge whose API cannot resolve a thread.
pub(super) fn require_resolver(forge: &dyn Forge) -> Result<&dyn ThreadResolver> {
    let problem = || {
        format!(
            "Tribunal cannot resolve threads on {}; do that in the browser",
            forge.name()
        )
    };
    forge
        .thread_resolver()
        .ok_or_else(|| Error::input(problem()))
}
