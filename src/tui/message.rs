//! What reaches the console, and what it asks for. Updates do no I/O: they return effects, and results come back
//! as messages.

use std::sync::Arc;
use std::sync::mpsc::Sender;

use super::console::{Console, Ui};
use super::desktop::Document;
use super::highlight::Wanted;
use super::review::ReviewScreen;
use crate::app::viewing::FileReader;
use crate::app::{App, OpenChange, ResolvedChange};
use crate::error::Result;

/// How long work that nobody waits for leaves every core to the first screen.
pub const AFTER_FIRST_COLOURS: std::time::Duration = std::time::Duration::from_millis(60);

pub type Callback<T> = Box<dyn FnOnce(&mut Console, T) + Send>;
pub type ChangeWork = Box<dyn FnOnce(&mut OpenChange, &Outbox) -> Result<()> + Send>;
pub type ReaderWork = Box<dyn FnOnce(&FileReader, &Outbox) -> Result<()> + Send>;
pub type AppWork = Box<dyn FnOnce(&Arc<App>, &Outbox) -> Result<()> + Send>;

pub enum Message {
    Input(crossterm::event::Event),
    Background {
        is_light: bool,
    },
    /// Something was written to the store.
    Stored,
    Suspend,
    Quit,
    /// The result of some work, ready to be applied.
    Done(Callback<()>),
}

pub enum Effect {
    /// Starts the workers of a change, in place of the last one's.
    Attend(Box<ResolvedChange>, u64),
    /// Quick work on the store, done in order. A later job of the same name replaces one that still waits.
    StoreJob(Option<String>, ChangeWork),
    /// Slow work on the open change, on a thread of its own.
    Task(ChangeWork),
    /// The same, for work that nobody waits for, which gives way to everything else.
    Background(ChangeWork),
    /// Reading files that are wanted on screen.
    Read(ReaderWork),
    /// Reading all the files, behind what is on screen.
    Survey(ReaderWork),
    Colour(Vec<Wanted>),
    /// Slow work that belongs to no open change.
    AppJob(AppWork),
    Copy(String),
    Browse(String),
    Edit(Document, Callback<String>),
    /// Text for standard output, once the console has closed.
    Print(String),
    Suspend,
    Quit,
}

/// How a worker answers.
#[derive(Clone)]
pub struct Outbox {
    pub sender: Sender<Message>,
    /// Which opening of a change the work was for.
    pub epoch: u64,
    /// Cancelled once that change is no longer open.
    pub closed: crate::runtime::Cancel,
}

impl Outbox {
    pub fn console(&self, apply: impl FnOnce(&mut Console) + Send + 'static) {
        // The console may have closed, and then nobody needs the result.
        let _ = self
            .sender
            .send(Message::Done(Box::new(|console, ()| apply(console))));
    }

    /// Applied only if the same change is still open at the same head.
    pub fn review(&self, apply: impl FnOnce(&mut ReviewScreen, &mut Ui) + Send + 'static) {
        let epoch = self.epoch;
        self.console(move |console| {
            if let Some(review) = console
                .review
                .as_mut()
                .filter(|review| review.epoch == epoch)
            {
                apply(review, &mut console.ui);
            }
        });
    }

    /// Shows a failure, whatever is open by now.
    pub fn report(&self, result: Result<()>) {
        if let Err(error) = result {
            self.console(move |console| console.ui.fail(&error));
        }
    }
}
