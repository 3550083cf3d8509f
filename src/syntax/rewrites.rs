//! Decides, by the parser's tokens and structure, whether some changed lines were only reformatted or renamed.

use std::ops::Range;

use super::Language;
use super::tokens::{SyntaxToken, TokenClass, read_tokens};
use crate::domain::diff::FileDiff;
use crate::domain::folds::candidates::replaced_names;
use crate::domain::folds::{Rename, Rewrite};
use crate::domain::lines::Side;

/// Those of `candidates` that change nothing but the formatting and the names that they state.
///
/// There are none if either side has a syntax error, because the parser may then have taken a string for code.
pub fn confirmed_rewrites(
    language: Language,
    diff: &FileDiff,
    mut candidates: Vec<Rewrite>,
) -> Vec<Rewrite> {
    if candidates.is_empty() {
        return candidates;
    }
    let Some(old) = tokens_near(language, diff, Side::Old, &candidates) else {
        return Vec::new();
    };
    let Some(new) = tokens_near(language, diff, Side::New, &candidates) else {
        return Vec::new();
    };
    candidates.retain(|candidate| {
        let (old, old_next) = tokens_on(&old, &candidate.lines.old);
        let (new, new_next) = tokens_on(&new, &candidate.lines.new);
        // A line break can end a statement, which shows only in the token after it.
        let start_of = |next: Option<&SyntaxToken<'_>>| {
            next.map(|token| (token.shared_depth, token.follows_break))
        };
        old.len() == new.len()
            && start_of(old_next) == start_of(new_next)
            && old
                .iter()
                .zip(new)
                .all(|(old, new)| is_same(old, new, &candidate.renames))
    });
    candidates
}

fn tokens_near<'a>(
    language: Language,
    diff: &'a FileDiff,
    side: Side,
    candidates: &[Rewrite],
) -> Option<Vec<SyntaxToken<'a>>> {
    let source = diff.text(side).content();
    let tree = language.parse(source)?;
    let is_wanted = |rows: &Range<u32>| {
        let before =
            candidates.partition_point(|candidate| candidate.lines.on(side).end < rows.start);
        candidates
            .get(before)
            .is_some_and(|candidate| candidate.lines.on(side).start <= rows.end)
    };
    read_tokens(language, source, &tree, is_wanted)
}

/// The tokens that are on `rows` or reach across them, and the token after those.
fn tokens_on<'t, 'a>(
    tokens: &'t [SyntaxToken<'a>],
    rows: &Range<u32>,
) -> (&'t [SyntaxToken<'a>], Option<&'t SyntaxToken<'a>>) {
    let first = tokens.partition_point(|token| token.rows.end <= rows.start);
    let end = tokens
        .partition_point(|token| token.rows.start < rows.end)
        .max(first);
    (&tokens[first..end], tokens.get(end))
}

fn is_same(old: &SyntaxToken<'_>, new: &SyntaxToken<'_>, renames: &[Rename]) -> bool {
    let place = |token: &SyntaxToken<'_>| {
        (
            token.class,
            token.nesting,
            token.shared_depth,
            token.follows_break,
        )
    };
    if place(old) != place(new) {
        return false;
    }
    old.text == new.text
        || match old.class {
            TokenClass::Name => renames
                .iter()
                .any(|rename| rename.from == old.text && rename.to == new.text),
            TokenClass::PlainString => old.text.replace('\'', "\"") == new.text.replace('\'', "\""),
            TokenClass::Comment => is_same_comment(old.text, new.text, renames),
            TokenClass::Other => false,
        }
}

/// A comment may be indented anew, and may follow a rename.
fn is_same_comment(old: &str, new: &str, renames: &[Rename]) -> bool {
    let mut renamed = old.to_owned();
    for rename in replaced_names(old, new)
        .unwrap_or_default()
        .iter()
        .filter(|found| renames.contains(found))
    {
        renamed = renamed.replace(&rename.from, &rename.to);
    }
    renamed
        .lines()
        .map(str::trim)
        .eq(new.lines().map(str::trim))
}
