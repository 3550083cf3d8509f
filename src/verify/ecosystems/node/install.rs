//! Installing a project's packages: first a download that runs no package's code, and then their install scripts.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::borrowed_modules;
use super::manager::{Manager, ManagerKind, add_node, npm_registry, user_settings};
use super::package::{LOCK_FILES, MANIFEST, Package};
use crate::domain::path::{RepoPath, below, file_name, join};
use crate::domain::pattern::pattern;
use crate::error::{Error, Result};
use crate::sandbox::JobEnd;
use crate::verify::context::{InstallAccess, RunContext};
use crate::verify::file_tree::FileTree;
use crate::verify::step::Step;
use crate::verify::workspace::TREE;

/// The program that runs the package's scripts.
pub const MANAGER_FACT: &str = "node manager";
const USER_SETTINGS: &str = "run/home/.npmrc";
const GIT_STAND_IN: &str = "run/git";
const GIT_WAS_ASKED_FOR: &str = "run/git-was-asked-for";
const SETTINGS_FILES: [&str; 5] = [
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
    ".pnpmfile.cjs",
    "pnpm-workspace.yaml",
];

pub fn is_manifest(path: &str) -> bool {
    let name = file_name(path);
    name == MANIFEST
        || LOCK_FILES.contains(&name)
        || SETTINGS_FILES.contains(&name)
        || (path.contains("patches/") && name.ends_with(".patch"))
}

/// All that decides what is installed for the project at `root`. `read` gives a file's text.
pub fn dependencies(
    files: &FileTree,
    root: &str,
    read: impl Fn(&str) -> Result<String>,
) -> Result<String> {
    let is_workspace = Package::read(files, root)?.is_workspace_root(files);
    let is_its_own = |path: &&RepoPath| {
        is_workspace
            || below(root, path)
                .is_some_and(|inside| !inside.contains('/') || inside.starts_with("patches/"))
    };
    let mut text = String::new();
    for path in files
        .paths_in(root)
        .filter(|path| is_manifest(path))
        .filter(is_its_own)
    {
        let content = read(path)?.replace("\r\n", "\n");
        text += &match file_name(path) {
            MANIFEST => Package::from_manifest(
                path,
                serde_json::from_str(content.trim_start_matches('\u{feff}')).unwrap_or_default(),
            )
            .install_fields(),
            // It repeats the project's own version at its start, which is no change of dependencies.
            "package-lock.json" => pattern!(r#"(?m)^(?:  |      )"version": .*"#)
                .replacen(&content, 2, "")
                .into_owned(),
            _ => content,
        };
    }
    Ok(text)
}

pub fn install(context: &mut RunContext<'_>, root: &str) -> Result<()> {
    add_node(&mut context.toolchain)?;
    let (files, host) = (context.files(), context.side.host);
    let package = Package::read(files, root)?;
    let manager = Manager::of(files, &package)?;
    let is_borrowed = match &host.work_tree {
        Some(work_tree) if asks_for_the_same_packages(files, root, work_tree)? => {
            borrowed_modules::link(context, &package, work_tree)?
        }
        _ => false,
    };
    let needs_packages =
        package.required_names().next().is_some() || package.is_workspace_root(files);
    if !is_borrowed && needs_packages && context.side.access == InstallAccess::Offline {
        return Err(Error::unfinished("its packages are not installed"));
    }
    match manager.add_to(host, &mut context.toolchain) {
        Ok(()) => context.toolchain.set_fact(MANAGER_FACT, manager.program()),
        // npm can run the scripts, once the packages are there.
        Err(error) if is_borrowed || !needs_packages => {
            tracing::debug!(%error, "npm runs the scripts")
        }
        Err(error) => return Err(error),
    }
    context.toolchain.set("npm_config_update_notifier", "false");
    if is_borrowed || !needs_packages {
        return Ok(());
    }

    // Newer versions of Yarn load a repository's own plugins, so even their download can run its code.
    let runs_no_code = manager.kind != ManagerKind::YarnBerry;
    if !runs_no_code && context.side.access != InstallAccess::Trusted {
        context
            .workspace()
            .remove(Path::new(TREE).join(root).join(".yarnrc.yml"))?;
    }
    context
        .workspace()
        .write(USER_SETTINGS, user_settings(host, runs_no_code))?;
    download(context, root, &manager)?;
    context
        .workspace()
        .write(USER_SETTINGS, user_settings(host, false))?;
    if let Some(step) = script_step(context, root, &manager)?
        && context.run(step.installing())? != JobEnd::Exit(0)
    {
        context.toolchain.notes.push("The install script of some package failed, so tests that need it may fail on both sides.".into());
    }
    Ok(())
}

/// With another branch checked out, the clone's packages may be that branch's.
fn asks_for_the_same_packages(files: &FileTree, root: &str, work_tree: &Path) -> Result<bool> {
    // A manifest that the checkout lacks asks for nothing.
    let on_disk =
        |path: &str| Ok(std::fs::read_to_string(work_tree.join(path)).unwrap_or_default());
    Ok(dependencies(files, root, on_disk)? == dependencies(files, root, |path| files.text(path))?)
}

/// Tries the lock file as it is, or with none the versions of the commit's date, and then whatever resolves.
fn download(context: &mut RunContext<'_>, root: &str, manager: &Manager) -> Result<()> {
    let before = format!("--before={}", context.commit_date()?);
    let has_npm_lock = ["package-lock.json", "npm-shrinkwrap.json"]
        .iter()
        .any(|name| context.files().has(&join(root, name)));
    let attempts: Vec<Vec<&str>> = match manager.kind {
        ManagerKind::Npm if has_npm_lock => vec![vec!["ci"], vec!["install", "--legacy-peer-deps"]],
        ManagerKind::Npm => vec![
            vec!["install", &before],
            vec!["install", "--legacy-peer-deps", &before],
            vec!["install", "--legacy-peer-deps"],
        ],
        ManagerKind::Pnpm if manager.has_lock_file => vec![
            vec!["install", "--frozen-lockfile"],
            vec!["install", "--no-frozen-lockfile"],
        ],
        ManagerKind::Pnpm => vec![vec!["install", "--no-frozen-lockfile"]],
        ManagerKind::YarnClassic | ManagerKind::YarnBerry | ManagerKind::Bun => {
            vec![vec!["install"]]
        }
    };
    let without_scripts: &[&str] = match manager.kind {
        ManagerKind::Npm => &[
            "--ignore-scripts",
            "--loglevel=error",
            "--no-audit",
            "--no-fund",
            "--engine-strict=false",
        ],
        ManagerKind::Pnpm => &[
            "--ignore-scripts",
            "--ignore-pnpmfile",
            "--reporter=append-only",
        ],
        ManagerKind::YarnClassic => &[
            "--ignore-scripts",
            "--ignore-engines",
            "--pure-lockfile",
            "--non-interactive",
        ],
        ManagerKind::YarnBerry => &["--mode=skip-build"],
        ManagerKind::Bun => &["--ignore-scripts", "--backend=copyfile"],
    };
    if manager.kind == ManagerKind::YarnClassic {
        point_lock_file_at_npm_registry(context, root)?;
    }
    let mut git_option = match manager.kind {
        ManagerKind::Npm => Some(withhold_git(context)?),
        _ => None,
    };
    let purpose = format!("install its packages with {}", manager.program());
    let mut result = Ok(());
    for arguments in attempts {
        let step = manager_step(context, root, manager)?
            .args(arguments)
            .args(without_scripts)
            .downloading();
        result = context.run_required(&purpose, step.clone().args(&git_option));
        if result.is_err() && git_option.is_some() && context.workspace().has(GIT_WAS_ASKED_FOR) {
            allow_git(context)?;
            git_option = None;
            result = context.run_required(&purpose, step);
        }
        if result.is_ok() || context.side.watch.cancel.is_cancelled() {
            break;
        }
    }
    result
}

/// npm builds a dependency from git with that dependency's own scripts, whatever its flags say. So it first gets a
/// stand-in for git, which only notes that it was called. Returns npm's option for that.
fn withhold_git(context: &RunContext<'_>) -> Result<String> {
    let workspace = context.workspace();
    let stand_in = workspace.write(
        GIT_STAND_IN,
        "#!/bin/sh\n: > \"$0-was-asked-for\"\nexit 1\n",
    )?;
    fs_err::set_permissions(
        workspace.resolve(GIT_STAND_IN)?,
        Permissions::from_mode(0o755),
    )?;
    Ok(format!("--git={}", stand_in.display()))
}

/// A trusted commit's install may run its dependencies' code, but never with the registry's credentials.
fn allow_git(context: &RunContext<'_>) -> Result<()> {
    if context.side.access != InstallAccess::Trusted {
        return Err(Error::unfinished(
            "a dependency comes from git, and downloading it would run its code",
        )
        .hint("Check the change out and run `npm install`; that `node_modules` is then used."));
    }
    context
        .workspace()
        .write(USER_SETTINGS, user_settings(context.side.host, false))?;
    Ok(())
}

/// Yarn's first version writes whole addresses into its lock file, and would pass the user's registry by.
fn point_lock_file_at_npm_registry(context: &RunContext<'_>, root: &str) -> Result<()> {
    let path = join(root, "yarn.lock");
    if context.files().has(&path) {
        let replacement = format!("resolved \"{}/", npm_registry()?.trim_end_matches('/'));
        let text = context.files().text(&path)?;
        let default_registry =
            pattern!(r#"resolved "https://registry\.(?:yarnpkg\.com|npmjs\.org)/"#);
        context.workspace().write(
            Path::new(TREE).join(&path),
            default_registry
                .replace_all(&text, regex::NoExpand(&replacement))
                .as_bytes(),
        )?;
    }
    Ok(())
}

fn manager_step(context: &RunContext<'_>, root: &str, manager: &Manager) -> Result<Step> {
    let cache = context.download_cache(manager.program());
    let step = Step::new(root, [manager.program()]);
    Ok(match manager.kind {
        ManagerKind::Npm => step.env("npm_config_cache", cache),
        // A hard link would let tests write into the store.
        ManagerKind::Pnpm => step
            .arg(format!("--config.store-dir={}", cache.display()))
            .arg("--config.package-import-method=copy"),
        ManagerKind::YarnClassic => step
            .env("YARN_CACHE_FOLDER", cache)
            .env("YARN_REGISTRY", npm_registry()?),
        ManagerKind::YarnBerry => step
            .env("YARN_GLOBAL_FOLDER", cache)
            .env("YARN_NPM_REGISTRY_SERVER", npm_registry()?)
            .env("YARN_ENABLE_IMMUTABLE_INSTALLS", "false")
            .env("YARN_ENABLE_HARDENED_MODE", "false"),
        ManagerKind::Bun => step.env("BUN_INSTALL_CACHE_DIR", cache),
    })
}

/// The step that runs the dependencies' install scripts. The project's own scripts run on each side.
fn script_step(context: &RunContext<'_>, root: &str, manager: &Manager) -> Result<Option<Step>> {
    Ok(match manager.kind {
        ManagerKind::Pnpm | ManagerKind::YarnBerry => {
            Some(manager_step(context, root, manager)?.arg("rebuild"))
        }
        // npm would also build the workspace's own packages, and that output must not be shared between sides.
        _ if Package::read(context.files(), root)?.is_workspace_root(context.files()) => None,
        _ => Some(Step::new(root, ["npm", "rebuild"])),
    })
}
