//! Nothing is lost: kills, many commands at once, and stores that are full, damaged, newer or older.

use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::github::{Reply, Server};
use crate::support::{BINARY, PULL, World, has, list, text};
use crate::verify::{ADDS, BAD, GOOD};

const STORE: &str = "../home/.local/share/tribunal/store.sqlite";

/// Runs commands of one kind, and kills each at a random moment.
struct Killer {
    random: fastrand::Rng,
    /// Measured on this machine, so that the kills fall in every part of the command.
    usual_duration: Duration,
    kills: usize,
}

impl Killer {
    /// Runs `words` to the end, to learn how long such a command takes.
    fn timing(world: &World, words: &str) -> Self {
        let started = Instant::now();
        world.ok(words);
        Self {
            random: fastrand::Rng::with_seed(9),
            usual_duration: started.elapsed(),
            kills: 0,
        }
    }

    /// Returns whether the command printed its result before it was killed.
    fn run(&mut self, world: &World, words: &str) -> bool {
        let mut command = world.tribunal(words);
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(self.usual_duration.mul_f64(self.random.f64() * 1.3));
        child.kill().unwrap();
        let output = child.wait_with_output().unwrap();
        if output.status.code().is_none() {
            self.kills += 1;
        }
        !output.stdout.is_empty()
    }
}

const BATCH_SIZE: usize = 20;

/// Writes a file of new findings, and returns the command that imports it.
fn import_command(world: &World, round: usize) -> String {
    let batch: Value = (0..BATCH_SIZE)
        .map(|number| json!({ "title": format!("Batch {round}, item {number}"), "severity": "note" }))
        .collect();
    let file = world.write("../batch.json", batch.to_string());
    format!("import {PULL} {file}")
}

fn ids_in_state(findings: &[Value], state: &str) -> Vec<String> {
    let chosen = findings.iter().filter(|finding| finding["state"] == state);
    chosen.map(|finding| text(&finding["id"]).into()).collect()
}

#[test]
fn two_hundred_kills_lose_no_saved_decision_and_post_nothing_twice() {
    let mut world = World::plain();
    let server = world.serve();
    let finding = |number| json!({ "title": format!("Finding {number}"), "path": "app.py", "line": 10 + number % 7 });
    world.import(PULL, &(0..90).map(finding).collect());
    let ids = ids_in_state(&world.findings(PULL), "open");
    assert_eq!(ids.len(), 90);

    let confirm = |id: &str| format!("decide {PULL} {id} confirm");
    let mut decide = Killer::timing(&world, &confirm(&ids[0]));
    let mut import = Killer::timing(&world, &import_command(&world, 0));
    let mut saved = vec![&ids[0]];
    let mut saved_imports = 1;
    for (round, id) in ids.iter().enumerate().skip(1) {
        // Some decisions are always left to finish, so that the kills after them have something to lose.
        if round % 20 == 0 {
            world.ok(&confirm(id));
            saved.push(id);
        } else if decide.run(&world, &confirm(id)) {
            saved.push(id);
        }
        if import.run(&world, &import_command(&world, round)) {
            saved_imports += 1;
        }
    }
    let post_command = format!("post {PULL} --yes --verdict comment");
    let mut post = Killer::timing(&world, &format!("post {PULL} --dry-run"));
    post.usual_duration *= 2;
    for _ in 0..27 {
        post.run(&world, &post_command);
    }
    world.ok(&post_command);

    for killer in [decide, import, post] {
        assert!(killer.kills > 0, "every command ended before its kill");
    }
    assert!(saved.len() >= 5, "too few decisions were saved to check");
    let findings = world.findings(PULL);
    let confirmed = ids_in_state(&findings, "confirmed");
    for id in saved {
        assert!(confirmed.contains(id), "the decision on {id} was lost");
    }
    let claims: usize = findings
        .iter()
        .map(|finding| list(&finding["sources"]).len())
        .sum();
    let imported = claims - ids.len();
    assert_eq!(imported % BATCH_SIZE, 0, "an import is whole or absent");
    assert!(imported >= saved_imports * BATCH_SIZE, "an import was lost");
    assert_eq!(server.bodies(|state| &state.reviews).len(), 1);
    assert_eq!(server.bodies(|state| &state.inline).len(), confirmed.len());
}

#[test]
fn many_commands_can_create_and_share_a_store() {
    let world = World::plain();
    let mut children = Vec::new();
    for number in 0..8 {
        let findings = json!([{ "title": "same" }, { "title": format!("own{number}") }]);
        let file = world.write(&format!("../{number}"), findings.to_string());
        let mut import = world.tribunal(&format!("import topic {file}"));
        children.push(import.stdout(Stdio::null()).spawn().unwrap());
    }
    for mut child in children {
        assert!(child.wait().unwrap().success());
    }
    assert_eq!(world.findings("topic").len(), 9);
}

#[test]
fn a_full_disk_is_named_and_loses_nothing() {
    let world = World::plain();
    world.import("topic", &json!([{ "title": "Kept" }]));
    let many: Value = (0..5_000)
        .map(|number| json!({ "title": format!("Finding {number}") }))
        .collect();
    let file = world.write("../big.json", many.to_string());
    // A limit on the size of files fails writes as a full disk does, and needs no privileges.
    let script = format!("trap '' XFSZ; ulimit -f 400; exec {BINARY} import topic {file}");
    let output = world.command("sh").args(["-c", &script]).output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    has(
        &String::from_utf8_lossy(&output.stderr),
        "nothing was saved",
    );
    assert_eq!(world.findings("topic").len(), 1);
}

#[test]
fn a_damaged_store_and_a_newer_one_are_named_and_left_alone() {
    let world = World::plain();
    world.import("topic", &json!([{ "title": "Kept" }]));
    let file = world.repo.join(STORE);
    Connection::open(&file)
        .unwrap()
        .pragma_update(None, "user_version", 99)
        .unwrap();
    let cases = [
        (std::fs::read(&file).unwrap(), "a newer Tribunal"),
        (vec![7; 8_192], "the store is damaged"),
    ];
    for (content, message) in cases {
        world.write(STORE, &content);
        has(&world.fails(3, "findings topic"), message);
        assert!(std::fs::read(&file).unwrap() == content);
    }
}

fn regression_on_github() -> (World, Server) {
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
        Reply::error(422, "Unprocessable Entity")
    });
    world.fails(
        3,
        &format!("post {PULL} --yes --verdict comment --guidance 'Keep the signs.'"),
    );
    let file = world.root.path().join("copy");
    Connection::open(world.repo.join(STORE))
        .unwrap()
        .execute("VACUUM INTO ?", [file.to_str()])
        .unwrap();
    std::fs::read(file).unwrap()
}

/// Each release that changes the store's format adds a file to `fixtures/stores`, and every one must open whole.
#[test]
fn stores_of_every_release_open() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/stores");
    let current = store_of_this_version();
    if let Some(name) = std::env::var_os("KEEP_STORE") {
        std::fs::write(folder.join(name), &current).unwrap();
    }
    let mut stores = Vec::new();
    for file in folder.read_dir().unwrap() {
        stores.push(std::fs::read(file.unwrap().path()).unwrap());
    }
    assert!(!stores.is_empty(), "no store of an earlier release");
    stores.push(current);
    for store in stores {
        let whole = contents_of(&store);
        insta::allow_duplicates! { insta::assert_snapshot!("whole_store", whole); }
    }
}

/// What the commands show of a store.
fn contents_of(store: &[u8]) -> String {
    let (world, _server) = regression_on_github();
    world.write(STORE, store);
    let mut shown = String::new();
    for finding in world.findings(PULL) {
        let fields =
            ["title", "state", "evidence", "drop_reason"].map(|field| finding[field].to_string());
        shown += &format!("{}\n", fields.join(" "));
    }
    let draft = world.json(&format!("post {PULL} --dry-run"));
    has(text(&draft["body"]), "Keep the signs.");
    shown + &world.ok("stats") + &world.ok("land status")
}

#[test]
fn findings_can_be_read_when_nothing_can_be_written() {
    let world = World::plain();
    world.import("topic", &json!([{ "title": "Kept" }]));
    let id = world.finding("topic", "Kept")["id"].clone();
    let with_full_disk = |words: &str| {
        let script = format!("trap '' XFSZ; ulimit -f 0; exec {BINARY} {words} 2>&1");
        let output = world.command("sh").args(["-c", &script]).output().unwrap();
        (
            output.status.code(),
            String::from_utf8_lossy(&output.stdout).into_owned(),
        )
    };
    let (code, said) = with_full_disk("findings topic");
    has(&said, "Kept");
    assert_eq!(code, Some(0));
    let (code, said) = with_full_disk(&format!("decide topic {id} confirm"));
    has(&said, "nothing was saved");
    assert_eq!(code, Some(3));
}

#[test]
fn a_large_suite_does_not_grow_the_store_with_each_push() {
    let script = r#"{
        echo '<testsuite>'
        seq 20000 | sed 's|.*|<testcase classname="suite" name="case_&"/>|'
        for name in first second; do
            echo "<testcase classname='suite' name='$name'>"
            ! grep -q $name broken || echo '<failure/>'
            echo '</testcase>'
        done
        echo '</testsuite>'
    } > out.xml
    ! grep -q failure out.xml"#;
    let settings = "[[verify.tests]]\ncommand = 'sh run.sh'\njunit = 'out.xml'\n";
    let world = World::new(
        &[
            (".tribunal.toml", settings),
            ("run.sh", script),
            ("broken", ""),
        ],
        &[("broken", "first")],
    );
    let store_size = || std::fs::metadata(world.repo.join(STORE)).unwrap().len();
    world.ok("verify topic --only tests");
    let size_with_one_run = store_size();
    world.decide("topic", "first", "confirm");
    world.commit("Mend one and break the other", &[("broken", "second")]);
    world.ok("verify topic --only tests");
    let mending_head = world.git("rev-parse HEAD");
    for push in 0..4 {
        world.commit("Go on", &[("broken", &format!("second {push}"))]);
        world.ok("verify topic --only tests");
    }
    assert!(
        store_size() < 3 * size_with_one_run,
        "{} after {size_with_one_run}",
        store_size()
    );

    world.git(&format!("reset --hard {mending_head}"));
    assert_eq!(world.finding("topic", "first")["state"], "addressed");
    has(
        &world.ok(&format!("post topic --head {mending_head}")),
        "20001 pass",
    );
}
