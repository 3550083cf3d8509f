//! The `ci` commands, which workflows run.

use crate::app::ci::Published;
use std::path::{Path, PathBuf};

use clap::Subcommand;
use serde_json::{Value, json};

use super::context::Context;
use super::input::read_file;
use super::json::run as run_json;
use super::output::Ending;
use crate::app::ci::{self, CiJob, RESULT_LIMIT};
use crate::domain::target::Target;
use crate::domain::unattended::{CiResult, CiStatus, Decided};
use crate::error::{ErrorContext, Result};
use crate::forge::ci_job;
use crate::render::sticky::job_summary;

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
        /// Agree to fetch the dependencies that the change adds. For a job with no secrets
        #[arg(long, conflicts_with = "verified")]
        fetch: bool,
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
    match command {
        Ci::Run {
            target,
            output,
            sarif,
            verified,
            fetch,
            request,
        } => {
            let job = CiJob {
                verifies: verified.is_none(),
                fetch,
                earlier: verified.as_deref().map(read_result).transpose()?,
                request,
            };
            let mut open = context.open(&target)?;
            let result = context
                .output
                .watch(false, |watch| ci::run_unattended(&mut open, job, watch))?;
            write_json(&output, &json!(result))?;
            if let Some(file) = sarif {
                write_json(&file, &ci::sarif(&result))?;
            }
            print_result(context, &result, &output)
        }
        Ci::Report { file, again } => report(context, &file, again.as_ref()),
        Ci::Command => {
            let outcome = ci::handle_event(&context.app)?;
            context
                .output
                .json_or_text(&json!({ "outcome": outcome }), || format!("{outcome}\n"))
        }
        Ci::Init { source, force } => init(context, source.as_deref(), force),
    }
}

fn read_result(file: &Path) -> Result<CiResult> {
    ci::read_result(&read_file(file, RESULT_LIMIT)?).context(file.display())
}

fn write_json(file: &Path, value: &Value) -> Result<()> {
    std::fs::write(file, format!("{value}\n")).context(file.display())
}

/// Prints the result that was written to `file`, and adds it to the job's summary.
fn print_result(context: &Context, result: &CiResult, file: &Path) -> Result<Ending> {
    let gate = result.gate(&Decided::new());
    let summary = job_summary(result);
    ci_job::append_to_summary(&summary)?;
    let runs: Vec<_> = result.runs.iter().map(run_json).collect();
    let json = json!({ "gate": gate, "result": file, "runs": runs });
    // No line of the summary starts with a stranger's text, which `escape_for_log` relies on.
    context
        .output
        .json_or_text(&json, || ci_job::escape_for_log(&summary))?;
    Ok(match gate {
        CiStatus::Blocked => Ending::GateFailed,
        CiStatus::Incomplete => Ending::Unfinished,
        _ => Ending::Done,
    })
}

fn report(context: &Context, file: &Path, again: Option<&Target>) -> Result<Ending> {
    let published = match again {
        Some(target) => ci::republish(&context.app, target)?,
        None => ci::publish(&context.app, read_result(file)?)?,
    };
    let json = json!({
        "published": published.is_some(),
        "gate": published.as_ref().map(|published| published.gate),
        "rerun": published.as_ref().is_some_and(|published| published.distrust.is_some()),
    });
    context.output.json_or_text(&json, || match &published {
        Some(Published { distrust: Some(reason), .. }) => {
            format!("The result does not count, since {reason}. The default branch's workflow was started in its place.\n")
        }
        Some(Published { gate, .. }) => format!("Published: {gate}.\n"),
        None => "There is no result for the pull request's current head, so nothing changed.\n".into(),
    })
}

fn init(context: &Context, source: Option<&str>, force: bool) -> Result<Ending> {
    let written = ci::write_workflows(&context.app, source, force)?;
    let files = written.paths;
    let mut text = String::new();
    for file in &files {
        text += &format!("Wrote {}\n", file.display());
    }
    text += &match &written.release {
        Some(url) => format!("They install {url}, and check it against its checksum.\n"),
        None => "No release was found, so they build Tribunal once and keep it.\n".into(),
    };
    text += "Commit them to the default branch";
    if source.is_none() {
        text += ", and set the repository's variable TRIBUNAL_SOURCE to Tribunal's git URL";
    }
    text += ".\n";
    context.output.json_or_text(
        &json!({ "files": files, "release": written.release }),
        || text,
    )
}
