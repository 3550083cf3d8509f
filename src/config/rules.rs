//! The rules for one repository: the settings that both the user and the repository may set, combined.

use crate::domain::rule::ToolRule;
use std::collections::BTreeMap;

use super::file::{SettingsFile, TestCommand, TestScope};
use crate::domain::confidence::DEFAULT_FLOOR;

pub const REPOSITORY_FILE: &str = ".tribunal.toml";

const DEFAULT_FIX_ROUNDS: u32 = 3;
const DEFAULT_EVIDENCE_SECONDS: u32 = 60;

/// `docs/config.toml` describes each field.
#[derive(Clone, Debug)]
pub struct Rules {
    pub floor: f64,
    pub generated: Vec<String>,
    pub muted: Vec<ToolRule>,
    pub tests: Vec<TestCommand>,
    pub test_scope: TestScope,
    pub evidence_seconds: u32,
    pub checks: BTreeMap<String, String>,
    pub linters: BTreeMap<String, String>,
    pub risk: BTreeMap<String, Vec<String>>,
    pub rubric: Option<String>,
    pub lenses: BTreeMap<String, String>,
    pub secret: Vec<String>,
    pub fix_rounds: u32,
    pub pre_push: Vec<String>,
    pub protected: Vec<String>,
    pub always_comment: bool,
    pub full_form: bool,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            floor: DEFAULT_FLOOR,
            generated: Vec::new(),
            muted: Vec::new(),
            tests: Vec::new(),
            test_scope: TestScope::All,
            evidence_seconds: DEFAULT_EVIDENCE_SECONDS,
            checks: BTreeMap::new(),
            linters: BTreeMap::new(),
            risk: BTreeMap::new(),
            rubric: None,
            lenses: BTreeMap::new(),
            secret: Vec::new(),
            fix_rounds: DEFAULT_FIX_ROUNDS,
            pre_push: Vec::new(),
            protected: Vec::new(),
            always_comment: false,
            full_form: false,
        }
    }
}

impl Rules {
    /// Applies a file that wins over the files applied before it.
    pub(super) fn apply(&mut self, file: SettingsFile) {
        // Lists of paths are joined, and tables are merged by name.
        self.generated.extend(file.generated);
        self.secret.extend(file.review.secret);
        self.protected.extend(file.fix.protected);
        self.muted.extend(file.muted);
        self.checks.extend(file.verify.checks);
        self.linters.extend(file.verify.linters);
        self.risk.extend(file.risk);
        self.lenses.extend(file.review.lenses);

        // Any other value replaces the earlier one.
        self.floor = file.floor.unwrap_or(self.floor);
        self.test_scope = file.verify.scope.unwrap_or(self.test_scope);
        self.evidence_seconds = file
            .verify
            .evidence_seconds
            .unwrap_or(self.evidence_seconds);
        self.fix_rounds = file.fix.rounds.unwrap_or(self.fix_rounds).max(1);
        self.always_comment = file.post.always_comment.unwrap_or(self.always_comment);
        self.full_form = file.post.full_form.unwrap_or(self.full_form);
        if file.review.rubric.is_some() {
            self.rubric = file.review.rubric;
        }
        if !file.verify.tests.is_empty() {
            self.tests = file.verify.tests;
        }
        if !file.fix.pre_push.is_empty() {
            self.pre_push = file.fix.pre_push;
        }
    }
}
