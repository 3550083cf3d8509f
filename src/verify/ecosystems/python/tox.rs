//! What tox's default environment gives pytest. tox itself is not run, since it would install its own environments.

use std::collections::BTreeMap;

use super::requirements::ini_lines;
use crate::domain::path::join;
use crate::domain::pattern::pattern;
use crate::error::Result;
use crate::verify::file_tree::FileTree;

#[derive(Debug, Default, PartialEq)]
pub struct PytestArguments {
    /// Those that add tests, leave some out, or make warnings fail.
    pub options: Vec<String>,
    /// Empty if pytest is to find the tests itself.
    pub paths: Vec<String>,
}

impl PytestArguments {
    fn leaves_tests_out(&self) -> bool {
        let has = |start: &str| self.options.iter().any(|option| option.starts_with(start));
        // With doctests, `--ignore` names scripts that must not be imported.
        let ignores_tests = has("--ignore") && !has("--doctest");
        !self.paths.is_empty() || ignores_tests || has("-k") || has("-m") || has("--deselect")
    }
}

pub fn pytest_arguments(files: &FileTree, root: &str) -> Result<PytestArguments> {
    let exists = |path: &str| {
        let path = join(root, path);
        files.has(&path) || files.paths_in(&path).next().is_some()
    };
    let ini = files.text(&join(root, "tox.ini"))?;
    let Some(arguments) = pytest_words(&ini).and_then(|words| read_arguments(&words, exists))
    else {
        return Ok(PytestArguments::default());
    };
    // Another command may run the tests that this one leaves out.
    if arguments.leaves_tests_out() && has_another_pytest_command(&ini, &files.workflows()?) {
        return Ok(PytestArguments::default());
    }
    Ok(arguments)
}

/// The variables that the environment sets to plain text. Those that choose programs and modules are Tribunal's to set.
pub fn variables(files: &FileTree, root: &str) -> Result<BTreeMap<String, String>> {
    let ini = files.text(&join(root, "tox.ini"))?;
    let lines = ["setenv", "set_env"]
        .map(|key| ini_lines(&ini, "testenv", key))
        .concat();
    let settings = lines
        .iter()
        .filter_map(|line| pattern!(r"^(\w+) *= *([^{}]*)$").captures(line));
    let is_reserved = pattern!(r"^(?:PATH|HOME|PYTHONPATH|PYTHONHOME|VIRTUAL_ENV|TRIBUNAL_\w*)$");
    Ok(settings
        .filter(|found| !is_reserved.is_match(&found[1]))
        .map(|found| (found[1].to_owned(), found[2].to_owned()))
        .collect())
}

fn has_another_pytest_command(ini: &str, workflows: &str) -> bool {
    let pytest = pattern!(r"\bpy\.?test(?:\s|$)");
    let in_tox = pattern!(r"(?m)^\[(.*)\]")
        .captures_iter(ini)
        .flat_map(|section| ini_lines(ini, &section[1], "commands"))
        .filter(|line| pytest.is_match(line));
    let is_command =
        |line: &str| pytest.is_match(line) && !pattern!(r"\binstall\b|name:").is_match(line);
    in_tox.count() > 1 || workflows.lines().any(is_command)
}

/// The words after `pytest`, if the environment has one such command and its paths start at the project's folder.
fn pytest_words(ini: &str) -> Option<Vec<String>> {
    let setting = |key| ini_lines(ini, "testenv", key);
    let commands = setting("commands").join("\n").replace("\\\n", " ");
    // A command that starts as `py38:` is for some environments only.
    let pytest = pattern!(r"(?m)^(?:[^:#\n]* -m )?py\.?test\b(.*)");
    let found: Vec<_> = pytest.captures_iter(&commands).collect();
    let [command] = &found[..] else {
        return None;
    };
    let from_root = pattern!(r"\{(?:toxinidir|tox_root)\}(?:/|\{/\})");
    let changes_folder = !setting("changedir").is_empty() || !setting("change_dir").is_empty();
    if changes_folder && !from_root.is_match(&command[1]) {
        return None;
    }
    let with_defaults = pattern!(r"\{posargs:?([^{}]*)\}").replace_all(&command[1], "$1");
    shlex::split(&from_root.replace_all(&with_defaults, ""))
}

/// `None` if it is unclear which tests the words choose.
fn read_arguments(words: &[String], exists: impl Fn(&str) -> bool) -> Option<PytestArguments> {
    let kept_with_value = pattern!(r"^(?:-[Wkm]|--(?:ignore|ignore-glob|deselect|doctest-glob))$");
    let takes_no_value = pattern!(
        r"^(?:-[vqxsl]+|-r\w+|--(?:verbose|quiet|cov-branch|cov-append|cov-reset|strict[\w-]*)|-.*=.*)$"
    );
    let mut arguments = PytestArguments::default();
    let mut words = words.iter().peekable();
    while let Some(word) = words.next() {
        let name = word.split('=').next().unwrap_or(word);
        if kept_with_value.is_match(word) {
            arguments
                .options
                .extend([word.clone(), words.next()?.clone()]);
        } else if kept_with_value.is_match(name)
            || word.starts_with("-W")
            || word == "--doctest-modules"
        {
            arguments.options.push(word.clone());
        } else if !word.starts_with('-') {
            arguments.paths.push(own_path(word, &exists)?);
        } else if !takes_no_value.is_match(word) {
            let value = words.next_if(|next| !next.starts_with('-'));
            // After an unknown option, a path may be its value or a test to run.
            if !word.starts_with("--cov") && value.is_some_and(|value| exists(value)) {
                return None;
            }
        }
    }
    let has_substitution = arguments.options.iter().any(|option| option.contains('{'));
    (!has_substitution).then_some(arguments)
}

/// The path in the project that a word stands for. An installed package stands for its source.
fn own_path(word: &str, exists: impl Fn(&str) -> bool) -> Option<String> {
    let path = pattern!(r"^\{env_?site_?packages_?dir\}/|^\./").replace(word, "");
    let path = path.trim_end_matches('/');
    [path.to_owned(), format!("src/{path}")]
        .into_iter()
        .find(|path| exists(path) && !path.starts_with(['-', '@']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_command_can_be_in_tox_or_in_a_workflow() {
        let own = "[testenv]\ndeps = pytest\ncommands = pytest tests/a\n";
        assert!(!has_another_pytest_command(
            own,
            "run: pip install pytest tox\nrun: tox"
        ));
        assert!(has_another_pytest_command(own, "run: python -m pytest"));
        for other in [
            "  unit: pytest tests/b",
            "[testenv:unit]\ncommands = pytest tests/b",
        ] {
            assert!(
                has_another_pytest_command(&format!("{own}{other}"), ""),
                "{other}"
            );
        }
    }

    #[test]
    fn only_the_arguments_that_choose_tests_are_kept() {
        let cases = [
            (
                "pytest --cov calc --cov-report=xml -v tests",
                Some("| tests"),
            ),
            (
                "coverage run -m pytest -m 'not slow' {posargs:tests/}",
                Some("-m not slow | tests"),
            ),
            (
                "pytest --tb short \\\n  -Werror --basetemp={envtmpdir}",
                Some("-Werror |"),
            ),
            (
                "pytest --doctest-modules {envsitepackagesdir}/calc {toxinidir}/tests",
                Some("--doctest-modules | src/calc tests"),
            ),
            (
                "pytest --cov-branch tests src/calc",
                Some("| tests src/calc"),
            ),
            ("pytest --unknown tests", None),
            ("pytest {env:FOLDER}", None),
            ("pytest tests\n  pytest src", None),
            ("py38: python -m pytest tests", None),
            ("pytest tests\nchangedir = tests", None),
        ];
        for (commands, expected) in cases {
            let found = pytest_words(&format!("[testenv]\ncommands = {commands}\n"))
                .and_then(|words| {
                    read_arguments(&words, |path| ["tests", "src/calc"].contains(&path))
                })
                .map(|found| {
                    [found.options, vec!["|".into()], found.paths]
                        .concat()
                        .join(" ")
                });
            assert_eq!(found.as_deref(), expected, "{commands}");
        }
    }
}
