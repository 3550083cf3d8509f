//! Reviewing the work tree, and a jj revision.

use serde_json::{Value, json};

use crate::support::{World, has, lacks, list, numbered, text, with};

fn finding_at(path: &str, line: u32) -> Value {
    json!({ "title": format!("Wrong in {path}"), "path": path, "line": line, "severity": "error" })
}

fn state(world: &World, target: &str, title: &str) -> (String, u64) {
    let finding = world.finding(target, title);
    (
        text(&finding["state"]).into(),
        finding["line"].as_u64().unwrap(),
    )
}

fn files_of(world: &World, target: &str) -> String {
    let change = &world.json(&format!("findings {target}"))["change"];
    world
        .git(&format!(
            "diff --name-only {} {}",
            text(&change["base"]),
            text(&change["head"])
        ))
        .replace('\n', " ")
}

fn edit(world: &World, path: &str, from: &str, to: &str) {
    world.write(
        path,
        std::fs::read_to_string(world.repo.join(path))
            .unwrap()
            .replacen(from, to, 1),
    );
}

#[test]
fn each_scope_has_its_files_and_nothing_of_the_users_is_touched() {
    let world = World::plain();
    world.commit("Ignore", &[(".gitignore", ".env\n")]);
    world.write("staged.py", "a = 1\n");
    world.git("add staged.py");
    edit(&world, "other.py", "compute(2)", "changed(2)");
    world.write("new folder/untracked.py", "b = 2\n");
    world.write(".env", "KEY=never-read\n");
    world.git("init -q inner");
    let hook = world.write(
        ".git/hooks/post-index-change",
        "#!/bin/sh\ntouch hook-ran\n",
    );
    assert!(
        world
            .command("chmod")
            .args(["+x", &hook])
            .status()
            .unwrap()
            .success()
    );
    let index = std::fs::read(world.repo.join(".git/index")).unwrap();

    assert_eq!(
        files_of(&world, "."),
        "new folder/untracked.py other.py staged.py"
    );
    assert_eq!(files_of(&world, ". --staged"), "staged.py");
    assert_eq!(
        files_of(&world, ". --branch"),
        ".gitignore app.py new folder/untracked.py other.py staged.py"
    );
    let rows = world.json("list");
    assert_eq!(
        (
            text(&rows["changes"][0]["target"]),
            text(&rows["changes"][1]["target"])
        ),
        (".", "main...topic")
    );

    assert_eq!(std::fs::read(world.repo.join(".git/index")).unwrap(), index);
    assert!(!world.repo.join("hook-ran").exists());
    assert_eq!(world.git("stash list"), "");
    lacks(
        &world.git("cat-file --batch-all-objects --batch-check"),
        &world.git("hash-object .env"),
    );
    has(
        &world.fails(2, "findings topic --staged"),
        "Give `.` as the target",
    );
    has(&world.fails(2, "land add ."), "Commit it");
}

#[test]
fn work_before_the_first_commit_is_reviewed_too() {
    let world = World::plain();
    world.git("checkout -q --orphan fresh");
    assert_eq!(files_of(&world, "."), "app.py other.py");
}

#[test]
fn decisions_follow_edits_and_go_with_the_commit_that_takes_their_file() {
    let world = World::plain();
    world.commit_on("sibling", "Unrelated", &[("other.py", &numbered(10))]);
    world.git("checkout -q main");
    edit(&world, "app.py", "compute(50)", "wrong(50)");
    edit(&world, "other.py", "compute(5)", "wrong(5)");
    world.import(
        ".",
        &json!([finding_at("app.py", 50), finding_at("other.py", 5)]),
    );
    world.decide(".", "app.py", "confirm");
    world.decide(".", "other.py", "drop");
    edit(&world, "app.py", "value_1 ", "import os\nvalue_1 ");
    assert_eq!(state(&world, ".", "app.py"), ("confirmed".into(), 51));

    world.git("checkout -q -b work");
    world.git("commit -q -m 'Only one file' app.py");
    assert_eq!(state(&world, "work", "app.py"), ("confirmed".into(), 51));
    assert_eq!(world.findings("work").len(), 1);
    assert_eq!(state(&world, ".", "other.py"), ("dropped".into(), 5));
    assert_eq!(world.findings(".").len(), 1);
    assert_eq!(world.findings("sibling").len(), 0);

    world.decide(".", "other.py", "escalate");
    world.decide("work", "app.py", "drop");
    world.git("commit -q -a -m 'The rest'");
    assert_eq!(state(&world, "work", "other.py"), ("escalated".into(), 5));
    assert_eq!(state(&world, "work", "app.py"), ("dropped".into(), 51));
    assert_eq!(world.findings(".").len(), 0);
}

#[test]
fn a_finding_goes_where_its_code_goes() {
    let world = World::plain();
    let review = |line: u32| {
        edit(
            &world,
            "app.py",
            &format!("compute({line})"),
            &format!("wrong({line})"),
        );
        world.import(
            ".",
            &with(
                finding_at("app.py", line),
                "title",
                &json!(format!("Line {line}")),
            ),
        );
        world.decide(".", &format!("Line {line}"), "confirm");
    };
    review(30);
    world.git("stash -q");
    world.commit_on(
        "hotfix",
        "Elsewhere",
        &[("app.py", &(numbered(100) + "more = 1\n"))],
    );
    world.git("stash pop -q");
    world.git("commit -q -a --fixup HEAD");
    world.git("-c sequence.editor=true rebase -q -i --autosquash main");
    world.git("commit -q --amend -m Reworded");
    assert_eq!(state(&world, "topic", "Line 30").0, "confirmed");
    assert_eq!(world.findings("hotfix").len(), 0);

    // Work that is thrown away passes nothing on, and work that is repaired unseen does.
    review(60);
    world.git("checkout -q .");
    review(80);
    edit(&world, "app.py", "wrong(80)", "right(80)");
    world.git("commit -q -a -m Repaired");
    assert_eq!(
        world.finding("topic", "Line 80")["progress"]["status"],
        "changed"
    );
    assert_eq!(world.findings("topic").len(), 2);
}

#[test]
fn the_console_follows_saves_and_shows_an_agents_answer() {
    let world = World::plain();
    edit(&world, "other.py", "compute(5)", "wrong(5)");
    world.import(".", &json!([finding_at("other.py", 5)]));
    let mut console = world.console(".", 150, 40);
    console
        .see("wrong(5)")
        .see("1 open")
        .press("a")
        .see("1 confirmed");
    world.write("deep/down/new.py", "fresh = 1\n");
    console.see("deep/down/new.py");
    world.write("deep/down/new.py", "fresher = 1\n");
    edit(&world, "other.py", "wrong(5)", "right(5)");
    let id = text(&world.finding(".", "other.py")["id"]).to_owned();
    world.ok(&format!("answer . {id} 'It now calls right.'"));
    console
        .see("agent says")
        .see("It now calls right.")
        .see("+ value_5 = right(5)")
        .see("1 to look at again");
    assert_eq!(state(&world, ".", "other.py").0, "confirmed");
    console
        .press(";")
        .see("1 addressed")
        .press("g")
        .see("fresher = 1");
    world.commit("Done", &[]);
    console.see("Nothing is uncommitted");
    assert_eq!(state(&world, "topic", "other.py").0, "addressed");
}

#[test]
fn an_agent_can_do_what_the_skill_says_and_a_fix_is_applied_only_on_request() {
    let world = World::new(
        &[
            ("calc.py", "def add(a, b):\n    return a + b\n"),
            (
                "test_calc.py",
                "from calc import add\n\ndef test_zero():\n    assert add(1, 0) == 1\n",
            ),
        ],
        &[],
    );
    edit(&world, "calc.py", "a + b", "a - b");
    let skill = world.ok("skill");
    let example = skill
        .split("<<'END'\n")
        .nth(1)
        .unwrap()
        .split("\nEND")
        .next()
        .unwrap();
    let mut example: Value = serde_json::from_str(example).unwrap();
    example["suggestion"] = "    return b + a".into();
    let id = text(&world.import(".", &example)["ids"][0]).to_owned();
    assert_eq!(
        world.json(&format!("verify . --finding {id}"))["runs"][0]["outcome"],
        "reproduces"
    );
    world.decide(".", "subtracts", "confirm");
    let fixed = world.json("fix . --yes");
    has(
        &std::fs::read_to_string(world.repo.join("calc.py")).unwrap(),
        "a - b",
    );
    has(
        &world.ok(&format!("fix apply {}", text(&fixed["handback_file"]))),
        "in your files",
    );
    assert_eq!(world.git("status --short"), "M calc.py");
    assert_eq!(world.finding(".", "subtracts")["state"], "addressed");
}

#[test]
fn a_jj_revision_keeps_its_decisions_when_it_is_rewritten() {
    for layout in ["--colocate", "--no-colocate"] {
        let mut world = World::plain();
        world.repo = world.root.path().join("workspace");
        world.write("app.py", numbered(30));
        let jj = |words: &str| {
            let output = world
                .command("jj")
                .args(words.split(' '))
                .env("JJ_USER", "contributor")
                .env("JJ_EMAIL", "contributor@example.invalid")
                .output()
                .unwrap();
            assert!(
                output.status.success(),
                "{}",
                String::from_utf8_lossy(&output.stderr)
            );
            String::from_utf8(output.stdout).unwrap()
        };
        jj(&format!("git init {layout}"));
        jj("commit -m Start");
        edit(&world, "app.py", "compute(20)", "wrong(20)");
        world.import("@", &json!([finding_at("app.py", 20)]));
        world.decide(".", "app.py", "confirm");
        let id = jj("log --no-graph -r @ -T change_id.shortest(4)");
        jj("describe -m Reworded");
        jj("edit @-");
        edit(&world, "app.py", "value_1 ", "import os\nvalue_1 ");
        assert_eq!(
            state(&world, &id, "app.py"),
            ("confirmed".into(), 21),
            "{layout}"
        );
        assert_eq!(list(&world.json("findings @")["findings"]).len(), 0);
        world.decide(&id, "app.py", "confirm");
        has(&world.ok(&format!("post {id}")), "app.py:21");
        has(&world.fails(2, "findings zzzzzq"), "jj:");
        jj(&format!(
            "squash --from {id} --into @ --use-destination-message"
        ));
        assert_eq!(
            state(&world, "@", "app.py"),
            ("confirmed".into(), 21),
            "{layout}"
        );
    }
}
