//! Which modules a Python or JavaScript file imports, by name alone.
//!
//! This is a quick guess. It orders tests and describes a repository, and never decides a verdict.

use std::collections::BTreeSet;

use crate::domain::path::{extension, file_name, folder_of, folders_above, stem};
use crate::domain::pattern::pattern;
use crate::domain::text::identifiers;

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

pub fn imported_names(path: &str, text: &str) -> BTreeSet<String> {
    if extension(path) == "py" {
        python_imports(text)
    } else {
        javascript_imports(path, text)
    }
}

fn python_imports(text: &str) -> BTreeSet<String> {
    let statement = pattern!(
        r"(?m)^[ \t]*(?:from[ \t]+[\w.]+[ \t]+)?import[ \t]*(?:\((?:#.*|[\w\s,])*|\*|[ \t](?:\\\r?\n|[\w., \t])+)"
    );
    let dotted_names = statement
        .find_iter(text)
        .flat_map(|found| found.as_str().split([' ', '\t', '\n', ',', '(']));
    dotted_names
        .filter_map(|name| identifiers(name).last())
        .map(String::from)
        .collect()
}

fn javascript_imports(path: &str, text: &str) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for found in
        pattern!(r#"(?:from|import|require|mock)\s*\(?\s*["']([^"'\n]+)["']"#).captures_iter(text)
    {
        let specifier = &found[1];
        let name = match module_name(specifier.trim_start_matches('#').trim_end_matches('/')) {
            // `..` and `./` mean the index of a folder, which goes by that folder's name.
            "" | "." | ".." => {
                let levels_up = specifier.split('/').filter(|part| *part == "..").count();
                folders_above(path).nth(levels_up).map_or("", file_name)
            }
            name => name,
        };
        names.insert(name.to_owned());
    }
    names
}
