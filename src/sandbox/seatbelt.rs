//! The back end for macOS: a profile for Seatbelt, the sandbox behind the `sandbox-exec` program.
//!
//! It has never been run on macOS. The probe decides whether it is used.

use std::io;
use std::path::PathBuf;

use super::job::Job;
use super::policy::DEVICES;

/// Rules for every job. A later rule overrides an earlier one.
const BASE_RULES: &[&str] = &[
    "(version 1)",
    "(deny default)",
    // Named apart from the default, since it guards other processes' arguments and environments.
    "(deny process-info*)",
    "(allow process-exec process-fork)",
    "(allow signal process-info* (target same-sandbox))",
    "(allow file-read-metadata)",
    r#"(allow file-read* (literal "/"))"#,
    r#"(allow file-read-data file-write-data (subpath "/dev/fd"))"#,
    // Python's multiprocessing locks are POSIX semaphores.
    "(allow ipc-posix-sem)",
    // Java asks about the processor through a call that counts as a write.
    r#"(allow sysctl-write (sysctl-name "kern.grade_cputype"))"#,
    // The extension marks the terminals that the job made, so the user's own stay closed.
    "(allow pseudo-tty)",
    r#"(allow file-read* file-write-data file-ioctl (literal "/dev/ptmx"))"#,
    r#"(allow file-read* file-write* file-ioctl (require-all (prefix "/dev/ttys") (extension "com.apple.sandbox.pty")))"#,
];

/// The loader's cache, time zones, and Apple's libraries outside `/System`.
const SYSTEM_DATA: &[&str] = &[
    "/private/var/db/dyld",
    "/private/var/db/timezone",
    "/Library/Apple",
];

/// Families of `sysctl` values that describe only the hardware.
const SYSCTL_PREFIXES: &[&str] = &["hw.", "machdep.cpu."];

/// Nothing under `kern.proc` is here, since it describes other processes.
const SYSCTL_NAMES: &[&str] = &[
    "kern.argmax",
    "kern.hostname",
    "kern.maxfilesperproc",
    "kern.maxproc",
    "kern.osproductversion",
    "kern.osrelease",
    "kern.ostype",
    "kern.osvariant_status",
    "kern.osversion",
    "kern.secure_kernel",
    "kern.usrstack64",
    "kern.version",
    "sysctl.proc_cputype",
    "sysctl.proc_translated",
    "vm.loadavg",
];

/// The service behind `getpwuid`.
const SERVICES: &[&str] = &["com.apple.system.opendirectoryd.libinfo"];

const NETWORK_RULES: &[&str] = &[
    r#"(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))"#,
    "(allow system-socket)",
    r#"(allow sysctl-read (sysctl-name-prefix "net.routetable."))"#,
];

/// The services that give the network's configuration, and that check certificates.
const NETWORK_SERVICES: &[&str] = &[
    "com.apple.SecurityServer",
    "com.apple.SystemConfiguration.DNSConfiguration",
    "com.apple.SystemConfiguration.configd",
    "com.apple.bsd.dirhelper",
    "com.apple.networkd",
    "com.apple.ocspd",
    "com.apple.system.opendirectoryd.membership",
    "com.apple.trustd.agent",
];

/// The arguments of `sandbox-exec`. Paths go in as parameters, so that none can be read as part of the profile.
pub(super) fn arguments(job: &Job) -> io::Result<Vec<String>> {
    // Seatbelt matches real paths, and the temporary folder of macOS lies behind a link.
    let writable: Vec<PathBuf> = job
        .writable_folders()
        .map(fs_err::canonicalize)
        .collect::<io::Result<_>>()?;
    let mut rules = system_rules(job.network);
    let mut arguments = Vec::new();
    let grants = [
        ("R", "file-read* file-map-executable", &job.readable),
        ("W", "file-read* file-map-executable file-write*", &writable),
    ];
    for (letter, operations, paths) in grants {
        for (index, path) in paths.iter().enumerate() {
            arguments.push(format!("-D{letter}{index}={}", path.display()));
            rules.push(format!(
                r#"(allow {operations} (subpath (param "{letter}{index}")))"#
            ));
        }
    }
    arguments.extend(["-p".to_owned(), rules.join("\n"), "--".to_owned()]);
    arguments.extend(job.command.iter().cloned());
    Ok(arguments)
}

fn system_rules(network: bool) -> Vec<String> {
    let mut rules: Vec<String> = BASE_RULES.iter().map(ToString::to_string).collect();
    rules.extend([
        allow("file-read* file-map-executable", "subpath", SYSTEM_DATA),
        allow("file-read* file-write-data", "literal", &DEVICES),
        allow("sysctl-read", "sysctl-name-prefix", SYSCTL_PREFIXES),
        allow("sysctl-read", "sysctl-name", SYSCTL_NAMES),
        allow("mach-lookup", "global-name", SERVICES),
    ]);
    if network {
        rules.extend(NETWORK_RULES.iter().map(ToString::to_string));
        rules.push(allow("mach-lookup", "global-name", NETWORK_SERVICES));
    }
    rules
}

/// A rule that allows `operations` on whatever matches `filter` with one of `values`.
fn allow(operations: &str, filter: &str, values: &[&str]) -> String {
    let filters: Vec<String> = values
        .iter()
        .map(|value| format!(r#"({filter} "{value}")"#))
        .collect();
    format!("(allow {operations} {})", filters.join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_sysctl_about_other_processes_is_allowed() {
        for name in ["kern.procargs", "kern.procargs2", "kern.proc.all"] {
            assert!(!SYSCTL_NAMES.contains(&name));
            assert!(
                !SYSCTL_PREFIXES
                    .iter()
                    .any(|prefix| name.starts_with(prefix))
            );
        }
        for rule in system_rules(true) {
            assert_eq!(
                rule.matches('(').count(),
                rule.matches(')').count(),
                "{rule}"
            );
            assert!(
                !rule.contains("sysctl") || rule.contains("(sysctl-name"),
                "{rule}"
            );
        }
    }

    #[test]
    fn only_a_job_with_the_network_gets_its_services() {
        for network in [false, true] {
            let profile = system_rules(network).join("\n");
            assert_eq!(profile.contains("network-outbound"), network);
            assert_eq!(profile.contains("com.apple.trustd.agent"), network);
        }
    }

    #[test]
    fn paths_stay_out_of_the_profile() {
        let job = Job {
            command: vec!["true".into()],
            readable: vec![r#"/a")) (allow default"#.into()],
            writable: "/".into(),
            also_writable: vec!["/usr".into()],
            ..Job::default()
        };
        let arguments = arguments(&job).unwrap();
        assert_eq!(
            arguments[..4],
            [r#"-DR0=/a")) (allow default"#, "-DW0=/", "-DW1=/usr", "-p"]
        );
        assert!(!arguments[4].contains("allow default"));
        assert!(arguments[4].ends_with(r#"file-write* (subpath (param "W1")))"#));
        assert_eq!(arguments[5..], ["--", "true"]);
    }
}
