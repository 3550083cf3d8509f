//! The languages that take probes. JavaScript stands for TypeScript too.

use crate::syntax::Language;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Python,
    JavaScript,
    Rust,
    Go,
}

impl Dialect {
    pub fn of(language: Language) -> Option<Self> {
        match language {
            Language::Python => Some(Self::Python),
            Language::JavaScript | Language::TypeScript | Language::Tsx => Some(Self::JavaScript),
            Language::Rust => Some(Self::Rust),
            Language::Go => Some(Self::Go),
            Language::Java | Language::C | Language::Cpp | Language::Ruby => None,
        }
    }
}

/// The white space before `offset` on its line, if nothing else comes before it there.
pub(super) fn indentation_before(source: &str, offset: usize) -> Option<&str> {
    let before = &source[source[..offset].rfind('\n').map_or(0, |end| end + 1)..offset];
    before.trim().is_empty().then_some(before)
}
