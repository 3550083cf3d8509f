//! Keeps tokens and keys out of the store, prompts and posted text.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memmem;

use crate::domain::pattern::pattern;

const REDACTED: &str = "[redacted]";

/// A variable whose name ends in one of these holds a secret.
const SECRET_NAME_ENDINGS: [&str; 5] = [
    "_TOKEN",
    "_API_KEY",
    "_SECRET",
    "_SECRET_ACCESS_KEY",
    "_PASSWORD",
];

/// A shorter value is a placeholder, and would match ordinary words.
const SHORTEST_SECRET: usize = 12;

/// Each well-known kind of secret contains one of these. Looking for them is cheaper than compiling the pattern.
const SECRET_MARKERS: [&str; 12] = [
    "glpat-",
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "sk-",
    "AKIA",
    "AIza",
    "xox",
    "PRIVATE KEY",
];

static OWN_SECRETS: LazyLock<Vec<String>> = LazyLock::new(secrets_in_environment);

fn secrets_in_environment() -> Vec<String> {
    let mut secrets = Vec::new();
    for (name, value) in std::env::vars_os() {
        let (Some(name), Some(value)) = (name.to_str(), value.to_str()) else {
            continue;
        };
        let value = value.trim();
        let is_secret = SECRET_NAME_ENDINGS.iter().any(|end| name.ends_with(end));
        if is_secret && value.len() >= SHORTEST_SECRET {
            secrets.push(value.to_owned());
        }
    }
    secrets
}

/// `text` without the user's own secrets, and without anything that looks like a well-known kind of secret.
pub fn redact(text: &str) -> Cow<'_, str> {
    let mut text = redact_well_known(text);
    for secret in OWN_SECRETS.iter() {
        if text.contains(secret) {
            text = text.replace(secret, REDACTED).into();
        }
    }
    text
}

fn redact_well_known(text: &str) -> Cow<'_, str> {
    let has_marker = SECRET_MARKERS
        .iter()
        .any(|marker| memmem::find(text.as_bytes(), marker.as_bytes()).is_some());
    if !has_marker {
        return text.into();
    }
    let well_known = pattern!(
        r"(?x)
        \b( gh[pousr]_[A-Za-z0-9]{20,} | github_pat_\w{20,}    # GitHub
          | glpat-[\w.-]{20,}                                  # GitLab
          | sk-(ant-|proj-)[\w-]{20,} | sk-[A-Za-z0-9]{32,}    # Anthropic and OpenAI
          | AKIA[A-Z0-9]{16}                                   # AWS
          | AIza[\w-]{35}                                      # Google
          | xox[abps]-[\w-]{20,}                               # Slack
        )
        | -----BEGIN\ [A-Z\ ]*PRIVATE\ KEY-----
          (?:[\w\s+/=-]|\\[rn])*?
          -----END\ [A-Z\ ]*PRIVATE\ KEY-----"
    );
    well_known.replace_all(text, REDACTED)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn well_known_secrets_are_redacted() {
        let cases = [
            ("ghp_", 20, true),
            ("ghp_", 19, false),
            ("github_pat_", 20, true),
            ("sk-ant-", 20, true),
            ("sk-", 32, true),
            ("task-", 32, false),
            ("AKIA", 16, true),
            ("AIza", 35, true),
            ("xoxb-", 20, true),
        ];
        for (start, length, is_secret) in cases {
            let text = format!("use {start}{} here", "A".repeat(length));
            let expected = if is_secret {
                "use [redacted] here"
            } else {
                &text
            };
            assert_eq!(redact_well_known(&text), expected);
        }
    }

    #[test]
    fn a_private_key_is_redacted_whole() {
        let label = "RSA PRIVATE KEY";
        let text = format!("a -----BEGIN {label}-----\nAB+/\\n==\n-----END {label}----- b");
        assert_eq!(redact_well_known(&text), "a [redacted] b");
    }
}
