//! Jobs that keep the review screen up to date: they read findings from the store, and files from git.

use crate::domain::diff::FileChange;
use crate::domain::role::is_lock_file;
use std::time::Duration;

use crate::app::viewing::{self, ChangePart, CommitRange, FileReader};
use crate::app::{seen, unfinished};
use crate::tui::console::{Console, Ui};
use crate::tui::diff::{DiffView, FileRequest};
use crate::tui::findings::{FindingIndex, Loading};
use crate::tui::message::{Outbox, Work};
use crate::tui::review::ReviewScreen;

/// Work that nobody waits for starts this much later, so that every core is free to colour the first screen.
pub const WAIT_FOR_FIRST_COLOURS: Duration = Duration::from_millis(60);

/// Applies `change` to the diff, unless it shows other commits than `range` by now.
pub fn reply_to_diff(
    outbox: &Outbox<Console>,
    range: &CommitRange,
    change: impl FnOnce(&mut DiffView) + Send + 'static,
) {
    let range = range.clone();
    outbox.reply_to_review(move |review, _| {
        if review.diff.range == range {
            change(&mut review.diff);
        }
    });
}

/// Shows whatever others have written to the store.
pub fn reload(review: &mut ReviewScreen, ui: &mut Ui) {
    let part = review.shown_part();
    let has_failed = matches!(review.findings.loading, Loading::Failed(_));
    ui.named_store_job("reload", move |open, outbox| {
        if open.catch_up()? || has_failed {
            let index = FindingIndex::read(open, part.as_ref())?;
            outbox.reply_to_review(|review, _| review.set_findings(index));
        }
        let unfinished = unfinished::unfinished_work(open)?;
        let new_head = seen::newer_head(open)?;
        outbox.reply_to_review(|review, _| {
            review.unfinished = unfinished;
            review.new_head = new_head;
        });
        Ok(())
    });
}

/// Has the files on screen read and coloured.
pub fn request_visible_files(review: &mut ReviewScreen, ui: &mut Ui) {
    let excerpt = review
        .findings
        .current()
        .and_then(|finding| finding.related.first());
    let needs = review.diff.take_needs(excerpt);
    // The reader takes its newest job first, so the visible files go last.
    read_files(&review.diff.range, needs.nearby_files, ui);
    read_files(&review.diff.range, needs.visible_files, ui);
    if !needs.colours.is_empty() {
        ui.start(Work::Colour(needs.colours));
    }
    review.fit(&ui.window);
}

fn read_files(range: &CommitRange, requests: Vec<FileRequest>, ui: &mut Ui) {
    if requests.is_empty() {
        return;
    }
    let range = range.clone();
    ui.start(Work::ReadVisible(Box::new(move |reader, outbox| {
        for FileRequest { change, is_outside } in requests {
            let read = if is_outside {
                reader.unchanged(&range, &change.path)
            } else {
                reader.diff(&change)
            };
            reply_to_diff(outbox, &range, move |diff| {
                diff.set_file_diff(&change, read)
            });
        }
        Ok(())
    })));
}

/// Finds renames, counts every file's changed lines, and then reads the lock files' packages.
pub fn measure_files(review: &ReviewScreen, ui: &mut Ui) {
    let range = review.diff.range.clone();
    ui.start(Work::ReadAll(Box::new(move |reader, outbox| {
        std::thread::sleep(WAIT_FOR_FIRST_COLOURS);
        let files = reader.list_with_renames(&range)?;
        let lock_files: Vec<FileChange> = files
            .iter()
            .filter(|listed| is_lock_file(&listed.file.path))
            .map(|listed| listed.file.clone())
            .collect();
        if files
            .iter()
            .any(|listed| listed.file.renamed_from.is_some())
        {
            reply_to_diff(outbox, &range, |diff| diff.set_files(files));
        }
        let sizes = reader.sizes(&range)?;
        reply_to_diff(outbox, &range, move |diff| diff.set_sizes(&sizes));
        for file in lock_files {
            if let Some(packages) = reader.package_changes(&file)? {
                reply_to_diff(outbox, &range, move |diff| {
                    diff.set_packages(&file.path, packages)
                });
            }
        }
        Ok(())
    })));
}

/// Shows one part of the change, such as a commit, or the whole change again.
pub fn show_part(ui: &mut Ui, part: ChangePart) {
    ui.with_keys_queued().store_job(move |open, outbox| {
        let ChangePart { label, range } = part;
        let files = FileReader::new(&open.resolved())?.list_quickly(&range)?;
        let is_whole = range == open.range();
        let (label, viewed, index) = if is_whole {
            (
                None,
                viewing::viewed(open)?,
                FindingIndex::read(open, None)?,
            )
        } else {
            (
                Some(label),
                viewing::ViewedFiles::new(),
                FindingIndex::read(open, Some(&range))?,
            )
        };
        outbox.reply_to_review(move |review, ui| {
            review.diff = review.diff.with_same_settings(range, files);
            review.diff.part_label = label;
            review.diff.set_viewed(viewed);
            review.diff.set_threads(review.conversation.threads.clone());
            measure_files(review, ui);
            review.set_findings(index);
        });
        Ok(())
    });
}
