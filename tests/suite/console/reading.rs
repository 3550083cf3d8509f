//! What the screen puts first, and what it gives room to.

use serde_json::json;

use super::{ESC, with_findings};
use super::{finding, row};
use crate::support::{PULL, with};
use crate::support::{World, has, lacks};

#[test]
fn an_empty_pane_takes_no_width() {
    let long_line = format!("x = '{}'", "y".repeat(94));
    let world = World::new(&[], &[("app.py", &format!("{long_line}\n"))]);
    let mut terminal = world.console("topic", 120, 20);
    terminal
        .see(&long_line)
        .see("No findings yet · Nothing has been run");
    lacks(&terminal.text(), "Findings");

    // It still opens with the focus, to say how it is filled, and by itself once it has something to show.
    terminal
        .press("\t")
        .see("runs a review")
        .press("\t\t")
        .see(&long_line);
    world.import("topic", &json!([finding("Too long", 1, "note", 0.9)]));
    terminal.see("Too long").see("Nothing has been run").quit();
}

#[test]
fn product_code_comes_first_whatever_is_below_the_floor() {
    let names = [
        "CHANGELOG.md",
        "Cargo.lock",
        "a_test.go",
        "package.json",
        "z.go",
    ];
    let world = World::new(&[], &names.map(|name| (name, "x\n")));
    let mut doubtful = finding("Odd word", 1, "note", 0.1);
    doubtful["path"] = "CHANGELOG.md".into();
    world.import("topic", &json!([doubtful]));
    let screen = world
        .console("topic", 170, 40)
        .see("Odd word")
        .see("▸ Cargo.lock")
        .text();
    has(row(&screen, "Diff"), "1/5  z.go");
    let places = [
        "▾ z.go",
        "▾ package.json",
        "▾ a_test.go",
        "▾ CHANGELOG.md",
        "▸ Cargo.lock",
    ]
    .map(|header| screen.find(header).unwrap());
    assert!(places.is_sorted(), "{screen}");
}

#[test]
fn a_lock_file_is_a_list_of_packages_until_it_is_opened() {
    let lock = |packages: &[(&str, &str, &str)]| -> String {
        let entry = |(name, version, source): &(&str, &str, &str)| {
            format!("[[package]]\nname = '{name}'\nversion = '{version}'\nsource = '{source}'\n\n")
        };
        packages.iter().map(entry).collect()
    };
    let old = lock(&[
        ("gone", "1.0.0", "index"),
        ("log", "0.4.1", "index"),
        ("rand", "0.8.5", "index"),
        ("url", "2.5.0", "index"),
    ]);
    let new = lock(&[
        ("log", "0.4.2", "index"),
        ("rand", "0.9.0", "index"),
        ("url", "2.5.0", "git+https://fork.example"),
        ("zip", "2.0.0", "index"),
    ]);
    let world = World::new(&[("Cargo.lock", &old)], &[("Cargo.lock", &new)]);
    let mut terminal = world.console("topic", 120, 30);
    let screen = terminal
        .see("lock file · packages: 1 added, 1 removed, 3 changed")
        .text();
    for part in [
        "~ url 2.5.0  ! new source: git+https://fork.example",
        "~ rand 0.8.5 → 0.9.0  ! major version",
        "~ log 0.4.1 → 0.4.2",
        "- gone 1.0.0",
        "+ zip 2.0.0",
    ] {
        has(&screen, part);
    }
    terminal
        .press("jjj\r")
        .see("name = 'zip'")
        .see_no("major version")
        .quit();
}

#[test]
fn a_jump_to_a_definition_and_back_and_the_commit_of_a_line() {
    let world = World::new(
        &[
            (
                "prices.py",
                "RATE = 3\n\ndef discount(price):\n    return price * RATE\n",
            ),
            ("app.py", "import prices\n"),
        ],
        &[("app.py", "import prices\ntotal = prices.discount(7)\n")],
    );
    let mut terminal = world.console("topic", 120, 30);
    terminal
        .go_to("discount(7)")
        .press("@")
        .see("Change it")
        .see("part of this change")
        .press(ESC)
        .see_no("last commit");
    terminal
        .press(">")
        .see("def discount(price)")
        .press("@")
        .see("touch prices.py:3")
        .see("Start")
        .press(ESC)
        .see_no("last commit");
    terminal.press("<").comment("app.py:2", "Back here").quit();
}

#[test]
fn comments_and_threads_are_shown_in_full_between_the_lines() {
    let mut world = World::plain();
    let server = world.serve();
    let body = format!(
        "{}at the very end.\n\n```suggestion\nvalue_13 = cached(13)\n```",
        "Many words come first. ".repeat(30)
    );
    let head = world.git("rev-parse HEAD");
    server.call(
        "someone",
        "POST",
        "pulls/1/comments",
        json!({ "body": body, "path": "app.py", "line": 13, "side": "RIGHT", "commit_id": head }),
    );
    let mut terminal = world.console(PULL, 170, 40);
    terminal
        .see("┃ someone")
        .see("at the very end.")
        .see("┃ - value_13 = changed(13)")
        .see("┃ + value_13 = cached(13)");
    terminal
        .go_to("value_11 ")
        .comment("app.py:11", "First line\rSecond line");
    let screen = terminal.see("┃ First line").see("┃ Second line").text();
    has(row(&screen, "value_11 "), "◆");
    terminal.quit();
}

#[test]
fn the_split_view_has_a_divider_and_takes_a_comment_on_its_old_side() {
    let world = World::plain();
    let mut terminal = world.console("topic", 90, 30);
    has(
        row(&terminal.see("changed(13)").text(), "value_12"),
        " 12  12 ",
    );
    terminal
        .press("t")
        .see("too narrow to split")
        .resize(200, 30)
        .see(&"─".repeat(150))
        .press("t");
    terminal.until("two sides", |output| {
        output
            .text()
            .lines()
            .any(|row| row.contains("compute(13)") && row.contains("│  13 +"))
    });
    terminal
        .go_to("changed(13)")
        .press("h")
        .comment("app.py:13", "Why did this go?")
        .see("┃ Why did this go?");
    assert_eq!(world.finding("topic", "Why did")["side"], "old");
    terminal.quit();
}

#[test]
fn a_long_list_of_findings_has_one_row_for_each() {
    let world = World::plain();
    let many = (1..=100).map(|line| {
        with(
            finding(&format!("Problem {line}."), line, "warning", 0.9),
            "sources",
            &json!([{ "name": "bot", "rule": format!("R{line}") }]),
        )
    });
    world.import("topic", &many.collect());
    let screen = world.console("topic", 120, 40).see("100 open").text();
    assert!(screen.matches("● W bot R").count() > 25, "{screen}");
}

#[test]
fn the_backlog_previews_files_and_findings() {
    let world = with_findings();
    world
        .console("", 100, 30)
        .see("1 error +3")
        .see("error app.py:13 Result is ignored")
        .see("app.py  +1 -1")
        .quit();
}
