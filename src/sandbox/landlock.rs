//! The built-in sandbox: Landlock for files, and seccomp for sockets and other ways out.

use std::collections::BTreeMap;
use std::error::Error;

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetStatus, Scope, path_beneath_rules,
};
use rustix::thread::{CapabilitySet, CapabilitySets};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::job::Job;
use super::policy::DEVICES;

/// The first version that stops a file being truncated.
const NEEDED: ABI = ABI::V3;

/// Confines the calling thread, and with it every process that it starts.
pub(super) fn confine_this_thread(job: &Job) -> Result<(), Box<dyn Error>> {
    let everything = AccessFs::from_all(NEEDED);
    let files = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(everything)?
        .create()?
        .set_compatibility(CompatLevel::BestEffort)
        .add_rules(path_beneath_rules(
            &job.readable,
            AccessFs::from_read(NEEDED),
        ))?
        // Landlock itself keeps other processes' environments and descriptors in /proc closed.
        .add_rules(path_beneath_rules(["/proc"], AccessFs::from_read(NEEDED)))?
        .add_rules(path_beneath_rules(
            DEVICES,
            AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::Truncate,
        ))?
        .add_rules(path_beneath_rules(job.writable_folders(), everything))?
        .restrict_self()?;
    if files.ruleset != RulesetStatus::FullyEnforced {
        return Err("the kernel did not enforce the whole ruleset".into());
    }
    // From Linux 6.12, signals stay inside too. Every layer refuses moves between folders unless it grants them.
    Ruleset::default()
        .scope(Scope::Signal | Scope::AbstractUnixSocket)?
        .handle_access(AccessFs::Refer)?
        .create()?
        .add_rules(path_beneath_rules(job.writable_folders(), AccessFs::Refer))?
        .restrict_self()?;

    let none = CapabilitySet::empty();
    rustix::thread::set_capabilities(
        None,
        CapabilitySets {
            effective: none,
            permitted: none,
            inheritable: none,
        },
    )?;
    Ok(seccompiler::apply_filter(&filter(job.network)?)?)
}

fn filter(network: bool) -> Result<BpfProgram, Box<dyn Error>> {
    let when = |argument, comparison, value: i32| {
        SeccompCondition::new(
            argument,
            SeccompCmpArgLen::Dword,
            comparison,
            u64::from(value.cast_unsigned()),
        )
    };
    let not_internet = || {
        SeccompRule::new(vec![
            when(0, SeccompCmpOp::Ne, libc::AF_INET)?,
            when(0, SeccompCmpOp::Ne, libc::AF_INET6)?,
        ])
    };
    let of_type = |kind| SeccompRule::new(vec![when(1, SeccompCmpOp::MaskedEq(0xf), kind)?]);
    let mut denied = BTreeMap::from([
        (
            libc::SYS_socket,
            if network {
                vec![not_internet()?]
            } else {
                Vec::new()
            },
        ),
        // Pipes between processes are socket pairs, but a datagram pair can also be aimed at a host's socket.
        (
            libc::SYS_socketpair,
            vec![of_type(libc::SOCK_DGRAM)?, of_type(libc::SOCK_RAW)?],
        ),
        (
            libc::SYS_kill,
            vec![SeccompRule::new(vec![when(0, SeccompCmpOp::Eq, -1)?])?],
        ),
    ]);
    let always = [
        libc::SYS_io_uring_setup,
        libc::SYS_bpf,
        libc::SYS_keyctl,
        libc::SYS_add_key,
        libc::SYS_request_key,
        libc::SYS_unshare,
        libc::SYS_setns,
        libc::SYS_shmget,
        libc::SYS_shmat,
        libc::SYS_msgget,
        libc::SYS_msgsnd,
        libc::SYS_msgrcv,
        libc::SYS_semget,
    ];
    denied.extend(always.map(|call| (call, Vec::new())));
    if cfg!(target_arch = "x86_64") {
        // The x32 interface reaches the same calls under other numbers.
        let x32: Vec<_> = denied
            .keys()
            .map(|call| (call | 0x4000_0000, Vec::new()))
            .collect();
        denied.extend(x32);
    }
    let refuse = SeccompAction::Errno(libc::EPERM.cast_unsigned());
    Ok(SeccompFilter::new(
        denied,
        SeccompAction::Allow,
        refuse,
        std::env::consts::ARCH.try_into()?,
    )?
    .try_into()?)
}
