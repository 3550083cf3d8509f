//! A Rust file's product code and its tests, which often share the file.

use std::ops::Range;

use super::Language;
use crate::domain::pattern::pattern;

/// The bytes of each top-level item that exists only for tests, with its attributes.
pub fn test_items(source: &str) -> Vec<Range<usize>> {
    let mut items = Vec::new();
    if !source.contains("test") {
        return items;
    }
    let Some(tree) = Language::Rust.parse(source) else {
        return items;
    };
    let marks_a_test = pattern!(r"\A#\[\s*(cfg\(\s*(all\(\s*)?test\b|(\w+::)*(test|rstest)\b)");
    let mut first_attribute = None;
    let mut is_test = false;
    for node in tree.root_node().children(&mut tree.walk()) {
        if node.kind() == "attribute_item" {
            first_attribute.get_or_insert(node.start_byte());
            is_test |= marks_a_test.is_match(&source[node.byte_range()]);
        } else if !node.is_extra() {
            if let Some(start) = first_attribute.take()
                && is_test
            {
                items.push(start..node.end_byte());
            }
            is_test = false;
        }
    }
    items
}

#[derive(Default)]
pub struct RustSplit {
    pub product: String,
    pub tests: String,
}

pub fn split(source: &str) -> RustSplit {
    let mut parts = RustSplit::default();
    let mut copied_up_to = 0;
    for item in test_items(source) {
        parts.product.push_str(&source[copied_up_to..item.start]);
        parts.tests.extend([&source[item.clone()], "\n"]);
        copied_up_to = item.end;
    }
    parts.product.push_str(&source[copied_up_to..]);
    parts.product.truncate(parts.product.trim_end().len());
    parts
}
