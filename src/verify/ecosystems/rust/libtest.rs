//! Reading the text that `cargo test` prints for each test program. Stable Rust has no other format for it.

use std::collections::HashMap;
use std::collections::HashSet;

use crate::domain::path::{RepoPath, file_name, join};
use crate::domain::pattern::pattern;
use crate::domain::run::TestStatus;
use crate::verify::report::{Report, TestCase, TestId};

/// How many lines of one failure are kept.
const KEPT_LINES: usize = 400;

pub struct Transcript {
    /// The workspace's folder, from which documentation tests name their files.
    root: String,
    /// The source file of each test program, by the program's name.
    sources: HashMap<String, RepoPath>,
    program: Option<TestProgram>,
    report: Report,
}

#[derive(Default)]
struct TestProgram {
    unit: String,
    /// It printed the standard harness's first line.
    has_harness: bool,
    /// The block of tests that is being printed. Documentation tests can come in several.
    block: Option<TestBlock>,
    other_lines: Vec<String>,
    /// Cargo said that it failed.
    has_failed: bool,
    has_failing_test: bool,
    examples: Vec<DocExample>,
}

#[derive(Default)]
struct TestBlock {
    announced: usize,
    /// A test whose result was garbled by other output has none.
    results: Vec<(String, Option<TestStatus>)>,
    is_listing_failures: bool,
    outputs: Vec<(String, Vec<String>)>,
    listed_failures: Vec<String>,
}

/// A documentation test. It is named by its line, which a change shifts, so it is numbered in order instead.
struct DocExample {
    file: String,
    item: String,
    line: u32,
    case: TestCase,
}

/// Adds a line, dropping some from the middle once there are too many.
fn keep(lines: &mut Vec<String>, line: &str) {
    if lines.len() >= KEPT_LINES {
        lines.drain(KEPT_LINES / 4..KEPT_LINES / 2);
    }
    lines.push(line.into());
}

impl Transcript {
    pub fn new(root: &str, sources: HashMap<String, RepoPath>) -> Self {
        Self {
            root: root.into(),
            sources,
            program: None,
            report: Report::default(),
        }
    }

    pub fn read(&mut self, line: &str) {
        // A test can print anything, so a new program is only looked for between blocks.
        let is_in_block = self
            .program
            .as_ref()
            .is_some_and(|program| program.block.is_some() && !program.has_failed);
        if !is_in_block && let Some(unit) = self.unit_started_by(line) {
            self.close_program(true);
            self.program = Some(TestProgram {
                unit,
                ..TestProgram::default()
            });
        } else if let Some(program) = &mut self.program {
            program.read(line, &mut self.report);
        }
    }

    fn unit_started_by(&self, line: &str) -> Option<String> {
        let found = pattern!(r"^ +(?:Running .*\((.+)\)|Doc-tests (\S+))$").captures(line)?;
        match found.get(1) {
            Some(program) => self
                .sources
                .get(file_name(program.as_str()))
                .map(ToString::to_string),
            None => Some(format!("doc tests of {}", &found[2])),
        }
    }

    fn close_program(&mut self, has_ended: bool) {
        let Some(mut program) = self.program.take() else {
            return;
        };
        let id = TestId::of_unit(&program.unit);
        let output = program.other_lines.join("\n");
        if program.block.is_some()
            || (program.has_harness && program.has_failed && !program.has_failing_test)
        {
            if let Some(mut block) = program.block.take() {
                block.results.retain(|(_, status)| status.is_some());
                program.record(block, &mut self.report);
            }
            self.report.add(
                id,
                TestCase::crash(&format!("the runner ended before its tests did\n{output}")),
            );
        } else if !program.has_harness && has_ended {
            // A program with a harness of its own is one test, which passes unless cargo says that it failed.
            let case = if program.has_failed {
                TestCase::new(TestStatus::Fail, &output)
            } else {
                TestCase::new(TestStatus::Pass, "")
            };
            self.report.add(id, case);
        }
        program.examples.sort_by(|one, other| {
            (&one.file, &one.item, one.line).cmp(&(&other.file, &other.item, other.line))
        });
        for examples in program
            .examples
            .chunk_by(|one, other| (&one.file, &one.item) == (&other.file, &other.item))
        {
            for (number, example) in (1..).zip(examples) {
                let file = join(&self.root, &example.file);
                let id =
                    TestId::new(&file, &example.item).with_case(format!(" (example {number})"));
                self.report
                    .add(id, example.case.clone().in_file(Some(file.into())));
            }
        }
    }

    /// `has_ended` is whether cargo exited by itself.
    pub fn finish(mut self, has_ended: bool) -> Report {
        self.close_program(has_ended);
        self.report
    }
}

impl TestProgram {
    fn read(&mut self, line: &str, report: &mut Report) {
        self.has_failed |= line.starts_with("error: test failed, to rerun")
            || line.starts_with("error: doctest failed");
        let Some(mut block) = self.block.take() else {
            if let Some(announced) = line
                .strip_prefix("running ")
                .and_then(|rest| rest.split_once(" test")?.0.parse().ok())
            {
                self.block = Some(TestBlock {
                    announced,
                    ..TestBlock::default()
                });
                self.has_harness = true;
            }
            return keep(&mut self.other_lines, line);
        };
        if block.is_ended_by(line) {
            return self.record(block, report);
        }
        if !block.read(line) {
            keep(&mut self.other_lines, line);
        }
        self.block = Some(block);
    }

    fn record(&mut self, block: TestBlock, report: &mut Report) {
        // The list of failures at the end settles the results that were garbled.
        let mut statuses: HashMap<&String, TestStatus> = block
            .results
            .iter()
            .map(|(name, status)| (name, status.unwrap_or(TestStatus::Pass)))
            .collect();
        statuses.extend(
            block
                .listed_failures
                .iter()
                .map(|name| (name, TestStatus::Fail)),
        );
        let outputs: HashMap<&String, &Vec<String>> = block
            .outputs
            .iter()
            .map(|(name, lines)| (name, lines))
            .collect();
        let listed: HashSet<&str> = block.listed_failures.iter().map(String::as_str).collect();
        let is_in_list = |line: &&String| {
            line.strip_prefix("    ")
                .is_some_and(|name| listed.contains(name))
        };
        for (name, status) in statuses {
            let output: Vec<&str> = outputs
                .get(name)
                .into_iter()
                .copied()
                .flatten()
                .filter(|line| !is_in_list(line))
                .map(String::as_str)
                .collect();
            let case = TestCase::new(status, &output.join("\n"));
            self.has_failing_test |= status == TestStatus::Fail;
            match pattern!(r"^(.+?) - (.*?) ?\(line (\d+)\)").captures(name) {
                Some(found) => {
                    let item = if found[2].is_empty() {
                        "the module"
                    } else {
                        &found[2]
                    };
                    self.examples.push(DocExample {
                        file: found[1].into(),
                        item: item.into(),
                        line: found[3].parse().unwrap_or(0),
                        case,
                    });
                }
                None => report.add(TestId::new(&self.unit, name), case),
            }
        }
    }
}

impl TestBlock {
    /// A test can print a summary of its own, so only one that adds up ends the block.
    fn is_ended_by(&self, line: &str) -> bool {
        let summary = pattern!(
            r"^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored; (\d+) measured"
        )
        .captures(line);
        summary.is_some_and(|counts| {
            (1..=4)
                .filter_map(|group| counts[group].parse::<usize>().ok())
                .sum::<usize>()
                == self.announced
        })
    }

    /// Returns whether the line belongs to the harness's report.
    fn read(&mut self, line: &str) -> bool {
        if line == "failures:" {
            self.is_listing_failures = true;
            self.listed_failures.clear();
        } else if !self.is_listing_failures {
            let result = pattern!(
                r"test (\S.*?)(?: - should panic| - compile(?: fail)?)? \.\.\. (ok$|FAILED$|ignored)?"
            );
            let Some(found) = result.captures(line) else {
                return false;
            };
            let status = found.get(2).map(|word| match word.as_str() {
                "ok" => TestStatus::Pass,
                "FAILED" => TestStatus::Fail,
                _ => TestStatus::Skip,
            });
            self.results.push((found[1].into(), status));
        } else if let Some(name) = line
            .strip_prefix("---- ")
            .and_then(|rest| rest.strip_suffix(" stdout ----"))
        {
            self.outputs.push((name.into(), Vec::new()));
        } else {
            if let Some(name) = line.strip_prefix("    ")
                && self.listed_failures.len() < self.announced
            {
                self.listed_failures.push(name.into());
            }
            if let Some((_, output)) = self.outputs.last_mut() {
                keep(output, line);
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn statuses(output: &str) -> String {
        let mut transcript =
            Transcript::new("", [("calc-1".to_owned(), "src/lib.rs".into())].into());
        for line in output.split('|') {
            transcript.read(line);
        }
        transcript.finish(true).statuses().join(", ")
    }

    #[test]
    fn results_are_read_whatever_the_tests_print() {
        let start = "     Running unittests src/lib.rs (deps/calc-1)|running 2 tests|";
        let cases = [
            (
                "test a ... ok|test b ... ignored|test result: ok. 1 passed; 0 failed; 1 ignored; 0 measured",
                "src/lib.rs::a=pass, src/lib.rs::b=skip",
            ),
            (
                "test a ... noise|test b ... noise|failures:|    b|test result: FAILED. 1 passed; 1 failed; 0 ignored; 0 measured",
                "src/lib.rs::a=pass, src/lib.rs::b=fail",
            ),
            (
                "test a ... ok|test result: ok. 9 passed; 0 failed; 0 ignored; 0 measured",
                "src/lib.rs=broken, src/lib.rs::a=pass",
            ),
        ];
        for (output, expected) in cases {
            assert_eq!(statuses(&format!("{start}{output}")), expected);
        }
    }

    #[test]
    fn documentation_tests_are_numbered_in_order() {
        let output = "   Doc-tests calc|running 2 tests|test src/lib.rs - add (line 30) ... ok|test src/lib.rs - add (line 4) ... ignored|test result: ok. 1 passed; 0 failed; 1 ignored; 0 measured";
        assert_eq!(
            statuses(output),
            "src/lib.rs::add (example 1)=skip, src/lib.rs::add (example 2)=pass"
        );
    }
}
