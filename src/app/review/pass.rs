//! The model's first pass: each chunk with its context, under each lens.

use super::asking::{ModelSession, Question};
use super::{DRAFTED, MODEL_SOURCE, REPLIES};
use crate::app::OpenChange;
use crate::app::conversation;
use crate::app::review::asking::ask;
use crate::app::review::import_raw_findings;
use crate::app::verify::Progress;
use crate::domain::anchor::Anchor;
use crate::domain::claim::RawFinding;
use crate::domain::ids::digest;
use crate::domain::text::{clip, count, some_of};
use crate::error::{Error, Result};
use crate::llm::estimate_tokens;
use crate::review::chunks::{Chunk, chunks};
use crate::review::context::Finder;
use crate::review::{prompts, replies};

const RUBRICS: [&str; 3] = [".tribunal/rubric.md", "REVIEW.md", ".github/REVIEW.md"];
/// A small change's whole prompt is kept within this. A larger one gets more context, up to the settings' limit.
const SMALL_PROMPT: usize = 16_000;

fn rubric(open: &OpenChange) -> Result<String> {
    let mut paths = open.rules.rubric.as_deref().into_iter().chain(RUBRICS);
    let bytes = paths
        .find_map(|path| open.repo.read(&open.change.base_tip, path).transpose())
        .transpose()?;
    Ok(crate::domain::text::decode(&bytes.unwrap_or_default())
        .map_err(|error| error.context("the rubric"))?
        .into_owned())
}

pub(super) fn model_pass(
    open: &mut OpenChange,
    session: &mut ModelSession<'_>,
    finder: &Finder<'_>,
    is_deep: bool,
) -> Result<()> {
    let (rubric, settings) = (rubric(open)?, open.app.settings.model.clone());
    let own_lenses = open
        .rules
        .lenses
        .iter()
        .map(|(name, focus)| (name.as_str(), focus.as_str()));
    let lenses: Vec<(&str, &str)> = if open.rules.lenses.is_empty() {
        prompts::LENSES.into()
    } else {
        own_lenses.collect()
    };
    let passes = [(MODEL_SOURCE.to_owned(), prompts::reviewing(None, &rubric))].into_iter();
    let passes: Vec<_> = passes
        .chain(lenses.into_iter().filter(|_| is_deep).map(|(name, focus)| {
            (
                format!("tribunal {name}"),
                prompts::reviewing(Some(focus), &rubric),
            )
        }))
        .collect();
    let conversation = conversation::stored_conversation(open)?;
    let issues: String = conversation
        .issues
        .iter()
        .take(3)
        .map(|issue| {
            format!(
                "\n\nLinked issue #{}: {}\n{}",
                issue.number,
                issue.title,
                clip(&issue.body, 1_500)
            )
        })
        .collect();
    let about = prompts::fenced(
        "Its description",
        &format!(
            "{}\n{}{issues}",
            open.change.title,
            clip(&open.change.description, 3_000)
        ),
    );

    let all: Vec<Chunk<'_>> = chunks(finder.subject);
    let (mut questions, mut sources, mut planned) = (Vec::new(), Vec::new(), 0);
    for (at, chunk) in all.iter().enumerate() {
        if session.watch.cancel.is_cancelled() {
            return Err(Error::cancelled());
        }
        if planned > settings.max_tokens {
            session.report.incomplete.push(format!(
                "{} skipped at the cap of {} tokens, from {} on",
                count(all.len() - at, "chunk"),
                settings.max_tokens,
                chunk.paths()[0]
            ));
            break;
        }
        (session.watch.listener)(Progress::Stage(format!(
            "gathering context: {}/{}",
            at + 1,
            all.len()
        )));
        // A local change's description is its last commit's, which says nothing new of a chunk that did not change.
        let described = if open.change.pull.is_some() {
            about.as_str()
        } else {
            ""
        };
        let budget = SMALL_PROMPT
            .saturating_sub(passes[0].1.len() + chunk.diff.len() + described.len() + 400)
            .max(chunk.diff.len() * 2)
            .clamp(6_000, 64_000)
            .min(settings.context_kb * 1_000);
        let code = prompts::fenced("The diff", &chunk.diff)
            + &prompts::context(&finder.context(&chunk.pieces, budget));
        for (source, system) in &passes {
            let question = Question::new(
                format!("{source}, on {}", some_of(&chunk.paths())),
                system.clone(),
                format!("{about}{code}"),
                prompts::review_schema(),
            );
            let question = Question {
                key: digest([system, described, &code]),
                ..question
            };
            let is_kept = open
                .store
                .get(&REPLIES, &digest([&session.model.name, &question.key]), "")?
                .is_some();
            planned += if is_kept {
                0
            } else {
                estimate_tokens(system.len() + question.user.len())
            };
            questions.push(question);
            sources.push(source);
        }
    }
    session.report.chunks = all.len();
    session.report.left_out = finder
        .subject
        .files
        .iter()
        .filter_map(|changed| Some(format!("{} ({})", changed.file.path, changed.withheld?)))
        .collect();
    ask(open, session, &questions, |open, report, index, reply| {
        let span = open.span();
        let mut unreadable = None;
        let mut text = |path: &str, side| {
            let anchor = Anchor::new(Some(path.into()), Some(1), None).on_side(side);
            open.locator
                .text(&open.repo, &span, &anchor)
                .unwrap_or_else(|error| {
                    unreadable = Some(error);
                    None
                })
        };
        let raw_findings: Vec<RawFinding> = reply
            .findings
            .iter()
            .filter_map(|finding| replies::raw_finding(finding, sources[index], &mut text))
            .collect();
        if let Some(error) = unreadable {
            return Err(error);
        }
        if raw_findings.len() < reply.findings.len() {
            report.incomplete.push(format!(
                "{}: some of its findings have no title",
                questions[index].label
            ));
        }
        if let Some(summary) = reply
            .summary
            .filter(|summary| index == 0 && !summary.trim().is_empty())
        {
            open.store.put(
                &DRAFTED,
                open.key(),
                "",
                &(
                    open.change.head.clone(),
                    crate::domain::text::one_line(&clip(&summary, 1_500)),
                    clip(&reply.guidance.unwrap_or_default(), 1_500).into(),
                ),
            )?;
        }
        report.added += import_raw_findings(open, raw_findings)?.added;
        Ok(())
    })
}
