//! Collects excerpts, and counts the bytes that they will take in a prompt. No code is collected twice.

use std::collections::{HashMap, HashSet};

use super::excerpt::{Excerpt, RelatedCode};
use crate::domain::anchor::Lines;
use crate::domain::text::clip;
use crate::review::corpus::{Corpus, CorpusLine};
use crate::syntax::symbols::enclosing;

/// The usual size up to which a definition is shown whole.
pub(super) const DEFINITION_BYTES: usize = 1_800;
/// How many lines are shown on each side of a line whose definition is too long.
const WINDOW: u32 = 4;
/// How many of a definition's first lines count as its signature.
const SIGNATURE_LINES: u32 = 3;
const LINE_CHARS: usize = 400;

// Estimates of the bytes that a prompt adds: indentation, line numbers and punctuation.
const LINE_OVERHEAD: usize = 4;
const EXCERPT_OVERHEAD: usize = 18;
const MENTION_OVERHEAD: usize = 7;
const PATH_OVERHEAD: usize = 2;

#[derive(Clone, Copy)]
pub(super) struct ExcerptLimits {
    /// The most that all excerpts together may take, those added earlier included.
    pub total_bytes: usize,
    /// A longer definition is shown in part.
    pub definition_bytes: usize,
}

/// An excerpt that was just added.
pub(super) struct AddedExcerpt {
    /// Its file's index in the corpus.
    pub file: usize,
    pub text: String,
}

pub(super) struct ExcerptBudget<'a> {
    corpus: &'a Corpus,
    collected: RelatedCode,
    /// For each file of the corpus, the lines that the reader already sees.
    shown: HashMap<usize, Vec<Lines>>,
    spent: usize,
    /// The files whose paths have been paid for in the list of mentions.
    mentioned_files: HashSet<usize>,
}

impl<'a> ExcerptBudget<'a> {
    pub fn new(corpus: &'a Corpus) -> Self {
        Self {
            corpus,
            collected: RelatedCode::default(),
            shown: HashMap::new(),
            spent: 0,
            mentioned_files: HashSet::new(),
        }
    }

    pub fn finish(self) -> RelatedCode {
        self.collected
    }

    pub fn spent(&self) -> usize {
        self.spent
    }

    /// Whether almost nothing is left. Parsing is slow, so no file is parsed to fill the last few bytes.
    pub fn is_full(&self, total_bytes: usize) -> bool {
        let margin = (total_bytes / 20).min(300);
        self.spent + margin > total_bytes
    }

    pub fn mark_shown(&mut self, file: usize, lines: Lines) {
        self.shown.entry(file).or_default().push(lines);
    }

    pub fn shows(&self, line: CorpusLine) -> bool {
        let ranges = self.shown.get(&line.file);
        ranges.is_some_and(|ranges| ranges.iter().any(|range| range.contains(line.number)))
    }

    /// The stretch of `lines` that is not shown yet and is nearest to `line`. So a class is not repeated beside its
    /// methods.
    fn unshown_part(&self, line: CorpusLine, lines: Lines) -> Option<Lines> {
        let unshown: Vec<u32> = (lines.start..=lines.end)
            .filter(|&number| !self.shows(CorpusLine { number, ..line }))
            .collect();
        unshown
            .chunk_by(|one, next| one + 1 == *next)
            .map(|stretch| Lines::new(stretch[0], stretch[stretch.len() - 1]))
            .min_by_key(|stretch| stretch.distance(single(line)))
    }

    /// Adds the definition around `line`, unless it is already shown or does not fit.
    pub fn add(
        &mut self,
        line: CorpusLine,
        reason: String,
        limits: ExcerptLimits,
    ) -> Option<AddedExcerpt> {
        if self.is_full(limits.total_bytes) {
            return None;
        }
        let definition =
            enclosing(&self.corpus.symbols(line.file), line.number).map(|symbol| symbol.lines);
        let lines = match definition {
            Some(whole) if self.size_of(line.file, whole) <= limits.definition_bytes => whole,
            Some(whole) => part_around(line.number, whole),
            None => single(line).widened(WINDOW),
        };
        if self.shows(line) && Some(lines) != definition {
            return None;
        }
        let lines = self.unshown_part(line, lines)?;

        let excerpt = self.excerpt(line.file, lines, reason);
        let cost =
            excerpt.text.len() + excerpt.path.len() + excerpt.reason.len() + EXCERPT_OVERHEAD;
        if self.spent + cost > limits.total_bytes {
            return None;
        }
        let added = AddedExcerpt {
            file: line.file,
            text: excerpt.text.clone(),
        };
        self.spent += cost;
        self.mark_shown(line.file, lines);
        self.collected.excerpts.push(excerpt);
        Some(added)
    }

    /// Adds `line` alone, or notes that it did not fit.
    pub fn add_mention(&mut self, line: CorpusLine, name: &str, total_bytes: usize) {
        if self.shows(line) {
            return;
        }
        let path = self.corpus.path_of(line);
        let mut cost = self.corpus.text_of(line).trim().len() + MENTION_OVERHEAD;
        if !self.mentioned_files.contains(&line.file) {
            cost += path.len() + PATH_OVERHEAD;
        }
        if self.spent + cost > total_bytes {
            self.collected
                .left_out
                .push(format!("{path}:{}", line.number));
            return;
        }
        self.spent += cost;
        self.mentioned_files.insert(line.file);
        let mention = self.excerpt(line.file, single(line), format!("mentions `{name}`"));
        self.collected.mentions.push(mention);
    }

    fn size_of(&self, file: usize, lines: Lines) -> usize {
        let text = &self.corpus.files[file].text;
        text.lines(lines)
            .map(|line| line.trim_start().len() + LINE_OVERHEAD)
            .sum()
    }

    fn excerpt(&self, file: usize, lines: Lines, reason: String) -> Excerpt {
        let file = &self.corpus.files[file];
        let clipped: Vec<_> = file
            .text
            .lines(lines)
            .map(|line| clip(line, LINE_CHARS))
            .collect();
        Excerpt {
            path: file.path.clone(),
            lines: Lines::new(lines.start, lines.end.min(file.text.len())),
            reason,
            text: textwrap::dedent(&clipped.join("\n")),
        }
    }
}

fn single(line: CorpusLine) -> Lines {
    Lines::new(line.number, line.number)
}

/// The part of a long definition to show for line `number`. A line of the signature brings the start of the body.
fn part_around(number: u32, definition: Lines) -> Lines {
    if number - definition.start < SIGNATURE_LINES {
        return Lines::new(definition.start, definition.end.min(number + 4 * WINDOW));
    }
    Lines::new(
        definition.start.max(number.saturating_sub(WINDOW)),
        definition.end.min(number + WINDOW),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_stays_inside_its_definition() {
        let definition = Lines::new(10, 100);
        for (number, start, end) in [
            (10, 10, 26),
            (12, 10, 28),
            (13, 10, 17),
            (50, 46, 54),
            (99, 95, 100),
        ] {
            assert_eq!(part_around(number, definition), Lines::new(start, end));
        }
    }
}
