//! The small edits worth trying on a line: boundaries, conditions and deleted statements first.
//!
//! Code is *arid* if no sensible test would pin it, as with logging and the wording of errors. It gets no mutants.

use std::ops::Range;

use tree_sitter::Node;

use super::dialect::{Dialect, indentation_before};
use super::sites::SiteMap;
use crate::domain::pattern::pattern;
use crate::syntax::descendants;

/// Each operator, its replacement, and the kind of that edit.
const OPERATOR_EDITS: &[(&str, &str, MutationKind)] = &[
    ("<", "<=", MutationKind::Boundary),
    ("<=", "<", MutationKind::Boundary),
    (">", ">=", MutationKind::Boundary),
    (">=", ">", MutationKind::Boundary),
    ("==", "!=", MutationKind::Negation),
    ("!=", "==", MutationKind::Negation),
    ("===", "!==", MutationKind::Negation),
    ("!==", "===", MutationKind::Negation),
    ("is", "is not", MutationKind::Negation),
    ("is not", "is", MutationKind::Negation),
    ("in", "not in", MutationKind::Negation),
    ("not in", "in", MutationKind::Negation),
    ("+", "-", MutationKind::Arithmetic),
    ("-", "+", MutationKind::Arithmetic),
    ("*", "/", MutationKind::Arithmetic),
    ("/", "*", MutationKind::Arithmetic),
    ("//", "*", MutationKind::Arithmetic),
    ("%", "*", MutationKind::Arithmetic),
];
const BINARY_EXPRESSIONS: &[&str] = &[
    "binary_expression",
    "binary_operator",
    "comparison_operator",
    "boolean_operator",
];
const CONDITIONALS: &[&str] = &[
    "if_statement",
    "elif_clause",
    "if_expression",
    "ternary_expression",
];
const CALLS: &[&str] = &[
    "call",
    "call_expression",
    "new_expression",
    "macro_invocation",
];
/// A literal directly in one of these is an ordinary value, and not part of a type, a pattern or a key.
const VALUE_HOLDERS: &[&str] = &[
    "binary_expression",
    "binary_operator",
    "comparison_operator",
    "argument_list",
    "arguments",
    "keyword_argument",
    "return_statement",
    "return_expression",
    "expression_list",
    "assignment",
    "assignment_expression",
    "augmented_assignment",
    "augmented_assignment_expression",
    "compound_assignment_expr",
    "variable_declarator",
    "let_declaration",
    "subscript",
    "slice",
    "subscript_expression",
    "index_expression",
    "range_expression",
    "block",
];

/// The kinds whose survival says most come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MutationKind {
    Boundary,
    /// A condition, or a part of one, is left out.
    Condition,
    Deletion,
    Negation,
    Arithmetic,
    Constant,
    /// A branch is always taken. Many conditions only skip needless work, so this often does no harm.
    AlwaysTrue,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Switch {
    Expression,
    Statement,
    Deletion,
}

#[derive(Clone, Debug)]
pub struct Mutation {
    pub line: u32,
    pub kind: MutationKind,
    /// A site that some test must reach. Without that, the mutant would only repeat what coverage shows.
    pub needs_site: Option<usize>,
    /// The outermost function around it, as an index of [`SiteMap::functions`].
    pub function: Option<usize>,
    replaced: Range<usize>,
    replacement: String,
    /// The code that exists twice, once with the edit and once without.
    pub(super) switched: Range<usize>,
    pub(super) switch: Switch,
}

impl Mutation {
    /// The part `range` of `source`, with the edit made.
    pub fn applied_to(&self, source: &str, range: Range<usize>) -> String {
        let (before, after) = (
            &source[range.start..self.replaced.start],
            &source[self.replaced.end..range.end],
        );
        format!("{before}{}{after}", self.replacement)
    }
}

/// One edit within `node`, before it is known whether a switch can hold it.
struct Candidate<'tree> {
    node: Node<'tree>,
    replaced: Range<usize>,
    replacement: String,
    kind: MutationKind,
    needs_site: Option<usize>,
}

/// The mutations of the lines that `is_wanted` accepts, in source order.
pub fn mutations(
    dialect: Dialect,
    root: Node<'_>,
    source: &str,
    sites: &SiteMap,
    is_wanted: impl Fn(u32) -> bool,
) -> Vec<Mutation> {
    let generator = Generator {
        dialect,
        source,
        sites,
    };
    let mut found = Vec::new();
    let mut arid_until = 0;
    for node in descendants(root) {
        let line = node.start_position().row as u32 + 1;
        let Some(site) = sites
            .site_around(node)
            .filter(|_| node.start_byte() >= arid_until)
        else {
            continue;
        };
        if generator.is_arid(node) {
            arid_until = node.end_byte();
        } else if is_wanted(line) {
            for edit in generator.edits(node) {
                found.extend(generator.with_switch(edit, sites.sites[site].function));
            }
        }
    }
    found.retain(|mutation| is_wanted(mutation.line));
    found
}

struct Generator<'a> {
    dialect: Dialect,
    source: &'a str,
    sites: &'a SiteMap,
}

impl<'a> Generator<'a> {
    fn text(&self, node: Node<'_>) -> &'a str {
        &self.source[node.byte_range()]
    }

    fn is_arid(&self, node: Node<'_>) -> bool {
        if CALLS.contains(&node.kind()) {
            let callee = node.named_child(0).map_or("", |callee| self.text(callee));
            let arid_name = pattern!(
                r"(?xi) (^|[._:])(log|logs|logger|logging|console|tracing|warnings|metrics)([.:]|$)
                | (^|[.:])(e?print(ln|f)?|debug|trace|warn|warning|deprecat\w*|sleep|panic|unreachable|errorf|\w*assert\w*)$
                | (^|[.:])(with_capacity|reserve|grow|make|cast|shrink_to_fit)$ | (?-i:(Error|Exception|Warning)$)"
            );
            return arid_name.is_match(callee);
        }
        if node.kind() == "if_statement" || node.kind() == "if_expression" {
            let body = node.child_by_field_name("consequence");
            return node.child_by_field_name("alternative").is_none()
                && body.is_some_and(|body| self.only_logs(body));
        }
        matches!(
            node.kind(),
            "raise_statement"
                | "throw_statement"
                | "assert_statement"
                | "type"
                | "type_annotation"
                | "token_tree"
                | "interpolation"
        )
    }

    fn only_logs(&self, body: Node<'_>) -> bool {
        let mut inner = body;
        while inner.named_child_count() == 1
            && let Some(child) = inner.named_child(0)
        {
            inner = child;
        }
        let is_failure =
            self.text(inner).starts_with("panic") || self.text(inner).contains("assert");
        CALLS.contains(&inner.kind())
            && self.is_arid(inner)
            && !is_failure
            && !self.text(body).contains("return")
            && !self.text(body).contains("raise")
            && !self.text(body).contains("throw")
    }

    fn edits<'tree>(&self, node: Node<'tree>) -> Vec<Candidate<'tree>> {
        let whole = |replacement: &str, kind| Candidate {
            node,
            replaced: node.byte_range(),
            replacement: replacement.into(),
            kind,
            needs_site: None,
        };
        let is_value = || {
            node.parent()
                .is_some_and(|parent| VALUE_HOLDERS.contains(&parent.kind()))
        };
        let (kind, text) = (node.kind(), self.text(node));
        if BINARY_EXPRESSIONS.contains(&kind) {
            return self.operator_edits(node);
        }
        if CONDITIONALS.contains(&kind) {
            return self.condition_edits(node);
        }
        let edit = match kind {
            "true" | "false" | "boolean_literal" if is_value() => Some(whole(
                self.boolean(!text.eq_ignore_ascii_case("true")),
                MutationKind::Constant,
            )),
            "integer" | "number" | "integer_literal" | "int_literal" if is_value() => text
                .parse::<u32>()
                .ok()
                .map(|number| whole(&(u64::from(number) + 1).to_string(), MutationKind::Constant)),
            "not_operator" | "unary_expression"
                if kind == "not_operator" || text.starts_with('!') =>
            {
                node.named_child(0)
                    .map(|operand| whole(self.text(operand), MutationKind::Negation))
            }
            _ if self.can_delete(node) => Some(whole("", MutationKind::Deletion)),
            _ => None,
        };
        Vec::from_iter(edit)
    }

    fn boolean(&self, value: bool) -> &'static str {
        match (self.dialect, value) {
            (Dialect::Python, true) => "True",
            (Dialect::Python, false) => "False",
            (_, true) => "true",
            (_, false) => "false",
        }
    }

    fn operator_edits<'tree>(&self, node: Node<'tree>) -> Vec<Candidate<'tree>> {
        let parts: Vec<Node<'tree>> = node
            .children(&mut node.walk())
            .filter(|part| !part.is_extra())
            .collect();
        let mut edits = Vec::new();
        for window in parts.windows(3).step_by(2) {
            let (left, operator, right) = (window[0], window[1], window[2]);
            let edit = |replaced, replacement: &str, kind| Candidate {
                node,
                replaced,
                replacement: replacement.into(),
                kind,
                needs_site: None,
            };
            if matches!(operator.kind(), "&&" | "||" | "and" | "or") {
                edits.push(edit(
                    node.byte_range(),
                    self.text(left),
                    MutationKind::Condition,
                ));
                edits.push(edit(
                    node.byte_range(),
                    self.text(right),
                    MutationKind::Condition,
                ));
                continue;
            }
            let Some((_, replacement, kind)) = OPERATOR_EDITS
                .iter()
                .find(|(from, ..)| *from == operator.kind())
            else {
                continue;
            };
            let is_pointless = match kind {
                MutationKind::Arithmetic => {
                    descendants(node).any(|part| part.kind().contains("string"))
                }
                MutationKind::Boundary => self.only_clamps(node, left, right),
                _ => operator.kind() == "in" && self.dialect != Dialect::Python,
            };
            if !is_pointless {
                edits.push(edit(operator.byte_range(), replacement, *kind));
            }
        }
        edits
    }

    /// As in `if a > b { a = b }`, where the boundary makes no difference.
    fn only_clamps(&self, comparison: Node<'_>, left: Node<'_>, right: Node<'_>) -> bool {
        let mut around = std::iter::successors(comparison.parent(), Node::parent).take(2);
        let Some(body) = around.find_map(|node| node.child_by_field_name("consequence")) else {
            return false;
        };
        let body = self
            .text(body)
            .trim_matches(|c: char| c.is_whitespace() || "{};".contains(c));
        let (left, right) = (self.text(left), self.text(right));
        [
            format!("{left} = {right}"),
            format!("{right} = {left}"),
            left.into(),
            right.into(),
        ]
        .contains(&body.to_owned())
    }

    fn condition_edits<'tree>(&self, conditional: Node<'tree>) -> Vec<Candidate<'tree>> {
        let Some(mut condition) = conditional.child_by_field_name("condition") else {
            return Vec::new();
        };
        if condition.kind() == "parenthesized_expression"
            && let Some(inner) = condition.named_child(0)
        {
            condition = inner;
        }
        let binds_a_name = descendants(condition).any(|part| {
            matches!(
                part.kind(),
                "let_condition" | "named_expression" | "assignment_expression"
            )
        });
        let body = conditional.child_by_field_name("consequence");
        let Some(body_site) = body.and_then(|body| self.sites.first_site_in(body.byte_range()))
        else {
            return Vec::new();
        };
        if binds_a_name {
            return Vec::new();
        }
        let fixed = |value| Candidate {
            node: condition,
            replaced: condition.byte_range(),
            replacement: self.boolean(value).into(),
            kind: if value {
                MutationKind::AlwaysTrue
            } else {
                MutationKind::Condition
            },
            needs_site: Some(body_site),
        };
        vec![fixed(false), fixed(true)]
    }

    /// A statement that has an effect, and declares no name.
    fn can_delete(&self, node: Node<'_>) -> bool {
        let has_effect = match node.kind() {
            "break_statement"
            | "continue_statement"
            | "inc_statement"
            | "dec_statement"
            | "assignment_statement" => true,
            "expression_statement" => node.named_child(0).is_some_and(|inner| match inner.kind() {
                "call" | "call_expression" => {
                    !self.is_arid(inner) && !self.text(inner).starts_with("super")
                }
                // In Python, an assignment to a plain name is often what declares it.
                "assignment" => inner
                    .named_child(0)
                    .is_some_and(|target| matches!(target.kind(), "attribute" | "subscript")),
                kind => {
                    kind.contains("assignment")
                        || matches!(
                            kind,
                            "update_expression" | "break_expression" | "continue_expression"
                        )
                }
            }),
            _ => false,
        };
        let is_own_site = self
            .sites
            .site_around(node)
            .is_some_and(|site| self.sites.sites[site].code == node.byte_range());
        has_effect && is_own_site && indentation_before(self.source, node.start_byte()).is_some()
    }

    fn with_switch(&self, edit: Candidate<'_>, function: Option<usize>) -> Option<Mutation> {
        let is_boolean = matches!(
            edit.kind,
            MutationKind::Boundary | MutationKind::Condition | MutationKind::Negation
        );
        let (switch, switched) = if edit.kind == MutationKind::Deletion {
            (Switch::Deletion, edit.node)
        } else if self.dialect != Dialect::Go || is_boolean {
            (Switch::Expression, edit.node)
        } else {
            let site = &self.sites.sites[self.sites.site_around(edit.node)?];
            let statement = std::iter::successors(Some(edit.node), Node::parent)
                .find(|node| node.byte_range() == site.code)?;
            let declares_nothing = matches!(
                statement.kind(),
                "return_statement" | "assignment_statement" | "expression_statement"
            );
            (Switch::Statement, declares_nothing.then_some(statement)?)
        };
        let row = switched.start_position().row;
        (row == switched.end_position().row).then(|| Mutation {
            line: row as u32 + 1,
            kind: edit.kind,
            needs_site: edit.needs_site,
            function,
            replaced: edit.replaced,
            replacement: edit.replacement,
            switched: switched.byte_range(),
            switch,
        })
    }
}
