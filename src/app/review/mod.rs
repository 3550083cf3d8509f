//! Tribunal's own review: the checks, the model's pass, and its second looks.

mod asking;
mod pass;
mod proofs;
mod second_looks;

pub(super) use self::proofs::written_proof;
pub use self::second_looks::look_up;
use std::cell::OnceCell;

use serde::Serialize;

use self::asking::model_session;
use self::pass::model_pass;
use self::proofs::write_proofs;
use self::second_looks::second_looks;
use super::import::ImportSummary;
use super::verify::{Progress, VerifyOptions, VerifyRequest, Watch};
use super::{App, OpenChange};
use crate::app::import;
use crate::app::unfinished;
use crate::app::verify;
use crate::domain::anchor::{Anchor, Side};
use crate::domain::claim::RawFinding;
use crate::domain::ids::CommitId;
use crate::domain::run::Run;
use crate::domain::text::{count, some_of};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::ingest::ImportBatch;
use crate::llm::{HOW_TO_CHOOSE, Model, Usage};
pub use crate::review::context::Excerpt;
use crate::review::context::{Finder, Piece};
use crate::review::corpus::Corpus;
use crate::review::{Subject, checks};
use crate::store::Slot;

const MODEL_SOURCE: &str = "tribunal review";
/// Replies by a digest of what was asked, so that nothing is paid for twice.
const REPLIES: Slot<String> = Slot::cache("reply");
/// The commits at which the checks last ran.
const CHECKED: Slot<(CommitId, CommitId)> = Slot::cache("checked");
/// A model's summary and guidance, and the head that they are for.
const DRAFTED: Slot<(CommitId, String, String)> = Slot::cache("drafted");

#[derive(Clone, Copy, Debug, Default)]
pub struct ReviewDepth {
    pub deep: bool,
    /// Have the model write proofs for the high-risk findings, and run them.
    pub verify: bool,
}

#[derive(Debug, Default, Serialize)]
pub struct ReviewReport {
    pub model: Option<String>,
    pub complete: bool,
    /// What failed or was skipped.
    pub incomplete: Vec<String>,
    /// Files that no model is shown, each with why.
    pub left_out: Vec<String>,
    pub chunks: usize,
    pub calls: usize,
    pub reused: usize,
    pub usage: Usage,
    pub added: usize,
    #[serde(skip)]
    pub runs: Vec<Run>,
}

impl ReviewReport {
    pub fn summary(&self) -> String {
        let added = count(self.added, "new finding");
        let Some(model) = &self.model else {
            return format!(
                "{added} from the checks. No model is set, so no code was sent anywhere. {HOW_TO_CHOOSE}"
            );
        };
        let state = if self.complete {
            String::new()
        } else {
            format!(" INCOMPLETE: {}.", some_of(&self.incomplete))
        };
        let Usage {
            input_tokens,
            output_tokens,
        } = self.usage;
        format!(
            "{added}; {model}: {} and {} reused, {input_tokens} tokens in, {output_tokens} out.{state}",
            count(self.calls, "call"),
            self.reused
        )
    }
}

pub(super) fn check_model(app: &App) -> Result<String> {
    let model = Model::chosen(&app.settings.model)?.ok_or_else(|| {
        Error::unfinished("none is chosen, so `review` runs only its checks").hint(HOW_TO_CHOOSE)
    })?;
    Ok(format!("{} is chosen; it was not called", model.name))
}

pub(super) fn drafted(open: &OpenChange) -> Result<Option<(String, String)>> {
    Ok(open
        .store
        .get(&DRAFTED, open.key(), "")?
        .filter(|(head, ..)| *head == open.change.head)
        .map(|(_, summary, guidance)| (summary, guidance)))
}

/// Calls `work` with the change read, and with a way to search the head, which is read only if it is asked for.
fn with_subject<T>(
    open: &mut OpenChange,
    work: impl for<'s> FnOnce(
        &mut OpenChange,
        &'s Subject,
        &dyn Fn() -> Result<&'s Corpus<'s>>,
    ) -> Result<T>,
) -> Result<T> {
    let (repo, store, head) = (
        Repo::open(open.repo.git_dir())?,
        open.store.clone(),
        open.change.head.clone(),
    );
    let (subject, corpus) = (
        Subject::read(&repo, &open.change, &open.rules)?,
        OnceCell::new(),
    );
    work(open, &subject, &|| {
        corpus
            .get_or_init(|| Corpus::read(&repo, &store, &head, &subject))
            .as_ref()
            .map_err(Clone::clone)
    })
}

/// Runs the checks that need no model, unless they have run at these commits.
pub fn run_checks_once(open: &mut OpenChange) -> Result<usize> {
    if open.store.get(&CHECKED, open.key(), "")?
        == Some((open.change.base.clone(), open.change.head.clone()))
    {
        return Ok(0);
    }
    with_subject(open, |open, subject, corpus| {
        run_checks(open, subject, corpus)
    })
}

fn run_checks<'s>(
    open: &mut OpenChange,
    subject: &Subject,
    corpus: &dyn Fn() -> Result<&'s Corpus<'s>>,
) -> Result<usize> {
    let raw_findings = checks::run(&checks::Inspection {
        repo: &open.repo,
        head: &open.change.head,
        subject,
        corpus,
    })?;
    open.write(|open| {
        open.store.put(
            &CHECKED,
            open.key(),
            "",
            &(open.change.base.clone(), open.change.head.clone()),
        )?;
        Ok(import_raw_findings(open, raw_findings)?.added)
    })
}

fn import_raw_findings(
    open: &mut OpenChange,
    raw_findings: Vec<RawFinding>,
) -> Result<ImportSummary> {
    import::import(
        open,
        vec![ImportBatch {
            incoming: raw_findings.into_iter().map(Into::into).collect(),
            ..ImportBatch::default()
        }],
    )
}

pub fn review(open: &mut OpenChange, depth: ReviewDepth, watch: Watch<'_>) -> Result<ReviewReport> {
    let mut session = model_session(open, watch)?;
    (watch.listener)(Progress::Stage("running the checks".into()));
    let reviewed = with_subject(open, |open, subject, corpus| {
        let added = run_checks(open, subject, corpus)?;
        let Some(session) = &mut session else {
            return Ok(added);
        };
        // If it is killed from here on, the verdict must not take it for finished.
        unfinished::set_unfinished(open, MODEL_SOURCE, Some("it was stopped"))?;
        let finder = Finder {
            corpus: corpus()?,
            subject,
        };
        model_pass(open, session, &finder, depth.deep)?;
        second_looks(open, session, &finder)?;
        if depth.verify {
            write_proofs(open, session, &finder)?;
        }
        Ok(added)
    })?;
    let mut report = session.map(|session| session.report).unwrap_or_default();
    (report.added, report.complete) = (report.added + reviewed, report.incomplete.is_empty());
    if report.model.is_some() {
        unfinished::set_unfinished(
            open,
            MODEL_SOURCE,
            (!report.complete)
                .then(|| some_of(&report.incomplete))
                .as_deref(),
        )?;
        open.store.expire(&REPLIES, 60)?;
    }
    if depth.verify {
        report.runs = verify::verify(
            open,
            &VerifyRequest::HighRisk,
            VerifyOptions::default(),
            watch,
        )?
        .runs;
    }
    Ok(report)
}

/// The unchanged code that the edits at `anchor` use or affect.
pub fn affected(open: &mut OpenChange, anchor: &Anchor) -> Result<Vec<Excerpt>> {
    with_subject(open, |_, subject, corpus| {
        let piece = |changed: &'_ crate::review::Changed| {
            let cut = |edit: &crate::domain::diff::Edit| {
                let Some(lines) = anchor.lines() else {
                    return Some(edit.clone());
                };
                let own = if anchor.side() == Side::Old {
                    &edit.old
                } else {
                    &edit.new
                };
                let part = own.start.max(lines.start - 1)..own.end.min(lines.end);
                // In a long run of added lines, only those asked about count.
                (part.start < part.end).then(|| crate::domain::diff::Edit {
                    new: if edit.old.is_empty() {
                        part
                    } else {
                        edit.new.clone()
                    },
                    old: edit.old.clone(),
                })
            };
            changed
                .diff
                .edits
                .iter()
                .filter_map(cut)
                .collect::<Vec<_>>()
        };
        let files = subject
            .open_files()
            .filter(|changed| anchor.path().is_none_or(|path| path == changed.file.path));
        let pieces: Vec<Piece<'_>> = files
            .map(|changed| Piece {
                changed,
                edits: piece(changed),
            })
            .filter(|piece| !piece.edits.is_empty())
            .collect();
        if pieces.is_empty() {
            return Err(Error::input(format!("the change does not touch {anchor}"))
                .hint("Choose a changed line."));
        }
        let context = Finder {
            corpus: corpus()?,
            subject,
        }
        .context(&pieces, 24_000);
        let is_unchanged = |excerpt: &Excerpt| {
            subject.file(&excerpt.path).is_none_or(|changed| {
                !(excerpt.lines.start..=excerpt.lines.end).any(|line| changed.adds(line))
            })
        };
        Ok(context
            .excerpts
            .into_iter()
            .chain(context.mentions.into_iter().take(40))
            .filter(is_unchanged)
            .collect())
    })
}
