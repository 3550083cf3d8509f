//! Where each pane is: three columns, two, or one pane at a time.

use ratatui::layout::{Constraint, Position, Rect};

use super::ReviewScreen;
use crate::tui::paint::{inside, padded};

const THREE_COLUMNS: u16 = 150;
const TWO_COLUMNS: u16 = 100;
const TREE: u16 = 30;
const EXCERPT: u16 = 6;
const STRIP: u16 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Pane {
    Diff,
    Findings,
    Runs,
    #[strum(to_string = "Files")]
    Tree,
}

#[derive(Default)]
pub struct Layout {
    pub panes: Vec<(Pane, Rect)>,
    /// With one pane at a time, the others' names on its border.
    pub tabs: Vec<(Pane, Rect)>,
    pub diff_rows: Rect,
    /// Under the diff: the code that the selected finding is related to.
    pub excerpt: Rect,
    /// Under the diff, where there is no findings pane: the selected finding.
    pub strip: Rect,
    pub list: Rect,
    pub detail: Rect,
}

/// Takes `rows` off the bottom of `area`, and one more for a divider above them.
fn take_bottom(area: &mut Rect, rows: u16) -> Rect {
    area.height = area.height.saturating_sub(rows + 1);
    Rect {
        y: area.bottom() + 1,
        height: rows,
        ..*area
    }
}

impl Layout {
    pub fn of(review: &ReviewScreen, body: Rect) -> Self {
        let across = |area: Rect, last: u16| {
            area.layout::<2>(&ratatui::layout::Layout::horizontal([
                Constraint::Fill(1),
                Constraint::Length(last),
            ]))
        };
        let mut layout = Self::default();
        let is_alone = body.width < TWO_COLUMNS || review.is_zoomed;
        let mut diff = body;
        if is_alone {
            layout.panes.push((review.focus, body));
            let mut right = body.right().saturating_sub(2);
            for pane in review.panes().into_iter().rev() {
                let width = pane.to_string().len() as u16 + 2;
                right = right.saturating_sub(width);
                layout.tabs.push((pane, Rect::new(right, body.y, width, 1)));
            }
        } else {
            let share = |percent: u16, least, most| {
                (u32::from(body.width) * u32::from(percent) / 100).clamp(least, most) as u16
            };
            let [findings, runs] = if body.width >= THREE_COLUMNS {
                let side;
                [diff, side] = across(body, share(25, 42, 64) + share(20, 34, 56));
                across(side, share(20, 34, 56))
            } else {
                let side;
                [diff, side] = across(body, share(36, 42, 54));
                side.layout(&ratatui::layout::Layout::vertical([
                    Constraint::Fill(2),
                    Constraint::Fill(1),
                ]))
            };
            if review.shows_tree {
                let tree;
                [tree, diff] = across(diff, diff.width.saturating_sub(TREE.min(diff.width / 3)));
                layout.panes.push((Pane::Tree, tree));
            }
            layout.panes.extend([
                (Pane::Diff, diff),
                (Pane::Findings, findings),
                (Pane::Runs, runs),
            ]);
        }
        layout.diff_rows = inside(diff);
        let selected = review.findings.current();
        if is_alone && selected.is_some() && layout.diff_rows.height > STRIP * 3 {
            layout.strip = padded(take_bottom(&mut layout.diff_rows, STRIP));
        }
        if selected.is_some_and(|finding| !finding.related.is_empty())
            && layout.diff_rows.height > EXCERPT * 3
        {
            layout.excerpt = take_bottom(&mut layout.diff_rows, EXCERPT);
        }
        if let Some(pane) = layout.area(Pane::Findings).map(inside) {
            layout.list = pane;
            layout.detail = padded(take_bottom(
                &mut layout.list,
                pane.height
                    .saturating_sub(review.findings.list_height(pane.height) + 1),
            ));
        }
        layout
    }

    pub fn area(&self, wanted: Pane) -> Option<Rect> {
        self.panes
            .iter()
            .find(|(pane, _)| *pane == wanted)
            .map(|(_, area)| *area)
    }

    pub fn pane_at(&self, at: Position) -> Option<Pane> {
        self.tabs
            .iter()
            .chain(&self.panes)
            .find(|(_, area)| area.contains(at))
            .map(|(pane, _)| *pane)
    }
}

impl ReviewScreen {
    /// In the order that Tab visits them.
    pub(super) fn panes(&self) -> Vec<Pane> {
        [Pane::Diff, Pane::Findings, Pane::Runs]
            .into_iter()
            .chain(self.shows_tree.then_some(Pane::Tree))
            .collect()
    }
}
