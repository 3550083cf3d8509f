//! The `land` commands. Each ends by printing the queue.

use std::path::PathBuf;

use clap::Subcommand;
use serde_json::{Value, json};

use super::context::Context;
use super::fix::{Permissions, read_handback};
use super::output::Ending;
use crate::app::fix::Handback;
use crate::app::land::{self, Queue, QueueEntry};
use crate::app::seen;
use crate::app::verify::Watch;
use crate::domain::target::Target;
use crate::error::{ErrorContext, Result};

#[derive(Subcommand)]
pub enum Land {
    /// Pick changes, each at the head that you reviewed
    Add {
        #[arg(required = true)]
        targets: Vec<Target>,
        /// Accept this commit as the head that you have reviewed
        #[arg(long, value_name = "COMMIT")]
        head: Option<String>,
        /// Let them land although no run builds or loads some of their code
        #[arg(long)]
        accept_untested: bool,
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

pub fn land(context: &Context, command: Land) -> Result<Ending> {
    let app = &context.app;
    match command {
        Land::Add {
            targets,
            head,
            accept_untested,
        } => {
            for target in &targets {
                let mut open = context.open(target)?;
                if let Some(head) = &head {
                    seen::accept_head(&open, head)?;
                }
                land::add_to_queue(&mut open, accept_untested).context(target)?;
            }
        }
        Land::Remove { target } => land::remove_from_queue(&context.open(&target)?)?,
        Land::Release { test } => land::release(app, &test)?,
        Land::Apply { file } => land::apply_to_pick(app, &read_handback(&file)?)?,
        Land::Run(permissions) => run(context, permissions)?,
        Land::Status => {}
    }
    let queue = land::queue(app)?;
    let picks: Vec<Value> = queue.entries.iter().map(entry_json).collect();
    let value = json!({ "picks": picks, "quarantined": queue.quarantined });
    context.output.json_or_text(&value, || queue_text(&queue))
}

fn run(context: &Context, permissions: Permissions) -> Result<()> {
    let output = context.output;
    let mut waiting = land::queue(&context.app)?.entries;
    waiting.retain(QueueEntry::is_active);
    if waiting.is_empty() {
        return Ok(());
    }
    let names: String = waiting.iter().map(|entry| format!("{entry}\n")).collect();
    output.require_consent(
        permissions.yes,
        &format!("{names}Test these, and merge those that pass?"),
    )?;
    let consent = |handback: &Handback| {
        output.note(&handback.patch);
        output.require_consent(
            permissions.yes,
            &format!("Push this fix to {}?", handback.branch),
        )
    };
    let run_queue = |watch: Watch<'_>| {
        land::run_queue(&context.app, &waiting, permissions.into(), &consent, watch)
    };
    // A spinner would draw over a question.
    if permissions.yes {
        output.watch(false, run_queue)
    } else {
        output.narrate(run_queue)
    }
}

fn entry_json(entry: &QueueEntry) -> Value {
    json!({
        "target": entry.target.to_string(),
        "state": entry.state,
        "reason": entry.reason,
        "head": entry.head,
        "evidence": entry.evidence,
        "attempts": entry.attempts,
    })
}

fn queue_text(queue: &Queue) -> String {
    let mut text = String::new();
    for entry in &queue.entries {
        text += &format!("{:12}{entry}  {}\n", entry.state, entry.reason);
    }
    for quarantined in &queue.quarantined {
        text += &match quarantined.issue {
            Some(number) => format!("quarantined {} (#{number})\n", quarantined.test),
            None => format!("quarantined {}\n", quarantined.test),
        };
    }
    if text.is_empty() {
        return "The queue is empty. `tribunal land add TARGET` picks a change.\n".into();
    }
    text
}
