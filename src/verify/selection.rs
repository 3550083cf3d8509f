//! Which test files a change touches, for runners that are given files.

use std::collections::{BTreeSet, HashMap};

use super::runners::Project;
use crate::domain::path::{below, extension, file_name, folder_of, stem};
use crate::domain::pattern::pattern;
use crate::domain::role::FileRole;
use crate::domain::text::{count, identifiers, some_of};

/// Past this many source files, only the tests are read, so imports are followed one step and no further.
const GRAPH_LIMIT: usize = 1_000;
/// Once this many test files are chosen, a more distant importer must also name something of the module's.
const ENOUGH: usize = 60;

pub struct Selection {
    /// None means all of them.
    pub tests: BTreeSet<String>,
    pub reason: String,
}

/// Chooses among `files`, the code of one project: the changed tests, those named after or importing a changed
/// module, and all of them if something changed that no test can be tied to.
/// `aliases` are files, each with another name that it is imported by.
pub fn select(
    project: &Project<'_>,
    files: &[&str],
    changed: &[&str],
    is_test: fn(&str) -> bool,
    aliases: &[(&str, &str)],
) -> Selection {
    let everything = |why: &str| Selection {
        tests: BTreeSet::new(),
        reason: format!("all tests, since {why}"),
    };
    let (changed_tests, others): (Vec<&str>, Vec<&str>) =
        changed.iter().partition(|path| is_test(path));
    let is_module = |path: &&str| {
        files.iter().any(|file| extension(file) == extension(path))
            && FileRole::of(path) != FileRole::TestSetUp
    };
    // New test data is for the changed tests, but any test may read the old.
    let is_new_data = |path: &str| {
        FileRole::of(path) == FileRole::Test && !changed_tests.is_empty() && !project.base.has(path)
    };
    if let Some(path) = others
        .iter()
        .find(|path| !is_module(path) && !is_new_data(path))
    {
        return everything(&format!("{path} changed"));
    }
    let modules: Vec<&str> = others.into_iter().filter(is_module).collect();
    let importers = importers(
        project,
        files
            .iter()
            .copied()
            .filter(|path| files.len() <= GRAPH_LIMIT || FileRole::of(path).is_test()),
    );

    let mut tests: BTreeSet<&str> = changed_tests.iter().copied().collect();
    let mut left_out = BTreeSet::new();
    // One test file can import another.
    for module in modules.iter().chain(&changed_tests) {
        let mut reached = BTreeSet::from([*module]);
        let mut found: BTreeSet<&str> = files
            .iter()
            .copied()
            .filter(|file| is_test(file) && is_named_after(file, module))
            .collect();
        let mut frontier = vec![*module];
        if file_name(module) == "__init__.py" {
            // Importing any module of a package runs this file first.
            let inside = files
                .iter()
                .copied()
                .filter(|file| below(folder_of(module), file).is_some());
            found.extend(inside.clone().filter(|file| is_test(file)));
            frontier.extend(inside);
        }
        for distance in 0.. {
            let aliased = aliases
                .iter()
                .filter(|(path, _)| frontier.contains(path))
                .map(|(_, name)| *name);
            frontier = (frontier.iter().map(|path| module_name(path)).chain(aliased))
                .filter_map(|name| importers.get(name))
                .flatten()
                .copied()
                .filter(|path| reached.insert(path))
                .collect();
            let set_ups = frontier
                .iter()
                .filter(|path| FileRole::of(path) == FileRole::TestSetUp)
                .map(|path| folder_of(path));
            let governed = set_ups
                .flat_map(|folder| files.iter().filter(move |file| file.starts_with(folder)));
            let mut next: BTreeSet<&str> = frontier
                .iter()
                .chain(governed)
                .copied()
                .filter(|path| is_test(path) && !found.contains(path))
                .collect();
            if frontier.is_empty() {
                break;
            }
            if distance > 0 && !found.is_empty() && found.len() + next.len() > ENOUGH {
                // A package often re-exports its modules, so that its tests import none of them.
                let defined = defined_names(project, module);
                left_out.extend(next.iter().copied());
                next.retain(|test| {
                    identifiers(&project.text(test)).any(|name| defined.contains(name))
                });
            }
            found.extend(next);
        }
        if found.is_empty() && !is_test(module) && project.base.has(module) {
            return everything(&format!("no test is tied to {module}"));
        }
        tests.extend(found);
    }
    if tests.is_empty() {
        return everything(&format!("no test is tied to {}", some_of(&modules)));
    }
    let left_out = left_out.difference(&tests).count();
    let reasons = [
        (!changed_tests.is_empty())
            .then(|| format!("{} changed", count(changed_tests.len(), "test file"))),
        (tests.len() > changed_tests.len()).then(|| {
            format!(
                "{} tied to {}",
                count(tests.len() - changed_tests.len(), "test file"),
                some_of(&modules)
            )
        }),
        (left_out > 0).then(|| format!("{} left out", count(left_out, "distant test file"))),
        (files.len() > GRAPH_LIMIT && !modules.is_empty())
            .then(|| "indirect imports not followed".into()),
    ];
    Selection {
        tests: tests.into_iter().map(String::from).collect(),
        reason: reasons.into_iter().flatten().collect::<Vec<_>>().join("; "),
    }
}

/// The names that a module defines at its top level, on either side.
fn defined_names(project: &Project<'_>, module: &str) -> BTreeSet<String> {
    let definition = pattern!(
        r"(?x)
            (?m)^(?:(?:export|default|abstract|async)\ +)*(?:(?:def|class|function|enum|const|let|var)[\ *]+(\w+)
            |(?:(?:module\.)?exports\.)?(\w+)\ *[:=])"
    );
    let text = [project.base, project.head]
        .map(|side| side.text(project.repo, module))
        .join("\n");
    definition
        .captures_iter(&text)
        .filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str().into()))
        .collect()
}

/// The name that a file is imported by.
pub fn module_name(path: &str) -> &str {
    if matches!(stem(path), "__init__" | "__main__" | "index") {
        file_name(folder_of(path))
    } else {
        stem(path)
    }
}

/// The module that a test file is named after.
pub fn subject_of(test: &str) -> &str {
    stem(test)
        .trim_start_matches("test_")
        .trim_end_matches("_test")
        .trim_end_matches("-test")
}

fn is_named_after(test: &str, module: &str) -> bool {
    subject_of(test) == module_name(module).trim_start_matches('_')
}

/// For each module's name, the files that import something of that name.
fn importers<'a>(
    project: &Project<'_>,
    files: impl Iterator<Item = &'a str>,
) -> HashMap<String, Vec<&'a str>> {
    let mut importers: HashMap<String, Vec<&str>> = HashMap::new();
    for path in files {
        let text = project.text(path);
        let mut names = imported_names(path, &text);
        if extension(path) == "py" {
            // Importing `a.b` runs `a` too.
            let dotted =
                pattern!(r"(?m)^[ \t]*(?:from|import)[ \t]+(\w[\w.]*)\.\w").captures_iter(&text);
            names.extend(
                dotted.flat_map(|found| found[1].split('.').map(String::from).collect::<Vec<_>>()),
            );
        }
        if FileRole::of(path).is_test() {
            // A test can also load or start a module by its name.
            let quoted = pattern!(r#"["']([\w./-]+)["']"#).captures_iter(&text);
            names.extend(quoted.flat_map(|found| {
                found[1]
                    .split(['.', '/'])
                    .map(String::from)
                    .collect::<Vec<_>>()
            }));
        }
        for name in names {
            importers.entry(name).or_default().push(path);
        }
    }
    importers
}

pub fn imported_names(path: &str, text: &str) -> BTreeSet<String> {
    if extension(path) == "py" {
        let statements = pattern!(
            r"(?m)^[ \t]*(?:from[ \t]+[\w.]+[ \t]+)?import[ \t]*(?:\((?:#.*|[\w\s,])*|\*|[ \t](?:\\\r?\n|[\w., \t])+)"
        )
        .find_iter(text);
        let dotted =
            statements.flat_map(|statement| statement.as_str().split([' ', '\t', '\n', ',', '(']));
        return dotted
            .filter_map(|name| identifiers(name).last())
            .map(String::from)
            .collect();
    }
    let specifiers =
        pattern!(r#"(?:from|import|require|mock)\s*\(?\s*["']([^"'\n]+)["']"#).captures_iter(text);
    let name = |specifier: &str| {
        // `..` and `./` mean the index of a folder, which goes by that folder's name.
        let ups = specifier.split('/').filter(|part| *part == "..").count();
        let folder = || {
            crate::domain::path::folders_above(path)
                .nth(ups)
                .map_or("", file_name)
        };
        match module_name(specifier.trim_start_matches('#').trim_end_matches('/')) {
            "" | "." | ".." => folder().to_owned(),
            named => named.to_owned(),
        }
    };
    specifiers.map(|found| name(&found[1])).collect()
}
