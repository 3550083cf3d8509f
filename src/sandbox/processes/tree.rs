//! Picks one process's descendants from a list of processes.

use std::collections::HashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProcessEntry {
    pub id: i32,
    pub parent: i32,
    pub resident_bytes: u64,
}

pub fn descendants_of(root: i32, processes: &[ProcessEntry]) -> Vec<ProcessEntry> {
    let mut children: HashMap<i32, Vec<ProcessEntry>> = HashMap::new();
    for process in processes {
        children.entry(process.parent).or_default().push(*process);
    }
    let mut descendants = Vec::new();
    let mut parents = vec![root];
    while let Some(parent) = parents.pop() {
        for child in children.remove(&parent).unwrap_or_default() {
            parents.push(child.id);
            descendants.push(child);
        }
    }
    descendants
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn children_and_their_children_are_found() {
        let processes = [(2, 1), (3, 2), (4, 9), (9, 3), (5, 1)].map(|(id, parent)| ProcessEntry {
            id,
            parent,
            resident_bytes: 0,
        });
        for (root, expected) in [(2, vec![3, 9, 4]), (9, vec![4]), (5, vec![])] {
            let found = descendants_of(root, &processes);
            let ids: Vec<i32> = found.iter().map(|process| process.id).collect();
            assert_eq!(ids, expected);
        }
    }
}
