//! The Test Anything Protocol, read from a command's output as it comes.
//!
//! Runners use it in three ways. ava and bats print one line for each test. node-tap and `node --test` nest subtests,
//! whose own lines are assertions. tape prints a comment for each test, and then a line for each assertion.

use crate::domain::definition_lines::indentation;
use crate::domain::pattern::pattern;
use crate::domain::run::TestStatus;
use crate::verify::report::TITLE_SEPARATOR;
use crate::verify::report::{Report, TestCase, TestId};

const DETAIL_LINES: usize = 60;

struct TestPoint {
    /// The subtests around it, and then its own name.
    path: Vec<String>,
    /// The comment that it follows, in a stream with no subtests.
    group: Option<String>,
    status: TestStatus,
    /// It reports the result of a subtest.
    ends_subtest: bool,
    detail: Vec<String>,
}

#[derive(Default)]
pub struct TapReader {
    has_header: bool,
    has_plan: bool,
    /// The open subtests, each with the indent of the line that will end it.
    subtests: Vec<(usize, String)>,
    has_subtests: bool,
    group: Option<String>,
    /// The indent of the block of diagnostics that is open.
    diagnostics: Option<usize>,
    points: Vec<TestPoint>,
    bail_out: Option<String>,
}

impl TapReader {
    pub fn read(&mut self, line: &str) {
        let text = line.trim();
        let indent = indentation(line);
        if let Some(block_indent) = self.diagnostics {
            if text == "..." && indent <= block_indent {
                self.diagnostics = None;
            } else if let Some(point) = self
                .points
                .last_mut()
                .filter(|point| point.detail.len() < DETAIL_LINES)
            {
                point.detail.push(text.into());
            }
        } else if text.starts_with("TAP version ") {
            self.has_header = true;
        } else if pattern!(r"^1\.\.\d+").is_match(line) {
            self.has_plan = true;
        } else if text == "---" && indent > 0 && !self.points.is_empty() {
            self.diagnostics = Some(indent);
        } else if text.starts_with("Bail out!") {
            self.bail_out = Some(text.into());
        } else if let Some(name) = text.strip_prefix("# Subtest: ") {
            self.has_subtests = true;
            self.subtests.push((indent, name.into()));
        } else if let Some(comment) = line.strip_prefix("# ") {
            self.group = Some(comment.trim().into());
        } else if let Some(found) =
            pattern!(r"^(not )?ok(?: +\d+)?(?: +-)?(?: +(.*?))??(?: +# *(\w+).*)?$").captures(text)
        {
            let directive = found
                .get(3)
                .map_or(String::new(), |word| word.as_str().to_uppercase());
            let status = if directive.starts_with("SKIP") || directive == "TODO" {
                TestStatus::Skip
            } else if found.get(1).is_some() {
                TestStatus::Fail
            } else {
                TestStatus::Pass
            };
            self.add_point(
                indent,
                found.get(2).map_or("", |name| name.as_str()),
                status,
            );
        }
    }

    fn add_point(&mut self, indent: usize, name: &str, status: TestStatus) {
        let ends_subtest = self.subtests.iter().any(|(start, _)| *start >= indent);
        self.subtests.retain(|(start, _)| *start < indent);
        let path = self
            .subtests
            .iter()
            .map(|(_, name)| name.clone())
            .chain([name.into()])
            .collect();
        self.points.push(TestPoint {
            path,
            group: self.group.clone(),
            status,
            ends_subtest,
            detail: Vec::new(),
        });
    }

    /// The tests, under `unit`. `None` if the output was not TAP. `groups_by_comment` is for tape.
    pub fn finish(self, unit: &str, groups_by_comment: bool) -> Option<Report> {
        if self.points.is_empty() || !(self.has_header || self.has_plan) {
            return None;
        }
        let mut tests: Vec<(String, TestStatus, Vec<String>)> = Vec::new();
        let mut failed_assertions = Vec::new();
        for (index, point) in self.points.iter().enumerate() {
            let own_name = point.path.last().cloned().unwrap_or_default();
            let mut detail = if point.status == TestStatus::Fail {
                [vec![own_name], point.detail.clone()].concat()
            } else {
                Vec::new()
            };
            if let Some(group) = point
                .group
                .as_ref()
                .filter(|_| groups_by_comment && !self.has_subtests)
            {
                match tests.last_mut() {
                    Some((name, status, lines)) if name == group => {
                        *status = point.status.max(*status);
                        lines.extend(detail);
                    }
                    _ => tests.push((group.clone(), point.status, detail)),
                }
            } else if point.path.len() > 1 && !point.ends_subtest {
                failed_assertions.append(&mut detail);
            } else if !self.fails_only_through_subtests(index) || !failed_assertions.is_empty() {
                let lines = if failed_assertions.is_empty() {
                    detail
                } else {
                    std::mem::take(&mut failed_assertions)
                };
                tests.push((point.path.join(TITLE_SEPARATOR), point.status, lines));
            }
        }
        let mut report = Report::default();
        for (name, status, lines) in tests {
            report.add(
                TestId::new(unit, if name.is_empty() { "(unnamed)" } else { &name }),
                TestCase::new(status, &lines.join("\n")),
            );
        }
        match self.bail_out {
            Some(reason) if !report.has_failures() => report.add_crash(&reason),
            _ if !self.has_plan => report.add_crash("the runner ended before its last test"),
            _ => {}
        }
        Some(report)
    }

    fn fails_only_through_subtests(&self, index: usize) -> bool {
        let point = &self.points[index];
        let mut inner = self.points[..index]
            .iter()
            .rev()
            .take_while(|inner| inner.path.len() > point.path.len());
        point.status == TestStatus::Fail
            && inner.any(|inner| inner.ends_subtest && inner.status == TestStatus::Fail)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn statuses(output: &str, groups_by_comment: bool) -> Option<String> {
        let mut reader = TapReader::default();
        for line in output.split('|') {
            reader.read(line);
        }
        Some(reader.finish("", groups_by_comment)?.statuses().join(", "))
    }

    #[test]
    fn each_style_gives_one_result_for_each_test() {
        let cases = [
            (
                "1..3|ok 1 adds|not ok 2 - halves|ok 3 later # SKIP slow",
                false,
                "adds=pass, halves=fail, later=skip",
            ),
            ("1..1|not ok 1 one day # TODO", false, "one day=skip"),
            (
                "TAP version 13|# adds|ok 1 equal|not ok 2 equal|  ---|  not ok 9|  ...|# halves|ok 3 equal|1..3|# fail 1",
                true,
                "adds=fail, halves=pass",
            ),
            (
                "TAP version 14|# Subtest: a.js|    # Subtest: adds|        not ok 1 - equal|    not ok 1 - adds|    # Subtest: halves|        ok 1|    ok 2 - halves # time=1ms|not ok 1 - a.js|1..1",
                false,
                "a.js > adds=fail, a.js > halves=pass",
            ),
            (
                "TAP version 13|ok 1 adds",
                false,
                "(the whole run)=broken, adds=pass",
            ),
        ];
        for (output, groups_by_comment, expected) in cases {
            assert_eq!(
                statuses(output, groups_by_comment).as_deref(),
                Some(expected)
            );
        }
        assert_eq!(statuses("building|ok so far", false), None);
    }
}
