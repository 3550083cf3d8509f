//! Guesses which shared state some lines write to. Shared state is a field, map, key or table that other code can read.

use std::collections::{BTreeSet, HashMap};

use regex::{Captures, Match};

use super::names::{is_comment, is_searchable};
use crate::domain::pattern::pattern;
use crate::domain::text::identifiers;

/// Whether the name of a function suggests that it stores or removes something.
pub fn is_writer(name: &str) -> bool {
    pattern!(
        r"(?xi) ^_? (
            append | insert | push | put | set | add | entry | update | extend | write | create
            | save | store | record | register | emit | enqueue | remove | delete | pop | clear
        )"
    )
    .is_match(name)
}

/// The names of the shared state that `lines` write to. `scope` is the code that defines their local variables.
pub fn written_state<'a>(lines: &[&'a str], scope: &[&'a str]) -> BTreeSet<&'a str> {
    let mut state = BTreeSet::new();
    for line in lines {
        if !is_comment(line) {
            state.extend(written_names(line));
        }
    }
    // A local variable is not shared. But if its value came from elsewhere, writing to it writes to that place.
    let locals = local_values(scope);
    for name in state.clone() {
        if let Some(value) = locals.get(name) {
            state.remove(name);
            state.extend(origins_of(value));
        }
    }
    state.retain(|name| is_searchable(name));
    state
}

fn written_names(line: &str) -> Vec<&str> {
    // In each alternative, the first group is the name that is written to.
    let write = pattern!(
        r"(?x)
          (\w+) (?:\(\))? \s* \[[^\]\n]*\] \s*                       # map[key], and then
              (?: [-+|]?= [\ \w\x22'{\[(] | \.(?:append|push|add) )  #   = value, or .push
        | [.>@] (\w+) \s* (?:[-+|]|\|\|)? =\x20                      # self.field = value
        | (\w+) (?:\(\))? [?!]? (?:\.|->) (?<method>\w+) \(          # list.method(
        | (\w+) \x20<<\x20                                           # list << item
        | (?i: insert\s+into | update | delete\s+from ) \s+ [\x22`]? (\w+)
        | append\( (?:\w+\.)* (\w+) ,
        | (?:setattr|Object\.assign)\( (?:\w+\.)* (\w+) ,"
    );
    let mut names = Vec::new();
    let mut offset = 0;
    while let Some(found) = write.captures_at(line, offset) {
        let Some(name) = first_group(&found) else {
            break;
        };
        // Matches can overlap, as in `run.scratch.entry(`, so the next search starts right after the name.
        offset = name.end();
        if found
            .name("method")
            .is_none_or(|method| is_writer(method.as_str()))
        {
            names.push(name.as_str());
            names.extend(literal_key(&line[found.get_match().start()..]));
        }
    }
    names
}

fn first_group<'a>(found: &Captures<'a>) -> Option<Match<'a>> {
    found.iter().skip(1).flatten().next()
}

/// The `key` of a write that starts like `map["key"]` or `map.insert("key"`.
fn literal_key(write: &str) -> Option<&str> {
    let found = pattern!(r#"^[\w.>()-]*[\[(]\s*["':](\w{3,})"#).captures(write)?;
    Some(found.get(1)?.as_str())
}

/// The expression that each local variable was last given.
fn local_values<'a>(scope: &[&'a str]) -> HashMap<&'a str, &'a str> {
    let binding = pattern!(r"^\s*(?:let |const |var |mut )*(\w+)(?:: [^=]+)? :?= (.*)");
    let mut values = HashMap::new();
    for line in scope {
        if let Some(found) = binding.captures(line) {
            let (_, [name, value]) = found.extract();
            values.insert(name, value);
        }
    }
    values
}

/// The names that a value is taken from: `cache` for `self.cache.get(key)`, and none for `[]`.
fn origins_of(value: &str) -> Vec<&str> {
    let path = value.split_once(['(', '[']).map_or(value, |(path, _)| path);
    if !path.contains(['.', '_']) {
        return Vec::new();
    }
    // The first name of a dotted path is only the receiver, such as `self`.
    let receivers = usize::from(path.contains('.'));
    identifiers(path)
        .skip(receivers)
        .filter(|name| !is_writer(name) && *name != "get")
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_to_shared_state_are_found() {
        let cases: [(&[&str], &[&str]); 9] = [
            (&["self.total += 1"], &["total"]),
            (&["cache[\"user\"] = name"], &["cache", "user"]),
            (&["run.scratch.entry(key)"], &["scratch"]),
            (&["queue << job"], &["queue"]),
            (&["INSERT INTO orders (id)"], &["orders"]),
            (&["items.contains(key)"], &[]),
            (&["// self.total = 1"], &[]),
            (&["rows = []", "rows.append(row)"], &[]),
            (
                &["rows = self.table.get(id)", "rows.append(row)"],
                &["table"],
            ),
        ];
        for (lines, expected) in cases {
            assert_eq!(
                Vec::from_iter(written_state(lines, lines)),
                expected,
                "{lines:?}"
            );
        }
    }
}
