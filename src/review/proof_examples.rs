//! What a model needs to write a test that runs in this project: a real test, the set-up, and the language's version.

use super::context::ContextFinder;
use super::corpus::{CorpusFile, language_family};
use super::prompts::fenced;
use crate::domain::ids::CommitId;
use crate::domain::path::{below, folder_of, folders_above, join, stem};
use crate::domain::pattern::pattern;
use crate::domain::role::FileRole;
use crate::domain::text::clip;
use crate::error::Result;
use crate::git::Repo;

const EXAMPLE_CHARS: usize = 2_500;
/// A shorter file holds no test.
const SHORTEST_EXAMPLE_BYTES: usize = 20;
const SET_UP_FILES_SHOWN: usize = 2;
const MANIFESTS: [&str; 5] = [
    "pyproject.toml",
    "setup.cfg",
    "package.json",
    "Cargo.toml",
    "go.mod",
];

fn listing(file: &CorpusFile) -> String {
    format!(
        "{}\n{}\n",
        file.path,
        clip(file.text.content(), EXAMPLE_CHARS)
    )
}

/// `code_path` is the finding's file, and `proof_path` is where the proof will be laid.
pub fn tests_and_set_up(finder: &ContextFinder<'_>, code_path: &str, proof_path: &str) -> String {
    let corpus = finder.corpus;
    let with_role = |role: FileRole| {
        corpus.files.iter().filter(move |file| {
            FileRole::of(&file.path) == role
                && language_family(&file.path) == language_family(proof_path)
        })
    };
    let module = stem(code_path).trim_start_matches('_');
    let nearness = |file: &&CorpusFile| {
        (
            finder.subject.file(&file.path).is_some(),
            stem(&file.path).contains(module),
            file.text.content().contains(module),
            folder_of(&file.path) == folder_of(proof_path),
        )
    };
    let test = with_role(FileRole::Test)
        .filter(|file| file.text.content().len() >= SHORTEST_EXAMPLE_BYTES)
        .max_by_key(nearness);
    let set_up = with_role(FileRole::TestSetUp)
        .filter(|file| below(folder_of(&file.path), proof_path).is_some());
    let set_up: String = set_up.take(SET_UP_FILES_SHOWN).map(listing).collect();
    fenced(
        "The start of a test near it",
        &test.map(listing).unwrap_or_default(),
    ) + &fenced("The tests' set-up", &set_up)
}

/// What the manifests above `proof_path` say of the language's version and kind of modules.
pub fn language_version(repo: &Repo, head: &CommitId, proof_path: &str) -> Result<String> {
    let states_version = pattern!(
        r#"(?m)^\s*(?:requires-python|python_requires|rust-version|edition|go \d|"node":|"type":).{0,80}"#
    );
    let mut folders: Vec<&str> = folders_above(proof_path).collect();
    folders.reverse();
    let mut lines = String::new();
    for path in folders
        .into_iter()
        .flat_map(|folder| MANIFESTS.map(|name| join(folder, name)))
    {
        let content = repo.read(head, &path)?.unwrap_or_default();
        for found in states_version.find_iter(&String::from_utf8_lossy(&content)) {
            lines += &format!("{path}: {}\n", found.as_str().trim());
        }
    }
    Ok(fenced("The language's version", &lines))
}
