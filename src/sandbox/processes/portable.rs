//! Lists processes on systems that have no `/proc`.

use std::io;

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use super::tree::{ProcessEntry, descendants_of};

#[derive(Default)]
pub struct SysinfoScanner {}

impl SysinfoScanner {
    /// Every process below this one.
    pub fn descendants(&mut self) -> io::Result<Vec<ProcessEntry>> {
        let mut system = System::new().map_err(|error| io::Error::other(error.to_string()))?;
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let mut processes = Vec::new();
        for (id, process) in system.processes() {
            if let Some(parent) = process.parent() {
                processes.push(ProcessEntry {
                    id: id.as_u32().cast_signed(),
                    parent: parent.as_u32().cast_signed(),
                    resident_bytes: process.memory(),
                });
            }
        }
        Ok(descendants_of(std::process::id().cast_signed(), &processes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_is_found() {
        let mut child = std::process::Command::new("sleep")
            .arg("60")
            .spawn()
            .unwrap();
        let found = SysinfoScanner::default().descendants().unwrap();
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(
            found
                .iter()
                .any(|process| process.id == child.id().cast_signed())
        );
    }
}
