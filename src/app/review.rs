//! Tribunal's own review: the checks, the model's pass, and its second looks.

use std::cell::OnceCell;
use std::sync::{Mutex, PoisonError, mpsc};

use serde::Serialize;

use super::verify::{Options, Progress, Proof, Request, Watch};
use super::{App, Case, Imported};
use crate::domain::anchor::{Anchor, Side};
use crate::domain::answer::Answer;
use crate::domain::claim::{Origin, ProofFile, Remark, Severity};
use crate::domain::finding::{Finding, State};
use crate::domain::ids::{CommitId, FindingId, digest};
use crate::domain::run::Run;
use crate::domain::text::{clip, count, some_of};
use crate::error::{Error, ErrorKind, Result};
use crate::git::Repo;
use crate::ingest::Reading;
use crate::llm::{HOW_TO_CHOOSE, Model, Prompt, REPLY_TOKENS, Usage, estimate_tokens};
use crate::review::chunks::{Chunk, chunks, written};
pub use crate::review::context::Excerpt;
use crate::review::context::{Finder, Piece};
use crate::review::corpus::Corpus;
use crate::review::replies::{self, Reply};
use crate::review::{Subject, checks, prompts};
use crate::store::Slot;

const MODEL_SOURCE: &str = "tribunal review";
/// Replies by a digest of what was asked, so that nothing is paid for twice.
const REPLIES: Slot<String> = Slot::cache("reply");
/// The commits at which the checks last ran.
const CHECKED: Slot<(CommitId, CommitId)> = Slot::cache("checked");
/// A model's summary and guidance, and the head that they are for.
const DRAFTED: Slot<(CommitId, String, String)> = Slot::cache("drafted");
const RUBRICS: [&str; 3] = [".tribunal/rubric.md", "REVIEW.md", ".github/REVIEW.md"];
/// A small change's whole prompt is kept within this. A larger one gets more context, up to the settings' limit.
const SMALL_PROMPT: usize = 16_000;
const LOOK_UP_BYTES: usize = 9_000;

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

/// One thing to ask a model.
struct Question {
    label: String,
    system: String,
    user: String,
    schema: serde_json::Value,
    /// What its reply depends on.
    key: String,
}

impl Question {
    fn new(label: String, system: String, user: String, schema: serde_json::Value) -> Self {
        Self { key: digest([&system, &user]), label, system, user, schema }
    }
}

/// One review's hold on the model, and its account of what was spent.
struct Session<'a> {
    model: Model,
    watch: Watch<'a>,
    report: Reviewed,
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

    fn session<'a>(&self, watch: Watch<'a>) -> Result<Option<Session<'a>>> {
        Ok(Model::chosen(&self.app.settings.model)?.map(|model| Session {
            report: Reviewed { model: Some(model.name.clone()), ..Reviewed::default() },
            model,
            watch,
        }))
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

    /// Asks each question, some at once and within the cap on tokens, and hands over each reply as it arrives.
    fn ask(
        &mut self,
        session: &mut Session<'_>,
        questions: &[Question],
        mut each: impl FnMut(&mut Self, &mut Reviewed, usize, Reply) -> Result<()>,
    ) -> Result<()> {
        let Session { model, watch, report } = session;
        let (settings, key) =
            (self.app.settings.model.clone(), |question: &Question| digest([&model.name, &question.key]));
        let mut unasked = Vec::new();
        for (index, question) in questions.iter().enumerate() {
            match self.store.get(&REPLIES, &key(question), "")?.and_then(|kept| replies::parse(&kept).ok()) {
                Some(reply) => each(self, report, index, reply).map(|()| report.reused += 1)?,
                None => unasked.push(index),
            }
        }
        let spent = Mutex::new(report.usage.input_tokens + report.usage.output_tokens);
        let ask = |index: &usize| {
            let Question { system, user, schema, .. } = &questions[*index];
            let reserved = estimate_tokens(system.len() + user.len()) + REPLY_TOKENS / 8;
            let mut total = spent.lock().unwrap_or_else(PoisonError::into_inner);
            *total = Some(*total + reserved).filter(|total| *total <= settings.max_tokens)?;
            drop(total);
            let exchange = model.ask(&Prompt { system, user, schema }, watch.cancel);
            let mut total = spent.lock().unwrap_or_else(PoisonError::into_inner);
            *total = *total - reserved + exchange.usage.input_tokens + exchange.usage.output_tokens;
            Some(exchange)
        };
        let (answered, answers) = mpsc::channel();
        std::thread::scope(|scope| {
            let (unasked, ask) = (&unasked, &ask);
            scope.spawn(move || {
                crate::runtime::concurrently(settings.parallel, unasked, |index| {
                    answered.send((*index, ask(index))).is_ok()
                })
            });
            (watch.listener)(Progress::Stage(format!("asking {}: 0/{}", model.name, unasked.len())));
            for (done, (index, exchange)) in answers.into_iter().enumerate() {
                let question = &questions[index];
                (watch.listener)(Progress::Stage(format!("asking {}: {}/{}", model.name, done + 1, unasked.len())));
                let Some(exchange) = exchange else {
                    report
                        .incomplete
                        .push(format!("{} was skipped at the cap of {} tokens", question.label, settings.max_tokens));
                    continue;
                };
                report.calls += 1;
                report.usage = Usage {
                    input_tokens: report.usage.input_tokens + exchange.usage.input_tokens,
                    output_tokens: report.usage.output_tokens + exchange.usage.output_tokens,
                };
                (watch.listener)(Progress::Line(format!(
                    "{}: {} tokens",
                    question.label,
                    exchange.usage.input_tokens + exchange.usage.output_tokens
                )));
                match exchange.reply.and_then(|text| Ok((replies::parse(&text)?, text))) {
                    Ok((reply, text)) => {
                        let faults = report.incomplete.len();
                        each(self, report, index, reply)?;
                        if report.incomplete.len() == faults {
                            self.store.put(&REPLIES, &key(question), "", &text)?;
                        }
                    }
                    Err(error) if error.kind == ErrorKind::Cancelled => return Err(error),
                    Err(error) => report.incomplete.push(format!("{}: {}", question.label, error.message)),
                }
            }
            Ok(())
        })
    }

    fn rubric(&self) -> Result<String> {
        let mut paths = self.rules.rubric.as_deref().into_iter().chain(RUBRICS);
        let bytes = paths.find_map(|path| self.repo.read(&self.change.base_tip, path).transpose()).transpose()?;
        Ok(crate::domain::text::decode(&bytes.unwrap_or_default())
            .map_err(|error| error.within("the rubric"))?
            .into_owned())
    }

    fn model_pass(&mut self, session: &mut Session<'_>, finder: &Finder<'_>, is_deep: bool) -> Result<()> {
        let (rubric, settings) = (self.rubric()?, self.app.settings.model.clone());
        let own_lenses = self.rules.lenses.iter().map(|(name, focus)| (name.as_str(), focus.as_str()));
        let lenses: Vec<(&str, &str)> =
            if self.rules.lenses.is_empty() { prompts::LENSES.into() } else { own_lenses.collect() };
        let passes = [(MODEL_SOURCE.to_owned(), prompts::reviewing(None, &rubric))].into_iter();
        let passes: Vec<_> = passes
            .chain(
                lenses
                    .into_iter()
                    .filter(|_| is_deep)
                    .map(|(name, focus)| (format!("tribunal {name}"), prompts::reviewing(Some(focus), &rubric))),
            )
            .collect();
        let conversation = self.conversation()?;
        let issues: String = conversation
            .issues
            .iter()
            .take(3)
            .map(|issue| format!("\n\nLinked issue #{}: {}\n{}", issue.number, issue.title, clip(&issue.body, 1_500)))
            .collect();
        let about = prompts::fenced(
            "Its description",
            &format!("{}\n{}{issues}", self.change.title, clip(&self.change.description, 3_000)),
        );

        let all: Vec<Chunk<'_>> = chunks(finder.subject);
        let (mut questions, mut sources, mut planned) = (Vec::new(), Vec::new(), 0);
        for (at, chunk) in all.iter().enumerate().take_while(|_| !session.watch.cancel.is_cancelled()) {
            if planned > settings.max_tokens {
                session.report.incomplete.push(format!(
                    "{} skipped at the cap of {} tokens, from {} on",
                    count(all.len() - at, "chunk"),
                    settings.max_tokens,
                    chunk.paths()[0]
                ));
                break;
            }
            (session.watch.listener)(Progress::Stage(format!("gathering context: {}/{}", at + 1, all.len())));
            // A local change's description is its last commit's, which says nothing new of a chunk that did not change.
            let described = if self.change.pull.is_some() { about.as_str() } else { "" };
            let budget = SMALL_PROMPT
                .saturating_sub(passes[0].1.len() + chunk.diff.len() + described.len() + 400)
                .max(chunk.diff.len() * 2)
                .clamp(6_000, 64_000)
                .min(settings.context_kb * 1_000);
            let code =
                prompts::fenced("The diff", &chunk.diff) + &prompts::context(&finder.context(&chunk.pieces, budget));
            for (source, system) in &passes {
                let question = Question::new(
                    format!("the {source} of {}", some_of(&chunk.paths())),
                    system.clone(),
                    format!("{about}{code}"),
                    prompts::review_schema(),
                );
                let question = Question { key: digest([system, described, &code]), ..question };
                let is_kept = self.store.get(&REPLIES, &digest([&session.model.name, &question.key]), "")?.is_some();
                planned += if is_kept { 0 } else { estimate_tokens(system.len() + question.user.len()) };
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
        self.ask(session, &questions, |case, report, index, reply| {
            let span = case.span();
            let mut text = |path: &str, side| {
                case.locator.text(&case.repo, &span, &Anchor::new(Some(path.into()), Some(1), None).on_side(side))
            };
            let remarks: Vec<Remark> = reply
                .findings
                .iter()
                .filter_map(|finding| replies::remark(finding, sources[index], &mut text))
                .collect();
            if remarks.len() < reply.findings.len() {
                report.incomplete.push(format!("{}: some of its findings have no title", questions[index].label));
            }
            if let Some(summary) = reply.summary.filter(|summary| index == 0 && !summary.trim().is_empty()) {
                case.store.put(
                    &DRAFTED,
                    case.key(),
                    "",
                    &(
                        case.change.head.clone(),
                        crate::domain::text::one_line(&clip(&summary, 1_500)),
                        clip(&reply.guidance.unwrap_or_default(), 1_500).into(),
                    ),
                )?;
            }
            report.added += case.take(remarks)?.added;
            Ok(())
        })
    }

    /// The diff and the code around a finding, and the definitions that it names.
    fn papers_on(finder: &Finder<'_>, finding: &Finding) -> (String, Vec<Excerpt>) {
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
    fn second_looks(&mut self, session: &mut Session<'_>, finder: &Finder<'_>) -> Result<()> {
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
            if is_challenge && stance != crate::domain::answer::Stance::Refuted {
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

    fn write_proofs(&mut self, session: &mut Session<'_>, finder: &Finder<'_>) -> Result<()> {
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
            let is_sibling = |source: &&crate::review::corpus::Source| {
                crate::domain::text::folder_of(&source.path) == crate::domain::text::folder_of(path)
                    && crate::domain::role::Role::of(&source.path) == crate::domain::role::Role::Test
            };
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
        self.ask(session, &placed.iter().map(question).collect::<Vec<_>>(), |case, _, index, reply| {
            let (finding, (path, _)) = &placed[index];
            let proof = replies::proof(&reply)
                .map(|content| Proof::File { file: ProofFile { path: path.clone(), content }, is_placed: true });
            proof.map_or(Ok(()), |proof| case.store.put(&super::slots::PROOFS, case.key(), finding.id.as_str(), &proof))
        })
    }

    /// A proof that the model writes for a high-risk finding, if there is a model. Only running it is evidence.
    pub(super) fn written_proof(&mut self, finding: &Finding, watch: Watch<'_>) -> Result<Option<Proof>> {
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
