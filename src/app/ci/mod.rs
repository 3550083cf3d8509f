//! Unattended review: making a result, and taking one up from a pull request.

mod publish;
mod sarif;
mod workflows;

pub use self::publish::handle_event;
pub use self::publish::publish;
pub use self::publish::republish;
pub use self::workflows::write_workflows;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::sarif::sarif;
use self::workflows::VERIFY_WORKFLOW;
use super::OpenChange;
use super::review::ReviewDepth;
use super::verify::{Proof, VerifyOptions, VerifyRequest, Watch};
use crate::app::conversation;
use crate::app::import;
use crate::app::review;
use crate::app::verify;
use crate::config::variable;
use crate::domain::claim::{Origin, RawFinding};
use crate::domain::conversation::Comment;
use crate::domain::finding::{Finding, FindingState};
use crate::domain::ids::FindingId;
use crate::domain::risk::reads_as_security;
use crate::domain::run::{Run, RunKind};
use crate::domain::unattended::{CiFinding, CiResult, StickyComment};
use crate::error::{Error, ErrorContext, ErrorKind, Result};
use crate::forge::Github;
use crate::ingest::ImportBatch;

pub const RECORD_LIMIT: usize = 64_000_000;
const WORKFLOW_ACCOUNT: &str = "github-actions[bot]";
/// GitHub's limit on the inputs of a manual run.
const INPUT_LIMIT: usize = 60_000;

/// Which halves of the work a job does.
#[derive(Clone, Debug, Default)]
pub struct CiJob {
    pub verifies: bool,
    /// The result of the job that ran the code, for a job that runs none.
    pub earlier: Option<CiResult>,
    /// A finding that a console sent, as JSON.
    pub request: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct ProofRequest {
    id: FindingId,
    #[serde(rename = "remark")]
    raw_finding: RawFinding,
    proof: Proof,
}

/// The payload of the event that started this workflow run.
fn event() -> Result<Value> {
    let Some(path) = variable("GITHUB_EVENT_PATH") else {
        return Ok(Value::Null);
    };
    let bytes = std::fs::read(&path).context(&path)?;
    serde_json::from_str(&crate::domain::text::decode(&bytes)?)
        .map_err(|error| Error::input(format!("{path} is not an event: {error}")))
}

/// Reads a result file, which may have been written by a pull request's own code.
pub fn read_record(bytes: &[u8]) -> Result<CiResult> {
    let bad =
        |why: String| Error::input(format!("this is not a result of `tribunal ci run`: {why}"));
    let text = if bytes.len() > RECORD_LIMIT {
        Err(bad("it is too large".into()))
    } else {
        crate::domain::text::decode(bytes)
    }?;
    let mut record: CiResult = serde_json::from_str(&crate::config::redact(&text))
        .map_err(|error| bad(crate::domain::text::clip(&error.to_string(), 200).into()))?;
    if record.schema != 1 {
        return Err(bad(format!("its schema is {}", record.schema)));
    }
    // A pull request can edit the workflow that it runs, and so could write a result in another's name.
    let trigger = event()?["workflow_run"].take();
    // Only a manual run uses the default branch's workflow.
    if !trigger.is_null()
        && trigger["event"] != "workflow_dispatch"
        && trigger["head_sha"] != record.head.as_str()
    {
        return Err(bad(
            "it is for another commit than the run that made it".into()
        ));
    }
    record.runs.retain(|run| run.head == record.head);
    Ok(record)
}

/// The sticky comment: the last one that the workflow, or someone with write access, wrote.
fn find_sticky<'a>(
    github: &Github,
    pull: &crate::domain::change::Pull,
    comments: &'a [Comment],
) -> Option<(&'a Comment, StickyComment)> {
    let is_trusted = |comment: &Comment| {
        comment.is_by(WORKFLOW_ACCOUNT)
            || github.viewer().is_ok_and(|me| comment.is_by(me))
            || github
                .can_write(&pull.repo, comment.author())
                .unwrap_or(false)
    };
    comments
        .iter()
        .rev()
        .filter_map(|comment| Some((comment, StickyComment::read(comment.text())?)))
        .find(|(comment, _)| is_trusted(comment))
}

fn reported(finding: &Finding) -> CiFinding {
    let raw_finding = RawFinding {
        anchor: finding.anchor.clone(),
        related: finding.related.clone(),
        severity: finding.severity,
        commit: None,
        raw: None,
        ..finding.lead().clone()
    };
    CiFinding {
        id: finding.id.clone(),
        evidence: finding.evidence,
        below_floor: finding.below_floor.clone(),
        is_security: finding.raw_findings().any(reads_as_security)
            && !matches!(raw_finding.origin, Origin::Run(_)),
        raw_finding,
    }
}

/// Reviews and verifies. What cannot finish is recorded in the result, and does not lose the rest.
pub fn run_unattended(open: &mut OpenChange, job: CiJob, watch: Watch<'_>) -> Result<CiResult> {
    if open.change.base == open.change.head {
        return Err(Error::input(format!(
            "{} changes nothing, since its base has all of it",
            open.change.target()
        ))
        .hint("A range is written BASE...HEAD."));
    }
    let target = open
        .change
        .pull
        .as_ref()
        .map_or_else(|| open.change.target().to_string(), |pull| pull.url.clone());
    // A result for a head that has been left stays that head's, so that publishing it changes nothing.
    if let Some(late) = job
        .earlier
        .as_ref()
        .filter(|earlier| earlier.head != open.change.head)
    {
        let incomplete = vec![format!(
            "the head has moved to {}",
            open.change.head.short()
        )];
        return Ok(CiResult {
            schema: 1,
            target,
            head: late.head.clone(),
            incomplete,
            ..CiResult::default()
        });
    }
    let mut incomplete = Vec::new();
    let mut attempt =
        |what: &str, result: Result<Vec<String>>| match result {
            Err(error) if error.kind == ErrorKind::Input => Err(error),
            result => {
                incomplete.extend(result.unwrap_or_else(|error| {
                    vec![format!("{what} did not finish: {}", error.message)]
                }));
                Ok(())
            }
        };
    attempt(
        "reading the pull request",
        conversation::refresh(open).map(|conversation| conversation.gaps),
    )?;
    let has_model = crate::llm::Model::name_in(&open.app.settings.model).is_some();
    attempt(
        "the review",
        review::review(
            open,
            ReviewDepth {
                deep: false,
                verify: job.verifies && has_model,
            },
            watch,
        )
        .map(|reviewed| reviewed.incomplete),
    )?;
    if job.verifies {
        attempt(
            "verification",
            verify::verify(
                open,
                &VerifyRequest::Change,
                VerifyOptions::default(),
                watch,
            )
            .and_then(|_| {
                verify::verify(
                    open,
                    &VerifyRequest::HighRisk,
                    VerifyOptions::default(),
                    watch,
                )
            })
            .map(|_| Vec::new()),
        )?;
    }
    let mut sent_as = None;
    if let Some(request) = job
        .request
        .filter(|request| job.verifies && !request.trim().is_empty())
    {
        let ProofRequest {
            id,
            raw_finding,
            proof,
        } = serde_json::from_str(&request)
            .map_err(|error| Error::input(format!("the request is not a finding: {error}")))?;
        let title = raw_finding.title.clone();
        import::import(
            open,
            vec![ImportBatch {
                incoming: vec![from_ci(raw_finding).into()],
                ..ImportBatch::default()
            }],
        )?;
        let own = open
            .finding_set()?
            .findings
            .iter()
            .find(|finding| {
                finding
                    .raw_findings()
                    .any(|raw_finding| raw_finding.title == title)
            })
            .map(|finding| finding.id.clone())
            .unwrap_or_default();
        attempt(
            "the proof",
            verify::verify(
                open,
                &VerifyRequest::Finding(own.clone(), Some(proof)),
                VerifyOptions::default(),
                watch,
            )
            .map(|_| Vec::new()),
        )?;
        sent_as = Some((own, id));
    }

    let (finding_set, change) = (open.finding_set()?, &open.change);
    let known_as = |id: &FindingId| {
        sent_as
            .as_ref()
            .filter(|(own, _)| own == id)
            .map_or(id, |(_, theirs)| theirs)
            .clone()
    };
    // The bots' findings are on the pull request already, and a run of an earlier job is that job's to report.
    let is_ours = |finding: &&Finding| {
        finding.state != FindingState::Dropped
            && !finding.is_own()
            && (finding.lead().external_id.is_none() || finding.current_run().is_some())
    };
    let run = |run: &Run| match run.finding.as_ref().map(known_as) {
        Some(id) => Run {
            subject: format!("proof: {id}"),
            finding: Some(id),
            ..run.clone()
        },
        None => run.clone(),
    };
    let mut record = CiResult {
        schema: 1,
        target,
        base: change.base.clone(),
        head: change.head.clone(),
        findings: finding_set
            .findings
            .iter()
            .filter(is_ours)
            .filter(|finding| job.verifies || !matches!(finding.lead().origin, Origin::Run(_)))
            .map(|finding| CiFinding {
                id: known_as(&finding.id),
                ..reported(finding)
            })
            .collect(),
        runs: finding_set
            .current_runs(change)
            .filter(|run| job.verifies && run.ci.is_none())
            .map(run)
            .collect(),
        incomplete,
    };
    if let Some(mut earlier) = job.earlier {
        earlier.incomplete.append(&mut record.incomplete);
        (earlier.target, earlier.base) = (record.target.clone(), record.base.clone());
        earlier.absorb(record);
        record = earlier;
    }
    // Results and job summaries are as public as the repository.
    if change.pull.as_ref().is_some_and(|pull| pull.is_public) {
        record.withhold_security();
    }
    Ok(record)
}

/// Takes up the result for this head from the sticky comment, if there is one.
pub(super) fn take_up_result(open: &mut OpenChange, comments: &[Comment]) -> Result<()> {
    let (github, pull) = conversation::forge_and_pull(open)?;
    let found = find_sticky(&github, &pull, comments).and_then(|(comment, sticky)| {
        Some((comment.html_url.clone().unwrap_or_default(), sticky.record?))
    });
    let Some((url, record)) = found.filter(|(_, record)| record.head == open.change.head) else {
        return Ok(());
    };
    let finding_set = open.finding_set()?;
    let is_new = |finding: &&CiFinding| {
        !matches!(finding.raw_finding.origin, Origin::Run(_))
            && finding_set.get(&finding.id).is_none()
    };
    let incoming = record.findings.iter().filter(is_new).map(|finding| {
        from_ci(RawFinding {
            set_aside: finding
                .below_floor
                .clone()
                .filter(|why| !why.contains(" under floor ")),
            ..finding.raw_finding.clone()
        })
        .into()
    });
    let reviewers = vec![(
        "the review in CI".into(),
        record.incomplete.first().cloned(),
    )];
    import::import(
        open,
        vec![ImportBatch {
            incoming: incoming.collect(),
            reviewers,
            ..ImportBatch::default()
        }],
    )?;
    for run in record
        .runs
        .into_iter()
        .filter(|run| run.head == record.head)
    {
        let run = Run {
            ci: Some(url.clone()),
            wants_fetch: None,
            ..run
        };
        // What was run on this machine is the better evidence, and is not replaced.
        let is_known = |known: &std::sync::Arc<Run>| {
            **known == run
                || (known.subject == run.subject
                    && known.is_for(&open.change)
                    && known.ci.is_none()
                    && known.outcome != crate::domain::run::Outcome::Inconclusive)
        };
        if !open.read.runs.iter().any(is_known)
            && (run.kind == RunKind::Proof) == run.finding.is_some()
        {
            verify::store_run(open, run)?;
        }
    }
    Ok(())
}

/// The inputs of the workflow run that would verify a finding, or with `None` the change.
pub fn ci_inputs(open: &mut OpenChange, id: Option<&FindingId>) -> Result<Value> {
    let (_, pull) = conversation::forge_and_pull(open)?;
    let finding_set = open.finding_set()?;
    let mut request = String::new();
    if let Some(finding) = id.map(|id| finding_set.find(id.as_str())).transpose()? {
        let CiFinding {
            id,
            raw_finding,
            is_security,
            ..
        } = reported(finding);
        if pull.is_public && (is_security || finding.is_security()) {
            return Err(Error::input(
                "this is a security finding, and a public repository's workflow runs are public",
            )
            .hint("Run it here instead."));
        }
        request = verify::proof_of(open, finding)?
            .and_then(|proof| {
                serde_json::to_string(&ProofRequest {
                    id,
                    raw_finding: RawFinding {
                        proof: None,
                        ..raw_finding
                    },
                    proof,
                })
                .ok()
            })
            .unwrap_or_default();
    }
    if request.len() > INPUT_LIMIT {
        return Err(Error::input(
            "the finding and its proof are larger than a workflow's input may be",
        )
        .hint("Run it here instead."));
    }
    Ok(json!({ "pull": pull.number.to_string(), "request": request }))
}

pub fn send_to_ci(open: &OpenChange, inputs: &Value) -> Result<()> {
    let (github, pull) = conversation::forge_and_pull(open)?;
    github
        .dispatch(&pull.repo, VERIFY_WORKFLOW, inputs)
        .map_err(|error| {
            error.hint(
                "`tribunal ci init` writes the workflows; they must be on the default branch.",
            )
        })
}

/// A remark from a result can be a reviewer's, and never the maintainer's, a run's or a thread's.
fn from_ci(raw_finding: RawFinding) -> RawFinding {
    let origin = if raw_finding.origin == Origin::Review {
        Origin::Review
    } else {
        Origin::Outside
    };
    RawFinding {
        origin,
        is_from_ci: true,
        thread: None,
        external_id: None,
        commit: None,
        confidence: raw_finding.confidence.map(|stated| stated.clamp(0.0, 1.0)),
        ..raw_finding
    }
}
