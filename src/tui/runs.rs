//! The runs pane: what has been run, what is running, and its log.

use std::collections::VecDeque;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::action::Action;
use super::console::Ui;
use super::message::Outbox;
use super::paint::{divider, padded, paragraph, placeholder, put, put_all, put_apart, window};
use super::theme::{StyleRole, Theme};
use crate::app::OpenChange;
use crate::app::verify::{Cancel, Progress, Watch};
use crate::domain::change::Change;
use crate::domain::run::{Outcome, Run, TestClass};
use crate::domain::text::seconds;
use crate::error::{Error, Result};

const LOG_LINES: usize = 400;
/// A log is shown in steps, so that a flood of output costs a few frames and no more.
const LOG_STEP: Duration = Duration::from_millis(40);

type Work = Box<dyn FnOnce(&mut OpenChange, Watch<'_>, &Outbox) -> Result<()> + Send>;

struct Running {
    label: String,
    stage: String,
    cancel: Cancel,
}

#[derive(Default)]
pub struct Runs {
    running: Option<Running>,
    queued: VecDeque<(String, Work)>,
    log: VecDeque<String>,
    /// Why the last job did not finish.
    failure: Option<Error>,
    pub selected: usize,
}

impl Runs {
    pub fn is_busy(&self) -> bool {
        self.running.is_some()
    }

    /// Starts `work`, or queues it behind what is running.
    pub fn start(
        &mut self,
        label: String,
        ui: &mut Ui,
        work: impl FnOnce(&mut OpenChange, Watch<'_>, &Outbox) -> Result<()> + Send + 'static,
    ) {
        if self
            .running
            .iter()
            .map(|running| &running.label)
            .chain(self.queued.iter().map(|(label, _)| label))
            .any(|known| *known == label)
        {
            return ui.say(format!("{label}: already under way"));
        }
        self.queued.push_back((label, Box::new(work)));
        self.start_next(ui);
    }

    fn start_next(&mut self, ui: &mut Ui) {
        let Some((label, work)) = self.queued.pop_front_if(|_| self.running.is_none()) else {
            return;
        };
        let cancel = Cancel::new();
        (self.running, self.failure) = (
            Some(Running {
                label,
                stage: "starting".into(),
                cancel: cancel.clone(),
            }),
            None,
        );
        self.log.clear();
        ui.task(move |open, outbox| {
            let (reports, received) = mpsc::channel();
            let result = std::thread::scope(|scope| {
                scope.spawn(move || forward(&received, outbox));
                let listener = move |progress| drop(reports.send(progress));
                work(
                    open,
                    Watch {
                        cancel: &cancel,
                        listener: &listener,
                    },
                    outbox,
                )
            });
            outbox.review(|review, ui| {
                (review.runs.running, review.runs.failure) =
                    (None, result.err().inspect(|error| ui.fail(error)));
                review.reload(ui);
                review.runs.start_next(ui);
            });
            Ok(())
        });
    }

    pub fn cancel(&mut self) {
        self.queued.clear();
        self.running
            .iter()
            .for_each(|running| running.cancel.cancel());
    }

    /// For a screen too narrow to show this pane.
    pub fn stage(&self) -> Option<&str> {
        self.running.as_ref().map(|running| running.stage.as_str())
    }

    pub fn log(&self) -> String {
        self.log.iter().flat_map(|line| [line, "\n"]).collect()
    }

    pub fn draw(
        &self,
        buffer: &mut Buffer,
        area: Rect,
        ui: &Ui,
        (runs, change): (&[Arc<Run>], &Change),
        is_focused: bool,
    ) {
        let theme = &ui.theme;
        if runs.is_empty() && self.running.is_none() && self.failure.is_none() {
            return placeholder(
                buffer,
                area,
                theme,
                StyleRole::Dim,
                &format!(
                    "Nothing has been run.\n{} runs the tests, sandboxed.",
                    ui.keymap.key(Action::Run)
                ),
            );
        }
        let mut rows = area.rows();
        if let Some((running, row)) = self
            .running
            .as_ref()
            .and_then(|running| Some((running, rows.next()?)))
        {
            let queued = if self.queued.is_empty() {
                String::new()
            } else {
                format!("+{} queued ", self.queued.len())
            };
            put_apart(
                buffer,
                row,
                &theme
                    .span(StyleRole::Accent, format!(" ◐ {}…", running.stage))
                    .into(),
                &theme.span(StyleRole::Dim, queued).into(),
            );
        }
        let room = (usize::from(area.height) * 2 / 5).max(1);
        for ((at, run), row) in runs
            .iter()
            .enumerate()
            .skip(window(self.selected, runs.len(), room))
            .take(room)
            .zip(&mut rows)
        {
            if at == self.selected && is_focused {
                buffer.set_style(row, theme[StyleRole::Selection]);
            }
            let mut left = headline(run, change, theme);
            left.spans.insert(
                0,
                theme.span(
                    StyleRole::Accent,
                    if at == self.selected { "▸" } else { " " },
                ),
            );
            let aside = if run.ci.is_some() {
                "CI ".into()
            } else {
                format!("{} ", seconds(run.duration_ms))
            };
            put_apart(
                buffer,
                row,
                &left,
                &theme.span(StyleRole::Dim, aside).into(),
            );
        }
        let Some(mut row) = rows.next() else { return };
        if row.y > area.y {
            divider(buffer, row, theme, is_focused, "");
            row.y += 1;
        }
        let below = padded(Rect {
            height: area.bottom().saturating_sub(row.y),
            ..row
        });
        match (&self.running, &self.failure, runs.get(self.selected)) {
            (Some(_), ..) => {
                let tail = self
                    .log
                    .iter()
                    .skip(self.log.len().saturating_sub(below.height.into()));
                below.rows().zip(tail).for_each(|(row, line)| {
                    put(buffer, row, &theme.span(StyleRole::Dim, line).into())
                });
            }
            (_, Some(error), _) => put_all(
                buffer,
                below,
                &paragraph(
                    &format!("✗ {error}"),
                    theme[StyleRole::Error],
                    below.width.into(),
                ),
            ),
            (_, _, Some(run)) => put_all(
                buffer,
                below,
                &describe(run, change, theme, below.width.into()),
            ),
            _ => {}
        }
    }

    pub fn select(&mut self, at: usize) {
        (self.selected, self.failure) = (at, None);
    }
}

fn forward(received: &mpsc::Receiver<Progress>, outbox: &Outbox) {
    while let Ok(first) = received.recv() {
        let (mut stage, mut lines) = (None, VecDeque::new());
        for progress in [first]
            .into_iter()
            .chain(received.try_iter().take(1_000_000))
        {
            match progress {
                Progress::Stage(text) => stage = Some(text),
                Progress::Line(line) => lines.push_back(line),
            }
            lines.drain(..lines.len().saturating_sub(LOG_LINES));
        }
        outbox.review(|review, _| {
            let Runs { running, log, .. } = &mut review.runs;
            running
                .as_mut()
                .zip(stage)
                .into_iter()
                .for_each(|(running, stage)| running.stage = stage);
            log.extend(lines);
            log.drain(..log.len().saturating_sub(LOG_LINES));
        });
        std::thread::sleep(LOG_STEP);
    }
}

pub fn headline(run: &Run, change: &Change, theme: &Theme) -> Line<'static> {
    let (role, glyph) = match run.outcome {
        _ if !run.is_for(change) => (StyleRole::Dim, "·"),
        Outcome::Pass | Outcome::Caught => (StyleRole::Good, "✓"),
        Outcome::Regression | Outcome::Reproduces => (StyleRole::Error, "✗"),
        Outcome::DoesNotReproduce => (StyleRole::Note, "○"),
        Outcome::Inconclusive => (StyleRole::Warning, "?"),
        Outcome::PreExisting | Outcome::Flaky | Outcome::NotCaught => (StyleRole::Warning, "!"),
    };
    let outcome = match run.outcome {
        _ if !run.is_for(change) => "stale".into(),
        Outcome::Pass => format!(
            "{} pass",
            run.count(TestClass::Pass) + run.count(TestClass::Fixed)
        ),
        outcome => outcome.to_string(),
    };
    Line::from(vec![
        theme.span(role, glyph),
        format!(" {:9}", run.kind).into(),
        theme.span(role, outcome),
    ])
}

pub fn describe(run: &Run, change: &Change, theme: &Theme, room: usize) -> Vec<Line<'static>> {
    let stale = if run.is_for(change) {
        String::new()
    } else {
        format!(
            "This ran on an earlier head, and says nothing of this one. It was: {}.",
            run.outcome
        )
    };
    let selection = if run.selection.is_empty() {
        String::new()
    } else {
        format!("chosen: {}", run.selection)
    };
    let command = if run.command.is_empty() {
        String::new()
    } else {
        format!("$ {}", crate::domain::text::clip(&run.command, 400))
    };
    let parts = [
        (StyleRole::Warning, stale),
        (StyleRole::Title, run.summary.clone()),
        (StyleRole::Code, run.excerpt.clone()),
        (StyleRole::Text, run.notes.join("\n")),
        (
            StyleRole::Dim,
            [command, selection, run.circumstances()]
                .join("\n")
                .trim()
                .into(),
        ),
    ];
    let parts = parts
        .into_iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(role, text)| paragraph(&text, theme[role], room));
    parts.collect::<Vec<_>>().join(&Line::default())
}
