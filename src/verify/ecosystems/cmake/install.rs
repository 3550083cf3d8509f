//! Finding the user's CMake, make and compiler.

use std::path::{Path, PathBuf};

use fs_err as fs;

use crate::error::{Error, Result};
use crate::verify::host::{host_command, output_of, required_program};
use crate::verify::toolchain::Toolchain;

/// The first version whose ctest writes JUnit reports.
const OLDEST_VERSION: (u32, u32) = (3, 21);
const GET_CMAKE: &str = "Install CMake 3.21 or newer: `apt install cmake` or `brew install cmake`.";
const GET_COMPILER: &str =
    "Install a compiler and make: `apt install build-essential` or `xcode-select --install`.";
/// The `cmake` on `PATH` can be a wrapper, so CMake is asked where it is.
const DESCRIBE_SCRIPT: &str =
    r#"message(STATUS "${CMAKE_VERSION}\n${CMAKE_COMMAND}\n${CMAKE_ROOT}")"#;

/// Returns the real `cmake`.
pub fn add_cmake(toolchain: &mut Toolchain) -> Result<PathBuf> {
    let on_path = required_program("cmake", GET_CMAKE)?;
    let script = tempfile::NamedTempFile::new()?;
    fs::write(script.path(), DESCRIBE_SCRIPT)?;
    let output = output_of(host_command(on_path).arg("-P").arg(script.path()))?;
    let lines: Vec<&str> = output.trim_start_matches("-- ").lines().collect();
    let [version, cmake, modules] = lines[..] else {
        return Err(Error::unfinished("cmake does not say where it is installed").hint(GET_CMAKE));
    };
    if !is_new_enough(version) {
        return Err(Error::unfinished(format!("CMake {version} is too old")).hint(GET_CMAKE));
    }
    let cmake = PathBuf::from(cmake);
    toolchain.add_program(&cmake);
    toolchain.readable.push(modules.into());
    if let Some(prefix) = cmake.parent().and_then(Path::parent) {
        toolchain.add_prefix(prefix);
    }
    for name in ["make", "cc"] {
        toolchain.add_program(&required_program(name, GET_COMPILER)?);
    }
    Ok(cmake)
}

fn is_new_enough(version: &str) -> bool {
    let mut numbers = version.split('.').map(str::parse::<u32>);
    match (numbers.next(), numbers.next()) {
        (Some(Ok(major)), Some(Ok(minor))) => (major, minor) >= OLDEST_VERSION,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_compared_as_numbers() {
        let cases = [
            ("3.9.6", false),
            ("3.21.0", true),
            ("4.0.0-rc1", true),
            ("", false),
        ];
        for (version, expected) in cases {
            assert_eq!(is_new_enough(version), expected, "{version}");
        }
    }
}
