//! Source code that is damaged, as it is in the middle of an edit.

use proptest::prelude::*;
use proptest::sample::select;

use super::probes::with_everything_added;
use super::{Language, doc_examples, lock_files, plain_functions, rust_tests, symbols, test_names};
use crate::fuzzing::{damage, seeded};

#[rustfmt::skip]
const SOURCES: &[(&str, &str)] = &[
    ("a.py", "\"\"\"About.\"\"\"\nclass A:\n    def test_f(self, n=1):\n        \"\"\"\n        >>> f(1)\n        2\n        \"\"\"\n        if n < 2 and not n: return n + 1\n        elif n: n -= 1\n"),
    ("a.ts", "export const f = (n: number) => n < 2 ? n + 1 : 0;\ntest('f', () => { if (!f(1)) return; else g(); switch (1) { case 1: break; } });\n"),
    ("a.rs", "/// ```\n/// f(1);\n/// ```\npub fn f(n: u8, s: &str) -> u8 { match n { 0 if s < \"\" => 1, _ => n + 1 } }\n#[cfg(test)]\nmod tests { #[test] fn t() {} }\n"),
    ("a.go", "package a\nfunc F(a, b int) (int, error) {\n\tif a < b && b > 0 {\n\t\treturn a + 1, nil\n\t}\n\tfor a > 0 { a-- }\n}\nfunc TestF(t *testing.T) {}\n"),
];

#[rustfmt::skip]
const LOCK_FILES: &[(&str, &str)] = &[
    ("Cargo.lock", "[[package]]\nname = 'a'\nversion = '1.0.0'\nsource = 'registry+https://r.example'\n"),
    ("package-lock.json", r#"{"packages": {"node_modules/@s/a": {"version": "1.0.0", "resolved": "https://r.example/@s/a/-/a-1.0.0.tgz"}}}"#),
    ("yarn.lock", "\"@s/a@^1\":\n  version \"1.0.0\"\n  resolved \"https://r.example/@s/a/-/a-1.0.0.tgz#9\"\n"),
    ("pnpm-lock.yaml", "packages:\n\n  '@s/a@1.0.0':\n    resolution: {integrity: c}\n"),
];

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn what_is_found_in_damaged_code_lies_within_it((path, source) in select(SOURCES), damage in damage()) {
        let (language, damaged) = (Language::of(path).unwrap(), damage.done_to(source));
        prop_assert!(symbols::symbols(language, &damaged).iter().all(|symbol| damaged.contains(&symbol.name)));
        prop_assert!(plain_functions::plain_functions(path, &damaged).len() <= 2);
        prop_assert!(test_names::declared_tests(path, &damaged).iter().all(|name| damaged.contains(name)));
        prop_assert!(rust_tests::test_items(&damaged).into_iter().all(|item| damaged.get(item).is_some()));
        let restored = doc_examples::with_examples_of(path, &damaged, &damaged);
        prop_assert_eq!(doc_examples::examples(path, &restored), doc_examples::examples(path, &damaged));
        prop_assert!(with_everything_added(language, &damaged).len() >= damaged.len());
    }

    #[test]
    fn a_damaged_lock_file_gives_no_more_packages_than_lines((path, text) in select(LOCK_FILES), damage in damage()) {
        let damaged = damage.done_to(text);
        prop_assert!(lock_files::locked_packages(path, &damaged).unwrap_or_default().len() <= damaged.lines().count());
    }
}
