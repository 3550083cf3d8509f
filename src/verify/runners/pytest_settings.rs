//! Which files a project's settings have pytest collect. It ignores these settings for a file that it is given by name.

use globset::GlobSet;

use crate::domain::path::folders_above;
use crate::domain::pattern::pattern;
use crate::git::folding::path_patterns;

pub(super) struct Collection {
    settings: String,
    wanted: Option<GlobSet>,
    left_out: GlobSet,
}

/// The words of a list in TOML or INI.
fn listed<'a>(settings: &'a str, key: &str) -> Vec<&'a str> {
    let lists = pattern!(
        r"(?m)^(?:ini_options\.)?(testpaths|addopts|norecursedirs|python_files) *= *(\[[^\]]*|.*(?:\n[ \t]+.*)*)"
    );
    let lists = lists.captures_iter(settings).filter(|list| &list[1] == key);
    let lines = lists
        .filter_map(|list| list.get(2))
        .flat_map(|list| list.as_str().lines());
    let words = lines
        .filter_map(|line| line.split('#').next())
        .flat_map(|line| pattern!(r"[\w.*?/-]+").find_iter(line));
    words
        .map(|word| word.as_str().trim_start_matches("./"))
        .collect()
}

impl Collection {
    pub(super) fn new(settings: String) -> Self {
        let matcher = |patterns: &[&str]| {
            path_patterns(
                patterns
                    .iter()
                    .map(|pattern| ("", pattern.trim_end_matches('/'))),
            )
        };
        let paths = listed(&settings, "testpaths");
        let wanted = matcher(&paths)
            .ok()
            .filter(|_| !paths.is_empty() && !paths.contains(&"."));
        let options = listed(&settings, "addopts");
        let ignored = options
            .windows(2)
            .filter(|pair| matches!(pair[0], "--ignore" | "--ignore-glob"));
        // These are paths from the root, where `norecursedirs` names folders at any depth.
        let ignored: Vec<String> = ignored.map(|pair| format!("/{}", pair[1])).collect();
        let left_out = [
            listed(&settings, "norecursedirs"),
            ignored.iter().map(String::as_str).collect(),
        ]
        .concat();
        Self {
            wanted,
            left_out: matcher(&left_out).unwrap_or_default(),
            settings,
        }
    }

    /// Whether it collects doctests, or files that `is_test` does not know.
    pub(super) fn has_other_tests(&self, is_test: fn(&str) -> bool) -> bool {
        let names = listed(&self.settings, "python_files");
        self.settings.contains("--doctest-modules")
            || names
                .iter()
                .any(|name| name.ends_with(".py") && !is_test(name))
    }

    /// `path` is from the project's root.
    pub(super) fn takes(&self, path: &str) -> bool {
        let is_in = |set: &GlobSet| {
            folders_above(path)
                .chain([path])
                .any(|place| !place.is_empty() && set.is_match(place))
        };
        self.wanted.as_ref().is_none_or(is_in) && !is_in(&self.left_out)
    }
}
