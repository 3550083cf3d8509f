//! The project's own linters, run for real on both sides.

use serde_json::Value;

use super::{MANIFEST, outcomes};
use crate::support::{GONE, World, has, list, text};

const RUFF: (&str, &str) = ("ruff.toml", "[lint]\nselect = ['F']\n");

/// Each open finding, as its source, rule, place and severity.
fn open_findings(world: &World) -> Vec<String> {
    let open = world
        .findings("topic")
        .into_iter()
        .filter(|finding| finding["state"] == "open");
    let summary = |finding: Value| {
        let source = &finding["sources"][0];
        let rule = source["rule"].as_str().unwrap_or("-");
        format!(
            "{} {rule} {}:{} {}",
            text(&source["name"]),
            text(&finding["path"]),
            finding["line"],
            text(&finding["severity"])
        )
    };
    let mut summaries: Vec<String> = open.map(summary).collect();
    summaries.sort();
    summaries
}

#[track_caller]
fn assert_lint(world: &World, expected_outcomes: &str, expected: &[&str]) -> Value {
    let verified = world.json("verify topic --only lint");
    assert_eq!(outcomes(&verified), expected_outcomes, "{verified:#}");
    assert_eq!(open_findings(world), expected, "{verified:#}");
    verified
}

#[test]
fn only_what_the_change_causes_is_a_finding_in_whatever_file() {
    let base = [
        RUFF,
        ("mypy.ini", "[mypy]\n"),
        (
            "calc.py",
            "import os\n\ndef add(a: int) -> int:\n    return a\n",
        ),
        (
            "caller.py",
            "from calc import add\n\nadd(1)\nold: str = 1\n",
        ),
        ("before.py", "import sys\nx = 1\ny = 2\nz = 3\n"),
    ];
    let change = [
        (
            "calc.py",
            "import re\n\nimport os\n\ndef add(a: int, b: int) -> int:\n    return a + b\n",
        ),
        ("before.py", GONE),
        ("after.py", "# Moved.\nimport sys\nx = 1\ny = 2\nz = 3\n"),
    ];
    let world = World::new(&base, &change);
    let verified = assert_lint(
        &world,
        "lint regression, lint regression",
        &[
            "mypy call-arg caller.py:3 error",
            "ruff F401 calc.py:1 warning",
        ],
    );
    assert_eq!(
        verified["runs"][0]["summary"],
        "ruff has 1 new complaint; the base has 2 already"
    );
    assert_eq!(world.finding("topic", "`re`")["suggestion"], "");

    // A decision outlasts a push, and a complaint that is mended goes below the floor.
    world.decide("topic", "`re`", "drop");
    world.commit("Mend", &[("calc.py", "# Sums.\nimport re\nimport os\n\ndef add(a: int, b: int = 0) -> int:\n    return a + b\n")]);
    assert_lint(&world, "lint regression, lint pass", &[]);
    assert_eq!(world.findings("topic").len(), 2);
    assert_eq!(
        world.finding("topic", "Missing positional")["state"],
        "below_floor"
    );
}

#[test]
fn a_change_cannot_turn_its_linter_off() {
    let pyproject = |select: &str| {
        format!("[project]\nname = 'a'\nversion = '1'\n[tool.ruff.lint]\nselect = [{select}]\n")
    };
    let change = [
        ("pyproject.toml", &pyproject("")[..]),
        ("inner/ruff.toml", "exclude = ['*']\n"),
        ("inner/a.py", "import os\n"),
    ];
    let world = World::new(
        &[("pyproject.toml", &pyproject("'F'")), ("b.py", "")],
        &change,
    );
    let verified = assert_lint(
        &world,
        "lint regression",
        &["ruff F401 inner/a.py:1 warning"],
    );
    has(
        text(&verified["runs"][0]["notes"][0]),
        "the base's were used",
    );
}

#[test]
fn the_base_is_linted_once_for_all_changes_and_its_new_commits_count() {
    let mut world = World::new(
        &[RUFF, ("a.py", "x = 1\n\n\n\ny = 2\n")],
        &[("a.py", "x = 1\n\n\n\ny = z\n")],
    );
    world.commit_on(
        "main",
        "Grow",
        &[("a.py", "import os\nimport re\nx = 1\n\n\n\ny = 2\n")],
    );
    world.commit_on("other", "Other", &[("b.py", "")]);
    let log = world.write("../debug.log", "");
    world.set("TRIBUNAL_LOG", &log);
    world.ok("verify other --only lint");
    world.ok("verify topic --only lint");
    let stages = std::fs::read_to_string(log).unwrap();
    assert_eq!(
        ["ruff on base", "ruff on head"].map(|stage| stages.matches(stage).count()),
        [1, 2]
    );
    assert_eq!(open_findings(&world), ["ruff F821 a.py:5 error"]);
}

#[test]
fn a_linter_that_does_not_finish_is_no_pass() {
    let broken_settings = World::new(
        &[("ruff.toml", "nonsense = 1\n"), ("a.py", "")],
        &[("a.py", "x = 1\n")],
    );
    let verified = assert_lint(&broken_settings, "lint inconclusive", &[]);
    has(text(&verified["runs"][0]["summary"]), "nonsense");

    // mypy stops at the first file with bad syntax.
    let base = [
        ("mypy.ini", "[mypy]\n"),
        ("bad.py", "def (\n"),
        ("a.py", "x: str = 1\n"),
    ];
    let world = World::new(&base, &[("b.py", "y: str = 1\n")]);
    assert_lint(&world, "lint inconclusive", &[]);
    world.commit("Mend", &[("bad.py", "")]);
    assert_lint(&world, "lint regression", &["mypy assignment b.py:1 error"]);
}

#[test]
fn pythons_linters_are_installed_at_the_projects_versions() {
    let hooks = "repos:\n- repo: ./ruff-pre-commit\n  rev: v0.4.10\n  hooks:\n  - id: ruff\n";
    let base = [
        (".pre-commit-config.yaml", hooks),
        ("pyrightconfig.json", "{}"),
        ("requirements.txt", "attrs\n"),
        ("a.py", ""),
    ];
    let mut world = World::new(&base, &[("a.py", "import attrs\nattrs.nothing\nx = (\n")]);
    world.allow_downloads();
    world.json("verify topic --only lint");
    let findings = open_findings(&world);
    // Later versions of ruff have another name for this.
    assert!(
        findings
            .iter()
            .any(|finding| finding.starts_with("ruff E999 a.py")),
        "{findings:?}"
    );
    assert!(
        findings.contains(&"pyright reportAttributeAccessIssue a.py:2 error".into()),
        "{findings:?}"
    );
}

#[test]
fn eslint_biome_and_tsc_run_with_the_projects_scripts() {
    let manifest = r#"{"scripts": {"lint": "eslint --fix --cache src"}, "devDependencies": {"eslint": "*", "typescript": "*"}}"#;
    let base = [
        ("package.json", manifest),
        (
            "eslint.config.cjs",
            "module.exports = [{ rules: { 'no-var': 'error', eqeqeq: 'warn' } }];\n",
        ),
        (
            "biome.json",
            r#"{"linter": {"rules": {"recommended": false, "suspicious": {"noDebugger": "error"}}}}"#,
        ),
        (
            "tsconfig.json",
            r#"{"compilerOptions": {"strict": true, "types": []}, "include": ["src"]}"#,
        ),
        ("src/old.js", "var a = 1;\n"),
        (
            "src/add.ts",
            "export function add(a: number) { return a; }\n",
        ),
        ("src/use.ts", "import { add } from './add';\nadd(1);\n"),
    ];
    let change = [
        ("src/old.js", "debugger;\nvar a = 1;\nif (a == 2) {}\n"),
        (
            "src/add.ts",
            "export function add(a: string) { return a; }\n",
        ),
        ("tools/skipped.js", "var b = 1;\n"),
    ];
    let world = World::new(&base, &change);
    world.link_node_modules();
    let expected = [
        "biome lint/suspicious/noDebugger src/old.js:1 error",
        "eslint eqeqeq src/old.js:3 warning",
        "tsc TS2345 src/use.ts:2 error",
    ];
    assert_lint(
        &world,
        "lint regression, lint regression, lint regression",
        &expected,
    );
}

#[test]
fn clippy_runs_with_the_projects_own_lints() {
    let old = "pub fn old(v: &[u8]) -> bool {\n    v.len() == 0\n}\n";
    let workflow = "jobs:\n  lint:\n    steps:\n      - run: cargo clippy --tests -- -D warnings -W clippy::unwrap_used\n";
    let base = [
        ("Cargo.toml", MANIFEST),
        (".github/workflows/ci.yml", workflow),
        ("src/lib.rs", old),
    ];
    let new =
        format!("pub fn new(v: &[u8]) -> u8 {{\n    return *v.iter().max().unwrap();\n}}\n{old}");
    let world = World::new(&base, &[("src/lib.rs", &new)]);
    let expected = [
        "clippy clippy::needless_return src/lib.rs:2 warning",
        "clippy clippy::unwrap_used src/lib.rs:2 warning",
    ];
    assert_lint(&world, "lint regression", &expected);
    assert_eq!(
        world.finding("topic", "`return`")["suggestion"],
        "    *v.iter().max().unwrap()"
    );
}

#[test]
fn go_vet_and_shellcheck_run() {
    let source = |more: &str| {
        format!("package a\n\nimport \"fmt\"\n{more}\nfunc Old() {{ fmt.Printf(\"%d\", \"s\") }}\n")
    };
    let base = [
        ("go.mod", "module a\n\ngo 1.19\n"),
        ("a.go", &source("")[..]),
        (".shellcheckrc", ""),
        ("it's old.sh", "#!/bin/sh\ncd a\n"),
    ];
    let change = [
        ("a.go", &source("func New() { fmt.Printf(\"%s\") }\n")[..]),
        ("it's old.sh", "#!/bin/sh\necho $1\ncd a\n"),
    ];
    let world = World::new(&base, &change);
    assert_lint(
        &world,
        "lint regression, lint regression",
        &[
            "go vet - a.go:4 warning",
            "shellcheck SC2086 it's old.sh:2 note",
        ],
    );
}

#[test]
fn any_other_linter_is_one_entry_in_the_settings_and_none_closes_the_gate() {
    let base = [
        RUFF,
        ("a.py", "# TODO old\n"),
        ("test_a.py", "import a\ndef test_a(): pass\n"),
    ];
    let world = World::new(&base, &[("a.py", "import os  # TODO new\n# TODO old\n")]);
    world.settings("[verify.linters]\nruff = ''\ntodo = \"awk '/TODO/ { print FILENAME \\\":\\\" FNR \\\": note: unfinished\\\" }' a.py\"\n");
    assert_eq!(
        outcomes(&world.json("verify topic --only tests,lint")),
        "tests pass, lint regression"
    );
    assert_eq!(open_findings(&world), ["todo - a.py:1 note"]);
    world.decide("topic", "unfinished", "confirm");
    has(&world.ok("post topic --dry-run"), "VERDICT: APPROVE");
}

#[test]
fn a_check_that_fails_on_the_base_does_not_hide_new_complaints() {
    let cases = [
        (
            "ruff check --no-cache",
            "# Shifted.\nimport os\n",
            "pre_existing",
        ),
        (
            "ruff check --no-cache",
            "import re\nimport os\n",
            "regression",
        ),
        (
            "! grep -l import *.py",
            "import os\nx = 1\n",
            "pre_existing",
        ),
        (
            "! grep -H import *.py",
            "import os\nimport re\n",
            "regression",
        ),
        (
            "cat a.py; date +%N; false",
            "import os\nimport re\n",
            "inconclusive",
        ),
    ];
    for (command, changed, expected) in cases {
        let world = World::new(&[RUFF, ("a.py", "import os\n")], &[("a.py", changed)]);
        world.settings(&format!("[verify.checks]\nstyle = {command:?}\n"));
        let verified = world.json("verify topic --only checks");
        assert_eq!(
            outcomes(&verified),
            format!("check {expected}"),
            "{command}: {verified:#}"
        );
        if expected == "regression" {
            has(text(&list(&verified["runs"])[0]["excerpt"]), "re");
            world.finding("topic", "style has new complaints");
        }
    }
}

#[test]
fn mypy_checks_the_files_that_the_projects_script_or_hook_gives_it() {
    let script = (
        "scripts/check",
        "#!/bin/sh\nexport SOURCES=\"pkg tests\"\n${PREFIX}mypy $SOURCES\n",
    );
    let hook = (
        ".pre-commit-config.yaml",
        "repos:\n- repo: ./mirrors-mypy\n  rev: main\n  hooks:\n  - id: mypy\n    exclude: ^docs/\n",
    );
    for set_up in [script, hook] {
        let caller = "from pkg import f\nf()\n";
        let base = [
            set_up,
            ("mypy.ini", "[mypy]\n"),
            ("pkg/__init__.py", "def f() -> None: ...\n"),
            ("tests/t.py", caller),
            ("docs/d.py", caller),
        ];
        let world = World::new(
            &base,
            &[("pkg/__init__.py", "def f(a: int) -> None: ...\n")],
        );
        assert_lint(
            &world,
            "lint regression",
            &["mypy call-arg tests/t.py:2 error"],
        );
    }
}

#[test]
fn each_typescript_project_is_checked_after_the_prepare_script_and_a_shared_error_is_one_finding() {
    let manifest = r#"{"devDependencies": {"typescript": "*"},
        "scripts": {"prepare": "echo 'export const made = 1;' > made.ts", "types": "tsc && tsc -p tests"}}"#;
    let settings =
        |file: &str| format!(r#"{{"compilerOptions": {{"types": []}}, "files": ["{file}"]}}"#);
    let base = [
        ("package.json", manifest),
        ("tsconfig.json", &settings("a.ts")[..]),
        ("tests/tsconfig.json", &settings("t.ts")[..]),
        ("a.ts", "export const a = 1;\n"),
        (
            "tests/t.ts",
            "import { a } from '../a';\nconst n: number = a;\n",
        ),
    ];
    let world = World::new(
        &base,
        &[(
            "a.ts",
            "import { made } from './made';\nexport const a: string = made;\n",
        )],
    );
    world.link_node_modules();
    assert_lint(
        &world,
        "lint regression, lint regression",
        &["tsc TS2322 a.ts:2 error", "tsc TS2322 tests/t.ts:2 error"],
    );
}
