//! Verifying and reviewing.

use std::fmt::Write;

use serde_json::json;

use super::{Context, Ending, arguments, changes, json};
use crate::app::review;
use crate::app::review::ReviewDepth;
use crate::app::verify;
use crate::app::verify::{Proof, Verified, VerifyOptions, VerifyRequest};
use crate::domain::anchor::Anchor;
use crate::domain::ids::FindingId;
use crate::domain::run::{Run, TestClass};
use crate::domain::target::Target;
use crate::domain::text::clip;
use crate::error::Result;

const TESTS_NAMED: usize = 30;

pub fn describe(runs: &[Run]) -> String {
    let mut text = String::new();
    for run in runs {
        let _ = writeln!(text, "{}: {} — {}", run.kind, run.outcome, run.summary);
        let notable = run
            .tests
            .iter()
            .filter(|test| {
                test.class != TestClass::Pass && run.kind != crate::domain::run::RunKind::Proof
            })
            .take(TESTS_NAMED);
        let chosen = (!run.selection.is_empty()).then(|| format!("chosen: {}", run.selection));
        let command = (!run.command.is_empty()).then(|| format!("$ {}", clip(&run.command, 300)));
        let lines = notable
            .map(|test| format!("{:13}{}", test.class, test.name))
            .chain(run.notes.clone())
            .chain(chosen)
            .chain(command)
            .chain([run.circumstances()]);
        lines
            .chain(run.excerpt.lines().map(|line| format!("| {line}")))
            .for_each(|line| _ = writeln!(text, "  {line}"));
    }
    text
}

pub fn verify(context: &Context, arguments: &arguments::Verify) -> Result<Ending> {
    let (mut open, output) = (context.open(&arguments.target)?, context.output);
    let given = arguments
        .proof
        .as_deref()
        .map(|file| verify::proof_from(&open, file))
        .transpose()?
        .or(arguments.test.clone().map(Proof::Existing));
    let mut options = VerifyOptions {
        again: arguments.again,
        fetch: arguments.fetch,
        everything: arguments.all,
        is_gate: false,
    };
    let mut run = |options| {
        output.watch(arguments.log, |watch| {
            let request = match arguments.finding.as_ref().map(FindingId::new) {
                Some(id) if given.is_none() => verify::proof_request(&mut open, &id, watch)?
                    .unwrap_or(VerifyRequest::Finding(id, None)),
                Some(id) => VerifyRequest::Finding(id, given.clone()),
                None if arguments.high_risk => VerifyRequest::HighRisk,
                None => VerifyRequest::Change,
            };
            verify::verify(&mut open, &request, options, watch)
        })
    };
    let mut verified = run(options)?;
    if let Some(difference) = verified
        .runs
        .iter()
        .find_map(|run| run.wants_fetch.as_ref())
    {
        output.note(difference);
        options.fetch =
            output.confirm("The change alters its dependencies. Fetch them?")? == Some(true);
        if options.fetch {
            verified = run(options)?;
        }
    }
    let Verified { runs, skipped } = verified;
    let passed_over: Vec<_> = skipped
        .iter()
        .map(|(finding, reason)| json!({ "finding": finding, "reason": reason }))
        .collect();
    output.either(
        &json!({ "runs": runs.iter().map(json::run).collect::<Vec<_>>(), "skipped": passed_over }),
        || {
            let text = skipped
                .iter()
                .fold(describe(&runs), |text, (finding, reason)| {
                    format!("{text}skipped {finding}: {reason}\n")
                });
            if text.is_empty() {
                "There is no finding to verify.\n".into()
            } else {
                text
            }
        },
    )
}

pub fn review(context: &Context, target: &Target, depth: ReviewDepth) -> Result<Ending> {
    let (mut open, gaps) = context.open_with_bots(target)?;
    gaps.iter().for_each(|gap| context.output.note(gap));
    let reviewed = context
        .output
        .watch(false, |watch| review::review(&mut open, depth, watch))?;
    let finding_set = open.finding_set()?;
    let left_out = if reviewed.left_out.is_empty() {
        String::new()
    } else {
        format!(
            "Not shown to the model: {}.\n",
            crate::domain::text::some_of(&reviewed.left_out)
        )
    };
    if context.output.is_json() {
        context.output.note(&reviewed.summary());
    }
    let more = json!({ "review": reviewed, "runs": reviewed.runs.iter().map(json::run).collect::<Vec<_>>() });
    changes::print(
        context,
        &open,
        &finding_set.findings.iter().collect::<Vec<_>>(),
        more,
        &format!(
            "{}{left_out}{}\n",
            describe(&reviewed.runs),
            reviewed.summary()
        ),
    )?;
    Ok(if reviewed.complete {
        Ending::Done
    } else {
        Ending::Unfinished
    })
}

pub fn context(
    context: &Context,
    target: &Target,
    at: Option<&str>,
    finding: Option<&str>,
) -> Result<Ending> {
    let mut open = context.open(target)?;
    let excerpts = match finding.map(FindingId::new) {
        Some(id) => context
            .output
            .watch(false, |watch| review::look_up(&mut open, &id, watch))?,
        None => review::affected(&mut open, &at.map(Anchor::parse).unwrap_or_default())?,
    };
    let finding_set = open.finding_set()?;
    let answer = finding.and_then(|id| finding_set.find(id).ok()?.answer());
    let listed = excerpts.iter().map(|excerpt| json!({ "path": excerpt.path, "line": excerpt.lines.start, "end_line": excerpt.lines.end, "reason": excerpt.reason, "text": excerpt.text }));
    context.output.either(
        &json!({ "excerpts": listed.collect::<Vec<_>>(), "answer": answer }),
        || {
            let code: String = excerpts
                .iter()
                .map(|excerpt| {
                    format!(
                        "{}  {}\n{}\n\n",
                        excerpt.anchor(),
                        excerpt.reason,
                        textwrap::indent(&excerpt.text, "    ")
                    )
                })
                .collect();
            (if code.is_empty() {
                "No such code was found.\n".into()
            } else {
                code
            }) + &answer
                .map(|answer| format!("{answer}\n"))
                .unwrap_or_default()
        },
    )
}
