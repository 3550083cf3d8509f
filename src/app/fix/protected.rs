//! The paths that a fix may not edit unasked: those that steer CI, Tribunal or a coding agent.

use crate::app::open_change::OpenChange;
use crate::config::PathPatterns;
use crate::domain::ids::CommitId;
use crate::domain::path::RepoPath;
use crate::error::Result;

const ALWAYS_PROTECTED: [&str; 17] = [
    ".github/",
    ".gitea/",
    ".forgejo/",
    ".gitlab/",
    ".gitlab-ci.yml",
    ".circleci/",
    ".tribunal.toml",
    ".tribunal/",
    "REVIEW.md",
    "CODEOWNERS",
    "AGENTS.md",
    "CLAUDE.md",
    "GEMINI.md",
    ".claude/",
    ".codex/",
    ".cursor/",
    ".cursorrules",
];

/// The protected paths that differ between two commits.
pub fn protected_edits(open: &OpenChange, from: &CommitId, to: &CommitId) -> Result<Vec<RepoPath>> {
    let rubric = open.rules.rubric.as_deref().map(PathPatterns::literal);
    let patterns = ALWAYS_PROTECTED
        .into_iter()
        .chain(open.rules.protected.iter().map(String::as_str))
        .chain(rubric.as_deref());
    let protected = PathPatterns::ignoring_case(patterns)?;
    let paths = open.repo.files(from, to)?.into_iter().map(|file| file.path);
    Ok(paths.filter(|path| protected.is_match(path)).collect())
}
