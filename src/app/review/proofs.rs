//! Has the model write proofs, runs them, and lets it try again with what each run printed.
//!
//! A proof is a test that should pass on the base and fail on the head. It is evidence only through its run.

use super::common::read_code;
use super::second_looks::{code_for, named_definitions};
use super::session::{ModelSession, Question, ReplyQuality};
use crate::app::open_change::OpenChange;
use crate::app::verify::{
    Risks, VerifyRequest, not_high_risk, proof_of, proof_place, risks, verify,
};
use crate::domain::answer::Answer;
use crate::domain::claim::{Origin, ProofFile, Severity};
use crate::domain::finding::{Evidence, Finding};
use crate::domain::ids::FindingId;
use crate::domain::path::RepoPath;
use crate::domain::run::{Outcome, Run};
use crate::domain::text::clip;
use crate::error::{ErrorKind, Result};
use crate::review::context::ContextFinder;
use crate::review::replies::{self, ProofReply};
use crate::review::{checks, prompts, proof_examples};
use crate::verify::{Progress, Proof, VerifyOptions, Watch};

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
            Some(proof) => runs.extend(run_proof(open, &finding.id, proof, session.watch)?),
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
        let tests = ask_for_tests(open, session, &attempts)?;
        let mut to_repeat = Vec::new();
        for (mut attempt, test) in attempts.into_iter().zip(tests) {
            let Some(content) = test else { continue };
            let proof = Proof::File {
                file: ProofFile {
                    path: attempt.path.clone(),
                    content: content.clone(),
                },
                is_placed: true,
            };
            let Some(run) = run_proof(open, &attempt.finding.id, proof, session.watch)? else {
                continue;
            };
            if matches!(
                run.outcome,
                Outcome::Inconclusive | Outcome::DoesNotReproduce
            ) && run.wants_fetch.is_none()
            {
                attempt.prompt += &prompts::fenced(
                    "Your earlier test, which did not show the finding",
                    &content,
                );
                attempt.prompt += &prompts::fenced("Its run", &result_of(&run));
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
    let parts = [
        prompts::finding(finding),
        prompts::description(&open.change),
        code_for(finder, finding, named_definitions(finder, finding)?),
        proof_examples::tests_and_set_up(
            finder.corpus,
            finding.anchor.path().unwrap_or_default(),
            &path,
        ),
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
    attempts: &[ProofAttempt<'_>],
) -> Result<Vec<Option<String>>> {
    let question_of = |attempt: &ProofAttempt<'_>| {
        Question::new(
            format!("the proof of {}", attempt.finding.id),
            attempt.instructions.clone(),
            attempt.prompt.clone(),
            prompts::proof_schema(),
        )
    };
    let mut tests = vec![None; attempts.len()];
    session.ask(
        open,
        &attempts.iter().map(question_of).collect::<Vec<_>>(),
        |open, index, reply| {
            match replies::proof(&reply) {
                None => return Ok(ReplyQuality::Faulty("the reply has no `proof`")),
                Some(ProofReply::Declined) => {}
                Some(ProofReply::Test(content)) => tests[index] = Some(content),
                Some(ProofReply::Excuse(stance, text)) => {
                    let answer = Answer {
                        finding: attempts[index].finding.id.clone(),
                        head: open.change.head.clone(),
                        stance,
                        text,
                    };
                    open.store.append(&open.change.key, [&answer])?;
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
    watch: Watch<'_>,
) -> Result<Option<Run>> {
    let verified = verify(
        open,
        &VerifyRequest::Finding(id.clone(), Some(proof)),
        VerifyOptions::default(),
        watch,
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

/// It has no times in it, so that asking again finds the reply in the cache.
fn result_of(run: &Run) -> String {
    format!(
        "{}: {}\n{}",
        run.outcome,
        run.summary,
        clip(&run.excerpt, OUTPUT_CHARS)
    )
}
