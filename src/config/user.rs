//! The user's own settings: their `config.toml`, with flags and variables applied over it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use super::environment::{Folders, expand_home, variable};
use super::file::{
    AgentSettings, ConsoleSettings, ForgeSettings, ModelSettings, SandboxSettings, SettingsFile,
    check_floor,
};
use super::repository_names::{RepositoryKey, RepositoryNames};
use super::rules::{REPOSITORY_FILE, Rules};
use crate::error::{Error, ErrorContext, Result};

/// What flags and their variables set.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub floor: Option<f64>,
    pub theme: Option<String>,
}

#[derive(Clone, Debug)]
pub struct UserSettings {
    pub console: ConsoleSettings,
    pub keys: BTreeMap<String, Vec<String>>,
    pub forge: ForgeSettings,
    pub sandbox: SandboxSettings,
    pub model: ModelSettings,
    pub agent: AgentSettings,
    /// The user's rules for every repository.
    general: SettingsFile,
    /// The user's rules for single repositories.
    repos: Vec<(RepositoryKey, SettingsFile)>,
    floor_override: Option<f64>,
    evidence_seconds_override: Option<u32>,
}

impl UserSettings {
    pub fn load(folders: &Folders, overrides: Overrides) -> Result<Self> {
        let path = folders.config.join("config.toml");
        let file = match std::fs::read(&path) {
            Ok(bytes) => SettingsFile::parse(&bytes, &path.display().to_string())?,
            Err(error) if error.kind() == ErrorKind::NotFound => SettingsFile::default(),
            Err(error) => return Err(error).context(path.display()),
        };
        let mut settings = Self::from_file(file, &folders.home).context(path.display())?;
        settings.apply_overrides(overrides)?;
        settings.apply_variables()?;
        Ok(settings)
    }

    fn from_file(mut file: SettingsFile, home: &Path) -> Result<Self> {
        let mut repos = Vec::new();
        for (key, table) in file.repos.take().unwrap_or_default() {
            repos.push((RepositoryKey::parse(&key, home)?, table));
        }
        let mut sandbox = file.sandbox.take().unwrap_or_default();
        let mut agent = file.agent.take().unwrap_or_default();
        for path in sandbox.readable.iter_mut().chain(&mut agent.readable) {
            *path = expand_home(path, home);
        }
        Ok(Self {
            console: file.console.take().unwrap_or_default(),
            keys: file.keys.take().unwrap_or_default(),
            forge: file.forge.take().unwrap_or_default(),
            sandbox,
            model: file.model.take().unwrap_or_default(),
            agent,
            general: file,
            repos,
            floor_override: None,
            evidence_seconds_override: None,
        })
    }

    fn apply_overrides(&mut self, overrides: Overrides) -> Result<()> {
        if let Some(floor) = overrides.floor {
            self.floor_override = Some(check_floor(floor)?);
        }
        if let Some(theme) = overrides.theme {
            self.console.theme = theme;
        }
        Ok(())
    }

    fn apply_variables(&mut self) -> Result<()> {
        if let Some(name) = variable("TRIBUNAL_MODEL") {
            self.model.name = Some(name);
        }
        if let Some(url) = variable("TRIBUNAL_MODEL_URL") {
            self.model.url = Some(url);
        }
        if let Some(seconds) = variable("TRIBUNAL_EVIDENCE_SECONDS") {
            self.evidence_seconds_override = Some(seconds.parse().map_err(|error| {
                Error::input(format!("TRIBUNAL_EVIDENCE_SECONDS is `{seconds}`"))
                    .hint("Give a whole number of seconds.")
                    .caused_by(error)
            })?);
        }
        if let Some(kind) = variable("TRIBUNAL_SANDBOX") {
            self.sandbox.kind = kind.parse().map_err(|error| {
                Error::input(format!("TRIBUNAL_SANDBOX is `{kind}`"))
                    .hint("Give auto, bubblewrap, landlock or sandbox-exec.")
                    .caused_by(error)
            })?;
        }
        Ok(())
    }

    /// The rules for the repository called `names`, whose base branch has `file` as its `.tribunal.toml`.
    pub fn rules_for(&self, names: &RepositoryNames, file: Option<&[u8]>) -> Result<Rules> {
        let mut rules = Rules::default();
        if let Some(bytes) = file {
            rules.apply(parse_repository_file(bytes)?);
        }
        rules.apply(self.general.clone());
        for table in self.tables_for(names) {
            rules.apply(table.clone());
        }
        if let Some(floor) = self.floor_override {
            rules.floor = floor;
        }
        rules.evidence_seconds = self
            .evidence_seconds_override
            .unwrap_or(rules.evidence_seconds);
        Ok(rules)
    }

    /// The `[repos]` tables that match `names`. The table that wins comes last.
    fn tables_for(&self, names: &RepositoryNames) -> Vec<&SettingsFile> {
        let mut ranked = Vec::new();
        for (key, table) in &self.repos {
            if let Some(rank) = names.rank(key) {
                ranked.push((rank, table));
            }
        }
        ranked.sort_by_key(|(rank, _)| Reverse(*rank));
        ranked.into_iter().map(|(_, table)| table).collect()
    }
}

fn parse_repository_file(bytes: &[u8]) -> Result<SettingsFile> {
    let name = format!("{REPOSITORY_FILE} on the base branch");
    let file = SettingsFile::parse(bytes, &name)?;
    if let Some(section) = file.personal_section() {
        let message = format!("{name} has a [{section}] section, which a repository may not set");
        return Err(Error::input(message).hint("Move it to your own config.toml."));
    }
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::file::TestScope;
    use crate::domain::target::RepoName;

    const USER_FILE: &str = r#"
        floor = 0.2
        fix.protected = ["general/"]
        [repos."Acme/Engine"]
        floor = 0.3
        fix.protected = ["engine/"]
        verify = { scope = "related", tests = [{ command = "make test" }] }
        [repos."me/fork"]
        floor = 0.4
        [repos."~/src/engine/"]
        floor = 0.5
    "#;

    fn settings(text: &str) -> Result<UserSettings> {
        let file = SettingsFile::parse(text.as_bytes(), "config.toml")?;
        UserSettings::from_file(file, Path::new("/home/nobody"))
    }

    fn names(folder: &str, names: &[&str]) -> RepositoryNames {
        let names = names.iter().map(|name| RepoName::parse(name).unwrap());
        RepositoryNames::new(Some(Path::new(folder)), names)
    }

    #[test]
    fn the_most_specific_table_wins() {
        let cases: [(&str, &[&str], f64); 6] = [
            ("/other", &["acme/other"], 0.2),
            ("/other", &["acme/engine"], 0.3),
            ("/other", &["acme/engine", "me/fork"], 0.3),
            ("/other", &["me/fork", "acme/engine"], 0.4),
            ("/home/nobody/src/engine", &["acme/engine"], 0.5),
            ("/home/nobody/src/engine/inner", &[], 0.2),
        ];
        let settings = settings(USER_FILE).unwrap();
        for (folder, remotes, floor) in cases {
            let rules = settings.rules_for(&names(folder, remotes), Some(b"floor = 0.1"));
            assert_eq!(rules.unwrap().floor, floor, "{folder} {remotes:?}");
        }
    }

    #[test]
    fn lists_are_joined_and_a_flag_wins_over_every_table() {
        let mut settings = settings(USER_FILE).unwrap();
        settings.floor_override = Some(0.9);
        let file = b"fix.protected = ['committed/']\nverify.tests = [{ command = 'tox' }]";
        let names = names("/other", &["acme/engine"]);
        let rules = settings.rules_for(&names, Some(file)).unwrap();
        assert_eq!(rules.floor, 0.9);
        assert_eq!(rules.protected, ["committed/", "general/", "engine/"]);
        assert_eq!(rules.test_scope, TestScope::Related);
        assert_eq!(rules.tests.len(), 1);
        assert_eq!(rules.tests[0].command, "make test");
        assert_eq!(rules.tests[0].junit, None);
    }

    #[test]
    fn a_key_must_be_a_folder_or_a_name() {
        let error = settings("[repos.engine]").unwrap_err();
        assert_eq!(error.message, "[repos.\"engine\"] names no repository");
    }

    #[test]
    fn a_repository_may_not_have_tables_for_repositories() {
        let settings = settings("").unwrap();
        let error = settings
            .rules_for(&RepositoryNames::default(), Some(b"[repos.'a/b']"))
            .unwrap_err();
        assert!(error.message.contains("has a [repos] section"), "{error}");
    }
}
