//! The GraphQL operations that Tribunal sends, by name. Errors arrive with HTTP 200, as GitHub's do.

use serde_json::{Value, json};

use super::reviews::check_comment;
use super::shapes::LONG_AGO;
use super::state::{NAME, Pull};
use super::{Reply, Request, State};

pub fn answer(state: &mut State, request: &Request) -> Reply {
    let (query, variables) = (
        request.body["query"].as_str().unwrap_or_default(),
        &request.body["variables"],
    );
    let operation = query
        .split(|c: char| !c.is_alphanumeric())
        .nth(1)
        .unwrap_or_default();
    let is_ours = variables["owner"].is_null()
        || format!(
            "{}/{}",
            variables["owner"].as_str().unwrap_or_default(),
            variables["name"].as_str().unwrap_or_default()
        )
        .eq_ignore_ascii_case(NAME);
    let outcome = match () {
        () if !is_ours => Err((
            json!({ "repository": null }),
            "Could not resolve to a Repository with that name.",
        )),
        () if query.contains("$first")
            && variables["first"].as_u64().is_none_or(|first| first > 100) =>
        {
            Err((Value::Null, "You must provide a `first` of at most 100."))
        }
        () => data(state, request, operation, variables).ok_or((
            Value::Null,
            "Could not resolve to a node, or the stand-in does not know this operation.",
        )),
    };
    Reply::json(
        200,
        &outcome.map_or_else(
            |(data, message)| json!({ "data": data, "errors": [{ "type": "NOT_FOUND", "message": message }] }),
            |data| json!({ "data": data }),
        ),
    )
}

fn connection<T>(items: &[T], variables: &Value, node: impl Fn(&T) -> Value) -> Value {
    let start = variables["after"]
        .as_str()
        .and_then(|cursor| cursor.parse().ok())
        .unwrap_or(0)
        .min(items.len());
    let end = (start + variables["first"].as_u64().unwrap_or(0) as usize).min(items.len());
    json!({ "pageInfo": { "hasNextPage": end < items.len(), "endCursor": end.to_string() }, "nodes": items[start..end].iter().map(node).collect::<Vec<_>>() })
}

fn data(state: &mut State, request: &Request, operation: &str, variables: &Value) -> Option<Value> {
    let open: Vec<Pull> = state
        .pulls
        .iter()
        .rev()
        .filter(|pull| !pull.is_closed)
        .cloned()
        .collect();
    let pull = variables["number"]
        .as_u64()
        .and_then(|number| state.pull(number));
    let input = &variables["input"];
    let id_in = |field: &str| {
        input[field]
            .as_str()?
            .rsplit('_')
            .next()?
            .parse::<u64>()
            .ok()
    };
    Some(match operation {
        "Backlog" => json!({ "repository": { "pullRequests": connection(&open, variables, |pull| row(state, request, pull)) } }),
        "Search" => json!({ "search": connection(&open, variables, |pull| row(state, request, pull)) }),
        "OpenFiles" => json!({ "repository": { "pullRequests": connection(&open, variables, |pull| {
            let files = state.files(&pull.head).unwrap_or_default();
            let files = json!({ "pageInfo": { "hasNextPage": files.len() > 100 }, "nodes": files.iter().take(100).map(|file| json!({ "path": file.path })).collect::<Vec<_>>() });
            json!({ "number": pull.number, "title": state.wording(pull).0, "headRefOid": pull.head, "files": files })
        }) } }),
        "Threads" => {
            let pull = pull?;
            let firsts: Vec<&Value> = state.inline.iter().filter(|(number, comment)| *number == pull.number && comment["in_reply_to_id"].is_null()).map(|(_, comment)| comment).collect();
            let thread = |first: &&Value| json!({ "id": format!("thread_{}", first["id"]), "isResolved": first["id"].as_u64().is_some_and(|id| state.resolved.contains(&id)), "comments": { "nodes": [{ "id": first["node_id"] }] } });
            let closed = state.issues.iter().filter(|issue| issue["number"].as_u64().is_some_and(|number| pull.closes.contains(&number)));
            let issues: Vec<Value> = closed.map(|issue| json!({ "number": issue["number"], "title": issue["title"], "body": issue["body"], "state": issue["state"].as_str().map(str::to_uppercase) })).collect();
            json!({ "repository": { "pullRequest": { "closingIssuesReferences": { "nodes": issues }, "reviewThreads": connection(&firsts, variables, thread) } } })
        }
        "MergeQueue" => pull.map(|pull| json!({ "repository": { "pullRequest": { "id": format!("PR_{}", pull.number), "isMergeQueueEnabled": state.has_merge_queue, "isInMergeQueue": pull.is_queued } } }))?,
        "Resolve" => {
            state.resolved.insert(id_in("threadId")?);
            json!({ "resolveReviewThread": { "thread": { "id": input["threadId"] } } })
        }
        "AddThread" => {
            let review = json!(id_in("pullRequestReviewId")?);
            let pull = state.reviews.iter().find(|(_, known)| known["id"] == review && known["state"] == "PENDING").and_then(|(number, _)| state.pull(*number))?;
            let comment = json!({ "path": input["path"], "body": input["body"], "line": input["line"], "side": input["side"], "start_line": input["startLine"], "start_side": input["startSide"] });
            // On a line outside the diff, GitHub gives a null thread and no error.
            let added = check_comment(&state.files(&pull.head)?, &comment).ok().map(|()| state.add_inline(pull.number, request.login(), &comment, &pull.head, &review));
            json!({ "addPullRequestReviewThread": { "thread": added.map(|comment| json!({ "id": format!("thread_{}", comment["id"]) })) } })
        }
        "Enqueue" => {
            state.pull_mut(id_in("pullRequestId")?).filter(|pull| input["expectedHeadOid"] == pull.head && !pull.is_queued)?.is_queued = true;
            json!({ "enqueuePullRequest": { "mergeQueueEntry": { "id": "entry_1" } } })
        }
        _ => return None,
    })
}

fn row(state: &State, request: &Request, pull: &Pull) -> Value {
    let ((title, body), files) = (
        state.wording(pull),
        state.files(&pull.head).unwrap_or_default(),
    );
    let review = state.reviews.iter().rfind(|(number, review)| {
        *number == pull.number && review["user"]["login"] == request.login()
    });
    let results: Vec<Option<&str>> = state
        .check_runs
        .iter()
        .filter(|run| run.0 == pull.head)
        .map(|run| run.2.as_deref())
        .collect();
    let rollup = [
        (Some("failure"), "FAILURE"),
        (None, "PENDING"),
        (Some("success"), "SUCCESS"),
    ]
    .into_iter()
    .find(|(result, _)| results.contains(result));
    let mut row = json!({
        "number": pull.number, "title": title, "body": body, "url": state.page(&format!("pull/{}", pull.number)), "isDraft": false, "createdAt": LONG_AGO,
        "additions": files.iter().map(|file| file.size.0).sum::<usize>(), "deletions": files.iter().map(|file| file.size.1).sum::<usize>(), "changedFiles": files.len(),
        "mergeable": if state.merged_tree(pull).is_some() { "MERGEABLE" } else { "CONFLICTING" }, "baseRefName": "main", "headRefOid": pull.head,
        "author": { "login": pull.author }, "repository": { "nameWithOwner": NAME }, "viewerDidAuthor": pull.author == request.login(), "viewerLatestReviewRequest": null,
        "viewerLatestReview": review.map(|(_, review)| json!({ "state": review["state"], "commit": { "oid": review["commit_id"] } })),
    });
    if request.body["query"]
        .as_str()
        .is_some_and(|query| query.contains("statusCheckRollup"))
    {
        row["commits"] = json!({ "nodes": [{ "commit": { "statusCheckRollup": rollup.map(|(_, state)| json!({ "state": state })) } }] });
    }
    row
}
