//! Reading the files that are named on the command line.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::error::{Error, Result};

fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

/// Reads a file, or standard input for `-`. It stops one byte past `limit`, so the caller can see that there is more.
pub fn read_file(path: &Path, limit: usize) -> Result<Vec<u8>> {
    read_at_most(path, limit as u64 + 1).map_err(|error| {
        Error::input(format!("{}: {error}", path.display()))
            .hint("Check the path.")
            .caused_by(error)
    })
}

fn read_at_most(path: &Path, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if is_standard_input(path) {
        io::stdin().take(length).read_to_end(&mut bytes)?;
    } else {
        File::open(path)?.take(length).read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

/// What to call `path` in a message.
pub fn input_name(path: &Path) -> String {
    if is_standard_input(path) {
        "standard input".into()
    } else {
        path.display().to_string()
    }
}
