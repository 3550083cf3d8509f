//! Where tokens come from, that each goes only to its own server, and the real `glab` against the GitLab stand-in.

use super::hosted::{ForgeKind, Hosted};
use crate::support::{World, has};

/// The hosted clone on a machine that has none of the forge's variables.
fn without_variables(hosted: &Hosted) -> World {
    let mut world = hosted.author.elsewhere();
    world.repo.clone_from(&hosted.clone.repo);
    world.set("GLAB_CHECK_UPDATE", "false");
    world.set("GLAB_SEND_TELEMETRY", "false");
    world
}

#[track_caller]
fn run_client(world: &World, command: &str) -> String {
    let mut words = command.split(' ');
    let output = world
        .command(words.next().unwrap())
        .args(words)
        .output()
        .unwrap();
    let said = format!(
        "{}{}",
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr)
    );
    assert!(output.status.success(), "{command}: {said}");
    said
}

#[test]
fn teas_login_is_used() {
    let hosted = Hosted::on(ForgeKind::Gitea);
    let world = without_variables(&hosted);
    has(&world.fails(2, "findings 1"), "GITEA_URL");
    run_client(
        &world,
        &format!(
            "tea login add --name own --url {} --token {}",
            hosted.proxy.url,
            hosted.token("contributor")
        ),
    );
    has(&world.ok("doctor"), "as contributor");
}

#[test]
fn glabs_login_is_used_and_glab_reads_what_tribunal_posts() {
    let hosted = Hosted::on(ForgeKind::Gitlab);
    let world = without_variables(&hosted);
    let host = hosted.proxy.url.trim_start_matches("http://");
    for setting in ["token as:maintainer", "api_protocol http"] {
        run_client(&world, &format!("glab config set {setting} --host {host}"));
    }
    let glab = |words: &str| {
        run_client(
            &world,
            &format!(
                "glab mr {words} --repo {}/{}",
                hosted.proxy.url, hosted.repo
            ),
        )
    };
    has(&glab("list"), "Change it");
    glab("approve 1");
    world.ok("post 1 --yes --verdict approve");
    assert!(hosted.is_approved());
    has(&glab("view 1 --comments"), "VERDICT: APPROVE");

    world.ok("post 1 --yes --verdict request-changes");
    assert!(!hosted.is_approved());
}

#[test]
fn a_token_goes_only_to_its_own_server() {
    let hosted = Hosted::on(ForgeKind::Gitea);
    let mut world = without_variables(&hosted);
    for name in [
        "GH_TOKEN",
        "GH_ENTERPRISE_TOKEN",
        "GITLAB_TOKEN",
        "GITEA_TOKEN",
    ] {
        world.set(name, "for-another-server");
    }
    // The same host, on another port.
    world.set("GITEA_URL", &super::gitea_server::GITEA.url);
    let findings = format!("findings {}", hosted.pull_url());
    assert_ne!(world.run(&findings).code, 0);
    world.set("GITEA_URL", &hosted.proxy.url);
    world.set("GITEA_TOKEN", "");
    world.ok(&findings);
    assert_eq!(hosted.proxy.credentials(), Vec::<String>::new());
}
