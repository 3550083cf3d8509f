//! Works out which file of the repository a tool means by a path.
//!
//! A tool may write an absolute path, one from another machine, backslashes, the wrong case, or a path from the
//! folder that it ran in.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

use crate::domain::change::Change;
use crate::domain::path::{RepoPath, file_name, join};
use crate::error::Result;
use crate::git::Repo;

pub(super) struct PathResolver<'a> {
    repo: &'a Repo,
    change: &'a Change,
    /// The folder that the import was started in, from the repository's root.
    folder: &'a str,
    /// By the path as written, and its report's folder.
    resolved: HashMap<(String, Option<String>), Option<RepoPath>>,
    /// The head's paths by the lower-case name of their file. It is built only when some path is not found as written.
    by_name: Option<HashMap<String, Vec<RepoPath>>>,
}

impl<'a> PathResolver<'a> {
    pub fn new(repo: &'a Repo, change: &'a Change, folder: &'a str) -> Self {
        Self {
            repo,
            change,
            folder,
            resolved: HashMap::new(),
            by_name: None,
        }
    }

    pub fn resolve(
        &mut self,
        written: &str,
        report_folder: Option<&str>,
    ) -> Result<Option<RepoPath>> {
        let key = (written.to_owned(), report_folder.map(String::from));
        if let Some(path) = self.resolved.get(&key) {
            return Ok(path.clone());
        }
        let path = self.search(written, report_folder)?;
        self.resolved.insert(key, path.clone());
        Ok(path)
    }

    fn search(&mut self, written: &str, report_folder: Option<&str>) -> Result<Option<RepoPath>> {
        if let Some(hash) = written.strip_prefix("#diff-") {
            return self.changed_file_with_hash(hash);
        }
        let root = self.repo.work_tree().and_then(|root| root.to_str());
        let mut candidates = candidates(written, root, self.folder);
        let relative = written.trim().replace('\\', "/");
        if let Some(folder) = report_folder
            && !relative.starts_with('/')
        {
            candidates.insert(0, join(folder, &relative));
        }
        for candidate in &candidates {
            for commit in [&self.change.head, &self.change.base] {
                if self.repo.entry(commit, candidate)?.is_some() {
                    return Ok(Some(candidate.as_str().into()));
                }
            }
        }
        self.only_loose_match(&candidates, &join("", &relative))
    }

    /// GitHub's links into a diff name a file by the SHA-256 of its path.
    fn changed_file_with_hash(&self, hash: &str) -> Result<Option<RepoPath>> {
        let files = self.repo.files(&self.change.base, &self.change.head)?;
        Ok(files
            .into_iter()
            .map(|file| file.path)
            .find(|path| sha256_hex(path) == hash))
    }

    /// The one file that is a candidate in another letter case, or else the one whose path ends with `ending`.
    fn only_loose_match(
        &mut self,
        candidates: &[String],
        ending: &str,
    ) -> Result<Option<RepoPath>> {
        let by_name = match &mut self.by_name {
            Some(index) => index,
            unbuilt => unbuilt.insert(index_by_name(self.repo, self.change)?),
        };
        let namesakes = by_name
            .get(&file_name(ending).to_lowercase())
            .map_or(&[][..], Vec::as_slice);
        let only = |is_meant: &dyn Fn(&str) -> bool| {
            let mut matches = namesakes.iter().filter(|path| is_meant(path));
            matches.next().filter(|_| matches.next().is_none()).cloned()
        };
        let in_any_case =
            |candidate: &String| only(&|path| path.to_lowercase() == candidate.to_lowercase());
        let ending = format!("/{ending}");
        Ok(candidates
            .iter()
            .find_map(in_any_case)
            .or_else(|| only(&|path| path.ends_with(&ending))))
    }
}

fn index_by_name(repo: &Repo, change: &Change) -> Result<HashMap<String, Vec<RepoPath>>> {
    let mut index: HashMap<String, Vec<RepoPath>> = HashMap::new();
    for (path, _) in repo.listing(&change.head)? {
        index
            .entry(file_name(&path).to_lowercase())
            .or_default()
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
