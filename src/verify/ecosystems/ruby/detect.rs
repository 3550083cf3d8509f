//! Finding Ruby projects. A project is a folder with RSpec files in `spec`, or with minitest files in `test`.

use std::collections::{BTreeMap, BTreeSet};

use crate::domain::path::{
    below, extension, file_name, folder_and_above, folder_of, folders_above, join, stem,
};
use crate::domain::pattern::pattern;
use crate::error::Result;
use crate::verify::ecosystems::ownership::is_own_code;
use crate::verify::file_tree::FileTree;

const TEST_FOLDERS: [&str; 2] = ["test", "spec"];
const GEMFILE: &str = "Gemfile";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum RubyRunner {
    Rspec,
    Minitest,
}

/// For each folder of tests, the runner that it is written for.
pub type TestFolders = BTreeMap<String, RubyRunner>;

pub fn is_named_as_tests(path: &str) -> bool {
    let stem = stem(path);
    let has_test_name = stem == "test"
        || stem.starts_with("test_")
        || stem.starts_with("spec_")
        || stem.ends_with("_test")
        || stem.ends_with("_spec");
    let is_helper = matches!(stem, "test_helper" | "test_helpers" | "spec_helper");
    extension(path) == "rb" && has_test_name && !is_helper && is_own_code(path)
}

/// The outermost `test` or `spec` folder that holds `path`.
pub fn test_folder_of(path: &str) -> Option<&str> {
    folders_above(path)
        .filter(|folder| TEST_FOLDERS.contains(&file_name(folder)))
        .last()
}

/// Each project's root, with its folders of tests.
pub fn find_projects(files: &FileTree) -> Result<BTreeMap<String, TestFolders>> {
    let folders: BTreeSet<&str> = files
        .paths_in("")
        .filter(|path| is_named_as_tests(path))
        .filter_map(|path| test_folder_of(path))
        .collect();
    let mut projects: BTreeMap<String, TestFolders> = BTreeMap::new();
    for folder in folders {
        if let Some(runner) = runner_of(files, folder)? {
            let project = projects.entry(folder_of(folder).into()).or_default();
            project.insert(folder.into(), runner);
        }
    }
    Ok(projects)
}

fn runner_of(files: &FileTree, folder: &str) -> Result<Option<RubyRunner>> {
    let mut has_specs = false;
    let mut uses_rspec = false;
    let mut uses_minitest = false;
    for path in files.paths_in(folder) {
        if extension(path) != "rb" || !is_own_code(path) {
            continue;
        }
        has_specs |= path.ends_with("_spec.rb");
        match runner_named_in(&files.text(path)?) {
            Some(RubyRunner::Rspec) => uses_rspec = true,
            Some(RubyRunner::Minitest) => uses_minitest = true,
            None => {}
        }
    }
    if uses_minitest && !(uses_rspec && has_specs) {
        Ok(Some(RubyRunner::Minitest))
    } else if has_specs {
        // An RSpec file can be a bare `describe` block.
        Ok(Some(RubyRunner::Rspec))
    } else {
        Ok(None)
    }
}

fn runner_named_in(source: &str) -> Option<RubyRunner> {
    let minitest = pattern!(
        r#"(?m)^\s*require\W+(?:minitest|maxitest|rails/test_help)|< *(?:::)?(?:Mini[tT]est::|ActiveSupport::TestCase)"#
    );
    if pattern!(r"(?m)^RSpec\.(?:describe|configure)").is_match(source) {
        Some(RubyRunner::Rspec)
    } else if minitest.is_match(source) {
        Some(RubyRunner::Minitest)
    } else {
        None
    }
}

pub fn has_gemspec(files: &FileTree, root: &str) -> bool {
    files
        .paths_in(root)
        .any(|path| extension(path) == "gemspec" && folder_of(path) == root)
}

/// The project's own Gemfile. The gems of one repository often share a Gemfile above them.
pub fn gemfile(files: &FileTree, root: &str) -> Option<String> {
    let nearest = folder_and_above(root).find(|folder| files.has(&join(folder, GEMFILE)))?;
    (nearest == root || has_gemspec(files, root)).then(|| join(nearest, GEMFILE))
}

pub fn is_manifest(path: &str) -> bool {
    matches!(file_name(path), GEMFILE | "Gemfile.lock") || extension(path) == "gemspec"
}

/// The Gemfile, its lock, and the lines of each gemspec that name a dependency.
pub fn dependencies(files: &FileTree, root: &str) -> Result<String> {
    let Some(gemfile) = gemfile(files, root) else {
        return Ok(String::new());
    };
    let mut text = files.text(&gemfile)? + &files.text(&format!("{gemfile}.lock"))?;
    for path in files.paths_in(folder_of(&gemfile)) {
        if extension(path) == "gemspec" {
            let gemspec = files.text(path)?;
            text.extend(gemspec.lines().filter(|line| line.contains("_dependency")));
        }
    }
    Ok(text)
}

/// Whether the project's Gemfile can load the gem at `other_root` from the repository.
pub fn uses(files: &FileTree, root: &str, other_root: &str) -> Result<bool> {
    let Some(gemfile) = gemfile(files, root) else {
        return Ok(false);
    };
    let text = files.text(&gemfile)?;
    let mut local_gems = pattern!(r#"\bpath\b[\s:=>(]+["']([^"']+)"#).captures_iter(&text);
    Ok(local_gems.any(|found| below(&join(folder_of(&gemfile), &found[1]), other_root).is_some()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn helpers_and_samples_are_not_tests() {
        let cases = [
            ("spec/calc_spec.rb", true),
            ("test/test_calc.rb", true),
            ("test/models/calc_test.rb", true),
            ("test/test_helper.rb", false),
            ("test/fixtures/a_test.rb", false),
            ("test/test_calc.py", false),
        ];
        for (path, expected) in cases {
            assert_eq!(is_named_as_tests(path), expected, "{path}");
        }
    }

    #[test]
    fn a_file_names_its_runner() {
        let cases = [
            ("require 'minitest/autorun'", Some(RubyRunner::Minitest)),
            (
                "class A < ActiveSupport::TestCase",
                Some(RubyRunner::Minitest),
            ),
            ("RSpec.describe Calc do", Some(RubyRunner::Rspec)),
            ("require 'test/unit'", None),
        ];
        for (source, expected) in cases {
            assert_eq!(runner_named_in(source), expected, "{source}");
        }
    }
}
