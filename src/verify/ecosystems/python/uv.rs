//! Getting uv, and pointing it at the user's package index.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::config::variable;
use crate::domain::pattern::pattern;
use crate::error::Result;
use crate::files::program;
use crate::verify::host::{Host, host_command, output_of, without_credentials};

/// The user's own uv, or else one that pip installs into Tribunal's cache.
pub fn find_or_install(host: &Host, python: &Path) -> Result<PathBuf> {
    if let Some(uv) = program("uv")
        .and_then(|uv| uv.canonicalize().ok())
        .filter(|uv| is_uv_itself(uv))
    {
        return Ok(uv);
    }
    let install = |folder: &Path| {
        // Only a wheel, since building a package from source runs its code.
        let arguments = [
            "-m",
            "pip",
            "install",
            "--quiet",
            "--only-binary=:all:",
            "--no-compile",
            "--target",
        ];
        let mut pythons = [Some(python.to_owned()), program("python3")]
            .into_iter()
            .flatten();
        let mut result = Ok(String::new());
        pythons.any(|python| {
            result = output_of(host_command(python).args(arguments).arg(folder).arg("uv"));
            result.is_ok()
        });
        result.map(drop)
    };
    let folder = host.cached_tool("uv", install).map_err(|error| {
        error
            .context("uv is not installed, and could not be fetched")
            .hint("Install it with `pipx install uv`.")
    })?;
    Ok(folder.join("bin/uv"))
}

/// A version manager's shim is a script that cannot run in the sandbox.
fn is_uv_itself(path: &Path) -> bool {
    const SMALLEST_BINARY: u64 = 1_000_000;
    path.ends_with("uv")
        && path
            .metadata()
            .is_ok_and(|file| file.len() > SMALLEST_BINARY)
}

/// uv's variables for the index that the user has set for uv or for pip.
/// Only a step that runs no package's code may have the credentials.
pub fn index_variables(host: &Host, with_credentials: bool) -> BTreeMap<String, String> {
    let configured = |variables: &[&str], key: &str| {
        variables
            .iter()
            .find_map(|name| variable(name))
            .or_else(|| setting_in_files(host, key))
    };
    let indexes = [
        (
            "UV_DEFAULT_INDEX",
            configured(
                &["UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"],
                "index-url",
            ),
        ),
        (
            "UV_INDEX",
            configured(
                &["UV_INDEX", "UV_EXTRA_INDEX_URL", "PIP_EXTRA_INDEX_URL"],
                "extra-index-url",
            ),
        ),
    ];
    let mut variables = BTreeMap::new();
    for (name, urls) in indexes {
        let Some(urls) = urls else { continue };
        let urls: Vec<String> = urls
            .split_whitespace()
            .map(|url| {
                if with_credentials {
                    url.into()
                } else {
                    without_credentials(url)
                }
            })
            .collect();
        variables.insert(name.into(), urls.join(" "));
    }
    variables
}

/// The file of certificates that the user has set for pip, where uv has none of its own.
pub fn pip_certificates(host: &Host) -> Option<PathBuf> {
    if variable("SSL_CERT_FILE").is_some() {
        return None;
    }
    variable("PIP_CERT")
        .or_else(|| setting_in_files(host, "cert"))
        .map(PathBuf::from)
}

fn setting_in_files(host: &Host, key: &str) -> Option<String> {
    let config =
        variable("XDG_CONFIG_HOME").map_or_else(|| host.home.join(".config"), PathBuf::from);
    let usual = [
        config.join("uv/uv.toml"),
        config.join("pip/pip.conf"),
        host.home.join(".pip/pip.conf"),
        "/etc/pip.conf".into(),
    ];
    let files = variable("PIP_CONFIG_FILE")
        .map(PathBuf::from)
        .into_iter()
        .chain(usual);
    files
        .filter_map(|file| std::fs::read_to_string(file).ok())
        .find_map(|text| {
            let mut settings =
                pattern!(r#"(?m)^([\w-]+) *= *["']?([^\s"']+)"#).captures_iter(&text);
            settings
                .find(|setting| setting[1].replace('_', "-") == key)
                .map(|setting| setting[2].to_owned())
        })
}
