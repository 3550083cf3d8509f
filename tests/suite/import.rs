//! Importing findings: the formats, bad files, merging, and decisions that last through pushes.

use serde_json::{Value, json};

use crate::support::{GONE, World, has, list, numbered, text};

/// A finding's path, line, severity and state.
fn facts(finding: &Value) -> String {
    ["path", "line", "severity", "state"]
        .map(|field| finding[field].to_string().replace('"', ""))
        .join(" ")
}

fn sarif_with_a_fix() -> Value {
    let file = json!({ "uri": "file:///ci/checkout/app.py" });
    let replacement = json!({
        "deletedRegion": { "startLine": 13, "startColumn": 12, "endColumn": 19 },
        "insertedContent": { "text": "fixed" },
    });
    let location = json!({ "artifactLocation": file, "region": { "startLine": 13 } });
    let change = json!({ "artifactLocation": file, "replacements": [replacement] });
    let result = json!({
        "level": "error",
        "message": { "text": "{0}", "arguments": ["sarif"] },
        "locations": [{ "physicalLocation": location }],
        "fixes": [{ "artifactChanges": [change] }],
    });
    let run = json!({ "tool": { "driver": { "name": "lint" } }, "results": [result] });
    json!({ "version": "2.1.0", "runs": [run] })
}

fn rdjson_diagnostic(message: &str) -> Value {
    let location = json!({ "path": "./APP.py", "range": { "start": { "line": 2 } } });
    json!({ "message": message, "severity": "INFO", "location": location })
}

#[test]
fn every_format_is_recognised_and_a_second_import_adds_nothing() {
    let world = World::plain();
    let own = json!({
        "schema": 1,
        "findings": [{ "title": "own", "state": "confirmed", "evidence": "reproduced" }],
    });
    let rdjson =
        json!({ "source": { "name": "dog" }, "diagnostics": [rdjson_diagnostic("rdjson")] });
    let rdjsonl = format!(
        "{}\n\n{}\n",
        rdjson_diagnostic("by line"),
        rdjson_diagnostic("a second one")
    );
    let prxref = json!({ "findings": [{
        "title": "prxref", "file": "app.py", "line": 40,
        "severity": "error", "confidence": 0.9, "drop_reason": "hedged",
    }] });
    let codex = json!({ "findings": [{
        "title": "[P1] codex",
        "confidence_score": 0.3,
        "code_location": {
            "absolute_file_path": "C:\\work\\app.py",
            "line_range": { "start": 50, "end": 51 },
        },
    }] });
    let bad_line = json!([{ "title": "lost", "path": "app.py", "line": 999 }]);
    let files = [
        ("own", own.to_string(), "null null warning open"),
        (
            "sarif",
            sarif_with_a_fix().to_string(),
            "app.py 13 error open",
        ),
        ("rdjson", rdjson.to_string(), "app.py 2 note open"),
        ("by line", rdjsonl, "app.py 2 note open"),
        ("prxref", prxref.to_string(), "app.py 40 error below_floor"),
        ("codex", codex.to_string(), "app.py 50 error below_floor"),
        (
            "lost",
            bad_line.to_string(),
            "app.py 999 warning below_floor",
        ),
    ];
    for (title, content, expected) in files {
        let file = world.write("../input", &content);
        world.ok(&format!("import topic {file}"));
        assert_eq!(facts(&world.finding("topic", title)), expected, "{title}");
        assert_eq!(
            world.json(&format!("import main...topic {file}"))["added"],
            0,
            "{title}"
        );
    }
    assert_eq!(world.finding("topic", "own")["evidence"], "none");
    assert_eq!(
        world.finding("topic", "sarif")["suggestion"],
        "value_13 = fixed(13)"
    );
    has(
        text(&world.finding("topic", "prxref")["below_floor_reason"]),
        "hedged",
    );
    assert_eq!(
        world.import("topic", &world.json("findings topic"))["added"],
        0
    );
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let world = World::plain();
    let clean = "{\n\"findings\": [{\"title\": \"café\", \"severity\": \"ERROR\"}]\n}\n";
    let mut utf16 = vec![0xff, 0xfe];
    for unit in clean.replace('\n', "\r\n").encode_utf16() {
        utf16.extend(unit.to_le_bytes());
    }
    for bytes in [
        clean.as_bytes().to_vec(),
        format!("\u{feff}{clean}").into_bytes(),
        utf16,
    ] {
        world.ok(&format!("import topic {}", world.write("../input", bytes)));
        let findings = world.findings("topic");
        assert_eq!(findings.len(), 1);
        assert_eq!(findings[0]["title"], "café");
    }
}

#[test]
fn a_bad_file_names_its_place_and_changes_nothing() {
    let world = World::plain();
    let good = world.write("../good", r#"[{"title": "fine"}]"#);
    let deep = "[".repeat(100_000);
    let bad: [(&[u8], &str); 7] = [
        (
            b"{\"findings\": [{\"title\": \"a\"},\n{\"title\": \"b\", \"confidence\": 80}]}",
            "line 2, at findings[1].confidence",
        ),
        (
            b"{\"findings\": [{\"body\": \"a\"}]}",
            "missing field `title`",
        ),
        (b"{\"findings\": [", "not JSON"),
        (b"{\"name\": \"left-pad\"}", "no format"),
        (b"[{\"title\": \"caf\xe9\"}]", "UTF-8"),
        (b"", "empty"),
        (deep.as_bytes(), "not JSON"),
    ];
    for (content, cause) in bad {
        has(
            &world.fails(
                2,
                &format!("import topic {good} {}", world.write("../bad", content)),
            ),
            cause,
        );
    }
    assert!(world.findings("topic").is_empty());
}

#[test]
fn claims_merge_only_when_place_and_wording_agree_and_can_be_split_and_joined() {
    let world = World::plain();
    let claim = |source: &str, line: u32, title: &str| json!({ "path": "app.py", "line": line, "title": title, "sources": [source] });
    world.import(
        "topic",
        &json!([
            claim("a", 13, "The retry loop never stops on a timeout"),
            claim("a", 20, "`os` is imported but unused")
        ]),
    );
    let others = [
        claim("b", 14, "Retry loop never stops after timeouts"),
        claim("b", 13, "The password is logged"),
        claim("b", 20, "`re` is imported but unused"),
        claim("b", 70, "The retry loop never stops on a timeout"),
    ];
    assert_eq!(world.import("topic", &json!(others))["merged"], 1);
    let merged = world
        .findings("topic")
        .into_iter()
        .find(|finding| list(&finding["sources"]).len() == 2)
        .unwrap();
    assert!(
        merged["confidence"].as_f64() > world.finding("topic", "password")["confidence"].as_f64()
    );

    let parts = world.json(&format!("split topic {}", text(&merged["id"])));
    assert_eq!(world.findings("topic").len(), 6);
    world.ok(&format!(
        "join topic {} {}",
        text(&parts["findings"][0]["id"]),
        text(&parts["findings"][1]["id"])
    ));
    assert_eq!(world.findings("topic").len(), 5);
    world.ok("undo topic");
    assert_eq!(world.findings("topic").len(), 6);
}

#[test]
fn similar_titles_without_bodies_stay_separate_findings() {
    let world = World::plain();
    let titles = [
        ("a", "Missing null check for user"),
        ("b", "Missing null check for user email"),
        ("c", "The user record is saved on error"),
        ("d", "The user record is not saved on error"),
    ];
    for (source, title) in titles {
        let claim = json!({ "path": "app.py", "line": 13, "title": title, "sources": [source] });
        assert_eq!(world.import("topic", &claim)["added"], 1, "{title}");
    }
}

#[test]
fn a_title_alone_hides_nothing_under_a_dropped_finding() {
    for (title, is_dropped) in [
        ("Possible bug", false),
        ("Robust handling of edge cases", true),
    ] {
        let world = World::plain();
        let claim = |source, body| json!([{ "path": "app.py", "line": 13, "title": title, "body": body, "sources": [source] }]);
        world.import("topic", &claim("a", "The sum overflows."));
        if is_dropped {
            world.decide("topic", title, "drop");
        }
        assert_eq!(
            world.import("topic", &claim("b", "The password is written to the log."))["added"],
            1,
            "{title}"
        );
        assert_eq!(
            world.import("topic", &claim("c", "This sum overflows for large values."))["merged"],
            1,
            "{title}"
        );
    }
}

#[test]
fn a_dropped_finding_stays_dropped_when_its_source_rewords_it() {
    let world = World::plain();
    let claim =
        |body| json!([{ "path": "app.py", "line": 13, "title": "SQL injection", "body": body }]);
    world.import(
        "topic",
        &claim("User input is concatenated into the query."),
    );
    world.decide("topic", "SQL", "drop");
    assert_eq!(
        world.import("topic", &claim("An attacker controls the name."))["added"],
        0
    );
}

#[test]
fn a_source_that_becomes_more_confident_raises_its_finding() {
    let world = World::plain();
    let [weak, strong] = [(0.3, "warning"), (0.9, "error")].map(|(confidence, severity)| {
        json!([{ "path": "app.py", "line": 13, "title": "Thing", "confidence": confidence, "severity": severity }])
    });
    for claims in [&weak, &strong, &weak, &strong] {
        world.import("topic", claims);
    }
    let findings = world.findings("topic");
    assert_eq!(findings.len(), 1);
    assert_eq!(facts(&findings[0]), "app.py 13 error open");
    assert_eq!(list(&findings[0]["sources"]).len(), 2);
}

#[test]
fn decisions_follow_shifted_lines_renames_and_rebases() {
    let world = World::plain();
    let claim = |path: &str, line: u32, title: &str| json!({ "path": path, "line": line, "title": title, "sources": ["bot"] });
    world.import(
        "topic",
        &json!([
            claim("app.py", 13, "Slow call"),
            claim("app.py", 60, "Wrong value")
        ]),
    );
    let dropped = world.decide("topic", "Slow", "drop");
    let confirmed = world.decide("topic", "Wrong", "confirm");

    let moved = format!(
        "import os\nimport re\n{}",
        numbered(100)
            .replace("compute(13)", "changed(13)")
            .replace("compute(60)", "rewritten()")
    );
    world.commit("Move it", &[("app.py", GONE), ("core/main.py", &moved)]);
    world.commit_on("main", "Elsewhere", &[("new.py", "x = 1\n")]);
    world.git("rebase -q main");
    let imported = world.import(
        "topic",
        &json!([
            claim("core/main.py", 15, "Slow call"),
            claim("core/main.py", 15, "Token is leaked")
        ]),
    );
    assert_eq!(imported["added"], 1);

    let slow = world.finding("topic", "Slow");
    assert_eq!(facts(&slow), "core/main.py 15 warning dropped");
    assert_eq!(slow["id"], dropped);
    assert_eq!(slow["code_changed"], false);

    let wrong = world.finding("topic", "Wrong");
    assert_eq!(facts(&wrong), "core/main.py 62 warning confirmed");
    assert_eq!(wrong["id"], confirmed);
    assert_eq!(wrong["code_changed"], true);

    world.decide("topic", "Wrong", "confirm");
    assert_eq!(world.finding("topic", "Wrong")["code_changed"], false);
}

#[test]
fn settings_come_from_the_base_and_the_record_ranks_but_never_hides() {
    let world = World::new(
        &[(".tribunal.toml", "floor = 0.8\n")],
        &[(".tribunal.toml", "floor = 1.0\n")],
    );
    let claims = json!([
        { "title": "sure", "confidence": 0.9 },
        { "title": "unsure", "confidence": 0.7, "sources": ["bot"] },
        { "title": "guess", "sources": ["bot"] },
    ]);
    world.import("topic", &claims);
    assert_eq!(world.finding("topic", "unsure")["state"], "below_floor");
    assert_eq!(world.findings("topic")[0]["state"], "open");
    assert_eq!(
        world.finding("topic --floor 0.5", "unsure")["state"],
        "open"
    );

    let before = world.finding("topic", "guess")["confidence"].as_f64();
    world.decide("topic", "unsure", "drop");
    let guess = world.finding("topic", "guess");
    assert!(guess["confidence"].as_f64() < before);
    assert_eq!(guess["state"], "open");
    assert_eq!(
        world.json("stats")["sources"][0],
        json!({ "name": "bot", "confirmed": 0, "decided": 1, "below_floor": { "confirmed": 0, "decided": 1 } })
    );

    world.commit_on(
        "main",
        "Loosen",
        &[(".tribunal.toml", "[sandbox]\nreadable = [\"/\"]\n")],
    );
    has(
        &world.fails(2, "findings topic"),
        "a repository may not set",
    );
    world.settings("flor = 0.5\n");
    has(
        &world.fails(2, "findings topic"),
        "line 1: unknown field `flor`",
    );
}

#[test]
fn unusual_clones_work_or_say_what_to_do() {
    let mut world = World::plain();
    world.commit_on("main", "Later", &[("sub/x.py", "x = 1\n")]);
    world.git("config uploadpack.allowFilter true");
    world.git("checkout -q main");
    let origin = format!("file://{}", world.repo.display());
    let root = world.root.path().to_owned();
    for (name, flags) in [
        ("blobless", "--filter=blob:none"),
        ("sparse", "--sparse"),
        ("shallow", "--depth 1 --no-single-branch"),
    ] {
        world.git(&format!(
            "clone -q {flags} {origin} {}",
            root.join(name).display()
        ));
    }
    world.git(&format!(
        "worktree add -q {} topic",
        root.join("linked").display()
    ));
    for folder in ["blobless", "sparse", "linked", "repo/sub"] {
        world.repo = root.join(folder);
        world.import(
            "topic",
            &json!([{ "title": folder, "path": "app.py", "line": 13 }]),
        );
        assert_eq!(world.finding("topic", folder)["state"], "open");
    }
    assert_eq!(
        world.findings("topic").len(),
        2,
        "a linked work tree shares its repository's changes"
    );
    world.repo = root.join("shallow");
    has(&world.fails(2, "findings topic"), "git fetch --unshallow");
}

#[test]
fn a_linters_findings_outside_the_diff_come_last_and_can_be_filtered() {
    let world = World::plain();
    let lint = |line: u32| json!({ "title": format!("Lint {line}"), "path": "app.py", "line": line, "sources": [{ "name": "linter", "rule": "E1" }] });
    world.import("topic", &[9, 10, 16, 17].map(lint).into_iter().collect());
    let lines = |filter: &str| -> Vec<u64> {
        let listed = world.json(&format!("findings topic --filter={filter}"));
        list(&listed["findings"])
            .iter()
            .map(|finding| finding["line"].as_u64().unwrap())
            .collect()
    };
    assert_eq!(lines("state:open"), [10, 16, 9, 17]);
    assert_eq!(lines("is:outside"), [9, 17]);
    has(
        &world.fails(2, "findings topic --filter sevrity:error"),
        "is not a filter",
    );
}

#[test]
fn the_source_option_names_the_findings_that_name_no_source() {
    let world = World::plain();
    let findings = json!([{ "title": "Unnamed" }, { "title": "Has a name", "sources": ["bot"] }]);
    let file = world.write("../findings.json", findings.to_string());
    world.ok(&format!("import topic {file} --source script"));
    for (title, source) in [("Unnamed", "script"), ("Has a name", "bot")] {
        assert_eq!(world.finding("topic", title)["sources"][0]["name"], source);
    }
}
