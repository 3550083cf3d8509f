//! The model's review, looking up, proofs, affected code and runs in CI.

use serde_json::{Value, json};

use super::{ESC, SAVE};
use crate::support::model::{model, says};
use crate::support::{PULL, World, has, text};
use crate::verify::{ADDS, BAD, GOOD};

const LIMITS: (&str, &str) = ("limits.py", "def clamp_total(x):\n    return min(x, 9)\n");

/// A change that breaks `add` where its one test does not look.
fn subtracting() -> World {
    let test = "from calc import add\n\ndef test_zero():\n    assert add(2, 0) == 2\n";
    let caller = "from calc import add\n\ndef total():\n    return add(1, 2)\n";
    World::new(
        &[
            ("calc.py", GOOD),
            ("test_calc.py", test),
            ("report.py", caller),
            LIMITS,
        ],
        &[("calc.py", BAD)],
    )
}

fn wrong_sign() -> Value {
    json!([{
        "title": "Wrong sign",
        "path": "calc.py",
        "line": 2,
        "severity": "error",
        "scenario": "add(2, 1) is 1",
        "confidence": 0.9,
    }])
}

#[test]
fn the_model_raises_a_finding_and_a_written_proof_reproduces_it() {
    let mut world = subtracting();
    let _model = model(&mut world, |prompt| {
        says(if prompt.contains("Try to refute") {
            json!([])
        } else {
            wrong_sign()
        })
    });
    let mut console = world.console("topic", 170, 40);
    console
        .see("No findings yet")
        .press("m")
        .see("1 new finding; ")
        .see("Wrong sign")
        .idle();
    console
        .press("n")
        .see("▸● error")
        .press("P")
        .see("write one")
        .press("\r")
        .see("A proof for pytest");
    console
        .press(&format!("\x1b[200~{ADDS}\x1b[201~"))
        .press(SAVE)
        .see("✗ proof     reproduces")
        .see("proved")
        .idle();
    console
        .see_no("unsaved")
        .press("p")
        .see("It subtracts, ")
        .quit();
    assert_eq!(
        world.finding("topic", "Wrong sign")["evidence"],
        "reproduced"
    );
}

#[test]
fn a_proof_is_a_file_or_an_existing_test() {
    let world = subtracting();
    world.import("topic", &wrong_sign());
    let file = world.write("../test_sign.py", ADDS);
    let mut console = world.console("topic", 170, 40);
    console
        .see("▸● error")
        .press("r")
        .see("✓ tests     1 pass")
        .idle();
    console
        .press("Pexisting\r")
        .see("Which test?")
        .press("zero\r")
        .see("○ proof")
        .idle();
    assert_eq!(
        world.finding("topic", "Wrong sign")["evidence"],
        "not_reproduced"
    );
    console
        .press("Pfile\r")
        .see("The proof's path")
        .press("absent.py\r")
        .see("Give the path of a test file");
    console
        .press("Pfile\r")
        .see("The proof's path")
        .press(&format!("{file}\r"))
        .see("✗ reproduced")
        .idle()
        .quit();
}

#[test]
fn looking_up_shows_the_named_code_and_the_models_answer() {
    let mut world = subtracting();
    let asks = json!({
        "title": "Totals may be cut",
        "path": "calc.py",
        "line": 2,
        "confidence": 0.7,
        "body": "What does `clamp_total` do?",
    });
    world.import("topic", &json!([asks]));
    let mut console = world.console("topic", 170, 40);
    console
        .see("1 open")
        .press("f")
        .see("What the finding names")
        .see("return min(x, 9)")
        .press("\r");
    console
        .see_no("What the finding names")
        .see("▾ limits.py")
        .see("return min(x, 9)")
        .quit();

    let _model = model(&mut world, |_| {
        says(json!([{ "verdict": "confirmed", "quote": "return min(x, 9)", "body": "It clamps." }]))
    });
    let mut console = world.console("topic", 170, 40);
    console
        .see("1 open")
        .press("f")
        .see("What the finding names")
        .press(ESC)
        .see("Looked up")
        .see("It clamps.")
        .quit();
}

#[test]
fn a_changed_line_lists_the_unchanged_code_that_it_affects() {
    let world = subtracting();
    let mut console = world.console("topic", 120, 40);
    console
        .see("No findings yet")
        .go_to("def add")
        .press("x")
        .see("the change does not touch calc.py:1");
    console
        .go_to("a - b")
        .press("x")
        .see("Unchanged code tied to calc.py:2")
        .press("report");
    console
        .see("uses the changed `add`")
        .see("return add(1, 2)")
        .press("\r")
        .see_no("Unchanged code");
    console.see("▾ report.py").see("return add(1, 2)").quit();
}

#[test]
fn a_proof_goes_to_ci_only_after_a_yes() {
    let mut world = subtracting();
    let server = world.serve();
    let mut found = wrong_sign();
    found[0]["proof"] = json!({ "path": "test_sign.py", "content": ADDS });
    world.import(PULL, &found);
    let mut console = world.console(PULL, 120, 40);
    console
        .see("▸● error")
        .press(":run in ci\r")
        .see("y start it")
        .see("test_sign.py")
        .press("n")
        .see_no("start it");
    assert!(server.state().dispatches.is_empty());
    console
        .press(":run in ci\r")
        .see("y start it")
        .press("y")
        .see("started; [Ctrl-l] picks the result up")
        .quit();
    let state = server.state();
    let [dispatch] = &state.dispatches[..] else {
        panic!("{:?}", state.dispatches)
    };
    assert_eq!(
        [&dispatch["ref"], &dispatch["inputs"]["pull"]],
        ["main", "1"]
    );
    has(text(&dispatch["inputs"]["request"]), "add(2, 1) == 3");
}
