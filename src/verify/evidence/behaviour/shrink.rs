//! Smaller inputs that may show the same difference.

use fastrand::Rng;

use super::script::{Script, Value};
use super::vary::tokens;

/// Up to `wanted` smaller scripts. Some are a few edits away, so that a long input needs only a few rounds.
pub fn smaller_scripts(script: &Script, wanted: usize, random: &mut Rng) -> Vec<Script> {
    let mut found = one_edit_smaller(script);
    random.shuffle(&mut found);
    found.truncate(wanted / 2);
    for _ in 0..wanted / 2 {
        let Some(start) = random.choice(&found) else {
            break;
        };
        found.extend(random.choice(one_edit_smaller(start)));
    }
    found
}

fn one_edit_smaller(script: &Script) -> Vec<Script> {
    let mut found = Vec::new();
    for index in 0..script.steps.len() {
        let mut steps = script.steps.clone();
        steps.remove(index);
        found.push(Script { steps });
    }
    for slot in script.slots().iter().filter(|slot| !slot.is_hidden) {
        found.extend(
            smaller_values(slot.value)
                .into_iter()
                .map(|value| script.with(&slot.route, value)),
        );
    }
    found.retain(Script::is_complete);
    found
}

fn smaller_values(value: &Value) -> Vec<Value> {
    match value {
        Value::Int(number) => [0, 1, 2, 3, 10, number / 10, number / 2]
            .into_iter()
            .filter(|small| small.unsigned_abs() < number.unsigned_abs())
            .map(Value::Int)
            .collect(),
        Value::Float(number) => [0.5, 1.5, number.trunc(), (number * 10.0).round() / 10.0]
            .into_iter()
            .filter(|small| small.is_finite())
            .map(Value::Float)
            .collect(),
        Value::Text(text) => smaller_texts(text).into_iter().map(Value::Text).collect(),
        Value::Bytes(bytes) => smaller_texts(bytes).into_iter().map(Value::Bytes).collect(),
        Value::List { open, items, close } => {
            let list = |items| Value::List {
                open: open.clone(),
                items,
                close: close.clone(),
            };
            without_parts(items).into_iter().map(list).collect()
        }
        Value::Arguments(items) if !items.is_empty() => {
            vec![Value::Arguments(items[..items.len() - 1].to_vec())]
        }
        Value::Keyword {
            name,
            value,
            is_given: true,
        } => vec![Value::Keyword {
            name: name.clone(),
            value: value.clone(),
            is_given: false,
        }],
        _ => Vec::new(),
    }
}

fn smaller_texts(text: &str) -> Vec<String> {
    let parts = tokens(text);
    let mut found: Vec<String> = without_parts(&parts)
        .iter()
        .map(|parts| parts.concat())
        .collect();
    for (index, part) in parts
        .iter()
        .enumerate()
        .filter(|(_, part)| !matches!(**part, "a" | "1"))
        .take(MOST_PIECES)
    {
        let simplest = if part.starts_with(char::is_numeric) {
            "1"
        } else {
            "a"
        };
        found.push(
            [&parts[..index], &[simplest], &parts[index + 1..]]
                .concat()
                .concat(),
        );
    }
    found
}

const MOST_PIECES: usize = 16;

/// `items` without each half, each quarter and so on.
fn without_parts<T: Clone>(items: &[T]) -> Vec<Vec<T>> {
    let mut found = Vec::new();
    let mut length = items.len();
    while length > 0 && items.len() / length <= MOST_PIECES {
        // Short pieces may start anywhere, since a list's item and its separator only go together.
        let stride = if length <= 2 { 1 } else { length };
        for start in (0..items.len()).step_by(stride) {
            found.push([&items[..start], &items[(start + length).min(items.len())..]].concat());
        }
        length = if length == 3 { 2 } else { length / 2 };
    }
    found
}
