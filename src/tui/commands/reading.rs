//! Reading a change: opening what is selected, searching, choosing a file or a commit, and copying.

use super::fields::{self, FindingField};
use crate::domain::claim::RawFinding;
use crate::tui::action::Action;
use crate::tui::diff::CommentSource;
use crate::tui::markdown;
use ratatui::text::Line;

use super::conversation;
use super::loading::{self, reply_to_diff};
use super::selection::require_finding;
use crate::app::viewing::{self, ChangePart, CommitRange};
use crate::domain::anchor::{Anchor, Side};
use crate::domain::text::{count, visible, visible_line};
use crate::render::finding::agent_brief;
use crate::tui::console::{Console, Ui};
use crate::tui::desktop::EditorFile;
use crate::tui::diff::tree;
use crate::tui::findings::FindingDetail;
use crate::tui::message::{Effect, Work};
use crate::tui::overlay::{Editor, Pager, Picker, PickerItem};
use crate::tui::review::{Pane, ReviewScreen};
use crate::tui::runs;
use crate::tui::theme::StyleRole;

/// The most characters of one text that an opened finding shows.
const FULL_TEXT_LIMIT: usize = 200_000;

pub fn open_selected(review: &mut ReviewScreen, ui: &mut Ui) {
    match review.focus {
        Pane::Diff => match review
            .diff
            .current_comment()
            .map(|comment| comment.source.clone())
        {
            Some(CommentSource::Thread(thread)) => conversation::show_thread(ui, thread),
            Some(CommentSource::Own(id)) => fields::edit(review, ui, id, FindingField::Text),
            None => review.diff.expand(),
        },
        Pane::Tree => review.focus = Pane::Diff,
        Pane::Findings => open_finding(review, ui),
        Pane::Runs if review.runs.is_busy() => {
            ui.show(Pager::plain("The log so far", review.runs.log()).scrolled_to_end())
        }
        Pane::Runs => open_run(review, ui),
    }
}

fn open_run(review: &ReviewScreen, ui: &mut Ui) {
    let Some(run) = review.selected_run().cloned() else {
        return;
    };
    let change = review.resolved.change.clone();
    let title = format!("{}  {}", run.kind, run.runner);
    let log = (!run.log.is_empty())
        .then(|| Pager::plain(&format!("{title}: the log"), run.log.clone()).wide());
    let report = Pager::new(&title, run.log.clone(), move |_, theme, room| {
        runs::full_report(&run, &change, theme, room)
    })
    .wide();
    ui.show(match log {
        Some(log) => report.followed_by("the whole log", log),
        None => report,
    });
}

/// Shows the whole finding, and on request each source's own words.
fn open_finding(review: &ReviewScreen, ui: &mut Ui) {
    let Some(finding) = require_finding(review, ui).cloned() else {
        return;
    };
    let risk = review.risks.of(&finding);
    let replaced_code = review
        .diff
        .text_of(review.findings.index.anchor_of(&finding));
    let as_written = |raw: &RawFinding| {
        format!(
            "## As {} wrote it\n\n{}\n\n",
            raw.source,
            raw.original_text()
        )
    };
    let originals: String = finding.raw_findings().map(as_written).collect();
    let other_claims: String = finding.raw_findings().skip(1).map(as_written).collect();
    let title = format!("{}  {}", finding.id, finding.anchor);
    let sources_pager = Pager::markdown(&title, originals.clone()).wide();
    let pager = Pager::new(&title, originals, move |_, theme, room| {
        let detail = FindingDetail {
            finding: &finding,
            risk: risk.as_ref(),
            replaced_code: replaced_code.as_deref(),
            theme,
            room,
            text_limit: FULL_TEXT_LIMIT,
            is_brief: false,
        };
        let mut lines = detail.lines();
        if !other_claims.is_empty() {
            lines.push(Line::default());
            lines.extend(markdown::render(&other_claims, theme, room));
        }
        lines
    });
    ui.show(
        pager
            .wide()
            .followed_by("the sources' own words", sources_pager),
    );
}

pub fn copy(review: &mut ReviewScreen, ui: &mut Ui) {
    let anchor = review.diff.selection();
    if review.focus == Pane::Findings
        && let Some(finding) = review.findings.current()
    {
        let target = review.resolved.change.target().to_string();
        ui.copy("the finding", agent_brief(&target, &[finding]));
    } else if review.focus == Pane::Runs
        && let Some(run) = review.selected_run()
    {
        ui.copy(
            "the run and its log",
            format!("$ {}\n{}\n\n{}", run.command, run.summary, run.log),
        );
    } else if let Some(code) = review.diff.text_of(&anchor) {
        ui.copy(
            &count(code.split('\n').count(), "line"),
            visible(&code).into_owned(),
        );
    } else {
        ui.copy("the path", visible_line(&anchor.to_string()));
    }
    review.diff.range_start = None;
}

pub fn browse(review: &ReviewScreen, ui: &mut Ui) {
    if review.focus == Pane::Findings
        && let Some(finding) = review.findings.current()
        && let Some(url) = finding.raw_findings().find_map(|raw| raw.url.clone())
    {
        ui.start(Work::Browse(url));
    } else if let Some(pull) = &review.resolved.change.pull {
        ui.start(Work::Browse(pull.url.clone()));
    } else {
        ui.say("a local change has no page");
    }
}

pub fn search(ui: &mut Ui) {
    let prompt = Editor::line("Search the diff", "");
    ui.show(prompt.on_review_save(|review, ui, saved| start_search(review, ui, &saved.text)));
}

fn start_search(review: &mut ReviewScreen, ui: &mut Ui, query: &str) {
    review.focus = Pane::Diff;
    let mut job = match review.diff.start_search(query) {
        Ok(Some(job)) => job,
        Ok(None) => return,
        Err(error) => return ui.fail(&error),
    };
    let source = review.diff.source();
    ui.start(Work::ReadAll(Box::new(move |reader, outbox| {
        while let Some(result) = job.search_next_file(reader) {
            match result {
                Ok(found) if found.is_empty() => {}
                Ok(found) => {
                    let cancel = job.cancel.clone();
                    reply_to_diff(outbox, &source, move |diff| {
                        diff.add_matches(&cancel, found)
                    });
                }
                Err(error) => outbox.report(Err(error)),
            }
        }
        reply_to_diff(outbox, &source, move |diff| diff.finish_search(&job.cancel));
        Ok(())
    })));
}

pub fn toggle_split(review: &mut ReviewScreen, ui: &mut Ui) {
    if review.diff.has_room_to_split() {
        review.diff.toggle_split();
    } else {
        let zoom = ui.window.key(Action::Zoom);
        ui.say(format!("the diff is too narrow to split; widen the window, or give the diff all of it with {zoom}"));
    }
}

pub fn toggle_folds(review: &mut ReviewScreen, ui: &mut Ui) {
    if review.diff.reading_counts().folded() == 0 {
        ui.say("no lines were only moved, reformatted or renamed");
    } else {
        review.diff.toggle_folds();
    }
}

pub fn toggle_white_space(review: &mut ReviewScreen, ui: &mut Ui) {
    review.diff.toggle_white_space();
    loading::analyse_files(review, ui);
}

pub fn find_file(review: &ReviewScreen, ui: &mut Ui) {
    let theme = &ui.window.theme;
    let mut items = Vec::new();
    for file in &review.diff.files {
        let path = &file.change.path;
        let item = PickerItem::new(tree::status_mark(file, theme), path.to_string());
        items.push(item.with_note(review.findings.open_count_mark(path, theme)));
    }
    let picker = Picker::new("Go to a file", items);
    ui.show(
        picker
            .on_review_choice(|review, _, choice| review.go_to(&Anchor::File(choice.text.into()))),
    );
}

pub fn toggle_viewed(review: &mut ReviewScreen, ui: &mut Ui) {
    let Some(file) = review.diff.current_file() else {
        return;
    };
    if file.is_outside {
        return;
    }
    let change = file.change.clone();
    let is_viewed = review.diff.toggle_viewed();
    ui.store_job(move |open, _| viewing::set_viewed(open, &change, is_viewed));
}

/// Opens a copy of the current file in the user's editor.
pub fn open_in_editor(review: &ReviewScreen, ui: &mut Ui) {
    let Some(file) = review.diff.current_file() else {
        return;
    };
    let Some(diff) = file.diff() else {
        ui.say("open the file first");
        return;
    };
    let anchor = review.diff.selection();
    let is_deleted = file.change.new.is_none() && !file.is_outside;
    let side = if is_deleted { Side::Old } else { anchor.side() };
    let text = diff.text(side).content();
    let original = text.replace("\r\n", "\n");
    let copy = EditorFile {
        name: file.change.path.to_string(),
        text: text.to_owned(),
        line: anchor.lines().map(|lines| lines.start),
    };
    let after_editing = move |console: &mut Console, edited: String| {
        if edited != original {
            console.ui.copy(
                "your edited text, since that was a copy and reviewing changes no file",
                edited,
            );
        }
    };
    ui.effect(Effect::Edit(copy, Box::new(after_editing)));
}

/// Offers the whole change, what is new since the last review, and each commit.
pub fn choose_part(ui: &mut Ui) {
    ui.with_keys_queued().store_job(|open, outbox| {
        let parts = viewing::parts(open)?;
        outbox.reply_to_review(|review, ui| show_parts(review, ui, parts));
        Ok(())
    });
}

fn show_parts(review: &ReviewScreen, ui: &mut Ui, mut parts: Vec<ChangePart>) {
    let whole = ChangePart {
        label: "the whole change".into(),
        range: CommitRange::of(&review.resolved.change),
    };
    parts.splice(
        0..0,
        [whole]
            .into_iter()
            .chain(review.own_part.iter().map(|(_, part)| part.clone())),
    );
    // Ranges cannot tell the parts apart, because a change's only commit has the range of the whole change.
    let shown_label = review.diff.part_label.as_ref();
    let shown = parts
        .iter()
        .position(|part| Some(&part.label) == shown_label)
        .unwrap_or(0);
    let mut items = Vec::new();
    for (index, part) in parts.iter().enumerate() {
        let mark = if index == shown { "●" } else { " " };
        items.push(PickerItem::new(
            ui.window.theme.span(StyleRole::Accent, mark),
            part.label.clone(),
        ));
    }
    let picker = Picker::new("Show", items).starting_at((shown + 1) % parts.len());
    ui.show(picker.on_review_choice(move |_, ui, choice| {
        loading::show_part(ui, parts[choice.index].clone())
    }));
}
