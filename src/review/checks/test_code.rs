//! Recognises tests, assertions and skips in lines of code.

use crate::domain::diff::Text;
use crate::domain::path::extension;
use crate::domain::pattern::pattern;
use crate::domain::role::{FileRole, is_code};
use crate::review::names::is_comment;

/// The line on which a file's tests start: 1 in a test file, or the test module's line in a Rust source file.
pub(super) fn first_test_line(path: &str, text: &Text) -> Option<u32> {
    match FileRole::of(path) {
        FileRole::Test if is_code(path) => Some(1),
        FileRole::Source if extension(path) == "rs" => (1..=text.len()).find(|number| {
            text.line(*number).starts_with("#[cfg(test)]") && text.line(number + 1).contains("mod ")
        }),
        _ => None,
    }
}

/// The name of the test whose definition starts on line `number`.
pub(super) fn test_defined_at(text: &Text, number: u32) -> Option<&str> {
    let line = text.line(number);
    let named_as_test = pattern!(
        r#"(?x) ^\s* (?:
            (?:async\x20)? def\x20 (test\w*) \(      # Python
            | func\x20 (Test\w+) \(                  # Go
            | (?:it|test) \( \s* ["'`](.+?)["'`] ,   # JavaScript
        )"#
    );
    let above = text.line(number - 1);
    let found = match named_as_test.captures(line) {
        Some(found) => found,
        None if above.contains("test]") || above.contains("@Test") => {
            pattern!(r"(?:fn|void) (\w+)\(").captures(line)?
        }
        None => return None,
    };
    let (_, [name]) = found.extract();
    Some(name)
}

pub(super) fn is_assertion(line: &str) -> bool {
    let assertion = pattern!(
        r"(?x) \bassert[\w.]*!?\s*\( | ^\s*assert\s | \bexpect\s*\( | \brequire\.[A-Z] | \bt\.(Error|Fatal)
        | \.raises\( | \b(EXPECT|ASSERT)_ | \.should\b
        | \bt\.(equal|same|strictSame|deepEqual|is|not\w*|ok|true|false|match|error|throws\w*|rejects|pass)\(    # tap and ava"
    );
    !is_comment(line) && assertion.is_match(line)
}

/// Whether an assertion compares with one exact value.
pub(super) fn is_exact(assertion: &str) -> bool {
    let exact = pattern!(
        r"(?x) == | assert_eq! | [aA]ssert\.?(Equal|strictEqual|deepEqual)
        | \.to(Be|Equal|StrictEqual)\( | \bt\.(equal|same|strictSame|deepEqual|is)\("
    );
    exact.is_match(assertion) && !assertion.contains("== True")
}

/// Whether an assertion accepts almost any value.
pub(super) fn is_vague(assertion: &str) -> bool {
    pattern!(
        r"(?x) assert!? \(? \x20? [Tt]rue\b
        | is\x20not\x20None \s*$
        | assertIsNotNone | assertNotNull | toBeDefined | toBeTruthy
        | \.is_(ok|some)\(\)\)
        | or\x20True\b | \bt\.(match|ok)\(
        | ^\s* assert\x20 [\w.]+ (\([^()]*\))? \s*$    # assert value, or assert call(x)"
    )
    .is_match(assertion)
}

/// Whether `line` stops a test from running. `.only` stops all the others.
pub(super) fn is_skip(line: &str) -> bool {
    let has_condition =
        pattern!(r"xfail\(\s*\w").is_match(line) && !pattern!(r"xfail\(\s*\w+=[^=]").is_match(line);
    !has_condition
        && pattern!(
            r"(?x) ^\s* (
            @(pytest\.mark\.|unittest\.)? (skip|xfail)\b | pytest\.skip\( | self\.skipTest\(
            | \#\[ignore\b
            | @(Disabled|Ignore)\b
            | (it|test|describe)\.(skip|only)\( | x(it|describe)\(
            | t\.Skip(Now)?\(
        )"
        )
        .is_match(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_is_named_by_its_first_line() {
        let cases = [
            ("\nasync def test_sum():", Some("test_sum")),
            ("\nfunc TestSum(t *testing.T) {", Some("TestSum")),
            ("\n  it('adds up', () => {", Some("adds up")),
            ("#[test]\nfn sums() {", Some("sums")),
            ("@Test\nvoid sums() {", Some("sums")),
            ("\nfn helper() {", None),
        ];
        for (content, expected) in cases {
            assert_eq!(
                test_defined_at(&Text::new(content.into()), 2),
                expected,
                "{content}"
            );
        }
    }

    #[test]
    fn assertions_are_exact_or_vague() {
        let cases = [
            ("assert total == 3", true, false),
            ("expect(total).toEqual(3)", true, false),
            ("assert total is not None", false, true),
            ("    assert total(1)", false, true),
            ("assert!(total.is_ok())", false, true),
            ("assert total > 3", false, false),
        ];
        for (line, exact, vague) in cases {
            assert!(is_assertion(line), "{line}");
            assert_eq!((is_exact(line), is_vague(line)), (exact, vague), "{line}");
        }
    }

    #[test]
    fn skips_are_recognised() {
        for line in [
            "@pytest.mark.skip",
            "  #[ignore]",
            "it.only('x')",
            "\tt.SkipNow()",
            "@Disabled",
        ] {
            assert!(is_skip(line), "{line}");
        }
        assert!(!is_skip("@pytest.mark.skipif(WINDOWS)"));
        assert!(!is_skip("@pytest.mark.xfail(WINDOWS, reason='x')"));
        assert!(is_skip("@pytest.mark.xfail(reason='x')"));
    }
}
