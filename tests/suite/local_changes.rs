//! Clones of every kind, and which decisions belong to a local change.

use serde_json::json;

use crate::support::{PULL, World, has};

fn confirm_a_blocker(world: &World) {
    world.import(
        "topic",
        &json!([{ "title": "Wrong call", "path": "app.py", "line": 13, "severity": "error" }]),
    );
    world.decide("topic", "Wrong call", "confirm");
}

#[test]
fn decisions_follow_a_moved_clone_and_a_new_one_at_its_path_starts_clean() {
    let mut world = World::plain();
    confirm_a_blocker(&world);
    let (old_path, new_path) = (world.repo.clone(), world.repo.with_file_name("moved"));
    std::fs::rename(&old_path, &new_path).unwrap();
    world.repo = new_path;
    has(&world.ok("post topic --dry-run"), "REQUEST-CHANGES");

    world.git("clone -q . ../repo");
    world.repo = old_path;
    assert!(world.findings("origin/main...topic").is_empty());
}

#[test]
fn a_branch_name_that_is_used_again_after_its_merge_starts_clean() {
    for merge in [
        "merge -q --no-ff -m Merge topic",
        "merge -q --squash topic",
        "cherry-pick topic",
    ] {
        let world = World::plain();
        confirm_a_blocker(&world);

        // A rebase alone keeps the decisions.
        world.commit_on("main", "Move on", &[("new.py", "x\n")]);
        world.git("rebase -q main");
        assert_eq!(world.finding("topic", "Wrong call")["state"], "confirmed");

        world.commit_on("main", "Move on again", &[("new.py", "y\n")]);
        world.git("checkout -q main");
        world.git(merge);
        world.commit("Land", &[]);
        world.commit("Rewrite the same lines", &[("app.py", "rewritten\n")]);
        world.git("checkout -q -B topic");
        world.commit("Something else", &[("other.py", "z\n")]);
        assert!(world.findings("topic").is_empty(), "{merge}");
        world.import("topic", &json!([{ "title": "New" }]));
        assert_eq!(world.findings("topic").len(), 1, "{merge}");
    }
}

#[test]
fn a_clone_with_no_trees_fetches_them() {
    let test = "from lib.deep import calc\ndef test_calc(): assert calc.x\n";
    let mut world = World::new(
        &[("lib/deep/calc.py", "x = 1\n"), ("test_calc.py", test)],
        &[("lib/deep/calc.py", "x = 0\n")],
    );
    world.commit_on("main", "Move on", &[("docs/a.md", "a\n")]);
    world.git("checkout -q main");
    world.git("config uploadpack.allowFilter true");
    world.git("config uploadpack.allowAnySHA1InWant true");
    world.git(&format!(
        "clone -q --filter=tree:0 -b main file://{} ../thin",
        world.repo.display()
    ));
    world.repo.set_file_name("thin");
    world.import(
        "topic",
        &json!([{ "title": "Zero", "path": "lib/deep/calc.py", "line": 1 }]),
    );
    assert_eq!(world.finding("topic", "Zero")["state"], "open");
    let verified = world.json("verify topic --only tests");
    assert_eq!(verified["runs"][0]["outcome"], "regression", "{verified:#}");
}

#[test]
fn a_pull_request_opens_outside_a_clone_where_bare_repositories_must_be_named() {
    let mut world = World::plain();
    let _server = world.serve();
    world.write("../home/.gitconfig", "[safe]\nbareRepository = explicit\n");
    world.repo.set_file_name("home");
    world.import(
        PULL,
        &json!([{ "title": "Found", "path": "app.py", "line": 13 }]),
    );
    assert_eq!(world.finding(PULL, "Found")["state"], "open");
}

#[test]
fn reftable_works_and_sha256_is_refused_by_name() {
    let mut world = World::plain();
    world.git("checkout -q main");
    world.git("clone -q --ref-format=reftable -b main . ../reftable");
    world.git("init -q --object-format=sha256 -b main ../sha256");
    world.repo.set_file_name("reftable");
    world.git("branch topic origin/topic");
    confirm_a_blocker(&world);
    has(&world.ok("list --local"), "topic");

    world.repo.set_file_name("sha256");
    world.commit("Start", &[("a", "a")]);
    for command in ["list", "findings main"] {
        has(&world.fails(2, command), "SHA-256");
    }
}

#[test]
fn the_backlog_says_which_branches_conflict_with_a_base_that_has_moved() {
    let lines = crate::support::numbered(20);
    let world = World::new(&[("a.py", &lines)], &[("other.py", "")]);
    world.commit_on(
        "apart",
        "Edit the end",
        &[("a.py", &format!("{lines}last()\n"))],
    );
    world.commit_on(
        "same-line",
        "Edit the start",
        &[("a.py", &format!("theirs()\n{lines}"))],
    );
    world.commit_on("below-a-file", "Add a folder", &[("new/b.py", "")]);
    world.commit_on(
        "main",
        "Move on",
        &[("a.py", &format!("ours()\n{lines}")), ("new", "a file\n")],
    );
    let listed = world.json("list --filter is:conflicts");
    let mut targets: Vec<_> = listed["changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["target"].as_str().unwrap())
        .collect();
    targets.sort();
    assert_eq!(targets, ["main...below-a-file", "main...same-line"]);
}
