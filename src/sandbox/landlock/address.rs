//! Reads socket addresses, and the kernel's table of listening sockets.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::net::IpAddr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const TCP_TABLES: [&str; 2] = ["/proc/net/tcp", "/proc/net/tcp6"];
const LISTENING_STATE: &str = "0A";

#[derive(Debug, PartialEq, Eq)]
pub enum SocketAddress {
    /// A port on loopback, or on the wildcard address.
    Local(u16),
    /// Any other internet address.
    Remote,
    /// A Unix socket that is a file.
    File(PathBuf),
    /// A Unix socket with an abstract name, or with none.
    Abstract,
    Unknown,
}

impl SocketAddress {
    /// Reads a C `sockaddr`.
    pub fn parse(bytes: &[u8]) -> Self {
        let Some((family, rest)) = bytes.split_first_chunk() else {
            return Self::Unknown;
        };
        let parsed = match i32::from(u16::from_ne_bytes(*family)) {
            libc::AF_INET => Self::internet::<4>(rest, 2),
            libc::AF_INET6 => Self::internet::<16>(rest, 6),
            libc::AF_UNIX => Some(Self::unix(rest)),
            _ => None,
        };
        parsed.unwrap_or(Self::Unknown)
    }

    /// `fields` starts with the port, and has an address of `N` bytes at `offset`.
    fn internet<const N: usize>(fields: &[u8], offset: usize) -> Option<Self>
    where
        IpAddr: From<[u8; N]>,
    {
        let port = u16::from_be_bytes(*fields.first_chunk()?);
        let octets: [u8; N] = *fields.get(offset..)?.first_chunk()?;
        let address = IpAddr::from(octets).to_canonical();
        if address.is_loopback() || address.is_unspecified() {
            Some(Self::Local(port))
        } else {
            Some(Self::Remote)
        }
    }

    fn unix(name: &[u8]) -> Self {
        let length = memchr::memchr(0, name).unwrap_or(name.len());
        if length == 0 {
            return Self::Abstract;
        }
        Self::File(OsStr::from_bytes(&name[..length]).into())
    }
}

/// The C `sockaddr` of the Unix socket at `path`.
pub fn unix_address(path: &Path) -> Vec<u8> {
    let family = (libc::AF_UNIX as u16).to_ne_bytes();
    [&family, path.as_os_str().as_bytes()].concat()
}

/// The inode of each TCP socket on this machine that listens on `port`.
pub fn listeners_on(port: u16) -> io::Result<Vec<u64>> {
    let mut inodes = Vec::new();
    for table in TCP_TABLES {
        match File::open(table) {
            Ok(file) => inodes.extend(listeners_in(BufReader::new(file), port)?),
            // The kernel has no IPv6.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
    }
    Ok(inodes)
}

fn listeners_in(table: impl BufRead, port: u16) -> io::Result<Vec<u64>> {
    let port_suffix = format!(":{port:04X}");
    let mut inodes = Vec::new();
    for line in table.lines().skip(1) {
        let line = line?;
        let fields: Vec<&str> = line.split_whitespace().collect();
        let [_, local, _, state, _, _, _, _, _, inode, ..] = fields[..] else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        // The kernel lists the listeners first, and the rest is slow to read.
        if state != LISTENING_STATE {
            break;
        }
        if local.ends_with(&port_suffix) {
            inodes.push(inode.parse().map_err(io::Error::other)?);
        }
    }
    Ok(inodes)
}

#[cfg(test)]
mod tests {
    use super::SocketAddress::{Abstract, File, Local, Remote, Unknown};
    use super::*;

    fn internet(address: &str, port: u16) -> Vec<u8> {
        let (family, fields) = match address.parse().unwrap() {
            IpAddr::V4(address) => (libc::AF_INET, address.octets().to_vec()),
            IpAddr::V6(address) => (libc::AF_INET6, [&[0; 4], &address.octets()[..]].concat()),
        };
        [
            &(family as u16).to_ne_bytes(),
            &port.to_be_bytes(),
            &fields[..],
        ]
        .concat()
    }

    #[test]
    fn addresses_are_told_apart() {
        for (bytes, expected) in [
            (internet("127.0.0.1", 80), Local(80)),
            (internet("0.0.0.0", 8000), Local(8000)),
            (internet("::1", 443), Local(443)),
            (internet("::ffff:127.0.0.1", 1), Local(1)),
            (internet("192.0.2.1", 80), Remote),
            (internet("::ffff:192.0.2.1", 80), Remote),
            (internet("2001:db8::1", 80), Remote),
            (internet("::1", 80)[..12].to_vec(), Unknown),
            (unix_address(Path::new("a/b\0rest")), File("a/b".into())),
            (unix_address(Path::new("\0name")), Abstract),
            (Vec::new(), Unknown),
        ] {
            assert_eq!(SocketAddress::parse(&bytes), expected, "{bytes:?}");
        }
    }

    #[test]
    fn only_listeners_on_the_port_are_found() {
        let table = "heading
            0: 0100007F:1F40 00000000:0000 0A 0:0 0:0 0 1000 0 11 1
            1: 00000000:0050 00000000:0000 0A 0:0 0:0 0 1000 0 12 1
            2: 0100007F:1F40 0100007F:9999 01 0:0 0:0 0 1000 0 13 1";
        assert_eq!(listeners_in(table.as_bytes(), 8000).unwrap(), [11]);
    }
}
