//! Reading a diff that git has written.

use crate::domain::path::RepoPath;
use crate::error::Result;

/// For each file of `diff`, its path and the lines that start its hunks.
pub fn hunk_headers(diff: &[u8]) -> Result<Vec<(RepoPath, String)>> {
    let diff = git2::Diff::from_buffer(diff)?;
    let mut files = Vec::new();
    for (index, delta) in diff.deltas().enumerate() {
        let (Some(path), Some(patch)) = (
            delta.new_file().path_bytes(),
            git2::Patch::from_diff(&diff, index)?,
        ) else {
            continue;
        };
        let mut headers = String::new();
        for hunk in 0..patch.num_hunks() {
            headers += String::from_utf8_lossy(patch.hunk(hunk)?.0.header()).trim_end();
            headers.push('\n');
        }
        files.push((String::from_utf8_lossy(path).into_owned().into(), headers));
    }
    Ok(files)
}
