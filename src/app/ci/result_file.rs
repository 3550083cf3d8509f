//! Reading a result file, which a pull request's own code may have written.

use crate::config::redact;
use crate::domain::text::{clip, decode};
use crate::domain::unattended::{CiResult, RESULT_SCHEMA};
use crate::error::{Error, Result};
use crate::forge::ci_job;

/// In bytes.
pub const RESULT_LIMIT: usize = 64_000_000;

pub fn read_result(bytes: &[u8]) -> Result<CiResult> {
    if bytes.len() > RESULT_LIMIT {
        return Err(not_a_result("it is too large"));
    }
    let mut result: CiResult = serde_json::from_str(&redact(&decode(bytes)?))
        .map_err(|error| not_a_result(&clip(&error.to_string(), 200)).caused_by(error))?;
    if result.schema != RESULT_SCHEMA {
        return Err(not_a_result(&format!("its schema is {}", result.schema)));
    }
    // A pull request can edit the workflow that it runs, and so could write a result about another pull request.
    if ci_job::triggering_run()?
        .and_then(|run| run.head)
        .is_some_and(|head| head != result.head)
    {
        return Err(not_a_result(
            "it is for another commit than the run that made it",
        ));
    }
    result.runs.retain(|run| run.head == result.head);
    Ok(result)
}

fn not_a_result(reason: &str) -> Error {
    Error::input(format!(
        "this is not a result of `tribunal ci run`: {reason}"
    ))
}
