//! Both Linux sandboxes, through `tribunal verify`.

mod jobs;

use crate::support::terminal::eventually;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

use serde_json::Value;

use crate::support::{BINARY, World, has, list, text};

const SANDBOXES: [&str; 2] = ["bubblewrap", "landlock"];
const NOBODY: u32 = 65_534;

/// A world whose checks are these shell commands.
fn with_checks(checks: &[(&str, String)], limits: &str) -> World {
    let mut world = World::plain();
    world.set("PATH", "/usr/local/bin:/usr/bin:/bin");
    set_checks(&world, checks, limits);
    world
}

fn set_checks(world: &World, checks: &[(&str, String)], limits: &str) {
    let checks: String = checks
        .iter()
        .map(|(name, command)| {
            format!(
                "{name} = {}\n",
                toml::Value::from(format!("bash -c {}", shlex::try_quote(command).unwrap()))
            )
        })
        .collect();
    world.settings(&format!("[sandbox]\n{limits}\n[verify.checks]\n{checks}"));
}

fn is_running(mark: &str) -> bool {
    let command_lines = std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|process| std::fs::read(process.path().join("cmdline")).ok());
    command_lines
        .into_iter()
        .any(|line| line == format!("sleep\0{mark}\0").as_bytes())
}

#[test]
fn nothing_outside_the_scratch_folder_can_be_reached() {
    for sandbox in SANDBOXES {
        check_confinement(sandbox, None);
        if rustix::process::getuid().is_root() {
            check_confinement(sandbox, Some(NOBODY));
        }
    }
}

/// Runs Tribunal as `user`, or as this user, with checks that each pass only if a way out is closed.
fn check_confinement(sandbox: &str, user: Option<u32>) {
    let mut world = with_checks(&[], "");
    let secret = world.write("../home/secret", "canary");
    let repo = world.repo.display().to_string();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let socket = world.root.path().join("socket");
    let _service = std::os::unix::net::UnixListener::bind(&socket).unwrap();
    std::fs::set_permissions(&socket, Permissions::from_mode(0o777)).unwrap();
    let connect = "use IO::Socket::UNIX; exit !!IO::Socket::UNIX->new(Peer => shift)";
    let checks = [
            ("host_socket", format!("perl -e '{connect}' {}", socket.display())),
            ("control", "echo works > here && grep works here > /dev/null && touch $TMPDIR/x $HOME/x && test -z \"$NO_COLOR\" && test -z \"$(git remote)\"".into()),
            ("moves", "mkdir a b && touch a/x && ln a/x b/x && perl -e 'rename \"a/x\", \"b/y\" or die'".into()),
            ("home", format!("! cat {secret}")),
            ("work_tree", format!("! cat {repo}/app.py && ! cat {repo}/.git/HEAD")),
            ("shadow", "! cat /etc/shadow".into()),
            ("writes", format!("touch {repo}/escaped {secret}.escaped; ! touch /usr/escaped")),
            ("environment", "! env | grep canary-[v]alue && ! cat /proc/[0-9]*/environ 2>/dev/null | grep -a canary-[v]alue".into()),
            ("descriptor", "! cat <&7".into()),
            ("network", format!("! echo > /dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port())),
            ("capabilities", "grep 'CapEff:.0000000000000000' /proc/self/status".into()),
            ("terminal", "! echo > /dev/tty".into()),
            ("daemon", "setsid sleep 98765 > /dev/null 2>&1 & true".into()),
        ];
    set_checks(&world, &checks, "");
    world.set("TRIBUNAL_SANDBOX", sandbox);
    world.set("SOME_SECRET", "canary-value");
    let binary = world.root.path().join("tribunal");
    if std::fs::hard_link(BINARY, &binary).is_err() {
        std::fs::copy(BINARY, &binary).unwrap();
    }
    let mut command = world.command("sh");
    command.args([
        "-c",
        &format!(
            "exec {} verify topic --format json 7< {secret}",
            binary.display()
        ),
    ]);
    if let Some(user) = user {
        assert!(
            world
                .command("chown")
                .args([
                    "-R",
                    &format!("{user}:{user}"),
                    "../repo",
                    "../home",
                    "../tmp"
                ])
                .status()
                .unwrap()
                .success()
        );
        std::fs::set_permissions(world.root.path(), Permissions::from_mode(0o755)).unwrap();
        command.uid(user).gid(user);
    }
    let output = command.output().unwrap();
    let verified: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| {
        panic!(
            "{sandbox} {user:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        )
    });
    let runs: Vec<&Value> = list(&verified["runs"])
        .iter()
        .filter(|run| run["kind"] == "check")
        .collect();
    assert_eq!(runs.len(), checks.len());
    for run in runs {
        assert_eq!(
            (text(&run["outcome"]), text(&run["sandbox"])),
            ("pass", sandbox),
            "{user:?}: {run:#}"
        );
    }
    assert!(
        !world.repo.join("escaped").exists()
            && !std::path::Path::new(&format!("{secret}.escaped")).exists()
            && !is_running("98765")
    );
}

#[test]
fn each_limit_stops_the_whole_tree() {
    let limits = [
        ("timeout_seconds = 1", "sleep 87654", "time limit"),
        (
            "processes = 20",
            "for i in $(seq 60); do sleep 87654 & done; wait",
            "20 processes",
        ),
        (
            "memory_mb = 100",
            "for i in 1 2 3 4; do (x=$(head -c 40000000 /dev/zero | tr '\\0' a); sleep 87654; true) & done; wait",
            "memory limit",
        ),
        ("output_mb = 1", "yes", "output limit"),
    ];
    for sandbox in SANDBOXES {
        for (limit, command, expected) in limits {
            let mut world = with_checks(&[("greedy", command.into())], limit);
            world.set("TRIBUNAL_SANDBOX", sandbox);
            let run = world.json("verify topic")["runs"][1].clone();
            assert_eq!(run["outcome"], "inconclusive");
            has(text(&run["excerpt"]), expected);
            assert!(!is_running("87654"));
        }
    }
}

#[test]
fn killing_tribunal_ends_the_run_and_the_next_one_cleans_up() {
    for sandbox in SANDBOXES {
        let mut world = with_checks(
            &[(
                "slow",
                "touch left-behind; setsid sleep 76543 & sleep 76543".into(),
            )],
            "",
        );
        world.set("TRIBUNAL_SANDBOX", sandbox);
        let mut verifying = world.tribunal("verify topic").spawn().unwrap();
        eventually("it starts", || is_running("76543"));
        verifying.kill().unwrap();
        verifying.wait().unwrap();
        eventually("it ends", || !is_running("76543"));
        set_checks(&world, &[("clean", "test ! -e left-behind".into())], "");
        assert_eq!(world.json("verify topic")["runs"][1]["outcome"], "pass");
        assert_eq!(
            world
                .command("find")
                .args(["../tmp", "-name", "left-behind"])
                .output()
                .unwrap()
                .stdout,
            b""
        );
    }
}

#[test]
fn with_no_working_sandbox_nothing_runs() {
    let mut world = with_checks(&[], "");
    let mark = world.root.path().join("ran");
    set_checks(
        &world,
        &[("mark", format!("touch {}", mark.display()))],
        "kind = \"bubblewrap\"",
    );
    // This one starts its command, and confines nothing.
    let fake = world.write(
        "../bin/bwrap",
        "#!/bin/sh\nwhile [ \"$1\" != -- ]; do shift; done\nshift\nexec \"$@\"\n",
    );
    std::fs::set_permissions(&fake, Permissions::from_mode(0o755)).unwrap();
    world.set(
        "PATH",
        format!("{}:/usr/bin:/bin", fake.trim_end_matches("/bwrap")),
    );
    let message = world.fails(3, "verify topic");
    for part in [
        "no sandbox works here",
        "outside its folder",
        "apt install bubblewrap",
    ] {
        has(&message, part);
    }
    assert!(!mark.exists());
    has(&world.ok("post topic"), "VERDICT: COMMENT");
}

#[test]
fn a_kernel_that_does_not_enforce_landlock_runs_nothing() {
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

    for call in [
        libc::SYS_landlock_create_ruleset,
        libc::SYS_landlock_add_rule,
        libc::SYS_landlock_restrict_self,
        libc::SYS_seccomp,
    ] {
        let world = with_checks(&[("any", "true".into())], "kind = \"landlock\"");
        let missing = SeccompAction::Errno(libc::ENOSYS.cast_unsigned());
        let machine = std::env::consts::ARCH;
        let filter = SeccompFilter::new(
            [(call, Vec::new())].into(),
            SeccompAction::Allow,
            missing,
            machine.try_into().unwrap(),
        );
        // A filter holds for one thread and what that starts.
        let without_the_call = std::thread::spawn(move || {
            seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
            world.fails(3, "verify topic")
        });
        has(&without_the_call.join().unwrap(), "no sandbox works here");
    }
}

#[test]
fn cargos_downloads_can_be_read_and_its_credentials_cannot() {
    for sandbox in SANDBOXES {
        let mut world = World::new(
            &[
                (
                    "Cargo.toml",
                    "[package]\nname = \"calc\"\nversion = \"0.1.0\"\n",
                ),
                ("src/lib.rs", ""),
            ],
            &[],
        );
        let [download, credentials] = ["registry/crate", "credentials.toml"]
            .map(|name| world.write(&format!("../home/.cargo/{name}"), ""));
        world.set(
            "CARGO_HOME",
            credentials.trim_end_matches("/credentials.toml"),
        );
        world.set("TRIBUNAL_SANDBOX", sandbox);
        let test = format!(
            "#[test]\nfn reads() {{ std::fs::read({download:?}).unwrap(); std::fs::read({credentials:?}).unwrap_err(); }}\n"
        );
        world.commit("Pry", &[("src/lib.rs", &test)]);
        let run = world.json("verify topic")["runs"][0].clone();
        assert_eq!(run["outcome"], "pass", "{run:#}");
    }
}

#[test]
fn no_change_or_side_sees_the_build_cache_of_another() {
    for sandbox in SANDBOXES {
        let leaves_a_mark = "! cat ../../../*/w/build/mark && mkdir -p ../build && ! test -e ../build/mark && touch ../build/mark";
        let mut world = with_checks(&[("first", leaves_a_mark.into())], "");
        world.set("TRIBUNAL_SANDBOX", sandbox);
        world.git("branch twin");
        for branch in ["topic", "twin"] {
            let test =
                world.json(&format!("verify {branch} --again"))["runs"][1]["tests"][0].clone();
            assert_eq!(
                [&test["base"], &test["head"]],
                ["pass", "pass"],
                "{sandbox} {branch}"
            );
        }
    }
}

#[test]
fn an_upgrade_of_tribunal_does_not_end_a_verification() {
    let waits = "until test -e go-on; do sleep 0.054321; done";
    let world = with_checks(
        &[("first", waits.into()), ("second", "true".into())],
        "jobs = 1",
    );
    let binary = world.root.path().join("tribunal");
    // Another program copies it, since one that this process held open for writing could not be started.
    assert!(
        world
            .command("cp")
            .arg(BINARY)
            .arg(&binary)
            .status()
            .unwrap()
            .success()
    );
    let mut command = world.command(&binary);
    let verifying = command
        .args(["verify", "topic"])
        .stdout(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    eventually("it starts", || is_running("0.054321"));
    std::fs::remove_file(&binary).unwrap();
    let release = ["../tmp", "-name", "tree", "-exec", "touch", "{}/go-on", ";"];
    let verifying = std::thread::spawn(|| verifying.wait_with_output().unwrap());
    eventually("it ends", || {
        world.command("find").args(release).output().is_ok() && verifying.is_finished()
    });
    let output = verifying.join().unwrap();
    assert_eq!(
        String::from_utf8_lossy(&output.stdout)
            .matches("check: pass")
            .count(),
        2
    );
}
