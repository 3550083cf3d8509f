//! Formats, bad files, merging, and decisions that outlive pushes.

use serde_json::{Value, json};

use crate::support::{GONE, World, has, list, numbered, text};

fn facts(finding: &Value) -> String {
    ["path", "line", "severity", "state"]
        .map(|field| finding[field].to_string().replace('"', ""))
        .join(" ")
}

#[test]
fn every_format_is_recognised_and_a_second_import_adds_nothing() {
    let world = World::plain();
    let place = |uri: &str| json!([{ "physicalLocation": { "artifactLocation": { "uri": uri }, "region": { "startLine": 13 } } }]);
    let fix = json!([{ "artifactChanges": [{ "artifactLocation": { "uri": "file:///ci/checkout/app.py" }, "replacements": [{ "deletedRegion": { "startLine": 13, "startColumn": 12, "endColumn": 19 }, "insertedContent": { "text": "mended" } }] }] }]);
    let diagnostic = |message: &str| json!({ "message": message, "severity": "INFO", "location": { "path": "./APP.py", "range": { "start": { "line": 2 } } } });
    let files = [
        ("own", json!({ "schema": 1, "findings": [{ "title": "own", "state": "confirmed", "evidence": "reproduced" }] }).to_string(), "null null warning open"),
        ("sarif", json!({ "version": "2.1.0", "runs": [{ "tool": { "driver": { "name": "lint" } }, "results": [{ "level": "error", "message": { "text": "{0}", "arguments": ["sarif"] }, "locations": place("file:///ci/checkout/app.py"), "fixes": fix }] }] }).to_string(), "app.py 13 error open"),
        ("rdjson", json!({ "source": { "name": "dog" }, "diagnostics": [diagnostic("rdjson")] }).to_string(), "app.py 2 note open"),
        ("by line", format!("{}\n\n{}\n", diagnostic("by line"), diagnostic("a second one")), "app.py 2 note open"),
        ("prxref", json!({ "findings": [{ "file": "app.py", "line": 40, "severity": "error", "confidence": 0.9, "title": "prxref", "drop_reason": "hedged" }] }).to_string(), "app.py 40 error below_floor"),
        ("codex", json!({ "findings": [{ "title": "[P1] codex", "confidence_score": 0.3, "code_location": { "absolute_file_path": "C:\\work\\app.py", "line_range": { "start": 50, "end": 51 } } }] }).to_string(), "app.py 50 error below_floor"),
        ("lost", json!([{ "title": "lost", "path": "app.py", "line": 999 }]).to_string(), "app.py 999 warning below_floor"),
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
        "value_13 = mended(13)"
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
    let utf16 = [0xff, 0xfe]
        .into_iter()
        .chain(
            clean
                .replace('\n', "\r\n")
                .encode_utf16()
                .flat_map(u16::to_le_bytes),
        )
        .collect();
    for bytes in [
        clean.as_bytes().to_vec(),
        format!("\u{feff}{clean}").into_bytes(),
        utf16,
    ] {
        world.ok(&format!("import topic {}", world.write("../input", bytes)));
        assert_eq!(
            world
                .findings("topic")
                .iter()
                .map(|finding| text(&finding["title"]).to_owned())
                .collect::<Vec<_>>(),
            ["café"]
        );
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
        is_dropped.then(|| world.decide("topic", title, "drop"));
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
fn a_source_that_grows_surer_raises_its_finding() {
    let world = World::plain();
    let [weak, strong] = [(0.3, "warning"), (0.9, "error")].map(|(confidence, severity)| {
        json!([{ "path": "app.py", "line": 13, "title": "Thing", "confidence": confidence, "severity": severity }])
    });
    [&weak, &strong, &weak, &strong]
        .into_iter()
        .for_each(|claims| drop(world.import("topic", claims)));
    let [finding] = &world.findings("topic")[..] else {
        panic!("not one finding")
    };
    assert_eq!(
        (facts(finding), list(&finding["sources"]).len()),
        ("app.py 13 error open".into(), 2)
    );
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
    let (dropped, confirmed) = (
        world.decide("topic", "Slow", "drop"),
        world.decide("topic", "Wrong", "confirm"),
    );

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

    let (slow, wrong) = (
        world.finding("topic", "Slow"),
        world.finding("topic", "Wrong"),
    );
    assert_eq!(
        (facts(&slow), &slow["id"], &slow["code_changed"]),
        (
            "core/main.py 15 warning dropped".into(),
            &json!(dropped),
            &json!(false)
        )
    );
    assert_eq!(
        (facts(&wrong), &wrong["id"], &wrong["code_changed"]),
        (
            "core/main.py 62 warning confirmed".into(),
            &json!(confirmed),
            &json!(true)
        )
    );
    world.decide("topic", "Wrong", "confirm");
    assert_eq!(world.finding("topic", "Wrong")["code_changed"], false);
}

#[test]
fn settings_come_from_the_base_and_the_record_ranks_but_never_hides() {
    let world = World::new(
        &[(".tribunal.toml", "floor = 0.8\n")],
        &[(".tribunal.toml", "floor = 1.0\n")],
    );
    world.import("topic", &json!([{ "title": "sure", "confidence": 0.9 }, { "title": "unsure", "confidence": 0.7, "sources": ["bot"] }, { "title": "guess", "sources": ["bot"] }]));
    assert_eq!(
        (
            &world.finding("topic", "unsure")["state"],
            &world.findings("topic")[0]["state"]
        ),
        (&json!("below_floor"), &json!("open"))
    );
    assert_eq!(
        world.finding("topic --floor 0.5", "unsure")["state"],
        "open"
    );

    let before = world.finding("topic", "guess")["confidence"].as_f64();
    world.decide("topic", "unsure", "drop");
    let guess = world.finding("topic", "guess");
    assert!(guess["confidence"].as_f64() < before && guess["state"] == "open");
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
fn unusual_clones_work_or_name_the_cure() {
    let mut world = World::plain();
    world.commit_on("main", "Later", &[("sub/x.py", "x = 1\n")]);
    world.git("config uploadpack.allowFilter true");
    world.git("checkout -q main");
    let (origin, root) = (
        format!("file://{}", world.repo.display()),
        world.root.path().to_owned(),
    );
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
        crate::support::list(&listed["findings"])
            .iter()
            .map(|finding| finding["line"].as_u64().unwrap())
            .collect()
    };
    assert_eq!(
        (lines("state:open"), lines("is:outside")),
        (vec![10, 16, 9, 17], vec![9, 17])
    );
    has(
        &world.fails(2, "findings topic --filter sevrity:error"),
        "is not a filter",
    );
}
