//! The unchanged code that a change leans on or affects, ranked within a budget.
//!
//! Names tie code together. Each name on a changed line gets a weight for how it changed and how rare it is, each
//! other line scores by the names on it, and the best lines bring their whole functions with them.

mod basket;
mod ranking;

use std::collections::{BTreeMap, HashMap, HashSet};

use self::basket::ExcerptBudget;
use self::ranking::{Scored, Tie, Ties};
use super::corpus::{Corpus, Use, family};
use super::names::{
    asked_about, is_comment, is_compound, is_import, is_writer, may_define, names_in, written_state,
};
use super::{Changed, Subject};
use crate::domain::anchor::{Anchor, Lines, Side};
use crate::domain::diff::Edit;
use crate::domain::path::RepoPath;
use crate::domain::role::FileRole;
use crate::syntax::symbols::{Symbol, SymbolKind, enclosing};

/// The most files that are parsed for one piece of a change.
const PARSED: usize = 14;
/// A longer definition is shown in part.
const WHOLE_BYTES: usize = 1_800;
/// A name with more definitions than this says nothing about which is meant.
const AMBIGUOUS: usize = 4;
/// The share of the budget for whole definitions. The rest lists other uses, a line each, which goes much further.
const WHOLE_SHARE: f64 = 0.6;

#[derive(Clone, Debug, PartialEq)]
pub struct Excerpt {
    pub path: RepoPath,
    pub lines: Lines,
    /// Why it is here, as in "reads `scratch`".
    pub reason: String,
    pub text: String,
}

impl Excerpt {
    pub fn anchor(&self) -> Anchor {
        Anchor::Lines(self.path.clone(), Side::New, self.lines)
    }
}

#[derive(Debug, Default)]
pub struct Context {
    pub excerpts: Vec<Excerpt>,
    /// Single lines that use the same names.
    pub mentions: Vec<Excerpt>,
    /// The places that did not fit, the best first.
    pub left_out: Vec<String>,
}

/// Some edits of one file.
#[derive(Clone)]
pub struct Piece<'a> {
    pub changed: &'a Changed,
    pub edits: Vec<Edit>,
}

pub struct Finder<'a> {
    pub corpus: &'a Corpus<'a>,
    pub subject: &'a Subject,
}

impl<'a> Finder<'a> {
    /// The context for `pieces`, in about `budget` bytes.
    pub fn context(&self, pieces: &[Piece<'a>], budget: usize) -> Context {
        let corpus = self.corpus;
        let mut basket = ExcerptBudget::new(self.corpus);
        let homes: Vec<(usize, &Piece<'_>)> = pieces
            .iter()
            .filter_map(|piece| Some((corpus.position(&piece.changed.file.path)?, piece)))
            .collect();
        corpus.parse(homes.iter().map(|(file, _)| *file));
        for (file, piece) in &homes {
            basket
                .covered
                .entry(*file)
                .or_default()
                .extend(piece.edits.iter().map(|edit| {
                    Lines::new(edit.new.start + 1, edit.new.end).widened(super::chunks::CONTEXT)
                }));
        }
        let mut ties = self.ties(pieces);
        let mut uses = corpus.uses(ties.keys().copied());
        let origin = pieces
            .first()
            .map_or("", |piece| piece.changed.file.path.as_str());

        for name in self.stored_by_callees(&ties, &uses, origin) {
            ties.entry(name).or_insert(Tie::Written);
        }
        uses.extend(
            corpus.uses(
                ties.keys()
                    .copied()
                    .filter(|name| !uses.contains_key(name))
                    .collect::<Vec<_>>(),
            ),
        );

        let ranked = self.rank(&ties, &uses, pieces, &basket);
        let whole = (budget as f64 * WHOLE_SHARE) as usize;
        self.add_readers(&mut basket, &ranked, whole);
        for (file, piece) in homes
            .iter()
            .filter(|(_, piece)| !FileRole::of(&piece.changed.file.path).is_test())
        {
            let limit = whole.min(basket.spent + whole / 6);
            for edit in &piece.edits {
                basket.add(
                    Use {
                        file: *file,
                        line: edit.new.start + 1,
                    },
                    "holds a changed line".into(),
                    limit,
                    WHOLE_BYTES,
                );
            }
        }
        self.add_definitions_and_callers(&mut basket, &ranked, whole);
        basket.add_mentions(&ranked, budget);
        basket.context
    }

    /// What a callee stores, the change stores too.
    fn stored_by_callees(
        &self,
        ties: &Ties<'a>,
        uses: &HashMap<&str, Vec<Use>>,
        origin: &str,
    ) -> Vec<&'a str> {
        let corpus = self.corpus;
        let writers = ties
            .iter()
            .filter(|(name, tie)| is_writer(name) && **tie == Tie::Added);
        let stored = writers
            .flat_map(|(name, _)| self.definitions(name, uses, origin))
            .take(4)
            .flat_map(|at| {
                let lines = enclosing(&corpus.symbols(at.file), at.line).map(|symbol| symbol.lines);
                let body: Vec<&str> = lines
                    .into_iter()
                    .flat_map(|lines| corpus.files[at.file].text.lines(lines))
                    .collect();
                written_state(&body, &body)
            });
        stored.collect()
    }

    /// Readers of shared state come first, each state in turn, since nothing in the diff points to them.
    fn add_readers(&self, basket: &mut ExcerptBudget<'_>, ranked: &[Scored<'_>], whole: usize) {
        let mut readers: BTreeMap<&str, Vec<&Scored<'_>>> = BTreeMap::new();
        let is_reader =
            |scored: &&Scored<'_>| scored.tie == Tie::Written && self.reads(scored.at, scored.name);
        ranked
            .iter()
            .filter(is_reader)
            .for_each(|scored| readers.entry(scored.name).or_default().push(scored));
        let mut turns: Vec<(usize, &Scored<'_>)> = readers
            .into_values()
            .flat_map(|readers| readers.into_iter().take(6).enumerate())
            .collect();
        turns.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.score.total_cmp(&a.1.score)));
        let added = turns
            .into_iter()
            .take(PARSED)
            .filter_map(|(_, Scored { at, name, .. })| {
                Some((
                    at.file,
                    basket.add(*at, format!("reads `{name}`"), whole * 3 / 5, WHOLE_BYTES)?,
                ))
            });
        let leaning = added.collect();
        self.add_helpers(basket, leaning, whole * 9 / 10);
    }

    fn add_definitions_and_callers(
        &self,
        basket: &mut ExcerptBudget<'_>,
        ranked: &[Scored<'_>],
        whole: usize,
    ) {
        let corpus = self.corpus;
        let mut seen = HashSet::new();
        let best: Vec<usize> = ranked
            .iter()
            .map(|scored| scored.at.file)
            .filter(|file| seen.insert(*file))
            .take(PARSED)
            .collect();
        let mut shown: HashMap<&str, usize> = HashMap::new();
        for Scored { at, name, tie, .. } in ranked
            .iter()
            .filter(|scored| best.contains(&scored.at.file))
        {
            let (line, count) = (corpus.line(*at), shown.entry(name).or_default());
            if basket.is_full(whole) {
                break;
            } else if *count >= 3 || is_import(line) {
                continue;
            }
            let is_own = |symbol: &Symbol| symbol.name == *name && symbol.lines.contains(at.line);
            let reason = match tie {
                _ if may_define(line, name) && corpus.symbols(at.file).iter().any(is_own) => {
                    format!("defines `{name}`")
                }
                Tie::Removed => format!("still uses `{name}`"),
                Tie::Edited | Tie::Redefined => format!("uses the changed `{name}`"),
                _ => continue,
            };
            *count += usize::from(basket.add(*at, reason, whole, WHOLE_BYTES).is_some());
        }
    }

    /// Whether a line of product code takes something out of `state`, rather than declaring, passing or filling it.
    fn reads(&self, at: Use, state: &str) -> bool {
        let line = self.corpus.line(at);
        let is_signature =
            crate::domain::pattern::pattern!(r"\b(fn|def|func|function|class|struct) ")
                .is_match(line);
        let is_declared = may_define(line, state)
            || line
                .trim_start()
                .trim_start_matches("pub ")
                .starts_with(&format!("{state}:"));
        FileRole::of(&self.corpus.files[at.file].path) == FileRole::Source
            && !(is_comment(line)
                || is_import(line)
                || is_signature
                || is_declared
                || written_state(&[line], &[]).contains(state))
    }

    /// Where `name` is defined, if that is in few enough places to tell.
    fn definitions(&self, name: &str, uses: &HashMap<&str, Vec<Use>>, near: &str) -> Vec<Use> {
        let corpus = self.corpus;
        let is_likely = |at: &&Use| {
            may_define(corpus.line(**at), name)
                && family(&corpus.files[at.file].path) == family(near)
                && !FileRole::of(&corpus.files[at.file].path).is_test()
        };
        let mut likely: Vec<Use> = uses
            .get(name)
            .into_iter()
            .flatten()
            .filter(is_likely)
            .copied()
            .collect();
        if likely.iter().any(|at| {
            corpus.files[at.file].path == near && !corpus.line(*at).starts_with([' ', '\t'])
        }) {
            likely.retain(|at| corpus.files[at.file].path == near);
        }
        if likely.len() > AMBIGUOUS {
            return Vec::new();
        }
        let is_unparsed =
            |at: &Use| crate::syntax::Language::of(&corpus.files[at.file].path).is_none();
        likely.retain(|at| {
            is_unparsed(at)
                || corpus.symbols(at.file).iter().any(|symbol| {
                    symbol.name == name
                        && symbol.lines.contains(at.line)
                        && (symbol.kind != SymbolKind::Value
                            || !symbol.is_member
                            || !name.contains(char::is_lowercase))
                })
        });
        likely
    }

    /// Adds the functions and constants that some excerpts lean on, and then those that these lean on.
    fn add_helpers(
        &self,
        basket: &mut ExcerptBudget<'_>,
        mut leaning: Vec<(usize, String)>,
        limit: usize,
    ) {
        for _ in 0..2 {
            if leaning.is_empty() || basket.is_full(limit) {
                return;
            }
            let is_leaned_on = |text: &str, name: &str| {
                text.contains(&format!("{name}("))
                    || !name.contains(char::is_lowercase)
                    || (is_compound(name) && text.contains(&format!(".{name}")))
            };
            let wanted: Vec<(usize, &str)> = leaning
                .iter()
                .flat_map(|(file, text)| {
                    text.lines()
                        .filter(|line| !is_comment(line))
                        .flat_map(names_in)
                        .filter(|name| is_leaned_on(text, name))
                        .map(|name| (*file, name))
                })
                .collect();
            let uses = self.corpus.uses(wanted.iter().map(|(_, name)| *name));
            let mut asked = HashSet::new();
            let found = wanted
                .iter()
                .filter(|(_, name)| asked.insert(*name))
                .take(PARSED * 2)
                .flat_map(|(file, name)| {
                    self.definitions(name, &uses, &self.corpus.files[*file].path)
                        .into_iter()
                        .map(move |at| (at, *name))
                });
            leaning = found
                .filter_map(|(at, name)| {
                    Some((
                        at.file,
                        basket.add(at, format!("defines `{name}`"), limit, WHOLE_BYTES * 2 / 3)?,
                    ))
                })
                .collect();
        }
    }

    /// The definitions that `text` asks about: one for each of its questions before any gets two.
    pub fn look_up(&self, text: &str, near: &str, budget: usize) -> Vec<Excerpt> {
        let questions: Vec<Vec<&str>> = crate::domain::pattern::pattern!(r"[?\n]|\. ")
            .split(text)
            .map(asked_about)
            .collect();
        let uses = self.corpus.uses(questions.iter().flatten().copied());
        let near = Some(near)
            .filter(|path| self.corpus.position(path).is_some())
            .or(self.corpus.files.first().map(|source| source.path.as_str()))
            .unwrap_or_default();
        let of_question = |names: &Vec<&'_ str>| {
            names
                .iter()
                .flat_map(|name| {
                    self.definitions(name, &uses, near)
                        .into_iter()
                        .map(|at| (at, (*name).to_owned()))
                })
                .take(4)
                .enumerate()
                .collect::<Vec<_>>()
        };
        let mut turns: Vec<(usize, (Use, String))> =
            questions.iter().take(12).flat_map(of_question).collect();
        turns.sort_by_key(|(turn, _)| *turn);
        let mut basket = ExcerptBudget::new(self.corpus);
        let leaning = turns
            .into_iter()
            .filter_map(|(_, (at, name))| {
                Some((
                    at.file,
                    basket.add(at, format!("defines `{name}`"), budget, budget / 3)?,
                ))
            })
            .collect();
        self.add_helpers(&mut basket, leaning, budget);
        basket.context.excerpts
    }

    /// The definition around a place.
    pub fn around(&self, anchor: &Anchor) -> Option<Excerpt> {
        let mut basket = ExcerptBudget::new(self.corpus);
        let at = Use {
            file: self.corpus.position(anchor.path()?)?,
            line: anchor.lines().filter(|_| anchor.side() == Side::New)?.start,
        };
        basket.add(at, "holds the finding".into(), usize::MAX, WHOLE_BYTES * 3)?;
        basket.context.excerpts.pop()
    }
}
