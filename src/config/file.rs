//! The settings files as written. `docs/config.toml` describes every key.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::domain::text::decode;
use crate::error::{Error, ErrorContext, Result};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SettingsFile {
    pub floor: Option<f64>,
    pub generated: Vec<String>,
    pub verify: VerifySettings,
    /// Risk classes by name, each with the paths that fall under it.
    pub risk: BTreeMap<String, Vec<String>>,
    pub review: ReviewSettings,
    pub fix: FixSettings,
    pub post: PostSettings,

    pub console: Option<ConsoleSettings>,
    pub keys: Option<BTreeMap<String, Vec<String>>>,
    pub github: Option<GithubSettings>,
    pub sandbox: Option<SandboxSettings>,
    pub model: Option<ModelSettings>,
    pub agent: Option<AgentSettings>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct VerifySettings {
    pub tests: Vec<TestCommand>,
    /// Build, lint and type-check commands, by name.
    pub checks: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TestCommand {
    pub command: String,
    /// Where the command writes its report, from the repository's root.
    pub junit: String,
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
pub struct GithubSettings {
    pub repos: Vec<String>,
    pub search: Option<String>,
    /// Enterprise Server hosts that may be given the enterprise token.
    pub hosts: Vec<String>,
    pub merge_method: MergeMethod,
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
        Error::input(format!("{name}, line {line}: {}", error.message().trim()))
    })
}

impl SettingsFile {
    pub fn parse(bytes: &[u8], name: &str) -> Result<Self> {
        let listed = "`tribunal config` prints a file with every key.";
        let file: Self = parse_toml(bytes, name).map_err(|error| {
            if error.hint.is_some() {
                error
            } else {
                error.hint(listed)
            }
        })?;
        if let Some(floor) = file.floor {
            super::check_floor(floor).context(name)?;
        }
        let paths = file.verify.tests.iter().flat_map(|test| &test.paths);
        let patterns = [&file.generated, &file.review.secret, &file.fix.protected]
            .into_iter()
            .chain(file.risk.values());
        for pattern in patterns.flatten().chain(paths) {
            globset::Glob::new(pattern)
                .map_err(|error| Error::input(format!("{name}: {error}")))?;
        }
        Ok(file)
    }

    /// The first section that only the user's own file may have.
    pub fn personal_section(&self) -> Option<&'static str> {
        let sections = [
            ("console", self.console.is_some()),
            ("keys", self.keys.is_some()),
            ("github", self.github.is_some()),
            ("sandbox", self.sandbox.is_some()),
            ("model", self.model.is_some()),
            ("agent", self.agent.is_some()),
        ];
        sections
            .into_iter()
            .find_map(|(name, is_set)| is_set.then_some(name))
    }
}
