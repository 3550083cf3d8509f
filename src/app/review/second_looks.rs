//! Asks the model about a finding again, this time with the definitions that the finding names.
//!
//! A *follow-up* settles a doubtful finding. A *challenge* tries to refute an error that the model itself reported.

use super::code_requests::ask_and_show_code;
use super::common::{describe_change, diff_of, diff_of_tests, read_code, store_answer};
use super::session::{ModelSession, Question, ReplyQuality};
use crate::app::OpenChange;
use crate::app::verify::Watch;
use crate::domain::answer::Stance;
use crate::domain::claim::{Origin, Severity};
use crate::domain::finding::{Finding, FindingState};
use crate::domain::ids::FindingId;
use crate::domain::text::clip;
use crate::error::{Error, Result};
use crate::review::context::{ContextFinder, Excerpt};
use crate::review::{checks, prompts, replies};

/// How much of a finding's text is searched for names.
const FINDING_CHARS: usize = 4_000;
const TESTS_DIFF_CHARS: usize = 4_000;
const DEFINITION_BYTES: usize = 9_000;

#[derive(Clone, Copy, PartialEq)]
enum SecondLook {
    FollowUp,
    Challenge,
}

impl SecondLook {
    fn question(self, description: &str, finding: &Finding, code: &str) -> Question {
        let (name, instructions) = match self {
            Self::FollowUp => ("follow-up", prompts::follow_up_instructions()),
            Self::Challenge => ("challenge", prompts::challenge_instructions()),
        };
        Question::new(
            format!("the {name} of {}", finding.id),
            instructions,
            prompts::finding(finding) + description + code,
            prompts::answer_schema(),
        )
    }
}

pub(super) fn second_looks(
    open: &mut OpenChange,
    session: &mut ModelSession<'_>,
    finder: &ContextFinder<'_>,
) -> Result<()> {
    let finding_set = open.finding_set()?;
    let doubtful: Vec<&Finding> = finding_set
        .findings
        .iter()
        .filter(|finding| needs_follow_up(finding))
        .collect();
    ask_again(open, session, finder, &doubtful, SecondLook::FollowUp)?;

    // Read the findings again, because a follow-up may have lifted an error above the floor.
    let finding_set = open.finding_set()?;
    let errors: Vec<&Finding> = finding_set
        .findings
        .iter()
        .filter(|finding| needs_challenge(finding))
        .collect();
    ask_again(open, session, finder, &errors, SecondLook::Challenge)
}

fn needs_follow_up(finding: &Finding) -> bool {
    let is_only_doubtful =
        finding.state == FindingState::BelowFloor && finding.lead().set_aside.is_none();
    let is_settled = finding.answer.is_some() || finding.current_run().is_some();
    is_only_doubtful && !is_settled && (finding.question().is_some() || is_from_model(finding))
}

fn needs_challenge(finding: &Finding) -> bool {
    finding.state == FindingState::Open
        && finding.severity == Severity::Error
        && finding.current_run().is_none()
        && is_from_model(finding)
}

fn is_from_model(finding: &Finding) -> bool {
    finding.raw_findings().any(|raw_finding| {
        raw_finding.origin == Origin::Review && raw_finding.source != checks::SOURCE
    })
}

fn ask_again(
    open: &mut OpenChange,
    session: &mut ModelSession<'_>,
    finder: &ContextFinder<'_>,
    findings: &[&Finding],
    kind: SecondLook,
) -> Result<()> {
    let description = describe_change(open)?;
    let mut questions = Vec::new();
    let mut asked = Vec::new();
    for finding in findings {
        let definitions = named_definitions(finder, finding)?;
        // With no definitions, a follow-up has nothing new to show.
        if kind == SecondLook::FollowUp && definitions.is_empty() {
            continue;
        }
        let code = code_for(finder, finding, definitions);
        questions.push(kind.question(&description, finding, &code));
        asked.push((finding, code));
    }
    ask_and_show_code(open, session, finder, questions, |open, index, reply| {
        let (finding, code) = &asked[index];
        let shown_code = format!("{code}{}", reply.requested_code);
        let (stance, text) = replies::answer(&reply, &shown_code, open.rules.floor);
        // A challenge can only lower a finding, so a failed one changes nothing.
        if kind == SecondLook::FollowUp || stance == Stance::Refuted || stance.excuse().is_some() {
            store_answer(open, &finding.id, stance, text)?;
        }
        Ok(ReplyQuality::Usable)
    })
}

/// The definitions of the names in a finding's text.
pub(super) fn named_definitions(
    finder: &ContextFinder<'_>,
    finding: &Finding,
) -> Result<Vec<Excerpt>> {
    let mut parts = Vec::new();
    parts.extend(finding.question());
    parts.push(finding.title());
    parts.extend(finding.scenario());
    parts.push(finding.body());
    let path = finding.anchor.path().unwrap_or_default();
    finder.look_up(
        &clip(&parts.join("\n"), FINDING_CHARS),
        path,
        DEFINITION_BYTES,
    )
}

/// The part of a prompt that shows a finding's code: its file's diff, the definition that holds it, and `definitions`.
pub(super) fn code_for(
    finder: &ContextFinder<'_>,
    finding: &Finding,
    definitions: Vec<Excerpt>,
) -> String {
    let diff = diff_for(finder, finding);
    let mut excerpts = Vec::from_iter(finder.definition_around(&finding.anchor));
    for definition in definitions {
        if excerpts
            .iter()
            .all(|excerpt| excerpt.anchor() != definition.anchor())
        {
            excerpts.push(definition);
        }
    }
    excerpts.retain(|excerpt| !excerpt.text.lines().all(|line| diff.contains(line.trim())));
    let tests_diff = diff_of_tests(finder, finding.anchor.path());
    prompts::fenced("The diff of its file", &diff)
        + &prompts::fenced(
            "The diff of the tests",
            &clip(&tests_diff, TESTS_DIFF_CHARS),
        )
        + &prompts::fenced("The code", &prompts::excerpts(&excerpts))
}

/// The diff of the finding's file, or of the first changed file if its own is unchanged. A withheld file gives nothing.
fn diff_for(finder: &ContextFinder<'_>, finding: &Finding) -> String {
    let subject = finder.subject;
    let own_file = finding.anchor.path().and_then(|path| subject.file(path));
    match own_file.or_else(|| subject.reviewable_files().next()) {
        Some(changed) if changed.withheld.is_none() => diff_of(finder, changed),
        _ => String::new(),
    }
}

/// The definitions that a finding names. If a model is chosen, it also follows the finding up.
pub fn look_up(open: &mut OpenChange, id: &FindingId, watch: Watch<'_>) -> Result<Vec<Excerpt>> {
    let finding = open.finding_set()?.find(id.as_str())?.clone();
    let session = ModelSession::start(open, watch)?;
    let code = read_code(open)?;
    let finder = code.context_finder()?;
    if let Some(mut session) = session {
        ask_again(
            open,
            &mut session,
            &finder,
            &[&finding],
            SecondLook::FollowUp,
        )?;
        if let Some(failure) = session.report.incomplete.pop() {
            return Err(Error::unfinished(failure));
        }
    }
    named_definitions(&finder, &finding)
}
