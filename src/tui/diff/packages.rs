//! The rows that stand for a folded lock file's changed packages.

use ratatui::text::Line;

use crate::domain::packages::PackageChange;
use crate::tui::theme::{StyleRole, Theme};

/// The words that follow `lock file`.
pub fn totals(packages: &[PackageChange]) -> String {
    let added = packages
        .iter()
        .filter(|package| package.old.is_empty())
        .count();
    let removed = packages
        .iter()
        .filter(|package| package.new.is_empty())
        .count();
    let numbers = [
        (added, "added"),
        (removed, "removed"),
        (packages.len() - added - removed, "changed"),
    ];
    let parts: Vec<String> = numbers
        .iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, word)| format!("{number} {word}"))
        .collect();
    if parts.is_empty() {
        " · no version changes".into()
    } else {
        format!(" · packages: {}", parts.join(", "))
    }
}

pub fn line(package: &PackageChange, indent: &str, theme: &Theme) -> Line<'static> {
    let (old, new) = (package.old.join(", "), package.new.join(", "));
    let (role, sign, versions) = if package.old.is_empty() {
        (StyleRole::Good, '+', new)
    } else if package.new.is_empty() {
        (StyleRole::Error, '-', old)
    } else if old == new {
        (StyleRole::Accent, '~', new)
    } else {
        (StyleRole::Accent, '~', format!("{old} → {new}"))
    };
    let mut spans = vec![
        theme.span(role, format!("{indent}{sign} ")),
        theme.span(StyleRole::Text, format!("{} ", package.name)),
        theme.span(StyleRole::Dim, versions),
    ];
    spans.extend(
        package
            .warning
            .as_ref()
            .map(|warning| theme.span(StyleRole::Warning, format!("  ! {warning}"))),
    );
    spans.into()
}
