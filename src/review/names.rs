//! The names that a piece of code turns on, and how much each matters.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use crate::domain::pattern::pattern;
use crate::domain::text::identifiers;

const COMMON: &str = "self this true false True False None null nil undefined and not for while with from import return def class \
    function func const let var pub use mod impl struct enum trait type interface extends implements static public private protected \
    async await yield else elif try catch except finally raise throw throws new match case switch break continue default void int \
    str string String bool boolean usize mut ref Some Self Err err error Error Option Result Vec Box len range dict list tuple set \
    print format the end export package lambda pass assert isinstance typeof super final where dyn crate unwrap clone into to_string iter";

pub fn is_comment(line: &str) -> bool {
    let line = line.trim_start();
    ["//", "/*", "* ", "*/", "# ", "\"\"\"", "-- "]
        .iter()
        .any(|start| line.starts_with(start))
        || matches!(line, "#" | "*" | "")
}

pub fn is_import(line: &str) -> bool {
    [
        "import ", "from ", "use ", "pub use ", "#include", "require ",
    ]
    .iter()
    .any(|start| line.trim_start().starts_with(start))
}

pub fn is_worth_seeking(name: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> =
        LazyLock::new(|| COMMON.split_ascii_whitespace().collect());
    (3..=80).contains(&name.len()) && !WORDS.contains(name)
}

/// Made of several words, and so unlikely to mean two different things.
pub fn is_compound(name: &str) -> bool {
    name.trim_matches('_').contains('_')
        || name
            .as_bytes()
            .windows(2)
            .any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
}

pub fn names_in(line: &str) -> impl Iterator<Item = &str> {
    identifiers(line).filter(|name| is_worth_seeking(name))
}

/// Whether `line` looks like the place where `name` is defined. It spares parsing the files that only use it.
pub fn may_define(line: &str, name: &str) -> bool {
    let Some((before, after)) = line
        .match_indices(name)
        .map(|(at, _)| (line[..at].trim(), line[at + name.len()..].trim_start()))
        .next()
    else {
        return false;
    };
    let keywords = [
        "fn",
        "def",
        "class",
        "func",
        "function",
        "struct",
        "enum",
        "trait",
        "type",
        "interface",
        "const",
        "static",
        "let",
        "var",
        "define",
        "module",
        "record",
        "macro_rules",
    ];
    let is_introduced = identifiers(before)
        .last()
        .is_some_and(|word| keywords.contains(&word) && !before.ends_with(['=', '(']))
        || before.starts_with("func (");
    let is_assigned =
        before.is_empty() && (after.starts_with([':', '=']) && !after.starts_with("=="));
    let is_declared = !before.contains(['=', '.', '('])
        && !before.starts_with("return")
        && after.starts_with(['(', '<', '='])
        && (line.trim_end().ends_with(['{', '(']) || !before.is_empty());
    !is_comment(line) && (is_introduced || is_assigned || is_declared)
}

/// Whether a function of this name sounds as if it stores something.
pub fn is_writer(name: &str) -> bool {
    pattern!(r"(?i)^_?(append|insert|push|put|set|add|entry|update|extend|write|create|save|store|record|register|emit|enqueue|remove|delete|pop|clear)").is_match(name)
}

/// The maps, fields, tables and keys that `lines` write to. `scope` is the code in which their aliases are bound.
pub fn written_state<'a>(lines: &[&'a str], scope: &[&'a str]) -> BTreeSet<&'a str> {
    let writes = pattern!(
        r"(?x)
            (\w+)(?:\(\))?\s*\[[^\]\n]*\]\s*(?:[-+|]?=[\ \w\x22'{\[(]|\.(?:append|push|add))
            |[.>@](\w+)\s*(?:[-+|]|\|\|)?=\ |(\w+)(?:\(\))?[?!]?(?:\.|->)(\w+)\(|(\w+)\ <<\ 
            |(?i:insert\s+into|update|delete\s+from)\s+[\x22`]?(\w+)|append\((?:\w+\.)*(\w+),|(?:setattr|Object\.assign)\((?:\w+\.)*(\w+),"
    );
    let mut state = BTreeSet::new();
    for line in lines.iter().filter(|line| !is_comment(line)) {
        // Matches may overlap, as in `run.scratch.entry(`, so each search starts just after the last one's start.
        let found = std::iter::successors(writes.captures(line), |last| {
            writes.captures_at(line, last.iter().skip(1).flatten().next()?.end())
        });
        for found in
            found.filter(|found| found.get(4).is_none_or(|method| is_writer(method.as_str())))
        {
            state.extend(
                found
                    .iter()
                    .skip(1)
                    .flatten()
                    .next()
                    .map(|name| name.as_str()),
            );
            let key = pattern!(r#"^[\w.>()-]*[\[(]\s*["':](\w{3,})"#)
                .captures(&line[found.get_match().start()..]);
            state.extend(key.and_then(|key| key.get(1)).map(|key| key.as_str()));
        }
    }
    let binding = pattern!(r"^\s*(?:let |const |var |mut )*(\w+)(?:: [^=]+)? :?= (.*)");
    let bound: HashMap<&str, &str> = scope
        .iter()
        .filter_map(|line| binding.captures(line))
        .filter_map(|found| Some((found.get(1)?.as_str(), found.get(2)?.as_str())))
        .collect();
    for (local, value) in state
        .clone()
        .into_iter()
        .filter_map(|name| Some((name, *bound.get(name)?)))
    {
        // A local that starts empty is nobody else's. One taken from elsewhere stands for where it came from.
        state.remove(local);
        let source = value.split(['(', '[']).next().unwrap_or_default();
        state.extend(
            source
                .contains(['.', '_'])
                .then(|| identifiers(source).skip(usize::from(source.contains('.'))))
                .into_iter()
                .flatten()
                .filter(|name| !is_writer(name) && *name != "get"),
        );
    }
    state.retain(|name| is_worth_seeking(name));
    state
}

/// The names that a question asks about, those in backticks first.
pub fn asked_about(question: &str) -> Vec<&str> {
    let quoted = question
        .split('`')
        .skip(1)
        .step_by(2)
        .flat_map(|code| names_in(code).collect::<Vec<_>>().into_iter().rev());
    let mut plain: Vec<&str> = names_in(question).collect();
    plain.sort_by_key(|name| {
        !is_compound(name)
            && !question.contains(&format!("{name}("))
            && name.contains(char::is_lowercase)
    });
    let mut seen = HashSet::new();
    quoted
        .chain(plain)
        .filter(|name| seen.insert(*name))
        .take(40)
        .collect()
}
