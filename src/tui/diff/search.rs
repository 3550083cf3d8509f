//! Searching every line of the diff, whether or not its file has been read.

use std::ops::Range;

use regex::{Regex, RegexBuilder};

use super::DiffView;
use super::file::File;
use super::loading::reply;
use crate::app::viewing::ListedFile;
use crate::domain::anchor::{Anchor, Lines};
use crate::runtime::Cancel;
use crate::tui::console::Ui;
use crate::tui::message::Effect;

const MATCH_LIMIT: usize = 20_000;

pub struct Search {
    pub query: String,
    pattern: Regex,
    /// In the order found: from the cursor's file to the end, then from the start.
    matches: Vec<Anchor>,
    current: Option<usize>,
    is_done: bool,
    stop: Cancel,
}

impl Drop for Search {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

impl Search {
    pub fn ranges(&self, line: &str) -> Vec<Range<usize>> {
        self.pattern
            .find_iter(line)
            .map(|found| found.range())
            .collect()
    }

    pub fn has_yet_to_arrive(&self) -> bool {
        self.current.is_none() && !self.is_done
    }

    pub fn status(&self) -> String {
        let more = if self.is_done && self.matches.len() < MATCH_LIMIT {
            ""
        } else {
            "…"
        };
        match self.matches.len() {
            0 if self.is_done => format!("/{}  no match", self.query),
            found => format!(
                "/{}  {}/{found}{more}",
                self.query,
                self.current.map_or(0, |at| at + 1)
            ),
        }
    }
}

impl DiffView {
    /// Looks for `query` as plain text. It ignores case unless it has a capital.
    pub fn start_search(&mut self, query: &str, ui: &mut Ui) {
        let pattern = RegexBuilder::new(&regex::escape(query))
            .case_insensitive(!query.contains(char::is_uppercase))
            .build();
        self.search = pattern
            .ok()
            .filter(|_| !query.is_empty())
            .map(|pattern| Search {
                query: query.into(),
                pattern,
                matches: Vec::new(),
                current: None,
                is_done: false,
                stop: Cancel::new(),
            });
        let Some(Search { pattern, stop, .. }) = &self.search else {
            return;
        };
        let (pattern, stop, span) = (pattern.clone(), stop.clone(), self.span.clone());
        let mut files: Vec<_> = self
            .changed_files()
            .map(|file| (file.change.clone(), file.revealed.clone(), file.is_whole))
            .collect();
        let first = self.cursor.file.min(files.len());
        files.rotate_left(first);
        ui.effect(Effect::Survey(Box::new(move |reader, outbox| {
            let mut total = 0;
            for (change, revealed, is_whole) in
                files.into_iter().take_while(|_| !stop.is_cancelled())
            {
                let Ok(diff) = reader
                    .diff(&change)
                    .map_err(|error| outbox.report(Err(error)))
                else {
                    continue;
                };
                if total >= MATCH_LIMIT
                    || ![&diff.old, &diff.new]
                        .iter()
                        .any(|text| pattern.is_match(text.content()))
                {
                    continue;
                }
                let mut file = File {
                    revealed,
                    is_whole,
                    ..File::new(ListedFile {
                        file: change,
                        folded: None,
                    })
                };
                file.set_diff(diff.into());
                file.rebuild(false);
                let lines = file
                    .rows
                    .iter()
                    .filter_map(|row| row.place())
                    .filter(|(side, line)| pattern.is_match(file.line(*side, *line)));
                let found: Vec<Anchor> = lines
                    .map(|(side, line)| {
                        Anchor::Lines(file.change.path.clone(), side, Lines::new(line, line))
                    })
                    .collect();
                total += found.len();
                let stop = stop.clone();
                reply(outbox, &span, move |diff| {
                    diff.take_matches(&stop, Some(found))
                });
            }
            reply(outbox, &span, move |diff| diff.take_matches(&stop, None));
            Ok(())
        })));
    }

    fn take_matches(&mut self, of: &Cancel, found: Option<Vec<Anchor>>) {
        let Some(search) = self.search.as_mut().filter(|_| !of.is_cancelled()) else {
            return;
        };
        search.is_done = found.is_none();
        search.matches.extend(found.into_iter().flatten());
        let Some(search) = self
            .search
            .as_ref()
            .filter(|search| search.current.is_none())
        else {
            return;
        };
        let is_behind = |found: &Anchor| {
            let row = |file: &File| file.row_of(found.side(), found.lines()?.start);
            self.file().is_some_and(|file| {
                Some(file.change.path.as_str()) == found.path()
                    && row(file).is_some_and(|row| row < self.cursor.row)
            })
        };
        if let Some(first) = search
            .matches
            .iter()
            .position(|found| !is_behind(found))
            .or((search.is_done && !search.matches.is_empty()).then_some(0))
        {
            self.go_to_match(first);
        }
    }

    pub fn step_match(&mut self, is_forward: bool) {
        if let Some((current, count)) = self
            .search
            .as_ref()
            .and_then(|search| Some((search.current?, search.matches.len())))
        {
            self.go_to_match((current + if is_forward { 1 } else { count - 1 }) % count);
        }
    }

    fn go_to_match(&mut self, index: usize) {
        let Some(search) = &mut self.search else {
            return;
        };
        search.current = Some(index);
        let anchor = search.matches[index].clone();
        self.go_to(&anchor);
    }
}
