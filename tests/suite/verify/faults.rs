//! A seeded property test. It makes a small project, injects a fault, and compares Tribunal's verdict with the
//! project's own test command.

use fastrand::Rng;

use super::truth::{passes_by_hand, test_outcomes};
use crate::support::{GONE, World};

const MODULES: usize = 4;
const CASES: u64 = 10;

/// How to write a project in one language. Module `i` has one function, which may call that of an earlier module.
struct Language {
    test_command: &'static str,
    manifest: (&'static str, &'static str),
    module_path: fn(usize) -> String,
    /// From its number, the number of the module that it calls, and an expression to add.
    module: fn(usize, Option<usize>, &str) -> String,
    /// From a module's number and the value that it should return, a test's path and text.
    test: fn(usize, u32) -> (String, String),
    /// An expression that compiles, and fails when it runs.
    crash: &'static str,
}

const PYTHON: Language = Language {
    test_command: "python -m pytest -q",
    manifest: ("pytest.ini", "[pytest]\n"),
    module_path: |i| format!("m{i}.py"),
    module: |_, callee, term| match callee {
        Some(j) => format!("import m{j}\ndef value():\n    return m{j}.value() + {term}\n"),
        None => format!("def value():\n    return {term}\n"),
    },
    test: |i, value| {
        (
            format!("test_{i}.py"),
            format!("import m{i}\ndef test_value(): assert m{i}.value() == {value}\n"),
        )
    },
    crash: "[][0]",
};

const NODE: Language = Language {
    test_command: "node --test",
    manifest: ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
    module_path: |i| format!("m{i}.js"),
    module: |_, callee, term| match callee {
        Some(j) => format!("exports.value = () => require('./m{j}').value() + {term};\n"),
        None => format!("exports.value = () => {term};\n"),
    },
    test: |i, value| {
        (
            format!("test/{i}.js"),
            format!(
                "require('node:test')('value', () => require('node:assert').equal(require('../m{i}').value(), {value}));\n"
            ),
        )
    },
    crash: "null.length",
};

const GO: Language = Language {
    test_command: "go test ./...",
    manifest: ("go.mod", "module shop\n\ngo 1.18\n"),
    module_path: |i| format!("m{i}/m.go"),
    module: |i, callee, term| match callee {
        Some(j) => format!(
            "package m{i}\nimport \"shop/m{j}\"\nfunc Value() int {{ return m{j}.Value() + {term} }}\n"
        ),
        None => format!("package m{i}\nfunc Value() int {{ return {term} }}\n"),
    },
    test: |i, value| {
        (
            format!("m{i}/m_test.go"),
            format!(
                "package m{i}\nimport \"testing\"\nfunc TestValue(t *testing.T) {{ if Value() != {value} {{ t.Fail() }} }}\n"
            ),
        )
    },
    crash: "[]int{}[:1][0]",
};

/// Replaces `main` with a new project, and `topic` with that project and a fault.
fn commit_project_and_fault(world: &World, language: &Language, rng: &mut Rng) {
    let mut base = vec![(
        language.manifest.0.to_owned(),
        language.manifest.1.to_owned(),
    )];
    let (mut callees, mut terms, mut values) = (Vec::new(), Vec::new(), Vec::<u32>::new());
    for i in 0..MODULES {
        let callee = (i > 0 && rng.bool()).then(|| rng.usize(..i));
        let term = rng.u32(1..100);
        values.push(term + callee.map_or(0, |j| values[j]));
        base.push((
            (language.module_path)(i),
            (language.module)(i, callee, &term.to_string()),
        ));
        if i == MODULES - 1 || rng.bool() {
            base.push((language.test)(i, values[i]));
        }
        callees.push(callee);
        terms.push(term);
    }
    let victim = rng.usize(..MODULES);
    let with_term = |term: &str| (language.module)(victim, callees[victim], term);
    let edited = match rng.u8(..5) {
        0 => with_term(&(terms[victim] + 1).to_string()),
        1 => with_term("(("),
        2 => with_term(language.crash),
        3 => GONE.to_owned(),
        _ => with_term(&format!("({} + 0)", terms[victim])),
    };
    let base: Vec<(&str, &str)> = base
        .iter()
        .map(|(path, text)| (path.as_str(), text.as_str()))
        .collect();
    world.git("checkout -q main");
    world.git("rm -rq --ignore-unmatch .");
    world.commit("Start again", &base);
    world.git("checkout -q -B topic");
    world.commit("Change it", &[(&(language.module_path)(victim), &edited)]);
}

fn agrees_with_its_own_tests(language: &Language) {
    // One repository serves every case, so a stale build of an earlier one would show too.
    let world = World::new(&[], &[]);
    let mut failures_by_hand = 0;
    for seed in 0..CASES {
        commit_project_and_fault(&world, language, &mut Rng::with_seed(seed));
        let fails_by_hand = !passes_by_hand(&world, "topic", language.test_command);
        let verified = world.json("verify topic --only tests");
        let is_regression = test_outcomes(&verified).contains(&"regression");
        assert_eq!(is_regression, fails_by_hand, "seed {seed}: {verified:#}");
        failures_by_hand += u64::from(fails_by_hand);
    }
    assert!(
        (1..CASES).contains(&failures_by_hand),
        "the seeds must give both verdicts"
    );
}

#[test]
fn python() {
    agrees_with_its_own_tests(&PYTHON);
}

#[test]
fn node() {
    agrees_with_its_own_tests(&NODE);
}

#[test]
fn go() {
    agrees_with_its_own_tests(&GO);
}
