//! Finds the details that give two similar titles different meanings: negations, opposites, operators and word order.

use std::collections::BTreeSet;

use super::words::{FILLER_WORDS, Stems, split_words, stem};

/// How much of a title is compared for the order of its words.
const ORDERED_WORDS: usize = 40;
/// Words that one title may have and another may lack, without a difference in meaning.
#[rustfmt::skip]
const OPTIONAL_WORDS: &[&str] = &[
    "possible", "possibly", "potential", "potentially", "likely", "probably", "bug", "nit", "also",
    "still", "after", "during", "upon",
];
const NEGATIONS: &[&str] = &["no", "not", "never", "without"];
#[rustfmt::skip]
const OPPOSITES: &[(&str, &str)] = &[
    ("before", "after"), ("before", "during"), ("during", "after"), ("and", "or"), ("to", "from"),
    ("small", "large"), ("small", "big"), ("low", "high"), ("short", "long"), ("few", "many"),
    ("early", "late"), ("first", "last"), ("min", "max"), ("less", "more"), ("less", "greater"),
    ("true", "false"),
];
const COMPARISON_SIGNS: &[char] = &['<', '>', '='];
const OTHER_SIGNS: &[char] = &['!', '+', '-', '*', '/', '%', '&', '|'];

pub struct TitleMeaning {
    /// Every word, in order.
    words: Vec<String>,
    /// The stems of the key words, which are those that are not filler, optional or a negation.
    pub key_stems: Stems,
    /// For each negation, the stem of the next key word, if there is one.
    negated: Vec<Option<String>>,
    /// Such as `<=`, in order.
    operators: Vec<String>,
    /// The names in quotes, exactly as written.
    quoted_names: BTreeSet<String>,
}

impl TitleMeaning {
    pub fn of(title: &str) -> Self {
        let title = without_contractions(title);
        let words: Vec<String> = split_words(&title).map(str::to_lowercase).collect();
        let mut key_stems = Stems::new();
        let mut negated = Vec::new();
        for word in &words {
            if NEGATIONS.contains(&word.as_str()) {
                negated.push(None);
            } else if is_key_word(word) {
                key_stems.insert(stem(word).into());
                if let Some(waiting @ None) = negated.last_mut() {
                    *waiting = Some(stem(word).to_owned());
                }
            }
        }
        let quotes = title.split(['`', '\'', '"']).skip(1).step_by(2);
        let names = quotes
            .filter(|quote| !quote.contains(' '))
            .flat_map(split_words);
        Self {
            words,
            key_stems,
            negated,
            operators: title.split_whitespace().filter_map(operator_in).collect(),
            quoted_names: names.map(String::from).collect(),
        }
    }

    /// Whether the titles are about different names, or one says the opposite of the other.
    pub fn contradicts(&self, other: &Self) -> bool {
        let each_quotes_its_own_name = !self.quoted_names.is_subset(&other.quoted_names)
            && !other.quoted_names.is_subset(&self.quoted_names);
        let only_one_is_negated = self.key_stems == other.key_stems
            && self.negated.is_empty() != other.negated.is_empty();
        each_quotes_its_own_name
            || only_one_is_negated
            || self.has_opposite_word(other)
            || other.has_opposite_word(self)
    }

    /// Whether the titles have the same key words, except that this one has "small" where the other has "large".
    fn has_opposite_word(&self, other: &Self) -> bool {
        OPPOSITES.iter().any(|&(word, opposite)| {
            let are_exchanged =
                self.has(word) && !self.has(opposite) && other.has(opposite) && !other.has(word);
            let mut differences = self.key_stems.symmetric_difference(&other.key_stems);
            are_exchanged
                && differences
                    .all(|different| different == stem(word) || different == stem(opposite))
        })
    }

    fn has(&self, word: &str) -> bool {
        self.words.iter().any(|own| own == word)
    }

    pub fn has_same_structure(&self, other: &Self) -> bool {
        self.negated == other.negated
            && self.operators == other.operators
            && !self.swaps_words_of(other)
    }

    /// Whether two key words change sides around a third word, as in "text to number" and "number to text".
    fn swaps_words_of(&self, other: &Self) -> bool {
        // The words that both titles have, in this title's order, each with its position in the other.
        let mut shared: Vec<(usize, bool)> = Vec::new();
        for word in self.words.iter().take(ORDERED_WORDS) {
            let position = other
                .words
                .iter()
                .position(|others| stem(others) == stem(word));
            if let Some(position) = position
                && shared.iter().all(|(seen, _)| *seen != position)
            {
                shared.push((position, is_key_word(word)));
            }
        }
        shared.iter().enumerate().any(|(index, &(middle, _))| {
            let one_moves_right = shared[..index]
                .iter()
                .any(|&(position, is_key)| is_key && position > middle);
            let one_moves_left = shared[index + 1..]
                .iter()
                .any(|&(position, is_key)| is_key && position < middle);
            one_moves_right && one_moves_left
        })
    }
}

fn is_key_word(word: &str) -> bool {
    !FILLER_WORDS.contains(&word) && !OPTIONAL_WORDS.contains(&word) && !NEGATIONS.contains(&word)
}

fn without_contractions(title: &str) -> String {
    title
        .replace('’', "'")
        .replace("cannot", "can not")
        .replace("Cannot", "Can not")
        .replace("can't", "can not")
        .replace("Can't", "Can not")
        .replace("won't", "will not")
        .replace("n't", " not")
}

/// The operator in a piece of a title that has no spaces. Next to letters, most signs are only punctuation.
fn operator_in(piece: &str) -> Option<String> {
    if piece == "-" {
        return None;
    }
    let is_code = piece.contains(COMPARISON_SIGNS) || !piece.contains(char::is_alphabetic);
    let signs: String = piece
        .chars()
        .filter(|sign| COMPARISON_SIGNS.contains(sign) || OTHER_SIGNS.contains(sign))
        .collect();
    (is_code && !signs.is_empty()).then_some(signs)
}
