//! Storing a run, together with those of its findings that are new.

use crate::app::import::import;
use crate::app::open_change::OpenChange;
use crate::app::run_findings::{findings_of, source_and_key, without_known_failures};
use crate::config::variable;
use crate::domain::run::{Outcome, Run, RunKind};
use crate::error::Result;
use crate::ingest::ImportBatch;
use std::collections::HashSet;

/// A run's text gets posted, and the name of a home folder is private.
pub fn without_home_folder(mut run: Run) -> Run {
    if let Some(home) = variable("HOME").filter(|home| home.len() > 1) {
        let details = run.tests.iter_mut().map(|test| &mut test.detail);
        for text in details
            .chain([&mut run.excerpt, &mut run.summary])
            .chain(&mut run.notes)
        {
            *text = text.replace(&format!("{home}/"), "~/");
        }
    }
    run
}

pub fn store_run(open: &mut OpenChange, run: Run) -> Result<()> {
    let run = without_home_folder(run);
    open.write(|open| {
        open.catch_up()?;
        let last = open
            .records
            .runs
            .iter()
            .rfind(|known| known.subject == run.subject);
        if last.is_none_or(|last| **last != run) {
            if let Some(shortened) =
                last.and_then(|replaced| replaced.shortened(&open.records.runs))
            {
                open.store.rewrite_last_run(&open.change.key, &shortened)?;
            }
            open.store.append(&open.change.key, [&run])?;
        }
        let mut raised = findings_of(&run);
        if run.kind == RunKind::Lint && !raised.is_empty() {
            // Two packages of a workspace can both check the same file.
            let known = open.finding_set()?.findings;
            let standing = known
                .iter()
                .filter(|finding| finding.is_standing_observation());
            let keys: HashSet<_> = standing
                .filter_map(|finding| source_and_key(finding.lead()))
                .collect();
            raised.retain(|finding| source_and_key(finding).is_none_or(|key| !keys.contains(&key)));
        } else if run.outcome == Outcome::NotCovered {
            // An upheld finding speaks for all the missed lines of its file.
            let mut upheld = open.finding_set()?.findings;
            upheld.retain(|finding| finding.state.is_upheld() && finding.is_raised_by(&run));
            raised.retain(|new| {
                upheld
                    .iter()
                    .all(|old| old.anchor.path() != new.anchor.path())
            });
        } else if run.outcome == Outcome::Regression {
            let known = open.finding_set()?.findings;
            raised = raised
                .into_iter()
                .filter_map(|finding| without_known_failures(&run, finding, &known))
                .collect();
        }
        let incoming = raised.into_iter().map(Into::into).collect();
        import(
            open,
            vec![ImportBatch {
                incoming,
                ..ImportBatch::default()
            }],
        )?;
        Ok(())
    })
}
