//! Splits text into words and stems. A *stem* is a lower-case word without its ending.

use std::collections::BTreeSet;

/// Words that say nothing about the problem.
#[rustfmt::skip]
pub const FILLER_WORDS: &[&str] = &[
    "a", "an", "and", "any", "are", "as", "at", "be", "because", "been", "before", "being", "but",
    "by", "can", "consider", "could", "do", "does", "for", "from", "has", "have", "here", "if",
    "in", "instead", "into", "is", "it", "its", "may", "might", "of", "on", "or", "should", "so",
    "such", "than", "that", "the", "their", "then", "there", "these", "this", "to", "use", "used",
    "using", "was", "when", "where", "which", "while", "will", "with", "would", "you", "your",
];
const WORD_ENDINGS: &[&str] = &["ing", "ed", "es", "s", "e"];
const SHORTEST_STEM: usize = 3;

pub type Stems = BTreeSet<String>;

pub fn split_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
}

pub fn stems(text: &str) -> impl Iterator<Item = String> {
    split_words(text)
        .map(str::to_lowercase)
        .filter(|word| !FILLER_WORDS.contains(&word.as_str()))
        .map(|word| stem(&word).to_owned())
}

pub fn stem(word: &str) -> &str {
    match WORD_ENDINGS
        .iter()
        .find_map(|ending| word.strip_suffix(ending))
    {
        Some(stem) if stem.len() >= SHORTEST_STEM => stem,
        _ => word,
    }
}
