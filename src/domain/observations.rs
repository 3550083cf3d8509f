//! What runs observe about a change's lines, beyond whether its tests pass.
//!
//! Every line number here counts in the change's head.

use serde::{Deserialize, Serialize};

use super::anchor::Anchor;
use super::claim::ProofFile;
use super::lines::Lines;
use super::path::RepoPath;

/// Which of a file's changed lines ran. A line in neither list cannot run, or was not measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileCoverage {
    pub path: RepoPath,
    pub executed: Vec<u32>,
    pub missed: Vec<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<LineTests>,
    /// A digest of the code on the missed lines.
    #[serde(default)]
    pub missed_code: String,
}

/// Lines that the same tests ran.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LineTests {
    pub lines: Vec<u32>,
    /// The first of the tests.
    pub names: Vec<String>,
    pub count: usize,
}

impl FileCoverage {
    /// Names the missed lines in a way that outlasts a push.
    pub fn key(&self) -> String {
        format!("{}\n{}", self.path, self.missed_code)
    }

    pub fn is_missed(&self, line: u32) -> bool {
        self.missed.binary_search(&line).is_ok()
    }

    pub fn is_executed(&self, line: u32) -> bool {
        self.executed.binary_search(&line).is_ok()
    }

    pub fn tests_of(&self, line: u32) -> Option<&LineTests> {
        self.tests.iter().find(|tests| tests.lines.contains(&line))
    }

    /// The missed lines, joined wherever only a few lines that cannot run lie between them.
    pub fn missed_stretches(&self) -> Vec<Lines> {
        const WIDEST_GAP: u32 = 3;
        let is_joined = |one: &u32, next: &u32| {
            next - one <= WIDEST_GAP && !(*one..*next).any(|line| self.is_executed(line))
        };
        let stretches = self.missed.chunk_by(is_joined);
        stretches
            .map(|lines| Lines::new(lines[0], lines[lines.len() - 1]))
            .collect()
    }
}

/// How a call's result changed, the most telling first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DifferenceClass {
    /// A value became an exception or a hang.
    NowFails,
    /// An exception or a hang became a value.
    NowAccepts,
    Value,
    /// One exception became another.
    Exception,
    /// Only an exception's message changed.
    Message,
    /// The input is of a type that no test gives there.
    UnusualInput,
}

/// A call, and what it gives on each side.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallResults {
    pub call: String,
    pub base: String,
    pub head: String,
}

/// One cause for which calls give another result on the head than on the base.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    /// The smallest call that shows it.
    pub example: CallResults,
    /// Calls that show it too, and are close to the tests' own.
    pub further_examples: Vec<CallResults>,
    /// The changed line that causes it.
    pub path: RepoPath,
    pub line: u32,
    pub class: DifferenceClass,
    /// The change's own tests show a difference of this kind on this line.
    pub expected: bool,
    /// Every changed line that the call runs.
    pub passes_through: Vec<(RepoPath, u32)>,
    /// A test that passes with the base's result.
    pub test: Option<ProofFile>,
    /// Names the cause in a way that outlasts a push.
    pub key: String,
}

impl Difference {
    pub fn anchor(&self) -> Anchor {
        Anchor::on_line(&self.path, self.line)
    }

    /// Whether it is worth a question to the author.
    pub fn is_surprising(&self) -> bool {
        !self.expected && self.class <= DifferenceClass::Value
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum MutantOutcome {
    #[strum(to_string = "not caught")]
    NotCaught,
    /// It has not been judged.
    Inconclusive,
    Caught,
}

/// A small edit of one changed line, and whether the tests notice it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mutant {
    pub path: RepoPath,
    pub line: u32,
    /// The line before and after the edit, without its indentation. A deleted line has an empty replacement.
    pub original: String,
    pub replacement: String,
    pub outcome: MutantOutcome,
    pub caught_by: Option<String>,
}

impl Mutant {
    pub fn anchor(&self) -> Anchor {
        Anchor::on_line(&self.path, self.line)
    }

    pub fn survives(&self) -> bool {
        self.outcome == MutantOutcome::NotCaught
    }

    pub fn as_diff(&self) -> String {
        if self.replacement.is_empty() {
            format!("- {}", self.original)
        } else {
            format!("- {}\n+ {}", self.original, self.replacement)
        }
    }

    /// Names the mutant in a way that outlasts a push.
    pub fn key(&self) -> String {
        format!("{}\n{}", self.path, self.as_diff())
    }
}

/// A hunk, and the regressed tests that pass again once it is reverted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cause {
    pub hunk: Anchor,
    pub tests: Vec<String>,
}
