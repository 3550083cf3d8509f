//! What a job may read: the one list that every back end enforces.

use std::path::{Path, PathBuf};

const SYSTEM_FOLDERS: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/sys/devices/system/cpu",
    "/var/lib/ca-certificates",
    "/var/lib/gems",
    "/System",
    "/Library/Developer",
    "/Library/Frameworks",
    "/Library/Java",
    "/Applications/Xcode.app",
    "/opt/homebrew",
];

/// `/etc` also holds password hashes, private keys and tokens, so it is listed by entry. `gitconfig`, `pip.conf`,
/// `npmrc` and `gemrc` are left out because they can hold tokens.
const ETC_ENTRIES: &[&str] = &[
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
    "debian_version",
    "terminfo",
    "fonts",
    "ssl/certs",
    "ssl/cert.pem",
    "ssl/ca-bundle.pem",
    "ssl/openssl.cnf",
    "ca-certificates/extracted",
    "crypto-policies",
    "pki/ca-trust",
    "pki/java",
    "pki/tls/cert.pem",
    "pki/tls/certs",
    "pki/tls/openssl.cnf",
    "groovy",
    "maven/m2.conf",
    "maven/logging",
    "maven/toolchains.xml",
];

/// What the resolver reads. Only a job with the network gets these.
const ETC_NETWORK_ENTRIES: &[&str] = &["resolv.conf", "host.conf", "gai.conf"];

/// Entries of `/etc` with a version in their names, such as `java-17-openjdk` and `python3.11`.
const ETC_PREFIXES: &[&str] = &["java", "python3"];

/// Files in a Java configuration folder that hold passwords.
const JAVA_SECRETS: &[&str] = &["management/jmxremote.password", "management/snmp.acl"];

/// Maven stops if this file exists and cannot be read. As packaged it holds no credentials, but it can be edited.
const MAVEN_SETTINGS: &str = "maven/settings.xml";
const MAVEN_SECRET_ELEMENTS: &[&str] = &["server", "password", "properties"];

/// The devices that a job may read and write.
pub const DEVICES: [&str; 5] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
];

/// The system's paths and `wanted`, without anything that would expose a `hidden` path.
pub fn readable<'a>(
    wanted: impl Iterator<Item = &'a PathBuf>,
    hidden: &[PathBuf],
    network: bool,
) -> Vec<PathBuf> {
    let mut paths = etc_paths(Path::new("/etc"), hidden, network);
    for path in SYSTEM_FOLDERS.iter().map(Path::new) {
        add_without_hidden(path, hidden, &mut paths);
    }
    for path in wanted {
        add_without_hidden(path, hidden, &mut paths);
    }
    paths.sort();
    paths.dedup_by(|inner, outer| inner.starts_with(outer));
    paths
}

fn etc_paths(etc: &Path, hidden: &[PathBuf], network: bool) -> Vec<PathBuf> {
    let mut names = ETC_ENTRIES.to_vec();
    if network {
        names.extend(ETC_NETWORK_ENTRIES);
    }
    if std::fs::read_to_string(etc.join(MAVEN_SETTINGS)).is_ok_and(|xml| has_no_credentials(&xml)) {
        names.push(MAVEN_SETTINGS);
    }
    let mut paths = Vec::new();
    for name in names {
        add_without_hidden(&etc.join(name), hidden, &mut paths);
    }
    for entry in entries_of(etc) {
        let name = entry.file_name().unwrap_or_default().to_string_lossy();
        if ETC_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
            let secrets: Vec<PathBuf> = JAVA_SECRETS
                .iter()
                .filter_map(|secret| entry.join(secret).canonicalize().ok())
                .chain(hidden.iter().cloned())
                .collect();
            add_without_hidden(&entry, &secrets, &mut paths);
        }
    }
    paths
}

/// Whether Maven's settings have no element for a secret, and no URL with a login. Comments do not count.
fn has_no_credentials(settings: &str) -> bool {
    let Ok(document) = roxmltree::Document::parse(settings) else {
        return false;
    };
    !document.descendants().any(|node| {
        let has_login = node.is_text() && node.text().is_some_and(|text| text.contains('@'));
        has_login || MAVEN_SECRET_ELEMENTS.contains(&node.tag_name().name())
    })
}

/// Adds `path` and, if it is a link, its target. If a hidden path lies within it, adds everything around that instead.
fn add_without_hidden(path: &Path, hidden: &[PathBuf], paths: &mut Vec<PathBuf>) {
    // Most listed paths exist only on some systems.
    let Ok(real) = path.canonicalize() else {
        return;
    };
    if hidden.contains(&real) || real == Path::new("/") {
        return;
    }
    if !hidden.iter().any(|hidden| hidden.starts_with(&real)) {
        paths.extend([path.to_owned(), real]);
        return;
    }
    for child in entries_of(&real) {
        if !child.is_symlink() {
            add_without_hidden(&child, hidden, paths);
        }
    }
}

/// What cannot be listed is left out, and so stays closed to the job.
fn entries_of(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    entries.unwrap_or_else(|error| {
        tracing::debug!(%error, folder = %folder.display(), "a readable folder cannot be listed");
        Vec::new()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folder_with(files: &[&str]) -> (tempfile::TempDir, PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for file in files {
            let path = root.join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, "").unwrap();
        }
        (folder, root)
    }

    fn names_below(root: &Path, paths: &[PathBuf]) -> Vec<String> {
        let below = paths.iter().filter_map(|path| path.strip_prefix(root).ok());
        let mut names: Vec<String> = below.map(|path| path.display().to_string()).collect();
        names.sort();
        names.dedup();
        names
    }

    #[test]
    fn etc_is_opened_for_toolchains_and_not_for_credentials() {
        let (_folder, etc) = folder_with(&[
            "gitconfig",
            "npmrc",
            "pip.conf",
            "python3.11/sitecustomize.py",
            "java-17-openjdk/security/java.security",
            "java-17-openjdk/management/jmxremote.password",
            "ssl/private/key",
        ]);
        assert_eq!(
            names_below(&etc, &etc_paths(&etc, &[], true)),
            ["java-17-openjdk/security", "python3.11"]
        );
    }

    #[test]
    fn a_linked_resolv_conf_comes_with_its_target() {
        let (_folder, etc) = folder_with(&["run/stub"]);
        std::os::unix::fs::symlink("run/stub", etc.join("resolv.conf")).unwrap();
        let with_network = names_below(&etc, &etc_paths(&etc, &[], true));
        assert_eq!(with_network, ["resolv.conf", "run/stub"]);
        assert!(etc_paths(&etc, &[], false).is_empty());
    }

    #[test]
    fn a_hidden_folder_opens_only_for_a_path_strictly_inside_it() {
        let (_folder, root) = folder_with(&["home/tools/x", "home/secret", "other/x"]);
        let hidden = [root.join("home")];
        for (wanted, expected) in [
            ("", vec!["other"]),
            ("home", vec![]),
            ("home/tools", vec!["home/tools"]),
        ] {
            let paths = readable([root.join(wanted)].iter(), &hidden, false);
            assert_eq!(names_below(&root, &paths), expected, "{wanted}");
        }
    }

    #[test]
    fn mavens_settings_are_readable_only_without_credentials() {
        for (settings, expected) in [
            (
                "<s><servers><!-- <server>a@b</server> --></servers></s>",
                true,
            ),
            ("<s><servers><server/></servers></s>", false),
            ("<s><proxy><password>x</password></proxy></s>", false),
            ("<s><url>https://me:x@example.invalid</url></s>", false),
            ("<s>", false),
        ] {
            assert_eq!(has_no_credentials(settings), expected, "{settings}");
        }
    }
}
