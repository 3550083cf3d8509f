//! Getting around the change: panes, files, commits, search, and the programs around the console.

use super::{Pane, ReviewScreen};
use crate::app::viewing;
use crate::app::viewing::{ChangePart, CommitRange};
use crate::domain::anchor::{Anchor, Side};
use crate::domain::review::agent_brief;
use crate::domain::text::count;
use crate::tui::action::Action;
use crate::tui::console::Ui;
use crate::tui::desktop::Document;
use crate::tui::diff::{DiffView, Row, tree};
use crate::tui::findings::Board;
use crate::tui::message::Effect;
use crate::tui::overlay::{Editor, Item, Pager, Picker, conversation};
use crate::tui::theme::StyleRole;
use crate::tui::{paint, runs};

impl ReviewScreen {
    pub(super) fn read(&mut self, action: Action, ui: &mut Ui) {
        match action {
            Action::NextPane | Action::PreviousPane => {
                let panes = self.panes();
                let at = panes
                    .iter()
                    .position(|pane| *pane == self.focus)
                    .unwrap_or(0);
                self.focus = panes[(at
                    + if action == Action::NextPane {
                        1
                    } else {
                        panes.len() - 1
                    })
                    % panes.len()];
            }
            Action::Zoom => self.is_zoomed ^= true,
            Action::Tree => {
                (self.shows_tree, self.focus) = if self.shows_tree {
                    (false, Pane::Diff)
                } else {
                    (true, Pane::Tree)
                }
            }
            Action::Escape if self.diff.range_from.is_some() || self.diff.search.is_some() => {
                (self.diff.range_from, self.diff.search) = (None, None)
            }
            Action::Escape => self.runs.cancel(),
            Action::Enter => self.open_selected(ui),
            Action::Copy => self.copy(ui),
            Action::Browse => self.browse(ui),
            Action::Parts => ui.holding_keys().store_job(|open, outbox| {
                viewing::parts(open)
                    .map(|parts| outbox.review(|review, ui| review.choose_part(parts, ui)))
            }),
            _ if self.diff.files.is_empty() => {}
            Action::Search => ui.show(Editor::line("Search the diff", "").then(
                |review, ui, saved| {
                    review.focus = Pane::Diff;
                    review.diff.start_search(&saved.text, ui);
                },
            )),
            Action::FindFile => {
                let item = |file| {
                    Item::new(tree::status(file, &ui.theme), file.change.path.to_string())
                        .noting(self.findings.open_count(&file.change.path, &ui.theme))
                };
                ui.show(
                    Picker::new("Go to a file", self.diff.files.iter().map(item).collect())
                        .then(|review, _, choice| review.go_to(&Anchor::File(choice.text.into()))),
                );
            }
            Action::Viewed => {
                let Some(file) = self
                    .diff
                    .file()
                    .filter(|file| !file.is_outside)
                    .map(|file| file.change.clone())
                else {
                    return;
                };
                let is_viewed = self.diff.toggle_viewed();
                ui.store_job(move |open, _| viewing::set_viewed(open, &file, is_viewed));
            }
            Action::WholeFile => self.diff.toggle_whole_file(),
            Action::SplitView => self.diff.toggle_split(),
            Action::OpenEditor => self.open_editor(ui),
            _ => self.diff.step(action),
        }
    }

    pub fn go_to(&mut self, anchor: &Anchor) {
        self.focus = Pane::Diff;
        self.diff.go_to(anchor);
    }

    fn open_selected(&mut self, ui: &mut Ui) {
        match (self.focus, self.diff.row()) {
            (Pane::Diff, Some(Row::Comment(thread, _))) => ui.show(conversation::thread_reader(
                self.diff.threads[thread as usize].clone(),
            )),
            (Pane::Diff, _) => self.diff.expand(),
            (Pane::Tree, _) => self.focus = Pane::Diff,
            (Pane::Findings, _) => self.open_finding(ui),
            (Pane::Runs, _) if self.runs.is_busy() => {
                ui.show(Pager::plain("The log so far", self.runs.log()).at_end())
            }
            (Pane::Runs, _) => {
                let Some(run) = self
                    .findings
                    .board
                    .finding_set
                    .runs
                    .get(self.runs.selected)
                    .cloned()
                else {
                    return;
                };
                let (change, log) = (self.opened.change.clone(), run.log.clone());
                ui.show(Pager::new(
                    &format!("{}  {}", run.kind, run.runner),
                    log,
                    move |log, theme, room| {
                        let tests = run
                            .tests
                            .iter()
                            .take(5_000)
                            .map(|test| {
                                format!(
                                    "{:13} {}  (base {}, head {})\n",
                                    test.class, test.name, test.base, test.head
                                )
                            })
                            .collect::<String>();
                        let parts = [
                            vec![runs::headline(&run, &change, theme)],
                            runs::describe(&run, &change, theme, room),
                            paint::paragraph(&tests, theme[StyleRole::Text], room),
                            paint::paragraph(log, theme[StyleRole::Dim], room),
                        ];
                        parts.join(&ratatui::text::Line::default())
                    },
                ));
            }
        }
    }

    /// The whole finding, and each source's own words.
    fn open_finding(&self, ui: &mut Ui) {
        let Some(finding) = self.selected(ui).cloned() else {
            return;
        };
        let (risk, replaced) = (
            self.risks.of(&finding),
            self.diff.text_of(self.findings.place(&finding)),
        );
        let originals = finding.raw_findings().map(|raw_finding| {
            format!(
                "## As {} wrote it\n\n{}\n\n",
                raw_finding.source,
                raw_finding.original_text()
            )
        });
        ui.show(Pager::new(
            &format!("{}  {}", finding.id, finding.anchor),
            originals.collect(),
            move |originals, theme, room| {
                let whole = crate::tui::findings::describe(
                    &finding,
                    risk.as_ref(),
                    replaced.as_deref(),
                    theme,
                    room,
                    200_000,
                );
                [whole, crate::tui::markdown::render(originals, theme, room)]
                    .join(&ratatui::text::Line::default())
            },
        ));
    }

    fn copy(&mut self, ui: &mut Ui) {
        let anchor = self.diff.selection();
        match (
            self.focus,
            self.findings.current(),
            self.findings.board.finding_set.runs.get(self.runs.selected),
        ) {
            (Pane::Findings, Some(finding), _) => ui.copy(
                "the finding",
                agent_brief(&self.opened.change.target().to_string(), &[finding]),
            ),
            (Pane::Runs, _, Some(run)) => ui.copy(
                "the run and its log",
                format!("$ {}\n{}\n\n{}", run.command, run.summary, run.log),
            ),
            _ => match self.diff.text_of(&anchor) {
                Some(code) => ui.copy(
                    &count(code.split('\n').count(), "line"),
                    crate::domain::text::visible(&code).into_owned(),
                ),
                None => ui.copy(
                    "the path",
                    crate::domain::text::visible_line(&anchor.to_string()),
                ),
            },
        }
        self.diff.range_from = None;
    }

    fn browse(&self, ui: &mut Ui) {
        let source = self
            .findings
            .current()
            .filter(|_| self.focus == Pane::Findings)
            .and_then(|finding| {
                finding
                    .raw_findings()
                    .find_map(|raw_finding| raw_finding.url.clone())
            });
        match source.or(self
            .opened
            .change
            .pull
            .as_ref()
            .map(|pull| pull.url.clone()))
        {
            Some(url) => ui.effect(Effect::Browse(url)),
            None => ui.say("a local change has no page"),
        }
    }

    fn open_editor(&self, ui: &mut Ui) {
        let anchor = self.diff.selection();
        let Some((file, diff)) = self.diff.file().and_then(|file| Some((file, file.diff()?)))
        else {
            return ui.say("open the file first");
        };
        let side = if file.change.new.is_none() && !file.is_outside {
            Side::Old
        } else {
            anchor.side()
        };
        let text = diff.text(side).content().to_owned();
        let document = Document {
            name: file.change.path.to_string(),
            text: text.clone(),
            line: anchor.lines().map(|lines| lines.start),
        };
        ui.effect(Effect::Edit(
            document,
            Box::new(move |console, edited| {
                if edited != text.replace("\r\n", "\n") {
                    console.ui.copy(
                        "your edited text, since that was a copy and reviewing changes no file",
                        edited,
                    );
                }
            }),
        ));
    }

    fn choose_part(&self, mut parts: Vec<ChangePart>, ui: &mut Ui) {
        parts.insert(
            0,
            ChangePart {
                label: "the whole change".into(),
                span: CommitRange::of(&self.opened.change),
            },
        );
        // Spans cannot tell them apart: a change's only commit has the span of the whole.
        let shown = parts
            .iter()
            .position(|part| Some(&part.label) == self.diff.part.as_ref())
            .unwrap_or(0);
        let mark = |at| {
            ui.theme
                .span(StyleRole::Accent, if at == shown { "●" } else { " " })
        };
        let items = parts
            .iter()
            .enumerate()
            .map(|(at, part)| Item::new(mark(at), part.label.clone()))
            .collect();
        let next = (shown + 1) % parts.len();
        ui.show(
            Picker::new("Show", items)
                .starting_at(next)
                .then(move |review, ui, choice| review.show_part(parts[choice.index].clone(), ui)),
        );
    }

    pub fn show_part(&mut self, part: ChangePart, ui: &mut Ui) {
        ui.holding_keys().store_job(move |open, outbox| {
            let listed = crate::app::viewing::FileReader::new(&open.opened())?
                .list(&part.span, false)?
                .files;
            let is_whole = part.span == open.span();
            let (viewed, finding_set) = (
                if is_whole {
                    viewing::viewed(open)?
                } else {
                    [].into()
                },
                open.finding_set()?,
            );
            let board = Board::new(open, finding_set, (!is_whole).then_some(&part.span))?;
            outbox.review(move |review, ui| {
                let settings = crate::config::file::ConsoleSettings {
                    split: review.diff.is_split,
                    wrap: review.diff.wraps,
                    ..ui.settings.clone()
                };
                review.diff = DiffView::new(part.span, listed, &settings);
                review.diff.part = (!is_whole).then_some(part.label);
                review.diff.set_viewed(viewed);
                review.diff.set_threads(review.conversation.threads.clone());
                review.diff.survey(ui);
                review.take_board(board, ui);
            });
            Ok(())
        });
    }
}
