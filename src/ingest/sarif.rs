//! Reads SARIF 2.1, the format that most static analysers can write.

use super::sarif_schema::SarifRegion;
use crate::domain::text::{clip, one_line};
use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use regex::Captures;
use serde_json::Value;

use super::batch::{ImportBatch, IncomingFinding};
use super::document::{CORRECT_IT_HINT, JsonDocument};
use super::fields::non_blank;
use super::message::title_and_body;
use super::replacement::{Replacement, TextPosition, last_line};
use super::sarif_schema::{
    ArtifactLocation, RegionChange, SarifLocation, SarifLog, SarifMessage, SarifResult, SarifRule,
    SarifRun,
};
use crate::domain::anchor::Anchor;
use crate::domain::claim::{RawFinding, Severity};
use crate::domain::floor::FloorReason;
use crate::domain::pattern::pattern;
use crate::domain::risk::Risk;
use crate::error::{Error, Result};

/// A base URI can have a base of its own, and a bad file can make them loop.
const BASE_URI_DEPTH: usize = 8;
const LEVEL_LENGTH: usize = 40;
const MOST_WARNINGS: usize = 5;
const NOTIFICATION_LENGTH: usize = 200;

pub(super) fn read(document: &JsonDocument<'_>, batch: &mut ImportBatch) -> Result<()> {
    let log: SarifLog = document.parse()?;
    if let Some(version) = log.version
        && !version.starts_with("2.")
    {
        return Err(
            Error::input(format!("this is SARIF {version}")).hint("Ask the tool for SARIF 2.1.")
        );
    }
    let runs = log.runs.ok_or_else(|| {
        Error::input("this SARIF has no list of runs, which means that its tool failed")
            .hint("Run the tool again.")
    })?;
    for (run_index, run) in runs.into_iter().enumerate() {
        read_run(run, run_index, batch)?;
    }
    Ok(())
}

fn read_run(mut run: SarifRun, run_index: usize, batch: &mut ImportBatch) -> Result<()> {
    let results = run.results.take();
    let reader = RunReader::new(&run);
    // A tool that found nothing writes an empty list. No list at all means that it could not run.
    let has_failed = results.is_none()
        || run
            .invocations
            .iter()
            .any(|invocation| invocation.execution_successful == Some(false));
    let failure = match (has_failed, first_error_notification(&run)) {
        (true, Some(error)) => Some(format!("its run failed: {error}")),
        (true, None) => Some("its run failed".into()),
        (false, error) => error,
    };
    batch.reviewers.push((reader.source.into(), failure));

    for (index, result) in results.unwrap_or_default().into_iter().enumerate() {
        if !is_a_problem(&result) {
            continue;
        }
        let Some(incoming) = reader.incoming(&result) else {
            let message = format!("runs[{run_index}].results[{index}] has no message");
            return Err(Error::input(message).hint(CORRECT_IT_HINT));
        };
        if let Some(level) = &result.level
            && Severity::from_word(level).is_none()
        {
            let warning = format!(
                "{} gives the level `{}`, which SARIF does not have; it was read as {}",
                reader.source,
                clip(level, LEVEL_LENGTH),
                incoming.raw_finding.severity
            );
            if batch.warnings.len() < MOST_WARNINGS && !batch.warnings.contains(&warning) {
                batch.warnings.push(warning);
            }
        }
        batch.incoming.push(incoming);
    }
    Ok(())
}

/// A tool can end well although it could not read some file or load some rule.
fn first_error_notification(run: &SarifRun) -> Option<String> {
    let lists = run.invocations.iter().flat_map(|invocation| {
        [
            &invocation.tool_execution_notifications,
            &invocation.tool_configuration_notifications,
        ]
    });
    let error = lists
        .flatten()
        .flatten()
        .find(|notification| notification.level.as_deref() == Some("error"))?;
    let text = error
        .message
        .text
        .as_deref()
        .unwrap_or("it reported an error");
    Some(clip(&one_line(text), NOTIFICATION_LENGTH).into())
}

fn is_a_problem(result: &SarifResult) -> bool {
    let is_fixed = result.baseline_state.as_deref() == Some("absent");
    !is_fixed && !matches!(result.kind.as_deref(), Some("pass" | "notApplicable"))
}

/// Reads the results of one run, which refer to that run's rules and files.
struct RunReader<'a> {
    run: &'a SarifRun,
    source: &'a str,
    rules_by_id: HashMap<&'a str, &'a SarifRule>,
}

impl<'a> RunReader<'a> {
    fn new(run: &'a SarifRun) -> Self {
        let mut rules_by_id = HashMap::new();
        for component in std::iter::once(&run.tool.driver).chain(&run.tool.extensions) {
            for rule in component.rules.as_deref().unwrap_or_default() {
                rules_by_id.insert(rule.id.as_str(), rule);
            }
        }
        Self {
            run,
            source: run.tool.driver.name.as_deref().unwrap_or("sarif"),
            rules_by_id,
        }
    }

    /// `None` if the result has no message.
    fn incoming(&self, result: &SarifResult) -> Option<IncomingFinding> {
        let rule = self.rule_of(result);
        let (title, body) = titled(&without_links(&message_text(&result.message, rule)?), rule);
        let region = result
            .locations
            .first()
            .map(|location| &location.physical_location.region);
        let anchor = match result.locations.first() {
            Some(location) => self.anchor(location),
            None => Anchor::Change,
        };
        let replacements = self.replacements(result, &anchor);
        let raw_finding = RawFinding {
            source: self.source.into(),
            anchor,
            related: self.related(result),
            severity: severity(result, rule),
            title,
            body,
            rule: stated_rule_id(result)
                .or(rule.map(|rule| rule.id.as_str()))
                .map(String::from),
            url: rule.and_then(|rule| rule.help_uri.clone()),
            scenario: self.scenario(result),
            risk: rule.is_some_and(is_security_rule).then_some(Risk::Security),
            set_aside: suppression(result)
                .or_else(|| old_result(result))
                .map(Into::into),
            commit: self
                .run
                .version_control_provenance
                .first()
                .and_then(|source| source.revision_id.clone()),
            ..RawFinding::default()
        };
        Some(IncomingFinding {
            raw_finding,
            replacements,
            column: region.and_then(|region| region.start_column),
            quoted_code: region.and_then(quoted_code),
            ..IncomingFinding::default()
        })
    }

    fn rule_of(&self, result: &SarifResult) -> Option<&'a SarifRule> {
        if let Some(rule) = stated_rule_id(result).and_then(|id| self.rules_by_id.get(id)) {
            return Some(rule);
        }
        let reference = result.rule.as_ref();
        let extension_index = reference.and_then(|rule| rule.tool_component.as_ref()?.index);
        let component =
            item_at(&self.run.tool.extensions, extension_index).unwrap_or(&self.run.tool.driver);
        item_at(
            component.rules.as_ref()?,
            result.rule_index.or(reference.and_then(|rule| rule.index)),
        )
    }

    /// Every place of a result but its first.
    fn related(&self, result: &SarifResult) -> Vec<Anchor> {
        let others = result
            .locations
            .iter()
            .skip(1)
            .chain(&result.related_locations);
        others
            .map(|location| self.anchor(location))
            .filter(|anchor| *anchor != Anchor::Change)
            .collect()
    }

    /// The result's first fix, if it edits only the file of `anchor`.
    fn replacements(&self, result: &SarifResult, anchor: &Anchor) -> Vec<Replacement> {
        let Some(fix) = result.fixes.first() else {
            return Vec::new();
        };
        let mut replacements = Vec::new();
        for change in &fix.artifact_changes {
            if self.path(&change.artifact_location).as_deref() != anchor.path() {
                return Vec::new();
            }
            replacements.extend(change.replacements.iter().map(replacement));
        }
        replacements
    }

    /// The steps of the result's first code flow.
    fn scenario(&self, result: &SarifResult) -> Option<String> {
        let flow = result.code_flows.first()?.thread_flows.first()?;
        let mut steps = Vec::new();
        for step in &flow.locations {
            let place = self.anchor(&step.location).brief();
            let message = step.location.message.text.as_deref().unwrap_or_default();
            steps.push(format!("{place} {message}").trim_end().to_owned());
        }
        non_blank(steps.join(" → "))
    }

    fn anchor(&self, location: &SarifLocation) -> Anchor {
        let region = &location.physical_location.region;
        let end_line = match (region.start_line, region.end_line) {
            (Some(start), Some(end)) => Some(last_line(start, end, region.end_column)),
            _ => None,
        };
        let path = self.path(&location.physical_location.artifact_location);
        Anchor::new(path, region.start_line, end_line)
    }

    fn path(&self, location: &ArtifactLocation) -> Option<String> {
        let uri = self.full_uri(location)?;
        let path = uri
            .strip_prefix("file://")
            .or(uri.strip_prefix("file:"))
            .unwrap_or(&uri);
        Some(percent_decode_str(path).decode_utf8_lossy().into_owned())
    }

    /// The URI of a location, with its bases put in front.
    fn full_uri(&self, location: &ArtifactLocation) -> Option<String> {
        let mut location = location;
        if location.uri.is_none() {
            location = &item_at(&self.run.artifacts, location.index)?.location;
        }
        let mut uri = location.uri.clone()?;
        for _ in 0..BASE_URI_DEPTH {
            let base_id = location.uri_base_id.as_ref();
            let Some(base) = base_id.and_then(|id| self.run.original_uri_base_ids.get(id)) else {
                break;
            };
            if !uri.contains("://")
                && let Some(base_uri) = &base.uri
            {
                uri.insert_str(0, base_uri);
            }
            location = base;
        }
        Some(uri)
    }
}

/// SARIF writes -1 for "no index".
fn item_at<T>(items: &[T], index: Option<i64>) -> Option<&T> {
    items.get(usize::try_from(index?).ok()?)
}

fn stated_rule_id(result: &SarifResult) -> Option<&str> {
    result
        .rule_id
        .as_deref()
        .or_else(|| result.rule.as_ref()?.id.as_deref())
}

fn severity(result: &SarifResult, rule: Option<&SarifRule>) -> Severity {
    let rule_level = rule.and_then(|rule| rule.default_configuration.level.as_deref());
    if let Some(severity) = result
        .level
        .as_deref()
        .or(rule_level)
        .and_then(Severity::from_word)
    {
        return severity;
    }
    match result.kind.as_deref() {
        None | Some("fail") => Severity::Warning,
        Some(_) => Severity::Note,
    }
}

fn suppression(result: &SarifResult) -> Option<FloorReason> {
    let suppressions = result.suppressions.as_ref()?;
    let accepted = suppressions
        .iter()
        .find(|suppression| matches!(suppression.status.as_deref(), None | Some("accepted")))?;
    let unexplained = if accepted.kind.as_deref() == Some("inSource") {
        "by a comment in the code"
    } else {
        "no reason given"
    };
    let justification = accepted
        .justification
        .as_deref()
        .filter(|text| !text.trim().is_empty())
        .unwrap_or(unexplained);
    Some(FloorReason::Stated(format!("suppressed: {justification}")))
}

fn old_result(result: &SarifResult) -> Option<FloorReason> {
    (result.baseline_state.as_deref() == Some("unchanged"))
        .then(|| FloorReason::Stated("the tool's baseline has it already".into()))
}

fn quoted_code(region: &SarifRegion) -> Option<String> {
    non_blank(
        region
            .snippet
            .as_ref()?
            .text
            .as_ref()?
            .lines()
            .next()?
            .into(),
    )
}

/// A message that is a list of fields, such as `Package: lodash`, gets its title from its rule.
fn titled(message: &str, rule: Option<&SarifRule>) -> (String, String) {
    let description = rule
        .and_then(|rule| rule.short_description.as_ref()?.text.as_deref())
        .filter(|text| !text.trim().is_empty());
    match description {
        Some(description) if pattern!(r"\A(?:[\w ]{1,24}: .*\n){2}").is_match(message) => {
            title_and_body(&format!("{}\n{message}", one_line(description)))
        }
        _ => title_and_body(message),
    }
}

/// `[here](1)` links to one of the result's related places, which the finding lists by itself.
fn without_links(message: &str) -> String {
    let link = pattern!(r"(?<before>^|[^\w\])])\[(?<text>(?:[^\[\]\\]|\\.)+)\]\(\d+\)");
    let plain = link.replace_all(message, |link: &Captures<'_>| {
        format!(
            "{}{}",
            &link["before"],
            link["text"].replace("\\[", "[").replace("\\]", "]")
        )
    });
    plain.into_owned()
}

fn message_text(message: &SarifMessage, rule: Option<&SarifRule>) -> Option<String> {
    let own_text = message.text.as_deref().or(message.markdown.as_deref());
    let template = own_text.or_else(|| text_in_rule(message, rule?))?;
    non_blank(fill_in(template, &message.arguments))
}

/// The rule's text with the message's id, or else the rule's description.
fn text_in_rule<'a>(message: &SarifMessage, rule: &'a SarifRule) -> Option<&'a str> {
    let by_id = message
        .id
        .as_ref()
        .and_then(|id| rule.message_strings.get(id)?.text.as_deref());
    by_id.or_else(|| rule.short_description.as_ref()?.text.as_deref())
}

/// Replaces `{0}`, `{1}` and so on. In a template, a doubled brace stands for a single one.
fn fill_in(template: &str, arguments: &[String]) -> String {
    if arguments.is_empty() {
        return template.into();
    }
    let filled = pattern!(r"\{(\d+)\}").replace_all(template, |placeholder: &Captures<'_>| {
        match item_at(arguments, placeholder[1].parse().ok()) {
            Some(argument) => argument.clone(),
            None => placeholder[0].to_owned(),
        }
    });
    filled.replace("{{", "{").replace("}}", "}")
}

fn is_security_rule(rule: &SarifRule) -> bool {
    if rule.properties.contains_key("security-severity") {
        return true;
    }
    let Some(Value::Array(tags)) = rule.properties.get("tags") else {
        return false;
    };
    tags.iter()
        .filter_map(Value::as_str)
        .any(|tag| tag.eq_ignore_ascii_case("security"))
}

fn replacement(change: &RegionChange) -> Replacement {
    let region = &change.deleted_region;
    let start_line = region.start_line.unwrap_or(0);
    // A change with no inserted text is a deletion.
    let inserted = change
        .inserted_content
        .as_ref()
        .and_then(|content| content.text.clone());
    Replacement {
        start: TextPosition {
            line: start_line,
            column: region.start_column,
        },
        end: TextPosition {
            line: region.end_line.unwrap_or(start_line),
            column: region.end_column,
        },
        text: inserted.unwrap_or_default(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_placeholder_is_filled_once() {
        let arguments = ["{1}".to_owned(), "b".to_owned()];
        for (template, expected) in [
            ("{0} and {1}", "{1} and b"),
            ("{2} {x}", "{2} {x}"),
            ("{{a}}", "{a}"),
        ] {
            assert_eq!(fill_in(template, &arguments), expected);
        }
    }

    #[test]
    fn a_path_is_read_through_indices_and_bases() {
        let run = json!({
            "artifacts": [{ "location": { "uri": "listed.py" } }],
            "originalUriBaseIds": {
                "ROOT": { "uri": "file:///repo/" },
                "SRC": { "uri": "src/", "uriBaseId": "ROOT" },
                "LOOP": { "uriBaseId": "LOOP" },
            },
        });
        let run = serde_json::from_value(run).unwrap();
        let cases = [
            (
                json!({ "uri": "a%20b.py", "uriBaseId": "SRC" }),
                Some("/repo/src/a b.py"),
            ),
            (json!({ "uri": "a.py", "uriBaseId": "LOOP" }), Some("a.py")),
            (json!({ "index": 0 }), Some("listed.py")),
            (json!({ "index": -1 }), None),
        ];
        for (location, expected) in cases {
            let location = serde_json::from_value(location).unwrap();
            assert_eq!(RunReader::new(&run).path(&location).as_deref(), expected);
        }
    }
}
