//! Reads `cargo test`: JSON while it builds, then each test program's text.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::domain::path::{file_name, join};
use crate::domain::pattern::pattern;
use crate::domain::run::TestStatus;
use crate::verify::report::{Report, WHOLE};

/// How many lines of one failure or one build are kept.
const KEPT_LINES: usize = 400;

pub(super) struct Transcript {
    tree: PathBuf,
    root: String,
    /// The source file of each test program, by the program's name.
    sources: HashMap<String, String>,
    is_built: bool,
    build_errors: Vec<String>,
    unit: Option<Unit>,
    report: Report,
}

/// One test program.
#[derive(Default)]
struct Unit {
    name: String,
    has_harness: bool,
    /// How many tests the open block announced.
    expected: Option<usize>,
    /// The tests of the open block. One whose result was garbled by other output has none yet.
    tests: Vec<(String, Option<TestStatus>)>,
    in_failures: bool,
    outputs: Vec<(String, Vec<String>)>,
    listed_failures: Vec<String>,
    other_lines: Vec<String>,
    has_failed: bool,
    explained: bool,
    /// Documentation tests are named by line, which a change shifts, so they are numbered in order instead.
    examples: Vec<(String, u32, TestStatus, String)>,
}

fn keep(lines: &mut Vec<String>, line: &str) {
    if lines.len() >= KEPT_LINES {
        lines.drain(KEPT_LINES / 4..KEPT_LINES / 2);
    }
    lines.push(line.into());
}

impl Transcript {
    pub(super) fn new(tree: PathBuf, root: &str) -> Self {
        Self {
            tree,
            root: root.into(),
            sources: HashMap::new(),
            is_built: false,
            build_errors: Vec::new(),
            unit: None,
            report: Report::default(),
        }
    }

    /// Returns whether the line is one for people.
    pub(super) fn read(&mut self, line: &str) -> bool {
        if !self.is_built {
            return self.read_build(line);
        }
        let is_mid_block = self
            .unit
            .as_ref()
            .is_some_and(|unit| unit.expected.is_some() && !unit.has_failed);
        let started = pattern!(r"^ +(?:Running .*\((.+)\)|Doc-tests (\S+))$")
            .captures(line)
            .filter(|_| !is_mid_block);
        let name = started.and_then(|found| match found.get(1) {
            Some(program) => self.sources.get(file_name(program.as_str())).cloned(),
            None => Some(format!("doc tests of {}", &found[2])),
        });
        if let Some(name) = name {
            self.close_unit(true);
            self.unit = Some(Unit {
                name,
                ..Unit::default()
            });
        } else if let Some(unit) = &mut self.unit {
            unit.read(line, &mut self.report);
        }
        true
    }

    fn read_build(&mut self, line: &str) -> bool {
        let Some(message) = line
            .starts_with("{\"reason\"")
            .then(|| serde_json::from_str::<Value>(line).ok())
            .flatten()
        else {
            if line.starts_with("error") || !self.build_errors.is_empty() {
                keep(&mut self.build_errors, line);
            }
            return true;
        };
        if let (Some(program), Some(source)) = (
            message["executable"].as_str(),
            message["target"]["src_path"].as_str(),
        ) {
            let source = Path::new(source)
                .strip_prefix(&self.tree)
                .map_or_else(|_| source.into(), |path| path.display().to_string());
            self.sources.insert(file_name(program).into(), source);
        }
        self.is_built = message["reason"] == "build-finished" && message["success"] == true;
        false
    }

    fn close_unit(&mut self, has_ended: bool) {
        let Some(mut unit) = self.unit.take() else {
            return;
        };
        let is_cut_short =
            unit.expected.is_some() || (unit.has_harness && unit.has_failed && !unit.explained);
        if is_cut_short {
            unit.tests.retain(|(_, status)| status.is_some());
            unit.close_block(&mut self.report);
            self.report.add_crash(
                &unit.name,
                &format!(
                    "the runner ended before its tests did\n{}",
                    unit.other_lines.join("\n")
                ),
            );
        } else if !unit.has_harness && has_ended {
            // A program with a harness of its own is one test, which passes unless cargo says that it failed.
            let (status, detail) = if unit.has_failed {
                (TestStatus::Fail, unit.other_lines.join("\n"))
            } else {
                (TestStatus::Pass, String::new())
            };
            self.report.add(unit.name.clone(), status, &detail);
        }
        unit.examples.sort();
        for same_item in unit.examples.chunk_by(|a, b| a.0 == b.0) {
            for (at, (item, _, status, detail)) in same_item.iter().enumerate() {
                self.report.add(
                    format!("{} (example {})", join(&self.root, item), at + 1),
                    *status,
                    detail,
                );
            }
        }
    }

    /// `has_ended` is whether cargo exited by itself.
    pub(super) fn finish(mut self, has_ended: bool) -> Report {
        self.close_unit(has_ended);
        if !self.is_built && has_ended {
            self.report.add(
                WHOLE.into(),
                TestStatus::Broken,
                &self.build_errors.join("\n"),
            );
        }
        self.report
    }
}

impl Unit {
    fn read(&mut self, line: &str, report: &mut Report) {
        self.has_failed |= line.starts_with("error: test failed, to rerun")
            || line.starts_with("error: doctest failed");
        let Some(expected) = self.expected else {
            self.expected = line
                .strip_prefix("running ")
                .and_then(|rest| rest.split_once(" test")?.0.parse().ok());
            self.has_harness |= self.expected.is_some();
            return keep(&mut self.other_lines, line);
        };
        // A test can print a summary of its own, so only one that adds up ends the block.
        let summary = pattern!(
            r"^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored; (\d+) measured"
        )
        .captures(line);
        if summary.is_some_and(|counts| {
            (1..=4)
                .filter_map(|at| counts[at].parse::<usize>().ok())
                .sum::<usize>()
                == expected
        }) {
            self.expected = None;
            return self.close_block(report);
        }
        if line == "failures:" {
            self.in_failures = true;
            self.listed_failures.clear();
        } else if !self.in_failures {
            self.read_result(line);
        } else if let Some(name) = line
            .strip_prefix("---- ")
            .and_then(|rest| rest.strip_suffix(" stdout ----"))
        {
            self.outputs.push((name.into(), Vec::new()));
        } else {
            self.listed_failures.extend(
                line.strip_prefix("    ")
                    .filter(|_| self.listed_failures.len() < expected)
                    .map(String::from),
            );
            if let Some((_, output)) = self.outputs.last_mut() {
                keep(output, line);
            }
        }
    }

    fn read_result(&mut self, line: &str) {
        let Some(found) = pattern!(
            r"test (\S.*?)(?: - should panic| - compile(?: fail)?)? \.\.\. (ok$|FAILED$|ignored)?"
        )
        .captures(line) else {
            return keep(&mut self.other_lines, line);
        };
        let status = found.get(2).map(|word| match word.as_str() {
            "ok" => TestStatus::Pass,
            "FAILED" => TestStatus::Fail,
            _ => TestStatus::Skip,
        });
        self.tests.push((found[1].into(), status));
    }

    fn close_block(&mut self, report: &mut Report) {
        let mut statuses: HashMap<String, TestStatus> = self
            .tests
            .drain(..)
            .map(|(name, status)| (name, status.unwrap_or(TestStatus::Pass)))
            .collect();
        let listed = std::mem::take(&mut self.listed_failures);
        statuses.extend(listed.iter().map(|name| (name.clone(), TestStatus::Fail)));
        let outputs: HashMap<String, Vec<String>> = self.outputs.drain(..).collect();
        for (name, status) in statuses {
            let output = outputs.get(&name).into_iter().flatten().filter(|line| {
                !listed
                    .iter()
                    .any(|name| line.strip_prefix("    ") == Some(name))
            });
            let detail = output.map(String::as_str).collect::<Vec<_>>().join("\n");
            self.explained |= status == TestStatus::Fail;
            match pattern!(r"^(.+?) - (.*?) ?\(line (\d+)\)").captures(&name) {
                Some(example) => self.examples.push((
                    format!("{}::{}", &example[1], &example[2]),
                    example[3].parse().unwrap_or(0),
                    status,
                    detail,
                )),
                None => report.add(format!("{}::{name}", self.name), status, &detail),
            }
        }
        self.in_failures = false;
    }
}
