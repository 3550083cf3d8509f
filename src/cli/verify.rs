//! The `verify` command.

use serde_json::{Value, json};

use super::context::Context;
use super::output::Ending;
use super::run_text::describe;
use super::verify_backlog::verify_backlog;
use super::{arguments, json};
use crate::app::verify::{self, KindSet, Proof, Verified, VerifyOptions, VerifyRequest, Watch};
use crate::app::{OpenChange, review};
use crate::domain::ids::FindingId;
use crate::domain::run::RunKind;
use crate::error::Result;

pub fn verify(context: &Context, arguments: &arguments::Verify) -> Result<Ending> {
    let kinds: Vec<RunKind> = arguments.only.iter().map(|kind| (*kind).into()).collect();
    let mut options = VerifyOptions {
        again: arguments.again,
        fetch: arguments.fetch,
        every_project: arguments.all,
        kinds: KindSet::only(&kinds),
        ..VerifyOptions::default()
    };
    let Some(target) = &arguments.target else {
        return verify_backlog(context, arguments, options);
    };
    let mut open = context.open(target)?;
    let output = context.output;
    let mut run = |options| {
        output.watch(arguments.log, |watch| {
            let request = request(&mut open, arguments, watch)?;
            verify::verify(&mut open, &request, options, watch)
        })
    };
    let mut verified = run(options)?;
    if let Some(difference) = verified
        .runs
        .iter()
        .find_map(|run| run.wants_fetch.as_ref())
    {
        output.note(&format!(
            "{difference}\n`--fetch` agrees to this in advance."
        ));
        if output.confirm("Its dependencies differ from the trusted base's. Fetch them?")?
            == Some(true)
        {
            options.fetch = true;
            verified = run(options)?;
        }
    }
    output.json_or_text(&verified_json(&verified), || {
if kinds == [RunKind::Lint] && verified.runs.is_empty() {
return "The base sets up no linter for the files that this changes. Add one under [verify.linters].\n".into();
}
verified_text(&verified)
})
}

fn request(
    open: &mut OpenChange,
    arguments: &arguments::Verify,
    watch: Watch<'_>,
) -> Result<VerifyRequest> {
    let Some(id) = arguments.finding.as_ref().map(FindingId::new) else {
        return Ok(if arguments.high_risk {
            VerifyRequest::HighRisk
        } else {
            VerifyRequest::Change
        });
    };
    if let Some(file) = &arguments.proof {
        return Ok(VerifyRequest::Finding(
            id,
            Some(verify::proof_from(open, file)?),
        ));
    }
    if let Some(name) = &arguments.test {
        return Ok(VerifyRequest::Finding(
            id,
            Some(Proof::Existing(name.clone())),
        ));
    }
    Ok(review::proof_request(open, &id, watch)?.unwrap_or(VerifyRequest::Finding(id, None)))
}

fn verified_json(verified: &Verified) -> Value {
    let runs: Vec<Value> = verified.runs.iter().map(json::run).collect();
    let skipped: Vec<Value> = verified
        .skipped
        .iter()
        .map(|(finding, reason)| json!({ "finding": finding, "reason": reason }))
        .collect();
    json!({ "runs": runs, "skipped": skipped })
}

fn verified_text(verified: &Verified) -> String {
    let mut text = describe(&verified.runs);
    for (finding, reason) in &verified.skipped {
        text += &format!("skipped {finding}: {reason}\n");
    }
    if text.is_empty() {
        return "There is nothing to verify.\n".into();
    }
    text
}
