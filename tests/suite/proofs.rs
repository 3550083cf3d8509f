//! A model's proofs and fixes under each runner, and the trials of suggestions.

use serde_json::{Value, json};

use crate::runners::{POM, junit_class, use_debians_maven_repository};
use crate::support::model::{model, says};
use crate::support::{PULL, World, has, lacks, text};
use crate::verify::{ADDS, BAD, GOOD};

const IS_PROOF_REQUEST: &str = "Write one small test";

fn proof_with_fix(proof: &str, path: &str, old: &str, new: &str) -> Value {
    json!([{ "verdict": "proof", "proof": proof, "fix_path": path, "fix_old": old, "fix_new": new }])
}

/// The change turns the `a + b` in `source` into `a - b`. `files` have a test that misses that.
fn world_that_subtracts(files: &[(&str, &str)], (path, source): (&str, &str)) -> World {
    World::new(
        &[files, &[(path, source)]].concat(),
        &[(path, &source.replace("a + b", "a - b"))],
    )
}

fn assert_proved_and_fixed(mut world: World, (path, source): (&str, &str), proof: &str) {
    let (number, right) = (1..)
        .zip(source.lines())
        .find(|(_, line)| line.contains("a + b"))
        .unwrap();
    let reply = proof_with_fix(proof, path, &right.replace("a + b", "a - b"), right);
    let _model = model(&mut world, move |prompt| {
        says(if prompt.contains(IS_PROOF_REQUEST) {
            reply.clone()
        } else {
            json!([])
        })
    });
    world.import(
        "topic",
        &json!([{ "title": "Subtracts", "path": path, "line": number, "severity": "error" }]),
    );
    let id = text(&world.finding("topic", "Subtracts")["id"]).to_owned();
    let verified = world.json(&format!("verify topic --finding {id}"));
    let finding = world.finding("topic", "Subtracts");
    assert_eq!(
        (
            &finding["evidence"],
            &finding["suggestion"],
            &finding["suggestion_tested"]
        ),
        (&json!("reproduced"), &json!(right), &json!(true)),
        "{verified:#}"
    );
}

#[test]
fn under_unittest() {
    let test = |check: &str| {
        format!(
            "import unittest, calc\nclass Sums(unittest.TestCase):\n    def test_it(self): self.assertTrue({check})\n"
        )
    };
    let source = ("calc.py", GOOD);
    let world = world_that_subtracts(&[("test_zero.py", &test("calc.add(2, 0) == 2"))], source);
    assert_proved_and_fixed(world, source, &test("calc.add(2, 1) == 3"));
}

const JS_SOURCE: (&str, &str) = ("calc.js", "exports.add = (a, b) => a + b;\n");
const NODE_TEST: &str = "const calc = require('../calc');\nrequire('node:test')('works', () => require('assert').ok(CHECK));\n";

/// In `test` and `proof`, `CHECK` stands for an expression that is true if the test should pass.
fn under_a_javascript_runner(script: &str, test: &str, proof: &str) {
    let manifest = json!({ "scripts": { "test": script } }).to_string();
    let files = [
        ("package.json", &*manifest),
        (
            "test/zero.test.js",
            &test.replace("CHECK", "calc.add(2, 0) === 2"),
        ),
    ];
    let world = world_that_subtracts(&files, JS_SOURCE);
    world.link_node_modules();
    assert_proved_and_fixed(
        world,
        JS_SOURCE,
        &proof.replace("CHECK", "calc.add(2, 1) === 3"),
    );
}

#[test]
fn under_mocha_and_jest() {
    for script in ["mocha", "jest"] {
        let test =
            "const calc = require('../calc');\nit('works', () => require('assert').ok(CHECK));\n";
        under_a_javascript_runner(script, test, test);
    }
}

#[test]
fn under_vitest() {
    let test = "import { test, expect } from 'vitest';\nimport calc from '../calc.js';\ntest('works', () => expect(CHECK).toBe(true));\n";
    under_a_javascript_runner("vitest", test, test);
}

#[test]
fn under_nodes_own_runner() {
    under_a_javascript_runner("node --test", NODE_TEST, NODE_TEST);
}

#[test]
fn under_a_script_that_prints_tap() {
    let test = "const calc = require('../calc');\nconsole.log(`TAP version 13\\n${CHECK ? 'ok' : 'not ok'} 1 - works\\n1..1`);\n";
    under_a_javascript_runner("node test/zero.test.js", test, NODE_TEST);
}

#[test]
fn under_ava() {
    let test =
        "const calc = require('../calc');\nrequire('ava').default('works', t => t.true(CHECK));\n";
    under_a_javascript_runner("ava", test, test);
}

#[test]
fn under_go_test() {
    let test = |name: &str, check: &str| {
        format!(
            "package calc\nimport \"testing\"\nfunc Test{name}(t *testing.T) {{ if !({check}) {{ t.Fatal(\"wrong\") }} }}\n"
        )
    };
    let source = (
        "calc.go",
        "package calc\nfunc Add(a, b int) int { return a + b }\n",
    );
    let files = [
        ("go.mod", "module example.invalid/m\ngo 1.18\n"),
        ("zero_test.go", &test("Zero", "Add(2, 0) == 2")),
    ];
    assert_proved_and_fixed(
        world_that_subtracts(&files, source),
        source,
        &test("Adds", "Add(2, 1) == 3"),
    );
}

#[test]
fn under_cargo_test() {
    let test = |check: &str| format!("#[test]\nfn works() {{ assert!({check}); }}\n");
    let source = (
        "src/lib.rs",
        "pub fn add(a: i32, b: i32) -> i32 { a + b }\n",
    );
    let files = [
        (
            "Cargo.toml",
            "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2024\"\n",
        ),
        ("tests/zero.rs", &test("calc::add(2, 0) == 2")),
    ];
    assert_proved_and_fixed(
        world_that_subtracts(&files, source),
        source,
        &test("calc::add(2, 1) == 3"),
    );
}

const C_SOURCE: (&str, &str) = ("calc.c", "int add(int a, int b) { return a + b; }\n");

fn c_program(check: &str) -> String {
    format!("#include <assert.h>\nint add(int, int);\nint main(void) {{ assert({check}); }}\n")
}

#[test]
fn under_ctest() {
    let lists = "cmake_minimum_required(VERSION 3.16)\nproject(calc C)\nenable_testing()\nadd_library(calc calc.c)\n\
                 add_executable(zero tests/zero.c)\ntarget_link_libraries(zero calc)\nadd_test(NAME zero COMMAND zero)\n";
    let files = [
        ("CMakeLists.txt", lists),
        ("tests/zero.c", &c_program("add(2, 0) == 2")),
    ];
    assert_proved_and_fixed(
        world_that_subtracts(&files, C_SOURCE),
        C_SOURCE,
        &c_program("add(2, 1) == 3"),
    );
}

#[test]
fn under_make() {
    let files = [
        (
            "Makefile",
            "test:\n\tcc -o zero tests/zero.c calc.c && ./zero\n",
        ),
        ("tests/zero.c", &c_program("add(2, 0) == 2")),
    ];
    let proof = "echo 'int add(int, int); int main(void) { return add(2, 1) != 3; }' > p.c\ncc -o p p.c calc.c || exit 2\n./p\n";
    assert_proved_and_fixed(world_that_subtracts(&files, C_SOURCE), C_SOURCE, proof);
}

const RUBY_SOURCE: (&str, &str) = ("lib/calc.rb", "def add(a, b)\n  a + b\nend\n");

#[test]
fn under_rspec() {
    let spec = |check: &str| {
        format!(
            "require 'calc'\nRSpec.describe('add') {{ it('works') {{ expect({check}).to be true }} }}\n"
        )
    };
    let files = [
        ("Gemfile", "gem 'rspec'\n"),
        ("spec/zero_spec.rb", &spec("add(2, 0) == 2")),
    ];
    assert_proved_and_fixed(
        world_that_subtracts(&files, RUBY_SOURCE),
        RUBY_SOURCE,
        &spec("add(2, 1) == 3"),
    );
}

#[test]
fn under_minitest() {
    let test = |check: &str| {
        format!(
            "require 'minitest/autorun'\nrequire 'calc'\ndescribe('add') {{ it('works') {{ assert({check}) }} }}\n"
        )
    };
    let files = [("test/test_zero.rb", &*test("add(2, 0) == 2"))];
    assert_proved_and_fixed(
        world_that_subtracts(&files, RUBY_SOURCE),
        RUBY_SOURCE,
        &test("add(2, 1) == 3"),
    );
}

#[test]
fn under_maven() {
    let source = (
        "src/main/java/example/Calc.java",
        "package example;\nclass Calc {\n  static int add(int a, int b) { return a + b; }\n}\n",
    );
    let files = [
        ("pom.xml", POM),
        (
            "src/test/java/example/ZeroTest.java",
            &junit_class("ZeroTest", "Calc.add(2, 0) == 2"),
        ),
    ];
    let world = world_that_subtracts(&files, source);
    use_debians_maven_repository(&world);
    assert_proved_and_fixed(
        world,
        source,
        &junit_class("FindingProofTest", "Calc.add(2, 1) == 3"),
    );
}

const KEEPS_ZERO: (&str, &str) = (
    "test_zero.py",
    "from calc import add\n\ndef test_zero():\n    assert add(2, 0) == 2\n",
);

#[test]
fn a_bots_suggestion_is_offered_for_one_click_unless_a_run_shows_that_it_fails() {
    let cases = [
        (
            "    return a + b",
            "The fix is tested: with it, the proof and 1 test pass.",
            true,
        ),
        (
            "    return 3",
            "with it, the proof passes, but it breaks test_zero.py::test_zero",
            false,
        ),
        (
            "    return a * b",
            "with it, the proof still does not pass",
            false,
        ),
    ];
    for (suggestion, sentence, works) in cases {
        let mut world = World::new(&[("calc.py", GOOD), KEEPS_ZERO], &[("calc.py", BAD)]);
        let server = world.serve();
        let proof = json!({ "path": "test_adds.py", "content": ADDS });
        world.import(PULL, &json!([{ "title": "Subtracts", "path": "calc.py", "line": 2, "suggestion": suggestion, "proof": proof }]));
        let id = text(&world.finding(PULL, "Subtracts")["id"]).to_owned();
        has(
            &world.ok(&format!("verify {PULL} --finding {id}")),
            sentence,
        );
        assert_eq!(world.finding(PULL, "Subtracts")["suggestion_tested"], works);

        world.decide(PULL, "Subtracts", "confirm");
        world.ok(&format!("post {PULL} --yes --verdict comment"));
        let posted = server
            .bodies(|state| &state.inline)
            .concat()
            .replace('\u{200b}', "");
        has(&posted, sentence);
        assert_eq!(posted.contains("```suggestion"), works, "{posted}");
    }
}

#[test]
fn the_model_learns_why_its_fix_failed_and_cannot_fix_by_editing_a_test() {
    let source = "def add(a, b):\n    return combine(a, b)\n";
    let helper = |sign: &str| format!("\n\ndef combine(a, b):\n    return a {sign} b\n");
    let mut world = World::new(
        &[("calc.py", &(source.to_owned() + &helper("+"))), KEEPS_ZERO],
        &[("calc.py", &(source.to_owned() + &helper("-")))],
    );
    let _model = model(&mut world, |prompt| {
        says(if !prompt.contains(IS_PROOF_REQUEST) {
            json!([])
        } else if prompt.contains("it breaks test_zero.py::test_zero") {
            proof_with_fix(ADDS, "calc.py", "return a - b", "return a + b")
        } else if prompt.contains("The fix was not used") {
            proof_with_fix(ADDS, "calc.py", "return a - b", "return 3")
        } else {
            proof_with_fix(ADDS, "test_zero.py", "from calc import add", "import calc")
        })
    });
    world.import("topic", &json!([{ "title": "Subtracts", "path": "calc.py", "line": 2, "suggestion": "    return 0" }]));
    world.ok("review topic --verify");

    let finding = world.finding("topic", "Subtracts");
    let fix = &finding["tested_fix"];
    assert_eq!(
        (&fix["line"], &fix["code"]),
        (&json!(6), &json!("    return a + b")),
        "{finding:#}"
    );
    assert_eq!(finding["suggestion_tested"], false);
    world.decide("topic", "Subtracts", "confirm");
    let review = world.ok("post topic");
    has(&review, "+    return a + b");
    lacks(&review, "return 0");

    world.commit("Push again", &[("notes.md", "Notes\n")]);
    assert_eq!(
        world.finding("topic", "Subtracts")["tested_fix"],
        Value::Null
    );
}

#[test]
fn the_model_sees_the_behaviour_differences_and_sorts_them() {
    let source = |limit: &str, label: &str| {
        format!(
            "def is_adult(age):\n    return age {limit} 18\n\n\ndef label(name):\n    return {label}\n"
        )
    };
    let tests = "from shop import *\n\ndef test_it():\n    assert is_adult(30) and not is_adult(17)\n    assert label('a') == 'a'\n";
    let mut world = World::new(
        &[("shop.py", &source(">=", "name")), ("test_shop.py", tests)],
        &[("shop.py", &source(">", "name.strip()"))],
    );
    world.set("TRIBUNAL_EVIDENCE_SECONDS", "900");
    let model = model(&mut world, |prompt| {
        let Some((_, differences)) = prompt.split_once("The differences:") else {
            return says(json!([]));
        };
        let judge = |(number, entry): (usize, &str)| {
            let verdict = if entry.contains("label(") {
                "intended"
            } else {
                "unintended"
            };
            json!({ "number": number, "verdict": verdict, "body": "So says the title." })
        };
        says(
            (1..)
                .zip(differences.split("changes a result").skip(1))
                .map(judge)
                .collect(),
        )
    });
    world.ok("review topic --verify");
    let first_prompt = model.prompts.lock().unwrap()[0].clone();
    has(&first_prompt, "is_adult(18)\n  base: True\n  head: False");
    assert_eq!(world.finding("topic", "is_adult(18)")["state"], "open");
    assert_eq!(
        world.finding("topic", "label(")["below_floor_reason"],
        "true, but intended: So says the title."
    );
}
