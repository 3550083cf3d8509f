//! The Pythons on this machine, and whether one of them has what a project needs.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use pep508_rs::pep440_rs::{Version, VersionSpecifiers};
use pep508_rs::{MarkerEnvironment, PackageName, VersionOrUrl};
use serde::Deserialize;

use super::requirements::parse;
use crate::config::variable;
use crate::domain::path::{folder_and_above, join};
use crate::files::program;
use crate::verify::file_tree::FileTree;
use crate::verify::host::{Host, host_command, output_of};
use crate::verify::toolchain::Toolchain;

/// The adapters need this much.
const OLDEST_MINOR_VERSION: u64 = 8;
const NEWEST_MINOR_VERSION: u64 = 20;

#[derive(Debug, Deserialize)]
pub struct Interpreter {
    pub executable: PathBuf,
    prefixes: Vec<PathBuf>,
    path: Vec<PathBuf>,
    user_base: Option<PathBuf>,
    markers: MarkerEnvironment,
}

/// The user's environments, the likeliest first: the clone's own, the active one, and those on `PATH`.
/// A virtual environment that is among `files` is a change's and not the user's, and is left out.
pub fn user_environments(host: &Host, root: &str, files: Option<&FileTree>) -> Vec<PathBuf> {
    let mut prefixes = Vec::new();
    if let Some(work_tree) = &host.work_tree {
        let folders = folder_and_above(root)
            .flat_map(|folder| [".venv", "venv"].map(|name| join(folder, name)));
        let is_committed = |folder: &String| {
            let is_tracked = crate::git::git(work_tree, &["ls-files", "--", folder])
                .is_ok_and(|listed| !listed.is_empty());
            is_tracked || files.is_some_and(|files| files.paths_in(folder).next().is_some())
        };
        prefixes.extend(
            folders
                .filter(|folder| work_tree.join(folder).exists() && !is_committed(folder))
                .map(|folder| work_tree.join(folder)),
        );
    }
    prefixes.extend(variable("VIRTUAL_ENV").map(PathBuf::from));
    prefixes.extend(
        program("pytest")
            .and_then(|pytest| Some(pytest.canonicalize().ok()?.parent()?.parent()?.to_owned())),
    );
    let mut programs: Vec<PathBuf> = prefixes
        .into_iter()
        .map(|prefix| prefix.join("bin/python"))
        .filter(|python| python.exists())
        .collect();
    programs.extend(program("python3").or_else(|| program("python")));
    programs
}

/// Other versions that are installed, for a project that the default one does not suit. The newest come first.
pub fn other_interpreters(host: &Host) -> Vec<PathBuf> {
    let pyenv = variable("PYENV_ROOT").map_or_else(|| host.home.join(".pyenv"), PathBuf::from);
    let mut folders = Vec::new();
    for parent in [
        pyenv.join("versions"),
        host.home.join(".local/share/uv/python"),
    ] {
        folders.extend(
            parent
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.path().join("bin")),
        );
    }
    let mut programs = Vec::new();
    for name in (OLDEST_MINOR_VERSION..=NEWEST_MINOR_VERSION)
        .rev()
        .map(|minor| format!("python3.{minor}"))
    {
        programs.extend(
            folders
                .iter()
                .map(|folder| folder.join(&name))
                .filter(|path| path.exists()),
        );
        programs.extend(program(&name));
    }
    programs
}

impl Interpreter {
    /// `None` if the program does not work, or is too old.
    pub fn describe(python: &Path) -> Option<Self> {
        let output = output_of(host_command(python).args([
            "-E",
            "-c",
            include_str!("adapters/describe_python.py"),
        ]));
        let output = output
            .inspect_err(|error| tracing::debug!(?python, %error, "this Python does not work"))
            .ok()?;
        let interpreter: Self = serde_json::from_str(output.lines().next_back()?).ok()?;
        (interpreter.minor_version() >= OLDEST_MINOR_VERSION).then_some(interpreter)
    }

    pub fn minor_version(&self) -> u64 {
        self.markers
            .python_version()
            .release()
            .get(1)
            .copied()
            .unwrap_or(0)
    }

    pub fn satisfies(&self, requires_python: Option<&str>) -> bool {
        let specifiers = requires_python.and_then(|text| VersionSpecifiers::from_str(text).ok());
        specifiers.is_none_or(|specifiers| specifiers.contains(self.markers.python_full_version()))
    }

    pub fn package_folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.path
            .iter()
            .filter(|folder| folder.ends_with("site-packages") || folder.ends_with("dist-packages"))
    }

    /// The installed packages, from the names of their metadata folders.
    fn installed(&self) -> HashMap<PackageName, Option<Version>> {
        let mut installed = HashMap::new();
        for entry in self
            .package_folders()
            .flat_map(|folder| folder.read_dir().into_iter().flatten().flatten())
        {
            let file = entry.file_name().to_string_lossy().into_owned();
            let Some(name_and_version) = file
                .strip_suffix(".dist-info")
                .or(file.strip_suffix(".egg-info"))
            else {
                continue;
            };
            let mut parts = name_and_version.split('-');
            if let Some(name) = parts
                .next()
                .and_then(|name| PackageName::from_str(name).ok())
            {
                installed
                    .entry(name)
                    .or_insert(parts.next().and_then(|version| version.parse().ok()));
            }
        }
        installed
    }

    /// Whether every one of `required` is installed at a version that it accepts, and no installed package breaks one
    /// of `constraints`.
    pub fn has_packages<'a>(
        &self,
        required: impl IntoIterator<Item = &'a String>,
        constraints: impl IntoIterator<Item = &'a String>,
    ) -> bool {
        let installed = self.installed();
        let is_met = |line: &String, if_missing: bool| {
            let Some(requirement) =
                parse(line).filter(|requirement| requirement.evaluate_markers(&self.markers, &[]))
            else {
                return true;
            };
            match (
                installed.get(&requirement.name),
                &requirement.version_or_url,
            ) {
                (None, _) => if_missing,
                (Some(Some(version)), Some(VersionOrUrl::VersionSpecifier(specifiers))) => {
                    specifiers.contains(version)
                }
                (Some(_), _) => true,
            }
        };
        required.into_iter().all(|line| is_met(line, false))
            && constraints.into_iter().all(|line| is_met(line, true))
    }

    /// The folders of the user's checkout that an editable install puts on the import path, as repository paths.
    pub fn editable_folders(&self, host: &Host) -> Vec<String> {
        let own = self.path.iter().filter(|folder| {
            !self
                .prefixes
                .iter()
                .any(|prefix| folder.starts_with(prefix))
        });
        own.filter_map(|folder| {
            Some(
                folder
                    .strip_prefix(host.work_tree.as_ref()?)
                    .ok()?
                    .to_str()?
                    .to_owned(),
            )
        })
        .collect()
    }

    /// Opens this Python and its packages to the sandbox, read-only.
    pub fn add_to(&self, toolchain: &mut Toolchain) {
        for prefix in &self.prefixes {
            toolchain.add_prefix(prefix);
        }
        toolchain.readable.extend(self.executable.canonicalize());
        toolchain.readable.extend(self.package_folders().cloned());
        if let Some(folder) = self.executable.parent() {
            toolchain.prepend_path(folder);
        }
        if let Some(base) = &self.user_base {
            toolchain.set("PYTHONUSERBASE", base);
        }
    }
}

/// The user's Pythons and their package folders, whose times change with each install.
pub fn watched_paths(host: &Host, root: &str) -> Vec<PathBuf> {
    let mut paths = user_environments(host, root, None);
    for prefix in paths
        .clone()
        .iter()
        .filter_map(|python| python.parent()?.parent())
    {
        let versions = prefix
            .join("lib")
            .read_dir()
            .into_iter()
            .flatten()
            .flatten();
        let is_python =
            |entry: &std::fs::DirEntry| entry.file_name().to_string_lossy().starts_with("python3");
        paths.extend(
            versions
                .filter(is_python)
                .map(|version| version.path().join("site-packages")),
        );
    }
    paths
}
