//! What the stand-in knows. Pull requests follow the repository's branches.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use git2::{Oid, Repository};
use serde_json::Value;

use super::{Fault, Reply, Request};

pub const NAME: &str = "acme/project";

#[derive(Clone, Default)]
pub struct Pull {
    pub number: u64,
    pub branch: String,
    pub head: String,
    pub author: String,
    /// The account that GitHub credits with its commits.
    pub committer: String,
    /// In place of its last commit's body.
    pub description: Option<String>,
    pub labels: Vec<String>,
    pub closes: Vec<u64>,
    pub is_closed: bool,
    pub is_merged: bool,
    pub is_queued: bool,
}

pub struct File {
    pub path: String,
    pub previous: Option<String>,
    pub status: &'static str,
    pub blob: String,
    pub patch: Option<String>,
    pub size: (usize, usize),
}

/// Reviews, comments and issues are kept as the JSON that lists them, each with the number that it belongs to.
#[derive(Default)]
pub struct State {
    pub folder: PathBuf,
    pub url: String,
    pub pulls: Vec<Pull>,
    pub reviews: Vec<(u64, Value)>,
    pub inline: Vec<(u64, Value)>,
    pub comments: Vec<(u64, Value)>,
    pub issues: Vec<Value>,
    /// The first comments of resolved threads.
    pub resolved: BTreeSet<u64>,
    /// By commit: a name, a conclusion, and its annotations.
    pub check_runs: Vec<(String, String, Option<String>, Vec<Value>)>,
    pub statuses: Vec<(String, Value)>,
    pub alerts: Option<Vec<Value>>,

    pub dispatches: Vec<Value>,
    pub permissions: BTreeMap<String, String>,
    pub is_private: bool,
    pub has_issues_off: bool,
    pub has_merge_queue: bool,
    pub faults: Vec<Fault>,
    pub exchanges: Vec<(Request, Reply)>,
    last_id: u64,
}

impl State {
    pub fn new(folder: &Path, url: &str) -> Result<Self, git2::Error> {
        let repository = Repository::open(folder)?;
        repository.refname_to_id("refs/heads/main")?;
        // Real ids no longer fit in 32 bits.
        let mut state = Self {
            folder: repository.path().into(),
            url: url.into(),
            last_id: 5_000_000_000,
            ..Self::default()
        };
        state
            .permissions
            .insert("maintainer".into(), "admin".into());
        state.follow_branches();
        Ok(state)
    }

    pub fn answer(&mut self, request: &Request) -> Reply {
        match (request.path.as_str(), &request.token) {
            ("/graphql" | "/user", None) => Reply::error(401, "Requires authentication"),
            (_, None) if request.method != "GET" => Reply::error(401, "Requires authentication"),
            (path, None) if self.is_private && !path.starts_with("/download") => {
                Reply::error(404, "Not Found")
            }
            ("/graphql", _) => super::graphql::answer(self, request),
            _ => {
                super::rest::answer(self, request).unwrap_or_else(|| Reply::error(404, "Not Found"))
            }
        }
    }

    pub fn git(&self) -> Repository {
        Repository::open(&self.folder).expect("the repository is still there")
    }

    pub fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    /// Pull requests and issues share their numbers.
    pub fn next_number(&self) -> u64 {
        (self.pulls.len() + self.issues.len()) as u64 + 1
    }

    pub fn main(&self) -> Oid {
        self.git()
            .refname_to_id("refs/heads/main")
            .expect("main is still there")
    }

    pub fn follow_branches(&mut self) {
        let git = self.git();
        let branches = git
            .branches(Some(git2::BranchType::Local))
            .into_iter()
            .flatten()
            .flatten();
        let mut branches: BTreeMap<String, Oid> = branches
            .filter_map(|(branch, _)| {
                Some((branch.name().ok()?.to_owned(), branch.get().target()?))
            })
            .collect();
        branches.remove("main");
        let known: BTreeSet<String> = self.pulls.iter().map(|pull| pull.branch.clone()).collect();
        for branch in branches.keys().filter(|branch| !known.contains(*branch)) {
            self.pulls.push(Pull {
                number: self.next_number(),
                branch: branch.clone(),
                author: "contributor".into(),
                committer: "contributor".into(),
                ..Pull::default()
            });
        }
        for pull in self.pulls.iter_mut().filter(|pull| !pull.is_closed) {
            match branches.get(&pull.branch) {
                Some(head) if head.to_string() != pull.head => {
                    git.reference(&format!("refs/pull/{}/head", pull.number), *head, true, "")
                        .expect("a ref can be written");
                    pull.head = head.to_string();
                }
                Some(_) => {}
                None => pull.is_closed = true,
            }
        }
    }

    pub fn pull(&self, number: u64) -> Option<Pull> {
        self.pulls
            .iter()
            .find(|pull| pull.number == number)
            .cloned()
    }

    pub fn pull_mut(&mut self, number: u64) -> Option<&mut Pull> {
        self.pulls.iter_mut().find(|pull| pull.number == number)
    }

    /// The files of a pull request as it stood at `head`.
    pub fn files(&self, head: &str) -> Option<Vec<File>> {
        let git = self.git();
        let head: Oid = head.parse().ok()?;
        let tree = |commit| {
            git.find_commit(commit)
                .and_then(|commit| commit.tree())
                .ok()
        };
        let mut diff = git
            .diff_tree_to_tree(
                Some(&tree(git.merge_base(self.main(), head).ok()?)?),
                Some(&tree(head)?),
                None,
            )
            .ok()?;
        diff.find_similar(None).ok()?;
        let file = |(index, delta): (usize, git2::DiffDelta<'_>)| {
            let path = |file: git2::DiffFile<'_>| {
                String::from_utf8_lossy(file.path_bytes().unwrap_or_default()).into_owned()
            };
            let mut patch = git2::Patch::from_diff(&diff, index).ok().flatten();
            let size = patch
                .as_ref()
                .and_then(|patch| patch.line_stats().ok())
                .map_or((0, 0), |(_, added, removed)| (added, removed));
            let text = patch
                .as_mut()
                .and_then(|patch| patch.to_buf().ok())
                .map(|text| String::from_utf8_lossy(&text).into_owned());
            let status = match delta.status() {
                git2::Delta::Added => "added",
                git2::Delta::Deleted => "removed",
                git2::Delta::Renamed => "renamed",
                _ => "modified",
            };
            // GitHub sends no patch for a binary or a big file.
            let patch = text
                .and_then(|text| {
                    Some(
                        text[text.find("\n@@ ")? + 1..]
                            .trim_end_matches('\n')
                            .to_owned(),
                    )
                })
                .filter(|patch| patch.len() < 400_000);
            File {
                path: path(delta.new_file()),
                previous: (status == "renamed").then(|| path(delta.old_file())),
                status,
                blob: delta.new_file().id().to_string(),
                patch,
                size,
            }
        };
        Some(diff.deltas().enumerate().map(file).collect())
    }

    /// The tree of a pull request merged into main, unless they conflict.
    pub fn merged_tree(&self, pull: &Pull) -> Option<Oid> {
        let git = self.git();
        let (ours, theirs) = (
            git.find_commit(self.main()).ok()?,
            git.find_commit(pull.head.parse().ok()?).ok()?,
        );
        git.merge_commits(&ours, &theirs, None)
            .ok()?
            .write_tree_to(&git)
            .ok()
    }

    /// Its title and description: its last commit's.
    pub fn wording(&self, pull: &Pull) -> (String, String) {
        let git = self.git();
        let commit = pull
            .head
            .parse()
            .and_then(|head| git.find_commit(head))
            .expect("its head is a commit");
        let text =
            |bytes: Option<&[u8]>| String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned();
        (
            text(commit.summary_bytes()),
            pull.description
                .clone()
                .unwrap_or_else(|| text(commit.body_bytes())),
        )
    }
}
