//! What a project's scripts declare. A *script* is a `CMakeLists.txt` or a `.cmake` file. They are read, and not run.

use std::collections::BTreeSet;

use crate::domain::path::{below, extension, file_name, join};
use crate::domain::pattern::pattern;
use crate::error::Result;
use crate::verify::ecosystems::ownership::is_own_code;
use crate::verify::file_tree::FileTree;

const MAIN_SCRIPT: &str = "CMakeLists.txt";
/// An option with one of these words turns tests off, or turns on tests that need more than a compiler.
const UNWANTED_OPTION_WORDS: &[&str] = &["NO", "DISABLE", "SKIP", "WITHOUT", "FUZZ", "CUDA", "GPU"];

pub fn is_script(path: &str) -> bool {
    file_name(path) == MAIN_SCRIPT || extension(path) == "cmake"
}

/// The outermost folders that declare a project with tests.
pub fn project_roots(files: &FileTree) -> Result<Vec<String>> {
    let mut folders: Vec<&str> = files.folders_with(MAIN_SCRIPT).collect();
    folders.sort_by_key(|folder| folder.len());
    let mut roots: Vec<String> = Vec::new();
    for folder in folders {
        let is_nested = roots.iter().any(|root| below(root, folder).is_some());
        if is_nested || !is_own_code(folder) {
            continue;
        }
        let main_script = without_comments(&files.text(&join(folder, MAIN_SCRIPT))?);
        let is_project = pattern!(r"(?im)^\s*project\s*\(").is_match(&main_script);
        if is_project && declares_tests(&own_scripts(files, folder)?) {
            roots.push(folder.into());
        }
    }
    Ok(roots)
}

/// The text of the project's own scripts, without comments.
pub fn own_scripts(files: &FileTree, root: &str) -> Result<String> {
    let mut text = String::new();
    for path in files.paths_in(root) {
        if is_script(path) && is_own_code(path) {
            text += &without_comments(&files.text(path)?);
            text.push('\n');
        }
    }
    Ok(text)
}

fn without_comments(script: &str) -> String {
    pattern!(r"(?m)(^|[ \t])#.*").replace_all(script, "").into()
}

fn declares_tests(scripts: &str) -> bool {
    pattern!(r"(?im)^\s*(?:\w*add_tests?|\w+_discover_tests)\s*\(").is_match(scripts)
}

/// Whether `path` goes into a program that a test runs. The product's own program can be run by a test too, so the
/// file must also have `test` in its name.
pub fn is_source_of_test_program(scripts: &str, path: &str) -> bool {
    let name = file_name(path);
    let is_run_by_a_test = |program: &str| {
        let mut tests = pattern!(r"(?i)add_test\s*\([^)]*").find_iter(scripts);
        tests.any(|test| test.as_str().contains(program))
    };
    let mut programs =
        pattern!(r"(?i)add_executable\s*\(\s*([^\s)]+)([^)]*)").captures_iter(scripts);
    name.to_lowercase().contains("test")
        && programs.any(|found| found[2].contains(name) && is_run_by_a_test(&found[1]))
}

/// The options that make the project build its tests. Many projects have them off by default.
pub fn test_options(scripts: &str) -> BTreeSet<String> {
    let declaration = pattern!(r"(?i)option\s*\(\s*(\w+)");
    let test_option =
        pattern!(r"(?i)^(?:\w*(?:build|enable|with)_?|[a-z0-9]+_)?(?:unit_?)?test(?:s|ing)?$");
    let mut options = BTreeSet::new();
    for found in declaration.captures_iter(scripts) {
        let name = &found[1];
        let is_unwanted = name
            .to_uppercase()
            .split('_')
            .any(|word| UNWANTED_OPTION_WORDS.contains(&word));
        if test_option.is_match(name) && !is_unwanted {
            options.insert(name.to_owned());
        }
    }
    options
}

/// The commands that download other projects.
pub fn downloads(scripts: &str) -> Vec<&str> {
    pattern!(r"(?i)(?:FetchContent_Declare|ExternalProject_Add|CPMAddPackage)\s*\([^)]*\)")
        .find_iter(scripts)
        .map(|found| found.as_str())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_command_that_adds_tests_declares_them() {
        let cases = [
            ("add_test(NAME a COMMAND a)", true),
            ("  ADD_TEST (a a)", true),
            ("gtest_discover_tests(a)", true),
            ("# add_test(a a)", false),
            ("enable_testing()\npybind11_add_module(a a.cpp)", false),
        ];
        for (script, expected) in cases {
            let declares = declares_tests(&without_comments(script));
            assert_eq!(declares, expected, "{script}");
        }
    }

    #[test]
    fn only_options_for_ordinary_tests_are_turned_on() {
        let cases = [
            ("BUILD_TESTING", true),
            ("FMT_TEST", true),
            ("JSON_BuildTests", true),
            ("YAML_CPP_BUILD_TESTS", true),
            ("ENABLE_UNIT_TESTS", true),
            ("DISABLE_TESTS", false),
            ("FMT_CUDA_TEST", false),
            ("A_BUILD_NETWORK_TESTS", false),
            ("USE_LATEST", false),
        ];
        for (name, expected) in cases {
            let options = test_options(&format!("option({name} \"Help\" OFF)"));
            assert_eq!(options.contains(name), expected, "{name}");
        }
    }

    #[test]
    fn a_download_is_kept_with_its_version() {
        let script = "project(a)\nFetchContent_Declare(b\n GIT_TAG v1)\nadd_library(a a.c)";
        assert_eq!(downloads(script), ["FetchContent_Declare(b\n GIT_TAG v1)"]);
    }
}
