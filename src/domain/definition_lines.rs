//! A quick guess at whether a line starts a definition. It works in any language, and parses nothing.

#[rustfmt::skip]
const DEFINITION_KEYWORDS: &[&str] = &[
    "fn", "def", "class", "func", "function", "impl", "struct", "enum", "trait", "interface", "mod", "module",
    "public", "private", "protected",
];

pub fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn has_definition_keyword(line: &str) -> bool {
    line.split_whitespace()
        .take(3)
        .any(|word| DEFINITION_KEYWORDS.contains(&word))
}

pub fn starts_definition(line: &str) -> bool {
    line.trim_start().starts_with(char::is_alphabetic)
        && (indentation(line) == 0 || has_definition_keyword(line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_that_start_a_definition() {
        let cases = [
            ("int main() {", true),
            ("    pub async fn run() {", true),
            ("    if ready {", false),
            ("}", false),
            ("    # def old():", false),
        ];
        for (line, expected) in cases {
            assert_eq!(starts_definition(line), expected, "{line}");
        }
    }
}
