//! A test that a change breaks is run, however it comes to depend on what changed.

use super::{ADDS, BAD, GOOD, MANIFEST, RUST, SCRIPT, outcomes};
use crate::support::{GONE, World, has, text};

/// Named after the module, so that it looks like the only related test.
const DECOY: (&str, &str) = ("test_calc.py", "def test_nothing(): pass\n");

#[track_caller]
fn regresses(base: &[(&str, &str)], change: &[(&str, &str)]) {
    let verified = World::new(base, change).json("verify topic");
    assert!(
        outcomes(&verified).contains("tests regression"),
        "{verified:#}"
    );
}

#[test]
fn through_a_star_import_or_a_quoted_name() {
    for import in ["from calc import *", "add = __import__('calc').add"] {
        let test = ADDS.replace("from calc import add", import);
        regresses(
            &[("calc.py", GOOD), DECOY, ("test_sums.py", &test)],
            &[("calc.py", BAD)],
        );
    }
}

#[test]
fn through_a_renamed_module() {
    regresses(
        &[("calc.py", GOOD), DECOY, ("test_sums.py", ADDS)],
        &[
            ("calc.py", GONE),
            ("maths.py", GOOD),
            ("test_maths.py", &ADDS.replace("calc", "maths")),
        ],
    );
}

#[test]
fn through_a_packages_init_or_its_template() {
    let test = "from shop.sign import SIGN\ndef test_sign(): assert SIGN + open(next(__import__('glob').iglob('*/page.md'))).read() == '+a'\n";
    let base = [
        ("shop/__init__.py", "SIGN = '+'\n"),
        ("shop/sign.py", "from . import SIGN\n"),
        ("shop/page.md", "a"),
        ("test_shop.py", DECOY.1),
        ("test_text.py", test),
    ];
    regresses(&base, &[("shop/__init__.py", "SIGN = '-'\n")]);
    regresses(&base, &[("shop/page.md", "b")]);
}

#[test]
fn through_shared_data() {
    let reads = |path| format!("def test_reads(): assert open('{path}').read() == '1'\n");
    regresses(
        &[("tests/n.json", "1"), ("test_n.py", &reads("tests/n.json"))],
        &[("tests/n.json", "2"), DECOY],
    );
    regresses(
        &[
            ("n.json", "1"),
            ("test_n.py", &reads("n.json")),
            ("test/a.js", "require('node:test')('a', () => {});\n"),
        ],
        &[("n.json", "2")],
    );
}

#[test]
fn through_another_project_of_a_monorepo() {
    regresses(
        &[
            ("core/pyproject.toml", "[project]\nname = \"calc\"\n"),
            ("core/src/calc.py", GOOD),
            ("core/test_calc.py", DECOY.1),
            (
                "app/pyproject.toml",
                "[project]\nname = \"app\"\ndependencies = [\"calc>=1\"]\n",
            ),
            ("app/test_app.py", ADDS),
        ],
        &[("core/src/calc.py", BAD)],
    );
    let test = "require('node:test')('adds', () => require('node:assert').equal(require('../web/calc').add(2, 1), 3));";
    let base = [
        ("web/package.json", r#"{"name": "@shop/web"}"#),
        (SCRIPT.0, SCRIPT.2),
        (
            "app/package.json",
            r#"{"name": "app", "peerDependencies": {"@shop/web": "*"}}"#,
        ),
        ("app/app.test.js", test),
    ];
    let verified = World::new(&base, &[(SCRIPT.0, SCRIPT.1)]).json("verify topic");
    assert_eq!(outcomes(&verified), "tests regression");
}

#[test]
fn through_a_chain_of_crates() {
    let manifest = |name, needs| {
        format!(
            "{}[dependencies]\n{needs}\n",
            MANIFEST.replace("calc", name)
        )
    };
    regresses(
        &[
            (
                "Cargo.toml",
                "[workspace]\nmembers = [\"calc\", \"mid\", \"top\"]\n",
            ),
            ("calc/Cargo.toml", MANIFEST),
            ("calc/src/lib.rs", RUST.1),
            (
                "mid/Cargo.toml",
                &manifest("mid", "sums = { package = \"calc\", path = \"../calc\" }"),
            ),
            ("mid/src/lib.rs", "pub use sums::add;\n"),
            (
                "top/Cargo.toml",
                &manifest("top", "mid = { path = \"../mid\" }"),
            ),
            (
                "top/src/lib.rs",
                "#[test]\nfn adds() { assert_eq!(mid::add(2, 1), 3); }\n",
            ),
        ],
        &[("calc/src/lib.rs", RUST.0)],
    );
}

#[test]
fn through_a_chain_of_go_packages() {
    let test = "package top\nimport (\n\t\"testing\"\n\t\"m/mid\"\n)\nfunc TestN(t *testing.T) { if mid.N != 1 { t.Fail() } }\n";
    regresses(
        &[
            ("go.mod", "module m\ngo 1.18\n"),
            ("n.go", "package m\nconst N = 1\n"),
            (
                "n_test.go",
                "package m\nimport \"testing\"\nfunc TestNothing(t *testing.T) {}\n",
            ),
            ("mid/mid.go", "package mid\nimport \"m\"\nconst N = m.N\n"),
            ("top/top_test.go", test),
        ],
        &[("n.go", "package m\nconst N = 2\n")],
    );
}

const OPTIONAL: &str = "[features]\ndefault = [\"on\"]\non = []\nsums = []\nbroken = []\n";
const FINE: &str = "#[cfg(feature = \"broken\")]\ncompile_error!(\"\");\n#[test]\nfn fine() {}\n";

#[test]
fn behind_a_cargo_feature() {
    let manifest = format!("{MANIFEST}{OPTIONAL}");
    let root = format!("{FINE}#[cfg(all(feature = \"on\", feature = \"sums\"))]\npub mod outer;\n");
    let base = [
        ("Cargo.toml", "[workspace]\nmembers = [\"calc\"]\n"),
        ("calc/Cargo.toml", &manifest),
        ("calc/src/lib.rs", &root),
        (
            "calc/src/outer/mod.rs",
            "pub mod sums;\n#[test]\nfn adds() { assert_eq!(sums::add(2, 1), 3); }\n",
        ),
        ("calc/src/outer/sums.rs", RUST.1),
    ];
    let verified = World::new(&base, &[("calc/src/outer/sums.rs", RUST.0)]).json("verify topic");
    assert_eq!(outcomes(&verified), "tests pass, tests regression");
    has(
        text(&verified["runs"][1]["command"]),
        "--features=calc/sums",
    );
}

#[test]
fn behind_a_feature_that_a_fix_and_its_test_need() {
    let manifest =
        format!("{MANIFEST}{OPTIONAL}[[test]]\nname = \"sum\"\nrequired-features = [\"sums\"]\n");
    let [bad, good] =
        [RUST.0, RUST.1].map(|add| format!("{FINE}#[cfg(feature = \"sums\")]\n#[inline]\n{add}"));
    let [old, new] = [(2, 0), (2, 1)].map(|(a, b)| {
        format!("#[test]\nfn adds() {{ assert_eq!(calc::add({a}, {b}), {a} + {b}); }}\n")
    });
    let world = World::new(
        &[
            ("Cargo.toml", &manifest),
            ("src/lib.rs", &bad),
            ("tests/sum.rs", &old),
        ],
        &[("src/lib.rs", &good), ("tests/sum.rs", &new)],
    );
    assert_eq!(
        outcomes(&world.json("verify topic")),
        "tests pass, tests pass, reverted_fix caught"
    );
}

#[test]
fn behind_a_go_build_tag() {
    let [good, bad] =
        [1, 2].map(|n| format!("//go:build extra && !windows\npackage m\nconst N = {n}\n"));
    let test = "//go:build extra\npackage m\nimport \"testing\"\nfunc TestN(t *testing.T) { if N != 1 { t.Fail() } }\n";
    let base = [
        ("go.mod", "module m\ngo 1.18\n"),
        (
            "m_test.go",
            "package m\nimport \"testing\"\nfunc TestNothing(t *testing.T) {}\n",
        ),
        ("n.go", &good),
        ("n_test.go", test),
    ];
    assert_eq!(
        outcomes(&World::new(&base, &[("n.go", &bad)]).json("verify topic")),
        "tests pass, tests regression, lint pass"
    );
}

#[test]
fn but_not_where_the_projects_settings_leave_it_out() {
    let settings = [
        (
            "setup.cfg",
            "[tool:pytest]\nnorecursedirs = .git tests/typing\n",
        ),
        ("tox.ini", "[pytest]\ntestpaths =\n    tests/unit\n"),
        (
            "pyproject.toml",
            "[tool.pytest.ini_options]\naddopts = [\n  \"--ignore=tests/typing\", # not tests\n]\n",
        ),
    ];
    for settings in settings {
        let base = [
            settings,
            ("calc.py", GOOD),
            ("tests/unit/test_calc.py", ADDS),
            (
                "tests/typing/test_types.py",
                "import calc\nreveal_type(calc.add)\n",
            ),
        ];
        let verified =
            World::new(&base, &[("calc.py", &format!("{GOOD}# More\n"))]).json("verify topic");
        assert_eq!(outcomes(&verified), "tests pass", "{verified:#}");
    }
}

#[test]
fn in_a_folder_that_shares_the_name_of_an_ignored_one() {
    let settings = ("pytest.ini", "[pytest]\naddopts = --ignore=examples\n");
    regresses(
        &[
            settings,
            ("calc.py", GOOD),
            DECOY,
            ("tests/examples/test_sums.py", ADDS),
        ],
        &[("calc.py", BAD)],
    );
}

#[test]
fn through_what_an_earlier_test_leaves_behind() {
    let test = "import calc\ndef test_it(): assert not hasattr(calc, 'used')\n";
    let base = [("calc.py", GOOD), ("test_a.py", ADDS), ("test_b.py", test)];
    regresses(
        &base,
        &[(
            "calc.py",
            "def add(a, b):\n    global used\n    used = 1\n    return a + b\n",
        )],
    );
}

#[test]
fn through_another_test_file() {
    let base = [
        ("test_base.py", "N = 1\n"),
        (
            "test_n.py",
            "from test_base import N\ndef test_n(): assert N == 1\n",
        ),
    ];
    regresses(
        &base,
        &[("test_base.py", "N = 2\ndef test_nothing(): pass\n")],
    );
}

#[test]
fn in_a_file_that_only_the_projects_settings_make_a_test() {
    let settings = (
        "pytest.ini",
        "[pytest]\npython_files = test_*.py check_*.py\n",
    );
    regresses(
        &[settings, ("calc.py", GOOD), DECOY, ("check_sums.py", ADDS)],
        &[("calc.py", BAD)],
    );
    let [good, bad] = [GOOD, BAD].map(|code| format!("'>>> add(2, 1)\\n3'\n{code}"));
    regresses(
        &[
            ("pytest.ini", "[pytest]\naddopts = --doctest-modules\n"),
            ("calc.py", &good),
            DECOY,
        ],
        &[("calc.py", &bad)],
    );

    let base = [
        (
            "package.json",
            r#"{"scripts": {"test": "jest"}, "jest": {"testMatch": ["**/test/*.js"]}}"#,
        ),
        (SCRIPT.0, SCRIPT.2),
        ("test/calc.test.js", "test('nothing', () => {});\n"),
        (
            "test/sums.js",
            "test('adds', () => expect(require('../web/calc').add(2, 1)).toBe(3));\n",
        ),
    ];
    let world = World::new(&base, &[(SCRIPT.0, SCRIPT.1)]);
    world.link_node_modules();
    assert_eq!(outcomes(&world.json("verify topic")), "tests regression");
}

#[test]
fn through_a_packages_entry_point() {
    let main = "import subprocess, sys\ndef test_it(): assert subprocess.check_output([sys.executable, '-m', 'shop']) == b'3\\n'\n";
    for (entry, test) in [
        ("__main__", main),
        (
            "__init__",
            "from shop.state import SEEN\ndef test_it(): assert SEEN == [3]\n",
        ),
    ] {
        let path = format!("shop/{entry}.py");
        let code = "from shop.calc import add\nfrom shop.state import SEEN\nSEEN.append(add(2, 1))\nprint(*SEEN)\n";
        let base = [
            (path.as_str(), code),
            ("shop/state.py", "SEEN = []\n"),
            ("shop/calc.py", GOOD),
            DECOY,
            ("test_it.py", test),
        ];
        regresses(&base, &[("shop/calc.py", BAD)]);
    }
    for name in ["..", "sums"] {
        let test = format!(
            "require('node:test')('adds', () => require('node:assert').equal(require('{name}').add(2, 1), 3));"
        );
        let base = [
            (
                "package.json",
                r##"{"name": "sums", "main": "web/all.js", "exports": "./web/all.js", "imports": {"#calc": "./web/calc.js"}}"##,
            ),
            ("web/all.js", "module.exports = require('#calc');\n"),
            (SCRIPT.0, SCRIPT.2),
            (
                "test/calc.test.js",
                "require('node:test')('nothing', () => {});\n",
            ),
            ("test/whole.test.js", &test),
        ];
        regresses(&base, &[(SCRIPT.0, SCRIPT.1)]);
    }
}

#[test]
fn in_a_go_package_that_has_no_tests_or_another_module_of_the_workspace() {
    let nothing = "package m\nimport \"testing\"\nfunc TestNothing(t *testing.T) {}\n";
    let module = [
        ("m/go.mod", "module m\ngo 1.18\n"),
        ("m/n.go", "package m\nconst N = 1\n"),
        ("m/n_test.go", nothing),
    ];
    let change = [("m/n.go", "package m\nconst Renamed = 1\n")];
    regresses(
        &[
            &module[..],
            &[(
                "m/cmd/main.go",
                "package main\nimport \"m\"\nfunc main() { println(m.N) }\n",
            )],
        ]
        .concat(),
        &change,
    );
    let user = [
        ("go.work", "go 1.18\nuse ./m\nuse ./user\n"),
        ("user/go.mod", "module user\ngo 1.18\n"),
        (
            "user/u_test.go",
            "package user\nimport (\n\"testing\"\n\"m\"\n)\nfunc TestN(t *testing.T) { t.Log(m.N) }\n",
        ),
    ];
    regresses(&[module, user].concat(), &change);
}

#[test]
fn in_a_crate_outside_the_workspace_or_a_doc_test_under_nextest() {
    let user = format!(
        "{}[dependencies]\ncalc = {{ path = \"../calc\" }}\n",
        MANIFEST.replace("calc", "user")
    );
    let base = [
        ("calc/Cargo.toml", MANIFEST),
        ("calc/src/lib.rs", RUST.1),
        ("user/Cargo.toml", &user),
        (
            "user/src/lib.rs",
            "#[test]\nfn adds() { assert_eq!(calc::add(2, 1), 3); }\n",
        ),
    ];
    regresses(&base, &[("calc/src/lib.rs", RUST.0)]);
    let [bad, good] = [RUST.0, RUST.1].map(|add| {
        format!(
            "/// ```\n/// assert_eq!(calc::add(2, 1), 3);\n/// ```\n{add}#[test]\nfn fine() {{}}\n"
        )
    });
    regresses(
        &[
            ("Cargo.toml", MANIFEST),
            (".config/nextest.toml", ""),
            ("src/lib.rs", &good),
        ],
        &[("src/lib.rs", &bad)],
    );
}

#[test]
fn with_the_loader_that_the_test_script_names() {
    let base = [
        (
            "package.json",
            r#"{"scripts": {"test": "node --require ./globals.js --test"}}"#,
        ),
        ("globals.js", "globalThis.three = 3;\n"),
        (SCRIPT.0, SCRIPT.2),
        (
            "test/calc.test.js",
            "require('node:test')('adds', () => require('node:assert').equal(require('../web/calc').add(2, 1), three));",
        ),
    ];
    regresses(&base, &[(SCRIPT.0, SCRIPT.1)]);
}

#[test]
fn the_doctests_that_tox_runs_are_run() {
    let source = |sign: char| {
        format!(
            "def double(x):\n    \"\"\"\n    >>> double(2)\n    4\n    \"\"\"\n    return x {sign} x\n"
        )
    };
    let world = World::new(
        &[
            (
                "tox.ini",
                "[testenv]\ncommands = pytest --doctest-modules --cov m {posargs}\n",
            ),
            ("test_m.py", "import m\ndef test_loads(): pass\n"),
            ("m.py", &source('+')),
        ],
        &[("m.py", &source('-'))],
    );
    let verified = world.json("verify topic --only tests");
    assert_eq!(super::classes(&verified)[0], "m.py::m.double regression");
}

#[test]
fn with_the_variables_that_tox_sets() {
    let tox = "[testenv]\nsetenv =\n    PYTHONWARNINGS = error::FutureWarning\n    PYTHONPATH = elsewhere\n";
    regresses(
        &[
            ("tox.ini", tox),
            ("m.py", "def f(): pass\n"),
            ("test_m.py", "import m\ndef test_f(): m.f()\n"),
        ],
        &[(
            "m.py",
            "import warnings\ndef f(): warnings.warn('soon', FutureWarning)\n",
        )],
    );
}
