//! Decides which files may hold secrets. No model is ever shown such a file.

use crate::config::PathPatterns;
use crate::domain::path::{extension, file_name};
use crate::domain::role::is_code;
use crate::error::{ErrorContext, Result};

const NAME_PREFIXES: &[&str] = &[".env", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
const EXTENSIONS: &[&str] = &[
    "env", "pem", "key", "p12", "pfx", "jks", "keystore", "ppk", "tfvars", "tfstate", "npmrc",
    "pypirc", "netrc", "pgpass", "htpasswd",
];
/// These count in the path of a data file only, because code that handles secrets has such names too.
const DATA_PATH_WORDS: &[&str] = &[
    "secret",
    "credential",
    "service-account",
    "service_account",
    "kubeconfig",
];

pub(super) struct SecretFiles {
    configured: PathPatterns,
}

impl SecretFiles {
    /// `patterns` is the setting `review.secret`. A bad pattern is an error, so that no secret is sent by mistake.
    pub fn new(patterns: &[String]) -> Result<Self> {
        let configured = PathPatterns::new(patterns).context("`review.secret`")?;
        Ok(Self { configured })
    }

    pub fn contains(&self, path: &str) -> bool {
        has_usual_secret_name(path) || self.configured.is_match(path)
    }
}

fn has_usual_secret_name(path: &str) -> bool {
    let lower_case = path.to_lowercase();
    let name = file_name(&lower_case);
    NAME_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || EXTENSIONS.contains(&extension(&lower_case))
        || (!is_code(path) && DATA_PATH_WORDS.iter().any(|word| lower_case.contains(word)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorKind;

    #[test]
    fn usual_and_configured_files_are_secret() {
        let secret_files = SecretFiles::new(&["private/".into(), "*.vault".into()]).unwrap();
        let cases = [
            (".env.local", true),
            ("deploy/Server.PEM", true),
            ("config/credentials.yml", true),
            ("src/credentials.rs", false),
            ("private/notes.md", true),
            ("a/b/team.vault", true),
            ("README.md", false),
        ];
        for (path, expected) in cases {
            assert_eq!(secret_files.contains(path), expected, "{path}");
        }
    }

    #[test]
    fn a_bad_pattern_is_an_error() {
        let Err(error) = SecretFiles::new(&["private/".into(), "[".into()]) else {
            panic!("the bad pattern was accepted");
        };
        assert_eq!(error.kind, ErrorKind::Input);
    }
}
