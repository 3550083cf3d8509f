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

fn is_among(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

pub fn is_lock_file(path: &str) -> bool {
    let names = "Cargo.lock package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock deno.lock poetry.lock uv.lock \
        pdm.lock pixi.lock Pipfile.lock go.sum Gemfile.lock composer.lock flake.lock mix.lock pubspec.lock Podfile.lock packages.lock.json";
    is_among(names, file_name(path))
}

pub fn is_code(path: &str) -> bool {
    is_among(
        "rs py pyi go js jsx mjs cjs ts tsx mts cts vue svelte java kt scala c h cc cpp cxx hpp hh cs rb php swift ex exs erl hs ml lua dart zig sh",
        extension(path),
    )
}

impl FileRole {
    pub fn of(path: &str) -> Self {
        let (name, stem, extension) = (file_name(path), stem(path), extension(path));
        let in_folder = |names: &str| {
            path.split('/')
                .rev()
                .skip(1)
                .any(|folder| is_among(names, folder))
        };
        let is_set_up = is_among(
            "conftest.py pytest.ini .pytest.ini nextest.toml main_test.go setup_test.go spec_helper.rb",
            name,
        ) || (is_among("jest vitest", stem)
            && is_among("js cjs mjs ts mts cts json", extension))
            || is_among("setupTests setup-tests test-setup testSetup", stem)
            || (stem == "setup" && extension != "py" && in_folder("test tests __tests__"));
        let is_named_test = is_code(path)
            && (is_among("test tests", stem)
                || stem.starts_with("test_")
                || ["_test", "_tests", "_spec", "-test"]
                    .iter()
                    .any(|ending| stem.ends_with(ending))
                || (extension == "java" && (stem.ends_with("Test") || stem.ends_with("Tests")))
                || [".test.", ".spec."].iter().any(|mark| name.contains(mark)));
        let is_manifest = is_lock_file(path)
            || is_among(
                "Cargo.toml package.json go.mod go.work pyproject.toml Pipfile Gemfile pnpm-workspace.yaml",
                name,
            )
            || (extension == "txt" && (name.contains("requirements") || in_folder("requirements")));
        match () {
            () if is_set_up => Self::TestSetUp,
            () if is_manifest && !in_folder("testdata fixtures") => Self::Manifest,
            () if is_named_test
                || in_folder("test tests __tests__ __snapshots__ __mocks__ testdata snapshots")
                || (in_folder("spec")
                    && !is_among("rs py go", extension)
                    && !in_folder("src lib")) =>
            {
                Self::Test
            }
            () if is_code(path) => Self::Source,
            () if is_among(
                "md mdx rst adoc png jpg jpeg gif svg ico",
                &extension.to_lowercase(),
            ) || is_among(
                "README LICENSE LICENCE CHANGES CHANGELOG AUTHORS NOTICE COPYING CODEOWNERS",
                &stem.to_uppercase(),
            ) || is_among(
                ".gitignore .gitattributes .editorconfig .tribunal.toml",
                name,
            ) || in_folder("docs doc .github changelog changelog.d news") =>
            {
                Self::Document
            }
            () => Self::Other,
        }
    }

    pub fn is_test(self) -> bool {
        matches!(self, Self::Test | Self::TestSetUp)
    }
}
