//! Cutting a change into pieces that fit a prompt, and writing them as a numbered diff.

use std::fmt::Write;

use super::Subject;
use super::context::Piece;
use crate::domain::diff::Edit;
use crate::domain::ids::digest;
use crate::domain::role::FileRole;
use crate::domain::text::clip;

pub const CONTEXT: u32 = 3;
const CHUNK_BYTES: usize = 28_000;
const EDIT_LINES: u32 = 300;

pub struct Chunk<'a> {
    pub pieces: Vec<Piece<'a>>,
    pub diff: String,
}

impl Chunk<'_> {
    pub fn paths(&self) -> Vec<&str> {
        self.pieces
            .iter()
            .map(|piece| piece.changed.file.path.as_str())
            .collect()
    }
}

/// Product code comes first, so that a cap on tokens leaves out what matters least.
pub fn chunks(subject: &Subject) -> Vec<Chunk<'_>> {
    let mut files: Vec<_> = subject.open_files().collect();
    files.sort_by_key(|changed| {
        (
            FileRole::of(&changed.file.path) == FileRole::Document,
            FileRole::of(&changed.file.path).is_test(),
        )
    });
    let mut chunks: Vec<Chunk<'_>> = Vec::new();
    for changed in files {
        let mut pieces = vec![Piece {
            changed,
            edits: Vec::new(),
        }];
        let mut size = 0;
        for edit in changed.diff.edits.iter().flat_map(shortened) {
            let cost = written(&Piece {
                changed,
                edits: vec![edit.clone()],
            })
            .len();
            if size + cost > CHUNK_BYTES && size > 0 {
                pieces.push(Piece {
                    changed,
                    edits: Vec::new(),
                });
                size = 0;
            }
            size += cost;
            pieces
                .last_mut()
                .expect("there is one to start with")
                .edits
                .push(edit);
        }
        for piece in pieces {
            let text = written(&piece);
            // Some paths always start a chunk once it is half full, so that an edit to one file moves few boundaries.
            let limit = if digest([changed.file.path.as_str()]).starts_with(['0', '1', '2', '3']) {
                CHUNK_BYTES / 2
            } else {
                CHUNK_BYTES
            };
            match chunks
                .last_mut()
                .filter(|chunk| chunk.diff.len() + text.len() <= limit)
            {
                Some(chunk) => {
                    chunk.pieces.push(piece);
                    chunk.diff.push_str(&text);
                }
                None => chunks.push(Chunk {
                    pieces: vec![piece],
                    diff: text,
                }),
            }
        }
    }
    chunks
}

/// A long edit as several short ones.
fn shortened(edit: &Edit) -> impl Iterator<Item = Edit> {
    let part = |range: &std::ops::Range<u32>, at: u32| {
        (range.start + at * EDIT_LINES).min(range.end)
            ..(range.start + (at + 1) * EDIT_LINES).min(range.end)
    };
    (0..(edit.old.len().max(edit.new.len()) as u32).div_ceil(EDIT_LINES)).map(move |at| Edit {
        old: part(&edit.old, at),
        new: part(&edit.new, at),
    })
}

/// Lines of the head carry their numbers, so that a reply can point to them.
pub fn written(Piece { changed, edits }: &Piece<'_>) -> String {
    let (file, diff) = (&changed.file, &changed.diff);
    let status = [
        file.renamed_from
            .as_ref()
            .map(|old| format!("renamed from {old}")),
        file.old.is_none().then(|| "new".into()),
        file.new.is_none().then(|| "deleted".into()),
    ];
    let mut text = format!(
        "\nFILE {}{}\n",
        file.path,
        status
            .into_iter()
            .flatten()
            .chain(diff.notes.clone())
            .map(|note| format!(" ({note})"))
            .collect::<String>()
    );
    let mut shown = 0;
    for (at, edit) in edits.iter().enumerate() {
        let from = edit.new.start.saturating_sub(CONTEXT).max(shown);
        let until = (edit.new.end + CONTEXT).min(
            edits
                .get(at + 1)
                .map_or(diff.new.len(), |next| next.new.start),
        );
        text.push_str(if from > shown && at > 0 { "...\n" } else { "" });
        let numbered = |text: &mut String, indices: std::ops::Range<u32>| {
            indices.for_each(|index| {
                _ = writeln!(
                    text,
                    "{}{}{}",
                    index + 1,
                    if changed.adds(index + 1) { '+' } else { ' ' },
                    clip(diff.new.line(index + 1), 1_000)
                )
            });
        };
        numbered(&mut text, from..edit.new.start);
        edit.old
            .clone()
            .for_each(|index| _ = writeln!(text, "-{}", clip(diff.old.line(index + 1), 1_000)));
        numbered(&mut text, edit.new.start..until);
        shown = until;
    }
    text
}
