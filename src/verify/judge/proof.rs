//! Whether a proof shows a finding: it must run the finding's code, fail on the head, and pass somewhere.

use crate::domain::run::{Outcome, TestStatus};
use crate::verify::report::{FailureKind, Report, TestCase, TestId};

/// A side on which a true proof passes.
#[derive(Clone, Copy)]
pub enum Control<'a> {
    Base(&'a Report),
    /// The head with the finding's suggested fix.
    Fix(&'a Report),
}

#[derive(Clone, Debug, PartialEq)]
pub struct ProofVerdict {
    pub outcome: Outcome,
    pub summary: String,
    /// The failure that decided it.
    pub decisive: Option<TestId>,
}

/// The reports hold only the proof's own tests. `code` is the finding's file, if that is code that a run can load.
pub fn judge_proof(head: &Report, control: Control<'_>, code: Option<&str>) -> ProofVerdict {
    let inconclusive = |summary: String| ProofVerdict {
        outcome: Outcome::Inconclusive,
        summary,
        decisive: None,
    };
    if let Some(reason) = &head.not_ready {
        return inconclusive(reason.clone());
    }
    let failures = head
        .cases
        .iter()
        .filter(|(_, case)| case.status > TestStatus::Pass);
    let verdicts = failures.map(|(id, case)| {
        let (outcome, reason) = judge_failure(id, case, control);
        ProofVerdict {
            outcome,
            summary: format!("{id}, {reason}"),
            decisive: Some(id.clone()),
        }
    });
    let strongest = verdicts.min_by_key(|verdict| {
        (
            verdict.outcome != Outcome::Reproduces,
            verdict.outcome != Outcome::PreExisting,
        )
    });
    let passed = head
        .cases
        .iter()
        .find(|(_, case)| case.status == TestStatus::Pass);
    let verdict = match (strongest, passed) {
        (Some(verdict), _) => verdict,
        (None, Some((id, _))) if !head.has_status(TestStatus::Skip) => ProofVerdict {
            outcome: Outcome::DoesNotReproduce,
            summary: format!("{id}, head passes"),
            decisive: None,
        },
        (None, _) => inconclusive("the proof was skipped, or has no test that ran".into()),
    };
    match code {
        Some(path)
            if verdict.outcome != Outcome::Inconclusive && !head.exercised.contains(path) =>
        {
            ProofVerdict {
                decisive: verdict.decisive,
                ..inconclusive(format!(
                    "the proof never loads {path}, so it says nothing of this finding"
                ))
            }
        }
        _ => verdict,
    }
}

fn judge_failure(id: &TestId, on_head: &TestCase, control: Control<'_>) -> (Outcome, &'static str) {
    let (Control::Base(report) | Control::Fix(report)) = control;
    let on_control = report.case(id);
    let control_status = on_control.map(|case| case.status);
    if on_head.status == TestStatus::Flaky || control_status == Some(TestStatus::Flaky) {
        return (Outcome::Inconclusive, "is flaky");
    }
    if on_head.failure == FailureKind::Sandbox {
        return (
            Outcome::Inconclusive,
            "needs a socket, the network or a path that the sandbox refuses",
        );
    }
    if !on_head.has_failed() {
        return (Outcome::Inconclusive, "does not build or load on the head");
    }
    let control_passes = match control_status {
        Some(status) => status == TestStatus::Pass,
        None => on_head.has_crashed() && report.ran() && !report.has_failures(),
    };
    match control {
        Control::Base(_) if control_passes && on_head.has_crashed() => {
            (Outcome::Reproduces, "base passes, head crashes or hangs")
        }
        Control::Base(_) if control_passes => (Outcome::Reproduces, "base passes, head fails"),
        Control::Fix(_) if control_passes => (
            Outcome::Reproduces,
            "head fails, and passes with the suggested fix",
        ),
        Control::Fix(_) => (
            Outcome::Inconclusive,
            "fails on the head, and does not pass with the suggested fix either",
        ),
        Control::Base(_)
            if on_control.is_some_and(fails_by_behaviour)
                && on_head.failure == FailureKind::Ordinary =>
        {
            (Outcome::PreExisting, "fails on the base too")
        }
        Control::Base(_) => (
            Outcome::Inconclusive,
            "fails on the head, but passes nowhere: it cannot run on the base, and the finding suggests no fix",
        ),
    }
}

fn fails_by_behaviour(case: &TestCase) -> bool {
    case.status == TestStatus::Fail && case.failure == FailureKind::Ordinary
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proof_needs_a_control() {
        let cases = [
            ("p::t=fail", "p::t=pass", Outcome::Reproduces),
            ("p=crash", "p::t=pass", Outcome::Reproduces),
            ("p::t=pass", "p=broken", Outcome::DoesNotReproduce),
            ("p::t=fail", "p::t=fail", Outcome::PreExisting),
            ("p::t=fail", "p=broken", Outcome::Inconclusive),
            ("p::t=fail", "p::t=missing", Outcome::Inconclusive),
            ("p::t=fail", "p::t=bad_call", Outcome::Inconclusive),
            ("p=broken", "p::t=pass", Outcome::Inconclusive),
            ("p::t=flaky", "p::t=pass", Outcome::Inconclusive),
            ("p::t=refused", "p::t=pass", Outcome::Inconclusive),
            ("p::t=pass p::u=skip", "p::t=pass", Outcome::Inconclusive),
            ("", "", Outcome::Inconclusive),
        ];
        for (head, base, expected) in cases {
            let verdict = judge_proof(&Report::of(head), Control::Base(&Report::of(base)), None);
            assert_eq!(verdict.outcome, expected, "{head} against {base}");
        }
    }

    #[test]
    fn a_proof_that_never_loads_the_findings_code_settles_nothing() {
        for head in ["p::t=fail", "p::t=pass"] {
            let verdict = judge_proof(
                &Report::of(head),
                Control::Base(&Report::of("p::t=pass")),
                Some("calc.py"),
            );
            assert_eq!(verdict.outcome, Outcome::Inconclusive);
        }
    }
}
