//! Seeded property tests of the parsers, the anchors, the log and the landing queue.

mod folds;
mod queue;

use std::ops::Range;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use pulldown_cmark::{Event as Markdown, Parser, Tag, TagEnd};
use serde_json::{Value, json};
use tribunal::domain::anchor::{Anchor, Lines, follow};
use tribunal::domain::diff::{Edit, FileDiff, Text};
use tribunal::domain::filter::Filter;
use tribunal::domain::ids::FindingId;
use tribunal::domain::log::{DecisionLog, LogEntry, LogEvent};
use tribunal::domain::target::{RepoName, Target};
use tribunal::domain::text;
use tribunal::error::ErrorKind;
use tribunal::ingest;
use tribunal::render::defuse;

const BOTS: &[&str] = &[
    "coderabbitai[bot]",
    "Copilot",
    "copilot-pull-request-reviewer[bot]",
    "greptile-apps[bot]",
    "cursor[bot]",
    "claude[bot]",
    "chatgpt-codex-connector[bot]",
    "gemini-code-assist[bot]",
    "qodo-merge-pro[bot]",
    "qodo-code-review[bot]",
    "github-actions[bot]",
    "other[bot]",
];

/// Pieces of what bots write, and of what could confuse a reader of Markdown or a terminal.
#[rustfmt::skip]
const PIECES: &[&str] = &[
    "<details>", "</details>", "<summary>", "</summary>", "<blockquote>", "</blockquote>",
    "Nitpick comments (2)", "a.py (1)", "`12-9`: ", "`4294967296`: ", "**", "_⚠️ Potential issue_",
    "**logic:** ", "### ", "```", "```suggestion", "~~~", "`", "\n", "\n\n", "\r\n", "> ", "- ",
    "---", "<!--", "-->", " tribunal:ci:x ", "<", ">", "&#64;", "&", "\\", "@someone", "#12", "![",
    "](", ")", "[", "VERDICT", ":", "é", "漢", "\u{202e}", "\u{1b}[2J", "\0", " ", "    ", "word",
    "a.py:3", "<table>", "<td>", "P1", "0", "-",
];

fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn markup() -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(PIECES), 0..40).prop_map(|pieces| pieces.concat())
}

/// What a reader of `markdown` sees outside code.
fn prose(markdown: &str) -> String {
    let mut seen = String::new();
    let mut is_code = false;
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

/// The titles of the findings in one comment from each bot.
fn titles_from_bots(body: &str, is_inline: bool) -> Vec<String> {
    let mut comments = Vec::new();
    for (id, login) in BOTS.iter().enumerate() {
        comments.push(json!({
            "id": id,
            "user": { "login": login, "type": "Bot" },
            "body": body,
            "path": is_inline.then_some("a.py"),
            "line": 3,
        }));
    }
    let batch = ingest::read(Value::from(comments).to_string().as_bytes()).unwrap();
    batch
        .incoming
        .into_iter()
        .map(|incoming| incoming.raw_finding.title)
        .collect()
}

/// A valid file with one finding: Tribunal's own JSON, SARIF or rdjson.
fn findings_file() -> impl Strategy<Value = String> {
    let finding =
        json!({ "title": "t", "path": "a.py", "line": 3, "confidence": 0.5, "severity": "note" });
    let result = json!({ "message": { "text": "m {0}" }, "ruleIndex": 4 });
    let run = json!({ "tool": { "driver": { "name": "t" } }, "results": [result] });
    let location = json!({ "path": "a.py", "range": { "start": { "line": 9, "column": 2 } } });
    prop::sample::select(vec![
        json!({ "schema": 1, "findings": [finding] }).to_string(),
        json!({ "version": "2.1.0", "runs": [run] }).to_string(),
        json!({ "diagnostics": [{ "message": "m", "location": location }] }).to_string(),
    ])
}

fn target() -> impl Strategy<Value = Target> {
    const BRANCH: &str = "[a-z][a-z0-9_-]{0,6}(/[a-z]{1,6})?";
    let repo = ("[a-z][a-z0-9-]{0,6}", "[a-z][a-z0-9_.-]{0,6}")
        .prop_map(|(owner, name)| RepoName { owner, name });
    let pull = (prop::option::of(repo), 1..100_000_u64).prop_map(|(repo, number)| Target::Pull {
        host: None,
        repo,
        number,
    });
    let range =
        (prop::option::of(BRANCH), BRANCH).prop_map(|(base, head)| Target::Range { base, head });
    prop_oneof![pull, range]
}

fn log_entry() -> impl Strategy<Value = LogEntry> {
    let step = "[a-z]{4}".prop_map(|name| {
        let id = FindingId::new(name);
        LogEntry::Step(vec![LogEvent::Regroup {
            claim: id.clone(),
            group: id,
        }])
    });
    prop_oneof![2 => step, 1 => Just(LogEntry::Undo), 1 => Just(LogEntry::Redo)]
}

fn named_lines(name: &str, numbers: Range<u32>) -> String {
    numbers
        .map(|number| format!("{name} line {number}\n"))
        .collect()
}

/// A file of 40 lines, in which `added` lines replace `removed` lines after the first `kept` lines.
fn diff_with_one_edit(kept: u32, removed: u32, added: u32) -> FileDiff {
    let new = named_lines("old", 0..kept)
        + &named_lines("new", 0..added)
        + &named_lines("old", kept + removed..40);
    FileDiff {
        old: Arc::new(Text::new(named_lines("old", 0..40))),
        new: Arc::new(Text::new(new)),
        edits: vec![Edit {
            old: kept..kept + removed,
            new: kept..kept + added,
        }],
        ..FileDiff::default()
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn whatever_a_bot_writes_gives_findings_with_titles(body in markup(), is_inline: bool) {
        let mut titles = titles_from_bots(&body, is_inline);
        // Markup by itself may give no finding. An inline comment that starts with a sentence gives one,
        // unless a marker says that Tribunal itself wrote it.
        let after_a_sentence = titles_from_bots(&format!("This fails.\n\n{body}"), true);
        prop_assert!(!after_a_sentence.is_empty() || body.contains("<!-- tribunal:"));
        titles.extend(after_a_sentence);
        for title in titles {
            prop_assert!(!title.trim().is_empty());
        }
    }

    #[test]
    fn a_damaged_file_is_read_or_refused_as_bad_input(
        mut file in findings_file(),
        offset in 0..200_usize,
        damage in markup(),
    ) {
        prop_assert_eq!(ingest::read(file.as_bytes()).unwrap().incoming.len(), 1);
        file.insert_str(offset % file.len(), &damage);
        match ingest::read(file.as_bytes()) {
            Ok(batch) => prop_assert!(batch.incoming.len() <= 1),
            Err(error) => prop_assert_eq!(error.kind, ErrorKind::Input),
        }
    }

    #[test]
    fn foreign_text_cannot_notify_fake_a_verdict_or_hide_what_follows(hostile in markup()) {
        let posted = format!("{}\n\nThe end", defuse::foreign(&hostile));
        let seen = prose(&posted);
        prop_assert!(seen.trim_end().ends_with("The end"), "{posted:?}");
        prop_assert!(!seen.contains("@someone") && !seen.contains("#12"), "{posted:?}");
        for forbidden in ["VERDICT:", "<!-- tribunal", "\u{1b}"] {
            prop_assert!(!posted.contains(forbidden), "{posted:?}");
        }
    }

    #[test]
    fn a_visible_line_has_no_controls(hostile in markup()) {
        let shown = text::visible_line(&hostile);
        prop_assert!(!shown.contains(|c: char| c.is_control() || text::is_deceptive(c)));
        prop_assert_eq!(shown.matches("word").count(), hostile.matches("word").count());
    }

    #[test]
    fn a_place_reads_back_as_it_prints(path in "[a-zé ./]{0,9}[a-z]", one in 1..99_u32, other in 1..99_u32) {
        let anchor = Anchor::new(Some(path.trim().into()), Some(one), Some(other));
        prop_assert_eq!(Anchor::parse(&anchor.to_string()), anchor);
    }

    #[test]
    fn a_target_reads_back_as_it_prints(target in target()) {
        prop_assert_eq!(target.to_string().parse::<Target>().unwrap(), target);
    }

    #[test]
    fn any_text_is_a_target_or_bad_input(typed in markup()) {
        match typed.parse::<Target>() {
            Ok(target) => prop_assert_eq!(target.to_string().parse::<Target>().unwrap(), target),
            Err(error) => prop_assert_eq!(error.kind, ErrorKind::Input),
        }
    }

    #[test]
    fn any_text_is_a_filter_or_bad_input(typed in markup()) {
        match typed.parse::<Filter>() {
            Ok(filter) => prop_assert_eq!(filter.text, typed.trim()),
            Err(error) => prop_assert_eq!(error.kind, ErrorKind::Input),
        }
        let with_a_mistake = format!("{typed} sevrity:error");
        prop_assert!(with_a_mistake.parse::<Filter>().is_err());
    }

    #[test]
    fn a_line_that_survives_an_edit_is_followed(
        kept in 0..30_u32,
        removed in 0..10_u32,
        added in 0..10_u32,
        line in 1..=40_u32,
    ) {
        let diff = diff_with_one_edit(kept, removed, added);
        let followed = follow(&diff, Lines::new(line, line));
        let survives = line <= kept || line > kept + removed;
        prop_assert!(followed.end <= diff.new.len());
        prop_assert_eq!(diff.new.line(followed.start) == diff.old.line(line), survives);
    }

    #[test]
    fn redo_takes_back_an_undo(entries in prop::collection::vec(log_entry(), 1..30)) {
        let mut log = DecisionLog::default();
        for entry in entries {
            log.push(entry);
            let before: Vec<LogEvent> = log.in_force().cloned().collect();
            let mut tried = log.clone();
            tried.push(LogEntry::Undo);
            prop_assert_eq!(tried.in_force().count(), before.len().saturating_sub(1));
            tried.push(LogEntry::Redo);
            prop_assert!(before.is_empty() || tried.in_force().eq(&before));
        }
    }
}
