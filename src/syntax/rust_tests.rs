//! A Rust file's product code and its tests, which often share the file.

use std::ops::Range;

use super::Language;
use crate::domain::pattern::pattern;

/// The bytes of each top-level item that exists only for tests, with its attributes.
pub fn test_items(source: &str) -> Vec<Range<usize>> {
    let Some(tree) = source
        .contains("test")
        .then(|| Language::Rust.parse(source))
        .flatten()
    else {
        return Vec::new();
    };
    let marks_a_test = pattern!(r"\A#\[\s*(cfg\(\s*(all\(\s*)?test\b|(\w+::)*(test|rstest)\b)");
    let (mut items, mut attributes_from, mut is_test) = (Vec::new(), None, false);
    for node in tree.root_node().children(&mut tree.walk()) {
        if node.kind() == "attribute_item" {
            attributes_from.get_or_insert(node.start_byte());
            is_test |= marks_a_test.is_match(&source[node.byte_range()]);
        } else if !node.is_extra() {
            items.extend(
                attributes_from
                    .take()
                    .filter(|_| is_test)
                    .map(|start| start..node.end_byte()),
            );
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

pub fn halves(source: &str) -> RustSplit {
    let (mut halves, mut done) = (RustSplit::default(), 0);
    for item in test_items(source) {
        halves.product.push_str(&source[done..item.start]);
        halves.tests.extend([&source[item.clone()], "\n"]);
        done = item.end;
    }
    halves.product.push_str(&source[done..]);
    halves.product.truncate(halves.product.trim_end().len());
    halves
}
