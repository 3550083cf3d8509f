//! Finding projects and linters among manifests that are damaged, or as Windows saves them.

use proptest::prelude::*;

use crate::domain::diff::FileMode;
use crate::error::Result;
use crate::fuzzing::{as_saved_on_windows, damage, seeded};
use crate::git::Repo;
use crate::verify::FileTree;
use crate::verify::plan::detected_projects;

#[rustfmt::skip]
const FILES: &[(&str, &str)] = &[
    ("py/pyproject.toml", "[project]\nname = 'calc'\nrequires-python = '>=3.9'\ndependencies = ['six>=1; os_name == \"posix\"']\n\
        [dependency-groups]\ntest = ['pytest', {include-group = 'more'}]\nmore = ['freezegun']\n[tool.ruff]\n[tool.mypy]\n"),
    ("py/requirements-test.txt", "-r requirements.txt\nhypothesis==6.0 \\\n  --hash=sha256:00\nmock  # old\n-e .[test]\n"),
    ("py/requirements.txt", "idna~=3.0\n"),
    ("py/tox.ini", "[testenv]\ndeps =\n    pytest-cov\n    py39: toml\ncommands = pytest --cov {posargs}\n"),
    ("py/tests/test_calc.py", "def test_adds(): pass\n"),
    ("old/setup.py", "setup(name='old', install_requires=['attrs'], extras_require={'test': ['nose']})\n"),
    ("old/setup.cfg", "[options]\ninstall_requires =\n    click\n[mypy]\n"),
    ("old/noxfile.py", "def tests(session):\n    session.install('pytest', '-r', 'x.txt')\n"),
    ("old/test_old.py", "import unittest\nclass Old(unittest.TestCase):\n    def test_it(self): pass\n"),
    ("web/package.json", "{\n\"scripts\": {\"test\": \"npm run lint && vitest run\", \"lint\": \"eslint src && tsc -p .\"},\n\
        \"packageManager\": \"pnpm@9.0.0\", \"devDependencies\": {\"vitest\": \"*\", \"eslint\": \"9\", \"typescript\": \"5\"}\n}\n"),
    ("web/pnpm-workspace.yaml", "packages:\n  - 'packages/*'\n"),
    ("web/tsconfig.json", "{\n// A comment.\n\"include\": [\"src\"]\n}\n"),
    ("web/packages/a/package.json", "{\"name\": \"a\", \"scripts\": {\"test\": \"mocha\"}}\n"),
    ("web/packages/a/test/a.js", "it('adds', () => {});\n"),
    ("web/src/a.test.ts", "import { test } from 'vitest';\n"),
    ("go/go.mod", "module example.invalid/m\n\ngo 1.21\nreplace example.invalid/x => ../x\n"),
    ("go/a_test.go", "//go:build extra && !windows\n\npackage m\n"),
    ("c/CMakeLists.txt", "project(c)\noption(C_BUILD_TESTS \"Tests\" OFF)\nenable_testing()\nadd_test(NAME t COMMAND t) # One.\n"),
    ("c/t.c", "int main() {}\n"),
    ("rb/Gemfile", "gem 'rspec'\n"),
    ("rb/spec/a_spec.rb", "RSpec.describe 'a'\n"),
    ("jvm/pom.xml", "<project>\n<modules><module>a</module></modules>\n</project>\n"),
    ("jvm/src/test/java/ATest.java", "package a;\nclass ATest {}\n"),
    ("Makefile", "FILES = src\ncheck: lint\n\tsh run.sh\nlint:\n\truff check --select E \\\n\t\t$(FILES)\n\tshellcheck -x run.sh\n"),
    ("run.sh", "true\n"),
    (".pre-commit-config.yaml", "repos:\n- repo: https://example.invalid/mirrors-mypy\n  rev: v1.5.0\n  hooks:\n  - id: mypy\n    args: [--strict]\n    files: ^py/\n"),
    (".github/workflows/ci.yml", "jobs:\n  test:\n    steps:\n    - run: go test -tags extra ./...\n    - run: mypy --strict py\n"),
];

/// The projects and linters of a commit that has [`FILES`], each as `save` leaves it.
fn what_is_found(save: impl Fn(&str) -> Vec<u8>) -> Result<Vec<String>> {
    let folder = tempfile::tempdir()?;
    let repo = Repo::bare(folder.path())?;
    let edits = FILES
        .iter()
        .map(|(path, text)| ((*path).into(), Some((FileMode::File, save(text)))));
    let tree = repo.edited_tree(&repo.empty_commit()?, &edits.collect())?;
    let files = FileTree::of(&repo, &repo.write_scratch_commit(&tree, &[])?)?;

    let mut found = Vec::new();
    for project in detected_projects(&files, &files)? {
        let dependencies = project.dependencies(&files)?.replace('\r', "");
        found.push(format!(
            "{}: {:?} {dependencies}",
            project.root(),
            project.suites(&files, None)?
        ));
    }
    for ecosystem in super::ALL {
        for linter in ecosystem.linters(&files)? {
            found.push(format!("{}: {}", linter.folder, linter.command));
            found.extend(
                linter
                    .environment
                    .map(|project| project.dependencies(&files))
                    .transpose()?
                    .map(|text| text.replace('\r', "")),
            );
        }
    }
    Ok(found)
}

#[test]
fn files_saved_on_windows_give_the_same_projects_and_linters() {
    let clean = what_is_found(|text| text.into()).unwrap();
    for root in ["py", "old", "web", "go", "c", "rb", "jvm", ""] {
        assert!(
            clean
                .iter()
                .any(|found| found.starts_with(&format!("{root}: [Suite"))),
            "{root}: {clean:#?}"
        );
    }
    for way in 0..3 {
        let saved = what_is_found(|text| as_saved_on_windows(text)[way].clone()).unwrap();
        assert_eq!(saved, clean);
    }
}

proptest! {
    #![proptest_config(seeded())]

    /// A manifest's own tool reports a mistake in it, on the side that has the mistake.
    #[test]
    fn damaged_manifests_stop_no_verification(damage in damage()) {
        prop_assert!(what_is_found(|text| damage.done_to(text).into()).is_ok());
    }
}
