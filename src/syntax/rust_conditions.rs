//! The `#[cfg]` conditions of a Rust file, and the lines that each one governs.

use super::{Language, descendants};
use crate::domain::anchor::Lines;
use crate::domain::pattern::pattern;

pub struct Condition {
    pub lines: Lines,
    /// The attribute, as it is written.
    pub text: String,
}

/// Those that name a feature.
pub fn feature_conditions(source: &str) -> Vec<Condition> {
    let names_feature = pattern!(r#"#!?\[\s*cfg\s*\([^\]]*\bfeature\s*="#);
    let Some(tree) = names_feature
        .is_match(source)
        .then(|| Language::Rust.parse(source))
        .flatten()
    else {
        return Vec::new();
    };
    let conditions = descendants(tree.root_node()).filter_map(|node| {
        let (first, last) = match node.kind() {
            "inner_attribute_item" => (node.parent()?, node.parent()?),
            "attribute_item" => {
                let mut following =
                    std::iter::successors(Some(node), tree_sitter::Node::next_named_sibling);
                (
                    node,
                    following.find(|next| next.kind() != "attribute_item" && !next.is_extra())?,
                )
            }
            _ => return None,
        };
        let text = &source[node.byte_range()];
        let lines = Lines::new(
            first.start_position().row as u32 + 1,
            last.end_position().row as u32 + 1,
        );
        names_feature.is_match(text).then(|| Condition {
            lines,
            text: text.into(),
        })
    });
    conditions.collect()
}
