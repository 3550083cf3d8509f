//! The Go toolchain, and downloading a module's dependencies into the user's own module cache.

use std::path::{Path, PathBuf};

use crate::domain::path::{file_name, join};
use crate::error::{Error, ErrorContext, Result};
use crate::verify::context::{InstallAccess, RunContext};
use crate::verify::host::{host_command, manifest_folder, output_of, required_program};
use crate::verify::toolchain::Toolchain;
use crate::verify::workspace::BUILD;

pub const MANIFEST: &str = "go.mod";

pub fn is_manifest(path: &str) -> bool {
    matches!(
        file_name(path),
        MANIFEST | "go.sum" | "go.work" | "go.work.sum"
    )
}

/// Adds the Go that runs in `folder`. By Go's own rule, a module that asks for a newer one has it fetched and checked.
pub fn add_go(folder: &Path, may_download: bool, toolchain: &mut Toolchain) -> Result<PathBuf> {
    let on_path = required_program("go", "Install Go.")?;
    let mut command = host_command(&on_path);
    command
        .args(["env", "GOROOT", "GOMODCACHE", "CC"])
        .current_dir(folder);
    if !may_download {
        command.env("GOPROXY", "off");
    }
    let output = output_of(&mut command)
        .context("the Go that this module asks for is missing")
        .map_err(|error| error.hint("Install that version of Go."))?;
    let mut lines = output.lines();
    let (Some(root), Some(modules)) = (lines.next(), lines.next()) else {
        return Err(Error::unfinished("go names no module cache"));
    };
    let own_go = Path::new(root).join("bin/go");
    let go = if own_go.exists() { own_go } else { on_path };
    toolchain.add_program(&go);
    toolchain
        .readable
        .extend([root, modules].map(PathBuf::from));
    toolchain.set("GOROOT", root);
    toolchain.set("GOMODCACHE", modules);
    // A packaged Go can name a C compiler of its own, which the sandbox does not show.
    let is_the_systems =
        |name: &&str| !name.contains('/') && Path::new("/usr/bin").join(name).exists();
    match lines.chain(["cc"]).find(is_the_systems) {
        Some(compiler) => toolchain.set("CC", compiler),
        None => toolchain.set("CGO_ENABLED", "0"),
    }
    Ok(go)
}

pub fn prepare_workspace(context: &mut RunContext<'_>) {
    let cache = context.workspace().sandbox_path(BUILD).join("go");
    context.toolchain.set("GOCACHE", cache);
    context.toolchain.set("GOPROXY", "off");
    context.toolchain.set("GOTOOLCHAIN", "local");
}

/// The download runs outside the sandbox, on the manifests alone, since it runs no module's code.
pub fn install(context: &mut RunContext<'_>, root: &str) -> Result<()> {
    let files = context.files();
    let manifests = manifest_folder(
        files,
        files.paths_in("").filter(|path| is_manifest(path)),
        [].into_iter(),
    )?;
    let has_module = files.has(&join(root, MANIFEST));
    let folder = if has_module {
        manifests.path().join(root)
    } else {
        PathBuf::from("/")
    };
    let may_download = context.side.access != InstallAccess::Offline;
    let go = add_go(&folder, may_download, &mut context.toolchain)?;
    if has_module && !files.has(&join(root, "vendor/modules.txt")) {
        let mut command = host_command(go);
        command
            .args(["mod", "download"])
            .current_dir(&folder)
            .env("GOTOOLCHAIN", "local")
            .env_remove("GOROOT");
        if !may_download {
            command.env("GOPROXY", "off");
        }
        output_of(&mut command)
            .context("its modules could not be downloaded")
            .map_err(|error| error.hint("Check that `go mod download` works."))?;
    }
    prepare_workspace(context);
    Ok(())
}
