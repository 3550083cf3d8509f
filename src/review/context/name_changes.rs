//! What a change does to each name on its changed lines.

use std::collections::{BTreeMap, HashSet};

use crate::domain::diff::Edit;
use crate::domain::role::FileRole;
use crate::review::corpus::Corpus;
use crate::review::names::{is_comment, is_compound, may_define, searchable_names};
use crate::review::shared_state::written_state;
use crate::review::subject::{ChangedFile, EditGroup};
use crate::syntax::symbols::{Symbol, enclosing};

/// A definition's name is within this many of its first lines, after any decorators.
const HEADER_LINES: usize = 6;

/// From the least important to the most. If several apply to a name, the most important one counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum NameChange {
    /// The name is on a changed line both before and after the change.
    Kept,
    /// The change edits the body of its definition.
    BodyEdited,
    /// The name is on only one side of an edit, which is usually a new use.
    Added,
    /// The name is shared state that the change writes to.
    Written,
    /// The change edits the line that defines it.
    Redefined,
    /// The name is no longer anywhere in its file.
    Removed,
}

impl NameChange {
    pub fn weight(self) -> f64 {
        match self {
            Self::Kept => 1.0,
            Self::BodyEdited => 1.2,
            Self::Added => 1.4,
            Self::Written => 2.2,
            Self::Redefined | Self::Removed => 3.0,
        }
    }
}

/// Sorted, because a prompt that differed from one run to the next would be paid for again.
pub(super) type NameChanges<'a> = BTreeMap<&'a str, NameChange>;

pub(super) fn name_changes<'a>(corpus: &Corpus, files: &[EditGroup<'a>]) -> NameChanges<'a> {
    let mut changes = NameChanges::new();
    let has_product_code = files
        .iter()
        .any(|file| file.changed.role() == FileRole::Source);
    for EditGroup { changed, edits } in files {
        let role = changed.role();
        if role == FileRole::Document {
            continue;
        }
        // Beside product code, the names in tests and data matter little.
        if has_product_code && role != FileRole::Source {
            for edit in edits {
                let code = EditedCode::of(changed, edit);
                for name in code.lines().flat_map(searchable_names) {
                    record(&mut changes, name, NameChange::Kept);
                }
            }
            continue;
        }
        let symbols = corpus.symbols_of(changed.path());
        for edit in edits {
            record_edit(&mut changes, changed, edit, &symbols);
        }
    }
    changes
}

/// The lines of one edit, without comments.
struct EditedCode<'a> {
    removed: Vec<&'a str>,
    added: Vec<&'a str>,
}

impl<'a> EditedCode<'a> {
    fn of(changed: &'a ChangedFile, edit: &Edit) -> Self {
        Self {
            removed: changed
                .removed_by(edit)
                .filter(|line| !is_comment(line))
                .collect(),
            added: changed
                .added_by(edit)
                .filter(|line| !is_comment(line))
                .collect(),
        }
    }

    fn lines(&self) -> impl Iterator<Item = &'a str> {
        self.removed.iter().chain(&self.added).copied()
    }
}

fn record_edit<'a>(
    changes: &mut NameChanges<'a>,
    changed: &'a ChangedFile,
    edit: &Edit,
    symbols: &[Symbol],
) {
    let code = EditedCode::of(changed, edit);
    if code.removed.is_empty() && code.added.is_empty() {
        return;
    }
    let new_text = &changed.diff.new;
    let before = names_on(&code.removed);
    let after = names_on(&code.added);
    for line in code.lines() {
        for name in searchable_names(line) {
            let change = if !after.contains(name) && !new_text.content().contains(name) {
                NameChange::Removed
            } else if may_define(line, name) && is_compound(name) {
                NameChange::Redefined
            } else if before.contains(name) && after.contains(name) {
                NameChange::Kept
            } else {
                NameChange::Added
            };
            record(changes, name, change);
        }
    }

    let mut scope = Vec::new();
    if let Some(definition) = enclosing(symbols, edit.new.start + 1) {
        scope.extend(new_text.lines(definition.lines));
        let mut header_names = scope
            .iter()
            .copied()
            .take(HEADER_LINES)
            .flat_map(searchable_names);
        if let Some(name) = header_names.find(|name| *name == definition.name) {
            record(changes, name, NameChange::BodyEdited);
        }
    }
    scope.extend(&code.added);
    for name in written_state(&code.added, &scope) {
        record(changes, name, NameChange::Written);
    }
}

fn names_on<'a>(lines: &[&'a str]) -> HashSet<&'a str> {
    lines.iter().copied().flat_map(searchable_names).collect()
}

fn record<'a>(changes: &mut NameChanges<'a>, name: &'a str, change: NameChange) {
    let recorded = changes.entry(name).or_insert(change);
    *recorded = change.max(*recorded);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::Language;
    use crate::syntax::symbols::symbols;

    #[test]
    fn each_name_gets_its_most_important_change() {
        let old = "def charge(order):\n    total = old_price(order)\n";
        let new = "def charge(order):\n    self.balance = new_price(order)\n";
        let edit = Edit {
            old: 1..2,
            new: 1..2,
        };
        let changed = ChangedFile::example("a.py", old, new, vec![edit.clone()]);
        let mut changes = NameChanges::new();
        record_edit(
            &mut changes,
            &changed,
            &edit,
            &symbols(Language::Python, new),
        );
        let expected = [
            ("balance", NameChange::Written),
            ("charge", NameChange::BodyEdited),
            ("new_price", NameChange::Added),
            ("old_price", NameChange::Removed),
            ("order", NameChange::Kept),
            ("total", NameChange::Removed),
        ];
        assert_eq!(changes, NameChanges::from(expected));
    }
}
