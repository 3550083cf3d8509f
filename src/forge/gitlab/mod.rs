//! GitLab, hosted or self-managed. `connection` implements the forge's calls.
//!
//! GitLab's words differ: a pull request is a *merge request*, a repository is a *project*, a comment is a *note*, a
//! thread is a *discussion*, and a pending review is a set of *draft notes*.

mod backlog;
mod connection;
mod discussions;
mod issues;
mod logins;
mod merge_requests;
mod notes;
mod pipelines;
mod positions;
mod reviews;

pub(super) use self::connection::Gitlab;
pub(super) use self::logins::{TOKEN_VARIABLES, login_folders, named_servers};
