//! The maintainer's machine: their clone, their programs, and their settings for reaching package registries.
//!
//! What runs here is outside the sandbox, so it must never be given a checkout, and never run a package's code.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use fs_err as fs;

use super::file_tree::FileTree;
use crate::config::variable;
use crate::domain::path::RepoPath;
use crate::domain::text::{clip, one_line};
use crate::error::{Error, ErrorContext, Result};
use crate::files::{private_folder, program};

const PROXY_VARIABLES: [&str; 8] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
];
/// Each names a file or folder of certificates.
const CERTIFICATE_VARIABLES: [&str; 7] = [
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "PIP_CERT",
    "GIT_SSL_CAINFO",
];

#[derive(Clone, Debug)]
pub struct Host {
    /// The maintainer's checkout. A bare repository has none.
    pub work_tree: Option<PathBuf>,
    pub home: PathBuf,
    /// Tribunal's own cache folder.
    pub cache: PathBuf,
}

impl Host {
    /// The folder of a tool in Tribunal's cache. `install` fills it, the first time that it is asked for.
    pub fn cached_tool(
        &self,
        name: &str,
        install: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let tools = self.cache.join("tools");
        let folder = tools.join(name);
        if !folder.exists() {
            private_folder(&tools)?;
            let unfinished = tempfile::tempdir_in(&tools)?;
            install(unfinished.path())?;
            // Another Tribunal may have installed it meanwhile, and then that copy serves.
            if let Err(error) = fs::rename(unfinished.path(), &folder)
                && !folder.exists()
            {
                return Err(error.into());
            }
        }
        Ok(folder)
    }
}

/// The user's proxy and certificate settings, and the paths that those name.
pub fn network_settings() -> (BTreeMap<String, String>, Vec<PathBuf>) {
    let names = PROXY_VARIABLES.iter().chain(&CERTIFICATE_VARIABLES);
    let env = names
        .filter_map(|name| Some(((*name).to_owned(), variable(name)?)))
        .collect();
    let paths = CERTIFICATE_VARIABLES
        .iter()
        .filter_map(|name| variable(name))
        .map(PathBuf::from);
    (env, paths.collect())
}

/// The program called `name`, or an error that says how to get it.
pub fn required_program(name: &str, how_to_get: &str) -> Result<PathBuf> {
    program(name)
        .ok_or_else(|| Error::unfinished(format!("`{name}` is not on PATH")).hint(how_to_get))
}

/// A command that starts in no checkout, so that no file of a change can steer it.
pub fn host_command(program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    command.current_dir("/");
    command
}

/// Runs a program of the user's, and returns what it printed.
pub fn output_of(command: &mut Command) -> Result<String> {
    let name = Path::new(command.get_program())
        .file_name()
        .unwrap_or_default()
        .display()
        .to_string();
    let output = command.stdin(Stdio::null()).output().context(&name)?;
    if !output.status.success() {
        let complaint = one_line(&String::from_utf8_lossy(&output.stderr));
        return Err(Error::unfinished(format!(
            "{name} failed: {}",
            clip(&complaint, 400)
        )));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}

/// A temporary folder with only `manifests`, and an empty file at each of `placeholders`.
/// A package manager can run there outside the sandbox, since it has no code and none of the checkout's settings.
pub fn manifest_folder<'a>(
    files: &FileTree,
    manifests: impl Iterator<Item = &'a RepoPath>,
    placeholders: impl Iterator<Item = &'a RepoPath>,
) -> Result<tempfile::TempDir> {
    let folder = tempfile::Builder::new()
        .prefix("tribunal-manifests-")
        .tempdir()?;
    let write = |path: &RepoPath, text: &str| -> Result<()> {
        let file = folder.path().join(path);
        fs::create_dir_all(file.parent().unwrap_or(folder.path()))?;
        Ok(fs::write(file, text)?)
    };
    for path in manifests {
        write(path, &files.text(path)?)?;
    }
    for path in placeholders {
        write(path, "")?;
    }
    Ok(folder)
}

/// `url` without any user name or password.
pub fn without_credentials(url: &str) -> String {
    let Ok(mut parsed) = url::Url::parse(url) else {
        return url.into();
    };
    let is_cleared = parsed.set_username("").is_ok() && parsed.set_password(None).is_ok();
    if is_cleared {
        parsed.into()
    } else {
        url.into()
    }
}
