//! Git's smart HTTP, through `git http-backend`.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, Stdio};

use axum::http::HeaderMap;

use super::message::{Reply, Request};

const SETTINGS: [&str; 4] = [
    "http.receivepack=true",
    "receive.denyCurrentBranch=ignore",
    "uploadpack.allowFilter=true",
    "uploadpack.allowAnySHA1InWant=true",
];
/// The headers that the backend needs, and the variables that it reads them from.
const PASSED_HEADERS: [(&str, &str); 3] = [
    ("content-type", "CONTENT_TYPE"),
    ("content-encoding", "HTTP_CONTENT_ENCODING"),
    ("git-protocol", "GIT_PROTOCOL"),
];
const END_OF_HEADERS: &[u8] = b"\r\n\r\n";

pub fn serve(
    folder: &Path,
    request: &Request,
    query: &str,
    headers: &HeaderMap,
    body: &[u8],
) -> Reply {
    let Some(("/acme/project" | "/acme/team/project", route)) = request.path.split_once(".git")
    else {
        return Reply::error(404, "Not Found");
    };
    let mut backend = Command::new("git");
    for setting in SETTINGS {
        backend.args(["-c", setting]);
    }
    backend
        .arg("http-backend")
        .env("GIT_PROJECT_ROOT", folder)
        .env("GIT_HTTP_EXPORT_ALL", "1")
        .env("PATH_INFO", route)
        .env("QUERY_STRING", query)
        .env("REQUEST_METHOD", &request.method);
    for (header, variable) in PASSED_HEADERS {
        if let Some(value) = headers.get(header) {
            backend.env(variable, OsStr::from_bytes(value.as_bytes()));
        }
    }
    match run(&mut backend, body) {
        Ok(output) => read_output(&output),
        Err(error) => Reply::error(500, &format!("git http-backend failed: {error}")),
    }
}

fn run(backend: &mut Command, input: &[u8]) -> io::Result<Vec<u8>> {
    let mut child = backend
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let mut stdin = child.stdin.take().expect("stdin is piped");
    std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        Ok(child.wait_with_output()?.stdout)
    })
}

/// Reads the headers and body that a CGI program prints.
fn read_output(output: &[u8]) -> Reply {
    let mut windows = output.windows(END_OF_HEADERS.len());
    let Some(end) = windows.position(|window| window == END_OF_HEADERS) else {
        return Reply::error(500, "git http-backend printed no headers");
    };
    let mut reply = Reply {
        status: 200,
        body: output[end + END_OF_HEADERS.len()..].to_vec(),
        ..Reply::default()
    };
    for line in String::from_utf8_lossy(&output[..end]).lines() {
        match line.split_once(": ") {
            Some(("Status", value)) => reply.status = value[..3].parse().unwrap_or(500),
            Some((name, value)) => reply = reply.with(name, value),
            None => {}
        }
    }
    reply
}
