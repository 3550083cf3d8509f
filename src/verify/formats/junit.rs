//! JUnit XML, as real tools write it: the root may be `testsuites` or a bare `testsuite`, and suites may nest.

use std::collections::{BTreeSet, HashMap};

use roxmltree::{Document, Node, ParsingOptions};

use crate::domain::pattern::pattern;
use crate::domain::run::TestStatus;
use crate::error::{Error, Result};
use crate::verify::report::{Report, TestCase, TestId};

#[derive(Clone, Debug)]
pub struct JunitCase {
    /// The names of the suites around it, outermost first.
    pub suites: Vec<String>,
    /// The machine or browser that its suite names.
    pub host: String,
    pub class: String,
    pub name: String,
    pub status: TestStatus,
    pub detail: String,
}

pub fn parse(bytes: &[u8]) -> Result<Vec<JunitCase>> {
    let text = without_forbidden_characters(&encoding_rs::UTF_8.decode(bytes).0);
    let options = ParsingOptions {
        allow_dtd: true,
        ..ParsingOptions::default()
    };
    let document = Document::parse_with_options(text.trim_start(), options).map_err(|error| {
        Error::unfinished(format!("its report is not XML: {error}")).caused_by(error)
    })?;
    if !matches!(
        document.root_element().tag_name().name(),
        "testsuites" | "testsuite"
    ) {
        return Err(Error::unfinished("its report is not JUnit XML"));
    }
    let mut cases = Vec::new();
    for node in document.descendants() {
        if node.has_tag_name("testcase") {
            cases.push(test_case(node));
        } else if node.has_tag_name("testsuite") && child(node, &["failure", "error"]).is_some() {
            // A suite that fails in its set-up has the failure itself.
            cases.push(JunitCase {
                name: String::new(),
                status: TestStatus::Broken,
                ..test_case(node)
            });
        }
    }
    Ok(cases)
}

/// Tools copy control characters from a test's output into the report, raw or as references, where XML forbids them.
fn without_forbidden_characters(text: &str) -> String {
    let is_allowed = |c: char| {
        matches!(c, '\t' | '\n' | '\r') || !(c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'))
    };
    let cleaned =
        pattern!(r"&#(x?)([0-9a-fA-F]+);").replace_all(text, |found: &regex::Captures<'_>| {
            let radix = if found[1].is_empty() { 10 } else { 16 };
            let character = u32::from_str_radix(&found[2], radix)
                .ok()
                .and_then(char::from_u32);
            if character.is_some_and(is_allowed) {
                found[0].to_owned()
            } else {
                String::new()
            }
        });
    cleaned.replace(|c| !is_allowed(c), "")
}

fn child<'a, 'i>(node: Node<'a, 'i>, tags: &[&str]) -> Option<Node<'a, 'i>> {
    node.children()
        .find(|child| tags.contains(&child.tag_name().name()))
}

fn test_case(node: Node<'_, '_>) -> JunitCase {
    let attribute = |node: Node<'_, '_>, name: &str| node.attribute(name).unwrap_or("").to_owned();
    let suites: Vec<Node<'_, '_>> = node
        .ancestors()
        .filter(|node| node.has_tag_name("testsuite"))
        .collect();
    let (status, result) = status_of(node);
    JunitCase {
        suites: suites
            .iter()
            .rev()
            .map(|suite| attribute(*suite, "name"))
            .collect(),
        host: suites
            .iter()
            .find_map(|suite| suite.attribute("hostname"))
            .unwrap_or("")
            .into(),
        class: attribute(node, "classname"),
        name: attribute(node, "name"),
        status,
        detail: if status > TestStatus::Pass {
            detail_of(node, result)
        } else {
            String::new()
        },
    }
}

/// A test's status, and the element that says more about it.
fn status_of<'a, 'i>(node: Node<'a, 'i>) -> (TestStatus, Option<Node<'a, 'i>>) {
    let skipped = child(node, &["skipped"]);
    // Node reports the failure of a test marked as still to do, which fails no run.
    let is_to_do = skipped.is_some_and(|skipped| skipped.attribute("type") == Some("todo"));
    let stated = [node.attribute("status"), node.attribute("result")]
        .map(|word| word.unwrap_or("").to_lowercase());
    let states = |words: &[&str]| stated.iter().any(|word| words.contains(&word.as_str()));
    if let Some(failure) = child(node, &["failure", "error"])
        && !is_to_do
    {
        (TestStatus::Fail, Some(failure))
    } else if skipped.is_some()
        || states(&["notrun", "disabled", "skipped", "suppressed", "pending"])
    {
        (TestStatus::Skip, skipped)
    } else if states(&["fail", "failed", "error"]) {
        (TestStatus::Fail, None)
    } else if let Some(retried) = child(
        node,
        &["flakyFailure", "flakyError", "rerunFailure", "rerunError"],
    ) {
        (TestStatus::Flaky, Some(retried))
    } else {
        (TestStatus::Pass, None)
    }
}

/// The failure's own text. Where it has only a message, as ctest writes it, the reason is in the test's output.
fn detail_of(test: Node<'_, '_>, result: Option<Node<'_, '_>>) -> String {
    let text_in = |node: Node<'_, '_>| {
        node.descendants()
            .filter(Node::is_text)
            .filter_map(|text| text.text())
            .collect::<String>()
    };
    let message = result
        .and_then(|result| result.attribute("message"))
        .unwrap_or("")
        .trim();
    let body = result.map(text_in).unwrap_or_default();
    let mut parts = Vec::new();
    if !body.contains(message) {
        parts.push(message.to_owned());
    }
    if body.trim().is_empty() {
        parts.extend(
            ["system-out", "system-err"]
                .into_iter()
                .filter_map(|tag| child(test, &[tag]))
                .map(text_in),
        );
    } else {
        parts.push(body);
    }
    parts.join("\n")
}

/// Names each test by its class, or with none by its suites. Tests that share a name are told apart by where they ran.
pub fn to_report(cases: Vec<JunitCase>) -> Report {
    let place_of = |case: &JunitCase| {
        format!("{} {}", case.suites.join(" > "), case.host)
            .trim()
            .to_owned()
    };
    let unit_of = |case: &JunitCase| {
        if case.class.is_empty() {
            case.suites.join("::")
        } else {
            case.class.clone()
        }
    };
    let mut places: HashMap<(String, String), BTreeSet<String>> = HashMap::new();
    for case in &cases {
        places
            .entry((unit_of(case), case.name.clone()))
            .or_default()
            .insert(place_of(case));
    }
    let mut report = Report::default();
    for case in &cases {
        let mut unit = unit_of(case);
        if places[&(unit.clone(), case.name.clone())].len() > 1 {
            unit = format!("{unit} ({})", place_of(case));
        }
        let start_of_case = case
            .name
            .find('[')
            .filter(|index| *index > 0)
            .unwrap_or(case.name.len());
        let (function, parameters) = case.name.split_at(start_of_case);
        report.add(
            TestId::new(unit, function).with_case(parameters),
            TestCase::new(case.status, &case.detail),
        );
    }
    report
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(body: &str) -> Report {
        to_report(parse(format!("<testsuites>{body}</testsuites>").as_bytes()).unwrap())
    }

    #[test]
    fn each_way_of_stating_a_result_is_read() {
        let cases = [
            ("", "", "pass"),
            ("", "<failure/>", "fail"),
            ("", "<error message='x'/>", "fail"),
            ("", "<skipped/>", "skip"),
            ("", "<skipped type='todo'/><failure/>", "skip"),
            ("", "<flakyFailure/>", "flaky"),
            ("", "<failure/><rerunFailure/>", "fail"),
            ("status='notrun'", "", "skip"),
            ("status='run' result='suppressed'", "", "skip"),
            ("status='fail'", "", "fail"),
            ("", "<system-out>&#27;[0m\u{1}&#xD800;</system-out>", "pass"),
        ];
        for (attributes, inner, status) in cases {
            let report = read(&format!(
                "<testsuite><testcase classname='a' name='t' {attributes}>{inner}</testcase></testsuite>"
            ));
            assert_eq!(
                report.statuses(),
                [format!("a::t={status}")],
                "{attributes}{inner}"
            );
        }
    }

    #[test]
    fn one_name_on_two_hosts_is_two_tests() {
        let suite = |host| {
            format!(
                "<testsuite name='s' hostname='{host}'><testcase classname='a' name='t'/></testsuite>"
            )
        };
        assert_eq!(
            read(&(suite("desktop") + &suite("phone"))).statuses(),
            ["a (s desktop)::t=pass", "a (s phone)::t=pass"]
        );
    }

    #[test]
    fn a_bare_message_gets_its_reason_from_the_output() {
        let report = read(
            "<testsuite><testcase name='t'><failure message='Failed'/><system-out>4 != 5</system-out></testcase></testsuite>",
        );
        assert_eq!(
            report.cases.values().next().unwrap().detail,
            "Failed\n4 != 5"
        );
    }

    #[test]
    fn a_suite_that_fails_in_its_set_up_is_broken() {
        assert_eq!(
            read("<testsuite name='s'><error message='no database'/></testsuite>").statuses(),
            ["s=broken"]
        );
    }
}
