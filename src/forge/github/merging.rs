//! Merging a pull request, directly or through GitHub's merge queue.

use http::Method;
use serde_json::{Value, json};
use std::time::Duration;

use super::graphql;
use super::pulls::pull_route;
use crate::config::file::MergeMethod;
use crate::domain::change::Pull;
use crate::domain::conversation::ForgeHandle;
use crate::domain::ids::CommitId;
use crate::error::{Error, Result};
use crate::forge::http::Client;
use crate::forge::http::{decode, escape};
use crate::forge::interface::MergeQueue;
use crate::forge::types::{MergeQueueState, WriteError, WriteResult};

const MERGE_WAITS: usize = 60;
const MERGE_PAUSE: Duration = Duration::from_secs(1);

pub fn merge(
    client: &Client,
    pull: &Pull,
    head: &CommitId,
    method: MergeMethod,
) -> WriteResult<()> {
    let request = json!({ "sha": head, "merge_method": method.to_string() });
    let facts: Value = client
        .get(&pull_route(pull, ""))
        .map_err(|failure| WriteError::Refused(failure.error))?;
    let stack = &facts["stack"];
    if stack.is_null() {
        client.write(&Method::PUT, &pull_route(pull, "/merge"), &request)?;
        return Ok(());
    }
    // GitHub would also merge every pull request below it, whether or not anyone has reviewed those.
    if stack["base"]["ref"] != facts["base"]["ref"] {
        return Err(WriteError::Refused(Error::unfinished(
            "it is in a stack, so the pull requests below it must land first",
        )));
    }
    merge_in_background(client, pull, &request)
}

/// The only way to merge a pull request that is in a stack.
fn merge_in_background(client: &Client, pull: &Pull, request: &Value) -> WriteResult<()> {
    let mut result = client.write(&Method::PUT, &pull_route(pull, "/merge-async"), request)?;
    let id = escape(result["details"]["uuid"].as_str().unwrap_or_default());
    for _ in 0..MERGE_WAITS {
        if result["status"] != "pending" {
            break;
        }
        std::thread::sleep(MERGE_PAUSE);
        let route = pull_route(pull, &format!("/merge-async/{id}"));
        result = client
            .get(&route)
            .map_err(|failure| WriteError::Unknown(failure.error))?;
    }
    let message = result["details"]["message"].as_str().unwrap_or_default();
    match result["status"].as_str() {
        Some("merged") => Ok(()),
        Some("failed" | "enqueued") => Err(WriteError::Refused(Error::unfinished(format!(
            "GitHub has not merged it: {message}"
        )))),
        _ => Err(WriteError::Unknown(Error::unfinished(
            "GitHub is still merging it",
        ))),
    }
}

impl MergeQueue for Client {
    fn state(&self, pull: &Pull) -> Result<MergeQueueState> {
        let mut document = include_str!("queries/merge-queue.graphql").to_owned();
        let variables =
            json!({ "owner": pull.repo.owner, "name": pull.repo.name, "number": pull.number });
        let reply = graphql::query(self, &mut document, &variables)?;
        let node = &reply.data["repository"]["pullRequest"];
        let handle: ForgeHandle = decode(node["id"].clone())?;
        if node["isMergeQueueEnabled"] != true {
            Ok(MergeQueueState::NoQueue)
        } else if node["isInMergeQueue"] == true {
            Ok(MergeQueueState::Queued)
        } else {
            Ok(MergeQueueState::NotQueued(handle))
        }
    }

    fn enqueue(&self, pull: &ForgeHandle, head: &CommitId) -> WriteResult<()> {
        graphql::mutate(
            self,
            include_str!("queries/enqueue.graphql"),
            &json!({ "pullRequestId": pull, "expectedHeadOid": head }),
            "/enqueuePullRequest/mergeQueueEntry",
        )
    }
}
