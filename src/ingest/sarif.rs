//! SARIF 2.1.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use super::replacement::last_line;
use super::{Document, ImportBatch, Incoming, Replacement, filled, title_and_body};
use crate::domain::anchor::Anchor;
use crate::domain::claim::{RawFinding, Severity};
use crate::domain::risk::Risk;
use crate::error::{Error, Result};

/// SARIF leaves nearly every property optional.
macro_rules! objects {
    ($($name:ident { $($field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct $name { $($field: $type),* }
    )*};
}

objects! {
    Log { version: Option<String>, runs: Option<Vec<Run>> }
    Run {
        tool: Tool,
        results: Option<Vec<Finding>>,
        artifacts: Vec<Artifact>,
        invocations: Vec<Invocation>,
        original_uri_base_ids: HashMap<String, ArtifactLocation>,
    }
    Invocation { execution_successful: Option<bool> }
    Tool { driver: Component, extensions: Vec<Component> }
    Component { name: Option<String>, rules: Option<Vec<Rule>> }
    Rule {
        id: String,
        short_description: Option<Message>,
        help_uri: Option<String>,
        message_strings: HashMap<String, Message>,
        default_configuration: Configuration,
        properties: HashMap<String, Value>,
    }
    Configuration { level: Option<String> }
    Finding {
        rule_id: Option<String>,
        rule_index: Option<i64>,
        rule: Option<RuleReference>,
        kind: Option<String>,
        level: Option<String>,
        message: Message,
        locations: Vec<Location>,
        related_locations: Vec<Location>,
        code_flows: Vec<CodeFlow>,
        fixes: Vec<Fix>,
        suppressions: Option<Vec<Suppression>>,
        baseline_state: Option<String>,
    }
    RuleReference { id: Option<String> }
    Message { text: Option<String>, markdown: Option<String>, id: Option<String>, arguments: Vec<String> }
    Location { physical_location: PhysicalLocation, message: Message }
    PhysicalLocation { artifact_location: ArtifactLocation, region: Region }
    Artifact { location: ArtifactLocation }
    ArtifactLocation { uri: Option<String>, uri_base_id: Option<String>, index: Option<i64> }
    Region { start_line: Option<u32>, end_line: Option<u32>, start_column: Option<u32>, end_column: Option<u32> }
    CodeFlow { thread_flows: Vec<ThreadFlow> }
    ThreadFlow { locations: Vec<FlowStep> }
    FlowStep { location: Location }
    Fix { artifact_changes: Vec<ArtifactChange> }
    ArtifactChange { artifact_location: ArtifactLocation, replacements: Vec<RegionChange> }
    RegionChange { deleted_region: Region, inserted_content: Option<Message> }
    Suppression { status: Option<String>, justification: Option<String> }
}

pub(super) fn read(document: &Document<'_>, reading: &mut ImportBatch) -> Result<()> {
    let log: Log = document.parse()?;
    if let Some(version) = log.version.filter(|version| !version.starts_with("2.")) {
        return Err(
            Error::input(format!("this is SARIF {version}")).hint("Ask the tool for SARIF 2.1.")
        );
    }
    for (run_index, mut run) in log.runs.into_iter().flatten().enumerate() {
        let source = run
            .tool
            .driver
            .name
            .clone()
            .unwrap_or_else(|| "sarif".into());
        let failed = run.results.is_none()
            || run
                .invocations
                .iter()
                .any(|call| call.execution_successful == Some(false));
        reading
            .reviewers
            .push((source.clone(), failed.then(|| "its run failed".into())));
        let results = run.results.take().into_iter().flatten();
        let components = [&run.tool.driver].into_iter().chain(&run.tool.extensions);
        let rules = components
            .flat_map(|component| component.rules.iter().flatten())
            .map(|rule| (rule.id.as_str(), rule))
            .collect();
        for (index, finding) in results
            .enumerate()
            .filter(|(_, finding)| is_a_problem(finding))
        {
            reading
                .incoming
                .push(incoming(finding, &source, &run, &rules).ok_or_else(|| {
                    Error::input(format!("runs[{run_index}].results[{index}] has no message"))
                        .hint("Correct it and import again; nothing was imported.")
                })?);
        }
    }
    Ok(())
}

fn is_a_problem(finding: &Finding) -> bool {
    !matches!(finding.kind.as_deref(), Some("pass" | "notApplicable"))
        && finding.baseline_state.as_deref() != Some("absent")
}

fn incoming(
    finding: Finding,
    source: &str,
    run: &Run,
    rules: &HashMap<&str, &Rule>,
) -> Option<Incoming> {
    let rule_id = finding.rule_id.or(finding.rule.and_then(|rule| rule.id));
    let by_index = || {
        run.tool
            .driver
            .rules
            .as_ref()?
            .get(usize::try_from(finding.rule_index?).ok()?)
    };
    let rule = rule_id
        .as_deref()
        .and_then(|id| rules.get(id).copied())
        .or_else(by_index);
    let (title, body) = title_and_body(&filled(message(finding.message, rule))?);
    let level = finding
        .level
        .as_deref()
        .or_else(|| rule?.default_configuration.level.as_deref());
    let is_failure = finding.kind.as_deref().is_none_or(|kind| kind == "fail");
    let mut places = finding
        .locations
        .iter()
        .chain(&finding.related_locations)
        .map(|location| anchor(location, run));
    let place = if finding.locations.is_empty() {
        Anchor::Change
    } else {
        places.next()?
    };
    let mut suppressions = finding.suppressions.into_iter().flatten();
    let suppression = suppressions.find(|suppression| {
        suppression
            .status
            .as_deref()
            .is_none_or(|status| status == "accepted")
    });

    let changes = finding
        .fixes
        .into_iter()
        .next()
        .map(|fix| fix.artifact_changes)
        .unwrap_or_default();
    let stays_in_file = changes
        .iter()
        .all(|change| path(&change.artifact_location, run).as_deref() == place.path());
    let replacements = changes
        .into_iter()
        .filter(|_| stays_in_file)
        .flat_map(|change| change.replacements)
        .map(replacement);
    let raw_finding = RawFinding {
        source: source.into(),
        related: places.filter(|place| *place != Anchor::Change).collect(),
        anchor: place,
        severity: level
            .and_then(Severity::from_word)
            .unwrap_or(if is_failure {
                Severity::Warning
            } else {
                Severity::Note
            }),
        title,
        body,
        rule: rule_id.or(rule.map(|rule| rule.id.clone())),
        url: rule.and_then(|rule| rule.help_uri.clone()),
        scenario: finding
            .code_flows
            .first()
            .and_then(|flow| scenario(flow, run)),
        risk: rule.is_some_and(is_security_rule).then_some(Risk::Security),
        set_aside: suppression.map(|found| {
            format!(
                "suppressed: {}",
                found.justification.as_deref().unwrap_or("no reason given")
            )
        }),
        ..RawFinding::default()
    };
    Some(Incoming {
        replacements: replacements.collect(),
        ..raw_finding.into()
    })
}

fn message(message: Message, rule: Option<&Rule>) -> Option<String> {
    let by_id = || {
        rule?
            .message_strings
            .get(message.id.as_ref()?)?
            .text
            .clone()
    };
    let described = || rule?.short_description.as_ref()?.text.clone();
    let text = message
        .text
        .or(message.markdown)
        .or_else(by_id)
        .or_else(described)?;
    if message.arguments.is_empty() {
        return Some(text);
    }
    // Each placeholder is filled once, so that an argument which looks like one stays as it is.
    let mut filled = String::new();
    for (index, piece) in text.split('{').enumerate() {
        let argument = piece
            .split_once('}')
            .and_then(|(at, rest)| Some((message.arguments.get(at.parse::<usize>().ok()?)?, rest)));
        match argument.filter(|_| index > 0) {
            Some((argument, rest)) => filled.extend([argument, rest]),
            None => filled.extend([if index > 0 { "{" } else { "" }, piece]),
        }
    }
    Some(filled.replace("{{", "{").replace("}}", "}"))
}

fn is_security_rule(rule: &Rule) -> bool {
    let tags = rule
        .properties
        .get("tags")
        .and_then(Value::as_array)
        .into_iter()
        .flatten();
    rule.properties.contains_key("security-severity")
        || tags
            .filter_map(Value::as_str)
            .any(|tag| tag.eq_ignore_ascii_case("security"))
}

fn path(location: &ArtifactLocation, run: &Run) -> Option<String> {
    let listed = || {
        Some(
            &run.artifacts
                .get(usize::try_from(location.index?).ok()?)?
                .location,
        )
    };
    let mut location = if location.uri.is_some() {
        location
    } else {
        listed()?
    };
    let mut uri = location.uri.clone()?;
    // Bases can chain, and a bad file can make them loop.
    for _ in 0..8 {
        let Some(base) = location
            .uri_base_id
            .as_ref()
            .and_then(|id| run.original_uri_base_ids.get(id))
        else {
            break;
        };
        if !uri.contains("://") {
            uri.insert_str(0, base.uri.as_deref().unwrap_or_default());
        }
        location = base;
    }
    let path = uri
        .strip_prefix("file://")
        .or(uri.strip_prefix("file:"))
        .unwrap_or(&uri);
    Some(
        percent_encoding::percent_decode_str(path)
            .decode_utf8_lossy()
            .into_owned(),
    )
}

fn anchor(location: &Location, run: &Run) -> Anchor {
    let PhysicalLocation {
        artifact_location,
        region,
    } = &location.physical_location;
    let end = region
        .start_line
        .zip(region.end_line)
        .map(|(start, end)| last_line(start, end, region.end_column));
    Anchor::new(path(artifact_location, run), region.start_line, end)
}

fn scenario(flow: &CodeFlow, run: &Run) -> Option<String> {
    let step = |step: &FlowStep| {
        let said = step.location.message.text.as_deref().unwrap_or_default();
        format!("{} {said}", anchor(&step.location, run).brief())
            .trim_end()
            .to_owned()
    };
    filled(Some(
        flow.thread_flows
            .first()?
            .locations
            .iter()
            .map(step)
            .collect::<Vec<_>>()
            .join(" → "),
    ))
}

fn replacement(change: RegionChange) -> Replacement {
    let Region {
        start_line,
        end_line,
        start_column,
        end_column,
    } = change.deleted_region;
    Replacement {
        start: (start_line.unwrap_or(0), start_column),
        end: (end_line.or(start_line).unwrap_or(0), end_column),
        text: change
            .inserted_content
            .and_then(|content| content.text)
            .unwrap_or_default(),
    }
}
