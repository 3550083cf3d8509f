//! Regular expressions that are checked when Tribunal is built, and compiled on first use.

/// A regular expression from a literal. A mistake in it fails the build.
macro_rules! pattern {
    ($text:literal) => {{
        // This closure is never called. It is here so that `lazy_regex` checks the literal.
        let _ = || lazy_regex::regex!($text);
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| $crate::domain::pattern::compile_as_ascii($text));
        &*PATTERN
    }};
}
pub(crate) use pattern;

/// Compiles with `\w`, `\d`, `\s` and `\b` meaning ASCII, which takes a fraction of the time and memory.
pub fn compile_as_ascii(pattern: &str) -> regex::Regex {
    const ASCII_CLASSES: [(&str, &str); 5] = [
        (r"\w", "[[:word:]]"),
        (r"\d", "[0-9]"),
        (r"\s", "[[:space:]]"),
        (r"\S", "[[:^space:]]"),
        (r"\b", r"(?-u:\b)"),
    ];
    const ESCAPED_BACKSLASH: &str = r"\\";
    let mut parts: Vec<String> = pattern.split(ESCAPED_BACKSLASH).map(String::from).collect();
    for part in &mut parts {
        for (class, ascii) in ASCII_CLASSES {
            *part = part.replace(class, ascii);
        }
    }
    regex::Regex::new(&parts.join(ESCAPED_BACKSLASH))
        .expect("the pattern was checked at build time")
}
