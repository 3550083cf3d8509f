//! Answers the calls that signal a process, or that change its priority, its processors or its resource limits.
//!
//! They may reach only the job's own processes. Each names its target in a register, which the caller cannot change
//! while it is paused, so the kernel can make the call once the target is checked.

use std::io;

use rustix::io::Errno;

use super::call::{CallAnswer, ForwardedCall};
use crate::sandbox::processes;

/// The first argument of `setpriority` and of `ioprio_set` says what kind of id the second is.
const PRIO_PROCESS: i32 = 0;
const PRIO_PGRP: i32 = 1;
const IOPRIO_WHO_PROCESS: i32 = 1;
const IOPRIO_WHO_PGRP: i32 = 2;

#[derive(Debug, PartialEq, Eq)]
pub enum Recipient {
    /// The caller or its own process group.
    Caller,
    /// A process or a thread.
    Process(i32),
    Group(i32),
    /// Every process of a user.
    Everyone,
}

/// Whom a call is aimed at, or `None` if it is not a call of this kind.
pub fn recipient(number: libc::c_long, arguments: [i32; 3]) -> Option<Recipient> {
    let [first, second, third] = arguments;
    Some(match number {
        libc::SYS_kill if first == -1 => Recipient::Everyone,
        libc::SYS_kill => process_or_group(first),
        // Only `F_SETOWN` is forwarded.
        libc::SYS_fcntl => process_or_group(third),
        libc::SYS_setpriority => by_kind(first, second, PRIO_PROCESS, PRIO_PGRP),
        libc::SYS_ioprio_set => by_kind(first, second, IOPRIO_WHO_PROCESS, IOPRIO_WHO_PGRP),
        libc::SYS_tkill
        | libc::SYS_tgkill
        | libc::SYS_rt_sigqueueinfo
        | libc::SYS_rt_tgsigqueueinfo
        | libc::SYS_sched_setaffinity
        | libc::SYS_sched_setattr
        | libc::SYS_sched_setparam
        | libc::SYS_sched_setscheduler
        | libc::SYS_prlimit64 => Recipient::Process(first),
        _ => return None,
    })
}

pub fn recipient_of(call: &ForwardedCall) -> Option<Recipient> {
    recipient(call.number(), [call.int(0), call.int(1), call.int(2)])
}

/// Lets the call go on if its recipient belongs to the job.
pub fn allow_if_own(recipient: Recipient) -> io::Result<CallAnswer> {
    let is_own = match recipient {
        Recipient::Caller => true,
        Recipient::Process(id) => processes::is_descendant(id).ok_or(Errno::SRCH)?,
        Recipient::Group(id) => processes::is_descendant_group(id)?.ok_or(Errno::SRCH)?,
        Recipient::Everyone => false,
    };
    if !is_own {
        return Err(Errno::PERM.into());
    }
    Ok(CallAnswer::Continue)
}

fn process_or_group(id: i32) -> Recipient {
    match id {
        0 => Recipient::Caller,
        1.. => Recipient::Process(id),
        _ => Recipient::Group(id.saturating_neg()),
    }
}

fn by_kind(kind: i32, id: i32, process_kind: i32, group_kind: i32) -> Recipient {
    if kind != process_kind && kind != group_kind {
        Recipient::Everyone
    } else if id == 0 {
        Recipient::Caller
    } else if kind == process_kind {
        Recipient::Process(id)
    } else {
        Recipient::Group(id)
    }
}

#[cfg(test)]
mod tests {
    use super::Recipient::{Caller, Everyone, Group, Process};
    use super::*;

    #[test]
    fn each_call_names_its_recipient() {
        for (number, arguments, expected) in [
            (libc::SYS_kill, [7, 9, 0], Some(Process(7))),
            (libc::SYS_kill, [-7, 9, 0], Some(Group(7))),
            (libc::SYS_kill, [0, 9, 0], Some(Caller)),
            (libc::SYS_kill, [-1, 9, 0], Some(Everyone)),
            (libc::SYS_fcntl, [3, libc::F_SETOWN, -7], Some(Group(7))),
            (libc::SYS_setpriority, [0, 0, 5], Some(Caller)),
            (libc::SYS_setpriority, [1, 7, 5], Some(Group(7))),
            (libc::SYS_setpriority, [2, 0, 5], Some(Everyone)),
            (libc::SYS_ioprio_set, [1, 7, 0], Some(Process(7))),
            (libc::SYS_ioprio_set, [3, 0, 0], Some(Everyone)),
            (libc::SYS_prlimit64, [7, 0, 0], Some(Process(7))),
            (libc::SYS_fchmod, [7, 0, 0], None),
        ] {
            assert_eq!(
                recipient(number, arguments),
                expected,
                "{number} {arguments:?}"
            );
        }
    }
}
