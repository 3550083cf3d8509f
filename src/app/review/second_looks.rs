//! Following up what a reviewer could not see, and challenging what it calls an error.

use super::asking::{Question, Session};
use crate::app::Case;
use crate::app::verify::Watch;
use crate::domain::answer::{Answer, Stance};
use crate::domain::claim::{Origin, Severity};
use crate::domain::finding::{Finding, State};
use crate::domain::ids::FindingId;
use crate::domain::text::clip;
use crate::error::{Error, Result};
use crate::review::chunks::written;
use crate::review::context::{Excerpt, Finder, Piece};
use crate::review::{checks, prompts, replies};

const LOOK_UP_BYTES: usize = 9_000;

impl Case {
    /// The diff and the code around a finding, and the definitions that it names.
    pub(super) fn papers_on(finder: &Finder<'_>, finding: &Finding) -> (String, Vec<Excerpt>) {
        let near = finding.anchor.path().unwrap_or_default();
        let asked = [finding.question(), Some(finding.title()), finding.scenario(), Some(finding.body())]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join("\n");
        let definitions = finder.look_up(&clip(&asked, 4_000), near, LOOK_UP_BYTES);
        let changed = finder
            .subject
            .file(near)
            .or_else(|| finder.subject.open_files().next())
            .filter(|changed| changed.withheld.is_none());
        let diff =
            changed.map(|changed| written(&Piece { changed, edits: changed.diff.edits.clone() })).unwrap_or_default();
        let shown: Vec<Excerpt> = finder
            .around(&finding.anchor)
            .into_iter()
            .filter(|around| !definitions.iter().any(|known| known.anchor() == around.anchor()))
            .chain(definitions.clone())
            .collect();
        (
            prompts::fenced("The diff of its file", &clip(&diff, 8_000))
                + &prompts::fenced("The code", &prompts::excerpts(&shown)),
            definitions,
        )
    }

    /// Follows up each doubtful finding that names what it could not see, and challenges each error of the model's.
    pub(super) fn second_looks(&mut self, session: &mut Session<'_>, finder: &Finder<'_>) -> Result<()> {
        let docket = self.docket()?;
        let is_models = |finding: &Finding| {
            finding.remarks().any(|remark| remark.origin == Origin::Review && remark.source != checks::SOURCE)
        };
        let fresh =
            || docket.findings.iter().filter(|finding| finding.answer.is_none() && finding.current_run().is_none());
        let doubtful = fresh().filter(|finding| {
            finding.state == State::BelowFloor
                && finding.lead().set_aside.is_none()
                && (finding.question().is_some() || is_models(finding))
        });
        self.settle(session, finder, &doubtful.collect::<Vec<_>>(), false)?;
        let docket = self.docket()?;
        let errors = docket.findings.iter().filter(|finding| {
            finding.state == State::Open
                && finding.severity == Severity::Error
                && finding.current_run().is_none()
                && is_models(finding)
        });
        self.settle(session, finder, &errors.collect::<Vec<_>>(), true)
    }

    fn settle(
        &mut self,
        session: &mut Session<'_>,
        finder: &Finder<'_>,
        findings: &[&Finding],
        is_challenge: bool,
    ) -> Result<()> {
        let (what, system) =
            if is_challenge { ("challenge", prompts::challenging()) } else { ("follow-up", prompts::following_up()) };
        let papers = findings.iter().map(|finding| (*finding, Self::papers_on(finder, finding)));
        let papers: Vec<_> = papers
            .filter(|(_, (_, definitions))| is_challenge || !definitions.is_empty())
            .map(|(finding, (code, _))| (finding, code))
            .collect();
        let question = |(finding, code): &(&Finding, String)| {
            Question::new(
                format!("the {what} of {}", finding.id),
                system.clone(),
                prompts::finding(finding) + code,
                prompts::answer_schema(),
            )
        };
        self.ask(session, &papers.iter().map(question).collect::<Vec<_>>(), |case, _, index, reply| {
            let (finding, code) = &papers[index];
            let (stance, text) = replies::answer(&reply, code, case.rules.floor);
            // A challenge can only lower a finding, so one that fails changes nothing.
            if is_challenge && stance != Stance::Refuted {
                return Ok(());
            }
            case.store
                .append(
                    &case.change.key,
                    [&Answer { finding: finding.id.clone(), head: case.change.head.clone(), stance, text }],
                )
                .map(drop)
        })
    }

    /// The definitions that a finding names. A model, if there is one, then settles it.
    pub fn look_up(&mut self, id: &FindingId, watch: Watch<'_>) -> Result<Vec<Excerpt>> {
        let (finding, mut session) = (self.docket()?.find(id.as_str())?.clone(), self.session(watch)?);
        self.with_subject(|case, subject, corpus| {
            let finder = Finder { corpus: corpus()?, subject };
            if let Some(session) = &mut session {
                case.settle(session, &finder, &[&finding], false)?;
                session.report.incomplete.pop().map_or(Ok(()), |why| Err(Error::unfinished(why)))?;
            }
            Ok(Self::papers_on(&finder, &finding).1)
        })
    }
}
