//! A linter or type checker that a repository sets up, and the places that show how the repository runs it.

use super::context::RunContext;
use std::collections::HashMap;
use std::sync::Arc;

use regex::{Captures, Regex};

use super::file_tree::FileTree;
use super::project::Project;
use crate::domain::path::{extension, file_name, folder_of, join};
use crate::domain::pattern::pattern;
use crate::error::Result;

/// The files that hold a linter's settings.
#[derive(Clone, Debug, Default)]
pub struct LinterSettings {
    /// Matches the names of files that are settings as a whole.
    pub names: Option<&'static Regex>,
    /// Files that the linter shares with other tools, each with the linter's part as a JSON pointer.
    pub sections: &'static [(&'static str, &'static str)],
}

impl LinterSettings {
    pub fn is_whole_file(&self, path: &str) -> bool {
        self.names
            .is_some_and(|names| names.is_match(file_name(path)))
    }
}

pub type FileChoice = Arc<dyn Fn(&FileTree, &str) -> Result<bool> + Send + Sync>;

#[derive(Clone)]
pub struct Linter {
    pub name: String,
    /// The folder that it runs in, from the repository's root.
    pub folder: String,
    /// The folders whose files it reads.
    pub reach: Vec<String>,
    /// A shell command.
    pub command: String,
    /// If set, every file for which this holds is added to the command.
    pub takes_file: Option<FileChoice>,
    /// Tells apart several runs of one linter in one folder.
    pub variant: Option<String>,
    /// Makes what the project's own install would have built. It gets the root of the environment's project.
    pub prepare: fn(&mut RunContext<'_>, &str) -> Result<()>,
    /// The project whose install brings it. Without one, it is a program of the user's.
    pub environment: Option<Arc<dyn Project>>,
    /// It reads the project's dependencies, so a side runs with its own. Otherwise the base's serve both.
    pub reads_dependencies: bool,
    /// It keeps a cache, which is filled once from the base.
    pub has_cache: bool,
    /// Whether a change to this file can change what it reports.
    pub reads: fn(&str) -> bool,
    pub settings: LinterSettings,
    /// The exit codes with which it has checked every file, if they are known. With any other, it stopped early.
    pub complete_exits: Option<&'static [i32]>,
}

impl Linter {
    pub fn new(name: &str, folder: &str, command: String) -> Self {
        Self {
            name: name.into(),
            folder: folder.into(),
            command,
            takes_file: None,
            variant: None,
            prepare: |_, _| Ok(()),
            environment: None,
            reads_dependencies: true,
            has_cache: false,
            reads: |_| true,
            settings: LinterSettings::default(),
            complete_exits: Some(&[0, 1]),
            reach: vec![folder.into()],
        }
    }
}

/// `words` as a shell command.
pub fn command_line<W: AsRef<str>>(words: impl IntoIterator<Item = W>) -> String {
    let quoted = |word: W| {
        let word = word.as_ref();
        if pattern!(r"^[\w./=:,@+-]+$").is_match(word) {
            word.into()
        } else {
            format!("'{}'", word.replace('\'', r"'\''"))
        }
    };
    words
        .into_iter()
        .map(quoted)
        .collect::<Vec<String>>()
        .join(" ")
}

/// The text of the files in which a project writes down its commands. They are read, and never run.
pub struct ProjectCommands<'a> {
    files: &'a FileTree,
    folder: &'a str,
    text: String,
}

/// Which of a linter's options choose what it checks. The others choose its output or make it edit files.
pub struct KeptOptions {
    pub takes_paths: bool,
    pub switches: &'static Regex,
    pub with_value: &'static Regex,
}

impl<'a> ProjectCommands<'a> {
    pub fn of(files: &'a FileTree, folder: &'a str) -> Result<Self> {
        let is_task_file = pattern!(
            r"(?i)^(?:(?:gnu)?makefile|\.?justfile|taskfile\.ya?ml|tox\.(?:ini|toml)|noxfile\.py|pyproject\.toml|mise\.toml|\.pre-commit-config\.ya?ml|lefthook\.ya?ml)$"
        );
        let mut text = files.workflows()?;
        for path in files.paths_in("") {
            let (above, name) = (folder_of(path), file_name(path));
            let is_script = matches!(above, "scripts" | "script" | "ci" | ".ci" | ".circleci")
                && matches!(extension(name), "" | "sh" | "yml");
            if is_script || ((above.is_empty() || above == folder) && is_task_file.is_match(name)) {
                text.extend(["\n", &files.text(path)?]);
            }
        }
        Ok(Self::from_text(files, folder, &text))
    }

    pub fn from_text(files: &'a FileTree, folder: &'a str, text: &str) -> Self {
        let text = pattern!(r"(?m)(?:^|\s)#.*").replace_all(text, "");
        let text = pattern!(r"\\\r?\n").replace_all(&text, " ");
        Self {
            files,
            folder,
            text: with_variables_filled_in(&text),
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The arguments that choose what is checked, from the fullest command that `program` matches the start of.
    /// `None` if the project has no such command.
    pub fn arguments_of(&self, program: &Regex, kept: &KeptOptions) -> Option<Vec<String>> {
        self.all_arguments_of(program, kept)
            .into_iter()
            .rev()
            .max_by_key(Vec::len)
    }

    /// As [`Self::arguments_of`], for each such command.
    pub fn all_arguments_of(&self, program: &Regex, kept: &KeptOptions) -> Vec<Vec<String>> {
        let mut all = Vec::new();
        for line in self
            .text
            .lines()
            .filter(|line| !pattern!(r"\b(?:install|add)\b|^\W*name:").is_match(line))
        {
            for found in program.find_iter(line) {
                let command = line[found.end()..]
                    .split(['&', '|', ';', '>'])
                    .next()
                    .unwrap_or("");
                all.push(self.kept_arguments(command, kept));
            }
        }
        all
    }

    fn kept_arguments(&self, command: &str, kept: &KeptOptions) -> Vec<String> {
        // tox writes a default as `{posargs:src}`. A command can also be a list, as in `"mypy", "src"`.
        let command = pattern!(r"\{posargs:?([^}]*)\}").replace_all(command, "$1");
        let words = command
            .split_whitespace()
            .map(|word| word.trim_matches(['"', '\'', ',', '[', ']', ')']));
        let mut words = words.filter(|word| !word.is_empty()).peekable();
        let is_literal = |word: &str| !word.contains(['$', '`']);
        let mut arguments = Vec::new();
        while let Some(word) = words.next() {
            let (option, value) = word.split_once('=').unzip();
            if kept.with_value.is_match(option.unwrap_or(word)) {
                let value = value.or_else(|| words.next_if(|next| !next.starts_with('-')));
                if let Some(value) = value.filter(|value| is_literal(value)) {
                    arguments.extend([
                        option.unwrap_or(word).to_owned(),
                        value.trim_matches(['"', '\'']).to_owned(),
                    ]);
                }
            } else if is_literal(word)
                && (kept.switches.is_match(word) || (kept.takes_paths && self.names_files(word)))
            {
                arguments.push(word.into());
            }
        }
        arguments
    }

    /// Whether `arguments` name something to check. The value of an option does not count.
    pub fn has_target(&self, arguments: &[String], kept: &KeptOptions) -> bool {
        let is_value = |index: usize| index > 0 && kept.with_value.is_match(&arguments[index - 1]);
        arguments
            .iter()
            .enumerate()
            .any(|(index, word)| !is_value(index) && self.names_files(word))
    }

    /// Whether `word` is a file or a folder of the project, or a pattern inside one.
    fn names_files(&self, word: &str) -> bool {
        let fixed_part = word
            .find(['*', '{'])
            .map_or(word, |start| folder_of(&word[..=start]));
        let path = join(self.folder, fixed_part);
        let is_plain =
            !word.starts_with(['-', '/']) && (!fixed_part.is_empty() || word.contains('*'));
        is_plain && (self.files.has(&path) || self.files.paths_in(&path).next().is_some())
    }
}

/// Replaces each variable of the shell or of make that `text` sets to plain words.
fn with_variables_filled_in(text: &str) -> String {
    let assignment =
        pattern!(r#"(?m)^[ \t]*(?:export +)?(\w+) *[:?]?= *["']?([\w./* -]+)["']?\r?$"#);
    let values: HashMap<&str, &str> = assignment
        .captures_iter(text)
        .map(|found| found.extract().1.into())
        .collect();
    let filled =
        pattern!(r"\$(?:[{(](\w+)[})]|(\w+))").replace_all(text, |found: &Captures<'_>| {
            let (whole, [name]) = found.extract();
            values.get(name).copied().unwrap_or(whole).to_owned()
        });
    filled.into_owned()
}
