//! Chooses the unchanged code to show with some edits, or with a finding.

use std::collections::{BTreeMap, HashMap};

use super::budget::{DEFINITION_BYTES, ExcerptBudget, ExcerptLimits};
use super::definitions::{add_helpers, definitions_of};
use super::excerpt::{Excerpt, RelatedCode};
use super::name_changes::{NameChange, NameChanges, name_changes};
use super::ranking::{Link, RankedLine, file_relevance, rank};
use crate::domain::anchor::{Anchor, Lines, Side};
use crate::domain::pattern::pattern;
use crate::domain::role::FileRole;
use crate::error::Result;
use crate::review::chunks::lines_shown_with;
use crate::review::corpus::{Corpus, CorpusLine, UsesByName};
use crate::review::names::{is_comment, is_import, may_define, names_in_question};
use crate::review::shared_state::{is_writer, written_state};
use crate::review::subject::{EditGroup, Subject};
use crate::syntax::symbols::enclosing;

/// The share of the budget for excerpts. The rest is for mentions, which take one line each.
const EXCERPT_SHARE: f64 = 0.6;
/// The most files that one step parses.
const PARSED_FILES: usize = 14;
/// How many called functions are searched for the state that they write.
const CALLEE_LIMIT: usize = 4;
const READERS_PER_STATE: usize = 6;
const EXCERPTS_PER_NAME: usize = 3;
const QUESTION_LIMIT: usize = 12;
const DEFINITIONS_PER_QUESTION: usize = 4;

/// How much related code a prompt has room for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ContextRoom {
    pub usual_bytes: usize,
    /// Only product code that shares a name of several words with the change may go past the usual size.
    pub most_bytes: usize,
}

pub struct ContextFinder<'a> {
    pub corpus: &'a Corpus,
    pub subject: &'a Subject,
}

impl<'a> ContextFinder<'a> {
    /// The code that the edits in `files` use or affect.
    pub fn related_code(&self, files: &[EditGroup<'a>], room: ContextRoom) -> Result<RelatedCode> {
        let mut budget = ExcerptBudget::new(self.corpus);
        let indexed_files = self.with_corpus_indices(files);
        self.corpus
            .load_symbols(indexed_files.iter().map(|(index, _)| *index));
        for (index, file) in &indexed_files {
            let symbols = self.corpus.symbols(*index);
            for edit in &file.edits {
                let in_diff = lines_shown_with(edit, &symbols);
                budget.mark_shown(*index, Lines::new(in_diff.start + 1, in_diff.end));
            }
        }

        let ranked = self.ranked_lines(files, &budget)?;
        let excerpt_bytes = (room.usual_bytes as f64 * EXCERPT_SHARE) as usize;
        // Readers of shared state come first, because nothing in the diff points to them.
        self.add_readers(&mut budget, &ranked, excerpt_bytes)?;
        add_edited_definitions(&mut budget, &indexed_files, excerpt_bytes);
        self.add_definitions_and_callers(&mut budget, &ranked, excerpt_bytes);
        for entry in &ranked {
            match entry.link {
                Link::Strong => budget.add_mention(entry.line, entry.name, room.most_bytes),
                Link::Weak => budget.add_mention(entry.line, entry.name, room.usual_bytes),
                Link::CommonWord => {}
            }
        }
        Ok(budget.finish())
    }

    /// Those of `files` that are in the corpus, each with its index there.
    fn with_corpus_indices<'f>(
        &self,
        files: &'f [EditGroup<'a>],
    ) -> Vec<(usize, &'f EditGroup<'a>)> {
        files
            .iter()
            .filter_map(|file| Some((self.corpus.index_of(file.changed.path())?, file)))
            .collect()
    }

    fn ranked_lines(
        &self,
        files: &[EditGroup<'a>],
        budget: &ExcerptBudget<'_>,
    ) -> Result<Vec<RankedLine<'a>>> {
        let mut changes = name_changes(self.corpus, files);
        let mut uses = self.corpus.uses(changes.keys().copied())?;

        let first_path = files.first().map_or("", |file| file.changed.path());
        for name in self.state_written_by_callees(&changes, &uses, first_path) {
            changes.entry(name).or_insert(NameChange::Written);
        }
        let not_found_yet = changes
            .keys()
            .copied()
            .filter(|name| !uses.contains_key(name));
        let more_uses = self.corpus.uses(not_found_yet)?;
        uses.extend(more_uses);

        let relevance = file_relevance(self.corpus, files);
        Ok(rank(
            self.corpus,
            self.subject,
            &changes,
            &uses,
            &relevance,
            budget,
        ))
    }

    /// A new call to a function such as `save_row` writes whatever that function writes.
    fn state_written_by_callees(
        &self,
        changes: &NameChanges<'a>,
        uses: &UsesByName<'_>,
        from_path: &str,
    ) -> Vec<&'a str> {
        let corpus = self.corpus;
        let callees = changes
            .iter()
            .filter(|(name, change)| **change == NameChange::Added && is_writer(name))
            .flat_map(|(name, _)| definitions_of(corpus, name, uses, from_path));
        let mut state = Vec::new();
        for line in callees.take(CALLEE_LIMIT) {
            if let Some(callee) = enclosing(&corpus.symbols(line.file), line.number) {
                let body: Vec<&str> = corpus.files[line.file].text.lines(callee.lines).collect();
                state.extend(written_state(&body, &body));
            }
        }
        state
    }

    /// Adds the code that reads the state which the change writes, and then that code's helpers.
    fn add_readers(
        &self,
        budget: &mut ExcerptBudget<'_>,
        ranked: &[RankedLine<'_>],
        excerpt_bytes: usize,
    ) -> Result<()> {
        let mut readers_by_state: BTreeMap<&str, Vec<&RankedLine<'_>>> = BTreeMap::new();
        for entry in ranked {
            if entry.change == NameChange::Written && self.reads(entry.line, entry.name) {
                readers_by_state.entry(entry.name).or_default().push(entry);
            }
        }
        // Every state gets its best reader before any state gets a second one.
        let mut readers = Vec::new();
        for of_state in readers_by_state.into_values() {
            readers.extend(of_state.into_iter().take(READERS_PER_STATE).enumerate());
        }
        readers.sort_by(|(round_a, a), (round_b, b)| {
            round_a.cmp(round_b).then(b.score.total_cmp(&a.score))
        });

        let limits = ExcerptLimits {
            total_bytes: excerpt_bytes * 3 / 5,
            definition_bytes: DEFINITION_BYTES,
        };
        let mut added = Vec::new();
        for (_, reader) in readers.into_iter().take(PARSED_FILES) {
            added.extend(budget.add(reader.line, format!("reads `{}`", reader.name), limits));
        }
        add_helpers(self.corpus, budget, added, excerpt_bytes * 9 / 10)
    }

    /// Whether `line` is product code that reads `state`, and does not just declare, receive or write it.
    fn reads(&self, line: CorpusLine, state: &str) -> bool {
        let text = self.corpus.text_of(line);
        if FileRole::of(self.corpus.path_of(line)) != FileRole::Source
            || is_comment(text)
            || is_import(text)
        {
            return false;
        }
        let is_signature = pattern!(r"\b(fn|def|func|function|class|struct) ").is_match(text);
        let is_field = text
            .trim_start()
            .trim_start_matches("pub ")
            .starts_with(&format!("{state}:"));
        if is_signature || is_field || may_define(text, state) {
            return false;
        }
        !written_state(&[text], &[]).contains(state)
    }

    fn add_definitions_and_callers(
        &self,
        budget: &mut ExcerptBudget<'_>,
        ranked: &[RankedLine<'_>],
        excerpt_bytes: usize,
    ) {
        let limits = ExcerptLimits {
            total_bytes: excerpt_bytes,
            definition_bytes: DEFINITION_BYTES,
        };
        let best_files = best_files(ranked);
        let mut excerpt_counts: HashMap<&str, usize> = HashMap::new();
        for entry in ranked
            .iter()
            .filter(|entry| best_files.contains(&entry.line.file))
        {
            if budget.is_full(excerpt_bytes) {
                break;
            }
            let count = excerpt_counts.entry(entry.name).or_default();
            if *count >= EXCERPTS_PER_NAME {
                continue;
            }
            let Some(reason) = self.reason_to_show(entry) else {
                continue;
            };
            if budget.add(entry.line, reason, limits).is_some() {
                *count += 1;
            }
        }
    }

    /// Why a line deserves a whole excerpt, if it does.
    fn reason_to_show(&self, entry: &RankedLine<'_>) -> Option<String> {
        let name = entry.name;
        if is_import(self.corpus.text_of(entry.line)) {
            return None;
        }
        if self.defines(entry.line, name) {
            return Some(format!("defines `{name}`"));
        }
        match entry.change {
            _ if entry.link == Link::CommonWord => None,
            NameChange::Removed => Some(format!("still uses `{name}`")),
            NameChange::BodyEdited | NameChange::Redefined => {
                Some(format!("uses the changed `{name}`"))
            }
            NameChange::Kept | NameChange::Added | NameChange::Written => None,
        }
    }

    fn defines(&self, line: CorpusLine, name: &str) -> bool {
        if !may_define(self.corpus.text_of(line), name) {
            return false;
        }
        let symbols = self.corpus.symbols(line.file);
        symbols
            .iter()
            .any(|symbol| symbol.name == name && symbol.lines.contains(line.number))
    }

    /// The definitions that `text` asks about, for a finding in the file at `from_path`.
    pub fn look_up(&self, text: &str, from_path: &str, total_bytes: usize) -> Result<Vec<Excerpt>> {
        let corpus = self.corpus;
        let questions: Vec<Vec<&str>> = pattern!(r"[?\n]|\. ")
            .split(text)
            .map(names_in_question)
            .collect();
        let uses = corpus.uses(questions.iter().flatten().copied())?;
        // The files in the change's languages come first in the corpus, so its first file is a fair substitute.
        let from_path = match corpus.files.first() {
            Some(first) if corpus.index_of(from_path).is_none() => first.path.as_str(),
            _ => from_path,
        };

        // Every question gets one definition before any question gets a second one.
        let mut definitions = Vec::new();
        for names in questions.iter().take(QUESTION_LIMIT) {
            let found = names.iter().flat_map(|name| {
                let lines = definitions_of(corpus, name, &uses, from_path);
                lines.into_iter().map(move |line| (name, line))
            });
            definitions.extend(found.take(DEFINITIONS_PER_QUESTION).enumerate());
        }
        definitions.sort_by_key(|(round, _)| *round);

        let limits = ExcerptLimits {
            total_bytes,
            definition_bytes: total_bytes / 3,
        };
        let mut budget = ExcerptBudget::new(corpus);
        let mut added = Vec::new();
        for (_, (name, line)) in definitions {
            added.extend(budget.add(line, format!("defines `{name}`"), limits));
        }
        add_helpers(corpus, &mut budget, added, total_bytes)?;
        Ok(budget.finish().excerpts)
    }

    /// The definition that holds a finding's lines, if those lines are in the corpus.
    pub fn definition_around(&self, anchor: &Anchor) -> Option<Excerpt> {
        let Anchor::Lines(path, Side::New, lines) = anchor else {
            return None;
        };
        let line = CorpusLine {
            file: self.corpus.index_of(path)?,
            number: lines.start,
        };
        let limits = ExcerptLimits {
            total_bytes: usize::MAX,
            definition_bytes: DEFINITION_BYTES * 3,
        };
        let mut budget = ExcerptBudget::new(self.corpus);
        budget.add(line, "holds the finding".into(), limits)?;
        budget.finish().excerpts.pop()
    }
}

/// Adds the types and values that the edits are in, since the diff shows only functions whole. Each file may take a sixth of the room.
fn add_edited_definitions(
    budget: &mut ExcerptBudget<'_>,
    indexed_files: &[(usize, &EditGroup<'_>)],
    excerpt_bytes: usize,
) {
    for (index, file) in indexed_files {
        if file.changed.role().is_test() {
            continue;
        }
        let limits = ExcerptLimits {
            total_bytes: excerpt_bytes.min(budget.spent() + excerpt_bytes / 6),
            definition_bytes: DEFINITION_BYTES,
        };
        for edit in &file.edits {
            let line = CorpusLine {
                file: *index,
                number: edit.new.start + 1,
            };
            budget.add(line, "holds a changed line".into(), limits);
        }
    }
}

/// The files of the best lines.
fn best_files(ranked: &[RankedLine<'_>]) -> Vec<usize> {
    let mut files = Vec::new();
    for entry in ranked {
        if files.len() == PARSED_FILES {
            break;
        }
        if !files.contains(&entry.line.file) {
            files.push(entry.line.file);
        }
    }
    files
}
