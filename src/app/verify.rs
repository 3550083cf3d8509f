//! Verifying a change or its findings, and keeping what the runs show.

use std::collections::HashSet;
use std::path::Path;

use super::OpenChange;
use super::slots::PROOFS;
use crate::app::import;
use crate::app::review;
use crate::app::unfinished;
use crate::config::PathPatterns;
use crate::domain::anchor::Anchor;
use crate::domain::claim::{ProofFile, RawFinding, Severity, VERIFY_SOURCE};
use crate::domain::finding::{Evidence, Finding, FindingState};
use crate::domain::finding_set::FindingSet;
use crate::domain::ids::FindingId;
use crate::domain::path::file_name;
use crate::domain::risk::{Risk, classify};
use crate::domain::role::FileRole;
use crate::domain::run::{Outcome, Run, RunKind, RunPart, TestClass};
use crate::domain::text::{count, decode};
use crate::error::{Error, ErrorContext, ErrorKind, Result};
use crate::git::Repo;
use crate::ingest::ImportBatch;
pub use crate::runtime::Cancel;
use crate::store::Slot;
pub use crate::verify::{Listener, Progress, Proof, VerifyOptions};
use crate::verify::{Setting, TestSplit, Verifier};

/// With more regressions than this, a run gives one finding and not one for each test.
const FINDINGS_A_RUN: usize = 5;
/// The text of each finding's last proof file, which outlasts the choice of an existing test in its place.
const WRITTEN_PROOFS: Slot<String> = Slot::new("written-proof");
const UNDER_WAY: &str = "a run";
const PROOF_LIMIT: u64 = 1_000_000;
const VERIFICATION: &str = "verification";

#[derive(Clone, Debug, PartialEq)]
pub enum VerifyRequest {
    /// The change's tests and checks, and the proofs of its escalated findings.
    Change,
    /// One finding's proof: this one, or the one it has.
    Finding(FindingId, Option<Proof>),
    HighRisk,
}

#[derive(Debug, Default)]
pub struct Verified {
    pub runs: Vec<Run>,
    /// The findings that were passed over, each with why.
    pub skipped: Vec<(FindingId, String)>,
}

/// How a run is watched and stopped.
#[derive(Clone, Copy)]
pub struct Watch<'a> {
    pub cancel: &'a Cancel,
    pub listener: Listener<'a>,
}

/// Gives findings their risk classes.
#[derive(Clone, Debug, Default)]
pub struct Risks {
    by_path: Vec<(String, PathPatterns)>,
    /// The product files that changed, if no test did.
    untested: HashSet<String>,
}

impl Risks {
    /// The class as far as it needs no reading of the finding's text, which is too slow for every frame.
    pub fn known_for(&self, finding: &Finding) -> Option<Risk> {
        if finding.state == FindingState::Escalated {
            self.of(finding)
        } else {
            finding.stated_risk().cloned()
        }
    }
    pub fn of(&self, finding: &Finding) -> Option<Risk> {
        let path = finding.anchor.path().unwrap_or_default();
        let by_path = self
            .by_path
            .iter()
            .find(|(_, patterns)| patterns.is_match(path));
        classify(
            finding,
            by_path.map(|(name, _)| name.as_str()),
            self.untested.contains(path),
        )
    }
}

pub fn risks(open: &OpenChange) -> Result<Risks> {
    let halves = TestSplit::of(
        &open.repo,
        &open.repo.files(&open.change.base, &open.change.head)?,
    );
    let mut by_path = Vec::new();
    for (name, paths) in &open.rules.risk {
        by_path.push((name.clone(), PathPatterns::new(paths)?));
    }
    Ok(Risks {
        by_path,
        untested: halves
            .product
            .into_iter()
            .filter(|path| halves.tests.is_empty() && FileRole::of(path) == FileRole::Source)
            .collect(),
    })
}

/// Reads a proof. One inside the work tree keeps its path there.
pub fn proof_from(open: &OpenChange, file: &Path) -> Result<Proof> {
    let unreadable = |error: std::io::Error| {
        Error::input(format!("{}: {error}", file.display())).hint("Give the path of a test file.")
    };
    let real = open
        .app
        .folder
        .join(file)
        .canonicalize()
        .map_err(unreadable)?;
    if real.metadata().map_err(unreadable)?.len() > PROOF_LIMIT {
        return Err(
            Error::input(format!("{} is larger than 1 MB", file.display()))
                .hint("A proof is one small test file."),
        );
    }
    let content = decode(&std::fs::read(&real).map_err(unreadable)?)
        .context(file.display())?
        .into_owned();
    let root = open
        .repo
        .work_tree()
        .and_then(|root| root.canonicalize().ok());
    let inside =
        root.and_then(|root| Some(real.strip_prefix(root).ok()?.to_string_lossy().into_owned()));
    let path = inside
        .clone()
        .unwrap_or_else(|| file_name(&real.to_string_lossy()).to_lowercase());
    Ok(Proof::File {
        file: ProofFile {
            path: path.into(),
            content,
        },
        is_placed: inside.is_some(),
    })
}

/// The proof that the maintainer last gave a finding, else the one that came with it.
pub fn proof_of(open: &OpenChange, finding: &Finding) -> Result<Option<Proof>> {
    let imported = || {
        finding.proof().map(|file| Proof::File {
            is_placed: file.path.contains('/'),
            file: file.clone(),
        })
    };
    Ok(open
        .store
        .get(&PROOFS, open.key(), finding.id.as_str())?
        .or_else(imported))
}

/// Calls `work` with a lane for this change.
pub(super) fn with_verifier<T>(
    open: &mut OpenChange,
    options: VerifyOptions,
    watch: Watch<'_>,
    work: impl FnOnce(&mut OpenChange, &Verifier<'_>) -> Result<T>,
) -> Result<T> {
    open.catch_up()?;
    let (app, store, change, rules) = (
        open.app.clone(),
        open.store.clone(),
        open.change.clone(),
        open.rules.clone(),
    );
    let repo = Repo::open(open.repo.git_dir())?;
    let (limits, private, earlier) = (
        &app.settings.sandbox,
        app.private_folders(),
        open.read.runs.clone(),
    );
    let Watch { cancel, listener } = watch;
    work(
        open,
        &Verifier::new(Setting {
            repo: &repo,
            store: &store,
            change: &change,
            rules: &rules,
            limits,
            private,
            earlier,
            options,
            cancel,
            listener,
        })?,
    )
}

/// The proof file that a finding has, or an empty one where a new one would be laid, and what would run it.
pub fn proof_to_edit(open: &mut OpenChange, id: &FindingId) -> Result<(ProofFile, String)> {
    let finding = open.finding_set()?.find(id.as_str())?.clone();
    let (path, runner) = proof_place(open, &finding)?;
    Ok(match proof_of(open, &finding)? {
        Some(Proof::File {
            file,
            is_placed: true,
        }) => (file, runner),
        Some(Proof::File { file, .. }) => (
            ProofFile {
                path: path.into(),
                ..file
            },
            runner,
        ),
        _ => {
            let written = open.store.get(&WRITTEN_PROOFS, open.key(), id.as_str())?;
            (
                ProofFile {
                    path: path.into(),
                    content: written.unwrap_or_default(),
                },
                runner,
            )
        }
    })
}

/// The request that would prove a finding, if it has a proof or a model writes one.
pub fn proof_request(
    open: &mut OpenChange,
    id: &FindingId,
    watch: Watch<'_>,
) -> Result<Option<VerifyRequest>> {
    let finding = open.finding_set()?.find(id.as_str())?.clone();
    let proof = proof_of(open, &finding)?.map_or_else(
        || review::written_proof(open, &finding, watch),
        |proof| Ok(Some(proof)),
    )?;
    Ok(proof.map(|proof| VerifyRequest::Finding(finding.id, Some(proof))))
}

/// Whether a run at this head has answered `request`.
pub fn has_run(open: &mut OpenChange, request: &VerifyRequest) -> Result<bool> {
    open.catch_up()?;
    let about = if let VerifyRequest::Finding(id, _) = request {
        Some(id)
    } else {
        None
    };
    Ok(open
        .read
        .runs
        .iter()
        .any(|run| run.is_for(&open.change) && run.finding.as_ref() == about))
}

/// Where a new proof for `finding` would be laid, and what would run it.
pub(super) fn proof_place(open: &mut OpenChange, finding: &Finding) -> Result<(String, String)> {
    let watch = Watch {
        cancel: &Cancel::new(),
        listener: &|_| {},
    };
    with_verifier(open, VerifyOptions::default(), watch, |_, verifier| {
        Ok(verifier.proof_place(finding.anchor.path()))
    })?
    .ok_or_else(|| {
        Error::input("no test runner was found for this finding's file")
            .hint("`tribunal assess` lists the runners here.")
    })
}

pub fn verify(
    open: &mut OpenChange,
    request: &VerifyRequest,
    options: VerifyOptions,
    watch: Watch<'_>,
) -> Result<Verified> {
    // This is on file from the start, so that neither a post during the run nor one after a kill takes it as done.
    unfinished::set_unfinished(open, UNDER_WAY, Some("it is still going, or was stopped"))?;
    let result = with_verifier(open, options, watch, |open, verifier| {
        carry_out(open, verifier, request)
    });
    match &result {
        Err(error) if error.kind == ErrorKind::Input => {}
        result => unfinished::set_unfinished(
            open,
            VERIFICATION,
            result.as_ref().err().map(|error| error.message.as_str()),
        )?,
    }
    unfinished::set_unfinished(open, UNDER_WAY, None).and(result)
}

fn carry_out(
    open: &mut OpenChange,
    verifier: &Verifier<'_>,
    request: &VerifyRequest,
) -> Result<Verified> {
    let finding_set = open.finding_set()?;
    let mut verified = Verified::default();
    let (needs_tests, to_prove) = match request {
        VerifyRequest::Finding(id, proof) => {
            let finding = finding_set.find(id.as_str())?;
            let proof = proof.clone().or(proof_of(open, finding)?).ok_or_else(|| {
                Error::input(format!("finding {} has no proof", finding.id))
                    .hint("Give a test file with --proof, or an existing test with --test.")
            })?;
            (false, vec![(finding, proof)])
        }
        VerifyRequest::Change => (
            true,
            with_proofs(
                open,
                finding_set
                    .findings
                    .iter()
                    .filter(|finding| finding.state == FindingState::Escalated),
            )?,
        ),
        VerifyRequest::HighRisk => high_risk(open, &finding_set, &mut verified.skipped)?,
    };
    if needs_tests {
        verifier.verify(|run| store_run(open, run).map(|run| verified.runs.push(run)))?;
    }
    for (finding, proof) in to_prove {
        match verifier.prove(&finding.id, finding.anchor.path(), &proof) {
            Ok(run) => {
                if let Proof::File { file, .. } = &proof {
                    open.store.set(
                        &WRITTEN_PROOFS,
                        open.key(),
                        finding.id.as_str(),
                        &file.content,
                    )?;
                }
                open.store
                    .set(&PROOFS, open.key(), finding.id.as_str(), &proof)?;
                verified.runs.push(store_run(open, run)?);
            }
            Err(error)
                if error.kind == ErrorKind::Input
                    && !matches!(request, VerifyRequest::Finding(..)) =>
            {
                verified.skipped.push((finding.id.clone(), error.message))
            }
            Err(error) => return Err(error),
        }
    }
    Ok(verified)
}

fn with_proofs<'a>(
    open: &OpenChange,
    findings: impl Iterator<Item = &'a Finding>,
) -> Result<Vec<(&'a Finding, Proof)>> {
    findings
        .filter_map(|finding| {
            proof_of(open, finding)
                .map(|proof| Some((finding, proof?)))
                .transpose()
        })
        .collect()
}

/// Why a finding is not worth a run of its own, if it is not.
pub(super) fn not_high_risk(finding: &Finding, risks: &Risks) -> Option<&'static str> {
    match risks.of(finding) {
        _ if finding.state == FindingState::Dropped => Some("it is dropped"),
        _ if matches!(
            finding.evidence,
            Evidence::Reproduced | Evidence::NotReproduced
        ) =>
        {
            Some("a run at this head already covers it")
        }
        _ if finding.state == FindingState::Escalated => None,
        Some(Risk::Structural) => Some("it is structural, so no run can settle it"),
        None => Some("it is in no high-risk class"),
        Some(_) => None,
    }
}

/// The proofs to run, and whether some high-risk finding has only the change's tests to go by.
fn high_risk<'a>(
    open: &OpenChange,
    finding_set: &'a FindingSet,
    skipped: &mut Vec<(FindingId, String)>,
) -> Result<(bool, Vec<(&'a Finding, Proof)>)> {
    let risks = risks(open)?;
    let (mut needs_tests, mut to_prove) = (false, Vec::new());
    for finding in &finding_set.findings {
        match (not_high_risk(finding, &risks), proof_of(open, finding)?) {
            (Some(why), _) => skipped.push((finding.id.clone(), why.into())),
            (None, Some(proof)) => to_prove.push((finding, proof)),
            (None, None) => {
                needs_tests = true;
                skipped.push((
                    finding.id.clone(),
                    "it is high-risk but has no proof, so only the change's tests ran".into(),
                ));
            }
        }
    }
    Ok((needs_tests, to_prove))
}

/// Stores a run, with the findings that it gives.
pub(super) fn store_run(open: &mut OpenChange, mut run: Run) -> Result<Run> {
    // These get posted, and a home folder's name is nobody's business.
    if let Some(home) = crate::config::variable("HOME").filter(|home| home.len() > 1) {
        for text in run
            .tests
            .iter_mut()
            .map(|test| &mut test.detail)
            .chain([&mut run.excerpt, &mut run.summary])
        {
            *text = text.replace(&format!("{home}/"), "~/");
        }
    }
    open.write(|open| {
        open.catch_up()?;
        if open
            .read
            .runs
            .iter()
            .rfind(|known| known.subject == run.subject)
            .is_none_or(|known| **known != run)
        {
            open.store.append(&open.change.key, [&run])?;
        }
        // A finding about a whole run goes on standing for it as its failures change, unless it was dropped.
        let is_about_it_all = |raw_finding: &RawFinding| {
            matches!(
                run.part_behind(&raw_finding.origin),
                Some(RunPart::Failures { .. })
            )
        };
        let mut raw_findings = findings_of(open, &run);
        if raw_findings.iter().any(is_about_it_all)
            && open.finding_set()?.findings.iter().any(|finding| {
                finding.state != FindingState::Dropped && is_about_it_all(finding.lead())
            })
        {
            raw_findings.clear();
        }
        let incoming = raw_findings.into_iter().map(Into::into).collect();
        import::import(
            open,
            vec![ImportBatch {
                incoming,
                ..ImportBatch::default()
            }],
        )
    })?;
    Ok(run)
}

fn findings_of(open: &OpenChange, run: &Run) -> Vec<RawFinding> {
    let raw_finding = |test: Option<&str>, severity, title: String, detail: &str| RawFinding {
        source: VERIFY_SOURCE.into(),
        origin: run.origin(test),
        anchor: test.map_or(Anchor::Change, |name| place_of_test(open, name, detail)),
        confidence: Some(1.0),
        body: crate::domain::defuse::fenced("text", detail),
        severity,
        title,
        ..RawFinding::default()
    };
    let failing: Vec<_> = run
        .tests
        .iter()
        .filter(|test| test.class == TestClass::Regression)
        .collect();
    // A Go test fails with each of its subtests, which come right after it.
    let has_subtest = |at: usize| {
        failing
            .get(at + 1)
            .is_some_and(|next| next.name.starts_with(&format!("{}/", failing[at].name)))
    };
    let regressions: Vec<_> = (0..failing.len())
        .filter(|at| !has_subtest(*at))
        .map(|at| failing[at])
        .collect();
    let is_named = regressions.len() <= FINDINGS_A_RUN
        && regressions
            .iter()
            .all(|test| test.name != crate::verify::WHOLE);
    match (run.kind, run.outcome) {
        (RunKind::Tests, Outcome::Regression) if is_named => (regressions.iter())
            .map(|test| {
                raw_finding(
                    Some(&test.name),
                    Severity::Error,
                    format!("Regression: {} fails", test.name),
                    &crate::verify::deciding_lines(&test.detail),
                )
            })
            .collect(),
        (RunKind::Tests, Outcome::Regression) if regressions.len() > FINDINGS_A_RUN => {
            vec![raw_finding(
                None,
                Severity::Error,
                format!(
                    "Regression: {} fail in {}",
                    count(regressions.len(), "test"),
                    run.runner
                ),
                &run.excerpt,
            )]
        }
        (RunKind::Tests | RunKind::Check, Outcome::Regression) => vec![raw_finding(
            None,
            Severity::Error,
            format!("Regression: {} fails on the head alone", run.runner),
            &run.excerpt,
        )],
        (RunKind::RevertedFix, Outcome::NotCaught) => {
            let raw_finding = raw_finding(
                None,
                Severity::Warning,
                format!(
                    "The change's tests pass without the change ({})",
                    run.runner
                ),
                "",
            );
            vec![RawFinding {
                body: format!(
                    "With {}, they still pass, so they prove nothing about it.",
                    run.selection
                ),
                risk: Some(Risk::UntestedBehaviour),
                ..raw_finding
            }]
        }
        _ => Vec::new(),
    }
}

fn place_of_test(open: &OpenChange, name: &str, detail: &str) -> Anchor {
    let mut homes = crate::verify::runners::homes_of(name).into_iter();
    let Some(path) = homes.find(|path| {
        open.repo
            .entry(&open.change.head, path)
            .is_ok_and(|entry| entry.is_some())
    }) else {
        return Anchor::Change;
    };
    let after_path = detail
        .rsplit_once(&format!("{path}:"))
        .map(|(_, rest)| rest);
    let line = after_path.and_then(|rest| {
        rest.split(|c: char| !c.is_ascii_digit())
            .next()?
            .parse()
            .ok()
    });
    Anchor::new(Some(path), line, None)
}
