//! Node itself and the package managers: which one a project uses, and getting it.

use std::path::{Path, PathBuf};

use super::package::Package;
use crate::config::variable;
use crate::domain::path::join;
use crate::domain::pattern::pattern;
use crate::error::{Error, Result};
use crate::verify::file_tree::FileTree;
use crate::verify::host::{Host, host_command, output_of, required_program, without_credentials};
use crate::verify::toolchain::Toolchain;

/// How many major versions below the pinned one are tried, when this Node cannot run that.
const OLDER_MAJORS_TRIED: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ManagerKind {
    Npm,
    Pnpm,
    YarnClassic,
    YarnBerry,
    Bun,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Manager {
    pub kind: ManagerKind,
    /// A whole version, or only a major one.
    pub version: String,
    pub has_lock_file: bool,
}

/// Adds the user's Node and its npm to `toolchain`.
pub fn add_node(toolchain: &mut Toolchain) -> Result<PathBuf> {
    let on_path = required_program("node", "Install Node.js 18 or newer.")?;
    let mut node = on_path.canonicalize()?;
    if !node.ends_with("bin/node") {
        // A version manager's shim stands in for the real program.
        node = output_of(host_command(on_path).args(["-p", "process.execPath"]))?.into();
    }
    if let Some(prefix) = node.ancestors().nth(2) {
        toolchain.add_prefix(prefix);
    }
    toolchain.add_program(&node);
    Ok(node)
}

impl Manager {
    /// By `packageManager`, and then by the lock file.
    pub fn of(files: &FileTree, package: &Package) -> Result<Self> {
        let path = |name: &str| join(&package.folder, name);
        let pinned = package
            .package_manager()
            .and_then(|field| field.split('+').next()?.split_once('@'));
        let pinned = pinned.filter(|(_, version)| pattern!(r"^\d[\w.-]*$").is_match(version));
        let (kind, version) = match pinned {
            Some(("pnpm", version)) => (ManagerKind::Pnpm, version),
            Some(("yarn", version)) if version.starts_with("1.") => {
                (ManagerKind::YarnClassic, version)
            }
            Some(("yarn", version)) => (ManagerKind::YarnBerry, version),
            Some(("bun", version)) => (ManagerKind::Bun, version),
            Some(_) => (ManagerKind::Npm, ""),
            None if files.has(&path("pnpm-lock.yaml")) => (
                ManagerKind::Pnpm,
                pnpm_for_lock_file(&files.text(&path("pnpm-lock.yaml"))?),
            ),
            None if files.has(&path("package-lock.json")) => (ManagerKind::Npm, ""),
            None if files.text(&path("yarn.lock"))?.contains("__metadata:") => {
                (ManagerKind::YarnBerry, "4")
            }
            None if files.has(&path("yarn.lock")) => (ManagerKind::YarnClassic, "1"),
            None if files.has(&path("bun.lock")) || files.has(&path("bun.lockb")) => {
                (ManagerKind::Bun, "1")
            }
            None if files.has(&path("pnpm-workspace.yaml")) => (ManagerKind::Pnpm, "10"),
            None => (ManagerKind::Npm, ""),
        };
        // Before 8.4, only the last releases of pnpm 7 can download anything under Node 20 or newer.
        let version = match (
            kind,
            version
                .split('.')
                .map_while(|part| part.parse::<u32>().ok())
                .collect::<Vec<_>>()
                .as_slice(),
        ) {
            (ManagerKind::Pnpm, [..=7, ..]) => "7",
            (ManagerKind::Pnpm, [8, ..=3, ..]) => "8",
            _ => version,
        };
        let has_lock_file = super::package::LOCK_FILES
            .iter()
            .any(|name| files.has(&path(name)));
        Ok(Self {
            kind,
            version: version.into(),
            has_lock_file,
        })
    }

    pub fn program(&self) -> &'static str {
        match self.kind {
            ManagerKind::Npm => "npm",
            ManagerKind::Pnpm => "pnpm",
            ManagerKind::YarnClassic | ManagerKind::YarnBerry => "yarn",
            ManagerKind::Bun => "bun",
        }
    }

    /// Makes the manager available, at its version or the nearest that this Node can run.
    pub fn add_to(&self, host: &Host, toolchain: &mut Toolchain) -> Result<()> {
        let npm = required_program("npm", "Install npm, which comes with Node.js.")?;
        let package = match self.kind {
            ManagerKind::Npm => return Ok(()),
            ManagerKind::YarnBerry => "@yarnpkg/cli-dist",
            _ => self.program(),
        };
        let major: u32 = self
            .version
            .split('.')
            .next()
            .and_then(|major| major.parse().ok())
            .unwrap_or(1);
        let majors = (major.saturating_sub(OLDER_MAJORS_TRIED).max(1)..=major)
            .rev()
            .map(|major| major.to_string());
        let install = |folder: &Path| {
            let mut failure = Error::unfinished("no version was tried");
            for version in [self.version.clone()].into_iter().chain(majors) {
                let options = [
                    "install",
                    "--ignore-scripts",
                    "--engine-strict",
                    "--no-audit",
                    "--no-fund",
                    "--prefix",
                ];
                match output_of(
                    host_command(&npm)
                        .args(options)
                        .arg(folder)
                        .arg(format!("{package}@{version}")),
                ) {
                    Ok(_) => return Ok(()),
                    Err(error) => failure = error,
                }
            }
            Err(failure)
        };
        let name = self.program();
        let folder = host
            .cached_tool(&format!("{name}-{}", self.version), install)
            .map_err(|error| {
                error
                    .context(format!("{name} could not be fetched"))
                    .hint(format!("Check that `npm view {package}` works."))
            })?;
        toolchain.prepend_path(self.program_folder(&folder));
        toolchain.readable.push(folder);
        // Each of these managers would otherwise fetch another version of itself, or check its install before a script.
        for setting in [
            "manage_package_manager_versions",
            "package_manager_strict",
            "verify_deps_before_run",
            "engine_strict",
        ] {
            if self.kind == ManagerKind::Pnpm {
                toolchain.set(&format!("npm_config_{setting}"), "false");
                toolchain.set(&format!("pnpm_config_{setting}"), "false");
            }
        }
        toolchain.set("YARN_IGNORE_PATH", "1");
        match self.kind {
            ManagerKind::YarnBerry => toolchain.set("YARN_NODE_LINKER", "node-modules"),
            ManagerKind::YarnClassic => toolchain.set("SKIP_YARN_COREPACK_CHECK", "1"),
            _ => {}
        }
        Ok(())
    }

    /// bun's program comes in a package for each platform, which its install script would otherwise move into place.
    fn program_folder(&self, folder: &Path) -> PathBuf {
        let platforms = folder
            .join("node_modules/@oven")
            .read_dir()
            .into_iter()
            .flatten()
            .flatten();
        let mut native = platforms
            .map(|entry| entry.path().join("bin"))
            .filter(|bin| !bin.to_string_lossy().contains("musl"));
        native
            .find(|bin| bin.join(self.program()).exists())
            .unwrap_or_else(|| folder.join("node_modules/.bin"))
    }
}

fn pnpm_for_lock_file(lock_file: &str) -> &'static str {
    match pattern!(r#"lockfileVersion: *['"]?(\d+)"#)
        .captures(lock_file)
        .as_ref()
        .map(|found| &found[1])
    {
        Some("5") => "7",
        Some("6") => "8",
        _ => "10",
    }
}

/// The user's own npm settings for downloads, as an `.npmrc`.
/// Only a step that runs no package's code may have the credentials.
pub fn user_settings(host: &Host, with_credentials: bool) -> String {
    let file =
        variable("NPM_CONFIG_USERCONFIG").map_or_else(|| host.home.join(".npmrc"), PathBuf::from);
    let mut lines: Vec<String> = std::fs::read_to_string(file)
        .unwrap_or_default()
        .lines()
        .map(String::from)
        .collect();
    let registry = variable("npm_config_registry").or_else(|| variable("NPM_CONFIG_REGISTRY"));
    lines.extend(registry.map(|url| format!("registry={url}")));
    let is_about_downloads =
        pattern!(r"^\s*(?:(?:@[\w.-]+:)?registry|proxy|https-proxy|noproxy|cafile|nodedir)\s*=");
    let mut settings = String::new();
    for line in lines {
        if with_credentials
            && (is_about_downloads.is_match(&line) || pattern!(r"^\s*(?://|_auth)").is_match(&line))
        {
            // The variables are filled in here, so that a repository's own `.npmrc` cannot name them.
            let filled = pattern!(r"\$\{(\w+)\??\}")
                .replace_all(&line, |found: &regex::Captures<'_>| {
                    variable(&found[1]).unwrap_or_default()
                });
            settings += &format!("{filled}\n");
        } else if is_about_downloads.is_match(&line)
            && let Some((key, value)) = line.split_once('=')
        {
            settings += &format!("{key}={}\n", without_credentials(value.trim()));
        }
    }
    settings
}

/// The registry that npm uses. Yarn has another by default, and its newer versions do not read npm's settings.
pub fn npm_registry() -> Result<String> {
    let npm = required_program("npm", "Install npm, which comes with Node.js.")?;
    Ok(without_credentials(&output_of(
        host_command(npm).args(["config", "get", "registry"]),
    )?))
}
