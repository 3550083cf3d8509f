//! The fixer's agent in the sandbox, and reading back what it edited.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use fs_err as fs;

use super::context::RunContext;
use super::ecosystems::command;
use super::execute::TestedSide;
use super::file_tree::FileTree;
use super::host::network_settings;
use super::progress::Progress;
use super::project::Suite;
use super::step::Step;
use super::verifier::Verifier;
use super::workspace::TREE;
use crate::config::file::AgentSettings;
use crate::config::{redact, variable};
use crate::domain::diff::FileMode;
use crate::domain::ids::CommitId;
use crate::domain::path::{RepoPath, is_inside_checkout};
use crate::domain::text::clip;
use crate::error::{Error, Result};
use crate::files::program;
use crate::forge::remote::{login_folders, token_variables};
use crate::git::{FileEdits, Repo};
use crate::sandbox::{JobEnd, LogTail};

/// What tools leave in a checkout. It is no part of a fix, unless the commit has it already.
const LEFT_BY_TOOLS: [&str; 8] = [
    ".git",
    "node_modules",
    "__pycache__",
    ".pytest_cache",
    ".ruff_cache",
    ".mypy_cache",
    ".venv",
    "Cargo.lock",
];
/// Below the home folder: where the user's logins to forges are kept.
const LOGIN_PATHS: [&str; 4] = [".ssh", ".config/gh", ".git-credentials", ".netrc"];
const NEW_FILE_LIMIT: u64 = 20_000_000;

/// Every file of a checkout that could be part of a commit.
type Snapshot = BTreeMap<RepoPath, (FileMode, Vec<u8>)>;

/// Runs the agent on the files of `commit` with `task` as its input, and returns the files that it changed.
pub fn run_agent(
    verifier: &Verifier<'_>,
    agent: &AgentSettings,
    commit: &CommitId,
    task: &str,
) -> Result<FileEdits> {
    let program = find_program(agent)?;
    let files = FileTree::of(verifier.repo, commit)?;
    let project = command::project_with_every_tool(&verifier.projects);
    let side = TestedSide {
        label: "agent",
        files: &files,
        ..verifier.head_side()
    };
    verifier
        .executor
        .with_workspace(project.as_ref(), &Suite::default(), side, |context| {
            let before = snapshot(context, verifier.repo)?;
            run_in(context, agent, &program, task)?;
            let mut after = snapshot(context, verifier.repo)?;
            let mut edits = FileEdits::new();
            for (path, old) in before {
                match after.remove(&path) {
                    Some(new) if new == old => {}
                    None if !files.has(&path) => {}
                    new => {
                        edits.insert(path, new);
                    }
                }
            }
            edits.extend(after.into_iter().map(|(path, new)| (path, Some(new))));
            Ok(edits)
        })
}

/// The agent's program. A mistake in the settings shows here, before any change is blamed for it.
fn find_program(agent: &AgentSettings) -> Result<PathBuf> {
    let name = agent.command.first().map_or("", String::as_str);
    program(name).ok_or_else(|| {
        Error::input(format!("the agent `{name}` is not on PATH"))
            .hint("Correct `command` under [agent].")
    })
}

fn run_in(
    context: &mut RunContext<'_>,
    agent: &AgentSettings,
    program: &Path,
    task: &str,
) -> Result<()> {
    let (network_variables, certificates) = network_settings();
    let step = Step::new("", [program])
        .args(&agent.command[1..])
        .envs(network_variables)
        .envs(granted_variables(agent));
    let mut job = context.job(step);
    let logins = login_paths(&context.side.host.home);
    let named_files = job
        .command
        .iter()
        .map(PathBuf::from)
        .filter(|path| path.is_absolute() && path.is_file());
    job.readable.extend(
        named_files
            .chain(agent.readable.clone())
            .chain(certificates)
            .collect::<Vec<_>>(),
    );
    job.readable.retain(|path| {
        path.canonicalize()
            .is_ok_and(|real| !logins.iter().any(|login| real.starts_with(login)))
    });
    job.network = true;
    context
        .workspace()
        .write("run/task", redact(task).as_bytes())?;
    job.input = Some(context.workspace().resolve("run/task")?);

    let watch = context.side.watch;
    watch.stage("the agent is working");
    let mut output = LogTail::default();
    let finished = context
        .side
        .sandbox
        .hiding(&logins)
        .run(&job, watch.cancel, |line| {
            output.push(line);
            (watch.listener)(Progress::Line(format!(
                "agent│ {}",
                clip(&redact(line), 400)
            )));
        })?;
    let last_line = redact(output.lines().next_back().unwrap_or(""));
    let message = format!("the agent {}: {}", finished.end, clip(&last_line, 300));
    match finished.end {
        JobEnd::Exit(0) => Ok(()),
        // The shell's codes for a program that it cannot start or find. That says nothing of the change.
        JobEnd::NotStarted(_) | JobEnd::Exit(126 | 127) => {
            Err(Error::input(message).hint("Correct `command` under [agent]."))
        }
        _ => Err(Error::unfinished(message)),
    }
}

/// Whatever the settings say, the agent gets nothing that could reach the forge as the maintainer.
fn granted_variables(agent: &AgentSettings) -> BTreeMap<String, String> {
    let forge_tokens: Vec<String> = token_variables().filter_map(variable).collect();
    let named = agent.env.iter().filter(|name| !name.starts_with("SSH_"));
    let set = named.filter_map(|name| Some((name.clone(), variable(name)?)));
    set.filter(|(_, value)| !forge_tokens.contains(value))
        .collect()
}

fn login_paths(home: &Path) -> Vec<PathBuf> {
    let mut paths = LOGIN_PATHS.map(|path| home.join(path)).to_vec();
    paths.extend(login_folders());
    paths.extend(variable("GH_CONFIG_DIR").map(PathBuf::from));
    paths.extend(variable("XDG_CONFIG_HOME").map(|folder| Path::new(&folder).join("gh")));
    paths
        .into_iter()
        .filter_map(|path| path.canonicalize().ok())
        .collect()
}

fn snapshot(context: &RunContext<'_>, repo: &Repo) -> Result<Snapshot> {
    let (tree, files) = (context.workspace().resolve(TREE)?, context.files());
    let repo_path = |entry: &walkdir::DirEntry| -> RepoPath {
        entry
            .path()
            .strip_prefix(&tree)
            .unwrap_or(entry.path())
            .to_string_lossy()
            .into_owned()
            .into()
    };
    let could_be_committed = |entry: &walkdir::DirEntry| {
        let path = repo_path(entry);
        if let Some(known) = files.entry(&path) {
            return known.mode != FileMode::Submodule;
        }
        let is_left_over = LEFT_BY_TOOLS.iter().any(|name| entry.file_name() == *name)
            || repo.ignores(&path, entry.file_type().is_dir());
        files.paths_in(&path).next().is_some() || (!is_left_over && is_inside_checkout(&path))
    };
    let mut snapshot = Snapshot::new();
    for entry in walkdir::WalkDir::new(&tree)
        .min_depth(1)
        .into_iter()
        .filter_entry(could_be_committed)
    {
        let entry = entry.map_err(std::io::Error::from)?;
        let (path, metadata) = (repo_path(&entry), fs::symlink_metadata(entry.path())?);
        if metadata.is_symlink() {
            snapshot.insert(
                path,
                (
                    FileMode::Symlink,
                    fs::read_link(entry.path())?.into_os_string().into_vec(),
                ),
            );
        } else if metadata.is_file() && (files.has(&path) || metadata.len() <= NEW_FILE_LIMIT) {
            let mode = if metadata.mode() & 0o100 == 0 {
                FileMode::File
            } else {
                FileMode::Executable
            };
            snapshot.insert(path, (mode, fs::read(entry.path())?));
        }
    }
    Ok(snapshot)
}
