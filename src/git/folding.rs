//! Which files start folded. The rules come from the base, so that a change cannot hide its own files.

use std::collections::BTreeSet;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::Repo;
use crate::domain::diff::FileChange;
use crate::domain::ids::CommitId;
use crate::domain::role::is_lock_file;

/// Patterns as git reads them: one without a slash matches a name at any depth, and `dir/` all below it.
pub fn path_patterns<'a>(
    patterns: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSetBuilder::new();
    for (folder, pattern) in patterns {
        let depth = if pattern.trim_end_matches('/').contains('/') {
            ""
        } else {
            "**/"
        };
        let below = if pattern.ends_with('/') { "**" } else { "" };
        let glob = format!(
            "{}{depth}{}{below}",
            globset::escape(folder),
            pattern.trim_start_matches('/')
        );
        set.add(GlobBuilder::new(&glob).literal_separator(true).build()?);
    }
    set.build()
}

pub struct Folding {
    patterns: GlobSet,
    /// For each pattern, whether it marks files as generated or takes that back.
    generated: Vec<bool>,
}

impl Folding {
    /// Reads the `.gitattributes` files of `base` that can bear on `files`.
    pub fn of(repo: &Repo, base: &CommitId, files: &[FileChange], configured: &[String]) -> Self {
        let parents = files.iter().flat_map(|file| {
            file.path
                .match_indices('/')
                .map(|(at, _)| &file.path[..=at])
        });
        let mut rules: Vec<(&str, String, bool)> = Vec::new();
        for folder in parents.chain([""]).collect::<BTreeSet<_>>() {
            let Ok(Some(bytes)) = repo.read(base, &format!("{folder}.gitattributes")) else {
                continue;
            };
            let text = encoding_rs::UTF_8.decode(&bytes).0;
            rules.extend(
                text.lines()
                    .filter_map(rule)
                    .map(|(pattern, generated)| (folder, pattern.into(), generated)),
            );
        }
        rules.extend(configured.iter().map(|pattern| ("", pattern.clone(), true)));
        rules.retain(|(folder, pattern, _)| {
            globset::Glob::new(&format!("{}{pattern}", globset::escape(folder))).is_ok()
        });
        Self {
            patterns: path_patterns(
                rules
                    .iter()
                    .map(|(folder, pattern, _)| (*folder, pattern.as_str())),
            )
            .unwrap_or_default(),
            generated: rules.iter().map(|(.., generated)| *generated).collect(),
        }
    }

    /// Why a file starts folded. Moving a file to a folded name does not fold it.
    pub fn reason(&self, file: &FileChange) -> Option<&'static str> {
        let reason = |path: &str| match self.patterns.matches(path).last() {
            Some(last) => self.generated[*last].then_some("generated"),
            None => is_lock_file(path).then_some("lock file"),
        };
        reason(file.old_path()).and(reason(&file.path))
    }
}

fn rule(line: &str) -> Option<(&str, bool)> {
    let mut words = line.split_whitespace();
    let pattern = words.next().filter(|pattern| !pattern.starts_with('#'))?;
    words.find_map(|attribute| match attribute {
        "linguist-generated" | "linguist-generated=true" | "-diff" => Some((pattern, true)),
        "-linguist-generated" | "linguist-generated=false" => Some((pattern, false)),
        _ => None,
    })
}
