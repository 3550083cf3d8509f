//! Coverage, mutants, behaviour differences and blame, with each language's real runner.

use serde_json::{Value, json};

use super::{MANIFEST, outcomes};
use crate::support::{World, has, list, text};

type Files<'a> = &'a [(&'a str, &'a str)];

fn world_with_evidence(base: Files<'_>, change: Files<'_>) -> World {
    let mut world = World::new(base, change);
    // Far more than any of these needs, so that no result depends on the machine's speed.
    world.set("TRIBUNAL_EVIDENCE_SECONDS", "900");
    world
}

fn run_of<'a>(verified: &'a Value, kind: &str) -> &'a Value {
    let mut runs = list(&verified["runs"]).iter();
    runs.find(|run| run["kind"] == kind)
        .unwrap_or_else(|| panic!("no {kind} run in {verified:#}"))
}

fn mutants(verified: &Value, outcome: &str) -> Vec<String> {
    let all = list(&run_of(verified, "mutants")["mutants"]).iter();
    all.filter(|mutant| mutant["outcome"] == outcome)
        .map(|mutant| text(&mutant["replacement"]).into())
        .collect()
}

fn differences(verified: &Value) -> &[Value] {
    list(&run_of(verified, "behaviour")["differences"])
}

fn open_findings(world: &World) -> Vec<Value> {
    let mut findings = world.findings("topic");
    findings.retain(|finding| finding["state"] == "open");
    findings
}

/// In each language, `price` gains a branch that the tests run, off its boundary, and one that they do not.
/// `lines` are those of the first condition, of its body, of the second condition and of its body.
fn assert_coverage_and_mutants(world: &World, lines: [u32; 4], test_name: &str) {
    let verified = world.json("verify topic --only tests,coverage,mutants");
    assert_eq!(
        outcomes(&verified),
        "tests pass, coverage not_covered, mutants not_caught",
        "{verified:#}"
    );
    let coverage = &run_of(&verified, "coverage")["coverage"][0];
    assert_eq!(
        (&coverage["executed"], &coverage["missed"]),
        (&json!(lines[..3]), &json!([lines[3]])),
        "{verified:#}"
    );
    let of_the_body = list(&coverage["tests"])
        .iter()
        .find(|tests| list(&tests["lines"]).contains(&json!(lines[1])))
        .unwrap();
    assert_eq!(of_the_body["count"], 1, "{coverage:#}");
    has(text(&of_the_body["names"][0]), test_name);

    let (survivors, caught) = (
        mutants(&verified, "not_caught"),
        mutants(&verified, "caught"),
    );
    assert!(
        survivors.iter().any(|line| line.contains("age > 65")),
        "{survivors:?}"
    );
    assert!(
        survivors.iter().all(|line| line.contains("age")),
        "{survivors:?}"
    );
    assert!(
        caught.iter().any(|line| line.contains("return 6")),
        "{caught:?}"
    );
    assert_eq!(mutants(&verified, "inconclusive"), [""; 0]);
    let rules: Vec<Value> = open_findings(world)
        .iter()
        .map(|finding| finding["sources"][0]["rule"].clone())
        .collect();
    assert!(
        rules.len() == 2 && rules.contains(&json!("mutant")) && rules.contains(&json!("not-run")),
        "{rules:?}"
    );
}

const PYTHON_PRICE: (&str, &str) = (
    "def price(age):\n    return 10\n",
    "def price(age):\n    # A comment cannot run.\n    if age >= 65:\n        return 5\n    elif age < 0:\n        raise ValueError('age')\n    return 10\n",
);
const PYTHON_TESTS: &str =
    "from shop import price\n\ndef test_adult():\n    assert price(30) == 10\n";

#[test]
fn coverage_and_mutants_under_pytest() {
    let tests = format!("{PYTHON_TESTS}\ndef test_senior():\n    assert price(70) == 5\n");
    let world = world_with_evidence(
        &[("shop.py", PYTHON_PRICE.0), ("test_shop.py", PYTHON_TESTS)],
        &[("shop.py", PYTHON_PRICE.1), ("test_shop.py", &tests)],
    );
    assert_coverage_and_mutants(&world, [3, 4, 5, 6], "test_shop.py::test_senior");
}

#[test]
fn coverage_and_mutants_under_unittest_and_landlock_with_windows_line_endings() {
    let adult = "import unittest, shop\nclass Price(unittest.TestCase):\n    def test_adult(self): self.assertEqual(shop.price(30), 10)\n";
    let tests = format!("{adult}    def test_senior(self): self.assertEqual(shop.price(70), 5)\n");
    let saved_on_windows = |source: &str| format!("\u{feff}{}", source.replace('\n', "\r\n"));
    let mut world = world_with_evidence(
        &[
            ("shop.py", &saved_on_windows(PYTHON_PRICE.0)),
            ("test_shop.py", adult),
        ],
        &[
            ("shop.py", &saved_on_windows(PYTHON_PRICE.1)),
            ("test_shop.py", &tests),
        ],
    );
    world.set("TRIBUNAL_SANDBOX", "landlock");
    assert_coverage_and_mutants(&world, [3, 4, 5, 6], "Price::test_senior");
}

/// Each runner, the file extension to use, and how a file starts, exports and declares a test.
const NODE_RUNNERS: [(&str, &str, &str, &str); 4] = [
    (
        "vitest",
        "ts",
        "import { test } from 'vitest';\nimport assert from 'node:assert';\nimport { f } from '../src/shop';\n",
        "export const f = ",
    ),
    (
        "jest",
        "js",
        "const assert = require('node:assert');\nconst { f } = require('../src/shop');\n",
        "exports.f = ",
    ),
    (
        "mocha",
        "js",
        "const assert = require('node:assert');\nconst { f } = require('../src/shop');\nconst test = it;\n",
        "exports.f = ",
    ),
    (
        "node --test",
        "mjs",
        "import test from 'node:test';\nimport assert from 'node:assert';\nimport { f } from '../src/shop.mjs';\n",
        "export const f = ",
    ),
];

/// A project whose one function is `f`. Each side is that function's code and the checks of its tests.
fn node_world(
    runner: (&str, &str, &str, &str),
    base: (&str, &[&str]),
    head: (&str, &[&str]),
) -> World {
    let (command, extension, imports, export) = runner;
    let manifest = json!({ "scripts": { "test": command } }).to_string();
    let (source, test) = (
        format!("src/shop.{extension}"),
        format!("test/shop.test.{extension}"),
    );
    let files = |(code, checks): (&str, &[&str])| {
        let tests: String = checks
            .iter()
            .map(|check| format!("test({check:?}, () => assert.deepStrictEqual({check}));\n"))
            .collect();
        (format!("{export}{code};\n"), format!("{imports}{tests}"))
    };
    let (base, head) = (files(base), files(head));
    let world = world_with_evidence(
        &[
            ("package.json", &manifest),
            (&source, &base.0),
            (&test, &base.1),
        ],
        &[(&source, &head.0), (&test, &head.1)],
    );
    world.link_node_modules();
    world
}

#[test]
fn coverage_and_mutants_under_each_node_runner() {
    let changed = "(age) => {\n  // A comment cannot run.\n  if (age >= 65)\n    return 5\n  else if (age < 0) {\n    throw new Error('age');\n  }\n  return 10;\n}";
    for runner in NODE_RUNNERS {
        let world = node_world(
            runner,
            ("(age) => {\n  return 10;\n}", &["f(30), 10"]),
            (changed, &["f(30), 10", "f(70), 5"]),
        );
        let test_name = if runner.0 == "node --test" {
            "shop.test.mjs"
        } else {
            "f(70), 5"
        };
        assert_coverage_and_mutants(&world, [3, 4, 5, 6], test_name);
    }
}

#[test]
fn coverage_and_mutants_in_a_strict_rust_crate_without_std() {
    let source = |body: &str| {
        format!(
            "#![no_std]\n#![deny(warnings)]\n#![forbid(unsafe_code)]\npub fn price(age: i32) -> u32 {{\n{body}    let _ = age;\n    10\n}}\n"
        )
    };
    let adult = "#[test]\nfn adult() { assert_eq!(calc::price(30), 10); }\n";
    let tests = format!("{adult}#[test]\nfn senior() {{ assert_eq!(calc::price(70), 5); }}\n");
    let body = "    if age >= 65 {\n        return 5;\n    } else if age < 0 {\n        panic!(\"age\");\n    }\n";
    let world = world_with_evidence(
        &[
            ("Cargo.toml", MANIFEST),
            ("src/lib.rs", &source("")),
            ("tests/price.rs", adult),
        ],
        &[("src/lib.rs", &source(body)), ("tests/price.rs", &tests)],
    );
    assert_coverage_and_mutants(&world, [5, 6, 7, 8], "senior");
}

#[test]
fn a_mutant_that_does_not_build_is_no_result() {
    let source = |body: &str| {
        format!(
            "pub fn greet(start: String, name: &str, times: usize) -> String {{\n{body}}}\n#[test]\nfn greets() {{ assert!(greet(\"hi \".into(), \"you\", 1).starts_with(\"hi\")); }}\n"
        )
    };
    let world = world_with_evidence(
        &[
            ("Cargo.toml", MANIFEST),
            ("src/lib.rs", &source("    start\n")),
        ],
        &[(
            "src/lib.rs",
            &source("    let line = start + name;\n    line.repeat(times * times)\n"),
        )],
    );
    let verified = world.json("verify topic --only mutants");
    assert_eq!(
        list(&verified["runs"][0]["mutants"]).len(),
        1,
        "{verified:#}"
    );
    assert_eq!(
        mutants(&verified, "not_caught"),
        ["line.repeat(times / times)"]
    );
    assert_eq!(
        verified["runs"][0]["coverage"][0]["executed"],
        json!([2, 3])
    );
}

#[test]
fn coverage_and_mutants_in_go() {
    let source =
        |body: &str| format!("package shop\n\nfunc Price(age int) int {{\n{body}\treturn 10\n}}\n");
    let test = |name: &str, age: u32, price: u32| {
        format!(
            "func Test{name}(t *testing.T) {{ t.Run(\"x\", func(t *testing.T) {{ if Price({age}) != {price} || testing.AllocsPerRun(1, func() {{ Price({age}) }}) > 0 {{ t.Fail() }} }}) }}\n"
        )
    };
    let adult = format!(
        "package shop\n\nimport \"testing\"\n{}",
        test("Adult", 30, 10)
    );
    let body = "\tif age >= 65 {\n\t\treturn 5\n\t} else if age < 0 {\n\t\tpanic(\"age\")\n\t}\n";
    let world = world_with_evidence(
        &[
            ("go.mod", "module shop\n\ngo 1.18\n"),
            ("shop.go", &source("")),
            ("shop_test.go", &adult),
        ],
        &[
            ("shop.go", &source(body)),
            ("shop_test.go", &(adult.clone() + &test("Senior", 70, 5))),
        ],
    );
    assert_coverage_and_mutants(&world, [4, 5, 6, 7], "TestSenior");
}

#[test]
fn a_mutant_is_judged_rightly_by_tests_that_depend_on_each_other() {
    let source = |first: u32, second: u32| {
        format!(
            "import functools\n@functools.lru_cache(None)\ndef cached():\n    return {first}\ndef loose():\n    return {second}\n"
        )
    };
    // Only the first test runs `cached`, and only the second checks it. The last fails unless the first has run.
    let tests = "import shop\nseen = []\ndef test_warm(): seen.append(shop.cached())\ndef test_value(): assert shop.cached() in (1, 3)\n\
                 def test_after(): shop.loose(); assert seen\n";
    let world = world_with_evidence(
        &[("shop.py", &source(1, 1)), ("test_shop.py", tests)],
        &[("shop.py", &source(3, 7))],
    );
    let verified = world.json("verify topic --only mutants");
    assert_eq!(
        (
            mutants(&verified, "caught"),
            mutants(&verified, "not_caught")
        ),
        (vec!["return 4".into()], vec!["return 8".into()])
    );
}

#[test]
fn a_test_that_probes_disturb_keeps_its_verdict_and_no_line_is_called_missed() {
    let tests = "import inspect, shop\ndef test_source():\n    assert len(inspect.getsource(shop).splitlines()) < 8\n    shop.price(70)\n";
    let world = world_with_evidence(
        &[("shop.py", PYTHON_PRICE.0), ("test_shop.py", tests)],
        &[("shop.py", PYTHON_PRICE.1)],
    );
    let verified = world.json("verify topic --only tests,coverage");
    assert_eq!(
        outcomes(&verified),
        "tests pass, coverage inconclusive",
        "{verified:#}"
    );
    assert_eq!(open_findings(&world).len(), 0);

    // Another test still judges the mutants that it reaches.
    world.commit(
        "Test it",
        &[(
            "test_senior.py",
            "import shop\ndef test_senior(): assert shop.price(70) == 5\n",
        )],
    );
    let verified = world.json("verify topic --only mutants");
    assert!(
        mutants(&verified, "caught").contains(&"return 6".into()),
        "{verified:#}"
    );
    assert_eq!(verified["runs"][0]["has_more_to_do"], false);
}

#[test]
fn a_command_reports_its_own_coverage() {
    let reports = [
        "TN:\r\nSF:run.sh\r\nDA:1,1\r\nDA:2,4\r\nDA:3,0\r\nend_of_record\r\n",
        "\u{feff}<coverage><class filename='run.sh'><lines><line number='2' hits='4'/><line number='3' hits='0'/></lines></class></coverage>",
    ];
    for report in reports {
        let settings =
            "[[verify.tests]]\ncommand = 'cp made.txt coverage.out'\ncoverage = 'coverage.out'\n";
        let base = [
            (".tribunal.toml", settings),
            ("made.txt", report),
            ("tool/run.sh", "a\n"),
        ];
        let world = world_with_evidence(&base, &[("tool/run.sh", "a\nb\nc\n")]);
        let verified = world.json("verify topic");
        let coverage = &run_of(&verified, "coverage")["coverage"][0];
        assert_eq!(
            json!([coverage["path"], coverage["executed"], coverage["missed"]]),
            json!(["tool/run.sh", [2], [3]])
        );
    }
}

/// Runs a difference's own test as the proof of its finding.
fn assert_its_test_is_a_proof(world: &World, difference: &Value) {
    let file = world.write(
        text(&difference["test"]["path"]),
        text(&difference["test"]["content"]),
    );
    let finding = world.findings("topic").remove(0);
    let proved = world.json(&format!(
        "verify topic --finding {} --proof {file}",
        text(&finding["id"])
    ));
    assert_eq!(
        outcomes(&proved),
        "proof reproduces",
        "{proved:#}\n{difference:#}"
    );
}

fn split_bill_world() -> World {
    let source = |split: &str, label: &str| {
        format!("def label(name):\n    return {label}\n\n\ndef split_bill(total, people):\n{split}")
    };
    let tests = "from bill import *\n\ndef test_even():\n    assert split_bill(9, 3) == [3, 3, 3]\n\ndef test_label():\n    assert label('a') == 'a'\n";
    let exact = "    share, rest = divmod(total, people)\n    return [share + (index < rest) for index in range(people)]\n";
    world_with_evidence(
        &[
            ("bill.py", &source(exact, "name.strip()")),
            ("test_bill.py", tests),
        ],
        &[(
            "bill.py",
            &source(
                "    return [divmod(total, people)[0]] * people\n",
                "name.lstrip().rstrip()",
            ),
        )],
    )
}

#[test]
fn a_python_difference_is_small_is_on_its_line_and_closes_no_gate() {
    let world = split_bill_world();
    let verified = world.json("verify topic");
    let found = differences(&verified);
    let first = &found[0];
    assert!(
        found.iter().all(|difference| difference["line"] == 6
            && text(&difference["call"]).starts_with("split_bill(")),
        "{found:#?}"
    );
    assert!(
        text(&first["call"]).len() <= "split_bill(1, 2)".len() && first["expected"] == false,
        "{first:#}"
    );
    assert_eq!(
        world.finding("topic", "and now gives")["severity"],
        "warning"
    );
    has(&world.ok("post topic --dry-run"), "VERDICT: APPROVE");
    has(
        &world.ok("verify topic"),
        "Where to look:\n  bill.py:6  split_bill(",
    );
    assert_its_test_is_a_proof(&world, first);
}

#[test]
fn a_difference_is_found_and_becomes_a_test_under_each_node_runner() {
    let checks: &[&str] = &["f('a/b', { separator: '/' }), 'b'"];
    let base = "(path, { separator }) => String(path).split(separator).filter(Boolean).pop() ?? ''";
    for runner in NODE_RUNNERS {
        let world = node_world(
            runner,
            (base, checks),
            (&base.replace(".filter(Boolean)", ""), checks),
        );
        let verified = world.json("verify topic --only behaviour");
        let first = differences(&verified)
            .first()
            .unwrap_or_else(|| panic!("{verified:#}"));
        assert_eq!(
            (&first["head"], &first["line"]),
            (&json!("\"\""), &json!(1)),
            "{first:#}"
        );
        assert_its_test_is_a_proof(&world, first);
    }
}

#[test]
fn objects_are_rebuilt_from_their_constructors_and_earlier_calls() {
    let source = |is_full: &str| {
        format!(
            "class Queue:\n    def __init__(self, size, key=None):\n        self.size, self.key, self.items = size, key, []\n\
                 \x20   def push(self, item):\n        if {is_full}:\n            self.items.pop(0)\n        self.items.append(self.key(item))\n\
                 \x20   @property\n    def oldest(self):\n        return self.items[0]\n"
        )
    };
    let tests = "from fifo import Queue\ndef test_oldest():\n    factor = 2\n    queue = Queue(5, key=lambda item: item * factor)\n\
                 \x20   queue.push(1)\n    queue.push(2)\n    assert queue.oldest == 2\n";
    let world = world_with_evidence(
        &[
            ("fifo.py", &source("len(self.items) >= self.size > 0")),
            ("test_fifo.py", tests),
        ],
        &[("fifo.py", &source("len(self.items) > self.size > 0"))],
    );
    let verified = world.json("verify topic --only behaviour");
    let first = differences(&verified)
        .first()
        .unwrap_or_else(|| panic!("{verified:#}"));
    has(
        text(&first["call"]),
        "factor = 2\nv1 = Queue(1, key=lambda item: item * factor); v1.push(",
    );
    assert_its_test_is_a_proof(&world, first);
}

#[test]
fn time_chance_order_and_addresses_are_no_difference() {
    let source = |extra: &str| {
        format!(
            "import random, time\nclass Ticket: pass\ndef make(kind, names):\n{extra}    if kind == 0: return time.time()\n\
                 \x20   if kind == 1: return random.random() < 0.5\n    if kind == 2: return list(set(names))\n\
                 \x20   if kind == 3: return id(Ticket())\n    return [Ticket(), {{name for name in names}}]\n"
        )
    };
    let tests = "from ids import make\ndef test_each():\n    for kind in range(5):\n        make(kind, ['ab', 'cd', 'ef'])\n";
    let world = world_with_evidence(
        &[("ids.py", &source("")), ("test_ids.py", tests)],
        &[(
            "ids.py",
            &source("    unused = [Ticket() for _ in range(9)]\n"),
        )],
    );
    assert_eq!(
        outcomes(&world.json("verify topic --only behaviour")),
        "behaviour same"
    );
}

#[test]
fn a_hang_comes_first_and_a_difference_that_the_tests_assert_raises_no_finding() {
    let source = |title: &str, condition: &str| {
        format!(
            "def title(text):\n    return {title}\n\n\ndef steps(left):\n    while {condition}:\n        left -= 2\n    return 'done'\n"
        )
    };
    let tests = |title: &str| {
        format!(
            "from text import *\ndef test_title(): assert title('ab') == '{title}'\ndef test_steps(): assert steps(4) == 'done'\n"
        )
    };
    let world = world_with_evidence(
        &[
            ("text.py", &source("text", "left > 0")),
            ("test_text.py", &tests("ab")),
        ],
        &[
            ("text.py", &source("text.upper()", "left != 0")),
            ("test_text.py", &tests("AB")),
        ],
    );
    let verified = world.json("verify topic --only behaviour");
    let found = differences(&verified);
    assert_eq!(
        (&found[0]["head"], &found[0]["line"]),
        (&json!("does not return"), &json!(6)),
        "{found:#?}"
    );
    assert!(
        found
            .iter()
            .any(|difference| difference["line"] == 2 && difference["expected"] == true),
        "{found:#?}"
    );
    let lines: Vec<Value> = open_findings(&world)
        .iter()
        .map(|finding| finding["line"].clone())
        .collect();
    assert_eq!(lines, [6]);
}

#[test]
fn each_cause_of_a_regression_is_one_finding_on_its_hunk() {
    let source = |import: &str, add: &str, neutral: &str, twice: &str| {
        format!(
            "{import}\n\n\ndef add(a, b):\n    return {add}\n\n\ndef name():\n    return {neutral}\n\n\ndef twice(a):\n    return {twice}\n"
        )
    };
    let tests = "import pytest\nfrom calc import *\n@pytest.mark.parametrize('b', range(1, 5))\ndef test_add(b): assert add(1, b) == 1 + b\n\
                 def test_sum(): assert add(add(1, 1), 1) == 3\ndef test_twice(): assert twice(3) == 6\ndef test_name(): assert name() == 'x'\n";
    let world = world_with_evidence(
        &[
            ("calc.py", &source("import os", "a + b", "'x'", "2 * a")),
            ("test_calc.py", tests),
        ],
        &[(
            "calc.py",
            &source("import operator", "operator.sub(a, b)", "str('x')", "a * a"),
        )],
    );
    let verified = world.json("verify topic --only tests");
    let causes: Vec<Value> = list(&verified["runs"][0]["causes"])
        .iter()
        .map(|cause| json!([cause["line"], list(&cause["tests"]).len()]))
        .collect();
    assert_eq!(causes, [json!([5, 5]), json!([13, 1])], "{verified:#}");
    let places: Vec<Value> = open_findings(&world)
        .iter()
        .map(|finding| json!([finding["path"], finding["line"], finding["severity"]]))
        .collect();
    assert_eq!(
        places,
        [
            json!(["calc.py", 5, "error"]),
            json!(["calc.py", 13, "error"])
        ]
    );

    // A decision covers the tests that it saw, and no others.
    for finding in open_findings(&world) {
        world.ok(&format!("decide topic {} drop", text(&finding["id"])));
    }
    has(&world.ok("post topic --dry-run"), "VERDICT: APPROVE");
    world.commit(
        "Test more",
        &[(
            "test_calc.py",
            &format!("{tests}def test_more(): assert add(5, 5) == 10\n"),
        )],
    );
    world.ok("verify topic --only tests");
    assert_eq!(open_findings(&world).len(), 1);
    let head = world.git("rev-parse topic");
    has(
        &world.ok(&format!("post topic --dry-run --head {}", head.trim())),
        "VERDICT: COMMENT",
    );
}

#[test]
fn a_finding_with_no_proof_says_so_and_says_what_is_known_of_its_lines() {
    let tests = format!("{PYTHON_TESTS}\ndef test_senior():\n    assert price(70) == 5\n");
    let world = world_with_evidence(
        &[("shop.py", PYTHON_PRICE.0), ("test_shop.py", PYTHON_TESTS)],
        &[("shop.py", PYTHON_PRICE.1), ("test_shop.py", &tests)],
    );
    let finding = |title: &str, line: u32| json!({ "title": title, "path": "shop.py", "line": line, "severity": "warning" });
    world.import(
        "topic",
        &json!([finding("Off by one", 3), finding("Unclear message", 6)]),
    );
    world.ok("verify topic");
    let listed = world.ok("findings topic");
    has(&listed, "Untested: it has no proof");
    let known = |title| world.finding("topic", title)["known_of_lines"].to_string();
    has(&known("Off by one"), "2 tests reached this line.");
    has(
        &known("Off by one"),
        "No test notices if it becomes `if age > 65:`",
    );
    has(&known("Off by one"), "A difference passes through: price(");
    has(&known("Unclear message"), "No test runs this line.");
}

#[test]
fn asking_again_goes_on_where_the_time_ran_out() {
    let slow = "import time, shop\ndef test_it():\n    time.sleep(6.5)\n    shop.price(AGE)\n";
    let base = [
        ("shop.py", PYTHON_PRICE.0),
        ("test_shop.py", &slow.replace("AGE", "30")),
        ("test_zoo.py", &slow.replace("AGE", "70")),
    ];
    let mut world = world_with_evidence(&base, &[("shop.py", PYTHON_PRICE.1)]);
    // No machine can measure 13 seconds of tests in 11.
    world.set("TRIBUNAL_EVIDENCE_SECONDS", "11");
    let first = world.json("verify topic --only coverage");
    let run = &first["runs"][0];
    assert_eq!(
        (&run["outcome"], &run["has_more_to_do"]),
        (&json!("inconclusive"), &json!(true)),
        "{first:#}"
    );
    assert!(
        list(&run["coverage"])
            .iter()
            .all(|file| file["missed"] == json!([])),
        "{first:#}"
    );
    world.set("TRIBUNAL_EVIDENCE_SECONDS", "900");
    let second = world.json("verify topic --only coverage");
    assert_eq!(
        second["runs"][0]["coverage"][0]["missed"],
        json!([6]),
        "{second:#}"
    );
    assert_eq!(world.json("verify topic --only coverage"), second);
}

#[test]
fn plain_functions_in_rust_and_go_are_compared_too() {
    let in_rust = |rest: &str| {
        format!(
            "pub struct Name;\nimpl Name {{\n    pub fn initial(name: &str, upper: bool) -> Result<String, String> {{\n\
                 let first = name.chars().next(){rest};\n Ok(if upper {{ first.to_ascii_uppercase() }} else {{ first }}.into())\n}}\n}}\n\
                 #[test]\nfn initial() {{ assert_eq!(Name::initial(\"ab\", true).unwrap(), \"A\"); }}\n"
        )
    };
    let rust = world_with_evidence(
        &[
            ("Cargo.toml", MANIFEST),
            ("src/lib.rs", &in_rust(".unwrap_or('?')")),
        ],
        &[("src/lib.rs", &in_rust(".unwrap()"))],
    );
    let in_go = |body: &str| {
        format!(
            "package name\n\nfunc Initial(name string, upper bool) string {{\n\treturn {body}\n}}\n"
        )
    };
    let test = "package name\n\nimport \"testing\"\n\nfunc TestInitial(t *testing.T) { for _, name := range []string{\"ab\"} { Initial(name, true) } }\n";
    let go = world_with_evidence(
        &[
            ("go.mod", "module name\n\ngo 1.18\n"),
            ("name.go", &in_go("(name + \"?\")[:1]")),
            ("name_test.go", test),
        ],
        &[("name.go", &in_go("name[:1]"))],
    );
    for (world, base) in [(rust, "Ok(?)"), (go, "\"?\"")] {
        let verified = world.json("verify topic --only behaviour");
        let [only] = differences(&verified) else {
            panic!("{verified:#}")
        };
        has(&text(&only["call"]).to_lowercase(), "initial(\"\", true)");
        assert_eq!(
            json!([only["base"], only["head"], only["line"]]),
            json!([base, "panics", 4])
        );
    }
}

/// Runs every difference's test on both sides, as a proof.
fn assert_every_test_is_a_proof(world: &World, lines: &[u32]) {
    let verified = world.json("verify topic --only behaviour");
    for line in lines {
        let difference = differences(&verified)
            .iter()
            .find(|difference| difference["line"] == *line);
        assert_its_test_is_a_proof(
            world,
            difference.unwrap_or_else(|| panic!("line {line}: {verified:#}")),
        );
    }
}

#[test]
fn a_python_test_tells_the_sides_apart_however_slight_the_difference() {
    let functions = [
        ("def a(n): return n > 0", "def a(n): return int(n > 0)"),
        (
            "def b(n): raise ValueError('empty')",
            "def b(n): raise ValueError('empty input')",
        ),
        ("def c(n): yield 1; raise KeyError(n)", "def c(n): yield 1"),
        ("async def d(n): return n", "async def d(n): return str(n)"),
        (
            "def e(n): return {'x': n, 'y': 1}",
            "def e(n): return {'y': 1, 'x': n}",
        ),
    ];
    let (base, head): (Vec<&str>, Vec<&str>) = functions.into_iter().unzip();
    let test = "import asyncio, contextlib\nfrom m import *\ndef test_all():\n    a(1); e(1); asyncio.run(d(1))\n\
                \x20   with contextlib.suppress(Exception): b(1)\n    with contextlib.suppress(Exception): list(c(1))\n";
    let world = world_with_evidence(
        &[("m.py", &base.join("\n\n")), ("test_m.py", test)],
        &[("m.py", &head.join("\n\n"))],
    );
    assert_every_test_is_a_proof(&world, &[1, 3, 5, 7, 9]);
}

#[test]
fn a_javascript_test_waits_iterates_and_reads_the_error() {
    let base = "{\n async a(n) { throw new Error('no'); },\n\n *b(n) { yield 1; yield 2; },\n\n c(n) { throw new TypeError('neg'); },\n}";
    let head = "{\n async a(n) { return n; },\n\n *b(n) { yield 1; },\n\n c(n) { throw new Error('neg'); },\n}";
    let checks: &[&str] =
        &["[f.a(1).catch(() => {}), [...f.b(1)], assert.throws(() => f.c(1))].length, 3"];
    assert_every_test_is_a_proof(
        &node_world(NODE_RUNNERS[3], (base, checks), (head, checks)),
        &[2, 4, 6],
    );
}

#[test]
fn two_lines_with_the_same_text_are_two_causes() {
    let source = |operator: &str| {
        format!(
            "def adult(n):\n    return n {operator} 18\n\ndef vote(n):\n    return n {operator} 18\n"
        )
    };
    let test = "from m import *\ndef test_both(): assert adult(30) and vote(30)\n";
    let world = world_with_evidence(
        &[("m.py", &source(">=")), ("test_m.py", test)],
        &[("m.py", &source(">"))],
    );
    let verified = world.json("verify topic --only behaviour");
    let mut calls: Vec<&str> = differences(&verified)
        .iter()
        .map(|difference| text(&difference["call"]))
        .collect();
    calls.sort_unstable();
    assert_eq!(
        (calls, open_findings(&world).len()),
        (vec!["adult(18)", "vote(18)"], 2)
    );
}

#[test]
fn a_rust_result_that_can_only_be_debugged_is_shown_whole_and_told_from_an_error() {
    let source = |limit: u8| {
        format!(
            "#[derive(Debug)]\npub struct Size {{ pub bytes: u8 }}\n\
             pub fn size(bytes: u8) -> Result<(Size, &'static str), ()> {{\n    if bytes < {limit} {{ Ok((Size {{ bytes }}, \"a {{ b\")) }} else {{ Err(()) }}\n}}\n\
             #[test]\nfn small() {{ assert!(size(1).is_ok()); }}\n"
        )
    };
    let world = world_with_evidence(
        &[("Cargo.toml", super::MANIFEST), ("src/lib.rs", &source(2))],
        &[("src/lib.rs", &source(200))],
    );
    let verified = world.json("verify topic --only behaviour");
    let first = &differences(&verified)[0];
    assert_eq!(
        json!([first["base"], first["head"], first["class"]]),
        json!(["Err(())", "Ok((Size { .. }, \"a { b\"))", "now_accepts"])
    );
}

#[test]
fn a_test_that_fails_because_of_an_earlier_one_is_blamed_on_the_right_hunk() {
    let source = |body: &str| format!("SEEN = []\ndef preview():\n    {body}\n");
    let world = world_with_evidence(
        &[
            ("a.py", &source("pass")),
            ("z.py", "Z = 1\n"),
            (
                "test_a.py",
                "import a, z\ndef test_previews(): a.preview()\n",
            ),
            (
                "test_b.py",
                "import a, z\ndef test_starts_empty(): assert not a.SEEN\n",
            ),
        ],
        &[
            ("a.py", &source("SEEN.append(1)")),
            ("z.py", "# A comment.\nZ = 1\n"),
        ],
    );
    let verified = world.json("verify topic --only tests");
    assert_eq!(
        verified["runs"][0]["causes"][0]["path"], "a.py",
        "{verified:#}"
    );
}

#[test]
fn a_mutant_that_a_failing_test_reaches_is_no_survivor() {
    let tests =
        "import m\ndef test_runs(): m.is_adult(30)\ndef test_limit(): assert m.is_adult(18)\n";
    let source = |check: &str| format!("def is_adult(age):\n    return {check}\n");
    let world = world_with_evidence(
        &[("m.py", &source("18 <= age")), ("test_m.py", tests)],
        &[("m.py", &source("age > 18"))],
    );
    let verified = world.json("verify topic");
    assert_eq!(mutants(&verified, "not_caught"), [""; 0]);
    assert!(!mutants(&verified, "inconclusive").is_empty());
}
