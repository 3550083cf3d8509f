//! Runs in a clone that has nothing installed. These tests download a few small packages from the real registries.

use super::{BAD, GOOD, SCRIPT, classes, outcomes};
use crate::support::{World, has};

#[test]
fn a_python_project_gets_its_dependencies_and_is_itself_installed() {
    let manifest = |more: &str| {
        format!(
            "[build-system]\nrequires = ['flit_core']\nbuild-backend = 'flit_core.buildapi'\n\
             [project]\nname = 'calc'\nversion = '1'\ndescription = 'Adds'\ndependencies = ['six'{more}]\n"
        )
    };
    let test = "import calc, importlib.metadata, six\n\
                def test_adds(): assert calc.add(2, int(importlib.metadata.version('calc'))) == 3\n";
    let base = [
        ("pyproject.toml", &manifest("")[..]),
        ("src/calc.py", GOOD),
        ("tests/test_calc.py", test),
    ];
    let mut world = World::new(&base, &[("src/calc.py", BAD)]);
    world.allow_downloads();
    let verified = world.json("verify topic");
    assert_eq!(
        classes(&verified),
        ["tests/test_calc.py::test_adds regression"],
        "{verified:#}"
    );

    // The seed in the scratch folder outlasts the cache, which holds the uv that it was made with.
    std::fs::remove_dir_all(world.repo.with_file_name("home").join(".cache")).unwrap();
    world.commit(
        "Name the version",
        &[("src/calc.py", &format!("{GOOD}version = 1\n"))],
    );
    assert_eq!(outcomes(&world.json("verify topic")), "tests pass");

    let needs_more = format!("import mccabe\n{GOOD}");
    world.commit(
        "Depend",
        &[
            ("pyproject.toml", &manifest(", 'mccabe'")),
            ("src/calc.py", &needs_more),
        ],
    );
    let asked = world.run("verify topic");
    has(
        &asked.out,
        "inconclusive — its dependencies differ from the trusted base's",
    );
    has(&asked.err, "mccabe");
    let fetched = world.json("verify topic --fetch");
    assert_eq!(outcomes(&fetched), "tests pass", "{fetched:#}");
}

#[test]
fn each_package_manager_installs_and_a_new_version_of_the_project_needs_no_consent() {
    let test = "require('node:test')('adds', () => require('node:assert').equal(require('../web/calc').add(2, require('ms')('1')), 3));\n";
    for manager in [
        "npm@10.0.0",
        "pnpm@9.15.0",
        "yarn@1.22.22",
        "yarn@4.5.0",
        "bun@1.2.0",
    ] {
        let manifest = |version: &str| {
            format!(
                r#"{{"version": "{version}", "packageManager": "{manager}", "scripts": {{"test": "node --test"}}, "dependencies": {{"ms": "2.1.3"}}}}"#
            )
        };
        let base = [
            ("package.json", &manifest("1.0.0")[..]),
            (SCRIPT.0, SCRIPT.2),
            ("test/calc.js", test),
        ];
        let mut world = World::new(
            &base,
            &[("package.json", &manifest("1.0.1")), (SCRIPT.0, SCRIPT.1)],
        );
        world.allow_downloads();
        let verified = world.json("verify topic");
        assert_eq!(
            classes(&verified),
            ["test/calc.js::adds regression"],
            "{manager}: {verified:#}"
        );
    }
}
