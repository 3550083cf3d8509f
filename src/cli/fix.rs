//! The `fix` command.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde_json::json;

use super::context::Context;
use super::input::read_file;
use super::output::Ending;
use crate::app::fix::{self, Delivery, FixPermissions, FixResult, Handback};
use crate::app::land;
use crate::domain::target::Target;
use crate::error::{Error, ErrorContext, Result};
use crate::ingest::FILE_LIMIT;

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Fix {
    #[arg(required = true)]
    target: Option<Target>,
    #[command(subcommand)]
    command: Option<Apply>,
    #[command(flatten)]
    permissions: Permissions,
    /// Push nothing, and hand the commit back
    #[arg(long)]
    no_push: bool,
}

#[derive(Subcommand)]
enum Apply {
    /// Make a handed-back commit on its branch in this clone, unless a parent has moved
    Apply { file: PathBuf },
}

#[derive(Args, Clone, Copy)]
pub struct Permissions {
    /// Do not ask before a push or a merge
    #[arg(long, short)]
    pub yes: bool,
    /// Let a fix edit workflows, Tribunal's settings and agent instructions
    #[arg(long)]
    allow_protected: bool,
    /// Agree to fetch the dependencies that a change adds
    #[arg(long)]
    fetch: bool,
}

impl From<Permissions> for FixPermissions {
    fn from(permissions: Permissions) -> Self {
        Self {
            edit_protected: permissions.allow_protected,
            fetch: permissions.fetch,
        }
    }
}

pub fn read_handback(file: &Path) -> Result<Handback> {
    Handback::read(&read_file(file, FILE_LIMIT)?).context(file.display())
}

pub fn fix(context: &Context, arguments: Fix) -> Result<Ending> {
    if let Some(Apply::Apply { file }) = &arguments.command {
        return apply(context, file);
    }
    let output = context.output;
    let target = arguments
        .target
        .ok_or_else(|| Error::input("name the change to fix"))?;
    let mut open = context.open(&target)?;
    let (fixed, left) = output.watch(false, |watch| {
        fix::fix(&mut open, arguments.permissions.into(), watch)
    })?;
    let handback = fix::make_handback(&open, &fixed.commit)?;
    let rounds: String = fixed
        .rounds
        .iter()
        .zip(1..)
        .map(|(outcome, round)| format!("round {round}: {outcome}\n"))
        .collect();
    output.note(&format!("{}\n{rounds}{}", handback.patch, fixed.evidence));

    let consent = |handback: &Handback| {
        if arguments.no_push {
            return Err(Error::unfinished("you asked for no push"));
        }
        output.require_consent(
            arguments.permissions.yes,
            &format!("Push this to {}?", handback.branch),
        )
    };
    let delivery = if fixed.passed {
        Some(land::deliver_fix(&open, &fixed.commit, &consent)?)
    } else {
        None
    };
    let file = match &delivery {
        Some(Delivery::HandedBack { file, .. }) => Some(file),
        _ => None,
    };
    let value = json!({
        "fix": fixed,
        "pushed": matches!(delivery, Some(Delivery::Pushed)),
        "left": left,
        "patch": handback.patch,
        "handback_file": file,
        "handback": file.map(|_| &handback),
    });
    output.json_or_text(&value, || {
        let mut text = describe_delivery(&fixed, &handback.branch, delivery.as_ref());
        for id in &left {
            text += &format!("{id} is left: no agent is set, and it has no suggestion, or one that is stale or overlaps another.\n");
        }
        text
    })?;
    Ok(if fixed.passed {
        Ending::Done
    } else if fixed.is_unjudged {
        Ending::Unfinished
    } else {
        Ending::GateFailed
    })
}

/// A fix that did not pass the gate has no `delivery`.
fn describe_delivery(fixed: &FixResult, branch: &str, delivery: Option<&Delivery>) -> String {
    match delivery {
        Some(Delivery::Pushed) => format!(
            "Pushed {} to {branch}; a local copy of that branch needs a pull.\n\
             A finding stays confirmed until its suggestion is in, its proof passes, or you say that it is addressed.\n",
            fixed.commit.short()
        ),
        Some(Delivery::HandedBack { reason, file }) => format!(
            "The fix passes, and was not pushed: {reason}\n\
             In the clone, `tribunal fix apply {}` applies it.\n",
            file.display()
        ),
        None => format!(
            "The fix stopped: {}\n\
             Nothing was pushed. What there is of it is kept as commit {}.\n",
            fixed.reason, fixed.commit
        ),
    }
}

fn apply(context: &Context, file: &Path) -> Result<Ending> {
    let handback = read_handback(file)?;
    let commit = fix::apply(&context.app, &handback)?;
    let value = json!({ "commit": commit, "branch": handback.branch });
    context.output.json_or_text(&value, || {
        if handback.work_scope().is_some() {
            return "The fix is in your files. Nothing was staged or committed.\n".into();
        }
        format!(
            "{} is now at {}. Nothing was pushed.\n",
            handback.branch,
            commit.short()
        )
    })
}
