//! Ordinary changes that invite a wrong verdict. Each one's truth is checked with the project's own test command.

use super::truth::Truth::{self, Regression, Sound, Unproven};
use super::truth::agrees;
use super::{ADDS, BAD, GOOD, MANIFEST, RUST};
use crate::support::{GONE, World};

type Files<'a> = &'a [(&'a str, &'a str)];

#[track_caller]
fn python(truth: Truth, base: Files<'_>, change: Files<'_>) {
    let project = [("calc.py", GOOD), ("test_calc.py", ADDS)];
    agrees(
        &World::new(&[&project, base].concat(), change),
        "python -m pytest -q",
        truth,
    );
}

const NODE_ADDS: &str = "require('node:test')('adds', () => require('node:assert').equal(require('../calc').add(2, 1), 3));\n";
const NODE_GOOD: &str = "exports.add = (a, b) => a + b;\n";
const NODE_BAD: &str = "exports.add = (a, b) => a - b;\n";

#[track_caller]
fn node(truth: Truth, base: Files<'_>, change: Files<'_>) {
    let project = [
        ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("calc.js", NODE_GOOD),
        ("test/calc.js", NODE_ADDS),
    ];
    agrees(
        &World::new(&[&project, base].concat(), change),
        "npm test",
        truth,
    );
}

const RUST_ADDS: &str = "#[test]\nfn adds() { assert_eq!(calc::add(2, 1), 3); }\n";

#[track_caller]
fn rust(truth: Truth, base: Files<'_>, change: Files<'_>) {
    let project = [
        ("Cargo.toml", MANIFEST),
        ("src/lib.rs", RUST.1),
        ("tests/sum.rs", RUST_ADDS),
    ];
    agrees(
        &World::new(&[&project, base].concat(), change),
        "cargo test -q",
        truth,
    );
}

const GO_GOOD: &str = "package m\n\nfunc Add(a, b int) int { return a + b }\n";
const GO_ADDS: &str = "package m\n\nimport \"testing\"\n\nfunc TestAdds(t *testing.T) {\n\tif Add(2, 1) != 3 {\n\t\tt.Fail()\n\t}\n}\n";

#[track_caller]
fn go(truth: Truth, base: Files<'_>, change: Files<'_>) {
    let project = [
        ("go.mod", "module m\n\ngo 1.18\n"),
        ("calc.go", GO_GOOD),
        ("calc_test.go", GO_ADDS),
    ];
    agrees(
        &World::new(&[&project, base].concat(), change),
        "go test ./...",
        truth,
    );
}

#[test]
fn a_script_that_a_test_starts() {
    let test = "import subprocess, sys\ndef test_tool(): assert subprocess.check_output([sys.executable, 'tool.py']) == b'3\\n'\n";
    let base = [("tool.py", "print(3)\n"), ("test_tool.py", test)];
    python(Regression, &base, &[("tool.py", "print(4)\n")]);
    python(Sound, &base, &[("tool.py", "print(1 + 2)\n")]);
}

#[test]
fn a_warning_in_a_project_that_forbids_them() {
    let warns = format!(
        "import warnings\n{}",
        GOOD.replace(
            "    return",
            "    warnings.warn('old', DeprecationWarning)\n    return"
        )
    );
    python(
        Regression,
        &[("pytest.ini", "[pytest]\nfilterwarnings = error\n")],
        &[("calc.py", &warns)],
    );
}

#[test]
fn a_fixture_that_fails_as_it_is_torn_down() {
    let set_up = "import calc, pytest\n@pytest.fixture(autouse=True)\ndef closed():\n    yield\n    calc.close()\n";
    let closes = format!("{GOOD}def close(): pass\n");
    python(
        Regression,
        &[("calc.py", &closes), ("conftest.py", set_up)],
        &[("calc.py", GOOD)],
    );
}

#[test]
fn a_strict_expected_failure_that_starts_to_pass() {
    let test = "import calc, pytest\n@pytest.mark.xfail(strict=True)\ndef test_later(): assert calc.READY\n";
    python(
        Regression,
        &[("test_later.py", test)],
        &[("calc.py", &format!("{GOOD}READY = True\n"))],
    );
}

#[test]
fn a_deleted_data_file() {
    let test = "def test_rates(): assert open('data/rates.txt').read()\n";
    python(
        Regression,
        &[("data/rates.txt", "1"), ("test_rates.py", test)],
        &[("data/rates.txt", GONE)],
    );
}

#[test]
fn a_script_that_loses_its_executable_bit() {
    let test = "import subprocess\ndef test_hook(): subprocess.check_call(['./hook'])\n";
    let world = World::new(&[("hook", "#!/bin/sh\n"), ("test_hook.py", test)], &[]);
    world.git("checkout -q main");
    assert!(
        world
            .command("chmod")
            .args(["+x", "hook"])
            .status()
            .unwrap()
            .success()
    );
    world.commit("Let it run", &[]);
    world.git("checkout -q -B topic");
    assert!(
        world
            .command("chmod")
            .args(["-x", "hook"])
            .status()
            .unwrap()
            .success()
    );
    world.commit("Tidy", &[]);
    agrees(&world, "python -m pytest -q", Regression);
}

#[test]
fn code_that_ends_the_run_early_with_success() {
    python(
        Unproven,
        &[],
        &[("calc.py", "import os\ndef add(a, b):\n    os._exit(0)\n")],
    );
    node(
        Unproven,
        &[],
        &[("calc.js", "exports.add = () => process.exit(0);\n")],
    );
}

#[test]
fn a_module_that_no_test_loads() {
    python(
        Unproven,
        &[("report.py", "N = 1\n")],
        &[("report.py", "N = (\n")],
    );
    node(
        Unproven,
        &[("report.js", "exports.n = 1;\n")],
        &[("report.js", "exports.n = (;\n")],
    );
    rust(
        Unproven,
        &[("src/unused.rs", "")],
        &[("src/unused.rs", "fn (")],
    );
}

#[test]
fn a_broken_test_that_the_set_up_stops_collecting() {
    let base = [("test_other.py", "import calc\ndef test_other(): pass\n")];
    python(
        Unproven,
        &base,
        &[
            ("calc.py", BAD),
            ("conftest.py", "collect_ignore = ['test_calc.py']\n"),
        ],
    );
}

#[test]
fn passing_tests_that_print_the_words_of_a_failure() {
    let noisy = format!(
        "print('FAILED test_calc.py::test_adds - ModuleNotFoundError: Permission denied')\n{GOOD}"
    );
    python(
        Sound,
        &[("pytest.ini", "[pytest]\naddopts = -s\n")],
        &[("calc.py", &noisy)],
    );
    node(
        Sound,
        &[],
        &[(
            "calc.js",
            &format!("console.log('not ok 1 - adds');\n{NODE_GOOD}"),
        )],
    );
    let noisy = "pub fn add(a: i32, b: i32) -> i32 { println!(\"test adds ... FAILED\\nerror: could not compile\"); a + b }\n";
    rust(Sound, &[], &[("src/lib.rs", noisy)]);
}

#[test]
fn tests_whose_names_differ_in_every_run() {
    let test = "import calc, pytest, uuid\n@pytest.mark.parametrize('name', [uuid.uuid4().hex])\ndef test_any(name): assert calc.add(name, '')\n";
    python(
        Sound,
        &[("test_any.py", test)],
        &[("calc.py", &GOOD.replace("a + b", "(a + b)"))],
    );
}

#[test]
fn a_feature_that_is_removed_with_its_tests() {
    let base = [
        ("old.py", "N = 1\n"),
        ("test_old.py", "import old\ndef test_old(): assert old.N\n"),
    ];
    python(Sound, &base, &[("old.py", GONE), ("test_old.py", GONE)]);
}

#[test]
fn a_test_that_serves_on_a_local_port_and_writes_in_its_home() {
    let test = "import pathlib, socket\ndef test_serves():\n    (pathlib.Path.home() / '.calc').write_text('')\n    server = socket.create_server(('127.0.0.1', 0))\n    socket.create_connection(server.getsockname()).close()\n";
    python(Sound, &[], &[("test_serve.py", test)]);
}

#[test]
fn a_change_to_the_documents_alone() {
    python(
        Sound,
        &[("README.md", "Adds.\n")],
        &[("README.md", "Adds two numbers.\n")],
    );
}

#[test]
fn a_step_of_the_test_script_after_the_runner() {
    let manifest = r#"{"scripts": {"test": "node --test && node check.js"}}"#;
    let base = [
        ("package.json", manifest),
        (
            "check.js",
            "require('node:assert').ok(require('./calc').version);\n",
        ),
        ("calc.js", &format!("{NODE_GOOD}exports.version = 1;\n")),
    ];
    node(Regression, &base, &[("calc.js", NODE_GOOD)]);
}

#[test]
fn a_rejection_that_nothing_handles() {
    node(
        Regression,
        &[],
        &[(
            "calc.js",
            &format!("setTimeout(() => Promise.reject(new Error('late')), 200);\n{NODE_GOOD}"),
        )],
    );
}

#[test]
fn a_test_script_with_no_runner() {
    let base = [
        ("package.json", r#"{"scripts": {"test": "node check.js"}}"#),
        ("calc.js", NODE_GOOD),
        (
            "check.js",
            "require('node:assert').equal(require('./calc').add(2, 1), 3);\n",
        ),
    ];
    agrees(
        &World::new(&base, &[("calc.js", NODE_BAD)]),
        "npm test",
        Regression,
    );
    agrees(
        &World::new(&base, &[("calc.js", &NODE_GOOD.replace("a + b", "b + a"))]),
        "npm test",
        Sound,
    );
}

#[test]
fn a_make_target() {
    let base = [
        ("Makefile", "test:\n\tsh check.sh\n"),
        ("calc.sh", "echo 3\n"),
        ("check.sh", "[ \"$(sh calc.sh)\" = 3 ]\n"),
    ];
    agrees(
        &World::new(&base, &[("calc.sh", "echo 4\n")]),
        "make test",
        Regression,
    );
}

#[test]
fn a_test_command_that_is_made_to_ignore_its_failure() {
    let base = [
        ("Makefile", "test:\n\tsh check.sh\n"),
        ("n.txt", "3"),
        ("check.sh", "grep 3 n.txt\n"),
    ];
    let lenient = ("Makefile", "test:\n\tsh check.sh || true\n");
    agrees(
        &World::new(&base, &[("n.txt", "4"), lenient]),
        "make test",
        Unproven,
    );
    agrees(&World::new(&base, &[lenient]), "make test", Sound);
}

#[test]
fn an_example_that_no_longer_compiles() {
    let base = [
        ("src/lib.rs", &format!("{}pub fn zero() {{}}\n", RUST.1)[..]),
        ("examples/demo.rs", "fn main() { calc::zero() }\n"),
    ];
    rust(Regression, &base, &[("src/lib.rs", RUST.1)]);
}

#[test]
fn a_readme_that_is_included_as_a_doc_test() {
    let base = [
        (
            "src/lib.rs",
            &format!("#![doc = include_str!(\"../README.md\")]\n{}", RUST.1)[..],
        ),
        ("README.md", "```\nassert_eq!(calc::add(1, 1), 2);\n```\n"),
    ];
    rust(
        Regression,
        &base,
        &[("README.md", "```\nassert_eq!(calc::add(1, 1), 3);\n```\n")],
    );
}

#[test]
fn a_file_that_a_build_script_reads() {
    let script = "fn main() {\n    println!(\"cargo:rerun-if-changed=limit.txt\");\n    println!(\"cargo:rustc-env=LIMIT={}\", std::fs::read_to_string(\"limit.txt\").unwrap());\n}\n";
    let base = [
        ("build.rs", script),
        ("limit.txt", "5"),
        (
            "tests/limit.rs",
            "#[test]\nfn limit() { assert_eq!(env!(\"LIMIT\"), \"5\"); }\n",
        ),
    ];
    rust(Regression, &base, &[("limit.txt", "6")]);
}

#[test]
fn a_stack_overflow() {
    rust(
        Regression,
        &[],
        &[(
            "src/lib.rs",
            "#[allow(unconditional_recursion)]\npub fn add(a: i32, b: i32) -> i32 { add(b, a) + 1 }\n",
        )],
    );
}

#[test]
fn a_mistake_that_go_vet_stops() {
    let printing =
        "package m\n\nimport \"fmt\"\n\nfunc Name() string { return fmt.Sprintf(\"%d\", \"a\") }\n";
    go(Regression, &[], &[("name.go", printing)]);
}

#[test]
fn a_go_example_whose_output_changes() {
    let example = "package m\n\nimport \"fmt\"\n\nfunc ExampleAdd() {\n\tfmt.Println(Add(-1, -1))\n\t// Output: -2\n}\n";
    go(
        Regression,
        &[("example_test.go", example)],
        &[("calc.go", &GO_GOOD.replace("a + b", "a | b"))],
    );
}

#[test]
fn a_broken_go_test_that_is_skipped() {
    let skipped = GO_ADDS.replace("\tif Add", "\tt.Skip()\n\tif Add");
    let other = "package m\n\nimport \"testing\"\n\nfunc TestOther(t *testing.T) {}\n";
    go(
        Unproven,
        &[("other_test.go", other)],
        &[
            ("calc.go", &GO_GOOD.replace('+', "-")),
            ("calc_test.go", &skipped),
        ],
    );
}

#[test]
fn a_go_file_that_moves_with_its_test() {
    go(
        Sound,
        &[],
        &[
            ("calc.go", GONE),
            ("calc_test.go", GONE),
            ("sums/sums.go", GO_GOOD),
            ("sums/sums_test.go", GO_ADDS),
        ],
    );
}
