//! Reading a repository's branches and permissions, and who the token belongs to.

use http::StatusCode;
use octocrab::models::repos::Branch;
use serde::Deserialize;

use super::comments::RestUser;
use super::job;
use crate::domain::target::RepoName;
use crate::error::Result;
use crate::forge::http::{Client, escape};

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
    let name = escape(branch);
    let found: Branch = client.get(&format!("/repos/{repo}/branches/{name}"))?;
    // GitHub redirects from a branch's old name, and then answers about another branch.
    Ok(found.protected && found.name == branch)
}

pub fn can_write(client: &Client, repo: &RepoName, login: &str) -> Result<bool> {
    let login = escape(login);
    let route = format!("/repos/{repo}/collaborators/{login}/permission");
    match client.get::<Collaborator>(&route) {
        Ok(collaborator) => Ok(matches!(&*collaborator.permission, "admin" | "write")),
        Err(failure) if failure.has_status(StatusCode::NOT_FOUND) => Ok(false),
        Err(failure) => Err(failure.into()),
    }
}
