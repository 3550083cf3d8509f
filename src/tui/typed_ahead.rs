//! Keys that arrive before the screen has caught up with the keys before them.
//!
//! A burst of keys must do what the same keys do slowly. Otherwise a letter meant for a text area that is still
//! opening would decide a finding. So keys wait in a queue while any job has a [`KeyHold`].

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossterm::event::Event;

/// Once keys have waited this long, Esc or quitting discards them.
const DISCARD_AFTER: Duration = Duration::from_millis(500);

/// Keys wait until this is dropped. A job that is dropped without being run therefore blocks nothing.
pub struct KeyHold {
    _count: Arc<()>,
}

#[derive(Default)]
pub struct TypedAhead {
    events: VecDeque<Event>,
    waiting_since: Option<Instant>,
    /// Each [`KeyHold`] has a clone of this.
    holds: Arc<()>,
}

impl TypedAhead {
    pub fn hold(&self) -> KeyHold {
        KeyHold {
            _count: self.holds.clone(),
        }
    }

    pub fn is_held(&self) -> bool {
        Arc::strong_count(&self.holds) > 1
    }

    pub fn push(&mut self, event: Event) {
        if self.events.is_empty() {
            self.waiting_since = Some(Instant::now());
        }
        self.events.push_back(event);
    }

    /// Forgets the waiting keys and the holds on them, if the keys have waited long.
    pub fn discard_if_stuck(&mut self) {
        let has_waited_long = self
            .waiting_since
            .is_some_and(|since| since.elapsed() > DISCARD_AFTER);
        if has_waited_long && !self.events.is_empty() {
            *self = Self::default();
        }
    }

    pub fn peek(&self) -> Option<&Event> {
        self.events.front()
    }

    pub fn pop(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    pub fn has_only_one(&self) -> bool {
        self.events.len() == 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_wait_until_every_hold_is_dropped() {
        let queue = TypedAhead::default();
        let first = queue.hold();
        let second = queue.hold();
        drop(first);
        assert!(queue.is_held());
        drop(second);
        assert!(!queue.is_held());
    }

    #[test]
    fn only_keys_that_have_waited_long_are_discarded() {
        for (waited, is_kept) in [(Duration::ZERO, true), (DISCARD_AFTER * 2, false)] {
            let mut queue = TypedAhead::default();
            let _hold = queue.hold();
            queue.push(Event::Paste("text".into()));
            queue.waiting_since = Some(Instant::now() - waited);
            queue.discard_if_stuck();
            assert_eq!(queue.peek().is_some(), is_kept);
            assert_eq!(queue.is_held(), is_kept);
        }
    }
}
