//! What outlives the console, and what it leaves behind.

use rustix::process::{Signal, WaitOptions, waitpid};
use serde_json::json;

use super::{ESC, REDO, SAVE, row, state, with_findings};
use crate::support::terminal::eventually;
use crate::support::{World, has, numbered};

/// For a write that the screen gives no sign of.
fn wait_until_stored(world: &World, part: &str) {
    let path = world
        .root
        .path()
        .join("home/.local/share/tribunal/store.sqlite");
    let store =
        rusqlite::Connection::open_with_flags(path, rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY)
            .unwrap();
    let query = "SELECT EXISTS (SELECT 1 FROM slots WHERE instr(data, ?1))";
    eventually(part, || {
        store.query_row(query, [part], |row| row.get(0)).unwrap()
    });
}

#[test]
fn a_decision_survives_a_kill_and_can_still_be_undone_and_redone() {
    let world = with_findings();
    let mut console = world.console("topic", 80, 24);
    console
        .see("3 open")
        .press("ad")
        .see("1 confirmed · 1 dropped")
        .signal(Signal::KILL);
    console.child.wait().unwrap();
    assert_eq!(
        [state(&world, "Result"), state(&world, "Slow")],
        ["confirmed", "dropped"]
    );

    let mut console = world.console("topic", 80, 24);
    console
        .see("1 open")
        .see("Unclear name")
        .press("u")
        .see("2 open")
        .see("Slow on long input");
    console
        .press("uu")
        .see("nothing to undo")
        .see("3 open")
        .press(REDO)
        .see("1 confirmed")
        .quit();
    assert_eq!(
        [state(&world, "Result"), state(&world, "Slow")],
        ["confirmed", "open"]
    );
}

#[test]
fn the_terminal_is_given_back_on_every_exit_and_keys_before_it_count() {
    let world = with_findings();
    assert_eq!(
        world
            .console("topic", 80, 24)
            .see("3 open")
            .press("aq")
            .ended(),
        0
    );
    assert_eq!(state(&world, "Result"), "confirmed");
    for signal in [Signal::TERM, Signal::HUP, Signal::INT] {
        let mut console = world.console("topic", 80, 24);
        console.see("2 open").press("?").see("Help").signal(signal);
        assert_eq!(console.ended(), 0);
    }
    let mut console = world.console("no-such-branch", 80, 24);
    assert_eq!(console.ended(), 2);
    console.see("no-such-branch");
}

#[test]
fn a_suspended_console_gives_the_terminal_back_and_comes_back_whole() {
    let world = with_findings();
    let mut console = world.console("topic", 80, 24);
    console
        .see("3 open")
        .press("\x1a")
        .until("the shell's screen", |output| {
            !output.parser.screen().alternate_screen()
        });
    let (_, status) = waitpid(Some(console.pid()), WaitOptions::UNTRACED)
        .unwrap()
        .unwrap();
    assert!(status.stopped());
    console.signal(Signal::CONT);
    console
        .see("changed(13)")
        .press("a")
        .see("1 confirmed")
        .quit();
}

#[test]
fn the_terminal_is_given_back_on_a_panic() {
    // The test runs itself again in a terminal, as the program that panics.
    if std::env::var_os("PANIC_WITH_THE_SCREEN").is_some() {
        let _screen = tribunal::tui::terminal::Screen::take(true).unwrap();
        std::thread::spawn(|| panic!("a worker failed"))
            .join()
            .unwrap();
    }
    let mut world = World::plain();
    world.set("PANIC_WITH_THE_SCREEN", "1");
    let words = "--exact console::survival::the_terminal_is_given_back_on_a_panic --nocapture";
    let mut program = world.in_terminal(
        std::env::current_exe().unwrap().to_str().unwrap(),
        words,
        120,
        40,
    );
    assert_eq!(program.ended(), 3);
    has(&program.see("a worker failed").raw(), "\x1b[?1049h");
}

#[test]
fn two_consoles_and_the_command_line_share_one_store() {
    let world = with_findings();
    let mut one = world.console("topic", 120, 30);
    let mut other = world.console("topic", 80, 24);
    other.see("3 open");
    one.see("3 open").press("a");
    other
        .see("1 confirmed")
        .see("Slow on long input")
        .press("d");
    one.see("1 confirmed · 1 dropped");
    world.decide("topic", "Cache", "escalate");
    for console in [&mut one, &mut other] {
        console.see("1 escalated").see_no("below floor").quit();
    }
}

#[test]
fn a_draft_survives_escape_and_a_kill() {
    let world = World::plain();
    let mut console = world.console("topic", 120, 30);
    console
        .see("No findings yet")
        .go_to("changed(13)")
        .press("cFirst thought");
    // This spelling of Esc cannot be taken for Alt, so the editor is open again before the store has answered.
    console
        .press("\x1b[27uc, and a second")
        .see("First thought, and a second");
    wait_until_stored(&world, "and a second");
    console.signal(Signal::KILL);
    console.child.wait().unwrap();

    let mut console = world.console("topic", 120, 30);
    console
        .see("1 unsaved")
        .see("13 +✎")
        .press("W\r")
        .see("Comment on app.py:13")
        .see("First thought, and a second");
    console
        .press(ESC)
        .see("your text is kept")
        .press("W\r")
        .see("Comment on")
        .press(SAVE);
    console.see("1 confirmed").see_no("unsaved").quit();
    assert_eq!(
        world.finding("topic", "First thought, and a second")["line"],
        13
    );
}

#[test]
fn viewed_marks_and_drafts_follow_a_push_and_a_kill() {
    let changed = |name: &str| numbered(9).replace("compute(5)", name);
    let world = World::new(
        &[("a.py", &numbered(9)), ("b.py", &numbered(9))],
        &[("a.py", &changed("in_a()")), ("b.py", &changed("in_b()"))],
    );
    let mut console = world.console("topic", 130, 40);
    console
        .see("No findings yet")
        .go_to("in_a")
        .press("cAbout A")
        .press(ESC)
        .see("1 unsaved")
        .press(" ");
    console
        .go_to("in_b")
        .press("cAbout B")
        .press(ESC)
        .see("2 unsaved")
        .press(" ")
        .see_no("in_b");
    // The store takes its work in order, so its answer to this comes after the marks.
    console.press("u").see("nothing to undo");
    world.commit(
        "Push",
        &[(
            "b.py",
            &format!("import os\nimport sys\n{}", changed("in_b()")),
        )],
    );
    console.signal(Signal::KILL);

    let mut console = world.console("topic", 130, 40);
    let screen = console
        .see("2 unsaved")
        .see("folded: viewed")
        .see("7 +✎")
        .text();
    has(row(&screen, "▸ a.py"), "✓ viewed");
    assert_eq!(screen.matches("✓ viewed").count(), 1, "{screen}");
    console
        .press("W")
        .see("a.py:5: About A")
        .see("b.py:7: About B")
        .quit();
}

#[test]
fn a_burst_of_keys_does_what_the_same_keys_do_slowly() {
    let world = World::new(&[], &[]);
    for file in 0..30 {
        world.write(&format!("f{file:02}.py"), numbered(50));
    }
    world.commit("Add them", &[("z.py", "first\nneedle\nneedle again\n")]);
    let found = json!([
        { "title": "Grave", "severity": "error", "path": "f00.py", "line": 30 },
        { "title": "Far", "severity": "note", "path": "f20.py", "line": 30 },
    ]);
    world.import("topic", &found);
    let mut console = world.console("topic", 160, 40);
    console.see("f00.py").press(&format!(
        "audcHere{SAVE}d/needle\rncThere{SAVE}psFine{SAVE}"
    ));
    console
        .see("VERDICT")
        .see_no("Summary: what")
        .see("Fine")
        .quit();
    let expected = [
        ("Grave", "dropped", "f00.py", 30),
        ("Far", "open", "f20.py", 30),
        ("Here", "dropped", "f20.py", 30),
        ("There", "confirmed", "z.py", 3),
    ];
    for (title, state, path, line) in expected {
        let finding = world.finding("topic", title);
        let facts = json!([finding["state"], finding["path"], finding["line"]]);
        assert_eq!(facts, json!([state, path, line]), "{title}");
    }
}
