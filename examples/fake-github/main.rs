//! A stand-in for GitHub, on loopback. `docs/development.md` says what it serves and enforces.
//!
//! Usage: `cargo run --example fake-github -- DIR`

mod github;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = std::env::args_os()
        .nth(1)
        .ok_or("usage: fake-github DIR, where DIR is a git repository with a branch `main`")?;
    let server = github::Server::start(folder.as_ref())?;
    println!("{}", server.url);
    eprintln!(
        "Set GITHUB_API_URL={} and any GH_TOKEN, then try `tribunal acme/project#1`.",
        server.url
    );
    eprintln!(
        "It has {} open pull requests. Clone it from {}/acme/project.git.",
        server.state().pulls.len(),
        server.url
    );
    loop {
        std::thread::park();
    }
}
