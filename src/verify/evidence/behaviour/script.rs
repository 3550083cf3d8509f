//! A recorded call, with the earlier calls that built its objects, in a form whose literals can be varied.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use serde::{Deserialize, Serialize};

use crate::domain::pattern::pattern;
use crate::syntax::plain_functions::PlainType;
use crate::syntax::probes::Dialect;
use crate::verify::probing::{Call, Import};

/// A piece of source code, as an adapter records it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
    /// Each character stands for one byte.
    Bytes(String),
    List {
        open: String,
        items: Vec<Value>,
        close: String,
    },
    /// A key and its value, in a list.
    Entry(Box<Value>, Box<Value>),
    /// A call's arguments, without the brackets.
    Arguments(Vec<Value>),
    /// An argument by name. One that is not given holds its default, and is not written.
    Keyword {
        name: String,
        value: Box<Value>,
        is_given: bool,
    },
    /// Code that is never varied.
    Code(String),
    Join(Vec<Value>),
    /// The result of the step with this id.
    Result(u64),
    Name {
        text: String,
        import: Import,
    },
    /// A class or function that a test defines, and the other names that its source uses.
    Definition {
        name: String,
        source: Box<Value>,
        needs: Vec<Value>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScriptStep {
    pub id: u64,
    /// The name of what is called.
    pub label: String,
    pub value: Value,
}

/// The last step's result is the one that is compared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Script {
    pub steps: Vec<ScriptStep>,
}

/// Stands for a place that a value can have in any call, such as the second argument of `parse`.
pub type Place = u64;

pub fn hash_of(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

impl Value {
    /// The values in this one that can be varied.
    fn parts(&self) -> Vec<&Self> {
        match self {
            Self::List { items, .. } | Self::Arguments(items) | Self::Join(items) => {
                items.iter().collect()
            }
            Self::Entry(key, value) => vec![key, value],
            Self::Keyword { value, .. } => vec![value],
            _ => Vec::new(),
        }
    }

    fn parts_mut(&mut self) -> Vec<&mut Self> {
        match self {
            Self::List { items, .. } | Self::Arguments(items) | Self::Join(items) => {
                items.iter_mut().collect()
            }
            Self::Entry(key, value) => vec![key, value],
            Self::Keyword { value, .. } => vec![value],
            _ => Vec::new(),
        }
    }

    fn place_of_part(&self, own: Place, index: usize, part: &Self) -> Place {
        match (self, part) {
            (_, Self::Keyword { name, .. }) => hash_of((own, name)),
            (Self::List { .. }, _) => hash_of((own, "item")),
            (Self::Entry(key, _), _) if index == 1 => hash_of((own, format!("{key:?}"))),
            _ => hash_of((own, index)),
        }
    }

    /// The ids of the steps whose results this uses, once for each use.
    pub fn results_used(&self) -> Vec<u64> {
        match self {
            Self::Result(id) => vec![*id],
            _ => self
                .parts()
                .into_iter()
                .flat_map(Self::results_used)
                .collect(),
        }
    }

    fn as_plain_argument(&self) -> Option<(PlainType, String)> {
        match self {
            Self::Text(text) => Some((PlainType::Text, text.clone())),
            Self::Int(number) => Some((PlainType::Integer, number.to_string())),
            Self::Float(number) => Some((PlainType::Float, number.to_string())),
            Self::Bool(value) => Some((PlainType::Boolean, value.to_string())),
            _ => None,
        }
    }

    /// Names its type. `None` for anything but data and objects.
    pub fn type_name(&self) -> Option<&str> {
        match self {
            Self::Null => Some("null"),
            Self::Bool(_) => Some("bool"),
            Self::Int(_) => Some("integer"),
            Self::Float(_) => Some("float"),
            Self::Text(_) => Some("text"),
            Self::Bytes(_) => Some("bytes"),
            Self::List { open, .. } => Some(open),
            Self::Join(_) | Self::Result(_) | Self::Name { .. } | Self::Definition { .. } => {
                Some("object")
            }
            Self::Entry(..) | Self::Arguments(_) | Self::Keyword { .. } | Self::Code(_) => None,
        }
    }
}

/// One value in a script.
pub struct ValueSlot<'a> {
    pub place: Place,
    pub value: &'a Value,
    /// The step's index, and then the index of each part on the way down.
    pub route: Vec<usize>,
    /// It is in an argument that is not given.
    pub is_hidden: bool,
}

impl Script {
    pub fn label(&self) -> &str {
        self.steps.last().map_or("", |step| &step.label)
    }

    pub fn slots(&self) -> Vec<ValueSlot<'_>> {
        let steps = self.steps.iter().enumerate();
        let mut slots: Vec<ValueSlot<'_>> = steps
            .map(|(index, step)| ValueSlot {
                place: hash_of(&step.label),
                value: &step.value,
                route: vec![index],
                is_hidden: false,
            })
            .collect();
        let mut next = 0;
        while let Some(&ValueSlot {
            place,
            value,
            is_hidden,
            ..
        }) = slots.get(next)
        {
            let is_hidden = is_hidden
                || matches!(
                    value,
                    Value::Keyword {
                        is_given: false,
                        ..
                    }
                );
            for (index, part) in value.parts().into_iter().enumerate() {
                let route = [&slots[next].route[..], &[index]].concat();
                slots.push(ValueSlot {
                    place: value.place_of_part(place, index, part),
                    value: part,
                    route,
                    is_hidden,
                });
            }
            next += 1;
        }
        slots
    }

    /// A copy with `value` at the end of `route`.
    pub fn with(&self, route: &[usize], value: Value) -> Self {
        let mut copy = self.clone();
        let mut slot = &mut copy.steps[route[0]].value;
        for index in &route[1..] {
            slot = slot.parts_mut().swap_remove(*index);
        }
        *slot = value;
        copy
    }

    /// Whether each result that is used comes from an earlier step.
    pub fn is_complete(&self) -> bool {
        let mut known = BTreeSet::new();
        let is_known = |step: &ScriptStep| {
            step.value
                .results_used()
                .iter()
                .all(|id| known.contains(id))
                && known.insert(step.id)
        };
        !self.steps.is_empty() && self.steps.iter().all(is_known)
    }

    pub fn to_call(&self, dialect: Dialect) -> Call {
        let uses: Vec<u64> = self
            .steps
            .iter()
            .flat_map(|step| step.value.results_used())
            .collect();
        let uses_of = |step: &ScriptStep| uses.iter().filter(|id| **id == step.id).count();
        let (last, earlier) = self.steps.split_last().expect("a script has a step");
        // Moving a step into its one use keeps the order of effects only if no step stands by itself.
        let is_one_expression = earlier.iter().all(|step| uses_of(step) == 1);
        let mut writer = Writer {
            dialect,
            call: Call::default(),
            results: HashMap::new(),
        };
        for step in earlier {
            let code = writer.code_of(&step.value);
            if is_one_expression {
                writer.results.insert(step.id, code);
            } else if uses_of(step) == 0 {
                writer.call.statements.push(code);
            } else {
                let name = format!("v{}", writer.results.len() + 1);
                let keyword = if dialect == Dialect::JavaScript {
                    "const "
                } else {
                    ""
                };
                writer
                    .call
                    .statements
                    .push(format!("{keyword}{name} = {code}"));
                writer.results.insert(step.id, name);
            }
        }
        writer.call.expression = writer.code_of(&last.value);
        if matches!(dialect, Dialect::Rust | Dialect::Go)
            && let Some(Value::Arguments(arguments)) = last.value.parts().get(2)
        {
            writer.call.plain_arguments = arguments.iter().map(Value::as_plain_argument).collect();
        }
        writer.call
    }
}

struct Writer {
    dialect: Dialect,
    call: Call,
    /// The code that stands for each earlier step's result.
    results: HashMap<u64, String>,
}

impl Writer {
    fn code_of(&mut self, value: &Value) -> String {
        let is_python = self.dialect == Dialect::Python;
        match value {
            Value::Null => if is_python { "None" } else { "null" }.into(),
            Value::Bool(true) if is_python => "True".into(),
            Value::Bool(false) if is_python => "False".into(),
            Value::Bool(value) => value.to_string(),
            Value::Int(number) => number.to_string(),
            Value::Float(number) => format!("{number:?}"),
            Value::Text(text) if self.dialect == Dialect::Rust => format!("{text:?}"),
            Value::Text(text) => quoted(text, false),
            Value::Bytes(bytes) => format!(
                "b{}",
                quoted(&bytes.replace(|c| c > '\u{ff}', "\u{ff}"), true)
            ),
            Value::List { open, items, close } => match (open.as_str(), items.len()) {
                ("(", 1) => format!("({},)", self.list(items)),
                _ => format!("{open}{}{close}", self.list(items)),
            },
            Value::Entry(key, value) => {
                let key = match &**key {
                    Value::Text(name)
                        if !is_python && pattern!(r"^[A-Za-z]\w*$").is_match(name) =>
                    {
                        name.clone()
                    }
                    key => self.code_of(key),
                };
                format!("{key}: {}", self.code_of(value))
            }
            Value::Arguments(items) => self.list(items),
            Value::Keyword { name, value, .. } => format!("{name}={}", self.code_of(value)),
            Value::Code(code) => code.clone(),
            Value::Join(parts) => parts.iter().map(|part| self.code_of(part)).collect(),
            Value::Result(id) => self.results.get(id).cloned().unwrap_or_default(),
            Value::Name { text, import } => {
                if !self.call.imports.contains(import) {
                    self.call.imports.push(import.clone());
                }
                text.clone()
            }
            Value::Definition {
                name,
                source,
                needs,
            } => {
                for need in needs {
                    self.code_of(need);
                }
                let source = self.code_of(source);
                if !source.is_empty() && !self.call.definitions.contains(&source) {
                    self.call.definitions.push(source);
                }
                name.clone()
            }
        }
    }

    fn list(&mut self, items: &[Value]) -> String {
        let given = items.iter().filter(|item| {
            !matches!(
                item,
                Value::Keyword {
                    is_given: false,
                    ..
                }
            )
        });
        given
            .map(|item| self.code_of(item))
            .collect::<Vec<_>>()
            .join(", ")
    }
}

/// A string literal that Python, JavaScript and Go read alike.
fn quoted(text: &str, is_bytes: bool) -> String {
    let needs_escape =
        |c: char| c.is_control() || (!c.is_ascii() && (is_bytes || c.is_whitespace()));
    let mut literal = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' | '\n' | '\r' | '\t' => literal.extend(character.escape_default()),
            ..='\u{ff}' if needs_escape(character) && (character.is_ascii() || is_bytes) => {
                literal += &format!("\\x{:02x}", character as u32)
            }
            _ if needs_escape(character) => literal += &format!("\\u{:04x}", character as u32),
            _ => literal.push(character),
        }
    }
    literal + "\""
}
