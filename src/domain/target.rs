//! A target is what the user types to name a change: a pull request, a branch, a range or uncommitted work.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::error::Error;

/// A longer run of digits is more likely a commit than a pull request.
const LONGEST_BARE_NUMBER: usize = 7;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RepoName {
    pub owner: String,
    pub name: String,
}

fn is_name_part(part: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.');
    !matches!(part, "" | "." | "..") && part.chars().all(is_allowed)
}

impl RepoName {
    /// Reads `owner/name`. The owner may be a group within groups, as in `group/team/name`.
    pub fn parse(text: &str) -> Option<Self> {
        let (owner, name) = text.rsplit_once('/')?;
        if !text.split('/').all(is_name_part) {
            return None;
        }
        Some(Self {
            owner: owner.into(),
            name: name.into(),
        })
    }

    /// Whether both name one repository. Forges ignore case.
    pub fn is(&self, other: &Self) -> bool {
        self.owner.eq_ignore_ascii_case(&other.owner) && self.name.eq_ignore_ascii_case(&other.name)
    }
}

impl fmt::Display for RepoName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.owner, self.name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Target {
    /// A pull request; the clone's remotes supply what is left out.
    Pull {
        host: Option<String>,
        repo: Option<RepoName>,
        number: u64,
    },
    /// `head` against `base`, or against the default branch.
    Range { base: Option<String>, head: String },
    /// The work tree of the clone.
    Uncommitted(WorkScope),
}

/// How much a review of uncommitted work takes in. It is displayed as the user types it.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
pub enum WorkScope {
    /// Staged, unstaged and untracked, less what is ignored.
    #[strum(to_string = ".", serialize = "./")]
    All,
    #[strum(to_string = ". --staged")]
    Staged,
    /// All of it, and the branch's commits too.
    #[strum(to_string = ". --branch")]
    Branch,
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        if text.is_empty() {
            return Err(bad_target(text, "names no change"));
        }
        if let Ok(scope) = text.parse() {
            return Ok(Self::Uncommitted(scope));
        }
        if text.contains("://") {
            return pull_from_url(text)
                .ok_or_else(|| bad_target(text, "is not the URL of a pull request"));
        }
        Ok(pull_from_number(text).unwrap_or_else(|| range(text)))
    }
}

fn bad_target(text: &str, problem: &str) -> Error {
    Error::input(format!("`{text}` {problem}"))
        .hint("Give 128, owner/repo#128, a pull request's URL, main...topic, a branch, or . for uncommitted work.")
}

/// Reads `128`, `#128` or `owner/repo#128`. A merge request may have `!` in place of `#`.
fn pull_from_number(text: &str) -> Option<Target> {
    let (repo, digits) = text.rsplit_once(['#', '!']).unwrap_or(("", text));
    if digits.starts_with(['0', '+']) {
        return None;
    }
    let repo = if repo.is_empty() && text.len() <= LONGEST_BARE_NUMBER {
        None
    } else {
        Some(RepoName::parse(repo)?)
    };
    Some(Target::Pull {
        host: None,
        repo,
        number: digits.parse().ok()?,
    })
}

fn pull_from_url(text: &str) -> Option<Target> {
    let url = Url::parse(text).ok()?;
    let segments: Vec<&str> = url.path_segments()?.collect();
    let is_pull_route =
        |index: &usize| matches!(segments[*index], "pull" | "pulls" | "merge_requests");
    let route = (2..segments.len()).find(is_pull_route)?;
    let number = segments
        .get(route + 1)?
        .trim_end_matches(".diff")
        .trim_end_matches(".patch");
    Some(Target::Pull {
        host: Some(host_of(&url)?),
        repo: Some(RepoName::parse(
            segments[..route].join("/").trim_end_matches("/-"),
        )?),
        number: number.parse().ok()?,
    })
}

/// A *host* is a server's name with any unusual port. It starts with `http://` if that port takes plain HTTP.
pub fn host_of(url: &Url) -> Option<String> {
    let name = url.host_str()?.trim_start_matches("www.");
    Some(match (url.scheme(), url.port()) {
        ("http", Some(port)) => format!("http://{name}:{port}"),
        ("https", Some(port)) => format!("{name}:{port}"),
        _ => name.into(),
    })
}

pub fn without_scheme(host: &str) -> &str {
    host.split_once("://").map_or(host, |(_, rest)| rest)
}

/// Reads `base...head`, `base..head` or `head`. As in git, an empty side means `HEAD`.
fn range(text: &str) -> Target {
    let or_head = |name: &str| String::from(if name.is_empty() { "HEAD" } else { name });
    match text.split_once("...").or_else(|| text.split_once("..")) {
        Some((base, head)) => Target::Range {
            base: Some(or_head(base)),
            head: or_head(head),
        },
        None => Target::Range {
            base: None,
            head: text.into(),
        },
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pull {
                repo: Some(repo),
                number,
                ..
            } => write!(f, "{repo}#{number}"),
            Self::Pull { number, .. } => write!(f, "{number}"),
            Self::Range {
                base: Some(base),
                head,
            } => write!(f, "{base}...{head}"),
            Self::Range { head, .. } => f.write_str(head),
            Self::Uncommitted(scope) => scope.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_is_read() {
        let cases = [
            ("128", "128", true),
            ("#128", "128", true),
            ("a/b#9", "a/b#9", true),
            ("https://git.test/a/b/pull/9/files", "a/b#9", true),
            ("https://git.test/a/b/pull/9.diff", "a/b#9", true),
            ("12345678", "12345678", false),
            ("0123", "0123", false),
            ("issue#9", "issue#9", false),
            ("main..topic", "main...topic", false),
            ("main...", "main...HEAD", false),
        ];
        for (text, shown, is_pull) in cases {
            let target: Target = text.parse().unwrap();
            assert_eq!(target.to_string(), shown);
            assert_eq!(matches!(target, Target::Pull { .. }), is_pull, "{text}");
        }
    }

    #[test]
    fn other_text_is_refused() {
        for text in [" ", "https://git.test/a/b/issues/9"] {
            assert!(text.parse::<Target>().is_err(), "{text}");
        }
    }
}
