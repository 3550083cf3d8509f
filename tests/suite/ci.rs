//! The round trip through Actions, with the payloads and variables that it documents.

use serde_json::{Value, json};

use crate::github::Server;
use crate::support::{PULL, World, has, lacks, list, text};
use crate::verify::{ADDS, BAD, GOOD};

fn status(server: &Server) -> String {
    text(&server.state().statuses.last().unwrap().1["state"]).into()
}

#[test]
fn the_workflows_pass_actionlint_and_the_one_that_runs_code_has_no_secrets() {
    let world = World::plain();
    world.ok("ci init");
    let linted = world.command("actionlint").output().unwrap();
    assert!(
        linted.status.success(),
        "{}",
        String::from_utf8_lossy(&linted.stdout)
    );
    let verify =
        std::fs::read_to_string(world.repo.join(".github/workflows/tribunal-verify.yml")).unwrap();
    for power in ["secrets.", ": write", "pull_request_target"] {
        lacks(&verify, power);
    }
    world.write(".github/workflows/tribunal-verify.yml", "name: Edited\n");
    has(&world.fails(2, "ci init"), "--force");
}

#[test]
fn a_local_range_gives_a_result_a_summary_and_sarif() {
    let mut world = World::new(
        &[("calc.py", GOOD), ("test_calc.py", ADDS)],
        &[("calc.py", BAD)],
    );
    let summary = world.write("../summary.md", "");
    world.set("GITHUB_STEP_SUMMARY", &summary);
    world.fails(
        1,
        "ci run main...topic --output ../result.json --sarif ../out.sarif",
    );
    has(
        &std::fs::read_to_string(summary).unwrap(),
        "Regression: test_calc.py::test_adds fails",
    );
    assert_eq!(
        world.elsewhere().json("import topic ../out.sarif")["added"],
        1
    );
    world.commit("Fix it", &[("calc.py", &format!("{GOOD}\n"))]);
    world.ok("ci run main...topic --output ../result.json");
    world.set("TRIBUNAL_SANDBOX", "sandbox-exec");
    world
        .elsewhere()
        .fails(3, "ci run main...topic --output ../result.json");
}

#[test]
fn a_dropped_regression_does_not_excuse_another() {
    let tests = ["A", "B"].map(|name| {
        format!("@pytest.mark.parametrize('n', range(7))\ndef test_{name}(n): assert calc.{name}\n")
    });
    let tests = format!("import calc, pytest\n{}", tests.concat());
    let crash = |why| {
        format!(
            "import os\nprint('{why}', file=open('/dev/stderr', 'w'), flush=True)\nos._exit(9)\n"
        )
    };
    for [first, second] in [
        ["A = 0\nB = 1\n".into(), "A = 1\nB = 0\n".into()],
        ["no disk", "no key"].map(crash),
    ] {
        let base = [
            ("calc.py", "A = B = 1\n"),
            ("test_calc.py", &tests),
            ("pytest.ini", "[pytest]\naddopts = -s\n"),
        ];
        let mut world = World::new(&base, &[("calc.py", &first)]);
        let server = world.serve();
        let publish = || {
            world
                .elsewhere()
                .fails(1, &format!("ci run {PULL} --output ../result"));
            world.elsewhere().ok("ci report ../result");
            status(&server)
        };
        world.ok(&format!("verify {PULL}"));
        world.decide(PULL, "Regression", "drop");
        world.ok(&format!("post {PULL} --yes --verdict comment"));
        assert_eq!(publish(), "success");
        world.commit("Break the rest", &[("calc.py", &second)]);
        assert_eq!(publish(), "failure");
        let open = world.json(&format!("findings {PULL} --filter Regression"));
        let states: Vec<_> = list(&open["findings"])
            .iter()
            .map(|finding| text(&finding["state"]))
            .collect();
        assert!(states.len() == 2 && states.contains(&"open"), "{open:#}");
    }
}

#[test]
fn two_pushes_leave_one_comment_that_only_maintainers_can_override() {
    let mut world = World::new(
        &[("calc.py", GOOD), ("test_calc.py", ADDS)],
        &[("calc.py", BAD)],
    );
    let server = world.serve();
    let job = |event: Value| {
        let mut job = world.elsewhere();
        job.set("GH_TOKEN", "as:github-actions[bot]");
        job.set("GITHUB_ACTIONS", "true");
        job.set("GITHUB_REPOSITORY", "acme/project");
        job.set(
            "GITHUB_EVENT_PATH",
            job.write("../event.json", event.to_string()),
        );
        job
    };
    let review = |name: &str| {
        job(Value::Null).fails(1, &format!("ci run 1 --output ../verified-{name}"));
        let report = job(
            json!({ "workflow_run": { "event": "pull_request", "head_sha": world.git("rev-parse topic") } }),
        );
        report.fails(
            1,
            &format!("ci run 1 --verified ../verified-{name} --output ../{name}"),
        );
        report.ok(&format!("ci report ../{name}"));
    };
    let say = |id: u32, login: &str, body: &str| {
        let event = json!({
            "action": "created",
            "repository": { "full_name": "acme/project" },
            "issue": { "number": 1, "pull_request": {} },
            "comment": { "id": id, "body": body, "user": { "login": login } },
        });
        job(event).ok("ci command")
    };
    let sticky = || {
        server
            .state()
            .comments
            .iter()
            .filter(|(_, comment)| {
                comment["user"]["type"] == "Bot" && text(&comment["body"]).contains("tribunal:ci")
            })
            .map(|(_, comment)| text(&comment["body"]).to_owned())
            .collect::<Vec<_>>()
    };

    review("first");
    for part in [
        "Tribunal: blocked",
        "test_adds",
        "/tribunal skip",
        "Written by a machine",
    ] {
        has(&sticky()[0], part);
    }
    has(
        &say(1, "stranger", "/tribunal skip trust me"),
        "no write access",
    );
    say(2, "maintainer", "/tribunal bypass no link");
    assert_eq!(status(&server), "failure");
    say(3, "maintainer", "/tribunal skip urgent");
    has(&sticky()[0], "skip by maintainer");
    assert_eq!(status(&server), "success");

    server.call(
        "stranger",
        "POST",
        "issues/1/comments",
        json!({ "body": sticky()[0] }),
    );
    world.commit("Again", &[("calc.py", &format!("{BAD}\n"))]);
    say(6, "maintainer", "/tribunal skip written before that push");
    has(
        server.bodies(|state| &state.comments).last().unwrap(),
        "may not be the one you meant",
    );
    review("second");
    say(
        7,
        "maintainer",
        &format!(
            "/tribunal skip {} an old head",
            world.git("rev-parse topic~")
        ),
    );
    let current = sticky();
    assert_eq!(
        (current.len(), status(&server)),
        (1, "failure".into()),
        "a skip covers one head"
    );
    say(3, "maintainer", "/tribunal skip urgent");
    job(Value::Null).ok("ci report ../first");
    job(Value::Null).fails(3, "ci run 1 --verified ../verified-first --output ../late");
    has(&job(Value::Null).ok("ci report ../late"), "nothing changed");
    has(
        &job(json!({ "workflow_run": { "event": "pull_request_review", "head_sha": "another" } }))
            .fails(2, "ci report ../second"),
        "another commit",
    );
    assert_eq!((sticky(), status(&server)), (current, "failure".into()));

    let regression = world.finding(PULL, "Regression");
    assert_eq!(regression["evidence"], "reproduced");
    has(&world.ok(&format!("post {PULL} --dry-run")), "run in CI");
    say(
        4,
        "maintainer",
        &format!("/tribunal explain {}", text(&regression["id"])),
    );
    has(
        server.bodies(|state| &state.comments).last().unwrap(),
        "assert 1 == 3",
    );
    say(5, "maintainer", "/tribunal rerun");
    assert_eq!(server.state().dispatches[0]["inputs"]["pull"], "1");

    world.decide(PULL, "Regression", "drop");
    world.ok(&format!("post {PULL} --yes --verdict comment"));
    job(Value::Null).ok("ci report ../second");
    assert_eq!(
        status(&server),
        "success",
        "a maintainer's drop is respected"
    );
    let label = json!({
        "action": "labeled",
        "label": { "name": "tribunal-no-fix" },
        "sender": { "login": "maintainer" },
        "repository": { "full_name": "acme/project" },
        "pull_request": { "number": 1, "head": { "sha": world.git("rev-parse topic") } },
    });
    job(label).ok("ci command");
    has(&sticky()[0], "no-fix by maintainer");
    assert_eq!(server.state().reviews.len(), 1, "a machine posts no review");
}

/// A reproduced security error, as a result file holds it before it is withheld.
fn vulnerability(title: &str) -> Value {
    json!({
        "id": format!("id-of-{title}"), "title": format!("SQL injection in {title}"), "body": "Details",
        "source": "tribunal review", "severity": "error", "risk": "security",
        "evidence": "reproduced", "below_floor": null, "is_security": true,
    })
}

#[test]
fn a_drop_of_a_withheld_finding_covers_that_finding_alone() {
    let mut world = World::plain();
    let server = world.serve();
    // Returns `failure` while a finding blocks, and then `error`, because the result has no runs.
    let publish = |titles: &[&str]| {
        let findings: Vec<Value> = titles.iter().map(|title| vulnerability(title)).collect();
        let result = json!({
            "schema": 1, "target": PULL, "base": "", "head": world.git("rev-parse topic"),
            "findings": findings, "runs": [], "incomplete": [],
        });
        let file = world.write("../result.json", result.to_string());
        world.elsewhere().ok(&format!("ci report {file}"));
        status(&server)
    };
    let open_placeholders = || {
        let mut findings = world.findings(PULL);
        findings.retain(|finding| {
            text(&finding["title"]).contains("not shown") && finding["state"] == "open"
        });
        findings
    };
    let post = format!("post {PULL} --yes --verdict comment");

    // The maintainer has the real finding about the login, and only a placeholder for the search.
    let real =
        json!([{ "title": "SQL injection in login", "body": "Details", "risk": "security" }]);
    world.import(PULL, &real);
    assert_eq!(publish(&["login", "search"]), "failure");
    let placeholders = open_placeholders();
    assert_eq!(placeholders.len(), 1);
    world.ok(&format!(
        "decide {PULL} {} drop",
        text(&placeholders[0]["id"])
    ));
    world.ok(&post);
    assert_eq!(publish(&["login", "search"]), "failure");

    world.commit("Push", &[("other.py", "x = 1\n")]);
    world.decide(PULL, "login", "drop");
    world.ok(&post);
    assert_eq!(publish(&["login", "search"]), "error");

    world.commit("Push again", &[("other.py", "x = 2\n")]);
    assert_eq!(publish(&["login", "search", "upload"]), "failure");
    assert_eq!(open_placeholders().len(), 1);

    let sticky = server.bodies(|state| &state.comments).remove(0);
    let data = format!("{:?}", tribunal::render::sticky::read(&sticky).unwrap());
    let reviews = server.bodies(|state| &state.reviews).concat();
    for public_text in [sticky, data, reviews] {
        lacks(&public_text, "injection");
        lacks(&public_text, "id-of-");
    }
}
