//! Receives forwarded system calls, reads their arguments from the caller, and sends the answers.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags};
use rustix::fs::{Mode, OFlags, ResolveFlags};
use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags};

/// Asks the kernel to switch straight between the caller and the responder. It is known from Linux 6.6.
const SYNC_WAKE_UP: usize = 1;

/// Folders whose entries name the descriptors of the process that looks.
const OWN_DESCRIPTOR_FOLDERS: [&str; 3] = ["/proc/self/fd", "/proc/thread-self/fd", "/dev/fd"];

/// How a forwarded call succeeds. It fails with the number of an `io::Error`.
pub enum CallAnswer {
    /// The responder made the call, which returns 0.
    Done,
    /// The kernel makes the call. The caller may have changed its memory and descriptors since they were checked.
    Continue,
    /// The call returns a copy of this descriptor.
    Descriptor { file: OwnedFd, close_on_exec: bool },
    /// The responder makes the call on another thread, because it may block.
    Blocking(Box<dyn FnOnce() -> io::Result<()> + Send>),
}

/// The descriptor on which the kernel delivers forwarded calls.
#[derive(Clone)]
pub struct CallListener(Arc<OwnedFd>);

impl CallListener {
    pub fn new(descriptor: OwnedFd) -> Self {
        let request = libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS;
        // SAFETY: this request takes a plain number. An older kernel refuses it, and is only slower.
        unsafe { libc::ioctl(descriptor.as_raw_fd(), request, SYNC_WAKE_UP) };
        Self(Arc::new(descriptor))
    }

    /// Waits for the next call. Gives `None` once the job has no process left.
    pub fn receive(&self) -> io::Result<Option<ForwardedCall>> {
        loop {
            let mut waiting = [PollFd::new(&*self.0, PollFlags::IN)];
            rustix::io::retry_on_intr(|| rustix::event::poll(&mut waiting, None))?;
            if !waiting[0].revents().contains(PollFlags::IN) {
                return Ok(None);
            }
            // SAFETY: the structure holds only numbers, and the kernel requires it to be zero.
            let mut notice: libc::seccomp_notif = unsafe { std::mem::zeroed() };
            // SAFETY: this request fills a `seccomp_notif`.
            match unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice) } {
                Ok(()) => {
                    let listener = self.clone();
                    return Ok(Some(ForwardedCall { listener, notice }));
                }
                // A signal interrupted the caller or this thread.
                Err(error) if matches!(error.raw_os_error(), Some(libc::ENOENT | libc::EINTR)) => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// # Safety
    /// `T` must be the type that `request` takes.
    unsafe fn control<T>(&self, request: libc::Ioctl, value: &mut T) -> io::Result<()> {
        // SAFETY: the caller matches the type to the request.
        check(unsafe { libc::ioctl(self.0.as_raw_fd(), request, std::ptr::from_mut(value)) })
    }
}

/// A system call whose caller is paused.
pub struct ForwardedCall {
    listener: CallListener,
    notice: libc::seccomp_notif,
}

impl ForwardedCall {
    pub fn number(&self) -> libc::c_long {
        self.notice.data.nr.into()
    }

    pub fn argument(&self, index: usize) -> u64 {
        self.notice.data.args[index]
    }

    /// An argument of C's type `int`. The kernel ignores the upper half of the register too.
    pub fn int(&self, index: usize) -> i32 {
        self.argument(index) as i32
    }

    /// A copy of the `length` bytes that an argument points at.
    pub fn bytes(&self, index: usize, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.memory()?
            .read_exact_at(&mut bytes, self.argument(index))
            .map_err(|_| Errno::FAULT)?;
        Ok(bytes)
    }

    /// A copy of the C string that an argument points at.
    pub fn string(&self, index: usize) -> io::Result<OsString> {
        let mut bytes = vec![0; libc::PATH_MAX as usize];
        // The read stops early where the caller's memory ends.
        let length = self
            .memory()?
            .read_at(&mut bytes, self.argument(index))
            .map_err(|_| Errno::FAULT)?;
        let end = memchr::memchr(0, &bytes[..length]).ok_or(Errno::NAMETOOLONG)?;
        bytes.truncate(end);
        Ok(OsString::from_vec(bytes))
    }

    /// A handle on the file behind one of the caller's descriptors, or on its current folder for `AT_FDCWD`.
    pub fn locate_descriptor(&self, descriptor: i32) -> io::Result<OwnedFd> {
        let entry = match descriptor {
            libc::AT_FDCWD => "cwd".to_owned(),
            _ => format!("fd/{descriptor}"),
        };
        match self.open_in_proc(&entry, OFlags::PATH) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(Errno::BADF.into()),
            result => result,
        }
    }

    /// A handle on the file that `path` names for the caller. A relative path starts at the descriptor `folder`.
    pub fn locate(&self, folder: i32, path: &Path, follow_link: bool) -> io::Result<OwnedFd> {
        // The C library and tar name an open file in this way.
        if follow_link && let Some(descriptor) = descriptor_named_by(path) {
            return self.locate_descriptor(descriptor);
        }
        let mut flags = OFlags::PATH | OFlags::CLOEXEC;
        flags.set(OFlags::NOFOLLOW, !follow_link);
        // Other links in /proc would be followed as the supervisor, not as the caller.
        let resolve = ResolveFlags::NO_MAGICLINKS;
        let file = if path.is_absolute() {
            rustix::fs::openat2(rustix::fs::CWD, path, flags, Mode::empty(), resolve)
        } else {
            let folder = self.locate_descriptor(folder)?;
            rustix::fs::openat2(folder, path, flags, Mode::empty(), resolve)
        };
        Ok(file?)
    }

    /// A descriptor for the same open file or socket as the one in an argument.
    pub fn copy_descriptor(&self, index: usize) -> io::Result<OwnedFd> {
        let status = std::fs::read(format!("/proc/{}/status", self.notice.pid))?;
        let process = String::from_utf8_lossy(&status)
            .lines()
            .find_map(|line| line.strip_prefix("Tgid:")?.trim().parse().ok())
            .and_then(Pid::from_raw)
            .ok_or(Errno::SRCH)?;
        let process = rustix::process::pidfd_open(process, PidfdFlags::empty())?;
        self.check_still_paused()?;
        let flags = PidfdGetfdFlags::empty();
        Ok(rustix::process::pidfd_getfd(
            process,
            self.int(index),
            flags,
        )?)
    }

    /// Lets the caller go on.
    pub fn answer(self, answer: io::Result<CallAnswer>) {
        match answer {
            Ok(CallAnswer::Done) => self.send(0, 0),
            Ok(CallAnswer::Continue) => self.send(0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Ok(CallAnswer::Descriptor {
                file,
                close_on_exec,
            }) => {
                if let Err(error) = self.send_descriptor(&file, close_on_exec) {
                    self.answer(Err(error));
                }
            }
            Ok(CallAnswer::Blocking(work)) => {
                std::thread::spawn(move || self.answer(work().map(|()| CallAnswer::Done)));
            }
            Err(error) => self.send(error.raw_os_error().unwrap_or(libc::EPERM), 0),
        }
    }

    fn send(&self, error_number: i32, flags: u32) {
        let mut response = libc::seccomp_notif_resp {
            id: self.notice.id,
            val: 0,
            error: -error_number,
            flags,
        };
        let request = libc::SECCOMP_IOCTL_NOTIF_SEND;
        // SAFETY: this request reads a `seccomp_notif_resp`.
        if let Err(error) = unsafe { self.listener.control(request, &mut response) } {
            tracing::debug!(%error, "the caller was killed before it got its answer");
        }
    }

    fn send_descriptor(&self, file: &OwnedFd, close_on_exec: bool) -> io::Result<()> {
        let flags = if close_on_exec { libc::O_CLOEXEC } else { 0 };
        let mut addition = libc::seccomp_notif_addfd {
            id: self.notice.id,
            flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
            srcfd: file.as_raw_fd().cast_unsigned(),
            newfd: 0,
            newfd_flags: flags.cast_unsigned(),
        };
        let request = libc::SECCOMP_IOCTL_NOTIF_ADDFD;
        // SAFETY: this request reads a `seccomp_notif_addfd`.
        unsafe { self.listener.control(request, &mut addition) }
    }

    fn memory(&self) -> io::Result<File> {
        Ok(self.open_in_proc("mem", OFlags::RDONLY)?.into())
    }

    fn open_in_proc(&self, entry: &str, flags: OFlags) -> io::Result<OwnedFd> {
        let path = format!("/proc/{}/{entry}", self.notice.pid);
        let file = rustix::fs::open(path, flags | OFlags::CLOEXEC, Mode::empty())?;
        self.check_still_paused()?;
        Ok(file)
    }

    /// While the caller is paused, its id cannot have passed to another process.
    fn check_still_paused(&self) -> io::Result<()> {
        let mut id = self.notice.id;
        let request = libc::SECCOMP_IOCTL_NOTIF_ID_VALID;
        // SAFETY: this request reads a `u64`.
        unsafe { self.listener.control(request, &mut id) }
    }
}

/// A path that leads to exactly the file that `handle` holds, even if that file is a link or has been moved.
pub fn handle_path(handle: &OwnedFd) -> PathBuf {
    format!("/proc/self/fd/{}", handle.as_raw_fd()).into()
}

/// Turns the result of a C function into an error if it is negative.
pub fn check(result: i32) -> io::Result<()> {
    if result < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}

fn descriptor_named_by(path: &Path) -> Option<i32> {
    let name = OWN_DESCRIPTOR_FOLDERS
        .iter()
        .find_map(|folder| path.strip_prefix(folder).ok())?;
    name.to_str()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_that_name_a_descriptor() {
        for (path, expected) in [
            ("/proc/self/fd/7", Some(7)),
            ("/dev/fd/12", Some(12)),
            ("/proc/self/fd/7/file", None),
            ("/proc/1/fd/7", None),
            ("dev/fd/7", None),
        ] {
            assert_eq!(descriptor_named_by(Path::new(path)), expected, "{path}");
        }
    }
}
