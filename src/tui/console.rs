//! All of the console's state: the two screens, and the [`Ui`] that they share.

use std::any::Any;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use crossterm::event::KeyEvent;
use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::widgets::{Clear, Widget};

use super::action::{self, Action, Group};
use super::backlog::BacklogScreen;
use super::keymap::Keymap;
use super::message::{Effect, OpeningId, Outbox, StoreJob, Work};
use super::paint::{placeholder, put};
use super::review::ReviewScreen;
use super::text::paragraph;
use super::theme::{AUTO, StyleRole, Theme};
use super::typed_ahead::{KeyHold, TypedAhead};
use super::window::Window;
use crate::app::{App, OpenChange};
use crate::config::file::ConsoleSettings;
use crate::config::variable;
use crate::domain::target::Target;
use crate::domain::text::clip;
use crate::error::{Error, ErrorKind, Result};

const MIN_COLUMNS: u16 = 30;
const MIN_ROWS: u16 = 8;
const MAX_TAB_WIDTH: u8 = 16;
const NOTICE_LIMIT: usize = 600;

pub struct Console {
    pub ui: Ui,
    pub backlog: Option<BacklogScreen>,
    /// While there is one, it covers the backlog.
    pub review: Option<ReviewScreen>,
    /// The change that is being fetched.
    pub fetching: Option<Target>,
    /// The latest opening of a change, which is the one in `review`.
    pub opening_id: OpeningId,
}

/// What the screens share: the window, the overlays, the notice, and the effects that have been asked for.
pub struct Ui {
    pub window: Window,
    pub settings: ConsoleSettings,
    /// The last one is on top, and takes the keys.
    pub overlays: Vec<Box<dyn Overlay>>,
    /// The text that was left in each prompt, by the prompt's title.
    pub prompt_texts: HashMap<String, String>,
    pub typed_ahead: TypedAhead,
    /// A message that is shown until the next key.
    pub notice: Option<(StyleRole, String)>,
    pub effects: Vec<Effect<Console>>,
    hold_for_next_job: Option<KeyHold>,
    settings_folder: PathBuf,
}

/// A box that opens above a screen.
pub trait Overlay: Any {
    /// Handles a key. The overlay is off the stack meanwhile, and goes back on it unless it closes.
    fn press(&mut self, key: KeyEvent, console: &mut Console) -> AfterKey;

    fn draw(&self, buffer: &mut Buffer, window: &Window, is_on_top: bool);

    /// Called once, before the overlay is first drawn.
    fn on_open(&mut self, _ui: &Ui) {}

    /// Lays the overlay out again for the window's size and theme.
    fn fit(&mut self, _window: &Window) {}

    /// Whether `key` must wait for something that the overlay is still loading.
    fn must_wait(&self, _key: &KeyEvent, _keymap: &Keymap) -> bool {
        false
    }

    fn paste(&mut self, _text: &str, _console: &mut Console) {}

    fn scroll(&mut self, _action: Action) {}
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AfterKey {
    StayOpen,
    Close,
}

impl Ui {
    pub fn new(app: &App, columns: u16, rows: u16) -> Result<Self> {
        let mut settings = app.settings.console.clone();
        settings.tab_width = settings.tab_width.clamp(1, MAX_TAB_WIDTH);
        let window = Window {
            area: Rect::new(0, 0, columns, rows),
            theme: Theme::load(&settings.theme, &app.folders.config)?,
            keymap: Keymap::new(&app.settings.keys)?,
        };
        Ok(Self {
            window,
            settings,
            overlays: Vec::new(),
            prompt_texts: HashMap::new(),
            typed_ahead: TypedAhead::default(),
            notice: None,
            effects: Vec::new(),
            hold_for_next_job: None,
            settings_folder: app.folders.config.clone(),
        })
    }

    /// Whether the theme depends on the terminal's background colour.
    pub fn follows_background(&self) -> bool {
        self.settings.theme == AUTO && variable("NO_COLOR").is_none()
    }

    pub fn switch_theme(&mut self, name: &str) {
        match Theme::load(name, &self.settings_folder) {
            Ok(theme) => self.window.theme = theme,
            Err(error) => self.fail(&error),
        }
        self.fit_overlays();
    }

    pub fn resize(&mut self, columns: u16, rows: u16) {
        self.window.area = Rect::new(0, 0, columns, rows);
        self.fit_overlays();
    }

    fn fit_overlays(&mut self) {
        for overlay in &mut self.overlays {
            overlay.fit(&self.window);
        }
    }

    pub fn effect(&mut self, effect: Effect<Console>) {
        self.effects.push(effect);
    }

    pub fn start(&mut self, work: Work<Console>) {
        self.effect(Effect::Start(work));
    }

    /// Makes later keys wait until the result of the next `store_job`, `task` or `app_job` is on screen.
    pub fn with_keys_queued(&mut self) -> &mut Self {
        self.hold_for_next_job = Some(self.typed_ahead.hold());
        self
    }

    /// Queues quick work on the store. Store jobs run in order.
    pub fn store_job(
        &mut self,
        job: impl FnOnce(&mut OpenChange, &Outbox<Console>) -> Result<()> + Send + 'static,
    ) {
        let hold = self.hold_for_next_job.take();
        self.start(Work::Store(StoreJob {
            name: None,
            job: Box::new(|open, outbox| outbox.release_after(hold, || job(open, outbox))),
        }));
    }

    /// Queues a store job that replaces any waiting job with the same name.
    pub fn named_store_job(
        &mut self,
        name: &str,
        job: impl FnOnce(&mut OpenChange, &Outbox<Console>) -> Result<()> + Send + 'static,
    ) {
        self.start(Work::Store(StoreJob {
            name: Some(name.into()),
            job: Box::new(job),
        }));
    }

    /// Starts slow work on the open change.
    pub fn task(
        &mut self,
        job: impl FnOnce(&mut OpenChange, &Outbox<Console>) -> Result<()> + Send + 'static,
    ) {
        let hold = self.hold_for_next_job.take();
        self.start(Work::Task(Box::new(|open, outbox| {
            outbox.release_after(hold, || job(open, outbox))
        })));
    }

    /// Starts slow work that needs no open change.
    pub fn app_job(
        &mut self,
        job: impl FnOnce(&Arc<App>, &Outbox<Console>) -> Result<()> + Send + 'static,
    ) {
        let hold = self.hold_for_next_job.take();
        self.start(Work::App(Box::new(|app, outbox| {
            outbox.release_after(hold, || job(app, outbox))
        })));
    }

    pub fn say(&mut self, text: impl Into<String>) {
        self.notice = Some((StyleRole::Accent, text.into()));
    }

    pub fn fail(&mut self, error: &Error) {
        let role = if error.kind == ErrorKind::Cancelled {
            StyleRole::Warning
        } else {
            StyleRole::Error
        };
        self.notice = Some((role, format!("✗ {error}")));
    }

    /// Puts `text` on the clipboard, and says that `what` was copied.
    pub fn copy(&mut self, what: &str, text: String) {
        self.say(format!("copied {what}"));
        self.effect(Effect::Copy(text));
    }

    pub fn show(&mut self, overlay: impl Overlay) {
        self.notice = None;
        self.insert_overlay(self.overlays.len(), Box::new(overlay));
    }

    /// Shows an overlay that the user did not ask for. It goes under any open overlay, so that it takes no key that
    /// was meant for that one.
    pub fn show_behind(&mut self, overlay: impl Overlay) {
        self.insert_overlay(0, Box::new(overlay));
    }

    fn insert_overlay(&mut self, depth: usize, mut overlay: Box<dyn Overlay>) {
        overlay.on_open(self);
        overlay.fit(&self.window);
        self.overlays.insert(depth, overlay);
    }
}

impl Outbox<Console> {
    /// Replies to the review screen, but only if the same opening of the change is still on it.
    pub fn reply_to_review(&self, apply: impl FnOnce(&mut ReviewScreen, &mut Ui) + Send + 'static) {
        let opening_id = self.opening_id;
        self.reply(move |console| {
            if console.opening_id == opening_id {
                console.with_review(apply);
            }
        });
    }

    /// Runs `job`, and drops `hold` once the drawing thread has applied all of the job's replies.
    fn release_after(&self, hold: Option<KeyHold>, job: impl FnOnce() -> Result<()>) -> Result<()> {
        let result = job();
        if let Some(hold) = hold {
            self.reply(|_| drop(hold));
        }
        result
    }
}

impl Console {
    pub fn new(ui: Ui) -> Self {
        Self {
            ui,
            backlog: None,
            review: None,
            fetching: None,
            opening_id: OpeningId::default(),
        }
    }

    pub fn with_review(&mut self, apply: impl FnOnce(&mut ReviewScreen, &mut Ui)) {
        if let Some(review) = &mut self.review {
            apply(review, &mut self.ui);
        }
    }

    pub fn with_backlog(&mut self, apply: impl FnOnce(&mut BacklogScreen, &mut Ui)) {
        if let Some(backlog) = &mut self.backlog {
            apply(backlog, &mut self.ui);
        }
    }

    pub fn cancel_runs(&mut self) {
        if let Some(review) = &mut self.review {
            review.runs.cancel();
        }
    }

    /// The groups of actions that work on the current screen.
    pub fn action_groups(&self) -> &'static [Group] {
        if self.review.is_some() {
            action::REVIEW
        } else {
            action::BACKLOG
        }
    }

    pub fn draw(&self, frame: &mut Frame<'_>) {
        let window = &self.ui.window;
        let area = frame.area();
        let buffer = frame.buffer_mut();
        // The terminal can change size before the message that says so arrives.
        if area != window.area {
            return;
        }
        if area.width < MIN_COLUMNS || area.height < MIN_ROWS {
            placeholder(
                buffer,
                area,
                &window.theme,
                StyleRole::Dim,
                "Make the window larger.",
            );
            return;
        }
        let overlays = &self.ui.overlays;
        if let Some(review) = &self.review {
            review.draw(buffer, window, overlays.is_empty());
        } else if let Some(backlog) = &self.backlog {
            backlog.draw(buffer, window, overlays.is_empty());
        }
        for (index, overlay) in overlays.iter().enumerate() {
            overlay.draw(buffer, window, index + 1 == overlays.len());
        }
        if let Some(target) = &self.fetching {
            self.draw_notice(buffer, StyleRole::Accent, &format!("opening {target}…"));
        } else if let Some((role, text)) = &self.ui.notice {
            self.draw_notice(buffer, *role, text);
        }
    }

    /// The notice ends on the panes' bottom border, so that nothing moves. If a warning is there, it ends one row up.
    fn draw_notice(&self, buffer: &mut Buffer, role: StyleRole, text: &str) {
        let Window { area, theme, .. } = &self.ui.window;
        let lines = paragraph(
            &clip(text, NOTICE_LIMIT),
            theme[role],
            usize::from(area.width) - 6,
        );
        let border = area.bottom() - 2;
        let last_row = if self.has_warning() {
            border - 1
        } else {
            border
        };
        for (y, mut line) in (1..=last_row).rev().zip(lines.into_iter().rev()) {
            line.spans.insert(0, " ".into());
            line.push_span(" ");
            if y < border {
                Clear.render(Rect::new(1, y, area.width - 2, 1), buffer);
            }
            put(
                buffer,
                Rect::new(2, y, area.width - 4, 1),
                &line.style(Style::reset()),
            );
        }
    }

    fn has_warning(&self) -> bool {
        match (&self.review, &self.backlog) {
            (Some(review), _) => review.warning(&self.ui.window).is_some(),
            (None, Some(backlog)) => backlog.warning().is_some(),
            (None, None) => false,
        }
    }
}
