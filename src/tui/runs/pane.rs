//! The state of the runs pane: the running job, the jobs that wait behind it, and the end of its log.

use std::collections::VecDeque;

use super::job::RunJob;
use crate::app::verify::{Cancel, Progress};
use crate::error::{Error, Result};

const MAX_LOG_LINES: usize = 400;

struct RunningJob {
    label: String,
    stage: String,
    cancel: Cancel,
}

#[derive(Default)]
pub struct RunsPane {
    running: Option<RunningJob>,
    pub(super) queued: VecDeque<RunJob>,
    pub(super) log: VecDeque<String>,
    /// Why the last job did not finish.
    pub(super) failure: Option<Error>,
    /// An index into the change's runs.
    pub selected: usize,
}

/// Several reports of progress, cut down to what the pane can show.
#[derive(Default)]
pub struct ProgressBatch {
    stage: Option<String>,
    lines: VecDeque<String>,
    /// A run has been stored since the last batch.
    pub has_result: bool,
}

impl ProgressBatch {
    pub fn add(&mut self, progress: Progress) {
        match progress {
            Progress::Stage(stage) => self.stage = Some(stage),
            Progress::Line(line) => push_log_line(&mut self.lines, line),
            Progress::Result(_) => self.has_result = true,
        }
    }
}

fn push_log_line(log: &mut VecDeque<String>, line: String) {
    if log.len() == MAX_LOG_LINES {
        log.pop_front();
    }
    log.push_back(line);
}

impl RunsPane {
    pub fn is_busy(&self) -> bool {
        self.running.is_some()
    }

    /// Whether a job with this label is running or queued.
    pub fn has_job(&self, label: &str) -> bool {
        let is_running = self
            .running
            .as_ref()
            .is_some_and(|running| running.label == label);
        is_running || self.queued.iter().any(|job| job.label() == label)
    }

    pub fn enqueue(&mut self, job: RunJob) {
        self.queued.push_back(job);
    }

    /// If no job is running, marks the next one as running and returns it for the caller to carry out.
    pub fn begin_next(&mut self) -> Option<(RunJob, Cancel)> {
        if self.is_busy() {
            return None;
        }
        let job = self.queued.pop_front()?;
        let cancel = Cancel::new();
        self.running = Some(RunningJob {
            label: job.label(),
            stage: "starting".into(),
            cancel: cancel.clone(),
        });
        self.failure = None;
        self.log.clear();
        Some((job, cancel))
    }

    pub fn show_progress(&mut self, batch: ProgressBatch) {
        if let Some(running) = &mut self.running
            && let Some(stage) = batch.stage
        {
            running.stage = stage;
        }
        for line in batch.lines {
            push_log_line(&mut self.log, line);
        }
    }

    pub fn finish(&mut self, result: Result<()>) {
        self.running = None;
        self.failure = result.err();
    }

    /// Cancels the running job, and forgets the queued ones.
    pub fn cancel(&mut self) {
        self.queued.clear();
        if let Some(running) = &self.running {
            running.cancel.cancel();
        }
    }

    /// What the running job is doing now.
    pub fn stage(&self) -> Option<&str> {
        self.running.as_ref().map(|running| running.stage.as_str())
    }

    pub fn log(&self) -> String {
        self.log.iter().map(|line| format!("{line}\n")).collect()
    }

    pub fn select(&mut self, index: usize) {
        self.selected = index;
        self.failure = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jobs_run_one_at_a_time_and_cancelling_forgets_the_rest() {
        let mut pane = RunsPane::default();
        pane.enqueue(RunJob::Fix);
        pane.enqueue(RunJob::Review { deep: false });
        let (first, cancel) = pane.begin_next().unwrap();
        assert_eq!(first.label(), "fixing");
        assert!(pane.begin_next().is_none());
        assert!(pane.has_job("fixing") && pane.has_job("reviewing"));

        pane.cancel();
        pane.finish(Err(Error::cancelled()));
        assert!(cancel.is_cancelled());
        assert!(pane.begin_next().is_none());
    }

    #[test]
    fn only_the_end_of_a_long_log_is_kept() {
        let mut batch = ProgressBatch::default();
        for number in 0..MAX_LOG_LINES + 7 {
            batch.add(Progress::Line(number.to_string()));
        }
        let mut pane = RunsPane::default();
        pane.show_progress(batch);
        assert_eq!(pane.log.len(), MAX_LOG_LINES);
        assert_eq!(pane.log[0], "7");
    }
}
