//! Whether two claims are about one problem. A wrong merge hides a bug and a missed one costs a key press, so
//! both the place and the wording must agree.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use super::anchor::Anchor;
use super::claim::RawFinding;

/// How many lines apart two sources may put the same problem.
pub const NEAR: u32 = 3;

const TITLES_AGREE: f64 = 0.75;
const TEXTS_AGREE: f64 = 0.5;
const BODIES_AGREE: f64 = 0.15;
const BODY_WORDS: usize = 120;
/// A title of these words alone can head any problem.
const VAGUE: &str = "possible potential likely minor major bug issue problem error warning note nit suggestion improvement \
    logic general generic code review comment finding fix refactor";

const FILLER: &str = "a an and any are as at be because been before being but by can consider could do does for from \
    has have here if in instead into is it its may might of on or should so such than that the their then there these \
    this to use used using was when where which while will with would you your";

static VAGUE_STEMS: LazyLock<BTreeSet<String>> = LazyLock::new(|| stems(VAGUE).collect());

pub fn places_agree(one: &Anchor, other: &Anchor) -> bool {
    one.path() == other.path()
        && match (one.lines(), other.lines()) {
            (Some(a), Some(b)) => one.side() == other.side() && a.distance(b) <= NEAR,
            _ => true,
        }
}

/// The words of a remark that carry its meaning.
pub struct Wording {
    title: BTreeSet<String>,
    text: BTreeSet<String>,
    /// What the title quotes as code.
    names: BTreeSet<String>,
}

impl Wording {
    pub fn of(raw_finding: &RawFinding) -> Self {
        let title: BTreeSet<String> = stems(&raw_finding.title).collect();
        let text = title
            .iter()
            .cloned()
            .chain(stems(&raw_finding.body).take(BODY_WORDS))
            .collect();
        let quoted = raw_finding.title.split(['`', '\'', '"']).skip(1).step_by(2);
        Self {
            title,
            text,
            names: quoted
                .filter(|name| !name.contains(' '))
                .flat_map(stems)
                .collect(),
        }
    }

    /// How strongly two wordings agree, if they do.
    pub fn agreement(&self, other: &Self) -> Option<f64> {
        let each_has_its_own =
            |a: &BTreeSet<String>, b: &BTreeSet<String>| !a.is_subset(b) && !b.is_subset(a);
        let (titles, texts) = (
            overlap(&self.title, &other.title),
            overlap(&self.text, &other.text),
        );
        // One sentence filled in with different words is a template, as in "unused import os" and "unused import re".
        let differ_by_one_word = self.title.len() == other.title.len()
            && self.title.difference(&other.title).count() == 1
            && !(self.title.is_subset(&other.text) || other.title.is_subset(&self.text));
        let is_vague = |wording: &Self| wording.title.iter().all(|word| VAGUE_STEMS.contains(word));
        if each_has_its_own(&self.names, &other.names)
            || differ_by_one_word
            || ((is_vague(self) || is_vague(other)) && self.explains_otherwise(other))
        {
            return None;
        }
        let agree =
            (titles >= TITLES_AGREE && texts >= 0.25) || (texts >= TEXTS_AGREE && titles >= 0.2);
        agree.then_some(titles + texts)
    }

    /// Whether both say more than the words that their titles share, and what they say is unrelated.
    pub fn explains_otherwise(&self, other: &Self) -> bool {
        let shared = &self.title & &other.title;
        let has_body = |wording: &Self| wording.text.len() > wording.title.len();
        has_body(self)
            && has_body(other)
            && overlap(&(&self.text - &shared), &(&other.text - &shared)) < BODIES_AGREE
    }
}

/// The cosine of two sets.
fn overlap(one: &BTreeSet<String>, other: &BTreeSet<String>) -> f64 {
    one.intersection(other).count() as f64 / ((one.len() * other.len()).max(1) as f64).sqrt()
}

fn stems(text: &str) -> impl Iterator<Item = String> {
    let words = text
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty());
    words
        .map(str::to_lowercase)
        .filter(|word| !FILLER.split(' ').any(|filler| filler == word))
        .map(|word| {
            let stem = ["ing", "ed", "es", "s", "e"]
                .iter()
                .find_map(|ending| word.strip_suffix(ending));
            stem.filter(|stem| stem.len() >= 3)
                .unwrap_or(&word)
                .to_owned()
        })
}
