//! The places in a file that can take a probe, and which of them speaks for each line.

use std::collections::BTreeMap;
use std::ops::Range;

use tree_sitter::Node;

use super::dialect::Dialect;
use crate::syntax::{descendants, rust_tests};

const FUNCTIONS: &[&str] = &[
    "function_definition",
    "lambda",
    "function_declaration",
    "generator_function_declaration",
    "function_expression",
    "generator_function",
    "arrow_function",
    "method_definition",
    "function_item",
    "method_declaration",
    "func_literal",
];
/// The head of one of these is reached when its first statement is.
const CLAUSES: &[&str] = &[
    "function_declaration",
    "generator_function_declaration",
    "method_definition",
    "function_item",
    "method_declaration",
    "except_clause",
    "case_clause",
    "catch_clause",
    "switch_case",
    "match_arm",
    "expression_case",
    "type_case",
    "communication_case",
];
const STATEMENT_LISTS: &[&str] = &["block", "statement_block", "statement_list"];
/// Nothing in these runs with the program.
const COMPILE_TIME_CODE: &[&str] = &[
    "ambient_declaration",
    "interface_declaration",
    "type_alias_declaration",
    "const_item",
    "static_item",
    "const_block",
    "macro_definition",
    "attribute_item",
    "struct_item",
    "enum_item",
    "type_item",
    "use_declaration",
    "type_declaration",
    "const_declaration",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProbePlacement {
    /// Before a statement, in a list of them.
    Statement,
    /// With its code in a new block.
    InBraces,
    Expression,
}

#[derive(Clone, Debug)]
pub struct Site {
    pub code: Range<usize>,
    pub placement: ProbePlacement,
    /// The outermost function around it, as an index of [`SiteMap::functions`].
    pub function: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub whole: Range<usize>,
    pub body: Range<usize>,
}

#[derive(Default)]
pub struct SiteMap {
    pub sites: Vec<Site>,
    pub functions: Vec<Function>,
    /// For each line that can run, the index of the site whose probe says whether it did.
    pub site_of_line: BTreeMap<u32, usize>,
    /// For each node in a function's body that can run, by its id, the innermost site around it.
    site_of_node: BTreeMap<usize, usize>,
}

/// What holds for a node and everything in it.
#[derive(Clone, Copy, Default)]
struct Scope {
    site: Option<usize>,
    function: Option<usize>,
    is_in_function_body: bool,
}

impl SiteMap {
    pub fn of(dialect: Dialect, root: Node<'_>, source: &str) -> Self {
        let tests = if dialect == Dialect::Rust {
            rust_tests::test_items(source)
        } else {
            Vec::new()
        };
        let mut map = Self::default();
        // For each line that has code, the site of its first name, value or statement.
        let mut first_on_line: BTreeMap<u32, Option<usize>> = BTreeMap::new();
        let mut clause_heads = Vec::new();
        let mut stack = vec![(root, root, Scope::default())];
        while let Some((node, parent, mut scope)) = stack.pop() {
            let line = node.start_position().row as u32 + 1;
            if node.is_extra()
                || tests
                    .iter()
                    .any(|test| test.contains(&node.start_byte()) && node != root)
            {
                continue;
            }
            if !can_be_measured(dialect, node, parent, source) {
                first_on_line.entry(line).or_insert(None);
                continue;
            }
            if FUNCTIONS.contains(&parent.kind())
                && parent.child_by_field_name("body") == Some(node)
            {
                scope.is_in_function_body = true;
                if scope.function.is_none() {
                    scope.function = Some(map.functions.len());
                    map.functions.push(Function {
                        whole: parent.byte_range(),
                        body: node.byte_range(),
                    });
                }
            }
            let placement = placement_of(dialect, node, parent);
            let is_reachable = scope.is_in_function_body
                || matches!(dialect, Dialect::Python | Dialect::JavaScript);
            if let Some(placement) = placement.filter(|_| is_reachable) {
                scope.site = Some(map.sites.len());
                map.sites.push(Site {
                    code: node.byte_range(),
                    placement,
                    function: scope.function,
                });
            }
            if placement.is_some() || node.named_child_count() == 0 {
                first_on_line.entry(line).or_insert(scope.site);
            }
            if let Some(site) = scope.site.filter(|_| scope.is_in_function_body) {
                map.site_of_node.insert(node.id(), site);
            }
            if CLAUSES.contains(&node.kind()) {
                clause_heads.push((node, map.sites.len()));
            }
            let first_child = stack.len();
            stack.extend(
                node.named_children(&mut node.walk())
                    .map(|child| (child, node, scope)),
            );
            stack[first_child..].reverse();
        }
        for (clause, next_site) in clause_heads {
            let site = map
                .sites
                .get(next_site)
                .filter(|site| site.code.end <= clause.end_byte());
            let body = ["body", "value"]
                .iter()
                .find_map(|field| clause.child_by_field_name(field));
            let first_line = clause.start_position().row as u32 + 1;
            let is_function = FUNCTIONS.contains(&clause.kind());
            let last_line = body
                .filter(|_| is_function)
                .map_or(first_line, |body| body.start_position().row as u32 + 1);
            let starts_line =
                super::dialect::indentation_before(source, clause.start_byte()).is_some();
            if starts_line || is_function || clause.kind() == "catch_clause" {
                for (_, own_site) in first_on_line.range_mut(first_line..=last_line) {
                    *own_site = site.map(|_| next_site);
                }
            }
        }
        map.site_of_line = first_on_line
            .into_iter()
            .filter_map(|(line, site)| Some((line, site?)))
            .collect();
        map
    }

    /// `None` unless `node` runs as part of a function.
    pub(super) fn site_around(&self, node: Node<'_>) -> Option<usize> {
        self.site_of_node.get(&node.id()).copied()
    }

    /// The first site that starts within `range`.
    pub(super) fn first_site_in(&self, range: Range<usize>) -> Option<usize> {
        let index = self
            .sites
            .partition_point(|site| site.code.start < range.start);
        self.sites
            .get(index)
            .is_some_and(|site| site.code.start < range.end)
            .then_some(index)
    }
}

/// A docstring, a directive such as `"use strict"`, or an import from the future. No probe may come before these.
pub(super) fn must_stay_first(node: Node<'_>) -> bool {
    let is_lone_string = node.kind() == "expression_statement"
        && node
            .named_child(0)
            .is_some_and(|child| matches!(child.kind(), "string" | "concatenated_string"));
    is_lone_string || matches!(node.kind(), "future_import_statement" | "comment")
}

fn can_be_measured(dialect: Dialect, node: Node<'_>, parent: Node<'_>, source: &str) -> bool {
    if must_stay_first(node) || COMPILE_TIME_CODE.contains(&node.kind()) {
        return false;
    }
    let text_of = |child: Option<Node<'_>>| child.map_or("", |child| &source[child.byte_range()]);
    match dialect {
        Dialect::Python => {
            let is_for_type_checkers = parent.kind() == "if_statement"
                && parent.child_by_field_name("consequence") == Some(node)
                && text_of(parent.child_by_field_name("condition")).ends_with("TYPE_CHECKING");
            // The body of an overload, a protocol or an abstract method.
            let is_placeholder =
                node.kind() == "expression_statement" && &source[node.byte_range()] == "...";
            !is_for_type_checkers
                && !is_placeholder
                && !matches!(node.kind(), "global_statement" | "nonlocal_statement")
        }
        Dialect::JavaScript => node.kind() != "import_statement",
        Dialect::Rust => {
            let is_const_function = node.kind() == "function_item"
                && node.named_children(&mut node.walk()).any(|child| {
                    child.kind() == "function_modifiers"
                        && descendants(child).any(|word| word.kind() == "const")
                });
            // A probe would either take the statement's attribute, or run where `#[cfg]` leaves the statement out.
            let is_conditional = parent.kind() == "block"
                && node.prev_named_sibling().is_some_and(|before| {
                    before.kind() == "attribute_item" && source[before.byte_range()].contains("cfg")
                });
            !is_const_function && !is_conditional
        }
        Dialect::Go => true,
    }
}

fn placement_of(dialect: Dialect, node: Node<'_>, parent: Node<'_>) -> Option<ProbePlacement> {
    let (kind, parent_kind) = (node.kind(), parent.kind());
    let is_field = |name: &str| parent.child_by_field_name(name) == Some(node);
    let is_block = STATEMENT_LISTS.contains(&kind);
    let is_branch_of_expression = match parent_kind {
        "lambda" | "arrow_function" | "closure_expression" => is_field("body") && !is_block,
        "match_arm" => is_field("value") && !is_block,
        "elif_clause" => is_field("condition"),
        "ternary_expression" => !is_field("condition"),
        "conditional_expression" => parent.named_child(1) != Some(node),
        "boolean_operator" => is_field("right"),
        "binary_expression" if dialect == Dialect::JavaScript => {
            let operator = parent
                .child_by_field_name("operator")
                .map(|operator| operator.kind());
            is_field("right") && matches!(operator, Some("&&" | "||" | "??"))
        }
        _ => false,
    };
    if is_branch_of_expression {
        return Some(ProbePlacement::Expression);
    }
    let is_statement = match dialect {
        Dialect::Python => !matches!(kind, "case_clause" | "module"),
        Dialect::JavaScript => is_javascript_statement(node),
        Dialect::Rust => {
            !kind.ends_with("_item")
                && !matches!(
                    kind,
                    "label" | "empty_statement" | "extern_crate_declaration"
                )
        }
        Dialect::Go => {
            (kind.ends_with("_statement") && kind != "empty_statement")
                || kind.ends_with("var_declaration")
        }
    };
    let is_in_list = STATEMENT_LISTS.contains(&parent_kind)
        || matches!(
            parent_kind,
            "module" | "program" | "switch_case" | "switch_default"
        );
    let is_bare_branch = match dialect {
        Dialect::Python => false,
        Dialect::JavaScript => {
            is_statement
                && (parent_kind == "else_clause" || is_field("consequence") || is_field("body"))
                && parent_kind != "labeled_statement"
        }
        Dialect::Rust => parent_kind == "else_clause" && !is_block,
        Dialect::Go => parent_kind == "if_statement" && is_field("alternative") && !is_block,
    };
    if is_in_list && is_statement {
        Some(ProbePlacement::Statement)
    } else {
        is_bare_branch.then_some(ProbePlacement::InBraces)
    }
}

fn is_javascript_statement(node: Node<'_>) -> bool {
    match node.kind() {
        "empty_statement" => false,
        "export_statement" => {
            node.child_by_field_name("value").is_some()
                || node
                    .child_by_field_name("declaration")
                    .is_some_and(is_javascript_statement)
        }
        "lexical_declaration"
        | "variable_declaration"
        | "class_declaration"
        | "abstract_class_declaration" => true,
        kind => kind.ends_with("_statement"),
    }
}
