//! Which tests reached which probes and mutants.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::verify::probing::{TestRef, take_files};
use crate::verify::workspace::Workspace;

#[derive(Default, Serialize, Deserialize)]
pub struct Hits {
    tests: Vec<TestRef>,
    /// For each probe or mutant that was reached, indexes of `tests`.
    by_id: BTreeMap<usize, BTreeSet<usize>>,
}

impl Hits {
    /// Adds what the probes' runtime has written since the last call.
    pub fn collect(&mut self, workspace: &Workspace) -> Result<()> {
        let mut index_of: HashMap<TestRef, usize> = self.tests.iter().cloned().zip(0..).collect();
        for text in take_files(workspace, "hits-")? {
            for line in text.lines() {
                let mut fields = line.splitn(3, '\t');
                let (Some(Ok(id)), Some(file), Some(name)) =
                    (fields.next().map(str::parse), fields.next(), fields.next())
                else {
                    continue;
                };
                let index = *index_of
                    .entry(TestRef {
                        file: workspace.repo_path(file),
                        name: name.into(),
                    })
                    .or_insert_with_key(|test| {
                        self.tests.push(test.clone());
                        self.tests.len() - 1
                    });
                self.by_id.entry(id).or_default().insert(index);
            }
        }
        Ok(())
    }

    pub fn has(&self, id: usize) -> bool {
        self.by_id.contains_key(&id)
    }

    /// The tests that are known to have reached `id`.
    pub fn tests_of(&self, id: usize) -> impl Iterator<Item = &TestRef> {
        self.reached_by(id)
            .filter(|test| **test != TestRef::default())
    }

    /// Whether `id` was also reached outside any test, or by a test that the runtime could not name.
    pub fn has_unknown_test(&self, id: usize) -> bool {
        self.reached_by(id).any(|test| *test == TestRef::default())
    }

    fn reached_by(&self, id: usize) -> impl Iterator<Item = &TestRef> {
        self.by_id
            .get(&id)
            .into_iter()
            .flatten()
            .map(|index| &self.tests[*index])
    }
}
