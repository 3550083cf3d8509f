//! A result as SARIF.

use serde_json::{Value, json};

use crate::domain::claim::{RawFinding, Severity};
use crate::domain::unattended::{CiFinding, CiResult};

/// The findings as SARIF 2.1, for code scanning.
pub fn sarif(record: &CiResult) -> Value {
    let result = |finding: &CiFinding| {
        let RawFinding {
            anchor,
            severity,
            title,
            body,
            rule,
            source,
            ..
        } = &finding.raw_finding;
        let region = anchor.lines().map_or_else(
            || json!({ "startLine": 1 }),
            |lines| json!({ "startLine": lines.start, "endLine": lines.end }),
        );
        let uri = anchor.path().map(|path| {
            path.split('/')
                .map(|part| {
                    url::form_urlencoded::byte_serialize(part.as_bytes())
                        .collect::<String>()
                        .replace('+', "%20")
                })
                .collect::<Vec<_>>()
                .join("/")
        });
        let level = [(Severity::Error, "error"), (Severity::Warning, "warning")]
            .into_iter()
            .find(|(known, _)| known == severity)
            .map_or("note", |(_, level)| level);
        json!({
            "ruleId": rule.as_ref().unwrap_or(source), "level": level, "message": { "text": format!("{title}\n\n{body}").trim() },
            "locations": uri.iter().map(|uri| json!({ "physicalLocation": { "artifactLocation": { "uri": uri }, "region": region } })).collect::<Vec<_>>(),
            "suppressions": finding.below_floor.iter().map(|why| json!({ "kind": "external", "justification": why })).collect::<Vec<_>>(),
            "partialFingerprints": { "tribunal/v1": crate::domain::unattended::fingerprint(&finding.raw_finding) }, "properties": { "evidence": finding.evidence },
        })
    };
    let tool = json!({ "driver": { "name": "Tribunal", "version": env!("CARGO_PKG_VERSION") } });
    json!({ "version": "2.1.0", "runs": [{ "tool": tool, "invocations": [{ "executionSuccessful": record.incomplete.is_empty() }], "results": record.findings.iter().map(result).collect::<Vec<_>>() }] })
}
