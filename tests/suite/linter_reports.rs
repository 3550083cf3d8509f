//! Importing what real linters print, and keeping the list of their findings short.

use serde_json::{Value, json};

use crate::support::{World, has, list, text, tools};

const PYTHON: &str = "import os, sys\n\n\ndef f(x: int) -> str:\n    return x\n";

/// Runs a tool in the repository, and imports what it prints on either stream.
fn import_output(world: &World, command: &str) -> Value {
    let path = format!(
        "{}/node/node_modules/.bin:{}",
        tools().display(),
        world.env["PATH"]
    );
    let output = world
        .command("sh")
        .args(["-c", command])
        .env("PATH", path)
        .output()
        .unwrap();
    let printed = if output.stdout.is_empty() {
        output.stderr
    } else {
        output.stdout
    };
    world.json(&format!(
        "import topic {}",
        world.write("../output", printed)
    ))
}

fn summaries(world: &World) -> Vec<String> {
    let summary = |finding: &Value| {
        let rule = finding["sources"][0]["rule"].as_str().unwrap_or("-");
        format!(
            "{}:{} {} {rule}",
            text(&finding["path"]),
            finding["line"],
            text(&finding["severity"])
        )
    };
    let mut summaries: Vec<String> = world.findings("topic").iter().map(summary).collect();
    summaries.sort();
    summaries
}

/// Every way to print gives the same findings.
#[track_caller]
fn assert_all_give(files: &[(&str, &str)], command: &str, options: &[&str], expected: &[&str]) {
    for option in options {
        let world = World::new(&[], files);
        import_output(&world, &format!("{command} {option}"));
        assert_eq!(summaries(&world), expected, "{command} {option}");
    }
}

#[test]
fn pythons_linters() {
    let files = [("a.py", PYTHON)];
    let formats = [
        "full",
        "concise",
        "json",
        "json-lines",
        "sarif",
        "rdjson",
        "github",
        "pylint",
    ];
    assert_all_give(
        &files,
        "ruff check --no-cache --select F --output-format",
        &formats,
        &["a.py:1 warning F401"; 2],
    );
    assert_all_give(
        &files,
        "mypy a.py",
        &["", "-O json", "--pretty"],
        &["a.py:5 error return-value"],
    );
    let unused = ["a.py:1 warning unused-import"; 2];
    assert_all_give(
        &files,
        "pylint --disable=all --enable=unused-import a.py -f",
        &["text", "json", "json2"],
        &unused,
    );
}

#[test]
fn javascripts_linters() {
    let files = [
        ("a.js", "var a = 1;\nif (a == 2 || a == 3) debugger;\n"),
        (
            "eslint.config.cjs",
            "module.exports = [{ rules: { 'no-var': 'error', eqeqeq: 'warn' } }];\n",
        ),
        ("b.ts", "const b: { c: string } = { c: 1 };\n"),
    ];
    let expected = [
        "a.js:1 error no-var",
        "a.js:2 warning eqeqeq",
        "a.js:2 warning eqeqeq",
    ];
    assert_all_give(
        &files,
        "eslint a.js",
        &["", "--color", "-f json"],
        &expected,
    );
    assert_all_give(
        &files,
        "tsc --noEmit b.ts --pretty",
        &["false", "true"],
        &["b.ts:1 error TS2322"],
    );
    let expected = ["a.js:2 error lint/suspicious/noDebugger"];
    assert_all_give(
        &files,
        "biome lint --only=suspicious/noDebugger a.js --reporter",
        &["json", "github", "checkstyle", "rdjson"],
        &expected,
    );

    let world = World::new(&[], &files);
    import_output(&world, "eslint -f json a.js");
    assert_eq!(
        world.finding("topic", "Unexpected var")["suggestion"],
        "let a = 1;"
    );
}

#[test]
fn shellcheck_and_clippy() {
    let files = [("a.sh", "#!/bin/sh\ncd a\necho $1 $2\n")];
    let expected = [
        "a.sh:2 warning SC2164",
        "a.sh:3 note SC2086",
        "a.sh:3 note SC2086",
    ];
    assert_all_give(
        &files,
        "shellcheck a.sh -f",
        &["tty", "gcc", "json", "json1", "checkstyle"],
        &expected,
    );

    let manifest = "[package]\nname = 'a'\nversion = '0.1.0'\nedition = '2021'\n";
    let files = [
        ("Cargo.toml", manifest),
        (
            "src/lib.rs",
            "pub fn f(v: &[u8]) -> bool {\n    v.len() == 0\n}\n",
        ),
    ];
    let expected = ["src/lib.rs:2 warning clippy::len_zero"];
    assert_all_give(
        &files,
        "cargo clippy --all-targets --message-format json",
        &["", "-- -D warnings"],
        &expected,
    );
    assert_all_give(
        &files,
        "cargo clippy --message-format",
        &["human", "short"],
        &["src/lib.rs:2 warning -"],
    );
}

#[test]
fn a_clean_report_adds_nothing_and_a_report_of_text_can_be_named() {
    let world = World::new(&[], &[("a.py", "x = 1\n")]);
    for command in [
        "mypy a.py",
        "ruff check --no-cache",
        "ruff check --no-cache --output-format json",
    ] {
        assert_eq!(import_output(&world, command)["added"], 0, "{command}");
    }
    let report = world.write(
        "../report.txt",
        "\u{feff}a.py:2: unexpected end of file\r\n",
    );
    world.ok(&format!("import topic --source parser {report}"));
    let finding = world.finding("topic", "unexpected end");
    assert_eq!(
        (
            &finding["sources"][0]["name"],
            &finding["line"],
            &finding["state"]
        ),
        (&json!("parser"), &json!(1), &json!("open"))
    );
}

#[test]
fn the_first_line_of_an_empty_file_is_the_whole_file() {
    let world = World::new(&[], &[("pkg/__init__.py", "")]);
    import_output(
        &world,
        "ruff check --no-cache --select D104 --output-format json",
    );
    let finding = world.finding("topic", "Missing docstring");
    assert!(
        finding["line"].is_null() && finding["state"] == "open",
        "{finding:#}"
    );
}

#[test]
fn two_hits_on_one_line_stay_two_however_often_they_are_imported() {
    let world = World::new(&[], &[("a.sh", "#!/bin/sh\necho $1 $1\n")]);
    assert_eq!(import_output(&world, "shellcheck -f json a.sh")["added"], 2);
    world.commit("Indent", &[("a.sh", "#!/bin/sh\n\n  echo $1 $1\n")]);
    assert_eq!(import_output(&world, "shellcheck -f json a.sh")["known"], 2);
}

#[test]
fn a_complaint_about_a_notebook_is_not_placed_in_its_json() {
    let cell = |source: &str| json!({ "cell_type": "code", "metadata": {}, "source": [source], "outputs": [] });
    let notebook = json!({ "cells": [cell("x = 1"), cell("import os")], "metadata": {}, "nbformat": 4, "nbformat_minor": 4 });
    for (format, place) in [
        ("json", "Cell 2, line 1."),
        ("concise", "Cell 2, line 1."),
        ("sarif", "Line 2 of the code"),
    ] {
        let world = World::new(&[], &[("n.ipynb", &format!("{notebook:#}"))]);
        import_output(
            &world,
            &format!("ruff check --no-cache --select F --output-format {format}"),
        );
        let finding = world.finding("topic", "`os`");
        assert!(
            finding["line"].is_null() && finding["suggestion"].is_null(),
            "{finding:#}"
        );
        has(text(&finding["body"]), place);
    }
}

fn sarif(results: &Value) -> Value {
    json!({ "version": "2.1.0", "runs": [{ "tool": { "driver": { "name": "scan" } }, "results": results }] })
}

fn result(message: &str, path: &str, region: &Value) -> Value {
    json!({ "message": { "text": message }, "locations": [{ "physicalLocation": { "artifactLocation": { "uri": path }, "region": region } }] })
}

#[test]
fn a_path_counts_from_the_reports_folder_or_names_the_one_file_that_ends_so() {
    let files = [
        "services/api/src/jobs.py",
        "services/web/src/jobs.py",
        "services/web/src/only.py",
    ]
    .map(|path| (path, "x\n"));
    let world = World::new(&[], &files);
    let line = json!({ "startLine": 1 });
    let report = sarif(&json!([
        result("Beside", "src/jobs.py", &line),
        result("Unique", "src/only.py", &line)
    ]));
    world.write("services/api/out.sarif", report.to_string());
    world.ok("import topic services/api/out.sarif");
    assert_eq!(world.finding("topic", "Beside")["path"], files[0].0);
    assert_eq!(world.finding("topic", "Unique")["path"], files[2].0);
    world.import(
        "topic",
        &sarif(&json!([result("Either", "src/jobs.py", &line)])),
    );
    assert_eq!(world.finding("topic", "Either")["state"], "below_floor");
}

#[test]
fn a_report_from_another_commit_is_placed_by_its_code_or_warned_of() {
    let world = World::new(
        &[("a.py", "import os\neval(x)\nexec(y)\n")],
        &[("a.py", "\n\nimport os\neval(x)\n")],
    );
    world.git("checkout -q main");
    let quoting = |line: u32, code: &str| json!({ "startLine": line, "snippet": { "text": code } });
    let report = sarif(&json!([
        result("Moved", "a.py", &quoting(2, "eval(x)")),
        result("Gone", "a.py", &quoting(3, "exec(y)"))
    ]));
    assert_eq!(world.import("topic", &report)["warnings"], json!([]));
    assert_eq!(world.finding("topic", "Moved")["line"], 4);
    has(
        text(&world.finding("topic", "Gone")["below_floor_reason"]),
        "no longer in a.py",
    );

    let imported = import_output(&world, "ruff check --no-cache --output-format json");
    has(text(&imported["warnings"][0]), "the checkout is at main");
}

#[test]
fn sarifs_links_titles_levels_and_notifications_are_read_as_meant() {
    let world = World::plain();
    let line = json!({ "startLine": 13 });
    let mut report = sarif(&json!([
        result(
            "It comes from [a \\[raw\\] value](1), and calls[0](2)",
            "app.py",
            &line
        ),
        result(
            "Package: left-pad\nInstalled Version: 1\nFixed Version: 2",
            "app.py",
            &line
        ),
        result("Odd level", "app.py", &line),
        result("Known", "app.py", &line),
    ]));
    let run = &mut report["runs"][0];
    run["tool"]["extensions"] =
        json!([{ "rules": [{ "id": "V1", "shortDescription": { "text": "left-pad can loop" } }] }]);
    run["results"][1]["rule"] = json!({ "index": 0, "toolComponent": { "index": 0 } });
    run["results"][2]["level"] = "severe".into();
    run["results"][3]["baselineState"] = "unchanged".into();
    run["invocations"] = json!([{ "executionSuccessful": true, "toolExecutionNotifications": [{ "level": "error", "message": { "text": "b.py was not read" } }] }]);
    let warnings = world.import("topic", &report)["warnings"].to_string();
    has(&warnings, "the level `severe`");
    has(&warnings, "scan did not finish: b.py was not read");
    world.finding("topic", "It comes from a [raw] value, and calls[0](2)");
    has(
        text(&world.finding("topic", "left-pad can loop")["body"]),
        "Fixed Version: 2",
    );
    assert_eq!(world.finding("topic", "Known")["state"], "below_floor");
}

#[test]
fn a_tool_that_calls_everything_an_error_blocks_nothing() {
    let world = World::plain();
    let mut lines: String = (1..=25)
        .map(|number| format!("app.py:{number}: error: Complaint {number} [rule-{number}]\n"))
        .collect();
    lines += "app.py:30: warning: The one exception [other]\n";
    world.ok(&format!(
        "import topic {}",
        world.write("../all.txt", lines)
    ));
    assert!(
        world
            .findings("topic")
            .iter()
            .all(|finding| finding["severity"] == "warning")
    );
}

#[test]
fn a_rule_is_decided_as_a_group_and_muted_for_the_repository() {
    let world = World::new(&[], &[("a.py", "import a, b, c, d\nprint(e)\n")]);
    world.git("branch other");
    import_output(
        &world,
        "ruff check --no-cache --select F --output-format json",
    );
    has(&world.ok("findings topic"), "is in a group of 4: ruff:F401");
    let states = |target: &str| {
        let sorted = world.json(&format!("findings {target} --sort rule"));
        list(&sorted["findings"])
            .iter()
            .map(|finding| text(&finding["state"]))
            .collect::<Vec<_>>()
            .join(" ")
    };
    world.decide("topic", "`a`", "confirm");
    let id = world.finding("topic", "`b`")["id"].clone();
    world.ok(&format!("decide topic {} drop --group", text(&id)));
    assert_eq!(states("topic").matches("dropped").count(), 3);
    world.ok("undo topic");

    assert_eq!(world.json("mute Ruff:f401")["muted"], json!(["ruff:f401"]));
    assert_eq!(world.finding("topic", "`a`")["state"], "confirmed");
    assert_eq!(
        world.finding("topic", "`b`")["below_floor_reason"],
        "ruff:f401 is muted"
    );
    world.ok("import other ../output");
    assert_eq!(
        states("other"),
        "below_floor below_floor below_floor below_floor open"
    );
    world.ok("mute --undo ruff:F401");
    world.settings("muted = ['ruff:F821']\n");
    assert_eq!(states("other"), "open open open open below_floor");
    has(&world.fails(2, "mute F401"), "as in ruff:F401");
}

#[test]
fn a_report_from_outside_the_clone_counts_from_the_users_folder() {
    let world = World::new(&[("main.py", "x\n")], &[("web/main.py", "x\n")]);
    let report = world.write("../lint.txt", "main.py:1:1: F401 unused import\n");
    let mut import = world.tribunal(&format!("import topic {report}"));
    assert!(
        import
            .current_dir(world.repo.join("web"))
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(world.finding("topic", "unused")["path"], "web/main.py");
}

#[test]
fn sarif_from_a_tool_that_made_no_run_is_refused() {
    let world = World::plain();
    let report = world.write("../scan.sarif", r#"{"version": "2.1.0", "runs": null}"#);
    has(
        &world.fails(2, &format!("import topic {report}")),
        "its tool failed",
    );
}

#[test]
fn a_finding_on_a_removed_line_leaves_its_related_lines_where_they_are() {
    let lines = crate::support::numbered(20);
    let world = World::new(
        &[("a.py", &format!("gone()\n{lines}"))],
        &[("a.py", &format!("{}{lines}", "new()\n".repeat(5)))],
    );
    let related = json!([{ "path": "a.py", "line": 10 }]);
    world.import(
        "topic",
        &json!([{ "title": "Lost", "path": "a.py", "line": 1, "side": "old", "related": related }]),
    );
    assert_eq!(world.finding("topic", "Lost")["related"][0]["line"], 10);
}
