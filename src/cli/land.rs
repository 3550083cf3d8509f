//! Fixing and landing.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde_json::json;

use super::changes::read_file;
use super::{Context, Ending};
use crate::app::fix;
use crate::app::fix::{FixPermissions, Handback};
use crate::app::land;
use crate::app::land::{Queue, QueueEntry};
use crate::app::seen;
use crate::domain::target::Target;
use crate::error::{Error, ErrorContext, Result};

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
    yes: bool,
    /// Let a fix edit workflows, Tribunal's settings and agent instructions
    #[arg(long)]
    allow_protected: bool,
    /// Agree to fetch the dependencies that a change adds
    #[arg(long)]
    fetch: bool,
}

#[derive(Subcommand)]
pub enum Land {
    /// Pick changes, each at the head that you reviewed
    Add {
        #[arg(required = true)]
        targets: Vec<Target>,
        /// Accept this commit as the head that you have reviewed
        #[arg(long, value_name = "COMMIT")]
        head: Option<String>,
    },
    /// Take a pick out of the queue
    Remove { target: Target },
    /// Print the queue
    Status,
    /// Test the picks merged together onto the base, and land them
    Run(Permissions),
    /// Apply and push a handed-back commit, and queue its pick again
    Apply { file: PathBuf },
    /// Let a quarantined test block the queue again
    Release { test: String },
}

impl From<Permissions> for FixPermissions {
    fn from(permissions: Permissions) -> Self {
        Self {
            edit_protected: permissions.allow_protected,
            fetch: permissions.fetch,
        }
    }
}

fn read_handback(file: &Path) -> Result<Handback> {
    Handback::read(&read_file(file, crate::ingest::FILE_LIMIT)?).context(file.display())
}

pub(super) fn fix(context: &Context, arguments: Fix) -> Result<Ending> {
    let output = context.output;
    if let Some(Apply::Apply { file }) = &arguments.command {
        let handback = read_handback(file)?;
        let commit = fix::apply(&context.app, &handback)?;
        return output.either(
            &json!({ "commit": commit, "branch": handback.branch }),
            || {
                format!(
                    "{} is now at {}. Nothing was pushed.\n",
                    handback.branch,
                    commit.short()
                )
            },
        );
    }
    let mut open = context.open(
        &arguments
            .target
            .ok_or_else(|| Error::input("name the change to fix"))?,
    )?;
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
    let pushed = match () {
        () if !fixed.passed => Err(Error::unfinished(fixed.reason.clone())),
        () if arguments.no_push => Err(Error::unfinished("you asked for no push")),
        () => output
            .insist(
                arguments.permissions.yes,
                &format!("Push this to {}?", handback.branch),
            )
            .and_then(|()| land::push_fix_and_requeue(&open, &fixed.commit)),
    };
    let file = (pushed.is_err() && fixed.passed)
        .then(|| fix::keep_handback(&open, &handback))
        .transpose()?;
    let value = json!({ "fix": fixed, "pushed": pushed.is_ok(), "left": left, "patch": handback.patch, "handback_file": file, "handback": file.as_ref().map(|_| &handback) });
    output.either(&value, || {
        let outcome = match (&pushed, &file) {
            (Ok(()), _) => format!("Pushed {} to {}; a local copy of that branch needs a pull.\nIts findings stay confirmed until you have looked at the new head and dropped them.", fixed.commit.short(), handback.branch),
            (Err(error), Some(file)) => format!(
                "The fix passes, and was not pushed: {error}\nOn its branch, `tribunal fix apply {}` makes the commit.",
                file.display()
            ),
            (Err(error), None) => format!(
                "The fix stopped: {error}\nNothing was pushed. What there is of it is kept as commit {}.",
                fixed.commit
            ),
        };
        left.iter().fold(outcome + "\n", |text, id| {
            format!("{text}{id} is left: no agent is set, and it has no suggestion, or one that is stale or overlaps another.\n")
        })
    })?;
    Ok(if fixed.passed {
        Ending::Done
    } else if fixed.is_unjudged {
        Ending::Unfinished
    } else {
        Ending::GateFailed
    })
}

pub(super) fn land(context: &Context, command: Land) -> Result<Ending> {
    let (app, output) = (&context.app, context.output);
    match command {
        Land::Add { targets, head } => targets.iter().try_for_each(|target| {
            let mut open = context.open(target)?;
            head.iter()
                .try_for_each(|head| seen::accept_head(&open, head))?;
            land::add_to_queue(&mut open).map(drop).context(target)
        })?,
        Land::Remove { target } => land::remove_from_queue(&context.open(&target)?)?,
        Land::Release { test } => land::release(&app, &test)?,
        Land::Apply { file } => drop(land::apply_to_pick(&app, &read_handback(&file)?)?),
        Land::Status => {}
        Land::Run(permissions) => {
            let waiting: Vec<QueueEntry> = land::queue(&app)?
                .picks
                .into_iter()
                .filter(QueueEntry::is_active)
                .collect();
            if !waiting.is_empty() {
                let names: String = waiting.iter().map(|pick| format!("{pick}\n")).collect();
                output.insist(
                    permissions.yes,
                    &format!("{names}Test these, and merge those that pass?"),
                )?;
                let consent = |handback: &Handback| {
                    output.note(&handback.patch);
                    output
                        .insist(
                            permissions.yes,
                            &format!("Push this fix to {}?", handback.branch),
                        )
                        .is_ok()
                };
                let land = |watch: crate::app::verify::Watch<'_>| {
                    land::run_queue(app, &waiting, permissions.into(), &consent, watch)
                };
                // A spinner would draw over a question.
                if permissions.yes {
                    output.watch(false, land)?
                } else {
                    output.narrate(land)?
                };
            }
        }
    }
    status(context, &land::queue(&app)?)
}

fn status(context: &Context, queue: &Queue) -> Result<Ending> {
    let picks = queue.picks.iter().map(|pick| json!({ "target": pick.target.to_string(), "state": pick.state, "reason": pick.reason, "head": pick.head, "evidence": pick.evidence, "attempts": pick.attempts }));
    context.output.either(
        &json!({ "picks": picks.collect::<Vec<_>>(), "quarantined": queue.quarantined }),
        || {
            let picks = queue
                .picks
                .iter()
                .map(|pick| format!("{:12}{pick}  {}\n", pick.state, pick.reason));
            let tests = queue.quarantined.iter().map(|test| {
                format!(
                    "quarantined {}{}\n",
                    test.test,
                    test.issue
                        .map(|number| format!(" (#{number})"))
                        .unwrap_or_default()
                )
            });
            Some(picks.chain(tests).collect::<String>())
                .filter(|text| !text.is_empty())
                .unwrap_or_else(|| {
                    "The queue is empty. `tribunal land add TARGET` picks a change.\n".into()
                })
        },
    )
}
