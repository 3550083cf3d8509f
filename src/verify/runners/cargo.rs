//! `cargo test`, and nextest where a project configures it.

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::Arc;

use super::cargo_manifest::{
    MANIFEST, depends_on, features_off, is_member, manifest, package_name, package_of,
    runs_doc_tests,
};
use super::libtest::Transcript;
use super::{Owner, Project, Runner, words};
use crate::domain::claim::ProofFile;
use crate::domain::path::{below, extension, file_name, folder_of, join, stem};
use crate::domain::pattern::pattern;
use crate::domain::run::TestStatus;
use crate::domain::text::some_of;
use crate::error::Result;
use crate::files::program;
use crate::verify::bench::Bench;
use crate::verify::layout::{Content, FileTree};
use crate::verify::report::{Report, WHOLE};
use crate::verify::scratch::Workspace;
use crate::verify::toolchain::{Found, Toolchain, Tools, ask, cargo_home};
use crate::verify::{Suite, junit};

struct Cargo {
    uses_nextest: bool,
}

pub(super) fn owner(project: &Project<'_>, path: &str) -> Option<Owner> {
    let is_sample = |folder: &&str| {
        folder
            .split('/')
            .any(|name| matches!(name, "fixtures" | "testdata"))
    };
    let package = project
        .folders_with(path, &[MANIFEST])
        .find(|folder| !is_sample(folder))?;
    let takes_it_in = |root: &&str| {
        below(root, package).is_some_and(|folder| {
            is_member(&manifest(&project.text(&join(root, MANIFEST))), folder)
        })
    };
    let root = project
        .folders_with(path, &[MANIFEST])
        .find(takes_it_in)
        .unwrap_or(package);
    let uses_nextest =
        project.base.has(&join(root, ".config/nextest.toml")) && program("cargo-nextest").is_some();
    Some((Arc::new(Cargo { uses_nextest }), root.into()))
}

/// Gives cargo a home of its own, with the user's downloads and mirrors but not their tokens.
pub(super) fn ready(toolchain: &mut Toolchain, workspace: &Workspace) -> Result<()> {
    let (ours, theirs) = (workspace.run().join("cargo"), cargo_home());
    std::fs::create_dir_all(&ours)?;
    for part in ["registry", "git"]
        .into_iter()
        .filter(|part| theirs.join(part).exists())
    {
        std::os::unix::fs::symlink(theirs.join(part), ours.join(part))?;
    }
    let mut settings =
        manifest(&std::fs::read_to_string(theirs.join("config.toml")).unwrap_or_default());
    settings.retain(|key, _| key == "source");
    std::fs::write(ours.join("config.toml"), settings.to_string())?;
    toolchain.set("CARGO_HOME", ours);
    toolchain.set("CARGO_TARGET_DIR", workspace.build().join("cargo"));
    for (name, value) in [
        ("NET_OFFLINE", "true"),
        ("TERM_QUIET", "false"),
        ("TERM_VERBOSE", "false"),
        ("TERM_COLOR", "never"),
    ] {
        toolchain.set(&format!("CARGO_{name}"), value);
    }
    Ok(())
}

impl Runner for Cargo {
    fn name(&self) -> &str {
        if self.uses_nextest {
            "cargo nextest"
        } else {
            "cargo test"
        }
    }

    fn claims(&self, path: &str) -> bool {
        extension(path) == "rs"
    }

    fn is_manifest(&self, path: &str) -> bool {
        matches!(file_name(path), MANIFEST | "Cargo.lock")
    }

    fn takes_switches(&self) -> bool {
        true
    }

    fn toolchain(&self, tools: &Tools, _root: &str) -> Found {
        tools.rust()
    }

    /// Targets are the folders of packages.
    fn select(&self, project: &Project<'_>, root: &str, changed: &[&str]) -> (Vec<String>, String) {
        let read = |folder: &str| manifest(&project.text(&join(folder, MANIFEST)));
        let workspace = read(root);
        let touched: BTreeSet<&str> = changed
            .iter()
            .map(|path| package_of(project, path))
            .collect();
        let names: Option<Vec<String>> = touched
            .iter()
            .map(|folder| package_name(&read(folder)))
            .collect();
        let is_listed = |folder: &str| {
            folder == root
                || below(root, folder).is_some_and(|folder| is_member(&workspace, folder))
        };
        let Some(names) = names.filter(|_| touched.iter().all(|folder| is_listed(folder))) else {
            return (
                Vec::new(),
                "all packages, since a file of the workspace itself changed".into(),
            );
        };
        if changed
            .iter()
            .any(|path| self.is_manifest(path) && folder_of(path) == root)
            && workspace.contains_key("workspace")
        {
            return (
                Vec::new(),
                "all packages, since a file of the workspace itself changed".into(),
            );
        }
        let members = project
            .head
            .paths_in(root)
            .filter(|path| file_name(path) == MANIFEST)
            .map(folder_of);
        let mut others: Vec<_> = members
            .filter(|folder| !touched.contains(folder) && is_listed(folder))
            .map(|folder| (folder, read(folder)))
            .collect();
        let (mut users, mut pending) = (Vec::new(), names.clone());
        while let Some(used) = pending.pop() {
            for (folder, manifest) in
                others.extract_if(.., |(_, manifest)| depends_on(manifest, &workspace, &used))
            {
                if let Some(name) = package_name(&manifest) {
                    users.push(folder);
                    pending.push(name);
                }
            }
        }
        let also = if users.is_empty() {
            String::new()
        } else {
            format!(", and those that use them ({})", some_of(&users))
        };
        (
            touched.into_iter().chain(users).map(String::from).collect(),
            format!("the touched packages ({}){also}", some_of(&names)),
        )
    }

    fn run(&self, bench: &mut Bench<'_>, suite: &Suite) -> Result<Report> {
        let manifests = suite
            .targets
            .iter()
            .map(|folder| join(folder, MANIFEST))
            .filter(|path| bench.layout.has(path));
        let manifests: Vec<toml::Table> = manifests
            .map(|path| manifest(&bench.layout.text(bench.repo, &path)))
            .collect();
        if !bench.layout.has(&join(&suite.root, MANIFEST))
            || (manifests.is_empty() && !suite.targets.is_empty())
        {
            return Ok(Report::default());
        }
        // A package can share its name with one of its dependencies, so a lone one is not named.
        let names = manifests
            .iter()
            .filter_map(package_name)
            .filter(|_| suite.targets.iter().any(|folder| *folder != suite.root));
        let mut chosen: Vec<String> = names.map(|name| format!("--package={name}")).collect();
        chosen.extend(suite.targets.is_empty().then(|| "--workspace".into()));
        chosen.extend(
            suite
                .only
                .as_deref()
                .filter(|path| self.runs_in_place(path))
                .map(|path| format!("--test={}", stem(path))),
        );
        chosen.extend(suite.switches.iter().filter_map(|feature| {
            let manifest = manifest(
                &bench
                    .layout
                    .text(bench.repo, &join(&feature.package, MANIFEST)),
            );
            // Cargo's first resolver refuses the name of the package that it runs in.
            let package = package_name(&manifest)
                .filter(|_| feature.package != suite.root)
                .unwrap_or_default();
            features_off(&manifest)
                .contains(&feature.name)
                .then(|| format!("--features={}", join(&package, &feature.name)))
        }));
        ready(&mut bench.toolchain, &bench.workspace)?;
        let mut report = if self.uses_nextest {
            nextest(bench, suite, &chosen)?
        } else {
            cargo_test(bench, suite, &chosen)?
        };
        // nextest cannot run doc tests.
        if self.uses_nextest && report.with(TestStatus::Broken).next().is_none() {
            let mut command = bench.command().to_owned();
            for path in manifests_with_doc_tests(bench, suite) {
                let chosen = words(["--doc", &format!("--manifest-path={path}")]);
                report
                    .cases
                    .extend(cargo_test(bench, suite, &chosen)?.cases);
                command = format!("{command}; cargo test {}", chosen.join(" "));
            }
            bench.report_as(&command);
        }
        let tail = bench.tail();
        let is_offline = [
            "offline mode",
            "--offline was specified",
            "failed to download",
            "failed to open `",
            "failed to unpack",
        ]
        .iter()
        .any(|sign| tail.contains(sign));
        Ok(if is_offline && !report.ran() {
            Report::lacking_dependencies("some of its dependencies are not downloaded")
        } else {
            report
        })
    }

    fn fetch(&self, bench: &Bench<'_>, suite: &Suite, side: &FileTree) -> Result<()> {
        // Cargo wants each target's file to exist, and would run the `rustc-wrapper` of a checkout's own settings.
        let mut layout = side.filtered(|path| self.is_manifest(path));
        for (path, _) in side.iter().filter(|(path, _)| self.claims(path)) {
            layout.set(path, Some(Content::Written("".into())));
        }
        let folder = bench.fetch_folder(&layout)?;
        let rustc = bench
            .toolchain
            .path
            .first()
            .map(|bin| bin.join("rustc"))
            .filter(|rustc| rustc.exists());
        let mut command = Command::new(&bench.toolchain.program);
        ask(command
            .arg("fetch")
            .current_dir(folder.tree().join(&suite.root))
            .envs(rustc.map(|rustc| ("RUSTC", rustc))))
        .map(drop)
    }

    fn runs_in_place(&self, path: &str) -> bool {
        file_name(folder_of(path)) == "tests" && !path.contains("src/")
    }

    fn place_proof(
        &self,
        project: &Project<'_>,
        _root: &str,
        near: &str,
        proof: Option<&ProofFile>,
    ) -> String {
        let name = proof
            .map_or("finding", |proof| stem(&proof.path))
            .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        join(
            package_of(project, near),
            &format!("tests/proof_{}.rs", name.trim_start_matches("proof_")),
        )
    }

    fn proof_suite(
        self: Arc<Self>,
        project: &Project<'_>,
        root: String,
        path: &str,
    ) -> (Suite, Vec<String>) {
        let (suite, units) = super::file_suite(
            Arc::new(Self {
                uses_nextest: false,
            }),
            root,
            path,
        );
        (
            Suite {
                targets: [package_of(project, path).to_owned()].into(),
                ..suite
            },
            units,
        )
    }
}

/// From the suite's root.
fn manifests_with_doc_tests(bench: &Bench<'_>, suite: &Suite) -> Vec<String> {
    let text = |path: &str| bench.layout.text(bench.repo, path);
    let workspace = manifest(&text(&join(&suite.root, MANIFEST)));
    let has_example =
        |path: &str| pattern!(r"//[/!] *```|doc *= *include_str").is_match(&text(path));
    let packages = bench
        .layout
        .paths_in(&suite.root)
        .filter(|path| file_name(path) == MANIFEST)
        .map(folder_of);
    let chosen = packages.filter_map(|package| {
        let inside = below(&suite.root, package)?;
        let is_chosen = suite.targets.contains(package)
            || (suite.targets.is_empty() && (inside.is_empty() || is_member(&workspace, inside)));
        (is_chosen
            && bench.layout.has(&join(package, "src/lib.rs"))
            && runs_doc_tests(&manifest(&text(&join(package, MANIFEST))))
            && bench
                .layout
                .paths_in(&join(package, "src"))
                .any(has_example))
        .then(|| join(inside, MANIFEST))
    });
    chosen.collect()
}

fn cargo_test(bench: &mut Bench<'_>, suite: &Suite, chosen: &[String]) -> Result<Report> {
    let mut transcript = Transcript::new(bench.workspace.tree(), &suite.root);
    let plumbing = words(["--no-fail-fast", "--message-format=json-render-diagnostics"]);
    let program = bench.toolchain.command(&["test"]);
    let end = bench.execute(
        ("cargo test", &program),
        &suite.root,
        [chosen, &plumbing],
        |line| transcript.read(line).then(|| line.into()),
    )?;
    let mut report = transcript.finish(matches!(end, crate::sandbox::JobEnd::Exit(_)));
    report.account_for(&end, &[0], &bench.tail());
    Ok(report)
}

fn nextest(bench: &mut Bench<'_>, suite: &Suite, chosen: &[String]) -> Result<Report> {
    let (settings, file) = (
        bench.file_in_run("nextest.toml"),
        bench.file_in_run("nextest.xml"),
    );
    std::fs::write(
        &settings,
        format!(
            "[profile.tribunal.junit]\npath = {}\n",
            toml::Value::from(file.display().to_string())
        ),
    )?;
    let plumbing = words([
        "--profile=tribunal",
        "--retries=0",
        "--no-fail-fast",
        &format!("--tool-config-file=tribunal:{}", settings.display()),
    ]);
    let program = [
        program("cargo-nextest")
            .unwrap_or_default()
            .display()
            .to_string(),
        "nextest".into(),
        "run".into(),
    ];
    let end = bench.execute(
        ("cargo nextest run", &program),
        &suite.root,
        [chosen, &plumbing],
        |line| Some(line.into()),
    )?;
    let mut report = Report::default();
    match bench
        .workspace
        .read(&file)
        .and_then(|bytes| junit::parse(&bytes))
    {
        Ok(cases) => cases.into_iter().for_each(|case| {
            report.add(
                format!("{}::{}", case.class, case.name),
                case.status,
                &case.detail,
            )
        }),
        Err(_) if end == crate::sandbox::JobEnd::Exit(101) => {
            report.add(WHOLE.into(), TestStatus::Broken, &bench.tail())
        }
        Err(_) => {}
    }
    // It exits with 4 when nothing matches.
    report.account_for(&end, &[0, 4], &bench.tail());
    Ok(report)
}
