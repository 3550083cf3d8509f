//! The selected finding, for commands that need one.

use crate::domain::finding::Finding;
use crate::tui::console::Ui;
use crate::tui::review::ReviewScreen;

/// The selected finding. If there is none, this tells the user so.
pub fn require_finding<'a>(review: &'a ReviewScreen, ui: &mut Ui) -> Option<&'a Finding> {
    let finding = review.findings.current();
    if finding.is_none() {
        ui.say("no finding is selected");
    }
    finding
}
