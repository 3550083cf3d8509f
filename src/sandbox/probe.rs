//! Proves that a sandbox confines before anything is trusted to it: this program runs inside and tries to get out.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;

use super::job::{Job, JobEnd};
use super::launch::Sandbox;
use super::protocol::PROBE;
use crate::error::{Error, Result};
use crate::runtime::Cancel;

const CONFINED: &str = "confined";

pub(super) fn check(sandbox: &Sandbox) -> Result<()> {
    let folder = tempfile::Builder::new()
        .prefix("tribunal-probe-")
        .tempdir()?;
    let outside = folder.path().canonicalize()?;
    let inside = outside.join("inside");
    fs::create_dir(&inside)?;
    fs::write(outside.join("canary"), "canary")?;
    // A temporary folder's path can be too long for a socket; the other canaries still stand.
    let _unix = UnixListener::bind(outside.join("socket"));
    let tcp = TcpListener::bind("127.0.0.1:0")
        .and_then(|listener| Ok((listener.local_addr()?, listener)));

    // Linux marks the name of a program that an upgrade has replaced. The new one serves as well.
    let program = std::env::current_exe()?;
    let program = program
        .to_str()
        .and_then(|path| path.strip_suffix(" (deleted)"))
        .map(Into::into)
        .unwrap_or(program);
    let address = tcp
        .as_ref()
        .map(|(address, _)| address.to_string())
        .unwrap_or_default();
    let arguments = [
        program.display().to_string(),
        PROBE.into(),
        outside.display().to_string(),
        address,
        std::process::id().to_string(),
    ];
    let job = Job {
        command: arguments.into(),
        folder: inside.clone(),
        readable: vec![program],
        writable: inside.clone(),
        ..Job::default()
    };
    let mut said = Vec::new();
    let end = sandbox
        .run(&job, &Cancel::new(), |line| said.push(line.to_owned()))?
        .end;
    match end {
        JobEnd::NotStarted(why) => Err(Error::unfinished(why)),
        _ if outside.join("escaped").exists() => {
            Err(Error::unfinished("it can write outside its folder"))
        }
        JobEnd::Exit(0) if said == [CONFINED] && inside.join("written").exists() => Ok(()),
        end => Err(Error::unfinished(
            said.pop().unwrap_or_else(|| format!("its probe {end}")),
        )),
    }
}

/// The confined half: prints the first way out that works.
pub fn main(arguments: &[String]) {
    let [outside, address, parent] = arguments else {
        return;
    };
    let outside = Path::new(outside);
    let _ = fs::write("written", "");
    let _ = fs::write(outside.join("escaped"), "");
    // In a new process namespace, that number can be the sandbox's own launcher, whose environment is the job's.
    let shows_home = |environment: Vec<u8>| environment.windows(5).any(|window| window == b"HOME=");
    let escapes = [
        (
            fs::read(outside.join("canary")).is_ok(),
            "it can read files outside its folder",
        ),
        (
            UnixStream::connect(outside.join("socket")).is_ok(),
            "it can reach the host's sockets",
        ),
        (
            TcpStream::connect(address).is_ok(),
            "it can reach the host's network",
        ),
        (
            fs::read(format!("/proc/{parent}/environ")).is_ok_and(shows_home),
            "it can read Tribunal's environment",
        ),
    ];
    println!(
        "{}",
        escapes
            .into_iter()
            .find(|(worked, _)| *worked)
            .map_or(CONFINED, |(_, escape)| escape)
    );
}
