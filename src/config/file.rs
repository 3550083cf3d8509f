//! The settings files as written. `docs/config.toml` describes every key.

use crate::domain::rule::ToolRule;
use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::patterns::PathPatterns;
use crate::domain::text::decode;
use crate::error::{Error, ErrorContext, Result};

/// The user's `config.toml`, one of its `[repos]` tables, or a repository's `.tribunal.toml`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SettingsFile {
    pub floor: Option<f64>,
    pub generated: Vec<String>,
    pub muted: Vec<ToolRule>,
    pub verify: VerifySettings,
    /// Risk classes by name, each with the paths that fall under it.
    pub risk: BTreeMap<String, Vec<String>>,
    pub review: ReviewSettings,
    pub fix: FixSettings,
    pub post: PostSettings,

    // Only the user's own file may have the sections from here on.
    pub console: Option<ConsoleSettings>,
    pub keys: Option<BTreeMap<String, Vec<String>>>,
    #[serde(alias = "github")]
    pub forge: Option<ForgeSettings>,
    pub sandbox: Option<SandboxSettings>,
    pub model: Option<ModelSettings>,
    pub agent: Option<AgentSettings>,
    /// Settings for single repositories, by the clone's folder or by `owner/name`.
    pub repos: Option<BTreeMap<String, SettingsFile>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct VerifySettings {
    pub tests: Vec<TestCommand>,
    /// Build, lint and type-check commands, by name.
    pub checks: BTreeMap<String, String>,
    /// Linters' commands, by name. An empty one turns a detected linter off.
    pub linters: BTreeMap<String, String>,
    pub scope: Option<TestScope>,
    pub evidence_seconds: Option<u32>,
}

/// Which tests must have run before the gate for fixes and for landing opens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TestScope {
    #[default]
    All,
    /// The tests that are related to the change are enough.
    Related,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TestCommand {
    pub command: String,
    /// The file, folder or glob where the command writes its reports, from the repository's root.
    /// Without it, the command is compared by its exit code.
    pub junit: Option<String>,
    /// The file where the command writes its coverage, as LCOV or Cobertura.
    pub coverage: Option<String>,
    pub name: Option<String>,
    /// It runs only if the change touches one of these; with none, always.
    #[serde(default)]
    pub paths: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReviewSettings {
    pub rubric: Option<String>,
    pub lenses: BTreeMap<String, String>,
    /// Paths that are never sent to a model, besides the usual secret files.
    pub secret: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FixSettings {
    pub rounds: Option<u32>,
    pub pre_push: Vec<String>,
    pub protected: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PostSettings {
    pub always_comment: Option<bool>,
    pub full_form: Option<bool>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConsoleSettings {
    pub theme: String,
    pub split: bool,
    pub wrap: bool,
    pub mouse: bool,
    pub tab_width: u8,
}

impl Default for ConsoleSettings {
    fn default() -> Self {
        Self {
            theme: "auto".into(),
            split: false,
            wrap: true,
            mouse: true,
            tab_width: 4,
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ForgeSettings {
    pub repos: Vec<String>,
    pub search: Option<String>,
    /// Enterprise Server hosts that may be given the enterprise token.
    pub hosts: Vec<String>,
    pub merge_method: MergeMethod,
    /// Logins whose comments are findings, on a forge that does not say which accounts are bots.
    pub bots: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum MergeMethod {
    #[default]
    Merge,
    Squash,
    Rebase,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxSettings {
    pub kind: SandboxKind,
    pub timeout_seconds: u64,
    pub memory_mb: u64,
    pub processes: usize,
    pub output_mb: u64,
    pub jobs: usize,
    pub runs: usize,
    pub scratch_mb: u64,
    pub readable: Vec<PathBuf>,
    pub env: BTreeMap<String, String>,
}

impl Default for SandboxSettings {
    fn default() -> Self {
        Self {
            kind: SandboxKind::Auto,
            timeout_seconds: 900,
            memory_mb: 8_192,
            processes: 512,
            output_mb: 256,
            jobs: 2,
            runs: 24,
            scratch_mb: 10_240,
            readable: Vec::new(),
            env: BTreeMap::new(),
        }
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Deserialize,
    serde::Serialize,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum SandboxKind {
    Auto,
    Bubblewrap,
    Landlock,
    SandboxExec,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelSettings {
    /// `provider:name`.
    pub name: Option<String>,
    pub url: Option<String>,
    /// A program that reads a prompt on standard input and prints the reply.
    pub command: Vec<String>,
    pub timeout_seconds: u64,
    pub parallel: usize,
    /// For one review, all calls together.
    pub max_tokens: usize,
    pub context_kb: usize,
}

impl Default for ModelSettings {
    fn default() -> Self {
        Self {
            name: None,
            url: None,
            command: Vec::new(),
            timeout_seconds: 180,
            parallel: 4,
            max_tokens: 400_000,
            context_kb: 16,
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSettings {
    pub command: Vec<String>,
    pub readable: Vec<PathBuf>,
    /// Names of the variables that the agent is given.
    pub env: Vec<String>,
}

/// Reads any of Tribunal's TOML files. An error names the file and the line.
pub fn parse_toml<T: DeserializeOwned>(bytes: &[u8], name: &str) -> Result<T> {
    let text = decode(bytes).context(name)?;
    toml::from_str(&text).map_err(|error| {
        let line = error
            .span()
            .map_or(1, |span| 1 + text[..span.start].matches('\n').count());
        // The parser's error is not kept as the source, because it holds the whole file.
        Error::input(format!("{name}, line {line}: {}", error.message().trim()))
    })
}

pub fn check_floor(floor: f64) -> Result<f64> {
    if (0.0..=1.0).contains(&floor) {
        return Ok(floor);
    }
    Err(Error::input(format!("the floor {floor} is not between 0 and 1")).hint("Write 60% as 0.6."))
}

impl SettingsFile {
    /// Reads and checks a file. `name` is what errors call it.
    pub fn parse(bytes: &[u8], name: &str) -> Result<Self> {
        let file: Self = parse_toml(bytes, name).map_err(|error| match error.hint {
            Some(_) => error,
            None => error.hint("`tribunal config` prints a file with every key."),
        })?;
        file.check().context(name)?;
        Ok(file)
    }

    /// Builds each pattern the way that its user will, so that a mistake is reported with its file.
    fn check(&self) -> Result<()> {
        if let Some(floor) = self.floor {
            check_floor(floor)?;
        }
        PathPatterns::new(&self.generated)?;
        PathPatterns::new(&self.review.secret)?;
        PathPatterns::ignoring_case(&self.fix.protected)?;
        for paths in self.risk.values() {
            PathPatterns::new(paths)?;
        }
        for test in &self.verify.tests {
            PathPatterns::new(&test.paths)?;
        }
        if let Some(repos) = &self.repos {
            for (key, table) in repos {
                table
                    .check_repos_table()
                    .context(format!("[repos.{key:?}]"))?;
            }
        }
        Ok(())
    }

    fn check_repos_table(&self) -> Result<()> {
        if let Some(section) = self.personal_section() {
            let message = format!("[{section}] cannot be set for one repository");
            return Err(Error::input(message).hint("Move it out of [repos]."));
        }
        self.check()
    }

    /// The first section that only the user's own file may have.
    pub fn personal_section(&self) -> Option<&'static str> {
        let sections = [
            ("console", self.console.is_some()),
            ("keys", self.keys.is_some()),
            ("forge", self.forge.is_some()),
            ("sandbox", self.sandbox.is_some()),
            ("model", self.model.is_some()),
            ("agent", self.agent.is_some()),
            ("repos", self.repos.is_some()),
        ];
        let (name, _) = sections.into_iter().find(|(_, is_set)| *is_set)?;
        Some(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistake_is_reported_with_its_place() {
        let cases = [
            ("\nflor = 1", "f, line 2: unknown field `flor`"),
            ("floor = 60", "f: the floor 60 is not between 0 and 1"),
            ("generated = ['a[']", "f: error parsing glob 'a['"),
            // This range is in order only until it is put in lower case.
            ("fix.protected = ['[Z-a]']", "f: error parsing glob '[Z-a]'"),
            ("verify.scope = 'some'", "f, line 1: unknown variant `some`"),
            (
                "[repos.'a/b']\nfloor = 2",
                "f: [repos.\"a/b\"]: the floor 2",
            ),
            ("[repos.'a/b'.model]", "f: [repos.\"a/b\"]: [model] cannot"),
        ];
        for (text, expected) in cases {
            let error = SettingsFile::parse(text.as_bytes(), "f").unwrap_err();
            assert!(error.message.starts_with(expected), "{error}");
        }
    }
}
