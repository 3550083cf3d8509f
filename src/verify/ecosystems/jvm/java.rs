//! The user's JDK and build tool, and the settings that a JVM needs in the sandbox.

use std::path::{Path, PathBuf};

use fs_err as fs;

use crate::config::variable;
use crate::error::Result;
use crate::verify::context::RunContext;
use crate::verify::host::{host_command, output_of, required_program};
use crate::verify::toolchain::Toolchain;

const GET_JAVA: &str = "Install a JDK: `apt install default-jdk` or `brew install openjdk`.";
/// On macOS the `javac` on `PATH` only starts the JDK that this program names.
const MACOS_JAVA_HOME: &str = "/usr/libexec/java_home";

pub fn add_java(toolchain: &mut Toolchain) -> Result<()> {
    let home = java_home()?;
    toolchain.add_program(&home.join("bin/java"));
    toolchain.set("JAVA_HOME", &home);
    // A JDK in `lib/jvm` uses the libraries of the installation around it.
    if home.ends_with("lib/jvm") {
        toolchain.readable.extend(home.parent().map(Path::to_owned));
    }
    toolchain.readable.push(home);
    Ok(())
}

fn java_home() -> Result<PathBuf> {
    if let Some(home) = variable("JAVA_HOME") {
        return Ok(home.into());
    }
    let compiler = required_program("javac", GET_JAVA)?;
    if Path::new(MACOS_JAVA_HOME).exists() {
        let home =
            output_of(&mut host_command(MACOS_JAVA_HOME)).map_err(|error| error.hint(GET_JAVA))?;
        return Ok(home.into());
    }
    Ok(installation_of(&fs::canonicalize(compiler)?).into())
}

/// The folder above a program's `bin`.
fn installation_of(program: &Path) -> &Path {
    program.parent().and_then(Path::parent).unwrap_or(program)
}

/// Adds a build tool, whose program is a script in a folder with its libraries.
pub fn add_build_tool(name: &str, how_to_get: &str, toolchain: &mut Toolchain) -> Result<PathBuf> {
    let script = fs::canonicalize(required_program(name, how_to_get)?)?;
    toolchain.add_program(&script);
    for part in ["bin", "boot", "init.d", "lib", "conf/logging"] {
        toolchain.readable.push(installation_of(&script).join(part));
    }
    Ok(script)
}

/// Java ignores `HOME` and `TMPDIR`. This variable also reaches the JVMs that a build starts.
pub fn prepare_workspace(context: &mut RunContext<'_>) {
    let workspace = context.workspace();
    let options = format!(
        "-Duser.home=\"{}\" -Djava.io.tmpdir=\"{}\" -XX:-UsePerfData",
        workspace.sandbox_path("run/home").display(),
        workspace.sandbox_path("run/tmp").display()
    );
    context.toolchain.set("JAVA_TOOL_OPTIONS", options);
}
