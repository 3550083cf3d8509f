//! Changes that soon needed a fix: a later commit that calls itself one removed lines that they wrote.

use std::collections::HashSet;

use serde::Serialize;

use crate::domain::anchor::Side;
use crate::domain::change::Commit;
use crate::domain::pattern::pattern;
use crate::domain::role::FileRole;
use crate::error::Result;
use crate::git::Repo;

const FOLLOW_UP_SECONDS: i64 = 30 * 86_400;
/// A commit with more files than this is a reformat or an import.
const MOST_FILES: usize = 40;
/// A shorter line is too common to tie two commits together.
const SHORTEST_LINE: usize = 12;

#[derive(Debug, Serialize)]
pub struct FollowUp {
    pub change: String,
    pub fix: String,
}

/// The lines of product code that a commit edits, each with its file's path.
#[derive(Default)]
struct EditedLines {
    removed: HashSet<String>,
    added: HashSet<String>,
}

fn edited_lines(repo: &Repo, commit: &Commit) -> Result<EditedLines> {
    let mut lines = EditedLines::default();
    // The first commit of a shallow clone names a parent that is not there.
    let Some(parent) = commit
        .parent
        .as_ref()
        .filter(|parent| repo.has_commit(parent))
    else {
        return Ok(lines);
    };
    let files = repo.files(parent, &commit.id)?;
    if files.len() > MOST_FILES {
        return Ok(lines);
    }
    for file in files
        .iter()
        .filter(|file| FileRole::of(&file.path) == FileRole::Source)
    {
        for (side, _, line) in repo
            .diff(file)?
            .changed_lines()
            .filter(|(_, _, line)| line.trim().len() >= SHORTEST_LINE)
        {
            let set = if side == Side::New {
                &mut lines.added
            } else {
                &mut lines.removed
            };
            set.insert(format!("{}\n{}", file.path, line.trim()));
        }
    }
    Ok(lines)
}

fn is_fix(commit: &Commit) -> bool {
    let is_tidying = pattern!(
        r"(?i)\b(autofix|(docs?|typos?|lint|style|formatting) fix(es)?|fix(e[sd])?:? (docs?|typos?|lint))\b"
    );
    let opening = format!(
        "{} {}",
        commit.subject,
        commit.body.lines().next().unwrap_or("")
    );
    !is_tidying.is_match(&commit.subject)
        && pattern!(r"(?i)\b(fix(e[sd])?|hotfix|revert|regression)\b").is_match(&opening)
}

/// `commits` are newest first.
pub fn follow_ups(repo: &Repo, commits: &[Commit]) -> Result<Vec<FollowUp>> {
    let edits: Vec<EditedLines> = commits
        .iter()
        .map(|commit| edited_lines(repo, commit))
        .collect::<Result<_>>()?;
    let name = |commit: &Commit| format!("{} {}", commit.id.short(), commit.subject);
    let mut found = Vec::new();
    for (index, change) in commits.iter().enumerate() {
        let fixes_it = |(later, its_edits): &(&Commit, &EditedLines)| {
            later.time - change.time <= FOLLOW_UP_SECONDS
                && !its_edits.removed.is_disjoint(&edits[index].added)
                && is_fix(later)
        };
        if let Some((fix, _)) = commits[..index].iter().zip(&edits).rfind(fixes_it) {
            found.push(FollowUp {
                change: name(change),
                fix: name(fix),
            });
        }
    }
    Ok(found)
}
