//! What `.pre-commit-config.yaml` says of one tool's hook.

use regex::Regex;
use serde::Deserialize;

use crate::domain::pattern::pattern;

pub const SETTINGS_FILE: &str = ".pre-commit-config.yaml";

#[derive(Default, Deserialize)]
#[serde(default)]
struct PreCommitFile {
    exclude: Option<String>,
    repos: Vec<HookSource>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct HookSource {
    repo: String,
    rev: String,
    hooks: Vec<HookEntry>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct HookEntry {
    args: Option<Vec<String>>,
    additional_dependencies: Vec<String>,
    files: Option<String>,
    exclude: Option<String>,
    pass_filenames: Option<bool>,
}

pub struct PreCommitHook {
    pub version: Option<String>,
    pub dependencies: Vec<String>,
    /// `None` if it takes the hook's own defaults.
    pub arguments: Option<Vec<String>>,
    pub passes_files: bool,
    included: Option<Regex>,
    excluded: Vec<Regex>,
}

impl PreCommitHook {
    /// The first hook from a repository that has `tool` in its address.
    pub fn of(settings: &str, tool: &str) -> Option<Self> {
        let file: PreCommitFile = serde_saphyr::from_str(settings)
            .inspect_err(|error| tracing::debug!(%error, "no pre-commit hook was read"))
            .ok()?;
        let source = file
            .repos
            .into_iter()
            .find(|source| source.repo.contains(tool))?;
        let entry = source.hooks.into_iter().next()?;
        // A frozen hook has a commit as its revision, and the version in a comment.
        let revision = settings
            .lines()
            .find(|line| line.contains("rev:") && line.contains(&source.rev))
            .unwrap_or("");
        let version = pattern!(r#"(?:rev: *["']?|frozen: *)v?(\d+(?:\.\d+)+)"#).captures(revision);
        let compiled = |text: String| {
            Regex::new(&text)
                .inspect_err(|error| tracing::debug!(%error, "a hook's pattern is left out"))
                .ok()
        };
        Some(Self {
            version: version.map(|found| found[1].to_owned()),
            dependencies: entry.additional_dependencies,
            arguments: entry.args,
            passes_files: entry.pass_filenames != Some(false),
            included: entry.files.and_then(compiled),
            excluded: file
                .exclude
                .into_iter()
                .chain(entry.exclude)
                .filter_map(compiled)
                .collect(),
        })
    }

    pub fn takes(&self, path: &str) -> bool {
        self.included
            .as_ref()
            .is_none_or(|files| files.is_match(path))
            && !self.excluded.iter().any(|files| files.is_match(path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hook_gives_its_version_its_dependencies_and_its_files() {
        let settings = "exclude: ^old/\nrepos:\n- repo: x/ruff-pre-commit\n  rev: 0a1b2c  # frozen: v0.6.1\n  hooks:\n  - id: ruff\n\
            - repo: x/mirrors-mypy\n  rev: 'v1.9.0'\n  hooks:\n  - id: mypy\n    exclude: docs\n    additional_dependencies: [attrs>=23]\n";
        assert_eq!(
            PreCommitHook::of(settings, "ruff")
                .unwrap()
                .version
                .unwrap(),
            "0.6.1"
        );
        let mypy = PreCommitHook::of(settings, "mypy").unwrap();
        assert_eq!(
            (mypy.version.as_deref(), &mypy.dependencies[..]),
            (Some("1.9.0"), &["attrs>=23".to_owned()][..])
        );
        assert_eq!(
            ["a.py", "old/a.py", "docs/a.py"].map(|path| mypy.takes(path)),
            [true, false, false]
        );
        assert!(PreCommitHook::of(settings, "pyright").is_none());
    }
}
