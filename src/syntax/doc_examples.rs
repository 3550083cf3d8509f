//! Examples in the documentation of Rust and Python items, which run as tests.

use std::collections::BTreeMap;
use std::ops::Range;

use tree_sitter::Node;

use super::{Language, descendants};

/// Where each item's documentation is or would be, by the item's name with those of the items around it.
type Documentation = BTreeMap<String, Range<usize>>;

fn has_example(text: &str) -> bool {
    text.contains("```") || text.contains(">>>")
}

/// All of a file's documentation that has examples.
pub fn examples(path: &str, source: &str) -> String {
    if !has_example(source) {
        return String::new();
    }
    documentation(path, source)
        .into_values()
        .map(|range| &source[range])
        .filter(|text| has_example(text))
        .collect()
}

/// `source`, with the documentation that `other` gives the same items wherever either has examples.
pub fn with_examples_of(path: &str, source: &str, other: &str) -> String {
    let mut mixed = source.to_owned();
    if !has_example(source) && !has_example(other) {
        return mixed;
    }
    let others = documentation(path, other);
    let mut replacements: Vec<(Range<usize>, &str)> = Vec::new();
    for (name, own) in documentation(path, source) {
        if let Some(replacement) = others.get(&name).map(|range| &other[range.clone()])
            && (has_example(replacement) || has_example(&source[own.clone()]))
        {
            replacements.push((own, replacement));
        }
    }
    replacements.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
    for (range, replacement) in replacements {
        mixed.replace_range(range, replacement);
    }
    mixed
}

fn documentation(path: &str, source: &str) -> Documentation {
    let mut found = Documentation::new();
    let Some(language) = Language::of(path) else {
        return found;
    };
    let Some(tree) = language.parse(source) else {
        return found;
    };
    for node in descendants(tree.root_node()) {
        let range = match (language, node.kind()) {
            (Language::Rust, "source_file") => Some(rust_module_comments(node, source)),
            (
                Language::Rust,
                "function_item" | "struct_item" | "enum_item" | "trait_item" | "macro_definition",
            ) => Some(rust_comments_before(node, source)),
            (Language::Python, "function_definition" | "class_definition") => {
                node.child_by_field_name("body").and_then(python_docstring)
            }
            (Language::Python, "module") => python_docstring(node),
            _ => None,
        };
        if let Some(range) = range {
            found.entry(qualified_name(node, source)).or_insert(range);
        }
    }
    found
}

fn qualified_name(item: Node<'_>, source: &str) -> String {
    let outward = std::iter::successors(Some(item), Node::parent);
    let names = outward
        .flat_map(|node| ["name", "trait", "type"].map(|field| node.child_by_field_name(field)))
        .flatten();
    names
        .map(|name| format!("{} ", &source[name.byte_range()]))
        .collect()
}

/// The `///` lines above an item's attributes, up to the next thing that is written.
fn rust_comments_before(item: Node<'_>, source: &str) -> Range<usize> {
    let is_doc_comment = |node: &Node<'_>| source[node.byte_range()].starts_with("///");
    let mut range = item.start_byte()..item.start_byte();
    for earlier in std::iter::successors(item.prev_sibling(), Node::prev_sibling) {
        if is_doc_comment(&earlier) {
            range.start = earlier.start_byte();
        } else if earlier.kind() == "attribute_item" && range.is_empty() {
            range = earlier.start_byte()..earlier.start_byte();
        } else {
            break;
        }
    }
    range
}

fn rust_module_comments(file: Node<'_>, source: &str) -> Range<usize> {
    let mut cursor = file.walk();
    let is_module_comment = |node: &Node<'_>| source[node.byte_range()].starts_with("//!");
    let comments: Vec<Node<'_>> = file
        .children(&mut cursor)
        .skip_while(|node| !is_module_comment(node))
        .take_while(is_module_comment)
        .collect();
    comments
        .first()
        .zip(comments.last())
        .map_or(0..0, |(first, last)| first.start_byte()..last.end_byte())
}

/// Only a docstring that is there, since a new one would need indenting.
fn python_docstring(body: Node<'_>) -> Option<Range<usize>> {
    let first = body
        .named_children(&mut body.walk())
        .find(|node| !node.is_extra())?;
    (first.kind() == "expression_statement" && first.named_child(0)?.kind() == "string")
        .then(|| first.byte_range())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn examples_move_to_the_same_item_and_code_stays() {
        let cases = [
            (
                "a.rs",
                "#[inline]\nfn f() { 1 }\n",
                "/// ```\n/// f()\n/// ```\n#[inline]\nfn f() { 2 }\n",
                "/// ```\n/// f()\n/// ```\n#[inline]\nfn f() { 1 }\n",
            ),
            (
                "a.rs",
                "/// Old.\nfn f() { 1 }\n",
                "/// New.\nfn f() { 2 }\n",
                "/// Old.\nfn f() { 1 }\n",
            ),
            (
                "a.py",
                "def f():\n    'Old'\n    return 1\n",
                "def f():\n    '>>> f()'\n    return 2\n",
                "def f():\n    '>>> f()'\n    return 1\n",
            ),
        ];
        for (path, source, other, expected) in cases {
            assert_eq!(with_examples_of(path, source, other), expected);
        }
    }
}
