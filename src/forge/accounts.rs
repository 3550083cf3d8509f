//! Which accounts are bots, on a forge whose API does not say.

use crate::domain::pattern::pattern;

/// `named` are the logins that the user's settings call bots.
pub fn is_bot(login: &str, named: &[String]) -> bool {
    let usual_name = pattern!(
        r"(?x)
          (?i: (^|[-_.\[]) (bot|actions) ($|[-_.\]\d]) )
        | [a-z]Bot($|[^a-z])
        | (?i: ^(service_account_|coderabbit|qodo|pr-agent|greptile|reviewdog|renovate|gitlabduo) )"
    );
    named.iter().any(|name| name.eq_ignore_ascii_case(login)) || usual_name.is_match(login)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bot_is_known_by_its_name_or_by_the_settings() {
        let named = ["Linter".to_owned()];
        for login in [
            "review-bot",
            "ReviewBot",
            "project_7_bot_4ffca2",
            "gitea-actions",
            "coderabbitai",
            "linter",
        ] {
            assert!(is_bot(login, &named), "{login}");
        }
        for login in ["maintainer", "talbot", "botanist", "transactions"] {
            assert!(!is_bot(login, &named), "{login}");
        }
    }
}
