//! Test reports, damaged, cut off and as Windows saves them.

use proptest::prelude::*;
use proptest::sample::Index;

use super::tap::TapReader;
use super::{junit, line_coverage};
use crate::fuzzing::{as_saved_on_windows, damage, seeded};
use crate::verify::report::Report;

const JUNIT: &str = "<?xml version='1.0'?>\n<testsuites>\n<testsuite name='s'>\n<testcase classname='a.B' name='adds[1]'/>\n\
    <testcase classname='a.B' name='halves'>\n<failure message='no &#27;'>at B:2</failure>\n</testcase>\n</testsuite>\n</testsuites>";
const TAP: &str = "TAP version 14\n# Subtest: a.js\n    ok 1 - adds\n    not ok 2 - halves\n      ---\n      at: 2\n      ...\nnot ok 1 - a.js\n1..1";
const LCOV: &str = "SF:src\\a.py\nDA:1,3\nDA:2,0,checksum\nend_of_record\n";
const COBERTURA: &str = "<coverage>\n<class filename='src/a.py'>\n<line number='1' hits='3'/>\n<line number='2' hits='0'/>\n</class>\n</coverage>";

fn junit_report(content: &[u8]) -> Option<Report> {
    junit::parse(content).ok().map(junit::to_report)
}

fn tap_report(output: &str) -> Option<Report> {
    let mut reader = TapReader::default();
    output.lines().for_each(|line| reader.read(line));
    reader.finish("", false)
}

#[test]
fn a_report_saved_on_windows_gives_the_same_results() {
    let clean = junit_report(JUNIT.as_bytes()).unwrap().statuses();
    for saved in as_saved_on_windows(JUNIT) {
        assert_eq!(junit_report(&saved).unwrap().statuses(), clean);
    }
    for saved in [LCOV, COBERTURA].map(as_saved_on_windows).concat() {
        assert_eq!(
            line_coverage::parse(&saved).unwrap()["src/a.py"],
            [(1, true), (2, false)].into()
        );
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_report_that_is_cut_off_is_never_a_pass(end: Index) {
        prop_assert!(junit_report(&JUNIT.as_bytes()[..end.index(JUNIT.len())]).is_none());
        prop_assert!(tap_report(&TAP[..end.index(TAP.len())]).is_none_or(|report| report.has_failures()));
    }

    #[test]
    fn a_damaged_report_gives_no_more_results_than_it_has_lines(damage in damage()) {
        let reports = [junit_report(damage.done_to(JUNIT).as_bytes()), tap_report(&damage.done_to(TAP))];
        prop_assert!(reports.iter().flatten().all(|report| report.cases.len() <= 9));
        for report in [LCOV, COBERTURA] {
            let files = line_coverage::parse(damage.done_to(report).as_bytes()).unwrap_or_default();
            prop_assert!(files.values().flatten().count() <= 2);
        }
    }
}
