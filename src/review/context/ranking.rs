//! How each name on a changed line is tied to the change, and which other lines those names point to.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::basket::ExcerptBudget;
use super::{Finder, Piece};
use crate::domain::anchor::Lines;
use crate::domain::path::folder_of;
use crate::domain::role::FileRole;
use crate::review::corpus::{Use, family};
use crate::review::names::{
    is_comment, is_compound, is_import, may_define, names_in, written_state,
};
use crate::syntax::symbols::{Symbol, enclosing};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) enum Tie {
    /// It is on a changed line, before and after.
    Beside,
    /// The change edits its body.
    Edited,
    Added,
    /// The change writes to it.
    Written,
    /// The change edits the line that defines it.
    Redefined,
    Removed,
}

impl Tie {
    fn weight(self) -> f64 {
        [1.0, 1.2, 1.4, 2.2, 3.0, 3.0][self as usize]
    }
}

/// In order, since a prompt that differed from run to run would be paid for again.
pub(super) type Ties<'a> = BTreeMap<&'a str, Tie>;

pub(super) struct Scored<'n> {
    pub at: Use,
    pub score: f64,
    pub name: &'n str,
    pub tie: Tie,
}

impl<'a> Finder<'a> {
    pub(super) fn ties(&self, pieces: &[Piece<'a>]) -> Ties<'a> {
        let mut ties = Ties::new();
        let mut tie = |name: &'a str, tie: Tie| {
            _ = ties
                .entry(name)
                .and_modify(|known| *known = if tie > *known { tie } else { *known })
                .or_insert(tie)
        };
        let has_product = pieces
            .iter()
            .any(|piece| FileRole::of(&piece.changed.file.path) == FileRole::Source);
        for Piece { changed, edits } in pieces {
            let (diff, role) = (&changed.diff, FileRole::of(&changed.file.path));
            let symbols = self
                .corpus
                .position(&changed.file.path)
                .map(|file| self.corpus.symbols(file))
                .unwrap_or_default();
            for edit in edits.iter().filter(|_| role != FileRole::Document) {
                let old: Vec<&str> = edit
                    .old
                    .clone()
                    .map(|index| diff.old.line(index + 1))
                    .filter(|line| !is_comment(line))
                    .collect();
                let new: Vec<&str> = edit
                    .new
                    .clone()
                    .map(|index| diff.new.line(index + 1))
                    .filter(|line| !is_comment(line))
                    .collect();
                let [before, after] = [&old, &new].map(|lines| {
                    lines
                        .iter()
                        .flat_map(|line| names_in(line))
                        .collect::<HashSet<_>>()
                });
                let is_secondary = has_product && role != FileRole::Source;
                for (line, name) in old
                    .iter()
                    .chain(&new)
                    .flat_map(|line| names_in(line).map(move |name| (line, name)))
                {
                    tie(
                        name,
                        match (before.contains(name), after.contains(name)) {
                            _ if is_secondary => Tie::Beside,
                            (true, false) if !diff.new.content().contains(name) => Tie::Removed,
                            _ if may_define(line, name) && is_compound(name) => Tie::Redefined,
                            (true, true) => Tie::Beside,
                            _ => Tie::Added,
                        },
                    );
                }
                if is_secondary {
                    continue;
                }
                let around = enclosing(&symbols, edit.new.start + 1)
                    .filter(|_| !(old.is_empty() && new.is_empty()));
                let scope: Vec<&str> = around
                    .into_iter()
                    .flat_map(|symbol| diff.new.lines(symbol.lines))
                    .chain(new.iter().copied())
                    .collect();
                written_state(&new, &scope)
                    .into_iter()
                    .for_each(|name| tie(name, Tie::Written));
                let named = |symbol: &Symbol| {
                    diff.new
                        .lines(symbol.lines)
                        .take(6)
                        .flat_map(names_in)
                        .find(|name| *name == symbol.name)
                };
                around
                    .and_then(named)
                    .into_iter()
                    .for_each(|name| tie(name, Tie::Edited));
            }
        }
        ties
    }

    /// Every unchanged line that has one of the names, the most telling first.
    pub(super) fn rank(
        &self,
        ties: &Ties<'a>,
        uses: &HashMap<&'a str, Vec<Use>>,
        pieces: &[Piece<'a>],
        basket: &ExcerptBudget<'_>,
    ) -> Vec<Scored<'a>> {
        let corpus = self.corpus;
        let paths = || pieces.iter().map(|piece| piece.changed.file.path.as_str());
        let (families, folders): (HashSet<&str>, HashSet<&str>) = (
            paths().map(family).collect(),
            paths().map(folder_of).collect(),
        );
        let nearness: Vec<f64> = (corpus.files.iter().map(|source| source.path.as_str()))
            .map(|path| {
                let factors = [
                    (!families.contains(family(path)), 0.35),
                    (FileRole::of(path) != FileRole::Source, 0.25),
                    (path.contains("example"), 0.5),
                    (folders.contains(folder_of(path)), 1.2),
                ];
                factors
                    .into_iter()
                    .filter(|(applies, _)| *applies)
                    .map(|(_, factor)| factor)
                    .product()
            })
            .collect();
        let mut lines: HashMap<Use, Scored<'a>> = HashMap::new();
        let mut strongest: HashMap<Use, f64> = HashMap::new();
        for (name, tie) in ties {
            let Some(found) = uses.get(name) else {
                continue;
            };
            let spread: f64 = found.iter().map(|at| nearness[at.file].min(1.0)).sum();
            let weight = tie.weight() * if is_compound(name) { 1.0 } else { 0.35 }
                / (2.0 + spread).powf(0.6);
            for at in found
                .iter()
                .filter(|at| !basket.covers(at.file, Lines::new(at.line, at.line)))
            {
                let scored = lines.entry(*at).or_insert(Scored {
                    at: *at,
                    score: 0.0,
                    name,
                    tie: *tie,
                });
                scored.score += weight;
                let (claim, best) = (
                    if *tie == Tie::Written {
                        weight * 4.0
                    } else {
                        weight
                    },
                    strongest.entry(*at).or_default(),
                );
                if claim > *best {
                    (*best, scored.name, scored.tie) = (claim, name, *tie);
                }
            }
        }
        let mut ranked: Vec<Scored<'a>> = lines
            .into_values()
            .filter(|scored| {
                self.subject
                    .file(&corpus.files[scored.at.file].path)
                    .is_none_or(|changed| !changed.adds(scored.at.line))
            })
            .collect();
        for scored in &mut ranked {
            let line = corpus.line(scored.at);
            scored.score *= nearness[scored.at.file]
                * if is_comment(line) || is_import(line) {
                    0.25
                } else {
                    1.0
                };
        }
        ranked.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.at.cmp(&b.at)));
        let floor = ranked.first().map_or(0.0, |best| best.score / 200.0);
        ranked.retain(|scored| scored.score >= floor || scored.tie == Tie::Written);
        ranked
    }
}
