//! Inputs that have broken other review tools.

use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use super::{ESC, FIND_FILE, REFRESH, SAVE, row, with_findings};
use crate::support::terminal::{TerminalOutput, eventually};
use crate::support::{GONE, World, has, lacks, numbered};

#[test]
fn lines_like_patch_headers_odd_names_renames_and_a_moved_base() {
    let script = numbered(20).replace("value", "let js");
    let world = World::new(
        &[
            ("q.sql", "one\n-- note\n---\ntwo\nthree\n"),
            ("x.js", &script),
            ("café.md", &numbered(20)),
        ],
        &[
            ("q.sql", "one\ntwo\n++i;\nthree\n"),
            ("x.js", GONE),
            ("x.ts", &script.replace("compute(9)", "typed(9)")),
            ("café.md", GONE),
            ("thé.md", &numbered(20)),
            ("日本語.txt", "x\n"),
            ("a b.txt", "y\n"),
        ],
    );
    world.commit_on(
        "main",
        "Move on",
        &[("q.sql", "one\n-- note\n---\ntwo\nthree\nlater\n")],
    );
    let mut console = world.console("topic", 80, 50);
    let screen = console
        .see("x.js → x.ts")
        .see("typed(9)")
        .see("content unchanged")
        .see("+4 -3")
        .see("1 +  x")
        .text();
    for part in [
        "2     -  -- note",
        "3     -  ---",
        "3 +  ++i;",
        "4    three",
        "café.md → thé.md",
        "日本語.txt",
        "a b.txt",
    ] {
        has(&screen, part);
    }
    has(row(&screen, "x.js → x.ts"), "+1 -1");
    lacks(&screen, "later");
}

fn is_border(output: &TerminalOutput, y: u16, x: u16) -> bool {
    let cell = output.parser.screen().cell(y, x);
    cell.is_some_and(|cell| cell.has_contents() && "│├┤╭╮╰╯".contains(cell.contents()))
}

#[test]
fn wide_characters_leave_the_borders_straight() {
    let line = format!(
        "s = \"漢字한글\" # 👨‍👩‍👧 ❤️ e\u{301} {} end\n",
        "漢字".repeat(30)
    );
    let world = World::new(&[], &[("漢字.py", &line)]);
    world.import(
        "topic",
        &json!([{ "title": line, "body": line, "path": "漢字.py", "line": 1 }]),
    );
    for columns in [80, 81] {
        let mut console = world.console("topic", columns, 24);
        for (keys, sign) in [("", "finding 1/1"), ("w", "›"), ("\t", "floor .60")] {
            console
                .press(keys)
                .see(sign)
                .see("漢字한글")
                .until("straight borders", |output| {
                    (1..23).all(|y| is_border(output, y, 0) && is_border(output, y, columns - 1))
                });
        }
    }
}

#[test]
fn line_endings_are_explained_and_tabs_keep_their_columns() {
    let tabbed: String = (1..=30)
        .map(|number| format!("\t\t\tdeep_{number}\n"))
        .collect();
    let world = World::new(
        &[
            ("dos.txt", "one\r\ntwo\r\n"),
            ("ends.txt", "same\n"),
            ("tabs.txt", &tabbed),
        ],
        &[
            ("dos.txt", "one\r\n2\r\n"),
            ("ends.txt", "same\r\n"),
            ("tabs.txt", &tabbed.replace("deep_12", "deep_new")),
        ],
    );
    let mut console = world.console("topic", 80, 60);
    console
        .see("line endings changed, LF → CRLF, on 1 line")
        .see("deep_new")
        .see_no("deep_2");
    let screen = console.go_to("deep_new").press("\r").see("deep_30").text();
    for mark in ["␍", "^M", "␉"] {
        lacks(&screen, mark);
    }
    let column = |part| row(&screen, part).find("deep_");
    assert_eq!(
        [column("deep_11"), column("deep_30")],
        [column("12 +"); 2],
        "{screen}"
    );
}

#[test]
fn what_is_not_plain_text_is_named_for_what_it_is() {
    let world = World::new(&[("run.sh", "true\n")], &[]);
    world.write("image.bin", [0, 1, 2, 3]);
    world.write("cut.txt", "no end");
    world.write("long.txt", "word ".repeat(200_000) + "\n");
    symlink("run.sh", world.repo.join("link")).unwrap();
    std::fs::set_permissions(world.repo.join("run.sh"), PermissionsExt::from_mode(0o755)).unwrap();
    world.git("add -A");
    world.git(&format!(
        "update-index --add --cacheinfo 160000,{},vendor",
        "1234567890".repeat(4)
    ));
    world.git("commit -q -m Odd");
    let mut console = world.console("topic", 90, 40);
    console
        .see("no newline at the end")
        .see("binary file, 4 B")
        .see("symlink")
        .see("has a line of 1.0 MB");
    console
        .press("G")
        .see("mode changed")
        .see("submodule at 1234567")
        .quit();
}

#[test]
fn controls_in_code_names_titles_and_logs_are_shown_and_never_sent_to_the_terminal() {
    let hostile = "\x1b]0;owned\x07\u{202e}";
    let shown = "␛]0;owned␇<U+202E>";
    let test = "def test_log():\n    assert False, '\\x1b]0;owned\\x07\\u202e in the log'\n";
    let world = World::new(
        &[("test_log.py", "def test_log(): pass\n")],
        &[("test_log.py", test)],
    );
    world.commit(
        &format!("title{hostile}"),
        &[(&format!("name{hostile}"), &format!("code{hostile}\n"))],
    );
    world.import(
        "topic",
        &json!([{ "title": format!("claim{hostile}"), "body": format!("`body{hostile}`") }]),
    );
    let mut console = world.console("topic", 200, 60);
    for place in ["title", "name", "code"] {
        console.see(&format!("{place}{shown}"));
    }
    console
        .see("2 open")
        .see("Hidden bidirectional")
        .press("n")
        .see(&format!("body{shown}"))
        .press("a")
        .see("1 confirmed")
        .press("r")
        .see("✗ tests")
        .idle();
    console
        .press("\t\t\r")
        .see("y copy  Esc close")
        .see(&format!("{shown} in the log"))
        .press(ESC)
        .idle()
        .press("p")
        .see("VERDICT:");
    assert_eq!(console.press("\r").ended(), 0);
    for control in ["\x1b]0;", "\x07", "\u{202e}"] {
        assert!(!console.raw().contains(control), "{control:?}");
    }
}

#[test]
fn a_light_terminal_gets_the_light_theme_and_its_answer_is_not_typed() {
    let mut world = with_findings();
    world.set("COLORTERM", "truecolor");
    let mut console = world.console("topic", 80, 24);
    has(&console.see("3 open").raw(), "\x1b]11;?");
    console.press("\x1b]11;rgb:eeee/dddd/aaaa\x1b\\");
    console.until("the light accent", |output| {
        output.parser.screen().cell(0, 1).unwrap().fgcolor() == vt100::Color::Rgb(0x1f, 0x5b, 0xd0)
    });
    console
        .press("u")
        .see("nothing to undo")
        .see("3 open")
        .quit();

    world.set("NO_COLOR", "1");
    let mut console = world.console("topic", 80, 24);
    console.see("3 open").quit();
    for colour in ["38;", "48;", "]11;"] {
        lacks(&console.raw(), colour);
    }
}

#[test]
fn copying_reaches_the_terminal_and_tmux() {
    let mut world = World::plain();
    let tmux = world.write(
        "../bin/tmux",
        "#!/bin/sh\necho \"$* $(cat)\" > \"$HOME/copied\"\n",
    );
    std::fs::set_permissions(&tmux, PermissionsExt::from_mode(0o755)).unwrap();
    world.set(
        "PATH",
        format!("{}:{}", tmux.trim_end_matches("/tmux"), world.env["PATH"]),
    );
    world.set("TMUX", "inside");
    let mut console = world.console("topic", 120, 30);
    console
        .see("No findings yet")
        .go_to("changed(13)")
        .press("y")
        .see("copied 1 line");
    eventually("the request to copy", || {
        console
            .raw()
            .contains("\x1b]52;c;dmFsdWVfMTMgPSBjaGFuZ2VkKDEzKQ==")
    });
    let copied =
        || std::fs::read_to_string(world.root.path().join("home/copied")).unwrap_or_default();
    eventually("tmux's buffer", || {
        copied() == "load-buffer -w - value_13 = changed(13)\n"
    });
}

#[test]
fn hundreds_of_files_commits_and_long_findings_open_whole() {
    let world = World::new(&[], &[]);
    for number in 1..=301 {
        world.write(&format!("f{number:03}.txt"), format!("body of {number}\n"));
    }
    world.commit("Many", &[]);
    for number in 3..=101 {
        world.git(&format!("commit -q --allow-empty -m step{number}"));
    }
    let body = "a `span` of code, ".repeat(280);
    let mut found = Vec::new();
    for number in 1..=200 {
        found.push(json!({
            "title": format!("Problem {number}"),
            "body": body,
            "path": format!("f{number:03}.txt"),
            "line": 1,
        }));
    }
    world.import("topic", &json!(found));
    let mut console = world.console("topic", 130, 40);
    console
        .see("+301 -0")
        .see("200 open")
        .press("G")
        .see("body of 301")
        .see("301/301");
    console
        .press(FIND_FILE)
        .press("f250\r")
        .see("body of 250")
        .press("cStill typing")
        .see("Still typing");
    console
        .press(ESC)
        .see("1 unsaved")
        .press("C")
        .see("102/102")
        .press("step101")
        .see("step101▏")
        .quit();
}

#[test]
fn any_range_makes_a_valid_comment() {
    let changed = numbered(100)
        .replace("compute(13)", "first()")
        .replace("compute(40)", "second()");
    let world = World::new(&[("app.py", &numbered(100))], &[("app.py", &changed)]);
    let mut console = world.console("topic", 130, 40);
    console
        .see("No findings yet")
        .go_to("first()")
        .press("V")
        .comment("app.py:13", "One line")
        .see("1 confirmed");
    console
        .go_to("value_12 ")
        .press("Vkk")
        .comment("app.py:10-12", "Upward")
        .see("2 confirmed");
    console
        .go_to("value_15 ")
        .press("V]j")
        .comment("app.py:15-40", "Across")
        .see("3 confirmed");
    console
        .go_to("second()")
        .press("s")
        .see("```suggestion")
        .press(" + 1")
        .press(SAVE)
        .see("4 confirmed")
        .quit();
    for (title, lines) in [
        ("One line", [13, 13]),
        ("Upward", [10, 12]),
        ("Across", [15, 40]),
        ("Suggested", [40, 40]),
    ] {
        let finding = world.finding("topic", title);
        assert_eq!(
            json!([finding["line"], finding["end_line"]]),
            json!(lines),
            "{title}"
        );
    }
    assert_eq!(
        world.finding("topic", "Suggested")["suggestion"],
        "value_40 = second() + 1"
    );
}

#[test]
fn a_comment_on_the_first_of_two_commits_lands_on_the_same_code_at_the_head() {
    let world = World::plain();
    world.commit(
        "Shift",
        &[(
            "app.py",
            &format!(
                "import os\n\n{}",
                numbered(100).replace("compute(13)", "changed(13)")
            ),
        )],
    );
    let mut console = world.console("topic", 130, 40);
    console
        .see("No findings yet")
        .see("import os")
        .press("C")
        .see("the whole change")
        .press("\r")
        .see("Change it]");
    console
        .see_no("import os")
        .go_to("changed(13)")
        .comment("app.py:13", "Here")
        .see("1 confirmed")
        .see("13 +◆")
        .quit();
    assert_eq!(world.finding("topic", "Here")["line"], 15);
}

#[test]
fn a_dropped_finding_stays_dropped_when_it_is_raised_again_lower_down() {
    let world = World::plain();
    let raise = |line| {
        world.import(
            "topic",
            &json!([{ "title": "Noise", "path": "app.py", "line": line }]),
        )
    };
    raise(13);
    let mut console = world.console("topic", 130, 40);
    console.see("1 open").press("Dintended\r").see("1 dropped");
    world.commit(
        "Shift",
        &[(
            "app.py",
            &format!(
                "import os\n{}",
                numbered(100).replace("compute(13)", "changed(13)")
            ),
        )],
    );
    raise(14);
    // Coming back to the window is what makes it look at the head again.
    console
        .press("\x1b[I")
        .see("! the head moved")
        .see("nothing is left open");
    console
        .press(REFRESH)
        .see("14 +×")
        .see("drop reason: intended")
        .see_no("1 open")
        .quit();
    assert_eq!(world.findings("topic").len(), 1);
}

#[test]
fn partial_clones_a_linked_worktree_and_a_subfolder_open() {
    let mut world = World::new(
        &[("lib/app.py", "old()\n"), ("docs/a.md", "a\n")],
        &[("lib/app.py", "new()\n")],
    );
    world.git("config uploadpack.allowFilter true");
    world.git("checkout -q main");
    world.git("worktree add -q ../linked topic");
    let origin = format!("file://{}", world.repo.display());
    for (name, option) in [
        ("blobless", "--filter=blob:none"),
        ("sparse", "--sparse"),
        ("shallow", "--depth=1"),
    ] {
        world.git(&format!(
            "clone -q --no-single-branch {option} {origin} ../{name}"
        ));
    }
    for (folder, head) in [
        ("repo/docs", "topic"),
        ("linked", "topic"),
        ("blobless", "origin/topic"),
        ("sparse", "origin/topic"),
        ("shallow", "origin/topic"),
    ] {
        world.repo = world.root.path().join(folder);
        let mut console = world.console(&format!("main...{head}"), 120, 24);
        if folder == "shallow" {
            assert_eq!(console.see("shallow").see("git fetch").ended(), 2);
        } else {
            console
                .see("lib/app.py")
                .see("-  old()")
                .see("+  new()")
                .quit();
        }
    }
}
