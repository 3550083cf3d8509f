//! Handing findings to an agent, pushing its fix, and running the queue.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::{ESC, with_findings};
use crate::support::{World, has, lacks};
use crate::verify::{ADDS, GOOD};

/// The text of the first request to copy in a terminal's output.
fn copied_text(output: &str) -> String {
    let (_, request) = output.split_once("\x1b]52;c;").unwrap();
    let (encoded, _) = request.split_once(['\x1b', '\x07']).unwrap();
    String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).unwrap()
}

#[test]
fn the_brief_has_the_confirmed_findings_and_no_others() {
    let world = with_findings();
    let mut console = world.console("topic", 120, 30);
    console
        .see("3 open")
        .press("Y")
        .see("no finding is confirmed yet")
        .press("ada")
        .see("2 confirmed");
    console
        .press("Y")
        .see("copied a brief of 2 findings")
        .quit();
    let brief = copied_text(&console.raw());
    has(&brief, "1. app.py:13 [error] Result is ignored");
    has(&brief, "2. app.py:15 [note] Unclear name");
    lacks(&brief, "Slow on long input");
    lacks(&brief, "Cache goes stale");
}

#[test]
fn an_agents_fix_is_shown_and_pushed_only_after_a_yes() {
    let world = World::new(
        &[("calc.py", GOOD), ("test_calc.py", ADDS)],
        &[("extra.py", "def double(a):\n    return a\n")],
    );
    world.add_origin();
    let agent = world.write(
        "../agent.sh",
        "printf 'def double(a):\\n    return 2 * a\\n' > extra.py\n",
    );
    world.settings(&format!("[agent]\ncommand = [\"sh\", \"{agent}\"]\n"));
    world.import(
        "topic",
        &json!([{ "title": "Does not double", "path": "extra.py", "line": 2 }]),
    );
    let mut console = world.console("topic", 120, 40);
    console.see("1 open").press("a").see("1 confirmed");
    console
        .press(":fix: fix\r")
        .see("Push it to topic?")
        .see("+    return 2 * a")
        .press(ESC);
    console
        .see("you declined it")
        .see("tribunal fix apply")
        .idle();
    assert_eq!(
        world.git("-C ../origin.git rev-parse topic"),
        world.git("rev-parse topic")
    );
    console
        .press(":fix: fix\r")
        .see("Enter, then y push it")
        .press("yy\r")
        .see_no("Enter, then");
    assert_eq!(
        world.git("-C ../origin.git rev-parse topic"),
        world.git("rev-parse topic")
    );
    console.press("y").see("✓ pushed").see("pull it").quit();
    has(&world.git("-C ../origin.git show topic:extra.py"), "2 * a");
    assert_eq!(
        world.git("log -1 --format=%s topic") + &world.git("status --porcelain"),
        "Change it"
    );
}

#[test]
fn the_queue_lands_what_passes_and_says_why_it_parked_the_rest() {
    let gate = (
        ".tribunal.toml",
        "[fix]\npre_push = [\"! grep -r BROKEN --include=*.txt .\"]\n",
    );
    let world = World::new(&[gate], &[("a.txt", "fine\n")]);
    world.commit_on("bad", "Break it", &[("b.txt", "BROKEN\n")]);
    world.add_origin();
    world.ok("land add topic bad");
    let mut console = world.console("topic", 140, 40);
    console
        .see("No findings yet")
        .press("Q")
        .see("Landing queue: Enter runs it  2/2")
        .press("\r");
    console.see("y run the queue");
    world.commit_on("late", "Not in the question", &[("c.txt", "")]);
    world.ok("land add late");
    console
        .press("y")
        .see("✓ landed")
        .see("◐ queued")
        .see("! parked")
        .press("bad")
        .see("b.txt:BROKEN")
        .quit();
    assert_eq!(
        world.git("-C ../origin.git ls-tree --name-only main"),
        ".tribunal.toml\na.txt"
    );
}
