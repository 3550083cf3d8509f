//! Replies in the shapes of GitHub's OpenAPI description, with every field that it requires.

use serde_json::{Value, json};

use super::state::{DEFAULT_BRANCH, File, NAME, Pull, State};

pub const LONG_AGO: &str = "2024-01-01T00:00:00Z";

const USER_LINKS: &[&str] = &[
    "avatar",
    "html",
    "followers",
    "following",
    "gists",
    "starred",
    "subscriptions",
    "organizations",
    "repos",
    "events",
    "received_events",
];
const REPOSITORY_LINKS: &[&str] = &[
    "html",
    "archive",
    "assignees",
    "blobs",
    "branches",
    "collaborators",
    "comments",
    "commits",
    "compare",
    "contents",
    "contributors",
    "deployments",
    "downloads",
    "events",
    "forks",
    "git_commits",
    "git_refs",
    "git_tags",
    "git",
    "hooks",
    "issue_comment",
    "issue_events",
    "issues",
    "keys",
    "labels",
    "languages",
    "merges",
    "milestones",
    "mirror",
    "notifications",
    "pulls",
    "releases",
    "ssh",
    "stargazers",
    "statuses",
    "subscribers",
    "subscription",
    "svn",
    "tags",
    "teams",
    "trees",
];
const PULL_LINKS: &[&str] = &[
    "diff",
    "patch",
    "issue",
    "commits",
    "review_comments",
    "review_comment",
    "comments",
    "statuses",
];

pub fn now() -> String {
    jiff::Timestamp::now()
        .strftime("%Y-%m-%dT%H:%M:%SZ")
        .to_string()
}

/// Sets each field of the object `source` in `target`.
pub fn copy_fields(target: &mut Value, source: &Value) {
    if let Some(fields) = source.as_object() {
        for (name, value) in fields {
            target[name] = value.clone();
        }
    }
}

impl State {
    /// `value` with a field `NAME_url` for each of `names`. Tribunal never follows these links.
    fn with_links(&self, mut value: Value, names: &[&str]) -> Value {
        for name in names {
            value[format!("{name}_url")] = format!("{}/{name}", self.url).into();
        }
        value
    }

    /// The URL of one of the repository's web pages.
    pub fn page(&self, rest: &str) -> String {
        format!("{}/{NAME}/{rest}", self.url)
    }

    pub fn user(&self, login: &str) -> Value {
        let kind = if login.ends_with("[bot]") {
            "Bot"
        } else {
            "User"
        };
        let user = json!({
            "login": login, "id": 1, "node_id": "U_1", "gravatar_id": "", "url": self.url,
            "site_admin": false, "type": kind,
        });
        self.with_links(user, USER_LINKS)
    }

    pub fn viewer(&self, login: &str) -> Value {
        let mut viewer = json!({
            "name": null, "company": null, "blog": null, "location": null, "email": null,
            "hireable": null, "bio": null, "created_at": LONG_AGO, "updated_at": LONG_AGO,
            "public_repos": 0, "public_gists": 0, "followers": 0, "following": 0,
        });
        copy_fields(&mut viewer, &self.user(login));
        viewer
    }

    pub fn repository(&self) -> Value {
        let repository = json!({
            "id": 1, "node_id": "R_1", "name": "project", "full_name": NAME, "url": self.url,
            "owner": self.user("acme"), "private": self.is_private,
            "clone_url": format!("{}/{NAME}.git", self.url), "default_branch": DEFAULT_BRANCH,
            "has_issues": !self.has_issues_off,
            "description": null, "homepage": null, "language": null, "license": null,
            "fork": false, "archived": false, "disabled": false, "has_downloads": false,
            "has_discussions": false, "has_pages": false, "has_projects": false, "has_wiki": false,
            "forks": 0, "forks_count": 0, "open_issues": 0, "open_issues_count": 0, "size": 0,
            "stargazers_count": 0, "watchers": 0, "watchers_count": 0, "network_count": 0,
            "subscribers_count": 0,
            "created_at": LONG_AGO, "updated_at": LONG_AGO, "pushed_at": LONG_AGO,
        });
        self.with_links(repository, REPOSITORY_LINKS)
    }

    /// `None` if there is no such branch.
    pub fn branch(&self, name: &str) -> Option<Value> {
        let git = self.git();
        let tip = git.find_commit(self.tip_of(name)?).ok()?;
        Some(json!({
            "name": name, "commit": self.commit(&tip, "maintainer"),
            "protected": self.protected_branches.contains(name),
            "protection": {}, "protection_url": self.url,
            "_links": { "html": self.url, "self": self.url },
        }))
    }

    fn side_of_pull(&self, branch: &str, commit: &str) -> Value {
        json!({
            "label": format!("acme:{branch}"), "ref": branch, "sha": commit,
            "repo": self.repository(), "user": self.user("acme"),
        })
    }

    fn label(&self, name: &str) -> Value {
        json!({
            "id": 1, "node_id": "L_1", "url": self.url, "name": name, "description": null,
            "color": "ffffff", "default": false,
        })
    }

    pub fn pull_request(&self, pull: &Pull) -> Value {
        let (title, body) = self.title_and_description(pull);
        // GitHub's recorded base can be older than the branch's tip.
        let base = match self.merge_base(pull, &pull.head) {
            Some(merge_base) if !pull.is_merged => merge_base,
            _ => self.base_tip(pull),
        };
        let labels: Vec<Value> = pull.labels.iter().map(|name| self.label(name)).collect();
        let link = json!({ "href": self.url });
        let links = json!({
            "self": link, "html": link, "issue": link, "comments": link, "review_comments": link,
            "review_comment": link, "commits": link, "statuses": link,
        });
        let value = json!({
            "id": pull.number, "node_id": format!("PR_{}", pull.number), "number": pull.number,
            "url": self.url, "html_url": self.page(&format!("pull/{}", pull.number)),
            "state": if pull.is_closed { "closed" } else { "open" },
            "title": title, "body": body, "user": self.user(&pull.author), "labels": labels,
            "base": self.side_of_pull(&pull.base, &base.to_string()),
            "head": self.side_of_pull(&pull.branch, &pull.head),
            "merged": pull.is_merged, "merged_at": pull.is_merged.then(now),
            "mergeable": self.merged_tree(pull).is_some(), "mergeable_state": self.mergeable_state(pull),
            "stack": pull.is_stacked.then(|| self.stack()),
            "_links": links, "author_association": "CONTRIBUTOR",
            "created_at": LONG_AGO, "updated_at": LONG_AGO,
            "milestone": null, "closed_at": null, "merge_commit_sha": null, "assignee": null,
            "auto_merge": null, "merged_by": null,
            "locked": false, "draft": false, "maintainer_can_modify": false,
            "comments": 0, "review_comments": 0, "commits": 0,
            "additions": 0, "deletions": 0, "changed_files": 0,
        });
        self.with_links(value, PULL_LINKS)
    }

    pub fn file(&self, file: &File) -> Value {
        let mut value = json!({
            "sha": file.blob, "filename": file.path, "status": file.status,
            "additions": file.additions, "deletions": file.deletions,
            "changes": file.additions + file.deletions,
        });
        if let Some(patch) = &file.patch {
            value["patch"] = json!(patch);
        }
        if let Some(previous_path) = &file.previous_path {
            value["previous_filename"] = json!(previous_path);
        }
        self.with_links(value, &["blob", "raw", "contents"])
    }

    /// The fields that reviews, comments and issues have in common, with a new id.
    pub fn authored(&mut self, kind: &str, login: &str, body: &str, page: &str) -> Value {
        let id = self.next_id();
        let link = json!({ "href": self.url });
        let value = json!({
            "id": id, "node_id": format!("{kind}_{id}"), "user": self.user(login), "body": body,
            "url": self.url, "html_url": self.page(&format!("{page}#{kind}-{id}")),
            "author_association": "MEMBER", "created_at": now(), "updated_at": now(),
            "_links": { "self": link, "html": link, "pull_request": link },
        });
        self.with_links(value, &["pull_request", "issue"])
    }

    /// A new issue, from the body of the request that creates it.
    pub fn issue(&mut self, login: &str, request: &Value) -> Value {
        let mut assignees = Vec::new();
        // GitHub ignores the assignees of someone who cannot push.
        if self.permissions.contains_key(login)
            && let Some(wanted) = request["assignees"].as_array()
        {
            let logins = wanted.iter().filter_map(Value::as_str);
            assignees.extend(logins.map(|login| self.user(login)));
        }
        let number = self.next_number();
        let own_fields = json!({
            "number": number, "title": request["title"], "state": "open", "labels": [],
            "assignees": assignees, "assignee": null, "milestone": null, "closed_at": null,
            "locked": false, "comments": 0, "html_url": self.page(&format!("issues/{number}")),
        });
        let body = request["body"].as_str().unwrap_or_default();
        let mut issue = self.authored("issue", login, body, "");
        copy_fields(&mut issue, &own_fields);
        self.with_links(issue, &["repository", "labels", "comments", "events"])
    }

    /// `login` is the account that is credited with the commit.
    pub fn commit(&self, commit: &git2::Commit<'_>, login: &str) -> Value {
        let author = commit.author();
        let person =
            json!({ "name": author.name().ok(), "email": author.email().ok(), "date": LONG_AGO });
        let value = json!({
            "sha": commit.id().to_string(), "node_id": "C_1", "url": self.url, "parents": [],
            "author": self.user(login), "committer": self.user(login),
            "commit": {
                "url": self.url, "author": person, "committer": person, "comment_count": 0,
                "message": commit.message().ok(),
                "tree": { "sha": commit.tree_id().to_string(), "url": self.url },
            },
        });
        self.with_links(value, &["html", "comments"])
    }

    fn mergeable_state(&self, pull: &Pull) -> &'static str {
        let mut own = self
            .check_runs
            .iter()
            .filter(|(head, ..)| *head == pull.head);
        if own.all(|(_, _, conclusion, _)| conclusion.as_deref() == Some("success")) {
            "clean"
        } else {
            "unstable"
        }
    }

    fn stack(&self) -> Value {
        let tip = self.tip_of(DEFAULT_BRANCH).map(|tip| tip.to_string());
        json!({ "base": { "ref": DEFAULT_BRANCH, "sha": tip } })
    }

    pub fn check_run(&self, index: usize) -> Value {
        let (head, name, conclusion, annotations) = &self.check_runs[index];
        let app = json!({
            "id": 1, "slug": "github-actions", "node_id": "A_1", "owner": self.user("github"),
            "name": "GitHub Actions", "description": null, "permissions": {}, "events": [],
            "created_at": LONG_AGO, "updated_at": LONG_AGO,
        });
        let run = json!({
            "id": index + 1, "node_id": "CR_1", "head_sha": head, "name": name, "url": self.url,
            "status": if conclusion.is_some() { "completed" } else { "in_progress" },
            "conclusion": conclusion, "app": self.with_links(app, &["external", "html"]),
            "output": {
                "title": null, "summary": null, "text": null,
                "annotations_count": annotations.len(), "annotations_url": self.url,
            },
            "pull_requests": [], "external_id": null, "started_at": null, "completed_at": null,
            "check_suite": self.workflows.contains_key(&index).then(|| json!({ "id": index + 1 })),
        });
        self.with_links(run, &["html", "details"])
    }
}
