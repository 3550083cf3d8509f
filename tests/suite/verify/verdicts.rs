//! Results that look like a verdict on the change, and are not.

use super::{ADDS, BAD, GOOD, MANIFEST, RUST, outcomes};
use crate::support::terminal::eventually;
use crate::support::{GONE, World, has, lacks, text};

/// A run in which nothing passes is inconclusive, whatever else it shows.
const PASSING: (&str, &str) = ("test_other.py", "def test_other(): pass\n");

#[track_caller]
fn gives(world: &World, expected: &str) -> serde_json::Value {
    let verified = world.json("verify topic");
    assert_eq!(outcomes(&verified), expected, "{verified:#}");
    verified
}

#[test]
fn a_failing_test_that_moves_is_no_regression() {
    let change = [("test_calc.py", GONE), ("test_sums.py", ADDS)];
    gives(
        &World::new(
            &[("calc.py", BAD), ("test_calc.py", ADDS), PASSING],
            &change,
        ),
        "tests pre_existing",
    );
}

#[test]
fn what_the_sandbox_refuses_is_no_regression() {
    let test = "import multiprocessing, socket\ndef test_opens(): socket.socket().close()\ndef test_locks(): multiprocessing.Lock()\n";
    for (sandbox, expected) in [
        ("landlock", "tests inconclusive"),
        ("bubblewrap", "tests pass"),
    ] {
        let mut world = World::new(&[("calc.py", GOOD)], &[("test_serve.py", test)]);
        world.set("TRIBUNAL_SANDBOX", sandbox);
        gives(&world, expected);
    }
}

#[test]
fn a_run_whose_tests_are_all_skipped_is_no_pass() {
    let skipped = format!("import pytest\npytestmark = pytest.mark.skip\n{ADDS}");
    gives(
        &World::new(
            &[("calc.py", GOOD), ("test_calc.py", &skipped)],
            &[("calc.py", BAD)],
        ),
        "tests inconclusive",
    );
}

#[test]
fn skipping_or_deselecting_the_test_that_would_fail_is_no_pass() {
    let tests = format!("import pytest\n{ADDS}def test_other(): pass\n");
    let skipped = tests.replace("def test_adds", "@pytest.mark.skip\ndef test_adds");
    let deselected = "[tool.pytest.ini_options]\naddopts = \"-k 'not adds'\"\n";
    let base = [
        ("calc.py", GOOD),
        ("test_calc.py", &tests),
        ("pyproject.toml", ""),
    ];
    for silencer in [
        ("test_calc.py", skipped.as_str()),
        ("pyproject.toml", deselected),
    ] {
        let run = World::new(&base, &[("calc.py", BAD), silencer]).json("verify topic")["runs"][0]
            .clone();
        assert_eq!(
            [&run["outcome"], &run["tests"][0]["class"]],
            ["inconclusive", "not_run"],
            "{run:#}"
        );
        has(
            text(&run["summary"]),
            "skips 1 test that would not pass: test_calc.py::test_adds",
        );
        gives(&World::new(&base, &[silencer]), "tests pass");
    }
    let tests = "#[test]\nfn other() {}\n#[test]\nfn adds() { assert_eq!(add(2, 1), 3); }\n";
    let ignored = format!(
        "{}{}",
        RUST.0,
        tests.replace("fn adds", "#[ignore]\nfn adds")
    );
    let world = World::new(
        &[
            ("Cargo.toml", MANIFEST),
            ("src/lib.rs", &format!("{}{tests}", RUST.1)),
        ],
        &[("src/lib.rs", &ignored)],
    );
    assert_eq!(
        world.json("verify topic")["runs"][0]["outcome"],
        "inconclusive"
    );
}

#[test]
fn a_case_added_to_a_parametrised_test_deletes_none() {
    let test = |cases| {
        format!("import pytest\n@pytest.mark.parametrize('n', {cases})\ndef test_it(n): pass\n")
    };
    let world = World::new(
        &[("test_it.py", &test("[1, 2]"))],
        &[("test_it.py", &test("[3, 4, 5]"))],
    );
    assert_eq!(
        world.json("verify topic")["runs"][0]["notes"],
        serde_json::json!([])
    );
}

#[test]
fn a_runners_own_retries_do_not_turn_a_failure_into_a_pass() {
    // Each passes on a second try within one sandbox, and never in a new one.
    let vitest = "import { test } from 'vitest';\nlet tries = 0;\ntest('once', () => { if (!tries++) throw new Error('no'); });\n";
    let nextest = "#[test]\nfn once() { std::fs::create_dir(std::env::temp_dir().join(\"tried\")).unwrap_err(); }\n";
    let projects = [
        (
            [
                ("package.json", r#"{"devDependencies": {"vitest": "*"}}"#),
                (
                    "vitest.config.mjs",
                    "export default { test: { retry: 3 } };\n",
                ),
            ],
            ("once.test.js", vitest),
        ),
        (
            [
                ("Cargo.toml", MANIFEST),
                (".config/nextest.toml", "[profile.default]\nretries = 3\n"),
            ],
            ("src/lib.rs", nextest),
        ),
    ];
    for (project, test) in projects {
        let world = World::new(&[&project[..], &[("src/lib.rs", "")]].concat(), &[test]);
        world.link_node_modules();
        gives(&world, "tests regression");
    }
}

#[test]
fn a_report_too_large_to_read_is_no_pass() {
    let settings = "[[verify.tests]]\ncommand = \"sh run.sh\"\njunit = \"out.xml\"\n";
    let passes = "echo \"<testsuite><testcase name='a'/></testsuite>\" > out.xml\n";
    let world = World::new(
        &[(".tribunal.toml", settings), ("run.sh", passes)],
        &[("run.sh", &format!("{passes}truncate -s 1G out.xml\n"))],
    );
    let run = world.json("verify topic")["runs"][0].clone();
    assert_eq!(run["outcome"], "regression");
    has(&run.to_string(), "larger than 128 MB");
}

#[test]
fn a_failures_text_does_not_name_the_maintainers_folders() {
    let world = World::new(&[("test_it.py", "def test_it(): pass\n")], &[]);
    let test = format!(
        "import os\ndef test_it(): raise Exception(os.environ['TMPDIR'], '{}/notes')\n",
        world.env["HOME"]
    );
    world.commit("Fail", &[("test_it.py", &test)]);
    let verified = world.json("verify topic").to_string();
    ["~/notes", "$SCRATCH/run/tmp"]
        .iter()
        .for_each(|part| has(&verified, part));
    lacks(&verified, &world.root.path().display().to_string());
}

#[test]
fn a_name_missing_from_a_module_proves_as_little_as_a_failed_import() {
    let test = "import calc\ndef test_exists(): calc.add\n";
    let world = World::new(
        &[("calc.py", "")],
        &[("calc.py", GOOD), ("test_calc.py", test)],
    );
    gives(&world, "tests pass, reverted_fix inconclusive");
}

#[test]
fn a_fix_that_extends_an_old_test_and_fails_by_exception_is_caught() {
    let world = World::new(
        &[
            ("calc.py", BAD),
            (
                "test_calc.py",
                "from calc import add\ndef test_it():\n    add(1, 0)\n",
            ),
        ],
        &[
            ("calc.py", GOOD),
            (
                "test_calc.py",
                "from calc import add\ndef test_it():\n    1 / add(1, 1)\n",
            ),
        ],
    );
    gives(&world, "tests pass, reverted_fix caught");
}

#[test]
fn a_test_that_was_compiled_out_is_not_said_to_prove_nothing() {
    let test = "#[cfg(windows)]\n#[test]\nfn adds() { assert_eq!(calc::add(2, 1), 3); }\n";
    let world = World::new(
        &[
            ("Cargo.toml", MANIFEST),
            ("src/lib.rs", RUST.0),
            ("tests/old.rs", "#[test]\nfn fine() {}\n"),
        ],
        &[("src/lib.rs", RUST.1), ("tests/sum.rs", test)],
    );
    gives(&world, "tests pass, reverted_fix inconclusive");
}

#[test]
fn a_set_up_that_follows_a_rename_silences_nothing() {
    let set_up = "import calc, pytest\n@pytest.fixture\ndef total(): return calc.add(2, 1)\n";
    let base = [
        ("calc.py", GOOD),
        ("conftest.py", set_up),
        ("test_it.py", "def test_it(total): assert total == 3\n"),
    ];
    let [code, set_up] = [GOOD, set_up].map(|text| text.replace("add", "plus"));
    gives(
        &World::new(&base, &[("calc.py", &code), ("conftest.py", &set_up)]),
        "tests pass",
    );
}

#[test]
fn a_declared_dependency_that_is_not_installed_is_no_regression() {
    let manifest = "[project]\nname = \"calc\"\n";
    let base = [
        ("pyproject.toml", manifest),
        ("calc.py", GOOD),
        ("test_calc.py", ADDS),
    ];
    let code = format!("import absent\n{GOOD}");
    for (line, expected) in [
        ("dependencies = [\"absent\"]", "tests inconclusive"),
        ("version = \"2\"", "tests regression"),
    ] {
        gives(
            &World::new(
                &base,
                &[
                    ("pyproject.toml", &format!("{manifest}{line}\n")),
                    ("calc.py", &code),
                ],
            ),
            expected,
        );
    }
}

#[test]
fn a_test_still_to_do_is_no_regression_and_a_missing_export_proves_little() {
    let test = "const test = require('node:test');\ntest('adds', () => { require('../calc').add(); });\ntest('later', { todo: true }, () => { throw 1; });\n";
    let world = World::new(
        &[("calc.js", "")],
        &[
            ("calc.js", "exports.add = () => 1;\n"),
            ("test/calc.js", test),
        ],
    );
    gives(&world, "tests pass, reverted_fix inconclusive");
}

#[test]
fn a_bare_test_suite_is_read() {
    let settings = "[[verify.tests]]\ncommand = \"cp result out.xml\"\njunit = \"out.xml\"\n";
    let [passes, fails] = ["", "<failure/>"]
        .map(|result| format!("<testsuite><testcase name='a'>{result}</testcase></testsuite>"));
    let world = World::new(
        &[(".tribunal.toml", settings), ("result", &fails)],
        &[("result", &passes)],
    );
    gives(&world, "tests pass");
}

#[test]
fn a_name_that_matches_no_test_proves_nothing() {
    let projects = [
        (
            ("Cargo.toml", MANIFEST),
            ("src/lib.rs", "#[test]\nfn fine() {}\n"),
        ),
        (
            ("pytest.ini", ""),
            ("test_it.py", "def test_fine(): pass\n"),
        ),
        (
            ("go.mod", "module example.invalid/m\ngo 1.18\n"),
            (
                "it_test.go",
                "package m\nimport \"testing\"\nfunc TestFine(t *testing.T) {}\n",
            ),
        ),
        (
            ("package.json", r#"{"scripts": {"test": "vitest"}}"#),
            (
                "it.test.js",
                "import { test } from 'vitest';\ntest('fine', () => {});\n",
            ),
        ),
        (
            ("package.json", r#"{"scripts": {"test": "jest"}}"#),
            ("it.test.js", "test('fine', () => {});\n"),
        ),
        (
            ("package.json", "{}"),
            ("test/it.js", "require('node:test')('fine', () => {});\n"),
        ),
    ];
    for (manifest, test) in projects {
        let world = World::new(&[manifest], &[test]);
        world.link_node_modules();
        world.import("topic", &serde_json::json!([{ "title": "Subtracts" }]));
        let id = text(&world.finding("topic", "Subtracts")["id"]).to_owned();
        let verified = world.json(&format!(
            "verify topic --finding {id} --test {}::absent",
            test.0
        ));
        assert_eq!(outcomes(&verified), "proof inconclusive", "{verified:#}");
    }
}

#[test]
fn another_languages_tests_give_no_pass() {
    let base = [
        ("calc.py", GOOD),
        ("test_calc.py", ADDS),
        ("main.c", "int main() {}\n"),
    ];
    has(
        &gives(
            &World::new(&base, &[("main.c", "int main(\n")]),
            "tests inconclusive",
        )
        .to_string(),
        "no run built or loaded main.c",
    );
    let both = World::new(
        &base,
        &[("main.c", "int main(\n"), ("calc.py", &format!("{GOOD}\n"))],
    );
    has(
        &gives(&both, "tests inconclusive").to_string(),
        "no run built or loaded main.c",
    );
}

#[test]
fn a_test_named_after_its_own_path_is_the_same_test_on_both_sides() {
    let test = "import calc, pytest\n@pytest.mark.parametrize('path', [__file__])\ndef test_it(path): assert 0\n";
    gives(
        &World::new(
            &[("calc.py", GOOD), ("test_calc.py", test), PASSING],
            &[("calc.py", BAD)],
        ),
        "tests pre_existing",
    );
}

#[test]
fn a_fix_is_caught_in_a_spec_folder_and_when_it_raised_an_attribute_error() {
    let test = "from spec.calc import root\ndef test_it(): assert root(4) == 2\n";
    let [bad, good] =
        ["sqroot", "sqrt"].map(|name| format!("import math\ndef root(n): return math.{name}(n)\n"));
    gives(
        &World::new(
            &[("spec/calc.py", &bad)],
            &[("spec/calc.py", &good), ("test_calc.py", test)],
        ),
        "tests pass, reverted_fix caught",
    );
}

#[test]
fn a_proof_of_new_code_reproduces_only_if_it_passes_with_the_suggested_fix() {
    let world = World::new(
        &[("calc.py", GOOD), ("test_calc.py", ADDS)],
        &[("calc.py", &format!("{GOOD}def eq(a): return 0\n"))],
    );
    world.import(
        "topic",
        &serde_json::json!([{ "title": "Wrong", "path": "calc.py", "line": 3, "suggestion": "def eq(a): return a" }]),
    );
    let id = world.finding("topic", "Wrong")["id"]
        .as_str()
        .unwrap()
        .to_owned();
    let proofs = [
        ("(): assert calc.eq(1)", "proof reproduces"),
        (
            "():\n    from calc import eq\n    assert False",
            "proof inconclusive",
        ),
        ("(): assert calc.eq(1) == nwe", "proof inconclusive"),
        ("(nothing): assert calc.eq(1)", "proof inconclusive"),
    ];
    for (test, outcome) in proofs {
        let file = world.write(
            "../test_proof.py",
            format!("import calc\ndef test_it{test}\n"),
        );
        assert_eq!(
            outcomes(&world.json(&format!("verify topic --finding {id} --proof {file}"))),
            outcome,
            "{test}"
        );
    }
    has(
        &world.fails(2, &format!("verify topic --finding {id} --proof calc.py")),
        "cannot be laid",
    );
}

#[test]
fn a_projects_colours_stay_out_of_the_evidence_and_a_failing_row_is_one_finding() {
    let base = [
        ("calc.py", GOOD),
        ("test_calc.py", ADDS),
        ("pytest.ini", "[pytest]\naddopts = --color=yes\n"),
    ];
    lacks(
        &gives(&World::new(&base, &[("calc.py", BAD)]), "tests regression").to_string(),
        "x1B",
    );
    let test = "package m\nimport \"testing\"\nfunc TestN(t *testing.T) { t.Run(\"one\", func(t *testing.T) { if N != 1 { t.Fail() } }) }\n";
    let base = [
        ("go.mod", "module m\ngo 1.18\n"),
        ("n.go", "package m\nconst N = 1\n"),
        ("n_test.go", test),
    ];
    let world = World::new(&base, &[("n.go", "package m\nconst N = 2\n")]);
    gives(&world, "tests regression, lint pass");
    assert_eq!(
        world
            .findings("topic")
            .iter()
            .map(|finding| text(&finding["title"]))
            .collect::<Vec<_>>(),
        ["Regression: .::TestN/one fails"]
    );
}

#[test]
fn a_rust_modules_test_is_found_in_its_own_file() {
    let test = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() { assert_eq!(super::add(2, 1), 3); }\n}\n";
    let [bad, good] = [RUST.0, RUST.1].map(|add| format!("{add}{test}"));
    let base = [
        ("Cargo.toml", MANIFEST),
        ("src/lib.rs", "pub mod sums;\n"),
        ("src/sums.rs", &good),
    ];
    let world = World::new(&base, &[("src/sums.rs", &bad)]);
    gives(&world, "tests regression");
    let finding = world.finding("topic", "Regression");
    assert_eq!(
        format!("{}:{}", text(&finding["path"]), finding["line"]),
        "src/sums.rs:1"
    );
    assert_eq!(finding["related"][0]["line"], 5);
    let prove = format!(
        "verify topic --finding {} --test src/lib.rs::sums::tests::adds",
        text(&finding["id"])
    );
    has(&world.ok(&prove), "base passes, head fails");
}

#[test]
fn a_feature_that_cannot_be_built_here_is_named_and_blames_nobody() {
    let features = |list| format!("{MANIFEST}[features]\ndefault = [\"one\"]\none = []\n{list}");
    let code = |n| {
        format!(
            "#[cfg(feature = \"one\")]\npub fn f() {{}}\n#[test]\nfn fine() {{}}\n#[cfg(feature = \"two\")]\npub fn f() {{ {n}; }}\n"
        )
    };
    for on_base in ["", "two = []\n"] {
        let base = [
            ("Cargo.toml", &features(on_base)[..]),
            ("src/lib.rs", &code(1)),
        ];
        let world = World::new(
            &base,
            &[
                ("Cargo.toml", &features("two = []\n")),
                ("src/lib.rs", &code(2)),
            ],
        );
        has(
            &gives(&world, "tests pass").to_string(),
            "behind two could not be tested",
        );
    }
}

#[test]
fn doc_tests_that_a_project_turns_off_stay_off_under_nextest() {
    let manifest = format!("{MANIFEST}[lib]\ndoctest = false\n");
    let code = format!("{}#[test]\nfn fine() {{}}\n", RUST.1);
    let base = [
        ("Cargo.toml", &manifest[..]),
        (".config/nextest.toml", ""),
        ("src/lib.rs", &code),
    ];
    gives(
        &World::new(
            &base,
            &[(
                "src/lib.rs",
                &format!("/// ```\n/// not rust\n/// ```\n{code}"),
            )],
        ),
        "tests pass",
    );
}

#[test]
fn many_failures_stay_one_finding_as_some_are_mended() {
    let test = "import calc, pytest\n@pytest.mark.parametrize('n', range(9))\ndef test_it(n): assert n < calc.N\n";
    let world = World::new(
        &[("calc.py", "N = 9\n"), ("test_calc.py", test)],
        &[("calc.py", "N = 0\n")],
    );
    gives(&world, "tests regression");
    world.commit("Mend one", &[("calc.py", "N = 1\n")]);
    gives(&world, "tests regression");
    assert_eq!(
        world
            .findings("topic")
            .iter()
            .map(|finding| text(&finding["evidence"]))
            .collect::<Vec<_>>(),
        ["reproduced"]
    );
}

#[test]
fn a_deleted_snapshot_or_a_stray_only_hides_no_bug() {
    let test = "import { test, expect } from 'vitest';\nimport { add } from './calc.js';\n\
                test('other', () => {});\ntest('adds', () => expect(add(2, 1)).toMatchSnapshot());\n";
    let snapshot = "__snapshots__/calc.test.js.snap";
    let base = [
        (
            "package.json",
            r#"{"type": "module", "scripts": {"test": "vitest --allowOnly"}}"#,
        ),
        ("calc.js", "export const add = (a, b) => a + b;\n"),
        ("calc.test.js", test),
        (
            snapshot,
            "// Vitest Snapshot v1\n\nexports[`adds 1`] = `3`;\n",
        ),
    ];
    let bug = ("calc.js", "export const add = (a, b) => a - b;\n");
    let only = test.replace("test('other'", "test.only('other'");
    for (silencer, expected) in [
        ((snapshot, GONE), "regression"),
        (("calc.test.js", only.as_str()), "inconclusive"),
    ] {
        let world = World::new(&base, &[bug, silencer]);
        world.link_node_modules();
        let verified = world.json("verify topic --only tests");
        assert_eq!(verified["runs"][0]["outcome"], expected, "{verified:#}");
    }
}

#[test]
fn a_regression_that_is_mended_and_verified_again_needs_no_decision() {
    let world = World::new(
        &[("calc.py", GOOD), ("test_calc.py", ADDS)],
        &[("calc.py", BAD)],
    );
    gives(&world, "tests regression");
    world.commit("Mend it", &[("calc.py", &GOOD.replace("a + b", "b + a"))]);
    gives(&world, "tests pass");
    let head = world.git("rev-parse topic");
    has(
        &world.ok(&format!("post topic --dry-run --head {head}")),
        "VERDICT: APPROVE",
    );
}

#[test]
fn a_change_is_tested_as_merged_onto_a_base_that_has_moved() {
    let world = World::new(&[("calc.py", GOOD)], &[("test_calc.py", ADDS)]);
    world.commit_on("main", "Break it", &[("calc.py", BAD), PASSING]);
    let verified = gives(&world, "tests regression");
    assert_eq!(
        verified["runs"][0]["merged_onto"],
        world.git("rev-parse main")
    );
}

#[test]
fn dropping_a_regression_does_not_excuse_a_skipped_test() {
    let tests = format!("import pytest\n{ADDS}def test_other(): pass\n");
    let skipped = tests.replace("def test_adds", "@pytest.mark.skip\ndef test_adds");
    let world = World::new(
        &[("calc.py", GOOD), ("test_calc.py", &tests)],
        &[
            ("calc.py", BAD),
            ("test_calc.py", &skipped),
            ("test_new.py", "def test_new(): assert 0\n"),
        ],
    );
    world.ok("verify topic --only tests");
    world.decide("topic", "Regression", "drop");
    let preview = world.ok("post topic --dry-run");
    has(&preview, "VERDICT: COMMENT");
    has(&world.ok("list"), "inconclusive");
}

#[test]
fn a_flaky_failure_of_the_base_excuses_no_head_that_always_fails() {
    let world = World::new(&[("calc.py", GOOD), PASSING], &[]);
    let (_pipe, passes) = world.scripted_answers("flaky", &format!("0{}", "1".repeat(99)));
    let test = format!("{ADDS}    assert {passes}\n");
    world.commit_on("main", "Flake", &[("test_calc.py", &test)]);
    world.git("reset -q --hard main");
    world.commit("Break it", &[("calc.py", BAD)]);
    let verified = world.json("verify topic --only tests");
    assert_eq!(outcomes(&verified), "tests inconclusive", "{verified:#}");
    has(text(&verified["runs"][0]["excerpt"]), "assert 1 == 3");
}

#[test]
fn an_old_failure_does_not_hide_that_the_test_script_now_stops_early() {
    let tests = "const test = require('node:test');\ntest('fine', () => {});\ntest('old', () => { throw 1; });\n";
    let manifest = r#"{"scripts": {"test": "node smoke.js && node --test"}}"#;
    let world = World::new(
        &[
            ("package.json", manifest),
            ("a.test.js", tests),
            ("smoke.js", ""),
        ],
        &[("smoke.js", "process.exit(1);\n")],
    );
    let verified = world.json("verify topic --only tests");
    assert_eq!(
        super::classes(&verified)[0],
        "npm test regression",
        "{verified:#}"
    );
}

#[test]
fn an_old_panic_does_not_hide_the_later_tests_of_its_package() {
    let tests = "package m\nimport \"testing\"\nfunc TestFine(t *testing.T) {}\nfunc TestOld(t *testing.T) { panic(1) }\n\
        func TestAdds(t *testing.T) { if Add(2, 1) != 3 { t.Fail() } }\n";
    let source = |sign| format!("package m\nfunc Add(a, b int) int {{ return a {sign} b }}\n");
    let world = World::new(
        &[
            ("go.mod", "module example.invalid/m\ngo 1.18\n"),
            ("m_test.go", tests),
            ("m.go", &source('+')),
        ],
        &[("m.go", &source('-'))],
    );
    assert_eq!(
        super::classes(&world.json("verify topic --only tests")),
        [
            ".::TestAdds regression",
            ".::TestOld pre_existing",
            ".::TestFine pass"
        ]
    );
}

#[test]
fn a_projects_own_threshold_of_coverage_sees_the_true_figures() {
    let manifest = r#"{"scripts": {"test": "node --test --experimental-test-coverage --test-coverage-lines=100"}}"#;
    let test = "import test from 'node:test';\nimport { f } from './f.mjs';\ntest('f', () => { f(1); });\n";
    let source = |start: &str| format!("export function f(a) {{\n{start}\n  return a;\n}}\n");
    let base = [
        ("package.json", manifest),
        ("f.test.mjs", test),
        ("f.mjs", &source("")),
    ];
    for (start, expected) in [
        ("  a += 1;", "tests pass"),
        ("  if (a === 7) {\n    return 0;\n  }", "tests regression"),
    ] {
        let verified =
            World::new(&base, &[("f.mjs", &source(start))]).json("verify topic --only tests");
        assert_eq!(outcomes(&verified), expected, "{verified:#}");
    }
}

#[test]
fn new_optional_code_that_cannot_run_here_is_no_regression() {
    let library = format!("{}#[test]\nfn fine() {{}}\n", RUST.1);
    let rust = World::new(
        &[("Cargo.toml", MANIFEST), ("src/lib.rs", &library)],
        &[("benches/a.rs", "#![feature(test)]\n")],
    );
    let said = rust.ok("verify topic --only tests");
    has(&said, "need a nightly compiler");
    lacks(&said, "regression");

    let test = |name: &str, body: &str| {
        format!("package m\nimport \"testing\"\nfunc Test{name}(t *testing.T) {{ {body} }}\n")
    };
    let optional = format!(
        "//go:build integration\n\n{}",
        test("Database", "t.Fatal(\"no server\")")
    );
    let go = World::new(
        &[
            ("go.mod", "module example.invalid/m\ngo 1.18\n"),
            ("m_test.go", &test("Fine", "")),
        ],
        &[("database_test.go", &optional)],
    );
    assert_eq!(
        outcomes(&go.json("verify topic --only tests")),
        "tests pass, tests inconclusive"
    );
}

#[test]
fn a_file_of_tests_that_skips_itself_was_loaded() {
    let skips = "import pytest\npytest.importorskip('absent')\n";
    let verified =
        World::new(&[PASSING], &[("test_absent.py", skips)]).json("verify topic --only tests");
    assert_eq!(outcomes(&verified), "tests pass", "{verified:#}");
}

#[test]
fn a_test_that_runs_with_and_without_a_feature_is_counted_once() {
    let manifest = format!("{MANIFEST}[features]\nmore = []\n");
    let library = format!(
        "{}#[cfg(feature = \"more\")]\npub fn f() {{}}\n#[test]\nfn fine() {{}}\n",
        RUST.1
    );
    let world = World::new(
        &[("Cargo.toml", &manifest), ("src/lib.rs", &library)],
        &[("src/lib.rs", &format!("{library}\n"))],
    );
    has(
        &world.ok("verify topic --only tests"),
        "1 pass (with optional code)",
    );
    has(&world.ok("post topic"), "Evidence: 1 test passed");
}

#[test]
fn an_old_complaint_does_not_hide_another_tools_new_one_in_the_same_check() {
    let rules = "[verify.checks]\nlint = \"echo 'old.txt:1:1: E501 too long'; grep -l UNTIDY *.txt | sed 's/^/Would reformat: /'; false\"\n";
    let base = [(".tribunal.toml", rules), ("old.txt", "long\n")];
    for (content, expected) in [
        ("UNTIDY\n", "check regression"),
        ("tidy\n", "check pre_existing"),
    ] {
        let verified = World::new(&base, &[("a.txt", content)]).json("verify topic --only check");
        assert_eq!(outcomes(&verified), expected, "{verified:#}");
    }
}

#[test]
fn a_regressions_finding_names_the_tests_that_fail_now() {
    let tests = "import calc\ndef test_a(): assert calc.A == 1\ndef test_b(): assert calc.B == 1\n";
    let world = World::new(
        &[("calc.py", "A, B = 1, 1\n"), ("test_calc.py", tests)],
        &[("calc.py", "A, B = 2, 2\n")],
    );
    world.ok("verify topic --only tests");
    world.decide("topic", "test_a and 1 more fail", "confirm");
    world.commit("Fix half of it", &[("calc.py", "A, B = 1, 3\n")]);
    world.ok("verify topic --only tests");
    let finding = world.finding("topic", "Regression");
    assert_eq!(
        [&finding["title"], &finding["state"]],
        ["Regression: test_calc.py::test_b fails", "confirmed"]
    );
    has(text(&finding["body"]), "assert 3 == 1");

    let tested_head = world.git("rev-parse --short=7 topic");
    world.commit("Fix the rest", &[("calc.py", "A, B = 1, 1 + 0\n")]);
    has(
        &world.ok(&format!(
            "post topic --head {}",
            world.git("rev-parse topic")
        )),
        &format!("test_b fails (at {tested_head}) (not run on this head)"),
    );
}

#[test]
fn an_old_failure_hides_no_new_one_outside_the_tests_own_code() {
    let python = "import calc, pytest\n@pytest.fixture(scope='session', autouse=True)\ndef closes():\n    yield\n    assert calc.add(2, 1) == 3\n\
        def test_fine(): pass\ndef test_old(): assert 0\n";
    let python = World::new(
        &[("calc.py", GOOD), ("test_calc.py", python)],
        &[("calc.py", BAD)],
    );

    let go = "package m\nimport \"testing\"\nfunc TestFine(t *testing.T) {}\n\
        func TestOld(t *testing.T) { t.Run(\"a\", func(t *testing.T) { t.Fail() }); Close() }\n";
    let go = World::new(
        &[
            ("go.mod", "module example.invalid/m\ngo 1.18\n"),
            ("m_test.go", go),
            ("m.go", "package m\nfunc Close() {}\n"),
        ],
        &[("m.go", "package m\nfunc Close() { panic(1) }\n")],
    );

    let test = "import { test } from 'vitest';\nimport { f } from './f.js';\ntest('fine', async () => { f(); await new Promise((done) => setTimeout(done, 50)); });\n\
        test('old', () => { throw 1; });\n";
    let manifest = r#"{"scripts": {"test": "vitest run"}, "devDependencies": {"vitest": "*"}}"#;
    let vitest = World::new(
        &[
            ("package.json", manifest),
            (".gitignore", "node_modules\n"),
            ("f.test.js", test),
            ("f.js", "export function f() {}\n"),
        ],
        &[(
            "f.js",
            "export function f() { Promise.reject(new Error('lost')); }\n",
        )],
    );
    vitest.link_node_modules();

    for world in [python, go, vitest] {
        let verified = world.json("verify topic --only tests");
        assert_eq!(outcomes(&verified), "tests regression", "{verified:#}");
    }
}

#[test]
fn fixing_a_test_whose_teardown_failed_too_deletes_none() {
    let test = "import calc, pytest\n@pytest.fixture\ndef closes():\n    yield\n    assert calc.add(2, 1) == 3\n\
        def test_adds(closes): assert calc.add(2, 1) == 3\n";
    let verified = World::new(
        &[("calc.py", BAD), ("test_calc.py", test)],
        &[("calc.py", GOOD)],
    )
    .json("verify topic --only tests");
    assert_eq!(super::classes(&verified), ["test_calc.py::test_adds fixed"]);
}

#[test]
fn a_dropped_or_lowered_regression_excuses_nothing_once_its_hunk_is_edited() {
    let test = "import a, b\ndef test_all(): assert a.A == b.B == 1\n";
    for is_dropped in [true, false] {
        let world = World::new(
            &[
                ("a.py", "A = 1\n"),
                ("b.py", "B = 1\n"),
                ("test_all.py", test),
                PASSING,
            ],
            &[("a.py", "A = 2\n")],
        );
        let result = || world.json("list")["changes"][0]["result"].clone();
        world.ok("verify topic --only tests");
        world.commit("Edit the hunk first", &[("a.py", "A = 3\n")]);
        world.ok("verify topic --only tests");
        if is_dropped {
            world.decide("topic", "Regression", "drop");
        } else {
            let mut console = world.console("topic", 160, 40);
            console.see("Regression").press("iseverity\rwarning\r");
            eventually("the regression is excused", || result() == "pass");
        }
        assert_eq!(result(), "pass");
        world.commit(
            "Break it elsewhere",
            &[("a.py", "A = 1\n"), ("b.py", "B = 2\n")],
        );
        world.ok("verify topic --only tests");
        assert_eq!(result(), "regression");
    }
}

/// A Go package with `tests`, and a change that sets its variable `Open` from 0 to `open`.
fn go_change(tests: &str, open: &str) -> World {
    let source = |value: &str| format!("package m\nvar Open = {value}\n");
    World::new(
        &[
            ("go.mod", "module m\ngo 1.18\n"),
            ("m_test.go", tests),
            ("m.go", &source("0")),
        ],
        &[("m.go", &source(open))],
    )
}

#[test]
fn a_failing_go_test_hides_no_failure_of_its_parent_or_of_test_main() {
    let parent = "package m\nimport \"testing\"\nfunc TestFine(t *testing.T) {}\n\
        func TestOld(t *testing.T) { t.Run(\"a (b)\", func(t *testing.T) { t.Fail() }); if Open != 0 { t.Error(\"leak\") } }\n";
    let main = "package m\nimport (\"os\"; \"testing\")\nfunc TestFine(t *testing.T) {}\nfunc TestOld(t *testing.T) { t.Fail() }\n\
        func TestMain(m *testing.M) { code := m.Run(); if Open != 0 { code = 1 }; os.Exit(code) }\n";
    for (tests, open, expected) in [
        (parent, "1", ".::TestOld inconclusive"),
        (parent, "0 + 0", ".::TestOld/a_(b) pre_existing"),
        (main, "1", ". inconclusive"),
        (main, "0 + 0", ".::TestOld pre_existing"),
    ] {
        let world = go_change(tests, open);
        assert_eq!(
            super::classes(&world.json("verify topic --only tests"))[0],
            expected
        );
    }
}

#[test]
fn a_go_test_whose_subtest_breaks_was_not_deleted() {
    let tests = "package m\nimport \"testing\"\nfunc TestFine(t *testing.T) {}\n\
        func TestRows(t *testing.T) { t.Run(\"a\", func(t *testing.T) { if Open != 0 { t.Fail() } }) }\n";
    let world = go_change(tests, "1");
    assert_eq!(
        super::classes(&world.json("verify topic --only tests")),
        [".::TestRows/a regression", ".::TestFine pass"]
    );
}

#[test]
fn a_test_script_that_fails_on_both_sides_is_compared_by_its_output() {
    let manifest = r#"{"scripts": {"test": "node --test && ! grep -l UNTIDY *.txt"}}"#;
    let test = "import test from 'node:test';\ntest('fine', () => {});\n";
    let more_tests = format!("{test}test('also fine', () => {{}});\n");
    let base = [
        ("package.json", manifest),
        ("a.test.mjs", test),
        ("old.txt", "UNTIDY\n"),
    ];
    for (change, expected) in [
        (("new.txt", "UNTIDY\n"), "tests inconclusive"),
        (("a.test.mjs", &more_tests), "tests pre_existing"),
        (("old.txt", "tidy\n"), "tests pass"),
    ] {
        let verified = World::new(&base, &[change]).json("verify topic --only tests");
        assert_eq!(outcomes(&verified), expected, "{verified:#}");
        lacks(&verified.to_string(), "deleted");
    }
}

#[test]
fn a_go_tests_own_assertion_is_not_confused_with_its_subtests() {
    let tests = "package m\nimport \"testing\"\nfunc TestRows(t *testing.T) {\n//top\n\
        t.Run(\"a\", func(t *testing.T) { if A != 1 { t.Fail() } })\n\
        t.Run(\"b\", func(t *testing.T) { if B != 1 { t.Fail() } })\nif Own != 1 { t.Fail() } }\n";
    let skipped = tests.replace("//top", "t.Skip()");
    let source = |values| format!("package m\nvar A, B, Own = {values}\n");
    for (before, after, tests_after, expected) in [
        ("0, 1, 1", "1, 1, 0", tests, "tests regression"),
        ("0, 1, 1", "0, 0, 1", &skipped, "tests inconclusive"),
        ("1, 1, 1", "1, 1, 0", GONE, "tests inconclusive"),
    ] {
        let fine = "package m\nimport \"testing\"\nfunc TestFine(t *testing.T) {}\n";
        let world = World::new(
            &[
                ("go.mod", "module m\ngo 1.18\n"),
                ("fine_test.go", fine),
                ("m_test.go", tests),
                ("m.go", &source(before)),
            ],
            &[("m_test.go", tests_after), ("m.go", &source(after))],
        );
        let verified = world.json("verify topic --only tests");
        assert_eq!(outcomes(&verified), expected, "{verified:#}");
    }
}

#[test]
fn a_step_that_the_base_never_reaches_is_no_regression() {
    let test = |body: &str| {
        format!(
            "import test from 'node:test';\ntest('fine', () => {{}});\ntest('old', () => {{ {body} }});\n"
        )
    };
    let manifest = r#"{"scripts": {"test": "node --test && false"}}"#;
    let verified = World::new(
        &[("package.json", manifest), ("a.test.mjs", &test("throw 1"))],
        &[("a.test.mjs", &test(""))],
    )
    .json("verify topic --only tests");
    assert_eq!(outcomes(&verified), "tests inconclusive", "{verified:#}");
}

#[test]
fn a_drop_excuses_no_test_that_its_finding_did_not_name() {
    let tests = "import calc\ndef test_a(): assert calc.A == 1\ndef test_b(): assert calc.B == 1\n";
    let world = World::new(
        &[
            ("calc.py", "A, B = 1, 1\n"),
            ("test_calc.py", tests),
            PASSING,
        ],
        &[("calc.py", "A, B = 2, 1\n")],
    );
    world.ok("verify topic --only tests");
    world.commit("Break another", &[("calc.py", "A, B = 2, 2\n")]);
    world.ok("verify topic --only tests");
    let result = || world.json("list")["changes"][0]["result"].clone();
    world.decide("topic", "test_a fails", "drop");
    assert_eq!(result(), "regression");
    world.decide("topic", "test_b fails", "drop");
    assert_eq!(result(), "pass");
}

#[test]
fn a_node_test_whose_subtest_breaks_was_not_deleted() {
    let test = "import test from 'node:test';\nimport { n } from './n.mjs';\n\
        test('rows', async (t) => { await t.test('a', () => { if (n !== 1) throw 1; }); });\n";
    let world = World::new(
        &[
            ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
            ("n.test.mjs", test),
            ("n.mjs", "export const n = 1;\n"),
        ],
        &[("n.mjs", "export const n = 2;\n")],
    );
    assert_eq!(
        super::classes(&world.json("verify topic --only tests")),
        ["n.test.mjs::rows > a regression"]
    );
}

#[test]
fn a_go_test_that_ends_the_process_is_named_and_hides_no_later_test() {
    let tests = "package m\nimport (\"os\"; \"testing\")\nfunc TestWaits(t *testing.T) { t.Parallel() }\n\
        func TestOld(t *testing.T) { t.Run(\"a\", func(t *testing.T) { os.Exit(3) }) }\n\
        func TestLater(t *testing.T) { if Open != 0 { t.Fail() } }\n";
    let world = go_change(tests, "1");
    assert_eq!(
        super::classes(&world.json("verify topic --only tests")),
        [
            ".::TestLater regression",
            ".::TestOld pre_existing",
            ".::TestWaits pass"
        ]
    );
}

#[test]
fn what_a_go_subtests_crash_keeps_from_running_is_no_pass() {
    for ending in ["panic(1)", "os.Exit(3)"] {
        let tests = format!(
            "package m\nimport (\"os\"; \"testing\")\nfunc TestFine(t *testing.T) {{ os.Getpid() }}\nfunc TestRows(t *testing.T) {{\n\
            t.Run(\"a\", func(t *testing.T) {{ {ending} }})\nt.Run(\"b\", func(t *testing.T) {{ if Open != 0 {{ t.Fail() }} }}) }}\n"
        );
        let world = go_change(&tests, "1");
        assert_eq!(
            outcomes(&world.json("verify topic --only tests")),
            "tests inconclusive",
            "{ending}"
        );
    }
}

#[test]
fn a_later_step_is_not_excused_by_removing_it_or_by_a_drop() {
    let test = "import test from 'node:test';\nimport { n } from './n.mjs';\ntest('fine', () => {});\ntest('small', () => { if (n > 5) throw 1; });\n";
    let base = [
        (
            "package.json",
            r#"{"scripts": {"test": "node --test && grep -q 1 n.mjs"}}"#,
        ),
        ("n.test.mjs", test),
        ("n.mjs", "export const n = 1;\n"),
    ];
    let removes = World::new(
        &base,
        &[
            ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
            ("n.mjs", "export const n = 2;\n"),
        ],
    );
    has(
        &removes.ok("verify topic --only tests"),
        "the base's command would not pass",
    );

    let breaks_both = World::new(&base, &[("n.mjs", "export const n = 9;\n")]);
    breaks_both.ok("verify topic --only tests");
    breaks_both.decide("topic", "small fails", "drop");
    assert_eq!(
        breaks_both.json("list")["changes"][0]["result"],
        "inconclusive"
    );
}

#[test]
fn a_file_that_loads_again_is_addressed_beside_a_dropped_regression() {
    let world = World::new(
        &[
            ("a.py", "A = 1\n"),
            ("b.py", "B = 1\n"),
            ("test_a.py", "import a\ndef test_a(): assert a.A == 1\n"),
            ("test_b.py", "import b\ndef test_b(): assert b.B == 1\n"),
        ],
        &[("a.py", "A = 2\n"), ("b.py", "B = \n")],
    );
    world.ok("verify topic --only tests");
    world.decide("topic", "test_a fails", "drop");
    world.decide("topic", "test_b.py fails", "confirm");
    world.commit("Mend the syntax", &[("b.py", "B = 1 + 0\n")]);
    world.ok("verify topic --only tests");
    assert_eq!(
        world.finding("topic", "test_b.py fails")["state"],
        "addressed"
    );
}

#[test]
fn deleting_a_row_that_would_fail_is_seen_although_the_later_ids_shift() {
    for rows in [
        ["[1], 1", "[2], 2", "[3], 3"],
        ["[1], [1]", "[2], [2]", "[3], [3]"],
    ] {
        let tests = |rows: &[&str]| {
            format!(
                "import calc, pytest\n@pytest.mark.parametrize('given, wanted', [({})])\n\
                def test_first(given, wanted): assert calc.first(given) in (wanted, [wanted])\n",
                rows.join("), (")
            )
        };
        let world = World::new(
            &[
                ("calc.py", "def first(x): return x[:1]\n"),
                ("test_calc.py", &tests(&rows)),
            ],
            &[
                ("calc.py", "def first(x): return x[:1] if x != [2] else 0\n"),
                ("test_calc.py", &tests(&[rows[0], rows[2]])),
            ],
        );
        let verified = world.json("verify topic --only tests");
        assert_eq!(outcomes(&verified), "tests inconclusive", "{verified:#}");
    }
}

#[test]
fn a_file_of_tests_that_only_moves_is_neither_deleted_nor_a_test_of_the_change() {
    let world = World::new(
        &[("calc.py", GOOD), ("test_calc.py", ADDS)],
        &[
            ("calc.py", &format!("{GOOD}\n")),
            ("test_calc.py", GONE),
            ("test_sums.py", ADDS),
        ],
    );
    lacks(&gives(&world, "tests pass").to_string(), "deleted");
}

#[test]
fn a_test_that_would_fail_is_not_hidden_by_a_move_or_by_a_new_test_elsewhere() {
    let both = format!("{ADDS}def test_loads(): pass\n");
    let skipped = format!(
        "import pytest\n{}def test_new(): pass\n",
        both.replace("def test_adds", "@pytest.mark.skip\ndef test_adds")
    );
    let more = format!("{}def test_new(): pass\n", PASSING.1);
    let changes = [
        [("test_calc.py", GONE), ("test_sums.py", &skipped)],
        [
            ("test_calc.py", "import calc\ndef test_loads(): pass\n"),
            (PASSING.0, &more),
        ],
    ];
    for [one, other] in changes {
        let world = World::new(
            &[("calc.py", GOOD), ("test_calc.py", &both), PASSING],
            &[("calc.py", BAD), one, other],
        );
        let verified = world.json("verify topic --only tests");
        assert_eq!(outcomes(&verified), "tests inconclusive", "{verified:#}");
    }
}

#[test]
fn a_drop_covers_a_script_only_while_it_fails_in_the_same_words() {
    let manifest = r#"{"scripts": {"pretest": "! grep BAD a.txt b.txt", "test": "node --test"}}"#;
    let test = "import test from 'node:test';\ntest('fine', () => {});\n";
    let world = World::new(
        &[
            ("package.json", manifest),
            ("n.test.mjs", test),
            ("a.txt", ""),
            ("b.txt", ""),
        ],
        &[("a.txt", "BAD name\n")],
    );
    let result = || {
        world.ok("verify topic --only tests");
        world.json("list")["changes"][0]["result"].clone()
    };
    assert_eq!(result(), "regression");
    world.decide("topic", "Regression", "drop");
    assert_eq!(result(), "pass");
    world.commit("Another fault", &[("b.txt", "BAD debugger\n")]);
    assert_eq!(result(), "regression");
    world.commit(
        "Remove the check",
        &[("package.json", r#"{"scripts": {"test": "node --test"}}"#)],
    );
    assert_eq!(result(), "inconclusive");
}

#[test]
fn a_deleted_folder_is_gone_with_its_caches() {
    let settings = (
        "pytest.ini",
        "[pytest]\ntestpaths = tests\npythonpath = .\n",
    );
    let world = World::new(
        &[settings, ("calc.py", GOOD), ("tests/test_calc.py", ADDS)],
        &[("tests/test_calc.py", GONE), ("test/test_calc.py", ADDS)],
    );
    assert_eq!(
        outcomes(&world.json("verify topic --only tests")),
        "tests pass"
    );
}

#[test]
fn a_build_that_only_the_head_tries_is_no_regression() {
    let manifest = r#"{"scripts": {"test": "node check.js", "build": "exit 1"}}"#;
    let world = World::new(
        &[("package.json", manifest), ("check.js", "")],
        &[("check.js", "process.exit(1)\n")],
    );
    let verified = world.json("verify topic --only tests");
    assert_eq!(super::classes(&verified), ["npm test regression"]);
}

#[test]
fn a_dependent_crate_with_no_tests_that_never_builds_here_is_only_noted() {
    let user = format!(
        "{}[dependencies]\ncalc = {{ path = \"../calc\" }}\n",
        MANIFEST.replace("calc", "user")
    );
    let tested = format!("{}#[test]\nfn adds() {{}}\n", RUST.1);
    let world = World::new(
        &[
            ("calc/Cargo.toml", MANIFEST),
            ("calc/src/lib.rs", RUST.1),
            ("user/Cargo.toml", &user),
            (
                "user/src/lib.rs",
                "compile_error!(\"for another target\");\n",
            ),
        ],
        &[("calc/src/lib.rs", &tested)],
    );
    let verified = world.json("verify topic --only tests");
    assert_eq!(outcomes(&verified), "tests pass");
    has(
        text(&verified["runs"][0]["notes"][0]),
        "Neither side builds user",
    );
}

#[test]
fn an_edited_test_that_fails_with_and_without_the_fix_is_not_said_to_pass() {
    let tests = |value: u8| {
        format!("import m\ndef test_loads(): pass\ndef test_value(): assert m.A == {value}\n")
    };
    let world = World::new(
        &[("m.py", "A = 1\n"), ("test_m.py", &tests(1))],
        &[("m.py", "A = 3\n"), ("test_m.py", &tests(2))],
    );
    gives(&world, "tests regression, reverted_fix inconclusive");
}
