//! What a change does to the packages in a lock file.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LockedPackage {
    pub name: String,
    pub version: String,
    /// Its registry, or its own address. Empty if the file does not say.
    pub source: String,
    pub checksum: String,
}

/// Why a package deserves a look, the gravest first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PackageWarning {
    OtherChecksum,
    NewSource(String),
    Downgrade,
    MajorVersion,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PackageChange {
    pub name: String,
    /// The versions that only the old file has, and those that only the new one has.
    pub old: Vec<String>,
    pub new: Vec<String>,
    pub warning: Option<PackageWarning>,
}

/// Those with a warning come first.
pub fn package_changes(old: &[LockedPackage], new: &[LockedPackage]) -> Vec<PackageChange> {
    let old_sources: BTreeSet<&str> = old.iter().map(|package| package.source.as_str()).collect();
    let (old, new) = (BTreeSet::from_iter(old), BTreeSet::from_iter(new));
    let mut by_name: BTreeMap<&str, (Vec<&LockedPackage>, Vec<&LockedPackage>)> = BTreeMap::new();
    for package in old.difference(&new) {
        by_name.entry(&package.name).or_default().0.push(package);
    }
    for package in new.difference(&old) {
        by_name.entry(&package.name).or_default().1.push(package);
    }
    let versions = |packages: &[&LockedPackage]| {
        packages
            .iter()
            .map(|package| package.version.clone())
            .collect()
    };
    let mut changes = Vec::new();
    for (name, (gone, added)) in by_name {
        let warning = warning(&gone, &added, &old_sources);
        let (old, new): (Vec<String>, Vec<String>) = (versions(&gone), versions(&added));
        // A package manager sometimes only starts or stops writing the addresses or the checksums.
        if old != new || warning.is_some() {
            changes.push(PackageChange {
                name: name.into(),
                old,
                new,
                warning,
            });
        }
    }
    changes.sort_by_key(|change| (change.warning.is_none(), change.warning.clone()));
    changes
}

fn warning(
    gone: &[&LockedPackage],
    added: &[&LockedPackage],
    old_sources: &BTreeSet<&str>,
) -> Option<PackageWarning> {
    let has_other_checksum = |new: &&LockedPackage| {
        // `sha1-…` and `sha512-…` can be of the same content.
        let is_comparable = |old: &LockedPackage| {
            !old.checksum.is_empty() && old.checksum.len() == new.checksum.len()
        };
        gone.iter().any(|old| {
            old.version == new.version && is_comparable(old) && old.checksum != new.checksum
        })
    };
    if added.iter().any(has_other_checksum) {
        return Some(PackageWarning::OtherChecksum);
    }
    let is_from_elsewhere = |new: &&&LockedPackage| {
        let is_known = if gone.is_empty() {
            old_sources.is_empty() || old_sources.contains(new.source.as_str())
        } else {
            gone.iter().any(|old| old.source == new.source)
        };
        !new.source.is_empty() && !is_known
    };
    if let Some(new) = added.iter().find(is_from_elsewhere) {
        return Some(PackageWarning::NewSource(new.source.clone()));
    }
    let newest = |packages: &[&LockedPackage]| {
        packages
            .iter()
            .map(|package| numbers(&package.version))
            .max()
    };
    let (old, new) = (newest(gone)?, newest(added)?);
    // Below 1.0, the first number that is not zero counts as the major one.
    let major_length = old
        .iter()
        .position(|number| *number > 0)
        .map_or(old.len(), |index| index + 1);
    if new < old {
        Some(PackageWarning::Downgrade)
    } else {
        (!new.starts_with(&old[..major_length])).then_some(PackageWarning::MajorVersion)
    }
}

/// `1.2.0-rc.1` gives 1, 2 and 0.
fn numbers(version: &str) -> Vec<u64> {
    let release = version
        .split(|c: char| !c.is_ascii_digit() && c != '.')
        .next()
        .unwrap_or("");
    release
        .split('.')
        .map_while(|part| part.parse().ok())
        .collect()
}

impl fmt::Display for PackageWarning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OtherChecksum => f.write_str("same version, other checksum"),
            Self::NewSource(source) => write!(f, "new source: {source}"),
            Self::Downgrade => f.write_str("downgrade"),
            Self::MajorVersion => f.write_str("major version"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each package is written as its name, version, source and checksum.
    fn changes(old: &[&str], new: &[&str]) -> Vec<String> {
        let packages = |lines: &[&str]| -> Vec<LockedPackage> {
            let package = |line: &&str| {
                let mut words = line.split(' ').map(String::from);
                let mut next = || words.next().unwrap_or_default();
                LockedPackage {
                    name: next(),
                    version: next(),
                    source: next(),
                    checksum: next(),
                }
            };
            lines.iter().map(package).collect()
        };
        let summary = |change: PackageChange| {
            let warning = change
                .warning
                .map_or(String::new(), |warning| format!(" {warning}"));
            format!(
                "{} {}>{}{warning}",
                change.name,
                change.old.join(","),
                change.new.join(",")
            )
        };
        package_changes(&packages(old), &packages(new))
            .into_iter()
            .map(summary)
            .collect()
    }

    #[test]
    fn what_deserves_a_look_is_marked_and_comes_first() {
        let old = [
            "a 1.9.0 r",
            "b 0.3.1 r",
            "c 2.0.0 r",
            "d 1.0.0 r x",
            "e 1.0.0 r",
            "f 1.0.0 r",
            "g 1.0.0 r",
            "h 1.0.0 r",
        ];
        let new = [
            "a 1.10.0 r",
            "b 0.4.0 r",
            "c 1.5.0 r",
            "d 1.0.0 r y",
            "e 1.0.0 git",
            "g 1.0.0 r",
            "g 2.0.0 r",
            "h 1.0.0",
            "i 1.0.0 other",
        ];
        let expected = [
            "d 1.0.0>1.0.0 same version, other checksum",
            "e 1.0.0>1.0.0 new source: git",
            "i >1.0.0 new source: other",
            "c 2.0.0>1.5.0 downgrade",
            "b 0.3.1>0.4.0 major version",
            "a 1.9.0>1.10.0",
            "f 1.0.0>",
            "g >2.0.0",
        ];
        assert_eq!(changes(&old, &new), expected);
        assert_eq!(changes(&[], &["a 1.0.0 r"]), ["a >1.0.0"]);
    }
}
