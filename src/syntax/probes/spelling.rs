//! How each language spells a probe and a mutant's switch. Only Python's add lines to a file.

use std::ops::Range;

use tree_sitter::Node;

use super::dialect::{Dialect, indentation_before};
use super::insertion::Insertion;
use super::mutations::{Mutation, Switch};
use super::sites::{ProbePlacement, Site};

impl Dialect {
    /// The call that reports `id` as reached, and returns whether the mutant of that number is switched on.
    fn call(self, id: usize) -> String {
        match self {
            Self::Python => format!("_tribunal.hit({id})"),
            Self::JavaScript => format!("__tribunal().hit({id})"),
            Self::Rust => format!("__tribunal::hit({id})"),
            Self::Go => format!("tribunalHit({id})"),
        }
    }

    pub fn probe(self, source: &str, site: &Site, id: usize) -> Insertion {
        let (call, around) = (self.call(id), site.code.clone());
        match (site.placement, self) {
            (ProbePlacement::Statement, Self::Python) => {
                match indentation_before(source, around.start) {
                    Some(indentation) => {
                        Insertion::new(around, format!("{call}\n{indentation}"), "")
                    }
                    None => Insertion::new(around, format!("{call}; "), ""),
                }
            }
            (ProbePlacement::Statement, _) => Insertion::new(around, format!("{call}; "), ""),
            (ProbePlacement::Expression, Self::Python) => {
                Insertion::new(around, format!("({call} or ("), "))")
            }
            (ProbePlacement::Expression, Self::JavaScript) => {
                Insertion::new(around, format!("({call}, "), ")")
            }
            (ProbePlacement::Expression | ProbePlacement::InBraces, _) => {
                Insertion::new(around, format!("{{ {call}; "), " }")
            }
        }
    }

    pub fn switch(self, source: &str, mutation: &Mutation, id: usize) -> Insertion {
        let is_on = self.call(id);
        let around = mutation.switched.clone();
        let mutated = mutation.applied_to(source, around.clone());
        let (before, after) = match (mutation.switch, self) {
            (Switch::Deletion, Self::Python) => (format!("if not {is_on}: "), ""),
            (Switch::Deletion, Self::JavaScript) => (format!("if (!{is_on}) {{ "), " }"),
            (Switch::Deletion, _) => (format!("if !{is_on} {{ "), " }"),
            (Switch::Expression, Self::Python) => (format!("(({mutated}) if {is_on} else ("), "))"),
            (Switch::Expression, Self::JavaScript) => (format!("({is_on} ? ({mutated}) : ("), "))"),
            (Switch::Expression, Self::Rust) => {
                (format!("(if {is_on} {{ {mutated} }} else {{ "), " })")
            }
            // Go has no conditional expression, so only a boolean one can be switched.
            (Switch::Expression, Self::Go) => {
                (format!("({is_on} && ({mutated}) || !{is_on} && ("), "))")
            }
            (Switch::Statement, _) => (format!("if {is_on} {{ {mutated} }} else {{ "), " }"),
        };
        Insertion::new(around, before, after)
    }

    /// What lets a file reach `runtime`, the path of the probes' own code. `functions` are the bodies that have probes.
    pub fn link(
        self,
        root: Node<'_>,
        source: &str,
        functions: &[Range<usize>],
        runtime: &str,
    ) -> Vec<Insertion> {
        match self {
            Self::Python => {
                let mut cursor = root.walk();
                let mut statements = root.named_children(&mut cursor);
                let first = statements.find(|node| !super::sites::must_stay_first(*node));
                let start = first.map_or(source.len(), |node| node.start_byte());
                let import = format!(
                    "__import__('sys').path.append({runtime:?}); import tribunal_probes as _tribunal\n"
                );
                vec![Insertion::new(start..source.len(), import, "")]
            }
            Self::JavaScript => {
                let start = if source.starts_with("#!") {
                    source.find('\n').map_or(0, |end| end + 1)
                } else {
                    0
                };
                // jest gives each file of tests a global object of its own, with a copy of `process`.
                let accessor = "\nfunction __tribunal() { var known = globalThis.__tribunalProbes; \
                    return known && known.scope === globalThis ? known : globalThis.process.tribunalProbes(globalThis); }\n";
                vec![Insertion::new(
                    start..source.len(),
                    "// @ts-nocheck\n",
                    accessor,
                )]
            }
            // A module in each function needs no path from the crate's root, and so no edit of another file.
            Self::Rust => {
                let module = format!(
                    "#![allow(warnings, unused, trivial_casts)] #[path = {runtime:?}] mod __tribunal; "
                );
                functions
                    .iter()
                    .map(|body| Insertion::new(body.start + 1..body.end - 1, &module, ""))
                    .collect()
            }
            Self::Go => Vec::new(),
        }
    }
}
