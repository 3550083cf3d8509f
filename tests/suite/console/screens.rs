//! The main screens, whole, at the smallest usual size and a wide one.

use serde_json::json;

use super::{ESC, findings};
use crate::support::terminal::Terminal;
use crate::support::{PULL, World};

/// The screen with its ages, hashes and ports masked. A mask is as wide as what it hides, so that the columns stay in place.
fn masked(console: &mut Terminal) -> String {
    let varying =
        regex::Regex::new(r"(?<id>\b[0-9a-f]{7,}\b|127\.0\.0\.1:\d+)| \d+[smhdy] +").unwrap();
    let screen = console.text();
    let masked = varying.replace_all(&screen, |found: &regex::Captures<'_>| {
        let width = found[0].len();
        if found.name("id").is_some() {
            "#".repeat(width)
        } else {
            format!("{:width$}", " AGE")
        }
    });
    masked.into_owned()
}

fn review_composer_and_help(columns: u16, rows: u16) {
    let mut world = World::plain();
    let _server = world.serve();
    let mut found = findings();
    found[1]["body"] = "Each call of `compute` reads the **whole** table again.".into();
    found[1]["suggestion"] = "value_11 = cached(11)".into();
    found[1]["related"] = json!([{ "path": "other.py", "line": 4 }]);
    world.import(PULL, &found);
    world.decide(PULL, "Result", "confirm");
    world.decide(PULL, "Cache", "escalate");
    let mut console = world.console(PULL, columns, rows);
    console.see("2 open").see("+1 -1").see("11  ●◂");
    if columns > 80 {
        console.see("value_4 = compute(4)");
    }
    insta::assert_snapshot!(format!("review_{columns}"), masked(&mut console));
    insta::assert_snapshot!(
        format!("composer_{columns}"),
        masked(console.press("p").see("Enter post"))
    );
    console
        .press(ESC)
        .see_no("Verdict")
        .press("?")
        .see("Help")
        .see("Esc close");
    insta::assert_snapshot!(format!("help_{columns}"), masked(&mut console));
}

#[test]
fn a_review_at_80_by_24() {
    review_composer_and_help(80, 24);
}

#[test]
fn a_review_on_a_wide_screen() {
    review_composer_and_help(160, 40);
}

#[test]
fn the_backlog() {
    let world = World::plain();
    world.commit_on(
        "retry-uploads",
        "Retry an upload that times out\n\nIt tries **three** times.",
        &[("up.py", "x\n")],
    );
    world.import("topic", &findings());
    for (columns, rows) in [(80, 24), (160, 40)] {
        let mut console = world.console("", columns, rows);
        console
            .see("2 changes")
            .see("1 error +3")
            .see("Result is ignored")
            .see("Ctrl-l refresh");
        insta::assert_snapshot!(format!("backlog_{columns}"), masked(&mut console));
    }
}
