//! What each action does. Commands change the screens' state, open overlays and start jobs.
//!
//! `dispatch` maps each action to its command, so start reading there.

mod backlog;
pub mod backlog_loading;
pub mod backlog_verifying;
mod conversation;
pub mod dispatch;
mod evidence;
mod excerpts;
mod fields;
mod fixing;
pub mod following;
mod groups;
mod jumping;
mod landing;
pub mod loading;
mod observations;
pub mod opening;
mod overview;
mod posting;
mod reading;
mod running;
mod saving;
mod selection;
mod triage;
mod writing;
