//! The colouring thread: it answers requests, and corrects its guesses while there are none.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use super::code::{CodeColourer, ParsedText, role_theme};
use super::markdown;
use super::request::{ColourRequest, ColouredLines};
use crate::domain::path::extension;

/// How long there must be no request before guesses are corrected.
const PAUSE: Duration = Duration::from_millis(250);
const MAX_PARSED_TEXTS: usize = 12;
const MARKDOWN_EXTENSIONS: [&str; 3] = ["md", "markdown", "mdx"];

/// All that one frame asks for. A newer batch replaces one that is not finished.
type RequestBatch = Vec<ColourRequest>;

struct ColourWorker<'a, R> {
    colourer: CodeColourer<'a>,
    /// The most recently used first.
    texts: Vec<ParsedText>,
    batches: &'a Receiver<RequestBatch>,
    reply: R,
}

/// Serves requests until their sender is dropped.
pub fn serve(batches: &Receiver<RequestBatch>, reply: impl FnMut(Vec<ColouredLines>)) {
    let theme = role_theme();
    let mut worker = ColourWorker {
        colourer: CodeColourer::new(&theme),
        texts: Vec::new(),
        batches,
        reply,
    };
    let mut next = batches.recv().ok();
    while let Some(batch) = next {
        let newest = batches.try_iter().last().unwrap_or(batch);
        next = worker.answer(&newest).or_else(|| worker.wait_for_batch());
    }
}

impl<R: FnMut(Vec<ColouredLines>)> ColourWorker<'_, R> {
    /// Answers the visible requests together, and then the others one by one. Returns a batch that interrupts it.
    fn answer(&mut self, batch: &[ColourRequest]) -> Option<RequestBatch> {
        for group in batch.chunk_by(|a, b| a.is_visible && b.is_visible) {
            let results = group.iter().map(|request| self.colour(request)).collect();
            (self.reply)(results);
            if let Ok(newer) = self.batches.try_recv() {
                return Some(newer);
            }
        }
        None
    }

    /// Returns `None` once the sender is dropped.
    fn wait_for_batch(&mut self) -> Option<RequestBatch> {
        match self.batches.recv_timeout(PAUSE) {
            Ok(batch) => Some(batch),
            Err(RecvTimeoutError::Timeout) => {
                self.correct_guesses().or_else(|| self.batches.recv().ok())
            }
            Err(RecvTimeoutError::Disconnected) => None,
        }
    }

    fn colour(&mut self, request: &ColourRequest) -> ColouredLines {
        let text = request.text.clone();
        if MARKDOWN_EXTENSIONS.contains(&extension(&request.path)) {
            let lines = markdown::colour(&text, &request.lines);
            return ColouredLines { text, lines };
        }
        let mut parsed = match self
            .texts
            .iter()
            .position(|parsed| Arc::ptr_eq(&parsed.text, &text))
        {
            Some(index) => self.texts.remove(index),
            None => ParsedText::new(request.path.clone(), text.clone()),
        };
        let mut lines = Vec::new();
        for &number in &request.lines {
            lines.push((number, self.colourer.colour(&mut parsed, number)));
        }
        self.texts.insert(0, parsed);
        self.texts.truncate(MAX_PARSED_TEXTS);
        ColouredLines { text, lines }
    }

    /// Colours the guessed lines exactly. Returns a batch that interrupts it.
    fn correct_guesses(&mut self) -> Option<RequestBatch> {
        for parsed in &mut self.texts {
            // The first line goes last, to be taken off first.
            parsed.guessed.sort_unstable_by(|a, b| b.cmp(a));
            let mut lines = Vec::new();
            let mut newer = None;
            while newer.is_none()
                && let Some(&number) = parsed.guessed.last()
            {
                if let Some(roles) = self.colourer.advance_exactly(parsed, number) {
                    parsed.guessed.pop();
                    lines.push((number, roles));
                }
                newer = self.batches.try_recv().ok();
            }
            if !lines.is_empty() {
                (self.reply)(vec![ColouredLines {
                    text: parsed.text.clone(),
                    lines,
                }]);
            }
            if newer.is_some() {
                return newer;
            }
        }
        None
    }
}
