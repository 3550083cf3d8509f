//! The REST routes.

use serde_json::{Value, json};

use super::reviews::{BODY_LIMIT, check_comment, refusal};
use super::shapes::{now, with};
use super::state::{NAME, Pull};
use super::{Reply, Request, State};

/// `None` is a 404.
pub fn answer(state: &mut State, request: &Request) -> Option<Reply> {
    let path: Vec<&str> = request.path.split('/').skip(1).collect();
    let route = match path[..] {
        ["user"] => return Some(Reply::json(200, &state.viewer(request.login()))),
        ["download", "log", job] => {
            return Some(Reply {
                status: 200,
                body: format!("2024-01-01T00:00:00.0000000Z \x1b[31mjob {job} failed\x1b[0m\n")
                    .into(),
                ..Reply::default()
            });
        }
        ["repos", owner, name, ..] if format!("{owner}/{name}").eq_ignore_ascii_case(NAME) => {
            &path[3..]
        }
        _ => return None,
    };
    match (request.method.as_str(), route) {
        ("GET", []) => Some(Reply::json(200, &state.repository())),
        ("GET", ["pulls"]) => Some(listed(
            state,
            request,
            state
                .pulls
                .iter()
                .filter(|pull| !pull.is_closed)
                .map(|pull| state.pull_request(pull))
                .collect(),
        )),
        (_, ["pulls", number, rest @ ..]) => {
            pulls(state, request, &state.pull(number.parse().ok()?)?, rest)
        }
        (_, ["issues", rest @ ..]) => issues(state, request, rest),
        _ => automation(state, request, route),
    }
}

fn listed(state: &State, request: &Request, items: Vec<Value>) -> Reply {
    wrapped(state, request, items, |page, _| page.into())
}

/// One page of `items`, with a link to the next.
fn wrapped(
    state: &State,
    request: &Request,
    items: Vec<Value>,
    wrap: impl Fn(Vec<Value>, usize) -> Value,
) -> Reply {
    let number = |name, usual| {
        request
            .parameter(name)
            .and_then(|text| text.parse::<usize>().ok())
            .unwrap_or(usual)
            .max(1)
    };
    let (size, page, total) = (
        number("per_page", 30).min(100),
        number("page", 1),
        items.len(),
    );
    let reply = Reply::json(
        200,
        &wrap(
            items
                .into_iter()
                .skip((page - 1) * size)
                .take(size)
                .collect(),
            total,
        ),
    );
    let mut next = url::form_urlencoded::Serializer::new(String::new());
    next.extend_pairs(request.query.iter().filter(|(name, _)| name != "page"))
        .append_pair("page", &(page + 1).to_string());
    if page * size < total {
        reply.with(
            "link",
            &format!(
                "<{}{}?{}>; rel=\"next\"",
                state.url,
                request.path,
                next.finish()
            ),
        )
    } else {
        reply
    }
}

fn of(items: &[(u64, Value)], number: u64) -> impl Iterator<Item = Value> {
    items
        .iter()
        .filter(move |(owner, _)| *owner == number)
        .map(|(_, item)| item.clone())
}

fn pulls(state: &mut State, request: &Request, pull: &Pull, rest: &[&str]) -> Option<Reply> {
    let login = request.login();
    Some(match (request.method.as_str(), rest) {
        ("GET", []) => Reply::json(200, &state.pull_request(pull)),
        ("GET", ["files"]) => {
            let files = state.files(&pull.head)?.into_iter().take(3_000).map(|file| {
                let (added, removed) = file.size;
                let mut value = json!({ "sha": file.blob, "filename": file.path, "status": file.status, "additions": added, "deletions": removed, "changes": added + removed });
                [("patch", file.patch), ("previous_filename", file.previous)].into_iter().filter(|(_, text)| text.is_some()).for_each(|(name, text)| value[name] = text.into());
                state.linked(value, "blob raw contents")
            });
            listed(state, request, files.collect())
        }
        ("GET", ["commits"]) => {
            let git = state.git();
            let mut walk = git.revwalk().ok()?;
            walk.push(pull.head.parse().ok()?)
                .and_then(|()| walk.hide(state.main()))
                .ok()?;
            listed(
                state,
                request,
                walk.flatten()
                    .take(250)
                    .filter_map(|id| {
                        Some(state.commit(&git.find_commit(id).ok()?, &pull.committer))
                    })
                    .collect(),
            )
        }
        ("GET", ["reviews"]) => listed(
            state,
            request,
            of(&state.reviews, pull.number)
                .filter(|review| review["state"] != "PENDING" || review["user"]["login"] == login)
                .collect(),
        ),
        ("POST", ["reviews"]) => state
            .create_review(pull, request)
            .unwrap_or_else(|refusal| refusal),
        ("POST", ["reviews", id, "events"]) => state
            .submit_review(pull, id.parse().ok()?, request)
            .unwrap_or_else(|refusal| refusal),
        ("GET", ["reviews", id, "comments"]) => listed(
            state,
            request,
            of(&state.inline, pull.number)
                .filter(|comment| comment["pull_request_review_id"].as_u64() == id.parse().ok())
                .collect(),
        ),
        ("GET", ["comments"]) => listed(
            state,
            request,
            of(&state.inline, pull.number)
                .filter(|comment| !state.is_pending(&comment["pull_request_review_id"]))
                .collect(),
        ),
        ("POST", ["comments"]) => match check_comment(&state.files(&pull.head)?, &request.body) {
            Ok(()) => Reply::json(
                201,
                &state.add_inline(pull.number, login, &request.body, &pull.head, &Value::Null),
            ),
            Err(why) => refusal(why),
        },
        ("POST", ["comments", id, "replies"]) => {
            let first = of(&state.inline, pull.number).find(|comment| {
                comment["id"].as_u64() == id.parse().ok() && comment["in_reply_to_id"].is_null()
            })?;
            state.add_inline(
                pull.number,
                login,
                &with(first.clone(), "body", request.body["body"].clone()),
                &pull.head,
                &Value::Null,
            );
            let (_, reply) = state.inline.last_mut()?;
            reply["in_reply_to_id"] = first["id"].clone();
            Reply::json(201, reply)
        }
        ("PUT", ["merge"]) => merge(state, request, pull)?,
        _ => return None,
    })
}

fn merge(state: &mut State, request: &Request, pull: &Pull) -> Option<Reply> {
    if request.body["sha"]
        .as_str()
        .is_some_and(|head| head != pull.head)
    {
        return Some(Reply::error(
            409,
            "Head branch was modified. Review and try the merge again.",
        ));
    }
    let Some(tree) = state
        .merged_tree(pull)
        .filter(|_| !pull.is_closed && !state.has_merge_queue)
    else {
        return Some(Reply::error(405, "Pull Request is not mergeable"));
    };
    let (git, signature) = (
        state.git(),
        git2::Signature::now("GitHub", "noreply@example.invalid").ok()?,
    );
    let parents = [
        git.find_commit(state.main()).ok()?,
        git.find_commit(pull.head.parse().ok()?).ok()?,
    ];
    let parents: Vec<_> = parents
        .iter()
        .take(if request.body["merge_method"] == "merge" {
            2
        } else {
            1
        })
        .collect();
    let merged = git
        .commit(
            Some("refs/heads/main"),
            &signature,
            &signature,
            &format!("Merge pull request #{}", pull.number),
            &git.find_tree(tree).ok()?,
            &parents,
        )
        .ok()?;
    let pull = state.pull_mut(pull.number)?;
    (pull.is_closed, pull.is_merged) = (true, true);
    Some(Reply::json(
        200,
        &json!({ "sha": merged.to_string(), "merged": true, "message": "Pull Request successfully merged" }),
    ))
}

fn issues(state: &mut State, request: &Request, rest: &[&str]) -> Option<Reply> {
    let (login, body) = (
        request.login(),
        request.body["body"].as_str().unwrap_or_default(),
    );
    Some(match (request.method.as_str(), rest) {
        _ if body.chars().count() > BODY_LIMIT => {
            refusal("body is too long (maximum is 65536 characters)")
        }
        ("GET", []) => {
            let wanted = |name, value: &Value, usual| {
                request
                    .parameter(name)
                    .or(usual)
                    .is_none_or(|wanted| wanted == "all" || value == wanted)
            };
            listed(
                state,
                request,
                state
                    .issues
                    .iter()
                    .rev()
                    .filter(|issue| {
                        wanted("creator", &issue["user"]["login"], None)
                            && wanted("state", &issue["state"], Some("open"))
                    })
                    .cloned()
                    .collect(),
            )
        }
        ("POST", []) if state.has_issues_off => {
            Reply::error(410, "Issues are disabled for this repo")
        }
        ("POST", [])
            if request.body["title"]
                .as_str()
                .is_none_or(|title| title.is_empty() || title.chars().count() > 256) =>
        {
            refusal("title is blank or too long")
        }
        ("POST", []) => {
            let issue = state.issue(login, &request.body);
            state.issues.push(issue);
            Reply::json(201, state.issues.last()?)
        }
        ("PATCH", ["comments", id]) => {
            let (_, comment) = state
                .comments
                .iter_mut()
                .find(|(_, comment)| comment["id"].as_u64() == id.parse().ok())?;
            (comment["body"], comment["updated_at"]) = (body.into(), now().into());
            Reply::json(200, comment)
        }
        ("GET" | "PATCH", [number]) => {
            let issue = state
                .issues
                .iter_mut()
                .find(|issue| issue["number"].as_u64() == number.parse().ok())?;
            request
                .body
                .as_object()
                .into_iter()
                .flatten()
                .for_each(|(name, value)| issue[name] = value.clone());
            Reply::json(200, issue)
        }
        ("GET", [number, "comments"]) => listed(
            state,
            request,
            of(&state.comments, number.parse().ok()?).collect(),
        ),
        ("POST", [number, "comments"]) => {
            let number = number
                .parse()
                .ok()
                .filter(|number| *number < state.next_number())?;
            let comment = state.writing("issuecomment", login, body, &format!("issues/{number}"));
            state.comments.push((number, comment.clone()));
            Reply::json(201, &comment)
        }
        _ => return None,
    })
}

fn automation(state: &mut State, request: &Request, route: &[&str]) -> Option<Reply> {
    // Downloads are on another origin, which must not be sent the token.
    let elsewhere = |rest: String| {
        Reply {
            status: 302,
            ..Reply::default()
        }
        .with(
            "location",
            &format!(
                "{}/download/{rest}",
                state.url.replace("127.0.0.1", "localhost")
            ),
        )
    };
    Some(match (request.method.as_str(), route) {
        ("GET", ["commits", head, "check-runs"]) => {
            let runs = (0..state.check_runs.len())
                .filter(|index| state.check_runs[*index].0 == *head)
                .map(|index| state.check_run(index));
            wrapped(
                state,
                request,
                runs.collect(),
                |page, total| json!({ "total_count": total, "check_runs": page }),
            )
        }
        ("GET", ["check-runs", id, "annotations"]) => listed(
            state,
            request,
            state
                .check_runs
                .get(id.parse::<usize>().ok()? - 1)?
                .3
                .clone(),
        ),
        ("GET", ["commits", head, "status"]) => {
            let mut statuses: Vec<Value> = state
                .statuses
                .iter()
                .rev()
                .filter(|(commit, _)| commit == head)
                .map(|(_, status)| status.clone())
                .collect();
            let mut contexts = std::collections::HashSet::new();
            statuses.retain(|status| contexts.insert(status["context"].to_string()));
            // With no status at all, GitHub's combined one is pending.
            let overall = ["failure", "error", "pending", "success"]
                .into_iter()
                .find(|word| statuses.iter().any(|status| status["state"] == *word))
                .unwrap_or("pending");
            let repository = with(state.repository(), "license", Value::Null);
            wrapped(
                state,
                request,
                statuses,
                |page, total| json!({ "state": overall, "statuses": page, "total_count": total, "sha": head, "repository": repository, "commit_url": state.url, "url": state.url }),
            )
        }
        ("POST", ["statuses", _])
            if request.body["description"]
                .as_str()
                .is_some_and(|text| text.chars().count() > 140) =>
        {
            refusal("description is too long (maximum is 140 characters)")
        }
        ("POST", ["statuses", head]) => {
            let status = json!({ "id": state.next_id(), "node_id": "S_1", "url": state.url, "state": request.body["state"], "context": request.body["context"], "description": request.body["description"], "creator": state.user(request.login()) });
            state.statuses.push((
                (*head).into(),
                with(
                    with(status, "avatar_url target_url", Value::Null),
                    "created_at updated_at",
                    now(),
                ),
            ));
            Reply::json(201, &state.statuses.last()?.1)
        }
        ("GET", ["code-scanning", "alerts"]) => state.alerts.clone().map_or_else(
            || Reply::error(404, "no analysis found"),
            |alerts| listed(state, request, alerts),
        ),
        ("GET", ["collaborators", login, "permission"]) => {
            let permission = state.permissions.get(*login).map_or("read", String::as_str);
            Reply::json(
                200,
                &json!({ "permission": permission, "role_name": permission, "user": null }),
            )
        }
        ("GET", ["actions", "jobs", job, "logs"]) => elsewhere(format!("log/{job}")),
        ("POST", ["actions", "workflows", workflow, "dispatches"]) => {
            state
                .dispatches
                .push(with(request.body.clone(), "workflow", *workflow));
            Reply {
                status: 204,
                ..Reply::default()
            }
        }
        _ => return None,
    })
}
