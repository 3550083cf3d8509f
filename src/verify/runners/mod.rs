//! Test runners: how each is found, what it is given, and how its results are read.

mod cargo;
pub(super) mod cargo_manifest;
mod configured;
mod dependents;
mod go;
mod javascript;
mod libtest;
mod node_modules;
mod pytest;
mod pytest_settings;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use self::configured::{any_toolchain, gate_suite, ready_all};
use super::Suite;
use super::bench::Bench;
use super::layout::FileTree;
use super::report::Report;
use super::toolchain::{Found, Tools};
use crate::config::Rules;
use crate::domain::claim::ProofFile;
use crate::domain::path::{file_name, folders_above, join};
use crate::domain::role::FileRole;
use crate::domain::run::RunKind;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::syntax::Language;

/// The repository on both sides of a change.
#[derive(Clone, Copy)]
pub struct Project<'a> {
    pub repo: &'a Repo,
    pub base: &'a FileTree,
    pub head: &'a FileTree,
}

impl Project<'_> {
    fn has(&self, path: &str) -> bool {
        self.head.has(path) || self.base.has(path)
    }

    /// A file's text on the head, or on the base if the change deletes it.
    pub fn text(&self, path: &str) -> String {
        if self.head.has(path) {
            self.head
        } else {
            self.base
        }
        .text(self.repo, path)
    }

    /// The folders above `path` that have a file called one of `names`, the nearest first.
    fn folders_with<'p>(
        &'p self,
        path: &'p str,
        names: &'p [&str],
    ) -> impl Iterator<Item = &'p str> {
        folders_above(path)
            .filter(move |folder| names.iter().any(|name| self.has(&join(folder, name))))
    }
}

pub trait Runner: Send + Sync {
    fn name(&self) -> &str;

    fn kind(&self) -> RunKind {
        RunKind::Tests
    }

    /// What tells this runner from another of its name.
    fn identity(&self) -> String {
        self.name().into()
    }

    /// Whether `path` is code in this runner's language.
    fn claims(&self, path: &str) -> bool;

    /// Whether `path` is a test file that a suite can have as a target.
    fn takes_file(&self, _path: &str) -> bool {
        false
    }

    /// Whether it heeds a suite's features or build tags.
    fn takes_switches(&self) -> bool {
        false
    }

    fn toolchain(&self, tools: &Tools, root: &str) -> Found;

    /// The targets for a change to `changed`, all of which are in the project at `root`, and why those.
    fn select(
        &self,
        _project: &Project<'_>,
        _root: &str,
        _changed: &[&str],
    ) -> (Vec<String>, String) {
        (Vec::new(), "all tests".into())
    }

    fn run(&self, bench: &mut Bench<'_>, suite: &Suite) -> Result<Report>;

    fn is_manifest(&self, _path: &str) -> bool {
        false
    }

    /// Whether a side whose manifests differ from the base's could still run with the base's dependencies.
    fn base_dependencies_may_do(&self, _bench: &Bench<'_>) -> bool {
        true
    }

    /// Downloads the dependencies of `layout` outside the sandbox, from manifests alone and with no script run.
    fn fetch(&self, _bench: &Bench<'_>, _suite: &Suite, _layout: &FileTree) -> Result<()> {
        Err(Error::unfinished("this runner has none to fetch"))
    }

    /// Whether a proof at `path` would be run there.
    fn runs_in_place(&self, _path: &str) -> bool {
        true
    }

    /// Where a proof about the file `near` goes.
    fn place_proof(
        &self,
        _project: &Project<'_>,
        root: &str,
        _near: &str,
        proof: Option<&ProofFile>,
    ) -> String {
        join(
            root,
            proof.map_or("proof", |proof| crate::domain::path::file_name(&proof.path)),
        )
    }

    /// The suite that runs the proof at `path`, and the units whose tests are the proof's.
    fn proof_suite(
        self: Arc<Self>,
        project: &Project<'_>,
        root: String,
        path: &str,
    ) -> (Suite, Vec<String>);
}

type Owner = (Arc<dyn Runner>, String);
/// A runner, and the paths that it has to test.
type Owned<'a> = (Arc<dyn Runner>, Vec<&'a str>);

/// The runner whose project holds `path`, and that project's root. A file in no language goes to the nearest project.
pub fn owner(project: &Project<'_>, path: &str) -> Option<Owner> {
    owners_of(project, path).into_iter().next()
}

/// Projects in several languages can share a folder, and any of them may read a data file in it.
fn owners_of(project: &Project<'_>, path: &str) -> Vec<Owner> {
    let mut owners: Vec<Owner> = [cargo::owner, go::owner, javascript::owner, pytest::owner]
        .into_iter()
        .filter_map(|owner| owner(project, path))
        .collect();
    let rank = |(runner, root): &Owner| {
        (
            !runner.claims(path) && !runner.is_manifest(path),
            std::cmp::Reverse(root.len()),
        )
    };
    let best = owners.iter().map(rank).min();
    owners.retain(|owner| Some(rank(owner)) == best);
    owners
}

/// The suites for a change to `changed`, or with `None`, every suite of the repository.
pub fn suites(project: &Project<'_>, rules: &Rules, changed: Option<&[&str]>) -> Vec<Suite> {
    let mut suites = if rules.tests.is_empty() {
        detected(project, changed)
    } else {
        Vec::new()
    };
    suites.extend(configured::suites(rules, changed));
    suites
}

fn is_sample(path: &str) -> bool {
    path.split('/').any(|folder| {
        matches!(
            folder,
            "fixtures" | "testdata" | "examples" | "vendor" | "node_modules" | "fuzz"
        )
    })
}

/// A template or picture that ships among the code, though its name says documentation.
pub(super) fn is_resource(path: &str, has: impl Fn(&str) -> bool) -> bool {
    let is_code_folder = |folder: &str| {
        file_name(folder) == "src" || (!folder.is_empty() && has(&join(folder, "__init__.py")))
    };
    let is_prose = path.starts_with("doc") || file_name(path).starts_with("README");
    FileRole::of(path) == FileRole::Document && !is_prose && folders_above(path).any(is_code_folder)
}

fn detected(project: &Project<'_>, changed: Option<&[&str]>) -> Vec<Suite> {
    let every_project = project.head.iter().map(|(path, _)| path).filter(|path| {
        matches!(FileRole::of(path), FileRole::Manifest | FileRole::Test) && !is_sample(path)
    });
    let paths = changed.map_or_else(|| every_project.collect(), <[&str]>::to_vec);
    let mut owners: BTreeMap<(&str, &str), Vec<Owner>> = BTreeMap::new();
    let mut projects: BTreeMap<(String, String), Owned<'_>> = BTreeMap::new();
    let matters = |path: &&str| {
        FileRole::of(path) != FileRole::Document || is_resource(path, |path| project.has(path))
    };
    let paths: Vec<&str> = paths.into_iter().filter(matters).collect();
    for path in paths.iter().copied() {
        let kind = if FileRole::of(path) == FileRole::Manifest {
            path
        } else {
            crate::domain::path::extension(path)
        };
        for (runner, root) in owners
            .entry((crate::domain::path::folder_of(path), kind))
            .or_insert_with(|| owners_of(project, path))
        {
            projects
                .entry((root.clone(), runner.name().into()))
                .or_insert_with(|| (runner.clone(), Vec::new()))
                .1
                .push(path);
        }
    }
    let suite = |((root, _), (runner, paths)): ((String, String), Owned<'_>)| {
        let (targets, reason) = if changed.is_some() {
            runner.select(project, &root, &paths)
        } else {
            (Vec::new(), "all tests".into())
        };
        Suite {
            targets: targets.into_iter().collect(),
            ..Suite::whole(runner, root, reason)
        }
    };
    let mut suites: Vec<Suite> = projects.into_iter().map(suite).collect();
    for (manifest, used) in changed
        .map(|_| dependents::of(project, &paths))
        .unwrap_or_default()
    {
        let is_test = |path: &str| {
            FileRole::of(path) == FileRole::Test
                || (path.ends_with(".rs") && project.text(path).contains("test]"))
        };
        let has_tests = |root: &str| project.head.paths_in(root).any(is_test);
        let is_its_own = |(runner, root): &Owner| {
            (runner.is_manifest(manifest) || runner.claims(manifest)) && has_tests(root)
        };
        let Some((runner, root)) = owner(project, manifest).filter(is_its_own) else {
            continue;
        };
        suites.retain(|suite| suite.root != root || suite.runner.name() != runner.name());
        let reason = format!("all tests, since {manifest} depends on {used}");
        suites.push(Suite::whole(runner, root, reason));
    }
    suites
}

/// Whether `path` is code that none of `suites` builds or imports, such as a script whose runner is unknown.
pub fn is_uncovered(suites: &[Suite], path: &str) -> bool {
    let language = Language::of(path);
    // Cargo and Go compile the C that they find among their own files.
    let covers = |suite: &Suite| {
        suite.runner.claims(path)
            || (suite.runner.takes_switches()
                && matches!(language, Some(Language::C | Language::Cpp)))
    };
    let is_product =
        FileRole::of(path) == FileRole::Source && !is_sample(path) && !path.starts_with("doc");
    is_product
        && language.is_some()
        && !path.ends_with(".d.ts")
        && !path.ends_with(".pyi")
        && !suites.iter().any(covers)
}

/// The files that may hold the test called `name`, the likeliest first. Cargo names a test by its crate's root.
pub fn homes_of(name: &str) -> Vec<String> {
    let parts: Vec<&str> = name.split("::").collect();
    let depths = (2..parts.len())
        .rev()
        .filter(|_| matches!(file_name(parts[0]), "lib.rs" | "main.rs"));
    let modules = depths.map(|depth| {
        join(
            crate::domain::path::folder_of(parts[0]),
            &parts[1..depth].join("/"),
        )
    });
    modules
        .flat_map(|module| [format!("{module}.rs"), format!("{module}/mod.rs")])
        .chain([parts[0].into()])
        .collect()
}

/// The file that holds the test called `name`.
pub fn file_of(project: &Project<'_>, name: &str) -> Option<String> {
    let (unit, test) = name.split_once("::").unwrap_or((name, ""));
    if let Some(path) = homes_of(name)
        .into_iter()
        .find(|path| project.head.has(path))
    {
        return Some(path);
    }
    // A Go test is named by its package's folder.
    let declaration = format!("func {}(", test.split('/').next()?);
    let mut files = project
        .head
        .paths_in(unit.trim_start_matches('.'))
        .filter(|path| path.ends_with("_test.go"));
    files
        .find(|path| project.text(path).contains(&declaration))
        .map(String::from)
}

fn words<const N: usize>(words: [&str; N]) -> Vec<String> {
    words.map(String::from).into()
}

/// The suite for a proof, for a runner that is given files.
fn file_suite(runner: Arc<dyn Runner>, root: String, path: &str) -> (Suite, Vec<String>) {
    let suite = Suite::whole(runner, root, format!("the proof {path}"));
    (
        Suite {
            targets: [path.to_owned()].into(),
            only: Some(path.into()),
            ..suite
        },
        vec![path.into()],
    )
}

/// A suite's test files that this side has, from its root. A leading `./` keeps a name from reading as an option.
fn files_present(bench: &Bench<'_>, suite: &Suite) -> Vec<String> {
    let present = suite
        .targets
        .iter()
        .filter(|path| bench.layout.has(path))
        .filter_map(|path| crate::domain::path::below(&suite.root, path));
    present
        .map(|path| {
            if path.starts_with(['-', '@']) {
                format!("./{path}")
            } else {
                path.into()
            }
        })
        .collect()
}

/// The folder of a project in which most of its tests are.
fn test_folder(project: &Project<'_>, root: &str, is_test: fn(&str) -> bool) -> Option<String> {
    let tests = project.head.paths_in(root).filter(|path| is_test(path));
    tests
        .map(crate::domain::path::folder_of)
        .min_by_key(|folder| folder.matches('/').count())
        .map(String::from)
}
