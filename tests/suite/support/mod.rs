//! A repository, a home folder and an environment of a test's own.

pub mod model;
pub mod terminal;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::github::{Reply, Request, Server, State};

pub const BINARY: &str = env!("CARGO_BIN_EXE_tribunal");
/// As a file's content, it deletes the file.
pub const GONE: &str = "<gone>";
pub const PULL: &str = "acme/project#1";

/// All that one test can see: a repository, a home folder and variables.
pub struct World {
    pub root: tempfile::TempDir,
    pub repo: PathBuf,
    pub env: BTreeMap<String, String>,
}

/// How a command ended, and what it printed.
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn all(&self) -> String {
        format!("{}{}", self.out, self.err)
    }
}

/// The folder where `.ci/test` installs the test runners.
pub fn tools() -> PathBuf {
    let tools = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/tools");
    assert!(
        tools.join("python/bin/pytest").exists(),
        "run the tests with .ci/test, which installs the runners"
    );
    tools
}

/// Python source in which every line is different.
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

/// The only variables that a test's commands get.
fn environment(root: &Path) -> BTreeMap<String, String> {
    let tools = tools().display().to_string();
    let system_path = std::env::var("PATH").unwrap();
    let mut env = BTreeMap::new();
    let mut set = |name: &str, value: &str| env.insert(name.to_owned(), value.to_owned());
    set("HOME", &root.join("home").to_string_lossy());
    set("TMPDIR", &root.join("tmp").to_string_lossy());
    set(
        "PATH",
        &format!("{tools}/python/bin:{system_path}:{tools}/bin:{tools}/conda/bin"),
    );
    set("RUSTUP_HOME", &real_folder("RUSTUP_HOME", ".rustup"));
    set("CARGO_HOME", &real_folder("CARGO_HOME", ".cargo"));
    // The tests of coverage, mutants and behaviour turn these on for themselves.
    set("TRIBUNAL_EVIDENCE_SECONDS", "0");
    set("TERM", "xterm-256color");
    set("LANG", "C.UTF-8");
    set("GIT_CONFIG_NOSYSTEM", "1");
    for role in ["AUTHOR", "COMMITTER"] {
        set(&format!("GIT_{role}_NAME"), "contributor");
        set(&format!("GIT_{role}_EMAIL"), "contributor@example.invalid");
        set(&format!("GIT_{role}_DATE"), "2024-01-01T00:00:00Z");
    }
    env
}

/// A folder of the real user: the one that `variable` names, or else `usual_name` in their home.
fn real_folder(variable: &str, usual_name: &str) -> String {
    let usual = std::env::home_dir().unwrap().join(usual_name);
    std::env::var(variable).unwrap_or_else(|_| usual.display().to_string())
}

impl World {
    /// `main` has `base`, and `topic`, which is checked out, adds `change`.
    pub fn new(base: &[(&str, &str)], change: &[(&str, &str)]) -> Self {
        let root = tempfile::tempdir().unwrap();
        for name in ["repo", "home", "tmp"] {
            std::fs::create_dir(root.path().join(name)).unwrap();
        }
        let world = Self {
            repo: root.path().join("repo"),
            env: environment(root.path()),
            root,
        };
        world.git("init -q -b main");
        world.commit("Start", base);
        world.git("checkout -q -b topic");
        world.commit("Change it", change);
        world
    }

    /// One file of 100 lines, with line 13 changed.
    pub fn plain() -> Self {
        let before = numbered(100);
        let after = before.replace("compute(13)", "changed(13)");
        Self::new(
            &[("app.py", &before), ("other.py", &numbered(9))],
            &[("app.py", &after)],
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

    /// Writes a file, and returns its full path. A path that starts with `../` is outside the repository.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> String {
        let path = match path.strip_prefix("../") {
            Some(outside) => self.root.path().join(outside),
            None => self.repo.join(path),
        };
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path.display().to_string()
    }

    pub fn commit(&self, message: &str, files: &[(&str, &str)]) {
        for (path, content) in files {
            if *content == GONE {
                std::fs::remove_file(self.repo.join(path)).unwrap();
            } else {
                self.write(path, content);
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
        if is_new {
            self.git(&format!("branch {branch} main"));
        }
        self.git(&format!("checkout -q {branch}"));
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

    /// Expects the exit code `code`, and returns all that the command printed.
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
        let file = self.write("../findings.json", content.to_string());
        self.json(&format!("import {target} {file}"))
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

    /// Decides the finding that has `title` in its title, and returns that finding's id.
    #[track_caller]
    pub fn decide(&self, target: &str, title: &str, decision: &str) -> String {
        let id = text(&self.finding(target, title)["id"]).to_owned();
        self.ok(&format!("decide {target} {id} {decision}"));
        id
    }

    /// Lets tests in the sandbox fail at chosen times. Each read of the pipe `name` takes the next of `answers`.
    /// Returns the pipe, which must be kept open, and a Python expression that is true if its answer is `1`.
    pub fn scripted_answers(&self, name: &str, answers: &str) -> (File, String) {
        let folder = self.root.path().join("pipes");
        let path = folder.join(name);
        std::fs::create_dir_all(&folder).unwrap();
        assert!(
            self.command("mkfifo")
                .arg(&path)
                .status()
                .unwrap()
                .success()
        );
        let mut pipe = File::options().read(true).write(true).open(&path).unwrap();
        pipe.write_all(answers.as_bytes()).unwrap();
        self.settings(&format!("[sandbox]\nreadable = [{folder:?}]\n"));
        (
            pipe,
            format!("open({path:?}, 'rb', buffering=0).read(1) == b'1'"),
        )
    }

    /// Lets Tribunal reach the package registries as the real user does.
    pub fn allow_downloads(&mut self) {
        for (name, value) in std::env::vars() {
            let upper = name.to_uppercase();
            if ["PROXY", "CERT", "INDEX", "REGISTRY"]
                .iter()
                .any(|word| upper.contains(word))
            {
                self.set(&name, value);
            }
        }
    }

    /// Lends the JavaScript runners that `.ci/test` installs, as if the clone had them.
    pub fn link_node_modules(&self) {
        std::os::unix::fs::symlink(
            tools().join("node/node_modules"),
            self.repo.join("node_modules"),
        )
        .unwrap();
        self.write(".git/info/exclude", "node_modules\n");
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
        if reply.body.is_empty() {
            return Value::Null;
        }
        serde_json::from_slice(&reply.body).unwrap()
    }

    /// Lets `fault` answer the next `times` requests whose method, path and body have `part` in them.
    pub fn fault(
        &self,
        part: &'static str,
        mut times: usize,
        mut fault: impl FnMut(&mut State, &Request) -> Reply + Send + 'static,
    ) {
        self.state().faults.push(Box::new(move |state, request| {
            let route = request.path.trim_start_matches("/repos/acme/project/");
            let described = format!("{} {route} {}", request.method, request.body);
            if times == 0 || !described.contains(part) {
                return None;
            }
            times -= 1;
            Some(fault(state, request))
        }));
    }

    /// The text of each item in the list that `choose` picks from the server's state.
    pub fn bodies(&self, choose: impl Fn(&State) -> &Vec<(u64, Value)>) -> Vec<String> {
        choose(&self.state())
            .iter()
            .map(|(_, item)| text(&item["body"]).to_owned())
            .collect()
    }
}

/// `value` with one field set.
pub fn with(mut value: Value, name: &str, field: &Value) -> Value {
    value[name] = field.clone();
    value
}

#[track_caller]
pub fn wait_until(is_done: impl Fn() -> bool) {
    for _ in 0..1_200 {
        if is_done() {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    panic!("it never happened");
}
