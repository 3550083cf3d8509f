//! Turning the calls that an adapter recorded into scripts.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::script::{Script, ScriptStep};
use crate::domain::path::RepoPath;
use crate::error::Result;
use crate::verify::probing::take_files;
use crate::verify::workspace::Workspace;

/// Of the earlier calls on an object, this many of the latest are kept.
const HISTORY_LENGTH: usize = 6;
const MOST_STEPS: usize = 16;

#[derive(Deserialize)]
struct RecordedCall {
    #[serde(flatten)]
    step: ScriptStep,
    test_file: String,
    /// The step that made the object whose method this is.
    target: Option<u64>,
    raised: bool,
}

/// A call that a test makes.
#[derive(Clone, Serialize, Deserialize)]
pub struct SeedCall {
    pub script: Script,
    pub test_file: RepoPath,
    /// The change adds or edits that test, or its data.
    pub is_edited: bool,
}

pub fn read_seeds(workspace: &Workspace) -> Result<Vec<SeedCall>> {
    let mut seeds = Vec::new();
    for text in take_files(workspace, "calls-")? {
        let mut log = CallLog::default();
        // A process that is stopped leaves half a line.
        for call in text
            .lines()
            .filter_map(|line| serde_json::from_str::<RecordedCall>(line).ok())
        {
            let id = call.step.id;
            log.steps.insert(id, call.step);
            if let Some(test_file) = workspace.repo_path(&call.test_file) {
                let mut scripts: Vec<Script> = [false, true]
                    .into_iter()
                    .filter_map(|with_history| log.script_of(id, with_history))
                    .collect();
                scripts.dedup();
                seeds.extend(scripts.into_iter().map(|script| SeedCall {
                    script,
                    test_file: test_file.clone(),
                    is_edited: false,
                }));
            }
            if let Some(target) = call.target.filter(|_| !call.raised) {
                log.history.entry(target).or_default().push(id);
            }
        }
    }
    Ok(seeds)
}

#[derive(Default)]
struct CallLog {
    steps: HashMap<u64, ScriptStep>,
    /// For each object, the calls of its methods so far.
    history: BTreeMap<u64, Vec<u64>>,
}

impl CallLog {
    fn script_of(&self, last: u64, with_history: bool) -> Option<Script> {
        let mut needed = BTreeSet::from([last]);
        let mut pending = vec![last];
        while let Some(id) = pending.pop() {
            let mut earlier = self.steps.get(&id)?.value.results_used();
            if with_history && let Some(history) = self.history.get(&id) {
                earlier.extend(history.iter().rev().take(HISTORY_LENGTH));
            }
            pending.extend(earlier.into_iter().filter(|id| needed.insert(*id)));
            if needed.len() > MOST_STEPS {
                return None;
            }
        }
        let script = Script {
            steps: needed.iter().map(|id| self.steps[id].clone()).collect(),
        };
        script.is_complete().then_some(script)
    }
}
