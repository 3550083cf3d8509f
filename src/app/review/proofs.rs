//! Proofs that the model writes, for the verification lane to run.

use super::asking::{ModelSession, Question};
use crate::app::OpenChange;
use crate::app::review::asking::ask;
use crate::app::review::asking::model_session;
use crate::app::review::second_looks::code_around;
use crate::app::review::with_subject;
use crate::app::slots::PROOFS;
use crate::app::verify;
use crate::app::verify::{Progress, Proof, Watch};
use crate::domain::claim::{Origin, ProofFile};
use crate::domain::finding::Finding;
use crate::domain::path::folder_of;
use crate::domain::role::FileRole;
use crate::domain::text::clip;
use crate::error::Result;
use crate::review::context::Finder;
use crate::review::corpus::Source;
use crate::review::{checks, prompts, replies};

pub(super) fn write_proofs(
    open: &mut OpenChange,
    session: &mut ModelSession<'_>,
    finder: &Finder<'_>,
) -> Result<()> {
    let (finding_set, risks) = (open.finding_set()?, verify::risks(open)?);
    let wanting = finding_set.findings.iter().filter(|finding| {
        verify::not_high_risk(finding, &risks).is_none()
            && finding.lead().source != checks::SOURCE
            && verify::proof_of(open, finding).is_ok_and(|proof| proof.is_none())
    });
    let wanting: Vec<&Finding> = wanting.take(open.app.settings.sandbox.runs / 2).collect();
    ask_for_proofs(open, session, finder, &wanting)
}

fn ask_for_proofs(
    open: &mut OpenChange,
    session: &mut ModelSession<'_>,
    finder: &Finder<'_>,
    findings: &[&Finding],
) -> Result<()> {
    let placed: Vec<_> = findings
        .iter()
        .filter_map(|finding| Some((*finding, verify::proof_place(open, finding).ok()?)))
        .collect();
    let question = |(finding, (path, runner)): &(&Finding, (String, String))| {
        let is_sibling = |source: &&Source| {
            folder_of(&source.path) == folder_of(path)
                && FileRole::of(&source.path) == FileRole::Test
        };
        let example = finder
            .corpus
            .files
            .iter()
            .find(is_sibling)
            .map(|source| format!("{}\n{}", source.path, clip(source.text.content(), 1_500)))
            .unwrap_or_default();
        let user = prompts::finding(finding)
            + &code_around(finder, finding).0
            + &prompts::fenced("A test beside it, for its imports", &example);
        Question::new(
            format!("the proof of {}", finding.id),
            prompts::proving(runner, path),
            user,
            prompts::proof_schema(),
        )
    };
    ask(
        open,
        session,
        &placed.iter().map(question).collect::<Vec<_>>(),
        |open, report, index, reply| {
            let (finding, (path, _)) = &placed[index];
            let proof = replies::proof(&reply).map(|content| Proof::File {
                file: ProofFile {
                    path: path.as_str().into(),
                    content,
                },
                is_placed: true,
            });
            // An empty list is a model that declines, and anything else without a proof is a bad reply.
            if proof.is_none() && !reply.findings.is_empty() {
                report.incomplete.push(format!(
                    "the proof of {}: the reply has no `proof`",
                    finding.id
                ));
            }
            proof.map_or(Ok(()), |proof| {
                open.store
                    .put(&PROOFS, open.key(), finding.id.as_str(), &proof)
            })
        },
    )
}

/// A proof that the model writes for a high-risk finding, if there is a model. Only running it is evidence.
pub(in crate::app) fn written_proof(
    open: &mut OpenChange,
    finding: &Finding,
    watch: Watch<'_>,
) -> Result<Option<Proof>> {
    let is_wanted = matches!(
        finding.lead().origin,
        Origin::Outside | Origin::Review | Origin::Maintainer
    ) && verify::not_high_risk(finding, &verify::risks(open)?).is_none();
    let Some(mut session) = model_session(open, watch)?.filter(|_| is_wanted) else {
        return Ok(None);
    };
    with_subject(open, |open, subject, corpus| {
        ask_for_proofs(
            open,
            &mut session,
            &Finder {
                corpus: corpus()?,
                subject,
            },
            &[finding],
        )
    })?;
    session
        .report
        .incomplete
        .iter()
        .for_each(|why| (watch.listener)(Progress::Line(why.clone())));
    verify::proof_of(open, finding)
}
