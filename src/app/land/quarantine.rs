//! Flaky tests that the queue ignores, each until its issue is closed or the maintainer releases it.

use super::stored::{QUARANTINE, Quarantined, queue_name, queue_names};
use crate::app::application::App;
use crate::app::open_change::OpenChange;
use crate::app::post::journal::WriteJournal;
use crate::app::pull_forge::forge_and_pull;
use crate::domain::ids::digest;
use crate::domain::issue::NewIssue;
use crate::domain::marker::Marker;
use crate::domain::run::{Run, TestResult};
use crate::domain::text::{clip, one_line};
use crate::error::{Error, Result};
use crate::render::defuse;

/// The tests in quarantine for the queue that `open` belongs in.
pub fn quarantined_tests(open: &OpenChange) -> Result<Vec<String>> {
    Ok(open
        .store
        .all(&QUARANTINE, &queue_name(open))?
        .into_iter()
        .map(|stored| stored.name)
        .collect())
}

pub fn quarantine(open: &OpenChange, run: &Run, test: &TestResult) -> Result<()> {
    let queue = queue_name(open);
    let mut issue = None;
    if open.change.pull.is_some() {
        let (forge, pull) = forge_and_pull(open)?;
        // The key names the base, so that a test which turns flaky again after its issue closed gets a new one.
        let marker = Marker::Flaky.line(&digest([&queue, &test.name, run.base.as_str()]));
        let name = one_line(&test.name);
        let explanation = format!(
            "`{}` failed and then passed on the same code, so the landing queue ignores it until this issue is closed.",
            name.replace('`', "'")
        );
        let new_issue = NewIssue {
            title: defuse::plain(&format!("Flaky test: {}", clip(&name, 200))),
            body: format!(
                "{}\n\n{}\n\n{marker}",
                defuse::foreign(&explanation),
                defuse::fenced("text", &clip(&test.detail, 3_000))
            ),
            assignees: Vec::new(),
        };
        issue = WriteJournal {
            store: &open.store,
            scope: &queue,
        }
        .file_issue(&*forge, &pull, &new_issue)?
        .issue_number;
    }
    open.store.put(
        &QUARANTINE,
        &queue,
        &test.name,
        &Quarantined {
            test: test.name.clone(),
            issue,
        },
    )
}

/// A test whose issue has been closed counts again.
pub fn release_closed(open: &OpenChange) -> Result<()> {
    let queue = queue_name(open);
    for stored in open.store.all(&QUARANTINE, &queue)? {
        let Some(number) = stored.value.issue else {
            continue;
        };
        let (forge, pull) = forge_and_pull(open)?;
        if forge.issue(&pull.repo, number)?.is_closed {
            open.store.remove(&QUARANTINE, &queue, &stored.name)?;
        }
    }
    Ok(())
}

pub fn release(app: &App, test: &str) -> Result<()> {
    let store = app.store()?;
    let mut was_found = false;
    for queue in queue_names(app)? {
        was_found |= store.get(&QUARANTINE, &queue, test)?.is_some();
        store.remove(&QUARANTINE, &queue, test)?;
    }
    if was_found {
        Ok(())
    } else {
        Err(Error::input(format!("{test} is not in quarantine"))
            .hint("`tribunal land status` lists those that are."))
    }
}
