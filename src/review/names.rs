//! Quick guesses about a line of code and the names on it. They work in any language, and parse nothing.

use std::collections::HashSet;
use std::sync::LazyLock;

use crate::domain::text::identifiers;

/// Keywords and built-in names. They appear everywhere, so they connect no two pieces of code.
#[rustfmt::skip]
const COMMON_WORDS: &[&str] = &[
    "self", "this", "true", "false", "True", "False", "None", "null", "nil", "undefined", "and",
    "not", "for", "while", "with", "from", "import", "return", "def", "class", "function", "func",
    "const", "let", "var", "pub", "use", "mod", "impl", "struct", "enum", "trait", "type",
    "interface", "extends", "implements", "static", "public", "private", "protected", "async",
    "await", "yield", "else", "elif", "try", "catch", "except", "finally", "raise", "throw",
    "throws", "new", "match", "case", "switch", "break", "continue", "default", "void", "int",
    "str", "string", "String", "bool", "boolean", "usize", "mut", "ref", "Some", "Self", "Err",
    "err", "error", "Error", "Option", "Result", "Vec", "Box", "len", "range", "dict", "list",
    "tuple", "set", "print", "format", "the", "end", "export", "package", "lambda", "pass",
    "assert", "isinstance", "typeof", "super", "final", "where", "dyn", "crate", "unwrap", "clone",
    "into", "to_string", "iter",
];
const COMMENT_STARTS: &[&str] = &["//", "/*", "* ", "*/", "# ", "\"\"\"", "-- "];
const IMPORT_STARTS: &[&str] = &[
    "import ", "from ", "use ", "pub use ", "#include", "require ",
];
#[rustfmt::skip]
const DEFINING_KEYWORDS: &[&str] = &[
    "fn", "def", "class", "func", "function", "struct", "enum", "trait", "type", "interface",
    "const", "static", "let", "var", "define", "module", "record", "macro_rules",
];
const NAMES_PER_QUESTION: usize = 40;

/// Whether `line` is a comment or is blank.
pub fn is_comment(line: &str) -> bool {
    let line = line.trim_start();
    COMMENT_STARTS.iter().any(|start| line.starts_with(start)) || matches!(line, "#" | "*" | "")
}

pub fn is_import(line: &str) -> bool {
    let line = line.trim_start();
    IMPORT_STARTS.iter().any(|start| line.starts_with(start))
}

pub fn is_indented(line: &str) -> bool {
    line.starts_with([' ', '\t'])
}

/// Whether a search for `name` can find related code: it is not a keyword, nor very short or long.
pub fn is_searchable(name: &str) -> bool {
    static COMMON: LazyLock<HashSet<&str>> =
        LazyLock::new(|| COMMON_WORDS.iter().copied().collect());
    (3..=80).contains(&name.len()) && !COMMON.contains(name)
}

/// Whether `name` is made of several words, and so is unlikely to mean two different things.
pub fn is_compound(name: &str) -> bool {
    let is_snake_case = name.trim_matches('_').contains('_');
    is_snake_case
        || name
            .as_bytes()
            .windows(2)
            .any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
}

/// Whether `name` has no lower-case letter, as is usual for a constant.
pub fn is_upper_case(name: &str) -> bool {
    !name.contains(char::is_lowercase)
}

pub fn searchable_names(line: &str) -> impl Iterator<Item = &str> {
    identifiers(line).filter(|name| is_searchable(name))
}

/// Whether `line` looks like the definition of `name`. This saves parsing the files that only use the name.
pub fn may_define(line: &str, name: &str) -> bool {
    let Some((before, after)) = line.split_once(name) else {
        return false;
    };
    let before = before.trim();
    let after = after.trim_start();

    // `fn name`, `class Name`
    let follows_keyword = identifiers(before)
        .last()
        .is_some_and(|word| DEFINING_KEYWORDS.contains(&word))
        && !before.ends_with(['=', '(']);
    let is_go_method = before.starts_with("func (");
    // `name = 1`, `name: int`
    let is_assigned =
        before.is_empty() && after.starts_with([':', '=']) && !after.starts_with("==");
    // `object.name = function`
    let is_assigned_function = before.ends_with('.')
        && ["= function", "= async", "= ("]
            .iter()
            .any(|start| after.starts_with(start));
    // `void name(`, `int name = 1`, `name() {`
    let is_declared = !before.contains(['=', '.', '('])
        && !before.starts_with("return")
        && after.starts_with(['(', '<', '='])
        && (line.trim_end().ends_with(['{', '(']) || !before.is_empty());

    !is_comment(line)
        && (follows_keyword || is_go_method || is_assigned || is_assigned_function || is_declared)
}

/// The names in a question: first those in backticks, then those that look like code, then the other words.
pub fn names_in_question(question: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for quoted in question.split('`').skip(1).step_by(2) {
        // In `table.recent`, the last name is the one that is asked about.
        let parts: Vec<&str> = searchable_names(quoted).collect();
        names.extend(parts.into_iter().rev());
    }
    let (code, words): (Vec<&str>, Vec<&str>) = searchable_names(question).partition(|name| {
        is_compound(name) || is_upper_case(name) || question.contains(&format!("{name}("))
    });
    names.extend(code);
    names.extend(words);

    let mut seen = HashSet::new();
    names.retain(|name| seen.insert(*name));
    names.truncate(NAMES_PER_QUESTION);
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn definitions_are_told_from_uses() {
        let cases = [
            ("pub fn load(path: &str) {", true),
            ("func (c *Cache) load() {", true),
            ("load = 3", true),
            ("static void load(void)", true),
            ("load == 3", false),
            ("    load(path)", false),
            ("x = load(path)", false),
            ("return load(path)", false),
            ("// fn load()", false),
        ];
        for (line, expected) in cases {
            assert_eq!(may_define(line, "load"), expected, "{line}");
        }
    }

    #[test]
    fn compound_names_have_several_words() {
        for (name, expected) in [
            ("max_size", true),
            ("maxSize", true),
            ("__init__", false),
            ("Size", false),
        ] {
            assert_eq!(is_compound(name), expected, "{name}");
        }
    }

    #[test]
    fn quoted_names_come_first_in_a_question() {
        assert_eq!(
            names_in_question("Does max_size limit `table.recent`"),
            ["recent", "table", "max_size", "Does", "limit"]
        );
    }
}
