//! Holds Tribunal's verdict against a project's own test command.

use crate::support::{World, list, text, tools};

/// What is true of a change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Truth {
    /// The project's own tests pass on the base, and fail with the change.
    Regression,
    /// They pass with it.
    Sound,
    /// They pass with it, but that shows nothing, since they miss the changed code or were stopped early.
    Unproven,
}

/// Whether `command` succeeds in a new clone of `branch`.
pub fn passes_by_hand(world: &World, branch: &str, command: &str) -> bool {
    let clone = tempfile::tempdir_in(world.root.path()).unwrap();
    world.git(&format!(
        "clone -q -b {branch} . {}",
        clone.path().display()
    ));
    let mut shell = world.command("sh");
    shell
        .args(["-c", command])
        .current_dir(&clone)
        .env("CI", "true");
    // Go's cache goes by content, and filling a new one takes half a minute.
    shell.env("GOCACHE", tools().join("go-cache"));
    shell.output().unwrap().status.success()
}

/// The outcome of each run of tests.
pub fn test_outcomes(verified: &serde_json::Value) -> Vec<&str> {
    let runs = list(&verified["runs"])
        .iter()
        .filter(|run| run["kind"] == "tests");
    runs.map(|run| text(&run["outcome"])).collect()
}

/// Checks `truth` with `command`, and then holds `verify`, `post`, `ci run` and `land run` to it.
#[track_caller]
pub fn agrees(world: &World, command: &str, truth: Truth) {
    assert!(
        passes_by_hand(world, "main", command),
        "the base fails by hand"
    );
    assert_eq!(
        passes_by_hand(world, "topic", command),
        truth != Truth::Regression,
        "by hand"
    );
    world.git("checkout -q main");
    world.add_origin();

    let is_sound = truth == Truth::Sound;
    let verified = world.json("verify topic");
    let outcomes = test_outcomes(&verified);
    assert!(!outcomes.is_empty(), "{verified:#}");
    assert_eq!(
        outcomes.iter().all(|outcome| *outcome == "pass"),
        is_sound,
        "{verified:#}"
    );
    if truth == Truth::Regression {
        assert!(outcomes.contains(&"regression"), "{verified:#}");
    }
    let review = world.ok("post topic --dry-run");
    assert_eq!(review.contains("VERDICT: APPROVE"), is_sound, "{review}");
    let ci = world.run("ci run topic --output ../result.json");
    match truth {
        Truth::Regression => assert_eq!(ci.code, 1, "{}{}", ci.out, ci.err),
        Truth::Sound => assert_eq!(ci.code, 0, "{}{}", ci.out, ci.err),
        Truth::Unproven => {}
    }
    world.run("land add topic");
    let landing = world.run("land run --yes");
    let unlanded = world.git("-C ../origin.git rev-list main..topic");
    assert_eq!(
        unlanded.is_empty(),
        is_sound,
        "{}{}",
        landing.out,
        landing.err
    );
}
