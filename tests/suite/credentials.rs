//! Signing in for git: where the token may go, and what happens to the user's own credentials.

use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use tribunal::domain::ids::CommitId;
use tribunal::git::{Credential, Repo};

use crate::github::{Reply, Request, Server};
use crate::support::{PULL, World, has, lacks};

const TOKEN: &str = "the-maintainers-token";
const TOKEN_LOGIN: &str = "x-access-token:the-maintainers-token";
const OWN_LOGIN: &str = "me:my-own-password";
const STORED: &str = "../home/.git-credentials";

/// A helper of the user's that has no credentials. It records its command line, its variables and its input.
const RECORDING_HELPER: &str = r#"!f() { { echo "$1 $GIT_CONFIG_PARAMETERS"; env | grep -v ^GH_TOKEN=; cat; } >> "$HOME/helper.log"; }; f"#;

/// Each `user:password` that a server was sent.
type Logins = Arc<Mutex<Vec<String>>>;

fn login_of(request: &Request) -> Option<String> {
    let decoded = BASE64_STANDARD.decode(request.token.as_ref()?).unwrap();
    Some(String::from_utf8(decoded).unwrap())
}

/// Makes git's requests to `server` need the login `accepted`.
fn require_login(server: &Server, accepted: &'static str) -> Logins {
    let logins = Logins::default();
    let seen = logins.clone();
    server.state().faults.push(Box::new(move |_, request| {
        if !request.path.contains(".git/") {
            return None;
        }
        if let Some(login) = login_of(request) {
            seen.lock().unwrap().push(login.clone());
            if login == accepted {
                return None;
            }
        }
        Some(Reply::error(401, "Sign in").with("www-authenticate", "Basic realm=\"git\""))
    }));
    logins
}

/// Redirects the first request of each fetch to `other`.
fn redirect(server: &Server, other: &Server) {
    let location = format!(
        "{}/acme/project.git/info/refs?service=git-upload-pack",
        other.url
    );
    server.fault(".git/info/refs", usize::MAX, move |_, _| {
        Reply::error(302, "Found").with("location", &location)
    });
}

/// A user with no clone, so that opening the pull request must fetch. Their git stores every credential that works.
fn user_without_a_clone() -> (World, Server) {
    let mut world = World::plain();
    let server = world.serve();
    world.set("GH_TOKEN", TOKEN);
    world.repo = world.root.path().join("tmp");
    world.git("config --global --add credential.helper store");
    let helper = shlex::try_quote(RECORDING_HELPER).unwrap();
    world.git(&format!("config --global --add credential.helper {helper}"));
    (world, server)
}

/// The line that git's `store` helper keeps for `login`.
fn stored_line(server: &Server, login: &str) -> String {
    let address = server.url.trim_start_matches("http://").replace(':', "%3a");
    format!("http://{login}@{address}\n")
}

fn home_file(world: &World, name: &str) -> String {
    std::fs::read_to_string(world.root.path().join("home").join(name)).unwrap()
}

#[track_caller]
fn assert_token_is_in_no_file(world: &World) {
    for entry in walkdir::WalkDir::new(world.root.path()) {
        let path = entry.unwrap().into_path();
        if path.is_file() {
            let content = String::from_utf8_lossy(&std::fs::read(&path).unwrap()).into_owned();
            assert!(
                !content.contains(TOKEN),
                "the token is in {}",
                path.display()
            );
        }
    }
}

#[test]
fn a_fetch_gives_the_token_to_its_site_and_to_no_helper() {
    let (world, server) = user_without_a_clone();
    let logins = require_login(&server, TOKEN_LOGIN);
    world.ok(&format!("findings {PULL}"));
    assert_eq!(logins.lock().unwrap()[0], TOKEN_LOGIN);
    has(&home_file(&world, "helper.log"), "host=127.0.0.1");
    assert_token_is_in_no_file(&world);
}

#[test]
fn a_push_does_not_store_the_token() {
    let world = World::plain();
    world.git("clone -q --bare . ../served.git");
    let server = Server::start(&world.root.path().join("served.git")).unwrap();
    let logins = require_login(&server, TOKEN_LOGIN);
    // This git runs with the real environment, so the clone turns off the real user's helpers and proxy.
    let file = world.write(STORED, "");
    world.git("config http.proxy ''");
    world.git("config credential.helper ''");
    world.git(&format!(
        "config --add credential.helper 'store --file {file}'"
    ));

    let from = CommitId::new(world.git("rev-parse topic"));
    world.commit("Fix it", &[("fix.py", "")]);
    let to = CommitId::new(world.git("rev-parse topic"));
    let url = format!("{}/acme/project.git", server.url);
    let credential = Credential {
        user: "x-access-token",
        site: server.url.clone(),
        token: TOKEN,
    };
    let repo = Repo::open(&world.repo).unwrap();
    repo.push(&url, "topic", &from, &to, Some(&credential))
        .unwrap();

    assert_eq!(world.git("-C ../served.git rev-parse topic"), to.as_str());
    assert_eq!(logins.lock().unwrap()[0], TOKEN_LOGIN);
    assert_token_is_in_no_file(&world);
}

#[test]
fn the_users_own_credential_comes_first_and_their_helpers_hear_that_it_worked() {
    let (world, server) = user_without_a_clone();
    let logins = require_login(&server, OWN_LOGIN);
    world.write(STORED, stored_line(&server, OWN_LOGIN));
    world.ok(&format!("findings {PULL}"));
    lacks(&logins.lock().unwrap().join(" "), TOKEN);
    has(&home_file(&world, "helper.log"), "password=my-own-password");
    assert_token_is_in_no_file(&world);
}

#[test]
fn a_helper_for_one_owners_repositories_still_works() {
    let (world, server) = user_without_a_clone();
    require_login(&server, OWN_LOGIN);
    let file = world.write("../acme-credentials", stored_line(&server, OWN_LOGIN));
    let key = format!("credential.{}/acme.helper", server.url);
    world.git(&format!("config --global {key} 'store --file {file}'"));
    world.ok(&format!("findings {PULL}"));
}

#[test]
fn a_refusal_of_the_token_erases_nothing() {
    let (world, server) = user_without_a_clone();
    let logins = require_login(&server, OWN_LOGIN);
    world.fails(3, &format!("findings {PULL}"));
    assert_eq!(logins.lock().unwrap()[0], TOKEN_LOGIN);
    let log = home_file(&world, "helper.log");
    assert!(log.starts_with("get "));
    lacks(&log, "\nerase ");
    assert_token_is_in_no_file(&world);
}

#[test]
fn a_redirect_gets_the_users_credential_for_that_site_and_never_the_token() {
    let (world, server) = user_without_a_clone();
    let other = Server::start(&world.root.path().join("repo")).unwrap();
    let logins = require_login(&other, OWN_LOGIN);
    redirect(&server, &other);
    world.fails(3, &format!("findings {PULL}"));
    assert!(logins.lock().unwrap().is_empty());

    world.write(STORED, stored_line(&other, OWN_LOGIN));
    world.ok(&format!("findings {PULL}"));
    assert_eq!(logins.lock().unwrap()[0], OWN_LOGIN);
    assert_token_is_in_no_file(&world);
}

#[test]
fn the_token_does_not_follow_a_redirect_that_comes_after_signing_in() {
    let (world, server) = user_without_a_clone();
    let other = Server::start(&world.root.path().join("repo")).unwrap();
    let own_logins = require_login(&server, TOKEN_LOGIN);
    let other_logins = require_login(&other, OWN_LOGIN);
    redirect(&server, &other);
    world.fails(3, &format!("findings {PULL}"));
    assert_eq!(own_logins.lock().unwrap()[0], TOKEN_LOGIN);
    assert!(other_logins.lock().unwrap().is_empty());
    assert_token_is_in_no_file(&world);
}
