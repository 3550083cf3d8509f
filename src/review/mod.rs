//! The parts of Tribunal's own review. `app::review` runs them in order.
//!
//! [`subject`] reads the change, and [`corpus`] the rest of the head. [`checks`] find problems without a model.
//! [`context`] finds the unchanged code that the change affects. [`chunks`] and [`prompts`] prepare the diff and that
//! code for a model, and [`replies`] checks what the model answers.

pub mod checks;
pub mod chunks;
pub mod code;
pub mod context;
pub mod corpus;
pub mod names;
pub mod observed;
pub mod prompts;
pub mod proof_examples;
pub mod proposed_fix;
pub mod replies;
mod secret_files;
mod shared_state;
pub mod subject;
mod tested_code;
