//! Which files start *folded*, with their diff hidden: generated files and lock files.
//!
//! The rules come from the base, so that a change cannot hide its own files.

use std::collections::BTreeSet;

use super::repo::{Repo, or_logged};
use crate::config::PathPatterns;
use crate::domain::diff::FileChange;
use crate::domain::ids::CommitId;
use crate::domain::role::is_lock_file;

/// One pattern from a `.gitattributes` file or from the settings.
struct FoldingRule<'a> {
    /// Where the pattern starts: empty for the root, and otherwise ending in `/`.
    folder: &'a str,
    pattern: String,
    /// Whether it marks files as generated, or takes that mark back.
    is_generated: bool,
}

pub struct Folding {
    patterns: PathPatterns,
    /// For each pattern, its rule's `is_generated`.
    is_generated: Vec<bool>,
}

impl Folding {
    /// Reads the `.gitattributes` files of `base` that apply to `files`, and adds the `configured` patterns.
    ///
    /// A rule that cannot be read is logged and skipped, so its files are shown in full.
    pub fn of(repo: &Repo, base: &CommitId, files: &[FileChange], configured: &[String]) -> Self {
        let mut rules = Vec::new();
        for folder in folders_of(files) {
            let file = repo.read(base, &format!("{folder}.gitattributes"));
            if let Some(bytes) = or_logged(file, "read a .gitattributes file") {
                let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
                rules.extend(text.lines().filter_map(|line| parse_rule(folder, line)));
            }
        }
        for pattern in configured {
            rules.push(FoldingRule {
                folder: "",
                pattern: pattern.clone(),
                is_generated: true,
            });
        }
        Self::from_rules(&rules)
    }

    fn from_rules(rules: &[FoldingRule<'_>]) -> Self {
        let patterns =
            PathPatterns::in_folders(rules.iter().map(|rule| (rule.folder, &rule.pattern)));
        Self {
            patterns: or_logged(patterns, "combine the patterns of generated files"),
            is_generated: rules.iter().map(|rule| rule.is_generated).collect(),
        }
    }

    /// Why a file starts folded. Moving a file to a folded name does not fold it.
    pub fn reason(&self, file: &FileChange) -> Option<&'static str> {
        self.reason_for_path(file.old_path())?;
        self.reason_for_path(&file.path)
    }

    fn reason_for_path(&self, path: &str) -> Option<&'static str> {
        match self.patterns.last_match(path) {
            Some(index) => self.is_generated[index].then_some("generated"),
            None => is_lock_file(path).then_some("lock file"),
        }
    }
}

/// Every folder above `files`. An outer folder sorts before an inner one, so that the inner folder's rules win.
fn folders_of(files: &[FileChange]) -> BTreeSet<&str> {
    let mut folders = BTreeSet::from([""]);
    for file in files {
        for (slash, _) in file.path.match_indices('/') {
            folders.insert(&file.path[..=slash]);
        }
    }
    folders
}

/// Reads one line of the `.gitattributes` in `folder`. `None` if the line says nothing about generated files.
fn parse_rule<'a>(folder: &'a str, line: &str) -> Option<FoldingRule<'a>> {
    let mut words = line.split_whitespace();
    let pattern = words.next().filter(|pattern| !pattern.starts_with('#'))?;
    let is_generated = words.find_map(|attribute| match attribute {
        "linguist-generated" | "linguist-generated=true" | "-diff" => Some(true),
        "-linguist-generated" | "linguist-generated=false" => Some(false),
        _ => None,
    })?;
    if !PathPatterns::is_valid(pattern) {
        tracing::debug!(folder, "skipping a bad pattern in .gitattributes");
        return None;
    }
    Some(FoldingRule {
        folder,
        pattern: pattern.into(),
        is_generated,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_rule_that_matches_decides() {
        let lines = [
            ("", "*.js linguist-generated"),
            ("", "bad[ linguist-generated"),
            ("", "# *.py -diff"),
            ("", "go.sum linguist-generated=false"),
            ("src/", "*.js text -linguist-generated"),
        ];
        let rules: Vec<_> = lines
            .into_iter()
            .filter_map(|(folder, line)| parse_rule(folder, line))
            .collect();
        let folding = Folding::from_rules(&rules);
        let cases = [
            ("dist/a.js", Some("generated")),
            ("src/ui/a.js", None),
            ("a.py", None),
            ("Cargo.lock", Some("lock file")),
            ("go.sum", None),
        ];
        for (path, expected) in cases {
            assert_eq!(folding.reason_for_path(path), expected, "{path}");
        }
    }
}
