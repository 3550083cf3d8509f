//! A check or a test script that fails on both sides. Its exit code cannot show whether the change adds to that, so its output does.

use crate::domain::pattern::pattern;
use std::collections::{HashMap, HashSet};

use super::difference::ChangedFiles;
use crate::domain::diagnostic::Diagnostic;
use crate::domain::run::{TestClass, TestResult};
use crate::domain::text::one_line;
use crate::error::Result;
use crate::verify::report::{Report, TestCase};
use crate::verify::verifier::Verifier;

/// Makes `check` a regression if the head has a complaint that the base lacks, and inconclusive if that is unclear.
pub fn judge_failing_check(
    verifier: &Verifier<'_>,
    base: &Report,
    head: &Report,
    check: &mut TestResult,
) -> Result<()> {
    let changed = ChangedFiles::of(verifier, &base.diagnostics, &head.diagnostics)?;
    let mut complaints: Vec<String> = changed
        .new_diagnostics(&base.diagnostics, &head.diagnostics)
        .iter()
        .map(Diagnostic::as_line)
        .collect();
    // Where diagnostics were read, the other lines mostly quote the code around them.
    let is_unstructured = head.diagnostics.is_empty();
    if complaints.is_empty() {
        complaints = new_lines(&base.output, &head.output, without_numbers);
        complaints.retain(|line| is_unstructured || is_about_a_whole_file(verifier, line));
    }
    if complaints.is_empty() {
        check.class = TestClass::PreExisting;
        return Ok(());
    }
    let names_changed_file = |line: &String| {
        verifier
            .changed
            .iter()
            .any(|file| line.contains(file.path.as_str()))
    };
    check.class = if is_unstructured && !complaints.iter().any(names_changed_file) {
        TestClass::Inconclusive
    } else {
        TestClass::Regression
    };
    describe(check, &complaints);
    Ok(())
}

/// Makes `script` inconclusive if the head prints anything new, apart from the names of the tests that it adds.
pub fn judge_failing_script(base: &Report, head: &Report, script: &mut TestResult) {
    let added_titles: HashSet<String> = head
        .cases
        .keys()
        .filter(|id| !id.function.is_empty() && !base.cases.contains_key(id))
        .flat_map(|id| id.titles().map(only_words))
        .collect();
    let mut complaints = new_lines(&base.output, &head.output, only_words);
    complaints.retain(|line| !added_titles.contains(&only_words(line)));
    if !complaints.is_empty() {
        script.class = TestClass::Inconclusive;
        describe(script, &complaints);
    }
}

fn describe(command: &mut TestResult, complaints: &[String]) {
    let detail = format!(
        "It fails on the base too. Only the head has this:\n{}",
        complaints.join("\n")
    );
    command.detail = TestCase::new(command.head, &detail).detail;
}

/// Whether `line` names a changed file with no place in it, as a formatter that shares the command would.
fn is_about_a_whole_file(verifier: &Verifier<'_>, line: &str) -> bool {
    // An old complaint is a new line once its file is renamed.
    let mut not_renamed = verifier
        .changed
        .iter()
        .filter(|file| file.old_path() == file.path.as_str());
    not_renamed.any(|file| {
        line.split_once(file.path.as_str())
            .is_some_and(|(_, rest)| !pattern!(r"^(?:[:(]|,? line )\d").is_match(rest))
    })
}

/// Numbers are often times, totals or places, which differ between runs.
fn without_numbers(line: &str) -> String {
    one_line(&pattern!(r"\b\d[\w.]*( \w+)?").replace_all(line, ""))
}

/// A test runner puts marks around each title, and prints a dot for each test.
fn only_words(line: &str) -> String {
    one_line(&without_numbers(line).replace(|c: char| !c.is_alphanumeric(), " "))
}

/// The lines that `head` has more often than `base`. Two lines are the same if their `wording` is.
fn new_lines(base: &str, head: &str, wording: fn(&str) -> String) -> Vec<String> {
    let mut on_base: HashMap<String, usize> = HashMap::new();
    for line in base.lines() {
        *on_base.entry(wording(line)).or_default() += 1;
    }
    let is_new = |line: &&str| match on_base.get_mut(&wording(line)) {
        Some(left @ 1..) => {
            *left -= 1;
            false
        }
        _ => line.contains(char::is_alphabetic),
    };
    head.lines().filter(is_new).map(String::from).collect()
}
