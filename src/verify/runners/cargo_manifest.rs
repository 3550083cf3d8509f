//! What a `Cargo.toml` says of packages, their dependencies and their features.

use std::collections::BTreeSet;

use super::Project;
use crate::domain::path::{folder_of, stem};

pub const MANIFEST: &str = "Cargo.toml";

/// The folder of the package that holds `path`.
pub fn package_of<'a>(project: &'a Project<'_>, path: &'a str) -> &'a str {
    project
        .folders_with(path, &[MANIFEST])
        .next()
        .unwrap_or_default()
}

pub fn manifest(text: &str) -> toml::Table {
    text.parse().unwrap_or_default()
}

pub fn package_name(manifest: &toml::Table) -> Option<String> {
    Some(manifest.get("package")?.get("name")?.as_str()?.into())
}

/// Whether `cargo test` runs the examples in the comments of a package's library.
pub fn runs_doc_tests(manifest: &toml::Table) -> bool {
    let setting = |key: &str| manifest.get("lib")?.get(key);
    let is_for_rust =
        |kind: &toml::Value| matches!(kind.as_str(), Some("lib" | "rlib" | "proc-macro"));
    setting("doctest").and_then(toml::Value::as_bool) != Some(false)
        && setting("crate-type")
            .and_then(toml::Value::as_array)
            .is_none_or(|kinds| kinds.iter().any(is_for_rust))
}

/// What a package needs to build or test, on any platform, by the names that it gives them.
fn dependencies(manifest: &toml::Table) -> impl Iterator<Item = (&String, &toml::Value)> {
    let platforms = manifest
        .get("target")
        .and_then(toml::Value::as_table)
        .into_iter()
        .flat_map(toml::Table::values);
    let sections = platforms
        .filter_map(toml::Value::as_table)
        .chain([manifest]);
    let lists = sections
        .flatten()
        .filter(|(key, _)| key.ends_with("dependencies"))
        .filter_map(|(_, list)| list.as_table());
    lists.flatten()
}

/// The features that a package can be asked for and does not have by default.
pub fn features_off(manifest: &toml::Table) -> BTreeSet<String> {
    let declared = manifest.get("features").and_then(toml::Value::as_table);
    let implied = |list: &'_ toml::Value| -> Vec<String> {
        list.as_array()
            .into_iter()
            .flatten()
            .filter_map(toml::Value::as_str)
            .map(String::from)
            .collect()
    };
    let mentioned: Vec<String> = declared
        .into_iter()
        .flat_map(toml::Table::values)
        .flat_map(implied)
        .collect();
    // An optional dependency is a feature too, unless some feature names it with `dep:`.
    let optional = dependencies(manifest).filter(|(name, entry)| {
        entry.get("optional").is_some() && !mentioned.contains(&format!("dep:{name}"))
    });
    let mut off: BTreeSet<String> = declared
        .into_iter()
        .flatten()
        .chain(optional)
        .map(|(name, _)| name.clone())
        .collect();
    let mut on = vec!["default".to_owned()];
    while let Some(entry) = on.pop() {
        let name = entry.split('/').next().unwrap_or_default();
        if off.remove(name) {
            on.extend(
                declared
                    .and_then(|declared| declared.get(name))
                    .map(implied)
                    .unwrap_or_default(),
            );
        }
    }
    off
}

/// Whether a package needs the one called `name`, under any alias.
pub fn depends_on(manifest: &toml::Table, workspace: &toml::Table, name: &str) -> bool {
    dependencies(manifest).any(|(alias, entry)| {
        let inherited = || {
            workspace
                .get("workspace")?
                .get("dependencies")?
                .get(alias)?
                .get("package")
        };
        entry
            .get("package")
            .or_else(inherited)
            .and_then(toml::Value::as_str)
            .unwrap_or(alias)
            == name
    })
}

/// Whether a workspace's manifest takes in the package at `folder`, which is given from the workspace's root.
pub fn is_member(workspace: &toml::Table, folder: &str) -> bool {
    let listed = |key: &str| {
        let patterns = workspace
            .get("workspace")
            .and_then(|table| table.get(key)?.as_array())
            .into_iter()
            .flatten()
            .filter_map(toml::Value::as_str);
        patterns
            .filter_map(|pattern| {
                globset::Glob::new(pattern.trim_start_matches("./").trim_end_matches('/')).ok()
            })
            .any(|glob| glob.compile_matcher().is_match(folder))
    };
    let is_path_dependency = || workspace.to_string().contains(&format!("{folder}\""));
    workspace.contains_key("workspace")
        && (folder.is_empty()
            || (!listed("exclude") && (listed("members") || is_path_dependency())))
}

/// The features without which cargo passes over the test or program at `path`, given from its package.
pub fn required_features(manifest: &toml::Table, path: &str) -> Vec<String> {
    let targets = ["test", "bin"]
        .into_iter()
        .filter_map(|kind| manifest.get(kind)?.as_array())
        .flatten();
    let is_this_file = |target: &&toml::Value| match target.get("path") {
        Some(given) => given.as_str() == Some(path),
        None => {
            matches!(folder_of(path), "tests" | "src/bin")
                && target.get("name").and_then(toml::Value::as_str) == Some(stem(path))
        }
    };
    let required = targets
        .filter(is_this_file)
        .filter_map(|target| target.get("required-features")?.as_array());
    required
        .flatten()
        .filter_map(toml::Value::as_str)
        .map(String::from)
        .collect()
}
