//! Asks the model to write proofs. A proof is a test that should pass on the base and fail on the head.
//!
//! The proofs are only stored here. One counts as evidence once verification has run it.

use super::common::read_code;
use super::second_looks::{code_for, named_definitions};
use super::session::{ModelSession, Question, ReplyQuality};
use crate::app::OpenChange;
use crate::app::slots::PROOFS;
use crate::app::verify::{
    Progress, Proof, VerifyRequest, Watch, not_high_risk, proof_of, proof_place, risks,
};
use crate::domain::claim::{Origin, ProofFile};
use crate::domain::finding::Finding;
use crate::domain::ids::FindingId;
use crate::domain::path::folder_of;
use crate::domain::role::FileRole;
use crate::domain::text::clip;
use crate::error::{ErrorKind, Result};
use crate::review::context::ContextFinder;
use crate::review::corpus::Corpus;
use crate::review::{checks, prompts, replies};

const EXAMPLE_CHARS: usize = 1_500;
/// A proof runs once on the base and once on the head.
const RUNS_PER_PROOF: usize = 2;

/// Asks for a proof of each high-risk finding that has none, up to as many as one verification may run.
pub(super) fn write_proofs(
    open: &mut OpenChange,
    session: &mut ModelSession<'_>,
    finder: &ContextFinder<'_>,
) -> Result<()> {
    let finding_set = open.finding_set()?;
    let risks = risks(open)?;
    let limit = open.app.settings.sandbox.runs / RUNS_PER_PROOF;
    let mut unproved = Vec::new();
    for finding in &finding_set.findings {
        if unproved.len() == limit {
            break;
        }
        let is_high_risk = not_high_risk(finding, &risks).is_none();
        if is_high_risk
            && finding.lead().source != checks::SOURCE
            && proof_of(open, finding)?.is_none()
        {
            unproved.push(finding);
        }
    }
    ask_for_proofs(open, session, finder, &unproved)
}

/// The request that runs a finding's proof. If it has none, a model is asked for one. `None` if there is still none.
pub fn proof_request(
    open: &mut OpenChange,
    id: &FindingId,
    watch: Watch<'_>,
) -> Result<Option<VerifyRequest>> {
    let finding = open.finding_set()?.find(id.as_str())?.clone();
    let proof = match proof_of(open, &finding)? {
        Some(proof) => Some(proof),
        None => ask_for_proof(open, &finding, watch)?,
    };
    Ok(proof.map(|proof| VerifyRequest::Finding(finding.id, Some(proof))))
}

/// Asks for a proof of one finding, if it is high-risk and a model is chosen.
fn ask_for_proof(
    open: &mut OpenChange,
    finding: &Finding,
    watch: Watch<'_>,
) -> Result<Option<Proof>> {
    let Some(mut session) = ModelSession::start(open, watch)? else {
        return Ok(None);
    };
    let is_from_run = matches!(finding.lead().origin, Origin::Run(_));
    if is_from_run || not_high_risk(finding, &risks(open)?).is_some() {
        return Ok(None);
    }
    let code = read_code(open)?;
    ask_for_proofs(open, &mut session, &code.context_finder()?, &[finding])?;
    for failure in session.report.incomplete {
        (watch.listener)(Progress::Line(failure));
    }
    proof_of(open, finding)
}

fn ask_for_proofs(
    open: &mut OpenChange,
    session: &mut ModelSession<'_>,
    finder: &ContextFinder<'_>,
    findings: &[&Finding],
) -> Result<()> {
    let mut questions = Vec::new();
    let mut asked = Vec::new();
    for finding in findings {
        match proof_place(open, finding) {
            Ok((path, runner)) => {
                questions.push(proof_question(finder, finding, &path, &runner)?);
                asked.push((finding, path));
            }
            Err(error) if error.kind == ErrorKind::Input => {
                tracing::debug!(finding = %finding.id, %error, "no proof is asked for");
            }
            Err(error) => return Err(error),
        }
    }
    session.ask(open, &questions, |open, index, reply| {
        // An empty list means that the model declines.
        if reply.findings.is_empty() {
            return Ok(ReplyQuality::Usable);
        }
        let Some(content) = replies::proof(&reply) else {
            return Ok(ReplyQuality::Faulty("the reply has no `proof`"));
        };
        let (finding, path) = &asked[index];
        let proof = Proof::File {
            file: ProofFile {
                path: path.clone(),
                content,
            },
            is_placed: true,
        };
        open.store
            .put(&PROOFS, open.key(), finding.id.as_str(), &proof)?;
        Ok(ReplyQuality::Usable)
    })
}

fn proof_question(
    finder: &ContextFinder<'_>,
    finding: &Finding,
    path: &str,
    runner: &str,
) -> Result<Question> {
    let code = code_for(finder, finding, named_definitions(finder, finding)?);
    Ok(Question::new(
        format!("the proof of {}", finding.id),
        prompts::proof_instructions(runner, path),
        prompts::finding(finding) + &code + &example_test(finder.corpus, folder_of(path)),
        prompts::proof_schema(),
    ))
}

/// The part of a prompt that shows the start of a test in `folder`. It is empty if the folder has no test.
fn example_test(corpus: &Corpus, folder: &str) -> String {
    let mut files = corpus.files.iter();
    let Some(test) = files
        .find(|file| folder_of(&file.path) == folder && FileRole::of(&file.path) == FileRole::Test)
    else {
        return String::new();
    };
    let text = format!(
        "{}\n{}",
        test.path,
        clip(test.text.content(), EXAMPLE_CHARS)
    );
    prompts::fenced("A test beside it, for its imports", &text)
}
