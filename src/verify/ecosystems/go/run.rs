//! Running one suite of a Go module: its tags, its packages, and the files that it builds.

use super::go_test::{GoTest, unit_of};
use super::other_systems::BuildTarget;
use super::reruns::{add_hidden_failures, run_tests_after_panics};
use std::collections::{BTreeSet, HashMap};

use super::constraints::optional_tags;
use super::install::MANIFEST;
use crate::domain::path::{RepoPath, below, extension, folder_of, folders_above, join};
use crate::domain::pattern::pattern;
use crate::domain::run::TestStatus;
use crate::error::Result;
use crate::sandbox::JobEnd;
use crate::syntax::test_names::declared_tests;
use crate::verify::context::RunContext;
use crate::verify::ecosystems::optional_code::{OptionsOnBase, left_out_note};
use crate::verify::file_tree::FileTree;
use crate::verify::project::Suite;
use crate::verify::report::{FailureKind, Report, TestCase, TestId};
use crate::verify::step::Step;

/// For each package, its folder and then the files that are built in it.
const BUILT_FILES_TEMPLATE: &str = "{{.Dir}}{{range .GoFiles}}|{{.}}{{end}}{{range .CgoFiles}}|{{.}}{{end}}{{range .CFiles}}|{{.}}{{end}}\
    {{range .CXXFiles}}|{{.}}{{end}}{{range .HFiles}}|{{.}}{{end}}{{range .TestGoFiles}}|{{.}}{{end}}{{range .XTestGoFiles}}|{{.}}{{end}}";

pub fn module_path(files: &FileTree, root: &str) -> Result<Option<String>> {
    Ok(pattern!(r#"(?m)^module\s+"?([^\s"]+)"#)
        .captures(&files.text(&join(root, MANIFEST))?)
        .map(|found| found[1].into()))
}

/// The module's own Go files, without those of modules below it.
pub fn own_files<'a>(files: &'a FileTree, root: &'a str) -> impl Iterator<Item = &'a RepoPath> {
    let is_passed_over =
        |name: &str| matches!(name, "vendor" | "testdata") || name.starts_with(['_', '.']);
    files.paths_in(root).filter(move |path| {
        let module = folders_above(path).find(|folder| files.has(&join(folder, MANIFEST)));
        extension(path) == "go"
            && module == Some(root)
            && !below(root, path)
                .unwrap_or(path)
                .split('/')
                .any(is_passed_over)
    })
}

pub fn module_tags(files: &FileTree, root: &str) -> Result<Vec<String>> {
    let mut tags = BTreeSet::new();
    for path in own_files(files, root) {
        tags.extend(optional_tags(&files.text(path)?));
    }
    Ok(tags.into_iter().collect())
}

fn tag_arguments(tags: &[String]) -> Vec<String> {
    if tags.is_empty() {
        Vec::new()
    } else {
        vec![format!("-tags={}", tags.join(","))]
    }
}

/// Builds every package and test program, and runs none.
pub fn build_step(root: &str, arguments: &[String]) -> Step {
    Step::new(root, ["go", "test", "-exec=true"])
        .args(arguments)
        .arg("./...")
}

fn turns_tags_on(suite: &Suite) -> bool {
    suite.variant.is_some() && !suite.is_build_only()
}

pub fn build_ahead(context: &mut RunContext<'_>, root: &str, suite: &Suite) -> Result<()> {
    if turns_tags_on(suite) {
        let builds = |context: &mut RunContext<'_>, tags: &[String]| {
            Ok(context.run(build_step(root, &tag_arguments(tags)))? == JobEnd::Exit(0))
        };
        OptionsOnBase::learn(context, suite, module_tags(context.files(), root)?, builds)?;
    } else {
        context.run(BuildTarget::of(context.files(), root, suite)?.build_step(root))?;
    }
    Ok(())
}

/// The options that turn a suite's tags on, and the tags that are left out because the base does not build with them.
pub fn tag_options(
    context: &RunContext<'_>,
    root: &str,
    suite: &Suite,
) -> Result<(Vec<String>, Vec<String>)> {
    if !turns_tags_on(suite) {
        return Ok(Default::default());
    }
    let on_base = OptionsOnBase::recall(context, suite)?;
    let (tags, left_out): (Vec<String>, Vec<String>) = module_tags(context.files(), root)?
        .into_iter()
        .partition(|tag| !on_base.left_out.contains(tag));
    Ok((tag_arguments(&tags), left_out))
}

pub fn run(context: &mut RunContext<'_>, root: &str, suite: &Suite) -> Result<Report> {
    let files = context.files();
    let mut report = Report::default();
    let Some(module) = module_path(files, root)? else {
        return Ok(report);
    };
    let (options, left_out) = tag_options(context, root, suite)?;
    report.notes.extend(left_out_note(&left_out));
    if turns_tags_on(suite) && options.is_empty() {
        return Ok(report);
    }
    if suite.is_build_only() {
        let target = BuildTarget::of(files, root, suite)?;
        if !target.packages.is_empty() && context.run(target.build_step(root))? != JobEnd::Exit(0) {
            report.add(
                TestId::whole_run(),
                TestCase::new(TestStatus::Broken, &context.tail()),
            );
        }
    } else if let Some(targets) = targets(files, root, suite)? {
        let go_test = GoTest {
            root,
            module: &module,
            options: &options,
        };
        report.absorb(go_test.run(context, &targets)?);
        if suite.only.is_empty() {
            run_tests_after_panics(context, &go_test, &mut report)?;
            add_hidden_failures(context, &go_test, &mut report)?;
        }
    }
    report.exercised = built_files(context, root, suite, &options, &report)?;
    name_test_files(files, root, &mut report)?;
    if turns_tags_on(suite) {
        mark_failures_behind_new_tags(context, suite, &mut report)?;
    }
    Ok(report)
}

fn mark_failures_behind_new_tags(
    context: &RunContext<'_>,
    suite: &Suite,
    report: &mut Report,
) -> Result<()> {
    let on_base = OptionsOnBase::recall(context, suite)?;
    for case in report.cases.values_mut().filter(|case| case.has_failed()) {
        if let Some(file) = &case.file
            && optional_tags(&context.files().text(file)?)
                .iter()
                .any(|tag| on_base.is_new(tag))
        {
            case.failure = FailureKind::NewlyOptional;
        }
    }
    Ok(())
}

/// The packages and tests to run. `None` if this side has none of the files that the suite names.
fn targets(files: &FileTree, root: &str, suite: &Suite) -> Result<Option<Vec<String>>> {
    if suite.only.is_empty() {
        return Ok(Some(vec!["./...".into()]));
    }
    let (mut names, mut packages) = (Vec::new(), BTreeSet::new());
    for path in suite.only.iter().filter(|path| files.has(path)) {
        names.extend(declared_tests(path, &files.text(path)?));
        packages.insert(format!("./{}", below(root, folder_of(path)).unwrap_or("")));
    }
    Ok((!packages.is_empty()).then(|| {
        [format!("-run=^({})$", names.join("|"))]
            .into_iter()
            .chain(packages)
            .collect()
    }))
}

/// The files that Go builds with these options, in the packages that did build.
fn built_files(
    context: &mut RunContext<'_>,
    root: &str,
    suite: &Suite,
    options: &[String],
    report: &Report,
) -> Result<BTreeSet<RepoPath>> {
    let workspace = context.workspace();
    let mut built = BTreeSet::new();
    let step = Step::new(root, ["go", "list", "-e", "-f", BUILT_FILES_TEMPLATE]).args(options);
    context.run_reading(
        BuildTarget::of(context.files(), root, suite)?.add_to(step),
        |line| {
            let mut parts = line.split('|');
            let folder = workspace.repo_path(parts.next()?)?;
            if report
                .case(&TestId::of_unit(unit_of(&folder)))
                .is_none_or(TestCase::has_crashed)
            {
                built.extend(parts.map(|name| RepoPath::from(join(&folder, name))));
            }
            None
        },
    )?;
    Ok(built)
}

fn name_test_files(files: &FileTree, root: &str, report: &mut Report) -> Result<()> {
    let mut file_of: HashMap<(String, String), &RepoPath> = HashMap::new();
    for path in own_files(files, root)
        .filter(|path| path.ends_with("_test.go") && report.exercised.contains(*path))
    {
        for name in declared_tests(path, &files.text(path)?) {
            file_of.insert((unit_of(folder_of(path)), name), path);
        }
    }
    for (id, case) in &mut report.cases {
        case.file = file_of
            .get(&(id.unit.clone(), id.function.clone()))
            .map(|path| (*path).clone());
    }
    Ok(())
}
