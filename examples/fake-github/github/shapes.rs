//! Replies in the shapes of GitHub's OpenAPI description, with every field that it requires.

use serde_json::{Value, json};

use super::State;
use super::state::{NAME, Pull};

pub const LONG_AGO: &str = "2024-01-01T00:00:00Z";

pub fn now() -> String {
    jiff::Timestamp::now()
        .strftime("%Y-%m-%dT%H:%M:%SZ")
        .to_string()
}

/// `value` with each of `names` set to `filler`.
pub fn with(mut value: Value, names: &str, filler: impl Into<Value>) -> Value {
    let filler = filler.into();
    names
        .split_whitespace()
        .for_each(|name| value[name] = filler.clone());
    value
}

impl State {
    /// `value` with the links that Tribunal never follows.
    pub fn linked(&self, value: Value, names: &str) -> Value {
        names.split_whitespace().fold(value, |value, name| {
            with(
                value,
                &format!("{name}_url"),
                format!("{}/{name}", self.url),
            )
        })
    }

    pub fn page(&self, rest: &str) -> String {
        format!("{}/{NAME}/{rest}", self.url)
    }

    pub fn user(&self, login: &str) -> Value {
        let user = json!({ "login": login, "id": 1, "node_id": "U_1", "gravatar_id": "", "url": self.url, "site_admin": false, "type": if login.ends_with("[bot]") { "Bot" } else { "User" } });
        self.linked(
            user,
            "avatar html followers following gists starred subscriptions organizations repos events received_events",
        )
    }

    pub fn viewer(&self, login: &str) -> Value {
        let user = with(
            with(
                self.user(login),
                "name company blog location email hireable bio",
                Value::Null,
            ),
            "public_repos public_gists followers following",
            0,
        );
        with(user, "created_at updated_at", LONG_AGO)
    }

    pub fn repository(&self) -> Value {
        let repository = json!({
            "id": 1, "node_id": "R_1", "name": "project", "full_name": NAME, "owner": self.user("acme"), "private": self.is_private, "url": self.url,
            "clone_url": format!("{}/{NAME}.git", self.url), "default_branch": "main", "has_issues": !self.has_issues_off,
        });
        let links = "html archive assignees blobs branches collaborators comments commits compare contents contributors deployments downloads events forks \
            git_commits git_refs git_tags git hooks issue_comment issue_events issues keys labels languages merges milestones mirror notifications pulls \
            releases ssh stargazers statuses subscribers subscription svn tags teams trees";
        let repository = with(
            self.linked(repository, links),
            "description homepage language license",
            Value::Null,
        );
        let repository = with(
            repository,
            "fork archived disabled has_downloads has_discussions has_pages has_projects has_wiki",
            false,
        );
        let counts = "forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count network_count subscribers_count";
        with(
            with(repository, counts, 0),
            "created_at updated_at pushed_at",
            LONG_AGO,
        )
    }

    pub fn pull_request(&self, pull: &Pull) -> Value {
        let (title, body) = self.wording(pull);
        let git = self.git();
        let base = pull
            .head
            .parse()
            .and_then(|head| git.merge_base(self.main(), head))
            .ok()
            .filter(|_| !pull.is_merged);
        let branch = |name: &str, sha: String| json!({ "label": format!("acme:{name}"), "ref": name, "sha": sha, "repo": self.repository(), "user": self.user("acme") });
        let label = |name: &String| json!({ "id": 1, "node_id": "L_1", "url": self.url, "name": name, "description": null, "color": "ffffff", "default": false });
        let links = with(
            json!({}),
            "self html issue comments review_comments review_comment commits statuses",
            json!({ "href": self.url }),
        );
        let value = json!({
            "id": pull.number, "node_id": format!("PR_{}", pull.number), "number": pull.number, "url": self.url, "html_url": self.page(&format!("pull/{}", pull.number)),
            "state": if pull.is_closed { "closed" } else { "open" }, "title": title, "body": body, "user": self.user(&pull.author), "labels": pull.labels.iter().map(label).collect::<Vec<_>>(),
            "base": branch("main", base.unwrap_or_else(|| self.main()).to_string()), "head": branch(&pull.branch, pull.head.clone()), "_links": links, "author_association": "CONTRIBUTOR",
            "merged": pull.is_merged, "merged_at": pull.is_merged.then(now), "mergeable": self.merged_tree(pull).is_some(), "mergeable_state": "unknown",
        });
        let value = with(
            self.linked(
                value,
                "diff patch issue commits review_comments review_comment comments statuses",
            ),
            "created_at updated_at",
            LONG_AGO,
        );
        let value = with(
            value,
            "milestone closed_at merge_commit_sha assignee auto_merge merged_by",
            Value::Null,
        );
        with(
            with(value, "locked draft maintainer_can_modify", false),
            "comments review_comments commits additions deletions changed_files",
            0,
        )
    }

    /// What reviews, comments and issues have in common.
    pub fn writing(&mut self, kind: &str, login: &str, body: &str, page: &str) -> Value {
        let id = self.next_id();
        let value = json!({
            "id": id, "node_id": format!("{kind}_{id}"), "user": self.user(login), "body": body, "url": self.url, "author_association": "MEMBER",
            "html_url": self.page(&format!("{page}#{kind}-{id}")), "created_at": now(), "updated_at": now(),
            "_links": with(json!({}), "self html pull_request", json!({ "href": self.url })),
        });
        self.linked(value, "pull_request issue")
    }

    pub fn issue(&mut self, login: &str, request: &Value) -> Value {
        let (number, body) = (
            self.next_number(),
            request["body"].as_str().unwrap_or_default(),
        );
        let can_assign = self.permissions.contains_key(login);
        let assignees: Vec<Value> = request["assignees"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|_| can_assign)
            .filter_map(|login| Some(self.user(login.as_str()?)))
            .collect();
        let issue = self.writing("issue", login, body, "");
        let mut issue = with(
            self.linked(issue, "repository labels comments events"),
            "assignee milestone closed_at",
            Value::Null,
        );
        let own = json!({ "number": number, "title": request["title"], "state": "open", "labels": [], "assignees": assignees, "locked": false, "comments": 0, "html_url": self.page(&format!("issues/{number}")) });
        own.as_object()
            .into_iter()
            .flatten()
            .for_each(|(name, value)| issue[name] = value.clone());
        issue
    }

    pub fn commit(&self, commit: &git2::Commit<'_>, login: &str) -> Value {
        let person = json!({ "name": commit.author().name().ok(), "email": commit.author().email().ok(), "date": LONG_AGO });
        let inner = json!({ "url": self.url, "author": person, "committer": person, "comment_count": 0, "message": commit.message().ok(), "tree": { "sha": commit.tree_id().to_string(), "url": self.url } });
        let value = json!({ "sha": commit.id().to_string(), "node_id": "C_1", "url": self.url, "commit": inner, "author": self.user(login), "committer": self.user(login), "parents": [] });
        self.linked(value, "html comments")
    }

    pub fn check_run(&self, index: usize) -> Value {
        let (head, name, conclusion, annotations) = &self.check_runs[index];
        let app = json!({ "id": 1, "slug": "github-actions", "node_id": "A_1", "owner": self.user("github"), "name": "GitHub Actions", "description": null, "permissions": {}, "events": [] });
        let output = json!({ "title": null, "summary": null, "text": null, "annotations_count": annotations.len(), "annotations_url": self.url });
        let run = json!({
            "id": index + 1, "node_id": "CR_1", "head_sha": head, "name": name, "url": self.url, "status": if conclusion.is_some() { "completed" } else { "in_progress" },
            "conclusion": conclusion, "output": output, "app": with(self.linked(app, "external html"), "created_at updated_at", LONG_AGO), "pull_requests": [],
        });
        with(
            self.linked(run, "html details"),
            "external_id started_at completed_at check_suite",
            Value::Null,
        )
    }
}
