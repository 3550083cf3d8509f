//! Security findings that CI withholds, because its results are public when the repository is.
//!
//! A withheld finding is replaced by a *placeholder*. The placeholder has the finding's *seal*: a slow hash of its file
//! and text. So each placeholder keeps its own identity across pushes, and anyone who has the finding can compute which
//! placeholder stands for it. Anyone else must guess the file and the whole text, at the cost of one seal for each guess.

use sha2::{Digest, Sha256};

use super::change::Pull;
use super::claim::{Origin, RawFinding};
use super::finding::Finding;
use super::ids::{FindingId, digest};
use super::risk::reads_as_security;

/// A placeholder's rule is this and its seal. Findings with different rules are never merged into one.
const RULE_PREFIX: &str = "withheld/";
/// Changing this changes every seal, and so forgets maintainers' decisions on withheld findings.
const SEAL_ROUNDS: u32 = 200_000;
const SEAL_LENGTH: usize = 10;

/// Whether CI withholds `finding` on a public repository. A run's findings repeat its output, which is public anyway.
pub fn must_withhold(finding: &Finding) -> bool {
    let is_from_run = matches!(finding.lead().origin, Origin::Run(_));
    let mut claims = finding.raw_findings();
    !is_from_run && claims.any(|claim| reads_as_security(claim) && seal_in(claim).is_none())
}

/// The seal of `claim`, whose file is now at `path`. It is slow on purpose, so the drawing thread must not call it.
pub fn seal(pull: &Pull, path: Option<&str>, claim: &RawFinding) -> FindingId {
    // The pull request is the salt, so guesses that were computed for one are of no use for another.
    let salt = format!("{}#{}", pull.repo, pull.number).to_lowercase();
    let seed = digest([&salt, path.unwrap_or_default(), &claim.title, &claim.body]);
    let mut hash = Sha256::digest(seed);
    for _ in 0..SEAL_ROUNDS {
        hash = Sha256::digest(hash);
    }
    FindingId::new(&digest([hash])[..SEAL_LENGTH])
}

pub fn placeholder(seal: &FindingId) -> RawFinding {
    RawFinding {
        source: "tribunal review".into(),
        title: "A security finding, not shown on a public repository".into(),
        body: "Run `tribunal review` yourself to read it.".into(),
        rule: Some(format!("{RULE_PREFIX}{seal}")),
        ..RawFinding::default()
    }
}

/// `None` unless `claim` is a placeholder.
pub fn seal_in(claim: &RawFinding) -> Option<&str> {
    claim.rule.as_deref()?.strip_prefix(RULE_PREFIX)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::change::PullState;
    use crate::domain::target::RepoName;

    fn seal_of(repo: &str, number: u64, path: &str, title: &str, body: &str) -> FindingId {
        let pull = Pull {
            host: String::new(),
            repo: RepoName::parse(repo).unwrap(),
            number,
            url: String::new(),
            state: PullState::Open,
            is_public: true,
            created_at: String::new(),
        };
        let claim = RawFinding {
            title: title.into(),
            body: body.into(),
            ..RawFinding::default()
        };
        seal(&pull, Some(path), &claim)
    }

    #[test]
    fn a_seal_depends_on_the_pull_request_the_file_and_the_text() {
        let first = seal_of("a/b", 1, "x.py", "Title", "Body");
        assert_eq!(seal_in(&placeholder(&first)), Some(first.as_str()));
        let cases = [
            (seal_of("A/B", 1, "x.py", "Title", "Body"), true),
            (seal_of("a/b", 2, "x.py", "Title", "Body"), false),
            (seal_of("a/b", 1, "y.py", "Title", "Body"), false),
            (seal_of("a/b", 1, "x.py", "Other", "Body"), false),
            (seal_of("a/b", 1, "x.py", "Title", "Other"), false),
        ];
        for (index, (other, is_same)) in cases.into_iter().enumerate() {
            assert_eq!(other == first, is_same, "case {index}");
        }
    }
}
