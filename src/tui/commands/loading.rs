//! Jobs that keep the review screen up to date: they read findings from the store, and files from git.

use crate::domain::diff::FileChange;
use crate::domain::role::is_lock_file;
use crate::error::Result;
use crate::tui::diff::DiffSource;
use std::time::Duration;

use crate::app::viewing::{self, ChangePart, FileReader, ListedFile};
use crate::app::{seen, unfinished};
use crate::tui::console::{Console, Ui};
use crate::tui::diff::{DiffView, FileRequest};
use crate::tui::findings::{FindingIndex, Loading};
use crate::tui::message::{Outbox, Work};
use crate::tui::review::ReviewScreen;

/// Work that nobody waits for starts this much later, so that every core is free to colour the first screen.
pub const WAIT_FOR_FIRST_COLOURS: Duration = Duration::from_millis(60);

/// Applies `change` to the review screen, unless its diff has another source by now.
fn reply_for_source(
    outbox: &Outbox<Console>,
    source: &DiffSource,
    change: impl FnOnce(&mut ReviewScreen) + Send + 'static,
) {
    let source = source.clone();
    outbox.reply_to_review(move |review, _| {
        if review.diff.source() == source {
            change(review);
        }
    });
}

pub fn reply_to_diff(
    outbox: &Outbox<Console>,
    source: &DiffSource,
    change: impl FnOnce(&mut DiffView) + Send + 'static,
) {
    reply_for_source(outbox, source, |review| change(&mut review.diff));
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
    read_files(review.diff.source(), needs.nearby_files, ui);
    read_files(review.diff.source(), needs.visible_files, ui);
    if !needs.colours.is_empty() {
        ui.start(Work::Colour(needs.colours));
    }
    review.fit(&ui.window);
}

fn read_files(source: DiffSource, requests: Vec<FileRequest>, ui: &mut Ui) {
    if requests.is_empty() {
        return;
    }
    ui.start(Work::ReadVisible(Box::new(move |reader, outbox| {
        for FileRequest { change, is_outside } in requests {
            let read = if is_outside {
                reader.unchanged(&source.range, &change.path)
            } else {
                reader.diff(&change, source.white_space)
            };
            reply_to_diff(outbox, &source, move |diff| {
                diff.set_file_diff(&change, read)
            });
        }
        Ok(())
    })));
}

/// Reads every file in the background.
pub fn analyse_files(review: &ReviewScreen, ui: &mut Ui) {
    let source = review.diff.source();
    let read_so_far = review
        .diff
        .files
        .iter()
        .filter(|file| file.diff().is_some());
    let first_screen: Vec<FileChange> = read_so_far.map(|file| file.change.clone()).collect();
    ui.start(Work::ReadAll(Box::new(move |reader, outbox| {
        // The first screen goes first, so that it seldom changes once it has been read.
        let result = analyse(
            reader,
            &first_screen.iter().collect::<Vec<_>>(),
            &source,
            outbox,
        )
        .and_then(|()| {
            std::thread::sleep(WAIT_FOR_FIRST_COLOURS);
            read_all_files(reader, &source, outbox)
        });
        reply_to_diff(outbox, &source, |diff| diff.is_analysed = true);
        result
    })));
}

fn analyse(
    reader: &FileReader,
    files: &[&FileChange],
    source: &DiffSource,
    outbox: &Outbox<Console>,
) -> Result<()> {
    let analyses = viewing::analyse(reader, files, source.white_space)?;
    let analyses = files
        .iter()
        .map(|file| file.path.clone())
        .zip(analyses)
        .collect();
    reply_for_source(outbox, source, |review| review.set_analyses(analyses));
    Ok(())
}

/// Finds renamed files and what needs no reading, and then measures the folded files and lists their packages.
fn read_all_files(
    reader: &FileReader,
    source: &DiffSource,
    outbox: &Outbox<Console>,
) -> Result<()> {
    let listed = reader.list_with_renames(&source.range)?;
    if listed
        .iter()
        .any(|listed| listed.file.renamed_from.is_some())
    {
        let listed = listed.clone();
        reply_for_source(outbox, source, |review| {
            review.diff.set_files(listed);
            review.show_comments();
        });
    }
    let unfolded: Vec<&FileChange> = listed
        .iter()
        .filter(|listed| listed.fold_reason.is_none())
        .map(|listed| &listed.file)
        .collect();
    analyse(reader, &unfolded, source, outbox)?;
    for ListedFile { file, .. } in listed
        .into_iter()
        .filter(|listed| listed.fold_reason.is_some())
    {
        let size = reader.diff(&file, source.white_space)?.size();
        let packages = if is_lock_file(&file.path) {
            reader.package_changes(&file)?
        } else {
            None
        };
        reply_to_diff(outbox, source, move |diff| {
            diff.set_size(&file.path, size);
            if let Some(packages) = packages {
                diff.set_packages(&file.path, packages);
            }
        });
    }
    Ok(())
}

/// Shows one part of the change, such as a commit, or the whole change again.
pub fn show_part(ui: &mut Ui, part: ChangePart) {
    ui.with_keys_queued().store_job(move |open, outbox| {
        let ChangePart { label, range } = part;
        let files = FileReader::new(&open.resolved())?.list_quickly(&range)?;
        let is_whole = range == open.range();
        let label = (!is_whole).then_some(label);
        let index = FindingIndex::read(open, (!is_whole).then_some(&range))?;
        let viewed = if range.head == open.change.head {
            viewing::viewed(open)?
        } else {
            viewing::ViewedFiles::new()
        };
        outbox.reply_to_review(move |review, ui| {
            review.diff = review.diff.with_same_settings(range, files);
            review.diff.part_label = label;
            review.diff.set_viewed(viewed);
            analyse_files(review, ui);
            review.set_findings(index);
        });
        Ok(())
    });
}
