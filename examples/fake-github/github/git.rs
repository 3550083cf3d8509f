//! Git's smart HTTP, through `git http-backend`.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use axum::http::HeaderMap;

use super::{Reply, Request};

pub fn serve(
    folder: &Path,
    request: &Request,
    query: &str,
    headers: &HeaderMap,
    body: &[u8],
) -> Reply {
    let Some(route) = request.path.strip_prefix("/acme/project.git") else {
        return Reply::error(404, "Not Found");
    };
    let mut backend = Command::new("git");
    let settings = [
        "http.receivepack=true",
        "receive.denyCurrentBranch=ignore",
        "uploadpack.allowFilter=true",
        "uploadpack.allowAnySHA1InWant=true",
    ];
    backend
        .args(settings.iter().flat_map(|setting| ["-c", setting]))
        .arg("http-backend");
    backend.env("GIT_PROJECT_ROOT", folder).envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("PATH_INFO", route),
        ("QUERY_STRING", query),
        ("REQUEST_METHOD", &request.method),
    ]);
    for (variable, header) in [
        ("CONTENT_TYPE", "content-type"),
        ("HTTP_CONTENT_ENCODING", "content-encoding"),
        ("GIT_PROTOCOL", "git-protocol"),
    ] {
        backend.envs(
            headers
                .get(header)
                .and_then(|value| value.to_str().ok())
                .map(|value| (variable, value)),
        );
    }
    let output = backend
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .and_then(|mut child| {
            let input = child.stdin.take();
            std::thread::scope(|scope| {
                scope.spawn(|| input.map(|mut input| input.write_all(body)));
                child.wait_with_output()
            })
        });
    let printed = output.map(|output| output.stdout).unwrap_or_default();
    let Some(end) = printed.windows(4).position(|window| window == b"\r\n\r\n") else {
        return Reply::error(500, "git http-backend failed");
    };
    let mut reply = Reply {
        status: 200,
        body: printed[end + 4..].to_vec(),
        ..Reply::default()
    };
    for (name, value) in String::from_utf8_lossy(&printed[..end])
        .lines()
        .filter_map(|line| line.split_once(": "))
    {
        match name {
            "Status" => reply.status = value[..3].parse().unwrap_or(500),
            _ => reply = reply.with(name, value),
        }
    }
    reply
}
