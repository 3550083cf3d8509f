//! Tribunal's own review: the checks, the model's pass, and its second looks.

mod asking;
mod pass;
mod proofs;
mod second_looks;

use std::cell::OnceCell;

use serde::Serialize;

use super::verify::{Options, Progress, Request, Watch};
use super::{App, Case, Imported};
use crate::domain::anchor::{Anchor, Side};
use crate::domain::claim::Remark;
use crate::domain::ids::CommitId;
use crate::domain::run::Run;
use crate::domain::text::{count, some_of};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::ingest::Reading;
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
pub struct Depth {
    pub deep: bool,
    /// Have the model write proofs for the high-risk findings, and run them.
    pub verify: bool,
}

#[derive(Debug, Default, Serialize)]
pub struct Reviewed {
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

impl Reviewed {
    pub fn summary(&self) -> String {
        let added = count(self.added, "new finding");
        let Some(model) = &self.model else {
            return format!("{added} from the checks. No model is set, so no code was sent anywhere. {HOW_TO_CHOOSE}");
        };
        let state = if self.complete { String::new() } else { format!(" INCOMPLETE: {}.", some_of(&self.incomplete)) };
        let Usage { input_tokens, output_tokens } = self.usage;
        format!(
            "{added}; {model}: {} and {} reused, {input_tokens} tokens in, {output_tokens} out.{state}",
            count(self.calls, "call"),
            self.reused
        )
    }
}

impl App {
    pub(super) fn check_model(&self) -> Result<String> {
        let model = Model::chosen(&self.settings.model)?
            .ok_or_else(|| Error::unfinished("none is chosen, so `review` runs only its checks").hint(HOW_TO_CHOOSE))?;
        Ok(format!("{} is chosen; it was not called", model.name))
    }
}

impl Case {
    pub(super) fn drafted(&self) -> Result<Option<(String, String)>> {
        Ok(self
            .store
            .get(&DRAFTED, self.key(), "")?
            .filter(|(head, ..)| *head == self.change.head)
            .map(|(_, summary, guidance)| (summary, guidance)))
    }

    /// Calls `work` with the change read, and with a way to search the head, which is read only if it is asked for.
    fn with_subject<T>(
        &mut self,
        work: impl for<'s> FnOnce(&mut Self, &'s Subject, &dyn Fn() -> Result<&'s Corpus<'s>>) -> Result<T>,
    ) -> Result<T> {
        let (repo, store, head) = (Repo::open(self.repo.git_dir())?, self.store.clone(), self.change.head.clone());
        let (subject, corpus) = (Subject::read(&repo, &self.change, &self.rules)?, OnceCell::new());
        work(self, &subject, &|| {
            corpus.get_or_init(|| Corpus::read(&repo, &store, &head, &subject)).as_ref().map_err(Clone::clone)
        })
    }

    /// Runs the checks that need no model, unless they have run at these commits.
    pub fn check(&mut self) -> Result<usize> {
        if self.store.get(&CHECKED, self.key(), "")? == Some((self.change.base.clone(), self.change.head.clone())) {
            return Ok(0);
        }
        self.with_subject(|case, subject, corpus| case.run_checks(subject, corpus))
    }

    fn run_checks<'s>(&mut self, subject: &Subject, corpus: &dyn Fn() -> Result<&'s Corpus<'s>>) -> Result<usize> {
        let remarks = checks::run(&checks::Inspection { repo: &self.repo, head: &self.change.head, subject, corpus })?;
        self.write(|case| {
            case.store.put(&CHECKED, case.key(), "", &(case.change.base.clone(), case.change.head.clone()))?;
            Ok(case.take(remarks)?.added)
        })
    }

    fn take(&mut self, remarks: Vec<Remark>) -> Result<Imported> {
        self.import(vec![Reading { incoming: remarks.into_iter().map(Into::into).collect(), ..Reading::default() }])
    }

    pub fn review(&mut self, depth: Depth, watch: Watch<'_>) -> Result<Reviewed> {
        let mut session = self.session(watch)?;
        (watch.listener)(Progress::Stage("running the checks".into()));
        let reviewed = self.with_subject(|case, subject, corpus| {
            let added = case.run_checks(subject, corpus)?;
            let Some(session) = &mut session else { return Ok(added) };
            // If it is killed from here on, the verdict must not take it for finished.
            case.set_unfinished(MODEL_SOURCE, Some("it was stopped"))?;
            let finder = Finder { corpus: corpus()?, subject };
            case.model_pass(session, &finder, depth.deep)?;
            case.second_looks(session, &finder)?;
            if depth.verify {
                case.write_proofs(session, &finder)?;
            }
            Ok(added)
        })?;
        let mut report = session.map(|session| session.report).unwrap_or_default();
        (report.added, report.complete) = (report.added + reviewed, report.incomplete.is_empty());
        if report.model.is_some() {
            self.set_unfinished(MODEL_SOURCE, (!report.complete).then(|| some_of(&report.incomplete)).as_deref())?;
            self.store.expire(&REPLIES, 60)?;
        }
        if depth.verify {
            report.runs = self.verify(&Request::HighRisk, Options::default(), watch)?.runs;
        }
        Ok(report)
    }

    /// The unchanged code that the edits at `anchor` use or affect.
    pub fn affected(&mut self, anchor: &Anchor) -> Result<Vec<Excerpt>> {
        self.with_subject(|_, subject, corpus| {
            let piece = |changed: &'_ crate::review::Changed| {
                let cut = |edit: &crate::domain::diff::Edit| {
                    let Some(lines) = anchor.lines() else { return Some(edit.clone()) };
                    let own = if anchor.side() == Side::Old { &edit.old } else { &edit.new };
                    let part = own.start.max(lines.start - 1)..own.end.min(lines.end);
                    // In a long run of added lines, only those asked about count.
                    (part.start < part.end).then(|| crate::domain::diff::Edit {
                        new: if edit.old.is_empty() { part } else { edit.new.clone() },
                        old: edit.old.clone(),
                    })
                };
                changed.diff.edits.iter().filter_map(cut).collect::<Vec<_>>()
            };
            let files =
                subject.open_files().filter(|changed| anchor.path().is_none_or(|path| path == changed.file.path));
            let pieces: Vec<Piece<'_>> = files
                .map(|changed| Piece { changed, edits: piece(changed) })
                .filter(|piece| !piece.edits.is_empty())
                .collect();
            if pieces.is_empty() {
                return Err(Error::input(format!("the change does not touch {anchor}")).hint("Choose a changed line."));
            }
            let context = Finder { corpus: corpus()?, subject }.context(&pieces, 24_000);
            let is_unchanged = |excerpt: &Excerpt| {
                subject
                    .file(&excerpt.path)
                    .is_none_or(|changed| !(excerpt.lines.start..=excerpt.lines.end).any(|line| changed.adds(line)))
            };
            Ok(context.excerpts.into_iter().chain(context.mentions.into_iter().take(40)).filter(is_unchanged).collect())
        })
    }
}
