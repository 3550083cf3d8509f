//! Proofs that the model writes, for the verification lane to run.

use super::asking::{Question, Session};
use crate::app::Case;
use crate::app::slots::PROOFS;
use crate::app::verify::{Progress, Proof, Watch};
use crate::domain::claim::{Origin, ProofFile};
use crate::domain::finding::Finding;
use crate::domain::role::Role;
use crate::domain::text::{clip, folder_of};
use crate::error::Result;
use crate::review::context::Finder;
use crate::review::corpus::Source;
use crate::review::{checks, prompts, replies};

impl Case {
    pub(super) fn write_proofs(&mut self, session: &mut Session<'_>, finder: &Finder<'_>) -> Result<()> {
        let (docket, risks) = (self.docket()?, self.risks()?);
        let wanting = docket.findings.iter().filter(|finding| {
            Self::not_high_risk(finding, &risks).is_none()
                && finding.lead().source != checks::SOURCE
                && self.proof_of(finding).is_ok_and(|proof| proof.is_none())
        });
        let wanting: Vec<&Finding> = wanting.take(self.app.settings.sandbox.runs / 2).collect();
        self.ask_for_proofs(session, finder, &wanting)
    }

    fn ask_for_proofs(&mut self, session: &mut Session<'_>, finder: &Finder<'_>, findings: &[&Finding]) -> Result<()> {
        let placed: Vec<_> =
            findings.iter().filter_map(|finding| Some((*finding, self.proof_place(finding).ok()?))).collect();
        let question = |(finding, (path, runner)): &(&Finding, (String, String))| {
            let is_sibling =
                |source: &&Source| folder_of(&source.path) == folder_of(path) && Role::of(&source.path) == Role::Test;
            let example = finder
                .corpus
                .files
                .iter()
                .find(is_sibling)
                .map(|source| format!("{}\n{}", source.path, clip(source.text.content(), 1_500)))
                .unwrap_or_default();
            let user = prompts::finding(finding)
                + &Self::papers_on(finder, finding).0
                + &prompts::fenced("A test beside it, for its imports", &example);
            Question::new(
                format!("the proof of {}", finding.id),
                prompts::proving(runner, path),
                user,
                prompts::proof_schema(),
            )
        };
        self.ask(session, &placed.iter().map(question).collect::<Vec<_>>(), |case, report, index, reply| {
            let (finding, (path, _)) = &placed[index];
            let proof = replies::proof(&reply)
                .map(|content| Proof::File { file: ProofFile { path: path.clone(), content }, is_placed: true });
            // An empty list is a model that declines, and anything else without a proof is a bad reply.
            if proof.is_none() && !reply.findings.is_empty() {
                report.incomplete.push(format!("the proof of {}: the reply has no `proof`", finding.id));
            }
            proof.map_or(Ok(()), |proof| case.store.put(&PROOFS, case.key(), finding.id.as_str(), &proof))
        })
    }

    /// A proof that the model writes for a high-risk finding, if there is a model. Only running it is evidence.
    pub(in crate::app) fn written_proof(&mut self, finding: &Finding, watch: Watch<'_>) -> Result<Option<Proof>> {
        let is_wanted = matches!(finding.lead().origin, Origin::Outside | Origin::Review | Origin::Maintainer)
            && Self::not_high_risk(finding, &self.risks()?).is_none();
        let Some(mut session) = self.session(watch)?.filter(|_| is_wanted) else { return Ok(None) };
        self.with_subject(|case, subject, corpus| {
            case.ask_for_proofs(&mut session, &Finder { corpus: corpus()?, subject }, &[finding])
        })?;
        session.report.incomplete.iter().for_each(|why| (watch.listener)(Progress::Line(why.clone())));
        self.proof_of(finding)
    }
}
