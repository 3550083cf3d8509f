//! Fixing and landing, with real remotes, the stand-in and a scripted agent.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::github::Reply;
use crate::support::{GONE, PULL, World, has, lacks, list, text, wait_until};
use crate::verify::{ADDS, BAD, GOOD};

const GATE: (&str, &str) = (
    ".tribunal.toml",
    "[fix]\npre_push = [\"! grep -rq BROKEN --include=*.txt . && ! test -e left -a -e right\"]\n",
);

fn agent(world: &World, script: &str) {
    world.settings(&format!(
        "[agent]\ncommand = [\"sh\", \"{}\"]\nenv = [\"GH_TOKEN\", \"MODEL_KEY\"]\n",
        world.write("../agent.sh", script)
    ));
}

fn states(world: &World, command: &str) -> Vec<String> {
    list(&world.json(command)["picks"])
        .iter()
        .map(|pick| {
            format!(
                "{} {}",
                text(&pick["target"]).trim_start_matches("main..."),
                text(&pick["state"])
            )
        })
        .collect()
}

#[test]
fn suggestions_for_one_line_are_combined_unless_they_overlap() {
    let world = World::new(
        &[GATE],
        &[("a.txt", "\u{feff}teh cat adn dog\r\nlast lien")],
    );
    let suggest = |(title, line, code)| json!({ "title": title, "path": "a.txt", "line": line, "suggestion": code });
    let suggestions = [
        ("one", 1, "the cat adn dog"),
        ("two", 1, "teh cat and dog"),
        ("twin", 1, "teh cat and dog"),
        ("rival", 1, "a cat adn dog"),
        ("end", 2, "last line"),
    ];
    world.import("topic", &suggestions.map(suggest).into_iter().collect());
    suggestions
        .iter()
        .for_each(|(title, ..)| drop(world.decide("topic", title, "confirm")));
    let fixed = world.json("fix topic --no-push");
    assert_eq!(
        fixed["left"],
        json!([world.finding("topic", "rival")["id"]])
    );
    assert_eq!(
        world.git(&format!("show {}:a.txt", text(&fixed["fix"]["commit"]))),
        "\u{feff}the cat and dog\r\nlast line"
    );
}

fn with_a_finding(finding: serde_json::Value) -> World {
    let world = World::new(
        &[("calc.py", GOOD), ("test_calc.py", ADDS)],
        &[("extra.py", "def double(a):\n    return a\n")],
    );
    world.import(
        "topic",
        &json!([crate::support::with(
            finding,
            "title",
            &json!("Does not double")
        )]),
    );
    world.decide("topic", "double", "confirm");
    world
}

fn with_a_suggestion() -> World {
    with_a_finding(json!({ "path": "extra.py", "line": 2, "suggestion": "    return 2 * a" }))
}

#[test]
fn a_regression_goes_back_to_the_agent_which_keeps_its_partial_fix_and_never_sees_the_token() {
    let mut world = with_a_finding(
        json!({ "path": "extra.py", "line": 2, "proof": { "path": "test_proof.py", "content": "from extra import double\ndef test_it(): assert double(2) == 4\n" } }),
    );
    world.add_origin();
    world.set("GH_TOKEN", "a-forge-token");
    world.set("MODEL_KEY", "granted");
    let key = world.write("../home/.ssh/id", "key");
    let guard =
        format!("test -z \"$GH_TOKEN\" -a \"$MODEL_KEY\" = granted && ! cat {key} || exit 1");
    agent(
        &world,
        &format!(
            "{guard}\nif grep -q 'assert 1 == 3'; then printf '{GOOD}' > calc.py; else sed -i 's/return a/return 2 * a/' extra.py; printf '{BAD}' > calc.py; fi\n"
        ),
    );
    let fixed = world.json("fix topic --yes");
    assert_eq!(
        (list(&fixed["fix"]["rounds"]).len(), &fixed["pushed"]),
        (2, &json!(true)),
        "{fixed:#}"
    );
    assert_eq!(
        world.git("-C ../origin.git diff --name-only topic~ topic"),
        "extra.py"
    );
    assert_eq!(
        world.git("log -1 --format=%s topic") + &world.git("status --porcelain"),
        "Change it"
    );
}

#[test]
fn the_gate_stops_protected_edits_weakened_tests_and_old_failures() {
    let world = with_a_finding(json!({}));
    agent(&world, "echo 'floor = 1.0' > .tribunal.toml");
    has(
        &world.fails(1, "fix topic --yes"),
        "protected paths (.tribunal.toml)",
    );
    agent(&world, "rm -f test_calc.py");
    has(&world.fails(1, "fix topic --yes"), "test deleted");
    world.commit("Break it", &[("calc.py", BAD)]);
    world.decide("topic", "double", "confirm");
    agent(&world, "echo >> extra.py");
    let said = world.fails(1, "fix topic --yes");
    has(&said, "fix that by hand");
    lacks(&said, "round 2");
}

#[test]
fn a_refused_push_is_handed_back_and_applies_only_to_its_parent() {
    let world = with_a_suggestion();
    world.add_origin();
    world.git("-C ../origin.git branch -f topic main");
    let fixed = world.json("fix topic --yes");
    assert_eq!(
        (
            &fixed["pushed"],
            world.git("-C ../origin.git rev-parse topic")
        ),
        (&json!(false), world.git("rev-parse main"))
    );
    let apply = format!("fix apply {}", text(&fixed["handback_file"]));
    world.ok(&apply);
    assert_eq!(
        world.git("rev-parse topic^{tree}"),
        text(&fixed["handback"]["tree"])
    );
    has(
        &std::fs::read_to_string(world.repo.join("extra.py")).unwrap(),
        "2 * a",
    );
    has(&world.fails(2, &apply), "the fix was made on");
}

#[test]
fn a_culprit_a_conflict_and_a_later_push_are_parked_while_the_rest_lands() {
    let world = World::new(&[GATE, ("a.txt", "one\n")], &[("a.txt", "two\n")]);
    [
        ("bad", "b.txt", "BROKEN"),
        ("clash", "a.txt", "three\n"),
        ("good", "c.txt", "fine"),
        ("moved", "d.txt", "fine"),
    ]
    .iter()
    .for_each(|(branch, path, content)| world.commit_on(branch, branch, &[(path, content)]));
    world.add_origin();
    world.ok("land add topic bad clash good moved");
    world.commit_on("moved", "Sneak", &[("d.txt", "unreviewed")]);
    has(&world.fails(2, "land run"), "--yes");
    assert_eq!(
        states(&world, "land run --yes"),
        [
            "topic landed",
            "bad parked",
            "clash parked",
            "good landed",
            "moved parked"
        ]
    );
    assert_eq!(
        world.git("-C ../origin.git ls-tree --name-only main"),
        ".tribunal.toml\na.txt\nc.txt"
    );

    agent(
        &world,
        "if grep -q '<<<' a.txt; then echo both > a.txt; else echo mended > b.txt; fi",
    );
    assert_eq!(
        states(&world, "land run --yes"),
        [
            "topic landed",
            "bad landed",
            "clash landed",
            "good landed",
            "moved parked"
        ]
    );
    let picks = world.json("land status")["picks"].clone();
    assert_eq!(
        (&picks[1]["attempts"], &picks[2]["attempts"]),
        (&json!(["fixed"]), &json!(["merged"]))
    );
}

#[test]
fn a_pick_follows_the_fixers_push_and_leaves_the_backlog_once_it_lands() {
    let world = World::new(&[GATE], &[("a.txt", "teh\n")]);
    world.add_origin();
    world.import(
        "topic",
        &json!([{ "title": "Typo", "path": "a.txt", "line": 1, "severity": "note", "suggestion": "the" }]),
    );
    world.decide("topic", "Typo", "confirm");
    world.ok("land add topic");
    world.ok("fix topic --yes");
    assert_eq!(states(&world, "land run --yes"), ["topic landed"]);
    assert_eq!(world.git("-C ../origin.git show main:a.txt"), "the");
    assert_eq!(
        world.git("-C ../origin.git log -1 --format=%an main"),
        "contributor"
    );
    assert_eq!(world.json("list")["changes"], json!([]));
}

#[test]
fn picks_that_fail_only_together_are_all_parked_and_a_red_base_blames_nobody() {
    let world = World::new(&[GATE], &[("left", "")]);
    world.commit_on("other", "Other", &[("right", "")]);
    world.add_origin();
    world.ok("land add topic other");
    assert_eq!(
        states(&world, "land run --yes"),
        ["topic parked", "other parked"]
    );
    world.commit_on("main", "Go red", &[("x.txt", "BROKEN")]);
    world.git("push -q origin main");
    assert_eq!(
        states(&world, "land run --yes"),
        ["topic queued", "other queued"]
    );
    has(&world.ok("land status"), "the base fails by itself");
}

#[test]
fn on_github_checks_wait_a_flaky_test_is_quarantined_and_a_lost_reply_merges_once() {
    let mut world = World::new(&[("calc.py", GOOD), ("test_calc.py", ADDS)], &[]);
    // It fails twice at the start, once on each side, and then passes.
    let (_pipe, passes) = world.scripted_answers("flaky", &format!("00{}", "1".repeat(99)));
    let flaky = format!("def test_flaky(): assert {passes}\n");
    world.commit_on("main", "Flake", &[("test_flaky.py", &flaky)]);
    world.git("reset -q --hard main");
    world.commit("Change it", &[("a.txt", "")]);
    let server = world.serve();
    server.state().check_runs.push((
        world.git("rev-parse topic"),
        "build".into(),
        None,
        Vec::new(),
    ));
    world.ok(&format!("land add {PULL}"));
    has(&world.ok("land run --yes"), "its checks are pending");

    server.state().check_runs[0].2 = Some("success".into());
    server.fault("PUT pulls/1/merge", 1, |state, request| Reply {
        status: 502,
        ..state.answer(request)
    });
    assert_eq!(states(&world, "land run --yes"), [format!("{PULL} landed")]);
    assert_eq!(
        server
            .state()
            .exchanges
            .iter()
            .filter(|(request, _)| request.method == "PUT")
            .count(),
        1
    );
    assert_eq!(
        world.json("land status")["quarantined"],
        json!([{ "test": "test_flaky.py::test_flaky", "issue": 2 }])
    );

    server.call(
        "maintainer",
        "PATCH",
        "issues/2",
        json!({ "state": "closed" }),
    );
    world.commit_on(
        "next",
        "Next",
        &[("test_flaky.py", "def test_flaky(): pass\n")],
    );
    world.ok("land add acme/project#3");
    server.state().check_runs.push((
        world.git("rev-parse next"),
        "build".into(),
        None,
        Vec::new(),
    ));
    assert_eq!(world.json("land run --yes")["quarantined"], json!([]));
}

#[test]
fn a_pull_request_that_needs_another_never_lands_before_it() {
    let mut world = World::new(
        &[("test_nothing.py", "def test_it(): pass\n")],
        &[("calc.py", GOOD)],
    );
    world.commit_on("a-user", "Use it", &[("test_calc.py", ADDS)]);
    let server = world.serve();
    server.fault("PUT pulls/2/merge", 1, |_, _| {
        Reply::json(405, &json!({ "message": "A review is required" }))
    });
    world.ok("land add --accept-untested acme/project#1 acme/project#2");
    assert_eq!(
        states(&world, "land run --yes"),
        ["acme/project#1 parked", "acme/project#2 queued"]
    );
    assert_eq!(
        states(&world, "land run --yes"),
        ["acme/project#1 landed", "acme/project#2 landed"]
    );
}

#[test]
fn a_pick_waits_for_a_later_blocker_and_for_commits_that_nobody_picked() {
    let world = World::new(&[GATE], &[("a.txt", "")]);
    world.add_origin();
    world.commit_on("main", "Private", &[("notes.txt", "")]);
    world.commit_on("later", "Later", &[("b.txt", "")]);
    has(&world.fails(2, "land add main"), "the base itself");
    world.ok("land add topic later");
    world.import(
        "topic",
        &json!([{ "title": "Loses data", "severity": "error" }]),
    );
    world.decide("topic", "Loses", "confirm");
    let said = world.ok("land run --yes");
    ["it has a blocker", "push those first"]
        .iter()
        .for_each(|why| has(&said, why));
    world.decide("topic", "Loses", "drop");
    world.git("push -q origin main");
    assert_eq!(
        states(&world, "land run --yes"),
        ["topic landed", "later landed"]
    );
}

#[test]
fn a_branch_that_was_fixed_and_not_pulled_is_picked_with_its_fix() {
    let world = with_a_suggestion();
    world.add_origin();
    world.ok("fix topic --yes");
    let fix = world.git("-C ../origin.git rev-parse topic");
    world.git("push -q -f origin topic");
    assert_eq!(
        world.json("land add --accept-untested topic")["picks"][0]["head"],
        world.git("rev-parse topic"),
        "the fix was undone"
    );
    world.git(&format!("push -q origin {fix}:topic"));
    world.ok("land add --accept-untested topic");
    assert_eq!(states(&world, "land run --yes"), ["topic landed"]);
    has(&world.git("-C ../origin.git show main:extra.py"), "2 * a");
}

#[test]
fn an_agent_that_fails_in_a_later_round_leaves_its_partial_fix() {
    let world = with_a_finding(json!({}));
    agent(
        &world,
        &format!("grep -q 'assert 1 == 3' && exit 1; printf '{BAD}' > calc.py"),
    );
    let said = world.fails(3, "fix topic --yes");
    ["the agent exited with 1", "kept as commit"]
        .iter()
        .for_each(|part| has(&said, part));
}

#[test]
fn githubs_own_queue_gets_the_pick_once_and_its_refusal_only_waits() {
    let mut world = World::new(&[GATE], &[("a.txt", "")]);
    let server = world.serve();
    server.state().has_merge_queue = true;
    world.ok(&format!("land add {PULL}"));
    let refusal = json!({ "data": null, "errors": [{ "type": "UNPROCESSABLE", "message": "A review is required" }] });
    server.fault("enqueuePullRequest", 1, move |_, _| {
        Reply::json(200, &refusal)
    });
    has(&world.ok("land run --yes"), "A review is required");
    (0..2).for_each(|_| has(&world.ok("land run --yes"), "it is in GitHub's merge queue"));
    let state = server.state();
    let enqueued = state
        .exchanges
        .iter()
        .filter(|(_, reply)| String::from_utf8_lossy(&reply.body).contains("entry_1"));
    assert_eq!((enqueued.count(), state.pulls[0].is_merged), (1, false));
}

#[test]
fn untested_code_lands_only_once_it_is_accepted() {
    let world = World::new(
        &[("calc.py", GOOD), ("test_calc.py", ADDS)],
        &[("extra.py", "N = 1\n")],
    );
    world.add_origin();
    world.ok("land add topic");
    assert_eq!(states(&world, "land run --yes"), ["topic parked"]);
    world.ok("verify topic");
    has(
        &world.fails(2, "land add topic"),
        "no run built or loaded extra.py",
    );
    has(
        &world.ok("ci run topic --output ../result.json"),
        "untested",
    );
    world.ok("land add --accept-untested topic");
    assert_eq!(states(&world, "land run --yes"), ["topic landed"]);
}

#[test]
fn deleting_code_where_no_test_is_found_needs_acceptance() {
    let world = World::new(
        &[("run.sh", ". ./lib.sh\n"), ("lib.sh", "true\n")],
        &[("lib.sh", GONE)],
    );
    world.add_origin();
    world.ok("land add topic");
    assert_eq!(states(&world, "land run --yes"), ["topic parked"]);
}

#[test]
fn a_pick_waits_while_a_proof_reproduces_an_undecided_error() {
    let loads = ("test_loads.py", "import calc\ndef test_loads(): pass\n");
    let world = World::new(&[("calc.py", GOOD), loads], &[("calc.py", BAD)]);
    world.add_origin();
    let proof = json!({ "path": "test_adds.py", "content": ADDS });
    let imported = world.import(
        "topic",
        &json!([{ "title": "Subtracts", "path": "calc.py", "severity": "error", "proof": proof }]),
    );
    world.ok(&format!(
        "verify topic --finding {}",
        text(&imported["ids"][0])
    ));
    world.ok("land add topic");
    has(&world.ok("land run --yes"), "a proof reproduces");
    world.decide("topic", "Subtracts", "drop");
    assert_eq!(states(&world, "land run --yes"), ["topic landed"]);
}

#[test]
fn one_picks_new_test_does_not_stand_in_for_a_test_that_another_deletes() {
    let loads = ("test_loads.py", "import calc\ndef test_loads(): pass\n");
    let world = World::new(
        &[("calc.py", GOOD), ("test_calc.py", ADDS), loads],
        &[("calc.py", BAD), ("test_calc.py", GONE)],
    );
    world.commit_on(
        "more",
        "Add a test",
        &[("test_more.py", "def test_more(): pass\n")],
    );
    world.add_origin();
    world.ok("land add topic more");
    has(&world.run("land run --yes").all(), "would not pass");
    assert_eq!(world.git("-C ../origin.git show main:calc.py"), GOOD.trim());
    assert_eq!(
        states(&world, "land status"),
        ["topic queued", "more landed"]
    );
}

#[test]
fn a_commit_that_was_taken_off_its_branch_does_not_land() {
    for is_reset_here in [true, false] {
        let world = World::new(&[GATE], &[("a.txt", "one\n")]);
        world.commit("Withdrawn", &[("a.txt", "two\n")]);
        world.add_origin();
        world.ok("land add topic");
        world.git("push -qf origin topic~:refs/heads/topic");
        if is_reset_here {
            world.git("update-ref refs/heads/topic topic~");
        }
        assert_eq!(states(&world, "land run --yes"), ["topic parked"]);
    }
}

#[test]
fn a_mistyped_agent_hands_nothing_back() {
    let world = World::new(
        &[("calc.py", GOOD), ("test_calc.py", ADDS)],
        &[("calc.py", BAD)],
    );
    world.add_origin();
    world.settings("[agent]\ncommand = [\"no-such-agent\"]\n");
    world.ok("land add topic");
    has(
        &world.fails(2, "land run --yes"),
        "Correct `command` under [agent]",
    );
    assert_eq!(states(&world, "land status"), ["topic parked"]);
}

#[test]
fn a_change_that_makes_steady_code_fail_at_times_is_parked_and_not_quarantined() {
    let world = World::new(&[("calc.py", GOOD), ("test_calc.py", ADDS)], &[]);
    let (_pipe, is_right) = world.scripted_answers("unsteady", &"01".repeat(99));
    let unsteady = format!("def add(a, b):\n    return a + b if {is_right} else 0\n");
    world.commit("Unsettle it", &[("calc.py", &unsteady)]);
    world.add_origin();
    world.ok("land add topic");
    assert_eq!(states(&world, "land run --yes"), ["topic parked"]);
    assert_eq!(world.json("land status")["quarantined"], json!([]));
}

#[test]
fn a_command_that_fails_once_is_never_quarantined() {
    let world = World::new(&[("check.sh", "true\n")], &[]);
    let (_pipe, passes) = world.scripted_answers("flaky", &format!("0{}", "1".repeat(99)));
    let rules = "[fix]\npre_push = [\"sh check.sh && python3 flaky.py\"]\n";
    let flaky = format!("assert {passes}\n");
    world.commit_on(
        "main",
        "Flake",
        &[(".tribunal.toml", rules), ("flaky.py", &flaky)],
    );
    world.git("reset -q --hard main");
    world.commit("Change it", &[("a.txt", "")]);
    world.commit_on("broken", "Break it", &[("check.sh", "false\n")]);
    world.add_origin();
    world.ok("land add topic");
    assert_eq!(world.json("land run --yes")["quarantined"], json!([]));
    world.ok("land add broken");
    assert!(states(&world, "land run --yes").contains(&"broken parked".into()));
}

/// Runs the queue with `topic` in it, and calls `meanwhile` while its tests are running.
fn queue_after(meanwhile: impl FnOnce(&World)) -> Vec<String> {
    let world = World::new(&[("calc.py", GOOD), ("test_calc.py", ADDS)], &[]);
    let (mut pipe, answer) = world.scripted_answers("wait", "");
    world.commit(
        "Wait",
        &[(
            "test_waits.py",
            &format!("def test_waits(): assert {answer}\n"),
        )],
    );
    world.add_origin();
    let base = world.git("rev-parse main");
    world.ok("land add topic");
    let log = world.root.path().join("land.log");
    let mut run = world
        .tribunal("land run --yes")
        .env("TRIBUNAL_LOG", &log)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until(|| std::fs::read_to_string(&log).is_ok_and(|log| log.contains("pytest")));
    meanwhile(&world);
    pipe.write_all(&[b'1'; 9]).unwrap();
    assert!(run.wait().unwrap().success());
    assert_eq!(world.git("-C ../origin.git rev-parse main"), base);
    states(&world, "land status")
}

#[test]
fn a_pick_that_is_removed_replaced_or_blocked_during_its_tests_does_not_land() {
    assert!(queue_after(|world| drop(world.ok("land remove topic"))).is_empty());
    let add_newer_head = |world: &World| {
        world.commit("More", &[("a.txt", "")]);
        world.ok("land add topic");
    };
    assert_eq!(queue_after(add_newer_head), ["topic queued"]);
    let confirm_an_error = |world: &World| {
        world.import(
            "topic",
            &json!([{ "title": "Loses data", "severity": "error" }]),
        );
        world.decide("topic", "Loses", "confirm");
    };
    assert_eq!(queue_after(confirm_an_error), ["topic queued"]);
}

#[test]
fn an_agent_that_edits_nothing_fixes_nothing_beside_a_suggestion() {
    let world = with_a_suggestion();
    world.import(
        "topic",
        &json!([{ "title": "Divides by zero", "path": "calc.py" }]),
    );
    world.decide("topic", "Divides", "confirm");
    agent(&world, "true");
    has(
        &world.fails(1, "fix topic --no-push"),
        "the agent changed nothing",
    );
}

#[test]
fn a_handback_keeps_bytes_that_are_not_utf8() {
    let world = World::new(&[GATE], &[]);
    world.write("a.txt", b"caf\xe9\nteh end\n");
    world.commit("Add it", &[]);
    world.import(
        "topic",
        &json!([{ "title": "A typo", "path": "a.txt", "line": 2 }]),
    );
    world.decide("topic", "A typo", "confirm");
    agent(&world, "printf 'caf\\351\\nthe end\\n' > a.txt");
    let fixed = world.json("fix topic --no-push");
    world.ok(&format!(
        "fix apply {}",
        world.write("../fix.json", fixed.to_string())
    ));
    assert_eq!(
        std::fs::read(world.repo.join("a.txt")).unwrap(),
        b"caf\xe9\nthe end\n"
    );
}

#[test]
fn two_fixes_of_one_comparison_are_not_blended() {
    let world = World::new(&[GATE], &[("a.txt", "i <= n\n")]);
    let suggest =
        |(title, code)| json!({ "title": title, "path": "a.txt", "line": 1, "suggestion": code });
    let suggestions = [("Strict", "i < n"), ("Bound", "i <= n - 1")];
    world.import("topic", &suggestions.map(suggest).into_iter().collect());
    for (title, _) in suggestions {
        world.decide("topic", title, "confirm");
    }
    let fixed = world.json("fix topic --no-push");
    assert_eq!(
        fixed["left"],
        json!([world.finding("topic", "Strict")["id"]])
    );
    assert_eq!(
        world.git(&format!("show {}:a.txt", text(&fixed["fix"]["commit"]))),
        "i <= n - 1"
    );
}
