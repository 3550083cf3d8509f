//! vitest, jest and `node --test`.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::{Owner, Project, Runner, files_present, node_modules, words};
use crate::domain::claim::ProofFile;
use crate::domain::path::{below, extension, file_name, folders_above, join, stem};
use crate::domain::pattern::pattern;
use crate::domain::role::FileRole;
use crate::domain::run::TestStatus;
use crate::error::Result;
use crate::sandbox::JobEnd;
use crate::verify::bench::Bench;
use crate::verify::layout::FileTree;
use crate::verify::report::{Report, WHOLE};
use crate::verify::toolchain::{Found, Tools};
use crate::verify::{Suite, junit, selection};

#[derive(Clone, Copy, PartialEq)]
enum JavaScript {
    Vitest,
    Jest,
    Node,
}

fn is_script(path: &str) -> bool {
    matches!(
        extension(path),
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts"
    ) && !path.ends_with(".d.ts")
        && !path.contains("node_modules/")
}

/// Named as a test, as vitest and jest want.
fn is_marked_test(path: &str) -> bool {
    let name = file_name(path);
    is_script(path)
        && (name.contains(".test.")
            || name.contains(".spec.")
            || stem(path) == "test"
            || path.contains("__tests__/"))
}

/// Node also takes whatever is in a `test` folder.
fn is_node_test(path: &str) -> bool {
    is_script(path) && FileRole::of(path) == FileRole::Test && !path.contains("fixtures/")
}

pub(super) fn owner(project: &Project<'_>, path: &str) -> Option<Owner> {
    let declared = project
        .folders_with(path, &["package.json"])
        .find_map(|root| {
            let manifest = node_modules::manifest(&project.text(&join(root, "package.json")));
            let script = manifest["scripts"]["test"].as_str().unwrap_or_default();
            let has = |name: &str| {
                ["dependencies", "devDependencies"]
                    .iter()
                    .any(|list| manifest[list][name].is_string())
            };
            let runner = match () {
                () if script.contains("vitest") => JavaScript::Vitest,
                () if script.contains("jest") => JavaScript::Jest,
                () if script.contains("--test") => JavaScript::Node,
                () if has("vitest") => JavaScript::Vitest,
                () if has("jest") => JavaScript::Jest,
                () => return None,
            };
            Some((runner, root))
        });
    let by_import = || {
        let root = project
            .folders_with(path, &["package.json"])
            .next()
            .unwrap_or_default();
        let mut tests = project
            .head
            .paths_in(root)
            .filter(|path| is_node_test(path))
            .take(5);
        tests
            .any(|test| project.text(test).contains("node:test"))
            .then_some((JavaScript::Node, root))
    };
    let (runner, root) = declared.or_else(by_import)?;
    Some((Arc::new(runner), root.into()))
}

impl JavaScript {
    fn is_test(self) -> fn(&str) -> bool {
        if self == Self::Node {
            is_node_test
        } else {
            is_marked_test
        }
    }
}

impl Runner for JavaScript {
    fn name(&self) -> &'static str {
        match self {
            Self::Vitest => "vitest",
            Self::Jest => "jest",
            Self::Node => "node --test",
        }
    }

    fn claims(&self, path: &str) -> bool {
        is_script(path)
    }

    fn takes_file(&self, path: &str) -> bool {
        self.is_test()(path)
    }

    fn is_manifest(&self, path: &str) -> bool {
        node_modules::is_manifest(path)
    }

    fn toolchain(&self, tools: &Tools, root: &str) -> Found {
        tools.node(root)
    }

    fn select(&self, project: &Project<'_>, root: &str, changed: &[&str]) -> (Vec<String>, String) {
        let files: Vec<&str> = project
            .head
            .paths_in(root)
            .filter(|path| is_script(path))
            .collect();
        let is_unmarked = |path: &&&str| is_node_test(path) && !self.is_test()(path);
        let has_tests =
            |path: &&&str| pattern!(r"(?m)^(?:describe|it|test)[.(]").is_match(&project.text(path));
        if let Some(path) = files.iter().filter(is_unmarked).find(has_tests) {
            return (
                Vec::new(),
                format!("all tests, since {path} has tests and is not named as a test file"),
            );
        }
        // A test that imports the package as a whole, by its name or its folder, can reach any module of it.
        let manifest = node_modules::manifest(&project.text(&join(root, "package.json")));
        let names = [
            manifest["name"].as_str().map(selection::module_name),
            Some(file_name(root)),
        ];
        let entries = [&manifest["main"], &manifest["module"], &manifest["exports"]]
            .map(ToString::to_string)
            .join(" ");
        let entries = pattern!(r"[\w./-]+\.[cm]?[jt]s")
            .find_iter(&entries)
            .map(|entry| join(root, entry.as_str().trim_start_matches("./")));
        let entries: Vec<String> = entries
            .chain(["src/index.ts", "src/index.js"].map(|path| join(root, path)))
            .collect();
        let aliases: Vec<(&str, &str)> = entries
            .iter()
            .flat_map(|entry| {
                names
                    .into_iter()
                    .flatten()
                    .map(move |name| (entry.as_str(), name))
            })
            .collect();
        let mut selection = selection::select(project, &files, changed, self.is_test(), &aliases);
        let has_own_tests =
            |path: &&&str| is_script(path) && project.text(path).contains("import.meta.vitest");
        if !selection.tests.is_empty() {
            selection.tests.extend(
                changed
                    .iter()
                    .filter(has_own_tests)
                    .map(|path| (*path).to_owned()),
            );
        }
        (selection.tests.into_iter().collect(), selection.reason)
    }

    fn run(&self, bench: &mut Bench<'_>, suite: &Suite) -> Result<Report> {
        let files = files_present(bench, suite);
        if (files.is_empty() && !suite.targets.is_empty())
            || bench.layout.paths_in(&suite.root).next().is_none()
        {
            return Ok(Report::default());
        }
        if !node_modules::link_for(bench, &suite.root)? {
            return Ok(Report::lacking_dependencies(
                "its packages are not installed",
            ));
        }
        match self {
            Self::Node => node_test(bench, suite, files),
            _ => with_json_report(*self, bench, suite, &files),
        }
    }

    fn base_dependencies_may_do(&self, bench: &Bench<'_>) -> bool {
        node_modules::are_the_bases(bench, bench.layout)
    }

    fn fetch(&self, bench: &Bench<'_>, suite: &Suite, layout: &FileTree) -> Result<()> {
        node_modules::fetch(bench, &suite.root, layout)
    }

    fn runs_in_place(&self, path: &str) -> bool {
        *self == Self::Node || is_marked_test(path)
    }

    fn place_proof(
        &self,
        project: &Project<'_>,
        root: &str,
        near: &str,
        proof: Option<&ProofFile>,
    ) -> String {
        let folder =
            super::test_folder(project, root, self.is_test()).unwrap_or_else(|| root.into());
        let (name, extension) = proof.map_or(("finding", extension(near)), |proof| {
            (stem(&proof.path), extension(&proof.path))
        });
        let mark = if project
            .head
            .paths_in(&folder)
            .any(|path| path.contains(".spec."))
        {
            "spec"
        } else {
            "test"
        };
        join(&folder, &format!("{name}-proof.{mark}.{extension}"))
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

/// The report that jest writes, and vitest after it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Results {
    test_results: Vec<FileResult>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FileResult {
    name: String,
    status: String,
    message: Option<String>,
    assertion_results: Vec<Assertion>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Assertion {
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
    failure_messages: Option<Vec<String>>,
}

/// Those of `flags` that the test script of a `package.json` gives its runner, each with its value.
fn script_flags(package: &str, flags: &[&str]) -> Vec<String> {
    let manifest = node_modules::manifest(package);
    let mut commands = manifest["scripts"]["test"]
        .as_str()
        .unwrap_or_default()
        .split(['&', ';', '|']);
    let command = commands.find(|command| pattern!(r"vitest|jest|--test").is_match(command));
    // What comes before the runner belongs to a wrapper.
    let words = command
        .and_then(shlex::split)
        .unwrap_or_default()
        .into_iter();
    let mut words = words.skip_while(|word| !matches!(stem(word), "node" | "jest" | "vitest"));
    let mut given = Vec::new();
    while let Some(word) = words.next() {
        if flags.contains(&word.as_str()) {
            given.extend([word].into_iter().chain(words.next()));
        } else if word
            .split_once('=')
            .is_some_and(|(flag, _)| flags.contains(&flag))
        {
            given.push(word);
        }
    }
    given
}

fn with_json_report(
    runner: JavaScript,
    bench: &mut Bench<'_>,
    suite: &Suite,
    files: &[String],
) -> Result<Report> {
    let (tree, file) = (bench.workspace.tree(), bench.file_in_run("report.json"));
    let (entry, name, plumbing) = if runner == JavaScript::Vitest {
        let output = format!("--outputFile.json={}", file.display());
        (
            "vitest/vitest.mjs",
            "vitest run",
            words([
                "run",
                "--retry=0",
                "--bail=0",
                "--passWithNoTests",
                "--coverage.enabled=false",
                "--reporter=default",
                "--reporter=json",
                &output,
            ]),
        )
    } else {
        let by_path = if files.is_empty() {
            "--no-watchman"
        } else {
            "--runTestsByPath"
        };
        (
            "jest/bin/jest.js",
            "jest",
            words([
                "--ci",
                "--bail=0",
                "--passWithNoTests",
                "--coverage=false",
                "--json",
                &format!("--outputFile={}", file.display()),
                by_path,
            ]),
        )
    };
    let Some(entry) = folders_above(&join(&suite.root, "x"))
        .map(|folder| tree.join(folder).join("node_modules").join(entry))
        .find(|entry| entry.exists())
    else {
        return Ok(Report::unready(format!(
            "{} is not in node_modules; install the project's packages",
            runner.name()
        )));
    };
    let package = bench
        .layout
        .text(bench.repo, &join(&suite.root, "package.json"));
    let plumbing = [script_flags(&package, &["--config", "-c"]), plumbing].concat();
    let modules = package
        .contains("--experimental-vm-modules")
        .then_some("--experimental-vm-modules");
    let launcher = (runner == JavaScript::Jest).then(|| bench.file_in_run("run_jest.cjs"));
    if let Some(launcher) = &launcher {
        std::fs::write(launcher, include_str!("run_jest.cjs"))?;
    }
    let scripts = launcher
        .iter()
        .chain([&entry])
        .filter_map(|script| script.to_str());
    let program = bench
        .toolchain
        .command(&modules.into_iter().chain(scripts).collect::<Vec<_>>());
    let end = bench.execute((name, &program), &suite.root, [files, &plumbing], |line| {
        Some(line.into())
    })?;

    let mut report = Report::default();
    let parse = |bytes: Vec<u8>| {
        serde_json::from_slice::<Results>(&bytes)
            .map_err(|error| format!("its report cannot be read: {error}"))
    };
    match bench.workspace.read(&file).and_then(parse) {
        Ok(results) => results
            .test_results
            .into_iter()
            .for_each(|result| record(&mut report, result, &tree)),
        Err(why) if matches!(end, JobEnd::Exit(_)) => report.add_crash(
            WHOLE,
            &format!("the runner {end}, and {why}\n{}", bench.tail()),
        ),
        Err(_) => {}
    }
    report.account_for(&end, &[0], &bench.tail());
    Ok(report)
}

fn record(report: &mut Report, result: FileResult, tree: &Path) {
    let file = Path::new(&result.name)
        .strip_prefix(tree)
        .map_or_else(|_| result.name.clone(), |path| path.display().to_string());
    if result.status == "failed"
        && result
            .assertion_results
            .iter()
            .all(|test| test.status != "failed")
    {
        report.add(
            file.clone(),
            TestStatus::Broken,
            &result.message.unwrap_or_default(),
        );
    }
    for test in result.assertion_results {
        let failures = test.failure_messages.unwrap_or_default().join("\n");
        let status = match test.status.as_str() {
            // A test that asks for retries of its own passes with its earlier failures listed.
            "passed" if !failures.is_empty() => TestStatus::Flaky,
            "passed" => TestStatus::Pass,
            "failed" => TestStatus::Fail,
            _ => TestStatus::Skip,
        };
        let titles: Vec<String> = test
            .ancestor_titles
            .into_iter()
            .chain([test.title])
            .filter(|title| !title.is_empty())
            .collect();
        report.add(format!("{file}::{}", titles.join(" > ")), status, &failures);
    }
}

/// Node's report does not say which file a test is in, so each file is run by itself.
fn node_test(bench: &mut Bench<'_>, suite: &Suite, mut files: Vec<String>) -> Result<Report> {
    if suite.targets.is_empty() {
        files = bench
            .layout
            .paths_in(&suite.root)
            .filter(|path| is_node_test(path))
            .filter_map(|path| Some(format!("./{}", below(&suite.root, path)?)))
            .collect();
    }
    let package = bench
        .layout
        .text(bench.repo, &join(&suite.root, "package.json"));
    let loaders = script_flags(
        &package,
        &[
            "--import",
            "--require",
            "-r",
            "--loader",
            "--experimental-loader",
        ],
    );
    let (mut report, program) = (
        Report::default(),
        [bench.toolchain.command(&["--test"]), loaders].concat(),
    );
    for (index, relative) in files.iter().enumerate() {
        let (path, file) = (
            join(&suite.root, relative.trim_start_matches("./")),
            bench.file_in_run(&format!("node-{index}.xml")),
        );
        let junit = format!("--test-reporter-destination={}", file.display());
        let plumbing = words([
            "--test-reporter=spec",
            "--test-reporter-destination=stdout",
            "--test-reporter=junit",
            &junit,
        ]);
        let end = bench.execute(
            ("node --test", &program),
            &suite.root,
            [std::slice::from_ref(relative), &plumbing],
            |line| Some(line.into()),
        )?;
        let mut of_file = Report::default();
        for case in bench
            .workspace
            .read(&file)
            .and_then(|bytes| junit::parse(&bytes))
            .unwrap_or_default()
        {
            // A file that has no tests, or fails outside them, is reported as a test named after it.
            match (
                case.name.ends_with(file_name(&path)) && case.suites.is_empty(),
                case.status,
            ) {
                (true, TestStatus::Fail) => {
                    of_file.add(path.clone(), TestStatus::Broken, &bench.tail())
                }
                (true, _) => {}
                (false, status) => of_file.add(
                    format!(
                        "{path}::{}",
                        [case.suites, vec![case.name]].concat().join(" > ")
                    ),
                    status,
                    &case.detail,
                ),
            }
        }
        of_file.account_for(&end, &[0], &bench.tail());
        report.cases.extend(of_file.cases);
        (report.unready, report.was_stopped) = (of_file.unready, of_file.was_stopped);
        if report.was_stopped || report.unready.is_some() {
            break;
        }
    }
    bench.report_as(&format!("node --test {}", files.join(" ")));
    Ok(report)
}
