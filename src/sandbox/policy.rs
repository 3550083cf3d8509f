//! What confined code may read: the one list that every back end enforces.

use std::path::{Path, PathBuf};

const SYSTEM: [&str; 12] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/sys/devices/system/cpu",
    "/System",
    "/Library/Developer",
    "/Applications/Xcode.app",
    "/opt/homebrew",
];

/// `/etc` also holds password hashes and private keys, which root could read, so it is listed by entry.
const ETC: [&str; 22] = [
    "alternatives",
    "ld.so.cache",
    "ld.so.conf",
    "ld.so.conf.d",
    "passwd",
    "group",
    "nsswitch.conf",
    "hosts",
    "services",
    "protocols",
    "localtime",
    "timezone",
    "locale.alias",
    "mime.types",
    "os-release",
    "terminfo",
    "fonts",
    "ssl/certs",
    "ssl/cert.pem",
    "ssl/openssl.cnf",
    "pki/ca-trust",
    "pki/tls/certs",
];

pub const DEVICES: [&str; 5] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
];

/// The system's paths and `wanted`, less whatever would expose something `hidden`.
pub fn readable<'a>(
    wanted: impl Iterator<Item = &'a PathBuf>,
    hidden: &[PathBuf],
    network: bool,
) -> Vec<PathBuf> {
    let etc = ETC
        .iter()
        .chain(network.then_some(&"resolv.conf"))
        .map(|name| Path::new("/etc").join(name));
    let mut paths = Vec::new();
    for path in SYSTEM
        .iter()
        .map(PathBuf::from)
        .chain(etc)
        .chain(wanted.cloned())
    {
        carve(path, hidden, &mut paths);
    }
    paths.sort();
    paths.dedup_by(|inner, outer| inner.starts_with(outer));
    paths
}

/// Adds `path`, or if a hidden folder lies within it, everything around that folder.
fn carve(path: PathBuf, hidden: &[PathBuf], paths: &mut Vec<PathBuf>) {
    let Ok(real) = path.canonicalize() else {
        return;
    };
    if hidden.contains(&real) || real == Path::new("/") {
        return;
    }
    if !hidden.iter().any(|hidden| hidden.starts_with(&real)) {
        return paths.extend([path, real]);
    }
    let children = std::fs::read_dir(&real).into_iter().flatten().flatten();
    for child in children.filter(|child| child.file_type().is_ok_and(|kind| !kind.is_symlink())) {
        carve(child.path(), hidden, paths);
    }
}
