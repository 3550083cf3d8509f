//! Builds the demo: a small repository, its changes, and sample findings for them.

use std::path::Path;
use std::sync::Arc;

use include_dir::{Dir, include_dir};

use super::{App, OpenChange};
use crate::config::Folders;
use crate::domain::target::Target;
use crate::error::{Error, ErrorContext, Result};
use crate::git::git;

/// `main` holds the base. Each other folder holds the files that its branch changes, its `MESSAGE` and its findings.
static FIXTURES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/fixtures/demo");

pub const MAIN_CHANGE: &str = "progress-notes";
const MESSAGE: &str = "MESSAGE";
const FINDINGS: &str = "findings.json";

/// Builds the demo in `folder`. With a `store` of its own, its samples stay out of the maintainer's record.
pub fn build(app: &App, folder: &Path, store: Option<&Path>) -> Result<Arc<App>> {
    if folder
        .read_dir()
        .is_ok_and(|mut entries| entries.next().is_some())
    {
        return Err(Error::input(format!("{} is not empty", folder.display()))
            .hint("Name a new folder for the demo."));
    }
    std::fs::create_dir_all(folder).context(folder.display())?;
    let settings = [
        "user.name=Tribunal demo",
        "user.email=demo@example.invalid",
        "commit.gpgsign=false",
        "core.hooksPath=/dev/null",
        "core.autocrlf=false",
    ];
    let run = |arguments: &[&str]| {
        git(
            folder,
            &[&settings.map(|setting| ["-c", setting]).concat(), arguments].concat(),
        )
    };
    run(&["init", "--quiet", "--initial-branch=main", "--template="])?;
    let mut branches: Vec<&Dir<'_>> = FIXTURES.dirs().collect();
    branches.sort_by_key(|branch| branch.path() != Path::new("main"));
    for (at, branch) in branches.iter().enumerate() {
        if at > 0 {
            run(&[
                "checkout",
                "--quiet",
                "-b",
                &branch.path().to_string_lossy(),
                "main",
            ])?;
        }
        lay_out(branch, branch.path(), folder)?;
        run(&["add", "--all", "--force"])?;
        run(&[
            "commit",
            "--quiet",
            "--message",
            text_of(branch, MESSAGE).unwrap_or_default(),
        ])?;
    }
    run(&["checkout", "--quiet", "main"])?;

    let folders = Folders {
        data: store.unwrap_or(&app.folders.data).into(),
        ..app.folders.clone()
    };
    let mut settings = app.settings.clone();
    settings.github = crate::config::file::GithubSettings::default();
    let demo = App::new(folders, settings, folder.canonicalize()?);
    for branch in branches {
        let Some(findings) = text_of(branch, FINDINGS) else {
            continue;
        };
        let target = Target::Range {
            base: Some("main".into()),
            head: branch.path().to_string_lossy().into(),
        };
        let mut open = OpenChange::new(&demo, &super::open::resolve(&demo, &target)?)?;
        super::import::import(&mut open, vec![crate::ingest::read(findings.as_bytes())?])?;
    }
    Ok(demo)
}

fn text_of(branch: &Dir<'static>, name: &str) -> Option<&'static str> {
    std::str::from_utf8(branch.get_file(branch.path().join(name))?.contents()).ok()
}

fn lay_out(folder: &Dir<'_>, branch: &Path, into: &Path) -> Result<()> {
    for file in folder
        .files()
        .filter(|file| !file.path().ends_with(MESSAGE) && !file.path().ends_with(FINDINGS))
    {
        // The manifest is stored under another name, since cargo leaves nested packages out of a published crate.
        let path = into.join(
            file.path()
                .strip_prefix(branch)
                .unwrap_or(file.path())
                .to_string_lossy()
                .trim_end_matches(".in"),
        );
        std::fs::create_dir_all(path.parent().unwrap_or(into))?;
        std::fs::write(path, file.contents())?;
    }
    folder
        .dirs()
        .try_for_each(|inner| lay_out(inner, branch, into))
}
