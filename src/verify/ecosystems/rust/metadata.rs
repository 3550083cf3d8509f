//! What cargo says of a workspace's packages: who uses whom, and their features and targets.

use std::collections::BTreeSet;
use std::path::Path;

use cargo_metadata::{Metadata, Package};

use crate::domain::path::{RepoPath, below, extension, file_name, folder_of, join};
use crate::error::{Error, Result};
use crate::sandbox::JobEnd;
use crate::verify::context::RunContext;
use crate::verify::file_tree::FileTree;
use crate::verify::host::{host_command, manifest_folder, output_of, required_program};
use crate::verify::step::Step;

pub const MANIFEST: &str = "Cargo.toml";
pub const LOCK_FILE: &str = "Cargo.lock";
const METADATA: [&str; 4] = ["metadata", "--format-version=1", "--no-deps", "--offline"];

pub fn is_manifest(path: &str) -> bool {
    matches!(file_name(path), MANIFEST | LOCK_FILE)
}

/// A folder with the manifests alone. Cargo wants each target's file to exist, so those are there but empty.
pub fn manifests_only(files: &FileTree) -> Result<tempfile::TempDir> {
    let is_target = |path: &&RepoPath| {
        let is_in_target_folder = matches!(
            file_name(folder_of(path)),
            "tests" | "benches" | "examples" | "bin"
        );
        extension(path) == "rs"
            && (is_in_target_folder || matches!(file_name(path), "lib.rs" | "main.rs" | "build.rs"))
    };
    manifest_folder(
        files,
        files.paths_in("").filter(|path| is_manifest(path)),
        files.paths_in("").filter(is_target),
    )
}

pub struct CargoWorkspace {
    pub members: Vec<Member>,
}

pub struct Member {
    /// From the repository's root.
    pub folder: String,
    pub package: Package,
}

impl CargoWorkspace {
    /// Asks the user's cargo, which sees none of the checkout's code or settings.
    pub fn read_on_host(files: &FileTree, root: &str) -> Result<Self> {
        let folder = manifests_only(files)?;
        let top = folder.path().canonicalize()?;
        let mut cargo = host_command(required_program("cargo", "Install Rust with rustup.")?);
        Self::parse(
            &output_of(cargo.args(METADATA).current_dir(top.join(root)))?,
            &top,
        )
    }

    /// `None` if this side's manifests are not valid, which the run itself then reports.
    pub fn read_in_sandbox(context: &mut RunContext<'_>, root: &str) -> Result<Option<Self>> {
        let mut json = String::new();
        let end = context.run_reading(Step::new(root, ["cargo"]).args(METADATA), |line| {
            if json.is_empty() && !line.starts_with('{') {
                return Some(line.into());
            }
            json.push_str(line);
            None
        })?;
        if end != JobEnd::Exit(0) {
            return Ok(None);
        }
        Self::parse(&json, &context.workspace().sandbox_tree_path("")).map(Some)
    }

    fn parse(json: &str, top: &Path) -> Result<Self> {
        let metadata: Metadata = serde_json::from_str(json).map_err(|error| {
            Error::unfinished("cargo's metadata cannot be read").caused_by(error)
        })?;
        let member = |package: Package| {
            let manifest = package
                .manifest_path
                .strip_prefix(top)
                .map_or("", |path| path.as_str());
            Member {
                folder: folder_of(manifest).into(),
                package,
            }
        };
        Ok(Self {
            members: metadata.packages.into_iter().map(member).collect(),
        })
    }

    /// The names of the members that hold a changed file or depend on one that does. None means all of them.
    pub fn reached(&self, root: &str, changed: &[RepoPath]) -> Vec<String> {
        let mut reached = BTreeSet::new();
        for path in changed {
            let is_shared =
                *path == join(root, MANIFEST).as_str() || *path == join(root, LOCK_FILE).as_str();
            let holders = self
                .members
                .iter()
                .filter(|member| below(&member.folder, path).is_some());
            match holders.max_by_key(|member| member.folder.len()) {
                Some(member) if !is_shared => reached.insert(member.package.name.as_str()),
                _ => return Vec::new(),
            };
        }
        let mut pending: Vec<&str> = reached.iter().copied().collect();
        while let Some(used) = pending.pop() {
            for Member { package, .. } in &self.members {
                if package
                    .dependencies
                    .iter()
                    .any(|dependency| dependency.name == used)
                    && reached.insert(package.name.as_str())
                {
                    pending.push(package.name.as_str());
                }
            }
        }
        if reached.len() == self.members.len() {
            Vec::new()
        } else {
            reached.into_iter().map(String::from).collect()
        }
    }

    /// The members called `names`, or with none all of them.
    pub fn chosen<'a>(&'a self, names: &'a [String]) -> impl Iterator<Item = &'a Member> {
        self.members.iter().filter(|member| {
            names.is_empty()
                || names
                    .iter()
                    .any(|name| *name == member.package.name.as_str())
        })
    }

    /// The features of those members that are off by default, as `--features` takes them in `root`.
    pub fn optional_features(&self, root: &str, names: &[String]) -> Vec<String> {
        let mut features = Vec::new();
        for Member { folder, package } in self.chosen(names) {
            let mut off: BTreeSet<&str> = package.features.keys().map(String::as_str).collect();
            let mut on = vec!["default"];
            while let Some(entry) = on.pop() {
                let name = entry.split('/').next().unwrap_or(entry);
                if off.remove(name) {
                    on.extend(package.features[name].iter().map(String::as_str));
                }
            }
            // Cargo's first resolver refuses the name of the package that it runs in.
            let prefix = if folder == root {
                ""
            } else {
                package.name.as_str()
            };
            features.extend(off.into_iter().map(|name| join(prefix, name)));
        }
        features
    }
}
