//! Gitea, and Forgejo, whose API descends from it. `connection` implements the forge's calls.

mod backlog;
mod checks;
mod connection;
mod issues;
mod logins;
mod pulls;
mod reviews;
mod shapes;

pub(super) use self::connection::Gitea;
pub(super) use self::logins::{TOKEN_VARIABLES, login_folders, named_servers};
