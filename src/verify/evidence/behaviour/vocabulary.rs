//! The material for new inputs: what the tests pass in each place, and the constants in the changed code.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::script::{Place, Script, Value, hash_of};
use crate::domain::lines::Lines;
use crate::domain::pattern::pattern;
use crate::domain::text::identifiers;
use crate::verify::evidence::probed_code::ProbedCode;

const VALUES_PER_PLACE: usize = 400;
/// Constants are taken from this many lines around each hunk.
const CONTEXT_LINES: u32 = 6;
const LONGEST_WORD: usize = 24;

#[derive(Default)]
pub struct Vocabulary {
    by_place: HashMap<Place, Vec<Value>>,
    types_by_place: HashMap<Place, BTreeSet<String>>,
    fewest_arguments: HashMap<Place, usize>,
    /// Strings from all places.
    pub texts: Vec<String>,
    pub code_words: Vec<String>,
    pub code_numbers: Vec<i64>,
    /// In lower case, the words that a hunk adds to its strings or takes from them.
    changed_words: BTreeSet<String>,
}

/// Each short string on a line of code, and the words and signs in any string or pattern there.
fn words_in_literals(line: &str) -> BTreeSet<&str> {
    let literal = pattern!(
        r#""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|`([^`]*)`|[=(,]\s*/((?:[^/\\]|\\.)+)/"#
    );
    let mut words = BTreeSet::new();
    for found in literal.captures_iter(line) {
        let (_, [content]) = found.extract();
        words.extend(
            pattern!(r"\\[a-zA-Z]|([[:alpha:]]{2,}|[^\w\s])")
                .captures_iter(content)
                .filter_map(|piece| Some(piece.get(1)?.as_str())),
        );
        words.insert(content);
    }
    words.retain(|word| word.len() <= LONGEST_WORD);
    words
}

fn positional_arguments(value: &Value) -> Option<usize> {
    let Value::Arguments(arguments) = value else {
        return None;
    };
    Some(
        arguments
            .iter()
            .filter(|argument| !matches!(argument, Value::Keyword { .. }))
            .count(),
    )
}

impl Vocabulary {
    pub fn new<'a>(scripts: impl Iterator<Item = &'a Script>, probed: &ProbedCode<'_>) -> Self {
        let mut vocabulary = Self::default();
        let (mut seen, mut texts) = (HashSet::new(), BTreeSet::new());
        for slot in scripts.flat_map(Script::slots) {
            if let Some(name) = slot.value.type_name() {
                let types = vocabulary.types_by_place.entry(slot.place).or_default();
                types.insert(name.into());
                // What takes a fraction takes a whole number too.
                types.extend(matches!(slot.value, Value::Float(_)).then(|| "integer".into()));
            }
            if let Some(count) = positional_arguments(slot.value) {
                let fewest = vocabulary
                    .fewest_arguments
                    .entry(slot.place)
                    .or_insert(count);
                *fewest = count.min(*fewest);
            }
            let values = vocabulary.by_place.entry(slot.place).or_default();
            let can_move = || slot.value.results_used().is_empty();
            if values.len() < VALUES_PER_PLACE
                && can_move()
                && seen.insert(hash_of((slot.place, format!("{:?}", slot.value))))
            {
                values.push(slot.value.clone());
            }
            if let Value::Text(text) = slot.value {
                texts.insert(text);
            }
        }
        vocabulary.texts = texts.into_iter().cloned().collect();
        for (_, file) in probed.changed_files() {
            for edit in &file.diff.edits {
                let [old, new] = [(&file.diff.old, &edit.old), (&file.diff.new, &edit.new)].map(
                    |(text, range)| {
                        let words = range
                            .clone()
                            .flat_map(|index| words_in_literals(text.line(index + 1)));
                        BTreeSet::from_iter(
                            words
                                .filter(|word| word.chars().all(char::is_alphabetic))
                                .map(str::to_lowercase),
                        )
                    },
                );
                vocabulary.changed_words.extend(
                    old.symmetric_difference(&new)
                        .filter(|word| word.len() > 1)
                        .cloned(),
                );
                for (text, range) in [(&file.diff.old, &edit.old), (&file.diff.new, &edit.new)] {
                    let own = Lines::new(range.start + 1, range.end);
                    // The hunk's own lines come twice, and so count double.
                    for line in text
                        .lines(own.widened(CONTEXT_LINES))
                        .chain(text.lines(own))
                    {
                        vocabulary.add_constants(line);
                    }
                }
            }
        }
        vocabulary
            .code_words
            .extend(vocabulary.changed_words.iter().cloned());
        vocabulary
    }

    /// A changed table or pattern has no probe that a call could reach, but a call that has its words may meet it.
    pub fn changed_words_in(&self, code: &str) -> BTreeSet<String> {
        identifiers(code)
            .map(str::to_lowercase)
            .filter(|word| self.changed_words.contains(word))
            .collect()
    }

    fn add_constants(&mut self, line: &str) {
        self.code_words
            .extend(words_in_literals(line).into_iter().map(String::from));
        // Input that becomes a key can collide with a member that the code uses.
        self.code_words.extend(
            pattern!(r"\.([A-Za-z_]\w{2,})\(")
                .captures_iter(line)
                .map(|member| member[1].to_owned()),
        );
        let numbers = pattern!(r"\b\d[\d_]*\b").find_iter(line);
        self.code_numbers.extend(
            numbers.filter_map(|number| number.as_str().replace('_', "").parse::<i64>().ok()),
        );
    }

    pub fn values_at(&self, place: Place) -> &[Value] {
        self.by_place.get(&place).map_or(&[], Vec::as_slice)
    }

    /// Whether the script passes a type where the tests only pass others, or fewer arguments than any of them.
    pub fn has_unusual_type(&self, script: &Script) -> bool {
        script
            .slots()
            .iter()
            .filter(|slot| !slot.is_hidden)
            .any(|slot| {
                if let Some((count, fewest)) =
                    positional_arguments(slot.value).zip(self.fewest_arguments.get(&slot.place))
                {
                    return count < *fewest;
                }
                let known = self.types_by_place.get(&slot.place);
                known
                    .zip(slot.value.type_name())
                    .is_some_and(|(known, name)| !known.contains(name))
            })
    }
}
