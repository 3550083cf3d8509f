//! Turning a change's confirmed findings into a repair: their suggestions first, and an agent for the rest.

use super::rounds::{FixPermissions, FixResult, ProofToPass, RepairTask, repair_in_rounds};
use crate::app::open_change::OpenChange;
use crate::app::post;
use crate::app::suggestions::apply_suggestions;
use crate::app::verify::{self, KindSet, VerifyOptions, VerifyRequest, Watch};
use crate::domain::finding::Finding;
use crate::domain::ids::FindingId;
use crate::domain::run::RunKind;
use crate::domain::text::{clip, count, one_line};
use crate::domain::unattended::NO_FIX_LABEL;
use crate::error::{Error, Result};
use crate::render::defuse;
use crate::render::finding::agent_brief;
use crate::review::prompts;

pub fn forbids_fixes(open: &OpenChange) -> Result<bool> {
    let Some(pull) = &open.change.pull else {
        return Ok(false);
    };
    let labels = open
        .app
        .forge(&pull.host)?
        .pull(&pull.repo, pull.number)?
        .labels;
    Ok(labels
        .iter()
        .any(|label| label.eq_ignore_ascii_case(NO_FIX_LABEL)))
}

/// Makes a commit that fixes the confirmed findings. Also returns the findings that nothing could be done about.
pub fn fix(
    open: &mut OpenChange,
    permissions: FixPermissions,
    watch: Watch<'_>,
) -> Result<(FixResult, Vec<FindingId>)> {
    let head = open.change.head.clone();
    let finding_set = open.finding_set()?;
    post::require_seen_head(open, &head)?;
    if forbids_fixes(open)? {
        return Err(Error::input(format!(
            "the label {NO_FIX_LABEL} forbids automatic fixes here"
        ))
        .hint("Remove the label, or fix it by hand."));
    }
    let upheld: Vec<&Finding> = finding_set
        .findings
        .iter()
        .filter(|finding| finding.state.is_upheld())
        .collect();
    let (edits, suggested) = apply_suggestions(open, &upheld)?;
    let has_agent = !open.app.settings.agent.command.is_empty();
    let (to_fix, left): (Vec<&Finding>, Vec<&Finding>) = upheld
        .iter()
        .partition(|finding| has_agent || suggested.contains(&finding.id));
    if to_fix.is_empty() {
        let hint = if left.is_empty() {
            "Confirm a finding first."
        } else {
            "None has a suggestion; set `command` under [agent] in your settings for the rest."
        };
        return Err(Error::input("there is nothing that can be fixed").hint(hint));
    }
    require_dependencies(open, permissions, watch)?;

    let mut proofs = Vec::new();
    for finding in &to_fix {
        if let Some(proof) = verify::proof_of(open, finding)? {
            proofs.push(ProofToPass {
                finding: finding.id.clone(),
                path: finding.anchor.path().map(Into::into),
                proof,
            });
        }
    }
    let for_agent: Vec<&Finding> = to_fix
        .iter()
        .copied()
        .filter(|finding| !suggested.contains(&finding.id))
        .collect();
    let repair = RepairTask {
        start: open.repo.edited_tree(&head, &edits)?,
        parents: vec![head.clone()],
        baseline: head,
        task: agent_task(&for_agent),
        message: commit_message(open, &to_fix),
        proofs,
        fixed_origins: to_fix
            .iter()
            .map(|finding| finding.lead().origin.clone())
            .collect(),
        quarantined: Vec::new(),
        conflicts: Vec::new(),
    };
    let result = repair_in_rounds(open, &repair, permissions, watch)?;
    Ok((
        result,
        left.into_iter().map(|finding| finding.id.clone()).collect(),
    ))
}

/// Runs the change's own tests, so that any question about its dependencies is asked before an agent starts.
fn require_dependencies(
    open: &mut OpenChange,
    permissions: FixPermissions,
    watch: Watch<'_>,
) -> Result<()> {
    let options = VerifyOptions {
        fetch: permissions.fetch,
        kinds: KindSet::only(&[RunKind::Tests, RunKind::Check]),
        ..VerifyOptions::default()
    };
    let verified = verify::verify(open, &VerifyRequest::Change, options, watch)?;
    match verified
        .runs
        .iter()
        .find_map(|run| run.wants_fetch.as_ref())
    {
        Some(difference) => Err(Error::input(format!(
            "its dependencies differ from the trusted base's:\n{}",
            clip(difference, 4_000)
        ))
        .hint("If you agree to fetch them, add --fetch.")),
        None => Ok(()),
    }
}

fn agent_task(findings: &[&Finding]) -> String {
    if findings.is_empty() {
        return String::new();
    }
    let brief = agent_brief("", findings);
    let without_heading = brief.split_once('\n').map_or("", |(_, findings)| findings);
    prompts::fenced("Confirmed review findings", without_heading)
}

fn commit_message(open: &OpenChange, findings: &[&Finding]) -> String {
    let is_public = open.change.pull.as_ref().is_some_and(|pull| pull.is_public);
    let named = findings
        .iter()
        .filter(|finding| !(is_public && finding.is_security()));
    let titles: String = named
        .map(|finding| format!("\n- {}", defuse::plain(&one_line(finding.title()))))
        .collect();
    format!(
        "Fix {}\n{titles}\n",
        count(findings.len(), "review finding")
    )
}
