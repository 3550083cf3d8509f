//! The command line. Each command calls one use case, and prints its result as text or JSON.

mod arguments;
mod changes;
mod ci;
mod json;
mod land;
mod output;
mod post;
mod reports;
mod verify;

use std::process::ExitCode;
use std::sync::Arc;

use clap::{CommandFactory, Parser};

pub use self::arguments::Cli;
use self::arguments::Command;
use self::output::Output;
use crate::app::backlog::BacklogQuery;
use crate::app::conversation;
use crate::app::demo;
use crate::app::open;
use crate::app::stats;
use crate::app::{App, OpenChange};
use crate::config::Overrides;
use crate::domain::target::Target;
use crate::error::{ErrorKind, Result};
use crate::progress::while_waiting;
use crate::sandbox;
use crate::tui::{self, Start};

/// How a command that did not fail ended.
#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Done = 0,
    GateFailed = 1,
    Unfinished = 3,
}

/// What every command is given.
struct Context {
    app: Arc<App>,
    output: Output,
}

impl Context {
    fn open(&self, target: &Target) -> Result<OpenChange> {
        let opened = while_waiting(
            matches!(target, Target::Pull { .. }),
            &format!("reading {target}"),
            || open::resolve(&self.app, target),
        )?;
        opened
            .staleness()
            .iter()
            .for_each(|warning| self.output.note(warning));
        OpenChange::new(&self.app, &opened)
    }

    /// Opens a change and takes in what its bots have found, if the forge can be reached. Also says what could not be read.
    fn open_with_bots(&self, target: &Target) -> Result<(OpenChange, Vec<String>)> {
        let mut open = self.open(target)?;
        let gaps = match &open.change.pull {
            None => Vec::new(),
            Some(_) if open.is_offline => vec!["its bots' comments could not be read again".into()],
            Some(_) => while_waiting(true, "reading its conversation", || {
                conversation::refresh(&mut open)
            })
            .map_or_else(
                |error| vec![format!("its bots' comments could not be read: {error}")],
                |conversation| conversation.gaps,
            ),
        };
        Ok((open, gaps))
    }

    fn console(&self, app: &Arc<App>, start: &Start) -> Result<Ending> {
        self.output.text(&tui::run(app, start)?)
    }
}

pub fn main() -> ExitCode {
    match std::env::args_os()
        .nth(1)
        .as_deref()
        .and_then(std::ffi::OsStr::to_str)
    {
        Some(sandbox::SUPERVISE) => sandbox::supervisor::main(),
        Some(sandbox::PROBE) => sandbox::probe::main(&std::env::args().skip(2).collect::<Vec<_>>()),
        _ => {
            return finish(
                Cli::try_parse().unwrap_or_else(|error| with_likely_command(error).exit()),
            );
        }
    }
    ExitCode::SUCCESS
}

/// A mistyped command is first taken for a target, so the parser blames the word after it.
fn with_likely_command(error: clap::Error) -> clap::Error {
    let word = std::env::args_os().nth(1).filter(|_| error.use_stderr());
    let said = word.and_then(|word| {
        let word = word.to_str()?;
        Some(format!(
            "there is no command `{word}`; did you mean `{}`?",
            arguments::likely_command(word)?
        ))
    });
    said.map_or(error, |said| {
        Cli::command().error(clap::error::ErrorKind::InvalidSubcommand, said)
    })
}

/// The one place that picks an exit code.
fn finish(cli: Cli) -> ExitCode {
    let output = Output::new(cli.format);
    ExitCode::from(match run(cli, output) {
        Ok(ending) => ending as u8,
        Err(error) => {
            tracing::debug!(?error, "the command failed");
            output.error(&error);
            if error.kind == ErrorKind::Input {
                2
            } else {
                Ending::Unfinished as u8
            }
        }
    })
}

fn run(cli: Cli, output: Output) -> Result<Ending> {
    crate::diagnostics::start_log()?;
    let mut printed = Vec::new();
    match (&cli.target, &cli.command) {
        (Some(target), Some(_)) => {
            return Err(
                crate::error::Error::input(format!("`{target}` comes before the command"))
                    .hint("Write the command first, as in `tribunal findings 128`."),
            );
        }
        // These work even when the settings are broken.
        (_, Some(Command::Config)) => return output.text(include_str!("../../docs/config.toml")),
        (_, Some(Command::Completions { shell })) => {
            clap_complete::generate(*shell, &mut Cli::command(), "tribunal", &mut printed)
        }
        (_, Some(Command::Man)) => clap_mangen::Man::new(Cli::command()).render(&mut printed)?,
        _ => {
            return dispatch(
                &Context {
                    app: App::start(Overrides {
                        floor: cli.floor,
                        theme: cli.theme,
                    })?,
                    output,
                },
                cli.target,
                cli.command,
            );
        }
    }
    output.text(&String::from_utf8_lossy(&printed))
}

fn dispatch(context: &Context, target: Option<Target>, command: Option<Command>) -> Result<Ending> {
    let Some(command) = command else {
        return match target {
            Some(target) => context
                .console(&context.app, &Start::Change(target.clone()))
                .map_err(|error| {
                    let likely = arguments::likely_command(&target.to_string())
                        .filter(|_| error.kind == ErrorKind::Input);
                    match likely {
                        Some(command) => error.hint(format!("Did you mean `tribunal {command}`?")),
                        None => error,
                    }
                }),
            None if tui::is_available() && !context.output.is_json() => {
                context.console(&context.app, &Start::Backlog(BacklogQuery::default()))
            }
            None => reports::backlog(context, &BacklogQuery::default(), "", false),
        };
    };
    match command {
        Command::List(list) => {
            let choice = BacklogQuery {
                repos: list.repo,
                search: list.search,
                local: list.local,
            };
            if list.console {
                context.console(&context.app, &Start::Backlog(choice))
            } else {
                reports::backlog(context, &choice, &list.filter, list.cached)
            }
        }
        Command::Demo { into } => demo(context, into.as_deref()),
        Command::Import { target, files } => changes::import(context, &target, &files),
        Command::Findings(arguments) => changes::findings(context, &arguments),
        Command::Decide(arguments) => changes::decide(context, arguments),
        Command::Undo { target, redo } => changes::record(context, &target, |_| {
            Ok(if redo {
                crate::domain::log::LogEntry::Redo
            } else {
                crate::domain::log::LogEntry::Undo
            })
        }),
        Command::Split { target, id } => changes::record(context, &target, |finding_set| {
            crate::app::triage::split(finding_set.find(&id)?)
        }),
        Command::Join { target, ids } => changes::record(context, &target, |finding_set| {
            let findings = ids
                .iter()
                .map(|id| finding_set.find(id))
                .collect::<Result<Vec<_>>>()?;
            Ok(crate::app::triage::join(
                findings[0],
                findings.iter().copied(),
            ))
        }),
        Command::Review {
            target,
            deep,
            verify,
        } => verify::review(
            context,
            &target,
            crate::app::review::ReviewDepth { deep, verify },
        ),
        Command::Context {
            target,
            at,
            finding,
        } => verify::context(context, &target, at.as_deref(), finding.as_deref()),
        Command::Verify(arguments) => verify::verify(context, &arguments),
        Command::Post(arguments) => post::post(context, arguments),
        Command::Ci(command) => ci::run(context, command),
        Command::Fix(arguments) => land::fix(context, arguments),
        Command::Land(command) => land::land(context, command),
        Command::Stats => stats::collect(&context.app)
            .and_then(|stats| context.output.either(&stats, || stats.chart())),
        Command::Assess => reports::assess(context),
        Command::Doctor => reports::doctor(context),
        Command::Keys => context
            .output
            .text(&tui::Keymap::new(&context.app.settings.keys)?.reference()),
        Command::Config | Command::Completions { .. } | Command::Man => {
            unreachable!("these need no settings, and have been run")
        }
    }
}

fn demo(context: &Context, into: Option<&std::path::Path>) -> Result<Ending> {
    let main_change = Target::Range {
        base: Some("main".into()),
        head: crate::app::demo::MAIN_CHANGE.into(),
    };
    if let Some(folder) = into {
        demo::build(&context.app, folder, None)?;
        return context.output.either(
            &serde_json::json!({ "folder": folder, "target": main_change.to_string() }),
            || {
                format!(
                    "Built. Go into {} and try `tribunal {main_change}`.\n",
                    folder.display()
                )
            },
        );
    }
    let folder = tempfile::Builder::new()
        .prefix("tribunal-demo-")
        .tempdir()?;
    context.console(
        &demo::build(
            &context.app,
            &folder.path().join("engine"),
            Some(&folder.path().join("store")),
        )?,
        &Start::Demo(main_change),
    )
}
