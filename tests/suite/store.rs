//! Nothing is lost: kills, crowds, and stores that are full, damaged, newer or older.

use std::process::Stdio;
use std::time::Duration;

use serde_json::json;

use crate::support::{PULL, World, has, text};

const STORE: &str = "../home/.local/share/tribunal/store.sqlite";

#[test]
fn two_hundred_kills_lose_no_saved_decision_and_post_nothing_twice() {
    let mut world = World::plain();
    let server = world.serve();
    world.import(
        PULL,
        &(0..90)
            .map(|number| json!({ "title": format!("Finding {number}"), "path": "app.py", "line": 10 + number % 7 }))
            .collect(),
    );
    let ids: Vec<String> = world
        .findings(PULL)
        .iter()
        .map(|finding| text(&finding["id"]).to_owned())
        .collect();
    let (mut random, mut saved) = (fastrand::Rng::with_seed(9), Vec::new());
    // Each kind of command is timed once, so that its kills fall all through it on any machine.
    let mut kill_within = |words: &str, span: &mut Option<Duration>| {
        let (started, mut child) = (
            std::time::Instant::now(),
            world
                .tribunal(words)
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        );
        if let Some(span) = span {
            std::thread::sleep(span.mul_f64(random.f64() * 1.3));
            child.kill().unwrap();
        }
        let has_said_so = !child.wait_with_output().unwrap().stdout.is_empty();
        span.get_or_insert(started.elapsed());
        has_said_so
    };
    let mut spans = [None; 3];
    for (round, id) in ids.iter().enumerate() {
        saved.extend(
            kill_within(&format!("decide {PULL} {id} confirm"), &mut spans[0]).then_some(id),
        );
        let batch: serde_json::Value = (0..20)
            .map(|number| json!({ "title": format!("Batch {round}, item {number}"), "severity": "note" }))
            .collect();
        kill_within(
            &format!(
                "import {PULL} {}",
                world.write("../batch.json", batch.to_string())
            ),
            &mut spans[1],
        );
    }
    kill_within(&format!("post {PULL} --dry-run"), &mut spans[2]);
    spans[2] = spans[2].map(|span| span * 2);
    (0..23).for_each(|_| {
        _ = kill_within(
            &format!("post {PULL} --yes --verdict comment"),
            &mut spans[2],
        )
    });
    world.ok(&format!("post {PULL} --yes --verdict comment"));

    let findings = world.findings(PULL);
    let confirmed: Vec<&str> = findings
        .iter()
        .filter(|finding| finding["state"] == "confirmed")
        .map(|finding| text(&finding["id"]))
        .collect();
    assert!(saved.iter().all(|id| confirmed.contains(&id.as_str())));
    let claims: usize = findings
        .iter()
        .map(|finding| crate::support::list(&finding["sources"]).len())
        .sum();
    assert_eq!((claims - ids.len()) % 20, 0, "an import is whole or absent");
    assert_eq!(
        (
            server.bodies(|state| &state.reviews).len(),
            server.bodies(|state| &state.inline).len()
        ),
        (1, confirmed.len())
    );
}

#[test]
fn many_commands_can_create_and_share_a_store() {
    let world = World::plain();
    let importing = |number| {
        world
            .tribunal(&format!(
                "import topic {}",
                world.write(
                    &format!("../{number}"),
                    json!([{ "title": "same" }, { "title": format!("own{number}") }]).to_string()
                )
            ))
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    };
    (0..8)
        .map(importing)
        .collect::<Vec<_>>()
        .into_iter()
        .for_each(|mut child| assert!(child.wait().unwrap().success()));
    assert_eq!(world.findings("topic").len(), 9);
}

#[test]
fn a_full_disk_a_damaged_store_and_a_newer_one_are_named_and_left_alone() {
    let world = World::plain();
    world.import("topic", &json!([{ "title": "Kept" }]));
    let big = world.write(
        "../big.json",
        json!(
            (0..5_000)
                .map(|number| json!({ "title": format!("Finding {number}") }))
                .collect::<Vec<_>>()
        )
        .to_string(),
    );
    // A limit on the size of files fails writes as a full disk does, and needs no privileges.
    let full = world
        .command("sh")
        .args([
            "-c",
            &format!(
                "trap '' XFSZ; ulimit -f 400; exec {} import topic {big}",
                crate::support::BINARY
            ),
        ])
        .output()
        .unwrap();
    assert_eq!(full.status.code(), Some(3));
    has(&String::from_utf8_lossy(&full.stderr), "nothing was saved");
    assert_eq!(world.findings("topic").len(), 1);

    let file = world.repo.join(STORE);
    rusqlite::Connection::open(&file)
        .unwrap()
        .pragma_update(None, "user_version", 99)
        .unwrap();
    for (content, said) in [
        (std::fs::read(&file).unwrap(), "a newer Tribunal"),
        (vec![7; 8_192], "the store is damaged"),
    ] {
        world.write(STORE, &content);
        has(&world.fails(3, "findings topic"), said);
        assert!(std::fs::read(&file).unwrap() == content);
    }
}

fn regression_on_github() -> (World, crate::github::Server) {
    use crate::verify::{ADDS, BAD, GOOD};
    let mut world = World::new(
        &[("calc.py", GOOD), ("test_calc.py", ADDS)],
        &[("calc.py", BAD)],
    );
    let server = world.serve();
    (world, server)
}

/// Stores one of everything that a maintainer would miss.
fn store_of_this_version() -> Vec<u8> {
    let (world, server) = regression_on_github();
    let found = |title: &str, confidence: f64| json!({ "title": title, "path": "calc.py", "line": 2, "confidence": confidence });
    world.import(
        PULL,
        &json!([
            found("Subtracts", 0.4),
            found("Needs a docstring", 0.9),
            found("May overflow", 0.7)
        ]),
    );
    world.ok(&format!("verify {PULL}"));
    world.ok(&format!("land add {PULL}"));
    world.decide(PULL, "Subtracts", "confirm");
    world.decide(PULL, "docstring", "drop --reason style");
    server.fault("POST pulls/1/reviews", 1, |_, _| {
        crate::github::Reply::error(422, "Unprocessable Entity")
    });
    world.fails(
        3,
        &format!("post {PULL} --yes --verdict comment --guidance 'Keep the signs.'"),
    );
    let file = world.root.path().join("copy");
    rusqlite::Connection::open(world.repo.join(STORE))
        .unwrap()
        .execute("VACUUM INTO ?", [file.to_str()])
        .unwrap();
    std::fs::read(file).unwrap()
}

/// Each release that changes the store's format adds a file to `fixtures/stores`, and every one must open whole.
#[test]
fn stores_of_every_release_open() {
    let (current, folder) = (
        store_of_this_version(),
        std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/stores"),
    );
    std::env::var_os("KEEP_STORE")
        .into_iter()
        .for_each(|name| std::fs::write(folder.join(name), &current).unwrap());
    for store in folder
        .read_dir()
        .unwrap()
        .map(|file| std::fs::read(file.unwrap().path()).unwrap())
        .chain([current])
    {
        let (world, _server) = regression_on_github();
        world.write(STORE, store);
        let findings: Vec<String> = world
            .findings(PULL)
            .iter()
            .map(|finding| {
                ["title", "state", "evidence", "drop_reason"]
                    .map(|field| finding[field].to_string())
                    .join(" ")
            })
            .collect();
        let draft = world.json(&format!("post {PULL} --dry-run"))["body"].clone();
        has(text(&draft), "Keep the signs.");
        let whole = format!(
            "{}\n{}{}",
            findings.join("\n"),
            world.ok("stats"),
            world.ok("land status")
        );
        insta::allow_duplicates! { insta::assert_snapshot!("whole_store", whole); }
    }
}
