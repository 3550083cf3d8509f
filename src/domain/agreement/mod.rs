//! Decides whether two claims are about the same problem.
//!
//! A wrong merge hides a bug, while a missed one only costs a key press. So both the place and the wording must agree.
//! Wordings are compared as sets of *stems*: lower-case words without their endings.
//!
//! Similar words are not enough, because one word can change what a title means. Titles that differ in anything that
//! matters agree only if the bodies agree too. Titles that contradict each other never agree.

mod title;
mod words;

use std::sync::LazyLock;

use self::title::TitleMeaning;
use self::words::{Stems, stems};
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
    meaning: TitleMeaning,
}

impl Wording {
    pub fn of(raw_finding: &RawFinding) -> Self {
        let title: Stems = stems(&raw_finding.title).collect();
        let mut text = title.clone();
        text.extend(stems(&raw_finding.body).take(BODY_WORDS));
        Self {
            title,
            text,
            meaning: TitleMeaning::of(&raw_finding.title),
        }
    }

    /// How strongly two wordings agree, from 0 to 2, or `None` if they do not.
    pub fn agreement(&self, other: &Self) -> Option<f64> {
        let titles = similarity(&self.title, &other.title);
        let texts = similarity(&self.text, &other.text);
        let are_similar = (titles >= SIMILAR_TITLES && texts >= RELATED_TEXTS)
            || (texts >= SIMILAR_TEXTS && titles >= RELATED_TITLES);
        if !are_similar
            || self.meaning.contradicts(&other.meaning)
            || self.fills_same_template(other)
        {
            return None;
        }
        let bodies_agree = self.has_body() && other.has_body() && !self.bodies_differ(other);
        (bodies_agree || self.titles_are_enough(other)).then_some(titles + texts)
    }

    /// Whether the titles alone show that this is one problem.
    fn titles_are_enough(&self, other: &Self) -> bool {
        if self.is_vague() || other.is_vague() {
            return self.text == other.text;
        }
        self.mentions_all_of(other)
            && other.mentions_all_of(self)
            && self.meaning.has_same_structure(&other.meaning)
    }

    /// Whether this title or body has every key word of the other title.
    fn mentions_all_of(&self, other: &Self) -> bool {
        let mut key_stems = other.meaning.key_stems.iter();
        key_stems.all(|stem| self.text.contains(stem) || self.meaning.key_stems.contains(stem))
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

    /// Whether the titles are one sentence with one word exchanged, like "unused import os" and "unused import re".
    fn fills_same_template(&self, other: &Self) -> bool {
        let own = &self.meaning.key_stems;
        let others = &other.meaning.key_stems;
        let differ_in_one_word = own.len() == others.len() && own.difference(others).count() == 1;
        differ_in_one_word && !self.mentions_all_of(other) && !other.mentions_all_of(self)
    }
}

/// The cosine similarity of two sets: 1 if they are equal, and 0 if they share nothing.
fn similarity(one: &Stems, other: &Stems) -> f64 {
    let shared = one.intersection(other).count();
    let sizes = (one.len() * other.len()).max(1);
    shared as f64 / (sizes as f64).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each claim is a title, and then a body after a line break.
    fn agree(one: &str, other: &str) -> bool {
        let [one, other] = [one, other].map(|claim| {
            let (title, body) = claim.split_once('\n').unwrap_or((claim, ""));
            Wording::of(&RawFinding {
                title: title.into(),
                body: body.into(),
                ..RawFinding::default()
            })
        });
        assert_eq!(one.agreement(&other), other.agreement(&one));
        one.agreement(&other).is_some()
    }

    #[test]
    fn similar_titles_with_different_meanings_stay_apart() {
        let pairs = [
            (
                "Missing null check for user",
                "Missing null check for user email",
            ),
            (
                "The read buffer size is too small",
                "The read buffer size is too large",
            ),
            (
                "The file handle is closed on error",
                "The file handle is not closed on error",
            ),
            (
                "The cached value can be null here",
                "The cached value can't be null here",
            ),
            (
                "Width is checked but height is not",
                "Width is not checked but height is",
            ),
            (
                "Lock is released before the write",
                "Lock is released after the write",
            ),
            (
                "Rows are copied to the cache",
                "Rows are copied from the cache",
            ),
            ("Converts local time to UTC", "Converts UTC to local time"),
            ("Loop fails when count < 0", "Loop fails when count > 0"),
            (
                "Lookup returns -1 on failure",
                "Lookup returns 1 on failure",
            ),
            ("Unused variable `item`", "Unused variable `items`"),
            ("Unused import os", "Unused import re"),
            (
                "Request body size limit is not checked",
                "Request header line size limit is not checked",
            ),
        ];
        for (one, other) in pairs {
            assert!(!agree(one, other), "{one} | {other}");
        }
    }

    #[test]
    fn titles_that_say_the_same_agree() {
        let pairs = [
            ("Possible bug", "Possible bug"),
            (
                "The retry loop never stops on a timeout",
                "Retry loop never stops after timeouts",
            ),
            (
                "Missing null check for user",
                "Null check for `user` is missing",
            ),
            (
                "SQL injection in the search query",
                "Potential SQL injection in search query",
            ),
            (
                "The file handle is never closed",
                "The file handle is not closed",
            ),
            (
                "The upload file handle isn't closed",
                "The upload file handle is not closed",
            ),
            (
                "Off-by-one when index <= length",
                "Off by one when `index <= length`",
            ),
        ];
        for (one, other) in pairs {
            assert!(agree(one, other), "{one} | {other}");
        }
    }

    #[test]
    fn bodies_can_join_different_titles_but_not_opposite_ones() {
        let cases = [
            (
                "Missing null check for user\nA guest has no email.",
                "Missing null check for user email",
                true,
            ),
            (
                "Missing null check for user",
                "Missing null check for user email\nA guest has none.",
                false,
            ),
            (
                "Missing null check for user\nGuests crash it.",
                "Missing null check for user email\nImports skip validation.",
                false,
            ),
            (
                "Missing null check for user\nGuests crash it.",
                "Missing null check for user record\nIt crashes for a guest.",
                true,
            ),
            (
                "Buffer is too small\nA large packet is cut.",
                "Buffer is too large\nEach packet is small.",
                false,
            ),
            (
                "Session is closed on retry\nSee the pool.",
                "Session is not closed on retry\nSee the pool.",
                false,
            ),
            (
                "Possible bug",
                "Possible bug\nThe password is logged.",
                false,
            ),
        ];
        for (one, other, expected) in cases {
            assert_eq!(agree(one, other), expected, "{one} | {other}");
        }
    }

    #[test]
    fn places_agree_within_three_lines_of_one_file() {
        let place = Anchor::parse("a.py:10-12");
        for (other, expected) in [
            ("a.py:15", true),
            ("a.py:16", false),
            ("a.py", true),
            ("b.py:10", false),
        ] {
            assert_eq!(
                places_agree(&place, &Anchor::parse(other)),
                expected,
                "{other}"
            );
        }
    }
}
