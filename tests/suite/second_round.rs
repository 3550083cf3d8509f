//! The short review, what a later head does to its findings, and stacks.

use serde_json::{Value, json};

use crate::support::{PULL, World, has, lacks, list, numbered, text};

fn finding(title: &str, line: u32, severity: &str) -> Value {
    json!({ "title": title, "path": "app.py", "line": line, "severity": severity })
}

fn with_lines(lines: &[(u32, &str)]) -> String {
    lines.iter().fold(numbered(100), |text, (number, call)| {
        text.replace(&format!("compute({number})"), call)
    })
}

fn progress(world: &World, target: &str, title: &str) -> String {
    let finding = world.finding(target, title);
    format!(
        "{} {}",
        text(&finding["state"]),
        finding["progress"]["status"].as_str().unwrap_or("-")
    )
}

#[test]
fn a_plain_approval_is_one_line_and_the_full_form_is_a_setting() {
    let mut world = World::plain();
    world.commit_on(
        "with-same-file",
        "Touch the same file",
        &[("app.py", &with_lines(&[(90, "other(90)")]))],
    );
    assert_eq!(world.ok("post topic"), "VERDICT: APPROVE\n");
    let _server = world.serve();
    world.import(
        PULL,
        &json!([
            finding("Why this call?", 13, "question"),
            finding("Far away", 70, "question")
        ]),
    );
    world.decide(PULL, "Why", "confirm");
    world.decide(PULL, "Far", "confirm");
    let plan = world.json(&format!("post {PULL} --dry-run --summary Thanks."));
    assert!(
        text(&plan["body"]).starts_with(
            "VERDICT: APPROVE\n\nThanks.\n\nQuestions:\n- app.py:70 — Far away\n- and 1 inline comment\n\n<!--"
        ),
        "{plan}"
    );
    has(text(&plan["comments"][0]["body"]), "Why this call?");
    world.settings("[post]\nfull_form = true\n");
    for part in [
        "Blockers: none",
        "Nits: none",
        "Verification: none",
        "order does not matter",
    ] {
        has(&world.ok("post topic"), part);
    }
}

#[test]
fn after_a_push_each_posted_finding_is_addressed_changed_or_untouched() {
    let first = [(10, "a(10)"), (30, "b(30)"), (50, "c(50)")];
    let mut world = World::new(
        &[("app.py", &numbered(100))],
        &[("app.py", &with_lines(&first))],
    );
    let server = world.serve();
    let mut suggested = finding("Use the cache", 10, "warning");
    suggested["suggestion"] = "value_10 = cached(10)".into();
    world.import(
        PULL,
        &json!([
            suggested,
            finding("Loses data", 30, "error"),
            finding("Odd name", 50, "warning")
        ]),
    );
    for title in ["cache", "Loses", "Odd"] {
        world.decide(PULL, title, "confirm");
    }
    world.ok(&format!("post {PULL} --yes"));
    let comments = server.call("author", "GET", "pulls/1/comments", Value::Null);
    let thread = &list(&comments)
        .iter()
        .find(|comment| text(&comment["body"]).contains("Odd name"))
        .unwrap()["id"];
    server.call(
        "author",
        "POST",
        &format!("pulls/1/comments/{thread}/replies"),
        json!({ "body": "It matches the spec." }),
    );
    world.commit(
        "Answer the review",
        &[(
            "app.py",
            &format!(
                "import os\n{}",
                with_lines(&[(10, "cached(10)"), (30, "saved(30)"), first[2]])
            ),
        )],
    );

    assert_eq!(
        progress(&world, PULL, "cache"),
        "addressed suggestion_applied"
    );
    assert_eq!(progress(&world, PULL, "Loses"), "confirmed changed");
    assert_eq!(progress(&world, PULL, "Odd"), "confirmed untouched");
    assert_eq!(
        world.finding(PULL, "Loses")["progress"]["edit"],
        json!({ "before": "value_30 = b(30)\n", "after": "value_30 = saved(30)\n" })
    );

    let mut console = world.console(PULL, 150, 40);
    console
        .see("2 to look at again")
        .see("What changed there")
        .press(";")
        .see("author says")
        .see("Its code is untouched")
        .see("2 addressed");
    console
        .press("p")
        .see("1 change that you asked for")
        .see("[ ] resolve 2 threads of addressed findings")
        .see("Still open from the last review");
    lacks(&console.text(), "Nits");
    drop(console);

    world.decide(PULL, "Odd", "drop");
    let posted = world.json(&format!(
        "post {PULL} --yes --verdict APPROVE --resolve-addressed"
    ));
    assert_eq!(
        (
            text(&posted["suggested"]),
            list(&posted["comments"]).len(),
            list(&posted["posted"]).len()
        ),
        ("APPROVE", 0, 3)
    );
    lacks(text(&posted["body"]), "cache");
}

#[test]
fn a_suggestion_counts_as_applied_only_while_it_is_there() {
    let world = World::plain();
    let mut removal = finding("Drop the second line", 13, "warning");
    removal["end_line"] = 14.into();
    removal["suggestion"] = "value_13 = changed(13)".into();
    world.import("topic", &json!([removal]));
    world.decide("topic", "Drop", "confirm");
    let head = with_lines(&[(13, "changed(13)")]);
    let cases = [
        (
            head.replace("value_14 = compute(14)\n", ""),
            "addressed suggestion_applied",
        ),
        (
            head.replace("compute(14)", "reworded(14)"),
            "confirmed changed",
        ),
        (
            head.replace("value_14 = compute(14)\n", "")
                .replace("changed(13)", "other(13)"),
            "confirmed changed",
        ),
        (
            head.replace("compute(90)", "far(90)"),
            "confirmed untouched",
        ),
        (
            head.replace("value_14 = compute(14)\n", "")
                .replace("compute(9)", "near(9)")
                .replace('\n', "\r\n"),
            "addressed suggestion_applied",
        ),
    ];
    for (content, expected) in cases {
        world.commit("Try", &[("app.py", &content)]);
        assert_eq!(progress(&world, "topic", "Drop"), expected, "{content}");
    }
    world.decide("topic", "Drop", "confirm");
    assert_eq!(progress(&world, "topic", "Drop"), "confirmed -");

    let faulty = std::fs::read_to_string(world.repo.join("app.py")).unwrap();
    world.commit(
        "Fix",
        &[("app.py", &faulty.replace("changed(13)", "fixed(13)"))],
    );
    world.decide("topic", "Drop", "address");
    assert_eq!(
        progress(&world, "topic", "Drop"),
        "addressed marked_addressed"
    );
    world.commit("Undo the fix", &[("app.py", &faulty)]);
    assert_eq!(progress(&world, "topic", "Drop"), "confirmed changed");
}

#[test]
fn only_the_proof_that_failed_can_address_its_finding() {
    let code = |body: &str| format!("def add(a, b):\n    return {body}\n");
    let world = World::new(
        &[
            ("calc.py", &code("a + b")),
            (
                "test_calc.py",
                "from calc import add\n\ndef test_zero():\n    assert add(1, 0) == 1\n",
            ),
        ],
        &[("calc.py", &code("a - b"))],
    );
    world.import(
        "topic",
        &json!([{ "title": "It subtracts", "path": "calc.py", "line": 2, "severity": "error" }]),
    );
    let id = world.decide("topic", "subtracts", "confirm");
    let prove = |check: &str| {
        let file = world.write(
            "../test_proof.py",
            format!("from calc import add\n\ndef test_add():\n    assert {check}\n"),
        );
        world.ok(&format!("verify topic --finding {id} --proof {file}"));
    };
    prove("add(2, 1) == 3");
    world.commit("No fix", &[("calc.py", &code("(a - b)"))]);
    prove("add(2, 0) == 2");
    assert_eq!(progress(&world, "topic", "subtracts"), "confirmed changed");
    prove("add(2, 1) == 3");
    world.commit("Fix", &[("calc.py", &code("b + a"))]);
    world.ok("verify topic --only tests,proofs");
    assert_eq!(
        progress(&world, "topic", "subtracts"),
        "addressed run_passes"
    );
    has(
        &world.ok(&format!(
            "post topic --head {}",
            world.git("rev-parse HEAD")
        )),
        "VERDICT: APPROVE\n\n<details><summary>Evidence: 1 test passed</summary>",
    );
    world.commit("Undo the fix", &[("calc.py", &code("a - b"))]);
    assert_eq!(
        progress(&world, "topic", "subtracts"),
        "confirmed untouched"
    );
}

#[test]
fn a_change_that_contains_another_says_so_and_shows_its_own_part() {
    let mut world = World::plain();
    world.git("checkout -q -b upper");
    world.commit("Build on it", &[("upper.py", "on_top = 1\n")]);
    has(&world.ok("findings upper"), "This change contains topic");
    has(
        &world.ok("post upper"),
        "topic (Change it) is part of this change, so it should merge first",
    );
    has(
        &world.ok("post topic"),
        "upper (Build on it) builds on this change",
    );
    assert_eq!(world.json("post upper")["suggested"], "COMMENT");
    let _server = world.serve();
    let upper = "acme/project#2";
    has(
        &world.ok(&format!("post {upper} --dry-run")),
        "#1 (Change it) is part of this change",
    );
    let mut console = world.console(upper, 120, 30);
    console
        .see("this change contains #1; only its own part is shown")
        .see("on_top = 1")
        .see_no("changed(13)");
    console
        .press("C")
        .see("the whole change")
        .press("whole\r")
        .see("changed(13)");
    world.commit_on("topic", "Go on below", &[("lower.py", "below = 1\n")]);
    has(&world.ok("findings upper"), "This change contains topic");
    has(&world.ok("post upper"), "shares commits with this change");
}

#[test]
fn a_finding_on_a_removed_line_is_changed_only_by_an_edit_near_its_place() {
    let head = numbered(100).replace("value_50 = compute(50)\n", "");
    let world = World::new(&[("app.py", &numbered(100))], &[("app.py", &head)]);
    let mut lost = finding("Lost call", 50, "error");
    lost["side"] = "old".into();
    world.import("topic", &json!([lost]));
    world.decide("topic", "Lost", "confirm");
    for (content, expected) in [
        (format!("above()\n{head}"), "confirmed untouched"),
        (
            head.replace("compute(90)", "far(90)"),
            "confirmed untouched",
        ),
        (head.replace("compute(51)", "near(51)"), "confirmed changed"),
        (numbered(100) + "below()\n", "confirmed changed"),
    ] {
        world.commit("Try", &[("app.py", &content)]);
        assert_eq!(progress(&world, "topic", "Lost"), expected, "{content}");
    }
}

#[test]
fn a_finding_stands_again_when_a_fix_beside_its_line_is_reverted() {
    let faulty = with_lines(&[(13, "other(13)")]);
    let world = World::new(&[("app.py", &numbered(100))], &[("app.py", &faulty)]);
    world.import("topic", &json!([finding("No guard", 13, "error")]));
    world.decide("topic", "No guard", "confirm");
    let guarded = faulty.replace("value_13 =", "guard()\nvalue_13 =");
    world.commit("Add a guard", &[("app.py", &guarded)]);
    world.decide("topic", "No guard", "address");
    for (content, expected) in [(&guarded, "addressed"), (&faulty, "confirmed")] {
        world.commit("More", &[("app.py", &format!("{content}# the end\n"))]);
        assert_eq!(world.finding("topic", "No guard")["state"], expected);
    }
}

#[test]
fn missed_lines_are_addressed_only_when_none_is_left() {
    let code = "def one():\n    return 1\n\ndef two():\n    return 2\n";
    let tests = |calls: &str| format!("import m\ndef test_m(): {calls}\n");
    let mut world = World::new(
        &[("m.py", ""), ("test_m.py", &tests("pass"))],
        &[("m.py", code)],
    );
    world.set("TRIBUNAL_EVIDENCE_SECONDS", "600");
    world.ok("verify topic --only tests,coverage");
    has(
        text(&world.finding("topic", "No test runs")["body"]),
        "these are lines 2, 5.",
    );
    let id = world.decide("topic", "No test runs 2", "confirm");
    let after_push = |calls| {
        world.commit("Test more", &[("test_m.py", &tests(calls))]);
        world.ok("verify topic --only tests,coverage");
        let finding = world
            .findings("topic")
            .into_iter()
            .find(|finding| finding["id"] == *id)
            .unwrap();
        format!("{}: {}", text(&finding["state"]), text(&finding["title"]))
    };
    has(
        &after_push("m.one()"),
        "confirmed: No test runs 1 changed line",
    );
    assert_eq!(world.findings("topic").len(), 1);
    assert_eq!(world.finding("topic", "No test runs")["line"], 5);
    has(&after_push("m.one(); m.two()"), "addressed");
}

#[test]
fn a_checks_finding_is_below_the_floor_while_the_checks_do_not_raise_it() {
    let tests = |mark: &str| format!("import pytest\n{mark}\ndef test_one():\n    assert 1\n");
    let world = World::new(&[("test_m.py", &tests(""))], &[]);
    for (mark, state) in [
        ("@pytest.mark.skip", "open"),
        ("# Runs", "below_floor"),
        ("@pytest.mark.skip", "open"),
    ] {
        world.commit("Mark it", &[("test_m.py", &tests(mark))]);
        world.ok("review topic");
        assert_eq!(world.finding("topic", "skipped")["state"], state);
    }
}

#[test]
fn a_conflict_marker_that_is_gone_needs_no_decision() {
    let world = World::new(
        &[("a.txt", "")],
        &[("a.txt", "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> x\n")],
    );
    world.ok("review topic");
    has(
        &world.run("post topic --dry-run").all(),
        "1 error undecided",
    );
    world.commit("Resolve it", &[("a.txt", "a\n")]);
    world.ok("review topic");
    world.commit("Go on", &[("b.txt", "b\n")]);
    let head = world.git("rev-parse topic");
    has(
        &world
            .run(&format!("post topic --dry-run --head {head}"))
            .all(),
        "APPROVE is suggested",
    );
}
