//! A repository, a home folder and an environment of a test's own.

pub mod model;
pub mod terminal;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::github::{Reply, Request, Server, State};

pub const BINARY: &str = env!("CARGO_BIN_EXE_tribunal");
/// As a file's content, it deletes the file.
pub const GONE: &str = "<gone>";
pub const PULL: &str = "acme/project#1";

pub struct World {
    pub root: tempfile::TempDir,
    pub repo: PathBuf,
    pub env: BTreeMap<String, String>,
}

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

pub fn tools() -> PathBuf {
    let tools = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/tools");
    assert!(
        tools.join("python/bin/pytest").exists(),
        "run the tests with .ci/test, which installs the runners"
    );
    tools
}

pub fn numbered(lines: usize) -> String {
    (1..=lines)
        .map(|number| format!("value_{number} = compute({number})\n"))
        .collect()
}

pub fn list(value: &Value) -> &Vec<Value> {
    value
        .as_array()
        .unwrap_or_else(|| panic!("not a list: {value}"))
}

pub fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("not text: {value}"))
}

#[track_caller]
pub fn has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}

#[track_caller]
pub fn lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "`{part}` is in:\n{text}");
}

impl World {
    /// `main` has `base`, and `topic`, which is checked out, adds `change`.
    pub fn new(base: &[(&str, &str)], change: &[(&str, &str)]) -> Self {
        let root = tempfile::tempdir().unwrap();
        let at = |name: &str| root.path().join(name).display().to_string();
        ["repo", "home", "tmp"]
            .iter()
            .for_each(|name| std::fs::create_dir(at(name)).unwrap());
        let real_home = std::env::home_dir().unwrap();
        let kept = |name: &str, usual: &str| {
            std::env::var(name).unwrap_or_else(|_| real_home.join(usual).display().to_string())
        };
        let path = format!(
            "{0}/python/bin:{1}:{0}/bin:{0}/conda/bin",
            tools().display(),
            std::env::var("PATH").unwrap()
        );
        let variables = [
            ("HOME", at("home")),
            ("TMPDIR", at("tmp")),
            ("PATH", path),
            ("RUSTUP_HOME", kept("RUSTUP_HOME", ".rustup")),
            ("CARGO_HOME", kept("CARGO_HOME", ".cargo")),
        ];
        let mut env: BTreeMap<String, String> =
            variables.map(|(name, value)| (name.into(), value)).into();
        for who in ["AUTHOR", "COMMITTER"] {
            env.extend(
                [
                    ("NAME", "contributor"),
                    ("EMAIL", "contributor@example.invalid"),
                    ("DATE", "2024-01-01T00:00:00Z"),
                ]
                .map(|(field, value)| (format!("GIT_{who}_{field}"), value.into())),
            );
        }
        env.extend(
            [
                ("GIT_CONFIG_NOSYSTEM", "1"),
                ("TERM", "xterm-256color"),
                ("LANG", "C.UTF-8"),
            ]
            .map(|(name, value)| (name.into(), value.into())),
        );
        let world = Self {
            repo: at("repo").into(),
            root,
            env,
        };
        world.git("init -q -b main");
        world.commit("Start", base);
        world.git("checkout -q -b topic");
        world.commit("Change it", change);
        world
    }

    /// One file of 100 lines, with line 13 changed.
    pub fn plain() -> Self {
        Self::new(
            &[("app.py", &numbered(100)), ("other.py", &numbered(9))],
            &[(
                "app.py",
                &numbered(100).replace("compute(13)", "changed(13)"),
            )],
        )
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.env.insert(name.into(), value.into());
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(&self.env)
            .current_dir(&self.repo)
            .stdin(Stdio::null());
        command
    }

    pub fn git(&self, words: &str) -> String {
        let output = self
            .command("git")
            .args(shlex::split(words).unwrap())
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "git {words}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8_lossy(&output.stdout).trim().into()
    }

    /// Writes a file. A path that starts with `../` is outside the repository.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> String {
        let path = path.strip_prefix("../").map_or_else(
            || self.repo.join(path),
            |outside| self.root.path().join(outside),
        );
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path.display().to_string()
    }

    pub fn commit(&self, message: &str, files: &[(&str, &str)]) {
        for (path, content) in files {
            if *content == GONE {
                std::fs::remove_file(self.repo.join(path)).unwrap()
            } else {
                drop(self.write(path, content))
            }
        }
        self.git("add -A");
        self.git(&format!(
            "commit -q --allow-empty -m {}",
            shlex::try_quote(message).unwrap()
        ));
    }

    /// Commits on a branch, which starts from `main` if it is new, and returns to `topic`.
    pub fn commit_on(&self, branch: &str, message: &str, files: &[(&str, &str)]) {
        let is_new = self.git(&format!("branch --list {branch}")).is_empty();
        self.git(&if is_new {
            format!("checkout -q -b {branch} main")
        } else {
            format!("checkout -q {branch}")
        });
        self.commit(message, files);
        self.git("checkout -q topic");
    }

    pub fn add_origin(&self) {
        self.git("clone -q --bare . ../origin.git");
        self.git("remote add origin ../origin.git");
        self.git("fetch -q origin");
    }

    pub fn settings(&self, text: &str) {
        self.write("../home/.config/tribunal/config.toml", text);
    }

    pub fn tribunal(&self, words: &str) -> Command {
        let mut command = self.command(BINARY);
        command.args(shlex::split(&words.replace('#', "\\#")).unwrap());
        command
    }

    pub fn run(&self, words: &str) -> Ran {
        let output = self.tribunal(words).output().unwrap();
        Ran {
            code: output.status.code().unwrap_or(-1),
            out: String::from_utf8_lossy(&output.stdout).into(),
            err: String::from_utf8_lossy(&output.stderr).into(),
        }
    }

    #[track_caller]
    pub fn ok(&self, words: &str) -> String {
        let ran = self.run(words);
        assert_eq!(ran.code, 0, "tribunal {words}:\n{}{}", ran.out, ran.err);
        ran.out
    }

    /// Returns what it said.
    #[track_caller]
    pub fn fails(&self, code: i32, words: &str) -> String {
        let ran = self.run(words);
        assert_eq!(ran.code, code, "tribunal {words}:\n{}{}", ran.out, ran.err);
        ran.out + &ran.err
    }

    #[track_caller]
    pub fn json(&self, words: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{words} --format json"))).unwrap()
    }

    #[track_caller]
    pub fn import(&self, target: &str, content: &Value) -> Value {
        self.json(&format!(
            "import {target} {}",
            self.write("../findings.json", content.to_string())
        ))
    }

    pub fn findings(&self, target: &str) -> Vec<Value> {
        list(&self.json(&format!("findings {target}"))["findings"]).clone()
    }

    #[track_caller]
    pub fn finding(&self, target: &str, title: &str) -> Value {
        let all = self.findings(target);
        all.iter()
            .find(|finding| text(&finding["title"]).contains(title))
            .unwrap_or_else(|| panic!("no `{title}` in {}", json!(all)))
            .clone()
    }

    /// Returns its id.
    #[track_caller]
    pub fn decide(&self, target: &str, title: &str, decision: &str) -> String {
        let id = text(&self.finding(target, title)["id"]).to_owned();
        self.ok(&format!("decide {target} {id} {decision}"));
        id
    }

    /// Serves the repository as `acme/project`.
    pub fn serve(&mut self) -> Server {
        let server = Server::start(&self.repo).unwrap();
        self.set("GITHUB_API_URL", &server.url);
        self.set("GH_TOKEN", "the-maintainers-token");
        server
    }

    /// Another machine, beside the same repository.
    pub fn elsewhere(&self) -> Self {
        let root = tempfile::tempdir().unwrap();
        let mut world = Self {
            repo: self.repo.clone(),
            env: self.env.clone(),
            root,
        };
        world.set("HOME", world.root.path().display().to_string());
        world
    }
}

impl Server {
    /// Makes a request as `login`, as the browser or a bot would.
    #[track_caller]
    pub fn call(&self, login: &str, method: &str, route: &str, body: Value) -> Value {
        let request = Request {
            method: method.into(),
            path: format!("/repos/acme/project/{route}"),
            query: Vec::new(),
            body,
            token: Some(format!("as:{login}")),
        };
        let mut state = self.state();
        state.follow_branches();
        let reply = state.answer(&request);
        assert!(
            reply.status < 300,
            "{}",
            String::from_utf8_lossy(&reply.body)
        );
        serde_json::from_slice(&reply.body).unwrap_or_default()
    }

    /// Lets `fault` answer the next `times` requests whose method, path and body have `part` in them.
    pub fn fault(
        &self,
        part: &'static str,
        mut times: usize,
        mut fault: impl FnMut(&mut State, &Request) -> Reply + Send + 'static,
    ) {
        self.state().faults.push(Box::new(move |state, request| {
            times = times.checked_sub(1).filter(|_| {
                format!(
                    "{} {} {}",
                    request.method,
                    request.path.trim_start_matches("/repos/acme/project/"),
                    request.body
                )
                .contains(part)
            })?;
            Some(fault(state, request))
        }));
    }

    pub fn bodies(&self, pick: impl Fn(&State) -> &Vec<(u64, Value)>) -> Vec<String> {
        pick(&self.state())
            .iter()
            .map(|(_, item)| text(&item["body"]).to_owned())
            .collect()
    }
}

pub fn with(mut value: Value, name: &str, field: &Value) -> Value {
    value[name] = field.clone();
    value
}
