//! Seeded property tests of the parsers, the anchors, the log and the landing queue.

mod queue;

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use pulldown_cmark::{Event as Markdown, Parser, Tag, TagEnd};
use serde_json::json;
use tribunal::domain::anchor::{Anchor, Lines, follow};
use tribunal::domain::diff::{Edit, FileDiff, Text};
use tribunal::domain::filter::Filter;
use tribunal::domain::ids::FindingId;
use tribunal::domain::log::{DecisionLog, LogEntry, LogEvent};
use tribunal::domain::target::Target;
use tribunal::domain::{defuse, text};
use tribunal::ingest;

const BOTS: &str = "coderabbitai[bot] Copilot copilot-pull-request-reviewer[bot] greptile-apps[bot] cursor[bot] claude[bot] \
    chatgpt-codex-connector[bot] gemini-code-assist[bot] qodo-merge-pro[bot] qodo-code-review[bot] github-actions[bot] other[bot]";
const PIECES: &str = "<details>|</details>|<summary>|</summary>|<blockquote>|</blockquote>|Nitpick comments (2)|a.py (1)|`12-9`: |\
    `4294967296`: |**|_⚠️ Potential issue_|**logic:** |### |```|```suggestion|~~~|`|\n|\n\n|\r\n|> |- |---|<!--|-->| tribunal:ci:x |\
    <|>|&#64;|&|\\|@someone|#12|![|](|)|[|VERDICT|:|é|漢|\u{202e}|\u{1b}[2J|\0| |    |word|a.py:3|<table>|<td>|P1|0|-";

fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn markup() -> impl Strategy<Value = String> {
    prop::collection::vec(
        prop::sample::select(PIECES.split('|').collect::<Vec<_>>()),
        0..40,
    )
    .prop_map(|pieces| pieces.concat())
}

/// What a reader of `markdown` sees outside code.
fn prose(markdown: &str) -> String {
    let (mut seen, mut is_code) = (String::new(), false);
    for event in Parser::new(markdown) {
        match event {
            Markdown::Start(Tag::CodeBlock(_)) => is_code = true,
            Markdown::End(TagEnd::CodeBlock) => is_code = false,
            Markdown::Text(text) if !is_code => seen += &text,
            Markdown::Html(html) | Markdown::InlineHtml(html) => {
                panic!("`{html}` is HTML in {markdown:?}")
            }
            _ => seen.push(' '),
        }
    }
    seen
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn whatever_a_bot_writes_gives_findings_with_titles(body in markup(), is_inline: bool) {
        let comment = |(id, login)| json!({ "id": id, "user": { "login": login, "type": "Bot" }, "body": body, "path": is_inline.then_some("a.py"), "line": 3 });
        let comments: serde_json::Value = BOTS.split_whitespace().enumerate().map(comment).collect();
        for incoming in ingest::read(comments.to_string().as_bytes()).unwrap().incoming {
            prop_assert!(!incoming.raw_finding.title.trim().is_empty());
        }
    }

    #[test]
    fn a_damaged_file_is_read_or_refused_as_bad_input(cut in 0..200_usize, insert in markup(), kind in 0..3_usize) {
        let mut file = [
            json!({ "schema": 1, "findings": [{ "title": "t", "path": "a.py", "line": 3, "confidence": 0.5, "severity": "note" }] }),
            json!({ "version": "2.1.0", "runs": [{ "tool": { "driver": { "name": "t" } }, "results": [{ "message": { "text": "m {0}" }, "ruleIndex": 4 }] }] }),
            json!({ "diagnostics": [{ "message": "m", "location": { "path": "a.py", "range": { "start": { "line": 9, "column": 2 } } } }] }),
        ][kind].to_string();
        file.insert_str(cut % file.len(), &insert);
        if let Err(error) = ingest::read(file.as_bytes()) {
            prop_assert_eq!(error.kind, tribunal::error::ErrorKind::Input);
        }
    }

    #[test]
    fn foreign_text_never_notifies_forges_or_swallows_what_follows(hostile in markup()) {
        let posted = format!("{}\n\nThe end", defuse::foreign(&hostile));
        let seen = prose(&posted);
        prop_assert!(seen.trim_end().ends_with("The end"), "{posted:?}");
        prop_assert!(!seen.contains("@someone") && !seen.contains("#12"), "{posted:?}");
        prop_assert!(!posted.contains("VERDICT:") && !posted.contains("<!-- tribunal") && !posted.contains('\u{1b}'), "{posted:?}");
    }

    #[test]
    fn a_visible_line_has_no_controls(hostile in markup()) {
        prop_assert!(!text::visible_line(&hostile).contains(|c: char| c.is_control() || text::is_deceptive(c)));
    }

    #[test]
    fn places_and_targets_read_back_as_they_print(typed in markup(), path in "[a-zé ./]{0,9}[a-z]", one in 1..99_u32, other in 1..99_u32) {
        let anchor = Anchor::new(Some(path.trim().into()), Some(one), Some(other));
        prop_assert_eq!(Anchor::parse(&anchor.to_string()), anchor);
        if let Ok(target) = typed.parse::<Target>() {
            prop_assert_eq!(target.to_string().parse::<Target>().ok(), Some(target));
        }
        if let Err(error) = typed.parse::<Filter>() {
            prop_assert!(!error.to_string().is_empty());
        }
    }

    #[test]
    fn a_line_that_survives_an_edit_is_followed(at in 0..30_u32, removed in 0..10_u32, added in 0..10_u32, line in 1..=40_u32) {
        let named = |name: &'static str, range: std::ops::Range<u32>| range.map(move |number| format!("{name} line {number}\n"));
        let new = named("old", 0..at).chain(named("new", 0..added)).chain(named("old", at + removed..40)).collect();
        let diff = FileDiff {
            old: Arc::new(Text::new(named("old", 0..40).collect())),
            new: Arc::new(Text::new(new)),
            edits: vec![Edit { old: at..at + removed, new: at..at + added }],
            ..FileDiff::default()
        };
        let followed = follow(&diff, Lines::new(line, line));
        prop_assert!(followed.end <= diff.new.len());
        prop_assert_eq!(diff.new.line(followed.start) == diff.old.line(line), !(at + 1..=at + removed).contains(&line));
    }

    #[test]
    fn redo_takes_back_an_undo(entries in prop::collection::vec(0..4_u8, 0..30)) {
        let mut log = DecisionLog::default();
        for (number, entry) in entries.into_iter().enumerate() {
            let id = FindingId::new(number.to_string());
            let step = LogEntry::Step(vec![LogEvent::Regroup { claim: id.clone(), group: id }]);
            log.push([LogEntry::Undo, LogEntry::Redo].get(usize::from(entry)).cloned().unwrap_or(step));
            let before: Vec<LogEvent> = log.in_force().cloned().collect();
            let mut tried = log.clone();
            tried.push(LogEntry::Undo);
            prop_assert_eq!(tried.in_force().count(), before.len().saturating_sub(1));
            tried.push(LogEntry::Redo);
            prop_assert!(before.is_empty() || tried.in_force().eq(&before));
        }
    }
}
