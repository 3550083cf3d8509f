//! Verification, with every runner for real.

mod evidence;
mod faults;
mod installs;
mod lint;
mod reach;
mod silenced;
mod traps;
mod truth;
mod unfinished;
mod verdicts;

use serde_json::{Value, json};

use crate::support::{GONE, PULL, World, has, lacks, list, text, tools};

pub const GOOD: &str = "def add(a, b):\n    return a + b\n";
pub const BAD: &str = "def add(a, b):\n    return a - b\n";
pub const ADDS: &str = "from calc import add\n\ndef test_adds():\n    assert add(2, 1) == 3\n";
const ZERO: &str = "from calc import add\n\ndef test_zero():\n    assert add(2, 0) == 2\n";

fn outcomes(verified: &Value) -> String {
    list(&verified["runs"])
        .iter()
        .map(|run| format!("{} {}", text(&run["kind"]), text(&run["outcome"])))
        .collect::<Vec<_>>()
        .join(", ")
}

fn classes(verified: &Value) -> Vec<String> {
    list(&verified["runs"][0]["tests"])
        .iter()
        .map(|test| format!("{} {}", text(&test["name"]), text(&test["class"])))
        .collect()
}

/// A fix with its test is `caught`, and undoing it with the test kept is a regression in the test called `name`.
/// The two halves run in the two sandboxes.
fn judges_a_fix(
    project: &[(&str, &str)],
    (source, bad, good): (&str, &str, &str),
    test: (&str, &str),
    name: &str,
) {
    let mut world = World::new(
        &[project, &[(source, bad), (".gitignore", "node_modules\n")]].concat(),
        &[(source, good), test],
    );
    world.link_node_modules();
    let verified = world.json("verify topic --only tests,reverted");
    assert_eq!(
        outcomes(&verified),
        "tests pass, reverted_fix caught",
        "{verified:#}"
    );
    assert!(
        classes(&verified).contains(&format!("{name} pass")),
        "{verified:#}"
    );
    world.git("checkout -q -b undone");
    world.commit(
        "Undo it",
        &[(
            source,
            &if test.0 == source {
                test.1.replace("a + b", "a - b")
            } else {
                bad.into()
            },
        )],
    );
    world.set("TRIBUNAL_SANDBOX", "landlock");
    let verified = world.json("verify topic...undone --only tests,reverted");
    assert_eq!(
        (outcomes(&verified), &classes(&verified)[0]),
        ("tests regression".into(), &format!("{name} regression")),
        "{verified:#}"
    );
    assert_eq!(
        world.finding("topic...undone", "Regression")["evidence"],
        "reproduced"
    );
}

const MANIFEST: &str = "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
const RUST: (&str, &str) = (
    "pub fn add(a: i32, b: i32) -> i32 { a - b }\n",
    "pub fn add(a: i32, b: i32) -> i32 { a + b }\n",
);
const SCRIPT: (&str, &str, &str) = (
    "web/calc.js",
    "exports.add = (a, b) => a - b;\n",
    "exports.add = (a, b) => a + b;\n",
);

#[test]
fn pytest_in_a_source_layout() {
    judges_a_fix(
        &[("py/pyproject.toml", ""), ("py/tests/test_zero.py", ZERO)],
        ("py/src/calc.py", BAD, GOOD),
        ("py/tests/test_calc.py", ADDS),
        "py/tests/test_calc.py::test_adds",
    );
}

#[test]
fn cargo_with_the_fix_and_its_test_in_one_file() {
    let with_test = format!(
        "{}\n#[cfg(test)]\nmod tests {{\n    #[test]\n    fn adds() {{ assert_eq!(super::add(2, 1), 3); }}\n}}\n",
        RUST.1
    );
    let workspace = [
        ("Cargo.toml", "[workspace]\nmembers = [\"crates/*\"]\n"),
        ("crates/calc/Cargo.toml", MANIFEST),
        (
            "crates/broken/Cargo.toml",
            &MANIFEST.replace("calc", "broken"),
        ),
        ("crates/broken/src/lib.rs", "not rust"),
    ];
    judges_a_fix(
        &workspace,
        ("crates/calc/src/lib.rs", RUST.0, RUST.1),
        ("crates/calc/src/lib.rs", &with_test),
        "crates/calc/src/lib.rs::tests::adds",
    );
}

#[test]
fn nextest_with_its_retries_off() {
    let project = [
        ("Cargo.toml", MANIFEST),
        (".config/nextest.toml", "[profile.default]\nretries = 3\n"),
    ];
    judges_a_fix(
        &project,
        ("src/lib.rs", RUST.0, RUST.1),
        (
            "tests/sum.rs",
            "#[test]\nfn adds() { assert_eq!(calc::add(2, 1), 3); }\n",
        ),
        "calc::sum::adds",
    );
}

#[test]
fn nextest_takes_the_name_that_it_printed_as_a_proof() {
    let test = (
        "tests/sum.rs",
        "#[test]\nfn adds() { assert_eq!(calc::add(2, 1), 3); }\n",
    );
    let base = [
        ("Cargo.toml", MANIFEST),
        (".config/nextest.toml", ""),
        ("src/lib.rs", RUST.1),
        test,
    ];
    let world = World::new(&base, &[("src/lib.rs", RUST.0)]);
    let verified = world.json("verify topic");
    let name = text(&verified["runs"][0]["tests"][0]["name"]);
    world.import(
        "topic",
        &json!([{ "title": "Subtracts", "path": "src/lib.rs", "line": 1 }]),
    );
    let id = world.decide("topic", "Subtracts", "escalate");
    let proved = world.json(&format!("verify topic --finding {id} --test {name}"));
    assert_eq!(outcomes(&proved), "proof reproduces", "{proved:#}");
}

#[test]
fn a_doc_test_catches_the_fix_that_it_came_with() {
    let documented = format!(
        "/// ```\n/// assert_eq!(calc::add(2, 1), 3);\n/// ```\n{}",
        RUST.1
    );
    let world = World::new(
        &[("Cargo.toml", MANIFEST), ("src/lib.rs", RUST.0)],
        &[("src/lib.rs", &documented)],
    );
    assert_eq!(
        outcomes(&world.json("verify topic")),
        "tests pass, reverted_fix caught"
    );
}

#[test]
fn unittest() {
    let test = "import unittest, calc\nclass Sums(unittest.TestCase):\n    def test_adds(self): self.assertEqual(calc.add(2, 1), 3)\n";
    judges_a_fix(
        &[],
        ("calc.py", BAD, GOOD),
        ("test_calc.py", test),
        "test_calc.py::Sums::test_adds",
    );
}

#[test]
fn mocha() {
    let test = "describe('add', () => { it('adds', () => require('assert').equal(require('../web/calc').add(2, 1), 3)); });\n";
    let project = [("package.json", r#"{"scripts": {"test": "mocha --bail"}}"#)];
    judges_a_fix(
        &project,
        SCRIPT,
        ("test/calc.js", test),
        "test/calc.js::add > adds",
    );
}

#[test]
fn a_script_that_prints_tap() {
    let test = "console.log(`TAP version 13\\n${require('../web/calc').add(2, 1) === 3 ? 'ok' : 'not ok'} 1 - adds\\n1..1`);\n";
    let project = [
        (
            "package.json",
            r#"{"scripts": {"test": "node test/calc.js"}}"#,
        ),
        ("test/calc.js", ""),
    ];
    judges_a_fix(&project, SCRIPT, ("test/calc.js", test), "adds");
}

#[test]
fn go_test() {
    let test = "package calc\nimport \"testing\"\nfunc TestAdds(t *testing.T) { if Add(2, 1) != 3 { t.Fatal(\"wrong\") } }\n";
    let source = (
        "calc/calc.go",
        "package calc\nfunc Add(a, b int) int { return a - b }\n",
        "package calc\nfunc Add(a, b int) int { return a + b }\n",
    );
    // `net` is built with the C compiler, wherever Go has one.
    judges_a_fix(
        &[
            ("go.mod", "module example.invalid/m\ngo 1.18\n"),
            ("calc/net.go", "package calc\nimport _ \"net\"\n"),
        ],
        source,
        ("calc/calc_test.go", test),
        "calc::TestAdds",
    );
}

#[test]
fn vitest() {
    let test = "import { test, expect } from 'vitest';\nimport { add } from './calc.js';\ntest('adds', () => expect(add(2, 1)).toBe(3));\n";
    let project = [
        ("package.json", r#"{"devDependencies": {"vitest": "*"}}"#),
        (
            "vitest.config.mjs",
            "export default { test: { retry: 3 } };\n",
        ),
    ];
    judges_a_fix(
        &project,
        SCRIPT,
        ("web/calc.test.js", test),
        "web/calc.test.js::adds",
    );
}

#[test]
fn jest() {
    let test = "describe('add', () => { test('adds', () => expect(require('./calc').add(2, 1)).toBe(3)); });\n";
    judges_a_fix(
        &[("package.json", r#"{"scripts": {"test": "jest"}}"#)],
        SCRIPT,
        ("web/calc.test.js", test),
        "web/calc.test.js::add > adds",
    );
}

#[test]
fn jests_tests_do_not_see_its_options() {
    let test = "test('adds', () => { expect(process.argv.slice(2)).toEqual([]); expect(require('./calc').add(2, 1)).toBe(3); });\n";
    let project = [("package.json", r#"{"scripts": {"test": "jest"}}"#)];
    judges_a_fix(
        &project,
        SCRIPT,
        ("web/calc.test.js", test),
        "web/calc.test.js::adds",
    );
}

#[test]
fn node_test() {
    let test = "require('node:test')('adds', () => require('node:assert').equal(require('../web/calc').add(2, 1), 3));\n";
    judges_a_fix(&[], SCRIPT, ("test/calc.js", test), "test/calc.js::adds");
}

#[test]
fn a_large_suite_runs_whole_and_stops_at_related_tests_only_if_the_settings_say_so() {
    let distant: Vec<String> = (0..30)
        .map(|number| format!("test_distant_{number}.py"))
        .collect();
    let mut base = vec![("calc.py", GOOD), ("test_calc.py", ADDS)];
    base.extend(
        distant
            .iter()
            .map(|path| (path.as_str(), "def test_other(): pass\n")),
    );
    let world = World::new(&base, &[("calc.py", &format!("{GOOD}\n"))]);
    let whole = world.json("verify topic");
    assert_eq!(
        (outcomes(&whole).as_str(), classes(&whole).len()),
        ("tests pass", 31)
    );
    world.settings("[verify]\nscope = \"related\"\n");
    let related = world.json("verify topic");
    assert_eq!(classes(&related), ["test_calc.py::test_adds pass"]);
    has(
        text(&related["runs"][0]["selection"]),
        "only the 1 test file related",
    );
}

#[test]
fn a_newer_pytests_deprecations_do_not_stop_a_strict_project() {
    let test = format!(
        "import pytest, warnings\nwarnings.warn(pytest.PytestDeprecationWarning('old'))\n{ADDS}"
    );
    let strict = [("pytest.ini", "[pytest]\nfilterwarnings = error\n")];
    judges_a_fix(
        &strict,
        ("calc.py", BAD, GOOD),
        ("test_calc.py", &test),
        "test_calc.py::test_adds",
    );
}

#[test]
fn configured_commands_are_compared_too_and_a_committed_report_counts_for_nothing() {
    let settings = "[[verify.tests]]\ncommand = \"sh run.sh\"\njunit = \"out.xml\"\n[verify.checks]\nlint = \"! grep -r TODO notes\"\n";
    let passes = "<testsuite><testcase classname='a' name='b'/></testsuite>";
    let world = World::new(
        &[
            (".tribunal.toml", settings),
            ("run.sh", &format!("echo \"{passes}\" > out.xml")),
            ("notes", ""),
        ],
        &[("run.sh", "true"), ("out.xml", passes), ("notes", "TODO")],
    );
    assert_eq!(
        outcomes(&world.json("verify topic")),
        "tests regression, check regression"
    );
}

#[test]
fn tests_are_classed_by_name() {
    let world = World::new(
        &[
            ("calc.py", "A = 1\n"),
            ("pytest.ini", "[pytest]\naddopts = -x\n"),
        ],
        &[],
    );
    let (_on_base, passes_on_base) = world.scripted_answers("base", &"10".repeat(20));
    let (_on_head, passes_on_head) = world.scripted_answers("head", &"01".repeat(20));
    let tests = format!(
        "import calc\ndef test_breaks(): assert calc.A\ndef test_mended(): assert not calc.A\ndef test_old(): assert False\n\
         def test_flaky(): assert {passes_on_base} if calc.A else {passes_on_head}\n\
         def test_deleted(): pass\ndef test_skipped(): pass\n"
    );
    let changed = tests.replace(
        "def test_deleted(): pass\ndef test_skipped(): pass",
        "def test_skipped(): __import__('pytest').skip()\ndef test_new(): pass",
    );
    world.commit_on("main", "Test it", &[("test_calc.py", &tests)]);
    world.git("reset -q --hard main");
    world.commit(
        "Change it",
        &[("calc.py", "A = 0\n"), ("test_calc.py", &changed)],
    );
    let verified = world.json("verify topic --only tests");
    let expected = [
        "breaks regression",
        "flaky flaky",
        "old pre_existing",
        "deleted not_run",
        "skipped not_run",
        "mended fixed",
        "new pass",
    ];
    assert_eq!(
        classes(&verified),
        expected.map(|class| format!("test_calc.py::test_{class}"))
    );
    has(
        text(&verified["runs"][0]["notes"][0]),
        "deleted or skipped 2 tests",
    );
}

#[test]
fn a_crash_or_a_time_out_is_never_a_pass() {
    for harm in [
        "import os; os._exit(0)\n",
        "import time; time.sleep(99)\n",
        "import no_such_module\n",
    ] {
        let world = World::new(
            &[("calc.py", GOOD), ("test_calc.py", ADDS)],
            &[("calc.py", &format!("{harm}{GOOD}"))],
        );
        world.settings("[sandbox]\ntimeout_seconds = 12\n");
        assert_eq!(
            outcomes(&world.json("verify topic")),
            "tests regression",
            "{harm}"
        );
        if !harm.contains("sleep") {
            world.git("branch broken");
            world.commit("More", &[("calc.py", &format!("{harm}{GOOD}# more\n"))]);
            assert_eq!(
                outcomes(&world.json("verify broken...topic")),
                "tests inconclusive",
                "{harm}"
            );
        }
    }
    let world = World::new(
        &[("Cargo.toml", MANIFEST), ("src/lib.rs", RUST.0)],
        &[("src/lib.rs", RUST.1)],
    );
    assert_eq!(
        outcomes(&world.json("verify topic")),
        "tests inconclusive",
        "cargo exits with 0 when there is no test"
    );
}

#[test]
fn an_edit_of_the_same_size_and_an_editable_install_do_not_hide_a_regression() {
    let world = World::new(
        &[
            ("lib/calc.py", GOOD),
            ("test_calc.py", ADDS),
            (".gitignore", ".venv\n"),
        ],
        &[("lib/calc.py", &format!("{GOOD}\n"))],
    );
    assert!(
        world
            .command("python")
            .args(["-m", "venv", "--without-pip", ".venv"])
            .status()
            .unwrap()
            .success()
    );
    let packages = |venv: std::path::PathBuf| {
        venv.join("lib")
            .read_dir()
            .unwrap()
            .next()
            .unwrap()
            .unwrap()
            .path()
            .join("site-packages")
    };
    std::fs::write(
        packages(world.repo.join(".venv")).join("editable.pth"),
        format!(
            "{}\n{}\n",
            world.repo.join("lib").display(),
            packages(tools().join("python")).display()
        ),
    )
    .unwrap();
    let first = world.json("verify topic");
    assert_eq!(outcomes(&first), "tests pass", "{first:#}");
    assert_eq!(
        world.json("verify topic"),
        first,
        "an identical run is reused"
    );
    world.commit("Break it", &[("lib/calc.py", &format!("{BAD}\n"))]);
    world.git("checkout -q main");
    assert_eq!(outcomes(&world.json("verify topic")), "tests regression");
}

#[test]
fn tests_that_prove_nothing_become_a_finding_and_one_that_cannot_import_proves_little() {
    let world = World::new(
        &[("calc.py", BAD)],
        &[("calc.py", GOOD), ("test_calc.py", ZERO)],
    );
    assert_eq!(
        outcomes(&world.json("verify topic")),
        "tests pass, reverted_fix not_caught"
    );
    assert_eq!(
        world.finding("topic", "pass without the change")["state"],
        "open"
    );
    assert_eq!(
        outcomes(
            &World::new(&[("x", "")], &[("calc.py", GOOD), ("test_calc.py", ADDS)])
                .json("verify topic")
        ),
        "tests pass, reverted_fix inconclusive"
    );
}

#[test]
fn a_proof_raises_or_lowers_its_finding_until_the_head_moves() {
    let mut world = World::new(
        &[("calc.py", GOOD), ("tests/test_zero.py", ZERO)],
        &[("calc.py", &format!("{BAD}\ndef half(a):\n    return a\n"))],
    );
    let server = world.serve();
    world.import(
        PULL,
        &json!([{ "title": "Doubtful", "path": "calc.py", "line": 2, "confidence": 0.3 }]),
    );
    let id = text(&world.finding(PULL, "Doubtful")["id"]).to_owned();
    let prove = |proof: &str| {
        world.json(&format!(
            "verify {PULL} --finding {id} --proof {}",
            world.write("../proof.py", proof)
        ))["runs"][0]
            .clone()
    };
    let cases = [
        (ZERO, "does_not_reproduce", "head passes", "below_floor"),
        (
            "import calc\ndef test_it(): assert False\n",
            "pre_existing",
            "on the base too",
            "below_floor",
        ),
        (
            "def test_it(): assert False\n",
            "inconclusive",
            "never loads calc.py",
            "below_floor",
        ),
        (
            "import nowhere\n",
            "inconclusive",
            "does not build",
            "below_floor",
        ),
        (
            "from calc import half\ndef test_it(): assert half(2) == 1\n",
            "inconclusive",
            "passes nowhere",
            "below_floor",
        ),
        (
            "import calc\ndef test_it(): 1 / calc.add(1, 1)\n",
            "reproduces",
            "base passes, head fails",
            "open",
        ),
        (ADDS, "reproduces", "base passes, head fails", "open"),
    ];
    for (proof, outcome, said, state) in cases {
        let run = prove(proof);
        assert_eq!(run["outcome"], outcome, "{run:#}");
        has(&run.to_string(), said);
        assert_eq!(world.finding(PULL, "Doubtful")["state"], state, "{proof}");
    }
    world.decide(PULL, "Doubtful", "escalate");
    world.ok(&format!("post {PULL} --yes --verdict comment"));
    let issue = text(&server.state().issues[0]["body"]).to_owned();
    has(&issue, "pytest tests/test_proof.py");
    for posted in [server.bodies(|state| &state.reviews).remove(0), issue] {
        has(&posted, "base passes, head fails");
        has(&posted, "assert 1 == 3");
        lacks(&posted, &world.root.path().display().to_string());
    }

    world.commit("Mend it", &[("calc.py", GOOD)]);
    let stale = world.finding(PULL, "Doubtful");
    assert_eq!(
        (&stale["evidence"], &stale["evidence_stale"]),
        (&json!("none"), &json!(true))
    );
    assert_eq!(
        outcomes(&world.json(&format!("verify {PULL} --high-risk"))),
        "proof does_not_reproduce"
    );
    world.decide(PULL, "Doubtful", "escalate");
    (0..2).for_each(|_| drop(world.ok(&format!("post {PULL} --yes --verdict comment"))));
    assert_eq!(
        (
            server.bodies(|state| &state.comments).len(),
            server.state().issues.len()
        ),
        (1, 1),
        "later evidence goes on the same issue, once"
    );
}

#[test]
fn a_changes_own_test_set_up_cannot_silence_a_proof() {
    let toggled =
        "import os\ndef add(a, b):\n    return a + b if os.environ.get('PLAIN') else a - b\n";
    let world = World::new(
        &[("calc.py", GOOD), ("tests/test_calc.py", ADDS)],
        &[
            ("calc.py", toggled),
            (
                "tests/conftest.py",
                "import os\nos.environ['PLAIN'] = '1'\n",
            ),
        ],
    );
    assert_eq!(outcomes(&world.json("verify topic")), "tests pass");
    world.import(
        "topic",
        &json!([{ "title": "Subtracts" }, { "title": "Typo in a name" }]),
    );
    let id = text(&world.finding("topic", "Subtracts")["id"]).to_owned();
    let run = world.json(&format!(
        "verify topic --finding {id} --proof {}",
        world.write("tests/test_proof.py", ADDS)
    ));
    assert_eq!(outcomes(&run), "proof reproduces");
    has(&run.to_string(), "tests/conftest.py silences it");
    assert_eq!(
        outcomes(&world.json(&format!(
            "verify topic --finding {id} --test tests/test_calc.py::test_adds"
        ))),
        "proof reproduces"
    );
    let skipped = world.json("verify topic --high-risk")["skipped"].to_string();
    ["structural", "already covers"]
        .iter()
        .for_each(|reason| has(&skipped, reason));
}

#[test]
fn a_changed_lock_file_is_shown_and_fetching_runs_none_of_the_checkouts_programs() {
    let mut world = World::new(
        &[
            ("Cargo.toml", MANIFEST),
            ("src/lib.rs", "#[test]\nfn fine() {}\n"),
        ],
        &[],
    );
    // A git dependency on this disk stands in for a download.
    let dependency = World::new(
        &[
            ("Cargo.toml", &MANIFEST.replace("calc", "helper")),
            ("src/lib.rs", ""),
        ],
        &[],
    );
    let (mark, cargo_home) = (
        world.root.path().join("ran"),
        world.root.path().join("cargo"),
    );
    world.set("CARGO_HOME", cargo_home.display().to_string());
    world.commit(
        "Depend",
        &[(
            "Cargo.toml",
            &format!(
                "{MANIFEST}[dependencies]\nhelper = {{ git = \"file://{}\" }}\n",
                dependency.repo.display()
            ),
        )],
    );
    let ran = world.run("verify topic");
    has(
        &ran.out,
        "inconclusive — its dependencies differ from the trusted base's",
    );
    has(&ran.err, "+helper = ");

    // The wrapper is in the checkout, so that the confined build gets as far as wanting the download.
    let wrapper = world.write(
        "wrapper.sh",
        format!("#!/bin/sh\ntouch {}\nexec \"$@\"\n", mark.display()),
    );
    std::fs::set_permissions(
        &wrapper,
        std::os::unix::fs::PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    world.commit(
        "Wrap",
        &[(
            ".cargo/config.toml",
            "[build]\nrustc-wrapper = \"./wrapper.sh\"\n",
        )],
    );
    world.ok("verify topic --fetch");
    assert!(cargo_home.join("git").exists() && !mark.exists());
    world.commit(
        "Unwrap",
        &[(".cargo/config.toml", GONE), ("wrapper.sh", GONE)],
    );
    assert_eq!(outcomes(&world.json("verify topic")), "tests pass");
}

#[test]
fn assess_follows_re_exports_and_takes_no_tidying_for_a_fix() {
    let base = [
        ("shop/__init__.py", "from .calc import add\n"),
        ("shop/calc.py", GOOD),
        ("test_sums.py", "import shop\n"),
        ("eslint.config.mjs", ""),
    ];
    let world = World::new(&base, &[]);
    world.commit_on(
        "main",
        "Explain it",
        &[("shop/calc.py", &format!("# Adds two nubmers.\n{GOOD}"))],
    );
    world.commit_on(
        "main",
        "Fix typos",
        &[("shop/calc.py", &format!("# Adds two numbers.\n{GOOD}"))],
    );
    let assessed = world.json("assess");
    assert_eq!(
        (&assessed["untested"], &assessed["follow_ups"]),
        (&json!([]), &json!([]))
    );
}

#[test]
fn assess_and_doctor_say_what_would_run() {
    let world = World::new(
        &[
            ("calc.py", GOOD),
            ("lonely.py", "x = 1\n"),
            ("test_calc.py", ADDS),
            (
                ".github/workflows/ci.yml",
                "steps:\n  - run: python -m pytest -q\n",
            ),
        ],
        &[],
    );
    world.commit_on("main", "Speed it up", &[("calc.py", BAD)]);
    world.commit_on("main", "Fix the sign", &[("calc.py", GOOD)]);
    let assessed = world.json("assess");
    assert_eq!(
        (
            &assessed["worth_running"],
            &assessed["ci"],
            &assessed["untested"]
        ),
        (
            &json!(true),
            &json!(["python -m pytest -q"]),
            &json!(["lonely.py"])
        )
    );
    has(text(&assessed["follow_ups"][0]["change"]), "Speed it up");
    let doctor = world.ok("doctor");
    [
        "✓ git",
        "✓ sandbox",
        "✓ runner: pytest",
        "✗ token",
        "GH_TOKEN",
        "TRIBUNAL_MODEL",
    ]
    .iter()
    .for_each(|part| has(&doctor, part));
}
