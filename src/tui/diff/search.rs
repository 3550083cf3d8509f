//! Searching every line of the diff, whether or not its file has been read.

use std::collections::VecDeque;
use std::ops::Range;

use regex::{Regex, RegexBuilder};

use super::file::DiffFile;
use crate::app::viewing::FileReader;
use crate::domain::anchor::{Anchor, Lines};
use crate::domain::diff::{FileChange, WhiteSpace};
use crate::error::{Error, Result};
use crate::runtime::Cancel;

const MAX_MATCHES: usize = 20_000;

/// A search as the pane knows it. Dropping it stops its job.
pub struct Search {
    query: String,
    pattern: Regex,
    /// In the order found: from the cursor's file to the last file, and then from the first.
    pub(super) matches: Vec<Anchor>,
    /// The index of the match that the cursor was last moved to.
    pub(super) current: Option<usize>,
    pub(super) is_done: bool,
    cancel: Cancel,
}

impl Drop for Search {
    fn drop(&mut self) {
        self.cancel.cancel();
    }
}

impl Search {
    /// `query` is plain text. Case is ignored unless the query has a capital letter.
    pub(super) fn new(query: &str) -> Result<Self> {
        let pattern = RegexBuilder::new(&regex::escape(query))
            .case_insensitive(!query.contains(char::is_uppercase))
            .build()
            .map_err(|error| {
                Error::input("that text is too long to search for").caused_by(error)
            })?;
        Ok(Self {
            query: query.into(),
            pattern,
            matches: Vec::new(),
            current: None,
            is_done: false,
            cancel: Cancel::new(),
        })
    }

    /// A job that searches `files`, starting at the index `first` and going round.
    pub(super) fn job(
        &self,
        files: &[DiffFile],
        first: usize,
        white_space: WhiteSpace,
    ) -> SearchJob {
        let mut queue = VecDeque::new();
        for file in files {
            queue.push_back(FileToSearch {
                change: file.change.clone(),
                revealed: file.revealed.clone(),
                shows_whole_file: file.shows_whole_file,
            });
        }
        queue.rotate_left(first.min(files.len()));
        SearchJob {
            pattern: self.pattern.clone(),
            files: queue,
            match_count: 0,
            white_space,
            cancel: self.cancel.clone(),
        }
    }

    /// The bytes of `line` that match.
    pub(super) fn ranges(&self, line: &str) -> Vec<Range<usize>> {
        self.pattern
            .find_iter(line)
            .map(|found| found.range())
            .collect()
    }

    /// Whether the search may still move the cursor by itself.
    pub fn awaits_first_match(&self) -> bool {
        self.current.is_none() && !self.is_done
    }

    pub fn status(&self) -> String {
        let found = self.matches.len();
        if self.is_done && found == 0 {
            return format!("/{}  no match", self.query);
        }
        let number = self.current.map_or(0, |index| index + 1);
        let more = if self.is_done && found < MAX_MATCHES {
            ""
        } else {
            "…"
        };
        format!("/{}  {number}/{found}{more}", self.query)
    }
}

struct FileToSearch {
    change: FileChange,
    revealed: Vec<Lines>,
    shows_whole_file: bool,
}

/// The part of a search that a worker runs.
pub struct SearchJob {
    pattern: Regex,
    files: VecDeque<FileToSearch>,
    match_count: usize,
    white_space: WhiteSpace,
    pub cancel: Cancel,
}

impl SearchJob {
    /// The matches in the next file, or `None` when the job is over.
    pub fn search_next_file(&mut self, reader: &FileReader) -> Option<Result<Vec<Anchor>>> {
        if self.cancel.is_cancelled() || self.match_count >= MAX_MATCHES {
            return None;
        }
        let file = self.files.pop_front()?;
        Some(self.search_file(file, reader))
    }

    /// Searches the lines that the pane would show, which are not all the lines of the file.
    fn search_file(&mut self, wanted: FileToSearch, reader: &FileReader) -> Result<Vec<Anchor>> {
        let diff = reader.diff(&wanted.change, self.white_space)?;
        let mut found = Vec::new();
        if !self.pattern.is_match(diff.old.content()) && !self.pattern.is_match(diff.new.content())
        {
            return Ok(found);
        }
        let mut file = DiffFile::new(wanted.change);
        file.revealed = wanted.revealed;
        file.shows_whole_file = wanted.shows_whole_file;
        file.set_diff(diff);
        file.rebuild_rows(false);
        for row in &file.rows {
            if let Some((side, number)) = row.main_line()
                && self.pattern.is_match(file.line(side, number))
            {
                found.push(Anchor::Lines(
                    file.change.path.clone(),
                    side,
                    Lines::new(number, number),
                ));
            }
        }
        self.match_count += found.len();
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_is_plain_text_and_a_capital_makes_case_count() {
        for (query, expected) in [
            ("sum", vec![0, 6]),
            ("Sum", vec![0]),
            ("(a)", vec![9]),
            (".", vec![]),
        ] {
            let ranges = Search::new(query).unwrap().ranges("Sum = sum(a)");
            let starts: Vec<usize> = ranges.iter().map(|range| range.start).collect();
            assert_eq!(starts, expected, "{query}");
        }
    }
}
