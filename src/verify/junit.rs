//! JUnit XML, as real tools write it: the root may be `testsuites` or a bare `testsuite`, and suites may nest.

use roxmltree::{Document, Node};

use crate::domain::run::TestStatus;

pub struct TestCase {
    /// The names of the suites around it, outermost first.
    pub suites: Vec<String>,
    pub class: String,
    pub name: String,
    pub status: TestStatus,
    pub message: String,
    pub detail: String,
}

pub fn parse(bytes: &[u8]) -> Result<Vec<TestCase>, String> {
    // Tools copy control characters from a test's output into the report, where XML forbids them.
    let text = encoding_rs::UTF_8
        .decode(bytes)
        .0
        .replace(|c: char| c.is_control() && !c.is_whitespace(), "");
    let document = Document::parse(text.trim_start())
        .map_err(|error| format!("its report is not XML: {error}"))?;
    if !matches!(
        document.root_element().tag_name().name(),
        "testsuites" | "testsuite"
    ) {
        return Err("its report is not JUnit XML".into());
    }
    Ok(document
        .descendants()
        .filter(|node| node.has_tag_name("testcase"))
        .map(test_case)
        .collect())
}

fn test_case(node: Node<'_, '_>) -> TestCase {
    let attribute =
        |node: Node<'_, '_>, name: &str| node.attribute(name).unwrap_or_default().to_owned();
    let kinds = [
        ("failure", TestStatus::Fail),
        ("error", TestStatus::Fail),
        ("flakyFailure", TestStatus::Flaky),
        ("flakyError", TestStatus::Flaky),
        ("skipped", TestStatus::Skip),
    ];
    // Node reports the failure of a test marked as still to do, which fails no run.
    let to_do = node
        .children()
        .find(|child| child.has_tag_name("skipped") && child.attribute("type") == Some("todo"));
    let result = kinds.into_iter().find_map(|(tag, status)| {
        Some((
            node.children().find(|child| child.has_tag_name(tag))?,
            status,
        ))
    });
    let result = to_do.map(|mark| (mark, TestStatus::Skip)).or(result);
    let was_not_run = matches!(
        node.attribute("status"),
        Some("notrun" | "disabled" | "skipped")
    );
    let mut suites: Vec<String> = node
        .ancestors()
        .filter(|node| node.has_tag_name("testsuite"))
        .map(|suite| attribute(suite, "name"))
        .collect();
    suites.reverse();
    let message = result
        .map(|(result, _)| attribute(result, "message"))
        .unwrap_or_default();
    TestCase {
        suites,
        class: attribute(node, "classname"),
        name: attribute(node, "name"),
        status: result.map_or(
            if was_not_run {
                TestStatus::Skip
            } else {
                TestStatus::Pass
            },
            |(_, status)| status,
        ),
        detail: result
            .and_then(|(result, _)| result.text())
            .filter(|text| !text.trim().is_empty())
            .map_or_else(|| message.clone(), String::from),
        message,
    }
}
