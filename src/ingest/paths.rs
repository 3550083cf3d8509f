//! Works out which file of the repository a tool means by a path.
//!
//! A tool may write an absolute path, one from another machine, backslashes, or the wrong case.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

use crate::domain::change::Change;
use crate::domain::path::{RepoPath, join};
use crate::error::Result;
use crate::git::Repo;

pub(super) struct PathResolver<'a> {
    repo: &'a Repo,
    change: &'a Change,
    /// The folder that the import was started in, from the repository's root.
    folder: &'a str,
    resolved: HashMap<String, Option<RepoPath>>,
    /// The head's paths by their lower-case form. It is built only when some path is not found as written.
    by_lower_case: Option<HashMap<String, Vec<RepoPath>>>,
}

impl<'a> PathResolver<'a> {
    pub fn new(repo: &'a Repo, change: &'a Change, folder: &'a str) -> Self {
        Self {
            repo,
            change,
            folder,
            resolved: HashMap::new(),
            by_lower_case: None,
        }
    }

    pub fn resolve(&mut self, written: &str) -> Result<Option<RepoPath>> {
        if let Some(path) = self.resolved.get(written) {
            return Ok(path.clone());
        }
        let path = self.search(written)?;
        self.resolved.insert(written.into(), path.clone());
        Ok(path)
    }

    fn search(&mut self, written: &str) -> Result<Option<RepoPath>> {
        if let Some(hash) = written.strip_prefix("#diff-") {
            return self.changed_file_with_hash(hash);
        }
        let root = self.repo.work_tree().and_then(|root| root.to_str());
        let candidates = candidates(written, root, self.folder);
        for candidate in &candidates {
            for commit in [&self.change.head, &self.change.base] {
                if self.repo.entry(commit, candidate)?.is_some() {
                    return Ok(Some(candidate.as_str().into()));
                }
            }
        }
        self.only_match_in_any_case(&candidates)
    }

    /// GitHub's links into a diff name a file by the SHA-256 of its path.
    fn changed_file_with_hash(&self, hash: &str) -> Result<Option<RepoPath>> {
        let files = self.repo.files(&self.change.base, &self.change.head)?;
        Ok(files
            .into_iter()
            .map(|file| file.path)
            .find(|path| sha256_hex(path) == hash))
    }

    fn only_match_in_any_case(&mut self, candidates: &[String]) -> Result<Option<RepoPath>> {
        let by_lower_case = match &mut self.by_lower_case {
            Some(index) => index,
            unbuilt => unbuilt.insert(index_by_lower_case(self.repo, self.change)?),
        };
        for candidate in candidates {
            if let Some([only]) = by_lower_case
                .get(&candidate.to_lowercase())
                .map(Vec::as_slice)
            {
                return Ok(Some(only.clone()));
            }
        }
        Ok(None)
    }
}

fn index_by_lower_case(repo: &Repo, change: &Change) -> Result<HashMap<String, Vec<RepoPath>>> {
    let mut index: HashMap<String, Vec<RepoPath>> = HashMap::new();
    for (path, _) in repo.listing(&change.head)? {
        index
            .entry(path.to_lowercase())
            .or_insert_with(|| Vec::with_capacity(1))
            .push(path);
    }
    Ok(index)
}

fn sha256_hex(text: &str) -> String {
    Sha256::digest(text)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// The repository paths that `written` may mean, the most likely first. `root` is the work tree's absolute path.
fn candidates(written: &str, root: Option<&str>, folder: &str) -> Vec<String> {
    let path = written.trim().replace('\\', "/");
    let normalised = join("", &path);
    let is_absolute = path.starts_with('/') || path.get(1..3) == Some(":/");
    if !is_absolute {
        let mut candidates = vec![written.into(), normalised.clone(), join(folder, &path)];
        // git writes these prefixes in a diff.
        let unprefixed = normalised
            .strip_prefix("a/")
            .or(normalised.strip_prefix("b/"));
        candidates.extend(unprefixed.map(String::from));
        return candidates;
    }
    if let Some(inside) = root.and_then(|root| path.strip_prefix(root)) {
        return vec![join("", inside)];
    }
    // A path from another machine, such as a CI job's, ends with the path that is meant.
    let mut candidates = vec![normalised.clone()];
    for (slash, _) in normalised.match_indices('/') {
        candidates.push(normalised[slash + 1..].into());
    }
    candidates
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_written_path_has_several_possible_meanings() {
        let cases: [(&str, &[&str]); 5] = [
            ("/home/repo/src/a.py", &["src/a.py"]),
            ("/ci/src/a.py", &["ci/src/a.py", "src/a.py", "a.py"]),
            ("C:\\src\\a.py", &["C:/src/a.py", "src/a.py", "a.py"]),
            ("./../a.py", &["./../a.py", "../a.py", "a.py"]),
            ("b/a.py", &["b/a.py", "b/a.py", "web/b/a.py", "a.py"]),
        ];
        for (written, expected) in cases {
            assert_eq!(
                candidates(written, Some("/home/repo/"), "web"),
                expected,
                "{written}"
            );
        }
    }
}
