//! Lists processes from `/proc`.

use std::collections::HashSet;
use std::io;
use std::os::unix::fs::DirEntryExt;

use super::tree::{ProcessEntry, descendants_of};

/// Lists this process's descendants again and again. It reads about each unrelated process only once.
#[derive(Default)]
pub struct ProcFsScanner {
    /// The id of each, with the inode of its folder in `/proc`. The inode changes when an id is used again.
    unrelated: HashSet<(i32, u64)>,
}

impl ProcFsScanner {
    /// Every process below this one.
    pub fn descendants(&mut self) -> io::Result<Vec<ProcessEntry>> {
        let mut unrelated = HashSet::new();
        let mut candidates = Vec::new();
        for key in list_processes()? {
            let (id, _) = key;
            if self.unrelated.contains(&key) {
                unrelated.insert(key);
            } else if let Some(status) = ProcessStatus::read(id) {
                candidates.push((key, status.entry(id)));
            }
        }
        let entries: Vec<ProcessEntry> = candidates.iter().map(|(_, entry)| *entry).collect();
        let descendants = descendants_of(own_id(), &entries);
        let own: HashSet<i32> = descendants.iter().map(|process| process.id).collect();
        for (key, entry) in candidates {
            // A descendant is missed if its parent ends during the scan, so it is checked again before it is ruled out.
            if !own.contains(&entry.id) && is_descendant(entry.id) == Some(false) {
                unrelated.insert(key);
            }
        }
        self.unrelated = unrelated;
        Ok(descendants)
    }
}

/// Whether a process or thread is below this process. `None` if it does not exist.
pub fn is_descendant(id: i32) -> Option<bool> {
    const ATTEMPTS: usize = 3;
    // If an ancestor ends during the walk, the process has a new parent, and the walk starts again.
    (0..ATTEMPTS).find_map(|_| walk_to_this_process(id))
}

fn walk_to_this_process(mut id: i32) -> Option<bool> {
    while id != 0 {
        id = ProcessStatus::read(id)?.parent;
        if id == own_id() {
            return Some(true);
        }
    }
    Some(false)
}

/// Whether a process group is the job's. `None` if it has no members.
///
/// One member decides it: a group lies within one session, and the job shares a session only with its supervisor,
/// whose group it cannot join.
pub fn is_descendant_group(group: i32) -> io::Result<Option<bool>> {
    for (id, _) in list_processes()? {
        if ProcessStatus::read(id).is_some_and(|status| status.group == group)
            && let Some(is_own) = is_descendant(id)
        {
            return Ok(Some(is_own));
        }
    }
    Ok(None)
}

fn own_id() -> i32 {
    std::process::id().cast_signed()
}

/// The id of every process, with the inode of its folder.
fn list_processes() -> io::Result<Vec<(i32, u64)>> {
    let mut processes = Vec::new();
    for entry in std::fs::read_dir("/proc")? {
        let entry = entry?;
        if let Ok(id) = entry.file_name().to_string_lossy().parse() {
            processes.push((id, entry.ino()));
        }
    }
    Ok(processes)
}

#[derive(Debug, PartialEq, Eq)]
struct ProcessStatus {
    parent: i32,
    group: i32,
    resident_pages: u64,
}

impl ProcessStatus {
    /// `None` if the process has ended.
    fn read(id: i32) -> Option<Self> {
        let bytes = std::fs::read(format!("/proc/{id}/stat")).ok()?;
        Self::parse(&String::from_utf8_lossy(&bytes))
    }

    fn parse(line: &str) -> Option<Self> {
        // The program's name comes first, in parentheses, and can hold any character.
        let (_, after_name) = line.rsplit_once(") ")?;
        let fields: Vec<&str> = after_name.split(' ').collect();
        Some(Self {
            parent: fields.get(1)?.parse().ok()?,
            group: fields.get(2)?.parse().ok()?,
            resident_pages: fields.get(21)?.parse().ok()?,
        })
    }

    fn entry(&self, id: i32) -> ProcessEntry {
        // SAFETY: the call takes a plain number.
        let page_bytes = unsafe { libc::sysconf(libc::_SC_PAGESIZE) }.cast_unsigned();
        ProcessEntry {
            id,
            parent: self.parent,
            resident_bytes: self.resident_pages * page_bytes,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_programs_name_cannot_pose_as_its_parent() {
        let line = "9 (a) S 1 1) S 7 8 8 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 500 4096 33 0";
        let expected = ProcessStatus {
            parent: 7,
            group: 8,
            resident_pages: 33,
        };
        assert_eq!(ProcessStatus::parse(line), Some(expected));
        assert_eq!(ProcessStatus::parse("9 (a) S 7"), None);
    }
}
