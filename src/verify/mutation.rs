//! Inverts the assertion at which a Python or Rust proof failed.

use tree_sitter::Node;

use crate::domain::path::file_name;
use crate::syntax::{Language, descendants};

const OPPOSITES: [(&str, &str); 9] = [
    ("assert_eq", "assert_ne"),
    ("assertEqual", "assertNotEqual"),
    ("assertTrue", "assertFalse"),
    ("assertIn", "assertNotIn"),
    ("assertIs", "assertIsNot"),
    ("assertIsNone", "assertIsNotNone"),
    ("assertAlmostEqual", "assertNotAlmostEqual"),
    ("assertLess", "assertGreaterEqual"),
    ("assertGreater", "assertLessEqual"),
];

pub struct Mutant {
    pub source: String,
    /// The line at which the proof failed.
    pub line: usize,
    /// The assertion is in a loop or a helper, so its inverse can rightly fail on another pass.
    pub is_repeated: bool,
}

/// The line and column in `path` that a failure points to.
fn failing_place(path: &str, detail: &str) -> Option<(usize, Option<usize>)> {
    let is_rust = Language::of(path) == Some(Language::Rust);
    let mut mentions = detail
        .lines()
        .filter(|line| !is_rust || line.contains("panicked at"))
        .filter_map(|line| {
            let mut numbers = line
                .split_once(&format!("{}:", file_name(path)))?
                .1
                .split(':')
                .map(|number| number.parse().ok());
            Some((numbers.next()??, numbers.next().flatten()))
        });
    mentions.next_back()
}

pub fn failing_line(path: &str, detail: &str) -> Option<usize> {
    failing_place(path, detail).map(|(line, _)| line)
}

pub fn invert(path: &str, source: &str, failure: &str) -> Result<Mutant, &'static str> {
    const EXCEPTION: &str =
        "the failure is an exception or a panic, not an assertion of the proof's";
    let language =
        Language::of(path).filter(|language| matches!(language, Language::Python | Language::Rust));
    let language = language.ok_or("mutants are made only for Python and Rust")?;
    let is_assertion = language == Language::Rust
        || failure
            .lines()
            .next_back()
            .is_some_and(|last| last.ends_with("AssertionError"));
    let (line, column) = failing_place(path, failure)
        .filter(|_| is_assertion)
        .ok_or(EXCEPTION)?;
    let tree = language
        .parse(source)
        .ok_or("the proof could not be parsed")?;
    let is_there = |node: &Node<'_>| match column.filter(|_| language == Language::Rust) {
        Some(column) => {
            (
                node.start_position().row + 1,
                node.start_position().column + 1,
            ) == (line, column)
        }
        None => (node.start_position().row..=node.end_position().row).contains(&(line - 1)),
    };
    let mut assertions = descendants(tree.root_node())
        .filter(is_there)
        .filter_map(|node| Some((node, inverse(node, source)?)));
    let no_mutant = if language == Language::Rust {
        EXCEPTION
    } else {
        "no mutant can be made of this kind of assertion"
    };
    let (node, (bytes, inverted)) = assertions.next().ok_or(no_mutant)?;
    let repeats = |outer: Node<'_>| match outer.kind() {
        "function_definition" => outer
            .child_by_field_name("name")
            .is_some_and(|name| !source[name.byte_range()].starts_with("test")),
        "function_item" => outer
            .prev_named_sibling()
            .is_none_or(|attribute| attribute.kind() != "attribute_item"),
        kind => ["for_", "while_", "loop_", "closure_"]
            .iter()
            .any(|start| kind.starts_with(start)),
    };
    let is_repeated = std::iter::successors(node.parent(), Node::parent).any(repeats);
    Ok(Mutant {
        source: [&source[..bytes.start], &inverted, &source[bytes.end..]].concat(),
        line,
        is_repeated,
    })
}

/// The bytes to replace in an assertion, and what with.
fn inverse(node: Node<'_>, source: &str) -> Option<(std::ops::Range<usize>, String)> {
    let opposite = |name: Node<'_>| {
        let mut pairs = OPPOSITES
            .into_iter()
            .flat_map(|(one, other)| [(one, other), (other, one)]);
        pairs
            .find(|(from, _)| *from == &source[name.byte_range()])
            .map(|(_, to)| (name.byte_range(), to.to_owned()))
    };
    match node.kind() {
        "assert_statement" => node.named_child(0).map(|claim| {
            (
                claim.byte_range(),
                format!("not ({})", &source[claim.byte_range()]),
            )
        }),
        "call" => opposite(
            node.child_by_field_name("function")?
                .child_by_field_name("attribute")?,
        ),
        "macro_invocation"
            if &source[node.child_by_field_name("macro")?.byte_range()] == "assert" =>
        {
            let arguments = node.named_child(1)?;
            let comma = arguments
                .children(&mut node.walk())
                .find(|token| token.kind() == ",");
            let claim = arguments.start_byte() + 1
                ..comma.map_or(arguments.end_byte() - 1, |comma| comma.start_byte());
            Some((claim.clone(), format!("!({})", &source[claim])))
        }
        "macro_invocation" => opposite(node.child_by_field_name("macro")?),
        _ => None,
    }
}
