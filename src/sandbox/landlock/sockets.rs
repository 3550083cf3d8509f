//! Answers the socket calls of a job that has no network.
//!
//! Such a job may talk to itself: by TCP on loopback, and by Unix sockets in its own folders. It gets only sockets that
//! must listen or connect before they carry data, and the responder makes both of those calls itself.
//!
//! A datagram socket could send anywhere. A job that asks for UDP gets a *placeholder*: a TCP socket that is never
//! connected. The job's next call then shows the address that it wanted, which decides the refusal to report.

use std::collections::HashSet;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::path::Path;

use rustix::io::Errno;

use super::address::{SocketAddress, listeners_on, unix_address};
use super::call::{CallAnswer, ForwardedCall, check, handle_path};
use super::folders::WritableFolders;
use crate::sandbox::job::{Refusal, RefusalLog};

/// The bits of `socket`'s second argument that hold the type. The others are flags.
pub const SOCKET_TYPE_MASK: i32 = 0xf;

const DNS_PORT: u16 = 53;
/// The loopback device has this index in every network namespace.
const LOOPBACK_DEVICE: i32 = 1;
const SO_BINDTOIFINDEX: i32 = 62;
const LONGEST_ADDRESS: usize = size_of::<libc::sockaddr_storage>();

/// Services that the C library tries for users, hosts and logs. It does without them, so trying is not a refusal.
const SYSTEM_LOOKUPS: [&str; 7] = [
    "/var/run/nscd",
    "/run/nscd",
    "/run/systemd",
    "/var/lib/sss",
    "/run/samba",
    "/run/avahi-daemon",
    "/dev/log",
];

pub struct SocketGuard<'a> {
    folders: &'a WritableFolders,
    refusals: &'a RefusalLog,
    /// The inodes of the job's TCP listeners.
    listeners: HashSet<u64>,
    /// The inodes of its placeholders.
    placeholders: HashSet<u64>,
}

impl<'a> SocketGuard<'a> {
    pub fn new(folders: &'a WritableFolders, refusals: &'a RefusalLog) -> Self {
        Self {
            folders,
            refusals,
            listeners: HashSet::new(),
            placeholders: HashSet::new(),
        }
    }

    pub fn create(&mut self, call: &ForwardedCall) -> io::Result<CallAnswer> {
        let family = call.int(0);
        let kind = call.int(1) & SOCKET_TYPE_MASK;
        let flags = call.int(1) & !SOCKET_TYPE_MASK;
        match (family, kind, call.int(2)) {
            (libc::AF_UNIX, libc::SOCK_STREAM | libc::SOCK_SEQPACKET, _)
            | (libc::AF_INET | libc::AF_INET6, libc::SOCK_STREAM, 0 | libc::IPPROTO_TCP) => {
                Ok(CallAnswer::Continue)
            }
            (libc::AF_INET | libc::AF_INET6, libc::SOCK_DGRAM, _) => {
                let file = tcp_socket(family, flags)?;
                self.placeholders.insert(inode(&file)?);
                Ok(CallAnswer::Descriptor {
                    file,
                    close_on_exec: flags & libc::SOCK_CLOEXEC != 0,
                })
            }
            // Ordinary programs try netlink and the system log, and do without them.
            _ => Err(Errno::PERM.into()),
        }
    }

    /// A socket that is only bound carries nothing, and Landlock checks where a Unix socket is made. So safety does
    /// not depend on this check, and the kernel can make the call.
    pub fn bind(&self, call: &ForwardedCall) -> io::Result<CallAnswer> {
        let is_placeholder = self.is_placeholder(&call.locate_descriptor(call.int(0))?)?;
        match SocketAddress::parse(&read_address(call, 1)?) {
            SocketAddress::Remote => self.refuse(Refusal::Network),
            SocketAddress::Local(_) if is_placeholder => self.refuse(Refusal::LocalSocket),
            SocketAddress::Local(port) if port != 0 && self.port_user(port)? == PortUser::Host => {
                // In a network of its own, the job would have had this port.
                self.refusals.add(Refusal::LocalSocket);
                Err(Errno::ADDRINUSE.into())
            }
            SocketAddress::Abstract => self.refuse(Refusal::LocalSocket),
            SocketAddress::File(path) if !self.folders.seem_to_contain(&path) => {
                self.refuse(Refusal::LocalSocket)
            }
            _ => Ok(CallAnswer::Continue),
        }
    }

    pub fn listen(&mut self, call: &ForwardedCall) -> io::Result<CallAnswer> {
        let socket = call.copy_descriptor(0)?;
        match own_address(&socket)? {
            SocketAddress::File(_) => {}
            SocketAddress::Local(_) => {
                keep_on_loopback(&socket)?;
                self.listeners.insert(inode(&socket)?);
            }
            _ => return self.refuse(Refusal::LocalSocket),
        }
        // SAFETY: the call takes plain numbers.
        check(unsafe { libc::listen(socket.as_raw_fd(), call.int(1)) })?;
        Ok(CallAnswer::Done)
    }

    pub fn connect(&self, call: &ForwardedCall) -> io::Result<CallAnswer> {
        let address = read_address(call, 1)?;
        match SocketAddress::parse(&address) {
            SocketAddress::Remote => self.refuse(Refusal::Network),
            SocketAddress::Local(port) => self.connect_to_port(call, port, address),
            SocketAddress::File(path) => self.connect_to_file(call, &path),
            SocketAddress::Abstract => self.refuse(Refusal::LocalSocket),
            SocketAddress::Unknown => Err(Errno::PERM.into()),
        }
    }

    /// Only placeholders are refused. The job's other sockets ignore a destination.
    pub fn send_to(&self, call: &ForwardedCall) -> io::Result<CallAnswer> {
        if !self.is_placeholder(&call.locate_descriptor(call.int(0))?)? {
            return Ok(CallAnswer::Continue);
        }
        match SocketAddress::parse(&read_address(call, 4)?) {
            SocketAddress::Remote | SocketAddress::Local(DNS_PORT) => self.refuse(Refusal::Network),
            _ => self.refuse(Refusal::LocalSocket),
        }
    }

    fn connect_to_port(
        &self,
        call: &ForwardedCall,
        port: u16,
        address: Vec<u8>,
    ) -> io::Result<CallAnswer> {
        // With no `resolv.conf` to read, resolvers ask a name server on loopback.
        if port == DNS_PORT {
            return self.refuse(Refusal::Network);
        }
        let socket = call.copy_descriptor(0)?;
        // Resolvers do this to sort the addresses of `localhost`, and send nothing. It is no refusal to report.
        if self.is_placeholder(&socket)? {
            return Err(Errno::PERM.into());
        }
        match self.port_user(port)? {
            PortUser::Nobody => Err(Errno::CONNREFUSED.into()),
            PortUser::Host => self.refuse(Refusal::LocalSocket),
            PortUser::Job => {
                keep_on_loopback(&socket)?;
                let work = move || connect(&socket, &address);
                Ok(CallAnswer::Blocking(Box::new(work)))
            }
        }
    }

    fn connect_to_file(&self, call: &ForwardedCall, path: &Path) -> io::Result<CallAnswer> {
        if SYSTEM_LOOKUPS.iter().any(|folder| path.starts_with(folder)) {
            return Err(Errno::NOENT.into());
        }
        let file = call.locate(libc::AT_FDCWD, path, true)?;
        if !self.folders.contain(&file)? {
            return self.refuse(Refusal::LocalSocket);
        }
        let socket = call.copy_descriptor(0)?;
        let work = move || connect(&socket, &unix_address(&handle_path(&file)));
        Ok(CallAnswer::Blocking(Box::new(work)))
    }

    fn port_user(&self, port: u16) -> io::Result<PortUser> {
        let inodes = listeners_on(port)?;
        if inodes.is_empty() {
            Ok(PortUser::Nobody)
        } else if inodes.iter().all(|inode| self.listeners.contains(inode)) {
            Ok(PortUser::Job)
        } else {
            Ok(PortUser::Host)
        }
    }

    fn is_placeholder(&self, socket: &OwnedFd) -> io::Result<bool> {
        Ok(self.placeholders.contains(&inode(socket)?))
    }

    fn refuse(&self, refusal: Refusal) -> io::Result<CallAnswer> {
        self.refusals.add(refusal);
        Err(Errno::PERM.into())
    }
}

/// Who listens on a TCP port. It is the host's if any listener there, on any address, is not the job's.
#[derive(PartialEq, Eq)]
enum PortUser {
    Nobody,
    Job,
    Host,
}

/// A copy of the address at the argument `index`. Its length is the next argument.
fn read_address(call: &ForwardedCall, index: usize) -> io::Result<Vec<u8>> {
    let length = call.int(index + 1).cast_unsigned() as usize;
    if length > LONGEST_ADDRESS {
        return Err(Errno::INVAL.into());
    }
    call.bytes(index, length)
}

fn inode(socket: &OwnedFd) -> io::Result<u64> {
    Ok(rustix::fs::fstat(socket)?.st_ino)
}

fn tcp_socket(family: i32, flags: i32) -> io::Result<OwnedFd> {
    // SAFETY: the call takes plain numbers.
    let descriptor = unsafe { libc::socket(family, libc::SOCK_STREAM | flags, 0) };
    check(descriptor)?;
    // SAFETY: the descriptor is new, and nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(descriptor) })
}

fn own_address(socket: &OwnedFd) -> io::Result<SocketAddress> {
    let mut bytes = [0_u8; LONGEST_ADDRESS];
    let mut length = LONGEST_ADDRESS as libc::socklen_t;
    // SAFETY: the kernel writes at most `length` bytes.
    check(unsafe {
        libc::getsockname(socket.as_raw_fd(), bytes.as_mut_ptr().cast(), &mut length)
    })?;
    Ok(SocketAddress::parse(&bytes))
}

fn connect(socket: &OwnedFd, address: &[u8]) -> io::Result<()> {
    let length = address.len() as libc::socklen_t;
    // SAFETY: the kernel reads `length` bytes.
    check(unsafe { libc::connect(socket.as_raw_fd(), address.as_ptr().cast(), length) })
}

/// Ties a socket to the loopback device, so that even a listener on the wildcard address is closed to other machines.
/// Once a socket has a device, changing it takes a capability that the job lacks.
fn keep_on_loopback(socket: &OwnedFd) -> io::Result<()> {
    let socket = socket.as_raw_fd();
    let mut device = 0_i32;
    let mut length = size_of::<i32>() as libc::socklen_t;
    let value = (&raw mut device).cast();
    // SAFETY: the kernel writes at most `length` bytes.
    check(unsafe {
        libc::getsockopt(
            socket,
            libc::SOL_SOCKET,
            SO_BINDTOIFINDEX,
            value,
            &mut length,
        )
    })?;
    if device == LOOPBACK_DEVICE {
        return Ok(());
    }
    let value = std::ptr::from_ref(&LOOPBACK_DEVICE).cast();
    // SAFETY: the kernel reads `length` bytes.
    check(unsafe { libc::setsockopt(socket, libc::SOL_SOCKET, SO_BINDTOIFINDEX, value, length) })
}
