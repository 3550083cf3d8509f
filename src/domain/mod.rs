//! The model and its rules. Nothing here does I/O.
//!
//! A source makes a [`claim::Claim`]. The maintainer's [`log::Log`] holds decisions on claims, and a [`run::Run`] is
//! evidence for them. The [`finding_set::FindingSet`] combines all three into findings. The [`gate`] says what the runs
//! allow, and [`verdict`] what to suggest.

pub mod agreement;
pub mod anchor;
pub mod answer;
pub mod backlog;
pub mod change;
pub mod claim;
pub mod confidence;
pub mod conversation;
pub mod definition_lines;
pub mod diagnostic;
pub mod diff;
pub mod evidence;
pub mod failure_groups;
pub mod filter;
pub mod finding;
mod finding_builder;
pub mod finding_set;
pub mod floor;
pub mod folds;
pub mod gate;
pub mod ids;
pub mod issue;
pub mod line_evidence;
pub mod lines;
pub mod log;
pub mod marker;
pub mod observations;
pub mod origin;
pub mod packages;
pub mod path;
pub mod pattern;
pub mod progress;
pub mod review;
pub mod risk;
pub mod risk_class;
pub mod role;
pub mod rule;
pub mod run;
mod run_evidence;
pub mod second_round;
pub mod suggestion;
pub mod target;
mod test_result;
pub mod text;
pub mod unattended;
pub mod verdict;
pub mod withheld;
