//! Lists the symbols of a file: the functions, types and values that it defines.
//!
//! A definition is recognised by the kind of its node. The grammars' "tags" queries could do this too, but compiling
//! one takes longer than a whole review of a small change, and they leave out constants.

use serde::{Deserialize, Serialize};
use tree_sitter::Node;

use super::Language;
use crate::domain::anchor::Lines;

/// Unnamed nodes whose definitions are not at the top level.
const MEMBER_SCOPES: &[&str] = &[
    "impl_item",
    "object",
    "arrow_function",
    "function_expression",
    "func_literal",
    "lambda",
    "do_block",
];
/// The fields of a node that lead to its name.
const NAME_FIELDS: [&str; 5] = ["name", "declarator", "left", "property", "key"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SymbolKind {
    Function,
    Type,
    Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Symbol {
    pub name: String,
    pub kind: SymbolKind,
    pub lines: Lines,
    /// It is not at the top level: it belongs to a type or an object, or is inside an unnamed function.
    pub is_member: bool,
}

/// Every definition that is not inside a named function, in source order.
pub fn symbols(language: Language, source: &str) -> Vec<Symbol> {
    let Some(tree) = language.parse(source) else {
        return Vec::new();
    };
    let mut symbols = Vec::new();
    let mut stack = vec![(tree.root_node(), false)];
    while let Some((node, is_member)) = stack.pop() {
        let symbol = symbol_at(node, source, is_member);
        let kind = symbol.as_ref().map(|symbol| symbol.kind);
        symbols.extend(symbol);
        if kind == Some(SymbolKind::Function) {
            continue;
        }
        let holds_members =
            is_member || kind == Some(SymbolKind::Type) || MEMBER_SCOPES.contains(&node.kind());
        let first_child = stack.len();
        for child in node.named_children(&mut node.walk()) {
            if child.child_count() > 0 {
                stack.push((child, holds_members));
            }
        }
        // The first child must be popped first.
        stack[first_child..].reverse();
    }
    symbols
}

fn symbol_at(node: Node<'_>, source: &str, is_member: bool) -> Option<Symbol> {
    let kind = kind_of(node)?;
    let name = name_of(node, source)?;
    let is_go_method = node.child_by_field_name("receiver").is_some();
    Some(Symbol {
        name: name.into(),
        kind,
        lines: lines_of(node),
        is_member: is_member || is_go_method || node.kind() == "assignment_expression",
    })
}

/// The lines of a definition, with its Python decorators.
fn lines_of(node: Node<'_>) -> Lines {
    let whole = match node.parent() {
        Some(parent) if parent.kind() == "decorated_definition" => parent,
        _ => node,
    };
    let first_line = whole.start_position().row as u32 + 1;
    let end = whole.end_position();
    // Rows count from 0. A node that ends at column 0 has nothing on that row.
    let last_line = if end.column == 0 {
        end.row
    } else {
        end.row + 1
    };
    Lines::new(first_line, last_line as u32)
}

fn kind_of(node: Node<'_>) -> Option<SymbolKind> {
    match node.kind() {
        "function_item"
        | "function_signature_item"
        | "macro_definition"
        | "function_definition"
        | "function_declaration"
        | "generator_function_declaration"
        | "method_definition"
        | "method_declaration"
        | "constructor_declaration"
        | "method"
        | "singleton_method"
        | "preproc_function_def" => Some(SymbolKind::Function),
        "const_item"
        | "static_item"
        | "assignment"
        | "variable_declarator"
        | "const_spec"
        | "var_spec"
        | "preproc_def"
        | "init_declarator"
        | "public_field_definition" => Some(if holds_function(node) {
            SymbolKind::Function
        } else {
            SymbolKind::Value
        }),
        // As in `response.send = function () {}` and `{ send: function () {} }`.
        "assignment_expression" | "pair" if holds_function(node) => Some(SymbolKind::Function),
        "struct_item"
        | "enum_item"
        | "union_item"
        | "trait_item"
        | "type_item"
        | "class_definition"
        | "class_declaration"
        | "abstract_class_declaration"
        | "interface_declaration"
        | "type_alias_declaration"
        | "enum_declaration"
        | "record_declaration"
        | "type_spec"
        | "type_definition"
        | "class"
        | "module" => Some(SymbolKind::Type),
        // Without a body, these only mention a type.
        "struct_specifier" | "class_specifier" | "enum_specifier" => {
            node.child_by_field_name("body").map(|_| SymbolKind::Type)
        }
        _ => None,
    }
}

/// As in `const name = () => {}`.
fn holds_function(node: Node<'_>) -> bool {
    node.child_by_field_name("value")
        .or_else(|| node.child_by_field_name("right"))
        .is_some_and(|value| matches!(value.kind(), "arrow_function" | "function_expression"))
}

fn name_of<'a>(definition: Node<'_>, source: &'a str) -> Option<&'a str> {
    let mut node = name_child(definition)?;
    // In C, the name is at the end of a chain of declarators.
    while let Some(child) = name_child(node) {
        node = child;
    }
    is_name_node(node).then(|| &source[node.byte_range()])
}

fn name_child(node: Node<'_>) -> Option<Node<'_>> {
    NAME_FIELDS
        .iter()
        .find_map(|field| node.child_by_field_name(field))
}

/// Whether `node` is a single name, in any of the grammars.
pub fn is_name_node(node: Node<'_>) -> bool {
    node.kind().ends_with("identifier") || node.kind() == "constant"
}

/// The function around `line`. If there is none, the smallest other definition around it.
pub fn enclosing(symbols: &[Symbol], line: u32) -> Option<&Symbol> {
    symbols
        .iter()
        .filter(|symbol| symbol.lines.contains(line))
        .min_by_key(|symbol| {
            let length = symbol.lines.end - symbol.lines.start;
            (symbol.kind != SymbolKind::Function, length)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    const PYTHON: &str =
        "LIMIT = 3\nclass Cart:\n    @property\n    def total(self):\n        local = 1\n";

    fn described(symbol: &Symbol) -> String {
        let member = if symbol.is_member { " member" } else { "" };
        format!("{:?} {} {}{member}", symbol.kind, symbol.name, symbol.lines)
    }

    #[test]
    fn definitions_are_listed_in_source_order() {
        let cases: [(Language, &str, &[&str]); 5] = [
            (
                Language::Python,
                PYTHON,
                &[
                    "Value LIMIT 1",
                    "Type Cart 2-5",
                    "Function total 3-5 member",
                ],
            ),
            (
                Language::Rust,
                "struct A;\nimpl A {\n    fn new() {}\n}\n",
                &["Type A 1", "Function new 3 member"],
            ),
            (
                Language::JavaScript,
                "const run = () => {};\nres.send = function () {\n};\n",
                &["Function run 1", "Function send 2-3 member"],
            ),
            (
                Language::Go,
                "package p\nfunc (c *C) Run() {}\n",
                &["Function Run 2 member"],
            ),
            (
                Language::C,
                "static void *run(struct job *j) {}\n",
                &["Function run 1"],
            ),
        ];
        for (language, source, expected) in cases {
            let found: Vec<String> = symbols(language, source).iter().map(described).collect();
            assert_eq!(found, expected);
        }
    }

    #[test]
    fn a_function_is_preferred_to_the_type_around_it() {
        let symbols = symbols(Language::Python, PYTHON);
        for (line, expected) in [(2, Some("Cart")), (5, Some("total")), (9, None)] {
            assert_eq!(
                enclosing(&symbols, line).map(|symbol| symbol.name.as_str()),
                expected
            );
        }
    }
}
