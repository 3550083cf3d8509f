//! Where a repository's Python projects are, and which runner each one's tests are written for.

use std::collections::BTreeSet;

use crate::domain::path::{extension, file_name, folders_above, join};
use crate::domain::pattern::pattern;
use crate::domain::role::{FileRole, is_outside_product};
use crate::error::Result;
use crate::verify::file_tree::FileTree;

/// Any of these marks a project's folder. The first three can make it a package.
pub const PROJECT_FILES: [&str; 5] = [
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "pytest.ini",
    "tox.ini",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum PythonRunner {
    Pytest,
    Unittest,
}

/// Whether pytest or unittest takes the file for tests by default.
pub fn is_named_as_tests(path: &str) -> bool {
    let name = file_name(path);
    extension(name) == "py" && (name.starts_with("test") || name.ends_with("_test.py"))
}

pub fn has_plain_test_functions(source: &str) -> bool {
    pattern!(r"(?m)^(?:async +)?def test|^class Test\w*(?:\(object\))?:|^\s*(?:import|from) pytest")
        .is_match(source)
}

/// The folders that have one of `names`, apart from those of examples and test data.
pub fn folders_with_any<'a>(files: &'a FileTree, names: &'a [&str]) -> BTreeSet<&'a str> {
    let folders = names.iter().flat_map(|name| files.folders_with(name));
    folders
        .filter(|folder| !is_outside_product(folder) && !FileRole::of(&join(folder, "x")).is_test())
        .collect()
}

/// Each project that has tests, by its folder.
pub fn find_projects(files: &FileTree) -> Result<Vec<(String, PythonRunner)>> {
    let mut roots = folders_with_any(files, &PROJECT_FILES);
    roots.insert("");
    let mut projects = Vec::new();
    for root in &roots {
        let is_its_own =
            |path: &str| folders_above(path).find(|folder| roots.contains(folder)) == Some(root);
        let own_files: Vec<&str> = files
            .paths_in(root)
            .map(|path| path.as_str())
            .filter(|path| extension(path) == "py" && is_its_own(path))
            .collect();
        if !own_files.is_empty() {
            projects.extend(
                runner_of(files, root, &own_files)?.map(|runner| ((*root).to_owned(), runner)),
            );
        }
    }
    Ok(projects)
}

fn runner_of(files: &FileTree, root: &str, own_files: &[&str]) -> Result<Option<PythonRunner>> {
    let mut settings = String::new();
    for name in PROJECT_FILES {
        settings += &files.text(&join(root, name))?;
    }
    let tests: Vec<&str> = own_files
        .iter()
        .copied()
        .filter(|path| is_named_as_tests(path) && !is_outside_product(path))
        .collect();
    let has_conftest = own_files
        .iter()
        .any(|path| file_name(path) == "conftest.py");
    let names_other_tests = pattern!(r"--doctest-|python_files").is_match(&settings);
    if names_other_tests
        || (!tests.is_empty()
            && (has_conftest
                || settings.contains("pytest")
                || files.has(&join(root, "pytest.ini"))))
    {
        return Ok(Some(PythonRunner::Pytest));
    }
    let mut runner = None;
    for path in tests {
        let source = files.text(path)?;
        if has_plain_test_functions(&source)
            || (path.ends_with("_test.py") && source.contains("def test"))
        {
            return Ok(Some(PythonRunner::Pytest));
        }
        if source.contains("TestCase") || source.contains("unittest") {
            runner = Some(PythonRunner::Unittest);
        }
    }
    Ok(runner)
}
