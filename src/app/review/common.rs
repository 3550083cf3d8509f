//! What every step of a review needs: the code to read, the description, and a way to store its findings.

use crate::app::OpenChange;
use crate::app::conversation::stored_conversation;
use crate::app::import::import;
use crate::domain::answer::{Answer, Stance};
use crate::domain::claim::RawFinding;
use crate::domain::ids::FindingId;
use crate::domain::text::clip;
use crate::error::Result;
use crate::git::Repo;
use crate::ingest::ImportBatch;
use crate::review::chunks::numbered_diff;
use crate::review::code::CodeUnderReview;
use crate::review::context::ContextFinder;
use crate::review::prompts::fenced;
use crate::review::subject::ChangedFile;

const DESCRIPTION_CHARS: usize = 3_000;
const ISSUE_LIMIT: usize = 3;
const ISSUE_CHARS: usize = 1_500;
/// The most of one file's diff that is shown with a question about something else.
const DIFF_CHARS: usize = 12_000;
const TEST_FILES_SHOWN: usize = 2;

/// The change's title, description and linked issues, as a part of a prompt.
pub(super) fn describe_change(open: &OpenChange) -> Result<String> {
    let change = &open.change;
    let mut text = format!(
        "{}\n{}",
        change.title,
        clip(&change.description, DESCRIPTION_CHARS)
    );
    for issue in stored_conversation(open)?.issues.iter().take(ISSUE_LIMIT) {
        let body = clip(&issue.body, ISSUE_CHARS);
        text.push_str(&format!(
            "\n\nLinked issue #{}: {}\n{body}",
            issue.number, issue.title
        ));
    }
    Ok(fenced("The change's description", &text))
}

/// The diff of one file. If that is too long with whole functions, it has only the lines around each edit.
pub(super) fn diff_of(finder: &ContextFinder<'_>, changed: &ChangedFile) -> String {
    let edits = &changed.diff.edits;
    let diff = numbered_diff(changed, edits, &finder.corpus.symbols_of(changed.path()));
    if diff.len() <= DIFF_CHARS {
        return diff;
    }
    clip(&numbered_diff(changed, edits, &[]), DIFF_CHARS).into()
}

/// The result has handles of its own, so that `open` can be written to while the code is in use.
pub(super) fn read_code(open: &OpenChange) -> Result<CodeUnderReview> {
    let repo = Repo::open(open.repo.git_dir())?;
    CodeUnderReview::read(repo, open.store.clone(), &open.change, &open.rules)
}

/// Returns how many of the findings are new.
pub(super) fn store_findings(
    open: &mut OpenChange,
    raw_findings: Vec<RawFinding>,
) -> Result<usize> {
    let batch = ImportBatch {
        incoming: raw_findings.into_iter().map(Into::into).collect(),
        ..ImportBatch::default()
    };
    Ok(import(open, vec![batch])?.added)
}

/// The diffs of the first few changed test files, since what the change's own tests expect says what it intends.
pub(super) fn diff_of_tests(finder: &ContextFinder<'_>, except: Option<&str>) -> String {
    finder
        .subject
        .reviewable_files()
        .filter(|changed| changed.role().is_test() && Some(changed.path()) != except)
        .take(TEST_FILES_SHOWN)
        .map(|changed| diff_of(finder, changed))
        .collect()
}

pub(super) fn store_answer(
    open: &OpenChange,
    finding: &FindingId,
    stance: Stance,
    text: String,
) -> Result<()> {
    let answer = Answer {
        finding: finding.clone(),
        head: open.change.head.clone(),
        stance,
        text,
    };
    open.store.append(&open.change.key, [&answer])?;
    Ok(())
}
