//! Linters' reports, damaged and as Windows saves them.

use proptest::prelude::*;
use proptest::sample::select;

use crate::error::ErrorKind;
use crate::fuzzing::{as_saved_on_windows, damage, seeded};
use crate::ingest::read;

/// Each has one complaint, about line 2.
const REPORTS: &[&str] = &[
    r#"[{"filename": "a.py", "code": "F401", "message": "m", "location": {"row": 2, "column": 1}, "end_location": {"row": 2, "column": 3},
        "fix": {"applicability": "safe", "edits": [{"content": "x", "location": {"row": 2, "column": 1}, "end_location": {"row": 3, "column": 1}}]}}]"#,
    r#"{"file": "a.py", "line": 2, "column": 0, "message": "m", "hint": "h", "code": "misc", "severity": "error"}"#,
    r#"{"generalDiagnostics": [{"file": "a.py", "message": "m", "range": {"start": {"line": 1, "character": 0}, "end": {"line": 1, "character": 2}}}]}"#,
    r#"[{"filePath": "a.js", "source": "a\nlet é = '😀'\n", "messages": [{"ruleId": "r", "severity": 2, "message": "m", "line": 2, "column": 1,
        "fix": {"range": [2, 12], "text": "const"}}]}]"#,
    r#"[{"file": "a.sh", "line": 2, "column": 1, "level": "info", "code": 2086, "message": "m",
        "fix": {"replacements": [{"line": 2, "endLine": 2, "column": 3, "endColumn": 3, "replacement": "'"}]}}]"#,
    "<checkstyle>\n<file name='A.java'>\n<error line='2' column='5' severity='warning' message='m &amp; n' source='a.b.Unused'/>\n</file>\n</checkstyle>\n",
    "a.py:2: error: Bad  [misc]\na.py:2: note: Try this\n",
    "src/a.ts(2,3): error TS2345: Wrong.\n  Because.\n",
    "error[E0308]: mismatch\n --> a.rs:2:6\n  |\n2 | b\n",
    "\nIn a.sh line 2:\necho $1\n     ^-- SC2086 (info): Quote it.\n",
    "\n/w/a.js\n  2:5  error  Unused  no-unused-vars\n",
    "::notice file=a%2Cb.js,line=2,title=x::one%0Atwo\n",
];

fn findings(content: &[u8]) -> Vec<String> {
    let incoming = read(content).unwrap().incoming.into_iter();
    incoming
        .map(|incoming| format!("{:?}", incoming.raw_finding))
        .collect()
}

#[test]
fn a_report_saved_on_windows_gives_the_same_findings() {
    for report in REPORTS {
        let clean = findings(report.as_bytes());
        assert_eq!(clean.len(), 1, "{report}");
        for saved in as_saved_on_windows(report) {
            assert_eq!(findings(&saved), clean, "{report}");
        }
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_damaged_report_is_read_or_refused_as_bad_input(report in select(REPORTS), damage in damage()) {
        match read(damage.done_to(report).as_bytes()) {
            Ok(batch) => prop_assert!(batch.incoming.iter().all(|incoming| !incoming.raw_finding.title.is_empty())),
            Err(error) => prop_assert_eq!(error.kind, ErrorKind::Input),
        }
    }
}
