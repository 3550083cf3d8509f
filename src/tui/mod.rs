//! The console: the interactive face of Tribunal.
//!
//! The drawing thread never waits. It turns each *message* (a key, or the result of a job) into a change of state and
//! a list of *effects* (work to do), which worker threads carry out.
//!
//! The modules are layers. Each imports only from those listed after it:
//!
//! 1. `event_loop`, `input`, `workers` and `terminal` receive messages and carry out effects.
//! 2. `commands` says what each action does.
//! 3. `overlay` has the boxes that open above a screen.
//! 4. `console` holds all the state.
//! 5. `backlog` and `review` are the two screens, and `diff`, `findings` and `runs` are the panes of `review`. They
//!    hold state and draw it, and start no work. `summary` has lists that both screens show.
//! 6. The rest are tools: keys, themes, text layout, syntax colours and the types of messages.

mod action;
mod backlog;
mod commands;
mod console;
mod desktop;
mod diff;
mod event_loop;
mod findings;
mod highlight;
mod input;
mod keymap;
mod markdown;
mod marks;
mod message;
mod overlay;
mod paint;
mod review;
mod runs;
mod scroll;
mod suggestion;
mod summary;
pub mod terminal;
mod text;
mod theme;
mod typed_ahead;
mod window;
mod workers;

pub use self::event_loop::{Start, check_settings, is_available, run};
pub use self::keymap::Keymap;
