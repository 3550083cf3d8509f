//! What every command is given, and how a command opens a change.

use crate::domain::target::WorkScope;
use crate::error::Error;
use std::sync::Arc;

use super::output::Output;
use crate::app::seen;
use crate::app::{App, OpenChange, conversation, open};
use crate::domain::target::Target;
use crate::error::Result;
use crate::progress::while_waiting;

pub struct Context {
    pub app: Arc<App>,
    pub output: Output,
    /// Set by `--staged` or `--branch`.
    pub scope: Option<WorkScope>,
}

impl Context {
    pub fn with_scope(&self, target: &Target) -> Result<Target> {
        match (self.scope, target) {
            (None, _) => Ok(target.clone()),
            (Some(scope), Target::Uncommitted(_)) => Ok(Target::Uncommitted(scope)),
            (Some(_), _) => Err(Error::input(format!(
                "--staged and --branch are for uncommitted work, not for {target}"
            ))
            .hint("Give `.` as the target.")),
        }
    }

    pub fn open(&self, target: &Target) -> Result<OpenChange> {
        let target = &self.with_scope(target)?;
        let needs_network = matches!(target, Target::Pull { .. });
        let message = format!("reading {target}");
        let resolved = while_waiting(needs_network, &message, || open::resolve(&self.app, target))?;
        if let Some(warning) = resolved.staleness() {
            self.output.note(&warning);
        }
        seen::open_change(&self.app, &resolved)
    }

    /// Opens a change and imports what its bots have found. Also returns a warning for whatever could not be read.
    pub fn open_with_bots(&self, target: &Target) -> Result<(OpenChange, Vec<String>)> {
        let mut open = self.open(target)?;
        let warnings = import_from_bots(&mut open);
        Ok((open, warnings))
    }
}

fn import_from_bots(open: &mut OpenChange) -> Vec<String> {
    if open.change.pull.is_none() {
        return Vec::new();
    }
    if open.is_offline {
        return vec!["its bots' comments could not be read again".into()];
    }
    match while_waiting(true, "reading its conversation", || {
        conversation::refresh(open)
    }) {
        Ok(conversation) => conversation.gaps,
        Err(error) => vec![format!("its bots' comments could not be read: {error}")],
    }
}
