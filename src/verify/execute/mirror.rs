//! Making one folder an exact copy of another, while copying only what differs.
//!
//! A file counts as unchanged if it and its original have the same inode and change time as when it was copied.
//! Confined code can set a file's size and modification time, but not its change time.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::Metadata;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use fs_err as fs;
use rayon::prelude::*;

use crate::error::Result;
use crate::verify::workspace::remove_all;

/// Stands for a file and its copy, at the moment when they were the same. It does not say which was the original.
type PairMark = u64;

/// Makes `to` an exact copy of `from`, and returns the bytes that it holds.
/// `record` is the file that remembers which files of these two folders are the same, in either direction.
pub fn mirror(from: &Path, to: &Path, record: &Path) -> Result<u64> {
    let mut known = HashSet::new();
    if record.exists() {
        known.extend(
            fs::read(record)?
                .as_chunks()
                .0
                .iter()
                .map(|bytes| PairMark::from_le_bytes(*bytes)),
        );
    }
    fs::create_dir_all(to)?;
    let copied = mirror_folder(from, to, &known)?;
    fs::write(
        record,
        copied
            .iter()
            .flat_map(|(mark, _)| mark.to_le_bytes())
            .collect::<Vec<u8>>(),
    )?;
    Ok(copied.iter().map(|(_, size)| size).sum())
}

fn pair_mark(one: &Metadata, other: &Metadata) -> PairMark {
    let mut both =
        [one, other].map(|file| (file.ino(), file.ctime(), file.ctime_nsec(), file.size()));
    both.sort_unstable();
    BuildHasherDefault::<DefaultHasher>::default().hash_one(both)
}

/// A folder's entries. No link is followed.
fn entries_of(folder: &Path) -> Result<HashMap<OsString, Metadata>> {
    // A test can take away the permission to enter or change a folder.
    if fs::symlink_metadata(folder)?.mode() & 0o777 != 0o755 {
        fs::set_permissions(folder, std::fs::Permissions::from_mode(0o755))?;
    }
    let mut entries = HashMap::new();
    for entry in std::fs::read_dir(folder)? {
        let entry = entry?;
        entries.insert(entry.file_name(), entry.metadata()?);
    }
    Ok(entries)
}

/// Returns the mark and size of each file.
fn mirror_folder(
    from: &Path,
    to: &Path,
    known: &HashSet<PairMark>,
) -> Result<Vec<(PairMark, u64)>> {
    let (originals, copies) = (entries_of(from)?, entries_of(to)?);
    for name in copies.keys().filter(|name| !originals.contains_key(*name)) {
        remove_all(&to.join(name))?;
    }
    let mirror_entry = |(name, original): (&OsString, &Metadata)| -> Result<Vec<(PairMark, u64)>> {
        let copy = copies.get(name);
        if let Some(mark) = copy
            .map(|copy| pair_mark(original, copy))
            .filter(|mark| known.contains(mark))
        {
            return Ok(vec![(mark, original.size())]);
        }
        let (from, to) = (from.join(name), to.join(name));
        let both_are_folders = original.is_dir() && copy.is_some_and(Metadata::is_dir);
        if copy.is_some() && !both_are_folders {
            remove_all(&to)?;
        }
        if original.is_dir() {
            if !both_are_folders {
                fs::create_dir(&to)?;
            }
            return mirror_folder(&from, &to, known);
        }
        if original.is_symlink() {
            fs::os::unix::fs::symlink(fs::read_link(&from)?, &to)?;
        } else if original.is_file() {
            fs::copy(&from, &to)?;
            // Build tools decide what to build again by modification times.
            fs::File::open(&to)?
                .file()
                .set_modified(original.modified()?)?;
        } else {
            return Ok(Vec::new());
        }
        Ok(vec![(
            pair_mark(original, &fs::symlink_metadata(&to)?),
            original.size(),
        )])
    };
    let marks: Vec<_> = originals
        .par_iter()
        .map(mirror_entry)
        .collect::<Result<_>>()?;
    Ok(marks.concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_was_done_to_the_copy_is_undone_and_the_rest_is_not_copied_again() {
        let root = tempfile::tempdir().unwrap();
        let [seed, copy, record] = ["seed", "copy", "record"].map(|name| root.path().join(name));
        fs::create_dir_all(seed.join("folder")).unwrap();
        for name in ["kept", "edited", "replaced", "folder/inner"] {
            fs::write(seed.join(name), "old").unwrap();
        }
        assert_eq!(mirror(&seed, &copy, &record).unwrap(), 12);
        let kept = fs::metadata(copy.join("kept")).unwrap();

        std::thread::sleep(std::time::Duration::from_millis(20));
        let time = fs::metadata(copy.join("edited"))
            .unwrap()
            .modified()
            .unwrap();
        fs::write(copy.join("edited"), "new").unwrap();
        fs::File::open(copy.join("edited"))
            .unwrap()
            .file()
            .set_modified(time)
            .unwrap();
        fs::write(copy.join("added"), "").unwrap();
        fs::remove_file(copy.join("replaced")).unwrap();
        fs::create_dir(copy.join("replaced")).unwrap();
        fs::remove_dir_all(copy.join("folder")).unwrap();
        std::os::unix::fs::symlink(root.path(), copy.join("folder")).unwrap();

        mirror(&seed, &copy, &record).unwrap();
        for name in ["kept", "edited", "replaced", "folder/inner"] {
            assert_eq!(
                fs::read_to_string(copy.join(name)).unwrap(),
                "old",
                "{name}"
            );
        }
        assert!(!copy.join("added").exists() && !root.path().join("inner").exists());
        assert_eq!(
            fs::metadata(copy.join("kept")).unwrap().ctime_nsec(),
            kept.ctime_nsec()
        );
    }
}
