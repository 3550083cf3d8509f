//! Every view opens and does its job.

use serde_json::json;

use super::{ESC, FIND_FILE, SAVE, row, state, with_findings};
use crate::support::{PULL, World, has, lacks, numbered, text};

#[test]
fn the_diff_splits_searches_folds_and_finds_files() {
    let changed = |name: &str| numbered(60).replace("compute(30)", name);
    let long = format!("{}/deep.py", "folder/".repeat(12) + "last");
    let world = World::new(
        &[("a.py", &numbered(60)), (&long, &numbered(60))],
        &[
            ("a.py", &changed("needle(1)")),
            (&long, &changed("needle(2)")),
            ("Cargo.lock", "locked\n"),
        ],
    );
    let mut console = world.console("topic", 160, 40);
    console
        .see("No findings yet")
        .see("needle(2)")
        .see("folded")
        .see_no("locked")
        .press("}}\r")
        .see("locked")
        .press("gt");
    console.until("both sides on a row", |output| {
        output
            .text()
            .lines()
            .any(|row| row.contains("compute(30)") && row.contains("needle(1)"))
    });
    console
        .press("t/needle\r")
        .see("/needle  1/2  1/3")
        .press("n")
        .see("/needle  2/2  2/3");
    console
        .press("N")
        .see("/needle  1/2")
        .press("/absent\r")
        .see("no match")
        .press(ESC)
        .see_no("no match");
    console
        .press("z")
        .see("value_20 ")
        .press("z")
        .see_no("value_20 ");
    console
        .press(" ")
        .see("Diff  2/3")
        .press("{")
        .see("folded: viewed")
        .see_no("needle(1)")
        .press("T")
        .see("1 viewed")
        .press("T")
        .see_no("1 viewed");
    console
        .press(FIND_FILE)
        .see("Go to a file  3/3")
        .press("Cargo")
        .see("Go to a file  1/3")
        .press("\r")
        .see("Diff  3/3");
    console
        .resize(80, 24)
        .see("Findings  Runs")
        .press(FIND_FILE)
        .press("deep\r")
        .see("Diff  2/3")
        .see("last/deep.py +1 -1");
    has(row(&console.text(), "Diff  2/3"), "last/deep.py");
    console
        .resize(20, 5)
        .see("larger")
        .resize(120, 30)
        .see("No findings yet")
        .quit();
}

#[test]
fn a_filtered_set_is_decided_and_undone_as_one_step() {
    let world = with_findings();
    let mut console = world.console("topic", 170, 40);
    console
        .see("3 open")
        .press("Fseverity:warnin_\r")
        .see("is not a filter");
    console
        .press("F\x7fg\r")
        .see("1/2  severity:warning")
        .see_no("Result is ignored");
    console
        .press("A")
        .see("Decide 2 undecided findings")
        .press("drop\r")
        .see("2 open · 2 dropped");
    assert_eq!(
        ["Result", "Slow", "Cache"].map(|title| state(&world, title)),
        ["open", "dropped", "dropped"]
    );
    console
        .press("%")
        .see("Your record")
        .see("0/2")
        .press("q")
        .see_no("Your record");
    console
        .press("u")
        .see("3 open · 1 below floor")
        .press("F absent\r")
        .see("None of the 4 findings");
    console
        .press("+++")
        .see("2 open · 2 below floor")
        .press(":lower floor\r")
        .see("3 open · 1 below floor")
        .quit();
}

#[test]
fn findings_are_edited_by_keys_paste_and_the_users_editor() {
    let mut world = with_findings();
    world.set("EDITOR", "echo 'From the editor' >");
    world.settings("[keys]\nconfirm = [\"ctrl-y\"]\n");
    let mut console = world.console("topic", 170, 40);
    console
        .see("3 open")
        .press("iseverity\rnote\r")
        .see("● note     .90");
    console
        .press("itext\r")
        .see("first line is the title")
        .press("\x1b[200~\r\rPasted quad\x1b[201~")
        .press(SAVE);
    console
        .see_no("first line is the title")
        .see("Pasted quad")
        .see("Ctrl-y confirm")
        .press("\x19")
        .see("1 confirmed");
    console
        .press("c\x0f")
        .see("From the editor")
        .press("\x14")
        .press(SAVE)
        .see("2 confirmed")
        .quit();
    let edited = world.finding("topic", "Result");
    let own = world.finding("topic", "From the editor");
    assert_eq!(
        [&edited["severity"], &edited["body"], &own["severity"]],
        ["note", "Pasted quad", "error"]
    );
}

#[test]
fn a_click_selects_a_finding_and_the_diff_follows() {
    let world = with_findings();
    let mut console = world.console("topic", 120, 40);
    let screen = console.see("Cache goes stale").text();
    let y = screen
        .lines()
        .position(|row| row.contains("Cache goes stale"))
        .unwrap()
        + 1;
    console
        .press(&format!("\x1b[<0;100;{y}M"))
        .see("80  ○◂value_80")
        .press("\r")
        .see("own words")
        .press("\r")
        .see("As bot wrote it")
        .quit();
}

#[test]
fn the_conversation_shows_threads_and_checks_and_replies_after_a_preview() {
    let mut world = World::plain();
    let server = world.serve();
    server.call(
        "colleague",
        "POST",
        "pulls/1/comments",
        json!({ "path": "app.py", "line": 13, "body": "Is this safe?" }),
    );
    let head = world.git("rev-parse topic");
    let checks = (1..=300).map(|number| {
        (
            head.clone(),
            format!("job{number}"),
            Some("success".into()),
            Vec::new(),
        )
    });
    server.state().check_runs.extend(checks);
    let mut console = world.console(PULL, 120, 40);
    console
        .see("┃ Is this safe?")
        .see("checks ✓")
        .press("v")
        .see("Conversation  303/303");
    console
        .press("safe\r")
        .see("c reply")
        .press("c")
        .see("Reply at")
        .press("It is.")
        .press(SAVE)
        .see("y send it");
    assert_eq!(server.state().inline.len(), 1);
    console.press("y").see("✓ sent").see("┃ It is.");
    has(text(&server.state().inline[1].1["body"]), "It is.");
    console
        .press("vsafe\r")
        .see("x resolve")
        .press("x")
        .see("y send it")
        .press("y")
        .see("resolved, ")
        .quit();
    assert_eq!(server.state().resolved.len(), 1);
}

#[test]
fn the_backlog_filters_opens_and_goes_on_after_a_post() {
    let mut world = World::plain();
    world.commit_on("zebra", "Add stripes", &[("stripes.py", "stripes = 3\n")]);
    let server = world.serve();
    world.git(&format!(
        "remote add origin {}/acme/project.git",
        server.url
    ));
    let mut console = world.console("", 120, 30);
    console
        .see("2 changes")
        .see("#2")
        .press("/stripes")
        .see("1/1")
        .press("\r");
    lacks(&console.see_no("Filter the backlog").text(), "Change it");
    console
        .press(ESC)
        .see("Change it")
        .press("/stripes\r\r")
        .see("stripes = 3")
        .press("q")
        .see("Backlog");
    console
        .press(ESC)
        .see("Change it")
        .press("g\r")
        .see("No findings yet");
    let (first, next) = if console.text().contains("project #1") {
        (1, "project #2")
    } else {
        (2, "project #1")
    };
    console
        .press("p")
        .see("VERDICT: APPROVE")
        .press("\ry")
        .see(next)
        .see("No findings yet")
        .quit();
    assert_eq!(
        server
            .state()
            .reviews
            .iter()
            .map(|(pull, _)| *pull)
            .collect::<Vec<_>>(),
        [first]
    );
}

#[test]
fn the_queue_lists_what_was_picked_and_asks_before_it_runs() {
    let world = World::plain();
    let mut console = world.console("topic", 120, 30);
    console
        .see("No findings yet")
        .press("Q")
        .see("Landing queue")
        .see("There is nothing here")
        .press(ESC);
    console
        .see_no("Landing queue")
        .press("p")
        .see("VERDICT: APPROVE")
        .press("\r")
        .ended();
    let mut console = world.console("topic", 120, 30);
    console
        .see("No findings yet")
        .press(":land: add\r")
        .see("picked")
        .press("Q")
        .see("◐ queued")
        .see("main...topic");
    console
        .press("\r")
        .see("y run the queue")
        .press("n")
        .see_no("run the queue")
        .quit();
    assert_eq!(world.git("rev-parse main"), world.git("rev-parse topic~1"));
}

#[test]
fn findings_are_joined_and_split_again() {
    let world = with_findings();
    let mut console = world.console("topic", 170, 40);
    console
        .see("3 open")
        .press("K")
        .see("✗")
        .press("J")
        .see("Join which finding")
        .press("Unclear\r")
        .see("joined");
    console
        .see("2 open")
        .see_no("Unclear name")
        .press("\t\r")
        .see("Unclear name")
        .press(ESC)
        .see_no("wrote it");
    assert_eq!(world.findings("topic").len(), 3);
    console
        .press("K")
        .see("split into 2 findings")
        .see("3 open")
        .see("Unclear name");
    console
        .press("u")
        .see("2 open")
        .press("u")
        .see("3 open")
        .quit();
    assert_eq!(world.finding("topic", "Unclear")["line"], 15);
}

#[test]
fn a_draft_keeps_its_severity() {
    let world = World::plain();
    let mut console = world.console("topic", 120, 30);
    console
        .see("No findings yet")
        .go_to("changed(13)")
        .press("cA small\x14\x14 thing")
        .see("app.py:13  note")
        .quit();
    let mut console = world.console("topic", 120, 30);
    console
        .see("1 unsaved")
        .press("W\r")
        .see("app.py:13  note")
        .see("A small thing")
        .press("\x14")
        .see("app.py:13  question")
        .press("\x14\x14");
    console
        .see("app.py:13  error")
        .press(ESC)
        .see("your text is kept")
        .see("1 unsaved")
        .press("W\r");
    console
        .see("app.py:13  error")
        .press(SAVE)
        .see("1 confirmed")
        .see_no("unsaved")
        .quit();
    assert_eq!(world.finding("topic", "A small thing")["severity"], "error");
}
