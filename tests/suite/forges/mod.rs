//! One set of behaviour, on a real Gitea and on the stand-ins for GitHub and GitLab.

mod gitea_server;
mod github_rules;
mod gitlab_stand_in;
mod hosted;
mod logins;
mod proxy;

use std::process::Stdio;

use serde_json::json;

use self::hosted::{ForgeKind, Hosted, app_with};
use self::proxy::Fault;
use crate::support::{World, has, lacks, list, text, wait_until};

const POST: &str = "post 1 --yes";

macro_rules! on_every_forge {
    ($($behaviour:ident),* $(,)?) => {$(
        mod $behaviour {
            use super::{ForgeKind, Hosted};

            #[test]
            fn on_github() {
                super::$behaviour(&Hosted::on(ForgeKind::Github));
            }

            #[test]
            fn on_gitea() {
                super::$behaviour(&Hosted::on(ForgeKind::Gitea));
            }

            #[test]
            fn on_gitlab() {
                super::$behaviour(&Hosted::on(ForgeKind::Gitlab));
            }
        }
    )*};
}

on_every_forge!(
    the_backlog_shows_sizes_checks_and_overlap,
    a_review_goes_through_two_rounds,
    a_bots_comment_is_a_finding_that_can_be_answered,
    a_failed_write_never_gives_a_second_copy,
    a_killed_post_never_gives_a_second_copy,
    a_pending_review_is_published_only_on_request,
    a_moved_head_gets_no_review,
    a_pick_lands_once_its_checks_pass,
    a_result_from_any_ci_is_published_in_one_comment,
);

/// Findings on an added line, on unchanged lines whose numbers moved, and on a removed line. One is escalated.
fn decide_findings(hosted: &Hosted) {
    let findings = json!([
        { "title": "Breaks", "path": "app.py", "line": 15, "severity": "error", "body": "Oh.\n\n/close\n\nSee !1 and #1." },
        { "title": "Untidy", "path": "app.py", "line": 16, "end_line": 17, "suggestion": "tidy()" },
        { "title": "Lost call", "path": "app.py", "line": 14, "side": "old" },
    ]);
    hosted.clone.import("1", &findings);
    hosted.clone.decide("1", "Breaks", "confirm");
    hosted.clone.decide("1", "Untidy", "confirm");
    hosted
        .clone
        .decide("1", "Lost call", "escalate --owner nobody-here");
}

#[track_caller]
fn assert_posted_once(hosted: &Hosted) {
    let mut lines: Vec<i64> = hosted
        .inline_comments()
        .iter()
        .map(|comment| comment.line)
        .collect();
    lines.sort();
    assert_eq!(
        (hosted.verdicts().len(), lines, hosted.issue_titles()),
        (1, vec![-14, 15, 17], vec!["Lost call".to_owned()])
    );
}

fn the_backlog_shows_sizes_checks_and_overlap(hosted: &Hosted) {
    hosted.set_check(false);
    for (branch, path) in [("rival", "app.py"), ("unrelated", "other.py")] {
        hosted
            .author
            .commit_on(branch, "Change it", &[(path, &app_with("rival(14)"))]);
        hosted.open_pull(branch);
    }
    let listed = hosted.clone.json("list");
    let rows = list(&listed["changes"]);
    assert_eq!(rows.len(), 3, "{listed:#}");
    let row = rows
        .iter()
        .find(|row| row["head"] == hosted.head())
        .unwrap();
    assert_eq!(
        (
            &row["author"],
            &row["checks"],
            &row["additions"],
            &row["deletions"]
        ),
        (
            &json!("contributor"),
            &json!("failing"),
            &json!(2),
            &json!(1)
        ),
        "{row:#}"
    );
    has(
        &hosted.clone.ok("post 1 --dry-run"),
        "they conflict in app.py",
    );
    has(&hosted.clone.ok("doctor"), "as maintainer. It takes a");

    // With no clone, the URL says everything.
    let mut outside = hosted.clone.elsewhere();
    outside.repo = outside.root.path().into();
    has(
        &outside.ok(&format!("post {} --dry-run", hosted.pull_url())),
        "VERDICT",
    );
}

fn a_review_goes_through_two_rounds(hosted: &Hosted) {
    let clone = &hosted.clone;
    decide_findings(hosted);
    clone.ok(POST);
    clone.ok(POST);
    assert_posted_once(hosted);
    has(&hosted.verdicts()[0], "VERDICT: REQUEST-CHANGES");
    assert_eq!(hosted.pull_state(), "open");
    let untidy = hosted
        .inline_comments()
        .into_iter()
        .find(|comment| comment.line == 17)
        .unwrap();
    has(
        &untidy.body,
        match hosted.kind {
            ForgeKind::Github => "```suggestion\ntidy()",
            ForgeKind::Gitlab => "```suggestion:-1+0\ntidy()",
            ForgeKind::Gitea => "This is about lines 16-17.\n\nSuggested:",
        },
    );
    assert_eq!(
        clone.elsewhere().json("list")["changes"][0]["need"],
        "reviewed"
    );

    hosted.reply("Good catch");
    hosted.push(&app_with("mended(14)"));
    assert_eq!(
        clone.elsewhere().json("list")["changes"][0]["need"],
        "moved"
    );
    let breaks = clone.finding("1", "Breaks");
    assert_eq!(
        breaks["replies"],
        json!([{ "author": "contributor", "text": "Good catch" }])
    );
    assert_eq!(breaks["code_changed"], true);
    for title in ["Breaks", "Untidy", "Lost call"] {
        clone.decide("1", title, "address");
    }
    let said = clone.run(&format!("{POST} --verdict approve --resolve-addressed"));
    assert_eq!(
        (said.code, hosted.is_approved(), hosted.verdicts().len()),
        (0, true, 2),
        "{}",
        said.all()
    );
    if hosted.kind == ForgeKind::Gitea {
        has(&said.all(), "cannot resolve threads on Gitea");
    } else {
        assert_eq!(
            said.all().matches("resolution").count(),
            3,
            "{}",
            said.all()
        );
        lacks(
            &clone.ok("post 1 --dry-run --resolve-addressed"),
            "Resolve the thread",
        );
    }
}

fn a_bots_comment_is_a_finding_that_can_be_answered(hosted: &Hosted) {
    hosted.comment_on_changed_line("contributor", "A person's remark", false);
    for body in ["The call may throw", "Its name is too vague"] {
        hosted.comment_on_changed_line("review-bot", body, false);
    }
    assert_eq!(hosted.clone.findings("1").len(), 2);
    assert_eq!(hosted.clone.finding("1", "vague")["line"], 15);
    hosted.clone.decide("1", "vague", "drop");
    for _ in 0..2 {
        hosted
            .clone
            .ok(&format!("{POST} --verdict comment --answer-dropped"));
    }
    let comments = hosted.inline_comments();
    assert_eq!(comments.len(), 4, "{comments:#?}");
    has(&comments[3].body, "Not acting on this");

    hosted.push(&format!("above()\n{}", app_with("changed(14)")));
    assert_eq!(
        hosted.clone.elsewhere().finding("1", "may throw")["line"],
        16
    );

    hosted.clone.decide("1", "may throw", "drop");
    for _ in 0..2 {
        hosted
            .clone
            .ok(&format!("{POST} --verdict comment --answer-dropped"));
    }
    let comments = hosted.inline_comments();
    assert_eq!(comments.len(), 5, "{comments:#?}");
}

#[test]
fn on_gitea_a_thread_whose_line_was_edited_gets_no_reply() {
    let hosted = Hosted::on(ForgeKind::Gitea);
    hosted.comment_on_changed_line("review-bot", "The call may throw", false);
    hosted.push(&app_with("mended(14)"));
    hosted.clone.decide("1", "may throw", "drop");
    hosted
        .clone
        .ok(&format!("{POST} --verdict comment --answer-dropped"));
    assert_eq!(
        (hosted.verdicts().len(), hosted.inline_comments().len()),
        (1, 1)
    );
}

/// Each fault strikes one write later than the last, so together they meet most steps of a post.
fn a_failed_write_never_gives_a_second_copy(hosted: &Hosted) {
    decide_findings(hosted);
    let faults = match hosted.kind {
        ForgeKind::Gitlab => [
            (Fault::CutAfter, 1),
            (Fault::BadGatewayBefore, 5),
            (Fault::BadGatewayAfter, 7),
        ],
        _ => [
            (Fault::LeftPending, 0),
            (Fault::CutAfter, 0),
            (Fault::BadGatewayAfter, 0),
        ],
    };
    for (fault, writes_before) in faults {
        hosted.proxy.inject(fault, writes_before);
        let post = hosted.clone.run(POST);
        assert!(hosted.proxy.has_struck(), "{fault:?}: {}", post.err);
    }
    hosted.clone.ok(POST);
    assert_posted_once(hosted);
}

fn a_killed_post_never_gives_a_second_copy(hosted: &Hosted) {
    decide_findings(hosted);
    for writes_before in [0, 0] {
        hosted.proxy.inject(Fault::HangAfter, writes_before);
        let mut post = hosted
            .clone
            .tribunal(POST)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        wait_until(|| hosted.proxy.has_struck());
        post.kill().unwrap();
        post.wait().unwrap();
    }
    hosted.clone.ok(POST);
    assert_posted_once(hosted);
}

fn a_pending_review_is_published_only_on_request(hosted: &Hosted) {
    hosted.comment_on_changed_line("maintainer", "Begun in the browser", true);
    decide_findings(hosted);
    has(&hosted.clone.fails(2, POST), "--join-pending");
    assert!(hosted.inline_comments().is_empty());
    hosted.clone.ok(&format!("{POST} --join-pending"));
    let comments = hosted.inline_comments();
    assert_eq!(
        (comments.len(), &*comments[0].body),
        (4, "Begun in the browser")
    );
}

fn a_moved_head_gets_no_review(hosted: &Hosted) {
    decide_findings(hosted);
    hosted.push(&app_with("unseen(14)"));
    has(&hosted.clone.fails(3, POST), "the head moved");
    assert!(hosted.verdicts().is_empty() && hosted.inline_comments().is_empty());
}

fn a_pick_lands_once_its_checks_pass(hosted: &Hosted) {
    let clone = &hosted.clone;
    clone.settings("[fix]\npre_push = [\"true\"]\n");
    hosted.set_check(false);
    has(&clone.ok("post 1 --dry-run"), "checks are failing");
    clone.ok("land add 1");
    has(&clone.run("land run --yes").all(), "its checks fail");
    assert_eq!(hosted.pull_state(), "open");

    hosted.set_check(true);
    clone.ok("land add 1");
    clone.ok("land run --yes");
    assert_eq!(hosted.pull_state(), "merged");
    has(text(&clone.json("post 1 --dry-run")["reason"]), "merged");
    has(&clone.fails(2, "land add 1"), "it is merged");
}

fn a_result_from_any_ci_is_published_in_one_comment(hosted: &Hosted) {
    let clone = &hosted.clone;
    for incomplete in ["first gap", "second gap"] {
        let result = json!({
            "schema": 1, "target": hosted.pull_url(), "base": "", "head": hosted.head(),
            "findings": [], "runs": [], "incomplete": [incomplete],
        });
        clone.ok(&format!(
            "ci report {}",
            clone.write("../result.json", result.to_string())
        ));
    }
    let route = if hosted.kind == ForgeKind::Gitlab {
        "/merge_requests/1/notes"
    } else {
        "/issues/1/comments"
    };
    let comments = hosted.call("maintainer", "GET", route, serde_json::Value::Null);
    assert_eq!(list(&comments).len(), 1);
    has(text(&comments[0]["body"]), "second gap");
    assert_eq!(clone.json("list")["changes"][0]["checks"], "failing");
    if hosted.kind != ForgeKind::Github {
        has(&clone.fails(2, "ci init"), "Tribunal has no workflows for");
    }
}

#[test]
fn on_gitea_a_reply_that_follows_a_push_joins_its_thread() {
    let hosted = Hosted::on(ForgeKind::Gitea);
    hosted.comment_on_changed_line("review-bot", "The call may throw", false);
    let commented = hosted.head();
    hosted.push(&format!("moved()\n{}", app_with("mended(14)")));
    let comments = json!([{ "path": "app.py", "new_position": 15, "body": "Fixed" }]);
    let review = json!({ "event": "COMMENT", "commit_id": commented, "comments": comments });
    hosted.call("contributor", "POST", "/pulls/1/reviews", review);
    assert_eq!(
        hosted.clone.finding("1", "may throw")["replies"][0]["text"],
        "Fixed"
    );
}

#[test]
fn a_backlog_of_branches_says_when_the_remote_is_no_known_forge() {
    let world = World::plain();
    world.git("remote add origin https://code.example.invalid/acme/project.git");
    has(
        &world.run("list").err,
        "code.example.invalid is not a known forge",
    );
    assert_eq!(world.run("list --local").err, "");
}
