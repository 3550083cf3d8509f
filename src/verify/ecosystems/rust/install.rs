//! The user's Rust toolchain, and downloading a project's crates into the user's own cargo home.

use std::path::{Path, PathBuf};

use fs_err as fs;

use super::metadata::{LOCK_FILE, MANIFEST, manifests_only};
use crate::config::variable;
use crate::domain::path::{folder_and_above, join};
use crate::domain::pattern::pattern;
use crate::error::{ErrorContext, Result};
use crate::files::program;
use crate::verify::context::{InstallAccess, RunContext};
use crate::verify::file_tree::FileTree;
use crate::verify::host::{Host, host_command, output_of, required_program};
use crate::verify::toolchain::Toolchain;
use crate::verify::workspace::BUILD;
use crate::verify::workspace::TREE;

const HOW_TO_GET: &str = "Install Rust with rustup.";
const OWN_CARGO_HOME: &str = "env/cargo";

fn cargo_home(host: &Host) -> PathBuf {
    variable("CARGO_HOME").map_or_else(|| host.home.join(".cargo"), PathBuf::from)
}

/// The release that a `rust-toolchain` file pins.
pub fn pinned_channel(files: &FileTree, root: &str) -> Result<Option<String>> {
    for folder in folder_and_above(root) {
        let text = files.text(&join(folder, "rust-toolchain.toml"))?
            + &files.text(&join(folder, "rust-toolchain"))?;
        if let Some(found) =
            pattern!(r#"(?m)^\s*(?:channel\s*=\s*["'])?(\w[\w.-]*)["']?\s*$"#).captures(&text)
        {
            return Ok(Some(found[1].into()));
        }
    }
    Ok(None)
}

/// Adds the pinned release if it is installed, and otherwise the user's default. Returns its cargo.
pub fn add_rust(host: &Host, channel: Option<&str>, toolchain: &mut Toolchain) -> Result<PathBuf> {
    let rustc = required_program("rustc", HOW_TO_GET)?;
    let sysroot_of = |channel: Option<&str>| {
        let mut command = host_command(&rustc);
        command
            .args(["--print", "sysroot"])
            .env("RUSTUP_AUTO_INSTALL", "0")
            .envs(channel.map(|name| ("RUSTUP_TOOLCHAIN", name)));
        output_of(&mut command).map(PathBuf::from)
    };
    let sysroot = match (sysroot_of(channel), channel) {
        (Err(_), Some(channel)) => {
            toolchain.notes.push(format!("It pins Rust {channel}, and your default was used; `rustup toolchain install {channel}` gets it."));
            sysroot_of(None)?
        }
        (found, _) => found?,
    };
    let own_cargo = sysroot.join("bin/cargo");
    let cargo = if own_cargo.exists() {
        own_cargo
    } else {
        required_program("cargo", HOW_TO_GET)?
    };
    toolchain.add_program(&cargo);
    if let Some(nextest) = program("cargo-nextest") {
        toolchain.add_program(&nextest);
    }
    // The cargo home also holds registry tokens, so only these parts of it are opened.
    toolchain
        .readable
        .extend(["bin", "registry", "git"].map(|part| cargo_home(host).join(part)));
    toolchain.readable.push(sysroot);
    Ok(cargo)
}

/// Gives cargo a home of its own, with the user's downloads and mirrors but not their tokens.
pub fn prepare_workspace(context: &mut RunContext<'_>) -> Result<()> {
    let (workspace, theirs) = (context.workspace(), cargo_home(context.side.host));
    for part in ["registry", "git"]
        .into_iter()
        .filter(|part| theirs.join(part).exists())
    {
        fs::os::unix::fs::symlink(
            theirs.join(part),
            workspace.vacant(Path::new(OWN_CARGO_HOME).join(part))?,
        )?;
    }
    let mut settings = toml::Table::new();
    if theirs.join("config.toml").exists() {
        settings = crate::config::file::parse_toml(
            &fs::read(theirs.join("config.toml"))?,
            "cargo's config.toml",
        )?;
    }
    settings.retain(|key, _| key == "source");
    workspace.write(
        Path::new(OWN_CARGO_HOME).join("config.toml"),
        settings.to_string(),
    )?;
    let toolchain = &mut context.toolchain;
    toolchain.set("CARGO_HOME", workspace.sandbox_path(OWN_CARGO_HOME));
    toolchain.set(
        "CARGO_TARGET_DIR",
        workspace.sandbox_path(BUILD).join("cargo"),
    );
    toolchain.set("CARGO_NET_OFFLINE", "true");
    // A project's own settings could change the output that is read.
    toolchain.set("CARGO_TERM_QUIET", "false");
    toolchain.set("CARGO_TERM_VERBOSE", "false");
    toolchain.set("CARGO_TERM_COLOR", "never");
    Ok(())
}

/// The download runs outside the sandbox, on the manifests alone, since it runs no crate's code.
pub fn install(context: &mut RunContext<'_>, root: &str) -> Result<()> {
    let files = context.files();
    let cargo = add_rust(
        context.side.host,
        pinned_channel(files, root)?.as_deref(),
        &mut context.toolchain,
    )?;
    if files.has(&join(root, MANIFEST)) {
        let folder = manifests_only(files)?;
        let fetch = |options: &[&str]| {
            let mut command = host_command(&cargo);
            command
                .arg("fetch")
                .args(options)
                .current_dir(folder.path().join(root));
            command.env("CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS", "fallback");
            let rustc = cargo.with_file_name("rustc");
            output_of(command.envs(rustc.exists().then_some(("RUSTC", rustc))))
        };
        let lock_file = join(root, LOCK_FILE);
        let fetched = match context.side.access {
            InstallAccess::Offline => fetch(&["--offline"]),
            _ if files.has(&lock_file) => fetch(&["--offline"]).or_else(|_| fetch(&[])),
            _ => fetch(&[]).or_else(|error| fetch(&["--offline"]).or(Err(error))),
        };
        fetched.context("its crates could not be downloaded")?;
        if !files.has(&lock_file) {
            // Every side must resolve to the versions that were just downloaded.
            context.workspace().write(
                Path::new(TREE).join(&lock_file),
                fs::read(folder.path().join(&lock_file))?,
            )?;
        }
    }
    prepare_workspace(context)
}
