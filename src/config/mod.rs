//! Settings: flags, then the environment, then the user's file, then the repository's file on the base branch.

pub mod file;
mod secrets;

use std::collections::BTreeMap;
use std::path::PathBuf;

use self::file::SettingsFile;
pub use self::secrets::redact;
use crate::domain::confidence::DEFAULT_FLOOR;
use crate::error::{Error, ErrorContext, Result};

pub const REPOSITORY_FILE: &str = ".tribunal.toml";

#[derive(Clone, Debug)]
pub struct Folders {
    pub config: PathBuf,
    pub data: PathBuf,
    pub cache: PathBuf,
    pub home: PathBuf,
}

impl Folders {
    pub fn find() -> Result<Self> {
        let homeless =
            || Error::input("there is no home folder to keep decisions in").hint("Set HOME.");
        let project = directories::ProjectDirs::from("", "", "tribunal").ok_or_else(homeless)?;
        let home = directories::BaseDirs::new()
            .ok_or_else(homeless)?
            .home_dir()
            .into();
        Ok(Self {
            config: project.config_dir().into(),
            data: project.data_dir().into(),
            cache: project.cache_dir().into(),
            home,
        })
    }
}

/// What flags and their variables set.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub floor: Option<f64>,
    pub theme: Option<String>,
}

/// The settings that are the user's alone.
#[derive(Clone, Debug)]
pub struct UserSettings {
    pub console: file::ConsoleSettings,
    pub keys: BTreeMap<String, Vec<String>>,
    pub github: file::GithubSettings,
    pub sandbox: file::SandboxSettings,
    pub model: file::ModelSettings,
    pub agent: file::AgentSettings,
    shared: SettingsFile,
}

/// The settings that a repository may have a say in.
#[derive(Clone, Debug)]
pub struct Rules {
    pub floor: f64,
    pub generated: Vec<String>,
    pub tests: Vec<file::TestCommand>,
    pub checks: BTreeMap<String, String>,
    pub risk: BTreeMap<String, Vec<String>>,
    pub rubric: Option<String>,
    pub lenses: BTreeMap<String, String>,
    pub secret: Vec<String>,
    pub fix_rounds: u32,
    pub pre_push: Vec<String>,
    pub protected: Vec<String>,
    pub always_comment: bool,
}

/// A variable that is set and not empty.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}

pub fn check_floor(floor: f64) -> Result<f64> {
    if (0.0..=1.0).contains(&floor) {
        return Ok(floor);
    }
    Err(Error::input(format!("the floor {floor} is not between 0 and 1")).hint("Write 60% as 0.6."))
}

impl UserSettings {
    pub fn load(folders: &Folders, overrides: Overrides) -> Result<Self> {
        let path = folders.config.join("config.toml");
        let mut shared = match std::fs::read(&path) {
            Ok(bytes) => SettingsFile::parse(&bytes, &path.display().to_string())?,
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => SettingsFile::default(),
            Err(error) => return Err(error).context(path.display()),
        };
        shared.floor = overrides
            .floor
            .map(check_floor)
            .transpose()?
            .or(shared.floor);
        let mut settings = Self {
            console: shared.console.take().unwrap_or_default(),
            keys: shared.keys.take().unwrap_or_default(),
            github: shared.github.take().unwrap_or_default(),
            sandbox: shared.sandbox.take().unwrap_or_default(),
            model: shared.model.take().unwrap_or_default(),
            agent: shared.agent.take().unwrap_or_default(),
            shared,
        };
        settings.console.theme = overrides.theme.unwrap_or(settings.console.theme);
        settings.model.name = variable("TRIBUNAL_MODEL").or(settings.model.name);
        settings.model.url = variable("TRIBUNAL_MODEL_URL").or(settings.model.url);
        if let Some(kind) = variable("TRIBUNAL_SANDBOX") {
            settings.sandbox.kind = kind.parse().map_err(|_| {
                Error::input(format!("TRIBUNAL_SANDBOX is `{kind}`"))
                    .hint("Give auto, bubblewrap, landlock or sandbox-exec.")
            })?;
        }
        for path in settings
            .sandbox
            .readable
            .iter_mut()
            .chain(&mut settings.agent.readable)
        {
            if let Ok(below_home) = path.strip_prefix("~") {
                *path = folders.home.join(below_home);
            }
        }
        Ok(settings)
    }

    /// The rules for a repository whose base branch has `file` as its settings.
    pub fn rules(&self, file: Option<&[u8]>) -> Result<Rules> {
        let name = format!("{REPOSITORY_FILE} on the base branch");
        let theirs = file
            .map(|bytes| SettingsFile::parse(bytes, &name))
            .transpose()?
            .unwrap_or_default();
        if let Some(section) = theirs.personal_section() {
            return Err(Error::input(format!(
                "{name} has a [{section}] section, which a repository may not set"
            ))
            .hint("Move it to your own config.toml."));
        }
        let ours = self.shared.clone();
        fn either<T>(ours: Vec<T>, theirs: Vec<T>) -> Vec<T> {
            if ours.is_empty() { theirs } else { ours }
        }
        Ok(Rules {
            floor: ours.floor.or(theirs.floor).unwrap_or(DEFAULT_FLOOR),
            generated: [theirs.generated, ours.generated].concat(),
            tests: either(ours.verify.tests, theirs.verify.tests),
            checks: theirs
                .verify
                .checks
                .into_iter()
                .chain(ours.verify.checks)
                .collect(),
            risk: theirs.risk.into_iter().chain(ours.risk).collect(),
            rubric: ours.review.rubric.or(theirs.review.rubric),
            lenses: theirs
                .review
                .lenses
                .into_iter()
                .chain(ours.review.lenses)
                .collect(),
            secret: [theirs.review.secret, ours.review.secret].concat(),
            fix_rounds: ours.fix.rounds.or(theirs.fix.rounds).unwrap_or(3).max(1),
            pre_push: either(ours.fix.pre_push, theirs.fix.pre_push),
            protected: [theirs.fix.protected, ours.fix.protected].concat(),
            always_comment: ours
                .post
                .always_comment
                .or(theirs.post.always_comment)
                .unwrap_or(false),
        })
    }
}
