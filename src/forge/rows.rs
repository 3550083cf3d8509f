//! Rows of the backlog, for a forge that must be asked about each pull request on its own.

use super::types::{OpenPull, PullFacts, PullPaths};
use crate::domain::backlog::{BacklogRow, Mergeable, PREVIEW_LENGTH};
use crate::domain::change::{PullState, pull_key};
use crate::domain::conversation::CheckState;
use crate::domain::diff::DiffSize;
use crate::domain::path::RepoPath;
use crate::domain::target::Target;
use crate::domain::text::clip;
use crate::error::Result;
use crate::runtime::concurrently;

pub const REQUESTS_AT_ONCE: usize = 6;
const ROWS_PER_PAGE: usize = 24;

/// Reads the row of each of `pulls`, several at a time, and passes them on a page at a time.
pub fn read_rows<T: Sync>(
    pulls: &[T],
    read_row: impl Fn(&T) -> Result<BacklogRow> + Sync,
    on_page: &mut dyn FnMut(Vec<BacklogRow>),
) -> Result<()> {
    for page in pulls.chunks(ROWS_PER_PAGE) {
        on_page(
            concurrently(REQUESTS_AT_ONCE, page, &read_row)
                .into_iter()
                .collect::<Result<_>>()?,
        );
    }
    Ok(())
}

/// A row whose size, checks and reviews are not known.
pub fn basic_row(facts: &PullFacts, viewer: &str) -> BacklogRow {
    let pull = &facts.pull;
    BacklogRow {
        key: pull_key(&pull.host, &pull.repo, pull.number),
        target: Target::Pull {
            host: Some(pull.host.clone()),
            repo: Some(pull.repo.clone()),
            number: pull.number,
        },
        title: facts.title.clone(),
        preview: clip(&facts.description, PREVIEW_LENGTH).into(),
        author: facts.author.clone(),
        url: Some(pull.url.clone()),
        base_name: facts.base_name.clone(),
        head: facts.head.clone(),
        created_at: pull
            .created_at
            .parse()
            .map_or(0, jiff::Timestamp::as_second),
        size: DiffSize::default(),
        files: 0,
        checks: CheckState::Unknown,
        mergeable: Mergeable::Unknown,
        is_draft: pull.state == PullState::Draft,
        is_mine: facts.author.eq_ignore_ascii_case(viewer),
        review_requested: false,
        reviewed: None,
        undecided: None,
    }
}

/// Reads the whole list of files of each of `pulls`, several at a time.
pub fn read_paths(
    pulls: &[&OpenPull],
    read_files: impl Fn(u64) -> Result<Vec<RepoPath>> + Sync,
) -> Result<Vec<PullPaths>> {
    let read = |pull: &&OpenPull| {
        Ok(PullPaths {
            number: pull.number,
            head: pull.head.clone(),
            paths: read_files(pull.number)?,
            has_more_paths: false,
        })
    };
    concurrently(REQUESTS_AT_ONCE, pulls, read)
        .into_iter()
        .collect()
}
