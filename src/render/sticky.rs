//! The sticky comment: the one comment on a pull request that shows CI's result, and that CI edits in place.
//!
//! Its marker holds the result itself, compressed, which is how a console reads that result.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::read::{DeflateDecoder, DeflateEncoder};

use super::defuse;
use super::finding::{run_line, run_with_excerpt};
use crate::domain::ids::CommitId;
use crate::domain::marker::{BODY_LIMIT, Marker};
use crate::domain::run::TestClass;
use crate::domain::text::{clip, count, one_line};
use crate::domain::unattended::{
    CiFinding, CiResult, Decided, NO_FIX_LABEL, Override, OverrideKind, StickyComment,
};
use crate::error::{Error, Result};

const ITEMS_SHOWN: usize = 25;
const OVERRIDES_SHOWN: usize = 10;
const OVERRIDES_KEPT: usize = 50;
/// While the data does not fit, each of these in turn is the most findings, and tests of a run, that it keeps.
const SHRINKING_STEPS: [usize; 5] = [2_000, 200, 40, 8, 0];
const FEWEST_FINDINGS_KEPT: usize = 4;
const MOST_UNPACKED_BYTES: u64 = 8_000_000;
const EXPLANATION_PART_LIMIT: usize = 6_000;
const RUNS_EXPLAINED: usize = 2;

/// The whole comment for a pull request whose head is `head`.
pub fn comment(sticky: &StickyComment, head: &CommitId, decided: &Decided) -> Result<String> {
    let text = visible_text(sticky, head, decided);
    let room = BODY_LIMIT.saturating_sub(text.chars().count());
    let mut kept = StickyComment {
        result: sticky.result.clone(),
        overrides: last_of(&sticky.overrides, OVERRIDES_KEPT).to_vec(),
    };
    let mut marker = data_marker(&kept)?;
    for most in SHRINKING_STEPS {
        if marker.len() > room
            && let Some(result) = &mut kept.result
        {
            shrink(result, most, decided);
            marker = data_marker(&kept)?;
        }
    }
    if marker.len() <= room {
        return Ok(text + &marker);
    }
    kept.result = None;
    let text = clip(&text, BODY_LIMIT / 2);
    Ok(format!("{text}\n\n{}", data_marker(&kept)?))
}

/// The data in a sticky comment. `None` if `body` is any other comment.
pub fn read(body: &str) -> Option<StickyComment> {
    let packed = Marker::Ci.key_in(body)?;
    unpack(packed)
        .inspect_err(|error| tracing::debug!(%error, "skipped a damaged sticky comment"))
        .ok()
}

fn data_marker(sticky: &StickyComment) -> Result<String> {
    let json = serde_json::to_vec(sticky)
        .map_err(|error| Error::unfinished("the result cannot be written").caused_by(error))?;
    let mut compressed = Vec::new();
    DeflateEncoder::new(&json[..], Compression::best()).read_to_end(&mut compressed)?;
    Ok(Marker::Ci.line(&STANDARD.encode(compressed)))
}

fn unpack(packed: &str) -> std::io::Result<StickyComment> {
    let compressed = STANDARD.decode(packed).map_err(std::io::Error::other)?;
    let mut json = Vec::new();
    DeflateDecoder::new(&compressed[..])
        .take(MOST_UNPACKED_BYTES)
        .read_to_end(&mut json)?;
    Ok(serde_json::from_slice(&json)?)
}

/// Removes the logs, and all but `most` findings and tests. Blocking findings and failing tests go last.
fn shrink(result: &mut CiResult, most: usize, decided: &Decided) {
    result
        .findings
        .sort_by_key(|finding| !finding.blocks(decided));
    result.findings.truncate(most.max(FEWEST_FINDINGS_KEPT));
    for run in &mut result.runs {
        run.log.clear();
        for file in &mut run.coverage {
            file.tests.clear();
        }
        run.coverage.truncate(most);
        run.mutants.truncate(most);
        run.differences.truncate(most);
        for cause in &mut run.causes {
            cause.tests.truncate(most);
        }
        if run.tests.len() > most {
            run.tests.sort_by_key(|test| test.class == TestClass::Pass);
            run.tests.truncate(most);
        }
    }
}

fn last_of<T>(items: &[T], most: usize) -> &[T] {
    &items[items.len().saturating_sub(most)..]
}

/// A stranger's text, cut to `limit` characters, on one line and defused.
fn safe_line(text: &str, limit: usize) -> String {
    defuse::foreign(&one_line(&clip(text, limit)))
}

fn visible_text(sticky: &StickyComment, head: &CommitId, decided: &Decided) -> String {
    let mut text = format!("### Tribunal: {}\n", sticky.gate(head, decided));
    match sticky.result_for(head) {
        Some(result) => text += &result_sections(result, decided),
        None => text += &format!("\nThere is no result yet for commit {head}.\n"),
    }
    for given in last_of(&sticky.overrides, OVERRIDES_SHOWN) {
        text += &format!("\n- {}", override_line(given, head));
    }
    text + &format!(
        "\n\nWith write access: `/tribunal skip REASON` or `/tribunal bypass INCIDENT-LINK` (this commit only), \
        `/tribunal rerun`, `/tribunal explain ID`. The label `{NO_FIX_LABEL}` forbids automatic fixes.\n\n\
        _Written by a machine, which never approves. A maintainer rules._\n\n"
    )
}

fn override_line(given: &Override, head: &CommitId) -> String {
    let still_applies = given.head == *head || given.kind == OverrideKind::NoFix;
    let note = if still_applies {
        ""
    } else {
        ", an earlier head"
    };
    defuse::foreign(&one_line(&format!(
        "{} by {} at {}{note}: {}",
        given.kind,
        given.by,
        given.head.short(),
        clip(&given.why, 300)
    )))
}

/// A result as Markdown for a job's summary, where no maintainer's decisions are known.
pub fn job_summary(result: &CiResult) -> String {
    let decided = Decided::new();
    let sections = result_sections(result, &decided);
    format!("### Tribunal: {}\n{sections}", result.gate(&decided))
}

fn result_sections(result: &CiResult, decided: &Decided) -> String {
    let mut blocking = Vec::new();
    let mut others = Vec::new();
    let mut below_floor = 0;
    let mut dropped = 0;
    for finding in &result.findings {
        match finding.is_upheld(decided) {
            Some(false) => dropped += 1,
            None if finding.below_floor.is_some() => below_floor += 1,
            _ if finding.blocks(decided) => blocking.push(finding_line(finding)),
            _ => others.push(finding_line(finding)),
        }
    }
    let mut runs = Vec::new();
    for run in &result.runs {
        runs.push(clip(&run_line(run), 900).into_owned());
    }
    for work in &result.incomplete {
        runs.push(safe_line(work, 300));
    }

    let mut text = section("Blocking", &blocking);
    text += &section("Other findings", &others);
    text += &section("Builds and tests", &runs);
    text + &format!(
        "\n{} below the floor; {dropped} dropped in a maintainer's review. Commit {}.\n",
        count(below_floor, "finding"),
        safe_line(result.head.as_str(), 40)
    )
}

fn section(heading: &str, items: &[String]) -> String {
    if items.is_empty() {
        return format!("\n**{heading}**: none\n");
    }
    let mut section = format!("\n**{heading}**\n");
    for item in items.iter().take(ITEMS_SHOWN) {
        section += &format!("- {item}\n");
    }
    if items.len() > ITEMS_SHOWN {
        section += &format!("- and {} more\n", items.len() - ITEMS_SHOWN);
    }
    section
}

fn finding_line(finding: &CiFinding) -> String {
    let raw_finding = &finding.raw_finding;
    defuse::foreign(&one_line(&format!(
        "`{}` {}, {} — {} (evidence: {})",
        clip(finding.id.as_str(), 16).replace('`', ""),
        raw_finding.severity,
        raw_finding.anchor,
        clip(&raw_finding.title, 200),
        finding.evidence
    )))
}

/// One finding of `result` in full, with its runs: the reply to `/tribunal explain`.
pub fn explanation(result: &CiResult, finding: &CiFinding) -> String {
    let raw_finding = &finding.raw_finding;
    let mut details = Vec::new();
    if !raw_finding.body.is_empty() {
        details.push(raw_finding.body.clone());
    }
    if let Some(scenario) = &raw_finding.scenario {
        details.push(format!("Scenario: {scenario}"));
    }
    if let Some(reason) = &finding.below_floor {
        details.push(format!("Below the floor: {reason}"));
    }
    details.push(format!("Source: {}", raw_finding.source));

    let mut paragraphs = vec![finding_line(finding)];
    for detail in details {
        paragraphs.push(defuse::foreign(&clip(&detail, EXPLANATION_PART_LIMIT)));
    }
    let its_runs = result
        .runs
        .iter()
        .filter(|run| run.finding.as_ref() == Some(&finding.id) || run.raised(&raw_finding.origin));
    for run in its_runs.take(RUNS_EXPLAINED) {
        // Clipping can cut a code fence, which `own` closes again.
        paragraphs.push(defuse::own(&clip(
            &run_with_excerpt(run),
            EXPLANATION_PART_LIMIT,
        )));
    }
    paragraphs.join("\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::claim::{RawFinding, Severity};
    use crate::domain::finding::Evidence;
    use crate::domain::ids::{FindingId, digest};

    /// The last of the findings is the only one that blocks.
    fn sticky_with(finding_count: usize) -> StickyComment {
        let mut result = CiResult::default();
        for number in 1..=finding_count {
            let is_last = number == finding_count;
            result.findings.push(CiFinding {
                id: FindingId::new(number.to_string()),
                raw_finding: RawFinding {
                    title: digest([number.to_string()]),
                    severity: Severity::Error,
                    ..RawFinding::default()
                },
                evidence: if is_last {
                    Evidence::Reproduced
                } else {
                    Evidence::None
                },
                below_floor: None,
                is_security: false,
            });
        }
        StickyComment {
            result: Some(result),
            overrides: Vec::new(),
        }
    }

    #[test]
    fn the_data_is_read_back_and_keeps_its_blocker_when_cut() {
        for (finding_count, kept_count) in [(3, 3), (6_000, 2_000)] {
            let sticky = sticky_with(finding_count);
            let body = comment(&sticky, &CommitId::default(), &Decided::new()).unwrap();
            assert!(body.chars().count() <= BODY_LIMIT);
            let kept = read(&body).unwrap().result.unwrap().findings;
            assert_eq!(kept.len(), kept_count);
            assert!(kept.iter().any(|finding| finding.blocks(&Decided::new())));
        }
    }
}
