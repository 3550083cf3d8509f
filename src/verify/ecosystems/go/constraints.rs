//! Build constraints: the tags and platforms that a Go file is built for.

use std::collections::BTreeSet;

use crate::domain::path::stem;
use crate::domain::pattern::pattern;
use crate::domain::text::identifiers;

const SYSTEMS: [&str; 15] = [
    "linux",
    "darwin",
    "windows",
    "freebsd",
    "netbsd",
    "openbsd",
    "dragonfly",
    "solaris",
    "illumos",
    "aix",
    "plan9",
    "android",
    "ios",
    "wasip1",
    "js",
];
/// Tags that Go sets by itself, and those that by convention keep a file out of every build.
const BUILT_IN_TAGS: [&str; 26] = [
    "ignore", "tools", "generate", "cgo", "gc", "gccgo", "race", "msan", "asan", "unix", "wasm",
    "zos", "hurd", "amd64", "arm", "arm64", "loong64", "mips", "mipsle", "mips64", "mips64le",
    "ppc64", "ppc64le", "riscv64", "s390x", "sparc64",
];

/// The names that a file's `//go:build` line, or its older `// +build` line, mentions without `!`.
fn names_not_negated(source: &str) -> Vec<String> {
    let Some(line) = pattern!(r"(?m)^//(?:go:build| ?\+build) (.*)").captures(source) else {
        return Vec::new();
    };
    let positive = pattern!(r"!\s*(?:\([^)]*\)|[\w.]+)|\bgo1\.\d+|goexperiment\.\w+")
        .replace_all(&line[1], "");
    identifiers(&positive).map(String::from).collect()
}

/// The project's own tags that a file needs.
pub fn optional_tags(source: &str) -> BTreeSet<String> {
    names_not_negated(source)
        .into_iter()
        .filter(|name| !SYSTEMS.contains(&name.as_str()) && !BUILT_IN_TAGS.contains(&name.as_str()))
        .collect()
}

/// Go reads a system from the end of a name, as in `a_linux.go`, `a_linux_arm64.go` and `a_linux_test.go`.
fn system_in_file_name(path: &str) -> Option<&str> {
    let (_, suffixes) = stem(path).trim_end_matches("_test").split_once('_')?;
    let mut from_the_end = suffixes.rsplit('_');
    let last = from_the_end.next()?;
    let is_architecture = last == "386" || BUILT_IN_TAGS.contains(&last);
    let name = if is_architecture {
        from_the_end.next()?
    } else {
        last
    };
    SYSTEMS.contains(&name).then_some(name)
}

/// Another system than this one, if the file is only built there.
pub fn other_system(path: &str, source: &str) -> Option<&'static str> {
    let here = if cfg!(target_os = "macos") {
        "darwin"
    } else {
        "linux"
    };
    let mut names = names_not_negated(source);
    names.extend(system_in_file_name(path).map(String::from));
    if names.iter().any(|name| name == here || name == "unix") {
        return None;
    }
    SYSTEMS
        .into_iter()
        .find(|system| names.iter().any(|name| name == system))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_projects_own_tags_are_optional() {
        let tags =
            optional_tags("//go:build (extra || e2e) && !purego && linux && go1.21\npackage a");
        assert_eq!(Vec::from_iter(tags), ["e2e", "extra"]);
    }

    #[test]
    fn a_file_names_its_system_in_its_name_or_its_constraint() {
        assert_eq!(other_system("a/file_windows_test.go", ""), Some("windows"));
        assert_eq!(other_system("a_plan9_amd64.go", ""), Some("plan9"));
        assert_eq!(other_system("a_unix.go", "//go:build plan9"), Some("plan9"));
        assert_eq!(other_system("parse_windows_path.go", ""), None);
        assert_eq!(other_system("a.go", "// +build js,!linux"), Some("js"));
        assert_eq!(other_system("windows.go", ""), None);
        assert_eq!(
            other_system("a.go", "//go:build plan9 && !windows"),
            Some("plan9")
        );
    }
}
