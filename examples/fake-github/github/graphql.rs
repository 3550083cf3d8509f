//! The GraphQL operations that Tribunal sends, told apart by name. Errors arrive with HTTP 200, as GitHub's do.

use serde_json::{Value, json};

use super::message::{Reply, Request};
use super::reviews::check_comment;
use super::shapes::LONG_AGO;
use super::state::{NAME, Pull, State, belonging_to};

const LARGEST_PAGE_SIZE: usize = 100;

pub fn answer(state: &mut State, request: &Request) -> Reply {
    let query = request.text("query");
    let variables = &request.body["variables"];
    if let (Some(owner), Some(name)) = (variables["owner"].as_str(), variables["name"].as_str())
        && !format!("{owner}/{name}").eq_ignore_ascii_case(NAME)
    {
        let message = "Could not resolve to a Repository with that name.";
        return failure(&json!({ "repository": null }), "NOT_FOUND", message);
    }
    if query.contains("$first") && page_size(variables).is_none_or(|size| size > LARGEST_PAGE_SIZE)
    {
        let message = "You must provide a `first` of at most 100.";
        return failure(&Value::Null, "EXCESSIVE_PAGINATION", message);
    }
    let mut words = query.split(|c: char| !c.is_alphanumeric());
    let operation = words.nth(1).unwrap_or_default();
    match data(state, request, operation) {
        Some(mut data)
            if operation == "Backlog"
                && state
                    .row_limit
                    .is_some_and(|limit| page_size(variables) > Some(limit)) =>
        {
            let rows = data["repository"]["pullRequests"]["nodes"].as_array_mut();
            for row in rows
                .into_iter()
                .flatten()
                .skip(state.row_limit.unwrap_or_default())
            {
                *row = Value::Null;
            }
            failure(
                &data,
                "RESOURCE_LIMITS_EXCEEDED",
                "Resource limits for this query exceeded.",
            )
        }
        Some(data) => Reply::json(200, &json!({ "data": data })),
        None => {
            let message =
                "Could not resolve to a node, or the stand-in does not know this operation.";
            failure(&Value::Null, "NOT_FOUND", message)
        }
    }
}

fn failure(data: &Value, error_type: &str, message: &str) -> Reply {
    let errors = json!([{ "type": error_type, "message": message }]);
    Reply::json(200, &json!({ "data": data, "errors": errors }))
}

fn page_size(variables: &Value) -> Option<usize> {
    usize::try_from(variables["first"].as_u64()?).ok()
}

/// The page of `items` that `variables` ask for. A cursor is the number of items before the page.
fn page<T>(items: &[T], variables: &Value, node: impl Fn(&T) -> Value) -> Value {
    let cursor = variables["after"]
        .as_str()
        .and_then(|text| text.parse().ok());
    let start = cursor.unwrap_or(0).min(items.len());
    let end = (start + page_size(variables).unwrap_or(0)).min(items.len());
    let nodes: Vec<Value> = items[start..end].iter().map(node).collect();
    json!({
        "pageInfo": { "hasNextPage": end < items.len(), "endCursor": end.to_string() },
        "nodes": nodes,
    })
}

/// The number at the end of a node's id.
fn number_in(node_id: &Value) -> Option<u64> {
    node_id.as_str()?.rsplit('_').next()?.parse().ok()
}

fn data(state: &mut State, request: &Request, operation: &str) -> Option<Value> {
    let variables = &request.body["variables"];
    let input = &variables["input"];
    Some(match operation {
        "Backlog" => {
            let rows = page(&open_pulls(state), variables, |pull| {
                row(state, request, pull)
            });
            json!({ "repository": { "pullRequests": rows } })
        }
        "Search" => {
            let rows = page(&open_pulls(state), variables, |pull| {
                row(state, request, pull)
            });
            json!({ "search": rows })
        }
        "OpenHeads" | "OpenFiles" => {
            let mut pulls = open_pulls(state);
            pulls.retain(|pull| variables["base"] == pull.base);
            let nodes = page(&pulls, variables, |pull| with_files(state, pull));
            json!({ "repository": { "pullRequests": nodes } })
        }
        "Threads" => {
            let pull = state.pull(variables["number"].as_u64()?)?;
            json!({ "repository": { "pullRequest": with_threads(state, &pull, variables) } })
        }
        "MergeQueue" => {
            let pull = state.pull(variables["number"].as_u64()?)?;
            json!({ "repository": { "pullRequest": {
                "id": format!("PR_{}", pull.number),
                "isMergeQueueEnabled": state.has_merge_queue,
                "isInMergeQueue": pull.is_queued,
            } } })
        }
        "Resolve" => {
            state.resolved.insert(number_in(&input["threadId"])?);
            json!({ "resolveReviewThread": { "thread": { "id": input["threadId"] } } })
        }
        "AddThread" => {
            let thread = add_thread(state, request.login(), input)?;
            json!({ "addPullRequestReviewThread": { "thread": thread } })
        }
        "Enqueue" => {
            let pull = state.pull_mut(number_in(&input["pullRequestId"])?)?;
            if input["expectedHeadOid"] != pull.head || pull.is_queued {
                return None;
            }
            pull.is_queued = true;
            json!({ "enqueuePullRequest": { "mergeQueueEntry": { "id": "entry_1" } } })
        }
        _ => return None,
    })
}

/// Newest first.
fn open_pulls(state: &State) -> Vec<&Pull> {
    state
        .pulls
        .iter()
        .rev()
        .filter(|pull| !pull.is_closed)
        .collect()
}

fn with_files(state: &State, pull: &Pull) -> Value {
    let files = state.files(pull, &pull.head).unwrap_or_default();
    let first_files = files.iter().take(LARGEST_PAGE_SIZE);
    let nodes: Vec<Value> = first_files
        .map(|file| json!({ "path": file.path }))
        .collect();
    let (title, _) = state.title_and_description(pull);
    json!({
        "number": pull.number, "title": title, "headRefOid": pull.head,
        "files": { "pageInfo": { "hasNextPage": files.len() > nodes.len() }, "nodes": nodes },
    })
}

fn with_threads(state: &State, pull: &Pull, variables: &Value) -> Value {
    let first_comments: Vec<Value> = belonging_to(&state.inline, pull.number)
        .filter(|comment| comment["in_reply_to_id"].is_null())
        .collect();
    let threads = page(&first_comments, variables, |first| {
        json!({
            "id": format!("thread_{}", first["id"]),
            "isResolved": first["id"].as_u64().is_some_and(|id| state.resolved.contains(&id)),
            "comments": { "nodes": [{ "id": first["node_id"] }] },
        })
    });
    let mut issues = Vec::new();
    for issue in &state.issues {
        if pull.closes.iter().any(|number| issue["number"] == *number) {
            issues.push(json!({
                "number": issue["number"], "title": issue["title"], "body": issue["body"],
                "state": issue["state"].as_str().map(str::to_uppercase),
            }));
        }
    }
    json!({ "closingIssuesReferences": { "nodes": issues }, "reviewThreads": threads })
}

/// On a line outside the diff, GitHub gives a null thread and no error.
fn add_thread(state: &mut State, login: &str, input: &Value) -> Option<Value> {
    let review_id = json!(number_in(&input["pullRequestReviewId"])?);
    let (number, _) = state
        .reviews
        .iter()
        .find(|(_, review)| review["id"] == review_id && review["state"] == "PENDING")?;
    let pull = state.pull(*number)?;
    let fields = json!({
        "path": input["path"], "body": input["body"], "line": input["line"], "side": input["side"],
        "start_line": input["startLine"], "start_side": input["startSide"],
    });
    if check_comment(&state.files(&pull, &pull.head)?, &fields).is_err() {
        return Some(Value::Null);
    }
    let comment = state.add_inline(pull.number, login, &fields, &pull.head, &review_id);
    Some(json!({ "id": format!("thread_{}", comment["id"]) }))
}

fn row(state: &State, request: &Request, pull: &Pull) -> Value {
    let (title, body) = state.title_and_description(pull);
    let files = state.files(pull, &pull.head).unwrap_or_default();
    let additions: usize = files.iter().map(|file| file.additions).sum();
    let deletions: usize = files.iter().map(|file| file.deletions).sum();
    let mergeable = match state.merged_tree(pull) {
        Some(_) => "MERGEABLE",
        None => "CONFLICTING",
    };
    let own_review = belonging_to(&state.reviews, pull.number)
        .filter(|review| review["user"]["login"] == request.login())
        .last()
        .map(
            |review| json!({ "state": review["state"], "commit": { "oid": review["commit_id"] } }),
        );
    let mut row = json!({
        "number": pull.number, "title": title, "body": body, "isDraft": false,
        "url": state.page(&format!("pull/{}", pull.number)), "createdAt": LONG_AGO,
        "additions": additions, "deletions": deletions, "changedFiles": files.len(),
        "mergeable": mergeable, "baseRefName": pull.base, "headRefOid": pull.head,
        "author": { "login": pull.author }, "repository": { "nameWithOwner": NAME },
        "viewerDidAuthor": pull.author == request.login(),
        "viewerLatestReviewRequest": null, "viewerLatestReview": own_review,
    });
    if request.text("query").contains("statusCheckRollup") {
        let rollup = check_rollup(state, &pull.head).map(|word| json!({ "state": word }));
        row["commits"] = json!({ "nodes": [{ "commit": { "statusCheckRollup": rollup } }] });
    }
    row
}

fn check_rollup(state: &State, head: &str) -> Option<&'static str> {
    let mut conclusions = Vec::new();
    for (commit, _, conclusion, _) in &state.check_runs {
        if commit == head {
            conclusions.push(conclusion.as_deref());
        }
    }
    let newest_status = state.statuses.iter().rfind(|(commit, _)| commit == head);
    conclusions.extend(
        newest_status.map(|(_, status)| status["state"].as_str().filter(|word| *word != "pending")),
    );
    if conclusions.contains(&Some("failure")) || conclusions.contains(&Some("error")) {
        Some("FAILURE")
    } else if conclusions.contains(&None) {
        Some("PENDING")
    } else if conclusions.contains(&Some("success")) {
        Some("SUCCESS")
    } else {
        None
    }
}
