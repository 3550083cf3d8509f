//! How well a finding is supported.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Evidence {
    None,
    /// A tool's rule matched the code.
    Pattern,
    /// A source described a scenario in which the code fails.
    Traced,
    /// A run showed the failure.
    Reproduced,
    /// A run looked for the failure, and did not show it.
    #[strum(to_string = "not reproduced")]
    NotReproduced,
}
