//! The material for new inputs: what the tests pass in each place, and the constants in the changed code.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::script::{Place, Script, Value, hash_of};
use crate::domain::lines::Lines;
use crate::domain::pattern::pattern;
use crate::verify::evidence::probed_code::ProbedCode;

const VALUES_PER_PLACE: usize = 400;
/// Constants are taken from this many lines around each hunk.
const CONTEXT_LINES: u32 = 6;
const LONGEST_WORD: usize = 24;

#[derive(Default)]
pub struct Vocabulary {
    by_place: HashMap<Place, Vec<Value>>,
    types_by_place: HashMap<Place, BTreeSet<String>>,
    /// Strings from all places.
    pub texts: Vec<String>,
    pub code_words: Vec<String>,
    pub code_numbers: Vec<i64>,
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
    }

    fn add_constants(&mut self, line: &str) {
        let literal = pattern!(
            r#""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|`([^`]*)`|[=(,]\s*/((?:[^/\\]|\\.)+)/"#
        );
        for found in literal.captures_iter(line) {
            let (_, [content]) = found.extract();
            // A pattern is of use only in its words and signs.
            let pieces = pattern!(r"[[:alpha:]]{2,}|[^\w\s]")
                .find_iter(content)
                .map(|piece| piece.as_str());
            let words: BTreeSet<&str> = pieces
                .chain([content])
                .filter(|word| word.len() <= LONGEST_WORD)
                .collect();
            self.code_words.extend(words.into_iter().map(String::from));
        }
        let numbers = pattern!(r"\b\d[\d_]*\b").find_iter(line);
        self.code_numbers.extend(
            numbers.filter_map(|number| number.as_str().replace('_', "").parse::<i64>().ok()),
        );
    }

    pub fn values_at(&self, place: Place) -> &[Value] {
        self.by_place.get(&place).map_or(&[], Vec::as_slice)
    }

    /// Whether the script passes a type where the tests only pass others.
    pub fn has_unusual_type(&self, script: &Script) -> bool {
        script
            .slots()
            .iter()
            .filter(|slot| !slot.is_hidden)
            .any(|slot| {
                let known = self.types_by_place.get(&slot.place);
                known
                    .zip(slot.value.type_name())
                    .is_some_and(|(known, name)| !known.contains(name))
            })
    }
}
