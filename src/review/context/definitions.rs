//! Finds where names are defined.

use super::excerpt::Excerpt;
use crate::domain::lines::Lines;
use crate::domain::path::folder_of;
use crate::domain::text::identifiers;
use std::collections::HashSet;

use super::budget::{AddedExcerpt, DEFINITION_BYTES, ExcerptBudget, ExcerptLimits};
use crate::domain::role::FileRole;
use crate::error::Result;
use crate::review::corpus::{Corpus, CorpusLine, UsesByName, language_family};
use crate::review::names::{
    is_comment, is_compound, is_indented, is_upper_case, may_define, searchable_names,
};
use crate::syntax::Language;
use crate::syntax::symbols::SymbolKind;

/// With more definitions than this, nobody can tell which one a name means.
const DEFINITION_LIMIT: usize = 4;
/// Helpers are followed this far: the helpers of an excerpt, and then their own helpers.
const HELPER_DEPTH: usize = 2;
/// How many helpers are looked up at each depth.
const HELPERS_PER_DEPTH: usize = 28;
/// The limits of a list that a person chooses from.
const CANDIDATES_PARSED: usize = 24;
const CHOICES_PER_NAME: usize = 8;
const PREVIEW_LINES: u32 = 40;

/// The lines that define `name`, for code in the file at `from_path`. There are none if the name is ambiguous.
pub(super) fn definitions_of(
    corpus: &Corpus,
    name: &str,
    uses: &UsesByName<'_>,
    from_path: &str,
) -> Vec<CorpusLine> {
    let Some(lines) = uses.get(name) else {
        return Vec::new();
    };
    let mut candidates = lines.clone();
    candidates.retain(|&line| {
        let path = corpus.path_of(line);
        may_define(corpus.text_of(line), name)
            && language_family(path) == language_family(from_path)
            && !FileRole::of(path).is_test()
    });
    // A top-level definition in the same file hides those in other files.
    let is_defined_locally = candidates
        .iter()
        .any(|&line| corpus.path_of(line) == from_path && !is_indented(corpus.text_of(line)));
    if is_defined_locally {
        candidates.retain(|&line| corpus.path_of(line) == from_path);
    }
    if candidates.len() > DEFINITION_LIMIT {
        return Vec::new();
    }
    candidates.retain(|&line| parser_confirms(corpus, line, name));
    candidates
}

/// The definitions of the names in a line of code, for a person to choose from. For each name, the nearest come first.
pub fn definitions_in_line(corpus: &Corpus, code: &str, from_path: &str) -> Result<Vec<Excerpt>> {
    let mut seen = HashSet::new();
    let names: Vec<&str> = identifiers(code)
        .filter(|name| seen.insert(*name))
        .collect();
    let uses = corpus.uses(names.iter().copied())?;
    let mut excerpts = Vec::new();
    for name in names {
        let mut lines = uses.get(name).cloned().unwrap_or_default();
        lines.retain(|&line| may_define(corpus.text_of(line), name));
        lines.sort_by_cached_key(|&line| {
            let path = corpus.path_of(line);
            (
                path != from_path,
                FileRole::of(path).is_test(),
                is_indented(corpus.text_of(line)),
                folder_of(path) != folder_of(from_path),
            )
        });
        lines.truncate(CANDIDATES_PARSED);
        corpus.load_symbols(lines.iter().map(|line| line.file));
        let confirmed = lines
            .into_iter()
            .filter(|&line| parser_confirms(corpus, line, name));
        for line in confirmed.take(CHOICES_PER_NAME) {
            let file = &corpus.files[line.file];
            let shown: Vec<&str> = file
                .text
                .lines(Lines::new(line.number, line.number + PREVIEW_LINES))
                .collect();
            excerpts.push(Excerpt {
                path: file.path.clone(),
                lines: Lines::new(line.number, line.number),
                reason: name.into(),
                text: shown.join("\n"),
            });
        }
    }
    Ok(excerpts)
}

/// Whether `line` is in a definition of `name` that is not just a field. With no parser, the guess stands.
pub(super) fn parser_confirms(corpus: &Corpus, line: CorpusLine, name: &str) -> bool {
    if Language::of(corpus.path_of(line)).is_none() {
        return true;
    }
    corpus.symbols(line.file).iter().any(|symbol| {
        let is_field = symbol.kind == SymbolKind::Value && symbol.is_member && !is_upper_case(name);
        symbol.name == name && symbol.lines.contains(line.number) && !is_field
    })
}

/// Adds the definitions of the helpers of `excerpts`. A helper is a function, constant or member that they use.
pub(super) fn add_helpers(
    corpus: &Corpus,
    budget: &mut ExcerptBudget<'_>,
    mut excerpts: Vec<AddedExcerpt>,
    total_bytes: usize,
) -> Result<()> {
    let limits = ExcerptLimits {
        total_bytes,
        definition_bytes: DEFINITION_BYTES * 2 / 3,
    };
    for _ in 0..HELPER_DEPTH {
        if excerpts.is_empty() || budget.is_full(total_bytes) {
            break;
        }
        let helpers = helper_names(&excerpts);
        let uses = corpus.uses(helpers.iter().map(|(name, _)| *name))?;
        let mut added = Vec::new();
        for (name, file) in helpers.into_iter().take(HELPERS_PER_DEPTH) {
            for line in definitions_of(corpus, name, &uses, &corpus.files[file].path) {
                added.extend(budget.add(line, format!("defines `{name}`"), limits));
            }
        }
        excerpts = added;
    }
    Ok(())
}

/// Each helper's name, once, with the first file that uses it.
fn helper_names(excerpts: &[AddedExcerpt]) -> Vec<(&str, usize)> {
    let mut seen = HashSet::new();
    let mut helpers = Vec::new();
    for AddedExcerpt { file, text } in excerpts {
        let code = text.lines().filter(|line| !is_comment(line));
        for name in code.flat_map(searchable_names) {
            if is_helper(text, name) && seen.insert(name) {
                helpers.push((name, *file));
            }
        }
    }
    helpers
}

fn is_helper(code: &str, name: &str) -> bool {
    let is_called = code.contains(&format!("{name}("));
    is_called || is_upper_case(name) || (is_compound(name) && code.contains(&format!(".{name}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn helpers_are_calls_constants_and_members() {
        let text = "# skipped()\nrows = recent(table.row_count, WINDOW)\nrecent(rows)".into();
        let excerpts = [AddedExcerpt { file: 7, text }];
        assert_eq!(
            helper_names(&excerpts),
            [("recent", 7), ("row_count", 7), ("WINDOW", 7)]
        );
    }
}
