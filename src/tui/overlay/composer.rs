//! The composer, in which the maintainer chooses a verdict and previews the review, word for word, before posting.

use std::any::Any;

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::composer_text::{PlanPreview, SWITCH_KEYS};
use super::frame::{centred, draw_box};
use crate::app::post::{Draft, ForgeWrite, PostContext, PostPlan};
use crate::domain::text::count;
use crate::domain::verdict::Verdict;
use crate::error::{Error, Result};
use crate::tui::action::{Action, COMPOSER};
use crate::tui::console::{AfterKey, Console, Overlay, Ui};
use crate::tui::keymap::Keymap;
use crate::tui::paint::{inside, more_below, padded, placeholder, put_all};
use crate::tui::scroll::scroll_text;
use crate::tui::text::paragraph;
use crate::tui::theme::StyleRole;
use crate::tui::window::{Hint, Window};

const MAX_WIDTH: u16 = 124;

/// A part of the review that the maintainer writes.
#[derive(Clone, Copy)]
pub enum ComposerText {
    Summary,
    Guidance,
}

/// Work that the composer asks its owner to do.
pub enum ComposerRequest {
    SaveDraft(Draft),
    /// Open an editor on this text.
    Edit(ComposerText, String),
    /// Post the draft, but only if it still gives the writes and the body that were previewed.
    Send {
        draft: Draft,
        writes: Vec<ForgeWrite>,
        body: String,
    },
}

#[derive(Clone, Copy, PartialEq)]
enum ComposerStep {
    Composing,
    Confirming,
    Sending,
}

pub struct Composer {
    /// `None` until it has been read.
    context: Option<Result<PostContext>>,
    plan: Option<Result<PostPlan>>,
    pub draft: Draft,
    step: ComposerStep,
    /// What went wrong with the last attempt to send.
    failure: Option<Error>,
    on_request: fn(&mut Console, ComposerRequest),
    lines: Vec<Line<'static>>,
    area: Rect,
    /// The first visible line.
    top: usize,
}

impl Composer {
    pub fn new(on_request: fn(&mut Console, ComposerRequest)) -> Self {
        Self {
            context: None,
            plan: None,
            draft: Draft::default(),
            step: ComposerStep::Composing,
            failure: None,
            on_request,
            lines: Vec::new(),
            area: Rect::default(),
            top: 0,
        }
    }

    /// Changes the open composer and plans again. Returns `None` if no composer is open.
    pub fn update<T>(ui: &mut Ui, change: impl FnOnce(&mut Self) -> T) -> Option<T> {
        for overlay in &mut ui.overlays {
            let any: &mut dyn Any = overlay.as_mut();
            if let Some(composer) = any.downcast_mut::<Self>() {
                let result = change(composer);
                composer.plan_again(&ui.window);
                return Some(result);
            }
        }
        None
    }

    pub fn set_context(&mut self, context: Result<PostContext>) {
        self.context = Some(context);
    }

    /// Goes back to composing, with `failure` in view.
    pub fn sending_failed(&mut self, failure: Error) {
        self.step = ComposerStep::Composing;
        self.failure = Some(failure);
        self.top = 0;
    }

    fn ready(&self) -> Option<(&PostContext, &PostPlan)> {
        match (&self.context, &self.plan) {
            (Some(Ok(context)), Some(Ok(plan))) => Some((context, plan)),
            _ => None,
        }
    }

    fn plan_again(&mut self, window: &Window) {
        self.plan = match &self.context {
            Some(Ok(context)) => Some(PostPlan::new(context, &self.draft)),
            Some(Err(error)) => Some(Err(error.clone())),
            None => None,
        };
        self.fit(window);
    }

    /// Whether the change has no forge, so that its review is printed and not posted.
    fn is_local(&self) -> bool {
        self.ready()
            .is_some_and(|(context, _)| context.change.pull.is_none())
    }

    fn can_send(&self) -> bool {
        let Some((_, plan)) = self.ready() else {
            return false;
        };
        plan.refusal.is_none() && (self.is_local() || !plan.writes.is_empty())
    }

    fn visible_rows(&self) -> usize {
        inside(self.area).height.into()
    }

    fn lines_below(&self) -> usize {
        self.lines
            .len()
            .saturating_sub(self.top + self.visible_rows())
    }

    fn send(&mut self, console: &mut Console) {
        let Some((_, plan)) = self.ready() else {
            return;
        };
        let request = ComposerRequest::Send {
            draft: self.draft.clone(),
            writes: plan.writes.clone(),
            body: plan.review.body.clone(),
        };
        self.step = ComposerStep::Sending;
        self.failure = None;
        (self.on_request)(console, request);
    }

    fn edit(&self, which: ComposerText, console: &mut Console) {
        let Some((_, plan)) = self.ready() else {
            return;
        };
        let text = match which {
            ComposerText::Summary => &plan.written_summary,
            ComposerText::Guidance => &plan.guidance,
        };
        (self.on_request)(console, ComposerRequest::Edit(which, text.clone()));
    }

    fn next_verdict(&mut self, window: &Window) {
        let suggested = self.ready().map(|(_, plan)| plan.suggested);
        if let Some(current) = self.draft.verdict.or(suggested) {
            let mut from_current = Verdict::ALL
                .into_iter()
                .cycle()
                .skip_while(|verdict| *verdict != current);
            self.draft.verdict = from_current.nth(1);
            self.plan_again(window);
        }
    }

    fn switch_index(key: KeyEvent) -> Option<usize> {
        SWITCH_KEYS.find(key.code.as_char()?)
    }

    fn press_while_composing(&mut self, key: KeyEvent, console: &mut Console) -> AfterKey {
        let action = console.ui.window.keymap.action(&key, COMPOSER);
        if matches!(action, Some(Action::Escape | Action::Back)) {
            return AfterKey::Close;
        }
        if let Some((_, plan)) = self.ready()
            && let Some(index) = Self::switch_index(key)
            && let Some(switch) = plan.switches.get(index).cloned()
        {
            switch.flip(&mut self.draft);
            (self.on_request)(console, ComposerRequest::SaveDraft(self.draft.clone()));
            self.plan_again(&console.ui.window);
            return AfterKey::StayOpen;
        }
        match action {
            Some(Action::Send | Action::Enter) if self.can_send() => {
                if self.is_local() {
                    self.send(console);
                } else {
                    self.step = ComposerStep::Confirming;
                }
            }
            Some(Action::NextVerdict) => self.next_verdict(&console.ui.window),
            Some(Action::Summary) => self.edit(ComposerText::Summary, console),
            Some(Action::Guidance) => self.edit(ComposerText::Guidance, console),
            Some(Action::Copy) => {
                if let Some((_, plan)) = self.ready() {
                    console.ui.copy("the review", plan.review.body.clone());
                }
            }
            Some(action) => self.scroll(action),
            None => {}
        }
        AfterKey::StayOpen
    }

    fn draw_footer(&self, buffer: &mut Buffer, window: &Window) {
        let hints = match (self.step, self.ready()) {
            (ComposerStep::Sending, _) => vec![Hint::new("◐", "posting…")],
            (_, None) => return window.draw_actions(buffer, &[Action::Escape]),
            (ComposerStep::Confirming, Some((context, plan))) => {
                let target = context.change.target();
                let writes = count(plan.writes.len(), "write");
                let question = format!("posts {} to {target} ({writes});", plan.verdict);
                vec![Hint::new("y", question), Hint::new("n", "goes back")]
            }
            (ComposerStep::Composing, Some((_, plan))) => self.composing_hints(plan, window),
        };
        window.draw_footer(buffer, hints);
    }

    fn composing_hints(&self, plan: &PostPlan, window: &Window) -> Vec<Hint> {
        let mut hints = Vec::new();
        if self.can_send() {
            let label = if self.is_local() { "print" } else { "post" };
            hints.push(Hint::new(window.keymap.key(Action::Enter), label));
        }
        for action in [Action::NextVerdict, Action::Summary, Action::Guidance] {
            hints.push(window.hint(action));
        }
        if self.lines_below() > 0 {
            hints.push(Hint::new(window.keymap.key(Action::Down), "scroll"));
        }
        match SWITCH_KEYS.chars().take(plan.switches.len()).last() {
            Some('1') => hints.push(Hint::new("1", "switch")),
            Some(last) => hints.push(Hint::new(format!("1-{last}"), "switch")),
            None => {}
        }
        hints.push(window.hint(Action::Copy));
        hints.push(window.hint(Action::Escape));
        hints
    }
}

impl Overlay for Composer {
    /// Keys that send never wait, because nothing may be sent before it has been shown.
    fn must_wait(&self, key: &KeyEvent, keymap: &Keymap) -> bool {
        let action = keymap.action(key, COMPOSER);
        self.context.is_none()
            && matches!(
                action,
                Some(Action::Summary | Action::Guidance | Action::NextVerdict)
            )
    }

    fn fit(&mut self, window: &Window) {
        self.area = centred(window, MAX_WIDTH, u16::MAX);
        self.lines = match self.ready() {
            Some((context, plan)) => {
                let preview = PlanPreview {
                    context,
                    plan,
                    draft: &self.draft,
                    failure: self.failure.as_ref(),
                    theme: &window.theme,
                };
                preview.lines(padded(inside(self.area)).width.into())
            }
            None => Vec::new(),
        };
        self.top = self
            .top
            .min(self.lines.len().saturating_sub(self.visible_rows()));
    }

    fn scroll(&mut self, action: Action) {
        self.top = scroll_text(self.top, action, self.lines.len(), self.visible_rows());
    }

    fn press(&mut self, key: KeyEvent, console: &mut Console) -> AfterKey {
        match self.step {
            ComposerStep::Composing => return self.press_while_composing(key, console),
            ComposerStep::Confirming if key.code == KeyCode::Char('y') => self.send(console),
            ComposerStep::Confirming => self.step = ComposerStep::Composing,
            ComposerStep::Sending => {}
        }
        AfterKey::StayOpen
    }

    fn draw(&self, buffer: &mut Buffer, window: &Window, is_on_top: bool) {
        let theme = &window.theme;
        let inner = draw_box(
            buffer,
            self.area,
            theme,
            "Verdict",
            &more_below(self.lines_below()),
        );
        match &self.plan {
            None => placeholder(
                buffer,
                inner,
                theme,
                StyleRole::Dim,
                "Reading the change again…",
            ),
            Some(Err(error)) => {
                let lines = paragraph(
                    &format!("✗ {error}"),
                    theme[StyleRole::Error],
                    inner.width.into(),
                );
                put_all(buffer, inner, &lines);
            }
            Some(Ok(_)) => put_all(buffer, inner, &self.lines[self.top..]),
        }
        if is_on_top {
            self.draw_footer(buffer, window);
        }
    }
}
