//! Decides whether two claims are about the same problem.
//!
//! A wrong merge hides a bug, while a missed one only costs a key press. So both the place and the wording must agree.
//! Wordings are compared as sets of *stems*: lower-case words without their endings.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use super::anchor::Anchor;
use super::claim::RawFinding;

/// How many lines apart two sources may put the same problem.
pub const NEAR_LINES: u32 = 3;

// Similarities run from 0 to 1. Either the titles or the whole texts must be similar, and the other at least related.
const SIMILAR_TITLES: f64 = 0.75;
const SIMILAR_TEXTS: f64 = 0.5;
const RELATED_TITLES: f64 = 0.2;
const RELATED_TEXTS: f64 = 0.25;
const RELATED_BODIES: f64 = 0.15;
/// How much of a body is compared.
const BODY_WORDS: usize = 120;

/// A title that has only these words could belong to any problem.
#[rustfmt::skip]
const VAGUE_WORDS: &[&str] = &[
    "possible", "potential", "likely", "minor", "major", "bug", "issue", "problem", "error",
    "warning", "note", "nit", "suggestion", "improvement", "logic", "general", "generic", "code",
    "review", "comment", "finding", "fix", "refactor",
];
/// Words that say nothing about the problem.
#[rustfmt::skip]
const FILLER_WORDS: &[&str] = &[
    "a", "an", "and", "any", "are", "as", "at", "be", "because", "been", "before", "being", "but",
    "by", "can", "consider", "could", "do", "does", "for", "from", "has", "have", "here", "if",
    "in", "instead", "into", "is", "it", "its", "may", "might", "of", "on", "or", "should", "so",
    "such", "than", "that", "the", "their", "then", "there", "these", "this", "to", "use", "used",
    "using", "was", "when", "where", "which", "while", "will", "with", "would", "you", "your",
];
const WORD_ENDINGS: &[&str] = &["ing", "ed", "es", "s", "e"];
const SHORTEST_STEM: usize = 3;

type Stems = BTreeSet<String>;

static VAGUE_STEMS: LazyLock<Stems> =
    LazyLock::new(|| VAGUE_WORDS.iter().copied().flat_map(stems).collect());

/// A claim about a whole file agrees with any lines of that file.
pub fn places_agree(one: &Anchor, other: &Anchor) -> bool {
    if one.path() != other.path() {
        return false;
    }
    match (one.lines(), other.lines()) {
        (Some(a), Some(b)) => one.side() == other.side() && a.distance(b) <= NEAR_LINES,
        _ => true,
    }
}

/// The meaningful words of a claim.
pub struct Wording {
    title: Stems,
    /// The title and the body together.
    text: Stems,
    /// The names that the title puts in quotes.
    quoted_names: Stems,
}

impl Wording {
    pub fn of(raw_finding: &RawFinding) -> Self {
        let title: Stems = stems(&raw_finding.title).collect();
        let mut text = title.clone();
        text.extend(stems(&raw_finding.body).take(BODY_WORDS));
        let quotes = raw_finding.title.split(['`', '\'', '"']).skip(1).step_by(2);
        let quoted_names = quotes
            .filter(|quote| !quote.contains(' '))
            .flat_map(stems)
            .collect();
        Self {
            title,
            text,
            quoted_names,
        }
    }

    /// How strongly two wordings agree, from 0 to 2, or `None` if they do not.
    pub fn agreement(&self, other: &Self) -> Option<f64> {
        let titles = similarity(&self.title, &other.title);
        let texts = similarity(&self.text, &other.text);
        let are_similar = (titles >= SIMILAR_TITLES && texts >= RELATED_TEXTS)
            || (texts >= SIMILAR_TEXTS && titles >= RELATED_TITLES);
        if !are_similar || self.quotes_other_names(other) || self.fills_same_template(other) {
            return None;
        }
        if (self.is_vague() || other.is_vague()) && self.bodies_differ(other) {
            return None;
        }
        Some(titles + texts)
    }

    /// Whether both have a body, and the texts are unrelated apart from the words that their titles share.
    pub fn bodies_differ(&self, other: &Self) -> bool {
        if !self.has_body() || !other.has_body() {
            return false;
        }
        let shared = &self.title & &other.title;
        similarity(&(&self.text - &shared), &(&other.text - &shared)) < RELATED_BODIES
    }

    /// Whether the body has a word that the title lacks.
    fn has_body(&self) -> bool {
        self.text.len() > self.title.len()
    }

    fn is_vague(&self) -> bool {
        self.title.is_subset(&VAGUE_STEMS)
    }

    /// Whether each title quotes a name that the other does not.
    fn quotes_other_names(&self, other: &Self) -> bool {
        !self.quoted_names.is_subset(&other.quoted_names)
            && !other.quoted_names.is_subset(&self.quoted_names)
    }

    /// Whether the titles are one sentence with one word exchanged, like "unused import os" and "unused import re".
    fn fills_same_template(&self, other: &Self) -> bool {
        let differ_in_one_word = self.title.len() == other.title.len()
            && self.title.difference(&other.title).count() == 1;
        let a_body_has_the_other_word =
            self.title.is_subset(&other.text) || other.title.is_subset(&self.text);
        differ_in_one_word && !a_body_has_the_other_word
    }
}

/// The cosine similarity of two sets: 1 if they are equal, and 0 if they share nothing.
fn similarity(one: &Stems, other: &Stems) -> f64 {
    let shared = one.intersection(other).count();
    let sizes = (one.len() * other.len()).max(1);
    shared as f64 / (sizes as f64).sqrt()
}

fn stems(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .map(str::to_lowercase)
        .filter(|word| !word.is_empty() && !FILLER_WORDS.contains(&word.as_str()))
        .map(|word| stem(&word).to_owned())
}

fn stem(word: &str) -> &str {
    match WORD_ENDINGS
        .iter()
        .find_map(|ending| word.strip_suffix(ending))
    {
        Some(stem) if stem.len() >= SHORTEST_STEM => stem,
        _ => word,
    }
}
