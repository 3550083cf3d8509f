//! Reading a repository's branches and permissions, and who the token belongs to.

use http::StatusCode;
use octocrab::models::repos::Branch;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use super::client::Client;
use super::comments::RestUser;
use super::job;
use crate::domain::target::RepoName;
use crate::error::Result;

/// The characters that are escaped in one part of a URL's path.
const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-');

#[derive(Deserialize)]
struct RepositorySettings {
    default_branch: String,
}

#[derive(Deserialize)]
struct Collaborator {
    permission: String,
}

pub fn viewer(client: &Client) -> Result<String> {
    match client.get::<RestUser>("/user") {
        Ok(user) => Ok(user.login),
        // A workflow's token may not ask who it is.
        Err(failure) if failure.has_status(StatusCode::FORBIDDEN) && job::is_running() => {
            Ok(job::ACCOUNT.into())
        }
        Err(failure) => Err(failure.into()),
    }
}

pub fn default_branch(client: &Client, repo: &RepoName) -> Result<String> {
    let settings: RepositorySettings = client.get(&format!("/repos/{repo}"))?;
    Ok(settings.default_branch)
}

pub fn is_protected(client: &Client, repo: &RepoName, branch: &str) -> Result<bool> {
    let name = utf8_percent_encode(branch, ESCAPED_IN_PATH);
    let found: Branch = client.get(&format!("/repos/{repo}/branches/{name}"))?;
    // GitHub redirects from a branch's old name, and then answers about another branch.
    Ok(found.protected && found.name == branch)
}

pub fn can_write(client: &Client, repo: &RepoName, login: &str) -> Result<bool> {
    let login = utf8_percent_encode(login, ESCAPED_IN_PATH);
    let route = format!("/repos/{repo}/collaborators/{login}/permission");
    match client.get::<Collaborator>(&route) {
        Ok(collaborator) => Ok(matches!(&*collaborator.permission, "admin" | "write")),
        Err(failure) if failure.has_status(StatusCode::NOT_FOUND) => Ok(false),
        Err(failure) => Err(failure.into()),
    }
}
