//! One commit at a time, and what is new since the last review.

use serde_json::json;

use super::row;
use crate::support::{PULL, World, has, lacks, numbered};

#[test]
fn what_is_new_since_a_review_leaves_out_what_a_rebase_brought() {
    for target in [PULL, "topic"] {
        let mut world = World::plain();
        let _server = (target == PULL).then(|| world.serve());
        let mut console = world.console(target, 160, 40);
        console
            .see("No findings yet")
            .press("p")
            .see("VERDICT: APPROVE")
            .press("\r");
        if target == PULL {
            console.see("y posts").press("y");
        }
        assert_eq!(console.ended(), 0);

        world.commit_on(
            "main",
            "Move on",
            &[(
                "app.py",
                &numbered(100).replace("compute(90)", "upstream(90)"),
            )],
        );
        world.git("rebase -q main");
        let rebased = std::fs::read_to_string(world.repo.join("app.py")).unwrap();
        world.write("app.py", rebased.replace("compute(50)", "amended(50)"));
        world.git("commit -q -a --amend --no-edit");

        let mut console = world.console(target, 160, 40);
        console
            .see("amended(50)")
            .see("changed(13)")
            .press("C")
            .see("since my last review")
            .press("\r");
        let screen = console
            .see("[since my last review")
            .see("amended(50)")
            .see("+1 -1")
            .text();
        lacks(&screen, "changed(13)");
        lacks(&screen, "upstream(90)");
        console
            .press("C")
            .see("● since my last review")
            .press("whole\r")
            .see("changed(13)")
            .see("+2 -2");
        // Keys typed before the list has opened go to the list.
        console
            .press("Csince\r")
            .see("[since my last review")
            .quit();
    }
}

#[test]
fn in_one_commit_findings_and_comments_keep_to_their_code() {
    let world = World::plain();
    let shifted = format!(
        "import os\nimport sys\n{}",
        numbered(100).replace("compute(13)", "changed(13)")
    );
    world.commit("Add imports", &[("app.py", &shifted)]);
    world.import(
        "topic",
        &json!([{ "title": "Result is ignored", "path": "app.py", "line": 15 }]),
    );
    let mut console = world.console("topic", 160, 40);
    console
        .see("1 open")
        .press("C")
        .see("Show  3/3")
        .press("\r")
        .see("Change it]")
        .see("13 +●")
        .see_no("import os");
    has(row(&console.text(), "13 +●"), "changed(13)");
    console.press("x").see("this needs the whole change");
    console
        .go_to("compute(14)")
        .comment("app.py:14", "And this one?")
        .see("1 confirmed")
        .see("14  ◆");
    assert_eq!(world.finding("topic", "And this one?")["line"], 16);
    console
        .press("C")
        .see("Show  3/3")
        .press("\r")
        .see("Add imports]")
        .see("import os")
        .see("+2 -0");
    console
        .press("C")
        .see("Show  3/3")
        .press("\r")
        .see_no("Add imports]")
        .see("15 +●")
        .see("16  ◆")
        .quit();
}
