//! Putting text around parts of a source file.

use std::cmp::Reverse;
use std::ops::Range;

#[derive(Clone, Debug)]
pub struct Insertion {
    pub around: Range<usize>,
    pub before: String,
    pub after: String,
}

impl Insertion {
    pub fn new(around: Range<usize>, before: impl Into<String>, after: impl Into<String>) -> Self {
        Self {
            around,
            before: before.into(),
            after: after.into(),
        }
    }
}

/// Any two ranges must be apart or nested. Of two with the same range, the earlier goes outside.
pub fn insert(source: &str, mut insertions: Vec<Insertion>) -> String {
    insertions.sort_by_key(|insertion| (insertion.around.start, Reverse(insertion.around.end)));
    let mut result = String::with_capacity(source.len());
    let mut copied = 0;
    let mut put = |offset: usize, text: &str| {
        result.push_str(&source[copied..offset]);
        result.push_str(text);
        copied = offset;
    };
    let mut open: Vec<&Insertion> = Vec::new();
    for insertion in &insertions {
        while let Some(ended) = open.pop_if(|outer| outer.around.end <= insertion.around.start) {
            put(ended.around.end, &ended.after);
        }
        put(insertion.around.start, &insertion.before);
        open.push(insertion);
    }
    for ended in open.into_iter().rev() {
        put(ended.around.end, &ended.after);
    }
    put(source.len(), "");
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_ranges_close_in_order() {
        let insertions = vec![
            Insertion::new(2..3, "{", "}"),
            Insertion::new(0..1, "<", ">"),
            Insertion::new(0..2, "(", ")"),
            Insertion::new(0..2, "[", "]"),
        ];
        assert_eq!(insert("abcd", insertions), "([<a>b]){c}d");
    }
}
