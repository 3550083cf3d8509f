//! From a line to the definitions of its names and back, and to the commit that last touched it.

use ratatui::text::Line;

use super::excerpts::excerpt_picker;
use crate::app::now;
use crate::app::{review, viewing};
use crate::domain::anchor::{Anchor, Side};
use crate::domain::change::Commit;
use crate::domain::text::age;
use crate::tui::console::Ui;
use crate::tui::diff::DiffFile;
use crate::tui::overlay::{Editor, Pager};
use crate::tui::review::ReviewScreen;
use crate::tui::text::paragraph;
use crate::tui::theme::StyleRole;

/// The line under the cursor. If there is none, this tells the user so.
fn require_line<'a>(review: &'a ReviewScreen, ui: &mut Ui) -> Option<(&'a DiffFile, Side, u32)> {
    let anchor = review.diff.selection();
    let Some(lines) = anchor.lines() else {
        ui.say("move to a line of code first");
        return None;
    };
    Some((review.diff.current_file()?, anchor.side(), lines.start))
}

pub fn go_to_definition(review: &ReviewScreen, ui: &mut Ui) {
    let Some((file, side, number)) = require_line(review, ui) else {
        return;
    };
    let path = file.change.path.clone();
    let code = file.line(side, number).to_owned();
    let head = review.diff.range.head.clone();
    ui.with_keys_queued().task(move |open, outbox| {
        let mut found = review::definitions(open, &head, &path, &code)?;
        found.retain(|excerpt| {
            (side, &excerpt.path, excerpt.lines.start) != (Side::New, &path, number)
        });
        outbox.reply_to_review(move |review, ui| match found.as_slice() {
            [] => ui.say("no name on this line is defined elsewhere in the repository"),
            [only] => jump(review, &only.anchor()),
            _ => ui.show(excerpt_picker("Go to the definition of", found, jump)),
        });
        Ok(())
    });
}

fn jump(review: &mut ReviewScreen, to: &Anchor) {
    review.jumped_from.push(review.diff.selection());
    review.go_to(to);
}

pub fn go_to_line(ui: &mut Ui) {
    ui.show(
        Editor::line("Go to line", "").on_review_save(|review, ui, saved| {
            let Some(file) = review.diff.current_file() else {
                return;
            };
            let last = file.diff().map_or(u32::MAX, |diff| diff.new.len());
            match saved.text.trim().parse::<u32>() {
                Ok(number) => review.go_to(&Anchor::on_line(
                    &file.change.path.clone(),
                    number.min(last),
                )),
                Err(_) => ui.say("that is not a line number"),
            }
        }),
    );
}

pub fn go_back(review: &mut ReviewScreen, ui: &mut Ui) {
    match review.jumped_from.pop() {
        Some(anchor) => review.go_to(&anchor),
        None => ui.say("there is no jump to go back from"),
    }
}

pub fn show_last_commit(review: &ReviewScreen, ui: &mut Ui) {
    let Some((file, side, number)) = require_line(review, ui) else {
        return;
    };
    let change = file.change.clone();
    let range = review.diff.range.clone();
    ui.with_keys_queued().task(move |open, outbox| {
        let (commit, is_in_change) = viewing::last_commit_of(open, &range, &change, side, number)?;
        outbox.reply_to_review(move |_, ui| {
            ui.show(commit_pager(
                &format!("The last commit to touch {}:{number}", change.path),
                commit,
                is_in_change,
            ));
        });
        Ok(())
    });
}

fn commit_pager(title: &str, commit: Commit, is_in_change: bool) -> Pager {
    let place = if is_in_change {
        " · part of this change"
    } else {
        ""
    };
    let facts = format!(
        "{} · {} · {} ago{place}",
        commit.id.short(),
        commit.author,
        age(now() - commit.time)
    );
    Pager::new(
        title,
        format!("{} {}", commit.id, commit.subject),
        move |_, theme, room| {
            let mut lines = paragraph(&commit.subject, theme[StyleRole::Title], room);
            lines.extend(paragraph(&facts, theme[StyleRole::Dim], room));
            if !commit.body.is_empty() {
                lines.push(Line::default());
                lines.extend(paragraph(&commit.body, theme[StyleRole::Text], room));
            }
            lines
        },
    )
}
