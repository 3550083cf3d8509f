//! Tests that a change deletes, skips or moves.

use crate::support::{GONE, World, has, text};

#[track_caller]
fn tests_give(world: &World, outcome: &str, summary: &str) {
    let verified = world.json("verify topic --only tests");
    assert_eq!(verified["runs"][0]["outcome"], outcome, "{verified:#}");
    has(text(&verified["runs"][0]["summary"]), summary);
}

#[test]
fn moving_gos_tests_hides_no_deleted_one() {
    let test_a = "package m\nimport \"testing\"\nfunc TestA(t *testing.T) {}\n";
    let both = format!("{test_a}func TestB(t *testing.T) {{ if B != 2 {{ t.Fail() }} }}\n");
    let world = World::new(
        &[
            ("go.mod", "module m\ngo 1.18\n"),
            ("m.go", "package m\nvar B = 2\n"),
            ("m_test.go", &both),
        ],
        &[
            ("m.go", "package m\nvar B = 9\n"),
            ("m_test.go", GONE),
            ("maths_test.go", test_a),
        ],
    );
    tests_give(&world, "inconclusive", "1 test that would not pass");
    let skipped = both.replace("if B", "t.Skip(); if B");
    world.commit(
        "Only skip it",
        &[
            ("m.go", "package m\nvar B = 2\n"),
            ("maths_test.go", &skipped),
        ],
    );
    tests_give(&world, "pass", "1 pass, 1 not run");
}

#[test]
fn a_removed_import_excuses_only_the_tests_that_use_it() {
    let positive = "\ndef test_positive():\n    assert same(1) == 1\n";
    let negative = "\ndef test_negative():\n    assert same(-1) == -1\n";
    let old = "\ndef test_negative_and_old():\n    assert old()\n";
    let world = World::new(
        &[
            (
                "m.py",
                "def same(x):\n    # assert nothing\n    return x\n\ndef old():\n    return 1\n",
            ),
            (
                "test_m.py",
                &format!("from m import same, old\n{positive}{negative}{old}"),
            ),
        ],
        &[
            ("m.py", "def same(x):\n    return +x\n"),
            (
                "test_m.py",
                &format!("from m import same\n{positive}{negative}"),
            ),
        ],
    );
    tests_give(&world, "pass", "2 pass");
    world.commit(
        "Break it, and delete the test",
        &[
            ("m.py", "def same(x):\n    return abs(x)\n"),
            ("test_m.py", &format!("from m import same\n{positive}")),
        ],
    );
    tests_give(&world, "inconclusive", "1 test that could not be tried");
}

#[test]
fn skipping_or_deleting_a_new_failing_test_does_not_address_its_finding() {
    let tests = |mark: &str| {
        format!("import pytest\ndef test_old(): pass\n{mark}\ndef test_new(): assert 0\n")
    };
    let world = World::new(
        &[("test_m.py", "def test_old(): pass\n")],
        &[("test_m.py", &tests(""))],
    );
    world.ok("verify topic --only tests");
    world.decide("topic", "Regression", "confirm");
    for mark in ["@pytest.mark.skip", "@pytest.mark.xfail"] {
        world.commit("Silence it", &[("test_m.py", &tests(mark))]);
        world.ok("verify topic --only tests");
        assert_eq!(world.finding("topic", "Regression")["state"], "confirmed");
    }
    world.commit("Delete it", &[("test_m.py", "def test_old(): assert 1\n")]);
    world.ok("verify topic --only tests");
    assert_eq!(world.finding("topic", "Regression")["state"], "confirmed");
}

#[test]
fn another_test_of_the_same_name_is_no_move() {
    let other = "import m\ndef test_other():\n    pass\n";
    let sign = "def test_sign():\n    assert m.same(-1) == -1\n";
    let world = World::new(
        &[
            ("m.py", "def same(x):\n    return x\n"),
            ("test_m.py", &format!("{other}{sign}")),
            ("test_n.py", other),
        ],
        &[
            ("m.py", "def same(x):\n    return abs(x)\n"),
            ("test_m.py", other),
            (
                "test_n.py",
                &format!("{other}def test_sign():\n    assert -1 < 0\n"),
            ),
        ],
    );
    tests_give(&world, "inconclusive", "1 test that would not pass");
    world.commit(
        "Move it",
        &[
            ("m.py", "def same(x):\n    return +x\n"),
            ("test_n.py", &format!("{other}{sign}")),
        ],
    );
    assert_eq!(
        world.json("verify topic --only tests")["runs"][0]["notes"],
        serde_json::json!([])
    );
}
