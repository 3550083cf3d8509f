//! Files remarks as claims: checks their places, skips repeats, and merges those that agree.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::paths::Paths;
use super::{Incoming, replacement};
use crate::domain::agreement::{NEAR, Wording, places_agree};
use crate::domain::anchor::{Anchor, Lines, Pin, Side};
use crate::domain::change::Change;
use crate::domain::claim::{Claim, OWN_SOURCE, Origin, Remark};
use crate::domain::docket::Docket;
use crate::domain::finding::{Finding, State};
use crate::domain::ids::{CommitId, FindingId, digest};
use crate::domain::text::count;
use crate::git::Repo;
use crate::git::locator::{Locator, Span};

/// How many claims near a place are compared with a new one, so that a crowd on one line stays linear.
const NEIGHBOURS: usize = 40;
/// How far above a claim's line a longer claim may start and still be compared with it.
const REACH: u32 = 60;

pub struct Clerk<'a> {
    pub repo: &'a Repo,
    pub locator: &'a mut Locator,
    pub change: &'a Change,
    pub docket: &'a Docket,
    /// Ids that are on file, those of undone comments included.
    pub taken: HashSet<FindingId>,
    /// The folder that the import was started in, from the repository's root.
    pub folder: &'a str,
}

impl Clerk<'_> {
    /// The claims that `incoming` adds.
    pub fn admit(mut self, incoming: Vec<Incoming>) -> Vec<Claim> {
        let mut paths = Paths::new(self.repo, self.change, self.folder);
        let span = Span::of(self.change);
        let mut placed = Vec::with_capacity(incoming.len());
        for incoming in incoming {
            let (remark, pin) = self.place(incoming, &mut paths);
            let now = self.locator.follow(self.repo, &pin, &span).anchor;
            placed.push(Placed { remark, pin, now });
        }
        let on_file: Vec<OnFile<'_>> = (self.docket.findings.iter())
            .flat_map(|finding| finding.claims.iter().map(move |claim| (claim, finding)))
            .map(|(claim, finding)| OnFile {
                claim,
                finding,
                now: self.locator.follow(self.repo, &claim.pin, &span).anchor,
            })
            .collect();
        let fresh = without_repeats(placed, &on_file, self.docket);

        let ids: Vec<FindingId> = fresh.iter().map(|placed| self.new_id(&placed.remark)).collect();
        let groups = groups(&fresh, &ids, &on_file);
        let claims = fresh.into_iter().zip(ids).zip(groups);
        claims.map(|((Placed { remark, pin, .. }, id), group)| Claim { id, group, pin, remark }).collect()
    }

    fn new_id(&mut self, remark: &Remark) -> FindingId {
        let mut seed = digest([&remark.source, &remark.anchor.to_string(), &remark.title, &remark.body]);
        while !self.taken.insert(FindingId::new(&seed[..10])) {
            seed = digest([seed, self.taken.len().to_string()]);
        }
        FindingId::new(&seed[..10])
    }

    fn place(
        &mut self,
        Incoming { mut remark, replacements, is_outdated }: Incoming,
        paths: &mut Paths<'_>,
    ) -> (Remark, Pin) {
        if remark.origin == Origin::Outside && (remark.source == OWN_SOURCE || remark.source.starts_with("tribunal ")) {
            remark.source = format!("imported as {}", remark.source);
        }
        for text in [&mut remark.title, &mut remark.body].into_iter().filter(|text| text.contains('\r')) {
            *text = text.replace("\r\n", "\n");
        }
        let mut resolved =
            |anchor: &Anchor| anchor.path().and_then(|path| paths.resolve(path)).map(|path| anchor.with_path(&path));
        remark.related = remark.related.iter().filter_map(&mut resolved).collect();
        remark.anchor = resolved(&remark.anchor).unwrap_or(remark.anchor);

        let mut span = Span::of(self.change);
        let earlier = remark.commit.as_ref().map(CommitId::new).filter(|commit| *commit != span.head);
        match earlier.filter(|_| remark.anchor.path().is_some()) {
            Some(commit) if self.repo.has_commit(&commit) => span.head = commit,
            _ if is_outdated => {
                _ = remark.set_aside.get_or_insert("its code has changed since, and its line may have moved".into())
            }
            _ => {}
        }
        let (anchor, fault) = self.checked(&remark.anchor, &span);
        remark.set_aside = remark.set_aside.or(fault);
        if let (None, Some(lines)) = (&remark.suggestion, anchor.lines()) {
            let text = self.locator.text(self.repo, &span, &anchor).filter(|_| !replacements.is_empty());
            remark.suggestion = text.and_then(|text| replacement::apply(&replacements, &text, lines));
        }
        remark.is_outside = self.locator.is_outside(self.repo, &span, &anchor);
        let pin = self.locator.pin(self.repo, &span, anchor);
        (remark, pin)
    }

    /// The anchor as the diff knows it, and what is wrong with it, if anything.
    fn checked(&mut self, anchor: &Anchor, span: &Span) -> (Anchor, Option<String>) {
        let Some(path) = anchor.path() else { return (Anchor::Change, None) };
        let mut anchor = anchor.clone();
        if self.locator.entry(self.repo, &span.head, path).is_none() {
            if self.locator.entry(self.repo, &span.base, path).is_none() {
                return (anchor.clone(), Some(format!("bad anchor: the repository has no file {path}")));
            }
            let renamed = self.locator.renames(self.repo, &span.base, &span.head).get(path);
            anchor = anchor.with_path(renamed.map_or(path, String::as_str)).on_side(Side::Old);
        }
        let length = self.locator.text(self.repo, span, &anchor).map_or(0, |text| text.len());
        match &mut anchor {
            Anchor::Lines(path, _, lines) if lines.start > length => {
                let fault = format!("bad anchor: {path} has {}, not {}", count(length as usize, "line"), lines.start);
                return (anchor, Some(fault));
            }
            Anchor::Lines(_, _, lines) => *lines = Lines::new(lines.start, lines.end.min(length)),
            _ => {}
        }
        (anchor, None)
    }
}

struct Placed {
    remark: Remark,
    pin: Pin,
    /// Where it stands at the current head.
    now: Anchor,
}

struct OnFile<'a> {
    claim: &'a Claim,
    finding: &'a Finding,
    now: Anchor,
}

/// Drops what is on file already: at the place its code has moved to, or at the place as it was first written.
fn without_repeats(mut placed: Vec<Placed>, on_file: &[OnFile<'_>], docket: &Docket) -> Vec<Placed> {
    type Key<'a> = ([&'a String; 3], &'a Option<String>, (u8, Option<u64>), &'a Anchor);
    fn key<'a>(remark: &'a Remark, anchor: &'a Anchor) -> Key<'a> {
        let weight = (remark.severity as u8, remark.confidence.map(f64::to_bits));
        ([&remark.source, &remark.title, &remark.body], &remark.rule, weight, anchor)
    }
    let identities: HashSet<_> = on_file.iter().filter_map(|known| known.claim.remark.identity()).collect();
    placed.retain(|Placed { remark, .. }| {
        let exported = remark.exported_as.as_ref().and_then(|id| docket.get(&FindingId::new(id)));
        !remark.identity().is_some_and(|id| identities.contains(&id))
            && exported.is_none_or(|f| f.title() != remark.title)
    });

    let as_written: HashMap<_, _> =
        on_file.iter().map(|known| (key(&known.claim.remark, &known.claim.remark.anchor), known)).collect();
    let is_comparable = |placed: &Placed| placed.remark.origin == Origin::Outside;
    if placed
        .iter()
        .all(|placed| is_comparable(placed) && as_written.contains_key(&key(&placed.remark, &placed.remark.anchor)))
    {
        return Vec::new();
    }
    let as_moved: HashMap<_, _> =
        on_file.iter().map(|known| (key(&known.claim.remark, &known.now), &known.claim.id)).collect();
    let repeated: HashSet<_> =
        placed.iter().filter_map(|placed| as_moved.get(&key(&placed.remark, &placed.now))).collect();
    let mut seen = HashSet::new();
    let fresh = placed.iter().map(|placed| {
        let here = key(&placed.remark, &placed.now);
        let written = as_written.get(&key(&placed.remark, &placed.remark.anchor));
        let is_repeat =
            as_moved.contains_key(&here) || written.is_some_and(|known| !repeated.contains(&&known.claim.id));
        matches!(placed.remark.origin, Origin::Maintainer | Origin::Run(_)) || (!is_repeat && seen.insert(here))
    });
    let mut fresh = fresh.collect::<Vec<_>>().into_iter();
    placed.retain(|_| fresh.next().unwrap_or(true));
    placed
}

struct Member<'a> {
    remark: &'a Remark,
    now: &'a Anchor,
    commit: &'a CommitId,
    group: FindingId,
    is_new: bool,
    is_dropped: bool,
    wording: OnceCell<Wording>,
}

impl Member<'_> {
    fn spot(&self) -> u32 {
        self.now.lines().map_or(0, |lines| lines.start)
    }

    fn agreement(&self, other: &Self) -> Option<f64> {
        if !places_agree(self.now, other.now) {
            return None;
        }
        if self.remark.source == other.remark.source {
            // What a source lists twice in one report is two problems, and so is what its rules find on other lines.
            let lines_differ = self.now.lines().zip(other.now.lines()).is_some_and(|(a, b)| a.distance(b) > 0);
            let is_twin =
                self.remark.title == other.remark.title && self.remark.url != other.remark.url && !lines_differ;
            let same_report = other.is_new && self.commit == other.commit && !is_twin;
            let same_words_elsewhere =
                lines_differ && (self.remark.rule.is_some() || self.remark.title == other.remark.title);
            if same_report || same_words_elsewhere || self.remark.rule != other.remark.rule {
                return None;
            }
        }
        let mine = self.wording.get_or_init(|| Wording::of(self.remark));
        let theirs = other.wording.get_or_init(|| Wording::of(other.remark));
        // Another source's claim that joins a dropped finding is never seen, so a title alone is not enough.
        let would_hide = other.is_dropped && self.remark.source != other.remark.source;
        mine.agreement(theirs).filter(|_| !(would_hide && mine.explains_otherwise(theirs)))
    }
}

/// For each fresh remark, the finding that it joins, or its own id.
fn groups(fresh: &[Placed], ids: &[FindingId], on_file: &[OnFile<'_>]) -> Vec<FindingId> {
    let member = |remark, now, commit, group: &FindingId, is_new| Member {
        remark,
        now,
        commit,
        group: group.clone(),
        is_new,
        is_dropped: false,
        wording: OnceCell::new(),
    };
    let merges = |remark: &Remark| !matches!(remark.origin, Origin::Maintainer | Origin::Run(_));
    let mut nearby: BTreeMap<(Option<&str>, u32, usize), Member<'_>> = BTreeMap::new();
    for known in on_file.iter().filter(|known| merges(&known.claim.remark)) {
        let member = member(&known.claim.remark, &known.now, &known.claim.pin.commit, &known.finding.id, false);
        let member = Member { is_dropped: known.finding.state == State::Dropped, ..member };
        nearby.insert((known.now.path(), member.spot(), nearby.len()), member);
    }
    // A source that names two problems cannot have both join one finding.
    let mut joined: HashMap<(FindingId, &str, &CommitId), &str> = HashMap::new();
    let group = |(placed, id): (_, &FindingId)| {
        let Placed { remark, pin, now }: &Placed = placed;
        let mut new = member(remark, now, &pin.commit, id, true);
        if !merges(remark) {
            return new.group;
        }
        let (path, spot, end) =
            (now.path(), new.spot(), now.lines().map_or(u32::MAX, |lines| lines.end.saturating_add(NEAR)));
        let above = nearby.range((path, spot.saturating_sub(REACH), 0)..(path, spot, 0)).rev().take(NEIGHBOURS);
        let below = nearby.range((path, spot, 0)..=(path, end, usize::MAX)).take(NEIGHBOURS);
        let whole_file = nearby.range((path, 0, 0)..(path, 1, 0)).take(if spot > REACH { NEIGHBOURS } else { 0 });
        let scored = below.chain(above).chain(whole_file).filter_map(|(_, other)| {
            let is_taken = joined
                .get(&(other.group.clone(), remark.source.as_str(), &pin.commit))
                .is_some_and(|title| *title != remark.title);
            let score = new.agreement(other).filter(|_| !is_taken)?;
            Some((score - f64::from(spot.abs_diff(other.spot())) / 100.0, &other.group))
        });
        if let Some((_, group)) = scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
            new.group = group.clone();
        }
        let group = new.group.clone();
        joined.insert((group.clone(), &remark.source, &pin.commit), &remark.title);
        nearby.insert((path, spot, nearby.len()), new);
        group
    };
    fresh.iter().zip(ids).map(group).collect()
}
