//! A pull request on any of the three forges, a maintainer's clone of it, and what other people do on that forge.

use crate::support::wait_until;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::gitea_server::GITEA;
use super::gitlab_stand_in::{PROJECT, serve_gitlab};
use super::proxy::Proxy;
use crate::github::Server;
use crate::support::{World, list, numbered, text};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ForgeKind {
    Github,
    Gitea,
    Gitlab,
}

pub struct Hosted {
    pub kind: ForgeKind,
    /// The maintainer's clone. Its remote and its variables lead to the proxy.
    pub clone: World,
    /// The contributor's repository, in which `topic` changes line 15 of `app.py`, and has one more line above it.
    pub author: World,
    pub proxy: Proxy,
    pub repo: String,
    pub stand_in: Option<Server>,
}

/// An inline comment, as the forge has it.
#[derive(Debug)]
pub struct PostedComment {
    pub id: u64,
    /// The line in the new text, or else minus the line in the old.
    pub line: i64,
    pub body: String,
}

pub fn app_with(changed_call: &str) -> String {
    format!(
        "first()\n{}",
        numbered(100).replace("compute(14)", changed_call)
    )
}

impl Hosted {
    pub fn on(kind: ForgeKind) -> Self {
        static REPOSITORIES: AtomicUsize = AtomicUsize::new(0);
        let author = World::new(
            &[("app.py", &numbered(100))],
            &[("app.py", &app_with("changed(14)"))],
        );
        let stand_in = (kind != ForgeKind::Gitea).then(|| Server::start(&author.repo).unwrap());
        let proxy = Proxy::to(
            stand_in
                .as_ref()
                .map_or_else(|| &GITEA.url, |server| &server.url),
        );
        let repo = match kind {
            ForgeKind::Github => "acme/project".into(),
            ForgeKind::Gitlab => PROJECT.into(),
            ForgeKind::Gitea => format!(
                "maintainer/project-{}",
                REPOSITORIES.fetch_add(1, Ordering::SeqCst)
            ),
        };
        let mut hosted = Self {
            kind,
            clone: author.elsewhere(),
            author,
            proxy,
            repo,
            stand_in,
        };
        match kind {
            ForgeKind::Github => {}
            ForgeKind::Gitlab => serve_gitlab(hosted.stand_in.as_ref().unwrap()),
            ForgeKind::Gitea => hosted.create_on_gitea(),
        }
        hosted.make_clone();
        hosted
    }

    fn create_on_gitea(&self) {
        let name = self.repo.split_once('/').unwrap().1;
        self.proxy.call(
            &self.token("maintainer"),
            "POST",
            "/api/v1/user/repos",
            json!({ "name": name }),
        );
        for login in ["contributor", "review-bot"] {
            self.call(
                "maintainer",
                "PUT",
                &format!("/collaborators/{login}"),
                json!({ "permission": "write" }),
            );
        }
        let url = GITEA.url.replace(
            "//",
            &format!("//contributor:{}@", self.token("contributor")),
        );
        self.author
            .git(&format!("remote add origin {url}/{}.git", self.repo));
        self.author.git("push -q origin main topic");
        wait_until(|| self.call("maintainer", "GET", "", Value::Null)["empty"] == false);
        self.open_pull("topic");
    }

    fn make_clone(&mut self) {
        let url = self.proxy.url.clone();
        let token = self.token("maintainer");
        let clone = &mut self.clone;
        let (url_variable, token_variable) = match self.kind {
            ForgeKind::Github => ("GH_HOST", "GH_ENTERPRISE_TOKEN"),
            ForgeKind::Gitea => ("GITEA_URL", "GITEA_TOKEN"),
            ForgeKind::Gitlab => ("GITLAB_HOST", "GITLAB_TOKEN"),
        };
        clone.set(url_variable, &url);
        clone.set(token_variable, token);
        let folder = clone.root.path().join("clone");
        let served_as = if self.kind == ForgeKind::Gitea {
            &self.repo
        } else {
            "acme/project"
        };
        clone.git(&format!(
            "clone -q --single-branch --branch main {url}/{served_as}.git {}",
            folder.display()
        ));
        clone.repo = folder;
        clone.set("HOME", clone.root.path().join("home").display().to_string());
        clone.git(&format!("remote set-url origin {url}/{}.git", self.repo));
    }

    pub fn token(&self, login: &str) -> String {
        match self.kind {
            ForgeKind::Gitea => GITEA.token(login).into(),
            ForgeKind::Github if login == "review-bot" => "as:review-bot[bot]".into(),
            _ => format!("as:{login}"),
        }
    }

    pub fn pull_url(&self) -> String {
        let route = match self.kind {
            ForgeKind::Github => "pull",
            ForgeKind::Gitea => "pulls",
            ForgeKind::Gitlab => "-/merge_requests",
        };
        format!("{}/{}/{route}/1", self.proxy.url, self.repo)
    }

    /// `route` is under the repository's.
    #[track_caller]
    pub fn call(&self, login: &str, method: &str, route: &str, body: Value) -> Value {
        let repository = match self.kind {
            ForgeKind::Github => format!("/repos/{}", self.repo),
            ForgeKind::Gitea => format!("/api/v1/repos/{}", self.repo),
            ForgeKind::Gitlab => "/api/v4/projects/7".into(),
        };
        self.proxy.call(
            &self.token(login),
            method,
            &format!("{repository}{route}"),
            body,
        )
    }

    fn all(&self, route: &str) -> Vec<Value> {
        let separator = if route.contains('?') { '&' } else { '?' };
        let pages = (1..).map(|page| {
            self.call(
                "maintainer",
                "GET",
                &format!("{route}{separator}page={page}&limit=2"),
                Value::Null,
            )
        });
        pages
            .map_while(|page| page.as_array().filter(|items| !items.is_empty()).cloned())
            .flatten()
            .collect()
    }

    /// The stand-ins open one for each branch by themselves.
    pub fn open_pull(&self, branch: &str) {
        if self.kind == ForgeKind::Gitea {
            self.author.git(&format!("push -q origin {branch}"));
            let route = format!("/branches?limit=2&q={branch}");
            wait_until(|| self.all(&route).iter().any(|found| found["name"] == branch));
            self.call(
                "contributor",
                "POST",
                "/pulls",
                json!({ "title": "Change it", "head": branch, "base": "main" }),
            );
        }
    }

    pub fn head(&self) -> String {
        self.author.git("rev-parse topic")
    }

    pub fn push(&self, app: &str) {
        self.author.commit("Change it again", &[("app.py", app)]);
        if self.kind == ForgeKind::Gitea {
            self.author.git("push -q origin topic");
            wait_until(|| {
                self.author
                    .git("ls-remote origin refs/pull/1/head")
                    .starts_with(&self.head())
            });
        }
    }

    /// Comments on line 15, which the change adds. With `is_pending` the comment is left unpublished.
    pub fn comment_on_changed_line(&self, login: &str, body: &str, is_pending: bool) {
        let head = self.head();
        let (route, mut request) = match self.kind {
            ForgeKind::Gitlab => {
                let base = self.author.git("merge-base main topic");
                let position = json!({
                    "position_type": "text", "base_sha": base, "start_sha": base, "head_sha": head,
                    "old_path": "app.py", "new_path": "app.py", "new_line": 15,
                });
                let route = if is_pending {
                    "/merge_requests/1/draft_notes"
                } else {
                    "/merge_requests/1/discussions"
                };
                (
                    route,
                    json!({ "body": body, "note": body, "position": position }),
                )
            }
            _ => {
                let line = if self.kind == ForgeKind::Gitea {
                    "new_position"
                } else {
                    "line"
                };
                let comments = json!([{ "path": "app.py", line: 15, "body": body }]);
                (
                    "/pulls/1/reviews",
                    json!({ "commit_id": head, "body": "Notes", "comments": comments }),
                )
            }
        };
        if !is_pending {
            request["event"] = "COMMENT".into();
        }
        self.call(login, "POST", route, request);
    }

    /// The contributor answers the last comment on line 15.
    pub fn reply(&self, body: &str) {
        let thread = self
            .inline_comments()
            .iter()
            .rfind(|comment| comment.line == 15)
            .unwrap()
            .id;
        let route = match self.kind {
            ForgeKind::Github => format!("/pulls/1/comments/{thread}/replies"),
            ForgeKind::Gitlab => format!("/merge_requests/1/discussions/{thread:040x}/notes"),
            ForgeKind::Gitea => return self.comment_on_changed_line("contributor", body, false),
        };
        self.call("contributor", "POST", &route, json!({ "body": body }));
    }

    pub fn set_check(&self, passes: bool) {
        let state = match (passes, self.kind) {
            (true, _) => "success",
            (false, ForgeKind::Gitlab) => "failed",
            (false, _) => "failure",
        };
        let status = json!({ "state": state, "context": "build", "name": "build" });
        self.call(
            "maintainer",
            "POST",
            &format!("/statuses/{}", self.head()),
            status,
        );
    }

    fn submitted_reviews(&self) -> Vec<Value> {
        let mut reviews = self.all("/pulls/1/reviews");
        reviews.retain(|review| review["state"] != "PENDING");
        reviews
    }

    /// The body of each review that Tribunal has posted.
    pub fn verdicts(&self) -> Vec<String> {
        let reviews = if self.kind == ForgeKind::Gitlab {
            self.all("/merge_requests/1/notes")
        } else {
            self.submitted_reviews()
        };
        let bodies = reviews
            .iter()
            .map(|review| text(&review["body"]).to_owned());
        bodies.filter(|body| body.starts_with("VERDICT")).collect()
    }

    pub fn is_approved(&self) -> bool {
        match self.kind {
            ForgeKind::Gitlab => !list(
                &self.call(
                    "maintainer",
                    "GET",
                    "/merge_requests/1/approvals",
                    Value::Null,
                )["approved_by"],
            )
            .is_empty(),
            _ => self
                .submitted_reviews()
                .last()
                .is_some_and(|review| review["state"] == "APPROVED"),
        }
    }

    /// Oldest first.
    pub fn inline_comments(&self) -> Vec<PostedComment> {
        let of_review = |review: &Value| {
            list(&self.call(
                "maintainer",
                "GET",
                &format!("/pulls/1/reviews/{}/comments", review["id"]),
                Value::Null,
            ))
            .clone()
        };
        let comments = match self.kind {
            ForgeKind::Github => self.all("/pulls/1/comments"),
            ForgeKind::Gitea => self
                .submitted_reviews()
                .iter()
                .flat_map(of_review)
                .collect(),
            ForgeKind::Gitlab => self.all("/merge_requests/1/notes"),
        };
        let read = |comment: &Value| {
            let (new_line, old_line) = match self.kind {
                ForgeKind::Github if comment["side"] == "LEFT" => (&Value::Null, &comment["line"]),
                ForgeKind::Github => (&comment["line"], &Value::Null),
                ForgeKind::Gitea => (&comment["position"], &comment["original_position"]),
                ForgeKind::Gitlab => (
                    &comment["position"]["new_line"],
                    &comment["position"]["old_line"],
                ),
            };
            let line = new_line
                .as_i64()
                .filter(|line| *line > 0)
                .or(old_line.as_i64().map(|line| -line))?;
            Some(PostedComment {
                id: comment["id"].as_u64()?,
                line,
                body: text(&comment["body"]).into(),
            })
        };
        let mut comments: Vec<PostedComment> = comments.iter().filter_map(read).collect();
        comments.sort_by_key(|comment| comment.id);
        comments
    }

    pub fn issue_titles(&self) -> Vec<String> {
        let route = if self.kind == ForgeKind::Gitea {
            "/issues?type=issues"
        } else {
            "/issues"
        };
        self.all(route)
            .iter()
            .map(|issue| text(&issue["title"]).into())
            .collect()
    }

    /// `opened` is read as `open`.
    pub fn pull_state(&self) -> String {
        let route = if self.kind == ForgeKind::Gitlab {
            "/merge_requests/1"
        } else {
            "/pulls/1"
        };
        let pull = self.call("maintainer", "GET", route, Value::Null);
        if pull["merged"] == true {
            "merged".into()
        } else {
            text(&pull["state"]).replace("opened", "open")
        }
    }
}
