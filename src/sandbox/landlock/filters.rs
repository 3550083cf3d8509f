//! The seccomp filters: which system calls are refused, and which are forwarded to the responder.
//!
//! Where filters disagree, the kernel prefers refusing to forwarding, and forwarding to allowing.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

use libc::c_long;
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, sock_filter,
};

use super::call::CallListener;
use super::metadata;
use super::sockets::SOCKET_TYPE_MASK;

type FilterResult<T> = Result<T, BackendError>;

/// A test of one 32-bit argument: its index, the comparison, and the value.
type ArgumentTest = (u8, SeccompCmpOp, i32);

/// Kernel interfaces that reach shared state, or that would go around the other rules.
const ALWAYS_REFUSED: &[c_long] = &[
    libc::SYS_io_uring_setup,
    libc::SYS_bpf,
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_unshare,
    libc::SYS_setns,
    libc::SYS_open_tree,
    libc::SYS_fsopen,
    libc::SYS_shmget,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_msgget,
    libc::SYS_msgsnd,
    libc::SYS_msgrcv,
    libc::SYS_msgctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_semctl,
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
];

/// `ioctl` requests that change a file's attributes through a descriptor that is only open for reading.
const ATTRIBUTE_IOCTLS: [u32; 5] = [
    0x4008_6602, // FS_IOC_SETFLAGS
    0x4008_7602, // FS_IOC_SETVERSION
    0x401c_5820, // FS_IOC_FSSETXATTR
    0x4080_6685, // FS_IOC_ENABLE_VERITY
    0x800c_6613, // FS_IOC_SET_ENCRYPTION_POLICY
];

/// These name, in memory, a process that is to get a descriptor's signals.
const F_SETOWN_EX: i32 = 15;
const FIOSETOWN: i32 = 0x8901;
const SIOCSPGRP: i32 = 0x8902;

/// Calls whose first argument is the process to change, or 0 for the caller.
const SCHEDULING_CALLS: [c_long; 5] = [
    libc::SYS_sched_setaffinity,
    libc::SYS_sched_setattr,
    libc::SYS_sched_setparam,
    libc::SYS_sched_setscheduler,
    libc::SYS_prlimit64,
];

const SIGNAL_CALLS: [c_long; 5] = [
    libc::SYS_kill,
    libc::SYS_tkill,
    libc::SYS_tgkill,
    libc::SYS_rt_sigqueueinfo,
    libc::SYS_rt_tgsigqueueinfo,
];

/// The number of `setxattrat`, from Linux 6.13. These rules were written for the calls below it.
const FIRST_UNKNOWN_CALL: u32 = 463;

const RETURN: u32 = libc::BPF_RET | libc::BPF_K;

#[derive(Clone, Copy)]
pub struct FilterOptions {
    pub network: bool,
    pub kernel_scopes_signals: bool,
}

/// The calls that one filter matches. A call with no rules always matches.
#[derive(Default)]
struct CallSet(BTreeMap<c_long, Vec<SeccompRule>>);

impl CallSet {
    fn always(&mut self, calls: impl IntoIterator<Item = c_long>) {
        for call in calls {
            self.0.insert(call, Vec::new());
        }
    }

    /// Matches `call` when all of `tests` hold.
    fn when(&mut self, call: c_long, tests: &[ArgumentTest]) -> FilterResult<()> {
        let mut conditions = Vec::new();
        for (index, comparison, value) in tests.iter().cloned() {
            let value = u64::from(value.cast_unsigned());
            let width = SeccompCmpArgLen::Dword;
            conditions.push(SeccompCondition::new(index, width, comparison, value)?);
        }
        let rule = SeccompRule::new(conditions)?;
        self.0.entry(call).or_default().push(rule);
        Ok(())
    }

    fn compile(self, action: SeccompAction) -> FilterResult<BpfProgram> {
        let machine = std::env::consts::ARCH.try_into()?;
        SeccompFilter::new(self.0, SeccompAction::Allow, action, machine)?.try_into()
    }
}

/// Tests that the bits of an argument under `mask` equal `value`.
fn masked(index: u8, mask: i32, value: i32) -> ArgumentTest {
    (index, MaskedEq(u64::from(mask.cast_unsigned())), value)
}

pub fn refusing(options: FilterOptions) -> FilterResult<[BpfProgram; 2]> {
    let mut calls = CallSet::default();
    calls.always(ALWAYS_REFUSED.iter().copied());
    for request in ATTRIBUTE_IOCTLS {
        calls.when(libc::SYS_ioctl, &[(1, Eq, request.cast_signed())])?;
    }
    // Pipes between processes are socket pairs, but a datagram pair can also send to a host's socket.
    for kind in [libc::SOCK_DGRAM, libc::SOCK_RAW] {
        calls.when(libc::SYS_socketpair, &[masked(1, SOCKET_TYPE_MASK, kind)])?;
    }
    calls.when(libc::SYS_socketpair, &[(0, Ne, libc::AF_UNIX)])?;
    if options.network {
        let not_internet = [(0, Ne, libc::AF_INET), (0, Ne, libc::AF_INET6)];
        calls.when(libc::SYS_socket, &not_internet)?;
    } else {
        // TCP Fast Open connects without a call to `connect`.
        let fast_open = |index| [masked(index, libc::MSG_FASTOPEN, libc::MSG_FASTOPEN)];
        calls.when(libc::SYS_sendto, &fast_open(3))?;
        calls.when(libc::SYS_sendmsg, &fast_open(2))?;
        calls.when(libc::SYS_sendmmsg, &fast_open(3))?;
    }
    calls.when(libc::SYS_kill, &[(0, Eq, -1)])?;
    // A job may signal and renice its own process group, so it must not join the supervisor's.
    let supervisor = std::process::id().cast_signed();
    calls.when(libc::SYS_setpgid, &[(1, Eq, supervisor)])?;
    if !options.kernel_scopes_signals {
        calls.when(libc::SYS_fcntl, &[(1, Eq, F_SETOWN_EX)])?;
        calls.when(libc::SYS_ioctl, &[(1, Eq, FIOSETOWN)])?;
        calls.when(libc::SYS_ioctl, &[(1, Eq, SIOCSPGRP)])?;
    }
    let refuse = SeccompAction::Errno(libc::EPERM.cast_unsigned());
    Ok([calls.compile(refuse)?, unknown_calls()])
}

/// Makes newer calls look absent, so that programs use the older ones. It covers the x32 call numbers too.
fn unknown_calls() -> BpfProgram {
    let instruction = |code: u32, skip_if_false, k| sock_filter {
        code: code as u16,
        jt: 0,
        jf: skip_if_false,
        k,
    };
    let load_call_number = libc::BPF_LD | libc::BPF_W | libc::BPF_ABS;
    let is_at_least = libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K;
    let absent = libc::SECCOMP_RET_ERRNO | libc::ENOSYS.cast_unsigned();
    vec![
        instruction(load_call_number, 0, 0),
        instruction(is_at_least, 1, FIRST_UNKNOWN_CALL),
        instruction(RETURN, 0, absent),
        instruction(RETURN, 0, libc::SECCOMP_RET_ALLOW),
    ]
}

pub fn forwarding(options: FilterOptions) -> FilterResult<BpfProgram> {
    let mut calls = CallSet::default();
    calls.always(metadata::call_numbers());
    calls.always([libc::SYS_setpriority, libc::SYS_ioprio_set]);
    for call in SCHEDULING_CALLS {
        calls.when(call, &[(0, Ne, 0)])?;
    }
    if !options.kernel_scopes_signals {
        calls.always(SIGNAL_CALLS);
        calls.always([libc::SYS_pidfd_send_signal]);
        calls.when(libc::SYS_fcntl, &[(1, Eq, libc::F_SETOWN)])?;
    }
    if !options.network {
        calls.always([libc::SYS_socket, libc::SYS_bind]);
        calls.always([libc::SYS_listen, libc::SYS_connect]);
        // The last argument is the length of the destination, and is 0 on a connected socket.
        calls.when(libc::SYS_sendto, &[(5, Ne, 0)])?;
    }
    calls.when(libc::SYS_ioctl, &[(1, Eq, libc::TIOCGPTPEER as i32)])?;
    // Semaphores, shared memory and temporary files are made with these flags. Forwarding every `openat` is too slow.
    let new_file = libc::O_RDWR | libc::O_CREAT | libc::O_EXCL;
    calls.when(libc::SYS_openat, &[masked(2, new_file, new_file)])?;

    // seccompiler has no action that forwards, so another action is compiled and then replaced.
    let mut program = calls.compile(SeccompAction::Trace(0))?;
    for instruction in &mut program {
        if u32::from(instruction.code) == RETURN && instruction.k == libc::SECCOMP_RET_TRACE {
            instruction.k = libc::SECCOMP_RET_USER_NOTIF;
        }
    }
    Ok(program)
}

/// Applies the forwarding filter to the calling thread.
pub fn install_forwarding(program: &BpfProgram) -> io::Result<CallListener> {
    rustix::thread::set_no_new_privs(true)?;
    let program = libc::sock_fprog {
        len: program.len() as u16,
        filter: program.as_ptr().cast_mut().cast(),
    };
    // The second flag stops a signal from restarting a call that the responder has already made.
    let flags =
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    let operation = libc::SECCOMP_SET_MODE_FILTER;
    // SAFETY: `program` points at `len` instructions of the kernel's layout, which the kernel only reads.
    let descriptor =
        unsafe { libc::syscall(libc::SYS_seccomp, operation, flags, &raw const program) };
    if descriptor < 0 {
        let error = io::Error::last_os_error();
        let message = format!("seccomp cannot forward calls here: {error}");
        return Err(io::Error::other(message));
    }
    // SAFETY: the call returned a new descriptor, which nothing else owns.
    let descriptor = unsafe { OwnedFd::from_raw_fd(descriptor as i32) };
    Ok(CallListener::new(descriptor))
}
