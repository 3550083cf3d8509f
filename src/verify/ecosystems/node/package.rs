//! What a `package.json` says of a package's tests, its dependencies and its workspace.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::domain::path::{extension, file_name, folders_above, join, stem};
use crate::domain::pattern::pattern;
use crate::domain::role::{FileRole, is_outside_product, is_sample};
use crate::error::Result;
use crate::verify::file_tree::FileTree;

pub const MANIFEST: &str = "package.json";
pub const LOCK_FILES: [&str; 6] = [
    "pnpm-lock.yaml",
    "yarn.lock",
    "bun.lock",
    "bun.lockb",
    "package-lock.json",
    "npm-shrinkwrap.json",
];
const DEPENDENCY_LISTS: [&str; 4] = [
    "dependencies",
    "devDependencies",
    "optionalDependencies",
    "peerDependencies",
];
/// The other fields that decide what gets installed.
const INSTALL_FIELDS: [&str; 5] = [
    "overrides",
    "resolutions",
    "pnpm",
    "packageManager",
    "workspaces",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum NodeRunner {
    Vitest,
    Jest,
    Mocha,
    Ava,
    Tap,
    Tape,
    #[strum(to_string = "node --test")]
    NodeTest,
}

impl NodeRunner {
    fn is_started_by(self, command: &str) -> bool {
        let name = self.to_string();
        let mut words = words_of(command).map(stem);
        words.any(|word| word == name.trim_start_matches("node "))
    }
}

fn words_of(command: &str) -> impl Iterator<Item = &str> {
    command.split([' ', '"', '\'', ';', '&'])
}

pub fn is_js_source(path: &str) -> bool {
    matches!(
        extension(path),
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" | "vue" | "svelte"
    ) && !path.contains("node_modules/")
}

/// Named as a test, as vitest and jest want.
pub fn is_marked_as_test(path: &str) -> bool {
    let name = file_name(path);
    is_js_source(path)
        && (name.contains(".test.")
            || name.contains(".spec.")
            || stem(path) == "test"
            || path.contains("__tests__/"))
}

/// mocha, ava, tape and `node --test` also take whatever is in a folder of tests.
pub fn is_among_tests(path: &str) -> bool {
    is_js_source(path)
        && FileRole::of(path) == FileRole::Test
        && !is_sample(path)
        && !path.ends_with(".d.ts")
}

/// Whether a workspace's `patterns` name `folder`. One that starts with `!` leaves folders out.
fn is_listed(patterns: &[&str], folder: &str) -> bool {
    let matches = |pattern: &str| {
        let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
        let glob = globset::GlobBuilder::new(pattern)
            .literal_separator(true)
            .build();
        glob.is_ok_and(|glob| glob.compile_matcher().is_match(folder))
    };
    let is_left_out = patterns
        .iter()
        .filter_map(|pattern| pattern.strip_prefix('!'))
        .any(matches);
    !is_left_out && patterns.iter().copied().any(matches)
}

pub struct Package {
    pub folder: String,
    manifest: Value,
}

impl Package {
    pub fn read(files: &FileTree, folder: &str) -> Result<Self> {
        Ok(Self {
            folder: folder.into(),
            manifest: files.json(&join(folder, MANIFEST))?,
        })
    }

    pub fn from_manifest(folder: &str, manifest: Value) -> Self {
        Self {
            folder: folder.into(),
            manifest,
        }
    }

    /// Every package below `root`, apart from examples and test data.
    pub fn all_in(files: &FileTree, root: &str) -> Result<Vec<Self>> {
        let is_real = |folder: &&str| {
            crate::domain::path::below(root, folder).is_some_and(|inside| {
                let is_test_data = FileRole::of(&join(inside, "index.js")).is_test();
                !is_outside_product(inside) && !is_test_data
            })
        };
        files
            .folders_with(MANIFEST)
            .filter(is_real)
            .map(|folder| Self::read(files, folder))
            .collect()
    }

    pub fn name(&self) -> Option<&str> {
        self.manifest["name"].as_str()
    }

    pub fn package_manager(&self) -> Option<&str> {
        self.manifest["packageManager"].as_str()
    }

    pub fn script(&self, name: &str) -> Option<&str> {
        self.manifest["scripts"][name].as_str()
    }

    /// Every script, one on each line.
    pub fn all_scripts(&self) -> String {
        let scripts = self.manifest["scripts"].as_object().into_iter().flatten();
        scripts
            .filter_map(|(_, script)| script.as_str())
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// `npm init` writes a `test` script that only fails.
    pub fn has_test_script(&self) -> bool {
        self.script("test").is_some_and(|script| {
            !pattern!(r"^\s*(?:echo [^&;|]*(?:&& *exit \d)?|exit \d|true|:)?\s*$").is_match(script)
        })
    }

    pub fn dependency_names(&self) -> BTreeSet<&str> {
        DEPENDENCY_LISTS
            .iter()
            .filter_map(|list| self.manifest[list].as_object())
            .flatten()
            .map(|(name, _)| name.as_str())
            .collect()
    }

    /// The dependencies that an install must bring.
    pub fn required_names(&self) -> impl Iterator<Item = &str> {
        ["dependencies", "devDependencies"]
            .iter()
            .filter_map(|list| self.manifest[list].as_object())
            .flatten()
            .map(|(name, _)| name.as_str())
    }

    /// The fields that decide what gets installed, as text.
    pub fn install_fields(&self) -> String {
        let present = DEPENDENCY_LISTS
            .iter()
            .chain(&INSTALL_FIELDS)
            .filter(|field| !self.manifest[**field].is_null());
        present
            .map(|field| format!("{} {field} {}\n", self.folder, self.manifest[field]))
            .collect()
    }

    pub fn is_workspace_root(&self, files: &FileTree) -> bool {
        !self.manifest["workspaces"].is_null()
            || files.has(&join(&self.folder, "pnpm-workspace.yaml"))
    }

    /// Whether this is a workspace whose patterns take in the package at `folder`.
    fn has_member(&self, files: &FileTree, folder: &str) -> Result<bool> {
        let workspaces = &self.manifest["workspaces"];
        let listed = workspaces.as_array().or(workspaces["packages"].as_array());
        let mut patterns: Vec<&str> = listed
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .collect();
        let pnpm_file = files.text(&join(&self.folder, "pnpm-workspace.yaml"))?;
        if let Some(list) = pattern!(r"(?m)^packages:(.*(?:\n[ #-].*|\n\r?$)*)")
            .captures(&pnpm_file)
            .and_then(|found| found.get(1))
        {
            patterns.extend(
                pattern!(r"[!\w@.*][^\s,'\x22\]]*")
                    .find_iter(list.as_str())
                    .map(|found| found.as_str()),
            );
        }
        let inside = crate::domain::path::below(&self.folder, folder).unwrap_or(folder);
        Ok(is_listed(&patterns, inside))
    }

    /// The folder in which its dependencies are installed: its workspace's, unless it has a lock file of its own.
    pub fn install_root(&self, files: &FileTree) -> Result<String> {
        if !self.folder.is_empty()
            && !LOCK_FILES
                .iter()
                .any(|name| files.has(&join(&self.folder, name)))
        {
            for folder in folders_above(&self.folder) {
                if Self::read(files, folder)?.has_member(files, &self.folder)? {
                    return Ok(folder.into());
                }
            }
        }
        Ok(self.folder.clone())
    }

    /// The `test` script, with the scripts that it names and those that run before and after them.
    pub fn test_commands(&self) -> String {
        self.test_steps().join(" ")
    }

    /// The same commands, one by one, in the order in which they run.
    fn test_steps(&self) -> Vec<&str> {
        let mut steps = Vec::new();
        self.add_steps_of("test", &mut BTreeSet::from(["test"]), &mut steps);
        steps
    }

    fn add_steps_of<'a>(
        &'a self,
        name: &str,
        seen: &mut BTreeSet<&'a str>,
        steps: &mut Vec<&'a str>,
    ) {
        let names = [format!("pre{name}"), name.into(), format!("post{name}")];
        for step in names
            .iter()
            .filter_map(|name| self.script(name))
            .flat_map(|script| script.split("&&"))
        {
            steps.push(step.trim());
            for word in words_of(step) {
                if self.script(word).is_some() && seen.insert(word) {
                    self.add_steps_of(word, seen, steps);
                }
            }
        }
    }

    /// Whether the `test` script does anything after it has started `runner`.
    pub fn has_step_after(&self, runner: Option<NodeRunner>) -> bool {
        let steps = self.test_steps();
        let starts_runner = |step: &&str| runner.is_some_and(|runner| runner.is_started_by(step));
        steps.iter().position(starts_runner).unwrap_or(0) + 1 < steps.len()
    }

    /// The runner that its scripts start, or else one that it depends on or that its tests import.
    pub fn runner(&self, files: &FileTree) -> Result<Option<NodeRunner>> {
        let runners = <NodeRunner as strum::VariantArray>::VARIANTS;
        let commands = self.test_commands();
        let in_script = runners
            .iter()
            .find(|runner| runner.is_started_by(&commands));
        let dependencies = self.dependency_names();
        let installed = runners
            .iter()
            .find(|runner| dependencies.contains(runner.to_string().as_str()));
        if let Some(runner) = in_script.or(installed) {
            return Ok(Some(*runner));
        }
        let is_its_own = |path: &str| {
            folders_above(path)
                .find(|folder| files.has(&join(folder, MANIFEST)))
                .unwrap_or("")
                == self.folder
        };
        for path in files
            .paths_in(&self.folder)
            .filter(|path| is_among_tests(path) && is_its_own(path))
        {
            let source = files.text(path)?;
            if source.contains("node:test") {
                return Ok(Some(NodeRunner::NodeTest));
            }
            // A script can start vitest through a tool that brings it along.
            if self.has_test_script() && pattern!(r#"from ["']vitest["']"#).is_match(&source) {
                return Ok(Some(NodeRunner::Vitest));
            }
        }
        Ok(None)
    }

    pub fn has_tests(&self, files: &FileTree) -> Result<bool> {
        Ok(self.has_test_script() || self.runner(files)?.is_some())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_placeholder_is_no_test_script() {
        let cases = [
            ("echo \"Error: no test specified\" && exit 1", false),
            ("exit 0", false),
            ("echo start && jest", true),
            ("node test.js", true),
        ];
        for (script, expected) in cases {
            let package = Package::from_manifest("", json!({ "scripts": { "test": script } }));
            assert_eq!(package.has_test_script(), expected, "{script}");
        }
    }

    #[test]
    fn scripts_that_the_test_script_names_are_followed() {
        let scripts = json!({ "test": "npm run lint && npm run unit", "unit": "mocha && npm test", "lint": "xo", "other": "jest" });
        let commands = Package::from_manifest("", json!({ "scripts": scripts })).test_commands();
        assert!(
            commands.contains("mocha") && commands.contains("xo") && !commands.contains("jest"),
            "{commands}"
        );
    }

    #[test]
    fn a_workspace_holds_only_the_folders_that_it_lists() {
        let patterns = ["./packages/*", "tools/**", "!packages/old"];
        let cases = [
            ("packages/a", true),
            ("tools/a/b", true),
            ("packages/a/b", false),
            ("packages/old", false),
            ("site", false),
        ];
        for (folder, expected) in cases {
            assert_eq!(is_listed(&patterns, folder), expected, "{folder}");
        }
    }
}
