//! Asks the model questions, several at a time, within the cap on tokens. A cached reply is not paid for again.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

use serde_json::Value;

use super::report::ReviewReport;
use crate::app::verify::{Progress, VerifyOptions, Watch};
use crate::app::{App, OpenChange};
use crate::domain::ids::digest;
use crate::error::{Error, ErrorKind, Result};
use crate::llm::{Exchange, HOW_TO_CHOOSE, Model, Prompt, REPLY_TOKENS, estimate_tokens};
use crate::review::replies::{self, ModelReply};
use crate::runtime::{Cancel, concurrently};
use crate::store::Slot;

/// The text of each usable reply, by a digest of the model's name and the question.
const REPLIES: Slot<String> = Slot::cache("reply");
const REPLY_DAYS: i64 = 60;
/// What a reply is assumed to cost until it has arrived.
const TYPICAL_REPLY_TOKENS: usize = REPLY_TOKENS / 8;

#[derive(Clone)]
pub(super) struct Question {
    /// Names the question in progress lines and errors.
    pub label: String,
    pub system: String,
    pub user: String,
    pub schema: Value,
    /// A digest of everything that the reply depends on.
    pub cache_key: String,
}

impl Question {
    pub fn new(label: String, system: String, user: String, schema: Value) -> Self {
        Self {
            cache_key: digest([&system, &user]),
            label,
            system,
            user,
            schema,
        }
    }

    pub fn estimated_tokens(&self) -> usize {
        estimate_tokens(self.system.len() + self.user.len())
    }
}

/// What the code that asked a question thinks of the reply.
pub(super) enum ReplyQuality {
    Usable,
    /// The review is incomplete for this reason. The reply is not cached, so the next review asks again.
    Faulty(&'static str),
}

/// The model that one review uses, and the report of what it has cost so far.
pub(super) struct ModelSession<'a> {
    model: Model,
    pub watch: Watch<'a>,
    pub report: ReviewReport,
    /// For the runs of the proofs that the model writes.
    pub verify_options: VerifyOptions,
}

impl<'a> ModelSession<'a> {
    /// `None` if the user has chosen no model.
    pub fn start(open: &OpenChange, watch: Watch<'a>) -> Result<Option<Self>> {
        let Some(model) = Model::chosen(&open.app.settings.model)? else {
            return Ok(None);
        };
        let report = ReviewReport {
            model: Some(model.name.clone()),
            ..ReviewReport::default()
        };
        Ok(Some(Self {
            model,
            watch,
            report,
            verify_options: VerifyOptions::default(),
        }))
    }

    /// Asks each question, and calls `on_reply` with the question's index as each reply arrives.
    ///
    /// A question that fails or is over the cap goes into the report, and the others are still asked.
    pub fn ask(
        &mut self,
        open: &mut OpenChange,
        questions: &[Question],
        mut on_reply: impl FnMut(&mut OpenChange, usize, ModelReply) -> Result<ReplyQuality>,
    ) -> Result<()> {
        let mut uncached = Vec::new();
        for (index, question) in questions.iter().enumerate() {
            let Some(reply) = self.cached_reply(open, question)? else {
                uncached.push(index);
                continue;
            };
            if let ReplyQuality::Faulty(fault) = on_reply(open, index, reply)? {
                self.report
                    .incomplete
                    .push(format!("{}: {fault}", question.label));
            }
            self.report.reused += 1;
        }

        let parallel = open.app.settings.model.parallel;
        let budget = &TokenBudget {
            cap: open.app.settings.model.max_tokens,
            spent: AtomicUsize::new(self.report.usage.total()),
        };
        let Self {
            model,
            watch,
            report,
            ..
        } = self;
        let model = &*model;
        let cancel = watch.cancel;
        let total = uncached.len();
        let (sender, exchanges) = mpsc::channel();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                concurrently(parallel, &uncached, |&index| {
                    let exchange = ask_within(budget, model, &questions[index], cancel);
                    if sender.send((index, exchange)).is_err() {
                        tracing::debug!("a reply arrived after the review had stopped");
                    }
                })
            });

            show_count(*watch, model, 0, total);
            for (done, (index, exchange)) in exchanges.into_iter().enumerate() {
                show_count(*watch, model, done + 1, total);
                let question = &questions[index];
                let Some(exchange) = exchange else {
                    let skipped = format!(
                        "{} was skipped at the cap of {} tokens",
                        question.label, budget.cap
                    );
                    report.incomplete.push(skipped);
                    continue;
                };
                let Some((reply, text)) = record_exchange(report, *watch, question, exchange)?
                else {
                    continue;
                };
                match on_reply(open, index, reply)? {
                    ReplyQuality::Usable => {
                        open.store
                            .put(&REPLIES, &reply_key(model, question), "", &text)?
                    }
                    ReplyQuality::Faulty(fault) => report
                        .incomplete
                        .push(format!("{}: {fault}", question.label)),
                }
            }
            Ok(())
        })
    }

    pub fn cached_reply(
        &self,
        open: &OpenChange,
        question: &Question,
    ) -> Result<Option<ModelReply>> {
        let Some(text) = open
            .store
            .get(&REPLIES, &reply_key(&self.model, question), "")?
        else {
            return Ok(None);
        };
        let Ok(reply) = replies::parse(&text) else {
            tracing::debug!(
                question = question.label,
                "the cached reply is unreadable, so it is not used"
            );
            return Ok(None);
        };
        Ok(Some(reply))
    }
}

fn reply_key(model: &Model, question: &Question) -> String {
    digest([&model.name, &question.cache_key])
}

fn show_count(watch: Watch<'_>, model: &Model, done: usize, total: usize) {
    (watch.listener)(Progress::Stage(format!(
        "asking {}: {done}/{total}",
        model.name
    )));
}

/// Returns `None`, without calling the model, if the question would go over the cap.
fn ask_within(
    budget: &TokenBudget,
    model: &Model,
    question: &Question,
    cancel: &Cancel,
) -> Option<Exchange> {
    let estimate = question.estimated_tokens() + TYPICAL_REPLY_TOKENS;
    if !budget.reserve(estimate) {
        return None;
    }
    let prompt = Prompt {
        system: &question.system,
        user: &question.user,
        schema: &question.schema,
    };
    let exchange = model.ask(&prompt, cancel);
    budget.correct(estimate, exchange.usage.total());
    Some(exchange)
}

/// Adds a call's cost, and any failure, to the report. Returns the reply, parsed and as text, if there is one.
fn record_exchange(
    report: &mut ReviewReport,
    watch: Watch<'_>,
    question: &Question,
    exchange: Exchange,
) -> Result<Option<(ModelReply, String)>> {
    report.calls += 1;
    report.usage.input_tokens += exchange.usage.input_tokens;
    report.usage.output_tokens += exchange.usage.output_tokens;
    (watch.listener)(Progress::Line(format!(
        "{}: {} tokens",
        question.label,
        exchange.usage.total()
    )));

    let parsed = exchange
        .reply
        .and_then(|text| Ok((replies::parse(&text)?, text)));
    match parsed {
        Ok(reply) => Ok(Some(reply)),
        Err(error) if error.kind == ErrorKind::Cancelled => Err(error),
        Err(error) => {
            report
                .incomplete
                .push(format!("{}: {}", question.label, error.message));
            Ok(None)
        }
    }
}

/// Counts tokens across threads. A call that is still running counts at its estimate.
struct TokenBudget {
    cap: usize,
    spent: AtomicUsize,
}

impl TokenBudget {
    /// Returns whether `tokens` fit under the cap. If they do, they now count as spent.
    fn reserve(&self, tokens: usize) -> bool {
        let add_if_fits = |spent: usize| (spent + tokens <= self.cap).then_some(spent + tokens);
        self.spent
            .try_update(Ordering::SeqCst, Ordering::SeqCst, add_if_fits)
            .is_ok()
    }

    /// Replaces a reservation with the real cost.
    fn correct(&self, reserved: usize, used: usize) {
        self.spent
            .update(Ordering::SeqCst, Ordering::SeqCst, |spent| {
                spent - reserved + used
            });
    }
}

pub(super) fn expire_old_replies(open: &OpenChange) -> Result<()> {
    open.store.expire(&REPLIES, REPLY_DAYS)?;
    Ok(())
}

/// Describes the chosen model for `tribunal doctor`, without calling it.
pub(in crate::app) fn check_model(app: &App) -> Result<String> {
    match Model::chosen(&app.settings.model)? {
        Some(model) => Ok(format!("{} is chosen; it was not called", model.name)),
        None => Err(
            Error::unfinished("none is chosen, so `review` runs only its checks")
                .hint(HOW_TO_CHOOSE),
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cheap_reply_gives_its_reserved_tokens_back() {
        let budget = TokenBudget {
            cap: 100,
            spent: AtomicUsize::new(0),
        };
        assert!(budget.reserve(70));
        assert!(!budget.reserve(70));
        budget.correct(70, 30);
        assert!(budget.reserve(70));
        assert!(!budget.reserve(1));
    }
}
