//! Verifying the backlog from the console.

use serde_json::json;

use super::{ESC, row};
use crate::backlog::with_three_results;
use crate::support::{World, has};
use crate::verify::{ADDS, GOOD};

#[test]
fn one_key_verifies_every_row_and_the_results_outlast_the_console() {
    let world = with_three_results();
    let mut console = world.console("", 80, 24);
    console
        .see("3 changes")
        .see("· not run")
        .see("r verify all")
        .press("r");
    console
        .see("backlog: 1 regression, 1 untested, 1 pass")
        .quit();

    let mut console = world.console("", 120, 24);
    let screen = console.see("3 changes").see("✗ regression").text();
    has(row(&screen, "Subtract "), "✗ regression");
    has(row(&screen, "Change it"), "✓ pass");
    has(row(&screen, "Add a script"), "○ untested");
    console
        .press("/is:untested\r")
        .see("○ untested: no run built or loaded script.py")
        .see_no("Subtract")
        .see_no("Filter the backlog")
        .press("\r")
        .see("x = 1")
        .resize(170, 40)
        .see("○ tests     untested")
        .quit();
}

#[test]
fn a_change_can_be_reviewed_meanwhile_and_the_cancel_key_stops_the_rest() {
    let endless = "import time\n\ndef test_waits():\n    time.sleep(600)\n";
    let world = with_three_results();
    world.commit_on("topic-waits", "Wait", &[("test_wait.py", endless)]);
    world.import(
        "u-unloaded",
        &json!([{ "title": "Unused", "severity": "warning" }]),
    );
    let mut console = world.console("", 170, 40);
    console
        .see("4 changes")
        .press("r")
        .see("verifying 2 of 4: pytest on head");
    let screen = console.see("X cancel").text();
    has(row(&screen, " topic  "), "✓ pass");
    has(row(&screen, " topic-waits "), "◐ running");
    has(row(&screen, " u-breaks "), "… queued");
    console.press("r").see("being verified already");

    console
        .press("G\r")
        .see("1 open")
        .press("a")
        .see("1 confirmed");
    console
        .press("r")
        .see("waiting for another run")
        .press("X")
        .idle();
    console.press("q").see("verifying 2 of 4: pytest on head");

    let screen = console
        .press("X")
        .see("stopped; ")
        .see("r verify all")
        .text();
    has(row(&screen, " topic-waits "), "· not run");
    has(row(&screen, " u-breaks "), "· not run");
    console.quit();
}

#[test]
fn a_verification_that_was_stopped_after_its_tests_passed_is_no_pass() {
    let rules = "[verify.checks]\nsleep = \"sleep 600\"\n";
    let world = World::new(
        &[
            ("calc.py", GOOD),
            ("test_calc.py", ADDS),
            (".tribunal.toml", rules),
        ],
        &[("calc.py", &format!("{GOOD}\nZERO = 0\n"))],
    );
    let mut console = world.console("", 170, 40);
    console.see("1 change").press("r").see("sleep").press(ESC);
    console
        .see("? inconclusive: its verification did not finish")
        .quit();
    assert_eq!(world.json("list")["changes"][0]["result"], "inconclusive");
}
