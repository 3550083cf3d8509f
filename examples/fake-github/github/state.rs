//! What the stand-in knows. Pull requests follow the repository's branches.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use git2::{BranchType, Delta, Diff, DiffFile, Oid, Patch, Repository};
use serde_json::Value;

use super::message::{Reply, Request};

pub const NAME: &str = "acme/project";
pub const DEFAULT_BRANCH: &str = "main";
/// GitHub sends no patch for a file whose patch is longer than about this.
const LONGEST_PATCH: usize = 400_000;

/// Sees each request first. It can call `State::answer` itself, and then reply with something else.
pub type Fault = Box<dyn FnMut(&mut State, &Request) -> Option<Reply> + Send>;

#[derive(Clone, Default)]
pub struct Pull {
    pub number: u64,
    /// The branch that it is to be merged into.
    pub base: String,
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
    /// It is in a stack whose lowest pull request goes into the default branch.
    pub is_stacked: bool,
}

pub struct File {
    pub path: String,
    pub previous_path: Option<String>,
    pub status: &'static str,
    pub blob: String,
    pub patch: Option<String>,
    pub additions: usize,
    pub deletions: usize,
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
    /// Each is a commit, a name, a conclusion, and annotations.
    pub check_runs: Vec<(String, String, Option<String>, Vec<Value>)>,
    /// For some check runs, by index, the id of the workflow whose run made it. Each is a run of its own.
    pub workflows: BTreeMap<usize, u64>,
    pub statuses: Vec<(String, Value)>,
    pub alerts: Option<Vec<Value>>,

    pub dispatches: Vec<Value>,
    pub permissions: BTreeMap<String, String>,
    pub protected_branches: BTreeSet<String>,
    pub is_private: bool,
    pub has_issues_off: bool,
    pub has_merge_queue: bool,
    /// A page of the backlog with more rows than this comes back with null in place of the rest.
    pub row_limit: Option<usize>,
    pub faults: Vec<Fault>,
    pub exchanges: Vec<(Request, Reply)>,
    last_id: u64,
}

/// Copies of the items that belong to the pull request or issue `number`.
pub fn belonging_to(items: &[(u64, Value)], number: u64) -> impl Iterator<Item = Value> {
    let own = items.iter().filter(move |(owner, _)| *owner == number);
    own.map(|(_, item)| item.clone())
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

    pub fn tip_of(&self, branch: &str) -> Option<Oid> {
        self.git()
            .refname_to_id(&format!("refs/heads/{branch}"))
            .ok()
    }

    pub fn base_tip(&self, pull: &Pull) -> Oid {
        self.tip_of(&pull.base)
            .expect("the base branch is still there")
    }

    /// Opens a pull request for each new branch, moves the heads, and closes those whose branch is gone.
    pub fn follow_branches(&mut self) {
        let git = self.git();
        let mut tips = branch_tips(&git).expect("the branches can be read");
        tips.remove(DEFAULT_BRANCH);
        let known: BTreeSet<String> = self.pulls.iter().map(|pull| pull.branch.clone()).collect();
        for branch in tips.keys().filter(|branch| !known.contains(*branch)) {
            self.pulls.push(Pull {
                number: self.next_number(),
                base: DEFAULT_BRANCH.into(),
                branch: branch.clone(),
                author: "contributor".into(),
                committer: "contributor".into(),
                ..Pull::default()
            });
        }
        for pull in self.pulls.iter_mut().filter(|pull| !pull.is_closed) {
            match tips.get(&pull.branch) {
                Some(tip) if tip.to_string() != pull.head => {
                    git.reference(&format!("refs/pull/{}/head", pull.number), *tip, true, "")
                        .expect("a ref can be written");
                    pull.head = tip.to_string();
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

    pub fn merge_base(&self, pull: &Pull, head: &str) -> Option<Oid> {
        self.git()
            .merge_base(self.base_tip(pull), head.parse().ok()?)
            .ok()
    }

    /// The files of a pull request as it was at `head`. `None` if that commit is unknown or unrelated.
    pub fn files(&self, pull: &Pull, head: &str) -> Option<Vec<File>> {
        changed_files(
            &self.git(),
            self.merge_base(pull, head)?,
            head.parse().ok()?,
        )
        .ok()
    }

    /// The tree of a pull request merged into its base, unless they conflict.
    pub fn merged_tree(&self, pull: &Pull) -> Option<Oid> {
        let git = self.git();
        let base = git.find_commit(self.base_tip(pull)).ok()?;
        let head = git.find_commit(pull.head.parse().ok()?).ok()?;
        let mut index = git.merge_commits(&base, &head, None).ok()?;
        index.write_tree_to(&git).ok()
    }

    /// These come from the pull request's last commit.
    pub fn title_and_description(&self, pull: &Pull) -> (String, String) {
        let git = self.git();
        let head = pull.head.parse().expect("its head is an id");
        let commit = git.find_commit(head).expect("its head is a commit");
        let description = match &pull.description {
            Some(description) => description.clone(),
            None => lossy_text(commit.body_bytes()),
        };
        (lossy_text(commit.summary_bytes()), description)
    }
}

fn lossy_text(bytes: Option<&[u8]>) -> String {
    String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned()
}

fn path_of(file: &DiffFile<'_>) -> String {
    lossy_text(file.path_bytes())
}

fn branch_tips(git: &Repository) -> Result<BTreeMap<String, Oid>, git2::Error> {
    let mut tips = BTreeMap::new();
    // A branch that git is writing at this moment may be unreadable, and is seen on the next request.
    for (branch, _) in git.branches(Some(BranchType::Local))?.flatten() {
        if let (Ok(name), Some(tip)) = (branch.name(), branch.get().target()) {
            tips.insert(name.to_owned(), tip);
        }
    }
    Ok(tips)
}

fn changed_files(git: &Repository, base: Oid, head: Oid) -> Result<Vec<File>, git2::Error> {
    let base_tree = git.find_commit(base)?.tree()?;
    let head_tree = git.find_commit(head)?.tree()?;
    let mut diff = git.diff_tree_to_tree(Some(&base_tree), Some(&head_tree), None)?;
    diff.find_similar(None)?;
    let mut files = Vec::new();
    for (index, delta) in diff.deltas().enumerate() {
        let is_renamed = delta.status() == Delta::Renamed;
        let mut file = File {
            path: path_of(&delta.new_file()),
            previous_path: is_renamed.then(|| path_of(&delta.old_file())),
            status: match delta.status() {
                Delta::Added => "added",
                Delta::Deleted => "removed",
                Delta::Renamed => "renamed",
                _ => "modified",
            },
            blob: delta.new_file().id().to_string(),
            patch: None,
            additions: 0,
            deletions: 0,
        };
        add_patch(&mut file, &diff, index)?;
        files.push(file);
    }
    Ok(files)
}

/// A binary or very large file gets no patch.
fn add_patch(file: &mut File, diff: &Diff<'_>, index: usize) -> Result<(), git2::Error> {
    let Some(mut patch) = Patch::from_diff(diff, index)? else {
        return Ok(());
    };
    let (_context, additions, deletions) = patch.line_stats()?;
    file.additions = additions;
    file.deletions = deletions;
    let text = lossy_text(Some(&patch.to_buf()?));
    if let Some(header_end) = text.find("\n@@ ") {
        let hunks = text[header_end + 1..].trim_end_matches('\n');
        if hunks.len() < LONGEST_PATCH {
            file.patch = Some(hunks.into());
        }
    }
    Ok(())
}
