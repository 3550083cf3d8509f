//! Filling a new build cache with the standard library, which the user's own Go has most likely compiled before.
//!
//! Compiling it takes far longer than most modules' tests. Only the standard library's entries are copied, so the
//! sandbox sees none of the user's other builds, and no code of the repository runs outside it.

use std::collections::BTreeSet;
use std::path::Path;

use fs_err as fs;

use crate::domain::pattern::pattern;
use crate::error::Result;
use crate::verify::context::RunContext;
use crate::verify::host::{host_command, output_of};
use crate::verify::step::Step;
use crate::verify::workspace::BUILD;

const STANDARD_PACKAGES_TEMPLATE: &str = "{{if .Standard}}{{.ImportPath}}{{end}}";
/// The variables that decide how the standard library is compiled.
const BUILD_VARIABLES: [&str; 4] = ["GOROOT", "GOTOOLCHAIN", "CC", "CGO_ENABLED"];

pub fn copy_compiled_packages(context: &mut RunContext<'_>, root: &str) -> Result<()> {
    let own_cache = Path::new(BUILD).join("go");
    if context.workspace().has(&own_cache) {
        return Ok(());
    }
    let module = module_that_imports(&imported_packages(context, root)?)?;
    let go = || {
        let env = &context.toolchain.env;
        let mut command = host_command(Path::new(&env["GOROOT"]).join("bin/go"));
        for name in BUILD_VARIABLES {
            match env.get(name) {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
            .env("GOFLAGS", "")
            .env("GOWORK", "off")
            .current_dir(module.path());
        command
    };
    let users_cache = output_of(go().args(["env", "GOCACHE"]))?;
    // With this setting, Go prints the key of each entry that it looks up.
    let build = go()
        .args(["test", "-exec=true"])
        .env("GODEBUG", "gocachehash=1")
        .output()?;
    let trace = String::from_utf8_lossy(&build.stderr);
    let keys = pattern!(r"(?m)^HASH.* ([0-9a-f]{64})$").captures_iter(&trace);
    let keys: BTreeSet<String> = keys.map(|found| found[1].to_owned()).collect();

    let copy = |name: String| -> Result<()> {
        let file = Path::new(&name[..2]).join(&name);
        fs::copy(
            Path::new(&users_cache).join(&file),
            context.workspace().vacant(own_cache.join(&file))?,
        )?;
        Ok(())
    };
    for key in keys {
        // An entry reads `v1 KEY OUTPUT SIZE TIME`. Most keys are only the hashes of source files.
        let entry = fs::read_to_string(
            Path::new(&users_cache)
                .join(&key[..2])
                .join(format!("{key}-a")),
        );
        if let Some(output) = entry
            .as_deref()
            .ok()
            .and_then(|entry| entry.split(' ').nth(2))
        {
            copy(format!("{output}-d"))?;
            copy(format!("{key}-a"))?;
        }
    }
    Ok(())
}

/// The standard packages that the module and its tests use, and that any program may import.
fn imported_packages(context: &mut RunContext<'_>, root: &str) -> Result<BTreeSet<String>> {
    let mut packages = BTreeSet::new();
    let step = Step::new(
        root,
        [
            "go",
            "list",
            "-e",
            "-deps",
            "-test",
            "-f",
            STANDARD_PACKAGES_TEMPLATE,
            "./...",
        ],
    );
    context.run_reading(step, |line| {
        let is_public = !line
            .split('/')
            .any(|part| matches!(part, "internal" | "vendor"));
        if is_public && pattern!(r"^[a-z0-9/]+$").is_match(line) {
            packages.insert(line.to_owned());
        }
        None
    })?;
    Ok(packages)
}

fn module_that_imports(packages: &BTreeSet<String>) -> Result<tempfile::TempDir> {
    let folder = tempfile::Builder::new().prefix("tribunal-go-").tempdir()?;
    let mut source = "package standard\n".to_owned();
    for package in packages {
        source += &format!("import _ \"{package}\"\n");
    }
    fs::write(folder.path().join("go.mod"), "module standard\n")?;
    fs::write(folder.path().join("standard_test.go"), source)?;
    Ok(folder)
}
