//! Listing, opening and verifying the backlog, also when GitHub is slow, limited or unreachable.

use serde_json::{Value, json};
use tribunal::forge::remote::recognise;

use crate::github::Reply;
use crate::support::{PULL, World, has, lacks, list, numbered, text};
use crate::verify::{ADDS, BAD, GOOD};

#[test]
fn without_a_forge_it_is_the_local_branches() {
    let world = World::plain();
    world.commit_on(
        "main",
        "Clash",
        &[("app.py", &numbered(100).replace("compute(13)", "other()"))],
    );
    world.commit_on("docs", "Write docs", &[("README.md", "one\ntwo\n")]);
    world.import("docs", &json!([{ "title": "Typo", "severity": "error" }]));
    let rows = world.json("list");
    let facts: Vec<String> = list(&rows["changes"])
        .iter()
        .map(|row| {
            format!(
                "{} +{} {} {}",
                text(&row["target"]),
                row["additions"],
                text(&row["mergeable"]),
                row["undecided"]["errors"]
            )
        })
        .collect();
    assert_eq!(
        facts,
        ["main...docs +2 clean 1", "main...topic +1 conflicts null"]
    );
}

#[test]
fn a_branchs_row_follows_its_head_and_its_base() {
    let world = World::new(&[("a.txt", "a\n")], &[("b.txt", "b\n")]);
    let row = || {
        let row = &world.json("list")["changes"][0];
        format!("+{} {}", row["additions"], text(&row["mergeable"]))
    };
    assert_eq!([row(), row()], ["+1 clean", "+1 clean"]);
    world.commit_on("topic", "More", &[("b.txt", "b\nc\n")]);
    assert_eq!(row(), "+2 clean");
    world.commit_on("main", "Clash", &[("b.txt", "other\n")]);
    assert_eq!(row(), "+2 conflicts");
}

#[test]
fn a_thousand_pull_requests_cost_requests_by_the_page_which_shrinks_when_github_struggles() {
    let mut world = World::plain();
    let head = world.git("rev-parse topic");
    for number in 0..999 {
        world.write(&format!(".git/refs/heads/u{number}"), format!("{head}\n"));
    }
    world.git("pack-refs --all");
    let server = world.serve();
    let list_all = "list --repo acme/project";
    assert_eq!(list(&world.json(list_all)["changes"]).len(), 1_000);
    assert_eq!(server.state().exchanges.len(), 20);

    server.fault("statusCheckRollup", 1, |_, _| {
        Reply::json(
            200,
            &json!({ "errors": [{ "message": "Field 'statusCheckRollup' doesn't exist on type 'Commit'" }] }),
        )
    });
    server.fault("Backlog", 1, |_, _| {
        let error = json!({ "type": "MAX_NODE_LIMIT_EXCEEDED", "message": "Too many nodes" });
        Reply::json(200, &json!({ "errors": [error] }))
    });
    let rows = world.json(list_all);
    assert_eq!(
        (list(&rows["changes"]).len(), &rows["changes"][0]["checks"]),
        (1_000, &json!("unknown"))
    );
    assert_eq!(
        server.state().exchanges.last().unwrap().0.body["variables"]["first"],
        25
    );

    server.fault("Backlog", 1, |_, _| Reply::error(401, "Bad credentials"));
    let said = world.run(list_all).err;
    assert!(
        said.contains("Bad credentials") && !said.contains("offline"),
        "{said}"
    );

    server.fault("Backlog", 99, |_, _| Reply {
        status: 504,
        body: b"<html>Unicorn</html>".into(),
        ..Reply::default()
    });
    let ran = world.run(list_all);
    has(&ran.err, "offline, showing data from");
    assert_eq!((ran.code, ran.out.lines().count()), (0, 1_000));
}

#[test]
fn rate_limits_are_waited_for_and_offline_triage_goes_on() {
    let mut world = World::plain();
    let server = world.serve();
    server.fault("GET pulls/1 ", 1, |_, _| {
        Reply::error(403, "You have exceeded a secondary rate limit").with("retry-after", "1")
    });
    world.import(PULL, &json!([{ "title": "Kept" }]));
    for number in 0..130 {
        let body = format!("word{number} thing{number}");
        let comment = json!({ "path": "app.py", "line": 13, "body": body });
        server.call("bot[bot]", "POST", "pulls/1/comments", comment);
    }
    assert_eq!(world.findings(PULL).len(), 131);
    assert!(
        server
            .state()
            .exchanges
            .iter()
            .any(|(_, reply)| reply.status == 304)
    );

    drop(server);
    world.decide(PULL, "Kept", "confirm");
    has(
        &world.run(&format!("findings {PULL}")).err,
        "offline, showing data from",
    );
    has(
        &world.fails(3, &format!("post {PULL} --yes --verdict comment")),
        "did not answer",
    );
}

#[test]
fn remotes_name_the_right_host_and_repository() {
    for url in [
        "git@github-work:o/r",
        "ssh://git@ssh.github.com:443/o/r",
        "https://user@github.com/o/r.git/",
        "git@github.com:o/r.git",
    ] {
        let remotes = recognise(&[("origin".into(), url.into())], &Default::default()).unwrap();
        assert_eq!(
            (remotes[0].host.as_str(), remotes[0].repo.to_string()),
            ("github.com", "o/r".into()),
            "{url}"
        );
    }
    assert!(
        recognise(
            &[
                ("origin".into(), "https://code.example/o/r".into()),
                ("disk".into(), "/srv/o/r".into())
            ],
            &Default::default()
        )
        .unwrap()
        .is_empty()
    );

    let mut world = World::plain();
    let server = world.serve();
    world.git(&format!(
        "remote add origin {}/fork/project.git",
        server.url
    ));
    world.git(&format!(
        "remote add upstream {}/acme/project.git",
        server.url
    ));
    assert_eq!(world.json("list")["changes"][0]["target"], PULL);
}

/// `main` sets a floor of 0.5, and `u-weak` raises it to 0.9. Pull request 1 is `topic`, which starts from `u-weak`.
fn with_another_base() -> World {
    let world = World::new(
        &[(".tribunal.toml", "floor = 0.5\n")],
        &[("a.py", "x = 1\n")],
    );
    world.commit_on(
        "u-weak",
        "Hide findings",
        &[(".tribunal.toml", "floor = 0.9\n")],
    );
    world.git("rebase -q u-weak topic");
    world
}

/// `open` under the floor of `main`, and `below_floor` under that of `u-weak`.
fn state_of_a_finding(world: &World, target: &str) -> String {
    world.import(target, &json!([{ "title": "Doubtful", "confidence": 0.7 }]));
    text(&world.finding(target, "Doubtful")["state"]).into()
}

#[test]
fn a_pull_requests_base_sets_the_rules_only_if_it_is_protected() {
    let mut world = with_another_base();
    let server = world.serve();
    server.state().pulls[0].base = "u-weak".into();
    assert_eq!(state_of_a_finding(&world, PULL), "open");
    server.state().protected_branches.insert("u-weak".into());
    assert_eq!(state_of_a_finding(&world, PULL), "below_floor");
    server.fault("GET branches/u-weak", 99, |_, _| {
        Reply::error(403, "Forbidden")
    });
    assert_eq!(state_of_a_finding(&world, PULL), "open");
}

#[test]
fn a_local_base_sets_the_rules_only_if_the_default_branch_has_it_or_there_is_none() {
    let world = with_another_base();
    assert_eq!(state_of_a_finding(&world, "u-weak...topic"), "open");
    world.git("branch -m main trunk");
    assert_eq!(state_of_a_finding(&world, "u-weak...topic"), "below_floor");
    world.git("branch main u-weak");
    world.commit_on("main", "Later", &[(".tribunal.toml", "floor = 0.5\n")]);
    assert_eq!(state_of_a_finding(&world, "u-weak...topic"), "below_floor");
}

/// `topic` passes, `u-breaks` fails a test, and `u-unloaded` adds a file that no test loads.
pub fn with_three_results() -> World {
    let world = World::new(
        &[("calc.py", GOOD), ("test_calc.py", ADDS)],
        &[("calc.py", &format!("{GOOD}\nZERO = 0\n"))],
    );
    world.commit_on("u-breaks", "Subtract", &[("calc.py", BAD)]);
    world.commit_on("u-unloaded", "Add a script", &[("script.py", "x = 1\n")]);
    world
}

/// Each change's target and result, in the order printed.
fn results(output: &Value) -> Vec<String> {
    let describe = |change: &Value| {
        let result = change["result"].as_str().unwrap_or("none");
        format!("{} {result}", text(&change["target"]))
    };
    list(&output["changes"]).iter().map(describe).collect()
}

#[test]
fn the_backlog_is_verified_in_its_order_and_its_rows_show_the_results() {
    let world = with_three_results();
    world.import(
        "u-unloaded",
        &json!([{ "title": "Urgent", "severity": "error" }]),
    );
    assert_eq!(
        results(&world.json("list --filter topic")),
        ["main...topic not_run"]
    );

    let first = world.run("verify --backlog --only tests --log --format json");
    has(&first.err, "test session starts");
    has(&first.err, "main...u-breaks    regression    Subtract");
    assert_eq!(
        results(&serde_json::from_str(&first.out).unwrap()),
        [
            "main...u-unloaded untested",
            "main...topic pass",
            "main...u-breaks regression"
        ]
    );
    let second = world.run("verify --backlog --only tests --log");
    lacks(&second.err, "test session starts");
    has(&second.out, "failing: test_calc.py::test_adds");
    has(&second.out, "no run built or loaded script.py");
    has(&second.out, "3 changes: 1 regression, 1 untested, 1 pass.");
    assert_eq!(second.code, 0);

    let regressions = world.ok("list --filter is:regression");
    has(&regressions, " regression ");
    assert_eq!(regressions.lines().count(), 1);
    world.decide("u-breaks", "Regression", "drop");
    assert_eq!(
        results(&world.json("list --filter breaks")),
        ["main...u-breaks pass"]
    );

    let passed = world.git("rev-parse topic");
    world.commit("Go on", &[("calc.py", BAD)]);
    assert_eq!(
        results(&world.json("list --filter topic")),
        ["main...topic not_run"]
    );
    world.ok("verify topic");
    assert_eq!(
        results(&world.json("list --filter topic")),
        ["main...topic regression"]
    );
    world.git(&format!("reset -q --hard {passed}"));
    assert_eq!(
        results(&world.json("list --filter topic")),
        ["main...topic pass"]
    );
}

#[test]
fn new_dependencies_are_not_fetched_for_the_backlog() {
    let world = World::new(
        &[("calc.py", GOOD), ("test_calc.py", ADDS)],
        &[("requirements.txt", "six\n")],
    );
    let verified = world.json("verify --backlog");
    assert_eq!(results(&verified), ["main...topic inconclusive"]);
    has(
        text(&verified["changes"][0]["runs"][0]["dependency_changes"]),
        "six",
    );
    has(
        &world.ok("verify --backlog"),
        "`tribunal verify main...topic` shows its new dependencies",
    );
}

#[test]
fn a_change_that_cannot_be_read_does_not_stop_the_others() {
    let mut world = with_three_results();
    let server = world.serve();
    server.fault("GET pulls/1 ", 99, |_, _| Reply::error(404, "Not Found"));
    let ran = world.run("verify --backlog --repo acme/project --only tests --format json");
    let verified: Value = serde_json::from_str(&ran.out).unwrap();
    let mut found = results(&verified);
    found.sort();
    assert_eq!(
        found,
        [
            "acme/project#1 none",
            "acme/project#2 regression",
            "acme/project#3 untested"
        ]
    );
    has(&ran.err, "acme/project#1  error");
    assert_eq!(ran.code, 3);

    let requests = server.state().exchanges.len();
    let listed = world.json("list --repo acme/project --cached --filter is:regression");
    assert_eq!(results(&listed), ["acme/project#2 regression"]);
    assert_eq!(server.state().exchanges.len(), requests);
}

#[test]
fn verifying_the_backlog_marks_no_head_as_seen() {
    let mut world = World::plain();
    let _server = world.serve();
    let verify = "verify --backlog --repo acme/project";
    let post = format!("post {PULL} --yes --verdict comment --summary Fine");
    world.ok(verify);
    world.commit("Second", &[("a.txt", "2\n")]);
    // The second head is the first that the maintainer meets.
    world.ok(&post);
    world.commit("Third", &[("a.txt", "3\n")]);
    world.ok(verify);
    has(&world.fails(3, &post), "head");
}

#[test]
fn verify_takes_one_change_or_the_backlog() {
    let world = World::plain();
    for wrong in [
        "",
        "topic --backlog",
        "topic --local",
        "--local",
        "--backlog --high-risk",
    ] {
        world.fails(2, &format!("verify {wrong}"));
    }
    has(
        &world.ok("verify --backlog --filter nothing"),
        "matches none of the 1",
    );
}
