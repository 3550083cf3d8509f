//! The user's own toolchains: where they are, and the least of the disk that must be readable to use them.
//!
//! Each is asked about itself outside any checkout, so that no file of a change can steer it.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, OnceLock, PoisonError};

use serde::Deserialize;

use super::layout::FileTree;
use crate::config::variable;
use crate::domain::ids::digest;
use crate::domain::path::{folders_above, join};
use crate::domain::pattern::pattern;
use crate::error::{Error, Result};
use crate::files::program;
use crate::git::Repo;

#[derive(Clone, Debug, Default)]
pub struct Toolchain {
    pub program: PathBuf,
    pub path: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    pub env: BTreeMap<String, String>,
    /// Folders whose change could change a result.
    pub watched: Vec<PathBuf>,
    /// Python: the folders of the repository that an editable install puts on the import path.
    pub editable: Vec<String>,
    /// Python: which of the modules that matter to a run are installed.
    pub modules: Vec<String>,
}

impl Toolchain {
    pub fn identity(&self) -> String {
        let modified = |path: &PathBuf| {
            format!(
                "{} {:?}",
                path.display(),
                path.metadata().and_then(|found| found.modified()).ok()
            )
        };
        digest(self.watched.iter().chain([&self.program]).map(modified))
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<Path>) {
        self.env
            .insert(name.into(), value.as_ref().display().to_string());
    }

    pub fn command(&self, arguments: &[&str]) -> Vec<String> {
        [self.program.display().to_string()]
            .into_iter()
            .chain(arguments.iter().map(|word| (*word).into()))
            .collect()
    }

    pub fn absorb(&mut self, other: Self) {
        self.path.extend(other.path);
        self.readable.extend(other.readable);
        self.watched.extend(other.watched);
        self.editable.extend(other.editable);
        self.env.extend(other.env);
    }
}

/// A toolchain, or how to get it.
pub type Found = Result<Toolchain, String>;

pub struct Tools {
    work_tree: Option<PathBuf>,
    /// The Rust release that the base pins.
    channel: Option<String>,
    /// Virtual environments that either side has files in, which makes them the change's and not the user's.
    committed: Vec<String>,
    rust: OnceLock<Found>,
    go: OnceLock<Found>,
    node: OnceLock<Found>,
    python: Mutex<HashMap<String, Found>>,
}

/// Runs a tool of the user's outside the sandbox, and returns what it printed.
pub fn ask(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output()?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(Error::unfinished(crate::domain::text::clip(
            &crate::domain::text::one_line(&said),
            400,
        )));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}

fn outside_any_checkout(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir("/");
    command
}

fn installed(name: &str) -> Result<PathBuf, String> {
    program(name).ok_or_else(|| format!("`{name}` is not on PATH; install it"))
}

impl Tools {
    pub fn new(repo: Option<&Repo>, base: &FileTree, head: &FileTree) -> Self {
        let pin = repo
            .map(|repo| base.text(repo, "rust-toolchain.toml") + &base.text(repo, "rust-toolchain"))
            .unwrap_or_default();
        let channel =
            || pattern!(r#"(?m)^\s*(?:channel\s*=\s*["'])?(\w[\w.-]*)["']?\s*$"#).captures(&pin);
        let paths = base.iter().chain(head.iter()).map(|(path, _)| path);
        let mut committed: Vec<String> = paths
            .filter_map(|path| Some(path[..path.find("venv")? + 4].into()))
            .collect();
        committed.dedup();
        Self {
            work_tree: repo.and_then(|repo| repo.work_tree()?.canonicalize().ok()),
            channel: (!pin.is_empty())
                .then(channel)
                .flatten()
                .map(|found| found[1].into()),
            committed,
            rust: OnceLock::new(),
            go: OnceLock::new(),
            node: OnceLock::new(),
            python: Mutex::default(),
        }
    }

    pub fn rust(&self) -> Found {
        let find = || {
            let rustc = installed("rustc")?;
            let sysroot = |channel: Option<&String>| {
                let mut command = outside_any_checkout(&rustc);
                ask(command
                    .args(["--print", "sysroot"])
                    .env("RUSTUP_AUTO_INSTALL", "0")
                    .envs(channel.map(|name| ("RUSTUP_TOOLCHAIN", name))))
            };
            let sysroot = sysroot(self.channel.as_ref()).or_else(|_| sysroot(None));
            let sysroot =
                PathBuf::from(sysroot.map_err(|error| format!("rustc does not work: {error}"))?);
            let cargo = Some(sysroot.join("bin/cargo"))
                .filter(|cargo| cargo.exists())
                .map_or_else(|| installed("cargo"), Ok)?;
            let home = cargo_home();
            let mut toolchain = Toolchain {
                path: vec![sysroot.join("bin"), home.join("bin")],
                ..Toolchain::default()
            };
            // The cargo home also holds registry tokens, so only these parts of it are opened.
            toolchain.readable = vec![
                cargo.clone(),
                sysroot,
                home.join("bin"),
                home.join("registry"),
                home.join("git"),
            ];
            toolchain.readable.extend(program("cargo-nextest"));
            toolchain.program = cargo;
            Ok(toolchain)
        };
        self.rust.get_or_init(find).clone()
    }

    pub fn go(&self) -> Found {
        let find = || {
            let said = ask(outside_any_checkout(&installed("go")?)
                .args(["env", "GOROOT", "GOMODCACHE", "CC"])
                .env("GOTOOLCHAIN", "local"));
            let said = said.map_err(|error| format!("go does not work: {error}"))?;
            let mut said = said.lines();
            let (root, modules) = said
                .next()
                .zip(said.next())
                .ok_or("go names no module cache")?;
            let (root, modules) = (PathBuf::from(root), PathBuf::from(modules));
            let go = Some(root.join("bin/go"))
                .filter(|go| go.exists())
                .map_or_else(|| installed("go"), Ok)?;
            let mut toolchain = Toolchain {
                path: go.parent().into_iter().map(Into::into).collect(),
                ..Toolchain::default()
            };
            toolchain.set("GOROOT", &root);
            toolchain.set("GOMODCACHE", &modules);
            // A packaged Go can name a C compiler of its own, which the sandbox does not show.
            let is_the_systems =
                |name: &&str| !name.contains('/') && Path::new("/usr/bin").join(name).exists();
            match said.chain(["cc"]).find(is_the_systems) {
                Some(compiler) => toolchain.set("CC", compiler),
                None => toolchain.set("CGO_ENABLED", "0"),
            }
            toolchain.readable = vec![go.clone(), root, modules];
            toolchain.program = go;
            Ok(toolchain)
        };
        self.go.get_or_init(find).clone()
    }

    pub fn node(&self, root: &str) -> Found {
        let find = || {
            let mut node = installed("node")?
                .canonicalize()
                .map_err(|error| error.to_string())?;
            if !node.ends_with("bin/node") {
                // A version manager's shim stands in for the real program.
                node =
                    ask(outside_any_checkout(&installed("node")?).args(["-p", "process.execPath"]))
                        .map_err(|error| format!("node does not work: {error}"))?
                        .into();
            }
            let bin = node.parent().map(Path::to_owned).unwrap_or_default();
            let prefix = bin.parent().map(Path::to_owned).unwrap_or_default();
            Ok(Toolchain {
                readable: vec![bin.clone(), prefix.join("lib")],
                path: vec![bin],
                program: node,
                ..Toolchain::default()
            })
        };
        let installed = folders_above(&join(root, "x"))
            .filter_map(|folder| Some(self.work_tree.as_ref()?.join(folder).join("node_modules")))
            .collect();
        self.node
            .get_or_init(find)
            .clone()
            .map(|toolchain| Toolchain {
                watched: installed,
                ..toolchain
            })
    }

    pub fn pytest(&self, root: &str) -> Found {
        let missing = "pytest is not installed; install it and the project's dependencies in `.venv`, or activate an environment that has them";
        Some(self.python(root)?)
            .filter(has_pytest)
            .ok_or_else(|| missing.into())
    }

    /// The first Python that has pytest: the project's virtual environment, the active one, or one on `PATH`.
    pub fn python(&self, root: &str) -> Found {
        let find = || {
            let inside = join(root, "x");
            let venvs = folders_above(&inside)
                .flat_map(|folder| [".venv", "venv"].map(|name| join(folder, name)));
            let venvs = venvs
                .filter(|venv| !self.committed.contains(venv))
                .filter_map(|venv| Some(self.work_tree.as_ref()?.join(venv)));
            let beside_pytest = program("pytest").and_then(|pytest| {
                Some(pytest.canonicalize().ok()?.parent()?.parent()?.to_owned())
            });
            let prefixes = venvs
                .chain(variable("VIRTUAL_ENV").map(PathBuf::from))
                .chain(beside_pytest);
            let candidates = prefixes
                .map(|prefix| prefix.join("bin/python"))
                .chain(program("python3"))
                .chain(program("python"));
            let mut working = candidates
                .filter(|python| python.exists())
                .filter_map(|python| self.describe_python(&python));
            let first = working.next().ok_or("no Python was found; install one")?;

            Ok(if has_pytest(&first) {
                first
            } else {
                working.find(has_pytest).unwrap_or(first)
            })
        };
        self.python
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(root.into())
            .or_insert_with(find)
            .clone()
    }

    fn describe_python(&self, python: &Path) -> Option<Toolchain> {
        #[derive(Deserialize)]
        struct Facts {
            executable: PathBuf,
            prefixes: Vec<PathBuf>,
            path: Vec<PathBuf>,
            user_base: Option<PathBuf>,
            modules: Vec<String>,
        }
        let said = ask(outside_any_checkout(python).args([
            "-E",
            "-c",
            include_str!("describe_python.py"),
        ]))
        .ok()?;
        let facts: Facts = serde_json::from_str(said.lines().next_back()?).ok()?;
        let mut toolchain = Toolchain {
            modules: facts.modules,
            ..Toolchain::default()
        };
        toolchain
            .path
            .extend(facts.executable.parent().map(Into::into));
        toolchain.readable.extend(facts.executable.canonicalize());
        // A prefix can be as wide as `~/.local`, so only the parts that Python uses are opened.
        let parts = [
            "bin",
            "lib",
            "lib64",
            "include",
            "ssl",
            "share/zoneinfo",
            "pyvenv.cfg",
        ];
        toolchain.readable.extend(
            facts
                .prefixes
                .iter()
                .flat_map(|prefix| parts.map(|part| prefix.join(part))),
        );
        for folder in facts.path {
            match self
                .work_tree
                .as_ref()
                .and_then(|root| folder.strip_prefix(root).ok())
            {
                _ if folder.ends_with("site-packages") || folder.ends_with("dist-packages") => {
                    toolchain.watched.push(folder)
                }
                Some(inside)
                    if !facts
                        .prefixes
                        .iter()
                        .any(|prefix| folder.starts_with(prefix)) =>
                {
                    toolchain.editable.push(inside.display().to_string())
                }
                _ => {}
            }
        }
        toolchain.readable.extend(toolchain.watched.clone());
        if let Some(base) = facts.user_base {
            toolchain.set("PYTHONUSERBASE", base);
        }
        toolchain.program = facts.executable;
        Some(toolchain)
    }
}

fn has_pytest(python: &Toolchain) -> bool {
    python.modules.iter().any(|module| module == "pytest")
}

pub fn cargo_home() -> PathBuf {
    variable("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".cargo")))
        .unwrap_or_default()
}
