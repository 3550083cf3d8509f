//! The unchanged code that a change leans on or affects, ranked within a budget.
//!
//! Names tie code together. Each name on a changed line gets a weight for how it changed and how rare it is, each
//! other line scores by the names on it, and the best lines bring their whole functions with them.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::corpus::{Corpus, Use, family};
use super::names::{asked_about, is_comment, is_compound, is_import, is_writer, may_define, names_in, written_state};
use super::{Changed, Subject};
use crate::domain::anchor::{Anchor, Lines, Side};
use crate::domain::diff::Edit;
use crate::domain::role::Role;
use crate::domain::text::folder_of;
use crate::syntax::symbols::{Kind, Symbol, enclosing};

/// The most files that are parsed for one piece of a change.
const PARSED: usize = 14;
/// A longer definition is shown in part.
const WHOLE_BYTES: usize = 1_800;
const WINDOW: u32 = 4;
/// A name with more definitions than this says nothing about which is meant.
const AMBIGUOUS: usize = 4;
/// What a heading costs besides its path.
const HEADING: usize = 36;
/// The share of the budget for whole definitions. The rest lists other uses, a line each, which goes much further.
const WHOLE_SHARE: f64 = 0.6;

#[derive(Clone, Debug, PartialEq)]
pub struct Excerpt {
    pub path: String,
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

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Tie {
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
type Ties<'a> = BTreeMap<&'a str, Tie>;

struct Scored<'n> {
    at: Use,
    score: f64,
    name: &'n str,
    tie: Tie,
}

pub struct Finder<'a> {
    pub corpus: &'a Corpus<'a>,
    pub subject: &'a Subject,
}

/// The excerpts chosen so far.
struct Basket<'a> {
    corpus: &'a Corpus<'a>,
    context: Context,
    covered: HashMap<usize, Vec<Lines>>,
    spent: usize,
}

impl Basket<'_> {
    fn covers(&self, file: usize, lines: Lines) -> bool {
        self.covered
            .get(&file)
            .is_some_and(|all| all.iter().any(|covered| covered.contains(lines.start) && covered.contains(lines.end)))
    }

    fn excerpt(&self, file: usize, lines: Lines, reason: String) -> Excerpt {
        let source = &self.corpus.files[file];
        let text = textwrap::dedent(
            &source.text.lines(lines).map(|line| crate::domain::text::clip(line, 400)).collect::<Vec<_>>().join("\n"),
        );
        Excerpt {
            path: source.path.clone(),
            lines: Lines::new(lines.start, lines.end.min(source.text.len())),
            reason,
            text,
        }
    }

    /// Adds the definition around `at`, whole if it is short. Returns its text if it is new and fits in `limit`.
    fn add(&mut self, at: Use, reason: String, limit: usize, whole_bytes: usize) -> Option<String> {
        if self.is_full(limit) {
            return None;
        }
        let symbols = self.corpus.symbols(at.file);
        let size = |lines: &Lines| {
            self.corpus.files[at.file].text.lines(*lines).map(|line| line.trim_start().len() + 4).sum::<usize>()
        };
        let (around, here) = (enclosing(&symbols, at.line).map(|symbol| symbol.lines), Lines::new(at.line, at.line));
        let part = around.map_or(here.widened(WINDOW), |around| match at.line - around.start {
            0..=2 => Lines::new(around.start, around.end.min(at.line + 4 * WINDOW)),
            _ => Lines::new(around.start.max(at.line.saturating_sub(WINDOW)), around.end.min(at.line + WINDOW)),
        });
        let lines = around.filter(|lines| size(lines) <= whole_bytes).unwrap_or(part);
        if self.covers(at.file, lines) || (Some(lines) != around && self.covers(at.file, here)) {
            return None;
        }
        let excerpt = self.excerpt(at.file, lines, reason);
        let cost = excerpt.text.len() + excerpt.path.len() + excerpt.reason.len() + HEADING / 2;
        if self.spent + cost > limit {
            return None;
        }
        self.spent += cost;
        self.covered.entry(at.file).or_default().push(lines);
        self.context.excerpts.push(excerpt.clone());
        Some(excerpt.text)
    }

    /// Parsing is most of a review's own time, so no file is parsed for the last scrap of room.
    fn is_full(&self, limit: usize) -> bool {
        self.spent + (limit / 20).min(300) > limit
    }

    fn add_mentions(&mut self, ranked: &[Scored<'_>], budget: usize) {
        let (corpus, mut listed) = (self.corpus, HashSet::new());
        for Scored { at, name, .. } in ranked {
            let (path, here) = (&corpus.files[at.file].path, Lines::new(at.line, at.line));
            let cost = corpus.line(*at).trim().len() + 7 + if listed.contains(&at.file) { 0 } else { path.len() + 2 };
            if self.covers(at.file, here) {
                continue;
            } else if self.spent + cost <= budget {
                self.spent += cost;
                listed.insert(at.file);
                self.context.mentions.push(self.excerpt(at.file, here, format!("mentions `{name}`")));
            } else {
                self.context.left_out.push(format!("{path}:{}", at.line));
            }
        }
    }
}

impl<'a> Finder<'a> {
    fn basket(&self) -> Basket<'a> {
        Basket { corpus: self.corpus, context: Context::default(), covered: HashMap::new(), spent: 0 }
    }

    /// The context for `pieces`, in about `budget` bytes.
    pub fn context(&self, pieces: &[Piece<'a>], budget: usize) -> Context {
        let corpus = self.corpus;
        let mut basket = self.basket();
        let homes: Vec<(usize, &Piece<'_>)> =
            pieces.iter().filter_map(|piece| Some((corpus.position(&piece.changed.file.path)?, piece))).collect();
        corpus.parse(homes.iter().map(|(file, _)| *file));
        for (file, piece) in &homes {
            basket.covered.entry(*file).or_default().extend(
                piece
                    .edits
                    .iter()
                    .map(|edit| Lines::new(edit.new.start + 1, edit.new.end).widened(super::chunks::CONTEXT)),
            );
        }
        let mut ties = self.ties(pieces);
        let mut uses = corpus.uses(ties.keys().copied());
        let origin = pieces.first().map_or("", |piece| piece.changed.file.path.as_str());

        for name in self.stored_by_callees(&ties, &uses, origin) {
            ties.entry(name).or_insert(Tie::Written);
        }
        uses.extend(corpus.uses(ties.keys().copied().filter(|name| !uses.contains_key(name)).collect::<Vec<_>>()));

        let ranked = self.rank(&ties, &uses, pieces, &basket);
        let whole = (budget as f64 * WHOLE_SHARE) as usize;
        self.add_readers(&mut basket, &ranked, whole);
        for (file, piece) in homes.iter().filter(|(_, piece)| !Role::of(&piece.changed.file.path).is_test()) {
            let limit = whole.min(basket.spent + whole / 6);
            for edit in &piece.edits {
                basket.add(
                    Use { file: *file, line: edit.new.start + 1 },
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
    fn stored_by_callees(&self, ties: &Ties<'a>, uses: &HashMap<&str, Vec<Use>>, origin: &str) -> Vec<&'a str> {
        let corpus = self.corpus;
        let writers = ties.iter().filter(|(name, tie)| is_writer(name) && **tie == Tie::Added);
        let stored = writers.flat_map(|(name, _)| self.definitions(name, uses, origin)).take(4).flat_map(|at| {
            let lines = enclosing(&corpus.symbols(at.file), at.line).map(|symbol| symbol.lines);
            let body: Vec<&str> = lines.into_iter().flat_map(|lines| corpus.files[at.file].text.lines(lines)).collect();
            written_state(&body, &body)
        });
        stored.collect()
    }

    /// Readers of shared state come first, each state in turn, since nothing in the diff points to them.
    fn add_readers(&self, basket: &mut Basket<'_>, ranked: &[Scored<'_>], whole: usize) {
        let mut readers: BTreeMap<&str, Vec<&Scored<'_>>> = BTreeMap::new();
        let is_reader = |scored: &&Scored<'_>| scored.tie == Tie::Written && self.reads(scored.at, scored.name);
        ranked.iter().filter(is_reader).for_each(|scored| readers.entry(scored.name).or_default().push(scored));
        let mut turns: Vec<(usize, &Scored<'_>)> =
            readers.into_values().flat_map(|readers| readers.into_iter().take(6).enumerate()).collect();
        turns.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.score.total_cmp(&a.1.score)));
        let added = turns.into_iter().take(PARSED).filter_map(|(_, Scored { at, name, .. })| {
            Some((at.file, basket.add(*at, format!("reads `{name}`"), whole * 3 / 5, WHOLE_BYTES)?))
        });
        let leaning = added.collect();
        self.add_helpers(basket, leaning, whole * 9 / 10);
    }

    fn add_definitions_and_callers(&self, basket: &mut Basket<'_>, ranked: &[Scored<'_>], whole: usize) {
        let corpus = self.corpus;
        let mut seen = HashSet::new();
        let best: Vec<usize> =
            ranked.iter().map(|scored| scored.at.file).filter(|file| seen.insert(*file)).take(PARSED).collect();
        let mut shown: HashMap<&str, usize> = HashMap::new();
        for Scored { at, name, tie, .. } in ranked.iter().filter(|scored| best.contains(&scored.at.file)) {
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

    fn ties(&self, pieces: &[Piece<'a>]) -> Ties<'a> {
        let mut ties = Ties::new();
        let mut tie = |name: &'a str, tie: Tie| {
            _ = ties.entry(name).and_modify(|known| *known = if tie > *known { tie } else { *known }).or_insert(tie)
        };
        let has_product = pieces.iter().any(|piece| Role::of(&piece.changed.file.path) == Role::Source);
        for Piece { changed, edits } in pieces {
            let (diff, role) = (&changed.diff, Role::of(&changed.file.path));
            let symbols =
                self.corpus.position(&changed.file.path).map(|file| self.corpus.symbols(file)).unwrap_or_default();
            for edit in edits.iter().filter(|_| role != Role::Document) {
                let old: Vec<&str> =
                    edit.old.clone().map(|index| diff.old.line(index + 1)).filter(|line| !is_comment(line)).collect();
                let new: Vec<&str> =
                    edit.new.clone().map(|index| diff.new.line(index + 1)).filter(|line| !is_comment(line)).collect();
                let [before, after] =
                    [&old, &new].map(|lines| lines.iter().flat_map(|line| names_in(line)).collect::<HashSet<_>>());
                let is_secondary = has_product && role != Role::Source;
                for (line, name) in old.iter().chain(&new).flat_map(|line| names_in(line).map(move |name| (line, name)))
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
                let around = enclosing(&symbols, edit.new.start + 1).filter(|_| !(old.is_empty() && new.is_empty()));
                let scope: Vec<&str> = around
                    .into_iter()
                    .flat_map(|symbol| diff.new.lines(symbol.lines))
                    .chain(new.iter().copied())
                    .collect();
                written_state(&new, &scope).into_iter().for_each(|name| tie(name, Tie::Written));
                let named = |symbol: &Symbol| {
                    diff.new.lines(symbol.lines).take(6).flat_map(names_in).find(|name| *name == symbol.name)
                };
                around.and_then(named).into_iter().for_each(|name| tie(name, Tie::Edited));
            }
        }
        ties
    }

    /// Every unchanged line that has one of the names, the most telling first.
    fn rank(
        &self,
        ties: &Ties<'a>,
        uses: &HashMap<&'a str, Vec<Use>>,
        pieces: &[Piece<'a>],
        basket: &Basket<'_>,
    ) -> Vec<Scored<'a>> {
        let corpus = self.corpus;
        let paths = || pieces.iter().map(|piece| piece.changed.file.path.as_str());
        let (families, folders): (HashSet<&str>, HashSet<&str>) =
            (paths().map(family).collect(), paths().map(folder_of).collect());
        let nearness: Vec<f64> = (corpus.files.iter().map(|source| source.path.as_str()))
            .map(|path| {
                let factors = [
                    (!families.contains(family(path)), 0.35),
                    (Role::of(path) != Role::Source, 0.25),
                    (path.contains("example"), 0.5),
                    (folders.contains(folder_of(path)), 1.2),
                ];
                factors.into_iter().filter(|(applies, _)| *applies).map(|(_, factor)| factor).product()
            })
            .collect();
        let mut lines: HashMap<Use, Scored<'a>> = HashMap::new();
        let mut strongest: HashMap<Use, f64> = HashMap::new();
        for (name, tie) in ties {
            let Some(found) = uses.get(name) else { continue };
            let spread: f64 = found.iter().map(|at| nearness[at.file].min(1.0)).sum();
            let weight = tie.weight() * if is_compound(name) { 1.0 } else { 0.35 } / (2.0 + spread).powf(0.6);
            for at in found.iter().filter(|at| !basket.covers(at.file, Lines::new(at.line, at.line))) {
                let scored = lines.entry(*at).or_insert(Scored { at: *at, score: 0.0, name, tie: *tie });
                scored.score += weight;
                let (claim, best) =
                    (if *tie == Tie::Written { weight * 4.0 } else { weight }, strongest.entry(*at).or_default());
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
            scored.score *= nearness[scored.at.file] * if is_comment(line) || is_import(line) { 0.25 } else { 1.0 };
        }
        ranked.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.at.cmp(&b.at)));
        let floor = ranked.first().map_or(0.0, |best| best.score / 200.0);
        ranked.retain(|scored| scored.score >= floor || scored.tie == Tie::Written);
        ranked
    }

    /// Whether a line of product code takes something out of `state`, rather than declaring, passing or filling it.
    fn reads(&self, at: Use, state: &str) -> bool {
        let line = self.corpus.line(at);
        let is_signature = crate::domain::text::pattern!(r"\b(fn|def|func|function|class|struct) ").is_match(line);
        let is_declared =
            may_define(line, state) || line.trim_start().trim_start_matches("pub ").starts_with(&format!("{state}:"));
        Role::of(&self.corpus.files[at.file].path) == Role::Source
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
                && !Role::of(&corpus.files[at.file].path).is_test()
        };
        let mut likely: Vec<Use> = uses.get(name).into_iter().flatten().filter(is_likely).copied().collect();
        if likely.iter().any(|at| corpus.files[at.file].path == near && !corpus.line(*at).starts_with([' ', '\t'])) {
            likely.retain(|at| corpus.files[at.file].path == near);
        }
        if likely.len() > AMBIGUOUS {
            return Vec::new();
        }
        let is_unparsed = |at: &Use| crate::syntax::Language::of(&corpus.files[at.file].path).is_none();
        likely.retain(|at| {
            is_unparsed(at)
                || corpus.symbols(at.file).iter().any(|symbol| {
                    symbol.name == name
                        && symbol.lines.contains(at.line)
                        && (symbol.kind != Kind::Value || !symbol.is_member || !name.contains(char::is_lowercase))
                })
        });
        likely
    }

    /// Adds the functions and constants that some excerpts lean on, and then those that these lean on.
    fn add_helpers(&self, basket: &mut Basket<'_>, mut leaning: Vec<(usize, String)>, limit: usize) {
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
            let found =
                wanted.iter().filter(|(_, name)| asked.insert(*name)).take(PARSED * 2).flat_map(|(file, name)| {
                    self.definitions(name, &uses, &self.corpus.files[*file].path).into_iter().map(move |at| (at, *name))
                });
            leaning = found
                .filter_map(|(at, name)| {
                    Some((at.file, basket.add(at, format!("defines `{name}`"), limit, WHOLE_BYTES * 2 / 3)?))
                })
                .collect();
        }
    }

    /// The definitions that `text` asks about: one for each of its questions before any gets two.
    pub fn look_up(&self, text: &str, near: &str, budget: usize) -> Vec<Excerpt> {
        let questions: Vec<Vec<&str>> =
            crate::domain::text::pattern!(r"[?\n]|\. ").split(text).map(asked_about).collect();
        let uses = self.corpus.uses(questions.iter().flatten().copied());
        let near = Some(near)
            .filter(|path| self.corpus.position(path).is_some())
            .or(self.corpus.files.first().map(|source| source.path.as_str()))
            .unwrap_or_default();
        let of_question = |names: &Vec<&'_ str>| {
            names
                .iter()
                .flat_map(|name| self.definitions(name, &uses, near).into_iter().map(|at| (at, (*name).to_owned())))
                .take(4)
                .enumerate()
                .collect::<Vec<_>>()
        };
        let mut turns: Vec<(usize, (Use, String))> = questions.iter().take(12).flat_map(of_question).collect();
        turns.sort_by_key(|(turn, _)| *turn);
        let mut basket = self.basket();
        let leaning = turns
            .into_iter()
            .filter_map(|(_, (at, name))| {
                Some((at.file, basket.add(at, format!("defines `{name}`"), budget, budget / 3)?))
            })
            .collect();
        self.add_helpers(&mut basket, leaning, budget);
        basket.context.excerpts
    }

    /// The definition around a place.
    pub fn around(&self, anchor: &Anchor) -> Option<Excerpt> {
        let mut basket = self.basket();
        let at = Use {
            file: self.corpus.position(anchor.path()?)?,
            line: anchor.lines().filter(|_| anchor.side() == Side::New)?.start,
        };
        basket.add(at, "holds the finding".into(), usize::MAX, WHOLE_BYTES * 3)?;
        basket.context.excerpts.pop()
    }
}
