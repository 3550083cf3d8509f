//! Finds the code that a model asks for by name.

use super::budget::{DEFINITION_BYTES, ExcerptBudget, ExcerptLimits};
use super::definitions::parser_confirms;
use super::excerpt::RelatedCode;
use crate::domain::role::FileRole;
use crate::domain::text::identifiers;
use crate::error::Result;
use crate::review::corpus::{Corpus, CorpusLine};
use crate::review::names::{is_comment, may_define};

/// The most lines that are shown with the definition around them. The others are shown alone.
const EXCERPT_LIMIT: usize = 12;

/// The definitions of `name`, which may be qualified as in `Cart.total`.
pub fn definitions_named(corpus: &Corpus, name: &str, total_bytes: usize) -> Result<RelatedCode> {
    let (name, mut lines) = lines_with(corpus, name)?;
    lines.retain(|&line| is_definition(corpus, line, name));
    let limits = ExcerptLimits {
        total_bytes,
        definition_bytes: total_bytes * 3 / 4,
    };
    Ok(collect(corpus, &lines, name, "defines", limits))
}

/// The code that calls or uses `name`.
pub fn users_of(corpus: &Corpus, name: &str, total_bytes: usize) -> Result<RelatedCode> {
    let (name, mut lines) = lines_with(corpus, name)?;
    lines.retain(|&line| !is_definition(corpus, line, name));
    let limits = ExcerptLimits {
        total_bytes,
        definition_bytes: DEFINITION_BYTES,
    };
    Ok(collect(corpus, &lines, name, "uses", limits))
}

fn is_definition(corpus: &Corpus, line: CorpusLine, name: &str) -> bool {
    may_define(corpus.text_of(line), name) && parser_confirms(corpus, line, name)
}

/// The last part of a qualified name, and the lines of code that have it. Product code comes first, and within it
/// the files that have the other parts too.
fn lines_with<'n>(corpus: &Corpus, qualified: &'n str) -> Result<(&'n str, Vec<CorpusLine>)> {
    let mut qualifiers: Vec<&str> = identifiers(qualified).collect();
    let Some(name) = qualifiers.pop() else {
        return Ok((qualified, Vec::new()));
    };
    let mut lines = corpus.uses([name])?.remove(name).unwrap_or_default();
    lines.retain(|&line| !is_comment(corpus.text_of(line)));
    lines.sort_by_cached_key(|line| {
        let file = &corpus.files[line.file];
        let lacks = |part: &&str| !file.path.contains(part) && !file.text.content().contains(part);
        (
            FileRole::of(&file.path) != FileRole::Source,
            qualifiers.iter().any(lacks),
        )
    });
    Ok((name, lines))
}

fn collect(
    corpus: &Corpus,
    lines: &[CorpusLine],
    name: &str,
    verb: &str,
    limits: ExcerptLimits,
) -> RelatedCode {
    let mut budget = ExcerptBudget::new(corpus);
    let for_excerpts = ExcerptLimits {
        total_bytes: limits.total_bytes * 4 / 5,
        ..limits
    };
    for &line in lines.iter().take(EXCERPT_LIMIT) {
        budget.add(line, format!("{verb} `{name}`"), for_excerpts);
    }
    for &line in lines {
        budget.add_mention(line, name, limits.total_bytes);
    }
    budget.finish()
}
