//! Putting questions to the model, within the cap on tokens and without paying twice.

use std::sync::{Mutex, PoisonError, mpsc};

use super::{REPLIES, ReviewReport};
use crate::app::OpenChange;
use crate::app::verify::{Progress, Watch};
use crate::domain::ids::digest;
use crate::error::{ErrorKind, Result};
use crate::llm::{Model, Prompt, REPLY_TOKENS, Usage, estimate_tokens};
use crate::review::replies::{self, Reply};

/// One thing to ask a model.
pub(super) struct Question {
    pub label: String,
    pub system: String,
    pub user: String,
    pub schema: serde_json::Value,
    /// What its reply depends on.
    pub key: String,
}

impl Question {
    pub fn new(label: String, system: String, user: String, schema: serde_json::Value) -> Self {
        Self {
            key: digest([&system, &user]),
            label,
            system,
            user,
            schema,
        }
    }
}

/// One review's hold on the model, and its account of what was spent.
pub(super) struct ModelSession<'a> {
    pub model: Model,
    pub watch: Watch<'a>,
    pub report: ReviewReport,
}

pub(super) fn model_session<'a>(
    open: &OpenChange,
    watch: Watch<'a>,
) -> Result<Option<ModelSession<'a>>> {
    Ok(
        Model::chosen(&open.app.settings.model)?.map(|model| ModelSession {
            report: ReviewReport {
                model: Some(model.name.clone()),
                ..ReviewReport::default()
            },
            model,
            watch,
        }),
    )
}

/// Asks each question, some at once and within the cap on tokens, and hands over each reply as it arrives.
pub(super) fn ask(
    open: &mut OpenChange,
    session: &mut ModelSession<'_>,
    questions: &[Question],
    mut each: impl FnMut(&mut OpenChange, &mut ReviewReport, usize, Reply) -> Result<()>,
) -> Result<()> {
    let ModelSession {
        model,
        watch,
        report,
    } = session;
    let (settings, key) = (open.app.settings.model.clone(), |question: &Question| {
        digest([&model.name, &question.key])
    });
    let mut unasked = Vec::new();
    for (index, question) in questions.iter().enumerate() {
        match open
            .store
            .get(&REPLIES, &key(question), "")?
            .and_then(|kept| replies::parse(&kept).ok())
        {
            Some(reply) => each(open, report, index, reply).map(|()| report.reused += 1)?,
            None => unasked.push(index),
        }
    }
    let spent = Mutex::new(report.usage.input_tokens + report.usage.output_tokens);
    let ask = |index: &usize| {
        let Question {
            system,
            user,
            schema,
            ..
        } = &questions[*index];
        let reserved = estimate_tokens(system.len() + user.len()) + REPLY_TOKENS / 8;
        let mut total = spent.lock().unwrap_or_else(PoisonError::into_inner);
        *total = Some(*total + reserved).filter(|total| *total <= settings.max_tokens)?;
        drop(total);
        let exchange = model.ask(
            &Prompt {
                system,
                user,
                schema,
            },
            watch.cancel,
        );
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
        (watch.listener)(Progress::Stage(format!(
            "asking {}: 0/{}",
            model.name,
            unasked.len()
        )));
        for (done, (index, exchange)) in answers.into_iter().enumerate() {
            let question = &questions[index];
            (watch.listener)(Progress::Stage(format!(
                "asking {}: {}/{}",
                model.name,
                done + 1,
                unasked.len()
            )));
            let Some(exchange) = exchange else {
                report.incomplete.push(format!(
                    "{} was skipped at the cap of {} tokens",
                    question.label, settings.max_tokens
                ));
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
            match exchange
                .reply
                .and_then(|text| Ok((replies::parse(&text)?, text)))
            {
                Ok((reply, text)) => {
                    let faults = report.incomplete.len();
                    each(open, report, index, reply)?;
                    if report.incomplete.len() == faults {
                        open.store.put(&REPLIES, &key(question), "", &text)?;
                    }
                }
                Err(error) if error.kind == ErrorKind::Cancelled => return Err(error),
                Err(error) => report
                    .incomplete
                    .push(format!("{}: {}", question.label, error.message)),
            }
        }
        Ok(())
    })
}
