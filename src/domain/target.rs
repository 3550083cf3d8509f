//! What the user names on the command line.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::Error;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RepoName {
    pub owner: String,
    pub name: String,
}

impl RepoName {
    pub fn parse(text: &str) -> Option<Self> {
        let (owner, name) = text.split_once('/')?;
        let is_name = |part: &str| {
            !matches!(part, "" | "." | "..")
                && part
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        (is_name(owner) && is_name(name)).then(|| Self {
            owner: owner.into(),
            name: name.into(),
        })
    }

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
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        let bad = |why: &str| {
            Error::input(format!("`{text}` {why}"))
                .hint("Give 128, owner/repo#128, a pull request's URL, main...topic, or a branch.")
        };
        if text.contains("://") {
            return from_url(text).ok_or_else(|| bad("is not the URL of a pull request"));
        }
        // A long run of digits is more likely a commit than a pull request.
        let number = |digits: &str| {
            digits
                .parse()
                .ok()
                .filter(|number| *number > 0 && !digits.starts_with(['0', '+']))
        };
        if let Some(number) =
            number(text.strip_prefix('#').unwrap_or(text)).filter(|_| text.len() <= 7)
        {
            return Ok(Self::Pull {
                host: None,
                repo: None,
                number,
            });
        }
        if let Some((repo, digits)) = text.rsplit_once('#')
            && let (Some(repo), Some(number)) = (RepoName::parse(repo), number(digits))
        {
            return Ok(Self::Pull {
                host: None,
                repo: Some(repo),
                number,
            });
        }
        let or_head = |name: &str| {
            if name.is_empty() {
                "HEAD".to_owned()
            } else {
                name.to_owned()
            }
        };
        match text.split_once("...").or_else(|| text.split_once("..")) {
            Some((base, head)) => Ok(Self::Range {
                base: Some(or_head(base)),
                head: or_head(head),
            }),
            None if text.is_empty() => Err(bad("names no change")),
            None => Ok(Self::Range {
                base: None,
                head: text.into(),
            }),
        }
    }
}

fn from_url(text: &str) -> Option<Target> {
    let url = url::Url::parse(text).ok()?;
    let [owner, name, "pull" | "pulls", number, ..] = url.path_segments()?.collect::<Vec<_>>()[..]
    else {
        return None;
    };
    Some(Target::Pull {
        host: Some(url.host_str()?.trim_start_matches("www.").into()),
        repo: Some(RepoName::parse(&format!("{owner}/{name}"))?),
        number: number
            .trim_end_matches(".diff")
            .trim_end_matches(".patch")
            .parse()
            .ok()?,
    })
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
        }
    }
}
