//! What passes between the drawing thread and the workers: *effects* go out, and *messages* come back.
//!
//! A *job* is a closure that a worker runs. It answers with a *reply*: a closure that the drawing thread applies to
//! its state. `S` is the type of that state.

use std::sync::Arc;
use std::sync::mpsc::Sender;

use crossterm::event::Event;

use super::desktop::EditorFile;
use super::highlight::ColourRequest;
use crate::app::viewing::FileReader;
use crate::app::{App, OpenChange, ResolvedChange};
use crate::error::{Error, Result};

pub type AppJob<S> = Box<dyn FnOnce(&Arc<App>, &Outbox<S>) -> Result<()> + Send>;
pub type ChangeJob<S> = Box<dyn FnOnce(&mut OpenChange, &Outbox<S>) -> Result<()> + Send>;
pub type ReaderJob<S> = Box<dyn FnOnce(&FileReader, &Outbox<S>) -> Result<()> + Send>;
/// Takes the text as the user's editor left it.
pub type AfterEditing<S> = Box<dyn FnOnce(&mut S, String)>;

/// Counts the times that a change has been opened, so that a late reply for an earlier opening can be ignored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OpeningId(u64);

impl OpeningId {
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

pub enum Message<S> {
    Input(Event),
    /// The terminal has reported its background colour.
    Background {
        is_light: bool,
    },
    /// This or another process has written to the store.
    StoreChanged,
    Reply(Box<dyn FnOnce(&mut S) + Send>),
    /// A job has failed.
    Failed(Error),
    Suspend,
    Quit,
}

/// Quick work on the store. These jobs run one at a time, in order.
pub struct StoreJob<S> {
    /// A later job with the same name replaces this one, if this one has not started.
    pub name: Option<String>,
    pub job: ChangeJob<S>,
}

/// Work for another thread.
pub enum Work<S> {
    /// Starts the workers of a change, in place of those of the last change.
    SwitchChange(Box<ResolvedChange>, OpeningId),
    Store(StoreJob<S>),
    /// Slow work on the open change, on a thread of its own.
    Task(ChangeJob<S>),
    /// The same at low priority, for work that nobody waits for.
    LowPriorityTask(ChangeJob<S>),
    /// Reads files that are wanted on screen.
    ReadVisible(ReaderJob<S>),
    /// Reads all the files, at low priority.
    ReadAll(ReaderJob<S>),
    Colour(Vec<ColourRequest>),
    /// Slow work that belongs to no open change.
    App(AppJob<S>),
    Browse(String),
}

pub enum Effect<S> {
    Start(Work<S>),
    Copy(String),
    Edit(EditorFile, AfterEditing<S>),
    /// Text for standard output, once the console has closed.
    Print(String),
    Suspend,
    Quit,
}

/// How a worker sends messages to the drawing thread.
pub struct Outbox<S> {
    sender: Sender<Message<S>>,
    /// The opening that the worker serves.
    pub opening_id: OpeningId,
}

// A derived `Clone` would require `S: Clone`.
impl<S> Clone for Outbox<S> {
    fn clone(&self) -> Self {
        Self {
            sender: self.sender.clone(),
            opening_id: self.opening_id,
        }
    }
}

impl<S> Outbox<S> {
    pub fn new(sender: Sender<Message<S>>) -> Self {
        Self {
            sender,
            opening_id: OpeningId::default(),
        }
    }

    pub fn send(&self, message: Message<S>) {
        if self.sender.send(message).is_err() {
            tracing::debug!("a message was dropped, because the console has closed");
        }
    }

    pub fn reply(&self, apply: impl FnOnce(&mut S) + Send + 'static) {
        self.send(Message::Reply(Box::new(apply)));
    }

    /// Shows the error, if there is one, whichever screen is open by now.
    pub fn report(&self, result: Result<()>) {
        if let Err(error) = result {
            self.send(Message::Failed(error));
        }
    }
}
