//! Coverage, mutants and behaviour differences in the console.

use super::ESC;
use crate::support::{World, has, text};

#[test]
fn the_demo_shows_a_difference_a_mutant_and_a_missed_line_and_posts_a_test() {
    let mut world = World::plain();
    world.set("TRIBUNAL_EVIDENCE_SECONDS", "900");
    let folder = world.repo.with_file_name("demo");
    world.ok(&format!("demo --into {}", folder.display()));
    world.repo = folder;
    world.ok("verify simpler-budget");

    let mut console = world.console("simpler-budget", 170, 44);
    console.see("Where to look").see("░ 1 not run").see("20░+");
    console
        .press(".")
        .see("no test runs usage/budget.py:20 (1 of 1)");
    console
        .press("kkkkkkL")
        .see("test_budget.py::BudgetTest::test_status")
        .press(ESC)
        .see_no("The tests of");
    console
        .press("O")
        .see("observations")
        .see("≠ split_budget(")
        .see("± No test notices")
        .press("\r")
        .see_no("± The");
    console
        .press("I")
        .see("self.assertEqual(split_budget(")
        .press("\r")
        .see("the test goes out with the review");
    let finding = world.finding("simpler-budget", "split_budget(");
    assert_eq!(finding["state"], "confirmed");
    has(
        text(&finding["body"]),
        "def test_result_is_unchanged(self):",
    );
}
