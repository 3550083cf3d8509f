//! Following up what a reviewer could not see, and challenging what it calls an error.

use super::asking::{ModelSession, Question};
use crate::app::OpenChange;
use crate::app::review::asking::ask;
use crate::app::review::asking::model_session;
use crate::app::review::with_subject;
use crate::app::verify::Watch;
use crate::domain::answer::{Answer, Stance};
use crate::domain::claim::{Origin, Severity};
use crate::domain::finding::{Finding, FindingState};
use crate::domain::ids::FindingId;
use crate::domain::text::clip;
use crate::error::{Error, Result};
use crate::review::chunks::written;
use crate::review::context::{Excerpt, Finder, Piece};
use crate::review::{checks, prompts, replies};

const LOOK_UP_BYTES: usize = 9_000;

/// The diff and the code around a finding, and the definitions that it names.
pub(super) fn code_around(finder: &Finder<'_>, finding: &Finding) -> (String, Vec<Excerpt>) {
    let near = finding.anchor.path().unwrap_or_default();
    let asked = [
        finding.question(),
        Some(finding.title()),
        finding.scenario(),
        Some(finding.body()),
    ]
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
    let diff = changed
        .map(|changed| {
            written(&Piece {
                changed,
                edits: changed.diff.edits.clone(),
            })
        })
        .unwrap_or_default();
    let shown: Vec<Excerpt> = finder
        .around(&finding.anchor)
        .into_iter()
        .filter(|around| {
            !definitions
                .iter()
                .any(|known| known.anchor() == around.anchor())
        })
        .chain(definitions.clone())
        .collect();
    (
        prompts::fenced("The diff of its file", &clip(&diff, 8_000))
            + &prompts::fenced("The code", &prompts::excerpts(&shown)),
        definitions,
    )
}

/// Follows up each doubtful finding that names what it could not see, and challenges each error of the model's.
pub(super) fn second_looks(
    open: &mut OpenChange,
    session: &mut ModelSession<'_>,
    finder: &Finder<'_>,
) -> Result<()> {
    let finding_set = open.finding_set()?;
    let is_models = |finding: &Finding| {
        finding.raw_findings().any(|raw_finding| {
            raw_finding.origin == Origin::Review && raw_finding.source != checks::SOURCE
        })
    };
    let fresh = || {
        finding_set
            .findings
            .iter()
            .filter(|finding| finding.answer.is_none() && finding.current_run().is_none())
    };
    let doubtful = fresh().filter(|finding| {
        finding.state == FindingState::BelowFloor
            && finding.lead().set_aside.is_none()
            && (finding.question().is_some() || is_models(finding))
    });
    settle(open, session, finder, &doubtful.collect::<Vec<_>>(), false)?;
    let finding_set = open.finding_set()?;
    let errors = finding_set.findings.iter().filter(|finding| {
        finding.state == FindingState::Open
            && finding.severity == Severity::Error
            && finding.current_run().is_none()
            && is_models(finding)
    });
    settle(open, session, finder, &errors.collect::<Vec<_>>(), true)
}

fn settle(
    open: &mut OpenChange,
    session: &mut ModelSession<'_>,
    finder: &Finder<'_>,
    findings: &[&Finding],
    is_challenge: bool,
) -> Result<()> {
    let (what, system) = if is_challenge {
        ("challenge", prompts::challenging())
    } else {
        ("follow-up", prompts::following_up())
    };
    let papers = findings
        .iter()
        .map(|finding| (*finding, code_around(finder, finding)));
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
    ask(
        open,
        session,
        &papers.iter().map(question).collect::<Vec<_>>(),
        |open, _, index, reply| {
            let (finding, code) = &papers[index];
            let (stance, text) = replies::answer(&reply, code, open.rules.floor);
            // A challenge can only lower a finding, so one that fails changes nothing.
            if is_challenge && stance != Stance::Refuted {
                return Ok(());
            }
            open.store
                .append(
                    &open.change.key,
                    [&Answer {
                        finding: finding.id.clone(),
                        head: open.change.head.clone(),
                        stance,
                        text,
                    }],
                )
                .map(drop)
        },
    )
}

/// The definitions that a finding names. A model, if there is one, then settles it.
pub fn look_up(open: &mut OpenChange, id: &FindingId, watch: Watch<'_>) -> Result<Vec<Excerpt>> {
    let (finding, mut session) = (
        open.finding_set()?.find(id.as_str())?.clone(),
        model_session(open, watch)?,
    );
    with_subject(open, |open, subject, corpus| {
        let finder = Finder {
            corpus: corpus()?,
            subject,
        };
        if let Some(session) = &mut session {
            settle(open, session, &finder, &[&finding], false)?;
            session
                .report
                .incomplete
                .pop()
                .map_or(Ok(()), |why| Err(Error::unfinished(why)))?;
        }
        Ok(code_around(&finder, &finding).1)
    })
}
