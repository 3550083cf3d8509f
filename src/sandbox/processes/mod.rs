//! Finds a job's processes, which are the descendants of its supervisor.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(test, not(target_os = "linux")))]
mod portable;
mod tree;

#[cfg(target_os = "linux")]
pub(super) use self::linux::{ProcFsScanner as ProcessScanner, is_descendant, is_descendant_group};
#[cfg(not(target_os = "linux"))]
pub(super) use self::portable::SysinfoScanner as ProcessScanner;
