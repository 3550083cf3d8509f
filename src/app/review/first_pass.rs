//! The model's first pass: it reviews each chunk of the diff, together with the related code.

use super::code_requests::ask_and_show_code;
use super::common::{describe_change, diff_of, store_findings};
use super::session::{ModelSession, Question, ReplyQuality};
use crate::app::OpenChange;
use crate::app::verify::Progress;
use crate::domain::anchor::Anchor;
use crate::domain::claim::RawFinding;
use crate::domain::ids::{CommitId, digest};
use crate::domain::run::Run;
use crate::domain::text::{clip, count, decode, one_line, some_of};
use crate::error::{Error, ErrorContext, Result};
use crate::git::locator::CommitRange;
use crate::review::chunks::{Chunk, chunks};
use crate::review::context::{ContextFinder, ContextRoom};
use crate::review::observed::observed;
use crate::review::prompts;
use crate::review::replies::{self, ModelReply};
use crate::store::Slot;

/// The source name of the model's findings.
pub(super) const MODEL_SOURCE: &str = "tribunal review";
/// A head, and the summary and guidance that the model drafted for it.
const DRAFTED: Slot<(CommitId, String, String)> = Slot::cache("drafted");
const RUBRIC_PATHS: [&str; 3] = [".tribunal/rubric.md", "REVIEW.md", ".github/REVIEW.md"];

const DRAFT_CHARS: usize = 1_500;

/// The usual size of the whole prompt for a small change.
const SMALL_PROMPT_BYTES: usize = 13_000;
/// The headings and tags around the parts of a prompt.
const PROMPT_OVERHEAD: usize = 400;
const MIN_CONTEXT_BYTES: usize = 6_000;
/// What a change to a much-used name may add to the usual room.
const EXTRA_CONTEXT_BYTES: usize = 12_000;

/// One way to review a chunk: in general, or through one lens.
struct ReviewPass {
    source: String,
    instructions: String,
}

pub(super) fn first_pass(
    open: &mut OpenChange,
    session: &mut ModelSession<'_>,
    finder: &ContextFinder<'_>,
    is_deep: bool,
) -> Result<()> {
    let passes = review_passes(open, is_deep)?;
    let chunks = chunks(finder.subject, finder.corpus);
    let questions = plan_questions(open, session, finder, &chunks, &passes)?;
    session.report.chunks = chunks.len();
    for changed in &finder.subject.files {
        if let Some(reason) = changed.withheld {
            session
                .report
                .left_out
                .push(format!("{} ({reason})", changed.path()));
        }
    }

    let mut added = 0;
    ask_and_show_code(open, session, finder, questions, |open, index, reply| {
        let pass = &passes[index % passes.len()];
        let raw_findings = read_findings(open, &reply, &pass.source)?;
        let quality = if raw_findings.len() < reply.findings.len() {
            ReplyQuality::Faulty("some of its findings have no title")
        } else {
            ReplyQuality::Usable
        };
        if index == 0 {
            store_draft(open, &reply)?;
        }
        added += store_findings(open, raw_findings)?;
        Ok(quality)
    })?;
    session.report.added += added;
    Ok(())
}

/// The general pass, and then in a deep review one pass for each lens.
fn review_passes(open: &OpenChange, is_deep: bool) -> Result<Vec<ReviewPass>> {
    let rubric = read_rubric(open)?;
    let mut passes = vec![ReviewPass {
        source: MODEL_SOURCE.into(),
        instructions: prompts::review_instructions(None, &rubric),
    }];
    if is_deep {
        for (name, topic) in lenses(open) {
            passes.push(ReviewPass {
                source: format!("tribunal {name}"),
                instructions: prompts::review_instructions(Some(topic), &rubric),
            });
        }
    }
    Ok(passes)
}

fn lenses(open: &OpenChange) -> Vec<(&str, &str)> {
    let configured = &open.rules.lenses;
    if configured.is_empty() {
        return prompts::DEFAULT_LENSES.into();
    }
    configured
        .iter()
        .map(|(name, topic)| (name.as_str(), topic.as_str()))
        .collect()
}

/// The rubric comes from the base, so that a change cannot write its own. It is empty if there is none.
fn read_rubric(open: &OpenChange) -> Result<String> {
    let mut paths = Vec::from_iter(open.rules.rubric.as_deref());
    paths.extend(RUBRIC_PATHS);
    for path in paths {
        if let Some(bytes) = open.repo.read(&open.change.base_tip, path)? {
            return Ok(decode(&bytes).context("the rubric")?.into_owned());
        }
    }
    Ok(String::new())
}

/// For each chunk in turn, one question for each pass. Planning stops at the cap on tokens.
fn plan_questions<'a>(
    open: &mut OpenChange,
    session: &mut ModelSession<'_>,
    finder: &ContextFinder<'a>,
    chunks: &[Chunk<'a>],
    passes: &[ReviewPass],
) -> Result<Vec<Question>> {
    let finding_set = open.finding_set()?;
    let runs: Vec<&Run> = finding_set.current_runs(&open.change).collect();
    let settings = &open.app.settings.model;
    let description = describe_change(open)?;
    // A local change is described by its last commit. A new commit must not make every cached reply useless.
    let keyed_description = if open.change.pull.is_some() {
        description.as_str()
    } else {
        ""
    };
    let fixed_bytes = passes[0].instructions.len() + keyed_description.len();

    let mut questions = Vec::new();
    let mut planned_tokens = 0;
    for (index, chunk) in chunks.iter().enumerate() {
        if session.watch.cancel.is_cancelled() {
            return Err(Error::cancelled());
        }
        if planned_tokens > settings.max_tokens {
            session.report.incomplete.push(format!(
                "{} skipped at the cap of {} tokens, from {} on",
                count(chunks.len() - index, "chunk"),
                settings.max_tokens,
                chunk.paths()[0]
            ));
            break;
        }
        let stage = format!("gathering context: {}/{}", index + 1, chunks.len());
        (session.watch.listener)(Progress::Stage(stage));

        let mut code = prompts::fenced("The diff", &chunk.diff);
        for changed in &chunk.tested_elsewhere {
            code += &prompts::fenced(
                "The change that these tests test, which is reviewed apart",
                &diff_of(finder, changed),
            );
        }
        code += &observed(&runs, &chunk.paths());
        let room = context_room(fixed_bytes, code.len(), settings.context_kb * 1_000);
        code += &prompts::related_code(&finder.related_code(&chunk.files, room)?);
        for pass in passes {
            let question = Question {
                label: format!("{}, on {}", pass.source, some_of(&chunk.paths())),
                system: pass.instructions.clone(),
                user: format!("{description}{code}"),
                schema: prompts::review_schema(),
                cache_key: digest([&pass.instructions, keyed_description, &code]),
            };
            if session.cached_reply(open, &question)?.is_none() {
                planned_tokens += question.estimated_tokens();
            }
            questions.push(question);
        }
    }
    Ok(questions)
}

/// The usual room for related code is the rest of a small prompt, or as much as the diff takes if that is more.
fn context_room(fixed_bytes: usize, diff_bytes: usize, allowed_bytes: usize) -> ContextRoom {
    let rest = SMALL_PROMPT_BYTES.saturating_sub(fixed_bytes + diff_bytes + PROMPT_OVERHEAD);
    let usual_bytes = rest.max(diff_bytes).max(MIN_CONTEXT_BYTES);
    ContextRoom {
        usual_bytes: usual_bytes.min(allowed_bytes),
        most_bytes: (usual_bytes + EXTRA_CONTEXT_BYTES).min(allowed_bytes),
    }
}

/// The findings of a reply, without those that have no title.
fn read_findings(
    open: &mut OpenChange,
    reply: &ModelReply,
    source: &str,
) -> Result<Vec<RawFinding>> {
    let range = CommitRange::of(&open.change);
    let mut raw_findings = Vec::new();
    for finding in &reply.findings {
        let raw_finding = replies::raw_finding(finding, source, |path, side| {
            let first_line = Anchor::new(Some(path.into()), Some(1), None).on_side(side);
            open.locator.text(&open.repo, &range, &first_line)
        })?;
        raw_findings.extend(raw_finding);
    }
    Ok(raw_findings)
}

fn store_draft(open: &OpenChange, reply: &ModelReply) -> Result<()> {
    let summary = reply.summary.as_deref().unwrap_or_default();
    if summary.trim().is_empty() {
        return Ok(());
    }
    let summary = one_line(&clip(summary, DRAFT_CHARS));
    let guidance = clip(reply.guidance.as_deref().unwrap_or_default(), DRAFT_CHARS);
    let draft = (open.change.head.clone(), summary, guidance.into_owned());
    open.store.put(&DRAFTED, open.key(), "", &draft)
}

/// The summary and the guidance that the model drafted for the current head.
pub(in crate::app) fn drafted(open: &OpenChange) -> Result<Option<(String, String)>> {
    match open.store.get(&DRAFTED, open.key(), "")? {
        Some((head, summary, guidance)) if head == open.change.head => {
            Ok(Some((summary, guidance)))
        }
        _ => Ok(None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn context_fills_a_small_prompt_and_grows_with_a_large_diff() {
        let cases = [
            (1_000, 600, 11_000),
            (12_000, 600, 6_000),
            (1_000, 20_000, 20_000),
            (1_000, 70_000, 64_000),
        ];
        for (fixed_bytes, diff_bytes, expected) in cases {
            assert_eq!(
                context_room(fixed_bytes, diff_bytes, 64_000).usual_bytes,
                expected
            );
        }
    }
}
