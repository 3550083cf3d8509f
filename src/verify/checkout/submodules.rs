//! Checking out submodules, from the user's own copies or from the URLs that the trusted commit gives.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use fs_err as fs;

use super::git_command::{PrivateGit, create_git_dir};
use crate::domain::diff::{FileMode, TreeEntry};
use crate::domain::ids::{CommitId, digest};
use crate::domain::path::{RepoPath, is_inside_checkout};
use crate::error::{Error, ErrorContext, Result};
use crate::git::{Repo, git};
use crate::verify::file_tree::FileTree;
use crate::verify::workspace::{TREE, Workspace};

/// How deep submodules may hold submodules.
const NESTING_LIMIT: usize = 8;

#[derive(Clone, Debug, Default, PartialEq)]
struct Submodule {
    name: String,
    url: String,
}

/// The entries of `.gitmodules`, by path.
fn declared(files: &FileTree) -> Result<BTreeMap<RepoPath, Submodule>> {
    let mut submodules = BTreeMap::new();
    if !files.has(".gitmodules") {
        return Ok(submodules);
    }
    let blob = format!("--blob={}:.gitmodules", files.commit);
    let settings = git(
        files.repo().git_dir(),
        &["config", &blob, "--no-includes", "--null", "--list"],
    )?;
    let settings: BTreeMap<&str, &str> = settings
        .split('\0')
        .filter_map(|entry| entry.split_once('\n'))
        .collect();
    for (key, path) in &settings {
        if let Some(name) = key
            .strip_prefix("submodule.")
            .and_then(|rest| rest.strip_suffix(".path"))
            && let Some(url) = settings.get(format!("submodule.{name}.url").as_str())
        {
            submodules.insert(
                path.trim_end_matches('/').into(),
                Submodule {
                    name: name.into(),
                    url: (*url).into(),
                },
            );
        }
    }
    Ok(submodules)
}

/// The submodule URLs of `files` that `trusted` does not have. Fetching from those needs the maintainer's consent.
pub fn new_submodule_urls(files: &FileTree, trusted: &FileTree) -> Result<Vec<String>> {
    if files.entry(".gitmodules") == trusted.entry(".gitmodules") {
        return Ok(Vec::new());
    }
    let known: Vec<String> = declared(trusted)?
        .into_values()
        .map(|submodule| submodule.url)
        .collect();
    let urls = declared(files)?
        .into_values()
        .map(|submodule| submodule.url);
    Ok(urls.filter(|url| !known.contains(url)).collect())
}

/// Fills each submodule's folder that is still empty. The caller has made sure of any consent that this needs.
pub fn check_out_missing(
    workspace: &Workspace,
    files: &FileTree,
    trusted: &FileTree,
    cache: &Path,
) -> Result<()> {
    if !files.has(".gitmodules") {
        return Ok(());
    }
    let origin = files
        .repo()
        .remotes()
        .into_iter()
        .next()
        .map(|(_, url)| url);
    let origin = origin.unwrap_or_else(|| {
        files
            .repo()
            .common_dir()
            .display()
            .to_string()
            .trim_end_matches("/.git")
            .to_owned()
    });
    let trusted_urls: Vec<String> = declared(trusted)?
        .into_values()
        .map(|submodule| submodule.url)
        .collect();
    let fetcher = SubmoduleFetcher {
        workspace,
        cache,
        trusted_urls,
    };
    fetcher.fill(files, Path::new(TREE), &origin, 0)
}

struct SubmoduleFetcher<'a> {
    workspace: &'a Workspace,
    cache: &'a Path,
    trusted_urls: Vec<String>,
}

impl SubmoduleFetcher<'_> {
    /// Fills the submodules of `files`, which are checked out at `folder` and came from the URL `origin`.
    fn fill(&self, files: &FileTree, folder: &Path, origin: &str, depth: usize) -> Result<()> {
        if depth > NESTING_LIMIT {
            return Err(Error::unfinished(format!(
                "submodules are nested more than {NESTING_LIMIT} deep"
            )));
        }
        for (path, submodule) in declared(files)? {
            let Some(entry) = files
                .entry(&path)
                .filter(|entry| entry.mode == FileMode::Submodule)
            else {
                continue;
            };
            let place = folder.join(&path);
            if !self.workspace.list(&place)?.is_empty() {
                continue;
            }
            let (commit, url) = (commit_of(entry), absolute_url(origin, &submodule.url));
            let source = self
                .repository_with(files, &submodule, &url, &commit)
                .context(format!("the submodule {path} could not be fetched"))
                .map_err(|error| {
                    error.hint(format!(
                        "Run `git submodule update --init {path}` at this commit."
                    ))
                })?;
            self.check_out(&source, &commit, &place)?;
            self.fill(
                &FileTree::of(&Repo::open(&source)?, &commit)?,
                &place,
                &url,
                depth + 1,
            )?;
        }
        Ok(())
    }

    /// The git folder of a repository that has `commit`.
    fn repository_with(
        &self,
        files: &FileTree,
        submodule: &Submodule,
        url: &str,
        commit: &CommitId,
    ) -> Result<PathBuf> {
        let has_commit = |git_dir: &Path| {
            git_dir.exists() && Repo::open(git_dir).is_ok_and(|repo| repo.has_commit(commit))
        };
        let users_copy = files
            .repo()
            .common_dir()
            .join("modules")
            .join(&submodule.name);
        if is_inside_checkout(&submodule.name) && has_commit(&users_copy) {
            return Ok(users_copy);
        }
        let cached = self.cache.join(digest([url]));
        if !has_commit(&cached) {
            Repo::bare(&cached)?;
            // Only a URL of the trusted commit may name a repository on this disk.
            let local = if self.trusted_urls.contains(&submodule.url) {
                "always"
            } else {
                "never"
            };
            let policy = format!("protocol.file.allow={local}");
            let fetch = |wanted: &str| {
                git(
                    &cached,
                    &[
                        "-c",
                        &policy,
                        "fetch",
                        "--quiet",
                        "--no-tags",
                        "--",
                        url,
                        wanted,
                    ],
                )
            };
            // Some servers give only the tips of their branches.
            fetch(&format!("{commit}:refs/kept/{commit}"))
                .or_else(|_| fetch("+refs/heads/*:refs/heads/*"))?;
        }
        if !has_commit(&cached) {
            return Err(Error::unfinished(format!(
                "its repository has no commit {}",
                commit.short()
            )));
        }
        Ok(cached)
    }

    /// Checks `commit` out at `place`, with a `.git` that has that one commit.
    fn check_out(&self, source: &Path, commit: &CommitId, place: &Path) -> Result<()> {
        let private = tempfile::tempdir()?;
        let git = PrivateGit::create(private.path().into(), source)?;
        let tree = self.workspace.make_folder(place)?;
        git.check_out(&tree, commit.as_str())?;
        let git_dir = tree.join(".git");
        create_git_dir(&git_dir, None)?;
        let objects = git.run(
            &tree,
            &["rev-list", "--objects", "--no-walk", commit.as_str()],
            "",
        )?;
        git.pack_objects(&objects, &git_dir.join("objects"))?;
        for name in ["HEAD", "shallow"] {
            fs::write(git_dir.join(name), format!("{commit}\n"))?;
        }
        fs::copy(git.index(), git_dir.join("index"))?;
        Ok(())
    }
}

fn commit_of(entry: TreeEntry) -> CommitId {
    CommitId::new(entry.blob.0.map(|byte| format!("{byte:02x}")).concat())
}

/// A URL that starts with `./` or `../` counts from the URL of the repository that holds the submodule.
fn absolute_url(origin: &str, url: &str) -> String {
    if !url.starts_with("./") && !url.starts_with("../") {
        return url.into();
    }
    let mut base = format!("{}/", origin.trim_end_matches('/'));
    let mut rest = url.trim_start_matches("./");
    while let Some(after) = rest.strip_prefix("../") {
        let end = base[..base.len().saturating_sub(1)]
            .rfind(['/', ':'])
            .map_or(0, |index| index + 1);
        base.truncate(end);
        rest = after;
    }
    base + rest
}

#[cfg(test)]
mod tests {
    use super::absolute_url;

    #[test]
    fn relative_urls_count_from_the_origin() {
        let cases = [
            (
                "https://example.invalid/a/b.git",
                "../c.git",
                "https://example.invalid/a/c.git",
            ),
            (
                "git@example.invalid:a/b.git",
                "../../x/c",
                "git@example.invalid:x/c",
            ),
            ("/srv/b/", "./c", "/srv/b/c"),
            (
                "/srv/b",
                "https://example.invalid/c",
                "https://example.invalid/c",
            ),
        ];
        for (origin, url, expected) in cases {
            assert_eq!(absolute_url(origin, url), expected);
        }
    }
}
