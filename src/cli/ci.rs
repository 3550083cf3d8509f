//! The commands that workflows run.

use std::io::Write;
use std::path::PathBuf;

use clap::Subcommand;
use serde_json::json;

use super::changes::read_file;
use super::{Context, Ending};
use crate::app::ci;
use crate::app::ci::{CiJob, RECORD_LIMIT, read_record, sarif};
use crate::domain::target::Target;
use crate::domain::unattended::{CiStatus, Decided};
use crate::error::{ErrorContext, Result};

#[derive(Subcommand)]
pub enum Ci {
    /// Review and verify a change, and write a result file. Exits 1 on a regression or a reproduced error
    Run {
        target: Target,
        #[arg(
            long,
            short,
            value_name = "FILE",
            default_value = "tribunal-result.json"
        )]
        output: PathBuf,
        /// Also write the findings as SARIF
        #[arg(long, value_name = "FILE")]
        sarif: Option<PathBuf>,
        /// Run none of the change's code, and take the runs from this result of another job
        #[arg(long, value_name = "FILE")]
        verified: Option<PathBuf>,
        /// A finding that a console sent, to be verified too
        #[arg(long, env = "TRIBUNAL_REQUEST", hide = true)]
        request: Option<String>,
    },
    /// Publish a result file as the sticky comment and a commit status
    Report {
        #[arg(default_value = "tribunal-result.json")]
        file: PathBuf,
        /// Instead, publish this pull request's last result again, with the reviews posted since
        #[arg(long, value_name = "TARGET", conflicts_with = "file")]
        again: Option<Target>,
    },
    /// Act on the /tribunal comment or the label that started this workflow run
    Command,
    /// Write the workflows into .github/workflows
    Init {
        /// The git URL to install Tribunal from [default: the repository's variable TRIBUNAL_SOURCE]
        #[arg(long, value_name = "URL")]
        source: Option<String>,
        /// Replace workflows that differ
        #[arg(long)]
        force: bool,
    },
}

pub(super) fn run(context: &Context, command: Ci) -> Result<Ending> {
    let (app, output) = (&context.app, context.output);
    let read =
        |file: &PathBuf| read_record(&read_file(file, RECORD_LIMIT)?).context(file.display());
    let write = |file: &PathBuf, value: serde_json::Value| {
        std::fs::write(file, format!("{value}\n")).context(file.display())
    };
    match command {
        Ci::Run {
            target,
            output: file,
            sarif: sarif_file,
            verified,
            request,
        } => {
            let job = CiJob {
                verifies: verified.is_none(),
                earlier: verified.as_ref().map(read).transpose()?,
                request,
            };
            let mut open = context.open(&target)?;
            let record = output.watch(false, |watch| ci::run_unattended(&mut open, job, watch))?;
            write(&file, json!(record))?;
            sarif_file
                .iter()
                .try_for_each(|file| write(file, sarif(&record)))?;
            let gate = record.gate(&Decided::new());
            let summary = format!("### Tribunal: {gate}\n{}", record.markdown(&Decided::new()));
            if let Some(path) = crate::config::variable("GITHUB_STEP_SUMMARY") {
                std::fs::File::options()
                    .create(true)
                    .append(true)
                    .open(&path)
                    .and_then(|mut file| file.write_all(summary.as_bytes()))
                    .context(path)?;
            }
            // A line of a job's log that starts with `::` is a command to the runner. Each of these starts otherwise.
            output.either(&json!({ "gate": gate, "result": file, "runs": record.runs.iter().map(super::json::run).collect::<Vec<_>>() }), || summary.replace("##[", "## ["))?;
            Ok(match gate {
                CiStatus::Blocked => Ending::GateFailed,
                CiStatus::Incomplete => Ending::Unfinished,
                _ => Ending::Done,
            })
        }
        Ci::Report { file, again } => {
            let gate = again.map_or_else(
                || ci::publish(&app, read(&file)?),
                |target| ci::republish(&app, &target),
            )?;
            let unchanged = || {
                "There is no result for the pull request's current head, so nothing changed.\n"
                    .into()
            };
            output.either(
                &json!({ "published": gate.is_some(), "gate": gate }),
                || gate.map_or_else(unchanged, |gate| format!("Published: {gate}.\n")),
            )
        }
        Ci::Command => ci::handle_event(&app)
            .and_then(|done| output.either(&json!({ "outcome": done }), || format!("{done}\n"))),
        Ci::Init { source, force } => {
            let files = ci::write_workflows(&app, source.as_deref(), force)?;
            let then = if source.is_some() {
                ""
            } else {
                ", and set the repository's variable TRIBUNAL_SOURCE to Tribunal's git URL"
            };
            output.either(&json!({ "files": files }), || {
                files
                    .iter()
                    .map(|file| format!("Wrote {}\n", file.display()))
                    .chain([format!("Commit them to the default branch{then}.\n")])
                    .collect()
            })
        }
    }
}
