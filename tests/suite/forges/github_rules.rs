//! Rules that only GitHub has.

use serde_json::{Value, json};

use crate::github::Server;
use crate::support::{PULL, World, has, lacks, list, text};

const VERIFY_WORKFLOW: &str = ".github/workflows/tribunal-verify.yml";

fn picked() -> (World, Server) {
    let mut world = World::plain();
    let server = world.serve();
    world.settings("[fix]\npre_push = [\"true\"]\n");
    world.ok(&format!("land add {PULL}"));
    (world, server)
}

fn add_check(world: &World, server: &Server, workflow: u64, conclusion: &str) {
    let mut state = server.state();
    let index = state.check_runs.len();
    state.workflows.insert(index, workflow);
    state.check_runs.push((
        world.git("rev-parse topic"),
        "build".into(),
        Some(conclusion.into()),
        Vec::new(),
    ));
}

#[test]
fn a_red_run_stops_counting_only_when_its_own_workflow_repeats_it() {
    for (later_workflow, conclusion, lands) in [
        (1, "success", true),
        (2, "success", false),
        (1, "skipped", false),
    ] {
        let (world, server) = picked();
        add_check(&world, &server, 1, "failure");
        add_check(&world, &server, later_workflow, conclusion);
        world.run("land run --yes");
        assert_eq!(
            server.state().pulls[0].is_merged,
            lands,
            "{later_workflow} {conclusion}"
        );
    }
}

#[test]
fn a_fine_grained_token_lands_only_what_github_calls_clean() {
    for (conclusion, lands) in [("success", true), ("failure", false)] {
        let (mut world, server) = picked();
        world.set("GH_TOKEN", "github_pat_example");
        add_check(&world, &server, 1, conclusion);
        world.run("land run --yes");
        assert_eq!(server.state().pulls[0].is_merged, lands);
    }
}

#[test]
fn only_the_lowest_pull_request_of_a_stack_is_merged() {
    let (world, server) = picked();
    server.state().pulls[0].is_stacked = true;
    world.ok("land run --yes");
    assert!(server.state().pulls[0].is_merged);

    let mut world = World::plain();
    world.git("branch zero main");
    let server = world.serve();
    server.state().pulls[0].is_stacked = true;
    server.state().pulls[0].base = "zero".into();
    world.settings("[fix]\npre_push = [\"true\"]\n");
    world.ok(&format!("land add {PULL}"));
    has(
        &world.run("land run --yes").all(),
        "below it must land first",
    );
    assert!(!server.state().pulls[0].is_merged);
}

#[test]
fn a_page_that_is_cut_short_loses_no_row() {
    let mut world = World::plain();
    for number in 0..9 {
        world.git(&format!("branch topic-{number} topic"));
    }
    let server = world.serve();
    let rows = || {
        list(
            &serde_json::from_str::<Value>(
                &world.run("list --repo acme/project --format json").out,
            )
            .unwrap()["changes"],
        )
        .len()
    };
    server.state().row_limit = Some(6);
    assert_eq!(rows(), 10);
    // Now no page is small enough, and the stored rows stay.
    server.state().row_limit = Some(1);
    assert_eq!(rows(), 10);
}

#[test]
fn the_files_of_other_pull_requests_are_read_once_for_each_head() {
    let mut world = World::plain();
    world.commit_on("zero", "Another", &[("other.py", "x\n")]);
    let server = world.serve();
    let queries = || {
        server
            .state()
            .exchanges
            .iter()
            .filter(|(request, _)| request.text("query").contains("OpenFiles"))
            .count()
    };
    for _ in 0..2 {
        world.ok(&format!("post {PULL} --dry-run"));
    }
    assert_eq!(queries(), 1);
    world.git("checkout -q zero");
    world.commit("Reach further", &[("app.py", "x\n")]);
    has(
        &world.ok(&format!("post {PULL} --dry-run")),
        "they conflict in app.py",
    );
    assert_eq!(queries(), 2);
}

/// A job that the end of the workflow run `run` has started.
fn job_after(world: &World, run: Value) -> World {
    let mut job = world.elsewhere();
    let event = json!({ "action": "completed", "repository": { "full_name": "acme/project" }, "workflow_run": run });
    job.set(
        "GITHUB_EVENT_PATH",
        world.write("../event.json", event.to_string()),
    );
    job
}

fn gate(server: &Server) -> String {
    server
        .state()
        .statuses
        .last()
        .map_or("none", |(_, status)| text(&status["state"]))
        .into()
}

#[test]
fn a_result_or_a_label_counts_only_from_the_default_branchs_workflow() {
    let mut world = World::new(
        &[(VERIFY_WORKFLOW, "name: Tribunal verify\n")],
        &[("app.py", "x = 1\n")],
    );
    let server = world.serve();
    let report = |fields: Value| {
        let head = world.git("rev-parse topic");
        let mut run = json!({ "event": "pull_request", "head_sha": head, "path": VERIFY_WORKFLOW });
        run.as_object_mut()
            .unwrap()
            .extend(fields.as_object().unwrap().clone());
        let result = json!({ "schema": 1, "target": PULL, "base": "", "head": head, "findings": [], "runs": [], "incomplete": [] });
        job_after(&world, run).ok(&format!(
            "ci report {}",
            world.write("../result.json", result.to_string())
        ))
    };
    let label = |login: &str| {
        let run = json!({
            "event": "pull_request", "head_sha": world.git("rev-parse topic"), "path": VERIFY_WORKFLOW,
            "display_title": "Tribunal label 1 tribunal-skip", "actor": { "login": login },
        });
        job_after(&world, run).ok("ci command")
    };

    has(
        &report(json!({ "path": ".github/workflows/imitation.yml" })),
        "does not count",
    );
    has(
        &report(json!({ "event": "workflow_dispatch", "head_branch": "topic" })),
        "does not count",
    );
    has(&label("contributor"), "no write access");
    assert_eq!(gate(&server), "pending");
    has(&label("maintainer"), "Recorded skip by maintainer");
    assert_eq!(gate(&server), "success");

    world.commit(
        "Forge it",
        &[(VERIFY_WORKFLOW, "name: Tribunal verify\n# edited\n")],
    );
    has(&report(json!({})), "differs from that of main");
    has(&label("maintainer"), "does not count");
    assert_eq!(gate(&server), "pending");
    let dispatch =
        json!({ "workflow": "tribunal-verify.yml", "ref": "main", "inputs": { "pull": "1" } });
    assert_eq!(server.state().dispatches, vec![dispatch; 3]);

    has(
        &report(json!({ "event": "workflow_dispatch", "head_branch": "main" })),
        "Published: incomplete",
    );
}

#[test]
fn the_workflows_pin_a_release_if_there_is_one_and_a_fork_needs_no_variable() {
    let mut world = World::plain();
    let server = world.serve();
    let workflow = |name: &str| {
        std::fs::read_to_string(
            world
                .repo
                .join(format!(".github/workflows/tribunal-{name}.yml")),
        )
        .unwrap()
    };
    has(&world.ok("ci init"), "build Tribunal once");
    for part in ["vars.", "cargo ", "actions/cache", "author_association"] {
        lacks(&workflow("verify"), part);
    }
    lacks(&workflow("report"), "pull_request_target");

    let checksum = "5a".repeat(32);
    let sums = format!(
        "{}  ./tribunal-aarch64-linux.tar.gz\n{checksum}  ./tribunal-x86_64-linux.tar.gz\n",
        "0".repeat(64)
    );
    server.fault("SHA256SUMS", 1, move |_, _| crate::github::Reply {
        status: 200,
        body: sums.clone().into(),
        ..Default::default()
    });
    world.ok(&format!(
        "ci init --force --source {}/acme/tribunal.git",
        server.url
    ));
    has(
        &workflow("verify"),
        &format!("TRIBUNAL_CHECKSUM: '{checksum}'"),
    );
    has(
        &workflow("report"),
        concat!(
            "/acme/tribunal/releases/download/v",
            env!("CARGO_PKG_VERSION"),
            "/tribunal-x86_64-linux.tar.gz"
        ),
    );
}
