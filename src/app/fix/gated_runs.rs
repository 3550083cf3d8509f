//! The runs that decide a push or a merge, and putting what the gate says of them into words.

use crate::app::open::ResolvedChange;
use crate::app::open_change::OpenChange;
use crate::app::verify::with_verifier;
use crate::domain::change::Change;
use crate::domain::gate::Objection;
use crate::domain::ids::{ChangeKey, CommitId};
use crate::domain::run::Run;
use crate::domain::text::{clip, some_of};
use crate::error::Result;
use crate::git::trust::trusted_commit;
use crate::verify::{VerifyOptions, Watch, verify_change};

const OBJECTIONS_DESCRIBED: usize = 10;

/// A change of its own between two commits, whose runs and findings stay apart from those of `open`.
pub fn derived_change(
    open: &OpenChange,
    name: &str,
    base: &CommitId,
    head: &CommitId,
) -> Result<OpenChange> {
    let change = Change {
        key: ChangeKey::new(format!("{} {name}", open.key())),
        base: base.clone(),
        base_tip: base.clone(),
        head: head.clone(),
        pull: None,
        uncommitted: None,
        // Its base can be a stranger's commit, so only what was trusted before is trusted now.
        base_is_protected: false,
        default_branch_tip: Some(trusted_commit(&open.repo, &open.change)?),
        ..open.change.clone()
    };
    OpenChange::connect(
        &open.app,
        &ResolvedChange {
            change,
            ..open.resolved()
        },
    )
}

/// Every test and check, or the `pre_push` commands in their place. These runs raise no findings.
pub fn gate_runs(open: &mut OpenChange, fetch: bool, watch: Watch<'_>) -> Result<Vec<Run>> {
    let options = VerifyOptions {
        is_gate_run: true,
        fetch,
        ..VerifyOptions::default()
    };
    with_verifier(open, options, watch, |_, verifier| {
        Ok(verify_change(verifier, &mut |_| Ok(()))?.runs)
    })
}

pub fn names_of(objections: &[Objection<'_>]) -> String {
    some_of(&objections.iter().map(Objection::name).collect::<Vec<_>>())
}

/// A one-line reason, and the failures in full for an agent or a person to work from.
pub fn describe_objections(objections: &[Objection<'_>]) -> (String, String) {
    let mut evidence = String::new();
    for Objection { run, test } in objections.iter().take(OBJECTIONS_DESCRIBED) {
        let (name, detail) = test.map_or((&run.summary, &run.excerpt), |test| {
            (&test.name, &test.detail)
        });
        evidence += &format!("$ {}\n{name}\n{detail}\n", clip(&run.command, 200));
    }
    let reason = match objections
        .first()
        .and_then(|objection| objection.run.finding.as_ref())
    {
        Some(id) => format!("the proof of finding {id} does not pass yet"),
        None => format!("the gate fails: {}", names_of(objections)),
    };
    (reason, evidence)
}
