//! The fixer's agent in the sandbox, and reading back what it edited.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use super::bench::environment;
use super::layout::{Content, FileTree};
use super::runners::{any_toolchain, ready_all};
use super::{Progress, Verifier, scratch};
use crate::config::{file, variable};
use crate::domain::diff::FileMode;
use crate::domain::text::clip;
use crate::error::{Error, Result};
use crate::forge::remote::TOKEN_VARIABLES;
use crate::git::FileEdits;
use crate::sandbox::{Job, JobEnd, LogTail};

const LEFT_BY_TOOLS: [&str; 7] = [
    ".git",
    "node_modules",
    "__pycache__",
    ".pytest_cache",
    ".ruff_cache",
    ".mypy_cache",
    ".venv",
];
const EDIT_LIMIT: u64 = 20_000_000;

impl Verifier<'_> {
    /// Runs the agent on `layout` with `task` as its input, and returns the files that it changed.
    pub fn run_agent(
        &self,
        agent: &file::AgentSettings,
        layout: &FileTree,
        task: &str,
    ) -> Result<FileEdits> {
        let (site, repo) = (&self.site, self.setting.repo);
        let mut command = agent.command.clone();
        let program = crate::files::program(&command[0]).ok_or_else(|| {
            Error::input(format!("the agent `{}` is not on PATH", command[0]))
                .hint("Correct `command` under [agent].")
        })?;
        command[0] = program.display().to_string();

        let workspace = site.scratch.workspace("agent")?;
        workspace.lay_out(repo, layout)?;
        let mut toolchain = any_toolchain(&site.tools);
        ready_all(&mut toolchain, &workspace, repo, layout)?;
        let mut env: BTreeMap<String, String> = environment(&toolchain, &workspace.run());
        // Whatever the settings say, it gets nothing that could reach the forge as the maintainer.
        let forge_tokens: Vec<String> = TOKEN_VARIABLES.into_iter().filter_map(variable).collect();
        let granted = agent
            .env
            .iter()
            .filter(|name| !name.starts_with("SSH_"))
            .filter_map(|name| Some((name.clone(), variable(name)?)));
        env.extend(granted.filter(|(_, value)| !forge_tokens.contains(value)));
        let home = site.private.first().cloned().unwrap_or_default();
        let gh = variable("GH_CONFIG_DIR")
            .map(PathBuf::from)
            .into_iter()
            .chain(variable("XDG_CONFIG_HOME").map(|folder| PathBuf::from(folder).join("gh")));
        let logins: Vec<PathBuf> = [".ssh", ".config/gh", ".git-credentials", ".netrc"]
            .map(|path| home.join(path))
            .into_iter()
            .chain(gh)
            .filter_map(|path| path.canonicalize().ok())
            .collect();
        let named = command
            .iter()
            .map(PathBuf::from)
            .filter(|path| path.is_absolute() && path.is_file());
        let readable = toolchain
            .readable
            .iter()
            .chain(&agent.readable)
            .cloned()
            .chain(named);
        let readable = readable
            .filter(|path| {
                path.canonicalize()
                    .is_ok_and(|real| !logins.iter().any(|login| real.starts_with(login)))
            })
            .collect();

        let input = workspace.run().join("task");
        std::fs::write(&input, crate::config::redact(task).as_bytes())?;
        let job = Job {
            command,
            folder: workspace.tree(),
            env,
            readable,
            writable: workspace.writable(),
            network: true,
            input: Some(input),
            ..Job::default()
        };
        (site.listener)(Progress::Stage("the agent is working".into()));
        let mut said = LogTail::default();
        let finished = site
            .sandbox()?
            .hiding(&logins)
            .run(&job, site.cancel, |line| {
                said.push(line);
                (site.listener)(Progress::Line(format!(
                    "agent│ {}",
                    clip(&crate::config::redact(line), 400)
                )));
            })?;
        if finished.end != JobEnd::Exit(0) {
            return Err(Error::unfinished(format!(
                "the agent {}: {}",
                finished.end,
                clip(
                    &crate::config::redact(said.lines().next_back().unwrap_or_default()),
                    300
                )
            )));
        }
        self.edits_in(&workspace, layout)
    }

    fn edits_in(&self, workspace: &scratch::Workspace, layout: &FileTree) -> Result<FileEdits> {
        let (tree, repo) = (workspace.tree(), self.setting.repo);
        if tree.canonicalize()? != tree {
            return Err(Error::unfinished(
                "the agent replaced its checkout with a link",
            ));
        }
        let mut edits: FileEdits = layout
            .iter()
            .filter(|(_, content)| !matches!(content, Content::Stored(entry) if entry.mode == FileMode::Submodule))
            .map(|(path, _)| (path.into(), None))
            .collect();
        let mut failure = None;
        scratch::walk(&tree, |file, found| {
            let path = file
                .strip_prefix(&tree)
                .unwrap_or(file)
                .to_string_lossy()
                .into_owned();
            let is_known = layout.has(&path) || layout.paths_in(&path).next().is_some();
            let is_left_over = LEFT_BY_TOOLS.iter().any(|name| file.ends_with(name))
                || file.ends_with("Cargo.lock")
                || repo.ignores(&path, found.is_dir());
            let read = match found.file_type() {
                _ if (is_left_over && !is_known)
                    || !crate::domain::path::is_inside_checkout(&path) =>
                {
                    return false;
                }
                kind if kind.is_symlink() => std::fs::read_link(file)
                    .map(|target| (FileMode::Symlink, target.into_os_string().into_vec())),
                kind if kind.is_file() && (is_known || found.len() <= EDIT_LIMIT) => {
                    std::fs::read(file).map(|bytes| {
                        (
                            if found.mode() & 0o100 == 0 {
                                FileMode::File
                            } else {
                                FileMode::Executable
                            },
                            bytes,
                        )
                    })
                }
                kind => return kind.is_dir(),
            };
            match (read, layout.get(&path)) {
                (Ok((mode, bytes)), Some(Content::Stored(entry)))
                    if entry.mode == mode
                        && repo
                            .blob(entry.blob)
                            .is_ok_and(|blob| blob.content() == bytes) =>
                {
                    drop(edits.remove(path.as_str()))
                }
                (Ok(content), _) => drop(edits.insert(path.into(), Some(content))),
                (Err(error), _) => failure = Some(Error::from(error).context(path)),
            }
            false
        });
        failure.map_or(Ok(edits), Err)
    }
}
