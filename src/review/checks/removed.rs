//! Checks for a definition that the change removes or renames, and that unchanged code still uses.

use crate::domain::pattern::pattern;
use std::collections::HashSet;

use rayon::prelude::*;
use tree_sitter::Point;

use super::rule::{CheckRule, FINDINGS_PER_CHECK, line_anchor};
use crate::domain::claim::{RawFinding, Severity};
use crate::domain::path::{file_name, folder_of};
use crate::domain::text::identifiers;
use crate::error::Result;
use crate::review::code::CodeUnderReview;
use crate::review::corpus::{Corpus, CorpusFile, CorpusLine, language_family};
use crate::review::names::{is_comment, is_compound, is_import, is_searchable, may_define};
use crate::review::subject::{ChangedFile, Subject};
use crate::syntax::Language;
use crate::syntax::symbols::{Symbol, SymbolKind, is_name_node, symbols};
use crate::verify::imports::module_name;

const REMOVED_SYMBOL: CheckRule = CheckRule {
    name: "removed-symbol",
    severity: Severity::Warning,
    confidence: 0.85,
};
/// A name with more uses than this is probably still defined, in a way that this check does not understand.
const USES_LIMIT: usize = 200;
const FILES_LIMIT: usize = 200;
const RELATED_LIMIT: usize = 8;
/// A member with a name this long is unlikely to share it with a member of another type.
const UNIQUE_NAME_LENGTH: usize = 12;

// Language families, by how far a name is visible without an import or a receiver.
const VISIBLE_IN_FOLDER: &[&str] = &["go", "java"];
const VISIBLE_EVERYWHERE: &[&str] = &["c", "rb"];
const IMPLICIT_SELF: &[&str] = &["java", "c", "rb"];

struct RemovedSymbol<'a> {
    symbol: Symbol,
    /// The file that defined it.
    path: &'a str,
}

pub(super) fn still_used(code: &CodeUnderReview) -> Result<Vec<RawFinding>> {
    let removed_symbols = removed_symbols(&code.subject);
    if removed_symbols.is_empty() {
        return Ok(Vec::new());
    }
    let corpus = code.corpus()?;
    let uses = corpus.uses(
        removed_symbols
            .iter()
            .map(|removed| removed.symbol.name.as_str()),
    )?;
    let raw_findings = removed_symbols.iter().filter_map(|removed| {
        let lines = uses.get(removed.symbol.name.as_str())?;
        finding_for(corpus, removed, lines)
    });
    Ok(raw_findings.take(FINDINGS_PER_CHECK).collect())
}

fn removed_symbols(subject: &Subject) -> Vec<RemovedSymbol<'_>> {
    let added_names = subject.added_names();
    let files: Vec<&ChangedFile> = subject
        .source_files()
        .filter(|changed| may_lose_definition(changed, &added_names))
        .take(FILES_LIMIT)
        .collect();
    files
        .into_par_iter()
        .flat_map_iter(|changed| removed_from(changed, &added_names))
        .collect()
}

/// A quick test that saves parsing most files.
fn may_lose_definition(changed: &ChangedFile, added_names: &HashSet<&str>) -> bool {
    changed.removed_lines().any(|(_, line)| {
        identifiers(line).any(|name| {
            !added_names.contains(name) && is_searchable(name) && may_define(line, name)
        })
    })
}

fn removed_from<'a>(
    changed: &'a ChangedFile,
    added_names: &HashSet<&str>,
) -> Vec<RemovedSymbol<'a>> {
    let path = changed.file.old_path();
    let Some(language) = Language::of(path) else {
        return Vec::new();
    };
    let mut removed = Vec::new();
    for symbol in symbols(language, changed.diff.old.content()) {
        let is_removed = changed.diff.new_line_of(symbol.lines.start).is_err()
            && !added_names.contains(symbol.name.as_str());
        let is_field = symbol.is_member && symbol.kind == SymbolKind::Value;
        if is_removed && !is_field && is_searchable(&symbol.name) {
            removed.push(RemovedSymbol { symbol, path });
        }
    }
    removed
}

/// `lines` are all the lines of the head that contain the removed name.
fn finding_for(
    corpus: &Corpus,
    removed: &RemovedSymbol<'_>,
    lines: &[CorpusLine],
) -> Option<RawFinding> {
    if lines.len() > USES_LIMIT {
        return None;
    }
    let mut lines = lines.to_vec();
    lines.retain(|&line| {
        language_family(corpus.path_of(line)) == language_family(removed.path)
            && !is_comment(corpus.text_of(line))
    });
    if lines
        .iter()
        .any(|&line| defines_again(corpus, line, &removed.symbol))
    {
        return None;
    }
    let mut places = lines
        .into_iter()
        .filter(|line| refers_to(&corpus.files[line.file], line.number, removed))
        .map(|line| line_anchor(corpus.path_of(line), line.number));
    let anchor = places.next()?;
    let title = format!("`{}` is removed, and still used here", removed.symbol.name);
    let rule = if may_be_inherited(corpus, removed) {
        REMOVED_SYMBOL.probably_intended()
    } else {
        REMOVED_SYMBOL
    };
    Some(RawFinding {
        body: format!(
            "The change removes or renames it in {}, and nothing else defines it.",
            removed.path
        ),
        related: places.take(RELATED_LIMIT).collect(),
        ..rule.finding(anchor, title)
    })
}

/// Whether it was a method in a file where some class extends one from outside the repository, which may define it too.
fn may_be_inherited(corpus: &Corpus, removed: &RemovedSymbol<'_>) -> bool {
    let Some(file) = corpus
        .index_of(removed.path)
        .filter(|_| removed.symbol.is_member)
    else {
        return false;
    };
    let extends = pattern!(r"(?m)^\s*(?:export )?class \w+(?:\(| extends | < )(?:\w+\.)?(\w+)");
    extends
        .captures_iter(corpus.files[file].text.content())
        .any(|found| {
            let own_definition = format!("class {}", &found[1]);
            let is_defined_here = |other: &CorpusFile| {
                let mut lines = other.text.content().lines();
                lines.any(|line| line.contains(&own_definition) && !line.contains(found[0].trim()))
            };
            &found[1] != "object" && !corpus.files.iter().any(is_defined_here)
        })
}

fn defines_again(corpus: &Corpus, line: CorpusLine, symbol: &Symbol) -> bool {
    let text = corpus.text_of(line);
    if !may_define(text, &symbol.name) {
        return false;
    }
    // A call such as `await name()` looks like a declaration, so the parser must confirm it.
    let may_be_call =
        symbol.kind != SymbolKind::Value && text.contains(&format!("{}(", symbol.name));
    !may_be_call
        || corpus
            .symbols(line.file)
            .iter()
            .any(|other| other.name == symbol.name)
}

/// Whether the name on line `number` of `file` is code that can mean the removed symbol.
fn refers_to(file: &CorpusFile, number: u32, removed: &RemovedSymbol<'_>) -> bool {
    let line = file.text.line(number);
    let name = removed.symbol.name.as_str();
    let mut columns = line.match_indices(name).map(|(column, _)| column);
    let Some(column) = columns.find(|column| identifiers(&line[*column..]).next() == Some(name))
    else {
        return false;
    };
    let before = line[..column].trim_end();
    let is_reachable = if removed.symbol.is_member {
        can_reach_member(file, before, removed)
    } else {
        can_reach_top_level(file, before, removed)
    };
    is_reachable && is_name_in_code(file, Point::new(number as usize - 1, column))
}

/// `before` is the text of the line up to the name.
fn can_reach_member(file: &CorpusFile, before: &str, removed: &RemovedSymbol<'_>) -> bool {
    let name = &removed.symbol.name;
    let shares_scope = shares_scope(&file.path, removed.path);
    // In most languages, a name with no receiver before it is a local variable.
    let has_receiver = before.ends_with('.')
        || before.ends_with("::")
        || (shares_scope && IMPLICIT_SELF.contains(&language_family(removed.path)));
    is_compound(name)
        && has_receiver
        && (shares_scope
            || name.len() >= UNIQUE_NAME_LENGTH
            || imports(file, module_name(removed.path)))
}

/// `before` is the text of the line up to the name.
fn can_reach_top_level(file: &CorpusFile, before: &str, removed: &RemovedSymbol<'_>) -> bool {
    let module = module_name(removed.path);
    let qualifier = before
        .strip_suffix(['.', ':'])
        .and_then(|path| identifiers(path).last());
    if let Some(qualifier) = qualifier {
        let package = file_name(folder_of(removed.path));
        return qualifier == module || qualifier == package;
    }
    !before.ends_with('.') && (shares_scope(&file.path, removed.path) || imports(file, module))
}

/// Whether the file at `path` sees the names of the file at `defining_path` without an import.
fn shares_scope(path: &str, defining_path: &str) -> bool {
    let family = language_family(defining_path);
    path == defining_path
        || VISIBLE_EVERYWHERE.contains(&family)
        || (VISIBLE_IN_FOLDER.contains(&family) && folder_of(path) == folder_of(defining_path))
}

fn imports(file: &CorpusFile, module: &str) -> bool {
    file.text.content().lines().any(|line| {
        let may_import = is_import(line) || line.contains("from ") || line.contains("require(");
        may_import && identifiers(line).any(|word| word == module)
    })
}

/// Whether the parser finds a name at `point`, and not a string, a comment or a parameter.
fn is_name_in_code(file: &CorpusFile, point: Point) -> bool {
    let Some(tree) =
        Language::of(&file.path).and_then(|language| language.parse(file.text.content()))
    else {
        return false;
    };
    let Some(node) = tree.root_node().descendant_for_point_range(point, point) else {
        return false;
    };
    let is_parameter = node
        .parent()
        .is_some_and(|parent| parent.kind().contains("parameter"));
    is_name_node(node) && !is_parameter
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scope_is_a_file_a_folder_or_everything() {
        let cases = [
            ("a/x.py", "a/x.py", true),
            ("a/y.py", "a/x.py", false),
            ("a/y.go", "a/x.go", true),
            ("b/y.go", "a/x.go", false),
            ("b/y.c", "a/x.h", true),
        ];
        for (path, defining_path, expected) in cases {
            assert_eq!(shares_scope(path, defining_path), expected, "{path}");
        }
    }
}
