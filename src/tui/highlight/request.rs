//! What the colouring thread is asked, and what it answers.

use std::sync::Arc;

use crate::domain::diff::Text;
use crate::domain::path::RepoPath;
use crate::tui::theme::StyleRole;

/// The byte at which each role starts in a line, in order.
pub type LineRoles = Vec<(u32, StyleRole)>;

pub struct ColourRequest {
    pub path: RepoPath,
    pub text: Arc<Text>,
    /// Line numbers, in ascending order.
    pub lines: Vec<u32>,
    /// Whether the lines are on screen, and not just past it.
    pub is_visible: bool,
}

pub struct ColouredLines {
    pub text: Arc<Text>,
    /// Each line's number and roles.
    pub lines: Vec<(u32, LineRoles)>,
}
