//! Files remarks as claims: checks their places, skips repeats, and merges those that agree.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::paths::Paths;
use super::{Incoming, replacement};
use crate::domain::agreement::{NEAR, Wording, places_agree};
use crate::domain::anchor::{Anchor, Lines, Pin, Side};
use crate::domain::change::Change;
use crate::domain::claim::{Claim, OWN_SOURCE, Origin, RawFinding};
use crate::domain::finding::{Finding, FindingState};
use crate::domain::finding_set::FindingSet;
use crate::domain::ids::{CommitId, FindingId, digest};
use crate::domain::text::count;
use crate::error::Result;
use crate::git::Repo;
use crate::git::locator::{CommitRange, Locator};

/// How many claims near a place are compared with a new one, so that a crowd on one line stays linear.
const NEIGHBOURS: usize = 40;
/// How far above a claim's line a longer claim may start and still be compared with it.
const REACH: u32 = 60;

pub struct Importer<'a> {
    pub repo: &'a Repo,
    pub locator: &'a mut Locator,
    pub change: &'a Change,
    pub finding_set: &'a FindingSet,
    /// Ids that are on file, those of undone comments included.
    pub taken: HashSet<FindingId>,
    /// The folder that the import was started in, from the repository's root.
    pub folder: &'a str,
}

impl Importer<'_> {
    /// The claims that `incoming` adds.
    pub fn admit(mut self, incoming: Vec<Incoming>) -> Result<Vec<Claim>> {
        let mut paths = Paths::new(self.repo, self.change, self.folder);
        let span = CommitRange::of(self.change);
        let mut placed = Vec::with_capacity(incoming.len());
        for incoming in incoming {
            let (raw_finding, pin) = self.place(incoming, &mut paths)?;
            let now = self.locator.follow(self.repo, &pin, &span)?.anchor;
            placed.push(Placed {
                raw_finding,
                pin,
                now,
            });
        }
        let on_file: Vec<OnFile<'_>> = (self.finding_set.findings.iter())
            .flat_map(|finding| finding.claims.iter().map(move |claim| (claim, finding)))
            .map(|(claim, finding)| {
                Ok(OnFile {
                    claim,
                    finding,
                    now: self.locator.follow(self.repo, &claim.pin, &span)?.anchor,
                })
            })
            .collect::<Result<_>>()?;
        let fresh = without_repeats(placed, &on_file, self.finding_set);

        let ids: Vec<FindingId> = fresh
            .iter()
            .map(|placed| self.new_id(&placed.raw_finding))
            .collect();
        let groups = groups(&fresh, &ids, &on_file);
        let claims = fresh.into_iter().zip(ids).zip(groups);
        Ok(claims
            .map(
                |(
                    (
                        Placed {
                            raw_finding, pin, ..
                        },
                        id,
                    ),
                    group,
                )| Claim {
                    id,
                    group,
                    pin,
                    raw_finding,
                },
            )
            .collect())
    }

    fn new_id(&mut self, raw_finding: &RawFinding) -> FindingId {
        let mut seed = digest([
            &raw_finding.source,
            &raw_finding.anchor.to_string(),
            &raw_finding.title,
            &raw_finding.body,
        ]);
        while !self.taken.insert(FindingId::new(&seed[..10])) {
            seed = digest([seed, self.taken.len().to_string()]);
        }
        FindingId::new(&seed[..10])
    }

    fn place(
        &mut self,
        Incoming {
            mut raw_finding,
            replacements,
            is_outdated,
        }: Incoming,
        paths: &mut Paths<'_>,
    ) -> Result<(RawFinding, Pin)> {
        if raw_finding.origin == Origin::Outside
            && (raw_finding.source == OWN_SOURCE || raw_finding.source.starts_with("tribunal "))
        {
            raw_finding.source = format!("imported as {}", raw_finding.source);
        }
        for text in [&mut raw_finding.title, &mut raw_finding.body]
            .into_iter()
            .filter(|text| text.contains('\r'))
        {
            *text = text.replace("\r\n", "\n");
        }
        let mut resolved = |anchor: &Anchor| -> Result<Option<Anchor>> {
            let Some(path) = anchor.path() else {
                return Ok(None);
            };
            Ok(paths.resolve(path)?.map(|path| anchor.with_path(&path)))
        };
        for related in std::mem::take(&mut raw_finding.related) {
            raw_finding.related.extend(resolved(&related)?);
        }
        raw_finding.anchor = resolved(&raw_finding.anchor)?.unwrap_or(raw_finding.anchor);

        let mut span = CommitRange::of(self.change);
        let earlier = raw_finding
            .commit
            .as_ref()
            .map(CommitId::new)
            .filter(|commit| *commit != span.head);
        match earlier.filter(|_| raw_finding.anchor.path().is_some()) {
            Some(commit) if self.repo.has_commit(&commit) => span.head = commit,
            _ if is_outdated => {
                _ = raw_finding
                    .set_aside
                    .get_or_insert("its code has changed since, and its line may have moved".into())
            }
            _ => {}
        }
        let (anchor, fault) = self.checked(&raw_finding.anchor, &span)?;
        raw_finding.set_aside = raw_finding.set_aside.or(fault);
        if let (None, Some(lines)) = (&raw_finding.suggestion, anchor.lines()) {
            let text = self
                .locator
                .text(self.repo, &span, &anchor)?
                .filter(|_| !replacements.is_empty());
            raw_finding.suggestion =
                text.and_then(|text| replacement::apply(&replacements, &text, lines));
        }
        raw_finding.is_outside = self.locator.is_outside(self.repo, &span, &anchor)?;
        let pin = self.locator.pin(self.repo, &span, anchor)?;
        Ok((raw_finding, pin))
    }

    /// The anchor as the diff knows it, and what is wrong with it, if anything.
    fn checked(&mut self, anchor: &Anchor, span: &CommitRange) -> Result<(Anchor, Option<String>)> {
        let Some(path) = anchor.path() else {
            return Ok((Anchor::Change, None));
        };
        let mut anchor = anchor.clone();
        if self.locator.entry(self.repo, &span.head, path)?.is_none() {
            if self.locator.entry(self.repo, &span.base, path)?.is_none() {
                return Ok((
                    anchor.clone(),
                    Some(format!("bad anchor: the repository has no file {path}")),
                ));
            }
            let renamed = self
                .locator
                .renames(self.repo, &span.base, &span.head)?
                .get(path);
            anchor = anchor
                .with_path(renamed.map_or(path, |renamed| renamed.as_str()))
                .on_side(Side::Old);
        }
        let length = self
            .locator
            .text(self.repo, span, &anchor)?
            .map_or(0, |text| text.len());
        match &mut anchor {
            Anchor::Lines(path, _, lines) if lines.start > length => {
                let fault = format!(
                    "bad anchor: {path} has {}, not {}",
                    count(length as usize, "line"),
                    lines.start
                );
                return Ok((anchor, Some(fault)));
            }
            Anchor::Lines(_, _, lines) => *lines = Lines::new(lines.start, lines.end.min(length)),
            _ => {}
        }
        Ok((anchor, None))
    }
}

struct Placed {
    raw_finding: RawFinding,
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
fn without_repeats(
    mut placed: Vec<Placed>,
    on_file: &[OnFile<'_>],
    finding_set: &FindingSet,
) -> Vec<Placed> {
    type Key<'a> = (
        [&'a String; 3],
        &'a Option<String>,
        (u8, Option<u64>),
        &'a Anchor,
    );
    fn key<'a>(raw_finding: &'a RawFinding, anchor: &'a Anchor) -> Key<'a> {
        let weight = (
            raw_finding.severity as u8,
            raw_finding.confidence.map(f64::to_bits),
        );
        (
            [&raw_finding.source, &raw_finding.title, &raw_finding.body],
            &raw_finding.rule,
            weight,
            anchor,
        )
    }
    let identities: HashSet<_> = on_file
        .iter()
        .filter_map(|known| known.claim.raw_finding.identity())
        .collect();
    placed.retain(|Placed { raw_finding, .. }| {
        let exported = raw_finding
            .exported_as
            .as_ref()
            .and_then(|id| finding_set.get(&FindingId::new(id)));
        !raw_finding
            .identity()
            .is_some_and(|id| identities.contains(&id))
            && exported.is_none_or(|f| f.title() != raw_finding.title)
    });

    let as_written: HashMap<_, _> = on_file
        .iter()
        .map(|known| {
            (
                key(&known.claim.raw_finding, &known.claim.raw_finding.anchor),
                known,
            )
        })
        .collect();
    let is_comparable = |placed: &Placed| placed.raw_finding.origin == Origin::Outside;
    if placed.iter().all(|placed| {
        is_comparable(placed)
            && as_written.contains_key(&key(&placed.raw_finding, &placed.raw_finding.anchor))
    }) {
        return Vec::new();
    }
    let as_moved: HashMap<_, _> = on_file
        .iter()
        .map(|known| (key(&known.claim.raw_finding, &known.now), &known.claim.id))
        .collect();
    let repeated: HashSet<_> = placed
        .iter()
        .filter_map(|placed| as_moved.get(&key(&placed.raw_finding, &placed.now)))
        .collect();
    let mut seen = HashSet::new();
    let fresh = placed.iter().map(|placed| {
        let here = key(&placed.raw_finding, &placed.now);
        let written = as_written.get(&key(&placed.raw_finding, &placed.raw_finding.anchor));
        let is_repeat = as_moved.contains_key(&here)
            || written.is_some_and(|known| !repeated.contains(&&known.claim.id));
        matches!(
            placed.raw_finding.origin,
            Origin::Maintainer | Origin::Run(_)
        ) || (!is_repeat && seen.insert(here))
    });
    let mut fresh = fresh.collect::<Vec<_>>().into_iter();
    placed.retain(|_| fresh.next().unwrap_or(true));
    placed
}

struct Member<'a> {
    raw_finding: &'a RawFinding,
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
        if self.raw_finding.source == other.raw_finding.source {
            // What a source lists twice in one report is two problems, and so is what its rules find on other lines.
            let lines_differ = self
                .now
                .lines()
                .zip(other.now.lines())
                .is_some_and(|(a, b)| a.distance(b) > 0);
            let is_twin = self.raw_finding.title == other.raw_finding.title
                && self.raw_finding.url != other.raw_finding.url
                && !lines_differ;
            let same_report = other.is_new && self.commit == other.commit && !is_twin;
            let same_words_elsewhere = lines_differ
                && (self.raw_finding.rule.is_some()
                    || self.raw_finding.title == other.raw_finding.title);
            if same_report
                || same_words_elsewhere
                || self.raw_finding.rule != other.raw_finding.rule
            {
                return None;
            }
        }
        let mine = self.wording.get_or_init(|| Wording::of(self.raw_finding));
        let theirs = other.wording.get_or_init(|| Wording::of(other.raw_finding));
        // Another source's claim that joins a dropped finding is never seen, so a title alone is not enough.
        let would_hide = other.is_dropped && self.raw_finding.source != other.raw_finding.source;
        mine.agreement(theirs)
            .filter(|_| !(would_hide && mine.explains_otherwise(theirs)))
    }
}

/// For each fresh remark, the finding that it joins, or its own id.
fn groups(fresh: &[Placed], ids: &[FindingId], on_file: &[OnFile<'_>]) -> Vec<FindingId> {
    let member = |raw_finding, now, commit, group: &FindingId, is_new| Member {
        raw_finding,
        now,
        commit,
        group: group.clone(),
        is_new,
        is_dropped: false,
        wording: OnceCell::new(),
    };
    let merges = |raw_finding: &RawFinding| {
        !matches!(raw_finding.origin, Origin::Maintainer | Origin::Run(_))
    };
    let mut nearby: BTreeMap<(Option<&str>, u32, usize), Member<'_>> = BTreeMap::new();
    for known in on_file
        .iter()
        .filter(|known| merges(&known.claim.raw_finding))
    {
        let member = member(
            &known.claim.raw_finding,
            &known.now,
            &known.claim.pin.commit,
            &known.finding.id,
            false,
        );
        let member = Member {
            is_dropped: known.finding.state == FindingState::Dropped,
            ..member
        };
        nearby.insert((known.now.path(), member.spot(), nearby.len()), member);
    }
    // A source that names two problems cannot have both join one finding.
    let mut joined: HashMap<(FindingId, &str, &CommitId), &str> = HashMap::new();
    let group = |(placed, id): (_, &FindingId)| {
        let Placed {
            raw_finding,
            pin,
            now,
        }: &Placed = placed;
        let mut new = member(raw_finding, now, &pin.commit, id, true);
        if !merges(raw_finding) {
            return new.group;
        }
        let (path, spot, end) = (
            now.path(),
            new.spot(),
            now.lines()
                .map_or(u32::MAX, |lines| lines.end.saturating_add(NEAR)),
        );
        let above = nearby
            .range((path, spot.saturating_sub(REACH), 0)..(path, spot, 0))
            .rev()
            .take(NEIGHBOURS);
        let below = nearby
            .range((path, spot, 0)..=(path, end, usize::MAX))
            .take(NEIGHBOURS);
        let whole_file = nearby
            .range((path, 0, 0)..(path, 1, 0))
            .take(if spot > REACH { NEIGHBOURS } else { 0 });
        let scored = below
            .chain(above)
            .chain(whole_file)
            .filter_map(|(_, other)| {
                let is_taken = joined
                    .get(&(
                        other.group.clone(),
                        raw_finding.source.as_str(),
                        &pin.commit,
                    ))
                    .is_some_and(|title| *title != raw_finding.title);
                let score = new.agreement(other).filter(|_| !is_taken)?;
                Some((
                    score - f64::from(spot.abs_diff(other.spot())) / 100.0,
                    &other.group,
                ))
            });
        if let Some((_, group)) = scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
            new.group = group.clone();
        }
        let group = new.group.clone();
        joined.insert(
            (group.clone(), &raw_finding.source, &pin.commit),
            &raw_finding.title,
        );
        nearby.insert((path, spot, nearby.len()), new);
        group
    };
    fresh.iter().zip(ids).map(group).collect()
}
