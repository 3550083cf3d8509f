//! The REST routes. Here and in the modules that these lead to, `None` is a 404.

use serde_json::json;

use super::message::{Reply, Request};
use super::state::{NAME, State};
use super::{checks, issues, pulls};

pub fn answer(state: &mut State, request: &Request) -> Option<Reply> {
    let path: Vec<&str> = request.path.split('/').skip(1).collect();
    match &path[..] {
        ["user"] => Some(Reply::json(200, &state.viewer(request.login()))),
        ["download", "log", job] => Some(Reply {
            status: 200,
            body: format!("2024-01-01T00:00:00.0000000Z \x1b[31mjob {job} failed\x1b[0m\n").into(),
            ..Reply::default()
        }),
        ["repos", owner, name, route @ ..]
            if format!("{owner}/{name}").eq_ignore_ascii_case(NAME) =>
        {
            in_repository(state, request, route)
        }
        _ => None,
    }
}

fn in_repository(state: &mut State, request: &Request, route: &[&str]) -> Option<Reply> {
    match (request.method.as_str(), route) {
        ("GET", []) => Some(Reply::json(200, &state.repository())),
        ("GET", ["branches", name @ ..]) => Some(Reply::json(200, &state.branch(&name.join("/"))?)),
        ("GET", ["collaborators", login, "permission"]) => {
            let permission = state.permissions.get(*login).map_or("read", String::as_str);
            let body = json!({ "permission": permission, "role_name": permission, "user": null });
            Some(Reply::json(200, &body))
        }
        ("GET", ["contents", path @ ..]) => file(state, request, &path.join("/")),
        (_, ["pulls", rest @ ..]) => pulls::answer(state, request, rest),
        (_, ["issues", rest @ ..]) => issues::answer(state, request, rest),
        _ => checks::answer(state, request, route),
    }
}

/// A file, without its content.
fn file(state: &State, request: &Request, path: &str) -> Option<Reply> {
    let git = state.git();
    let blob = git
        .revparse_single(&format!("{}:{path}", request.parameter("ref")?))
        .ok()?;
    Some(Reply::json(
        200,
        &json!({ "type": "file", "path": path, "sha": blob.id().to_string() }),
    ))
}
