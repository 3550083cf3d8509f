//! What a file is for, judged by its path.

use super::path::{extension, file_name, stem};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileRole {
    /// Product code.
    Source,
    /// A test, or a helper or data file of the tests.
    Test,
    /// It configures the tests, and so can silence them.
    TestSetUp,
    /// It declares or locks dependencies.
    Manifest,
    Document,
    Other,
}

const LOCK_FILES: &[&str] = &[
    "Cargo.lock",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "bun.lock",
    "deno.lock",
    "poetry.lock",
    "uv.lock",
    "pdm.lock",
    "pixi.lock",
    "Pipfile.lock",
    "go.sum",
    "Gemfile.lock",
    "composer.lock",
    "flake.lock",
    "mix.lock",
    "pubspec.lock",
    "Podfile.lock",
    "packages.lock.json",
];
const MANIFESTS: &[&str] = &[
    "Cargo.toml",
    "package.json",
    "go.mod",
    "go.work",
    "pyproject.toml",
    "Pipfile",
    "Gemfile",
    "pnpm-workspace.yaml",
];
const CODE_EXTENSIONS: &[&str] = &[
    "rs", "py", "pyi", "go", "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte",
    "java", "kt", "scala", "c", "h", "cc", "cpp", "cxx", "hpp", "hh", "cs", "rb", "php", "swift",
    "ex", "exs", "erl", "hs", "ml", "lua", "dart", "zig", "sh",
];
const SET_UP_FILES: &[&str] = &[
    "conftest.py",
    "pytest.ini",
    ".pytest.ini",
    "nextest.toml",
    "spec_helper.rb",
];
const SET_UP_STEMS: &[&str] = &["setupTests", "setup-tests", "test-setup", "testSetup"];
/// Files that choose which tests run, among their other jobs.
const SHARED_SETTINGS: &[&str] = &[
    "pyproject.toml",
    "setup.cfg",
    "tox.ini",
    "package.json",
    "Cargo.toml",
    "CMakeLists.txt",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "Makefile",
    "Rakefile",
];
const TEST_FOLDERS: &[&str] = &[
    "test",
    "tests",
    "__tests__",
    "__snapshots__",
    "__mocks__",
    "testdata",
    "snapshots",
];
const TEST_ENDINGS: &[&str] = &["_test", "_tests", "_spec", "-test"];
const SAMPLE_FOLDERS: &[&str] = &[
    "fixtures",
    "__fixtures__",
    "fixture",
    "testdata",
    "test-data",
    "test_data",
];
const NOT_PRODUCT_FOLDERS: &[&str] = &[
    "examples",
    "example",
    "docs",
    "doc",
    "vendor",
    "third_party",
    "node_modules",
    "benchmarks",
    "benchmark",
    "templates",
];
const DOCUMENT_EXTENSIONS: &[&str] = &[
    "md", "mdx", "rst", "adoc", "png", "jpg", "jpeg", "gif", "svg", "ico",
];
const DOCUMENT_STEMS: &[&str] = &[
    "README",
    "LICENSE",
    "LICENCE",
    "CHANGES",
    "CHANGELOG",
    "AUTHORS",
    "NOTICE",
    "COPYING",
    "CODEOWNERS",
];
const HOUSEKEEPING_FILES: &[&str] = &[
    ".gitignore",
    ".gitattributes",
    ".editorconfig",
    ".tribunal.toml",
];
const DOCUMENT_FOLDERS: &[&str] = &["docs", "doc", ".github", "changelog", "changelog.d", "news"];

fn is_in_folder(path: &str, names: &[&str]) -> bool {
    path.split('/')
        .rev()
        .skip(1)
        .any(|folder| names.contains(&folder))
}

pub fn is_lock_file(path: &str) -> bool {
    LOCK_FILES.contains(&file_name(path))
}

pub fn is_code(path: &str) -> bool {
    CODE_EXTENSIONS.contains(&extension(path))
}

/// Whether a file is input for tests, even if it looks like code or like a project of its own.
pub fn is_sample(path: &str) -> bool {
    is_in_folder(path, SAMPLE_FOLDERS)
}

/// Whether a file or folder is an example, a sample or someone else's code.
pub fn is_outside_product(path: &str) -> bool {
    path.split('/')
        .any(|part| SAMPLE_FOLDERS.contains(&part) || NOT_PRODUCT_FOLDERS.contains(&part))
}

/// These folders can also hold a product of that name, so they decide nothing about its tests.
pub fn may_be_benchmark(path: &str) -> bool {
    is_in_folder(path, &["bench", "benches"])
}

/// Whether a file records what a test expects, and is often written again by the test when it is missing.
pub fn is_snapshot(path: &str) -> bool {
    let is_in_snapshots =
        is_in_folder(path, &["__snapshots__", "snapshots", "golden"]) && !is_code(path);
    is_in_snapshots
        || matches!(extension(path), "snap" | "golden" | "ambr")
        || file_name(path).contains(".snap.")
}

/// Whether a file can decide which tests run, or how.
pub fn is_test_settings(path: &str) -> bool {
    let name = file_name(path);
    let is_runner_settings =
        name.starts_with(".mocharc") || name == ".rspec" || matches!(stem(name), "vite" | "ava");
    is_test_set_up(path) || is_runner_settings || SHARED_SETTINGS.contains(&name)
}

fn is_test_set_up(path: &str) -> bool {
    let is_runner_settings = matches!(stem(path), "jest" | "vitest")
        && matches!(
            extension(path),
            "js" | "cjs" | "mjs" | "ts" | "mts" | "cts" | "json"
        );
    let is_set_up_script = stem(path) == "setup"
        && extension(path) != "py"
        && is_in_folder(path, &["test", "tests", "__tests__"]);
    SET_UP_FILES.contains(&file_name(path))
        || SET_UP_STEMS.contains(&stem(path))
        || is_runner_settings
        || is_set_up_script
}

fn is_manifest(path: &str) -> bool {
    let is_requirements = extension(path) == "txt"
        && (file_name(path).contains("requirements") || is_in_folder(path, &["requirements"]));
    (is_lock_file(path) || MANIFESTS.contains(&file_name(path)) || is_requirements)
        && !is_sample(path)
}

fn is_test(path: &str) -> bool {
    let (name, stem, extension) = (file_name(path), stem(path), extension(path));
    let is_named_as_test = matches!(stem, "test" | "tests")
        || stem.starts_with("test_")
        || TEST_ENDINGS.iter().any(|ending| stem.ends_with(ending))
        || (extension == "java" && (stem.ends_with("Test") || stem.ends_with("Tests")))
        || name.contains(".test.")
        || name.contains(".spec.");
    // In these languages and folders, `spec` more often means a specification.
    let is_spec = is_in_folder(path, &["spec"])
        && !matches!(extension, "rs" | "py" | "go")
        && !is_in_folder(path, &["src", "lib"]);
    (is_code(path) && is_named_as_test) || is_in_folder(path, TEST_FOLDERS) || is_spec
}

fn is_document(path: &str) -> bool {
    DOCUMENT_EXTENSIONS.contains(&extension(path).to_lowercase().as_str())
        || DOCUMENT_STEMS.contains(&stem(path).to_uppercase().as_str())
        || HOUSEKEEPING_FILES.contains(&file_name(path))
        || is_in_folder(path, DOCUMENT_FOLDERS)
}

impl FileRole {
    pub fn of(path: &str) -> Self {
        if is_test_set_up(path) {
            Self::TestSetUp
        } else if is_manifest(path) {
            Self::Manifest
        } else if is_test(path) {
            Self::Test
        } else if is_code(path) {
            Self::Source
        } else if is_document(path) {
            Self::Document
        } else {
            Self::Other
        }
    }

    pub fn is_test(self) -> bool {
        matches!(self, Self::Test | Self::TestSetUp)
    }
}

#[cfg(test)]
mod tests {
    use super::FileRole::{self, Document, Manifest, Other, Source, Test, TestSetUp};

    #[test]
    fn a_path_tells_a_files_role() {
        let cases = [
            ("src/calc.py", Source),
            ("docker/init.c", Source),
            ("spec/calc.py", Source),
            ("spec/calc_helper.rb", Test),
            ("main_test.go", Test),
            ("tests/data.json", Test),
            ("tests/fixtures/package.json", Test),
            ("tests/conftest.py", TestSetUp),
            ("vitest.config.ts", TestSetUp),
            ("requirements/dev.txt", Manifest),
            ("docs/index.html", Document),
            ("settings.yaml", Other),
        ];
        for (path, role) in cases {
            assert_eq!(FileRole::of(path), role, "{path}");
        }
    }
}
