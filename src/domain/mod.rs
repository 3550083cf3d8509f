//! The model and its rules. Nothing here does I/O.
//!
//! A source makes a [`claim::Claim`]. The maintainer's [`log::Log`] rules on claims, and a [`run::Run`] is
//! evidence for them. The [`docket::Docket`] folds all three into findings, and [`review`] turns those into
//! the text that is posted.

pub mod agreement;
pub mod anchor;
pub mod answer;
pub mod backlog;
pub mod change;
pub mod claim;
pub mod confidence;
pub mod conversation;
pub mod defuse;
pub mod diff;
pub mod filter;
pub mod finding;
pub mod finding_set;
pub mod floor;
pub mod ids;
pub mod issue;
pub mod log;
pub mod path;
pub mod pattern;
pub mod review;
pub mod risk;
pub mod role;
pub mod run;
pub mod target;
pub mod text;
pub mod unattended;
pub mod verdict;
