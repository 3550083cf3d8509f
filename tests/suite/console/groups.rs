//! A linter's findings in the console, and text as terminals and old files bring it.

use super::{SAVE, state};
use crate::support::{World, has, lacks, text};

#[test]
fn a_rules_findings_share_a_row_and_one_key_decides_or_mutes_them() {
    let base = [
        ("ruff.toml", "[lint]\nselect = ['F']\n"),
        ("a.py", "import old\n"),
    ];
    let world = World::new(
        &base,
        &[(
            "a.py",
            "import aa\nimport bb\nimport cc\nimport dd\nimport old\nprint(ee)\n",
        )],
    );
    let mut terminal = world.console("topic", 170, 40);
    terminal
        .see("No findings yet")
        .press("r")
        .see("+3 more")
        .see("ruff      5 new")
        .idle();
    lacks(&terminal.text(), "F401 `bb`");

    // The usual keys still decide one finding.
    terminal
        .press("d")
        .see("F401 `aa`")
        .press("a")
        .see("+2 more");
    terminal
        .press("B")
        .see_no("+2 more")
        .press("B")
        .see("+2 more");
    terminal
        .press("H")
        .see("ruff:F401 is muted in this repository");
    assert_eq!(state(&world, "`cc`"), "below_floor");
    terminal
        .press("H")
        .see("no longer muted")
        .press("#")
        .see("dropped 3 findings");
    assert_eq!(
        [state(&world, "`aa`"), state(&world, "`dd`")],
        ["confirmed", "dropped"]
    );
    terminal.press("u").see("+2 more").quit();
}

#[test]
fn a_line_feed_is_a_new_line_in_a_comment() {
    let world = World::plain();
    let mut terminal = world.console("topic", 120, 30);
    terminal
        .see("changed(13)")
        .press("c")
        .see("Comment on")
        .press("one\ntwo\r\nthree\n\nfour")
        .press(SAVE)
        .see_no("Comment on")
        .see("you")
        .quit();
    assert_eq!(
        text(&world.finding("topic", "one")["body"]),
        "two\nthree\n\nfour"
    );
}

#[test]
fn bytes_that_are_not_utf8_are_visible() {
    let world = World::new(&[], &[]);
    world.write("a.txt", b"caf\xe9 \xc3\xa9\n");
    world.commit("One", &[]);
    world.git("branch -f main");
    world.write("a.txt", b"caf\xe8 \xc3\xa9\n");
    world.commit("Two", &[]);
    let screen = world.console("topic", 120, 30).see(r"caf\xe8 é").text();
    has(&screen, r"caf\xe9 é");
}
