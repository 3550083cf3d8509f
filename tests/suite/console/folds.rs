//! Moved, reformatted and renamed code is folded, and a real edit among it is not.

use super::ESC;
use super::row;
use crate::support::{World, has, lacks, numbered};

const WHITE_SPACE: &str = "\x17";

fn function(name: &str) -> String {
    let steps: String = (1..=40)
        .map(|step| format!("    total += {name}_step({step})\n"))
        .collect();
    format!("def {name}(total):\n{steps}    return total\n")
}

#[test]
fn a_move_folds_and_the_edit_inside_it_stays_open() {
    let moved = function("parse");
    let edited = moved.replace("step(20)", "step(2000)");
    let world = World::new(
        &[("utils.py", &(numbered(60) + &moved))],
        &[("utils.py", &numbered(60)), ("parsing.py", &edited)],
    );
    let mut terminal = world.console("topic", 120, 40);
    let screen = terminal
        .see("18 lines moved from utils.py:61")
        .see("2 to read")
        .text();
    for part in [
        "! edited during the move",
        "was -      total += parse_step(20)",
        "21 +      total += parse_step(2000)",
        "20 »",
        "20 lines moved to parsing.py:1",
    ] {
        has(&screen, part);
    }
    lacks(&screen, "parse_step(5)");
    // The cursor is on the edit.
    terminal
        .press("c")
        .see("Comment on parsing.py:21 ")
        .press(ESC)
        .see_no("Comment on");
    terminal
        .press("gj\r")
        .see("parse_step(5)")
        .see_no("18 lines moved from");
    terminal
        .press("~")
        .see_no("lines moved")
        .press("~")
        .see("18 lines moved from")
        .quit();
}

#[test]
fn statements_that_change_places_in_a_file_are_not_folded() {
    let block = |name: &str, lines: u32| {
        (0..lines)
            .map(|line| format!("    {name}_request({line})\n"))
            .collect::<String>()
    };
    let (check, serve) = (block("check", 6), block("serve", 9));
    let world = World::new(
        &[("app.py", &format!("def f():\n{check}{serve}"))],
        &[("app.py", &format!("def f():\n{serve}{check}"))],
    );
    world
        .console("topic", 120, 40)
        .press("1")
        .see("12 changed lines to read")
        .quit();
}

#[test]
fn code_that_moves_into_other_surroundings_is_not_folded() {
    let wipe = function("wipe");
    let method: String = wipe.lines().map(|line| format!("    {line}\n")).collect();
    let statements = wipe.split_once('\n').unwrap().1;
    let cases = [
        (
            "class Admin:\n    a = 1\n",
            "class Guest:\n    b = 2\n",
            method.as_str(),
        ),
        (
            "def pay():\n    a = 1\n",
            "def unused():\n    b = 2\n",
            statements,
        ),
        ("a = 1\n@login_required\n", "b = 2\n", wipe.as_str()),
    ];
    for (from, to, code) in cases {
        let world = World::new(
            &[("a.py", &format!("{from}{code}")), ("b.py", to)],
            &[("a.py", from), ("b.py", &format!("{to}{code}"))],
        );
        let total = code.lines().count() * 2;
        world
            .console("topic", 120, 40)
            .press("1")
            .see(&format!("│ {total} changed lines to read"))
            .quit();
    }
}

#[test]
fn a_move_is_found_among_hundreds_of_files() {
    let moved = function("parse");
    let (before, after) = (numbered(60) + &moved, numbered(60));
    let names: Vec<String> = (0..250).map(|number| format!("{number}.txt")).collect();
    let mut change = vec![("utils.py", after.as_str()), ("parsing.py", &moved)];
    change.extend(names.iter().map(|name| (name.as_str(), "no newline")));
    World::new(&[("utils.py", &before)], &change)
        .console("topic", 120, 40)
        .see("42 lines moved from utils.py:61")
        .see("250 to read")
        .quit();
}

#[test]
fn another_function_or_a_key_is_no_rename() {
    let files = |call: &str, name: &str| {
        let mut files = vec![(
            "z.js".to_owned(),
            format!("export function {name}() {{}}\n"),
        )];
        let uses = [
            format!("hash.{call}(x)"),
            format!("hash.{call}(y)"),
            format!("hash.{call}(z)"),
            format!("send({{ {name} }})"),
            format!("form.{name}()"),
            format!("{name}()"),
        ];
        files.extend(
            uses.iter()
                .enumerate()
                .map(|(index, code)| (format!("{index}.js"), format!("{code};\n"))),
        );
        files
    };
    let (before, after) = (files("sha256", "isValid"), files("md5", "check"));
    let [before, after] = [&before, &after].map(|files| {
        files
            .iter()
            .map(|(path, text)| (path.as_str(), text.as_str()))
            .collect::<Vec<_>>()
    });
    World::new(&before, &after)
        .console("topic", 120, 40)
        .press("1")
        .see("12 of 14 changed lines to read")
        .quit();
}

#[test]
fn a_reformat_opens_at_its_one_real_edit() {
    let old = "def check(a,b):\n  name='x'\n  if a>b:\n    return call(a,b)\n  return None\n";
    let new = "def check(a, b):\n    name = \"x\"\n    if a > b:\n        return call(\n            a,\n            b,\n        )\n    return None\n";
    let names: Vec<String> = (10..25).map(|number| format!("m{number}.py")).collect();
    let with_edit = new.replace("a > b", "a >= b");
    let before: Vec<_> = names.iter().map(|name| (name.as_str(), old)).collect();
    let mut after: Vec<_> = names.iter().map(|name| (name.as_str(), new)).collect();
    after[14].1 = &with_edit;
    let world = World::new(&before, &after);
    let mut terminal = world.console("topic", 120, 24);
    let screen = terminal.see("if a >= b:").see("2 to read").text();
    has(row(&screen, "if a >= b:"), " +  ");
    has(row(&screen, "name = \"x\""), " ~  ");
    terminal
        .press("1")
        .see("2 of 195 changed lines to read, in 15 files. The rest: 193 reformatted.")
        .press(ESC)
        .see_no("Overview");
    terminal
        .press("g")
        .see("⋯ 8 lines · has only changes of formatting")
        .press("j\r")
        .see("name='x'");
    terminal.quit();
}

#[test]
fn a_repeated_rename_is_shown_once_but_not_in_a_string() {
    let files = |name: &str| {
        [
            ("a.py", format!("import z\n\nprint(z.{name}(1))\n")),
            ("b.py", format!("import z\n\nprint(z.{name}(2))\n")),
            ("c.py", format!("import z\n\nprint(getattr(z, '{name}'))\n")),
            (
                "z.py",
                format!("import os\n\ndef {name}(x):\n    return x\n"),
            ),
        ]
    };
    let (before, after) = (files("load"), files("fetch"));
    let world = World::new(
        &before.each_ref().map(|(path, text)| (*path, text.as_str())),
        &after.each_ref().map(|(path, text)| (*path, text.as_str())),
    );
    let screen = world.console("topic", 120, 40).see("4 to read").text();
    assert_eq!(
        screen.matches("has only the rename load → fetch").count(),
        2,
        "{screen}"
    );
    has(&screen, "def fetch(x)");
    has(&screen, "getattr(z, 'fetch')");
    lacks(&screen, "z.fetch(1)");
}

#[test]
fn folds_that_are_found_after_a_key_leave_the_screen_as_it_is() {
    let world = World::new(
        &[("a.py", "x=1\ny=2\n"), ("b.py", "z = 1\n")],
        &[("a.py", "x = 1\ny = 2\n"), ("b.py", "z = 2\n")],
    );
    let mut terminal = world.console("topic", 120, 30);
    // Reading the files again, after these keys, runs the analysis again.
    terminal
        .see("2 to read")
        .press(WHITE_SPACE)
        .see("[white space ignored]")
        .see("only white space changed")
        .see_no("to read");
    has(
        &terminal
            .press(WHITE_SPACE)
            .see("2 to read")
            .see("x=1")
            .text(),
        "y=2",
    );
    terminal
        .press("~")
        .see("only changes of formatting")
        .see_no("x=1")
        .quit();
}
