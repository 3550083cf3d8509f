//! The REST routes under `pulls`.

use serde_json::{Value, json};

use super::message::{Reply, Request};
use super::paging::page_of;
use super::reviews::check_comment;
use super::state::{Pull, State, belonging_to};

const MOST_FILES: usize = 3_000;
const MOST_COMMITS: usize = 250;

pub fn answer(state: &mut State, request: &Request, route: &[&str]) -> Option<Reply> {
    let [number, rest @ ..] = route else {
        let open = state.pulls.iter().filter(|pull| !pull.is_closed);
        let pulls = open.map(|pull| state.pull_request(pull)).collect();
        return (request.method == "GET").then(|| page_of(state, request, pulls));
    };
    let pull = &state.pull(number.parse().ok()?)?;
    match (request.method.as_str(), rest) {
        ("GET", []) => Some(Reply::json(200, &state.pull_request(pull))),
        // The merge is made before its result is first asked for.
        ("GET", ["merge-async", _]) => {
            let details = json!({ "message": "Merged", "sha": state.base_tip(pull).to_string() });
            pull.is_merged
                .then(|| Reply::json(200, &json!({ "status": "merged", "details": details })))
        }
        ("GET", _) => Some(page_of(state, request, list(state, request, pull, rest)?)),
        ("POST", ["reviews"]) => {
            let created = state.create_review(pull, request);
            Some(created.unwrap_or_else(Reply::refusal))
        }
        ("POST", ["reviews", id, "events"]) => {
            let submitted = state.submit_review(pull, id.parse().ok()?, request);
            Some(submitted.unwrap_or_else(Reply::refusal))
        }
        ("POST", ["comments"]) => comment(state, request, pull),
        ("POST", ["comments", id, "replies"]) => reply(state, request, pull, id.parse().ok()?),
        ("DELETE", ["reviews", id]) => delete_pending(state, id.parse().ok()?),
        ("PUT", ["merge"]) if pull.is_stacked => Some(Reply::error(
            403,
            "Merging stacked pull requests via this endpoint is not supported",
        )),
        ("PUT", ["merge"]) => merge(state, request, pull),
        ("PUT", ["merge-async"]) => merge_in_background(state, request, pull),
        _ => None,
    }
}

fn list(state: &State, request: &Request, pull: &Pull, route: &[&str]) -> Option<Vec<Value>> {
    let inline = belonging_to(&state.inline, pull.number);
    Some(match route {
        ["files"] => {
            let files = state.files(pull, &pull.head)?;
            files
                .iter()
                .take(MOST_FILES)
                .map(|file| state.file(file))
                .collect()
        }
        ["commits"] => commits(state, pull).ok()?,
        ["reviews"] => belonging_to(&state.reviews, pull.number)
            .filter(|review| {
                review["state"] != "PENDING" || review["user"]["login"] == request.login()
            })
            .collect(),
        ["reviews", id, "comments"] => {
            let id: u64 = id.parse().ok()?;
            inline
                .filter(|comment| comment["pull_request_review_id"] == id)
                .collect()
        }
        ["comments"] => inline
            .filter(|comment| !state.is_pending(&comment["pull_request_review_id"]))
            .collect(),
        _ => return None,
    })
}

fn commits(state: &State, pull: &Pull) -> Result<Vec<Value>, git2::Error> {
    let git = state.git();
    let mut walk = git.revwalk()?;
    walk.push(pull.head.parse()?)?;
    walk.hide(state.base_tip(pull))?;
    let mut commits = Vec::new();
    for id in walk.take(MOST_COMMITS) {
        commits.push(state.commit(&git.find_commit(id?)?, &pull.committer));
    }
    Ok(commits)
}

fn comment(state: &mut State, request: &Request, pull: &Pull) -> Option<Reply> {
    if let Err(reason) = check_comment(&state.files(pull, &pull.head)?, &request.body) {
        return Some(Reply::refusal(reason));
    }
    let comment = state.add_inline(
        pull.number,
        request.login(),
        &request.body,
        &pull.head,
        &Value::Null,
    );
    Some(Reply::json(201, comment))
}

fn reply(state: &mut State, request: &Request, pull: &Pull, thread: u64) -> Option<Reply> {
    let mut fields = belonging_to(&state.inline, pull.number)
        .find(|comment| comment["id"] == thread && comment["in_reply_to_id"].is_null())?;
    fields["body"] = request.body["body"].clone();
    let reply = state.add_inline(
        pull.number,
        request.login(),
        &fields,
        &pull.head,
        &Value::Null,
    );
    reply["in_reply_to_id"] = thread.into();
    Some(Reply::json(201, reply))
}

fn merge(state: &mut State, request: &Request, pull: &Pull) -> Option<Reply> {
    if request.body["sha"]
        .as_str()
        .is_some_and(|head| head != pull.head)
    {
        let message = "Head branch was modified. Review and try the merge again.";
        return Some(Reply::error(409, message));
    }
    let tree = match state.merged_tree(pull) {
        Some(tree) if !pull.is_closed && !state.has_merge_queue => tree,
        _ => return Some(Reply::error(405, "Pull Request is not mergeable")),
    };
    let keeps_commits = request.body["merge_method"] == "merge";
    let merged = commit_merge(state, pull, tree, keeps_commits).ok()?;
    let pull = state.pull_mut(pull.number)?;
    pull.is_closed = true;
    pull.is_merged = true;
    let message = "Pull Request successfully merged";
    let body = json!({ "sha": merged.to_string(), "merged": true, "message": message });
    Some(Reply::json(200, &body))
}

fn merge_in_background(state: &mut State, request: &Request, pull: &Pull) -> Option<Reply> {
    if merge(state, request, pull)?.status != 200 {
        return Some(Reply::json(
            400,
            &json!({ "status": "failed", "details": { "message": "It cannot be merged" } }),
        ));
    }
    let details = json!({
        "message": "Merging", "uuid": "5c0a", "merge_method": request.body["merge_method"],
        "merge_action": "default", "expected_head_sha": pull.head,
    });
    Some(Reply::json(
        202,
        &json!({ "status": "pending", "details": details }),
    ))
}

fn delete_pending(state: &mut State, id: u64) -> Option<Reply> {
    let index = state
        .reviews
        .iter()
        .position(|(_, review)| review["id"] == id && review["state"] == "PENDING")?;
    state
        .inline
        .retain(|(_, comment)| comment["pull_request_review_id"] != id);
    Some(Reply::json(200, &state.reviews.remove(index).1))
}

fn commit_merge(
    state: &State,
    pull: &Pull,
    tree: git2::Oid,
    keeps_commits: bool,
) -> Result<git2::Oid, git2::Error> {
    let git = state.git();
    let signature = git2::Signature::now("GitHub", "noreply@example.invalid")?;
    let base = git.find_commit(state.base_tip(pull))?;
    let head = git.find_commit(pull.head.parse()?)?;
    let mut parents = vec![&base];
    if keeps_commits {
        parents.push(&head);
    }
    git.commit(
        Some(&format!("refs/heads/{}", pull.base)),
        &signature,
        &signature,
        &format!("Merge pull request #{}", pull.number),
        &git.find_tree(tree)?,
        &parents,
    )
}
