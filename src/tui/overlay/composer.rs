//! Composing the verdict. What it shows is the plan that is sent, word for word.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::{Editor, Layer, Overlay, centred, open_box};
use crate::app::post;
use crate::app::post::{Draft, ForgeWrite, PostContext, PostPlan, Posted};
use crate::app::viewing;
use crate::domain::defuse::BREAK;
use crate::domain::text::count;
use crate::domain::verdict::Verdict;
use crate::error::{Error, Result};
use crate::tui::action::{Action, COMPOSER};
use crate::tui::console::{Console, Ui, moved};
use crate::tui::message::Effect;
use crate::tui::paint::{inside, padded, paragraph, placeholder, put_all, wrap};
use crate::tui::theme::{StyleRole, Theme};

const WIDEST: u16 = 124;
const SWITCH_KEYS: &str = "123456789ABCDEFHIJKLMNOPRSTUVWXYZ";

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Composing,
    Confirming,
    Sending,
}

pub struct Composer {
    /// `None` until it has been read.
    post_context: Option<Result<PostContext>>,
    draft: Draft,
    plan: Option<Result<PostPlan>>,
    step: Step,
    /// What went wrong with the last attempt to send.
    failure: Option<Error>,
    lines: Vec<Line<'static>>,
    area: Rect,
    top: usize,
}

/// Changes the open composer, if there is one, and plans again.
fn update(ui: &mut Ui, change: impl FnOnce(&mut Composer)) {
    let mut overlays = std::mem::take(&mut ui.overlays);
    if let Some(composer) = overlays
        .iter_mut()
        .find_map(|overlay| overlay.as_composer())
    {
        change(composer);
        composer.plan_again(ui);
    }
    ui.overlays = overlays;
}

impl Composer {
    pub fn open(ui: &mut Ui) {
        ui.show(Self {
            post_context: None,
            draft: Draft::default(),
            plan: None,
            step: Step::Composing,
            failure: None,
            lines: Vec::new(),
            area: Rect::default(),
            top: 0,
        });
        // It passes through the desk, so that every decision made before it is in the store.
        ui.store_job(|open, outbox| {
            let floor = open.rules.floor;
            outbox.review(move |_, ui| {
                ui.task(move |open, outbox| {
                    open.rules.floor = floor;
                    let draft = post::draft(open);
                    let (post_context, draft) = (
                        draft.clone().and_then(|_| post::gather(open)),
                        draft.unwrap_or_default(),
                    );
                    outbox.review(|review, ui| {
                        update(ui, |composer| {
                            (composer.draft, composer.post_context) = (draft, Some(post_context))
                        });
                        review.reload(ui);
                    });
                    Ok(())
                });
            });
            Ok(())
        });
    }

    fn ready(&self) -> Option<(&PostContext, &PostPlan)> {
        Some((
            self.post_context.as_ref()?.as_ref().ok()?,
            self.plan.as_ref()?.as_ref().ok()?,
        ))
    }

    fn plan_again(&mut self, ui: &Ui) {
        self.plan = self.post_context.as_ref().map(|post_context| {
            post_context
                .as_ref()
                .map_err(Clone::clone)
                .and_then(|post_context| PostPlan::new(post_context, &self.draft))
        });
        self.fit(ui);
    }

    fn can_send(&self) -> bool {
        self.ready().is_some_and(|(post_context, plan)| {
            plan.refusal.is_none()
                && (post_context.change.pull.is_none() || !plan.writes.is_empty())
        })
    }

    fn keep_draft(&self, ui: &mut Ui) {
        let draft = self.draft.clone();
        ui.store_job(move |open, _| post::keep_draft(open, &draft));
    }

    fn edit(&self, is_summary: bool, console: &mut Console) {
        let (Some((_, plan)), Some(review)) = (self.ready(), &console.review) else {
            return;
        };
        let (name, title, text) = match is_summary {
            true => (
                "summary",
                "Summary: what the change does, and whether it does it",
                &plan.written_summary,
            ),
            false => (
                "guidance",
                "Durable guidance: what should hold beyond this change",
                &plan.guidance,
            ),
        };
        let editor = Editor::text(title, text).kept_as(name, None, review);
        console.ui.show(editor.then_console(move |console, saved| {
            let mut kept = None;
            update(&mut console.ui, |composer| {
                *if is_summary {
                    &mut composer.draft.summary
                } else {
                    &mut composer.draft.guidance
                } = Some(saved.text).filter(|text| !is_summary || !text.trim().is_empty());
                kept = Some(composer.draft.clone());
            });
            console.ui.store_job(move |open, _| {
                kept.iter().try_for_each(|draft| {
                    post::keep_draft(open, draft)
                        .and_then(|()| viewing::keep_typing(open, name, None))
                })
            });
        }));
    }

    fn send(&mut self, ui: &mut Ui) {
        let Some((_, plan)) = self.ready() else {
            return;
        };
        let (draft, previewed) = (
            self.draft.clone(),
            (plan.writes.clone(), plan.review.body.clone()),
        );
        (self.step, self.failure) = (Step::Sending, None);
        ui.task(move |open, outbox| {
            let posted = post::post(open, &draft, |_, plan| {
                Ok((&plan.writes, &plan.review.body) == (&previewed.0, &previewed.1))
            });
            outbox.console(|console| Self::sent(console, posted));
            Ok(())
        });
    }

    fn sent(console: &mut Console, posted: Result<Posted>) {
        let (post_context, failure) = match posted {
            Ok(Posted {
                post_context,
                plan,
                receipts: Some(receipts),
            }) => {
                let links: String = receipts
                    .iter()
                    .map(|receipt| format!("{}: {}\n", receipt.kind, receipt.url))
                    .collect();
                let is_local = post_context.change.pull.is_none();
                console.ui.effect(Effect::Print(if is_local {
                    plan.review.body.clone()
                } else {
                    format!(
                        "posted {} on {}\n{links}",
                        plan.verdict,
                        post_context.change.target()
                    )
                }));
                console.leave_review(true);
                let fate = if is_local {
                    "is printed when the console closes"
                } else {
                    "is posted"
                };
                return console.ui.say(format!(
                    "✓ {} on {} {fate}",
                    plan.verdict,
                    post_context.change.target()
                ));
            }
            Ok(Posted { post_context, .. }) => (
                Some(post_context),
                Error::unfinished("something changed since the preview, so nothing was sent")
                    .hint("This is the review as it now stands."),
            ),
            Err(error) => (None, error),
        };
        update(&mut console.ui, |composer| {
            (composer.step, composer.failure, composer.top) = (Step::Composing, Some(failure), 0);
            composer.post_context = post_context.map(Ok).or(composer.post_context.take());
        });
    }

    fn describe(&self, theme: &Theme, room: usize) -> Vec<Line<'static>> {
        let Some((post_context, plan)) = self.ready() else {
            return Vec::new();
        };
        let mut lines = Vec::new();
        let mut add =
            |spans: Vec<Span<'static>>| lines.extend(wrap(&spans.into(), room, &"  ".into()));
        let role = match plan.verdict {
            Verdict::Approve => StyleRole::Good,
            Verdict::Comment => StyleRole::Note,
            _ => StyleRole::Error,
        };
        let why = if plan.verdict == plan.suggested {
            format!("  suggested: {}", plan.reason)
        } else {
            format!("  ({} is suggested: {})", plan.suggested, plan.reason)
        };
        add(vec![
            Span::styled(
                plan.verdict.to_string(),
                theme[role].patch(theme[StyleRole::Title]),
            ),
            theme.span(StyleRole::Dim, why),
        ]);
        for error in self.failure.iter().chain(&plan.refusal) {
            add(vec![theme.span(StyleRole::Error, format!("✗ {error}"))]);
        }
        if let Some(url) = &plan.already_posted {
            add(vec![theme.span(
                StyleRole::Good,
                format!("✓ This review is posted already. Another needs a new head, decision or verdict. {url}"),
            )]);
        }
        for check in post_context.checks() {
            let (mark, role, text) = if check.is_clear {
                ("✓", StyleRole::Good, StyleRole::Dim)
            } else {
                ("!", StyleRole::Warning, StyleRole::Warning)
            };
            add(vec![
                theme.span(role, mark),
                theme.span(text, format!(" {:13}{}", check.name, check.text)),
            ]);
        }
        for note in plan.placement_notes(post_context).into_iter().take(50) {
            add(vec![theme.span(StyleRole::Note, format!("· {note}"))]);
        }
        for (key, switch) in SWITCH_KEYS
            .chars()
            .map(Some)
            .chain(std::iter::repeat(None))
            .zip(&plan.switches)
        {
            add(vec![
                theme.span(
                    StyleRole::Accent,
                    format!(
                        "{} [{}] ",
                        key.unwrap_or(' '),
                        if switch.is_on(&self.draft) { 'x' } else { ' ' }
                    ),
                ),
                switch.label(post_context).into(),
            ]);
        }
        let printed = post_context.change.pull.is_none().then(|| {
            (
                "The review, to be printed".to_owned(),
                plan.review.body.clone(),
            )
        });
        for (heading, text) in printed
            .into_iter()
            .chain(plan.writes.iter().flat_map(ForgeWrite::preview))
        {
            lines.extend([
                Line::default(),
                theme
                    .span(
                        StyleRole::Accent,
                        format!("── {} ──", heading.replace(BREAK, "")),
                    )
                    .into(),
            ]);
            for line in text.replace(BREAK, "").lines() {
                lines.extend(wrap(
                    &theme
                        .span(
                            if line.starts_with("<!-- tribunal") {
                                StyleRole::Dim
                            } else {
                                StyleRole::Text
                            },
                            line,
                        )
                        .into(),
                    room,
                    &if line.starts_with("- ") { "  " } else { "" }.into(),
                ));
            }
        }
        lines
    }
}

impl Layer for Composer {
    fn as_composer(&mut self) -> Option<&mut Composer> {
        Some(self)
    }

    /// Keys that send are not kept, since nothing is sent before it has been shown.
    fn is_unready_for(&self, key: &KeyEvent, ui: &Ui) -> bool {
        let action = ui.keymap.action(key, COMPOSER);
        self.post_context.is_none()
            && matches!(
                action,
                Some(Action::Summary | Action::Guidance | Action::NextVerdict)
            )
    }

    fn fit(&mut self, ui: &Ui) {
        self.area = centred(ui, WIDEST, u16::MAX);
        self.lines = self.describe(&ui.theme, padded(inside(self.area)).width.into());
        self.scroll(Action::Refresh);
    }

    fn scroll(&mut self, action: Action) {
        let room = usize::from(inside(self.area).height);
        self.top = moved(
            self.top,
            action,
            (self.lines.len() + 1).saturating_sub(room),
            room,
        );
    }

    fn press(mut self: Box<Self>, key: KeyEvent, console: &mut Console) -> Option<Overlay> {
        let switch = self.ready().and_then(|(_, plan)| {
            plan.switches
                .get(SWITCH_KEYS.find(key.code.as_char()?)?)
                .cloned()
        });
        match (self.step, console.ui.keymap.action(&key, COMPOSER), switch) {
            (Step::Sending, ..) => {}
            (Step::Confirming, ..) if key.code == KeyCode::Char('y') => self.send(&mut console.ui),
            (Step::Confirming, ..) => self.step = Step::Composing,
            (_, Some(Action::Escape | Action::Back), _) => return None,
            (_, _, Some(switch)) => {
                switch.flip(&mut self.draft);
                self.keep_draft(&mut console.ui);
                self.plan_again(&console.ui);
            }
            (_, Some(Action::Send | Action::Enter), _) if self.can_send() => {
                self.step = Step::Confirming;
                if self
                    .ready()
                    .is_some_and(|(post_context, _)| post_context.change.pull.is_none())
                {
                    self.send(&mut console.ui);
                }
            }
            (_, Some(Action::NextVerdict), _) => {
                let current = self
                    .draft
                    .verdict
                    .or(self.ready().map(|(_, plan)| plan.suggested));
                self.draft.verdict = Verdict::ALL
                    .into_iter()
                    .cycle()
                    .skip_while(|verdict| current.is_some_and(|current| *verdict != current))
                    .nth(1)
                    .filter(|_| current.is_some());
                self.plan_again(&console.ui);
            }
            (_, Some(action @ (Action::Summary | Action::Guidance)), _) => {
                self.edit(action == Action::Summary, console)
            }
            (_, Some(Action::Copy), _) => self
                .ready()
                .into_iter()
                .for_each(|(_, plan)| console.ui.copy("the review", plan.review.body.clone())),
            (_, action, _) => action.into_iter().for_each(|action| self.scroll(action)),
        }
        Some(self)
    }

    fn draw(&self, buffer: &mut Buffer, ui: &Ui, is_on_top: bool) {
        let more = self
            .lines
            .len()
            .saturating_sub(self.top + usize::from(inside(self.area).height));
        let inner = open_box(
            buffer,
            self.area,
            ui,
            "Verdict",
            &if more > 0 {
                format!("{} more below", count(more, "line"))
            } else {
                String::new()
            },
        );
        match &self.plan {
            None => placeholder(
                buffer,
                inner,
                &ui.theme,
                StyleRole::Dim,
                "Reading the change again…",
            ),
            Some(Err(error)) => put_all(
                buffer,
                inner,
                &paragraph(
                    &format!("✗ {error}"),
                    ui.theme[StyleRole::Error],
                    inner.width.into(),
                ),
            ),
            Some(Ok(_)) => put_all(buffer, inner, &self.lines[self.top..]),
        }
        let is_local = self
            .ready()
            .is_some_and(|(post_context, _)| post_context.change.pull.is_none());
        match (self.step, self.ready()) {
            _ if !is_on_top => {}
            (Step::Sending, _) => ui.draw_hints(buffer, vec![("◐".into(), "posting…")]),
            (Step::Confirming, Some((post_context, plan))) => {
                let question = format!(
                    "posts {} to {} ({});",
                    plan.verdict,
                    post_context.change.target(),
                    count(plan.writes.len(), "write")
                );
                ui.draw_hints(
                    buffer,
                    vec![("y".into(), &question), ("n".into(), "goes back")],
                );
            }
            (_, None) => ui.draw_footer(buffer, &[(Action::Escape, "")]),
            (_, Some((_, plan))) => {
                let hint = |action: Action| (ui.keymap.key(action), action.definition().label);
                let send = (
                    ui.keymap.key(Action::Enter),
                    if is_local { "print" } else { "post" },
                );
                let last = SWITCH_KEYS.chars().take(plan.switches.len()).last();
                let switches = last.map(|last| {
                    (
                        if last == '1' {
                            last.into()
                        } else {
                            format!("1-{last}")
                        },
                        "switch",
                    )
                });
                let hints = (self.can_send().then_some(send).into_iter())
                    .chain([Action::NextVerdict, Action::Summary, Action::Guidance].map(hint))
                    .chain((more > 0).then(|| (ui.keymap.key(Action::Down), "scroll")))
                    .chain(switches)
                    .chain([Action::Copy, Action::Escape].map(hint));
                ui.draw_hints(buffer, hints.collect());
            }
        }
    }
}
