//! Verifying a change or its findings, and keeping what the runs show.

use std::collections::HashSet;
use std::path::Path;

use globset::GlobSet;

use super::Case;
use super::slots::PROOFS;
use crate::domain::anchor::Anchor;
use crate::domain::claim::{ProofFile, Remark, Severity, VERIFY_SOURCE};
use crate::domain::docket::Docket;
use crate::domain::finding::{Evidence, Finding, State};
use crate::domain::ids::FindingId;
use crate::domain::risk::{Risk, classify};
use crate::domain::role::Role;
use crate::domain::run::{Class, Kind, Outcome, Part, Run};
use crate::domain::text::{count, decode, file_name};
use crate::error::{Error, ErrorKind, Result, Within};
use crate::git::Repo;
use crate::git::folding::path_patterns;
use crate::ingest::Reading;
pub use crate::runtime::Cancel;
use crate::store::Slot;
use crate::verify::{Halves, Lane, Setting};
pub use crate::verify::{Listener, Options, Progress, Proof};

/// With more regressions than this, a run gives one finding and not one for each test.
const FINDINGS_A_RUN: usize = 5;
/// The text of each finding's last proof file, which outlasts the choice of an existing test in its place.
const WRITTEN_PROOFS: Slot<String> = Slot::new("written-proof");
const UNDER_WAY: &str = "a run";
const PROOF_LIMIT: u64 = 1_000_000;
const VERIFICATION: &str = "verification";

#[derive(Clone, Debug, PartialEq)]
pub enum Request {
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
    by_path: Vec<(String, GlobSet)>,
    /// The product files that changed, if no test did.
    untested: HashSet<String>,
}

impl Risks {
    /// The class as far as it needs no reading of the finding's text, which is too slow for every frame.
    pub fn known_for(&self, finding: &Finding) -> Option<Risk> {
        if finding.state == State::Escalated { self.of(finding) } else { finding.stated_risk().cloned() }
    }
    pub fn of(&self, finding: &Finding) -> Option<Risk> {
        let path = finding.anchor.path().unwrap_or_default();
        let by_path = self.by_path.iter().find(|(_, patterns)| patterns.is_match(path));
        classify(finding, by_path.map(|(name, _)| name.as_str()), self.untested.contains(path))
    }
}

impl Case {
    pub fn risks(&self) -> Result<Risks> {
        let halves = Halves::of(&self.repo, &self.repo.files(&self.change.base, &self.change.head)?);
        let patterns =
            |paths: &Vec<String>| path_patterns(paths.iter().map(|pattern| ("", pattern.as_str()))).unwrap_or_default();
        Ok(Risks {
            by_path: self.rules.risk.iter().map(|(name, paths)| (name.clone(), patterns(paths))).collect(),
            untested: halves
                .product
                .into_iter()
                .filter(|path| halves.tests.is_empty() && Role::of(path) == Role::Source)
                .collect(),
        })
    }

    /// Reads a proof. One inside the work tree keeps its path there.
    pub fn proof_from(&self, file: &Path) -> Result<Proof> {
        let unreadable = |error: std::io::Error| {
            Error::input(format!("{}: {error}", file.display())).hint("Give the path of a test file.")
        };
        let real = self.app.folder.join(file).canonicalize().map_err(unreadable)?;
        if real.metadata().map_err(unreadable)?.len() > PROOF_LIMIT {
            return Err(
                Error::input(format!("{} is larger than 1 MB", file.display())).hint("A proof is one small test file.")
            );
        }
        let content = decode(&std::fs::read(&real).map_err(unreadable)?).within(file.display())?.into_owned();
        let root = self.repo.work_tree().and_then(|root| root.canonicalize().ok());
        let inside = root.and_then(|root| Some(real.strip_prefix(root).ok()?.to_string_lossy().into_owned()));
        let path = inside.clone().unwrap_or_else(|| file_name(&real.to_string_lossy()).to_lowercase());
        Ok(Proof::File { file: ProofFile { path, content }, is_placed: inside.is_some() })
    }

    /// The proof that the maintainer last gave a finding, else the one that came with it.
    pub fn proof_of(&self, finding: &Finding) -> Result<Option<Proof>> {
        let imported =
            || finding.proof().map(|file| Proof::File { is_placed: file.path.contains('/'), file: file.clone() });
        Ok(self.store.get(&PROOFS, self.key(), finding.id.as_str())?.or_else(imported))
    }

    /// Calls `work` with a lane for this change.
    pub(super) fn with_lane<T>(
        &mut self,
        options: Options,
        watch: Watch<'_>,
        work: impl FnOnce(&mut Self, &Lane<'_>) -> Result<T>,
    ) -> Result<T> {
        self.catch_up()?;
        let (app, store, change, rules) =
            (self.app.clone(), self.store.clone(), self.change.clone(), self.rules.clone());
        let repo = Repo::open(self.repo.git_dir())?;
        let (limits, private, earlier) = (&app.settings.sandbox, app.private_folders(), self.read.runs.clone());
        let Watch { cancel, listener } = watch;
        work(
            self,
            &Lane::new(Setting {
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
    pub fn proof_to_edit(&mut self, id: &FindingId) -> Result<(ProofFile, String)> {
        let finding = self.docket()?.find(id.as_str())?.clone();
        let (path, runner) = self.proof_place(&finding)?;
        Ok(match self.proof_of(&finding)? {
            Some(Proof::File { file, is_placed: true }) => (file, runner),
            Some(Proof::File { file, .. }) => (ProofFile { path, ..file }, runner),
            _ => {
                let written = self.store.get(&WRITTEN_PROOFS, self.key(), id.as_str())?;
                (ProofFile { path, content: written.unwrap_or_default() }, runner)
            }
        })
    }

    /// The request that would prove a finding, if it has a proof or a model writes one.
    pub fn proof_request(&mut self, id: &FindingId, watch: Watch<'_>) -> Result<Option<Request>> {
        let finding = self.docket()?.find(id.as_str())?.clone();
        let proof =
            self.proof_of(&finding)?.map_or_else(|| self.written_proof(&finding, watch), |proof| Ok(Some(proof)))?;
        Ok(proof.map(|proof| Request::Finding(finding.id, Some(proof))))
    }

    /// Whether a run at this head has answered `request`.
    pub fn has_run(&mut self, request: &Request) -> Result<bool> {
        self.catch_up()?;
        let about = if let Request::Finding(id, _) = request { Some(id) } else { None };
        Ok(self.read.runs.iter().any(|run| run.is_for(&self.change) && run.finding.as_ref() == about))
    }

    /// Where a new proof for `finding` would be laid, and what would run it.
    pub(super) fn proof_place(&mut self, finding: &Finding) -> Result<(String, String)> {
        let watch = Watch { cancel: &Cancel::new(), listener: &|_| {} };
        self.with_lane(Options::default(), watch, |_, lane| Ok(lane.proof_place(finding.anchor.path())))?.ok_or_else(
            || {
                Error::input("no test runner was found for this finding's file")
                    .hint("`tribunal assess` lists the runners here.")
            },
        )
    }

    pub fn verify(&mut self, request: &Request, options: Options, watch: Watch<'_>) -> Result<Verified> {
        // This is on file from the start, so that neither a post during the run nor one after a kill takes it as done.
        self.set_unfinished(UNDER_WAY, Some("it is still going, or was stopped"))?;
        let result = self.with_lane(options, watch, |case, lane| case.carry_out(lane, request));
        match &result {
            Err(error) if error.kind == ErrorKind::Input => {}
            result => self.set_unfinished(VERIFICATION, result.as_ref().err().map(|error| error.message.as_str()))?,
        }
        self.set_unfinished(UNDER_WAY, None).and(result)
    }

    fn carry_out(&mut self, lane: &Lane<'_>, request: &Request) -> Result<Verified> {
        let docket = self.docket()?;
        let mut verified = Verified::default();
        let (needs_tests, to_prove) = match request {
            Request::Finding(id, proof) => {
                let finding = docket.find(id.as_str())?;
                let proof = proof.clone().or(self.proof_of(finding)?).ok_or_else(|| {
                    Error::input(format!("finding {} has no proof", finding.id))
                        .hint("Give a test file with --proof, or an existing test with --test.")
                })?;
                (false, vec![(finding, proof)])
            }
            Request::Change => {
                (true, self.with_proofs(docket.findings.iter().filter(|finding| finding.state == State::Escalated))?)
            }
            Request::HighRisk => self.high_risk(&docket, &mut verified.skipped)?,
        };
        if needs_tests {
            lane.verify(|run| self.keep(run).map(|run| verified.runs.push(run)))?;
        }
        for (finding, proof) in to_prove {
            match lane.prove(&finding.id, finding.anchor.path(), &proof) {
                Ok(run) => {
                    if let Proof::File { file, .. } = &proof {
                        self.store.set(&WRITTEN_PROOFS, self.key(), finding.id.as_str(), &file.content)?;
                    }
                    self.store.set(&PROOFS, self.key(), finding.id.as_str(), &proof)?;
                    verified.runs.push(self.keep(run)?);
                }
                Err(error) if error.kind == ErrorKind::Input && !matches!(request, Request::Finding(..)) => {
                    verified.skipped.push((finding.id.clone(), error.message))
                }
                Err(error) => return Err(error),
            }
        }
        Ok(verified)
    }

    fn with_proofs<'a>(&self, findings: impl Iterator<Item = &'a Finding>) -> Result<Vec<(&'a Finding, Proof)>> {
        findings.filter_map(|finding| self.proof_of(finding).map(|proof| Some((finding, proof?))).transpose()).collect()
    }

    /// Why a finding is not worth a run of its own, if it is not.
    pub(super) fn not_high_risk(finding: &Finding, risks: &Risks) -> Option<&'static str> {
        match risks.of(finding) {
            _ if finding.state == State::Dropped => Some("it is dropped"),
            _ if matches!(finding.evidence, Evidence::Reproduced | Evidence::NotReproduced) => {
                Some("a run at this head already covers it")
            }
            _ if finding.state == State::Escalated => None,
            Some(Risk::Structural) => Some("it is structural, so no run can settle it"),
            None => Some("it is in no high-risk class"),
            Some(_) => None,
        }
    }

    /// The proofs to run, and whether some high-risk finding has only the change's tests to go by.
    fn high_risk<'a>(
        &self,
        docket: &'a Docket,
        skipped: &mut Vec<(FindingId, String)>,
    ) -> Result<(bool, Vec<(&'a Finding, Proof)>)> {
        let risks = self.risks()?;
        let (mut needs_tests, mut to_prove) = (false, Vec::new());
        for finding in &docket.findings {
            match (Self::not_high_risk(finding, &risks), self.proof_of(finding)?) {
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
    pub(super) fn keep(&mut self, mut run: Run) -> Result<Run> {
        // These get posted, and a home folder's name is nobody's business.
        if let Some(home) = crate::config::variable("HOME").filter(|home| home.len() > 1) {
            for text in run.tests.iter_mut().map(|test| &mut test.detail).chain([&mut run.excerpt, &mut run.summary]) {
                *text = text.replace(&format!("{home}/"), "~/");
            }
        }
        self.write(|case| {
            case.catch_up()?;
            if case.read.runs.iter().rfind(|known| known.subject == run.subject).is_none_or(|known| **known != run) {
                case.store.append(&case.change.key, [&run])?;
            }
            // A finding about a whole run goes on standing for it as its failures change, unless it was dropped.
            let is_about_it_all = |remark: &Remark| run.part_behind(&remark.origin) == Some(Part::Failures);
            let mut remarks = case.findings_of(&run);
            if remarks.iter().any(is_about_it_all)
                && case
                    .docket()?
                    .findings
                    .iter()
                    .any(|finding| finding.state != State::Dropped && is_about_it_all(finding.lead()))
            {
                remarks.clear();
            }
            let incoming = remarks.into_iter().map(Into::into).collect();
            case.import(vec![Reading { incoming, ..Reading::default() }])
        })?;
        Ok(run)
    }

    fn findings_of(&self, run: &Run) -> Vec<Remark> {
        let remark = |test: Option<&str>, severity, title: String, detail: &str| Remark {
            source: VERIFY_SOURCE.into(),
            origin: run.origin(test),
            anchor: test.map_or(Anchor::Change, |name| self.place_of_test(name, detail)),
            confidence: Some(1.0),
            body: crate::domain::defuse::fenced("text", detail),
            severity,
            title,
            ..Remark::default()
        };
        let failing: Vec<_> = run.tests.iter().filter(|test| test.class == Class::Regression).collect();
        // A Go test fails with each of its subtests, which come right after it.
        let has_subtest = |at: usize| {
            failing.get(at + 1).is_some_and(|next| next.name.starts_with(&format!("{}/", failing[at].name)))
        };
        let regressions: Vec<_> = (0..failing.len()).filter(|at| !has_subtest(*at)).map(|at| failing[at]).collect();
        let is_named =
            regressions.len() <= FINDINGS_A_RUN && regressions.iter().all(|test| test.name != crate::verify::WHOLE);
        match (run.kind, run.outcome) {
            (Kind::Tests, Outcome::Regression) if is_named => (regressions.iter())
                .map(|test| {
                    remark(
                        Some(&test.name),
                        Severity::Error,
                        format!("Regression: {} fails", test.name),
                        &crate::verify::deciding_lines(&test.detail),
                    )
                })
                .collect(),
            (Kind::Tests, Outcome::Regression) if regressions.len() > FINDINGS_A_RUN => {
                vec![remark(
                    None,
                    Severity::Error,
                    format!("Regression: {} fail in {}", count(regressions.len(), "test"), run.runner),
                    &run.excerpt,
                )]
            }
            (Kind::Tests | Kind::Check, Outcome::Regression) => vec![remark(
                None,
                Severity::Error,
                format!("Regression: {} fails on the head alone", run.runner),
                &run.excerpt,
            )],
            (Kind::RevertedFix, Outcome::NotCaught) => {
                let remark = remark(
                    None,
                    Severity::Warning,
                    format!("The change's tests pass without the change ({})", run.runner),
                    "",
                );
                vec![Remark {
                    body: format!("With {}, they still pass, so they prove nothing about it.", run.selection),
                    risk: Some(Risk::UntestedBehaviour),
                    ..remark
                }]
            }
            _ => Vec::new(),
        }
    }

    fn place_of_test(&self, name: &str, detail: &str) -> Anchor {
        let mut homes = crate::verify::runners::homes_of(name).into_iter();
        let Some(path) = homes.find(|path| self.repo.entry(&self.change.head, path).is_some()) else {
            return Anchor::Change;
        };
        let after_path = detail.rsplit_once(&format!("{path}:")).map(|(_, rest)| rest);
        let line = after_path.and_then(|rest| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok());
        Anchor::new(Some(path), line, None)
    }
}
