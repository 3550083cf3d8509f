//! `go test`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;
use std::sync::Arc;

use serde::Deserialize;

use super::{Owner, Project, Runner, words};
use crate::domain::claim::ProofFile;
use crate::domain::path::{below, extension, file_name, folder_of, folders_above, join, stem};
use crate::domain::pattern::pattern;
use crate::domain::role::FileRole;
use crate::domain::run::TestStatus;
use crate::domain::text::some_of;
use crate::error::Result;
use crate::verify::Suite;
use crate::verify::bench::{Bench, environment};
use crate::verify::layout::FileTree;
use crate::verify::report::{Report, WHOLE};
use crate::verify::scratch::{Workspace, walk};
use crate::verify::toolchain::{Found, Toolchain, Tools, ask};

struct Go;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: Option<String>,
    output: Option<String>,
}

pub(super) fn owner(project: &Project<'_>, path: &str) -> Option<Owner> {
    Some((
        Arc::new(Go),
        project
            .folders_with(path, &["go.mod"])
            .find(|folder| !folder.contains("testdata"))?
            .into(),
    ))
}

pub(super) fn ready(toolchain: &mut Toolchain, workspace: &Workspace) {
    toolchain.set("GOCACHE", workspace.build().join("go"));
    for (name, value) in [
        ("GOPROXY", "off"),
        ("GOTOOLCHAIN", "local"),
        ("GOFLAGS", "-buildvcs=false"),
    ] {
        toolchain.set(name, value);
    }
}

/// Starts a new build cache as a copy of one that holds only the standard library, which is most of a first build.
fn seed_cache(bench: &mut Bench<'_>) -> Result<()> {
    let cache = bench.workspace.build().join("go");
    fs::create_dir(&cache)?;
    let packages = [
        "crypto/rand",
        "encoding/json",
        "net",
        "os/exec",
        "testing",
        "text/template",
    ];
    let imports = packages
        .map(|package| format!("import _ \"{package}\"\n"))
        .concat();
    let module = FileTree::default()
        .with(
            "go.mod",
            &format!("module seed // {}\n", bench.toolchain.identity()),
        )
        .with("seed_test.go", &format!("package seed\n{imports}"));
    bench.fetch_once(&module, |folder| {
        let mut go = Command::new(&bench.toolchain.program);
        go.env_clear()
            .envs(environment(&bench.toolchain, &folder.run()))
            .env("GOCACHE", folder.tree().join("cache"));
        ask(go
            .args(["test", "."])
            .env("GOWORK", "off")
            .current_dir(folder.tree()))
        .map(drop)
    })?;
    let Some(seed) = bench.fetched(&module).map(|folder| folder.join("cache")) else {
        return Ok(());
    };
    walk(&seed, |path, found| {
        let Ok(copy) = path.strip_prefix(&seed).map(|inside| cache.join(inside)) else {
            return false;
        };
        if found.is_dir() {
            fs::create_dir(copy).is_ok()
        } else {
            fs::copy(path, copy).is_ok()
        }
    });
    Ok(())
}

fn has_file(layout: &FileTree, folder: &str, ending: &str) -> bool {
    layout
        .paths_in(folder)
        .any(|path| folder_of(path) == folder && path.ends_with(ending))
}

/// A test is named by its package's folder, which is `.` at the repository's root.
fn unit(folder: &str) -> &str {
    if folder.is_empty() { "." } else { folder }
}

fn tests_in(text: &str) -> Vec<String> {
    pattern!(r"(?m)^func ((?:Test|Example|Fuzz)\w*)\(")
        .captures_iter(text)
        .map(|found| found[1].into())
        .collect()
}

fn module_path(manifest: &str) -> Option<String> {
    Some(pattern!(r#"(?m)^module\s+"?([^\s"]+)"#).captures(manifest)?[1].into())
}

/// The module's packages that import one of `pending`, however indirectly.
fn users_of<'a>(project: &Project<'a>, root: &str, mut pending: Vec<String>) -> BTreeSet<&'a str> {
    let module = module_path(&project.text(&join(root, "go.mod"))).unwrap_or_default();
    let is_own = |path: &&str| {
        Go.claims(path)
            && !path
                .split('/')
                .any(|name| matches!(name, "vendor" | "testdata") || name.starts_with(['_', '.']))
            && project.folders_with(path, &["go.mod"]).next() == Some(root)
    };
    let mut importers: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for path in project.head.paths_in(root).filter(is_own) {
        for found in
            pattern!(r#"(?m)^(?:import)?[\w.( \t]*"([^"\s]+)""#).captures_iter(&project.text(path))
        {
            if let Some(inside) = found[1].strip_prefix(&module) {
                let folder = join(root, inside.trim_start_matches('/'));
                importers
                    .entry(folder.trim_end_matches('/').into())
                    .or_default()
                    .push(path);
            }
        }
    }
    let mut users = BTreeSet::new();
    while let Some(used) = pending.pop() {
        for path in importers.remove(&used).unwrap_or_default() {
            users.insert(folder_of(path));
            pending.extend((!path.ends_with("_test.go")).then(|| folder_of(path).into()));
        }
    }
    // Go refuses a named package whose files are all for another build, where `./...` passes over it.
    let is_always_built =
        |path: &str| Go.claims(path) && !project.text(path).contains("//go:build");
    users.retain(|folder| {
        project
            .head
            .paths_in(folder)
            .any(|path| folder_of(path) == *folder && is_always_built(path))
    });
    users
}

impl Runner for Go {
    fn name(&self) -> &'static str {
        "go test"
    }

    fn claims(&self, path: &str) -> bool {
        extension(path) == "go"
    }

    fn is_manifest(&self, path: &str) -> bool {
        matches!(file_name(path), "go.mod" | "go.sum")
    }

    fn takes_switches(&self) -> bool {
        true
    }

    fn toolchain(&self, tools: &Tools, _root: &str) -> Found {
        tools.go()
    }

    /// Targets are the folders of packages.
    fn select(&self, project: &Project<'_>, root: &str, changed: &[&str]) -> (Vec<String>, String) {
        let has = |folder: &str, ending| {
            has_file(project.head, folder, ending) || has_file(project.base, folder, ending)
        };
        let package = |path: &&str| {
            folders_above(path)
                .find(|folder| !folder.contains("testdata") && has(folder, ".go"))
                .map(String::from)
        };
        let packages: BTreeSet<String> = changed.iter().filter_map(package).collect();
        if packages.is_empty() || changed.iter().any(|path| self.is_manifest(path)) {
            return (
                Vec::new(),
                "all packages, since a file of the module itself changed".into(),
            );
        }
        match packages.iter().find(|folder| !has(folder, "_test.go")) {
            Some(folder) => (
                Vec::new(),
                format!(
                    "all packages, since {} has no tests of its own",
                    unit(folder)
                ),
            ),
            None => {
                let product = changed
                    .iter()
                    .filter(|path| !FileRole::of(path).is_test())
                    .filter_map(package);
                let users = users_of(project, root, product.collect());
                let users: Vec<&str> = users
                    .into_iter()
                    .filter(|folder| !packages.contains(*folder))
                    .collect();
                let also = if users.is_empty() {
                    ""
                } else {
                    ", and those that use them"
                };
                let reason = format!(
                    "the touched packages ({}){also}",
                    some_of(
                        &packages
                            .iter()
                            .map(|folder| unit(folder))
                            .collect::<Vec<_>>()
                    )
                );
                (
                    packages
                        .iter()
                        .cloned()
                        .chain(users.into_iter().map(String::from))
                        .collect(),
                    reason,
                )
            }
        }
    }

    fn run(&self, bench: &mut Bench<'_>, suite: &Suite) -> Result<Report> {
        let present = suite
            .targets
            .iter()
            .filter(|folder| has_file(bench.layout, folder, ".go"));
        let mut shown: Vec<String> = present
            .map(|folder| format!("./{}", below(&suite.root, folder).unwrap_or_default()))
            .collect();
        shown.extend(suite.targets.is_empty().then(|| "./...".into()));
        let module = bench.layout.text(bench.repo, &join(&suite.root, "go.mod"));
        let Some(module) = module_path(&module).filter(|_| !shown.is_empty()) else {
            return Ok(Report::default());
        };
        if let Some(proof) = &suite.only {
            shown.insert(
                0,
                format!(
                    "-run=^({})$",
                    tests_in(&bench.layout.text(bench.repo, proof)).join("|")
                ),
            );
        }
        if !suite.switches.is_empty() {
            let tags: Vec<&str> = suite.switches.iter().map(|tag| tag.name.as_str()).collect();
            shown.insert(0, format!("-tags={}", tags.join(",")));
        }
        ready(&mut bench.toolchain, &bench.workspace);
        // Without it the first build is only slower.
        let _ = seed_cache(bench);

        // Each package's and test's last action and its output. A build's errors belong to no test.
        let mut seen: BTreeMap<(String, Option<String>), (String, String)> = BTreeMap::new();
        let mut build_errors = String::new();
        let program = bench.toolchain.command(&["test"]);
        let end = bench.execute(
            ("go test", &program),
            &suite.root,
            [&shown, &words(["-json", "-count=1"])],
            |line| {
                let event = serde_json::from_str(line).unwrap_or_else(|_| Event {
                    output: Some(format!("{line}\n")),
                    ..Event::default()
                });
                let printed = event.output.as_deref().unwrap_or_default();
                let text = if event.package.is_empty() {
                    &mut build_errors
                } else {
                    let (action, output) = seen.entry((event.package, event.test)).or_default();
                    if event.action != "output" {
                        *action = event.action;
                    }
                    output
                };
                text.push_str(if text.len() < 20_000 && !printed.starts_with("=== ") {
                    printed
                } else {
                    ""
                });
                event
                    .output
                    .map(|output| crate::sandbox::plain_text(output.trim_end()).into_owned())
            },
        )?;
        if build_errors.contains("GOPROXY=off") {
            return Ok(Report::lacking_dependencies(
                "some of its modules are not downloaded",
            ));
        }

        let mut report = Report::default();
        for ((package, test), (action, output)) in &seen {
            let folder = join(
                &suite.root,
                package
                    .strip_prefix(&module)
                    .unwrap_or(package)
                    .trim_start_matches('/'),
            );
            let unit = unit(&folder);
            let has_failure = || {
                seen.iter().any(|((of, test), (action, _))| {
                    of == package && test.is_some() && action == "fail"
                })
            };
            match (test, action.as_str()) {
                (Some(test), "pass") => report.add(format!("{unit}::{test}"), TestStatus::Pass, ""),
                (Some(test), "skip") => {
                    report.add(format!("{unit}::{test}"), TestStatus::Skip, output)
                }
                (Some(test), "fail") => {
                    report.add(format!("{unit}::{test}"), TestStatus::Fail, output);
                    // A panic ends the whole package, so its later tests never ran.
                    report
                        .was_cut_short
                        .extend(output.contains("\npanic: ").then(|| unit.to_owned()));
                }
                (Some(test), _) => {
                    report.add_crash(unit, &format!("the runner ended during {test}\n{output}"))
                }
                (None, "fail")
                    if output.contains("[build failed]") || output.contains("[setup failed]") =>
                {
                    report.add(unit.into(), TestStatus::Broken, &build_errors)
                }
                (None, "fail") if !has_failure() => report.add_crash(unit, output),
                (None, _) => {}
            }
        }
        if seen.is_empty() && end != crate::sandbox::JobEnd::Exit(0) {
            report.add(WHOLE.into(), TestStatus::Broken, &build_errors);
        }
        report.account_for(&end, &[0], &bench.tail());
        Ok(report)
    }

    fn fetch(&self, bench: &Bench<'_>, suite: &Suite, layout: &FileTree) -> Result<()> {
        let folder = bench.fetch_folder(&layout.filtered(|path| self.is_manifest(path)))?;
        let mut command = Command::new(&bench.toolchain.program);
        ask(command
            .args(["mod", "download"])
            .env("GOTOOLCHAIN", "local")
            .current_dir(folder.tree().join(&suite.root)))
        .map(drop)
    }

    fn runs_in_place(&self, path: &str) -> bool {
        path.ends_with("_test.go")
    }

    fn place_proof(
        &self,
        _project: &Project<'_>,
        _root: &str,
        near: &str,
        proof: Option<&ProofFile>,
    ) -> String {
        let name = proof.map_or("finding", |proof| {
            stem(&proof.path).trim_end_matches("_test")
        });
        join(folder_of(near), &format!("{name}_proof_test.go"))
    }

    fn proof_suite(
        self: Arc<Self>,
        project: &Project<'_>,
        root: String,
        path: &str,
    ) -> (Suite, Vec<String>) {
        let (suite, _) = super::file_suite(self, root, path);
        let units = tests_in(&project.text(path))
            .into_iter()
            .map(|test| format!("{}::{test}", unit(folder_of(path))));
        (
            Suite {
                targets: [folder_of(path).to_owned()].into(),
                ..suite
            },
            units.collect(),
        )
    }
}
