//! Scores the unchanged lines that share names with a change.
//!
//! A name's weight grows with how much the change does to it, and shrinks the more often it is used. A line's score
//! is the sum of its names' weights, times the relevance of its file.

use std::collections::{HashMap, HashSet};

use super::budget::ExcerptBudget;
use super::name_changes::{NameChange, NameChanges};
use crate::domain::path::folder_of;
use crate::domain::role::FileRole;
use crate::review::corpus::{Corpus, CorpusLine, UsesByName, language_family};
use crate::review::names::{is_comment, is_compound, is_import};
use crate::review::subject::{EditGroup, Subject};

// Factors of a file's relevance.
const OTHER_LANGUAGE: f64 = 0.35;
const NOT_PRODUCT_CODE: f64 = 0.25;
const EXAMPLE: f64 = 0.5;
const SAME_FOLDER: f64 = 1.2;

/// A factor for a name of one word, which may mean something else in another place.
const SINGLE_WORD: f64 = 0.35;
/// A factor for a line that does not run.
const COMMENT_OR_IMPORT: f64 = 0.25;
/// How much written state is preferred when a line's main name is chosen.
const WRITTEN_STATE_PRIORITY: f64 = 4.0;
/// A line is dropped if the best line scores more than this many times higher.
const SCORE_RANGE: f64 = 200.0;

/// A name of one word that is on more lines than this means many things.
const RARE_WORD_USES: usize = 8;
/// On more lines than this, even a name such as `ValueError` says nothing, unless the change alters it.
const COMMON_NAME_USES: usize = 60;

/// How sure it is that a line has to do with the change. The weakest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Link {
    /// It shares only a common word, such as `value`.
    CommonWord,
    Weak,
    /// It is product code, and shares a name of several words.
    Strong,
}

fn link_of(name: &str, change: NameChange, use_count: usize) -> Link {
    let is_only_used = matches!(change, NameChange::Kept | NameChange::Added);
    if is_only_used && use_count > COMMON_NAME_USES {
        Link::CommonWord
    } else if is_compound(name) {
        Link::Strong
    } else if use_count <= RARE_WORD_USES
        || matches!(change, NameChange::BodyEdited | NameChange::Written)
    {
        Link::Weak
    } else {
        Link::CommonWord
    }
}

pub(super) struct RankedLine<'a> {
    pub line: CorpusLine,
    pub score: f64,
    /// The main name on the line, which explains why the line is shown.
    pub name: &'a str,
    pub change: NameChange,
    pub link: Link,
    name_priority: f64,
}

/// For each file of the corpus, how likely it is to matter to the edits in `files`.
pub(super) fn file_relevance(corpus: &Corpus, files: &[EditGroup<'_>]) -> Vec<f64> {
    let families: HashSet<&str> = files
        .iter()
        .map(|file| language_family(file.changed.path()))
        .collect();
    let folders: HashSet<&str> = files
        .iter()
        .map(|file| folder_of(file.changed.path()))
        .collect();
    corpus
        .files
        .iter()
        .map(|file| relevance_of(&file.path, &families, &folders))
        .collect()
}

fn relevance_of(
    path: &str,
    changed_families: &HashSet<&str>,
    changed_folders: &HashSet<&str>,
) -> f64 {
    let mut relevance = 1.0;
    if !changed_families.contains(language_family(path)) {
        relevance *= OTHER_LANGUAGE;
    }
    if FileRole::of(path) != FileRole::Source {
        relevance *= NOT_PRODUCT_CODE;
    }
    if path.contains("example") {
        relevance *= EXAMPLE;
    }
    if changed_folders.contains(folder_of(path)) {
        relevance *= SAME_FOLDER;
    }
    relevance
}

/// The unchanged lines in `uses` that `budget` does not show yet, the best first.
pub(super) fn rank<'a>(
    corpus: &Corpus,
    subject: &Subject,
    changes: &NameChanges<'a>,
    uses: &UsesByName<'a>,
    relevance: &[f64],
    budget: &ExcerptBudget<'_>,
) -> Vec<RankedLine<'a>> {
    let mut ranked = sum_weights(changes, uses, relevance, budget);
    ranked.retain(|entry| {
        let changed = subject.file(corpus.path_of(entry.line));
        changed.is_none_or(|changed| !changed.adds(entry.line.number))
    });
    for entry in &mut ranked {
        let text = corpus.text_of(entry.line);
        let mut factor = relevance[entry.line.file];
        if is_comment(text) || is_import(text) {
            factor *= COMMENT_OR_IMPORT;
        }
        entry.score *= factor;
        if is_comment(text) || FileRole::of(corpus.path_of(entry.line)) != FileRole::Source {
            entry.link = entry.link.min(Link::Weak);
        }
    }
    ranked.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.line.cmp(&b.line)));
    let lowest_score = ranked.first().map_or(0.0, |best| best.score / SCORE_RANGE);
    ranked.retain(|entry| entry.score >= lowest_score || entry.change == NameChange::Written);
    ranked
}

fn sum_weights<'a>(
    changes: &NameChanges<'a>,
    uses: &UsesByName<'a>,
    relevance: &[f64],
    budget: &ExcerptBudget<'_>,
) -> Vec<RankedLine<'a>> {
    let mut by_line: HashMap<CorpusLine, RankedLine<'a>> = HashMap::new();
    for (&name, &change) in changes {
        let Some(lines) = uses.get(name) else {
            continue;
        };
        let use_count = lines.iter().map(|line| relevance[line.file].min(1.0)).sum();
        let weight = name_weight(name, change, use_count);
        let link = link_of(name, change, lines.len());
        let priority = if change == NameChange::Written {
            weight * WRITTEN_STATE_PRIORITY
        } else {
            weight
        };
        for &line in lines {
            if budget.shows(line) {
                continue;
            }
            let entry = by_line.entry(line).or_insert(RankedLine {
                line,
                score: 0.0,
                name,
                change,
                link,
                name_priority: priority,
            });
            entry.link = entry.link.max(link);
            entry.score += weight;
            if priority > entry.name_priority {
                entry.name = name;
                entry.change = change;
                entry.name_priority = priority;
            }
        }
    }
    by_line.into_values().collect()
}

/// In `use_count`, a use in a less relevant file counts as less than one.
fn name_weight(name: &str, change: NameChange, use_count: f64) -> f64 {
    let mut weight = change.weight();
    if !is_compound(name) {
        weight *= SINGLE_WORD;
    }
    weight / (2.0 + use_count).powf(0.6)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nearby_product_code_is_the_most_relevant() {
        let families = HashSet::from(["py"]);
        let folders = HashSet::from(["app"]);
        let cases = [
            ("app/a.py", 1.2),
            ("lib/a.py", 1.0),
            ("lib/a.go", 0.35),
            ("tests/test_a.py", 0.25),
        ];
        for (path, expected) in cases {
            assert_eq!(relevance_of(path, &families, &folders), expected, "{path}");
        }
    }

    #[test]
    fn rare_compound_names_that_change_most_weigh_most() {
        let best = name_weight("load_all", NameChange::Removed, 1.0);
        assert!(name_weight("load", NameChange::Removed, 1.0) < best);
        assert!(name_weight("load_all", NameChange::Kept, 1.0) < best);
        assert!(name_weight("load_all", NameChange::Removed, 50.0) < best);
    }
}
