//! The sentences that Tribunal itself adds to a review.

use super::context::{Involvement, PostContext};
use crate::domain::change::{Change, Commit};
use crate::domain::finding::Finding;
use crate::domain::text::{count, one_line};
use crate::render::defuse;

/// How many overlapping changes the review names.
const OVERLAPS_NAMED: usize = 10;

/// The summary when nobody has written one. It claims nothing that Tribunal does not know.
pub(super) fn plain_summary(change: &Change, upheld: &[&Finding]) -> String {
    let blockers = upheld.iter().filter(|finding| finding.is_blocker()).count();
    let title = defuse::foreign(&format!("Review of “{}”", one_line(&change.title)));
    let totals = totals(blockers, upheld.len() - blockers);
    format!("{title} at {}. {totals}", change.head.short())
}

fn totals(blockers: usize, others: usize) -> String {
    match (blockers, others) {
        (0, 0) => "No finding was confirmed.".into(),
        (0, _) => format!(
            "{} confirmed, none of them blocking.",
            count(others, "finding")
        ),
        (_, 0) => format!("{} confirmed.", count(blockers, "blocker")),
        _ => format!(
            "{} and {} confirmed.",
            count(blockers, "blocker"),
            count(others, "other finding")
        ),
    }
}

pub(super) fn involvement_disclosure(involvement: Involvement) -> String {
    format!("I {involvement}, so this review is not independent, and is a comment.")
}

pub(super) fn supersession_disclosure(commit: &Commit) -> String {
    format!(
        "The base already has an equivalent change: {} ({}).",
        commit.id,
        one_line(&commit.subject)
    )
}

/// The items of the review's section on overlap, defused.
pub(super) fn overlap_lines(context: &PostContext) -> Vec<String> {
    let others: Vec<_> = match &context.overlap {
        Ok(others) => others
            .iter()
            .filter(|other| context.full_form || other.order_matters())
            .collect(),
        Err(_) if context.full_form => {
            return vec!["unknown: the other open changes could not be read".into()];
        }
        Err(_) => Vec::new(),
    };
    let mut lines = Vec::new();
    for other in others.iter().take(OVERLAPS_NAMED) {
        // A pull request's number is meant as a link. A branch's name is someone's text.
        let name = if context.change.pull.is_some() {
            other.name.clone()
        } else {
            defuse::foreign(&other.name)
        };
        let description = defuse::foreign(&one_line(&other.description()));
        lines.push(format!("{name} {description}"));
    }
    if others.len() > OVERLAPS_NAMED {
        lines.push(format!("and {} more", others.len() - OVERLAPS_NAMED));
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_totals_name_blockers_first() {
        let cases = [
            (0, 0, "No finding was confirmed."),
            (0, 2, "2 findings confirmed, none of them blocking."),
            (1, 0, "1 blocker confirmed."),
            (2, 1, "2 blockers and 1 other finding confirmed."),
        ];
        for (blockers, others, expected) in cases {
            assert_eq!(totals(blockers, others), expected);
        }
    }
}
