//! The corpus: the head's source files, held in memory so that they can be searched for names.
//!
//! A file is parsed only when its definitions are needed, and the result is cached in the store.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, MatchKind};
use rayon::prelude::*;

use super::subject::Subject;
use crate::domain::diff::{FileMode, Text, TreeEntry};
use crate::domain::ids::{CommitId, digest};
use crate::domain::path::{RepoPath, extension};
use crate::domain::role::{FileRole, is_code};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::store::{Slot, Store};
use crate::syntax::Language;
use crate::syntax::symbols::{Symbol, symbols};

const SYMBOLS: Slot<Vec<Symbol>> = Slot::cache("symbols-2");
/// A larger file is data or a bundle.
const FILE_BYTES: usize = 600_000;
const FILE_COUNT_LIMIT: usize = 60_000;
/// A longer line is data or minified code.
const LINE_BYTES: usize = 400;
/// How many uses of one name are kept for each file.
const USES_PER_FILE: usize = 40;
const THIRD_PARTY_FOLDERS: &[&str] = &["vendor", "node_modules", "third_party", "dist"];

pub struct CorpusFile {
    pub path: RepoPath,
    pub text: Arc<Text>,
    entry: TreeEntry,
}

impl CorpusFile {
    fn cache_key(&self) -> String {
        digest([&self.entry.blob.0[..], extension(&self.path).as_bytes()])
    }
}

/// One line of the corpus.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CorpusLine {
    /// An index into [`Corpus::files`].
    pub file: usize,
    pub number: u32,
}

/// For each name, the lines that contain it, in the order of the corpus.
pub type UsesByName<'n> = HashMap<&'n str, Vec<CorpusLine>>;

pub struct Corpus {
    pub files: Vec<CorpusFile>,
    index_by_path: HashMap<RepoPath, usize>,
    store: Rc<Store>,
    symbols_by_file: RefCell<HashMap<usize, Arc<Vec<Symbol>>>>,
}

/// Names the language of a file. Languages that can use each other's symbols share one name.
pub fn language_family(path: &str) -> &str {
    match Language::of(path) {
        Some(Language::JavaScript | Language::TypeScript | Language::Tsx) => "js",
        Some(Language::C | Language::Cpp) => "c",
        Some(Language::Python) => "py",
        _ => extension(path),
    }
}

impl Corpus {
    pub fn read(repo: &Repo, store: Rc<Store>, head: &CommitId, subject: &Subject) -> Result<Self> {
        let changed_families: HashSet<&str> = subject
            .reviewable_files()
            .filter(|changed| changed.role() != FileRole::Document)
            .map(|changed| language_family(changed.path()))
            .collect();
        let mut listing = repo.listing(head)?;
        listing.retain(|(path, entry)| {
            matches!(entry.mode, FileMode::File | FileMode::Executable)
                && is_worth_searching(path, &changed_families)
                && !subject.is_secret(path)
        });
        listing.sort_by_key(|(path, _)| !changed_families.contains(language_family(path)));
        Self::of_files(repo, store, listing)
    }

    /// Only the files whose symbols the file at `path` can use.
    pub fn for_language_of(
        repo: &Repo,
        store: Rc<Store>,
        head: &CommitId,
        path: &str,
    ) -> Result<Self> {
        let families = HashSet::from([language_family(path)]);
        let mut listing = repo.listing(head)?;
        listing.retain(|(other, entry)| {
            matches!(entry.mode, FileMode::File | FileMode::Executable)
                && families.contains(language_family(other))
                && is_worth_searching(other, &families)
        });
        Self::of_files(repo, store, listing)
    }

    fn of_files(
        repo: &Repo,
        store: Rc<Store>,
        mut listing: Vec<(RepoPath, TreeEntry)>,
    ) -> Result<Self> {
        listing.truncate(FILE_COUNT_LIMIT);

        repo.fetch_blobs(listing.iter().map(|(_, entry)| entry.blob))?;
        let texts = repo.in_parallel(&listing, |repo, (_, entry)| {
            let text = repo.text(*entry)?;
            Ok((text.content().len() <= FILE_BYTES).then_some(text))
        })?;
        let mut files = Vec::new();
        for ((path, entry), text) in listing.into_iter().zip(texts) {
            match text {
                Some(text) => files.push(CorpusFile {
                    path,
                    text: Arc::new(text),
                    entry,
                }),
                None => tracing::debug!(%path, "too large to search for context"),
            }
        }
        Ok(Self {
            index_by_path: files
                .iter()
                .map(|file| file.path.clone())
                .zip(0..)
                .collect(),
            files,
            store,
            symbols_by_file: RefCell::default(),
        })
    }

    pub fn index_of(&self, path: &str) -> Option<usize> {
        self.index_by_path.get(path).copied()
    }

    pub fn path_of(&self, line: CorpusLine) -> &str {
        &self.files[line.file].path
    }

    pub fn text_of(&self, line: CorpusLine) -> &str {
        self.files[line.file].text.line(line.number)
    }

    /// The lines that contain each of `names` as a whole word.
    pub fn uses<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Result<UsesByName<'n>> {
        let distinct: HashSet<&str> = names.into_iter().collect();
        let names = Vec::from_iter(distinct);
        let mut uses = UsesByName::new();
        if names.is_empty() {
            return Ok(uses);
        }
        let searcher = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(&names)
            .map_err(|error| {
                Error::unfinished("there are too many names to search for").caused_by(error)
            })?;
        let matches_by_file: Vec<_> = self
            .files
            .par_iter()
            .map(|file| whole_word_matches(&searcher, &file.text))
            .collect();
        for (file, matches) in matches_by_file.into_iter().enumerate() {
            for (name_index, number) in matches {
                uses.entry(names[name_index])
                    .or_default()
                    .push(CorpusLine { file, number });
            }
        }
        for lines in uses.values_mut() {
            lines.dedup();
        }
        Ok(uses)
    }

    /// The definitions in a file. There are none if Tribunal cannot parse its language.
    pub fn symbols(&self, file: usize) -> Arc<Vec<Symbol>> {
        self.load_symbols([file]);
        self.symbols_by_file.borrow()[&file].clone()
    }

    /// There are none for a file that is not in the corpus, such as a deleted one.
    pub fn symbols_of(&self, path: &str) -> Arc<Vec<Symbol>> {
        self.index_of(path)
            .map(|file| self.symbols(file))
            .unwrap_or_default()
    }

    /// Loads the definitions of several files, and parses those that are not cached in parallel.
    pub fn load_symbols(&self, files: impl IntoIterator<Item = usize>) {
        let mut loaded = self.symbols_by_file.borrow_mut();
        let missing: HashSet<usize> = files
            .into_iter()
            .filter(|file| !loaded.contains_key(file))
            .collect();
        let mut to_parse = Vec::new();
        for index in missing {
            let file = &self.files[index];
            let Some(language) = Language::of(&file.path) else {
                loaded.insert(index, Arc::default());
                continue;
            };
            if let Some(cached) = self.cached_symbols(file) {
                loaded.insert(index, Arc::new(cached));
            } else {
                to_parse.push((index, language, file.text.content()));
            }
        }
        if to_parse.is_empty() {
            return;
        }
        let parsed: Vec<(usize, Vec<Symbol>)> = to_parse
            .into_par_iter()
            .map(|(index, language, content)| (index, symbols(language, content)))
            .collect();
        if let Err(error) = self.cache_symbols(&parsed) {
            tracing::debug!(%error, "definitions were not cached, so the next review parses them again");
        }
        for (index, symbols) in parsed {
            loaded.insert(index, Arc::new(symbols));
        }
    }

    fn cached_symbols(&self, file: &CorpusFile) -> Option<Vec<Symbol>> {
        self.store.get(&SYMBOLS, &file.cache_key(), "").unwrap_or_else(|error| {
            tracing::debug!(path = %file.path, %error, "cached definitions are unreadable, so the file is parsed");
            None
        })
    }

    fn cache_symbols(&self, parsed: &[(usize, Vec<Symbol>)]) -> Result<()> {
        self.store.transaction(|| {
            for (index, symbols) in parsed {
                self.store
                    .put(&SYMBOLS, &self.files[*index].cache_key(), "", symbols)?;
            }
            Ok(())
        })
    }
}

/// Code is searched always, and any other format only if the change edits a file of that format.
fn is_worth_searching(path: &str, changed_families: &HashSet<&str>) -> bool {
    let is_third_party = path
        .split('/')
        .any(|folder| THIRD_PARTY_FOLDERS.contains(&folder))
        || path.contains(".min.");
    if is_third_party {
        return false;
    }
    is_code(path)
        || (changed_families.contains(language_family(path))
            && FileRole::of(path) == FileRole::Other)
}

/// Each match as the index of its name in `searcher`, and its line number.
fn whole_word_matches(searcher: &AhoCorasick, text: &Text) -> Vec<(usize, u32)> {
    let bytes = text.content().as_bytes();
    let mut counts: HashMap<usize, usize> = HashMap::new();
    let mut matches = Vec::new();
    for found in searcher.find_iter(bytes) {
        let before = bytes[..found.start()].last();
        let after = bytes.get(found.end());
        if before.is_some_and(is_word_byte) || after.is_some_and(is_word_byte) {
            continue;
        }
        let name_index = found.pattern().as_usize();
        let count = counts.entry(name_index).or_default();
        *count += 1;
        if *count > USES_PER_FILE {
            continue;
        }
        let number = text.line_at(found.start());
        if text.line(number).len() <= LINE_BYTES {
            matches.push((name_index, number));
        }
    }
    matches
}

fn is_word_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_words_match() {
        let searcher = AhoCorasick::new(["load", "save"]).unwrap();
        let text = Text::new("load()\nreload(load_all)\nx.save".into());
        assert_eq!(whole_word_matches(&searcher, &text), [(0, 1), (1, 3)]);
    }

    #[test]
    fn own_code_and_changed_formats_are_searched() {
        let changed_families = HashSet::from(["yaml"]);
        let cases = [
            ("src/a.py", true),
            ("vendor/a.py", false),
            ("web/a.min.js", false),
            ("deploy/a.yaml", true),
            ("deploy/a.json", false),
        ];
        for (path, expected) in cases {
            assert_eq!(
                is_worth_searching(path, &changed_families),
                expected,
                "{path}"
            );
        }
    }
}
