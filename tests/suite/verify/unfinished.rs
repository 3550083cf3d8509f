//! A verification that is stopped keeps what it finished, and is not taken as done.

use std::time::Duration;

use super::{ADDS, GOOD};
use crate::support::{World, has, lacks};

#[test]
fn a_killed_run_withholds_approval_until_that_same_work_finishes() {
    let world = World::new(
        &[("calc.py", GOOD), ("test_calc.py", ADDS)],
        &[("notes.txt", "")],
    );
    world.settings("[verify.checks]\nslow = \"sleep 600\"\n");
    let mut verifying = world.tribunal("verify topic").spawn().unwrap();
    let has_passed = || world.ok("post topic --dry-run").contains("1 pass");
    let passed_in_time = (0..600).any(|_| {
        std::thread::sleep(Duration::from_millis(100));
        has_passed()
    });
    verifying.kill().unwrap();
    verifying.wait().unwrap();
    assert!(
        passed_in_time,
        "the tests' run is stored while the check still runs"
    );

    world.ok("verify topic --high-risk");
    let review = world.ok("post topic --dry-run");
    has(&review, "1 pass");
    lacks(&review, "VERDICT: APPROVE");
    world.settings("");
    world.ok("verify topic");
    has(&world.ok("post topic --dry-run"), "VERDICT: APPROVE");
}
