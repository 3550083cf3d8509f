//! Reading review bots. The comments here are made up, in each bot's markup.

use serde_json::{Value, json};

use crate::github::Reply;
use crate::support::{PULL, World, has, lacks, list, numbered, text};

fn bot_comment(login: &str, body: &str) -> Value {
    json!({ "user": { "login": format!("{login}[bot]"), "type": "Bot" }, "body": body })
}

/// Each finding in a comment, as its severity, place and title.
fn findings_in(comment: Value) -> Vec<String> {
    let batch = tribunal::ingest::read(json!([comment]).to_string().as_bytes()).unwrap();
    let mut findings = Vec::new();
    for incoming in batch.incoming {
        let finding = incoming.raw_finding;
        let mut line = format!("{} {} {}", finding.severity, finding.anchor, finding.title);
        if finding.set_aside.is_some() {
            line.push_str(" (below)");
        }
        findings.push(line);
    }
    findings
}

fn findings_in_inline(mut comment: Value) -> Vec<String> {
    comment["path"] = "app.py".into();
    comment["line"] = 13.into();
    findings_in(comment)
}

#[test]
fn inline_comments_give_a_severity_and_a_title() {
    let cases = [
        (
            "coderabbitai",
            "_⚠️ Potential issue_ | _🟠 Major_\n\n<details>\n<summary>🧩 Analysis chain</summary>\n\n**Not this**\n</details>\n\n**Close the file.**\n\nIt leaks.",
            "error app.py:13 Close the file.",
        ),
        (
            "cursor",
            "### Bug: Lock is held twice\n\n<!-- **Low Severity** -->\n\nText.",
            "note app.py:13 Lock is held twice",
        ),
        (
            "greptile-apps",
            "<a href=\"#\"><img alt=\"P1\" src=\"x\"></a> **Index is off by one**\n\nText.",
            "error app.py:13 Index is off by one",
        ),
        (
            "coderabbitai",
            "_🧹 Nitpick_\n\n**Make it constant.**\n\n<!-- This is an auto-generated reply by CodeRabbit -->",
            "note app.py:13 Make it constant.",
        ),
        (
            "greptile-apps",
            "**style:** Shorter name",
            "note app.py:13 Shorter name",
        ),
        (
            "gemini-code-assist",
            "![medium](https://example.invalid/m.svg)\n\nThe cache grows.",
            "warning app.py:13 The cache grows.",
        ),
        (
            "chatgpt-codex-connector",
            "**<sub><sub>![P1 Badge](https://example.invalid/p)</sub></sub>  Keep the offset**\n\nText.",
            "error app.py:13 Keep the offset",
        ),
        (
            "claude",
            "🟡 **Nit:** Spell it out",
            "note app.py:13 Spell it out",
        ),
        ("somebody", "Plain words", "warning app.py:13 Plain words"),
    ];
    for (login, body, expected) in cases {
        assert_eq!(findings_in_inline(bot_comment(login, body)), [expected]);
    }
    let by_person =
        json!({ "user": { "login": "claude", "type": "User" }, "body": "I am a person" });
    assert!(findings_in_inline(by_person).is_empty());
}

#[test]
fn folded_findings_are_found_and_nothing_else_is() {
    let section = |name: &str, entries: &str| {
        format!(
            "<details>\n<summary>{name}</summary><blockquote>\n\n<details>\n<summary>app.py (2)</summary><blockquote>\n\n{entries}\n\n</blockquote></details>\n\n</blockquote></details>\n"
        )
    };
    let two = "`3-4`: **First.**\n\n```html\n</details>\n`9-9`: **In code.**\n```\n\n---\n\n`7-7`: **Second.** More.";
    let quoted: String = section("⚠️ Outside diff range comments (2)", two)
        .lines()
        .map(|line| format!("> {line}\n"))
        .collect();
    let coderabbit = quoted
        + &section(
            "🔇 Additional comments (2)",
            "`1-1`: **LGTM!**\n\n---\n\n`2-2`: _⚠️ Potential issue_ | _🔴 Critical_\n\n**Marked.**",
        )
        + &section("Unverified comments (1)", "`5-5`: **Maybe.**");
    let link = format!(
        "https://example.invalid/a/b/blob/{}/app.py#L8-L9",
        "a".repeat(40)
    );
    let cases: [(Value, &[&str]); 8] = [
        (
            bot_comment("coderabbitai", &coderabbit),
            &[
                "warning app.py:3-4 First.",
                "warning app.py:7 Second.",
                "error app.py:2 Marked.",
                "warning app.py:5 Maybe. (below)",
            ],
        ),
        (
            bot_comment(
                "copilot-pull-request-reviewer",
                "Fine.\n<details>\n<summary>Comments suppressed due to low confidence (2)</summary>\n\n**app.py:4**\n* One\n* [nitpick] Two\n</details>",
            ),
            &["warning app.py:4 One (below)", "note app.py:4 Two (below)"],
        ),
        (
            bot_comment(
                "greptile-apps",
                "<details>\n<summary>Additional Comments (1)</summary>\n\n**`app.py`**\nlogic: Wrong sign\n\n<details><summary>Prompt To Fix With AI</summary>\n\n`````markdown\nLine: 6:8\n`````\n</details>\n</details>",
            ),
            &["warning app.py:6-8 Wrong sign"],
        ),
        (
            bot_comment(
                "qodo-code-review",
                "## PR Code Suggestions\n<details><summary>✅ <s>Guard it</s></summary>\n\n[app.py [5-6]](x)\n<details><summary>Suggestion importance[1-10]: 9</summary>Why</details></details>",
            ),
            &["error app.py:5-6 Guard it (below)"],
        ),
        (
            bot_comment(
                "claude",
                &format!("### Code review\n\nFound 1 issue:\n\n1. Never closed\n\n{link}\n"),
            ),
            &["warning app.py:8-9 Never closed"],
        ),
        (
            bot_comment(
                "github-actions",
                "## Gate Review ❌\n\n### Errors\n\n- **app.py:3** (confirmed by test) — Crashes\n\n### Resolved\n\n- ~~**app.py** — Old~~",
            ),
            &["error app.py:3 Crashes"],
        ),
        (
            bot_comment(
                "gemini-code-assist",
                "## Code Review\n\nThis is excellent work.",
            ),
            &[],
        ),
        (bot_comment("somebody", "Coverage is 90%."), &[]),
    ];
    for (comment, expected) in cases {
        assert_eq!(findings_in(comment), expected);
    }
}

#[test]
fn a_pull_requests_bots_become_findings_whose_threads_are_linked_or_answered() {
    let mut world = World::plain();
    let server = world.serve();
    let inline = |login: &str, line: u32, body: &str| {
        server.call(
            login,
            "POST",
            "pulls/1/comments",
            json!({ "path": "app.py", "line": line, "body": body }),
        )
    };
    inline(
        "cursor[bot]",
        13,
        "### Result is ignored\n\n**High Severity**\n\nText.",
    );
    let noise = inline("somebody[bot]", 11, "Consider a comment");
    inline("contributor", 12, "A person's question");
    server.call(
        "chatgpt-codex-connector[bot]",
        "POST",
        "issues/1/comments",
        json!({ "body": "You have reached your Codex usage limits." }),
    );
    let annotation = json!({
        "path": "app.py", "start_line": 30, "end_line": 30,
        "annotation_level": "failure", "title": "E1", "message": "Undefined name",
    });
    server.state().check_runs.push((
        world.git("rev-parse topic"),
        "lint".into(),
        Some("failure".into()),
        vec![annotation],
    ));
    let alert = json!({
        "number": 1,
        "tool": { "name": "scanner" },
        "rule": { "id": "r", "description": "Tainted path", "security_severity_level": "high" },
        "most_recent_instance": { "location": { "path": "app.py", "start_line": 50 } },
    });
    server.state().alerts = Some(vec![alert]);

    let listed = world.json(&format!("findings {PULL}"));
    assert_eq!(list(&listed["findings"]).len(), 4);
    has(
        text(&listed["unfinished"][0]),
        "Codex did not finish: it was rate limited",
    );
    world.decide(PULL, "ignored", "confirm");
    world.decide(PULL, "Consider", "drop --reason intended");

    server.fault("resolveReviewThread", 1, |_, _| {
        Reply::error(502, "Bad Gateway")
    });
    has(
        &world.fails(3, &format!("post {PULL} --yes --answer-dropped")),
        "the review was posted",
    );
    world.ok(&format!("post {PULL} --yes --answer-dropped"));
    let reviews = server.bodies(|state| &state.reviews);
    let inline = server.bodies(|state| &state.inline);
    assert_eq!(reviews.len(), 1);
    assert_eq!(inline.len(), 4);
    has(&reviews[0], "[thread](");
    lacks(&reviews[0], "Consider");
    has(&inline[3], "Not acting on this: intended");
    assert!(
        server
            .state()
            .resolved
            .contains(&noise["id"].as_u64().unwrap())
    );
}

#[test]
fn comments_that_cannot_be_read_are_not_taken_for_no_findings() {
    let mut world = World::plain();
    let server = world.serve();
    server.fault("GET pulls/1/comments", 9, |_, _| {
        Reply::json(403, &json!({ "message": "No" }))
    });
    has(
        &world.json(&format!("findings {PULL}"))["unfinished"].to_string(),
        "could not be read",
    );
    has(
        &world.run(&format!("findings {PULL} --brief")).err,
        "could not be read",
    );
}

#[test]
fn a_comment_on_a_removed_line_follows_a_rebase() {
    let shortened = numbered(40).replace("compute(30)", "other()");
    let mut world = World::new(&[("app.py", &numbered(40))], &[("app.py", &shortened)]);
    let server = world.serve();
    let comment = json!({ "path": "app.py", "line": 30, "side": "LEFT", "body": "This call is still needed" });
    server.call("contributor", "POST", "pulls/1/comments", comment);
    world.findings(PULL);
    world.commit_on(
        "main",
        "Add a header",
        &[("app.py", &format!("# one\n# two\n{}", numbered(40)))],
    );
    world.git("rebase -q main topic");
    let screen = world
        .console(PULL, 120, 40)
        .see("This call is still needed")
        .text();
    let lines: Vec<&str> = screen.lines().collect();
    let place_of = |part: &str| lines.iter().position(|line| line.contains(part)).unwrap();
    let order = [
        place_of("compute(30)"),
        place_of("This call is"),
        place_of("compute(31)"),
    ];
    assert!(order.is_sorted(), "{screen}");
}

#[test]
fn any_bots_stated_severity_and_confidence_are_read() {
    let cases = [
        (
            "<!-- metadata:{\"confidence\":9} -->\nP0: The lock is lost.",
            "error Some(0.9) The lock is lost.",
        ),
        ("P3: The name is odd.", "note None The name is odd."),
        (
            "**[P1] The lock is lost**\n\nText.",
            "error None [P1] The lock is lost",
        ),
        (
            "<!-- id: 1 -->\n\n🔴 **The lock is lost**\n\nText.",
            "error None The lock is lost",
        ),
        (
            ":yellow_circle: **The count drifts**",
            "warning None The count drifts",
        ),
        (
            "**🚨 issue (security):** The key is logged.",
            "error None The key is logged.",
        ),
        (
            "**nitpick (typo):** Spell it out.",
            "note None Spell it out.",
        ),
        (
            "**suggestion (bug_risk):** Check for None.",
            "warning None Check for None.",
        ),
        (
            "🚫 **[mypy]** <sub>reported by a linter's bot</sub><br>Bad return type",
            "error None Bad return type",
        ),
        (
            "**Bug:** The lock is lost.\n<sub>Severity: CRITICAL | Confidence: 0.95</sub>",
            "error Some(0.95) The lock is lost.",
        ),
        (
            "The name is odd.\n\n**Severity:** low\n**Confidence:** 70%",
            "note Some(0.7) The name is odd.",
        ),
        (
            "Error handling is missing.\n```yaml\nseverity: high\n```",
            "warning None Error handling is missing.",
        ),
        (
            "Note that this leaks.",
            "warning None Note that this leaks.",
        ),
    ];
    for (body, expected) in cases {
        let mut comment = bot_comment("some-new-bot", body);
        comment["path"] = "app.py".into();
        comment["line"] = 13.into();
        let batch = tribunal::ingest::read(json!([comment]).to_string().as_bytes()).unwrap();
        let finding = &batch.incoming[0].raw_finding;
        assert_eq!(
            format!(
                "{} {:?} {}",
                finding.severity, finding.confidence, finding.title
            ),
            expected,
            "{body}"
        );
        assert_eq!(
            finding.source,
            if body.contains("[mypy]") {
                "mypy"
            } else {
                "some-new-bot"
            }
        );
    }
}
