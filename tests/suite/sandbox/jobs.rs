//! Single jobs under both Linux sandboxes: what works inside, what is refused, and which refusals are reported.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use tribunal::config::file::{SandboxKind, SandboxSettings};
use tribunal::runtime::Cancel;
use tribunal::sandbox::{Finished, Job, JobEnd, Limit, Refusal, Sandbox};

use crate::support::{BINARY, tools};

/// Python that defines `refused`, which asserts that a call fails.
const PYTHON_PRELUDE: &str = "
import os, socket, sys
def refused(call, *arguments, **options):
    try: call(*arguments, **options)
    except OSError: return
    raise AssertionError(f'{call} {arguments} was allowed')
";

/// A sandbox, a scratch folder, and a folder beside it that stands for the user's own.
struct Setup {
    sandbox: Sandbox,
    root: tempfile::TempDir,
}

impl Setup {
    fn new(kind: SandboxKind) -> Self {
        let settings = SandboxSettings {
            kind,
            timeout_seconds: 240,
            ..SandboxSettings::default()
        };
        let setup = Self {
            sandbox: Sandbox::find_with(Some(Path::new(BINARY)), &settings, &[]).unwrap(),
            root: tempfile::tempdir().unwrap(),
        };
        for folder in ["scratch/home", "scratch/tmp", "outside"] {
            fs::create_dir_all(setup.path(folder)).unwrap();
        }
        setup
    }

    fn both() -> [Self; 2] {
        [SandboxKind::Bubblewrap, SandboxKind::Landlock].map(Self::new)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn shell(&self, script: &str) -> Job {
        let env = [
            ("PATH", "/usr/local/bin:/usr/bin:/bin".into()),
            ("CI", "true".into()),
            ("HOME", self.path("scratch/home").display().to_string()),
            ("TMPDIR", self.path("scratch/tmp").display().to_string()),
        ];
        Job {
            command: vec!["bash".into(), "-ec".into(), script.into()],
            folder: self.path("scratch"),
            env: env.map(|(name, value)| (name.into(), value)).into(),
            writable: self.path("scratch"),
            ..Job::default()
        }
    }

    fn python(&self, code: &str) -> Job {
        Job {
            command: vec![
                "python3".into(),
                "-c".into(),
                format!("{PYTHON_PRELUDE}{code}"),
            ],
            ..self.shell("")
        }
    }

    fn run(&self, job: &Job) -> (Finished, String) {
        let mut lines = Vec::new();
        let finished = self
            .sandbox
            .run(job, &Cancel::new(), |line| lines.push(line.to_owned()));
        (finished.unwrap(), lines.join("\n"))
    }

    /// Asserts that the job exits with 0, and reports exactly these refusals.
    #[track_caller]
    fn passes(&self, job: &Job, refusals: &[Refusal]) {
        let (finished, output) = self.run(job);
        let context = format!("{}: {:?}\n{output}", self.sandbox.kind, job.command.last());
        assert_eq!(finished.end, JobEnd::Exit(0), "{context}");
        assert_eq!(Vec::from_iter(finished.refusals), refusals, "{context}");
    }

    /// The same, for a refusal that only Landlock reports.
    #[track_caller]
    fn passes_with_landlock_reporting(&self, job: &Job, refusal: Refusal) {
        if self.sandbox.kind == SandboxKind::Landlock {
            self.passes(job, &[refusal]);
        } else {
            self.passes(job, &[]);
        }
    }
}

#[test]
fn a_job_gets_its_extra_folders_and_its_own_time_limit() {
    for setup in Setup::both() {
        let mut job = setup.shell("touch ../outside/new; chmod 600 ../outside/new");
        job.also_writable = vec![setup.path("outside")];
        setup.passes(&job, &[]);
        assert!(setup.path("outside/new").exists());

        let mut job = setup.shell("sleep 60");
        job.timeout_seconds = Some(1);
        assert_eq!(setup.run(&job).0.end, JobEnd::Limit(Limit::Time(1)));
    }
}

#[test]
fn only_bubblewrap_shows_the_scratch_folder_at_another_path() {
    let [bubblewrap, landlock] = Setup::both();
    let real = bubblewrap.path("scratch");
    let mut job = bubblewrap.shell(&format!("test ! -e {}; pwd > where", real.display()));
    job.folder = "/tmp/shown/here".into();
    job.sandbox_root = Some(job.folder.clone());
    bubblewrap.passes(&job, &[]);
    assert_eq!(fs::read(real.join("where")).unwrap(), b"/tmp/shown/here\n");
    assert!(landlock.sandbox.run(&job, &Cancel::new(), |_| {}).is_err());
}

#[test]
fn a_name_lookup_is_reported_as_the_network() {
    for setup in Setup::both() {
        let job = setup.python("refused(socket.getaddrinfo, 'tribunal.invalid', 80)");
        setup.passes(&job, &[Refusal::Network]);
    }
}

#[test]
fn a_job_can_talk_to_its_own_servers() {
    let code = "
def talk(family, address, target=None):
    server = socket.socket(family)
    server.bind(address)
    server.listen()
    client = socket.socket(family)
    client.connect((target, server.getsockname()[1]) if target else address)
    client.sendall(b'hello')
    assert server.accept()[0].recv(5) == b'hello'
talk(socket.AF_INET, ('127.0.0.1', 0), 'localhost')
talk(socket.AF_INET, ('', 0), '127.0.0.1')
talk(socket.AF_UNIX, 'relative')
talk(socket.AF_UNIX, os.path.abspath('absolute'))
socket.getaddrinfo('localhost', 80)
not_listening = socket.socket()
not_listening.bind(('127.0.0.1', 0))
refused(socket.create_connection, not_listening.getsockname())
";
    for setup in Setup::both() {
        setup.passes(&setup.python(code), &[]);
    }
}

#[test]
fn the_hosts_servers_are_refused_unless_the_job_has_the_network() {
    for setup in Setup::both() {
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = server.local_addr().unwrap().port();
        let _unix_server = UnixListener::bind(setup.path("outside/socket")).unwrap();
        for code in [
            format!("refused(socket.create_connection, ('127.0.0.1', {port}))"),
            "os.symlink('../outside/socket', 'link'); refused(socket.socket(socket.AF_UNIX).connect, 'link')".into(),
        ] {
            setup.passes_with_landlock_reporting(&setup.python(&code), Refusal::LocalSocket);
        }
        let fast_open = format!(
            "refused(socket.socket().sendto, b'x', socket.MSG_FASTOPEN, ('127.0.0.1', {port}))"
        );
        setup.passes(&setup.python(&fast_open), &[]);
        server.set_nonblocking(true).unwrap();
        assert!(server.accept().is_err());

        let mut job = setup.python(&format!("socket.create_connection(('localhost', {port}))"));
        job.network = true;
        setup.passes(&job, &[]);
    }
}

#[test]
fn what_only_bubblewrap_offers_is_reported_under_landlock() {
    let [bubblewrap, landlock] = Setup::both();
    for (code, refusal) in [
        (
            "import multiprocessing; multiprocessing.Lock()",
            Refusal::OutsideFile,
        ),
        (
            "socket.socket(type=socket.SOCK_DGRAM).bind(('127.0.0.1', 0))",
            Refusal::LocalSocket,
        ),
    ] {
        bubblewrap.passes(&bubblewrap.python(code), &[]);
        let (finished, _) = landlock.run(&landlock.python(code));
        assert_eq!(finished.end, JobEnd::Exit(1));
        assert_eq!(Vec::from_iter(finished.refusals), [refusal]);
    }
}

#[test]
fn metadata_outside_the_jobs_folders_cannot_be_changed() {
    let code = "
import fcntl
os.symlink('../outside/file', 'link')
opened = os.open('link', os.O_RDONLY)
for file in ['../outside/file', 'link', '../outside', opened, f'/proc/self/fd/{opened}']:
    refused(os.chmod, file, 0o777)
    refused(os.utime, file, (1, 1))
    refused(os.utime, file)
    refused(os.chown, file, os.getuid(), os.getgid())
    refused(os.setxattr, file, 'user.mark', b'x')
    refused(os.removexattr, file, 'user.mark')
refused(os.chmod, 'file', 0o777, dir_fd=os.open('../outside', os.O_PATH))
refused(os.link, '../outside/file', 'hard')
FS_IOC_SETFLAGS, NO_DUMP = 0x40086602, 0x40
refused(fcntl.ioctl, opened, FS_IOC_SETFLAGS, NO_DUMP.to_bytes(8, sys.byteorder))
os.utime('link', (1, 1), follow_symlinks=False)
os.lchown('link', os.getuid(), os.getgid())
assert os.lstat('link').st_mtime == 1
";
    for setup in Setup::both() {
        let file = setup.path("outside/file");
        fs::write(&file, "").unwrap();
        let state = || {
            let metadata = fs::metadata(&file).unwrap();
            (metadata.mode(), metadata.ctime(), metadata.ctime_nsec())
        };
        let before = state();
        let mut job = setup.python(code);
        job.readable = vec![setup.path("outside")];
        setup.passes_with_landlock_reporting(&job, Refusal::OutsideFile);
        assert_eq!(state(), before);
    }
}

#[test]
fn metadata_inside_the_jobs_folders_can_be_changed() {
    let code = "
import errno
opened = os.open('file', os.O_CREAT | os.O_RDWR)
names = ['file', os.path.abspath('file'), opened, f'/proc/self/fd/{opened}']
for number, file in enumerate(names):
    os.chmod(file, 0o700 + number)
    os.utime(file, ns=(5, 7_000_000_000 + number))
    os.chown(file, -1, os.getgid())
    status = os.stat('file')
    assert (status.st_mode & 0o777, status.st_mtime_ns) == (0o700 + number, 7_000_000_000 + number)
    try:
        os.setxattr(file, 'user.mark', b'value')
    except OSError as error:
        assert error.errno == errno.ENOTSUP
    else:
        assert os.getxattr('file', 'user.mark') == b'value'
        os.removexattr(file, 'user.mark')
refused(os.chmod, 'missing', 0o600)
refused(os.chown, 'file', os.getuid() + 1, -1)
";
    for setup in Setup::both() {
        setup.passes(&setup.python(code), &[]);
    }
}

#[test]
fn only_the_jobs_own_processes_can_be_signalled_or_reniced() {
    let mut old_kernel = Setup::new(SandboxKind::Landlock);
    old_kernel.sandbox = old_kernel.sandbox.assuming_old_kernel();
    let mut other = Command::new("sleep").arg("240").spawn().unwrap();
    let code = format!(
        "
import resource, subprocess
calls = [
    lambda id: os.setpriority(os.PRIO_PROCESS, id, 19),
    lambda id: os.sched_setaffinity(id, os.sched_getaffinity(0)),
    lambda id: resource.prlimit(id, resource.RLIMIT_CORE, (0, 0)),
    lambda id: os.kill(id, 15),
]
own = subprocess.Popen(['sleep', '60'])
for call in calls:
    refused(call, {})
    call(own.pid)
assert own.wait() == -15
group = subprocess.Popen(['sleep', '60'], start_new_session=True)
os.killpg(group.pid, 9)
assert group.wait() == -9
",
        other.id()
    );
    for setup in Setup::both().iter().chain([&old_kernel]) {
        setup.passes(&setup.python(&code), &[]);
    }
    assert_eq!(other.try_wait().unwrap(), None);
    other.kill().unwrap();
    other.wait().unwrap();
}

#[test]
fn a_job_can_use_a_pseudo_terminal() {
    let code = "
master, terminal = os.openpty()
assert os.isatty(terminal)
os.write(terminal, b'hello')
assert os.read(master, 5) == b'hello'
";
    for setup in Setup::both() {
        setup.passes(&setup.python(code), &[]);
    }
}

/// The folder that holds the `bin` folder of a program on this test's `PATH`.
fn installation_of(program: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap();
    let found = std::env::split_paths(&path).find_map(|bin| bin.join(program).canonicalize().ok());
    found.unwrap().ancestors().nth(2).unwrap().to_owned()
}

#[test]
fn ordinary_tools_work_and_report_no_refusal() {
    let scripts = [
        "git init -q repo; cd repo; echo 1 > a; chmod +x a; git add a
         git -c user.name=a -c user.email=a@example.invalid commit -qm a; git gc -q; git clone -q . ../copy",
        "mkdir a b; touch -d 2001-01-01 a/x; ln -s x a/link; cp -a a c; tar cf a.tar a; tar xpf a.tar -C b
         test $(stat -c %Y b/a/x) = $(stat -c %Y c/x)",
        "mkdir py; cd py; echo 'def test_it(tmp_path): pass' > test_it.py; pytest -q",
        r#"mkdir js; cd js; echo '{"scripts": {"test": "node --test"}}' > package.json
           echo 'require("node:test")("it", () => {})' > it.test.js; npm test"#,
        r#"mkdir go; cd go; echo 'module it' > go.mod
           echo 'package it; import "testing"; func TestIt(t *testing.T) {}' > it_test.go; go test -vet=off"#,
        "cargo new -q --lib --vcs none it; cd it; echo 'fn main() {}' > build.rs
         git init -q; git add .; cargo test -q --lib",
    ];
    let sysroot = Command::new("rustc").args(["--print", "sysroot"]).output();
    let sysroot = String::from_utf8(sysroot.unwrap().stdout).unwrap();
    let python = tools().join("python").canonicalize().unwrap();
    let mut installations = vec![python, sysroot.trim().into()];
    installations.extend(["python3", "node", "go"].map(installation_of));
    let bins = installations
        .iter()
        .map(|folder| format!("{}/bin:", folder.display()));
    let path = bins.collect::<String>() + "/usr/bin:/bin";
    // Go's standard library is slow to build, so both sandboxes share one cache.
    let go_cache = tempfile::tempdir().unwrap();
    for setup in Setup::both() {
        for script in scripts {
            let mut job = setup.shell(script);
            job.readable = [installations.clone(), vec![tools()]].concat();
            job.also_writable = vec![go_cache.path().to_owned()];
            job.env.insert("PATH".into(), path.clone());
            job.env
                .insert("GOCACHE".into(), go_cache.path().display().to_string());
            setup.passes(&job, &[]);
        }
    }
}
