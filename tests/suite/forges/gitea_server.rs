//! A real Gitea on loopback. All tests share one, which stops when they end.

use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use crate::support::World;

/// Gitea refuses to run as root.
const UNPRIVILEGED_USER: u32 = 65_534;
/// It reads from a pipe that closes when the tests' process ends, however that ends.
const RUN_UNTIL_TESTS_END: &str =
    r#"./gitea web >log 2>&1 & read -r _; kill -9 $!; wait; rm -rf "$PWD""#;

pub struct GiteaServer {
    pub url: String,
    /// By login.
    tokens: Vec<(&'static str, String)>,
    _process: Child,
}

pub static GITEA: LazyLock<GiteaServer> = LazyLock::new(GiteaServer::start);

impl GiteaServer {
    pub fn token(&self, login: &str) -> &str {
        &self.tokens.iter().find(|(own, _)| *own == login).unwrap().1
    }

    fn start() -> Self {
        let folder = tempfile::tempdir().unwrap().keep();
        let port = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        let settings = format!(
            "[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = http://127.0.0.1:{port}/\nPUBLIC_URL_DETECTION = auto\n\
             OFFLINE_MODE = true\nDISABLE_SSH = true\n[database]\nDB_TYPE = sqlite3\nSQLITE_JOURNAL_MODE = WAL\nSQLITE_TIMEOUT = 30000\n\
             [security]\nINSTALL_LOCK = true\n[cron.update_checker]\nENABLED = false\n[log]\nLEVEL = warn\n\
             [api]\nMAX_RESPONSE_ITEMS = 2\n[time]\nDEFAULT_UI_LOCATION = Asia/Tokyo\n"
        );
        // The copy is where that user can reach it, and Gitea keeps its files beside itself.
        let copy = r#"cp "$(command -v gitea)" gitea && mkdir -p custom/conf && printf %s "$1" >custom/conf/app.ini && chmod -R a+rwX ."#;
        let world = World::plain();
        assert!(
            world
                .command("sh")
                .current_dir(&folder)
                .args(["-c", copy, "sh", &settings])
                .status()
                .unwrap()
                .success()
        );
        if rustix::process::getuid().is_root() {
            assert!(
                Command::new("chown")
                    .args(["-R", &UNPRIVILEGED_USER.to_string()])
                    .arg(&folder)
                    .status()
                    .unwrap()
                    .success()
            );
        }

        run_in(&folder, "./gitea migrate");
        let tokens = ["maintainer", "contributor", "review-bot"].map(|login| {
            let options = "--random-password --access-token --must-change-password=false";
            let said = run_in(&folder, &format!("./gitea admin user create --username {login} --email {login}@example.invalid {options}"));
            (login, said.split_whitespace().last().unwrap().to_owned())
        });
        let process = shell_in(&folder, RUN_UNTIL_TESTS_END)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let is_listening = (0..1_200).any(|_| {
            std::thread::sleep(Duration::from_millis(100));
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        assert!(
            is_listening,
            "{}",
            std::fs::read_to_string(folder.join("log")).unwrap()
        );
        Self {
            url: format!("http://127.0.0.1:{port}"),
            tokens: tokens.into(),
            _process: process,
        }
    }
}

fn shell_in(folder: &Path, script: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", script]).current_dir(folder).env_clear();
    shell
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("HOME", folder)
        .env("USER", "gitea");
    if rustix::process::getuid().is_root() {
        shell.uid(UNPRIVILEGED_USER).gid(UNPRIVILEGED_USER);
    }
    shell
}

fn run_in(folder: &Path, script: &str) -> String {
    let output = shell_in(folder, script).output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(
        output.status.success(),
        "{script}: {said}{}",
        String::from_utf8_lossy(&output.stderr)
    );
    said
}
