//! A symbol that the change removes or renames, and that unchanged code still uses.

use rayon::prelude::*;

use super::{Inspection, line_of, raw_finding};
use crate::domain::anchor::Side;
use crate::domain::claim::{RawFinding, Severity};
use crate::domain::path::folder_of;
use crate::domain::role::FileRole;
use crate::domain::text::identifiers;
use crate::error::Result;
use crate::review::Changed;
use crate::review::corpus::{Corpus, Use, family};
use crate::review::names::{is_comment, is_compound, is_import, is_worth_seeking, may_define};
use crate::syntax::Language;
use crate::syntax::symbols::{Symbol, SymbolKind, symbols};
use crate::verify::selection::module_name;

/// A name with more uses than this is not being removed; it is defined somewhere that was not understood.
const USES_LIMIT: usize = 200;
const FILES_LIMIT: usize = 200;

pub(super) fn still_used(inspection: &Inspection<'_, '_>) -> Result<Vec<RawFinding>> {
    let added = inspection.subject.added_names();
    let loses = |line: &str| {
        identifiers(line)
            .any(|name| !added.contains(name) && is_worth_seeking(name) && may_define(line, name))
    };
    let sources = inspection
        .subject
        .open_files()
        .filter(|changed| FileRole::of(&changed.file.path) == FileRole::Source);
    let losing: Vec<&Changed> = sources
        .filter(|changed| changed.lines(Side::Old).any(|(_, line)| loses(line)))
        .take(FILES_LIMIT)
        .collect();
    let gone = |changed: &&'_ Changed| {
        let before = Language::of(changed.file.old_path())
            .map(|language| symbols(language, changed.diff.old.content()))
            .unwrap_or_default();
        let is_gone = |symbol: &Symbol| {
            !added.contains(symbol.name.as_str())
                && is_worth_seeking(&symbol.name)
                && changed.diff.new_line_of(symbol.lines.start).is_err()
        };
        before
            .into_iter()
            .filter(|symbol| {
                is_gone(symbol) && !(symbol.is_member && symbol.kind == SymbolKind::Value)
            })
            .collect::<Vec<_>>()
    };
    let removed: Vec<(&Changed, Symbol)> = losing
        .par_iter()
        .flat_map_iter(|changed| gone(changed).into_iter().map(|symbol| (*changed, symbol)))
        .collect();
    if removed.is_empty() {
        return Ok(Vec::new());
    }
    let corpus = (inspection.corpus)()?;
    let uses = corpus.uses(removed.iter().map(|(_, symbol)| symbol.name.as_str()));
    let found = removed.iter().filter_map(|(changed, symbol)| {
        let (name, home) = (&symbol.name, changed.file.old_path());
        let mentions = uses
            .get(name.as_str())
            .filter(|uses| uses.len() <= USES_LIMIT)?;
        let mentions: Vec<Use> = mentions
            .iter()
            .copied()
            .filter(|at| {
                family(&corpus.files[at.file].path) == family(home) && !is_comment(corpus.line(*at))
            })
            .collect();
        let is_defined = |at: &Use| {
            may_define(corpus.line(*at), name)
                && (symbol.kind == SymbolKind::Value
                    || corpus
                        .symbols(at.file)
                        .iter()
                        .any(|other| other.name == *name)
                    || !corpus.line(*at).contains(&format!("{name}(")))
        };
        if mentions.iter().any(is_defined) {
            return None;
        }
        let mut places = mentions
            .into_iter()
            .filter(|at| refers_to(corpus, *at, symbol, home))
            .map(|at| line_of(&corpus.files[at.file].path, at.line));
        let (first, others): (_, Vec<_>) = (places.next()?, places.take(8).collect());
        let title = format!("`{name}` is removed, and still used here");
        let body =
            format!("The change removes or renames it in {home}, and nothing else defines it.");
        Some(RawFinding {
            related: others,
            ..raw_finding(
                "removed-symbol",
                (Severity::Warning, 0.85),
                first,
                title,
                body,
            )
        })
    });
    Ok(found.take(super::EACH).collect())
}

/// Whether a mention is code that can mean the symbol which `home` defined.
fn refers_to(corpus: &Corpus<'_>, at: Use, symbol: &Symbol, home: &str) -> bool {
    let (source, line, name) = (
        &corpus.files[at.file],
        corpus.line(at),
        symbol.name.as_str(),
    );
    let Some(column) = line
        .match_indices(name)
        .map(|(column, _)| column)
        .find(|column| identifiers(&line[*column..]).next() == Some(name))
    else {
        return false;
    };
    let (before, module) = (line[..column].trim_end(), module_name(home));
    let qualifier = before
        .strip_suffix(['.', ':'])
        .and_then(|path| identifiers(path).last());
    let package = crate::domain::path::file_name(folder_of(home));
    let imports_it = || {
        (1..=source.text.len())
            .map(|number| source.text.line(number))
            .any(|line| {
                (is_import(line) || line.contains("from ") || line.contains("require("))
                    && identifiers(line).any(|word| word == module)
            })
    };
    let shares_scope = source.path == home
        || (matches!(family(home), "go" | "java") && folder_of(&source.path) == folder_of(home))
        || matches!(family(home), "c" | "rb");
    let can_reach = match qualifier {
        _ if symbol.is_member => {
            // Elsewhere a member is never named bare, so a bare name is some local.
            let has_implicit_self = matches!(family(home), "java" | "c" | "rb");
            is_compound(name)
                && (before.ends_with('.')
                    || before.ends_with("::")
                    || (shares_scope && has_implicit_self))
                && (shares_scope || imports_it() || name.len() >= 12)
        }
        Some(qualifier) => qualifier == module || qualifier == package,
        None => !before.ends_with('.') && (shares_scope || imports_it()),
    };
    let is_code = || {
        let (tree, point) = (
            Language::of(&source.path)?.parse(source.text.content())?,
            tree_sitter::Point::new(at.line as usize - 1, column),
        );
        let node = tree.root_node().descendant_for_point_range(point, point)?;
        Some(
            (node.kind().ends_with("identifier") || node.kind() == "constant")
                && node
                    .parent()
                    .is_none_or(|parent| !parent.kind().contains("parameter")),
        )
    };
    can_reach && is_code() == Some(true)
}
