//! Shows the unchanged code that some edits use or affect. This needs no model.

use super::common::read_code;
use crate::app::OpenChange;
use crate::domain::anchor::{Anchor, Side};
use crate::domain::diff::Edit;
use crate::domain::ids::CommitId;
use crate::error::{Error, Result};
use crate::review::context::{ContextRoom, Excerpt, definitions_in_line};
use crate::review::corpus::Corpus;
use crate::review::subject::{EditGroup, Subject};

const CONTEXT_BYTES: usize = 24_000;
const MENTION_LIMIT: usize = 40;

/// The unchanged code that the edits at `anchor` use or affect.
pub fn affected(open: &mut OpenChange, anchor: &Anchor) -> Result<Vec<Excerpt>> {
    let code = read_code(open)?;
    let files = edits_at(&code.subject, anchor);
    if files.is_empty() {
        return Err(Error::input(format!("the change does not touch {anchor}"))
            .hint("Choose a changed line."));
    }
    let related = code.context_finder()?.related_code(
        &files,
        ContextRoom {
            usual_bytes: CONTEXT_BYTES,
            most_bytes: CONTEXT_BYTES,
        },
    )?;
    let mut excerpts = related.excerpts;
    excerpts.extend(related.mentions.into_iter().take(MENTION_LIMIT));
    excerpts.retain(|excerpt| !has_added_line(&code.subject, excerpt));
    Ok(excerpts)
}

/// Where the names in `code`, a line of the file at `path`, are defined at `head`.
pub fn definitions(
    open: &OpenChange,
    head: &CommitId,
    path: &str,
    code: &str,
) -> Result<Vec<Excerpt>> {
    let corpus = Corpus::for_language_of(&open.repo, open.store.clone(), head, path)?;
    definitions_in_line(&corpus, code, path)
}

fn edits_at<'a>(subject: &'a Subject, anchor: &Anchor) -> Vec<EditGroup<'a>> {
    let mut files = Vec::new();
    for changed in subject.reviewable_files() {
        if anchor.path().is_some_and(|path| path != changed.path()) {
            continue;
        }
        let edits: Vec<Edit> = changed
            .diff
            .edits
            .iter()
            .filter_map(|edit| part_at(edit, anchor))
            .collect();
        if !edits.is_empty() {
            files.push(EditGroup { changed, edits });
        }
    }
    files
}

/// `edit`, if it touches the lines of `anchor`. An edit that only adds lines is cut down to those lines.
fn part_at(edit: &Edit, anchor: &Anchor) -> Option<Edit> {
    let Anchor::Lines(_, side, lines) = anchor else {
        return Some(edit.clone());
    };
    let edited = match side {
        Side::Old => &edit.old,
        Side::New => &edit.new,
    };
    let overlap = edited.start.max(lines.start - 1)..edited.end.min(lines.end);
    if overlap.is_empty() {
        None
    } else if edit.old.is_empty() {
        Some(Edit {
            old: edit.old.clone(),
            new: overlap,
        })
    } else {
        Some(edit.clone())
    }
}

fn has_added_line(subject: &Subject, excerpt: &Excerpt) -> bool {
    let Some(changed) = subject.file(&excerpt.path) else {
        return false;
    };
    (excerpt.lines.start..=excerpt.lines.end).any(|number| changed.adds(number))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_insertion_is_cut_to_the_lines_asked_about() {
        let insertion = Edit {
            old: 4..4,
            new: 4..50,
        };
        let rewrite = Edit {
            old: 4..6,
            new: 4..50,
        };
        let cases = [
            (&insertion, "a.py:10-11", Some(9..11)),
            (&insertion, "a.py", Some(4..50)),
            (&rewrite, "a.py:10", Some(4..50)),
            (&rewrite, "a.py:51", None),
        ];
        for (edit, place, expected) in cases {
            assert_eq!(
                part_at(edit, &Anchor::parse(place)).map(|part| part.new),
                expected,
                "{place}"
            );
        }
    }
}
