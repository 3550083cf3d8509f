//! How long work reports what it is doing, and how it is stopped.

use crate::runtime::Cancel;

#[derive(Clone, Debug)]
pub enum Progress {
    /// The step that has just begun.
    Stage(String),
    /// One line that a command printed.
    Line(String),
    /// A run's outcome, as soon as it is known.
    Result(String),
}

pub type Listener<'a> = &'a (dyn Fn(Progress) + Sync);

#[derive(Clone, Copy)]
pub struct Watch<'a> {
    pub cancel: &'a Cancel,
    pub listener: Listener<'a>,
}

impl Watch<'_> {
    pub fn stage(&self, text: impl Into<String>) {
        let text = text.into();
        tracing::debug!(stage = text);
        (self.listener)(Progress::Stage(text));
    }
}
