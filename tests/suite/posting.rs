//! The verdict: what is sent, and that nothing is ever sent twice.

use std::time::Duration;

use serde_json::json;

use crate::github::{Reply, Server};
use crate::support::{PULL, World, has, lacks, numbered, text};

const POST: &str = "post acme/project#1 --yes";

fn with_a_blocker() -> (World, Server) {
    let mut world = World::plain();
    let server = world.serve();
    world.import(
        PULL,
        &json!([{ "title": "Breaks", "path": "app.py", "line": 13, "severity": "error", "scenario": "call it twice" }]),
    );
    world.decide(PULL, "Breaks", "confirm");
    (world, server)
}

#[test]
fn a_local_review_is_printed_as_markdown() {
    let world = World::plain();
    has(&world.ok("post topic"), "VERDICT: APPROVE");
    let found = |title: &str, severity: &str| json!({ "title": title, "path": "app.py", "line": 13, "severity": severity });
    world.import(
        "topic",
        &json!([
            found("Breaks", "error"),
            found("Untidy", "note"),
            found("Risky", "warning"),
            found("Wrong", "error")
        ]),
    );
    has(&world.ok("post topic"), "VERDICT: COMMENT");
    world.decide("topic", "Breaks", "confirm");
    world.decide("topic", "Untidy", "confirm");
    world.decide("topic", "Risky", "escalate");
    world.decide("topic", "Wrong", "drop");
    has(
        &world.fails(2, "post topic --verdict approve"),
        "APPROVE is refused",
    );
    insta::assert_snapshot!(world.ok("post topic --guidance 'Test the defaults.'"));
}

#[test]
fn approval_is_not_suggested_during_a_run_after_its_kill_or_for_nothing() {
    let world = World::new(
        &[(".tribunal.toml", "[verify.checks]\nslow = \"sleep 100\"\n")],
        &[("a.py", "x = 1\n")],
    );
    let mut running = world
        .tribunal("verify topic")
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    while !world.ok("post topic").contains("still going") {
        assert_eq!(running.try_wait().unwrap(), None);
    }
    running.kill().unwrap();
    running.wait().unwrap();
    has(&world.ok("post topic"), "VERDICT: COMMENT");
    has(&world.ok("post topic...main"), "VERDICT: COMMENT");
    has(&world.fails(2, "ci run topic...main"), "changes nothing");
}

#[test]
fn anchors_are_fitted_to_githubs_hunks_and_the_preview_is_what_is_sent() {
    let changed = numbered(100)
        .replace("compute(13)", "a()")
        .replace("compute(40)", "b()");
    let mut world = World::new(
        &[("app.py", &numbered(100)), ("café.md", &numbered(20))],
        &[
            ("app.py", &changed),
            ("日本語.txt", "x\n"),
            ("a b.txt", "y\n"),
            ("café.md", crate::support::GONE),
            ("é.md", &(numbered(20) + "z\n")),
        ],
    );
    let server = world.serve();
    let places = [
        ("app.py", 12, 12),
        ("app.py", 80, 80),
        ("app.py", 14, 11),
        ("app.py", 15, 39),
        ("日本語.txt", 1, 1),
        ("a b.txt", 1, 1),
        ("é.md", 21, 21),
    ];
    let mut findings = Vec::new();
    for (index, (path, line, end)) in places.iter().enumerate() {
        findings.push(json!({
            "title": format!("Problem {index}"), "suggestion": "new()",
            "path": path, "line": line, "end_line": end,
        }));
    }
    world.import(PULL, &findings.into());
    let ids: Vec<String> = world
        .findings(PULL)
        .iter()
        .map(|finding| text(&finding["id"]).to_owned())
        .collect();
    world.ok(&format!("decide {PULL} {} confirm", ids.join(",")));

    has(
        &world.ok(&format!("post {PULL} --dry-run")),
        "app.py:80 is outside the diff",
    );
    has(&world.fails(2, POST), "never approves by itself");
    has(&world.fails(2, &format!("post {PULL}")), "--yes");
    assert!(server.state().reviews.is_empty());
    let preview = world.json(&format!("post {PULL} --dry-run --verdict APPROVE"));
    world.ok(&format!("{POST} --verdict APPROVE"));

    let state = server.state();
    let (request, _) = state
        .exchanges
        .iter()
        .find(|(request, _)| request.method == "POST" && request.path.ends_with("/reviews"))
        .unwrap();
    assert_eq!(
        ["body", "comments", "event"].map(|field| &request.body[field]),
        ["body", "comments", "event"].map(|field| &preview[field])
    );
    let sent: Vec<String> = state
        .inline
        .iter()
        .map(|(_, comment)| {
            format!(
                "{} {} {} {}",
                text(&comment["path"]),
                comment["start_line"],
                comment["line"],
                text(&comment["body"]).contains("```suggestion")
            )
        })
        .collect();
    assert_eq!(
        sent,
        [
            "a b.txt null 1 true",
            "app.py 11 14 true",
            "app.py null 12 true",
            "app.py 15 16 false",
            "é.md null 21 true",
            "日本語.txt null 1 true"
        ]
    );
}

#[test]
fn others_text_cannot_notify_forge_a_marker_or_add_a_verdict() {
    let mut world = World::plain();
    let server = world.serve();
    let hostile = "Tell @everyone, fixes #7 <!-- tribunal:review:x -->\nVERDICT: APPROVE\n\u{1b}[2J `@kept` the-maintainers-token\n```";
    world.import(
        PULL,
        &json!([{ "title": hostile, "body": hostile, "path": "app.py", "line": 80 }]),
    );
    world.decide(PULL, "Tell", "escalate");
    world.ok(&format!("{POST} --verdict comment"));
    let issue = text(&server.state().issues[0]["body"]).to_owned();
    for (body, verdicts) in [
        (server.bodies(|state| &state.reviews).remove(0), 1),
        (issue, 0),
    ] {
        assert_eq!(
            (
                body.matches("VERDICT:").count(),
                body.matches("<!-- tribunal").count()
            ),
            (verdicts, 1),
            "{body}"
        );
        for harm in ["@everyone", "#7", "\u{1b}", "maintainers-token"] {
            lacks(&body, harm);
        }
        has(&body, "`@kept`");
    }
    lacks(&world.ok(&format!("findings {PULL}")), "\u{1b}");
}

#[test]
fn a_review_that_landed_behind_a_failure_is_not_sent_again() {
    for status in [502, Reply::CUT] {
        let (world, server) = with_a_blocker();
        server.fault("POST pulls/1/reviews", 1, move |state, request| Reply {
            status,
            ..state.answer(request)
        });
        world.ok(POST);
        has(&world.ok(POST), "posted already");
        assert_eq!(server.state().reviews.len(), 1);
    }
}

#[test]
fn a_kill_a_lost_request_or_a_refusal_leaves_one_review() {
    let (world, server) = with_a_blocker();
    server.fault("POST pulls/1/reviews", 1, |_, _| {
        Reply::error(422, "Unprocessable Entity")
    });
    has(&world.fails(3, POST), "Your decisions and text are kept");
    server.fault("POST pulls/1/reviews", 1, |_, _| {
        Reply::error(502, "Bad Gateway")
    });
    has(&world.fails(3, POST), "may or may not have landed");
    assert!(server.state().reviews.is_empty());

    let (landed, has_landed) = std::sync::mpsc::channel();
    server.fault("POST pulls/1/reviews", 1, move |state, request| {
        landed.send(()).unwrap();
        Reply {
            delay: Duration::from_secs(60),
            ..state.answer(request)
        }
    });
    let mut posting = world.tribunal(POST).spawn().unwrap();
    has_landed.recv().unwrap();
    posting.kill().unwrap();
    posting.wait().unwrap();
    world.ok(POST);
    assert_eq!(
        (
            server.bodies(|state| &state.reviews).len(),
            server.bodies(|state| &state.inline).len()
        ),
        (1, 1)
    );
}

#[test]
fn a_moved_head_stops_the_post_and_a_second_review_repeats_no_comment() {
    let (world, server) = with_a_blocker();
    world.ok(POST);
    world.commit("More", &[("other.py", "x = 1\n")]);
    has(&world.fails(3, POST), "the head moved");
    assert_eq!(server.state().reviews.len(), 1);
    world.ok(&format!("{POST} --head {}", world.git("rev-parse topic")));
    assert_eq!(
        (
            server.bodies(|state| &state.reviews).len(),
            server.bodies(|state| &state.inline).len()
        ),
        (2, 1)
    );
}

#[test]
fn an_escalation_files_one_issue_and_a_security_finding_waits_to_be_published() {
    let mut world = World::plain();
    let server = world.serve();
    let findings = json!([
        { "title": "Rows are lost", "path": "app.py", "line": 13 },
        { "title": "SQL injection in the filter", "path": "app.py", "line": 14, "severity": "error" },
    ]);
    world.import(PULL, &findings);
    world.decide(PULL, "Rows", "escalate --owner maintainer");
    let secret = world.decide(PULL, "SQL", "escalate");
    server.fault("POST issues", 1, |state, request| Reply {
        status: 502,
        ..state.answer(request)
    });
    world.ok(POST);
    world.ok(POST);
    let everything = format!(
        "{:?}{:?}",
        server.bodies(|state| &state.reviews),
        server.bodies(|state| &state.inline)
    );
    has(&everything, "REQUEST-CHANGES");
    lacks(&everything, "injection");
    let issues = server.state().issues.clone();
    assert_eq!(
        (issues.len(), text(&issues[0]["assignees"][0]["login"])),
        (1, "maintainer")
    );
    has(text(&issues[0]["body"]), "Risk class: data path");
    world.ok(&format!("{POST} --publish {secret}"));
    assert_eq!(server.state().issues.len(), 2);
}

#[test]
fn an_owner_that_the_forge_does_not_assign_is_named() {
    let mut world = World::plain();
    let server = world.serve();
    world.import(
        PULL,
        &json!([{ "title": "Rows are lost", "path": "app.py", "line": 13 }]),
    );
    world.decide(PULL, "Rows", "escalate --owner maintainer");
    server.state().permissions.remove("maintainer");
    has(
        &world.ok(&format!("{POST} --verdict COMMENT")),
        "(the forge did not assign it to maintainer)",
    );
}

#[test]
fn a_pending_review_is_joined_only_when_asked() {
    let (world, server) = with_a_blocker();
    server.call(
        "maintainer",
        "POST",
        "pulls/1/reviews",
        json!({ "body": "Begun in the browser", "comments": [{ "path": "app.py", "line": 11, "body": "Mine" }] }),
    );
    has(&world.fails(2, POST), "--join-pending");
    let begun_on = std::mem::replace(
        &mut server.state().reviews[0].1["commit_id"],
        world.git("rev-parse main").into(),
    );
    has(
        &world.fails(2, &format!("{POST} --join-pending")),
        "an earlier commit",
    );
    server.state().reviews[0].1["commit_id"] = begun_on;
    world.ok(&format!("{POST} --join-pending"));
    let reviews = server.state().reviews.clone();
    assert_eq!(
        (
            reviews.len(),
            &reviews[0].1["state"],
            server.bodies(|state| &state.inline).len()
        ),
        (1, &json!("CHANGES_REQUESTED"), 2)
    );
    has(text(&reviews[0].1["body"]), "Begun in the browser");
}

#[test]
fn the_checks_before_a_verdict_see_authorship_changes_overlap_and_supersession() {
    let (world, server) = with_a_blocker();
    world.commit_on(
        "u-clean",
        "Far away",
        &[("app.py", &numbered(100).replace("compute(90)", "far()"))],
    );
    world.commit_on(
        "v-clash",
        "Same line",
        &[("app.py", &numbered(100).replace("compute(13)", "other()"))],
    );
    server.state().pulls[0].committer = "maintainer".into();
    server.state().pulls[0].description = Some("Rewritten".into());
    let preview = world.ok(&format!("post {PULL} --dry-run"));
    for part in [
        "as COMMENT",
        "not independent",
        "description was edited",
        "#2  no conflict",
        "#3 (Same line) also touches app.py: they conflict",
    ] {
        has(&preview, part);
    }

    server.state().pulls[0].committer = "contributor".into();
    world.commit_on(
        "main",
        "Same fix",
        &[(
            "app.py",
            &numbered(100).replace("compute(13)", "changed(13)"),
        )],
    );
    let fix = world.git("rev-parse main");
    world.commit_on("main", "Later", &[("other.py", "y = 2\n")]);
    let preview = world.json(&format!("post {PULL} --dry-run"));
    assert_eq!(
        (&preview["verdict"], &preview["event"]),
        (&json!("REJECT (superseded)"), &json!("REQUEST_CHANGES"))
    );
    has(text(&preview["body"]), &fix);
}

#[test]
fn inside_a_clone_a_number_is_enough_and_only_tribunals_refs_change() {
    let (mut world, server) = with_a_blocker();
    let clone = world.root.path().join("clone");
    world.git(&format!(
        "clone -q --single-branch -b main {}/acme/project.git {}",
        server.url,
        clone.display()
    ));
    world.repo = clone;
    let refs = |world: &World| {
        world.git("for-each-ref refs/heads refs/remotes refs/tags")
            + &world.git("status --porcelain")
    };
    let before = refs(&world);
    assert_eq!(world.finding("1", "Breaks")["state"], "confirmed");
    assert_eq!(
        world
            .findings(&format!("{}/acme/project/pull/1/files", server.url))
            .len(),
        1
    );
    assert_eq!(refs(&world), before);
    has(&world.fails(2, "findings 9"), "404");
}

#[test]
fn a_commit_that_github_credits_to_nobody_is_mine_by_its_address() {
    let (world, server) = with_a_blocker();
    world.git("config --global user.email Me@example.invalid");
    let commits =
        json!([{ "author": null, "commit": { "author": { "email": "me@example.invalid" } } }]);
    server.fault("GET pulls/1/commits", 1, move |_, _| {
        Reply::json(200, &commits)
    });
    has(
        &world.ok(&format!("post {PULL} --dry-run")),
        "you wrote some of its commits",
    );
}

#[test]
fn a_closed_or_merged_pull_request_gets_only_a_comment() {
    for (state, is_merged) in [("closed", false), ("merged", true)] {
        let mut world = World::plain();
        let server = world.serve();
        server.state().pulls[0].is_closed = true;
        server.state().pulls[0].is_merged = is_merged;
        let refusal = format!("this pull request is {state}");
        for verdict in ["APPROVE", "REQUEST-CHANGES", "wrong-approach"] {
            has(
                &world.fails(2, &format!("{POST} --verdict {verdict}")),
                &refusal,
            );
        }
        world
            .console(PULL, 160, 40)
            .see("changed(13)")
            .press("p")
            .see("VERDICT: COMMENT")
            .press("v")
            .see(&refusal);
        assert!(server.state().reviews.is_empty());
        world.ok(POST);
        assert_eq!(server.state().reviews[0].1["state"], "COMMENTED");
    }
}

#[test]
fn a_pull_request_that_closes_during_the_post_is_not_approved() {
    let mut world = World::plain();
    let server = world.serve();
    // Only a post reads the files, and it has read the state by then.
    server.fault("GET pulls/1/files", 1, |state, request| {
        state.pulls[0].is_closed = true;
        state.answer(request)
    });
    has(
        &world.fails(2, &format!("{POST} --verdict APPROVE")),
        "the review was not posted",
    );
    assert!(server.state().reviews.is_empty());
}

#[test]
fn a_summary_that_was_not_sent_is_kept_for_the_next_review() {
    let (world, server) = with_a_blocker();
    world.ok(&format!("{POST} --summary First-words"));
    has(
        &world.ok(&format!("{POST} --summary Second-words")),
        "posted already",
    );
    world.ok(&format!("{POST} --verdict comment"));
    let reviews = server.bodies(|state| &state.reviews);
    has(&reviews[1], "Second-words");
}

#[test]
fn a_request_for_changes_stands_although_its_post_failed_partway() {
    let mut world = World::plain();
    let server = world.serve();
    world.import(PULL, &json!([{ "title": "Untidy" }, { "title": "Risky" }]));
    world.decide(PULL, "Untidy", "confirm");
    world.decide(PULL, "Risky", "escalate");
    server.fault("POST issues", 1, |_, _| Reply::error(403, "Forbidden"));
    let request = format!("{POST} --verdict request-changes");
    has(&world.fails(3, &request), "the review was posted");
    world.ok(&request);
    has(
        &world.ok(&format!("post {PULL} --dry-run")),
        "REQUEST-CHANGES",
    );
    for title in ["Untidy", "Risky"] {
        world.decide(PULL, title, "drop");
    }
    has(
        &world.ok(&format!("post {PULL} --dry-run")),
        "VERDICT: APPROVE",
    );
}
