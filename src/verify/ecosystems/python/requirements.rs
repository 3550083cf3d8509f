//! What a Python project needs in order to run its tests, from whichever of the usual files it has.
//!
//! The files are only read. What a `setup.py` computes is left to the step that installs the project itself.

use super::pre_commit::{self, PreCommitHook};
use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use pep508_rs::{PackageName, Requirement};
use toml::Value;

use super::detect::{PROJECT_FILES, PythonRunner, folders_with_any};
use crate::domain::path::{below, extension, file_name, folder_and_above, folder_of, join, stem};
use crate::domain::pattern::pattern;
use crate::error::Result;
use crate::verify::file_tree::FileTree;

pub const LOCK_FILES: [&str; 3] = ["uv.lock", "poetry.lock", "pdm.lock"];
/// pytest's options that only a plugin understands.
const PLUGIN_OPTIONS: [(&str, &str); 5] = [
    ("--cov", "pytest-cov"),
    ("--numprocesses", "pytest-xdist"),
    ("-n auto", "pytest-xdist"),
    ("--timeout", "pytest-timeout"),
    ("asyncio_mode", "pytest-asyncio"),
];

#[derive(Debug, Default)]
pub struct Requirements {
    pub python: Option<String>,
    /// Requirement strings, for the project and for its tests.
    pub packages: BTreeSet<String>,
    /// The project's own extras that its tests need.
    pub extras: BTreeSet<String>,
    /// `name==version` for each package of the lock file.
    pub locked: BTreeSet<String>,
    /// What building the project itself needs. `None` if it is not a package.
    pub build: Option<Vec<String>>,
    /// The folders of the repository's other packages that it uses.
    pub siblings: BTreeSet<String>,
}

fn at<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(value, |value, key| value.get(key))
}

fn strings(list: Option<&Value>) -> Vec<String> {
    list.and_then(Value::as_array)
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .map(String::from)
        .collect()
}

fn entries(table: Option<&Value>) -> impl Iterator<Item = (&String, &Value)> {
    table.and_then(Value::as_table).into_iter().flatten()
}

/// The lines of a value in an INI file.
pub(super) fn ini_lines(text: &str, section: &str, key: &str) -> Vec<String> {
    let in_section = text
        .lines()
        .skip_while(|line| line.trim() != format!("[{section}]"))
        .skip(1)
        .take_while(|line| !line.starts_with('['));
    let mut from_key =
        in_section.skip_while(|line| line.split('=').next().map(str::trim_end) != Some(key));
    let first = from_key
        .next()
        .and_then(|line| line.split_once('='))
        .map(|(_, value)| value);
    let rest = from_key.take_while(|line| line.is_empty() || line.starts_with([' ', '\t']));
    first
        .into_iter()
        .chain(rest)
        .map(|line| line.trim().to_owned())
        .filter(|line| !line.is_empty())
        .collect()
}

fn is_about_tests(name: &str) -> bool {
    let words = || name.split(|c: char| !c.is_ascii_alphanumeric());
    let is_another_job = words().any(|word| {
        matches!(
            word,
            "min"
                | "minimum"
                | "typing"
                | "types"
                | "mypy"
                | "lint"
                | "docs"
                | "integration"
                | "random"
                | "pypy"
        )
    });
    !is_another_job && words().any(|word| matches!(word, "test" | "tests" | "testing" | "pytest"))
}

fn is_for_development(name: &str) -> bool {
    name.split(|c: char| !c.is_ascii_alphanumeric())
        .any(|word| matches!(word, "dev" | "develop" | "development" | "ci"))
}

pub fn parse(requirement: &str) -> Option<Requirement> {
    // pep508_rs panics on a name or an extra that ends in punctuation, as in `six-==1`.
    if pattern!(r"^[^<>=!~;@(]*[._-](?:[^A-Za-z0-9._-]|$)").is_match(requirement) {
        tracing::debug!(requirement, "not a package's name");
        return None;
    }
    Requirement::from_str(requirement)
        .inspect_err(|_| tracing::debug!(requirement, "not a requirement"))
        .ok()
}

fn package_name(files: &FileTree, root: &str) -> Result<Option<PackageName>> {
    let pyproject = files.toml(&join(root, "pyproject.toml"))?;
    let declared = at(&pyproject, "project.name")
        .or(at(&pyproject, "tool.poetry.name"))
        .and_then(Value::as_str)
        .map(String::from);
    let in_setup_cfg = ini_lines(&files.text(&join(root, "setup.cfg"))?, "metadata", "name").pop();
    let setup_py = files.text(&join(root, "setup.py"))?;
    let in_setup_py = pattern!(r#"\bname\s*=\s*["']([\w.-]+)["']"#)
        .captures(&setup_py)
        .map(|found| found[1].to_owned());
    Ok(declared
        .or(in_setup_cfg)
        .or(in_setup_py)
        .and_then(|name| PackageName::new(name).ok()))
}

/// One project's manifests.
struct Manifests<'a> {
    files: &'a FileTree,
    root: &'a str,
    pyproject: Value,
    setup_cfg: String,
    setup_py: String,
}

impl<'a> Manifests<'a> {
    fn read(files: &'a FileTree, root: &'a str) -> Result<Self> {
        Ok(Self {
            pyproject: files.toml(&join(root, "pyproject.toml"))?,
            setup_cfg: files.text(&join(root, "setup.cfg"))?,
            setup_py: files.text(&join(root, "setup.py"))?,
            files,
            root,
        })
    }

    fn runtime(&self) -> Result<Vec<String>> {
        let mut lines = strings(at(&self.pyproject, "project.dependencies"));
        lines.extend(poetry_names(at(
            &self.pyproject,
            "tool.poetry.dependencies",
        )));
        lines.extend(ini_lines(&self.setup_cfg, "options", "install_requires"));
        lines.extend(self.setup_py_list("install_requires"));
        lines.extend(self.requirements_file(&join(self.root, "requirements.txt"), 0)?);
        Ok(lines)
    }

    /// The literal strings of a list that `setup.py` gives as `key`.
    fn setup_py_list(&self, key: &str) -> Vec<String> {
        let lists = pattern!(r#"(\w+)["']?\s*[=:]\s*\[((?:\s|,|#.*|"[^"]*"|'[^']*')*)\]"#)
            .captures_iter(&self.setup_py);
        let mut lines = Vec::new();
        for list in lists.filter(|list| &list[1] == key) {
            let items = pattern!(r#"#.*|"([^"]*)"|'([^']*)'"#).captures_iter(&list[2]);
            lines.extend(
                items.filter_map(|item| Some(item.get(1).or(item.get(2))?.as_str().to_owned())),
            );
        }
        lines
    }

    fn extra(&self, name: &str) -> Vec<String> {
        let mut lines = strings(
            at(&self.pyproject, "project.optional-dependencies")
                .and_then(|extras| extras.get(name)),
        );
        lines.extend(strings(
            at(&self.pyproject, "tool.poetry.extras").and_then(|extras| extras.get(name)),
        ));
        lines.extend(ini_lines(&self.setup_cfg, "options.extras_require", name));
        lines.extend(self.setup_py_list(name));
        lines
    }

    fn group(&self, name: &str, depth: usize) -> Vec<String> {
        let items = at(&self.pyproject, "dependency-groups")
            .and_then(|groups| groups.get(name)?.as_array());
        let mut lines = Vec::new();
        for item in items.into_iter().flatten() {
            match (
                item.as_str(),
                item.get("include-group").and_then(Value::as_str),
            ) {
                (Some(line), _) => lines.push(line.into()),
                (_, Some(included)) if depth < INCLUDE_DEPTH => {
                    lines.extend(self.group(included, depth + 1))
                }
                _ => {}
            }
        }
        lines
    }

    /// Every named list of requirements: dependency groups, extras and requirements files.
    fn named_lists(&self) -> Result<Vec<(String, Vec<String>)>> {
        let pyproject = &self.pyproject;
        let mut lists = Vec::new();
        lists.extend(
            entries(at(pyproject, "dependency-groups"))
                .map(|(name, _)| (name.clone(), self.group(name, 0))),
        );
        lists.extend(
            entries(at(pyproject, "tool.pdm.dev-dependencies"))
                .map(|(name, list)| (name.clone(), strings(Some(list)))),
        );
        lists.extend(
            entries(at(pyproject, "tool.poetry.group"))
                .map(|(name, group)| (name.clone(), poetry_names(group.get("dependencies")))),
        );
        lists.extend(
            entries(at(pyproject, "tool.hatch.envs")).map(|(name, env)| {
                (
                    name.replace("default", "dev"),
                    strings(env.get("dependencies")),
                )
            }),
        );
        lists.push((
            "dev".into(),
            poetry_names(at(pyproject, "tool.poetry.dev-dependencies")),
        ));
        lists.push((
            "dev".into(),
            strings(at(pyproject, "tool.uv.dev-dependencies")),
        ));
        lists.push(("test".into(), self.setup_py_list("tests_require")));
        for name in ["test", "tests", "testing", "dev", "develop"]
            .into_iter()
            .filter(|name| !self.extra(name).is_empty())
        {
            lists.push((name.into(), vec![format!(".[{name}]")]));
        }
        for path in self
            .files
            .paths_in(self.root)
            .filter(|path| is_requirements_file(path))
        {
            let inside = below(self.root, path).unwrap_or(path);
            if inside.matches('/').count() <= 1 {
                lists.push((
                    format!("{}-{}", folder_of(inside), stem(inside)),
                    self.requirements_file(path, 0)?,
                ));
            }
        }
        Ok(lists)
    }

    /// What tox's default environment installs.
    fn tox(&self) -> Result<Vec<String>> {
        let ini = self.files.text(&join(self.root, "tox.ini"))?;
        let setting = |key: &str| {
            [
                ini_lines(&ini, "testenv", key),
                strings(at(&self.pyproject, &format!("tool.tox.env_run_base.{key}"))),
            ]
            .concat()
        };
        // A line such as `py38: mock` is for some environments only.
        let for_all = |key: &str| {
            setting(key)
                .into_iter()
                .filter(|line| !pattern!(r"^[\w!{},.-]+ *:").is_match(line))
        };
        let mut lines = Vec::new();
        for line in for_all("deps") {
            lines.extend(self.requirement_line(self.root, &line.replace("{toxinidir}/", ""), 0)?);
        }
        lines.extend(for_all("extras").map(|names| format!(".[{names}]")));
        lines.extend(for_all("dependency_groups").flat_map(|name| self.group(&name, 0)));
        Ok(lines)
    }

    /// What nox's sessions of tests install by name.
    fn nox(&self) -> Result<Vec<String>> {
        let noxfile = self.files.text(&join(self.root, "noxfile.py"))?;
        let sessions = noxfile
            .split("\ndef ")
            .filter(|session| is_about_tests(session.split('(').next().unwrap_or("")));
        let mut lines = Vec::new();
        for install in
            sessions.flat_map(|session| pattern!(r"\.install\(([^)]*)\)").captures_iter(session))
        {
            let words = pattern!(r#""([^"]*)"|'([^']*)'"#)
                .captures_iter(&install[1])
                .map(|word| word.extract::<1>().1[0].to_owned());
            lines.extend(words.filter(|word| {
                !word.starts_with('-') && !word.contains(['/', '{']) && extension(word) != "txt"
            }));
        }
        Ok(lines)
    }

    /// What the CI workflows install in the files that run tests.
    fn hinted_by_workflows(&self, has_test_list: bool) -> Result<Vec<String>> {
        let workflows = self.files.workflows()?;
        let mut lines = Vec::new();
        for found in pattern!(r#"pip install [^\n]*?(\.\[[\w, -]+\])|--extras?[ =]([\w-]+)"#)
            .captures_iter(&workflows)
        {
            lines.push(found.get(1).map_or_else(
                || format!(".[{}]", &found[2]),
                |extras| extras.as_str().into(),
            ));
        }
        lines.retain(|line| !pattern!(r"doc|lint|typ|release|build|publish|dev").is_match(line));
        if workflows.contains("--all-extras") {
            lines.extend(
                entries(at(&self.pyproject, "project.optional-dependencies"))
                    .map(|(name, _)| format!(".[{name}]")),
            );
        }
        if !has_test_list {
            for found in pattern!(r"pip install [^\n&|;]*-r +([\w./-]*test[\w-]*\.txt)")
                .captures_iter(&workflows)
            {
                lines.extend(self.requirements_file(&join(self.root, &found[1]), 0)?);
            }
            for found in
                pattern!(r"pip install ([^\n&|;$]*\bpytest\b[^\n&|;$]*)").captures_iter(&workflows)
            {
                let words = shlex::split(&found[1]).unwrap_or_default().into_iter();
                lines.extend(words.filter(|word| {
                    word.starts_with(char::is_alphabetic)
                        && !word.contains('/')
                        && extension(word) != "txt"
                }));
            }
        }
        Ok(lines)
    }

    fn requirements_file(&self, path: &str, depth: usize) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        for line in self
            .files
            .text(path)?
            .replace("\\\r\n", " ")
            .replace("\\\n", " ")
            .lines()
        {
            lines.extend(self.requirement_line(folder_of(path), line, depth)?);
        }
        Ok(lines)
    }

    fn requirement_line(&self, folder: &str, line: &str, depth: usize) -> Result<Vec<String>> {
        let line = pattern!(r"(?:^|\s)(?:#|--hash).*").replace(line, "");
        let line = line.trim();
        if let Some(found) = pattern!(r"^(?:-r|--requirement)[ =]*(\S+)").captures(line)
            && depth < INCLUDE_DEPTH
        {
            return self.requirements_file(&join(folder, &found[1]), depth + 1);
        }
        let line = line.strip_prefix("-e").unwrap_or(line).trim_start();
        Ok(if line.is_empty() || line.starts_with('-') {
            Vec::new()
        } else {
            vec![line.into()]
        })
    }

    fn for_tests(&self) -> Result<Vec<String>> {
        let lists = self.named_lists()?;
        let chosen = |is_wanted: fn(&str) -> bool| {
            lists
                .iter()
                .filter(move |(name, _)| is_wanted(name))
                .flat_map(|(_, lines)| lines.clone())
        };
        let mut lines: Vec<String> = chosen(is_about_tests).chain(self.tox()?).collect();
        if lines.is_empty() {
            lines.extend(self.nox()?);
            lines.extend(chosen(is_for_development));
        }
        lines.extend(self.hinted_by_workflows(!lines.is_empty())?);
        Ok(lines)
    }

    fn build(&self) -> Option<Vec<String>> {
        let declares_entry_points = ["project.scripts", "project.entry-points"]
            .iter()
            .any(|key| at(&self.pyproject, key).is_some());
        let is_package = at(&self.pyproject, "build-system").is_some()
            || !self.setup_py.is_empty()
            || declares_entry_points;
        let is_opted_out = ["tool.poetry.package-mode", "tool.uv.package"]
            .iter()
            .any(|key| at(&self.pyproject, key) == Some(&Value::Boolean(false)));
        (is_package && !is_opted_out).then(|| strings(at(&self.pyproject, "build-system.requires")))
    }

    fn locked(&self) -> Result<BTreeSet<String>> {
        let mut paths = folder_and_above(self.root)
            .flat_map(|folder| LOCK_FILES.map(|name| join(folder, name)));
        let Some(path) = paths.find(|path| self.files.has(path)) else {
            return Ok(BTreeSet::new());
        };
        let lock = self.files.toml(&path)?;
        let mut versions: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for package in lock
            .get("package")
            .and_then(Value::as_array)
            .into_iter()
            .flatten()
        {
            let is_local = ["source.editable", "source.virtual", "source.directory"]
                .iter()
                .any(|key| at(package, key).is_some());
            let text = |key: &str| package.get(key).and_then(Value::as_str);
            if let (Some(name), Some(version), false) = (text("name"), text("version"), is_local) {
                versions.entry(name).or_default().push(version);
            }
        }
        // A package that is locked at several versions, for several Pythons, is held to the newest at most.
        let pin = |(name, versions): (&str, Vec<&str>)| {
            format!(
                "{name}{}{}",
                if versions.len() > 1 { "<=" } else { "==" },
                versions[versions.len() - 1]
            )
        };
        Ok(versions.into_iter().map(pin).collect())
    }
}

/// How deep groups and requirements files may include each other.
const INCLUDE_DEPTH: usize = 8;

/// Poetry's own syntax for versions is left to its lock file.
fn poetry_names(table: Option<&Value>) -> Vec<String> {
    let mut lines = Vec::new();
    for (name, entry) in entries(table).filter(|(name, entry)| {
        *name != "python" && entry.get("optional") != Some(&Value::Boolean(true))
    }) {
        match strings(entry.get("extras")).join(",").as_str() {
            "" => lines.push(name.clone()),
            extras => lines.push(format!("{name}[{extras}]")),
        }
    }
    lines
}

pub fn is_requirements_file(path: &str) -> bool {
    extension(path) == "txt"
        && (file_name(path).contains("requirements")
            || file_name(folder_of(path)) == "requirements")
}

impl Requirements {
    pub fn of(files: &FileTree, root: &str, runner: PythonRunner) -> Result<Self> {
        let manifests = Manifests::read(files, root)?;
        let mut lines = [manifests.runtime()?, manifests.for_tests()?].concat();
        if runner == PythonRunner::Pytest {
            lines.push("pytest".into());
            lines.extend(plugins_in_settings(files, root)?);
        }
        Self::from_lines(&manifests, lines)
    }

    /// What a linter needs: itself at the project's version, and for one that `checks_types`, all that the code imports.
    pub fn for_tool(files: &FileTree, root: &str, tool: &str, checks_types: bool) -> Result<Self> {
        let manifests = Manifests::read(files, root)?;
        let is_tool = |line: &String| {
            parse(line).is_some_and(|requirement| requirement.name.as_ref() == tool)
        };
        let mut lists = manifests.named_lists()?;
        let extras = entries(at(&manifests.pyproject, "project.optional-dependencies"));
        lists.extend(extras.map(|(name, _)| (name.clone(), manifests.extra(name))));
        lists.push(("requirements".into(), manifests.runtime()?));
        let (hook_version, hook_dependencies) =
            PreCommitHook::of(&files.text(pre_commit::SETTINGS_FILE)?, tool)
                .map(|hook| (hook.version, hook.dependencies))
                .unwrap_or_default();
        let mut locked = manifests.locked()?;
        let stated = locked
            .iter()
            .chain(lists.iter().flat_map(|(_, lines)| lines))
            .filter(|line| is_tool(line));
        let pinned = stated
            .clone()
            .find(|line| line.contains("=="))
            .cloned()
            .or(hook_version.map(|version| format!("{tool}=={version}")));
        let mut own = pinned
            .or_else(|| stated.clone().next().cloned())
            .unwrap_or_else(|| tool.into());
        if tool == "pyright" {
            // Older versions download the real program when they run.
            let is_self_contained = pattern!(r"==1\.1\.(?:39|[4-9]\d)\d").is_match(&own);
            own = format!(
                "pyright[nodejs]{}",
                own.find("==")
                    .filter(|_| is_self_contained)
                    .map_or(">=1.1.390", |start| &own[start..])
            );
            locked.retain(|line| !is_tool(line));
        }
        if !checks_types {
            return Ok(Self {
                packages: BTreeSet::from([own]),
                ..Self::default()
            });
        }
        let mut lines = [
            manifests.runtime()?,
            manifests.for_tests()?,
            hook_dependencies,
        ]
        .concat();
        for (name, list) in lists {
            let is_for_types =
                pattern!(r"(?i)typ|mypy|pyright").is_match(&name) || list.iter().any(is_tool);
            lines.extend(
                list.into_iter().filter(|line| {
                    is_for_types || pattern!(r"^types-|^[\w-]+-stubs").is_match(line)
                }),
            );
        }
        lines.retain(|line| !is_tool(line));
        lines.push(own);
        // A type checker reads the project's code where it is, so the project is not built.
        Ok(Self {
            locked,
            build: None,
            ..Self::from_lines(&manifests, lines)?
        })
    }

    /// Follows the project's own extras and its siblings among `pending`.
    fn from_lines(manifests: &Manifests<'_>, mut pending: Vec<String>) -> Result<Self> {
        let (files, root) = (manifests.files, manifests.root);
        let mut found = Self {
            python: at(&manifests.pyproject, "project.requires-python")
                .and_then(Value::as_str)
                .map(String::from),
            locked: manifests.locked()?,
            build: manifests.build(),
            ..Self::default()
        };
        let own_name = package_name(files, root)?;
        let mut siblings = BTreeMap::new();
        for folder in folders_with_any(files, &PROJECT_FILES[..3])
            .into_iter()
            .filter(|folder| *folder != root)
        {
            siblings.extend(package_name(files, folder)?.map(|name| (name, folder)));
        }
        while let Some(line) = pending.pop() {
            let requirement = if line.starts_with('.') {
                None
            } else {
                parse(&line)
            };
            let is_itself = line.starts_with(".[")
                || requirement
                    .as_ref()
                    .is_some_and(|requirement| Some(&requirement.name) == own_name.as_ref());
            if is_itself {
                let extras = line
                    .split(['[', ']'])
                    .nth(1)
                    .unwrap_or("")
                    .split(',')
                    .map(str::trim);
                for extra in extras.filter(|extra| !extra.is_empty()) {
                    if found.extras.insert(extra.into()) {
                        pending.extend(manifests.extra(extra));
                    }
                }
            } else if let Some(requirement) = requirement {
                match siblings.get(&requirement.name) {
                    Some(folder) if found.siblings.insert((*folder).into()) => {
                        pending.extend(Manifests::read(files, folder)?.runtime()?)
                    }
                    Some(_) => {}
                    None => {
                        found.packages.insert(requirement.to_string());
                    }
                }
            }
        }
        Ok(found)
    }
}

fn plugins_in_settings(files: &FileTree, root: &str) -> Result<Vec<String>> {
    let mut options = String::new();
    for name in PROJECT_FILES {
        let text = files.text(&join(root, name))?;
        options.extend(
            pattern!(r"(?m)^(?:addopts|asyncio_mode).*(?:\n[ \t].*)*")
                .find_iter(&text)
                .map(|found| found.as_str()),
        );
    }
    Ok(PLUGIN_OPTIONS
        .iter()
        .filter(|(option, _)| options.contains(option))
        .map(|(_, plugin)| (*plugin).into())
        .collect())
}

pub fn is_manifest(path: &str) -> bool {
    let name = file_name(path);
    PROJECT_FILES.contains(&name)
        || LOCK_FILES.contains(&name)
        || name == "noxfile.py"
        || is_requirements_file(path)
        || path.starts_with(".github/workflows/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ini_value_runs_over_indented_lines() {
        let ini =
            "[tox]\ndeps = no\n[testenv]\ndeps = first\n    second>=2\n\n    third\ncommands = x\n";
        assert_eq!(
            ini_lines(ini, "testenv", "deps"),
            ["first", "second>=2", "third"]
        );
        assert!(ini_lines(ini, "testenv", "extras").is_empty());
    }

    #[test]
    fn lists_for_tests_are_told_by_their_names() {
        for (name, expected) in [
            ("tests", true),
            ("-requirements-test", true),
            ("tests-min", false),
            ("latest", false),
            ("docs", false),
        ] {
            assert_eq!(is_about_tests(name), expected, "{name}");
        }
    }
}
