//! Sends each command to the function that runs it.

use crate::domain::target::WorkScope;
use std::path::Path;
use std::sync::Arc;

use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use super::arguments::{BacklogSelection, Cli, Command, List, likely_command};
use super::context::Context;
use super::output::{Ending, Output};
use super::{ci, findings, fix, land, list, post, reports, review, verify};
use crate::app::backlog::BacklogQuery;
use crate::app::review::ReviewDepth;
use crate::app::{App, demo};
use crate::config::Overrides;
use crate::diagnostics;
use crate::domain::log::LogEntry;
use crate::domain::target::Target;
use crate::error::{Error, ErrorKind, Result};
use crate::tui::{self, Keymap, Start};

pub fn run(cli: Cli, output: Output) -> Result<Ending> {
    diagnostics::start_log()?;
    if let (Some(target), Some(_)) = (&cli.target, &cli.command) {
        let message = format!("`{target}` comes before the command");
        return Err(
            Error::input(message).hint("Write the command first, as in `tribunal findings 128`.")
        );
    }
    // These commands work even when the settings are broken.
    match cli.command {
        Some(Command::Config) => return output.text(include_str!("../../docs/config.toml")),
        Some(Command::Skill) => return output.text(include_str!("../../docs/skill.md")),
        Some(Command::Completions { shell }) => return output.text(&completions(shell)),
        Some(Command::Man) => return output.text(&manual_page()?),
        _ => {}
    }
    let app = App::start(Overrides {
        floor: cli.floor,
        theme: cli.theme,
    })?;
    let scope = if cli.staged {
        Some(WorkScope::Staged)
    } else {
        cli.branch.then_some(WorkScope::Branch)
    };
    let context = Context { app, output, scope };
    match (cli.command, cli.target.or(scope.map(Target::Uncommitted))) {
        (Some(command), _) => run_command(&context, command),
        (None, Some(target)) => open_change(&context, &target),
        (None, None) => open_backlog(&context),
    }
}

fn run_command(context: &Context, command: Command) -> Result<Ending> {
    match command {
        Command::List(arguments) => list_or_open(context, &arguments),
        Command::Demo { into: Some(folder) } => build_demo(context, &folder),
        Command::Demo { into: None } => open_demo(context),
        Command::Import {
            target,
            files,
            source,
        } => findings::import(context, &target, &files, source.as_deref()),
        Command::Answer {
            target,
            id,
            text,
            source,
        } => findings::answer(context, &target, &id, &source, &text),
        Command::Mute { rules, undo } => findings::mute(context, &rules, undo),
        Command::Findings(arguments) => findings::findings(context, arguments),
        Command::Decide(arguments) => findings::decide(context, arguments),
        Command::Undo { target, redo } => {
            let entry = if redo { LogEntry::Redo } else { LogEntry::Undo };
            findings::record(context, &target, |_| Ok(entry))
        }
        Command::Split { target, id } => findings::split(context, &target, &id),
        Command::Join { target, ids } => findings::join(context, &target, &ids),
        Command::Review {
            target,
            deep,
            verify,
            fetch,
        } => review::review(
            context,
            &target,
            ReviewDepth {
                deep,
                verify,
                fetch,
            },
        ),
        Command::Context {
            target,
            at,
            finding,
        } => review::context(context, &target, at.as_deref(), finding.as_deref()),
        Command::Verify(arguments) => verify::verify(context, &arguments),
        Command::Post(arguments) => post::post(context, arguments),
        Command::Ci(command) => ci::run(context, command),
        Command::Fix(arguments) => fix::fix(context, arguments),
        Command::Land(command) => land::land(context, command),
        Command::Stats => reports::stats(context),
        Command::Assess => reports::assess(context),
        Command::Doctor => reports::doctor(context),
        Command::Keys => {
            let keymap = Keymap::new(&context.app.settings.keys)?;
            context.output.text(&keymap.reference())
        }
        Command::Config | Command::Skill | Command::Completions { .. } | Command::Man => {
            unreachable!("these commands run before the settings are read")
        }
    }
}

fn completions(shell: Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "tribunal", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

fn manual_page() -> Result<String> {
    let mut page = Vec::new();
    clap_mangen::Man::new(Cli::command()).render(&mut page)?;
    Ok(String::from_utf8_lossy(&page).into_owned())
}

/// Runs the console, and then prints the text that it leaves behind.
fn console(app: &Arc<App>, start: &Start, output: Output) -> Result<Ending> {
    output.text(&tui::run(app, start)?)
}

fn open_change(context: &Context, target: &Target) -> Result<Ending> {
    let start = Start::Change(context.with_scope(target)?);
    console(&context.app, &start, context.output).map_err(|error| {
        // A target that does not exist may be a mistyped command.
        match likely_command(&target.to_string()) {
            Some(command) if error.kind == ErrorKind::Input => {
                error.hint(format!("Did you mean `tribunal {command}`?"))
            }
            _ => error,
        }
    })
}

fn open_backlog(context: &Context) -> Result<Ending> {
    let query = BacklogQuery::default();
    if tui::is_available() && !context.output.is_json() {
        console(&context.app, &Start::Backlog(query), context.output)
    } else {
        list::list(context, &BacklogSelection::default())
    }
}

fn list_or_open(context: &Context, arguments: &List) -> Result<Ending> {
    if arguments.console {
        let start = Start::Backlog(arguments.selection.query());
        console(&context.app, &start, context.output)
    } else {
        list::list(context, &arguments.selection)
    }
}

fn build_demo(context: &Context, folder: &Path) -> Result<Ending> {
    demo::build(&context.app, folder, None)?;
    let target = demo::target(demo::MAIN_CHANGE).to_string();
    let json = json!({ "folder": folder, "target": target });
    context.output.json_or_text(&json, || {
        let folder = folder.display();
        format!("Built. Go into {folder} and try `tribunal {target}`.\n")
    })
}

fn open_demo(context: &Context) -> Result<Ending> {
    let folder = tempfile::Builder::new()
        .prefix("tribunal-demo-")
        .tempdir()?;
    let repository = folder.path().join("engine");
    let store = folder.path().join("store");
    let app = demo::build(&context.app, &repository, Some(&store))?;
    let start = Start::Demo(demo::target(demo::MAIN_CHANGE));
    console(&app, &start, context.output)
}
