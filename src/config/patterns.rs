//! Path patterns, as the settings and `.gitattributes` write them.
//!
//! A pattern is a glob. One with no inner slash matches a name at any depth, and `dir/` matches all that is in `dir`.

use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};

use crate::error::{Error, Result};

/// A list of patterns. The default list is empty, and matches nothing.
#[derive(Clone, Debug, Default)]
pub struct PathPatterns {
    globs: GlobSet,
    ignores_case: bool,
}

impl PathPatterns {
    /// Patterns that start at the repository's root. One bad pattern makes the whole list an error.
    pub fn new(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        Self::in_folders(patterns.into_iter().map(|pattern| ("", pattern)))
    }

    /// Like `new`, for guards that must also hold on a file system that ignores letter case.
    pub fn ignoring_case(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let mut globs = GlobSetBuilder::new();
        for pattern in patterns {
            let pattern = pattern.as_ref();
            let glob = glob("", &pattern.to_lowercase());
            globs.add(glob.map_err(|error| bad_pattern(pattern, error))?);
        }
        Self::build(&globs, true)
    }

    /// Patterns that each start at a folder. A folder is empty for the root, and otherwise ends in `/`.
    pub fn in_folders<'a>(
        patterns: impl IntoIterator<Item = (&'a str, impl AsRef<str>)>,
    ) -> Result<Self> {
        let mut globs = GlobSetBuilder::new();
        for (folder, pattern) in patterns {
            let pattern = pattern.as_ref();
            globs.add(glob(folder, pattern).map_err(|error| bad_pattern(pattern, error))?);
        }
        Self::build(&globs, false)
    }

    fn build(globs: &GlobSetBuilder, ignores_case: bool) -> Result<Self> {
        let globs = globs
            .build()
            .map_err(|error| Error::input(error.to_string()).caused_by(error))?;
        Ok(Self {
            globs,
            ignores_case,
        })
    }

    /// Whether `pattern` can be part of a list.
    pub fn is_valid(pattern: &str) -> bool {
        glob("", pattern).is_ok()
    }

    /// A pattern in which no character of `path` has a special meaning.
    pub fn literal(path: &str) -> String {
        globset::escape(path).replace('\\', r"\\")
    }

    pub fn is_match(&self, path: &str) -> bool {
        if self.ignores_case {
            self.globs.is_match(path.to_lowercase())
        } else {
            self.globs.is_match(path)
        }
    }

    /// The index of the last pattern that matches `path`.
    pub fn last_match(&self, path: &str) -> Option<usize> {
        if self.ignores_case {
            self.globs.matches(path.to_lowercase()).pop()
        } else {
            self.globs.matches(path).pop()
        }
    }
}

fn glob(folder: &str, pattern: &str) -> Result<Glob, globset::Error> {
    let has_inner_slash = pattern.trim_end_matches('/').contains('/');
    let mut glob = PathPatterns::literal(folder);
    if !has_inner_slash {
        glob.push_str("**/");
    }
    glob.push_str(pattern.trim_start_matches('/'));
    if pattern.ends_with('/') {
        glob.push_str("**");
    }
    GlobBuilder::new(&glob).literal_separator(true).build()
}

/// Names the pattern as it was written, and not the glob that was made from it.
fn bad_pattern(pattern: &str, error: globset::Error) -> Error {
    Error::input(format!("error parsing glob '{pattern}': {}", error.kind())).caused_by(error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_as_git_reads_them() {
        let cases = [
            ("*.sql", "db/a.sql", true),
            ("/*.sql", "db/a.sql", false),
            ("db/*.sql", "db/a.sql", true),
            ("db/*.sql", "db/old/a.sql", false),
            ("db/*.sql", "app/db/a.sql", false),
            ("dist/", "web/dist/js/a.js", true),
            ("dist/", "distant/a.js", false),
            ("Makefile", "makefile", false),
        ];
        for (pattern, path, expected) in cases {
            let patterns = PathPatterns::new([pattern]).unwrap();
            assert_eq!(patterns.is_match(path), expected, "{pattern} on {path}");
        }
    }

    #[test]
    fn one_bad_pattern_is_an_error_for_the_list() {
        let error = PathPatterns::new(["good/", "bad["]).unwrap_err();
        assert!(error.message.contains("'bad['"), "{error}");
    }

    #[test]
    fn case_can_be_ignored() {
        let patterns = PathPatterns::ignoring_case(["AGENTS.md"]).unwrap();
        assert!(patterns.is_match("docs/Agents.MD"));
    }

    #[test]
    fn a_literal_matches_its_own_path() {
        for path in ["docs/[draft.md", "docs/{a,b}.md", r"docs/a\"] {
            let patterns = PathPatterns::new([PathPatterns::literal(path)]).unwrap();
            assert!(patterns.is_match(path), "{path}");
        }
    }
}
