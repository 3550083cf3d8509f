//! Pairs each changed test file with the changed code that it tests, so that a model sees them together.

use std::collections::{HashMap, HashSet};

use super::names::{is_compound, searchable_names};
use super::subject::{ChangedFile, Subject};
use crate::domain::path::{folder_of, stem};
use crate::domain::role::FileRole;

/// The reviewable files in groups: each file of product code followed by its tests, and then each other file alone.
///
/// Product code comes first, so that a cap on tokens leaves out what matters least.
pub fn files_with_their_tests(subject: &Subject) -> Vec<Vec<&ChangedFile>> {
    let sources: Vec<&ChangedFile> = subject.source_files().collect();
    let mut sources_by_name: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, source) in sources.iter().enumerate() {
        for name in changed_names(source) {
            sources_by_name.entry(name).or_default().push(index);
        }
    }

    let mut groups: Vec<Vec<&ChangedFile>> = sources.iter().map(|source| vec![*source]).collect();
    let mut others = Vec::new();
    for changed in subject
        .reviewable_files()
        .filter(|changed| changed.role() != FileRole::Source)
    {
        match changed
            .role()
            .is_test()
            .then(|| tested_source(changed, &sources, &sources_by_name))
        {
            Some(Some(index)) => groups[index].push(changed),
            _ => others.push(changed),
        }
    }
    others.sort_by_key(|changed| {
        (
            changed.role() == FileRole::Document,
            changed.role().is_test(),
        )
    });
    groups.extend(others.into_iter().map(|changed| vec![changed]));
    groups
}

fn changed_names(changed: &ChangedFile) -> HashSet<&str> {
    let lines = changed.added_lines().chain(changed.removed_lines());
    lines
        .flat_map(|(_, line)| searchable_names(line))
        .filter(|name| is_compound(name))
        .collect()
}

/// The source that the test is named after, or else the one whose changed lines share the most names with the test's.
fn tested_source(
    test: &ChangedFile,
    sources: &[&ChangedFile],
    sources_by_name: &HashMap<&str, Vec<usize>>,
) -> Option<usize> {
    let mut shared_names = vec![0; sources.len()];
    for name in changed_names(test) {
        for index in sources_by_name.get(name).into_iter().flatten() {
            shared_names[*index] += 1;
        }
    }
    let test_name = stem(test.path());
    (0..sources.len()).max_by_key(|&index| {
        let path = sources[index].path();
        let module = stem(path).trim_start_matches('_');
        let named_after = if test_name.contains(module) {
            module.len()
        } else {
            0
        };
        (
            named_after,
            shared_names[index],
            folder_of(path) == folder_of(test.path()),
        )
    })
}
