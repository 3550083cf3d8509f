//! Building and running a Rust project's tests, with its default features or in one of its variants.

use super::artifacts::BuildLog;
use super::libtest::Transcript;
use super::metadata::{CargoWorkspace, MANIFEST};
use crate::domain::path::{RepoPath, file_name, folder_of, join, stem};
use crate::domain::run::TestStatus;
use crate::error::Result;
use crate::sandbox::JobEnd;
use crate::verify::context::RunContext;
use crate::verify::ecosystems::optional_code::{OptionsOnBase, left_out_note};
use crate::verify::file_tree::FileTree;
use crate::verify::formats::junit;
use crate::verify::project::Suite;
use crate::verify::report::{Report, TestCase, TestId};
use crate::verify::step::Step;

const NEXTEST_NO_TESTS: i32 = 4;
pub const BENCHMARKS: &str = "--benches";

/// Whether `path` is a test program of its own.
pub fn is_integration_test(path: &str) -> bool {
    path.ends_with(".rs") && file_name(folder_of(path)) == "tests" && !path.contains("src/")
}

/// One suite on one side.
pub struct CargoRun<'a> {
    root: &'a str,
    suite: &'a Suite,
    workspace: CargoWorkspace,
}

/// Arguments for cargo, and the same as the maintainer would type them.
#[derive(Clone, Default)]
struct CargoArguments {
    passed: Vec<String>,
    shown: Vec<String>,
}

impl CargoArguments {
    fn with(mut self, words: impl IntoIterator<Item = String>) -> Self {
        for word in words {
            self.passed.push(word.clone());
            self.shown.push(word);
        }
        self
    }

    fn with_features(self, features: &[String]) -> Self {
        self.with((!features.is_empty()).then(|| format!("--features={}", features.join(","))))
    }
}

impl<'a> CargoRun<'a> {
    /// The error is the report of a side that has none of the suite's packages, or whose manifests are not valid.
    pub fn new(
        context: &mut RunContext<'_>,
        root: &'a str,
        suite: &'a Suite,
    ) -> Result<Result<Self, Box<Report>>> {
        let mut report = Box::<Report>::default();
        if !context.files().has(&join(root, MANIFEST)) {
            return Ok(Err(report));
        }
        let Some(workspace) = CargoWorkspace::read_in_sandbox(context, root)? else {
            report.add(
                TestId::whole_run(),
                TestCase::new(TestStatus::Broken, &context.tail()),
            );
            return Ok(Err(report));
        };
        if workspace.chosen(&suite.members).next().is_none() {
            return Ok(Err(report));
        }
        Ok(Ok(Self {
            root,
            suite,
            workspace,
        }))
    }

    fn packages(&self) -> CargoArguments {
        let mut arguments = CargoArguments::default();
        if self.suite.members.is_empty() {
            return arguments
                .with((self.workspace.members.len() > 1).then(|| "--workspace".into()));
        }
        for member in self.workspace.chosen(&self.suite.members) {
            // A package can share its name with one of its dependencies.
            arguments
                .passed
                .push(format!("--package={}", member.package.id));
            arguments
                .shown
                .push(format!("--package={}", member.package.name));
        }
        arguments
    }

    fn turns_features_on(&self) -> bool {
        self.suite.variant.is_some() && !self.suite.is_build_only()
    }

    /// `cargo build` for a variant that leaves features out, since tests and examples often need the default ones.
    fn build_command(&self) -> &'static [&'static str] {
        let drops_features = self
            .suite
            .variant_arguments()
            .iter()
            .any(|word| word == "--no-default-features");
        if drops_features {
            &["build"]
        } else {
            &["test", "--no-run"]
        }
    }

    fn build(
        &self,
        context: &mut RunContext<'_>,
        command: &[&str],
        arguments: &CargoArguments,
    ) -> Result<(BuildLog, JobEnd)> {
        let mut log = BuildLog::default();
        let step = Step::new(self.root, ["cargo"])
            .args(command)
            .arg("--message-format=json-render-diagnostics")
            .args(&arguments.passed);
        let end = context.run_reading(step, |line| log.read(line).then(|| line.into()))?;
        Ok((log, end))
    }

    pub fn build_ahead(&self, context: &mut RunContext<'_>) -> Result<()> {
        let mut arguments = self
            .packages()
            .with(self.suite.variant_arguments().to_vec());
        if self.turns_features_on() {
            let features = self
                .workspace
                .optional_features(self.root, &self.suite.members);
            let builds = |context: &mut RunContext<'_>, features: &[String]| {
                Ok(self
                    .build(
                        context,
                        self.build_command(),
                        &self.packages().with_features(features),
                    )?
                    .0
                    .has_succeeded)
            };
            arguments = arguments.with_features(
                &OptionsOnBase::learn(context, self.suite, features, builds)?.working,
            );
        }
        self.build(context, self.build_command(), &arguments)?;
        Ok(())
    }

    /// The optional features to turn on: those that the base builds with, and those that this side adds.
    /// An added one is left out if it needs a nightly compiler, or builds only by itself.
    fn features(&self, context: &mut RunContext<'_>, report: &mut Report) -> Result<Vec<String>> {
        let on_base = OptionsOnBase::recall(context, self.suite)?;
        let (mut features, mut left_out): (Vec<String>, Vec<String>) = self
            .workspace
            .optional_features(self.root, &self.suite.members)
            .into_iter()
            .partition(|name| !on_base.left_out.contains(name));
        let added: Vec<String> = features
            .iter()
            .filter(|name| on_base.is_new(name))
            .cloned()
            .collect();
        if !added.is_empty()
            && !self
                .build(
                    context,
                    &["build"],
                    &self.packages().with_features(&features),
                )?
                .0
                .has_succeeded
        {
            for feature in added {
                let alone = self
                    .packages()
                    .with(["--no-default-features".into()])
                    .with_features(std::slice::from_ref(&feature));
                let (log, _) = self.build(context, &["build"], &alone)?;
                if log.has_succeeded || log.needs_nightly() {
                    report.exercised.extend(log.built_files(
                        context.workspace(),
                        context.files(),
                        self.root,
                    )?);
                    features.retain(|name| *name != feature);
                    left_out.push(feature);
                }
            }
        }
        report.notes.extend(left_out_note(&left_out));
        Ok(features)
    }

    /// The packages and features of a suite that runs tests.
    pub fn package_arguments(&self, context: &mut RunContext<'_>) -> Result<Vec<String>> {
        let mut arguments = self.packages();
        if self.turns_features_on() {
            arguments = arguments.with_features(&self.features(context, &mut Report::default())?);
        }
        Ok(arguments.passed)
    }

    pub fn build_tests(&self, context: &mut RunContext<'_>) -> Result<BuildLog> {
        let arguments = CargoArguments::default().with(self.package_arguments(context)?);
        Ok(self.build(context, self.build_command(), &arguments)?.0)
    }

    pub fn run(&self, context: &mut RunContext<'_>, uses_nextest: bool) -> Result<Report> {
        let (files, workspace) = (context.files(), context.workspace());
        let mut report = Report::default();
        let mut packages = self
            .packages()
            .with(self.suite.variant_arguments().to_vec());
        if self.turns_features_on() {
            let features = self.features(context, &mut report)?;
            if features.is_empty() {
                return Ok(report);
            }
            packages = packages.with_features(&features);
        }
        let mut targets = packages.clone();
        let runs_whole_packages = self.suite.only.is_empty()
            || !self.suite.only.iter().all(|path| is_integration_test(path));
        if !runs_whole_packages {
            let present: Vec<&RepoPath> = self
                .suite
                .only
                .iter()
                .filter(|path| files.has(path))
                .collect();
            if present.is_empty() {
                return Ok(report);
            }
            targets = targets.with(
                present
                    .into_iter()
                    .map(|path| format!("--test={}", stem(path))),
            );
        }

        let (log, end) = self.build(context, self.build_command(), &targets)?;
        if self.suite.variant_arguments() == [BENCHMARKS] && log.needs_nightly() {
            report
                .notes
                .push("The benchmarks need a nightly compiler, so they were not built.".into());
            return Ok(report);
        }
        if !log.has_succeeded {
            context.report_command(
                self.root,
                &format!("cargo {}", self.build_command().join(" ")),
                &targets.shown,
            );
            if matches!(end, JobEnd::Exit(_)) {
                let errors = if log.errors.is_empty() {
                    context.tail()
                } else {
                    log.errors.join("\n")
                };
                report.add(
                    TestId::whole_run(),
                    TestCase::new(TestStatus::Broken, &errors),
                );
            }
            report.record_unexplained_end(&end, &[], &context.tail());
            return Ok(report);
        }
        report
            .exercised
            .extend(log.built_files(workspace, files, self.root)?);
        if self.suite.is_build_only() {
            return Ok(report);
        }
        // A proof's tests are told by their file, which only `cargo test` names.
        if uses_nextest && runs_whole_packages {
            report.absorb(self.nextest(context, &targets)?);
            let mut libraries = self
                .workspace
                .chosen(&self.suite.members)
                .flat_map(|member| &member.package.targets);
            if libraries.any(|target| {
                target.doctest && (target.is_lib() || target.is_rlib() || target.is_proc_macro())
            }) {
                report.absorb(self.cargo_test(context, &log, &packages.with(["--doc".into()]))?);
            }
        } else {
            report.absorb(self.cargo_test(context, &log, &targets)?);
        }
        for (id, case) in report
            .cases
            .iter_mut()
            .filter(|(_, case)| case.file.is_none())
        {
            case.file = file_of_test(files, id);
        }
        Ok(report)
    }

    fn cargo_test(
        &self,
        context: &mut RunContext<'_>,
        log: &BuildLog,
        arguments: &CargoArguments,
    ) -> Result<Report> {
        let mut transcript = Transcript::new(self.root, log.program_sources(context.workspace()));
        let step = Step::new(self.root, ["cargo", "test", "--no-fail-fast"])
            .args(&arguments.passed)
            .reported_as("cargo test", &arguments.shown);
        let end = context.run_reading(step, |line| {
            transcript.read(line);
            Some(line.into())
        })?;
        let mut report = transcript.finish(matches!(end, JobEnd::Exit(_)));
        report.record_unexplained_end(&end, &[], &context.tail());
        Ok(report)
    }

    fn nextest(&self, context: &mut RunContext<'_>, arguments: &CargoArguments) -> Result<Report> {
        const REPORT: &str = "run/nextest.xml";
        let workspace = context.workspace();
        let report_path = toml::Value::from(workspace.sandbox_path(REPORT).display().to_string());
        let settings = workspace.write(
            "run/nextest.toml",
            format!("[profile.tribunal.junit]\npath = {report_path}\n"),
        )?;
        let step = Step::new(
            self.root,
            [
                "cargo-nextest",
                "nextest",
                "run",
                "--profile=tribunal",
                "--retries=0",
                "--no-fail-fast",
            ],
        )
        .arg(format!(
            "--tool-config-file=tribunal:{}",
            settings.display()
        ))
        .args(&arguments.passed);
        let end = context.run(step.reported_as("cargo nextest run", &arguments.shown))?;
        let mut report = Report::default();
        if workspace.has(REPORT) {
            match junit::parse(&workspace.read(REPORT)?) {
                Ok(cases) => report = junit::to_report(cases),
                Err(error) => report.add_crash(&error.message),
            }
        }
        report.record_unexplained_end(&end, &[NEXTEST_NO_TESTS], &context.tail());
        Ok(report)
    }
}

/// Cargo names a test by its crate's root file and its modules. This finds the file of the innermost module.
fn file_of_test(files: &FileTree, id: &TestId) -> Option<RepoPath> {
    if !files.has(&id.unit) {
        return None;
    }
    let modules: Vec<&str> = id.function.split("::").collect();
    for depth in (1..modules.len()).rev() {
        let module = join(folder_of(&id.unit), &modules[..depth].join("/"));
        if let Some(path) = [format!("{module}.rs"), format!("{module}/mod.rs")]
            .into_iter()
            .find(|path| files.has(path))
        {
            return Some(path.into());
        }
    }
    Some(id.unit.as_str().into())
}
