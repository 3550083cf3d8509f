//! What a file defines.
//!
//! Definitions are told by their node kinds. The grammars' tags queries would do the same, but compiling one takes
//! longer than a whole review of a small change, and they leave out constants.

use serde::{Deserialize, Serialize};
use tree_sitter::Node;

use super::Language;
use crate::domain::anchor::Lines;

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
    /// It belongs to a type, and is reached through a value of it.
    pub is_member: bool,
}

/// Every definition outside a function's body, outer ones first.
pub fn symbols(language: Language, source: &str) -> Vec<Symbol> {
    let Some(tree) = language.parse(source) else {
        return Vec::new();
    };
    let (mut found, mut pending) = (Vec::new(), vec![(tree.root_node(), false)]);
    while let Some((node, is_member)) = pending.pop() {
        let symbol = kind_of(node)
            .and_then(|kind| Some((kind, name_of(node, source)?)))
            .map(|(kind, name)| {
                let whole = node
                    .parent()
                    .filter(|parent| parent.kind() == "decorated_definition")
                    .unwrap_or(node);
                let (start, end) = (whole.start_position(), whole.end_position());
                let lines = Lines::new(
                    start.row as u32 + 1,
                    end.row as u32 + u32::from(end.column > 0),
                );
                Symbol {
                    name: name.into(),
                    kind,
                    lines,
                    is_member: is_member || node.child_by_field_name("receiver").is_some(),
                }
            });
        let kind = symbol.as_ref().map(|symbol| symbol.kind);
        found.extend(symbol);
        // What an unnamed function declares is local to it, but it may hold named functions.
        let is_local = matches!(
            node.kind(),
            "arrow_function" | "function_expression" | "func_literal" | "lambda" | "do_block"
        );
        if kind != Some(SymbolKind::Function) {
            let holds_members = is_member
                || is_local
                || kind == Some(SymbolKind::Type)
                || matches!(node.kind(), "impl_item" | "object");
            let from = pending.len();
            pending.extend(
                node.named_children(&mut node.walk())
                    .filter(|child| child.child_count() > 0)
                    .map(|child| (child, holds_members)),
            );
            pending[from..].reverse();
        }
    }
    found
}

fn kind_of(node: Node<'_>) -> Option<SymbolKind> {
    let holds_function = || {
        node.child_by_field_name("value")
            .is_some_and(|value| matches!(value.kind(), "arrow_function" | "function_expression"))
    };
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
        | "public_field_definition" => Some(if holds_function() {
            SymbolKind::Function
        } else {
            SymbolKind::Value
        }),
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
        // These also merely mention a type, so they define one only if they have a body.
        "struct_specifier" | "class_specifier" | "enum_specifier" => {
            node.child_by_field_name("body").map(|_| SymbolKind::Type)
        }
        _ => None,
    }
}

/// C's names lie at the bottom of a chain of declarators.
fn name_of<'a>(node: Node<'_>, source: &'a str) -> Option<&'a str> {
    let inner = |node: &Node<'_>| {
        ["name", "declarator", "left"]
            .iter()
            .any(|field| node.child_by_field_name(field).is_some())
    };
    let mut named = node;
    while inner(&named) {
        named = ["name", "declarator", "left"]
            .iter()
            .find_map(|field| named.child_by_field_name(field))?;
    }
    (named != node && (named.kind().ends_with("identifier") || named.kind() == "constant"))
        .then(|| &source[named.byte_range()])
}

/// The function around `line`, or failing that the smallest definition around it.
pub fn enclosing(symbols: &[Symbol], line: u32) -> Option<&Symbol> {
    symbols
        .iter()
        .filter(|symbol| symbol.lines.contains(line))
        .min_by_key(|symbol| {
            (
                symbol.kind != SymbolKind::Function,
                symbol.lines.end - symbol.lines.start,
            )
        })
}
