//! The packages of a monorepo that a change can break without touching them.

use super::{Project, is_sample, node_modules};
use crate::domain::path::{file_name, folder_of, join};
use crate::domain::pattern::pattern;
use crate::domain::role::FileRole;

/// Each language's manifests.
const MANIFESTS: [&[&str]; 4] = [
    &["package.json"],
    &["pyproject.toml", "setup.py"],
    &["go.mod"],
    &["Cargo.toml"],
];

fn package_name(manifest: &str, text: &str) -> Option<String> {
    if file_name(manifest) == "package.json" {
        return node_modules::manifest(text)["name"]
            .as_str()
            .map(String::from);
    }
    Some(
        pattern!(r#"(?m)(?:^module +|(?:^|\() *name *= *["'])([\w./-]+)"#).captures(text)?[1]
            .into(),
    )
}

fn mentions(text: &str, name: &str) -> bool {
    let words = pattern!(r"[\w@./-]+").find_iter(text);
    words
        .map(|word| word.as_str().replace('_', "-"))
        .any(|word| word.eq_ignore_ascii_case(&name.replace('_', "-")))
}

/// Whether the package of `manifest`, which has `text`, uses the one called `name`, whose manifest is `used`.
fn uses(project: &Project<'_>, (manifest, text): (&str, &str), (used, name): (&str, &str)) -> bool {
    let root = |manifest| super::cargo::owner(project, manifest).map(|(_, root)| root);
    match file_name(manifest) {
        // Cargo's runner follows the members of one workspace by itself.
        "Cargo.toml" => {
            mentions(text, name) && text.contains("path") && root(manifest) != root(used)
        }
        // The modules of a Go workspace can import each other without saying so.
        "go.mod"
            if project
                .folders_with(manifest, &["go.work"])
                .next()
                .is_some() =>
        {
            let mut code = project
                .head
                .paths_in(folder_of(manifest))
                .filter(|path| path.ends_with(".go"));
            code.any(|path| project.text(path).contains(&format!("\"{name}")))
        }
        _ => mentions(text, name),
    }
}

/// The manifests that depend on a package of `changed`, however indirectly, each with the name that it asks for.
pub(super) fn of<'a>(project: &Project<'a>, changed: &[&str]) -> Vec<(&'a str, String)> {
    let mut found = Vec::new();
    for names in MANIFESTS {
        let paths = project.head.iter().map(|(path, _)| path);
        let mut others: Vec<&str> = paths
            .filter(|path| names.contains(&file_name(path)) && !is_sample(path))
            .collect();
        if others.len() < 2 {
            continue;
        }
        let product = changed.iter().filter(|path| !FileRole::of(path).is_test());
        let folders = product.filter_map(|path| project.folders_with(path, names).next());
        let mut pending: Vec<String> = folders
            .flat_map(|folder| names.iter().map(|name| join(folder, name)))
            .collect();
        pending.sort();
        pending.dedup();
        while let Some(used) = pending.pop() {
            let Some(name) = package_name(&used, &project.text(&used)) else {
                continue;
            };
            others.retain(|other| {
                let text = project.text(other);
                let depends = folder_of(other) != folder_of(&used)
                    && uses(project, (other, &text), (&used, &name))
                    && package_name(other, &text).as_ref() != Some(&name);
                if depends {
                    pending.push((*other).into());
                    found.push((*other, name.clone()));
                }
                !depends
            });
        }
    }
    found
}
