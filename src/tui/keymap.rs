//! Keys to actions: the table's defaults, with the user's remappings laid over them.

use std::collections::BTreeMap;
use std::fmt::Write;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::action::{ACTIONS, Action, BACKLOG, COMPOSER, Group, READER, REVIEW};
use crate::error::{Error, Result};

const NAMED: [(&str, KeyCode); 15] = [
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Key(KeyCode, KeyModifiers);

impl Key {
    /// A character already says whether Shift was held.
    fn of(event: &KeyEvent) -> Self {
        Self(
            event.code,
            event.modifiers & (KeyModifiers::CONTROL | KeyModifiers::ALT),
        )
    }

    fn parse(text: &str) -> Option<Self> {
        let prefixes = [("ctrl", KeyModifiers::CONTROL), ("alt", KeyModifiers::ALT)];
        if let Some((prefix, rest)) = text
            .split_once(['-', '+'])
            .filter(|(prefix, _)| !prefix.is_empty())
        {
            let (_, modifier) = prefixes
                .into_iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(prefix))?;
            return Self::parse(&rest.to_lowercase())
                .map(|Self(code, others)| Self(code, others | modifier));
        }
        let named = NAMED
            .into_iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(text))
            .map(|(_, code)| code);
        let function = || text.strip_prefix(['f', 'F'])?.parse().ok().map(KeyCode::F);
        Some(Self(
            text.parse()
                .ok()
                .map(KeyCode::Char)
                .or(named)
                .or_else(function)?,
            KeyModifiers::NONE,
        ))
    }

    fn name(self) -> String {
        let held = [
            (KeyModifiers::CONTROL, "Ctrl-"),
            (KeyModifiers::ALT, "Alt-"),
        ]
        .into_iter()
        .filter(|(modifier, _)| self.1.contains(*modifier));
        let named = NAMED
            .into_iter()
            .find(|(_, code)| *code == self.0)
            .map_or_else(|| self.0.to_string(), |(name, _)| name.into());
        held.map(|(_, prefix)| prefix).collect::<String>() + &named
    }
}

pub struct Keymap(Vec<(Key, Action)>);

impl Keymap {
    /// A remapped action loses its default keys, and takes its new ones from whatever had them.
    pub fn new(remapped: &BTreeMap<String, Vec<String>>) -> Result<Self> {
        let defaults = ACTIONS.iter().flat_map(|action| {
            action
                .keys
                .iter()
                .filter_map(|key| Some((Key::parse(key)?, action.action)))
        });
        let mut bindings: Vec<(Key, Action)> = defaults
            .filter(|(_, action)| !remapped.contains_key(action.definition().name))
            .collect();
        for (name, keys) in remapped {
            let unknown = || {
                Error::input(format!(
                    "[keys] in your settings names `{name}`, which is no action"
                ))
                .hint("Take that line out, and `tribunal keys` will list the names.")
            };
            let action = ACTIONS
                .iter()
                .find(|action| action.name == name)
                .ok_or_else(unknown)?;
            for text in keys {
                let key = Key::parse(text).ok_or_else(|| {
                    Error::input(format!("[keys] {name}: `{text}` is not a key"))
                        .hint("Write it as x, X, ctrl-x, alt-x, enter or f5.")
                })?;
                let clashes = |(bound, other): &(Key, Action)| {
                    let groups = [action.group, other.definition().group];
                    *bound == key
                        && (groups[0] == groups[1]
                            || [REVIEW, BACKLOG, COMPOSER, READER]
                                .iter()
                                .any(|screen| groups.iter().all(|group| screen.contains(group))))
                };
                if let Some((_, other)) = bindings.iter().find(|binding| {
                    clashes(binding) && remapped.contains_key(binding.1.definition().name)
                }) {
                    return Err(Error::input(format!(
                        "[keys] gives `{text}` to both {} and {name}",
                        other.definition().name
                    ))
                    .hint("Choose another key for one."));
                }
                bindings.retain(|binding| !clashes(binding));
                bindings.push((key, action.action));
            }
        }
        Ok(Self(bindings))
    }

    pub fn action(&self, event: &KeyEvent, groups: &[Group]) -> Option<Action> {
        let bound = |group: &Group| {
            self.0
                .iter()
                .find(|(key, action)| *key == Key::of(event) && action.definition().group == *group)
        };
        groups.iter().find_map(bound).map(|(_, action)| *action)
    }

    pub fn keys(&self, action: Action) -> impl Iterator<Item = String> {
        self.0
            .iter()
            .filter(move |(_, bound)| *bound == action)
            .map(|(key, _)| key.name())
    }

    /// How to tell the user to do `action`: its first key, or its name in the palette.
    pub fn key(&self, action: Action) -> String {
        self.keys(action)
            .next()
            .unwrap_or_else(|| format!(":{}", action.definition().name))
    }

    /// Every action and its keys, as the page `docs/keys.md`.
    pub fn reference(&self) -> String {
        let mut page = String::from(
            "# Keys\n\nAn action with no key is in the palette. To remap one, list its keys by name under `[keys]` in\n[your settings](settings.md), as in `confirm = [\"y\", \"ctrl-y\"]`. `tribunal keys` prints this page with your keys.\n",
        );
        for group in ACTIONS.chunk_by(|a, b| a.group == b.group) {
            let _ = write!(
                page,
                "\n## {}\n\n| Keys | Action | Name |\n|---|---|---|\n",
                group[0].group
            );
            for action in group {
                let keys: Vec<String> = self
                    .keys(action.action)
                    .map(|key| format!("`{key}`"))
                    .collect();
                let _ = writeln!(
                    page,
                    "| {} | {} | `{}` |",
                    keys.join(" "),
                    action.help,
                    action.name
                );
            }
        }
        page
    }
}
