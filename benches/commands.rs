//! Times the real binary on made-up changes, each at two sizes, so that one run shows how its cost grows.
//! `TRIBUNAL_BINARY` names another build to time.

use std::path::Path;
use std::process::{Command, Stdio};

use divan::Bencher;
use serde_json::{Value, json};
use tempfile::TempDir;

fn main() {
    divan::main();
}

fn succeed(command: &mut Command) {
    assert!(
        command
            .stdout(Stdio::null())
            .status()
            .is_ok_and(|status| status.success()),
        "{command:?} failed"
    );
}

/// A repository whose branch `topic` changes one line in each of `files` files.
fn change(files: usize) -> TempDir {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let git = |words: &str| {
        let who = [
            "-c",
            "user.name=bench",
            "-c",
            "user.email=bench@example.invalid",
        ];
        succeed(
            Command::new("git")
                .current_dir(&folder)
                .args(who)
                .args(words.split(' ')),
        );
    };
    git("init -q");
    for (branch, step) in [("main", 1), ("topic", 2)] {
        git(&format!("checkout -q -b {branch}"));
        for file in 0..files {
            let rest: String = (0..50)
                .map(|line| format!("    value += {line}\n"))
                .collect();
            let source =
                format!("def step_{file}(value):\n    value *= {step}\n{rest}    return value\n");
            std::fs::write(folder.path().join(format!("m{file}.py")), source).expect("a file");
        }
        git("add -A");
        git("commit -q -m step");
    }
    folder
}

fn with_findings(findings: usize) -> TempDir {
    let folder = change(200);
    let finding = |number: usize| json!({ "title": format!("Problem {number}"), "path": format!("m{}.py", number % 200), "line": number / 200 % 50 + 1 });
    let file: Value = (0..findings).map(finding).collect();
    std::fs::write(folder.path().join("findings.json"), file.to_string()).expect("a file");
    folder
}

fn tribunal(repository: &TempDir, home: &Path, words: &str) {
    let mut command = Command::new(
        std::env::var_os("TRIBUNAL_BINARY")
            .unwrap_or_else(|| env!("CARGO_BIN_EXE_tribunal").into()),
    );
    command
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .env("HOME", home);
    succeed(
        command
            .current_dir(repository)
            .args(words.split(' '))
            .stderr(Stdio::null()),
    );
}

/// Each sample starts with an empty store and cache.
fn cold(bencher: Bencher<'_, '_>, repository: &TempDir, words: &str) {
    bencher
        .with_inputs(|| tempfile::tempdir().expect("a temporary folder"))
        .bench_refs(|home| tribunal(repository, home.path(), words));
}

#[divan::bench(args = [20_000, 50_000], sample_count = 5)]
fn import(bencher: Bencher<'_, '_>, findings: usize) {
    cold(
        bencher,
        &with_findings(findings),
        "import topic findings.json",
    );
}

#[divan::bench(args = [5_000, 50_000], sample_count = 5)]
fn findings(bencher: Bencher<'_, '_>, findings: usize) {
    let (repository, home) = (
        with_findings(findings),
        tempfile::tempdir().expect("a temporary folder"),
    );
    tribunal(&repository, home.path(), "import topic findings.json");
    bencher.bench(|| tribunal(&repository, home.path(), "findings topic --format json"));
}

#[divan::bench(args = [1_000, 10_000], sample_count = 3)]
fn review(bencher: Bencher<'_, '_>, files: usize) {
    cold(bencher, &change(files), "review topic");
}
