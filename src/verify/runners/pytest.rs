//! pytest.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use super::pytest_settings::Collection;
use super::{Owner, Project, Runner, files_present, words};
use crate::domain::claim::ProofFile;
use crate::domain::path::{below, extension, file_name, folder_of, join, stem};
use crate::domain::pattern::pattern;
use crate::domain::role::FileRole;
use crate::domain::run::TestStatus;
use crate::error::Result;
use crate::sandbox::JobEnd;
use crate::verify::bench::Bench;
use crate::verify::junit::{self, TestCase};
use crate::verify::layout::FileTree;
use crate::verify::report::{Report, WHOLE};
use crate::verify::scratch::Workspace;
use crate::verify::toolchain::{Found, Toolchain, Tools, ask};
use crate::verify::{Suite, selection};

const PROJECT_FILES: [&str; 5] = [
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "pytest.ini",
    "tox.ini",
];

struct Pytest;

fn is_test(path: &str) -> bool {
    let name = file_name(path);
    name.ends_with(".py")
        && (name.starts_with("test_")
            || name.ends_with("_test.py")
            || matches!(name, "tests.py" | "test.py"))
}

pub(super) fn owner(project: &Project<'_>, path: &str) -> Option<Owner> {
    let has_tests = |root: &&str| {
        project
            .head
            .paths_in(root)
            .chain(project.base.paths_in(root))
            .any(is_test)
    };
    let root = project
        .folders_with(path, &PROJECT_FILES)
        .chain([""])
        .find(has_tests);
    Some((
        Arc::new(Pytest),
        root.or((extension(path) == "py" && is_test(path)).then_some(""))?
            .into(),
    ))
}

/// Puts the scratch tree first on the import path, ahead of any editable install of the maintainer's checkout.
pub(super) fn ready(
    toolchain: &mut Toolchain,
    workspace: &Workspace,
    layout: &FileTree,
    root: &str,
    fetched: Option<PathBuf>,
) {
    let is_project = |path: &&str| {
        PROJECT_FILES[..3].contains(&file_name(path))
            && !FileRole::of(path).is_test()
            && !path.contains("examples/")
    };
    let projects: BTreeSet<&str> = layout
        .iter()
        .map(|(path, _)| path)
        .filter(is_project)
        .map(folder_of)
        .collect();
    let folders = [root].into_iter().chain(projects).flat_map(|project| {
        let is_package = layout.has(&join(project, "src/__init__.py"));
        [
            (!is_package).then(|| join(project, "src")),
            Some(project.into()),
        ]
        .into_iter()
        .flatten()
    });
    let folders = folders
        .chain(toolchain.editable.clone())
        .filter(|folder| layout.paths_in(folder).next().is_some());
    let path = std::env::join_paths(
        folders
            .map(|folder| workspace.tree().join(folder))
            .chain(fetched.clone()),
    )
    .unwrap_or_default();
    toolchain.set("PYTHONPATH", path);
    toolchain.readable.extend(fetched);
}

/// Copies in the version module that installing the project wrote in the work tree, and that no commit has.
fn lend_version_file(bench: &Bench<'_>, root: &str) -> Option<()> {
    let settings = bench
        .trusted
        .text(bench.repo, &join(root, "pyproject.toml"));
    let named = pattern!(r#"(?m)^[\w.]*(?:write_to|version[_-]file) *= *["']([\w/]+\.py)["']"#)
        .captures(&settings)?;
    let path = join(root, &named[1]);
    // A folder that the layout has files in is a real one, and no link.
    bench
        .layout
        .paths_in(folder_of(&path))
        .next()
        .filter(|_| crate::domain::path::is_inside_checkout(&path))?;
    let source = bench.repo.work_tree()?.canonicalize().ok()?.join(&path);
    let mut source = File::open(source.canonicalize().ok().filter(|real| *real == source)?).ok()?;
    std::io::copy(
        &mut source,
        &mut File::create_new(bench.workspace.tree().join(path)).ok()?,
    )
    .ok()
    .map(drop)
}

/// The requirements that a side's lock and requirement files add to the base's.
fn added_requirements(bench: &Bench<'_>, side: &FileTree) -> String {
    let requirements = |layout: &FileTree| -> BTreeSet<String> {
        let files = layout
            .iter()
            .map(|(path, _)| path)
            .filter(|path| Pytest.is_manifest(path) && !path.contains("doc"));
        let locked = pattern!(
            r#"\[\[package\]\]\r?\nname = "([\w.-]+)"\r?\nversion = "([\w.+!-]+)"\r?\n(source = \{ (?:editable|virtual))?"#
        );
        let listed = pattern!(
            r"(?m)^(\w[\w.-]*(?:\[[\w,-]+\])?) *((?:[=<>~!]=?[\w.*+!-]+,? *)*)(?:$|[;#\\\r])"
        );
        let of_file = |path: &str| -> Vec<String> {
            let text = layout.text(bench.repo, path);
            if extension(path) == "txt" {
                return listed
                    .captures_iter(&text)
                    .map(|found| format!("{}{}", &found[1], found[2].trim()))
                    .collect();
            }
            locked
                .captures_iter(&text)
                .filter(|found| found.get(3).is_none())
                .map(|found| format!("{}=={}", &found[1], &found[2]))
                .collect()
        };
        files.flat_map(of_file).collect()
    };
    let is_same = |(path, content): (&str, _)| {
        !Pytest.is_manifest(path) || bench.trusted.get(path) == Some(content)
    };
    if side.iter().all(is_same) {
        return String::new();
    }
    requirements(side)
        .difference(&requirements(bench.trusted))
        .flat_map(|line| [line, "\n"])
        .collect()
}

/// What to fetch: `added`, and the dependencies that a side's `pyproject.toml` files add, which may be installed already.
fn wanted_requirements(bench: &Bench<'_>, side: &FileTree, added: &str) -> FileTree {
    let declared = |layout: &FileTree, path: &str| -> Vec<String> {
        let table: toml::Table = layout.text(bench.repo, path).parse().unwrap_or_default();
        let list = table
            .get("project")
            .and_then(|project| project.get("dependencies")?.as_array());
        // A URL would be built by its own code.
        let plain = pattern!(r"\A\w[\w.\[\], <>=!~*+-]*(?:;[^\n@]*)?\z");
        list.into_iter()
            .flatten()
            .filter_map(toml::Value::as_str)
            .filter(|entry| plain.is_match(entry))
            .map(String::from)
            .collect()
    };
    let mut wanted = added.to_owned();
    let is_edited = |(path, content): &(&str, _)| {
        file_name(path) == "pyproject.toml" && bench.trusted.get(path) != Some(*content)
    };
    for (path, _) in side.iter().filter(is_edited) {
        let known = declared(bench.trusted, path);
        wanted.extend(
            declared(side, path)
                .into_iter()
                .filter(|entry| !known.contains(entry))
                .map(|entry| entry + "\n"),
        );
    }
    if wanted.is_empty() {
        FileTree::default()
    } else {
        FileTree::default().with("requirements.txt", &wanted)
    }
}

/// A module from outside the repository that could not be imported, on a side that declares other dependencies.
fn uninstalled_dependency(bench: &Bench<'_>, report: &Report) -> Option<String> {
    let missing = pattern!(r"No module named '(\w+)'");
    let modules: BTreeSet<&str> = report
        .cases
        .values()
        .filter_map(|case| Some(missing.captures(&case.detail)?.get(1)?.as_str()))
        .collect();
    let paths = || {
        bench
            .layout
            .iter()
            .chain(bench.trusted.iter())
            .map(|(path, _)| path)
    };
    let is_own =
        |module: &str| paths().any(|path| path.split('/').any(|part| stem(part) == module));
    let module = modules.into_iter().find(|module| !is_own(module))?;
    let declared = |side: &FileTree, path: &str| {
        let text = side.text(bench.repo, path);
        let Ok(table) = text.parse::<toml::Table>().map(toml::Value::Table) else {
            return text;
        };
        let lists = [
            "project.dependencies",
            "project.optional-dependencies",
            "dependency-groups",
            "tool.poetry.dependencies",
            "tool.poetry.group",
        ];
        format!(
            "{:?}",
            lists.map(|list| list
                .split('.')
                .try_fold(&table, |table, key| table.get(key)))
        )
    };
    let mut manifests = paths().filter(|path| PROJECT_FILES[..3].contains(&file_name(path)));
    manifests
        .any(|path| declared(bench.layout, path) != declared(bench.trusted, path))
        .then(|| module.into())
}

impl Runner for Pytest {
    fn name(&self) -> &'static str {
        "pytest"
    }

    fn claims(&self, path: &str) -> bool {
        extension(path) == "py"
    }

    fn takes_file(&self, path: &str) -> bool {
        is_test(path)
    }

    fn is_manifest(&self, path: &str) -> bool {
        matches!(
            file_name(path),
            "uv.lock" | "poetry.lock" | "pdm.lock" | "pyproject.toml"
        ) || (extension(path) == "txt" && FileRole::of(path) == FileRole::Manifest)
    }

    fn toolchain(&self, tools: &Tools, root: &str) -> Found {
        tools.pytest(root)
    }

    fn select(&self, project: &Project<'_>, root: &str, changed: &[&str]) -> (Vec<String>, String) {
        let collection = Collection::new(
            PROJECT_FILES
                .map(|name| project.text(&join(root, name)))
                .join("\n"),
        );
        if collection.has_other_tests(is_test) {
            return (
                Vec::new(),
                "all tests, since its settings find tests in other files too".into(),
            );
        }
        let files: Vec<&str> = project
            .head
            .paths_in(root)
            .filter(|path| self.claims(path))
            .collect();
        let selection = selection::select(project, &files, changed, is_test, &[]);
        let is_wanted = |path: &String| {
            changed.contains(&path.as_str())
                || below(root, path).is_some_and(|path| collection.takes(path))
        };
        let (tests, left_out): (Vec<String>, Vec<String>) =
            selection.tests.into_iter().partition(is_wanted);
        let reason = match (tests.len(), left_out.len()) {
            (_, 0) => selection.reason,
            (0, _) => "all tests, since its settings leave out those tied to the change".into(),
            (_, left_out) => format!(
                "{}; its settings leave out {left_out} of them",
                selection.reason
            ),
        };
        (tests, reason)
    }

    fn run(&self, bench: &mut Bench<'_>, suite: &Suite) -> Result<Report> {
        let files = files_present(bench, suite);
        if (files.is_empty() && !suite.targets.is_empty())
            || bench.layout.paths_in(&suite.root).next().is_none()
        {
            return Ok(Report::default());
        }
        let added = added_requirements(bench, bench.layout);
        let wanted = wanted_requirements(bench, bench.layout, &added);
        let fetched = bench.fetched(&wanted);
        let can_fetch = wanted.iter().next().is_some() && fetched.is_none();
        if can_fetch && !added.is_empty() {
            return Ok(Report::lacking_dependencies(
                "the requirements that it adds are not installed",
            ));
        }
        ready(
            &mut bench.toolchain,
            &bench.workspace,
            bench.layout,
            &suite.root,
            fetched.map(|folder| folder.join("site")),
        );
        lend_version_file(bench, &suite.root);
        let file = bench.file_in_run("pytest.xml");
        // These override a project's `-x`, and keep one broken file from hiding the others.
        let mut plumbing = words([
            "--rootdir=.",
            "--maxfail=0",
            "--continue-on-collection-errors",
            "--junit-prefix=",
            "--color=no",
            &format!("--junitxml={}", file.display()),
        ]);
        // The pytest here may be newer than the project's, and what it deprecates is no fault of a change.
        plumbing.push("-Wdefault::pytest.PytestDeprecationWarning".into());
        for plugin in &bench.toolchain.modules {
            plumbing.extend((plugin == "pytest_rerunfailures").then(|| "--reruns=0".into()));
            plumbing.extend((plugin == "flaky").then(|| "-pno:flaky".into()));
        }
        let program = bench.toolchain.command(&["-m", "pytest"]);
        let end = bench.execute(
            ("pytest", &program),
            &suite.root,
            [&files, &plumbing],
            |line| Some(line.into()),
        )?;

        let mut report = Report::default();
        match bench
            .workspace
            .read(&file)
            .and_then(|bytes| junit::parse(&bytes))
        {
            Ok(cases) => cases
                .into_iter()
                .for_each(|case| record(&mut report, case, bench.layout, &suite.root)),
            // A `conftest.py` that cannot be imported ends it with 4, before any report.
            Err(_) if end == JobEnd::Exit(4) => {
                report.add(WHOLE.into(), TestStatus::Broken, &bench.tail())
            }
            Err(why) if matches!(end, JobEnd::Exit(_)) => report.add_crash(
                WHOLE,
                &format!("the runner {end}, and {why}\n{}", bench.tail()),
            ),
            Err(_) => {}
        }
        // 2 and 3 mean that it was interrupted, whatever it had found by then; 5, that there were no tests.
        if matches!(end, JobEnd::Exit(2 | 3)) {
            report.add_crash(
                WHOLE,
                &format!("the runner was interrupted\n{}", bench.tail()),
            );
        }
        report.account_for(&end, &[0, 5], &bench.tail());
        if let Some(module) = uninstalled_dependency(bench, &report) {
            let why =
                format!("the change alters its dependencies, and `{module}` is not installed");
            return Ok(Report {
                lacks_dependencies: can_fetch,
                ..Report::unready(why)
            });
        }
        Ok(report)
    }

    fn base_dependencies_may_do(&self, _bench: &Bench<'_>) -> bool {
        false
    }

    fn fetch(&self, bench: &Bench<'_>, _suite: &Suite, layout: &FileTree) -> Result<()> {
        // Only wheels, since building a source package runs its code.
        let pip = [
            "-m",
            "pip",
            "install",
            "--quiet",
            "--only-binary=:all:",
            "--no-compile",
            "--target=site",
            "-r",
            "requirements.txt",
        ];
        bench.fetch_once(
            &wanted_requirements(bench, layout, &added_requirements(bench, layout)),
            |folder| {
                ask(Command::new(&bench.toolchain.program)
                    .args(pip)
                    .current_dir(folder.tree()))
                .map(drop)
            },
        )
    }

    fn place_proof(
        &self,
        project: &Project<'_>,
        root: &str,
        _near: &str,
        proof: Option<&ProofFile>,
    ) -> String {
        let name = proof
            .map_or("finding", |proof| stem(&proof.path))
            .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let folder = super::test_folder(project, root, is_test).unwrap_or_else(|| root.into());
        let path = join(
            &folder,
            &format!("test_{}.py", name.trim_start_matches("test_")),
        );
        if project.has(&path) {
            path.replace(".py", "_proof.py")
        } else {
            path
        }
    }

    fn proof_suite(
        self: Arc<Self>,
        _project: &Project<'_>,
        root: String,
        path: &str,
    ) -> (Suite, Vec<String>) {
        super::file_suite(self, root, path)
    }
}

/// pytest's report names a test by dotted module and class. Its id has the file's path instead.
fn record(report: &mut Report, case: TestCase, layout: &FileTree, root: &str) {
    let is_whole_file = case.class.is_empty();
    let dotted = if is_whole_file {
        case.name.clone()
    } else {
        format!("{}.{}", case.class, case.name.replace('.', "\0"))
    };
    let cuts = dotted.rmatch_indices('.').map(|(at, _)| at);
    let id = [dotted.len()].into_iter().chain(cuts).find_map(|at| {
        let file = join(root, &format!("{}.py", dotted[..at].replace('.', "/")));
        (layout.has(&file) && (is_whole_file || at < dotted.len()))
            .then(|| format!("{file}{}", dotted[at..].replace('.', "::")))
    });
    let name = id
        .unwrap_or_else(|| join(root, &dotted.replace('.', "::")))
        .replace('\0', ".");
    let is_broken =
        case.status == TestStatus::Fail && (is_whole_file || case.message == "collection failure");
    if !name.is_empty() {
        report.add(
            name,
            if is_broken {
                TestStatus::Broken
            } else {
                case.status
            },
            &case.detail,
        );
    }
}
