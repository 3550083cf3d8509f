//! The overview: what a change is for, how much of it needs reading, what the runs have shown, and its files.

use crate::domain::diff::WhiteSpace;
use std::sync::Arc;

use ratatui::text::Line;

use super::reading;
use crate::domain::change::Change;
use crate::domain::finding::{Finding, FindingState};
use crate::domain::line_evidence::Pointer;
use crate::domain::run::Run;
use crate::domain::text::count;
use crate::tui::action::Action;
use crate::tui::console::Ui;
use crate::tui::diff::{DiffFile, DiffView};
use crate::tui::overlay::Pager;
use crate::tui::review::ReviewScreen;
use crate::tui::runs::where_to_look;
use crate::tui::summary::{
    FileSummary, description_lines, file_lines, finding_line, run_lines, shortened,
};
use crate::tui::text::paragraph;
use crate::tui::theme::{StyleRole, Theme};

const DESCRIPTION_ROWS: usize = 12;
const FINDING_ROWS: usize = 6;

struct ChangeOverview {
    change: Change,
    reading: String,
    files: Vec<FileSummary>,
    /// The first few of `finding_count`.
    findings: Vec<Finding>,
    finding_count: usize,
    runs: Vec<Arc<Run>>,
    pointers: Vec<Pointer>,
    run_key: String,
}

pub fn show(review: &ReviewScreen, ui: &mut Ui) {
    let standing = review
        .findings
        .all()
        .iter()
        .filter(|finding| finding.state == FindingState::Open || finding.state.is_upheld());
    let mut change = review.resolved.change.clone();
    // A local change has only its last commit's words, so the other commits say what it is for.
    if change.pull.is_none() && review.conversation.commits.len() > 1 {
        change.description = review
            .conversation
            .commits
            .iter()
            .map(|commit| format!("- {}\n", commit.subject))
            .collect();
    }
    let mut pointers = review.findings.index.evidence().where_to_look();
    pointers.retain(|pointer| pointer.anchor.path().is_some());
    let overview = ChangeOverview {
        change,
        reading: match review.diff.white_space {
            WhiteSpace::Compared => reading_sentence(&review.diff),
            WhiteSpace::Ignored => format!(
                "{} Changes in white space are left out; {} in the review shows them.",
                reading_sentence(&review.diff),
                ui.window.key(Action::WhiteSpace)
            ),
        },
        files: review.diff.changed_files().iter().map(summary_of).collect(),
        findings: standing.clone().take(FINDING_ROWS).cloned().collect(),
        finding_count: standing.count(),
        runs: review.findings.runs().to_vec(),
        pointers,
        run_key: ui.window.key(Action::Run),
    };
    let text = format!(
        "{}\n\n{}\n\n{}",
        overview.change.title, overview.change.description, overview.reading
    );
    let pager = Pager::new("Overview", text, move |_, theme, room| {
        overview.lines(theme, room)
    });
    ui.show(
        pager.on_labelled_action(Action::Search, "go to a file", |console| {
            console.with_review(|review, ui| reading::find_file(review, ui))
        }),
    );
}

fn reading_sentence(diff: &DiffView) -> String {
    let Some(size) = diff.size() else {
        return "The changed lines could not be counted.".into();
    };
    let counts = diff.reading_counts();
    let total = size.added + size.removed;
    let mut rest = vec![counts.folded_in_words()];
    let generated = total.saturating_sub(counts.to_read + counts.folded());
    if generated > 0 {
        rest.push(format!("{generated} in lock files and generated files"));
    }
    rest.retain(|part| !part.is_empty());
    let files = count(diff.changed_files().len(), "file");
    if rest.is_empty() {
        format!("{} to read, in {files}.", count(total, "changed line"))
    } else {
        format!(
            "{} of {} to read, in {files}. The rest: {}.",
            counts.to_read,
            count(total, "changed line"),
            rest.join(", ")
        )
    }
}

fn summary_of(file: &DiffFile) -> FileSummary {
    let note = match (file.fold_reason, file.reading_counts()) {
        _ if file.is_viewed => "viewed".into(),
        (Some(reason), _) => reason.into(),
        (_, Some(counts)) if counts.folded() > 0 => {
            format!("{} to read · {}", counts.to_read, counts.folded_in_words())
        }
        _ => String::new(),
    };
    FileSummary {
        path: file.change.path.to_string(),
        size: file.size,
        note,
    }
}

impl ChangeOverview {
    fn lines(&self, theme: &Theme, room: usize) -> Vec<Line<'static>> {
        let change = &self.change;
        let mut heading = paragraph(&change.title, theme[StyleRole::Title], room);
        heading.extend(paragraph(
            &format!(
                "by {} · {} into {}",
                change.author, change.head_name, change.base_name
            ),
            theme[StyleRole::Dim],
            room,
        ));
        let description =
            description_lines(&change.description, change.pull.is_none(), theme, room);
        let description_rows = description.len();
        let mut runs = run_lines(&self.runs, change, theme);
        if runs.is_empty() {
            runs.push(theme.line(
                StyleRole::Dim,
                format!(
                    "Nothing has been run. {} in the review runs the tests.",
                    self.run_key
                ),
            ));
        }
        let findings = self
            .findings
            .iter()
            .map(|finding| finding_line(finding, theme))
            .collect();
        let titled = |title: &str, lines: Vec<Line<'static>>| {
            if lines.is_empty() {
                lines
            } else {
                [vec![theme.line(StyleRole::Accent, title)], lines].concat()
            }
        };
        let mut sections = vec![
            heading,
            shortened(description, description_rows, DESCRIPTION_ROWS, theme),
            paragraph(&self.reading, theme[StyleRole::Note], room),
            titled("Runs", runs),
            if self.pointers.is_empty() {
                Vec::new()
            } else {
                where_to_look(&self.pointers, theme, room)
            },
            titled(
                "Findings",
                shortened(findings, self.finding_count, FINDING_ROWS, theme),
            ),
            titled("Files", file_lines(&self.files, theme, room)),
        ];
        sections.retain(|section| !section.is_empty());
        sections.join(&Line::default())
    }
}
