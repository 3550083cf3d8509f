//! Keeps tokens and keys out of the store, prompts and posted text.

use std::borrow::Cow;
use std::sync::LazyLock;

use crate::domain::pattern::pattern;

const REDACTED: &str = "[redacted]";
/// A shorter value is a placeholder, and would match ordinary words.
const SHORTEST: usize = 12;

/// The values of the variables that hold the user's own secrets.
static HELD: LazyLock<Vec<String>> = LazyLock::new(|| {
    let is_secret = |name: &str| {
        [
            "_TOKEN",
            "_API_KEY",
            "_SECRET",
            "_SECRET_ACCESS_KEY",
            "_PASSWORD",
        ]
        .iter()
        .any(|ending| name.ends_with(ending))
    };
    let variables = std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_secret));
    variables
        .filter_map(|(_, value)| Some(value.to_str()?.trim().to_owned()))
        .filter(|value| value.len() >= SHORTEST)
        .collect()
});

/// `text` without the user's own secrets, or anything shaped like a well-known kind.
pub fn redact(text: &str) -> Cow<'_, str> {
    let starts = [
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
    let mut text = Cow::Borrowed(text);
    if starts
        .iter()
        .any(|start| memchr::memmem::find(text.as_bytes(), start.as_bytes()).is_some())
    {
        let shaped = pattern!(
            r"(?x)
            \b(gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}|sk-(ant-|proj-)[\w-]{20,}|sk-[A-Za-z0-9]{32,}|AKIA[A-Z0-9]{16}|AIza[\w-]{35}|xox[abps]-[\w-]{20,})
            |-----BEGIN\ [A-Z\ ]*PRIVATE\ KEY-----(?:[\w\s+/=-]|\\[rn])*?-----END\ [A-Z\ ]*PRIVATE\ KEY-----"
        );
        if let Cow::Owned(cleaned) = shaped.replace_all(&text, REDACTED) {
            text = cleaned.into();
        }
    }
    for secret in HELD.iter() {
        if text.contains(secret) {
            text = text.replace(secret, REDACTED).into();
        }
    }
    text
}
