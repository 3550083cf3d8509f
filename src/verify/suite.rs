//! A suite: one way to run a project's tests.

use std::collections::BTreeSet;

use crate::domain::path::RepoPath;
use crate::domain::run::RunKind;

/// One way to run a project's tests.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Suite {
    pub kind: RunKind,
    /// The runner's name, such as `cargo test`.
    pub runner: String,
    /// The packages of a workspace to test. None means all of them.
    pub members: Vec<String>,
    /// A build with other features, tags or platform than the default.
    pub variant: Option<Variant>,
    /// The test files to run. None means all of them.
    pub only: BTreeSet<RepoPath>,
    /// Set where the suite is a shell command, and not a runner that Tribunal knows.
    pub command: Option<CommandLine>,
}

/// A shell command that runs tests or a check.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CommandLine {
    pub text: String,
    /// Where it writes JUnit reports. Without them it is compared by its exit code.
    pub junit: Option<String>,
    /// Where it writes LCOV or Cobertura.
    pub coverage: Option<String>,
    /// Patterns for the files that it covers. None means all of them.
    pub paths: Vec<String>,
}

/// A build that the project may or may not support. One that builds on neither side is left out, with a note.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variant {
    /// Completes the runner's name, as in `with all features`.
    pub label: String,
    pub arguments: Vec<String>,
    /// It is only built, and its tests do not run.
    pub is_build_only: bool,
}

impl Suite {
    pub fn new(runner: impl Into<String>) -> Self {
        Self {
            runner: runner.into(),
            ..Self::default()
        }
    }

    pub fn with_variant(&self, variant: Variant) -> Self {
        Self {
            variant: Some(variant),
            ..self.clone()
        }
    }

    pub fn restricted_to(&self, files: impl IntoIterator<Item = RepoPath>) -> Self {
        Self {
            only: files.into_iter().collect(),
            ..self.clone()
        }
    }

    pub fn variant_arguments(&self) -> &[String] {
        self.variant
            .as_ref()
            .map_or(&[], |variant| &variant.arguments)
    }

    pub fn is_build_only(&self) -> bool {
        self.variant
            .as_ref()
            .is_some_and(|variant| variant.is_build_only)
    }

    /// As in `pytest in api` or `cargo test, with all features`.
    pub fn title(&self, root: &str) -> String {
        let mut title = self.runner.clone();
        if !root.is_empty() {
            title += &format!(" in {root}");
        }
        if let Some(variant) = &self.variant {
            title += &format!(", {}", variant.label);
        }
        title
    }
}
