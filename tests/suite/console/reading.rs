//! What the screen puts first, and what it gives room to.

use super::{finding, row};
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
    world.import(
        "topic",
        &serde_json::json!([finding("Too long", 1, "note", 0.9)]),
    );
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
    world.import("topic", &serde_json::json!([doubtful]));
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
