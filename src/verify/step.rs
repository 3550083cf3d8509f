//! A command to run in the sandbox, and what it may use.

use std::collections::BTreeMap;
use std::ffi::OsStr;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum StepKind {
    #[default]
    Offline,
    Download,
    InstallScript,
}

/// One command to run in the sandbox. It has no network unless it says so.
#[derive(Clone, Debug, Default)]
pub struct Step {
    pub(super) words: Vec<String>,
    /// From the repository's root.
    pub(super) folder: String,
    pub(super) env: BTreeMap<String, String>,
    pub(super) kind: StepKind,
    /// What the maintainer would type to do the same. A step without it is not part of the reported command.
    pub(super) reported_as: Option<String>,
}

impl Step {
    pub fn new<W: AsRef<OsStr>>(folder: &str, words: impl IntoIterator<Item = W>) -> Self {
        Self {
            folder: folder.into(),
            ..Self::default()
        }
        .args(words)
    }

    pub fn shell(folder: &str, command: &str) -> Self {
        Self::new(folder, ["/bin/sh", "-c", command])
    }

    pub fn arg(mut self, word: impl AsRef<OsStr>) -> Self {
        self.words
            .push(word.as_ref().to_string_lossy().into_owned());
        self
    }

    pub fn args<W: AsRef<OsStr>>(self, words: impl IntoIterator<Item = W>) -> Self {
        words.into_iter().fold(self, Self::arg)
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env
            .insert(name.into(), value.as_ref().to_string_lossy().into_owned());
        self
    }

    pub fn envs(mut self, variables: BTreeMap<String, String>) -> Self {
        self.env.extend(variables);
        self
    }

    /// Marks a step that downloads packages and runs none of their code.
    pub fn downloading(self) -> Self {
        Self {
            kind: StepKind::Download,
            ..self
        }
    }

    /// Marks an install step that may run a package's code. It has the network only on a trusted commit.
    pub fn installing(self) -> Self {
        Self {
            kind: StepKind::InstallScript,
            ..self
        }
    }

    /// Reports the step as `command` followed by `arguments`.
    pub fn reported_as(self, command: &str, arguments: &[String]) -> Self {
        Self {
            reported_as: Some(as_typed(&self.folder, command, arguments)),
            ..self
        }
    }
}

/// What the maintainer would type at the repository's root.
pub(super) fn as_typed(folder: &str, command: &str, arguments: &[String]) -> String {
    let mut typed = if folder.is_empty() {
        command.to_owned()
    } else {
        format!("cd {folder} && {command}")
    };
    for argument in arguments {
        typed = format!(
            "{typed} {}",
            shlex::try_quote(argument).unwrap_or(argument.into())
        );
    }
    typed
}
