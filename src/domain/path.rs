//! Paths inside a repository: relative to its root, with `/` between the parts on every system.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;

use relative_path::{Component, RelativePath};
use serde::{Deserialize, Serialize};

/// The path of a file or folder from the repository's root. The root itself is the empty path.
///
/// Paths sort as text, which is git's order.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RepoPath(String);

impl RepoPath {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Deref for RepoPath {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl AsRef<str> for RepoPath {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl AsRef<std::path::Path> for RepoPath {
    fn as_ref(&self) -> &std::path::Path {
        self.0.as_ref()
    }
}

impl Borrow<str> for RepoPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl From<String> for RepoPath {
    fn from(path: String) -> Self {
        Self(path)
    }
}

impl From<&str> for RepoPath {
    fn from(path: &str) -> Self {
        Self(path.into())
    }
}

impl From<RepoPath> for String {
    fn from(path: RepoPath) -> Self {
        path.0
    }
}

impl PartialEq<str> for RepoPath {
    fn eq(&self, other: &str) -> bool {
        self.0 == other
    }
}

impl PartialEq<&str> for RepoPath {
    fn eq(&self, other: &&str) -> bool {
        self.0 == *other
    }
}

impl PartialEq<RepoPath> for &str {
    fn eq(&self, other: &RepoPath) -> bool {
        *self == other.0
    }
}

impl PartialEq<RepoPath> for str {
    fn eq(&self, other: &RepoPath) -> bool {
        self == other.0
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

pub fn file_name(path: &str) -> &str {
    RelativePath::new(path).file_name().unwrap_or("")
}

/// The folder that holds `path`.
pub fn folder_of(path: &str) -> &str {
    RelativePath::new(path)
        .parent()
        .map_or("", RelativePath::as_str)
}

/// A file's name up to its first dot, so that `sum.test.js` gives `sum`.
pub fn stem(path: &str) -> &str {
    let name = file_name(path);
    name.split_once('.').map_or(name, |(stem, _)| stem)
}

/// A file's name after its last dot. Unlike the standard library, this gives `env` for `.env`.
pub fn extension(path: &str) -> &str {
    file_name(path)
        .rsplit_once('.')
        .map_or("", |(_, extension)| extension)
}

/// The folders that hold `path`, from the nearest to the root.
pub fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    folder_and_above(folder_of(path))
}

/// `folder` itself, and then the folders that hold it, up to the root.
pub fn folder_and_above(folder: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder), |folder| {
        (!folder.is_empty()).then(|| folder_of(folder))
    })
}

/// `name` inside `folder`, with any `.` and `..` resolved.
pub fn join(folder: &str, name: &str) -> String {
    RelativePath::new(folder)
        .join_normalized(name)
        .into_string()
}

/// `path` as seen from `folder`, if it is that folder or lies inside it.
pub fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    let inside = RelativePath::new(path).strip_prefix(folder).ok()?;
    Some(inside.as_str())
}

/// Whether `path`, joined to a checkout, stays inside it and out of any `.git`.
pub fn is_inside_checkout(path: &str) -> bool {
    let is_plain = |part: Component<'_>| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
    !path.is_empty() && !path.starts_with('/') && RelativePath::new(path).components().all(is_plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_of_a_path() {
        let cases = [
            ("web/sum.test.js", "web", "sum.test.js", "sum", "js"),
            ("Makefile", "", "Makefile", "Makefile", ""),
            ("a.b/.env", "a.b", ".env", "", "env"),
            ("", "", "", "", ""),
        ];
        for (path, folder, name, first, last) in cases {
            let parts = (
                folder_of(path),
                file_name(path),
                stem(path),
                extension(path),
            );
            assert_eq!(parts, (folder, name, first, last), "{path}");
        }
    }

    #[test]
    fn a_path_is_below_whole_folder_names_only() {
        let cases = [
            ("src", "src/a/b.rs", Some("a/b.rs")),
            ("src", "src2/b.rs", None),
            ("", "b.rs", Some("b.rs")),
            ("src", "src", Some("")),
        ];
        for (folder, path, expected) in cases {
            assert_eq!(below(folder, path), expected, "{path} in {folder}");
        }
    }

    #[test]
    fn joining_resolves_dots() {
        let cases = [
            ("", "a", "a"),
            ("a", "", "a"),
            ("a/b", "../c", "a/c"),
            ("a", "./b", "a/b"),
        ];
        for (folder, name, expected) in cases {
            assert_eq!(join(folder, name), expected);
        }
    }

    #[test]
    fn paths_that_leave_a_checkout_are_recognised() {
        for path in [
            "",
            "/etc/passwd",
            "../a",
            "a/../../b",
            ".git/config",
            "a/.GIT/hooks/x",
        ] {
            assert!(!is_inside_checkout(path), "{path}");
        }
        assert!(is_inside_checkout("a/.gitignore"));
    }
}
