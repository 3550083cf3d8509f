//! The excerpts chosen so far, and what they cost.

use std::collections::{HashMap, HashSet};

use super::ranking::Scored;
use super::{Context, Excerpt};
use crate::domain::anchor::Lines;
use crate::review::corpus::{Corpus, Use};
use crate::syntax::symbols::enclosing;

const WINDOW: u32 = 4;
/// What a heading costs besides its path.
const HEADING: usize = 36;

pub(super) struct ExcerptBudget<'a> {
    corpus: &'a Corpus<'a>,
    pub context: Context,
    pub covered: HashMap<usize, Vec<Lines>>,
    pub spent: usize,
}

impl<'a> ExcerptBudget<'a> {
    pub fn new(corpus: &'a Corpus<'a>) -> Self {
        Self {
            corpus,
            context: Context::default(),
            covered: HashMap::new(),
            spent: 0,
        }
    }

    pub fn covers(&self, file: usize, lines: Lines) -> bool {
        self.covered.get(&file).is_some_and(|all| {
            all.iter()
                .any(|covered| covered.contains(lines.start) && covered.contains(lines.end))
        })
    }

    fn excerpt(&self, file: usize, lines: Lines, reason: String) -> Excerpt {
        let source = &self.corpus.files[file];
        let text = textwrap::dedent(
            &source
                .text
                .lines(lines)
                .map(|line| crate::domain::text::clip(line, 400))
                .collect::<Vec<_>>()
                .join("\n"),
        );
        Excerpt {
            path: source.path.clone(),
            lines: Lines::new(lines.start, lines.end.min(source.text.len())),
            reason,
            text,
        }
    }

    /// Adds the definition around `at`, whole if it is short. Returns its text if it is new and fits in `limit`.
    pub fn add(
        &mut self,
        at: Use,
        reason: String,
        limit: usize,
        whole_bytes: usize,
    ) -> Option<String> {
        if self.is_full(limit) {
            return None;
        }
        let symbols = self.corpus.symbols(at.file);
        let size = |lines: &Lines| {
            self.corpus.files[at.file]
                .text
                .lines(*lines)
                .map(|line| line.trim_start().len() + 4)
                .sum::<usize>()
        };
        let (around, here) = (
            enclosing(&symbols, at.line).map(|symbol| symbol.lines),
            Lines::new(at.line, at.line),
        );
        let part = around.map_or(here.widened(WINDOW), |around| {
            match at.line - around.start {
                0..=2 => Lines::new(around.start, around.end.min(at.line + 4 * WINDOW)),
                _ => Lines::new(
                    around.start.max(at.line.saturating_sub(WINDOW)),
                    around.end.min(at.line + WINDOW),
                ),
            }
        });
        let lines = around
            .filter(|lines| size(lines) <= whole_bytes)
            .unwrap_or(part);
        if self.covers(at.file, lines) || (Some(lines) != around && self.covers(at.file, here)) {
            return None;
        }
        let excerpt = self.excerpt(at.file, lines, reason);
        let cost = excerpt.text.len() + excerpt.path.len() + excerpt.reason.len() + HEADING / 2;
        if self.spent + cost > limit {
            return None;
        }
        self.spent += cost;
        self.covered.entry(at.file).or_default().push(lines);
        self.context.excerpts.push(excerpt.clone());
        Some(excerpt.text)
    }

    /// Parsing is most of a review's own time, so no file is parsed for the last scrap of room.
    pub fn is_full(&self, limit: usize) -> bool {
        self.spent + (limit / 20).min(300) > limit
    }

    pub fn add_mentions(&mut self, ranked: &[Scored<'_>], budget: usize) {
        let (corpus, mut listed) = (self.corpus, HashSet::new());
        for Scored { at, name, .. } in ranked {
            let (path, here) = (&corpus.files[at.file].path, Lines::new(at.line, at.line));
            let cost = corpus.line(*at).trim().len()
                + 7
                + if listed.contains(&at.file) {
                    0
                } else {
                    path.len() + 2
                };
            if self.covers(at.file, here) {
                continue;
            } else if self.spent + cost <= budget {
                self.spent += cost;
                listed.insert(at.file);
                self.context.mentions.push(self.excerpt(
                    at.file,
                    here,
                    format!("mentions `{name}`"),
                ));
            } else {
                self.context.left_out.push(format!("{path}:{}", at.line));
            }
        }
    }
}
