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
    let status = command.stdout(Stdio::null()).status().expect("it starts");
    assert!(status.success(), "{command:?} failed");
}

fn temporary_folder() -> TempDir {
    tempfile::tempdir().expect("a temporary folder")
}

fn git(folder: &TempDir, words: &str) {
    let mut command = Command::new("git");
    command.args(["-c", "user.name=bench"]);
    command.args(["-c", "user.email=bench@example.invalid"]);
    succeed(command.current_dir(folder).args(words.split(' ')));
}

/// A repository whose branch `topic` changes one line in each of `files` files.
fn change(files: usize) -> TempDir {
    let folder = temporary_folder();
    let unchanged: String = (0..50)
        .map(|line| format!("    value += {line}\n"))
        .collect();
    git(&folder, "init -q");
    for (branch, factor) in [("main", 1), ("topic", 2)] {
        git(&folder, &format!("checkout -q -b {branch}"));
        for file in 0..files {
            let source = format!(
                "def step_{file}(value):\n    value *= {factor}\n{unchanged}    return value\n"
            );
            std::fs::write(folder.path().join(format!("m{file}.py")), source).expect("a file");
        }
        git(&folder, "add -A");
        git(&folder, "commit -q -m step");
    }
    folder
}

/// A change with a `findings.json`, whose findings are spread over its files and lines.
fn with_findings(count: usize) -> TempDir {
    const FILES: usize = 200;
    let folder = change(FILES);
    let mut findings = Vec::new();
    for number in 0..count {
        findings.push(json!({
            "title": format!("Problem {number}"),
            "path": format!("m{}.py", number % FILES),
            "line": number / FILES % 50 + 1,
        }));
    }
    let json = Value::from(findings).to_string();
    std::fs::write(folder.path().join("findings.json"), json).expect("a file");
    folder
}

fn tribunal(repository: &TempDir, home: &Path, words: &str) {
    let own_binary = env!("CARGO_BIN_EXE_tribunal");
    let binary = std::env::var_os("TRIBUNAL_BINARY").unwrap_or_else(|| own_binary.into());
    let mut command = Command::new(binary);
    command.env_clear().env("HOME", home);
    command.env("PATH", std::env::var_os("PATH").expect("PATH is set"));
    command.current_dir(repository).stderr(Stdio::null());
    succeed(command.args(words.split(' ')));
}

/// Each sample starts with an empty store and cache.
fn cold(bencher: Bencher<'_, '_>, repository: &TempDir, words: &str) {
    bencher
        .with_inputs(temporary_folder)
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
    let repository = with_findings(findings);
    let home = temporary_folder();
    tribunal(&repository, home.path(), "import topic findings.json");
    bencher.bench(|| tribunal(&repository, home.path(), "findings topic --format json"));
}

#[divan::bench(args = [1_000, 10_000], sample_count = 3)]
fn review(bencher: Bencher<'_, '_>, files: usize) {
    cold(bencher, &change(files), "review topic");
}
