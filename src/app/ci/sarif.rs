//! A result's findings as SARIF 2.1, the format that code scanning reads.

use serde_json::{Value, json};
use url::form_urlencoded::byte_serialize;

use crate::domain::anchor::Anchor;
use crate::domain::claim::Severity;
use crate::domain::unattended::{CiFinding, CiResult, fingerprint};

pub fn sarif(result: &CiResult) -> Value {
    let results: Vec<Value> = result.findings.iter().map(sarif_result).collect();
    json!({
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "Tribunal", "version": env!("CARGO_PKG_VERSION") } },
            "invocations": [{ "executionSuccessful": result.incomplete.is_empty() }],
            "results": results,
        }],
    })
}

fn sarif_result(finding: &CiFinding) -> Value {
    let raw_finding = &finding.raw_finding;
    let level = match raw_finding.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note | Severity::Question => "note",
    };
    let suppressions = match &finding.below_floor {
        Some(reason) => json!([{ "kind": "external", "justification": reason }]),
        None => json!([]),
    };
    let text = format!("{}\n\n{}", raw_finding.title, raw_finding.body);
    json!({
        "ruleId": raw_finding.rule.as_ref().unwrap_or(&raw_finding.source),
        "level": level,
        "message": { "text": text.trim() },
        "locations": locations(&raw_finding.anchor),
        "suppressions": suppressions,
        "partialFingerprints": { "tribunal/v1": fingerprint(raw_finding) },
        "properties": { "evidence": finding.evidence },
    })
}

fn locations(anchor: &Anchor) -> Value {
    let Some(path) = anchor.path() else {
        return json!([]);
    };
    let region = match anchor.lines() {
        Some(lines) => json!({ "startLine": lines.start, "endLine": lines.end }),
        None => json!({ "startLine": 1 }),
    };
    json!([{
        "physicalLocation": { "artifactLocation": { "uri": path_as_uri(path) }, "region": region },
    }])
}

fn path_as_uri(path: &str) -> String {
    let encoded: String = byte_serialize(path.as_bytes()).collect();
    // That encoding is for forms, so it writes a space as `+` and escapes the slashes.
    encoded.replace('+', "%20").replace("%2F", "/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_escaped_except_for_its_slashes() {
        for (path, uri) in [("src/a b.py", "src/a%20b.py"), ("c++/%2F", "c%2B%2B/%252F")] {
            assert_eq!(path_as_uri(path), uri);
        }
    }
}
