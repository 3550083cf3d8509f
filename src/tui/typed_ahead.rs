//! Keys that arrive before the screen has caught up with the ones before them.
//!
//! A burst of keys must do what the same keys do slowly, or a letter meant for a text area would decide a finding.
//! So a key waits while there is work under way that can change what it acts on.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyCode};

use super::action::Action;
use super::console::Console;
use super::message::Outbox;

/// Once keys have waited this long, Esc or quitting gives them up.
const PATIENCE: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct TypedAhead {
    events: VecDeque<Event>,
    waiting_since: Option<Instant>,
    /// Shared with each work that keys wait for, so that work which is dropped unrun holds nothing up.
    holds: Arc<()>,
    next: Hold,
}

#[derive(Default)]
pub struct Hold(Option<Arc<()>>);

impl Hold {
    /// Lets go once all that the work has sent is applied.
    pub fn until<T>(self, result: T, outbox: &Outbox) -> T {
        self.0
            .into_iter()
            .for_each(|hold| outbox.console(|_| drop(hold)));
        result
    }
}

impl TypedAhead {
    pub fn hold_for_next_work(&mut self) {
        self.next = Hold(Some(self.holds.clone()));
    }

    pub fn hold(&mut self) -> Hold {
        std::mem::take(&mut self.next)
    }
}

impl Console {
    pub(super) fn take_typed(&mut self, event: Event) {
        let quits = |event: &Event| {
            event
                .as_key_event()
                .is_some_and(|key| self.action_of(&key) == Some(Action::Quit))
        };
        let leaves = quits(&event)
            || event
                .as_key_event()
                .is_some_and(|key| key.code == KeyCode::Esc);
        let ahead = &mut self.ui.typed_ahead;
        if ahead.events.is_empty() {
            ahead.waiting_since = Some(Instant::now());
        } else if leaves
            && ahead
                .waiting_since
                .is_some_and(|since| since.elapsed() > PATIENCE)
        {
            *ahead = TypedAhead::default();
        }
        self.ui.typed_ahead.events.push_back(event);
    }

    pub(super) fn next_typed(&mut self) -> Option<Event> {
        let must_wait = self.must_wait(self.ui.typed_ahead.events.front()?);
        self.ui.typed_ahead.events.pop_front_if(|_| !must_wait)
    }

    fn must_wait(&self, event: &Event) -> bool {
        let key = event.as_key_event();
        let action = key.and_then(|key| self.action_of(&key));
        let is_last = self.ui.typed_ahead.events.len() == 1;
        let leaves = matches!(action, Some(Action::Quit | Action::Suspend));
        match (self.ui.overlays.last(), &self.review) {
            _ if leaves && is_last => false,
            _ if Arc::strong_count(&self.ui.typed_ahead.holds) > 1 => true,
            (Some(overlay), _) => key.is_some_and(|key| overlay.is_unready_for(&key, &self.ui)),
            (None, Some(review)) => action.is_some_and(|action| review.is_unready_for(action)),
            (None, None) => false,
        }
    }
}
