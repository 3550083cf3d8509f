//! What Tribunal must know to read one review bot.

use crate::domain::claim::RawFinding;

pub(super) struct Bot {
    pub name: &'static str,
    /// How its logins start, in lower case.
    pub logins: &'static [&'static str],
    /// Reads the finding in an inline comment, if there is one.
    pub inline: fn(&str) -> Option<RawFinding>,
    /// Reads the findings in a review's body or a general comment, where most bots put them in collapsed sections.
    pub findings_in_body: fn(&str) -> Vec<RawFinding>,
}
