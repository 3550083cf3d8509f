//! clippy, with the targets, features and lints that the project's own command chooses.

use std::sync::Arc;

use super::metadata::MANIFEST;
use crate::domain::path::{extension, join};
use crate::domain::pattern::pattern;
use crate::error::Result;
use crate::verify::file_tree::FileTree;
use crate::verify::linter::{KeptOptions, Linter, LinterSettings, ProjectCommands, command_line};
use crate::verify::project::Project;

/// `None` if the project does not use clippy.
pub fn clippy(files: &FileTree, project: Arc<dyn Project>) -> Result<Option<Linter>> {
    let root = project.root();
    let commands = ProjectCommands::of(files, root)?;
    let settings = LinterSettings {
        names: Some(pattern!(r"^\.?clippy\.toml$")),
        sections: &[(MANIFEST, "/lints"), (MANIFEST, "/workspace/lints")],
    };
    let is_set_up = commands.text().contains("clippy")
        || files
            .paths_in(root)
            .any(|path| settings.is_whole_file(path))
        || files.text(&join(root, MANIFEST))?.contains("lints.clippy")
        || pattern!(r"(?:warn|deny|forbid)\([^)]*clippy::").is_match(
            &(files.text(&join(root, "src/lib.rs"))? + &files.text(&join(root, "src/main.rs"))?),
        );
    if !is_set_up {
        return Ok(None);
    }
    let kept = KeptOptions {
        takes_paths: false,
        switches: pattern!(
            r"^(?:--(?:all-targets|all-features|no-default-features|tests|benches|examples|bins|lib)?|-[WAD][\w:-]+)$"
        ),
        with_value: pattern!(r"^(?:--features|--exclude|-[WAD]|--warn|--allow|--deny)$"),
    };
    let own = commands
        .arguments_of(pattern!(r"cargo(?: \+\S+)? clippy\b"), &kept)
        .unwrap_or_else(|| vec!["--all-targets".into()]);
    let mut parts = own.splitn(2, |word| word == "--");
    let (for_cargo, for_clippy) = (
        parts.next().unwrap_or_default(),
        parts.next().unwrap_or_default(),
    );
    let mut words = vec![
        "cargo",
        "clippy",
        "--workspace",
        "--keep-going",
        "--message-format=json",
    ];
    words.extend(for_cargo.iter().map(String::as_str));
    // A denied lint would stop the build, and leave the crates that depend on that one unchecked.
    words.extend(["--", "--cap-lints=warn"]);
    words.extend(for_clippy.iter().map(String::as_str));
    Ok(Some(Linter {
        has_cache: true,
        reads: |path| extension(path) == "rs",
        complete_exits: Some(&[0]),
        environment: Some(project.clone()),
        settings,
        ..Linter::new("clippy", root, command_line(words))
    }))
}
