//! Which key does which action: the defaults from the table of actions, changed by the user's `[keys]` settings.

use std::collections::BTreeMap;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::action::{ACTIONS, Action, BACKLOG, COMPOSER, Definition, Group, PAGER, REVIEW};
use crate::error::{Error, Result};

const NAMED_KEYS: [(&str, KeyCode); 15] = [
    ("Enter", KeyCode::Enter),
    ("Esc", KeyCode::Esc),
    ("Space", KeyCode::Char(' ')),
    ("Tab", KeyCode::Tab),
    ("BackTab", KeyCode::BackTab),
    ("Backspace", KeyCode::Backspace),
    ("Delete", KeyCode::Delete),
    ("Up", KeyCode::Up),
    ("Down", KeyCode::Down),
    ("Left", KeyCode::Left),
    ("Right", KeyCode::Right),
    ("Home", KeyCode::Home),
    ("End", KeyCode::End),
    ("PageUp", KeyCode::PageUp),
    ("PageDown", KeyCode::PageDown),
];

const MODIFIERS: [(&str, KeyModifiers); 2] =
    [("Ctrl", KeyModifiers::CONTROL), ("Alt", KeyModifiers::ALT)];

const REFERENCE_INTRODUCTION: &str = "\
# Keys

An action with no key is in the palette. To remap one, list its keys by name under `[keys]` in
[your settings](settings.md), as in `confirm = [\"y\", \"ctrl-y\"]`. `tribunal keys` prints this page with your keys.
";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Key {
    code: KeyCode,
    modifiers: KeyModifiers,
}

impl Key {
    /// Leaves Shift out, because a character already shows whether it was held.
    fn of(event: &KeyEvent) -> Self {
        Self {
            code: event.code,
            modifiers: event.modifiers & (KeyModifiers::CONTROL | KeyModifiers::ALT),
        }
    }

    /// Reads a key as the settings write it, such as `x`, `ctrl-x`, `enter` or `f5`.
    fn parse(text: &str) -> Option<Self> {
        if let Some((prefix, rest)) = text.split_once(['-', '+'])
            && !prefix.is_empty()
        {
            let (_, modifier) = MODIFIERS
                .iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(prefix))?;
            let mut key = Self::parse(&rest.to_lowercase())?;
            key.modifiers |= *modifier;
            return Some(key);
        }
        Some(Self {
            code: parse_key_code(text)?,
            modifiers: KeyModifiers::NONE,
        })
    }

    fn name(self) -> String {
        let mut text = String::new();
        for (name, modifier) in MODIFIERS {
            if self.modifiers.contains(modifier) {
                text += &format!("{name}-");
            }
        }
        match NAMED_KEYS.iter().find(|(_, code)| *code == self.code) {
            Some((name, _)) => text + name,
            None => text + &self.code.to_string(),
        }
    }
}

fn parse_key_code(text: &str) -> Option<KeyCode> {
    if let Ok(character) = text.parse() {
        return Some(KeyCode::Char(character));
    }
    if let Some((_, code)) = NAMED_KEYS
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(text))
    {
        return Some(*code);
    }
    let number = text.strip_prefix(['f', 'F'])?.parse().ok()?;
    Some(KeyCode::F(number))
}

#[derive(Clone, Copy)]
struct Binding {
    key: Key,
    action: Action,
}

impl Binding {
    /// Whether both have the same key on some screen.
    fn clashes_with(self, other: Self) -> bool {
        if self.key != other.key {
            return false;
        }
        let group = self.action.definition().group;
        let other_group = other.action.definition().group;
        let screens = [REVIEW, BACKLOG, COMPOSER, PAGER];
        group == other_group
            || screens
                .iter()
                .any(|screen| screen.contains(&group) && screen.contains(&other_group))
    }
}

pub struct Keymap {
    bindings: Vec<Binding>,
}

impl Keymap {
    /// `remapped` has keys by the names of actions. Such an action loses its default keys, and takes its new keys
    /// from any action that has them by default.
    pub fn new(remapped: &BTreeMap<String, Vec<String>>) -> Result<Self> {
        let chosen = parse_bindings(remapped)?;
        let mut bindings = Vec::new();
        for definition in ACTIONS {
            if remapped.contains_key(definition.name) {
                continue;
            }
            for key in definition.keys.iter().filter_map(|text| Key::parse(text)) {
                let default = Binding {
                    key,
                    action: definition.action,
                };
                if !chosen.iter().any(|binding| binding.clashes_with(default)) {
                    bindings.push(default);
                }
            }
        }
        bindings.extend(chosen);
        Ok(Self { bindings })
    }

    /// The action that a key has in the first of `groups` that binds it.
    pub fn action(&self, event: &KeyEvent, groups: &[Group]) -> Option<Action> {
        let key = Key::of(event);
        for group in groups {
            for binding in &self.bindings {
                if binding.key == key && binding.action.definition().group == *group {
                    return Some(binding.action);
                }
            }
        }
        None
    }

    /// The names of the keys that do `action`.
    pub fn keys(&self, action: Action) -> impl Iterator<Item = String> {
        self.bindings
            .iter()
            .filter(move |binding| binding.action == action)
            .map(|binding| binding.key.name())
    }

    /// How to tell the user to do `action`: its first key, or else its name in the palette.
    pub fn key(&self, action: Action) -> String {
        self.keys(action)
            .next()
            .unwrap_or_else(|| format!(":{}", action.definition().name))
    }

    /// Every action and its keys, as the page `docs/keys.md`.
    pub fn reference(&self) -> String {
        let mut page = String::from(REFERENCE_INTRODUCTION);
        for group in ACTIONS.chunk_by(|a, b| a.group == b.group) {
            page += &format!(
                "\n## {}\n\n| Keys | Action | Name |\n|---|---|---|\n",
                group[0].group
            );
            for Definition {
                action, name, help, ..
            } in group
            {
                let keys: Vec<String> = self.keys(*action).map(|key| format!("`{key}`")).collect();
                page += &format!("| {} | {help} | `{name}` |\n", keys.join(" "));
            }
        }
        page
    }
}

fn parse_bindings(remapped: &BTreeMap<String, Vec<String>>) -> Result<Vec<Binding>> {
    let mut bindings: Vec<Binding> = Vec::new();
    for (name, keys) in remapped {
        let Some(definition) = ACTIONS.iter().find(|definition| definition.name == name) else {
            let message = format!("[keys] in your settings names `{name}`, which is no action");
            return Err(Error::input(message)
                .hint("Take that line out, and `tribunal keys` will list the names."));
        };
        for text in keys {
            let Some(key) = Key::parse(text) else {
                let message = format!("[keys] {name}: `{text}` is not a key");
                return Err(
                    Error::input(message).hint("Write it as x, X, ctrl-x, alt-x, enter or f5.")
                );
            };
            let binding = Binding {
                key,
                action: definition.action,
            };
            if let Some(other) = bindings.iter().find(|other| other.clashes_with(binding)) {
                let other_name = other.action.definition().name;
                let message = format!("[keys] gives `{text}` to both {other_name} and {name}");
                return Err(Error::input(message).hint("Choose another key for one."));
            }
            bindings.push(binding);
        }
    }
    Ok(bindings)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keymap(remapped: &[(&str, &str)]) -> Result<Keymap> {
        let settings = remapped
            .iter()
            .map(|(name, key)| (name.to_string(), vec![key.to_string()]));
        Keymap::new(&settings.collect())
    }

    #[test]
    fn keys_as_the_settings_write_them() {
        let cases = [
            ("X", Some("X")),
            ("-", Some("-")),
            ("CTRL+X", Some("Ctrl-x")),
            ("alt-ctrl-enter", Some("Ctrl-Alt-Enter")),
            ("f5", Some("F5")),
            ("super-x", None),
            ("", None),
        ];
        for (text, expected) in cases {
            assert_eq!(
                Key::parse(text).map(Key::name).as_deref(),
                expected,
                "{text}"
            );
        }
    }

    #[test]
    fn every_default_key_is_bound() {
        let keymap = keymap(&[]).unwrap();
        for definition in ACTIONS {
            assert_eq!(
                keymap.keys(definition.action).count(),
                definition.keys.len(),
                "{}",
                definition.name
            );
        }
    }

    #[test]
    fn a_remapped_key_is_taken_only_from_actions_on_the_same_screen() {
        let keymap = keymap(&[("confirm", "d")]).unwrap();
        assert_eq!(keymap.key(Action::Confirm), "d");
        assert_eq!(keymap.key(Action::Drop), ":drop");
        assert_eq!(keymap.key(Action::Guidance), "d");
    }

    #[test]
    fn two_remappings_may_share_a_key_only_on_different_screens() {
        assert!(keymap(&[("confirm", "y"), ("drop", "y")]).is_err());
        assert!(keymap(&[("confirm", "y"), ("summary", "y")]).is_ok());
    }
}
