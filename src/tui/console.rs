//! The console's state: its screens, the overlays above them, and how a message reaches each.

use std::collections::HashMap;
use std::sync::Arc;

use crossterm::event::{Event, KeyEvent, MouseEventKind};
use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::{Clear, Widget};

use super::action::{self, Action};
use super::backlog::BacklogScreen;
use super::keymap::Keymap;
use super::message::{Effect, Message, Outbox};
use super::overlay::{self, Overlay, Pager};
use super::paint;
use super::review::{FirstScreen, ReviewScreen};
use super::theme::{AUTO, StyleRole, Theme};
use super::typed_ahead::TypedAhead;
use crate::app::backlog::{Backlog, BacklogQuery};
use crate::app::open;
use crate::app::stats;
use crate::app::{App, OpenChange};
use crate::config::{file, variable};
use crate::domain::target::Target;
use crate::error::{Error, ErrorKind, Result};

const SMALLEST: (u16, u16) = (30, 8);

/// What every screen shares.
pub struct Ui {
    pub theme: Theme,
    pub keymap: Keymap,
    pub settings: file::ConsoleSettings,
    pub area: Rect,
    /// The last is on top, and takes the keys.
    pub overlays: Vec<Overlay>,
    /// What was left in each prompt, by its title.
    pub typed: HashMap<String, String>,
    /// Shown until the next key.
    notice: Option<(StyleRole, String)>,
    pub typed_ahead: TypedAhead,
    effects: Vec<Effect>,
    app: Arc<App>,
}

pub struct Console {
    pub ui: Ui,
    pub backlog: Option<BacklogScreen>,
    pub review: Option<ReviewScreen>,
    /// The change that is being fetched.
    pub opening: Option<Target>,
    epochs: u64,
}

impl Ui {
    pub fn new(app: &Arc<App>, columns: u16, rows: u16) -> Result<Self> {
        let mut settings = app.settings.console.clone();
        settings.tab_width = settings.tab_width.clamp(1, 16);
        let (theme, keymap) = (
            Theme::load(&settings.theme, &app.folders.config)?,
            Keymap::new(&app.settings.keys)?,
        );
        Ok(Self {
            theme,
            keymap,
            settings,
            area: Rect::new(0, 0, columns, rows),
            overlays: Vec::new(),
            typed: HashMap::new(),
            notice: None,
            typed_ahead: TypedAhead::default(),
            effects: Vec::new(),
            app: app.clone(),
        })
    }

    pub fn follows_background(&self) -> bool {
        self.settings.theme == AUTO && variable("NO_COLOR").is_none()
    }

    pub fn effect(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    /// Has the next work that is asked for hold back later keys until its result is on screen.
    pub fn holding_keys(&mut self) -> &mut Self {
        self.typed_ahead.hold_for_next_work();
        self
    }

    pub fn store_job(
        &mut self,
        work: impl FnOnce(&mut OpenChange, &Outbox) -> Result<()> + Send + 'static,
    ) {
        let hold = self.typed_ahead.hold();
        self.effect(Effect::StoreJob(
            None,
            Box::new(|open, outbox| hold.until(work(open, outbox), outbox)),
        ));
    }

    pub fn task(
        &mut self,
        work: impl FnOnce(&mut OpenChange, &Outbox) -> Result<()> + Send + 'static,
    ) {
        let hold = self.typed_ahead.hold();
        self.effect(Effect::Task(Box::new(|open, outbox| {
            hold.until(work(open, outbox), outbox)
        })));
    }

    pub fn app_job(
        &mut self,
        work: impl FnOnce(&Arc<App>, &Outbox) -> Result<()> + Send + 'static,
    ) {
        let hold = self.typed_ahead.hold();
        self.effect(Effect::AppJob(Box::new(|app, outbox| {
            hold.until(work(app, outbox), outbox)
        })));
    }

    pub fn say(&mut self, text: impl Into<String>) {
        self.notice = Some((StyleRole::Accent, text.into()));
    }

    pub fn fail(&mut self, error: &Error) {
        self.notice = Some((
            if error.kind == ErrorKind::Cancelled {
                StyleRole::Warning
            } else {
                StyleRole::Error
            },
            format!("✗ {error}"),
        ));
    }

    pub fn show(&mut self, mut overlay: impl overlay::Layer + 'static) {
        overlay.fit(self);
        self.notice = None;
        self.overlays.push(Box::new(overlay));
    }

    /// For what arrives unasked: it waits under whatever is open, so that it takes no key meant for that.
    pub fn show_behind(&mut self, mut overlay: impl overlay::Layer + 'static) {
        overlay.fit(self);
        self.overlays.insert(0, Box::new(overlay));
    }

    pub fn copy(&mut self, what: &str, text: String) {
        self.say(format!("copied {what}"));
        self.effect(Effect::Copy(text));
    }

    /// The area between the header and the footer.
    pub fn body(&self) -> Rect {
        Rect {
            y: 1,
            height: self.area.height.saturating_sub(2),
            ..self.area
        }
    }

    /// Offers `actions`, each under its own label unless another is given.
    pub fn draw_footer(&self, buffer: &mut Buffer, actions: &[(Action, &str)]) {
        let hints = actions.iter().filter_map(|(action, label)| {
            Some((
                self.keymap.keys(*action).next()?,
                if label.is_empty() {
                    action.definition().label
                } else {
                    label
                },
            ))
        });
        self.draw_hints(buffer, hints.collect());
    }

    /// Shows as many keys and labels as fit, and always the last.
    pub fn draw_hints(&self, buffer: &mut Buffer, hints: Vec<(String, &str)>) {
        let spans = |(key, label)| {
            [
                self.theme.span(StyleRole::Accent, format!(" {key}")),
                self.theme.span(StyleRole::Dim, format!(" {label} ")),
            ]
        };
        let mut hints: Vec<_> = hints.into_iter().map(spans).collect();
        while hints.len() > 1
            && hints
                .iter()
                .flatten()
                .map(|span| paint::width(&span.content))
                .sum::<usize>()
                > self.area.width.into()
        {
            hints.remove(hints.len() - 2);
        }
        let row = Rect {
            y: self.area.bottom() - 1,
            height: 1,
            ..self.area
        };
        Clear.render(row, buffer);
        paint::put(buffer, row, &Line::from(hints.concat()));
    }
}

impl Console {
    pub fn new(ui: Ui) -> Self {
        Self {
            ui,
            backlog: None,
            review: None,
            opening: None,
            epochs: 0,
        }
    }

    pub fn show_backlog(&mut self, choice: BacklogQuery, cached: Backlog) {
        self.backlog = Some(BacklogScreen::new(choice, cached, &mut self.ui));
    }

    /// A change that is open already keeps its place on screen.
    pub fn show_review(&mut self, first: FirstScreen, runs_by_itself: bool) {
        self.epochs += 1;
        self.stop_work();
        let mut review = ReviewScreen::new(first, self.epochs, runs_by_itself, &mut self.ui);
        if let Some(before) = self
            .review
            .take()
            .filter(|before| before.opened.change.key == review.opened.change.key)
        {
            review.resume(before);
        }
        (self.review, self.opening) = (Some(review), None);
    }

    pub fn open(&mut self, target: Target, is_fresh: bool) {
        self.opening = Some(target.clone());
        let rows = self.ui.area.height;
        self.ui.app_job(move |app, outbox| {
            let opened = if is_fresh {
                open::resolve(app, &target)
            } else {
                open::resolve_from_cache_first(app, &target)
            };
            let first = opened.and_then(|opened| FirstScreen::read(opened, rows));
            outbox.console(move |console| {
                match (console.opening.take_if(|wanted| *wanted == target), first) {
                    (None, _) => {}
                    (_, Ok(first)) => console.show_review(first, false),
                    (_, Err(error)) => console.ui.fail(&error),
                }
            });
            Ok(())
        });
    }

    pub fn stop_work(&mut self) {
        self.review
            .iter_mut()
            .for_each(|review| review.runs.cancel());
    }

    /// Leaves the change: for the backlog if there is one, and there for the next change if `go_on`.
    pub fn leave_review(&mut self, go_on: bool) {
        self.stop_work();
        self.ui.overlays.clear();
        let Some(backlog) = &mut self.backlog else {
            return self.ui.effect(Effect::Quit);
        };
        let left = self.review.take().map(|review| review.opened.change.key);
        backlog.reload(&mut self.ui);
        if let Some(next) = left
            .filter(|_| go_on)
            .and_then(|left| backlog.select_after(&left, &mut self.ui))
        {
            self.open(next, false);
        }
    }

    pub fn with_review(&mut self, work: impl FnOnce(&mut ReviewScreen, &mut Ui)) {
        if let Some(review) = &mut self.review {
            work(review, &mut self.ui);
        }
    }

    pub fn update(&mut self, message: Message) {
        match message {
            Message::Input(event @ (Event::Key(_) | Event::Paste(_))) => {
                self.take_typed(event);
                return self.play_typed();
            }
            Message::Input(Event::Mouse(mouse)) => {
                match (
                    mouse.kind,
                    self.review.as_mut().filter(|_| self.ui.overlays.is_empty()),
                ) {
                    (_, Some(review)) => review.point(mouse, &mut self.ui),
                    (MouseEventKind::ScrollDown, _) => self.steer(Action::Down),
                    (MouseEventKind::ScrollUp, _) => self.steer(Action::Up),
                    (MouseEventKind::Down(_), _) if self.ui.overlays.is_empty() => {
                        super::backlog::click(self, mouse.row)
                    }
                    _ => {}
                }
            }
            Message::Input(Event::Resize(columns, rows)) => {
                self.ui.area = Rect::new(0, 0, columns, rows);
                overlay::fit_all(&mut self.ui);
            }
            Message::Input(Event::FocusGained) => self.with_review(ReviewScreen::reload),
            Message::Input(Event::FocusLost) => {}
            Message::Background { is_light } if self.ui.follows_background() => {
                let folder = self.ui.app.folders.config.clone();
                match Theme::load(if is_light { "light" } else { "dark" }, &folder) {
                    Ok(theme) => self.ui.theme = theme,
                    Err(error) => self.ui.fail(&error),
                }
                overlay::fit_all(&mut self.ui);
            }
            Message::Background { .. } => {}
            Message::Stored => match (&mut self.review, &mut self.backlog) {
                (Some(review), _) => review.reload(&mut self.ui),
                (None, Some(backlog)) => backlog.reload(&mut self.ui),
                (None, None) => {}
            },
            Message::Suspend => self.ui.effect(Effect::Suspend),
            Message::Quit => self.ui.effect(Effect::Quit),
            Message::Done(apply) => apply(self, ()),
        }
        self.fit();
        self.play_typed();
    }

    fn play_typed(&mut self) {
        while let Some(event) = self.next_typed() {
            match event {
                Event::Key(key) => self.press(key),
                Event::Paste(text) => overlay::paste(self, &text),
                _ => {}
            }
            self.fit();
        }
    }

    fn fit(&mut self) {
        self.with_review(|review, ui| review.fit(ui));
    }

    /// What a key does on the screen, if no overlay takes it.
    pub(super) fn action_of(&self, key: &KeyEvent) -> Option<Action> {
        self.ui.keymap.action(
            key,
            if self.review.is_some() {
                action::REVIEW
            } else {
                action::BACKLOG
            },
        )
    }

    /// Asks for whatever the screen now needs, and returns all that has been asked for.
    pub fn settle(&mut self) -> Vec<Effect> {
        self.with_review(ReviewScreen::request_what_shows);
        std::mem::take(&mut self.ui.effects)
    }

    fn press(&mut self, key: KeyEvent) {
        self.ui.notice = None;
        match self.action_of(&key) {
            Some(action @ (Action::Quit | Action::Suspend))
                if self.ui.overlays.is_empty() || !key.modifiers.is_empty() =>
            {
                self.act(action)
            }
            _ if !self.ui.overlays.is_empty() => overlay::press(self, key),
            Some(action) => self.act(action),
            None => {}
        }
    }

    fn steer(&mut self, action: Action) {
        match self.ui.overlays.last_mut() {
            Some(overlay) => overlay.scroll(action),
            None => self.act(action),
        }
    }

    pub fn act(&mut self, action: Action) {
        match action {
            Action::Quit => self.ui.effect(Effect::Quit),
            Action::Suspend => self.ui.effect(Effect::Suspend),
            Action::Help => overlay::menus::help(self),
            Action::Palette => overlay::menus::palette(self),
            Action::Stats => self.ui.holding_keys().app_job(|app, outbox| {
                let chart = stats::collect(app)?.chart();
                outbox.console(move |console| console.ui.show(Pager::plain("Your record", chart)));
                Ok(())
            }),
            Action::Queue => overlay::queue::show(self.ui.holding_keys()),
            Action::Escape | Action::Back if self.opening.is_some() => self.opening = None,
            Action::Back if self.review.is_some() => self.leave_review(false),
            Action::Back => self.ui.effect(Effect::Quit),
            Action::Refresh if self.review.is_some() => self
                .review
                .as_ref()
                .map(|review| review.opened.change.target())
                .into_iter()
                .for_each(|target| self.open(target, true)),
            _ if self.review.is_some() => self.with_review(|review, ui| review.act(action, ui)),
            _ => super::backlog::act(self, action),
        }
    }

    pub fn draw(&self, frame: &mut Frame<'_>) {
        let (ui, area) = (&self.ui, frame.area());
        let buffer = frame.buffer_mut();
        // The terminal can change size before its message arrives.
        if area != ui.area {
            return;
        }
        if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
            return paint::placeholder(
                buffer,
                area,
                &ui.theme,
                StyleRole::Dim,
                "Make the window larger.",
            );
        }
        match (&self.review, &self.backlog) {
            (Some(review), _) => review.draw(buffer, ui),
            (None, Some(backlog)) => backlog.draw(buffer, ui),
            (None, None) => {}
        }
        ui.overlays
            .iter()
            .enumerate()
            .for_each(|(at, overlay)| overlay.draw(buffer, ui, at + 1 == ui.overlays.len()));
        let opening = self
            .opening
            .as_ref()
            .map(|target| (StyleRole::Accent, format!("opening {target}…")));
        if let Some((role, text)) = opening.as_ref().or(ui.notice.as_ref()) {
            let lines = paint::paragraph(
                &crate::domain::text::clip(text, 600),
                ui.theme[*role],
                usize::from(area.width) - 6,
            );
            let warning = match &self.review {
                Some(review) => review.warning(ui),
                None => self.backlog.as_ref().and_then(BacklogScreen::warning),
            };
            // It lies on the panes' bottom border, so that nothing moves, or just above a warning that is there.
            for (y, mut line) in (1..area.bottom() - 1 - u16::from(warning.is_some()))
                .rev()
                .zip(lines.into_iter().rev())
            {
                line.spans.insert(0, " ".into());
                line.push_span(" ");
                if y < area.bottom() - 2 {
                    Clear.render(Rect::new(1, y, area.width - 2, 1), buffer);
                }
                paint::put(
                    buffer,
                    Rect::new(2, y, area.width - 4, 1),
                    &line.style(Style::reset()),
                );
            }
        }
    }
}

/// Where a movement leaves position `at` of `total`, with `page` rows on screen. Other actions leave it alone.
pub fn moved(at: usize, action: Action, total: usize, page: usize) -> usize {
    let half = (page / 2).max(1);
    let wanted = match action {
        Action::Down => at + 1,
        Action::Up => at.saturating_sub(1),
        Action::PageDown => at + half,
        Action::PageUp => at.saturating_sub(half),
        Action::Top => 0,
        Action::Bottom => total,
        _ => at,
    };
    wanted.min(total.saturating_sub(1))
}
