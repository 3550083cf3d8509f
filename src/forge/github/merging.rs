//! Merging a pull request, directly or through GitHub's merge queue.

use http::Method;
use octocrab::params::pulls::MergeMethod as RestMergeMethod;
use serde_json::json;

use super::client::Client;
use super::graphql;
use super::pulls::pull_route;
use super::response::decode;
use crate::config::file::MergeMethod;
use crate::domain::change::Pull;
use crate::domain::conversation::ForgeHandle;
use crate::domain::ids::CommitId;
use crate::error::Result;
use crate::forge::interface::MergeQueue;
use crate::forge::types::{MergeQueueState, WriteResult};

pub fn merge(
    client: &Client,
    pull: &Pull,
    head: &CommitId,
    method: MergeMethod,
) -> WriteResult<()> {
    let method = match method {
        MergeMethod::Merge => RestMergeMethod::Merge,
        MergeMethod::Squash => RestMergeMethod::Squash,
        MergeMethod::Rebase => RestMergeMethod::Rebase,
    };
    let request = json!({ "sha": head, "merge_method": method });
    client.write(&Method::PUT, &pull_route(pull, "/merge"), &request)?;
    Ok(())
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
