//! Telling what kind of difference a call shows, which differences have one cause, and which say most.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::script::Script;
use crate::domain::observations::DifferenceClass;
use crate::verify::probing::{CallResult, Ending};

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

/// An input on which the two sides differ.
#[derive(Clone, Serialize, Deserialize)]
pub struct Example {
    pub script: Script,
    /// The length of its code.
    pub size: usize,
    pub base: CallResult,
    pub head: CallResult,
    pub probes: Vec<usize>,
    pub class: DifferenceClass,
    /// An index of the seed that it was made from.
    pub seed: usize,
    /// A test that the change adds or edits makes this very call.
    pub is_asserted: bool,
}

/// `None` if the results are alike, or cannot be compared.
pub fn classify(base: &CallResult, head: &CallResult) -> Option<DifferenceClass> {
    use Ending::{Hangs, Raises, Returns, Unusable};
    let has_run_out = |result: &CallResult| {
        result.ending == Raises && RESOURCE_ERRORS.contains(&result.type_name.as_str())
    };
    match (base.ending, head.ending) {
        (Unusable, _) | (_, Unusable) | (Hangs, Hangs | Raises) => None,
        _ if is_same(base, head) || has_run_out(base) => None,
        (Returns, Returns) => Some(DifferenceClass::Value),
        (Returns | Raises, Hangs) | (Returns, Raises) => Some(DifferenceClass::NowFails),
        (Raises | Hangs, Returns) => Some(DifferenceClass::NowAccepts),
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
    pub probe: Option<usize>,
    pub class: DifferenceClass,
    base_kind: String,
    head_kind: String,
}

impl Example {
    /// What sorts of character the head's result loses and gains, or the wording of its exception.
    pub fn shape(&self) -> String {
        match (self.base.ending, self.head.ending) {
            (Ending::Returns, Ending::Returns) => {}
            (_, Ending::Returns) => return wording(&self.base.text),
            _ => return wording(&self.head.text),
        }
        let (base, head): (Vec<char>, Vec<char>) = (
            self.base.text.chars().collect(),
            self.head.text.chars().collect(),
        );
        let prefix = base
            .iter()
            .zip(&head)
            .take_while(|(one, other)| one == other)
            .count();
        let (base, head) = (&base[prefix..], &head[prefix..]);
        let suffix = base
            .iter()
            .rev()
            .zip(head.iter().rev())
            .take_while(|(one, other)| one == other)
            .count();
        let sorts = |text: &[char]| -> String {
            let sort_of = |c: &char| {
                if c.is_numeric() {
                    '0'
                } else if c.is_alphabetic() {
                    'a'
                } else {
                    *c
                }
            };
            BTreeSet::from_iter(text[..text.len() - suffix].iter().map(sort_of))
                .into_iter()
                .collect()
        };
        format!("{}\n{}", sorts(base), sorts(head))
    }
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

    /// Of `probes`, the one that calls with no difference reach least. One on a changed line comes before any other.
    pub fn suspect(
        &self,
        probes: impl DoubleEndedIterator<Item = usize>,
        is_on_changed_line: impl Fn(usize) -> bool,
    ) -> Option<usize> {
        probes.rev().min_by_key(|probe| {
            (
                !is_on_changed_line(*probe),
                self.0.get(probe).copied().unwrap_or(0),
            )
        })
    }

    pub fn cause_of(
        &self,
        example: &Example,
        is_on_changed_line: impl Fn(usize) -> bool,
    ) -> CauseKey {
        // Functions that pass a result on may each give it another type, so a value's type tells causes apart only
        // where the type is what changed.
        let kind = |result: &CallResult| {
            let keeps_type = example.base.type_name == example.head.type_name
                && !result.type_name.starts_with("bool");
            let is_plain_value = result.ending == Ending::Returns
                && (keeps_type || example.base.ending != example.head.ending);
            if is_plain_value {
                "a value".into()
            } else {
                kind_of(result).to_owned()
            }
        };
        CauseKey {
            probe: self.suspect(example.probes.iter().copied(), is_on_changed_line),
            class: example.class,
            base_kind: kind(&example.base),
            head_kind: kind(&example.head),
        }
    }
}

impl CauseKey {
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
