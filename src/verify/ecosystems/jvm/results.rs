//! What a build leaves in each module's output folder: compiled classes, and JUnit reports.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::detect::{BuildTool, is_source};
use crate::domain::path::{RepoPath, below, stem};
use crate::domain::pattern::pattern;
use crate::error::Result;
use crate::verify::ecosystems::build_times::is_built_from;
use crate::verify::file_tree::FileTree;
use crate::verify::formats::junit::{self, JunitCase};
use crate::verify::report::{Report, TestCase, TestId};
use crate::verify::workspace::{TREE, Workspace};

pub struct ModuleOutput<'a> {
    tool: BuildTool,
    workspace: &'a Workspace,
    files: &'a FileTree,
    /// From the workspace's root. Both tools keep it in the checkout.
    folder: PathBuf,
    /// From the project's root. It tells apart the tests of two modules with the same class name.
    name: &'a str,
    sources: Vec<&'a RepoPath>,
}

/// The output of each module that has sources.
pub fn module_outputs<'a>(
    tool: BuildTool,
    workspace: &'a Workspace,
    files: &'a FileTree,
    root: &str,
) -> Vec<ModuleOutput<'a>> {
    let mut modules: BTreeMap<&str, Vec<&RepoPath>> = BTreeMap::new();
    for path in files.paths_in(root).filter(|path| is_source(path)) {
        modules
            .entry(tool.module_of(files, path))
            .or_default()
            .push(path);
    }
    let output_name = match tool {
        BuildTool::Maven => "target",
        BuildTool::Gradle => "build",
    };
    let mut outputs = Vec::new();
    for (module, sources) in modules {
        outputs.push(ModuleOutput {
            tool,
            workspace,
            files,
            folder: Path::new(TREE).join(module).join(output_name),
            name: below(root, module).unwrap_or(module),
            sources,
        });
    }
    outputs
}

impl ModuleOutput<'_> {
    fn reports_folder(&self) -> PathBuf {
        match self.tool {
            BuildTool::Maven => self.folder.join("surefire-reports"),
            BuildTool::Gradle => self.folder.join("test-results/test"),
        }
    }

    fn class_folders(&self) -> Result<Vec<PathBuf>> {
        if self.tool == BuildTool::Maven {
            return Ok(vec![
                self.folder.join("classes"),
                self.folder.join("test-classes"),
            ]);
        }
        // Gradle has a folder for each language, and in it one for each set of sources.
        let mut folders = Vec::new();
        for language in self.workspace.list(self.folder.join("classes"))? {
            folders.extend(self.workspace.list(language)?);
        }
        Ok(folders)
    }

    /// A report that the install step wrote, or that a change commits, must not be taken for the run's.
    pub fn remove_reports(&self) -> Result<()> {
        self.workspace.remove(self.reports_folder())
    }

    pub fn remove_classes(&self) -> Result<()> {
        for folder in self.class_folders()? {
            self.workspace.remove(folder)?;
        }
        Ok(())
    }

    /// The module's tests, and the sources that were compiled.
    pub fn report(&self) -> Result<Report> {
        let sources = self.compiled_sources()?;
        let mut report = Report::default();
        for path in self.workspace.list(self.reports_folder())? {
            let name = path.to_string_lossy();
            if !stem(&name).starts_with("TEST-") || !name.ends_with(".xml") {
                continue;
            }
            match junit::parse(&self.workspace.read(&path)?) {
                Ok(cases) => add_cases(&mut report, self.name, &cases, &sources),
                Err(error) => report.add_crash(&error.message),
            }
        }
        report.exercised = sources.into_values().collect();
        Ok(report)
    }

    /// The source of each compiled class, by the class's full name.
    fn compiled_sources(&self) -> Result<BTreeMap<String, RepoPath>> {
        let folders = self.class_folders()?;
        let mut sources = BTreeMap::new();
        for path in &self.sources {
            for class in declared_classes(path, &self.files.text(path)?) {
                let class_file = format!("{}.class", class.replace('.', "/"));
                for folder in &folders {
                    if is_built_from(self.workspace, &folder.join(&class_file), path)? {
                        sources.insert(class.clone(), (*path).clone());
                    }
                }
            }
        }
        Ok(sources)
    }
}

/// The full name of the class that a source is named after.
pub fn main_class(path: &str, source: &str) -> String {
    format!("{}{}", package_prefix(source), stem(path))
}

fn package_prefix(source: &str) -> String {
    match pattern!(r"(?m)^\s*package\s+([\w.]+)").captures(source) {
        Some(found) => format!("{}.", &found[1]),
        None => String::new(),
    }
}

/// The full names of the classes that a source can compile to. Kotlin puts a file's functions in `NameKt`.
fn declared_classes(path: &str, source: &str) -> BTreeSet<String> {
    let main = main_class(path, source);
    let mut classes = BTreeSet::from([format!("{main}Kt"), main]);
    let outermost =
        pattern!(r"(?m)^(?:[a-z]+ )*(?:class|interface|enum|record|object|trait) ([A-Z]\w*)");
    let package = package_prefix(source);
    for found in outermost.captures_iter(source) {
        classes.insert(format!("{package}{}", &found[1]));
    }
    classes
}

fn add_cases(
    report: &mut Report,
    module: &str,
    cases: &[JunitCase],
    sources: &BTreeMap<String, RepoPath>,
) {
    for case in cases {
        let unit = if module.is_empty() {
            case.class.clone()
        } else {
            format!("{module}/{}", case.class)
        };
        let outer_class = case.class.split('$').next().unwrap_or(&case.class);
        let start_of_case = case.name.find('[').unwrap_or(case.name.len());
        let (function, parameters) = case.name.split_at(start_of_case);
        report.add(
            TestId::new(unit, function.trim_end_matches("()")).with_case(parameters),
            TestCase::new(case.status, &case.detail).in_file(sources.get(outer_class).cloned()),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_names_its_outermost_classes() {
        let cases: [(&str, &str, &[&str]); 2] = [
            (
                "A.java",
                "package p.q;\npublic class A {\n  class Inner {}\n}",
                &["p.q.A", "p.q.AKt"],
            ),
            (
                "Shapes.kt",
                "data class Box(val a: Int)",
                &["Box", "Shapes", "ShapesKt"],
            ),
        ];
        for (path, source, expected) in cases {
            assert_eq!(Vec::from_iter(declared_classes(path, source)), expected);
        }
    }

    #[test]
    fn a_test_has_its_module_and_the_file_of_its_outer_class() {
        let xml = "<testsuite><testcase classname='p.ATest$Inner' name='adds()[1]'/></testsuite>";
        let sources = BTreeMap::from([("p.ATest".to_owned(), RepoPath::from("ATest.java"))]);
        let mut report = Report::default();
        add_cases(
            &mut report,
            "core",
            &junit::parse(xml.as_bytes()).unwrap(),
            &sources,
        );
        assert_eq!(report.statuses(), ["core/p.ATest$Inner::adds[1]=pass"]);
        let case = report.cases.values().next().unwrap();
        assert_eq!(case.file.as_deref(), Some("ATest.java"));
    }
}
