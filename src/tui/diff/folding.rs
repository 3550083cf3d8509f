//! Folding the lines that were only moved, reformatted or renamed, and opening them again.

use super::file::DiffFile;
use super::rows::DiffRow;
use super::view::{DiffView, RowPosition};
use crate::app::viewing::FileAnalysis;
use crate::domain::anchor::{Anchor, Lines, Side};
use crate::domain::diff::WhiteSpace;
use crate::domain::folds::{FileFolds, ReadingCounts};
use crate::domain::path::RepoPath;

impl DiffFile {
    /// Opens what the row at `index` stands for. Returns false if it stands for no fold.
    pub(super) fn open_fold_at(&mut self, index: usize) -> bool {
        match self.rows[index] {
            DiffRow::Moved(moved) => self.folds.moves[moved as usize].hidden.take().is_some(),
            DiffRow::Gap(hidden) => self.folds.open(Side::New, hidden),
            DiffRow::Line {
                new, edit: None, ..
            } => self.folds.open(Side::New, Lines::new(new, new)),
            _ => false,
        }
    }

    fn first_real_edit(&self) -> Option<Anchor> {
        let analysis = self.analysis.as_ref().filter(|_| !self.is_folded)?;
        let (side, line) = match (analysis.first_added, analysis.first_removed) {
            (Some(line), _) => (Side::New, line),
            (None, line) => (Side::Old, line?),
        };
        Some(Anchor::Lines(
            self.change.path.clone(),
            side,
            Lines::new(line, line),
        ))
    }
}

impl DiffView {
    /// Takes the analysis of each file. Nothing folds until [`Self::close_waiting_folds`] is called.
    pub fn set_analyses(&mut self, analyses: Vec<(RepoPath, FileAnalysis)>) {
        for (path, analysis) in analyses {
            if let Some(&index) = self.index_by_path.get(&path) {
                let file = &mut self.files[index];
                file.size = Some(analysis.size);
                let has_other_folds = file
                    .analysis
                    .as_ref()
                    .map_or(!analysis.folds.is_empty(), |known| {
                        known.folds != analysis.folds
                    });
                file.has_waiting_folds |= has_other_folds && !self.shows_all_lines;
                file.analysis = Some(analysis);
            }
        }
    }

    /// The files on screen are left as they are, unless `may_move_screen` is set.
    pub fn close_waiting_folds(&mut self, may_move_screen: bool) {
        if !self.has_waiting_folds() {
            return;
        }
        let on_screen: Vec<usize> = self
            .visible()
            .iter()
            .map(|(_, position)| position.file)
            .collect();
        for index in 0..self.files.len() {
            let file = &self.files[index];
            let is_being_read =
                file.diff().is_some() && (on_screen.contains(&index) || index == self.cursor.file);
            if file.has_waiting_folds && (may_move_screen || !is_being_read) {
                self.update_file(index, |file| {
                    file.has_waiting_folds = false;
                    file.folds = file
                        .analysis
                        .as_ref()
                        .map(|analysis| analysis.folds.clone())
                        .unwrap_or_default();
                });
            }
        }
    }

    pub fn has_waiting_folds(&self) -> bool {
        self.files.iter().any(|file| file.has_waiting_folds)
    }

    /// Closes the folds that are waiting. If none is, opens all folds, or closes them all again.
    pub fn toggle_folds(&mut self) {
        self.shows_all_lines = !self.shows_all_lines && !self.has_waiting_folds();
        for index in 0..self.files.len() {
            if self.shows_all_lines {
                self.update_file(index, |file| file.folds = FileFolds::default());
            } else {
                let file = &mut self.files[index];
                file.has_waiting_folds = file.analysis.is_some();
            }
        }
        self.close_waiting_folds(true);
    }

    /// The counts of the files that start unfolded.
    pub fn reading_counts(&self) -> ReadingCounts {
        self.files.iter().filter_map(DiffFile::reading_counts).sum()
    }

    /// Goes to the first changed line that needs reading, if lines before it are folded. It scrolls only if it must.
    pub fn go_to_first_real_edit(&mut self) {
        let analysed = self.files.iter().take_while(|file| file.analysis.is_some());
        let Some((index, anchor)) = analysed
            .enumerate()
            .find_map(|(index, file)| Some((index, file.first_real_edit()?)))
        else {
            return;
        };
        if self.files[..=index]
            .iter()
            .all(|file| file.folds.is_empty())
        {
            return;
        }
        let row = anchor
            .lines()
            .and_then(|lines| self.files[index].row_of(anchor.side(), lines.start));
        match row {
            Some(row) => self.jump_to(RowPosition { file: index, row }),
            None => self.go_to(&anchor),
        }
    }

    /// Every file must then be read and analysed again.
    pub fn toggle_white_space(&mut self) {
        let place = self.selection();
        self.white_space = match self.white_space {
            WhiteSpace::Compared => WhiteSpace::Ignored,
            WhiteSpace::Ignored => WhiteSpace::Compared,
        };
        self.is_analysed = false;
        self.range_start = None;
        for index in 0..self.files.len() {
            self.update_file(index, |file| {
                file.forget_content();
                file.size = None;
                file.analysis = None;
                file.folds = FileFolds::default();
                file.has_waiting_folds = false;
            });
        }
        self.loaded.clear();
        self.colours_requested.clear();
        if place.lines().is_some() {
            self.go_to(&place);
        }
    }
}
