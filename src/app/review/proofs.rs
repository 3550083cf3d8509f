//! Has the model write proofs and fixes, runs them, and lets it try again with what each run printed.
//!
//! A proof is a test that should pass on the base and fail on the head. It is evidence only through its run.

use super::code_requests::ask_and_show_code;
use super::common::{describe_change, read_code, store_answer};
use super::second_looks::{code_for, named_definitions};
use super::session::{ModelSession, Question, ReplyQuality};
use crate::app::open_change::OpenChange;
use crate::app::verify::{
    Risks, VerifyRequest, keep_proposed_fix, not_high_risk, proof_of, proof_place, risks, verify,
};
use crate::domain::claim::{Origin, ProofFile, Severity};
use crate::domain::finding::{Evidence, Finding};
use crate::domain::ids::FindingId;
use crate::domain::path::{RepoPath, is_inside_checkout};
use crate::domain::role::FileRole;
use crate::domain::run::{Outcome, Run};
use crate::domain::suggestion::{FixOutcome, FixTrial, SuggestedEdit};
use crate::domain::text::clip;
use crate::error::{ErrorKind, Result};
use crate::review::context::ContextFinder;
use crate::review::observed::observed;
use crate::review::proposed_fix::ProposedFix;
use crate::review::replies::{self, ProofReply};
use crate::review::{checks, prompts, proof_examples};
use crate::verify::{Progress, Proof, Watch};

/// A proof runs once on the base and once on the head.
const RUNS_PER_PROOF: usize = 2;
const TRIES: usize = 3;
const OUTPUT_CHARS: usize = 3_000;

/// The conversation about one finding's proof.
struct ProofAttempt<'a> {
    finding: &'a Finding,
    path: RepoPath,
    instructions: String,
    /// It grows by each try and that try's result.
    prompt: String,
}

struct WrittenProof {
    content: String,
    fix: Option<ProposedFix>,
}

fn is_worth_a_proof(finding: &Finding, risks: &Risks) -> bool {
    let lead = finding.lead();
    let is_from_tribunals_tools =
        matches!(lead.origin, Origin::Run(_)) || lead.source == checks::SOURCE;
    let is_settled = finding.state.is_closed()
        || matches!(
            finding.evidence,
            Evidence::Reproduced | Evidence::NotReproduced
        );
    let is_excused = finding
        .answer
        .as_ref()
        .is_some_and(|answer| answer.stance.excuse().is_some());
    // A linter's complaint is about the text of the code, so no test shows it.
    let is_lint = lead.source_and_rule().is_some() && finding.scenario().is_none();
    let matters = (finding.severity <= Severity::Warning && !is_lint)
        || not_high_risk(finding, risks).is_none();
    matters && !is_from_tribunals_tools && !is_settled && !is_excused
}

/// Tries to prove each error and warning, the gravest first, up to as many as one verification may run. Returns each
/// proof's last run.
pub(super) fn prove_findings(
    open: &mut OpenChange,
    session: &mut ModelSession<'_>,
    finder: &ContextFinder<'_>,
) -> Result<Vec<Run>> {
    let finding_set = open.finding_set()?;
    let risks = risks(open)?;
    let limit = open.app.settings.sandbox.runs / RUNS_PER_PROOF;
    let mut runs = Vec::new();
    let mut unproved = Vec::new();
    for finding in finding_set
        .findings
        .iter()
        .filter(|finding| is_worth_a_proof(finding, &risks))
        .take(limit)
    {
        match proof_of(open, finding)? {
            Some(proof) => runs.extend(run_proof(open, &finding.id, proof, session)?),
            None => unproved.push(finding),
        }
    }
    runs.extend(write_and_run_proofs(open, session, finder, &unproved)?);
    Ok(runs)
}

/// The request that runs a finding's proof. If it has none, a model is asked for one. `None` if there is still none.
pub fn proof_request(
    open: &mut OpenChange,
    id: &FindingId,
    watch: Watch<'_>,
) -> Result<Option<VerifyRequest>> {
    let finding = open.finding_set()?.find(id.as_str())?.clone();
    if proof_of(open, &finding)?.is_none()
        && let Some(mut session) = ModelSession::start(open, watch)?
        && is_worth_a_proof(&finding, &risks(open)?)
    {
        let code = read_code(open)?;
        write_and_run_proofs(open, &mut session, &code.context_finder()?, &[&finding])?;
        for failure in session.report.incomplete {
            (watch.listener)(Progress::Line(failure));
        }
    }
    Ok(proof_of(open, &finding)?.map(|proof| VerifyRequest::Finding(finding.id, Some(proof))))
}

fn write_and_run_proofs(
    open: &mut OpenChange,
    session: &mut ModelSession<'_>,
    finder: &ContextFinder<'_>,
    findings: &[&Finding],
) -> Result<Vec<Run>> {
    let mut attempts = Vec::new();
    for finding in findings {
        attempts.extend(first_attempt(open, finder, finding)?);
    }
    let mut last_runs: Vec<Run> = Vec::new();
    for _ in 0..TRIES {
        let replies = ask_for_tests(open, session, finder, &attempts)?;
        let mut to_repeat = Vec::new();
        for (mut attempt, reply) in attempts.into_iter().zip(replies) {
            let Some(WrittenProof { content, fix }) = reply else {
                continue;
            };
            let id = &attempt.finding.id;
            let edit = match &fix {
                Some(fix) => edit_for(open, fix, attempt.finding)?,
                None => None,
            };
            if let Some(edit) = &edit {
                keep_proposed_fix(open, id, edit.clone())?;
            }
            let file = ProofFile {
                path: attempt.path.clone(),
                content: content.clone(),
            };
            let Some(run) = run_proof(
                open,
                id,
                Proof::File {
                    file,
                    is_placed: true,
                },
                session,
            )?
            else {
                continue;
            };
            if let Some(problem) = problem_to_mend(&run, fix.is_some(), edit.as_ref()) {
                attempt.prompt += &prompts::fenced("Your earlier test", &content);
                if let Some(fix) = &fix {
                    attempt.prompt += &prompts::fenced(
                        "Your earlier fix",
                        &format!("{}\n{}\nreplaced by\n{}", fix.path, fix.old, fix.new),
                    );
                }
                attempt.prompt += &prompts::fenced("What went wrong", &problem);
                to_repeat.push(attempt);
            }
            last_runs.retain(|earlier| earlier.subject != run.subject);
            last_runs.push(run);
        }
        attempts = to_repeat;
    }
    Ok(last_runs)
}

/// `None` if no runner could take a proof of this finding.
fn first_attempt<'a>(
    open: &mut OpenChange,
    finder: &ContextFinder<'_>,
    finding: &'a Finding,
) -> Result<Option<ProofAttempt<'a>>> {
    let Some((path, runner)) = unless_refused(proof_place(open, finding), &finding.id)? else {
        return Ok(None);
    };
    let finding_set = open.finding_set()?;
    let runs: Vec<&Run> = finding_set.current_runs(&open.change).collect();
    let parts = [
        prompts::finding(finding),
        describe_change(open)?,
        observed(&runs, &[finding.anchor.path().unwrap_or_default()]),
        code_for(finder, finding, named_definitions(finder, finding)?),
        proof_examples::tests_and_set_up(finder, finding.anchor.path().unwrap_or_default(), &path),
        proof_examples::language_version(&open.repo, &open.change.head, &path)?,
    ];
    Ok(Some(ProofAttempt {
        finding,
        instructions: prompts::proof_instructions(&runner, &path),
        path,
        prompt: parts.concat(),
    }))
}

/// For each attempt, the test that the model wrote, if it wrote one.
fn ask_for_tests(
    open: &mut OpenChange,
    session: &mut ModelSession<'_>,
    finder: &ContextFinder<'_>,
    attempts: &[ProofAttempt<'_>],
) -> Result<Vec<Option<WrittenProof>>> {
    let question_of = |attempt: &ProofAttempt<'_>| {
        Question::new(
            format!("the proof of {}", attempt.finding.id),
            attempt.instructions.clone(),
            attempt.prompt.clone(),
            prompts::proof_schema(),
        )
    };
    let mut tests: Vec<_> = attempts.iter().map(|_| None).collect();
    ask_and_show_code(
        open,
        session,
        finder,
        attempts.iter().map(question_of).collect(),
        |open, index, reply| {
            match replies::proof(&reply) {
                None => return Ok(ReplyQuality::Faulty("the reply has no `proof`")),
                Some(ProofReply::Declined) => {}
                Some(ProofReply::Test(content, fix)) => {
                    tests[index] = Some(WrittenProof { content, fix })
                }
                Some(ProofReply::Excuse(stance, text)) => {
                    store_answer(open, &attempts[index].finding.id, stance, text)?;
                }
            }
            Ok(ReplyQuality::Usable)
        },
    )?;
    Ok(tests)
}

fn run_proof(
    open: &mut OpenChange,
    id: &FindingId,
    proof: Proof,
    session: &ModelSession<'_>,
) -> Result<Option<Run>> {
    let verified = verify(
        open,
        &VerifyRequest::Finding(id.clone(), Some(proof)),
        session.verify_options,
        session.watch,
    );
    Ok(unless_refused(verified, id)?.and_then(|mut verified| verified.runs.pop()))
}

/// One finding that cannot have a proof must not stop the others.
fn unless_refused<T>(result: Result<T>, id: &FindingId) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind == ErrorKind::Input => {
            tracing::debug!(finding = %id, %error, "no proof can be run");
            Ok(None)
        }
        result => result.map(Some),
    }
}

/// `None` if the fix is not an edit of the head's product code. One that edits tests could make any proof pass.
fn edit_for(
    open: &OpenChange,
    fix: &ProposedFix,
    finding: &Finding,
) -> Result<Option<SuggestedEdit>> {
    if !is_inside_checkout(&fix.path) || FileRole::of(&fix.path).is_test() {
        return Ok(None);
    }
    let Some(entry) = open.repo.entry(&open.change.head, &fix.path)? else {
        return Ok(None);
    };
    Ok(fix.edit_in(&open.repo.text(entry)?, &finding.anchor))
}

/// What another try could mend. It has no times in it, so that asking again finds the reply in the cache.
fn problem_to_mend(run: &Run, has_fix: bool, edit: Option<&SuggestedEdit>) -> Option<String> {
    let mut problem = String::new();
    if run.wants_fetch.is_some()
        || run.outcome == Outcome::PreExisting
        || run.fixes.iter().any(FixTrial::is_tested)
    {
        return None;
    }
    if run.outcome != Outcome::Reproduces {
        let output = clip(&run.excerpt, OUTPUT_CHARS);
        problem += &format!(
            "The test did not show the finding. {}: {}\n{output}\n",
            run.outcome, run.summary
        );
    }
    if has_fix && edit.is_none() {
        problem += "The fix was not used: `fix_old` must be whole lines of product code, as they are after the change.\n";
    }
    if let Some(trial) = run.fixes.iter().find(|trial| Some(&trial.edit) == edit)
        && trial.outcome != FixOutcome::Inconclusive
    {
        let output = clip(&trial.excerpt, OUTPUT_CHARS);
        problem += &format!(
            "The test shows the finding. With your fix, {}.\n{output}\n",
            trial.summary
        );
    }
    (!problem.is_empty()).then_some(problem)
}
