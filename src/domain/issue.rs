//! An issue that Tribunal files on a forge.

use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct NewIssue {
    pub title: String,
    pub body: String,
    /// Logins. A forge may ignore them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub assignees: Vec<String>,
}
