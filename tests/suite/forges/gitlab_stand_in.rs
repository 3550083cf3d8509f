//! A stand-in for GitLab. It answers `/api/v4` on the GitHub stand-in's server, which follows the branches and serves git.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::github::{Pull, Reply, Request, Server, State};
use crate::support::text;

pub const PROJECT: &str = "acme/team/project";
const PROJECT_ID: &str = "7";
/// So that every longer list takes several pages.
const PAGE_SIZE: usize = 2;

#[derive(Default)]
struct GitlabState {
    /// Each is a merge request's number, a discussion's id and a note.
    notes: Vec<(u64, String, Value)>,
    /// Each is a merge request's number, a login and a draft.
    drafts: Vec<(u64, String, Value)>,
    approvals: Vec<(u64, String)>,
    issues: Vec<Value>,
    issue_notes: Vec<Value>,
    /// By commit. One status stands for the whole pipeline.
    statuses: BTreeMap<String, Value>,
    versions: Vec<Value>,
    last_id: u64,
}

pub fn serve_gitlab(server: &Server) {
    let mut gitlab = GitlabState::default();
    server.state().faults.push(Box::new(move |state, request| {
        gitlab.follow_pushes(state);
        let route = request.path.strip_prefix("/api/v4/")?;
        if request.method != "GET" && request.token.is_none() {
            return Some(refusal(401, "401 Unauthorized"));
        }
        Some(
            gitlab
                .answer(state, request, route)
                .unwrap_or_else(|| refusal(404, "404 Not Found")),
        )
    }));
}

fn refusal(status: u16, message: &str) -> Reply {
    Reply::json(status, &json!({ "message": message }))
}

fn now() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}

fn user(login: &str) -> Value {
    json!({ "id": login.len(), "username": login, "name": login, "state": "active", "locked": false, "public_email": null,
        "avatar_url": "http://example.invalid/avatar", "web_url": "http://example.invalid/user" })
}

fn page(request: &Request, items: Vec<Value>) -> Reply {
    let number: usize = request
        .parameter("page")
        .and_then(|page| page.parse().ok())
        .unwrap_or(1)
        .max(1);
    let next = if number * PAGE_SIZE < items.len() {
        (number + 1).to_string()
    } else {
        String::new()
    };
    let shown = items
        .into_iter()
        .skip((number - 1) * PAGE_SIZE)
        .take(PAGE_SIZE);
    Reply::json(200, &shown.collect()).with("x-next-page", &next)
}

/// Whether `position` names a line of the diff as GitLab counts it: an unchanged line has both numbers.
fn is_on_diff(state: &State, pull: &Pull, position: &Value) -> bool {
    let git = state.git();
    let tree = |field: &str| {
        git.revparse_single(text(&position[field]))
            .unwrap()
            .peel_to_tree()
            .unwrap()
    };
    let diff = git
        .diff_tree_to_tree(Some(&tree("base_sha")), Some(&tree("head_sha")), None)
        .unwrap();
    let mut is_found = false;
    diff.print(git2::DiffFormat::Patch, |delta, _, line| {
        is_found |= position["new_path"] == json!(delta.new_file().path())
            && (position["old_line"] == json!(line.old_lineno())
                && position["new_line"] == json!(line.new_lineno()));
        true
    })
    .unwrap();
    is_found && position["head_sha"] == pull.head && position["start_sha"].is_string()
}

impl GitlabState {
    fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    fn follow_pushes(&mut self, state: &State) {
        for pull in &state.pulls {
            if self
                .versions
                .iter()
                .all(|version| version["head_commit_sha"] != pull.head)
            {
                let name = format!("refs/merge-requests/{}/head", pull.number);
                state
                    .git()
                    .reference(&name, pull.head.parse().unwrap(), true, "")
                    .unwrap();
                let version = json!({ "id": self.next_id(), "merge_request_id": pull.number, "head_commit_sha": pull.head, "created_at": now() });
                self.versions.insert(0, version);
            }
        }
    }

    fn answer(&mut self, state: &mut State, request: &Request, route: &str) -> Option<Reply> {
        let route = route.replace(PROJECT, PROJECT_ID);
        let route: Vec<&str> = route.split('/').collect();
        Some(match (request.method.as_str(), &route[..]) {
            ("GET", ["user"]) => Reply::json(200, &user(request.login())),
            ("GET", ["users"]) => page(request, vec![user(request.parameter("username")?)]),
            ("GET", ["projects", PROJECT_ID]) => Reply::json(
                200,
                &json!({
                    "id": 7, "name": "project", "path": "project", "path_with_namespace": PROJECT, "default_branch": "main",
                    "visibility": "public", "builds_access_level": "enabled",
                    "http_url_to_repo": format!("{}/acme/project.git", state.url), "web_url": format!("{}/{PROJECT}", state.url),
                }),
            ),
            ("GET", ["merge_requests"] | ["projects", PROJECT_ID, "merge_requests"]) => {
                let open = state.pulls.iter().filter(|pull| !pull.is_closed);
                page(
                    request,
                    open.map(|pull| listed_request(state, pull)).collect(),
                )
            }
            (_, ["projects", PROJECT_ID, "merge_requests", number, rest @ ..]) => {
                let pull = state.pull(number.parse().ok()?)?;
                self.answer_on_request(state, request, &pull, rest)?
            }
            (_, ["projects", PROJECT_ID, rest @ ..]) => {
                self.answer_on_project(state, request, rest)?
            }
            _ => return None,
        })
    }

    fn answer_on_project(
        &mut self,
        state: &State,
        request: &Request,
        route: &[&str],
    ) -> Option<Reply> {
        Some(match (request.method.as_str(), route) {
            ("GET", ["issues"]) => page(request, self.issues.clone()),
            ("GET", ["issues", number]) => {
                Reply::json(200, self.issues.get(number.parse::<usize>().ok()? - 1)?)
            }
            ("GET", ["issues", _, "notes"]) => page(request, self.issue_notes.clone()),
            ("POST", ["issues"]) => {
                let number = self.issues.len() + 1;
                self.issues.push(json!({
                    "id": number + 100, "iid": number, "project_id": 7, "title": request.body["title"], "state": "opened",
                    "description": request.body["description"], "author": user(request.login()), "created_at": now(),
                    "updated_at": now(), "web_url": format!("{}/{PROJECT}/-/issues/{number}", state.url), "labels": [],
                    "milestone": null, "assignees": [], "user_notes_count": 0, "upvotes": 0, "downvotes": 0, "due_date": null,
                    "confidential": false,
                }));
                Reply::json(201, self.issues.last()?)
            }
            ("POST", ["issues", _, "notes"]) => {
                let note = self.note(request.login(), request.text("body"), &Value::Null);
                self.issue_notes.push(note.clone());
                Reply::json(201, &note)
            }
            ("POST", ["statuses", commit]) => {
                let status = json!({ "id": self.next_id(), "name": request.body["name"], "status": request.body["state"], "allow_failure": false });
                self.statuses.insert((*commit).into(), status.clone());
                Reply::json(201, &status)
            }
            ("GET", ["pipelines", id, "jobs"]) => page(
                request,
                self.statuses
                    .values()
                    .filter(|status| id.parse::<u64>().is_ok_and(|id| status["id"] == id))
                    .cloned()
                    .collect(),
            ),
            _ => return None,
        })
    }

    fn answer_on_request(
        &mut self,
        state: &mut State,
        request: &Request,
        pull: &Pull,
        route: &[&str],
    ) -> Option<Reply> {
        let login = request.login();
        let approval = (pull.number, login.to_owned());
        let is_stale = request.body["sha"]
            .as_str()
            .is_some_and(|sha| sha != pull.head);
        Some(match (request.method.as_str(), route) {
            ("GET", []) => Reply::json(200, &self.whole_request(state, pull)),
            ("GET", ["approvals"]) => {
                let own = self
                    .approvals
                    .iter()
                    .filter(|(number, _)| *number == pull.number);
                Reply::json(
                    200,
                    &json!({ "approved_by": own.map(|(_, login)| json!({ "user": user(login) })).collect::<Value>() }),
                )
            }
            ("GET", [list]) => page(request, self.list(state, login, pull, list)?),
            ("POST" | "PUT", ["approve" | "merge"]) if is_stale => {
                refusal(409, "SHA does not match HEAD of source branch")
            }
            ("POST", ["approve"]) if self.approvals.contains(&approval) => {
                refusal(401, "401 Unauthorized")
            }
            ("POST", ["approve"]) => {
                self.approvals.push(approval);
                self.add_note(
                    pull,
                    None,
                    login,
                    "approved this merge request",
                    &Value::Null,
                )["system"] = true.into();
                Reply::json(201, &json!({ "approved": true }))
            }
            ("POST", ["unapprove"]) => {
                self.approvals
                    .remove(self.approvals.iter().position(|given| *given == approval)?);
                Reply::json(201, &json!({ "approved": false }))
            }
            ("PUT", ["merge"]) => {
                let body = json!({ "merge_method": if request.body["squash"] == true { "squash" } else { "merge" } });
                let merged = state.answer(&Request {
                    path: format!("/repos/acme/project/pulls/{}/merge", pull.number),
                    body,
                    ..request.clone()
                });
                match merged.status {
                    200 => Reply::json(200, &self.whole_request(state, &state.pull(pull.number)?)),
                    _ => refusal(405, "405 Method Not Allowed"),
                }
            }
            _ => self.write_notes(state, request, pull, route)?,
        })
    }

    fn write_notes(
        &mut self,
        state: &mut State,
        request: &Request,
        pull: &Pull,
        route: &[&str],
    ) -> Option<Reply> {
        let (login, body) = (request.login(), request.text("body"));
        let is_own = |(number, author, _): &mut (u64, String, Value)| {
            *number == pull.number && author == login
        };
        Some(match (request.method.as_str(), route) {
            ("POST", ["notes"]) => {
                run_quick_actions(state, pull, body);
                Reply::json(201, self.add_note(pull, None, login, body, &Value::Null))
            }
            ("PUT", ["notes", id]) => {
                let (_, _, note) = self
                    .notes
                    .iter_mut()
                    .find(|(_, _, note)| id.parse::<u64>().is_ok_and(|id| note["id"] == id))?;
                note["body"] = body.into();
                Reply::json(200, note)
            }
            ("POST", ["discussions"]) => Reply::json(
                201,
                &json!({ "notes": [self.add_note(pull, None, login, body, &request.body["position"])] }),
            ),
            ("POST", ["discussions", id, "notes"]) => {
                let position =
                    self.notes.iter().find(|(_, own, _)| own == id)?.2["position"].clone();
                Reply::json(201, self.add_note(pull, Some(id), login, body, &position))
            }
            ("PUT", ["discussions", id]) => {
                for (_, _, note) in self.notes.iter_mut().filter(|(_, own, _)| own == id) {
                    note["resolved"] = (request.parameter("resolved")? == "true").into();
                }
                Reply::json(200, &json!({ "id": id }))
            }
            ("POST", ["draft_notes"])
                if request.body["position"]["line_range"]
                    .to_string()
                    .contains("_line") =>
            {
                refusal(
                    400,
                    "400 Bad request - position must be a valid json schema",
                )
            }
            ("POST", ["draft_notes"]) => {
                let draft = json!({ "id": self.next_id(), "note": request.body["note"], "position": request.body["position"] });
                self.drafts.push((pull.number, login.into(), draft.clone()));
                Reply::json(201, &draft)
            }
            ("DELETE", ["draft_notes", id]) => {
                self.drafts
                    .retain(|(_, _, draft)| id.parse::<u64>().is_ok_and(|id| draft["id"] != id));
                Reply::empty(204)
            }
            ("POST", ["draft_notes", "bulk_publish"]) => {
                for (_, _, draft) in self.drafts.extract_if(.., is_own).collect::<Vec<_>>() {
                    // A draft whose position is wrong is dropped, with no error.
                    if draft["position"].is_null() || is_on_diff(state, pull, &draft["position"]) {
                        run_quick_actions(state, pull, text(&draft["note"]));
                        self.add_note(pull, None, login, text(&draft["note"]), &draft["position"]);
                    }
                }
                Reply::empty(204)
            }
            _ => return None,
        })
    }

    fn list(&self, state: &State, login: &str, pull: &Pull, name: &str) -> Option<Vec<Value>> {
        let notes = self
            .notes
            .iter()
            .filter(|(number, ..)| *number == pull.number);
        Some(match name {
            "diffs" => {
                let files = state.files(pull, &pull.head)?.into_iter();
                files
                    .map(|file| json!({
                        "old_path": file.previous_path.as_ref().unwrap_or(&file.path), "new_path": file.path,
                        "diff": file.patch.map(|patch| patch + "\n").unwrap_or_default(),
                    }))
                    .collect()
            }
            "commits" => {
                vec![json!({ "id": pull.head, "author_email": "contributor@example.invalid" })]
            }
            "versions" => self
                .versions
                .iter()
                .filter(|version| version["merge_request_id"] == pull.number)
                .cloned()
                .collect(),
            "closes_issues" => Vec::new(),
            "draft_notes" => {
                let own = self
                    .drafts
                    .iter()
                    .filter(|(number, author, _)| *number == pull.number && author == login);
                own.map(|(_, _, draft)| draft.clone()).collect()
            }
            "notes" => notes.map(|(_, _, note)| note.clone()).collect(),
            "discussions" => {
                let mut discussions: BTreeMap<&str, Vec<&Value>> = BTreeMap::new();
                for (_, id, note) in notes {
                    discussions.entry(id).or_default().push(note);
                }
                let shape = |(id, notes): (&str, Vec<&Value>)| json!({ "id": id, "individual_note": notes[0]["resolvable"] == false, "notes": notes });
                discussions.into_iter().map(shape).collect()
            }
            _ => return None,
        })
    }

    fn note(&mut self, login: &str, body: &str, position: &Value) -> Value {
        let mut note = json!({
            "id": self.next_id(), "type": null, "body": body.trim_end(), "author": user(login), "created_at": now(), "updated_at": now(),
            "system": false, "noteable_id": 1, "noteable_type": "MergeRequest", "resolvable": !position.is_null(),
        });
        if !position.is_null() {
            note["type"] = "DiffNote".into();
            note["position"] = position.clone();
            note["resolved"] = false.into();
        }
        note
    }

    fn add_note(
        &mut self,
        pull: &Pull,
        discussion: Option<&str>,
        login: &str,
        body: &str,
        position: &Value,
    ) -> &mut Value {
        let note = self.note(login, body, position);
        let discussion = discussion.map_or(format!("{:040x}", self.last_id), String::from);
        self.notes.push((pull.number, discussion, note));
        &mut self.notes.last_mut().unwrap().2
    }

    /// With the fields that a list leaves out.
    fn whole_request(&self, state: &State, pull: &Pull) -> Value {
        let mut request = listed_request(state, pull);
        let base = state
            .merge_base(pull, &pull.head)
            .map(|base| base.to_string());
        request["diff_refs"] =
            json!({ "base_sha": base, "start_sha": base, "head_sha": pull.head });
        request["head_pipeline"] = json!(self.statuses.get(&pull.head).map(|status| json!({
            "id": status["id"], "project_id": 7, "sha": pull.head, "ref": pull.branch, "status": status["status"],
            "created_at": now(), "updated_at": now(), "web_url": state.url,
        })));
        request
    }
}

/// Only `/close` is known here.
fn run_quick_actions(state: &mut State, pull: &Pull, body: &str) {
    if body.lines().any(|line| line == "/close") {
        state.pull_mut(pull.number).unwrap().is_closed = true;
    }
}

fn listed_request(state: &State, pull: &Pull) -> Value {
    let (title, description) = state.title_and_description(pull);
    let has_conflicts = state.merged_tree(pull).is_none();
    json!({
        "id": pull.number + 100, "iid": pull.number, "project_id": 7, "title": title, "description": description,
        "state": if pull.is_merged { "merged" } else if pull.is_closed { "closed" } else { "opened" },
        "created_at": "2024-01-01T00:00:00.000Z", "updated_at": now(), "author": user(&pull.author), "assignee": null,
        "reviewers": [], "target_branch": pull.base, "source_branch": pull.branch, "source_project_id": 7, "target_project_id": 7,
        "labels": pull.labels, "draft": false, "work_in_progress": false, "milestone": null, "upvotes": 0, "downvotes": 0,
        "merge_when_pipeline_succeeds": false, "merge_status": if has_conflicts { "cannot_be_merged" } else { "can_be_merged" },
        "detailed_merge_status": if has_conflicts { "conflict" } else { "mergeable" }, "has_conflicts": has_conflicts,
        "sha": pull.head, "merge_commit_sha": null, "user_notes_count": 0, "should_remove_source_branch": null,
        "force_remove_source_branch": false, "squash": false,
        "references": { "short": format!("!{}", pull.number), "full": format!("{PROJECT}!{}", pull.number) },
        "web_url": format!("{}/{PROJECT}/-/merge_requests/{}", state.url, pull.number),
    })
}
