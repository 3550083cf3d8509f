//! The names of the tests that a Rust or Go file declares. Their runners say nothing of a test that is compiled out.

use crate::domain::path::extension;
use crate::domain::pattern::pattern;

pub fn declared_tests(path: &str, source: &str) -> Vec<String> {
    let declaration = match extension(path) {
        "rs" => pattern!(r"#\[(?:\w+::)?test\]\s*(?:#\[.*\]\s*)*(?:async )?fn (\w+)"),
        "go" => pattern!(r"(?m)^func ((?:Test|Example|Fuzz)\w*)\("),
        _ => return Vec::new(),
    };
    let names = declaration
        .captures_iter(source)
        .map(|found| found[1].to_owned());
    names.filter(|name| name != "TestMain").collect()
}
