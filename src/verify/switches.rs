//! Cargo features and Go build tags that are off by default. Without them, code behind them passes unbuilt.

use std::collections::BTreeSet;

use super::runners::{Project, cargo_manifest};
use super::{Suite, Verifier};
use crate::domain::anchor::Side;
use crate::domain::path::{below, extension, file_name, folder_of, join};
use crate::domain::pattern::pattern;
use crate::domain::run::{Outcome, Run, TestStatus};
use crate::domain::text::{identifiers, some_of};
use crate::error::Result;
use crate::syntax::rust_conditions::feature_conditions;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Switch {
    /// A feature's package, by its folder.
    pub package: String,
    pub name: String,
}

impl Verifier<'_> {
    /// Runs `suite` again with what the changed code needs. If that shows nothing, says so in `plain`, its first run.
    pub(super) fn compare_switched(
        &self,
        suite: &Suite,
        plain: &mut Run,
    ) -> Result<Option<(Suite, Run)>> {
        // After a regression, a second build would mostly report it again.
        if plain.outcome == Outcome::Regression {
            return Ok(None);
        }
        let Some(switched) = self.switched(suite, |_| true) else {
            return Ok(None);
        };
        let run = self.compare(&switched)?;
        // A feature can exclude a default one, or need a nightly compiler. Only the base can show that it once built.
        let is_new = |switch: &Switch| {
            let text = self.base.text(
                self.setting.repo,
                &join(&switch.package, cargo_manifest::MANIFEST),
            );
            !text.is_empty()
                && !cargo_manifest::features_off(&cargo_manifest::manifest(&text))
                    .contains(&switch.name)
        };
        let never_built = run
            .tests
            .iter()
            .all(|test| matches!(test.head, TestStatus::Broken | TestStatus::Absent))
            && (switched.switches.iter().any(is_new) || run.excerpt.contains("E0554"));
        if run.wants_fetch.is_some() || (run.outcome != Outcome::Inconclusive && !never_built) {
            return Ok(Some((switched, run)));
        }
        let why = run.excerpt.lines().nth(1).unwrap_or(&run.summary);
        let note = format!(
            "The changed code behind {} could not be tested: {why}",
            names(&switched.switches)
        );
        if !plain.notes.contains(&note) {
            plain.notes.push(note);
        }
        Ok(None)
    }

    /// `suite` with whatever the changed code of the chosen files needs to be built, if it needs anything.
    pub(super) fn switched(
        &self,
        suite: &Suite,
        is_chosen: impl Fn(&str) -> bool,
    ) -> Option<Suite> {
        let project = self.project();
        let is_its_own = |path: &str| {
            suite.runner.takes_switches()
                && is_chosen(path)
                && suite.runner.claims(path)
                && super::runners::owner(&project, path).is_some_and(|(_, root)| root == suite.root)
        };
        let changed = self
            .files
            .iter()
            .filter(|file| file.new.is_some() && is_its_own(&file.path));
        let switches: BTreeSet<Switch> = changed
            .flat_map(|file| {
                needed_by(&project, &file.path, || {
                    let diff = self.setting.repo.diff(file).unwrap_or_default();
                    [(Side::Old, &diff.old), (Side::New, &diff.new)].map(|(side, text)| {
                        let lines = diff
                            .changed_lines()
                            .filter(|(of, ..)| *of == side)
                            .map(|(_, line, _)| line);
                        (text.content().into(), lines.collect())
                    })
                })
            })
            .collect();

        let reason = format!("{}; changed code needs {}", suite.reason, names(&switches));
        (!switches.is_empty()).then(|| Suite {
            switches,
            reason,
            ..suite.clone()
        })
    }
}

fn names(switches: &BTreeSet<Switch>) -> String {
    some_of(
        &switches
            .iter()
            .map(|switch| &switch.name)
            .collect::<Vec<_>>(),
    )
}

/// What some lines of a file need. `versions` gives its texts, each with those lines in order.
pub(super) fn needed_by<const N: usize>(
    project: &Project<'_>,
    path: &str,
    versions: impl FnOnce() -> [(String, Vec<u32>); N],
) -> BTreeSet<Switch> {
    let (package, names) = match extension(path) {
        "go" => ("", build_tags(&project.text(path))),
        "rs" => {
            let package = cargo_manifest::package_of(project, path);
            (package, features(project, package, path, versions))
        }
        _ => return BTreeSet::new(),
    };
    let needs_what_is_not_here = pattern!(r"(?i)nightly|integration|e2e|network|online|docs?rs");
    let names = names
        .into_iter()
        .filter(|name| !needs_what_is_not_here.is_match(name));
    names
        .map(|name| Switch {
            package: package.into(),
            name,
        })
        .collect()
}

/// The names in a condition that must be on: all of them, or of several alternatives, the first.
fn wanted(names: Vec<&str>, are_alternatives: bool, is_off: impl Fn(&str) -> bool) -> Vec<&str> {
    if are_alternatives {
        names
            .first()
            .copied()
            .filter(|_| names.iter().all(|name| is_off(name)))
            .into_iter()
            .collect()
    } else {
        names.into_iter().filter(|name| is_off(name)).collect()
    }
}

fn build_tags(source: &str) -> Vec<String> {
    let Some(found) = pattern!(r"(?m)^//go:build (.*)").captures(source) else {
        return Vec::new();
    };
    let condition = pattern!(r"!\s*(?:\([^)]*\)|[\w.]+)|\bgo1\.\d+|goexperiment\.\w+")
        .replace_all(&found[1], "");
    let is_gos_own = pattern!(
        r"(?x)
            \A(?:ignore|tools|generate|wireinject|mage|cgo|gc|gccgo|tinygo|race|[am]san|unix|linux|darwin|windows|\w+bsd|android|ios|js|wasm|wasip\d
            |aix|dragonfly|hurd|illumos|plan9|solaris|zos|amd64|arm\w*|loong64|mips\w*|ppc\w*|riscv\w*|s390x?|sparc\w*)\z"
    );
    let tags = wanted(
        identifiers(&condition).collect(),
        condition.contains("||"),
        |tag| !is_gos_own.is_match(tag),
    );
    tags.into_iter().map(String::from).collect()
}

fn features<const N: usize>(
    project: &Project<'_>,
    package: &str,
    path: &str,
    versions: impl FnOnce() -> [(String, Vec<u32>); N],
) -> Vec<String> {
    let manifest =
        cargo_manifest::manifest(&project.text(&join(package, cargo_manifest::MANIFEST)));
    let off = cargo_manifest::features_off(&manifest);
    if off.is_empty() {
        return Vec::new();
    }
    let declarations = std::iter::successors(declaration(project, path), |(parent, ..)| {
        declaration(project, parent)
    });
    let places = versions()
        .into_iter()
        .chain(declarations.map(|(_, text, line)| (text, vec![line])));
    let mut names =
        cargo_manifest::required_features(&manifest, below(package, path).unwrap_or(path));
    names.retain(|name| off.contains(name));
    for (text, lines) in places {
        for condition in feature_conditions(&text) {
            let first = lines.get(lines.partition_point(|line| *line < condition.lines.start));
            if first.is_some_and(|line| condition.lines.contains(*line)) {
                let text =
                    pattern!(r"\bnot\s*\((?:[^()]|\([^()]*\))*\)").replace_all(&condition.text, "");
                let named = pattern!(r#"feature\s*=\s*"([^"]+)""#).captures_iter(&text);
                let named = named
                    .filter_map(|found| Some(found.get(1)?.as_str()))
                    .collect();
                let wanted = wanted(named, text.contains("any("), |name| off.contains(name));
                names.extend(wanted.into_iter().map(String::from));
            }
        }
    }
    names
}

/// The file that declares the module at `path`, with its text and the declaration's line.
fn declaration(project: &Project<'_>, path: &str) -> Option<(String, String, u32)> {
    let module = if file_name(path) == "mod.rs" {
        folder_of(path)
    } else {
        path.strip_suffix(".rs")?
    };
    let folder = folder_of(module);
    let parents = [
        format!("{folder}.rs"),
        join(folder, "mod.rs"),
        join(folder, "lib.rs"),
        join(folder, "main.rs"),
    ];
    // A crate's root is declared nowhere, which also ends the climb.
    parents
        .into_iter()
        .filter(|_| !matches!(file_name(module), "lib" | "main" | "mod"))
        .find_map(|parent| {
            let text = project.text(&parent);
            let at = text.find(&format!("mod {};", file_name(module)))?;
            let line = text[..at].matches('\n').count() as u32 + 1;
            Some((parent, text, line))
        })
}
