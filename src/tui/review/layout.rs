//! Where each pane is: in three columns, in two, or one pane at a time.

use ratatui::layout::{Constraint, Layout, Position, Rect};

use crate::tui::findings::FindingsPane;
use crate::tui::paint::{inside, padded};

const WIDTH_FOR_THREE_COLUMNS: u16 = 150;
const WIDTH_FOR_TWO_COLUMNS: u16 = 100;
const TREE_WIDTH: u16 = 30;
const EXCERPT_ROWS: u16 = 6;
const SUMMARY_ROWS: u16 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Pane {
    Diff,
    Findings,
    Runs,
    #[strum(to_string = "Files")]
    Tree,
}

impl Pane {
    /// The panes in the order that Tab visits them.
    pub fn in_order(shows_tree: bool) -> &'static [Self] {
        if shows_tree {
            &[Self::Diff, Self::Findings, Self::Runs, Self::Tree]
        } else {
            &[Self::Diff, Self::Findings, Self::Runs]
        }
    }
}

/// The maintainer's choices that shape the layout.
#[derive(Clone, Copy)]
pub struct LayoutChoices {
    pub focus: Pane,
    pub shows_tree: bool,
    pub is_zoomed: bool,
    /// A pane with nothing to show takes no room, unless it has the focus.
    pub shows_findings: bool,
    pub shows_runs: bool,
}

/// An area is empty if its content is not shown.
#[derive(Default)]
pub struct PaneLayout {
    pub panes: Vec<(Pane, Rect)>,
    /// With one pane at a time, the names of all the panes on its top border, from right to left.
    pub tabs: Vec<(Pane, Rect)>,
    pub diff_rows: Rect,
    /// Under the diff: the code that the selected finding is related to.
    pub excerpt: Rect,
    /// Under the diff, when the findings pane is hidden: the selected finding in short.
    pub finding_summary: Rect,
    pub finding_list: Rect,
    pub finding_detail: Rect,
}

impl PaneLayout {
    pub fn new(body: Rect, choices: LayoutChoices, findings: &FindingsPane) -> Self {
        let mut layout = Self::default();
        let is_single_pane = body.width < WIDTH_FOR_TWO_COLUMNS || choices.is_zoomed;
        if is_single_pane {
            layout.panes = vec![(choices.focus, body)];
            layout.tabs = tabs(body, choices.shows_tree);
        } else {
            layout.panes = columns(body, choices);
        }
        // A hidden diff keeps the full size, so that it scrolls as it will when it is shown again.
        layout.diff_rows = inside(layout.area(Pane::Diff).unwrap_or(body));
        if let Some(finding) = findings.current() {
            if is_single_pane && layout.diff_rows.height > SUMMARY_ROWS * 3 {
                layout.finding_summary = padded(take_bottom(&mut layout.diff_rows, SUMMARY_ROWS));
            }
            if !finding.related.is_empty() && layout.diff_rows.height > EXCERPT_ROWS * 3 {
                layout.excerpt = take_bottom(&mut layout.diff_rows, EXCERPT_ROWS);
            }
        }
        if let Some(pane) = layout.area(Pane::Findings).map(inside) {
            let detail_rows = pane
                .height
                .saturating_sub(findings.list_height(pane.height) + 1);
            layout.finding_list = pane;
            layout.finding_detail = padded(take_bottom(&mut layout.finding_list, detail_rows));
        }
        layout
    }

    /// Gives the list of findings the rows that a detail of `needed` rows leaves empty.
    pub fn shrink_finding_detail(&mut self, needed: usize) {
        let spare = usize::from(self.finding_detail.height).saturating_sub(needed) as u16;
        self.finding_list.height += spare;
        self.finding_detail.y += spare;
        self.finding_detail.height -= spare;
    }

    pub fn area(&self, wanted: Pane) -> Option<Rect> {
        let (_, area) = self.panes.iter().find(|(pane, _)| *pane == wanted)?;
        Some(*area)
    }

    pub fn pane_at(&self, position: Position) -> Option<Pane> {
        let (pane, _) = self
            .tabs
            .iter()
            .chain(&self.panes)
            .find(|(_, area)| area.contains(position))?;
        Some(*pane)
    }
}

fn tabs(body: Rect, shows_tree: bool) -> Vec<(Pane, Rect)> {
    let mut tabs = Vec::new();
    let mut x = body.right().saturating_sub(2);
    for pane in Pane::in_order(shows_tree).iter().rev() {
        let width = pane.to_string().len() as u16 + 2;
        x = x.saturating_sub(width);
        tabs.push((*pane, Rect::new(x, body.y, width, 1)));
    }
    tabs
}

fn columns(body: Rect, choices: LayoutChoices) -> Vec<(Pane, Rect)> {
    let is_wide = body.width >= WIDTH_FOR_THREE_COLUMNS;
    let findings_width = if is_wide {
        percent_of(body.width, 25).clamp(42, 64)
    } else {
        percent_of(body.width, 36).clamp(42, 54)
    };
    let runs_width = percent_of(body.width, 20).clamp(34, 56);
    let (diff, side_panes) = match (choices.shows_findings, choices.shows_runs) {
        (false, false) => (body, Vec::new()),
        (true, true) if is_wide => {
            let [diff, side] = split_off_right(body, findings_width + runs_width);
            let [findings, runs] = split_off_right(side, runs_width);
            (diff, vec![(Pane::Findings, findings), (Pane::Runs, runs)])
        }
        (true, true) => {
            let [diff, side] = split_off_right(body, findings_width);
            let [findings, runs] = side.layout(&Layout::vertical([
                Constraint::Fill(2),
                Constraint::Fill(1),
            ]));
            (diff, vec![(Pane::Findings, findings), (Pane::Runs, runs)])
        }
        (shows_findings, _) => {
            let [diff, side] = split_off_right(body, findings_width);
            (
                diff,
                vec![(
                    if shows_findings {
                        Pane::Findings
                    } else {
                        Pane::Runs
                    },
                    side,
                )],
            )
        }
    };
    let mut panes = Vec::new();
    if choices.shows_tree {
        let tree_width = TREE_WIDTH.min(diff.width / 3);
        let [tree, rest] = split_off_right(diff, diff.width - tree_width);
        panes.extend([(Pane::Tree, tree), (Pane::Diff, rest)]);
    } else {
        panes.push((Pane::Diff, diff));
    }
    panes.extend(side_panes);
    panes
}

fn percent_of(width: u16, percent: u32) -> u16 {
    (u32::from(width) * percent / 100) as u16
}

fn split_off_right(area: Rect, width: u16) -> [Rect; 2] {
    area.layout(&Layout::horizontal([
        Constraint::Fill(1),
        Constraint::Length(width),
    ]))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_width_decides_how_many_panes_show() {
        let cases: [(u16, bool, &[u16]); 4] = [
            (99, false, &[99]),
            (100, false, &[58, 42, 42]),
            (200, false, &[110, 50, 40]),
            (200, true, &[200]),
        ];
        for (width, is_zoomed, expected) in cases {
            let choices = LayoutChoices {
                shows_findings: true,
                shows_runs: true,
                focus: Pane::Diff,
                shows_tree: false,
                is_zoomed,
            };
            let layout = PaneLayout::new(
                Rect::new(0, 1, width, 30),
                choices,
                &FindingsPane::default(),
            );
            let widths: Vec<u16> = layout.panes.iter().map(|(_, area)| area.width).collect();
            assert_eq!(widths, expected, "{width} cells");
        }
    }
}
