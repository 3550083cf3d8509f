//! The whole job, from opening a change to its verdict.

use serde_json::json;

use super::{ESC, REFRESH, SAVE, with_findings};
use crate::github::Reply;
use crate::support::{PULL, World, has, lacks, numbered, text};

#[test]
fn a_pull_request_is_opened_run_triaged_and_posted() {
    let test = "from calc import add\n\ndef test_zero():\n    assert add(2, 0) == 2\n";
    let mut world = World::new(
        &[
            ("calc.py", "def add(a, b):\n    return a + b\n"),
            ("test_calc.py", test),
        ],
        &[("calc.py", "def add(a, b):\n    return a - b\n")],
    );
    let server = world.serve();
    let mut console = world.console(PULL, 170, 40);
    console
        .see("acme/project #1")
        .see("return a - b")
        .see("No findings yet");

    world.import(
        PULL,
        &json!([
            {
                "title": "Parameters lack types",
                "path": "calc.py",
                "line": 1,
                "severity": "warning",
                "confidence": 0.9,
            },
            {
                "title": "Only zero is tested",
                "path": "test_calc.py",
                "line": 4,
                "severity": "warning",
                "confidence": 0.8,
            },
            {
                "title": "It subtracts",
                "path": "calc.py",
                "line": 2,
                "severity": "error",
                "confidence": 0.4,
                "scenario": "add(2, 1) gives 1",
            },
        ]),
    );
    console
        .see("2 open · 1 below floor")
        .press("r")
        .see("✓ tests     1 pass")
        .idle();
    console
        .press("b")
        .see(".40 under floor .60")
        .press("a")
        .see("1 confirmed")
        .see("2 +◆");
    console.see("▸● warning  .90").press("d").see("1 dropped");
    console
        .see("▸● warning  .80")
        .press("e")
        .see("nothing is left open")
        .idle();
    console
        .press("p")
        .see("VERDICT: REQUEST-CHANGES")
        .press("s")
        .see("Summary: what");
    console
        .press("The sign is wrong.")
        .press(SAVE)
        .see_no("Summary: what")
        .see("sign is wrong.");
    console
        .press("\r")
        .see("y posts REQUEST-CHANGES to acme/project#1 (2 writes)");
    assert!(
        server.state().reviews.is_empty() && server.state().issues.is_empty(),
        "nothing goes before the yes"
    );
    assert_eq!(console.press("y").ended(), 0);
    console.see("posted REQUEST-CHANGES on acme/project#1");

    let state = server.state();
    let ([(_, review)], [(_, inline)], [issue]) =
        (&state.reviews[..], &state.inline[..], &state.issues[..])
    else {
        panic!(
            "{:?}\n{:?}\n{:?}",
            state.reviews, state.inline, state.issues
        )
    };
    assert_eq!(review["state"], "CHANGES_REQUESTED");
    for part in ["The sign is wrong.", "Only zero is tested", "tests: pass"] {
        has(text(&review["body"]), part);
    }
    lacks(text(&review["body"]), "lack types");
    has(text(&inline["body"]), "add(2, 1) gives 1");
    assert_eq!(
        (&inline["path"], &inline["line"]),
        (&json!("calc.py"), &json!(2))
    );
    has(text(&inline["body"]), "It subtracts");
    has(text(&issue["title"]), "Only zero is tested");
}

#[test]
fn a_refusal_or_a_moved_head_stops_the_post_and_loses_nothing() {
    let mut world = World::plain();
    let server = world.serve();
    let mut console = world.console(PULL, 120, 40);
    console
        .see("changed(13)")
        .go_to("changed(13)")
        .comment("app.py:13", "Why this?")
        .see("1 confirmed");
    server.fault("POST pulls/1/reviews", 1, |_, _| {
        Reply::error(422, "Unprocessable Entity")
    });
    console
        .press("p")
        .see("VERDICT: APPROVE")
        .press("\r")
        .see("y posts")
        .press("n")
        .see_no("y posts");
    console
        .press("\ry")
        .see("Unprocessable Entity")
        .see("Why this?");

    world.commit(
        "Push",
        &[(
            "app.py",
            &format!(
                "import os\n{}",
                numbered(100).replace("compute(13)", "changed(13)")
            ),
        )],
    );
    console.press("\ry").see_no("Unprocessable Entity").see("✗");
    assert!(server.state().reviews.is_empty());
    console
        .press(ESC)
        .see_no("Verdict")
        .press(REFRESH)
        .see("app.py:14")
        .see("+2 -1");
    console
        .press("p")
        .see("VERDICT: APPROVE")
        .press("\r")
        .see("y posts")
        .press("y");
    assert_eq!(console.ended(), 0);
    let state = server.state();
    assert_eq!(
        (state.reviews.len(), &state.inline[0].1["line"]),
        (1, &json!(14))
    );
}

#[test]
fn a_local_review_is_printed_and_a_blocker_forbids_approval() {
    let world = with_findings();
    let mut console = world.console("topic", 80, 24);
    console
        .see("3 open")
        .press("a")
        .see("1 confirmed")
        .press("p")
        .see("VERDICT: REQUEST-CHANGES");
    console
        .press("vvvv")
        .see("APPROVE is refused")
        .see_no("Enter print");
    assert_eq!(console.press("v\r").ended(), 0);
    console.see("VERDICT: REQUEST-CHANGES").see("app.py:13");
}

#[test]
fn the_demo_runs_by_itself_and_its_doubtful_finding_reproduces() {
    let world = World::plain();
    let mut console = world.console("demo", 170, 40);
    console
        .see("Progress notes before each step")
        .see("✓ tests     4 pass")
        .see("✗ proof     reproduces")
        .idle();
    console
        .see("2 below floor")
        .press("b")
        .see(".50 under floor .60")
        .see("table.recent(id, WINDOW)");
    console
        .press("r")
        .see("1 below floor")
        .see("✗ reproduced")
        .see("keeps_ten_turns");
    console.press("q").see("Backlog").see("shorter-window");
    assert_eq!(console.press("q").ended(), 0);
}

#[test]
fn a_narrow_screen_tells_of_a_run_from_any_pane() {
    let test = |claim: &str| format!("def test_it():\n    assert {claim}\n");
    let world = World::new(
        &[("test_it.py", &test("True"))],
        &[("test_it.py", &test("False"))],
    );
    let mut console = world.console("topic", 80, 24);
    console
        .see("assert False")
        .press("r")
        .see(" tests: regression ")
        .idle()
        .see_no("◐")
        .see("1 open")
        .quit();
}

#[test]
fn a_run_streams_its_log_and_can_be_cancelled() {
    let endless = "import threading\n\ndef test_waits():\n    threading.Event().wait()\n";
    let world = World::new(
        &[("test_wait.py", "def test_waits(): pass\n")],
        &[("test_wait.py", endless)],
    );
    let mut console = world.console("topic", 170, 40);
    console
        .see("Nothing has been run")
        .press("r")
        .see("collect")
        .see("X cancel");
    console
        .resize(80, 24)
        .see("Findings  Runs ─╮")
        .see("◐")
        .press("X")
        .see("cancelled")
        .idle()
        .quit();
}
