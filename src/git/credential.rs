//! Lets the `git` program sign in with the forge's token, without the token going anywhere else.
//!
//! A *helper* is a program that git asks for a password. Afterwards git tells every helper to store that password, or
//! to erase it if it was refused. So the user's helpers must not be in the same list as the token. Two helpers replace
//! them: the *relay*, which passes on to them every request that does not hold the token, and then the token's own.

use std::process::Command;

const RELAY_FUNCTION: &str = include_str!("credential_relay.sh");

/// The token comes from a variable, because other users can read a command line.
const TOKEN_HELPER: &str = r#"!f() { printf 'username=%s\npassword=%s\n' "$TRIBUNAL_GIT_USER" "$TRIBUNAL_GIT_TOKEN"; }; f"#;

/// A token, and the only site that may be given it.
pub struct Credential<'a> {
    /// Scheme, host and port, as in `https://github.com`.
    pub site: String,
    pub user: &'a str,
    pub token: &'a str,
}

impl Credential<'_> {
    /// Makes git use the token if the site asks for a password and the user's own helpers have none.
    pub(super) fn offer_to(&self, git: &mut Command) {
        let settings = [
            // An empty value clears the list of helpers.
            "credential.helper=".to_owned(),
            format!("credential.helper=!{RELAY_FUNCTION}relay"),
            format!("credential.{}.helper={TOKEN_HELPER}", self.site),
            // The relay needs the URL's path, because the user may have a helper for only some paths.
            "credential.useHttpPath=true".to_owned(),
        ];
        for setting in settings {
            git.arg("-c").arg(setting);
        }
        // git adds each `-c` to this variable. The relay puts the earlier value back.
        let user_config = std::env::var_os("GIT_CONFIG_PARAMETERS").unwrap_or_default();
        git.env("TRIBUNAL_USER_GIT_CONFIG", user_config);
        git.env("TRIBUNAL_GIT_USER", self.user);
        git.env("TRIBUNAL_GIT_TOKEN", self.token);
    }
}
