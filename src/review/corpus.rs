//! The head's source files, searched by name. Only the few files that matter are ever parsed.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::Subject;
use crate::domain::diff::{FileMode, Text, TreeEntry};
use crate::domain::ids::{CommitId, digest};
use crate::domain::path::RepoPath;
use crate::domain::path::extension;
use crate::domain::role::{FileRole, is_code};
use crate::error::Result;
use crate::git::Repo;
use crate::store::{Slot, Store};
use crate::syntax::Language;
use crate::syntax::symbols::{Symbol, symbols};

const SYMBOLS: Slot<Vec<Symbol>> = Slot::cache("symbols-1");
/// A larger file is data or a bundle.
const FILE_LIMIT: usize = 600_000;
const FILE_COUNT_LIMIT: usize = 60_000;
const LINE_LIMIT: usize = 400;
/// How many uses of one name are kept for each file.
const USES_A_FILE: usize = 40;

pub struct Source {
    pub path: RepoPath,
    pub text: Arc<Text>,
    entry: TreeEntry,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Use {
    pub file: usize,
    pub line: u32,
}

pub struct Corpus<'a> {
    pub files: Vec<Source>,
    store: &'a Store,
    parsed: RefCell<HashMap<usize, Arc<Vec<Symbol>>>>,
}

/// Languages that can name each other's symbols count as one.
pub fn family(path: &str) -> &str {
    match Language::of(path) {
        Some(Language::JavaScript | Language::TypeScript | Language::Tsx) => "js",
        Some(Language::C | Language::Cpp) => "c",
        Some(Language::Python) => "py",
        _ => extension(path),
    }
}

impl<'a> Corpus<'a> {
    pub fn read(repo: &Repo, store: &'a Store, head: &CommitId, subject: &Subject) -> Result<Self> {
        let changed: HashSet<&str> = subject
            .open_files()
            .filter(|changed| FileRole::of(&changed.file.path) != FileRole::Document)
            .map(|changed| family(&changed.file.path))
            .collect();
        let is_wanted = |(path, entry): &(RepoPath, TreeEntry)| {
            let is_borrowed = path
                .split('/')
                .any(|folder| matches!(folder, "vendor" | "node_modules" | "third_party" | "dist"))
                || path.contains(".min.");
            let is_relevant = is_code(path)
                || (changed.contains(family(path)) && FileRole::of(path) == FileRole::Other);
            matches!(entry.mode, FileMode::File | FileMode::Executable)
                && is_relevant
                && !is_borrowed
                && !subject.is_secret(path)
        };
        let mut listed: Vec<(RepoPath, TreeEntry)> =
            repo.listing(head)?.into_iter().filter(is_wanted).collect();
        listed.sort_by_key(|(path, _)| !changed.contains(family(path)));
        listed.truncate(FILE_COUNT_LIMIT);
        repo.fetch_blobs(listed.iter().map(|(_, entry)| entry.blob))?;
        let texts = repo.in_parallel(&listed, |repo, (_, entry)| {
            Ok(Some(repo.text(*entry)?).filter(|text| text.content().len() <= FILE_LIMIT))
        })?;
        let files = listed
            .into_iter()
            .zip(texts)
            .filter_map(|((path, entry), text)| {
                Some(Source {
                    path,
                    text: Arc::new(text?),
                    entry,
                })
            })
            .collect();
        Ok(Self {
            files,
            store,
            parsed: RefCell::default(),
        })
    }

    pub fn position(&self, path: &str) -> Option<usize> {
        self.files.iter().position(|source| source.path == path)
    }

    pub fn line(&self, at: Use) -> &str {
        self.files[at.file].text.line(at.line)
    }

    /// The lines on which each of `names` stands as a whole word.
    pub fn uses<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> HashMap<&'n str, Vec<Use>> {
        let names: Vec<&str> = names
            .into_iter()
            .collect::<HashSet<_>>()
            .into_iter()
            .collect();
        if names.is_empty() {
            return HashMap::new();
        }
        let Ok(searcher) = aho_corasick::AhoCorasick::builder()
            .match_kind(aho_corasick::MatchKind::LeftmostLongest)
            .build(&names)
        else {
            return HashMap::new();
        };
        let in_file = |(file, source): (usize, &Source)| {
            let (bytes, mut counts) = (source.text.content().as_bytes(), HashMap::new());
            let is_word = |at: Option<usize>| {
                at.and_then(|at| bytes.get(at))
                    .is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
            };
            let whole = searcher.find_iter(bytes).filter(|found| {
                !is_word(found.start().checked_sub(1)) && !is_word(Some(found.end()))
            });
            let kept = whole.filter(|found| {
                *counts
                    .entry(found.pattern())
                    .and_modify(|count| *count += 1)
                    .or_insert(1)
                    <= USES_A_FILE
            });
            let uses = kept.map(|found| {
                (
                    found.pattern().as_usize(),
                    Use {
                        file,
                        line: source.text.line_at(found.start()),
                    },
                )
            });
            uses.filter(|(_, at)| source.text.line(at.line).len() <= LINE_LIMIT)
                .collect::<Vec<_>>()
        };
        let mut uses: HashMap<&str, Vec<Use>> = HashMap::new();
        for (name, at) in self
            .files
            .par_iter()
            .enumerate()
            .flat_map_iter(in_file)
            .collect::<Vec<_>>()
        {
            uses.entry(names[name]).or_default().push(at);
        }
        uses.values_mut().for_each(Vec::dedup);
        uses
    }

    /// Parses those of `files` that no review has parsed before, all at once.
    pub fn parse(&self, files: impl IntoIterator<Item = usize>) {
        let key = |file: usize| {
            digest([
                &self.files[file].entry.blob.0[..],
                extension(&self.files[file].path).as_bytes(),
            ])
        };
        let mut parsed = self.parsed.borrow_mut();
        let mut unknown = Vec::new();
        for file in files.into_iter().collect::<HashSet<_>>() {
            match (
                parsed.contains_key(&file),
                Language::of(&self.files[file].path),
            ) {
                (true, _) => {}
                (_, None) => drop(parsed.insert(file, Arc::default())),
                (_, Some(language)) => {
                    match self.store.get(&SYMBOLS, &key(file), "").ok().flatten() {
                        Some(kept) => drop(parsed.insert(file, Arc::new(kept))),
                        None => unknown.push((file, language, self.files[file].text.clone())),
                    }
                }
            }
        }
        let fresh: Vec<_> = unknown
            .into_par_iter()
            .map(|(file, language, text)| (file, symbols(language, text.content())))
            .collect();
        if !fresh.is_empty() {
            // Without the cache, the next review only parses them again.
            let _ = self.store.transaction(|| {
                fresh.iter().try_for_each(|(file, symbols)| {
                    self.store.put(&SYMBOLS, &key(*file), "", symbols)
                })
            });
        }
        parsed.extend(
            fresh
                .into_iter()
                .map(|(file, symbols)| (file, Arc::new(symbols))),
        );
    }

    pub fn symbols(&self, file: usize) -> Arc<Vec<Symbol>> {
        self.parse([file]);
        self.parsed.borrow()[&file].clone()
    }
}
