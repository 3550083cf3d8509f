//! The program's entry point: it reads the arguments, runs the command, and chooses the exit code.

use std::ffi::OsStr;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use super::arguments::{Cli, likely_command};
use super::dispatch;
use super::output::{Ending, Output};
use crate::error::{ErrorKind, Result};
use crate::sandbox;

pub fn main() -> ExitCode {
    let first_argument = std::env::args_os().nth(1);
    let first_word = first_argument.as_deref().and_then(OsStr::to_str);
    // The sandbox starts this same program for two jobs of its own.
    match first_word {
        Some(sandbox::SUPERVISE) => sandbox::supervisor::main(),
        Some(sandbox::PROBE) => sandbox::probe::main(&std::env::args().skip(2).collect::<Vec<_>>()),
        _ => return run_command(first_word),
    }
    ExitCode::SUCCESS
}

fn run_command(first_word: Option<&str>) -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => with_likely_command(error, first_word).exit(),
    };
    let output = Output::new(cli.format);
    let result = dispatch::run(cli, output);
    if let Err(error) = &result {
        tracing::debug!(?error, "the command failed");
        output.error(error);
    }
    ExitCode::from(exit_code(&result))
}

/// A mistyped command is first taken for a target, so the parser blames the word after it.
fn with_likely_command(error: clap::Error, first_word: Option<&str>) -> clap::Error {
    // `--help` and `--version` also arrive as errors, but those go to standard output.
    if error.use_stderr()
        && let Some(word) = first_word
        && let Some(command) = likely_command(word)
    {
        let message = format!("there is no command `{word}`; did you mean `{command}`?");
        return Cli::command().error(clap::error::ErrorKind::InvalidSubcommand, message);
    }
    error
}

fn exit_code(result: &Result<Ending>) -> u8 {
    match result {
        Ok(Ending::Done) => 0,
        Ok(Ending::GateFailed) => 1,
        Err(error) if error.kind == ErrorKind::Input => 2,
        Ok(Ending::Unfinished) | Err(_) => 3,
    }
}
