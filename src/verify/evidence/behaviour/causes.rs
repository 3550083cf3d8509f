//! Telling what kind of difference a call shows, which differences have one cause, and which say most.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::script::Script;
use super::vary::tokens;
use crate::domain::observations::DifferenceClass;
use crate::verify::evidence::changed_code::Hunk;
use crate::verify::evidence::probed_code::Probe;
use crate::verify::probing::{CallEnding, CallResult};

/// The errors that a language raises by itself on a slip. Their wording follows the code's layout.
const INCIDENTAL_ERRORS: &[&str] = &[
    "TypeError",
    "AttributeError",
    "IndexError",
    "KeyError",
    "ZeroDivisionError",
    "OverflowError",
    "RangeError",
];
/// These show how much room a call had, and not what the code does.
const RESOURCE_ERRORS: &[&str] = &["RecursionError", "MemoryError"];

const LONGEST_FURTHER_RESULT: usize = 160;

/// An input on which the two sides differ.
#[derive(Clone, Serialize, Deserialize)]
pub struct Example {
    pub script: Script,
    /// How hard its code is to read.
    pub size: usize,
    pub base: CallResult,
    pub head: CallResult,
    pub probes: Vec<usize>,
    pub class: DifferenceClass,
    /// An index of the seed that it was made from.
    pub seed: usize,
    /// A test that the change adds or edits makes this very call.
    pub is_asserted: bool,
    /// How its code differs from its seed's, if that is by a few characters.
    pub small_edit: Option<String>,
}

/// `None` if the results are alike, or cannot be compared.
pub fn classify(base: &CallResult, head: &CallResult) -> Option<DifferenceClass> {
    use CallEnding::{Hangs, Raises, Returns, Unusable};
    let has_run_out = |result: &CallResult| {
        result.ending == Raises && RESOURCE_ERRORS.contains(&result.type_name.as_str())
    };
    match (base.ending, head.ending) {
        (Unusable, _) | (_, Unusable) | (Hangs, Hangs | Raises) => None,
        _ if is_same(base, head) || has_run_out(base) => None,
        (Returns, Returns) => Some(DifferenceClass::Value),
        (Returns | Raises, Hangs) | (Returns, Raises) => Some(DifferenceClass::NowFails),
        (Raises | Hangs, Returns) => Some(DifferenceClass::NowAccepts),
        (Raises, Raises) if head.type_name == "panic" => Some(DifferenceClass::NowFails),
        (Raises, Raises) if base.type_name != head.type_name => Some(DifferenceClass::Exception),
        (Raises, Raises) => (!INCIDENTAL_ERRORS.contains(&base.type_name.as_str()))
            .then_some(DifferenceClass::Message),
    }
}

pub fn is_same(one: &CallResult, other: &CallResult) -> bool {
    one.ending == other.ending && one.text == other.text
}

/// A result's type, or for a boolean its value.
pub fn kind_of(result: &CallResult) -> &str {
    if result.type_name.starts_with("bool") {
        &result.text
    } else {
        &result.type_name
    }
}

/// Differences that agree in this have one cause, unless their [`Example::shape`]s differ.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CauseKey {
    /// The suspected hunk, and the line in it where that is known.
    place: Option<(Hunk, Option<u32>)>,
    pub class: DifferenceClass,
    base_kind: String,
    head_kind: String,
}

impl Example {
    /// Whether the head's result has more parts than the base's or fewer, or else the wording of the exception.
    pub fn shape(&self) -> String {
        match (self.base.ending, self.head.ending) {
            (CallEnding::Returns, CallEnding::Returns) => {}
            (_, CallEnding::Returns) => return wording(&self.base.text),
            _ => return wording(&self.head.text),
        }
        format!(
            "{:?}",
            tokens(&self.head.text)
                .len()
                .cmp(&tokens(&self.base.text).len())
        )
    }
}

fn sort_of(character: char) -> char {
    if character.is_numeric() {
        '0'
    } else if character.is_alphabetic() {
        'a'
    } else {
        character
    }
}

/// What is left of two texts without their common start and end.
struct TextEdit<'a> {
    before: &'a str,
    removed: &'a str,
    added: &'a str,
}

impl<'a> TextEdit<'a> {
    fn between(old: &'a str, new: &'a str) -> Self {
        let same_length = |pairs: &mut dyn Iterator<Item = (char, char)>| {
            pairs
                .take_while(|(one, other)| one == other)
                .map(|(one, _)| one.len_utf8())
                .sum::<usize>()
        };
        let start = same_length(&mut old.chars().zip(new.chars()));
        let end = same_length(&mut old[start..].chars().rev().zip(new[start..].chars().rev()));
        Self {
            before: &old[..start],
            removed: &old[start..old.len() - end],
            added: &new[start..new.len() - end],
        }
    }
}

/// Describes a slip that a person could make in `seed`, or `None` if `call` is further from it than that.
pub fn small_edit(seed: &str, call: &str) -> Option<String> {
    let TextEdit {
        before,
        removed,
        added,
    } = TextEdit::between(seed, call);
    let sorts = |text: &str| text.chars().map(sort_of).collect::<String>();
    let neighbour = before.chars().next_back().map_or(' ', sort_of);
    (removed.len() + added.len() <= 2)
        .then(|| format!("{neighbour}{}\n{}", sorts(removed), sorts(added)))
}

/// A short input of everyday characters is the easiest to check by eye.
pub fn reading_effort(code: &str) -> usize {
    let effort = |character: char| match character {
        '.' | ' ' => 2,
        '-' | '_' | '/' => 3,
        _ if character.is_ascii_alphanumeric() => 2,
        _ if character.is_ascii() => 5,
        _ => 8,
    };
    code.chars().map(effort).sum()
}

/// The first words of an exception, which seldom quote the input.
fn wording(text: &str) -> String {
    let words = text
        .split(' ')
        .take_while(|word| word.chars().all(|c| c.is_alphabetic() || c == ':'));
    words.take(3).collect()
}

/// For each probe, how many of the calls that reached it gave the same result on both sides.
#[derive(Default, Serialize, Deserialize)]
pub struct Agreement(BTreeMap<usize, usize>);

impl Agreement {
    pub fn add(&mut self, probes: &[usize]) {
        for probe in probes {
            *self.0.entry(*probe).or_default() += 1;
        }
    }

    /// Of `reached`, the probe that calls with no difference reach least. One on a changed line comes before any other.
    pub fn suspect<'a>(
        &self,
        reached: impl DoubleEndedIterator<Item = usize>,
        probes: &'a [Probe],
    ) -> Option<&'a Probe> {
        let id = reached.rev().min_by_key(|id| {
            (
                probes[*id].lines.is_empty(),
                self.0.get(id).copied().unwrap_or(0),
            )
        })?;
        Some(&probes[id])
    }

    pub fn cause_of(&self, example: &Example, probes: &[Probe]) -> CauseKey {
        // Functions that pass a result on may each give it another type, so a value's type tells causes apart only
        // where the type is what changed.
        let kind = |result: &CallResult| {
            let keeps_type = example.base.type_name == example.head.type_name
                && !result.type_name.starts_with("bool");
            let is_plain_value = result.ending == CallEnding::Returns
                && (keeps_type || example.base.ending != example.head.ending);
            if is_plain_value {
                "a value".into()
            } else {
                kind_of(result).to_owned()
            }
        };
        CauseKey {
            place: self
                .suspect(example.probes.iter().copied(), probes)
                .map(|probe| (probe.hunk, probe.lines.first().copied())),
            class: example.class,
            base_kind: kind(&example.base),
            head_kind: kind(&example.head),
        }
    }
}

impl CauseKey {
    pub fn has_kinds_of(&self, other: &Self) -> bool {
        (self.class, &self.base_kind, &self.head_kind)
            == (other.class, &other.base_kind, &other.head_kind)
    }

    pub fn kinds(&self) -> String {
        format!("{} to {}", self.base_kind, self.head_kind)
    }
}

/// One row of the result.
#[derive(Clone)]
pub struct Row {
    pub example: Example,
    pub cause: CauseKey,
    /// The change's own tests show a difference with this cause.
    pub is_expected: bool,
    /// It is a further example of an earlier row's cause, and is close to what a test passes.
    pub is_further_example: bool,
}

/// Two calls that share changed code, and turn one long value into the same other one, have one cause.
/// The row that is kept is the expected one, or else the first.
pub fn merge_rows_with_the_same_results(rows: &mut Vec<Row>) {
    // Shorter values, such as `True` and `0`, are alike by chance.
    const FEWEST_TOKENS: usize = 4;
    let is_same_cause = |one: &Example, other: &Example| {
        one.class == DifferenceClass::Value
            && tokens(&one.base.text).len() >= FEWEST_TOKENS
            && is_same(&one.base, &other.base)
            && is_same(&one.head, &other.head)
            && one.probes.iter().any(|probe| other.probes.contains(probe))
    };
    let all: Vec<(usize, Row)> = std::mem::take(rows).into_iter().enumerate().collect();
    for (index, row) in &all {
        let goes_first = |(other_index, other): &&(usize, Row)| {
            (!other.is_expected, other_index) < (!row.is_expected, index)
        };
        if !all
            .iter()
            .filter(goes_first)
            .any(|(_, other)| is_same_cause(&row.example, &other.example))
        {
            rows.push(row.clone());
        }
    }
}

/// Examples of the causes of `rows` that are each a different small edit of a test's own call.
pub fn further_examples<'a>(
    examples: impl Iterator<Item = &'a Example>,
    cause_of: impl Fn(&Example) -> CauseKey,
    rows: &[Row],
    most: usize,
) -> Vec<Row> {
    let mut near: Vec<(CauseKey, &Example)> = examples
        .filter(|example| {
            example.small_edit.is_some()
                && example.base.text.len().max(example.head.text.len()) <= LONGEST_FURTHER_RESULT
        })
        .map(|example| (cause_of(example), example))
        .collect();
    near.sort_by_key(|(_, example)| {
        (
            example.small_edit.as_deref().map(reading_effort),
            example.size,
        )
    });
    let (mut found, mut causes) = (Vec::new(), BTreeSet::new());
    for row in rows.iter().filter(|row| {
        row.cause.class <= DifferenceClass::Value && !row.is_expected && causes.insert(&row.cause)
    }) {
        let mut edits = BTreeSet::new();
        let own = near
            .iter()
            .filter(|(cause, example)| *cause == row.cause && edits.insert(&example.small_edit));
        found.extend(own.take(most).map(|(_, example)| Row {
            example: (*example).clone(),
            is_further_example: true,
            ..row.clone()
        }));
    }
    found
}

/// The smallest example of each cause and shape, the most telling first. Each cause has its first row before any has two.
pub fn rank<'a>(
    examples: impl Iterator<Item = &'a Example>,
    cause_of: impl Fn(&Example) -> CauseKey,
    shapes_per_cause: usize,
) -> Vec<Row> {
    let mut by_cause: BTreeMap<CauseKey, Vec<&Example>> = BTreeMap::new();
    for example in examples {
        by_cause.entry(cause_of(example)).or_default().push(example);
    }
    let mut rows = Vec::new();
    for (cause, mut examples) in by_cause {
        examples.sort_by_key(|example| example.size);
        let asserted: BTreeSet<String> = examples
            .iter()
            .filter(|example| example.is_asserted)
            .map(|example| example.shape())
            .collect();
        let mut shapes = BTreeSet::new();
        examples.retain(|example| shapes.insert(example.shape()));
        examples.sort_by_key(|example| asserted.contains(&example.shape()));
        for (turn, example) in examples.into_iter().take(shapes_per_cause).enumerate() {
            let row = Row {
                example: example.clone(),
                cause: cause.clone(),
                is_expected: !asserted.is_empty(),
                is_further_example: false,
            };
            let is_minor = row.cause.class > DifferenceClass::Value;
            rows.push((
                (
                    is_minor,
                    turn,
                    row.is_expected,
                    row.cause.class,
                    example.size,
                ),
                row,
            ));
        }
    }
    rows.sort_by_key(|(order, _)| *order);
    rows.into_iter().map(|(_, row)| row).collect()
}
