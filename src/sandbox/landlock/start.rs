//! Starts a job under Landlock and the seccomp filters.

use std::error::Error;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetStatus, Scope, path_beneath_rules,
};
use rustix::thread::{CapabilitySet, CapabilitySets};
use seccompiler::BpfProgram;

use super::filters::{self, FilterOptions};
use super::folders::WritableFolders;
use super::responder;
use crate::sandbox::job::{Job, RefusalLog};
use crate::sandbox::policy::DEVICES;
use crate::sandbox::protocol::SupervisorRequest;

/// The first version that stops a file being truncated.
const NEEDED: ABI = ABI::V3;

/// `/dev/pts` is not here, since it holds the user's terminals too. The responder opens the job's own.
const TERMINAL_DEVICES: [&str; 2] = ["/dev/ptmx", "/dev/tty"];

/// Starts `command` confined, and a responder that adds to `refusals`.
pub fn start(
    mut command: Command,
    request: &SupervisorRequest,
    refusals: &RefusalLog,
) -> Result<Child, Box<dyn Error>> {
    let job = &request.job;
    let options = FilterOptions {
        network: job.network,
        kernel_scopes_signals: !request.assume_old_kernel && kernel_scopes_signals(),
    };
    let folders = WritableFolders::of(job)?;
    let forwarding = filters::forwarding(options)?;
    let refusing = filters::refusing(options)?;
    let mut ruleset = Some(ruleset(job, options)?);
    // Only the child enters the Landlock domain. A job may trace any thread in its own domain, and could take over the
    // supervisor through one.
    // SAFETY: the closure makes system calls only, and takes no lock.
    unsafe { command.pre_exec(move || confine(ruleset.take(), &refusing)) };

    // A filter holds for one thread and its children. The responder must be free of it, so a short-lived thread takes it.
    let spawner = std::thread::spawn(move || {
        let listener = filters::install_forwarding(&forwarding)?;
        io::Result::Ok((listener, command.spawn()?))
    });
    let (listener, child) = spawner.join().map_err(|_| "a thread panicked")??;

    // The responder acts for the job, so it must have no more privilege than the job.
    drop_capabilities()?;
    let refusals = refusals.clone();
    std::thread::spawn(move || responder::serve(listener, folders, refusals));
    Ok(child)
}

/// Whether Landlock can keep signals inside the job, as it can from Linux 6.12.
fn kernel_scopes_signals() -> bool {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .scope(Scope::Signal)
        .is_ok()
}

fn ruleset(job: &Job, options: FilterOptions) -> Result<RulesetCreated, Box<dyn Error>> {
    let everything = AccessFs::from_all(NEEDED);
    let read = AccessFs::from_read(NEEDED);
    let use_device = AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::Truncate;
    let mut ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(everything)?;
    if options.kernel_scopes_signals {
        ruleset = ruleset.scope(Scope::Signal | Scope::AbstractUnixSocket)?;
    }
    Ok(ruleset
        .create()?
        .set_compatibility(CompatLevel::BestEffort)
        .add_rules(path_beneath_rules(&job.readable, read))?
        // Landlock itself keeps other processes' environments and descriptors in /proc closed.
        .add_rules(path_beneath_rules(["/proc"], read))?
        .add_rules(path_beneath_rules(DEVICES, use_device))?
        .add_rules(path_beneath_rules(TERMINAL_DEVICES, use_device))?
        .add_rules(path_beneath_rules(job.writable_folders(), everything))?)
}

/// Runs in the child, just before the job's program. Only an error number can be passed back from here.
fn confine(ruleset: Option<RulesetCreated>, filters: &[BpfProgram]) -> io::Result<()> {
    let unsupported = || io::Error::from_raw_os_error(libc::EOPNOTSUPP);
    let ruleset = ruleset.ok_or_else(unsupported)?;
    let status = ruleset.restrict_self().map_err(|_| unsupported())?;
    if status.ruleset != RulesetStatus::FullyEnforced {
        return Err(unsupported());
    }
    drop_capabilities()?;
    for filter in filters {
        seccompiler::apply_filter(filter).map_err(|_| unsupported())?;
    }
    Ok(())
}

/// Applies to the calling thread, and to the threads and processes that it starts later.
fn drop_capabilities() -> io::Result<()> {
    let none = CapabilitySets {
        effective: CapabilitySet::empty(),
        permitted: CapabilitySet::empty(),
        inheritable: CapabilitySet::empty(),
    };
    Ok(rustix::thread::set_capabilities(None, none)?)
}
