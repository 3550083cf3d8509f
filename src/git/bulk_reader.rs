//! Reading many blobs through one `git cat-file` process.
//!
//! libgit2 would fill a 16 MB cache of deltas, map the whole pack, and keep both until the console is closed.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};

use super::ids::blob_oid;
use super::program::{git_command, start};
use crate::domain::ids::BlobId;
use crate::error::{Error, Result};

pub(super) struct BulkReader {
    child: Child,
    replies: BufReader<ChildStdout>,
}

impl BulkReader {
    pub fn start(git_dir: &Path) -> Result<Self> {
        let mut command = git_command(git_dir);
        // libgit2 does not follow replacements, and both must read the same content.
        command.args([
            "--no-replace-objects",
            "-c",
            "core.deltaBaseCacheLimit=4m",
            "cat-file",
            "--batch",
        ]);
        let mut child = start(command.stderr(Stdio::null()))?;
        let replies = BufReader::new(child.stdout.take().expect("standard output is piped"));
        Ok(Self { child, replies })
    }

    pub fn read(&mut self, id: BlobId) -> Result<Vec<u8>> {
        let requests = self.child.stdin.as_mut().expect("standard input is piped");
        requests.write_all(format!("{}\n", blob_oid(id)).as_bytes())?;
        let mut header = String::new();
        self.replies.read_line(&mut header)?;
        let size = header
            .trim_end()
            .split_once(" blob ")
            .and_then(|(_, size)| size.parse::<usize>().ok());
        let Some(size) = size else {
            return Err(
                Error::unfinished(format!("git cannot read the object {}", blob_oid(id)))
                    .hint("Check the clone with `git fsck`."),
            );
        };
        // A newline follows the content.
        let mut content = vec![0; size + 1];
        self.replies.read_exact(&mut content)?;
        content.truncate(size);
        Ok(content)
    }
}

impl Drop for BulkReader {
    fn drop(&mut self) {
        if let Err(error) = self.child.kill().and_then(|()| self.child.wait()) {
            tracing::debug!(%error, "git could not be stopped");
        }
    }
}
