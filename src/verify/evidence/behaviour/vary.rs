//! Making a new input from a known one, by a fuzzer's usual edits.

use fastrand::Rng;

use super::script::{Place, Script, Value, ValueSlot};
use super::vocabulary::Vocabulary;
use crate::domain::pattern::pattern;

const SIGNS: &[&str] = &[
    " ", " ", "  ", "\t", "\n", "\r\n", ".", ".", "..", ",", ";", ":", "-", "-", "_", "+", "=",
    "/", "/", "//", "\\", "?", "#", "&", "%", "%20", "@", "!", "*", "~", "^", "|", "$", "'", "\"",
    "(", ")", "[", "]", "{", "}", "<", ">", "0", "1", "a", "A", "é", "ß", "日", "😀", "\0",
    "\u{a0}",
];
const NUMBERS: &[i64] = &[
    0, 0, 1, 1, -1, 2, 3, 7, 9, 10, 11, 12, 60, 99, 100, 255, 256, 999, 1000, 1024, 65_536,
    1_000_000,
];
const LARGE_NUMBERS: &[i64] = &[1 << 31, (1 << 53) + 1, i64::MAX];
const FRACTIONS: &[f64] = &[0.5, 0.1, 0.05, 0.999, 0.0001, 0.123_456_789];
const LONGEST_TEXT: usize = 4_000;

pub struct Varier<'a> {
    pub vocabulary: &'a Vocabulary,
    pub random: Rng,
}

/// Splits text into numbers, words and single signs.
pub fn tokens(text: &str) -> Vec<&str> {
    pattern!(r"(?s)\d+|[[:alpha:]]+|.")
        .find_iter(text)
        .map(|token| token.as_str())
        .collect()
}

impl Varier<'_> {
    /// `None` if the script has nothing to vary.
    pub fn vary(&mut self, script: &Script) -> Option<Script> {
        let together = if self.one_in(8) {
            self.edit_together(script)
        } else {
            None
        };
        let mut varied = together.or_else(|| self.edit_once(script))?;
        while self.one_in(3) {
            varied = self.edit_once(&varied)?;
        }
        Some(varied)
    }

    fn one_in(&mut self, times: u32) -> bool {
        self.random.u32(..times) == 0
    }

    fn pick<'v, T>(&mut self, items: &'v [T]) -> Option<&'v T> {
        self.random.choice(items)
    }

    /// Makes one edit in each string that has the same token, since a call's arguments often have to agree.
    fn edit_together(&mut self, script: &Script) -> Option<Script> {
        let slots = script.slots();
        let texts: Vec<(&ValueSlot<'_>, Vec<&str>)> = slots
            .iter()
            .filter_map(|slot| match slot.value {
                Value::Text(text) if !slot.is_hidden => Some((slot, tokens(text))),
                _ => None,
            })
            .collect();
        let token = *self
            .pick(&texts)
            .filter(|_| texts.len() > 1)
            .and_then(|(_, parts)| self.pick(parts))?;
        let other = self.pick(&self.vocabulary.texts)?;
        let replacement = self.text(token, other);
        let mut varied = script.clone();
        for (slot, parts) in &texts {
            if let Some(index) = parts.iter().position(|part| *part == token) {
                let text = [&parts[..index], &[&replacement], &parts[index + 1..]]
                    .concat()
                    .concat();
                varied = varied.with(&slot.route, Value::Text(text));
            }
        }
        Some(varied)
    }

    fn edit_once(&mut self, script: &Script) -> Option<Script> {
        let slots = script.slots();
        let weight = |slot: &ValueSlot<'_>| match slot.value {
            _ if slot.is_hidden => 0,
            Value::Text(_) | Value::Bytes(_) => 6,
            Value::Int(_) | Value::Float(_) => 4,
            Value::List { .. } => 3,
            Value::Bool(_)
            | Value::Null
            | Value::Arguments(_)
            | Value::Keyword {
                is_given: false, ..
            } => 1,
            Value::Name { .. } | Value::Join(_) if slot.route.len() > 2 => 1,
            _ => 0,
        };
        let tickets: Vec<&ValueSlot<'_>> = slots
            .iter()
            .flat_map(|slot| std::iter::repeat_n(slot, weight(slot)))
            .collect();
        let slot = self.pick(&tickets)?;
        Some(script.with(&slot.route, self.value_for(slot.value, slot.place)))
    }

    fn value_for(&mut self, value: &Value, place: Place) -> Value {
        let known = self.pick(self.vocabulary.values_at(place));
        match value {
            Value::Keyword { name, value, .. } => {
                let given = self
                    .vocabulary
                    .values_at(place)
                    .iter()
                    .filter(|known| matches!(known, Value::Keyword { is_given: true, .. }));
                match self.pick(&given.collect::<Vec<_>>()) {
                    Some(known) => (*known).clone(),
                    None => Value::Keyword {
                        name: name.clone(),
                        value: Box::new(self.edit(value, None)),
                        is_given: true,
                    },
                }
            }
            _ if value.type_name().is_some() && self.one_in(60) => {
                let unusual = [Value::Null, Value::Int(0), Value::Text(String::new())];
                unusual[self.random.usize(..unusual.len())].clone()
            }
            _ => match known {
                Some(known) if !matches!(value, Value::Arguments(_)) && self.one_in(5) => {
                    known.clone()
                }
                _ => self.edit(value, known),
            },
        }
    }

    /// `known` is another value that the tests pass in the same place.
    fn edit(&mut self, value: &Value, known: Option<&Value>) -> Value {
        match (value, known) {
            (Value::Bool(value), _) => Value::Bool(!value),
            (Value::Int(number), Some(Value::Float(_))) => Value::Float(self.float(*number as f64)),
            (Value::Int(number), _) if self.one_in(12) => Value::Float(self.float(*number as f64)),
            (Value::Int(number), _) => Value::Int(self.integer(*number)),
            (Value::Float(number), _) => Value::Float(self.float(*number)),
            (Value::Text(text), Some(Value::Text(other))) => Value::Text(self.text(text, other)),
            (Value::Text(text), _) => Value::Text(self.text(text, "")),
            (Value::Bytes(bytes), Some(Value::Bytes(other))) => {
                Value::Bytes(self.text(bytes, other))
            }
            (Value::Bytes(bytes), _) => Value::Bytes(self.text(bytes, "")),
            (Value::List { open, items, close }, _) => {
                let others = match known {
                    Some(Value::List {
                        open: same, items, ..
                    }) if same == open => &items[..],
                    _ => &[],
                };
                Value::List {
                    open: open.clone(),
                    items: self.items(items, others),
                    close: close.clone(),
                }
            }
            (Value::Arguments(own), Some(Value::Arguments(others))) => {
                let cut = self.random.usize(..=own.len().min(others.len()));
                Value::Arguments([&own[..cut], &others[cut..]].concat())
            }
            _ => known.unwrap_or(value).clone(),
        }
    }

    fn constant(&mut self) -> i64 {
        let from_code = self
            .pick(&self.vocabulary.code_numbers)
            .filter(|_| self.random.bool());
        from_code.or(self.pick(NUMBERS)).copied().unwrap_or(0)
    }

    fn integer(&mut self, number: i64) -> i64 {
        let nudge = self.random.i64(-1..=1);
        match self.random.u32(..40) {
            0..10 => number.saturating_add(self.random.i64(-3..=3)),
            10..24 => self.constant().saturating_add(nudge),
            24..27 => number.saturating_neg(),
            27..30 => number / 2,
            30..34 => number.saturating_mul(self.constant()).saturating_add(nudge),
            34..36 => 10_i64.pow(self.random.u32(..13)) + nudge,
            36..39 => self.random.i64(0..200),
            _ => *self.pick(LARGE_NUMBERS).unwrap_or(&0),
        }
    }

    fn float(&mut self, number: f64) -> f64 {
        let fraction = *self.pick(FRACTIONS).unwrap_or(&0.0);
        let varied = match self.random.u32(..6) {
            0 => -number,
            1 => number + fraction,
            2 => number * fraction,
            3 => self.constant() as f64 + fraction,
            4 => self.constant() as f64 - fraction,
            _ => self.integer(number as i64) as f64,
        };
        if varied.is_finite() { varied } else { number }
    }

    fn word(&mut self, other: &str) -> String {
        let vocabulary = self.vocabulary;
        let word = match self.random.u32(..10) {
            0..3 => self.pick(&vocabulary.code_words).map(String::as_str),
            3..5 => self.pick(&tokens(other)).copied(),
            5 => self
                .pick(&vocabulary.texts)
                .and_then(|text| self.pick(&tokens(text)).copied()),
            _ => None,
        };
        word.or(self.pick(SIGNS).copied()).unwrap_or("").into()
    }

    fn text(&mut self, text: &str, other: &str) -> String {
        let mut parts: Vec<String> = tokens(text).into_iter().map(String::from).collect();
        let others = tokens(other);
        // The two ends of a text are where most parsers have their special cases.
        let start = match self.random.u32(..6) {
            0 => 0,
            1 => parts.len(),
            _ => self.random.usize(..=parts.len()),
        };
        let length = if self.one_in(4) {
            self.random.usize(..=parts.len() - start)
        } else {
            (parts.len() - start).min(1)
        };
        let chosen = parts[start..start + length].concat();
        let replacement = match self.random.u32(..20) {
            0..3 => String::new(),
            3..8 => self.word(other) + &chosen,
            // A new item in a list needs the list's own separator, which is often the chosen token.
            8 => format!("{chosen}{}{chosen}", self.word(other)),
            9..12 => match chosen.parse() {
                Ok(number) => self.integer(number).unsigned_abs().to_string(),
                Err(_) => self.word(other),
            },
            12 => chosen.repeat(2),
            13 if self.one_in(3) => chosen.repeat(self.constant().clamp(3, 300) as usize + 1),
            13 => format!("0{chosen}"),
            14 if chosen.contains(char::is_lowercase) => chosen.to_uppercase(),
            14 => chosen.to_lowercase(),
            15 => chosen
                .chars()
                .take(self.random.usize(..=chosen.chars().count()))
                .collect(),
            16 => self.word(other) + &self.word(other) + &chosen,
            17 => {
                parts.truncate(start + length);
                others[self.random.usize(..=others.len())..].concat()
            }
            18 => others[..self.random.usize(..=others.len())].concat() + &chosen,
            _ => {
                return if self.random.bool() {
                    self.word(other)
                } else {
                    String::new()
                };
            }
        };
        parts.splice(start..start + length, [replacement]);
        let varied = parts.concat();
        if varied.len() > LONGEST_TEXT {
            text.into()
        } else {
            varied
        }
    }

    fn items(&mut self, items: &[Value], others: &[Value]) -> Vec<Value> {
        let mut items = items.to_vec();
        let index = self.random.usize(..=items.len());
        let is_map = matches!(items.first().or(others.first()), Some(Value::Entry(..)));
        match self.random.u32(..10) {
            0 => items.clear(),
            1 => items.truncate(index),
            2 | 3 if index < items.len() => {
                items.remove(index);
            }
            4 => items.reverse(),
            5 | 6 if !is_map && index < items.len() => items.push(items[index].clone()),
            _ => {
                if let Some(added) = self.pick(others) {
                    items.retain(|item| !matches!((item, added), (Value::Entry(key, _), Value::Entry(same, _)) if key == same));
                    items.insert(index.min(items.len()), added.clone());
                }
            }
        }
        items
    }
}
