//! Builds the demo: a small repository, its changes, and sample findings for them.

use std::path::Path;
use std::sync::Arc;

use include_dir::{Dir, DirEntry, include_dir};

use super::{App, import, open};
use crate::app::seen;
use crate::config::Folders;
use crate::config::file::ForgeSettings;
use crate::domain::target::Target;
use crate::error::{Error, ErrorContext, Result};
use crate::git::git;
use crate::ingest;

/// `main` holds the base. Each other folder holds the files that its branch changes, its `MESSAGE` and its findings.
static FIXTURES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/fixtures/demo");

/// The branch that the demo opens first.
pub const MAIN_CHANGE: &str = "progress-notes";
const BASE_BRANCH: &str = "main";
const MESSAGE: &str = "MESSAGE";
const FINDINGS: &str = "findings.json";
/// The manifest is stored with this suffix, because cargo leaves nested packages out of a published crate.
const TEMPLATE_SUFFIX: &str = ".in";

/// With these, the demo's commits do not depend on the user's own git settings.
const GIT_SETTINGS: [&str; 5] = [
    "user.name=Tribunal demo",
    "user.email=demo@example.invalid",
    "commit.gpgsign=false",
    "core.hooksPath=/dev/null",
    "core.autocrlf=false",
];

/// The change that one of the demo's branches makes.
pub fn target(branch: &str) -> Target {
    Target::Range {
        base: Some(BASE_BRANCH.into()),
        head: branch.into(),
    }
}

/// Builds the demo in `folder`. With a `store` of its own, its samples stay out of the maintainer's record.
pub fn build(app: &App, folder: &Path, store: Option<&Path>) -> Result<Arc<App>> {
    std::fs::create_dir_all(folder).context(folder.display())?;
    if folder
        .read_dir()
        .context(folder.display())?
        .next()
        .is_some()
    {
        let message = format!("{} is not empty", folder.display());
        return Err(Error::input(message).hint("Name a new folder for the demo."));
    }
    create_repository(folder)?;

    let folders = Folders {
        data: store.unwrap_or(&app.folders.data).into(),
        ..app.folders.clone()
    };
    let mut settings = app.settings.clone();
    settings.forge = ForgeSettings::default();
    let demo = App::new(folders, settings, folder.canonicalize()?);
    for branch in FIXTURES.dirs() {
        import_findings(&demo, branch)?;
    }
    Ok(demo)
}

fn create_repository(folder: &Path) -> Result<()> {
    run_git(
        folder,
        &[
            "init",
            "--quiet",
            "--initial-branch",
            BASE_BRANCH,
            "--template=",
        ],
    )?;
    let base = FIXTURES
        .get_dir(BASE_BRANCH)
        .expect("the fixtures have a base");
    commit_fixture(base, folder)?;
    for branch in FIXTURES.dirs() {
        let name = branch.path().to_string_lossy();
        if name != BASE_BRANCH {
            run_git(folder, &["checkout", "--quiet", "-b", &name, BASE_BRANCH])?;
            commit_fixture(branch, folder)?;
        }
    }
    run_git(folder, &["checkout", "--quiet", BASE_BRANCH])
}

fn commit_fixture(branch: &Dir<'static>, folder: &Path) -> Result<()> {
    write_files(branch, folder)?;
    let message = text_of(branch, MESSAGE).expect("each fixture has a message");
    run_git(folder, &["add", "--all", "--force"])?;
    run_git(folder, &["commit", "--quiet", "--message", message])
}

fn run_git(folder: &Path, arguments: &[&str]) -> Result<()> {
    let mut all_arguments = Vec::new();
    for setting in GIT_SETTINGS {
        all_arguments.extend(["-c", setting]);
    }
    all_arguments.extend(arguments);
    git(folder, &all_arguments)?;
    Ok(())
}

fn write_files(fixture: &Dir<'_>, folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    for entry in fixture.entries() {
        let name = entry
            .path()
            .file_name()
            .expect("a fixture has a name")
            .to_string_lossy();
        if name == MESSAGE || name == FINDINGS {
            continue;
        }
        let path = folder.join(name.trim_end_matches(TEMPLATE_SUFFIX));
        match entry {
            DirEntry::Dir(inner) => write_files(inner, &path)?,
            DirEntry::File(file) => std::fs::write(path, file.contents())?,
        }
    }
    Ok(())
}

fn import_findings(demo: &Arc<App>, branch: &Dir<'static>) -> Result<()> {
    let Some(findings) = text_of(branch, FINDINGS) else {
        return Ok(());
    };
    let resolved = open::resolve(demo, &target(&branch.path().to_string_lossy()))?;
    let mut change = seen::open_change(demo, &resolved)?;
    import::import(&mut change, vec![ingest::read(findings.as_bytes())?])?;
    Ok(())
}

fn text_of(branch: &Dir<'static>, name: &str) -> Option<&'static str> {
    let file = branch.get_file(branch.path().join(name))?;
    Some(std::str::from_utf8(file.contents()).expect("the fixtures are UTF-8"))
}
