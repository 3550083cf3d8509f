//! Which file of the repository a tool means by a path.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

use crate::domain::change::Change;
use crate::error::Result;
use crate::git::Repo;

pub(super) struct Paths<'a> {
    repo: &'a Repo,
    change: &'a Change,
    /// The folder that the import was started in, from the repository's root.
    folder: &'a str,
    known: HashMap<String, Option<String>>,
    /// Every path of the head by its lower-case file name, listed only if a path is not found as written.
    by_name: Option<HashMap<String, Vec<String>>>,
}

impl<'a> Paths<'a> {
    pub(super) fn new(repo: &'a Repo, change: &'a Change, folder: &'a str) -> Self {
        Self {
            repo,
            change,
            folder,
            known: HashMap::new(),
            by_name: None,
        }
    }

    pub(super) fn resolve(&mut self, written: &str) -> Result<Option<String>> {
        if !self.known.contains_key(written) {
            let found = self.search(written)?;
            self.known.insert(written.into(), found);
        }
        Ok(self.known[written].clone())
    }

    fn search(&mut self, written: &str) -> Result<Option<String>> {
        if let Some(hash) = written.strip_prefix("#diff-") {
            // GitHub's links into a diff name a file by the SHA-256 of its path.
            let hashed = |path: &str| {
                Sha256::digest(path)
                    .iter()
                    .map(|byte| format!("{byte:02x}"))
                    .collect::<String>()
            };
            let files = self.repo.files(&self.change.base, &self.change.head)?;
            return Ok(files
                .into_iter()
                .map(|file| String::from(file.path))
                .find(|path| hashed(path) == hash));
        }
        let path = written.trim().replace('\\', "/");
        let is_absolute = path.starts_with('/') || path.get(1..3) == Some(":/");
        let relative = normalised(&path);
        let mut candidates = vec![relative.clone()];
        if is_absolute {
            // A path from another machine, such as a CI job's, ends with the path that is meant.
            let here = self
                .repo
                .work_tree()
                .and_then(|root| path.strip_prefix(root.to_str()?))
                .map(normalised);
            let tails = relative
                .match_indices('/')
                .map(|(at, _)| relative[at + 1..].to_owned());
            candidates = here.map_or_else(
                || candidates.into_iter().chain(tails).collect(),
                |here| vec![here],
            );
        } else {
            candidates.insert(0, written.into());
            candidates.push(normalised(&format!("{}/{path}", self.folder)));
            candidates.extend(
                ["a/", "b/"]
                    .iter()
                    .filter_map(|prefix| relative.strip_prefix(prefix))
                    .map(String::from),
            );
        }
        for candidate in &candidates {
            for commit in [&self.change.head, &self.change.base] {
                if self.repo.entry(commit, candidate)?.is_some() {
                    return Ok(Some(candidate.clone()));
                }
            }
        }
        if self.by_name.is_none() {
            let mut by_name: HashMap<String, Vec<String>> = HashMap::new();
            for (path, _) in self.repo.listing(&self.change.head)? {
                by_name
                    .entry(crate::domain::path::file_name(&path).to_lowercase())
                    .or_default()
                    .push(path.into());
            }
            self.by_name = Some(by_name);
        }
        Ok(self.only_one_in_any_case(&candidates))
    }

    fn only_one_in_any_case(&mut self, candidates: &[String]) -> Option<String> {
        let name = |path: &str| crate::domain::path::file_name(path).to_lowercase();
        let by_name = self.by_name.as_ref()?;
        candidates
            .iter()
            .map(|candidate| candidate.to_lowercase())
            .find_map(|candidate| {
                let mut matches = by_name
                    .get(&name(&candidate))?
                    .iter()
                    .filter(|path| path.to_lowercase() == candidate);
                matches.next().filter(|_| matches.next().is_none()).cloned()
            })
    }
}

fn normalised(path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
