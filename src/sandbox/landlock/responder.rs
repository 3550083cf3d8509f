//! The supervisor's thread that answers a job's forwarded system calls.

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use rustix::io::Errno;

use super::call::{CallAnswer, CallListener, ForwardedCall, check};
use super::folders::WritableFolders;
use super::sockets::SocketGuard;
use super::{metadata, signals};
use crate::sandbox::job::{Refusal, RefusalLog};

/// Answers calls until the job is over. If this stops early, the kernel fails every call that it would forward.
pub fn serve(
    listener: CallListener,
    folders: WritableFolders,
    refusals: RefusalLog,
) -> io::Result<()> {
    let mut sockets = SocketGuard::new(&folders, &refusals);
    while let Some(call) = listener.receive()? {
        let answer = match call.number() {
            libc::SYS_socket => sockets.create(&call),
            libc::SYS_bind => sockets.bind(&call),
            libc::SYS_listen => sockets.listen(&call),
            libc::SYS_connect => sockets.connect(&call),
            libc::SYS_sendto => sockets.send_to(&call),
            libc::SYS_openat => Ok(observe_new_file(&call, &folders, &refusals)),
            libc::SYS_ioctl => open_terminal(&call),
            // Its target is a descriptor, which could change after a check. Programs then fall back to `kill`.
            libc::SYS_pidfd_send_signal => Err(Errno::NOSYS.into()),
            _ => match signals::recipient_of(&call) {
                Some(recipient) => signals::allow_if_own(recipient),
                None => metadata::change(&call, &folders, &refusals),
            },
        };
        call.answer(answer);
    }
    Ok(())
}

/// Reports a new file that Landlock is about to refuse, such as a semaphore in `/dev/shm`.
fn observe_new_file(
    call: &ForwardedCall,
    folders: &WritableFolders,
    refusals: &RefusalLog,
) -> CallAnswer {
    // If the path cannot be read, the kernel gives the caller the right error.
    if let Ok(path) = call.string(1)
        && !folders.seem_to_contain(path.as_ref())
    {
        refusals.add(Refusal::OutsideFile);
    }
    CallAnswer::Continue
}

/// Answers `TIOCGPTPEER`, with which `openpty` opens the other end of a pseudo-terminal that the job has made.
fn open_terminal(call: &ForwardedCall) -> io::Result<CallAnswer> {
    let master = call.copy_descriptor(0)?;
    let flags = call.int(2);
    // It must not become the supervisor's own terminal.
    let own_flags = flags | libc::O_NOCTTY;
    // SAFETY: this request takes a plain number.
    let descriptor = unsafe { libc::ioctl(master.as_raw_fd(), libc::TIOCGPTPEER, own_flags) };
    check(descriptor)?;
    Ok(CallAnswer::Descriptor {
        // SAFETY: the descriptor is new, and nothing else owns it.
        file: unsafe { OwnedFd::from_raw_fd(descriptor) },
        close_on_exec: flags & libc::O_CLOEXEC != 0,
    })
}
