//! Results that look like a verdict on the change, and are not.

use super::{ADDS, BAD, GOOD, MANIFEST, RUST, outcomes};
use crate::support::{GONE, World, text};

#[track_caller]
fn gives(world: &World, expected: &str) {
    let verified = world.json("verify topic");
    assert_eq!(outcomes(&verified), expected, "{verified:#}");
}

#[test]
fn a_failing_test_that_moves_is_no_regression() {
    let change = [("test_calc.py", GONE), ("test_sums.py", ADDS)];
    gives(&World::new(&[("calc.py", BAD), ("test_calc.py", ADDS)], &change), "tests pre_existing");
}

#[test]
fn what_the_sandbox_refuses_is_no_regression() {
    let test = "import multiprocessing, socket\ndef test_opens(): socket.socket().close()\ndef test_locks(): multiprocessing.Lock()\n";
    for (sandbox, expected) in [("landlock", "tests inconclusive"), ("bubblewrap", "tests pass")] {
        let mut world = World::new(&[("calc.py", GOOD)], &[("test_serve.py", test)]);
        world.set("TRIBUNAL_SANDBOX", sandbox);
        gives(&world, expected);
    }
}

#[test]
fn a_run_whose_tests_are_all_skipped_is_no_pass() {
    let skipped = format!("import pytest\npytestmark = pytest.mark.skip\n{ADDS}");
    gives(&World::new(&[("calc.py", GOOD), ("test_calc.py", &skipped)], &[("calc.py", BAD)]), "tests inconclusive");
}

#[test]
fn a_name_missing_from_a_module_proves_as_little_as_a_failed_import() {
    let test = "import calc\ndef test_exists(): calc.add\n";
    let world = World::new(&[("calc.py", "")], &[("calc.py", GOOD), ("test_calc.py", test)]);
    gives(&world, "tests pass, reverted_fix inconclusive");
}

#[test]
fn a_fix_that_extends_an_old_test_and_fails_by_exception_is_caught() {
    let world = World::new(
        &[("calc.py", BAD), ("test_calc.py", "from calc import add\ndef test_it():\n    add(1, 0)\n")],
        &[("calc.py", GOOD), ("test_calc.py", "from calc import add\ndef test_it():\n    1 / add(1, 1)\n")],
    );
    gives(&world, "tests pass, reverted_fix caught");
}

#[test]
fn a_test_that_was_compiled_out_is_not_said_to_prove_nothing() {
    let manifest = format!("{MANIFEST}[features]\nextra = []\n");
    let test = "#[cfg(feature = \"extra\")]\n#[test]\nfn adds() { assert_eq!(calc::add(2, 1), 3); }\n";
    let world = World::new(
        &[("Cargo.toml", &manifest), ("src/lib.rs", RUST.0), ("tests/old.rs", "#[test]\nfn fine() {}\n")],
        &[("src/lib.rs", RUST.1), ("tests/sum.rs", test)],
    );
    gives(&world, "tests pass, reverted_fix inconclusive");
}

#[test]
fn a_set_up_that_follows_a_rename_silences_nothing() {
    let set_up = "import calc, pytest\n@pytest.fixture\ndef total(): return calc.add(2, 1)\n";
    let base = [("calc.py", GOOD), ("conftest.py", set_up), ("test_it.py", "def test_it(total): assert total == 3\n")];
    let [code, set_up] = [GOOD, set_up].map(|text| text.replace("add", "plus"));
    gives(&World::new(&base, &[("calc.py", &code), ("conftest.py", &set_up)]), "tests pass");
}

#[test]
fn a_declared_dependency_that_is_not_installed_is_no_regression() {
    let manifest = "[project]\nname = \"calc\"\n";
    let base = [("pyproject.toml", manifest), ("calc.py", GOOD), ("test_calc.py", ADDS)];
    let code = format!("import absent\n{GOOD}");
    for (line, expected) in
        [("dependencies = [\"absent\"]", "tests inconclusive"), ("version = \"2\"", "tests regression")]
    {
        gives(&World::new(&base, &[("pyproject.toml", &format!("{manifest}{line}\n")), ("calc.py", &code)]), expected);
    }
}

#[test]
fn a_test_still_to_do_is_no_regression_and_a_missing_export_proves_little() {
    let test = "const test = require('node:test');\ntest('adds', () => { require('../calc').add(); });\ntest('later', { todo: true }, () => { throw 1; });\n";
    let world = World::new(&[("calc.js", "")], &[("calc.js", "exports.add = () => 1;\n"), ("test/calc.js", test)]);
    gives(&world, "tests pass, reverted_fix inconclusive");
}

#[test]
fn a_bare_test_suite_is_read() {
    let settings = "[[verify.tests]]\ncommand = \"cp result out.xml\"\njunit = \"out.xml\"\n";
    let [passes, fails] =
        ["", "<failure/>"].map(|result| format!("<testsuite><testcase name='a'>{result}</testcase></testsuite>"));
    let world = World::new(&[(".tribunal.toml", settings), ("result", &fails)], &[("result", &passes)]);
    gives(&world, "tests pass");
}

#[test]
fn a_name_that_matches_no_test_proves_nothing() {
    let world =
        World::new(&[("Cargo.toml", MANIFEST), ("src/lib.rs", "")], &[("src/lib.rs", "#[test]\nfn fine() {}\n")]);
    world.import("topic", &serde_json::json!([{ "title": "Subtracts" }]));
    let id = text(&world.finding("topic", "Subtracts")["id"]).to_owned();
    assert_eq!(
        outcomes(&world.json(&format!("verify topic --finding {id} --test src/lib.rs::absent"))),
        "proof inconclusive"
    );
}
