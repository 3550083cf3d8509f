//! The result of an unattended review, its gate, and the one comment that shows it.
//!
//! A result file comes from a job that ran a stranger's code, so all of its text is treated as a stranger's.

use std::collections::HashMap;
use std::fmt::Write;
use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

use super::claim::{Origin, RawFinding, Severity};
use super::defuse;
use super::finding::{Evidence, Finding};
use super::ids::{CommitId, FindingId, digest};
use super::review::{BODY_LIMIT, marked, marker, run_item};
use super::run::{Outcome, Run, RunKind, TestClass};
use super::text::{clip, count, one_line};

pub const NO_FIX_LABEL: &str = "tribunal-no-fix";
const LISTED: usize = 25;
const PAYLOAD_LIMIT: u64 = 8_000_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CiFinding {
    pub id: FindingId,
    #[serde(flatten)]
    pub raw_finding: RawFinding,
    pub evidence: Evidence,
    pub below_floor: Option<String>,
    pub is_security: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CiResult {
    pub schema: u32,
    pub target: String,
    pub base: CommitId,
    pub head: CommitId,
    pub findings: Vec<CiFinding>,
    pub runs: Vec<Run>,
    /// What could not finish.
    pub incomplete: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "kebab-case")]
pub enum OverrideKind {
    Skip,
    Bypass,
    Rerun,
    NoFix,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Override {
    pub order: OverrideKind,
    pub head: CommitId,
    pub by: String,
    pub why: String,
    /// The comment or label that gave it, so that an event which is replayed counts once.
    pub event: String,
}

/// All that the sticky comment holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StickyComment {
    pub record: Option<CiResult>,
    pub overrides: Vec<Override>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum CiStatus {
    Clear,
    /// It finished, and there was no test to run.
    Untested,
    Blocked,
    Incomplete,
    Waiting,
    Skipped,
    Bypassed,
}

/// What maintainers' posted reviews decided: whether each finding was upheld, by its fingerprint.
pub type Decided = HashMap<String, bool>;

/// Stands for a finding across pushes and machines, and says nothing of it.
pub fn fingerprint(raw_finding: &RawFinding) -> String {
    let about = if let Origin::Run(about) = &raw_finding.origin {
        Some(about.as_str())
    } else {
        None
    };
    digest(
        [
            raw_finding.anchor.path().unwrap_or_default(),
            &raw_finding.title,
        ]
        .into_iter()
        .chain(about),
    )[..10]
        .into()
}

/// The hidden line with which a review passes on its decisions about Tribunal's own findings.
pub fn decisions_marker<'a>(findings: impl Iterator<Item = &'a Finding>) -> Option<String> {
    let decided = findings
        .filter(|finding| finding.state.is_decided())
        .flat_map(|finding| {
            let own = finding.raw_findings().filter(|raw_finding| {
                raw_finding.source.starts_with("tribunal ") || raw_finding.is_from_ci
            });
            own.map(|raw_finding| {
                format!(
                    "{}{}",
                    if finding.state.is_upheld() { '+' } else { '_' },
                    fingerprint(raw_finding)
                )
            })
        });
    Some(decided.take(40).collect::<Vec<_>>().join(","))
        .filter(|list| !list.is_empty())
        .map(|list| marker("decided", &list))
}

pub fn decisions_in(review: &str) -> impl Iterator<Item = (String, bool)> {
    let list = review
        .lines()
        .rev()
        .take(2)
        .find_map(|line| marked(line, "decided"))
        .unwrap_or_default();
    list.split(',')
        .filter_map(|entry| Some((entry.get(1..)?.to_owned(), entry.starts_with('+'))))
}

impl CiFinding {
    fn blocks(&self, decided: &Decided) -> bool {
        self.raw_finding.severity == Severity::Error
            && decided
                .get(&fingerprint(&self.raw_finding))
                .copied()
                .unwrap_or(self.evidence == Evidence::Reproduced)
    }

    pub fn line(&self) -> String {
        let RawFinding {
            anchor,
            severity,
            title,
            ..
        } = &self.raw_finding;
        defuse::foreign(&one_line(&format!(
            "`{}` {severity}, {anchor} — {} (evidence: {})",
            clip(self.id.as_str(), 16).replace('`', ""),
            clip(title, 200),
            self.evidence
        )))
    }
}

impl CiResult {
    pub fn gate(&self, decided: &Decided) -> CiStatus {
        let judged = || {
            self.runs.iter().filter(|run| {
                matches!(run.kind, RunKind::Tests | RunKind::Check) && !run.runner.is_empty()
            })
        };
        // A regression blocks through its findings, which a maintainer can drop. One without any blocks by itself.
        let has_findings = |run: &Run| {
            self.findings
                .iter()
                .any(|finding| run.is_behind(&finding.raw_finding.origin))
        };
        match () {
            () if self.findings.iter().any(|finding| finding.blocks(decided)) => CiStatus::Blocked,
            () if self
                .runs
                .iter()
                .any(|run| run.outcome == Outcome::Regression && !has_findings(run)) =>
            {
                CiStatus::Blocked
            }
            () if !self.incomplete.is_empty()
                || self.runs.is_empty()
                || judged().any(|run| run.outcome == Outcome::Inconclusive) =>
            {
                CiStatus::Incomplete
            }
            () if judged().next().is_none() => CiStatus::Untested,
            () => CiStatus::Clear,
        }
    }

    /// Adds what `other` has for the same head, where this has nothing on it.
    pub fn absorb(&mut self, other: Self) {
        if other.head == self.head {
            let runs: Vec<Run> = other
                .runs
                .into_iter()
                .filter(|run| self.runs.iter().all(|own| own.subject != run.subject))
                .collect();
            let findings: Vec<CiFinding> = other
                .findings
                .into_iter()
                .filter(|finding| self.findings.iter().all(|own| own.id != finding.id))
                .collect();
            let is_settled = |finding: &CiFinding| {
                self.runs
                    .iter()
                    .any(|own| own.is_behind(&finding.raw_finding.origin))
            };
            self.findings.extend(
                findings
                    .into_iter()
                    .filter(|finding| !is_settled(finding))
                    .collect::<Vec<_>>(),
            );
            self.runs.extend(runs);
        }
    }

    /// Leaves out the security findings and their proofs, for a place that the public can read.
    pub fn withhold_security(&mut self) {
        let secret: Vec<CiFinding> = self
            .findings
            .extract_if(.., |finding| finding.is_security)
            .collect();
        self.runs.retain(|run| {
            secret
                .iter()
                .all(|finding| run.finding.as_ref() != Some(&finding.id))
        });
        self.findings.extend(secret.into_iter().map(|finding| {
            let raw_finding = RawFinding {
                source: "tribunal review".into(),
                severity: finding.raw_finding.severity,
                title: "A security finding, not shown on a public repository".into(),
                body: "Run `tribunal review` yourself to read it.".into(),
                ..RawFinding::default()
            };
            CiFinding {
                raw_finding,
                is_security: false,
                ..finding
            }
        }));
    }

    pub fn markdown(&self, decided: &Decided) -> String {
        let is_dropped =
            |finding: &&CiFinding| decided.get(&fingerprint(&finding.raw_finding)) == Some(&false);
        let is_below = |finding: &&CiFinding| {
            finding.below_floor.is_some()
                && !decided.contains_key(&fingerprint(&finding.raw_finding))
        };
        let (blocking, others): (Vec<&CiFinding>, Vec<&CiFinding>) = self
            .findings
            .iter()
            .filter(|finding| !is_dropped(finding) && !is_below(finding))
            .partition(|finding| finding.blocks(decided));
        let lines = |findings: Vec<&CiFinding>| {
            findings
                .into_iter()
                .map(CiFinding::line)
                .collect::<Vec<_>>()
        };
        let runs = self
            .runs
            .iter()
            .map(|run| clip(&run_item(run, false), 900).into_owned())
            .chain(
                self.incomplete
                    .iter()
                    .map(|what| defuse::foreign(&one_line(&clip(what, 300)))),
            );
        let mut text = String::new();
        for (heading, items) in [
            ("Blocking", lines(blocking)),
            ("Other findings", lines(others)),
            ("Builds and tests", runs.collect()),
        ] {
            let _ = writeln!(
                text,
                "\n**{heading}**{}",
                if items.is_empty() { ": none" } else { "" }
            );
            items
                .iter()
                .take(LISTED)
                .for_each(|item| _ = writeln!(text, "- {item}"));
            items
                .len()
                .checked_sub(LISTED + 1)
                .into_iter()
                .for_each(|more| _ = writeln!(text, "- and {} more", more + 1));
        }
        let (below, dropped) = (
            self.findings.iter().filter(is_below).count(),
            self.findings.iter().filter(is_dropped).count(),
        );
        let _ = writeln!(
            text,
            "\n{} below the floor; {dropped} dropped in a maintainer's review. Commit {}.",
            count(below, "finding"),
            defuse::foreign(&one_line(&clip(self.head.as_str(), 40)))
        );
        text
    }
}

impl StickyComment {
    pub fn gate(&self, head: &CommitId, decided: &Decided) -> CiStatus {
        let last = self
            .overrides
            .iter()
            .rfind(|given| given.head == *head && given.order != OverrideKind::NoFix)
            .map(|given| given.order);
        match (
            last,
            self.record.as_ref().filter(|record| record.head == *head),
        ) {
            (Some(OverrideKind::Skip), _) => CiStatus::Skipped,
            (Some(OverrideKind::Bypass), _) => CiStatus::Bypassed,
            (_, Some(record)) => record.gate(decided),
            (_, None) => CiStatus::Waiting,
        }
    }

    /// The comment. It ends with itself as data, which is how a console picks the result up.
    pub fn comment(&self, head: &CommitId, decided: &Decided) -> String {
        let mut text = format!("### Tribunal: {}\n", self.gate(head, decided));
        text += &self
            .record
            .as_ref()
            .filter(|record| record.head == *head)
            .map_or_else(
                || format!("\nThere is no result yet for commit {head}.\n"),
                |record| record.markdown(decided),
            );
        for Override {
            order,
            head: covered,
            by,
            why,
            ..
        } in self.overrides.iter().rev().take(10).rev()
        {
            let reach = if covered == head || *order == OverrideKind::NoFix {
                ""
            } else {
                ", an earlier head"
            };
            let _ = write!(
                text,
                "\n- {}",
                defuse::foreign(&one_line(&format!(
                    "{order} by {by} at {}{reach}: {}",
                    covered.short(),
                    clip(why, 300)
                )))
            );
        }
        let _ = write!(
            text,
            "\n\nWith write access: `/tribunal skip REASON` or `/tribunal bypass INCIDENT-LINK` (this commit only), `/tribunal rerun`, `/tribunal explain ID`. \
            The label `{NO_FIX_LABEL}` forbids automatic fixes.\n\n_Written by a machine, which never approves. A maintainer rules._\n\n"
        );
        let mut kept = self.clone();
        kept.overrides
            .drain(..kept.overrides.len().saturating_sub(50));
        // Less and less is kept until it fits: first the logs go, then passing tests, then the slightest findings.
        for most in [usize::MAX, 2_000, 200, 40, 8, 0] {
            for record in kept.record.iter_mut().filter(|_| most < usize::MAX) {
                record
                    .findings
                    .sort_by_key(|finding| !finding.blocks(decided));
                record.findings.truncate(most.max(4));
                for run in &mut record.runs {
                    run.log.clear();
                    run.tests.truncate(
                        run.tests
                            .iter()
                            .filter(|test| test.class != TestClass::Pass)
                            .count()
                            .min(most)
                            .max(most.min(2_000)),
                    );
                }
            }
            let data = marker("ci", &pack(&kept));
            if text.chars().count() + data.len() <= BODY_LIMIT {
                return text + &data;
            }
        }
        clip(&text, BODY_LIMIT / 2).into_owned()
            + "\n\n"
            + &marker(
                "ci",
                &pack(&Self {
                    record: None,
                    ..kept
                }),
            )
    }

    pub fn read(comment: &str) -> Option<Self> {
        let mut json = Vec::new();
        flate2::read::DeflateDecoder::new(&STANDARD.decode(marked(comment, "ci")?).ok()?[..])
            .take(PAYLOAD_LIMIT)
            .read_to_end(&mut json)
            .ok()?;
        serde_json::from_slice(&json).ok()
    }
}

fn pack(sticky: &StickyComment) -> String {
    let (json, mut packed) = (serde_json::to_vec(sticky).unwrap_or_default(), Vec::new());
    let _ = flate2::read::DeflateEncoder::new(&json[..], flate2::Compression::best())
        .read_to_end(&mut packed);
    STANDARD.encode(packed)
}
